package events

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gapless/gapless/internal/nap"
	"github.com/gapless/gapless/internal/store"
)

const (
	// lease is how soon another node takes over from one that has died.
	lease = 3 * time.Second
	// idleInterval is how soon a courier notices other nodes' events.
	idleInterval = 100 * time.Millisecond
)

// courier delivers to one sink, while this node holds its lease.
type courier struct {
	*Service
	Settings
	id   int64
	log  *slog.Logger
	sink sink
	// lastError is why the latest pass left events behind, and empty if it left none.
	lastError atomic.Pointer[string]
	patience
	flights
}

func newCourier(service *Service, settings Settings) *courier {
	c := &courier{Service: service, Settings: settings, id: 1 + rand.Int64N(1<<62), log: service.options.Log.With("sink", settings.Name)}
	if c.lastError.Store(new("")); settings.Webhook != "" {
		c.sink = newWebhook(settings)
	} else {
		c.sink = newExchange(service.options.BrokerURL, settings)
	}
	return c
}

func (c *courier) trouble() string { return *c.lastError.Load() }

func (c *courier) setTrouble(cause string) {
	switch before := *c.lastError.Swap(&cause); {
	case before == "" && cause != "":
		c.log.Warn("events are not getting through; they are kept and tried again", "error", cause)
	case before != "" && cause == "":
		c.log.Info("events are getting through again")
	}
}

// renew takes or keeps the lease for a while, and reports whether this courier has it.
func (c *courier) renew(ctx context.Context, duration time.Duration) (held bool) {
	// The engine reports a database that fails.
	return c.store.Write(ctx, "", 0, func(tx *store.Tx) error {
		if held = tx.Lease(c.subscription(), c.id, tx.Now.Add(duration), c.trouble()); !held {
			tx.Discard()
		}
		return nil
	}) == nil && held
}

func (c *courier) run(ctx context.Context) {
	defer c.sink.close()
	c.sink.connect(ctx)
	for running := true; running; running = nap.For(ctx, lease/6) {
		if !c.renew(ctx, lease) {
			continue
		}
		term, end := context.WithCancel(ctx)
		var delivering sync.WaitGroup
		delivering.Go(func() { c.deliver(term) })
		for held := true; held; {
			held = nap.For(ctx, lease/3) && c.renew(ctx, lease)
		}
		end()
		delivering.Wait()
	}
	c.renew(ctx, 0)
}

func (c *courier) deliver(ctx context.Context) {
	c.flights = newFlights(c.sink.width())
	defer func() {
		for last := (pass{courier: c}); len(c.flying) > 0; {
			last.absorb(<-c.results) // soon, since ctx has ended
		}
	}()
	for ctx.Err() == nil {
		published := c.store.Published()
		p := pass{courier: c, blocked: map[subject]bool{}}
		err := p.run(ctx)
		if err != nil && ctx.Err() == nil {
			p.cause = err.Error()
		}
		if p.cause != "" || p.left == 0 && ctx.Err() == nil {
			c.setTrouble(p.cause)
		}
		switch {
		case err != nil:
			nap.For(ctx, c.rest())
		case p.left > 0:
			// Every pass reads what is left again, so they take a tenth of the time at most.
			nap.For(ctx, max(idleInterval, 9*p.reading))
		case p.delivered == 0:
			select {
			case <-ctx.Done():
			case <-published:
			case <-time.After(idleInterval):
			}
		}
	}
}
