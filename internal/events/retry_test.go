package events

import (
	"testing"
	"testing/synctest"
	"time"

	. "github.com/gapless/gapless/internal/testenv"
)

func TestASinkBacksOffUntilAnEventArrives(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRetrySchedule(1)
		for _, ms := range []time.Duration{100, 200, 400, 800, 1600, 3200, 4000, 4000} {
			Equal(t, "the wait", r.nextSinkBackoff(), ms*time.Millisecond)
		}
		r.recordSuccess(subject{})
		Equal(t, "after a success", r.nextSinkBackoff(), minBackoff)
		r.recordRetryAfter(24 * time.Hour)
		r.recordRetryAfter(time.Second)
		Equal(t, "after Retry-After", r.nextSinkBackoff(), maxRetryAfter)
	})
}

func TestASubjectBacksOffOnlyIfOthersArrive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRetrySchedule(1)
		failing := subject{name: "failing"}
		r.recordFailure(failing, false)
		Equal(t, "own fault and backoff in an outage", []bool{r.recordFailure(failing, false), r.backingOff(failing)}, []bool{false, false})
		r.recordSuccess(subject{name: "other"})
		Equal(t, "own fault and backoff beside a success", []bool{r.recordFailure(failing, false), r.backingOff(failing)}, []bool{true, true})
		time.Sleep(2 * minBackoff)
		Equal(t, "backoff later", r.backingOff(failing), false)
	})
}

func TestAFullScheduleForgetsOnlyTheLeastRecentSubject(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRetrySchedule(2)
		for _, name := range []string{"a", "b", "c"} {
			r.recordFailure(subject{name: name}, false)
			r.recordSuccess(subject{name: "other"})
			r.recordFailure(subject{name: name}, false)
		}
		for name, want := range map[string]bool{"a": false, "b": true, "c": true} {
			Equal(t, "backoff of "+name, r.backingOff(subject{name: name}), want)
		}
	})
}
