// Package events delivers stored events to sinks: at least once, and in order for any one subject. See docs/events.md.
package events

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/nap"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/telemetry"
)

const readTimeout = 10 * time.Second

// Options configure a node's deliveries.
type Options struct {
	Sinks []Settings
	// BrokerURL is where exchanges are.
	BrokerURL string
	// FieldKeys seal personal fields, with the first.
	FieldKeys []client.FieldKey
	Tracer    *telemetry.Tracer
	Log       *slog.Logger
}

// Service is safe for concurrent use.
type Service struct {
	store    *store.Store
	options  Options
	couriers []*courier
}

// New has events stored for the sinks from now on, by every node.
func New(ctx context.Context, s *store.Store, options Options) (*Service, error) {
	service := &Service{store: s, options: options}
	for _, settings := range options.Sinks {
		// One at a time, so that nodes which list them in different orders cannot deadlock.
		if err := s.Write(ctx, "", 0, func(tx *store.Tx) error {
			tx.Subscribe(settings.subscription())
			return nil
		}); err != nil {
			return nil, err
		}
		service.couriers = append(service.couriers, newCourier(service, settings))
	}
	return service, nil
}

// Run delivers until ctx ends.
func (s *Service) Run(ctx context.Context) {
	var couriers sync.WaitGroup
	for _, c := range s.couriers {
		couriers.Go(func() { c.run(ctx) })
	}
	couriers.Wait()
}

func (s *Service) read(ctx context.Context, seriesName string, look func(*store.Tx) error) error {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	return s.store.Read(ctx, seriesName, look)
}

// Sinks returns every stored one, and the database's time.
func (s *Service) Sinks(ctx context.Context) (sinks []store.Sink, now time.Time, err error) {
	err = s.read(ctx, "", func(tx *store.Tx) error {
		sinks, now = tx.Sinks(), tx.Now
		return nil
	})
	return sinks, now, err
}

// Flush waits until this node's sinks have nothing pending or are failing, or ctx ends. It is for a command that is
// about to stop its workers.
func (s *Service) Flush(ctx context.Context) {
	for _, c := range s.couriers {
		for pending := true; pending && c.trouble() == "" && ctx.Err() == nil; {
			if s.read(ctx, "", func(tx *store.Tx) error { pending = tx.LastParcel(c.Name) != 0; return nil }) != nil {
				return
			} else if pending {
				nap.For(ctx, idleInterval/5)
			}
		}
	}
}

// Drop forgets a sink that no running node has, with its undelivered events.
func (s *Service) Drop(ctx context.Context, name, actor string) error {
	sinks, now, err := s.Sinks(ctx)
	if err != nil {
		return err
	}
	for _, sink := range sinks {
		if sink.Sink != name {
			continue
		} else if sink.LeasedUntil.After(now) {
			return fault.New(fault.WrongStatus, "a running node delivers to sink %s; take it out of every node's configuration first", name)
		}
		for more := true; more && err == nil; {
			err = s.store.Write(ctx, "", 0, func(tx *store.Tx) error { more = tx.Unsubscribe(name); return nil })
		}
		if err == nil {
			s.options.Log.Warn("sink dropped", "sink", name, "events", sink.Pending, "actor", actor)
		}
		return err
	}
	return fault.New(fault.NotFound, "there is no sink %.100q", name)
}
