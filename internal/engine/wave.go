package engine

import (
	"sync/atomic"
	"time"
)

const (
	// linger is the longest that a fast target's calls wait for the rest of their wave.
	linger = 4 * time.Millisecond
	// These are for streaming.
	slowCall   = 50 * time.Millisecond
	slowWave   = 64
	slowLinger = 25 * time.Millisecond
)

// A wave is the calls that one transaction stamped. With a fast target they end within moments of each other, and a
// transaction for each few of them would cost more than the calls do. A lone document is a whole wave, and never waits.
type wave struct {
	began time.Time
	// backlog means that more documents were waiting than it could take.
	backlog bool
	left    atomic.Int64
	timed   atomic.Bool
	ended   chan struct{}
}

func newWave(calls int, backlog bool) *wave {
	w := &wave{began: time.Now(), backlog: backlog, ended: make(chan struct{})}
	w.left.Store(int64(calls))
	return w
}

// callEnded tells fast whether the wave's first document to be stored took under slowCall.
func (w *wave) callEnded(stored bool, fast *atomic.Bool) {
	if stored && !w.timed.Swap(true) {
		fast.Store(time.Since(w.began) < slowCall)
	}
	if w.left.Add(-1) == 0 {
		close(w.ended)
	}
}

// gather waits a moment for the wave to end.
func (w *wave) gather() {
	select {
	case <-w.ended:
	case <-time.After(linger):
	}
}

// streaming reports whether many senders serve a slow target. Senders are then what is scarce, and each is idle until
// its wave is committed. So waves are small and follow each other at once, and results leave the database to them.
func (d *dispatcher) streaming() bool { return cap(d.senders) > slowWave && !d.fast.Load() }

// gatherResults lets further results join the first of a batch.
func (d *dispatcher) gatherResults(first *call) {
	// In an ordered series the next document waits for this result.
	if first.wave.backlog && d.streaming() && !first.rules.Ordered {
		time.Sleep(slowLinger)
	} else {
		first.wave.gather()
	}
}
