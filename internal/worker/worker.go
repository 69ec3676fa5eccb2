// Package worker runs steps. A step does one round of a job and says when it wants to run again, so that production can
// loop over it in a goroutine and a test can call it directly.
package worker

import (
	"context"
	"math"
	"sync"
	"time"
)

// Idle is the wait of a step that has nothing to do until it is woken.
const Idle = time.Duration(math.MaxInt64)

// Worker is a step, with what it takes to loop over it.
type Worker struct {
	Name string
	// Step may be called before its wait is over.
	Step func(context.Context) (wait time.Duration)
	// Wake ends a wait early. It may be nil.
	Wake Signal
	// Copies is how many steps may run at once. 0 means 1.
	Copies int
}

// Run loops over the step until ctx ends.
func (w Worker) Run(ctx context.Context) {
	var loops sync.WaitGroup
	for range max(1, w.Copies) {
		loops.Go(func() { w.loop(ctx) })
	}
	loops.Wait()
}

func (w Worker) loop(ctx context.Context) {
	timer := time.NewTimer(Idle)
	defer timer.Stop()
	for ctx.Err() == nil {
		wait := w.Step(ctx)
		if wait <= 0 {
			continue
		}
		timer.Reset(wait)
		select {
		case <-ctx.Done():
		case <-w.Wake:
		case <-timer.C:
		}
	}
}

// Signal wakes a worker. One that is sent while the worker is busy is kept.
type Signal chan struct{}

// NewSignal returns one that has not been sent.
func NewSignal() Signal { return make(Signal, 1) }

// Send never blocks.
func (s Signal) Send() {
	select {
	case s <- struct{}{}:
	default:
	}
}
