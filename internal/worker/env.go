package worker

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gapless/gapless/internal/sleep"
)

// Env is all that a step takes from the machine, so that a seed can stand in for it.
type Env struct {
	// Now is the node's clock. It times waits and calls; whatever is stored takes its time from the database.
	Now func() time.Time
	// Sleep reports whether the time passed before ctx ended.
	Sleep func(ctx context.Context, duration time.Duration) bool
	// WithTimeout is context.WithTimeout by the node's clock.
	WithTimeout func(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc)
	// Receive reports whether the channel gave a value, or was closed, before ctx ended.
	Receive func(ctx context.Context, channel <-chan struct{}) bool
	// Go starts work beside its caller.
	Go func(work func())
	// Random is safe for concurrent use.
	Random *rand.Rand
	// Parallel calls work with 0 to count-1, at most limit at once, and returns when all are done.
	Parallel func(count, limit int, work func(i int))
}

// System returns the machine's own.
func System() Env {
	return Env{
		Now: time.Now, Sleep: sleep.For, WithTimeout: context.WithTimeout, Receive: receive,
		Go: func(work func()) { go work() }, Random: rand.New(globalSource{}), Parallel: inGoroutines,
	}
}

func receive(ctx context.Context, channel <-chan struct{}) bool {
	select {
	case <-channel:
		return true
	case <-ctx.Done():
		return false
	}
}

type globalSource struct{}

func (globalSource) Uint64() uint64 { return rand.Uint64() }

// inGoroutines hands a panic to its caller, who can contain it.
func inGoroutines(count, limit int, work func(int)) {
	var group errgroup.Group
	group.SetLimit(limit)
	for i := range count {
		group.Go(func() (err error) {
			defer func() {
				if cause := recover(); cause != nil {
					err = fmt.Errorf("%v\n%s", cause, debug.Stack())
				}
			}()
			work(i)
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		panic(err)
	}
}
