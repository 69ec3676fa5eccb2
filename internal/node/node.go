// Package node puts the parts of one process together from its configuration, and runs their workers.
package node

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gapless/gapless/internal/attention"

	"github.com/gapless/gapless/internal/api"
	"github.com/gapless/gapless/internal/claims"
	"github.com/gapless/gapless/internal/config"
	"github.com/gapless/gapless/internal/events"
	"github.com/gapless/gapless/internal/format/formats"
	"github.com/gapless/gapless/internal/keys"
	"github.com/gapless/gapless/internal/rabbit"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/target/wire"
	"github.com/gapless/gapless/internal/telemetry"
	"github.com/gapless/gapless/internal/tokens"
	"github.com/gapless/gapless/internal/worker"
)

// Options are what the configuration does not say.
type Options struct {
	// AdminSecret is the token that is not stored, and AdminName its actor.
	AdminSecret, AdminName string
	Version                string
	Log                    *slog.Logger
	// OnlyLooks leaves the sinks, and the series that have documents, as they are stored. The file may be a draft.
	OnlyLooks bool
	// Clock stands in for the database's clock in tests.
	Clock func() time.Time
	// Machine is nil for the real one.
	Machine *Machine
}

// Machine is what a node's core runs on. The simulation hands in its own, and calls the steps of Workers itself.
type Machine struct {
	Env worker.Env
	// StartCall runs a call to a target, which Network makes.
	StartCall func(call func())
	Network   wire.Client
	Intercept store.Interceptor
}

// realMachine gives all targets one pool of connections, since thousands may be accounts at one host.
func (n *Node) realMachine() *Machine {
	senders := 0
	for _, settings := range n.config.Targets {
		senders += settings.Concurrency
	}
	return &Machine{Env: worker.System(), StartCall: n.calls.Go, Network: wire.NewClient(senders)}
}

// Node takes requests from Open on, and does the work while Work runs.
type Node struct {
	API *api.Handler
	// Unapplied names the series whose settings in the file differ from those in use, with OnlyLooks.
	Unapplied []string

	config   *config.Config
	store    *store.Store
	self     store.Node
	working  atomic.Bool
	intake   rabbit.Status
	services api.Services
	core     *core
	calls    *worker.Pool
	closers  []func()
}

// Open migrates the database, and applies the configuration's series and sinks.
func Open(ctx context.Context, c *config.Config, options Options) (*Node, error) {
	n := &Node{config: c, calls: worker.NewPool(), services: api.Services{Metrics: telemetry.NewMetrics(c.MaxMetricLabels), Version: options.Version, Log: options.Log}}
	if err := n.open(ctx, options); err != nil {
		n.Close()
		return nil, err
	}
	n.API = api.New(n.services)
	return n, nil
}

func (n *Node) open(ctx context.Context, options Options) error {
	c, services, machine := n.config, &n.services, options.Machine
	if machine == nil {
		machine = n.realMachine()
	}
	n.closers = append(n.closers, machine.Network.Close)
	s, err := store.Open(ctx, store.Options{
		PostgresURL: c.Database, SQLitePath: c.SQLitePath(), KeyringPath: c.Keyring, Clock: options.Clock, Compile: formats.CompileJSON,
		Random: machine.Env.Random, Intercept: machine.Intercept,
	})
	if err != nil {
		return err
	}
	n.closers = append(n.closers, s.Close)
	services.Tracer, err = telemetry.NewTracer(ctx, options.Version, options.Log)
	if err != nil {
		return err
	}
	n.closers = append(n.closers, services.Tracer.Close)
	sinks := c.Events
	if options.OnlyLooks {
		sinks = nil
	}
	// Before the series, since halting those of a restored database makes events.
	services.Events, err = events.New(ctx, s, events.Options{
		Sinks: sinks, BrokerURL: c.RabbitMQ.URL, FieldKeys: c.Keys, Tracer: services.Tracer, Log: options.Log,
	})
	if err != nil {
		return err
	}
	services.Tokens = tokens.New(s, options.AdminSecret, options.AdminName, options.Log)
	n.store = s
	n.self = describe(c, s)
	services.Keys = keys.New(s, n.self.ID, options.Log)
	services.Claims = claims.New(s)
	n.core = newCore(c, s, machine, services)
	services.Attention = &attention.Service{Store: s, Runner: n.core.runner, Dispatcher: n.core.dispatcher, Self: n.describeNow}
	services.Store = s
	n.closers = append(n.closers, services.Reconcile.Close)
	if err := n.applySeries(ctx, s, options.OnlyLooks); err != nil {
		return err
	}
	return n.warnOfUnknownSeries(ctx, sinks)
}

