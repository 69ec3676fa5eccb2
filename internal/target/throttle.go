package target

import (
	"math"
	"slices"
	"time"
)

// Throttle keeps the calls of all nodes to a target's rate and Retry-After.
type Throttle struct {
	// NotBefore is the end of the latest Retry-After.
	NotBefore time.Time
	// NextCall is when the rate allows the next call.
	NextCall time.Time
}

// burst is how much unused rate may be made up for at once, so that a high rate still goes in batches.
const burst = 50 * time.Millisecond

func interval(rate float64) time.Duration { return time.Duration(float64(time.Second) / rate) }

// Opens is when the next call is allowed. It may lie a little before now.
func (t *Throttle) Opens(now time.Time) time.Time {
	return slices.MaxFunc([]time.Time{now.Add(-burst), t.NextCall, t.NotBefore}, time.Time.Compare)
}

// Permits is how many calls may start now. A rate of 0 is no limit.
func (t *Throttle) Permits(now time.Time, rate float64) int {
	switch wait := t.Opens(now).Sub(now); {
	case wait > 0:
		return 0
	case rate == 0:
		return math.MaxInt
	default:
		return 1 + int(-wait/interval(rate))
	}
}

// Spend uses up permits, and reports whether that changed anything.
func (t *Throttle) Spend(now time.Time, rate float64, calls int) bool {
	if rate == 0 || calls == 0 {
		return false
	}
	t.NextCall = t.Opens(now).Add(time.Duration(calls) * interval(rate))
	return true
}
