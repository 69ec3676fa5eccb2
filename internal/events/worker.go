package events

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/gapless/gapless/internal/sleep"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/telemetry"
)

const (
	// lease is how soon another node takes over from one that has died.
	lease = 3 * time.Second
	// idleInterval is how soon a worker notices other nodes' events.
	idleInterval = 100 * time.Millisecond
)

// worker delivers to one sink, while this node holds its lease.
type worker struct {
	// id names this worker as the holder of the lease.
	id       int64
	settings Settings
	store    *store.Store
	sink     sink
	encoder  encoder
	retries  *retrySchedule
	health   *health
	tracer   *telemetry.Tracer
}

func newWorker(s *store.Store, settings Settings, options Options) *worker {
	return &worker{
		id:       1 + rand.Int64N(1<<62),
		settings: settings,
		store:    s,
		sink:     newSink(settings, options.BrokerURL),
		encoder:  encoder{store: s, withPayloads: settings.Payload, fieldKeys: options.FieldKeys, log: options.Log},
		retries:  newRetrySchedule(maxFailingSubjects),
		health:   &health{log: options.Log.With("sink", settings.Name)},
		tracer:   options.Tracer,
	}
}

func (w *worker) run(ctx context.Context) {
	defer w.sink.close()
	w.sink.connect(ctx)
	for {
		if w.renewLease(ctx, lease) {
			w.deliverWhileLeased(ctx)
		}
		if !sleep.For(ctx, lease/6) {
			break
		}
	}
	w.renewLease(ctx, 0)
}

// renewLease takes or keeps the lease for a while, and reports whether this worker has it.
func (w *worker) renewLease(ctx context.Context, duration time.Duration) bool {
	var held bool
	err := w.store.Write(ctx, "", 0, func(tx *store.Tx) error {
		held = tx.Sinks().Lease(w.settings.subscription(), w.id, tx.Now.Add(duration), w.health.lastError())
		if !held {
			tx.Discard()
		}
		return nil
	})
	return err == nil && held // the dispatcher reports a database that fails
}

func (w *worker) deliverWhileLeased(ctx context.Context) {
	leased, cancel := context.WithCancel(ctx)
	var delivering sync.WaitGroup
	delivering.Go(func() { w.deliver(leased) })
	for sleep.For(ctx, lease/3) {
		if !w.renewLease(ctx, lease) {
			break
		}
	}
	cancel()
	delivering.Wait()
}

// deliver makes pass after pass, until ctx ends.
func (w *worker) deliver(ctx context.Context) {
	sent := newSendLog(w.sink.maxBatch())
	for ctx.Err() == nil {
		published := w.store.Published()
		p := newPass(w, sent)
		err := p.run(ctx)
		if err != nil && ctx.Err() == nil {
			p.lastError = err.Error()
		}
		caughtUp := p.deferred == 0 && ctx.Err() == nil
		if p.lastError != "" || caughtUp {
			w.health.setLastError(p.lastError)
		}
		switch {
		case err != nil:
			sleep.For(ctx, w.retries.nextSinkBackoff())
		case p.deferred > 0:
			// Every pass reads what is left again, so they take a tenth of the time at most.
			sleep.For(ctx, max(idleInterval, 9*p.readTime))
		case p.delivered == 0:
			select {
			case <-ctx.Done():
			case <-published:
			case <-time.After(idleInterval):
			}
		}
	}
	last := newPass(w, sent)
	for len(sent.inFlight) > 0 {
		last.recordResult(<-sent.results) // soon, since ctx has ended
	}
}

// flush waits until the sink has nothing pending or is failing, or ctx ends.
func (w *worker) flush(ctx context.Context) error {
	for w.health.lastError() == "" && ctx.Err() == nil {
		var pending bool
		err := read(ctx, w.store, "", func(tx *store.Tx) error {
			pending = tx.Events().LastBatch(w.settings.Name) != 0
			return nil
		})
		if err != nil || !pending {
			return err
		}
		sleep.For(ctx, idleInterval/5)
	}
	return nil
}

// health is whether a sink's events get through. It logs each change, and is safe for concurrent use.
type health struct {
	log *slog.Logger

	mu    sync.Mutex
	cause string
}

// lastError is why the latest pass left events behind, and empty if it left none.
func (h *health) lastError() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.cause
}

func (h *health) setLastError(cause string) {
	h.mu.Lock()
	before := h.cause
	h.cause = cause
	h.mu.Unlock()
	switch {
	case before == "" && cause != "":
		h.log.Warn("events are not getting through; they are kept and tried again", "error", cause)
	case before != "" && cause == "":
		h.log.Info("events are getting through again")
	}
}