// warnOfUnknownSeries refuses nothing, since the series may yet be made through the API.
func (n *Node) warnOfUnknownSeries(ctx context.Context, sinks []events.Settings) error {
	for _, sink := range sinks {
		unknown, err := n.services.Query.UnknownSeries(ctx, sink.Series)
		if err != nil {
			return err
		}
		for _, name := range unknown {
			n.services.Log.Warn("a sink names a series that does not exist yet", "sink", sink.Name, "series", name)
		}
	}
	return nil
}

func (n *Node) applySeries(ctx context.Context, s *store.Store, onlyLooks bool) error {
	var wanted []*series.Rules
	err := s.Read(ctx, "", func(tx *store.Tx) error {
		wanted = n.seriesToApply(tx, onlyLooks)
		for _, name := range tx.Catalog().SharedTargets() {
			if t := n.core.targets.Get(name); t != nil {
				t.MarkShared()
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	// First, so that a series which is younger than a restored backup is halted too.
	for _, rules := range wanted {
		if _, err := n.services.Catalog.Put(ctx, rules, "the configuration of "+n.self.Name); err != nil {
			return err
		}
	}
	return n.core.runner.CheckLineage(ctx)
}

func (n *Node) seriesToApply(tx *store.Tx, onlyLooks bool) (wanted []*series.Rules) {
	// The series "default" is for a first try. It must not join a database that was set up with a file.
	if n.config.Implicit && len(tx.Catalog().List(nil, "", 1)) > 0 {
		return nil
	}
	if !onlyLooks {
		return n.config.Rules
	}
	for _, rules := range n.config.Rules {
		stored := tx.Catalog().List([]string{rules.Name}, "", 1)
		if len(stored) == 1 && !stored[0].Equal(rules) && tx.For(stored[0]).Documents().Any() {
			n.Unapplied = append(n.Unapplied, rules.Name)
		} else {
			wanted = append(wanted, rules)
		}
	}
	return wanted
}

// Workers are the steps that Work loops over, apart from the delivery of events and the heartbeat.
func (n *Node) Workers() []worker.Worker {
	return append(slices.Clone(n.core.workers), n.core.dispatcher.Recorder())
}

// flushFor is how long a node that is stopping goes on delivering its last events.
const flushFor = 3 * time.Second

// Work issues documents and delivers events until ctx ends, and returns once the calls under way are recorded. It may be
// called once.
func (n *Node) Work(ctx context.Context) {
	n.working.Store(true)
	// Recording outlasts the calls, and events outlast the recording.
	late := context.WithoutCancel(ctx)
	stopServices := start(late, n.services.Events.Run, n.heartbeat)
	stopRecording := start(late, n.core.dispatcher.Recorder().Run)

	var workers sync.WaitGroup
	for _, w := range n.core.workers {
		workers.Go(func() { w.Run(ctx) })
	}
	workers.Wait()
	n.calls.Close()
	stopRecording()
	n.core.dispatcher.Drain(late)

	flushing, cancel := context.WithTimeout(late, flushFor)
	defer cancel()
	n.services.Events.Flush(flushing)
	stopServices()
}

// start returns a function that ends the loops and waits for them.
func start(ctx context.Context, loops ...func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	for _, loop := range loops {
		running.Go(func() { loop(ctx) })
	}
	return func() {
		cancel()
		running.Wait()
	}
}

// Consume takes messages from the broker, if there is one, until ctx ends.
func (n *Node) Consume(ctx context.Context) {
	if n.config.RabbitMQ.URL != "" {
		rabbit.Run(ctx, n.services.Inbox, rabbit.Options{Settings: n.config.RabbitMQ, Status: &n.intake, Metrics: n.services.Metrics, Tracer: n.services.Tracer, Log: n.services.Log})
	}
}

// Close comes after Work and Consume have returned.
func (n *Node) Close() {
	for _, closer := range slices.Backward(n.closers) {
		closer()
	}
}
