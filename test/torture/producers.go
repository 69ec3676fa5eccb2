package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gapless/gapless/client"
)

const (
	// ordersInFlight is how many HTTP requests the producers have open at most.
	ordersInFlight = 64
	// Orders come in bursts, which share commits. One commit each would leave two cores no time for sending.
	burst         = 125
	burstInterval = 250 * time.Millisecond
	// backlog bounds the orders that the sink has not heard of, so that documents meet the faults and do not just
	// queue up behind them. The sick series' orders do not count.
	backlog = 3000
)

// producers place orders, and repeat every request until it is acknowledged.
type producers struct {
	*cluster
	queue   queue
	enough  atomic.Bool
	refused atomic.Int64
	// requests has a token for each that is open. An order that waits out a halt or the broker holds none.
	requests chan struct{}

	mu     sync.Mutex
	orders []*order
}

// run returns once there is enough, and every order has been acknowledged or given up.
func (p *producers) run(ctx context.Context, seed uint64, sink *sink) error {
	random, firstDay := rand.New(rand.NewPCG(seed, 1)), time.Now().AddDate(-9, 0, 0)
	var group errgroup.Group
	placed, healthy := 0, 0
	for !p.enough.Load() && sleep(ctx, burstInterval) {
		outstanding := healthy - sink.healthySubjects() - int(p.refused.Load())
		for range min(burst, backlog-outstanding) {
			o := newOrder(random, placed, firstDay, p.series.shops)
			placed++
			if o.series != sick {
				healthy++
			}
			p.add(o)
			group.Go(func() error { return p.fulfil(ctx, o) })
		}
	}
	return group.Wait()
}

func (p *producers) add(o *order) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.orders = append(p.orders, o)
}

func (p *producers) all() []*order {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clip(p.orders)
}

// fulfil races an order's submissions and its cancel.
func (p *producers) fulfil(ctx context.Context, o *order) error {
	var racers errgroup.Group
	racers.Go(func() error { return p.submit(ctx, o) })
	if o.cancel && sleep(ctx, rand.N(10*time.Millisecond)) {
		racers.Go(func() error {
			if o.byHTTP {
				return p.cancelByHTTP(ctx, o)
			}
			return p.queue.publish(ctx, message{Action: "cancel", Series: o.series, Key: o.key})
		})
	}
	err := racers.Wait()
	o.update(func() { o.doneAt = time.Now() })
	return err
}

func (p *producers) submit(ctx context.Context, o *order) error {
	var routes errgroup.Group
	if o.byHTTP {
		routes.Go(func() error { return p.submitByHTTP(ctx, o) })
	}
	if s := o.submission(); o.byQueue {
		routes.Go(func() error {
			err := p.queue.publish(ctx, message{Series: o.series, Key: s.Key, Payload: s.Payload, Priority: s.Priority})
			o.update(func() { o.told.Acknowledged = o.told.Acknowledged || err == nil })
			return err
		})
	}
	return routes.Wait()
}

func (p *producers) submitByHTTP(ctx context.Context, o *order) error {
	err := p.insist(ctx, "the submission of "+o.key, func(node *client.Client) error {
		d, created, err := node.Submit(ctx, o.series, o.submission(), 0)
		if err == nil {
			o.update(func() {
				if o.hear(d); created {
					o.told.Created++
				}
				o.told.Acknowledged = true
			})
		}
		return err
	})
	if o.series == dated && codeOf(err) == client.CodeInvalid {
		p.refused.Add(1)
		// Its date has passed. That may also meet the replay of one that was lost.
		o.update(func() { o.told.Acknowledged = o.told.Acknowledged && o.told.Replays == 0 })
		return nil
	}
	return err
}

func (p *producers) cancelByHTTP(ctx context.Context, o *order) error {
	err := p.insist(ctx, "the cancel of "+o.key, func(node *client.Client) error {
		d, err := node.Cancel(ctx, o.series, o.key, client.Cancellation{Ahead: true})
		if err == nil {
			o.update(func() { o.hear(d) })
		}
		return err
	})
	if err != nil && codeOf(err) != client.CodeAlreadyNumbered {
		return err
	}
	o.update(func() { o.told.CancelAnswered = true })
	return nil
}

func codeOf(err error) string {
	if problem, ok := errors.AsType[*client.Problem](err); ok {
		return problem.Code
	}
	return ""
}

// insist repeats a request until some node gives it a final answer.
func (p *producers) insist(ctx context.Context, what string, request func(*client.Client) error) error {
	var refusal error
	if err := await(ctx, what+" is answered", func() error {
		p.requests <- struct{}{}
		err := request(p.anyNode())
		<-p.requests
		switch problem, refused := errors.AsType[*client.Problem](err); {
		case refused && problem.Code == client.CodeHalted:
			sleep(ctx, time.Second)
		case refused && !problem.Temporary():
			refusal, err = fmt.Errorf("%s was refused as %s: %w", what, problem.Code, err), nil
		}
		return err
	}); err != nil {
		return err
	}
	return refusal
}
