package backoff_test

import (
	"math"
	"testing"
	"time"

	"github.com/gapless/gapless/internal/backoff"
)

func TestExponential(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name         string
		first, limit time.Duration
		doublings    int
		want         time.Duration
	}{
		{"no doubling", time.Second, time.Minute, 0, time.Second},
		{"negative doublings", time.Second, time.Minute, -3, time.Second},
		{"below the limit", time.Second, time.Minute, 5, 32 * time.Second},
		{"just below the limit", 3, 13, 2, 12},
		{"at the limit", 3, 12, 2, 12},
		{"just above the limit", 3, 11, 2, 11},
		{"first above the limit", time.Hour, time.Minute, 0, time.Minute},
		{"the largest power of two", 1, math.MaxInt64, 62, 1 << 62},
		{"into the sign bit", 1, math.MaxInt64, 63, math.MaxInt64},
		{"more doublings than bits", time.Second, time.Minute, math.MaxInt, time.Minute},
		{"no wait stays none", 0, time.Minute, math.MaxInt, 0},
	} {
		if got := backoff.Exponential(c.first, c.limit, c.doublings); got != c.want {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}
