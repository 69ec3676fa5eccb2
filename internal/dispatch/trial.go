package dispatch

import (
	"time"

	"github.com/gapless/gapless/internal/backoff"
	"github.com/gapless/gapless/internal/target"
)

// trial admits one new document now and then while nothing gets through but lookups are answered, since the failing
// documents may be at fault rather than the series or the target. Each is preceded by a probe: a lookup of a UUID that
// nobody has. The zero value is that of a stall that has not begun.
type trial struct {
	// next is when the next probe is due.
	next time.Time
	// doublings is how often the wait has doubled, and made counts the trials since the last time.
	doublings, made int
	// busy: a probe or a reservation is under way. granted: the probe was answered.
	busy, granted bool
}

// The waits double without end. This only keeps them from overflowing.
const longestTrialWait = 100 * 365 * 24 * time.Hour

func (t *trial) wait(retry target.Retry) time.Duration {
	return backoff.Exponential(retry.Min, longestTrialWait, t.doublings)
}

// ready reports whether the probe, or after it the trial, may be made now.
func (t *trial) ready(now time.Time, retry target.Retry) bool {
	if t.next.IsZero() {
		t.next = now.Add(retry.Min)
	}
	return !t.busy && !now.Before(t.next)
}

func (t *trial) probed(now time.Time, retry target.Retry, answered bool) {
	t.busy = false
	t.granted = answered
	if !answered {
		t.next = now.Add(min(t.wait(retry), retry.Max))
	}
}

// used doubles the wait once it has been used perWait times.
func (t *trial) used(now time.Time, retry target.Retry, perWait int) {
	t.granted = false
	t.made++
	if t.made >= perWait {
		t.made = 0
		t.doublings++
	}
	t.next = now.Add(t.wait(retry))
}

// trialsPerWait is greater for the target's trials, each of which is another series', so that a few failing series do not
// keep a healthy one waiting for hours. A day's outage then ties up about twice the concurrency in trials.
func (t *targetState) trialsPerWait(which *trial) int {
	if which != &t.trial {
		return 1
	}
	return max(1, t.Policy.Concurrency/8)
}

// reset is for the end of the stall.
func (t *trial) reset() { *t = trial{busy: t.busy} }
