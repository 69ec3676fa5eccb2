// Package events delivers stored events to sinks: at least once, and in order for any one subject. See docs/events.md.
package events

import (
	"context"
	"log/slog"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/sleep"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/target/wire"
	"github.com/gapless/gapless/internal/telemetry"
)

const (
	// pollInterval is how soon a node notices other nodes' events. Slow polls take a twentieth of the time at most.
	pollInterval = 100 * time.Millisecond
	pollRest     = 19
	slowestPolls = 2 * time.Second
	// resubscribeInterval is how soon a sink of the file is back that a restore or a drop has removed.
	resubscribeInterval = time.Second
)

// Options configure a node's deliveries.
type Options struct {
	// NodeID is that of the heartbeat, on which the node's leases depend.
	NodeID int64
	// Sinks are those of the file.
	Sinks []Settings
	// Network calls their webhooks, and PublicNetwork those that were made through the API.
	Network, PublicNetwork wire.Client
	// BrokerURL is where exchanges are.
	BrokerURL string
	// FieldKeys seal personal fields, with the first.
	FieldKeys []client.FieldKey
	Tracer    *telemetry.Tracer
	Log       *slog.Logger
}

// Service is safe for concurrent use. A sink has a goroutine only while it has undelivered events.
type Service struct {
	options  Options
	database *database
	// down counts the workers that wait for a sink to which nothing gets through.
	down atomic.Int64

	mu sync.Mutex
	// inFile are the sinks of the file, as it was last read.
	inFile  []Settings
	sinks   map[string]*entry
	working map[string]*worker
	// start runs a worker. It is nil outside Run.
	start func(*worker)
}

// entry is a sink's settings. When they change, a new entry takes its place.
type entry struct {
	Settings
	inFile bool
	sink   sink
}

// New returns the service with the sinks of the file.
func New(s *store.Store, options Options) *Service {
	service := &Service{options: options, database: newDatabase(s), sinks: map[string]*entry{}, working: map[string]*worker{}}
	service.UseFile(options.Sinks)
	s.OnPublished(service.wake)
	return service
}

func (s *Service) newEntry(settings Settings, inFile bool) *entry {
	if err := settings.CheckSecretLength(nil); err != nil {
		s.options.Log.Warn("replace the secret of this sink", "sink", settings.Name, "cause", err)
	}
	e := &entry{Settings: settings, inFile: inFile}
	switch {
	case settings.Exchange != "":
		e.sink = newExchange(s.options.BrokerURL, settings)
	case inFile:
		e.sink = newWebhook(settings, s.options.Network)
	default:
		e.sink = newWebhook(settings, s.options.PublicNetwork)
	}
	return e
}

// Subscribe has events stored for the file's sinks from now on, by every node. With onlyMissing it changes none that exists,
// since another node may have a newer file.
func (s *Service) Subscribe(ctx context.Context, onlyMissing bool) error {
	s.mu.Lock()
	inFile := s.inFile
	s.mu.Unlock()
	if len(inFile) == 0 {
		return nil
	}
	names := make([]string, len(inFile))
	for i, settings := range inFile {
		names[i] = settings.Name
	}
	var changed []store.Subscription
	err := s.database.read(ctx, "", func(tx *store.Tx) error {
		stored := tx.Sinks().Subscriptions(names)
		for _, settings := range inFile {
			was, exists := stored[settings.Name]
			if !exists || !onlyMissing && (!slices.Equal(was.Types, settings.Types) || !slices.Equal(was.Series, settings.Series)) {
				changed = append(changed, settings.Subscription())
			}
		}
		return nil
	})
	if err != nil || len(changed) == 0 {
		return err
	}
	return s.database.store.Write(ctx, "", store.Installation, func(tx *store.Tx) error {
		tx.Sinks().Subscribe(changed...)
		return nil
	})
}

// Settings returns a sink's, and whether they are the file's. They are nil if this node has none.
func (s *Service) Settings(name string) (settings *Settings, inFile bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.sinks[name]; e != nil {
		return &e.Settings, e.inFile
	}
	return nil, false
}

