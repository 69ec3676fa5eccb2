package engine

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gapless/gapless/internal/nap"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/target"
)

// ask makes a lookup that belongs to no document's call.
func (d *dispatcher) ask(ctx context.Context, seriesName string, query target.Query) target.Answer {
	return d.callAside(ctx, seriesName, func(ctx context.Context) target.Answer {
		// Waiting for the permit has read the series.
		query.Kinds = d.store.CachedRules(seriesName).KindsOf(query.Number)
		return d.Target.Lookup(ctx, query)
	})
}

// callAside makes a call outside the loop, within the concurrency, the rate and Retry-After.
func (d *dispatcher) callAside(ctx context.Context, seriesName string, call func(context.Context) target.Answer) target.Answer {
	select {
	case d.senders <- struct{}{}:
	case <-ctx.Done():
		return target.Answer{Outcome: target.NoAnswer, Detail: ctx.Err().Error()}
	}
	defer d.wake()
	defer d.releaseSenders(1)
	if err := d.awaitPermit(ctx, seriesName); err != nil {
		return target.Answer{Outcome: target.NoAnswer, Detail: err.Error()}
	}
	timely, cancel := context.WithTimeout(ctx, d.Policy.Timeout)
	defer cancel()
	answer := call(timely)
	d.heed(ctx, seriesName, answer)
	return answer
}

// awaitPermit books a call ahead, so that a busy loop cannot take every permit first.
func (d *dispatcher) awaitPermit(ctx context.Context, seriesName string) error {
	for booked := d.Policy.Rate == 0; ; {
		var wait time.Duration
		var err error
		if booked {
			err = d.read(ctx, seriesName, func(tx *store.Tx) error {
				tx.ReadGate()
				wait = max(tx.Gate.NotBefore.Sub(tx.Now), time.Until(*d.quietUntil.Load()))
				return nil
			})
			if err != nil || wait <= 0 {
				return err
			}
			wait, booked = min(wait, time.Second), d.Policy.Rate == 0 || wait > time.Second
		} else if err = d.write(ctx, seriesName, store.Gate, func(tx *store.Tx) error {
			wait, booked = opening(tx).Sub(tx.Now), true
			d.spend(tx, 1)
			return nil
		}); err != nil {
			return err
		}
		if !nap.For(ctx, wait) {
			return ctx.Err()
		}
	}
}

// askAll makes many lookups in parallel. One that gets no answer is repeated for as long as persist says so.
func (d *dispatcher) askAll(ctx context.Context, seriesName string, queries []target.Query, persist func(tries int, last target.Answer) bool) ([]target.Answer, error) {
	answers := make([]target.Answer, len(queries))
	d.inParallel(len(queries), func(i int) {
		for tries := 1; ctx.Err() == nil; tries++ {
			if answers[i] = d.ask(ctx, seriesName, queries[i]); answers[i].Outcome != target.NoAnswer || !persist(tries, answers[i]) {
				break
			}
			nap.For(ctx, d.Policy.Backoff(tries-1))
		}
	})
	return answers, ctx.Err()
}

// inParallel takes half the senders and a quarter of a second's rate at most, so that issuing goes on.
func (d *dispatcher) inParallel(count int, work func(i int)) {
	parallel := min(32, max(1, (d.Policy.Concurrency+1)/2))
	if d.Policy.Rate > 0 {
		parallel = min(parallel, 1+int(d.Policy.Rate/4))
	}
	var group errgroup.Group
	group.SetLimit(parallel)
	for i := range count {
		group.Go(func() error { work(i); return nil })
	}
	_ = group.Wait() // no work fails
}
