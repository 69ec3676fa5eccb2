package engine

import (
	"context"
	"math"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gapless/gapless/internal/nap"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/target"
)

// burst is how much unused rate may be made up for at once, so that a high rate still goes in batches.
const burst = 50 * time.Millisecond

func (d *dispatcher) interval() time.Duration {
	return time.Duration(float64(time.Second) / d.Policy.Rate)
}

// opening is when the rate and Retry-After allow the next call. It may lie a little in the past.
func opening(tx *store.Tx) time.Time {
	opens := tx.Now.Add(-burst)
	for _, bound := range []time.Time{tx.Gate.NextCall, tx.Gate.NotBefore} {
		if bound.After(opens) {
			opens = bound
		}
	}
	return opens
}

// permits is how many calls may start now, over all nodes. If none, it rests the loop. It needs the Gate lock.
func (d *dispatcher) permits(tx *store.Tx) int {
	switch wait := opening(tx).Sub(tx.Now); {
	case wait > 0:
		d.rest(wait)
		return 0
	case d.Policy.Rate == 0:
		return math.MaxInt
	default:
		return 1 + int(-wait/d.interval())
	}
}

// spend uses up permits.
func (d *dispatcher) spend(tx *store.Tx, calls int) {
	if d.Policy.Rate > 0 && calls > 0 {
		tx.Gate.NextCall = opening(tx).Add(time.Duration(calls) * d.interval())
		tx.SaveGate()
	}
}

// heed binds this node to an answer's Retry-After at once, and the others through the database.
func (d *dispatcher) heed(ctx context.Context, seriesName string, answer target.Answer) {
	if answer.RetryAfter <= 0 {
		return
	}
	until := time.Now().Add(answer.RetryAfter)
	for {
		known := d.quietUntil.Load()
		if !until.After(*known) {
			return
		}
		if d.quietUntil.CompareAndSwap(known, &until) {
			break
		}
	}
	if err := d.write(ctx, seriesName, store.Gate, func(tx *store.Tx) error {
		if notBefore := tx.Now.Add(time.Until(until)); notBefore.After(tx.Gate.NotBefore) {
			tx.Gate.NotBefore = notBefore
			tx.SaveGate()
		} else {
			tx.Discard()
		}
		return nil
	}); err != nil {
		d.log.Warn("other nodes were not told of a Retry-After", "target", d.name, "error", err)
	}
}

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