// Set takes the settings of a sink that was made through the API, or nil if it is deleted. Calls under way go on.
func (s *Service) Set(name string, settings *Settings) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if old := s.sinks[name]; old == nil || !old.inFile {
		s.replace(name, settings, false)
	}
}

// UseFile takes the sinks of the file, and names those that have left it. Their undelivered events stay.
func (s *Service) UseFile(sinks []Settings) (removed []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	kept := map[string]bool{}
	for _, settings := range sinks {
		kept[settings.Name] = true
		if old := s.sinks[settings.Name]; old == nil || !old.inFile || !reflect.DeepEqual(old.Settings, settings) {
			s.replace(settings.Name, &settings, true)
		}
	}
	for _, old := range s.inFile {
		if !kept[old.Name] {
			s.replace(old.Name, nil, true)
			removed = append(removed, old.Name)
		}
	}
	s.inFile = sinks
	return removed
}

// replace needs the mutex.
func (s *Service) replace(name string, settings *Settings, inFile bool) {
	old := s.sinks[name]
	delete(s.sinks, name)
	if settings != nil {
		s.sinks[name] = s.newEntry(*settings, inFile)
	}
	if w := s.working[name]; w != nil {
		w.retire()
	} else if old != nil {
		old.sink.close()
	}
}

// Run delivers until ctx ends.
func (s *Service) Run(ctx context.Context) {
	var running sync.WaitGroup
	s.mu.Lock()
	s.start = func(w *worker) { running.Go(func() { s.work(ctx, w) }) }
	for _, e := range s.sinks {
		if e.Exchange != "" {
			running.Go(func() { e.sink.connect(ctx) })
		}
	}
	s.mu.Unlock()

	// The dispatcher's poll reports a database that fails.
	running.Go(func() {
		for sleep.For(ctx, resubscribeInterval) {
			_ = s.Subscribe(ctx, true)
		}
	})
	for wait := time.Duration(0); sleep.For(ctx, wait); {
		began := time.Now()
		s.poll(ctx)
		wait = min(max(pollInterval, pollRest*time.Since(began)), slowestPolls)
	}
	s.mu.Lock()
	s.start = nil
	s.mu.Unlock()
	running.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range s.sinks {
		e.sink.close()
	}
}

func (s *Service) poll(ctx context.Context) {
	s.mu.Lock()
	none := len(s.sinks) == 0
	s.mu.Unlock()
	if none {
		return
	}
	_ = s.database.read(ctx, "", func(tx *store.Tx) error {
		s.wake(tx.Sinks().Deliverable(s.options.NodeID))
		return nil
	})
}

// wake has a worker see to each of the sinks.
func (s *Service) wake(names []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range names {
		if w := s.working[name]; w != nil {
			w.woken = true
		} else if e := s.sinks[name]; e != nil && s.start != nil {
			s.working[name] = newWorker(s, e)
			s.start(s.working[name])
		}
	}
}

func (s *Service) work(ctx context.Context, w *worker) {
	for again := true; again; {
		w.deliver(ctx)
		s.mu.Lock()
		replaced := s.sinks[w.Name] != w.entry
		again, w.woken = w.woken && !replaced && ctx.Err() == nil, false
		if !again {
			delete(s.working, w.Name)
		}
		s.mu.Unlock()
		if replaced {
			w.sink.close()
		}
	}
}

// Flush waits until this node's sinks have nothing pending or are failing, or ctx ends. It is for a command that is
// about to stop its workers.
func (s *Service) Flush(ctx context.Context) {
	for waiting := true; waiting; waiting = waiting && sleep.For(ctx, pollInterval/5) {
		waiting = false
		_ = s.database.read(ctx, "", func(tx *store.Tx) error {
			waiting = slices.ContainsFunc(tx.Sinks().Behind(), func(sink store.Sink) bool {
				settings, _ := s.Settings(sink.Sink)
				return settings != nil && sink.Error == ""
			})
			return nil
		})
	}
}
