package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/test/torture/judge"
)

// torture is one run.
type torture struct {
	options
	cluster
	tally     tally
	target    *target
	sink      *sink
	producers producers
	operator  operator
	// recovery is the work that follows a lagging promotion. The next round's faults go on meanwhile.
	recovery errgroup.Group
	began    time.Time
}

func newTorture(o options) *torture {
	t := &torture{options: o, began: time.Now()}
	t.series = newRoster(o.seriesCount)
	t.target, t.sink = newTarget(o.seed, o.rarity, &t.tally), newSink(&t.tally)
	t.producers.cluster, t.producers.requests = &t.cluster, make(chan struct{}, ordersInFlight)
	t.operator = operator{cluster: &t.cluster, target: t.target, seed: o.seed, actions: map[string]int{}}
	return t
}

func (t *torture) close() {
	t.cluster.close()
	t.target.Close()
	t.sink.Close()
}

func (t *torture) run(ctx context.Context) (*report, error) {
	working, stop := context.WithCancel(ctx)
	var helpers sync.WaitGroup
	helpers.Go(func() { t.operator.run(working) })
	helpers.Go(func() { t.producers.queue.run(working, t.broker.URL()) })
	var producing errgroup.Group
	producing.Go(func() error { return t.producers.run(working, t.seed, t.sink) })

	// Even after an error all may come to rest, and then the evidence shows what went wrong.
	err := t.playRounds(working)
	log.Print("the faults stop")
	t.producers.enough.Store(true)
	t.target.calm.Store(true)
	err = errors.Join(err, producing.Wait(), t.recovery.Wait())
	isolation, unanswered := t.checkIsolation(working)
	log.Print("the sick series is cured")
	t.target.sickness.cured.Store(true)
	err = errors.Join(err, unanswered, await(working, "all is at rest", func() error { return t.atRest(working) }))
	stop()
	if helpers.Wait(); ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}

	evidence, unread := t.gather(ctx)
	if unread != nil {
		return nil, errors.Join(err, unread, t.stopNodes())
	}
	evidence.Isolation = isolation
	return &report{t, evidence, judge.Check(evidence)}, errors.Join(err, t.stopNodes())
}

func (t *torture) playRounds(ctx context.Context) error {
	random := rand.New(rand.NewPCG(t.seed, 0))
	for pair := 1; ; pair++ {
		if err := t.playRound(ctx, true, t.synchronous.deal(random, t.pause)); err != nil {
			return err
		} else if err := t.promoteSynchronous(ctx); err != nil {
			return err
		}
		// The guide allows a replay before or after the reconcile.
		if err := t.playRound(ctx, false, t.lagging.deal(random, t.pause)); err != nil {
			return err
		} else if err := t.promoteLagging(ctx, pair%2 == 0); err != nil {
			return err
		}
		if len(t.target.Ledger()) >= t.documents && t.tally.processAndNetwork() >= t.faults {
			return nil
		}
	}
}

// playRound ends where the promotion is due.
func (t *torture) playRound(ctx context.Context, synchronous bool, lanes [laneCount][]step) error {
	if err := t.attachStandby(ctx, synchronous); err != nil {
		return err
	} else if err := t.play(ctx, lanes); err != nil {
		return err
	}
	// Even on a slow machine, each misbehaviour of the target must have had its turn.
	within(ctx, patience, func() bool { return len(t.target.Ledger()) >= 1500 })
	log.Printf("%d keys, %d records at the target, %d process and network faults", len(t.producers.all()), len(t.target.Ledger()), t.tally.processAndNetwork())
	return t.recovery.Wait()
}

func (t *torture) play(ctx context.Context, lanes [laneCount][]step) error {
	group, ctx := errgroup.WithContext(ctx)
	for lane, steps := range lanes {
		group.Go(func() error {
			for _, s := range steps {
				if !sleep(ctx, s.pause) {
					return context.Cause(ctx)
				}
				if tookEffect, err := t.inflict(ctx, s, lane); err != nil {
					return fmt.Errorf("%s: %w", s.fault, err)
				} else if tookEffect {
					t.tally.add(s.fault)
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// atRest says what is still to happen.
func (t *torture) atRest(ctx context.Context) error {
	if t.target.delayed.Load() > 0 {
		return errors.New("the target has work under way")
	} else if err := t.producers.confirmStored(ctx, t.producers.done()); err != nil {
		return err
	}
	for _, o := range t.producers.all() {
		if o.cancel && !o.outcome().CancelAnswered && !t.sink.answeredCancel(o.key) {
			return fmt.Errorf("the cancel of %s has had no answer", o.key)
		}
	}
	for _, name := range t.series.names {
		s, err := t.anyNode().Series(ctx, name)
		if err != nil {
			return err
		}
		unfinished := s.Counts[client.Queued] + s.Counts[client.Sending] + s.Counts[client.Uncertain] + s.Counts[client.Pending] + s.Counts[client.Held]
		if name != dated {
			unfinished += s.Counts[client.Failed]
		}
		if s.State != client.Active || unfinished > 0 {
			return fmt.Errorf("series %s is %s, with %v", name, s.State, s.Counts)
		}
	}
	sinks, err := t.anyNode().Sinks(ctx)
	if err == nil && sinks.Sinks[0].Pending > 0 {
		return fmt.Errorf("%d events are not delivered", sinks.Sinks[0].Pending)
	}
	return err
}
