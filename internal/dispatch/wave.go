package dispatch

import (
	"slices"
	"time"
)

const (
	// linger is the longest that a fast target's calls wait for the rest of their wave.
	linger = 4 * time.Millisecond
	// backlogLinger takes its place when more documents are waiting, so that only throughput counts.
	backlogLinger = 15 * time.Millisecond

	// slowCall is how long a call takes for its target to count as slow; see streaming.
	slowCall = 50 * time.Millisecond
	// slowWave and slowLinger are the size of a slow target's waves, and how long its results wait for others.
	slowWave   = 64
	slowLinger = 25 * time.Millisecond
)

// A wave is the calls to one target that one transaction stamped. With a fast target they end within moments of each
// other, and a transaction for each few of them would cost more than the calls do. A lone document is a whole wave, and
// never waits. The scheduler's mutex guards it.
type wave struct {
	began time.Time
	left  int
	// backlog means that more documents were waiting than it could take.
	backlog bool
	// timed means that the first of its documents to be stored has told how fast the target is.
	timed bool
}

// streaming reports whether many senders serve a slow target. Senders are then what is scarce, and each is idle until
// its wave is committed. So waves are small and follow each other at once, and results are recorded in few
// transactions, which leaves the database free for the waves.
func (t *targetState) streaming() bool { return t.Policy.Concurrency > slowWave && !t.fast }

// endInWave returns how long the call's result may wait for others.
func (t *targetState) endInWave(c *call, now time.Time) time.Duration {
	w := c.wave
	w.left--
	if !w.timed && c.kind == documentCall && c.result.Succeeded() {
		w.timed = true
		t.fast = now.Sub(w.began) < slowCall
	}
	switch {
	case c.rules.Ordered: // the next document waits for this result
		return 0
	case w.backlog && t.streaming():
		return slowLinger
	case w.left > 0 && w.backlog && c.ordinary:
		return backlogLinger
	case w.left > 0:
		return linger
	default:
		return 0
	}
}

// restsUntil is when the target may have its next turn.
func (t *targetState) restsUntil() time.Time {
	until := []time.Time{t.notBefore, t.QuietUntil(), {}}
	if t.awaited != nil && t.awaited.left > 0 && t.urgent.Len() == 0 {
		until[2] = t.awaited.began.Add(backlogLinger)
	}
	return slices.MaxFunc(until, time.Time.Compare)
}
