// Package events delivers stored events to sinks: at least once, and in order for any one subject. See docs/events.md.
package events

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/telemetry"
)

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
	store   *store.Store
	log     *slog.Logger
	workers []*worker
}

// New has events stored for the sinks from now on, by every node.
func New(ctx context.Context, s *store.Store, options Options) (*Service, error) {
	service := &Service{store: s, log: options.Log}
	for _, settings := range options.Sinks {
		// One at a time, so that nodes which list them in different orders cannot deadlock.
		err := s.Write(ctx, "", 0, func(tx *store.Tx) error {
			tx.Sinks().Subscribe(settings.subscription())
			return nil
		})
		if err != nil {
			return nil, err
		}
		service.workers = append(service.workers, newWorker(s, settings, options))
	}
	return service, nil
}

// Run delivers until ctx ends.
func (s *Service) Run(ctx context.Context) {
	var running sync.WaitGroup
	for _, w := range s.workers {
		running.Go(func() { w.run(ctx) })
	}
	running.Wait()
}

func read(ctx context.Context, s *store.Store, seriesName string, look func(*store.Tx) error) error {
	ctx, cancel := context.WithTimeout(ctx, store.ReadTimeout)
	defer cancel()
	return s.Read(ctx, seriesName, look)
}

// Sinks returns every stored one, and the database's time.
func (s *Service) Sinks(ctx context.Context) (sinks []store.Sink, now time.Time, err error) {
	err = read(ctx, s.store, "", func(tx *store.Tx) error {
		sinks = tx.Sinks().List()
		now = tx.Now
		return nil
	})
	return sinks, now, err
}

// Flush waits until this node's sinks have nothing pending or are failing, or ctx ends. It is for a command that is
// about to stop its workers.
func (s *Service) Flush(ctx context.Context) {
	for _, w := range s.workers {
		if w.flush(ctx) != nil {
			return
		}
	}
}

// Drop forgets a sink that no running node has, with its undelivered events.
func (s *Service) Drop(ctx context.Context, name, actor string) error {
	sinks, now, err := s.Sinks(ctx)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(sinks, func(sink store.Sink) bool { return sink.Sink == name })
	if i < 0 {
		return fault.New(fault.NotFound, "there is no sink %.100q", name)
	}
	if sinks[i].LeasedUntil.After(now) {
		return fault.New(fault.WrongStatus, "a running node delivers to sink %s; take it out of every node's configuration first", name)
	}
	for more := true; more; {
		err := s.store.Write(ctx, "", 0, func(tx *store.Tx) error {
			more = tx.Sinks().Unsubscribe(name)
			return nil
		})
		if err != nil {
			return err
		}
	}
	s.log.Warn("sink dropped", "sink", name, "events", sinks[i].Pending, "actor", actor)
	return nil
}
