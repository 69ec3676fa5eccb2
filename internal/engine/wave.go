package engine

import (
	"sync/atomic"
	"time"
)

// linger is the longest that anything waits for the rest of a wave.
const linger = 4 * time.Millisecond

// A wave is the calls that one transaction stamped. With a fast target they end within moments of each other, and a
// transaction for each few of them would cost more than the calls do. A lone document is a whole wave, and never waits.
type wave struct {
	left  atomic.Int64
	ended chan struct{}
}

func newWave(calls int) *wave {
	w := &wave{ended: make(chan struct{})}
	w.left.Store(int64(calls))
	return w
}

func (w *wave) callEnded() {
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
