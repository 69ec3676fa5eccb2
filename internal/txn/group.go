package txn

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/gapless/gapless/internal/backoff"
	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/store"
)

// Part is one series' part in a shared transaction, with what its worker keeps about it.
type Part[T any] struct {
	store.Part
	Value T
	// Change is the series' own. It was committed if Err is nil.
	Change *protocol.Change
	// Wait is how long to leave the series alone after a failure.
	Wait time.Duration
}

// NewPart returns one that has not been tried.
func NewPart[T any](seriesName string, locks store.Lock, value T) *Part[T] {
	return &Part[T]{Part: store.Part{Series: seriesName, Locks: locks}, Value: value}
}

// Batch is the parts' views of their transaction.
func Batch[T any](parts []*Part[T]) store.Batch {
	batch := make(store.Batch, len(parts))
	for i, part := range parts {
		batch[i] = part.Tx
	}
	return batch
}

// Group runs one worker's transactions, each for many series, so that a fault of one series stays with that series. It
// is not safe for concurrent use.
type Group[T any] struct {
	runner *Runner
	decide func([]*Part[T])
	// failing has the series whose last try failed.
	failing map[string]*failure
	// noWaitsUntil is set when a wait for a lock was in vain.
	noWaitsUntil time.Time
	// searchUntil ends the current Write's search for the series whose rows are locked.
	searchUntil time.Time
}

type failure struct {
	count int
	// isolated means that the series made a transaction fail. It is tried alone, and not before notBefore.
	isolated  bool
	notBefore time.Time
}

const (
	// OutageWait is the pause after the database has failed.
	OutageWait = 250 * time.Millisecond
	// A series that was passed over is tried again soon, since that costs little. One that fails costs a transaction.
	firstLockedWait, lastLockedWait     = time.Millisecond, 50 * time.Millisecond
	firstIsolatedWait, lastIsolatedWait = 2 * store.BriefWait, 2 * time.Second
	// pauseAfterWait keeps waits that are in vain to a twentieth of a worker's time.
	pauseAfterWait = 20 * store.BriefWait
	// longestSearch is enough to find two series among 256. A lock on a whole table would be found in every one.
	longestSearch = 20 * store.BriefWait
)

// NewGroup takes a decide that gets the parts whose locks were free. It may run more than once, on fewer parts.
func NewGroup[T any](runner *Runner, decide func([]*Part[T])) *Group[T] {
	return &Group[T]{runner: runner, decide: decide, failing: map[string]*failure{}}
}

// Write commits what it can, and leaves an error in each other part. The parts must be of different series.
func (g *Group[T]) Write(ctx context.Context, parts []*Part[T]) {
	g.searchUntil = g.runner.Now().Add(longestSearch)
	var together, isolated []*Part[T]
	for _, part := range parts {
		switch f := g.failing[part.Series]; {
		case f == nil || !f.isolated:
			together = append(together, part)
		case f.notBefore.After(g.runner.Now()):
			part.Err = store.ErrContention
			part.Wait = f.notBefore.Sub(g.runner.Now())
		default:
			isolated = append(isolated, part)
		}
	}
	if len(together) != 1 || !g.tryWaiting(ctx, together[0]) {
		g.tryTogether(ctx, together)
		g.waitForOne(ctx, together)
	}
	for _, part := range isolated {
		g.tryTogether(ctx, []*Part[T]{part})
	}
}

// tryTogether passes over the series that are locked. If one spoils the transaction, it halves them until it has found it.
func (g *Group[T]) tryTogether(ctx context.Context, parts []*Part[T]) {
	if len(parts) == 0 {
		return
	}
	decided, err := g.try(ctx, parts, g.runner.options.Store.WriteShared)
	metLock := decided && errors.Is(err, store.ErrContention)
	causedFailure := store.AsDamage(err) != nil || metLock && (len(parts) == 1 || g.runner.Now().Before(g.searchUntil))
	if causedFailure && len(parts) > 1 {
		g.tryTogether(ctx, parts[:len(parts)/2])
		g.tryTogether(ctx, parts[len(parts)/2:])
		return
	}
	for _, part := range parts {
		g.settle(ctx, part, err, causedFailure)
	}
}

// waitForOne keeps a series that is merely busy from being passed over for ever.
func (g *Group[T]) waitForOne(ctx context.Context, parts []*Part[T]) {
	for _, part := range parts {
		if errors.Is(part.Err, store.ErrContention) && !g.failing[part.Series].isolated {
			g.tryWaiting(ctx, part)
			return
		}
	}
}

// tryWaiting reports false, and does nothing, if a wait has lately been in vain.
func (g *Group[T]) tryWaiting(ctx context.Context, part *Part[T]) bool {
	if g.noWaitsUntil.After(g.runner.Now()) {
		return false
	}
	_, err := g.try(ctx, []*Part[T]{part}, func(ctx context.Context, one []*store.Part, change func([]*store.Part) error) error {
		return g.runner.options.Store.WriteBriefly(ctx, one[0], change)
	})
	if errors.Is(err, store.ErrContention) {
		g.noWaitsUntil = g.runner.Now().Add(pauseAfterWait)
	}
	g.settle(ctx, part, err, false)
	return true
}

// try runs one transaction, and reports whether that got as far as deciding.
func (g *Group[T]) try(ctx context.Context, parts []*Part[T], write func(context.Context, []*store.Part, func([]*store.Part) error) error) (decided bool, err error) {
	inner := make([]*store.Part, len(parts))
	for i, part := range parts {
		inner[i] = &part.Part
	}
	err = g.runner.withRestoreCheck(ctx, func() error {
		return write(ctx, inner, func([]*store.Part) error {
			decided = true
			locked := slices.DeleteFunc(slices.Clone(parts), func(p *Part[T]) bool { return p.Err != nil })
			for _, part := range locked {
				part.Change = g.runner.newChange(part.Tx)
			}
			g.decide(locked)
			for _, part := range locked {
				apply(part.Tx, part.Change)
			}
			return nil
		})
	})
	return decided, err
}

// settle draws the consequences of a transaction's end for one of its parts.
func (g *Group[T]) settle(ctx context.Context, part *Part[T], err error, causedFailure bool) {
	part.Err = cmp.Or(err, part.Err)
	part.Wait = 0
	damaged := store.AsDamage(part.Err) != nil
	switch {
	case part.Err == nil:
		delete(g.failing, part.Series)
		g.runner.committed(part.Change)
		return
	case !damaged && !errors.Is(part.Err, store.ErrContention):
		part.Wait = OutageWait
		return
	}
	f := g.failing[part.Series]
	if f == nil || !f.isolated && (causedFailure || damaged) {
		f = &failure{isolated: causedFailure || damaged}
		g.failing[part.Series] = f
	}
	part.Wait = backoff.Exponential(firstLockedWait, lastLockedWait, f.count)
	if f.isolated {
		part.Wait = backoff.Exponential(firstIsolatedWait, lastIsolatedWait, f.count)
	}
	f.count++
	f.notBefore = g.runner.Now().Add(part.Wait)
	g.runner.haltIfDamaged(ctx, part.Series, part.Err, g.runner.writeOneBriefly)
}
