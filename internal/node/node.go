// Package node puts the parts of one process together from its configuration, and runs their workers.
package node

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gapless/gapless/internal/api"
	"github.com/gapless/gapless/internal/attention"
	"github.com/gapless/gapless/internal/claims"
	"github.com/gapless/gapless/internal/config"
	"github.com/gapless/gapless/internal/events"
	"github.com/gapless/gapless/internal/format/formats"
	"github.com/gapless/gapless/internal/keys"
	"github.com/gapless/gapless/internal/rabbit"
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
	// OnlyLists does not even create the file's series.
	OnlyLists bool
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
	// PublicNetwork makes those to addresses that were given through the API.
	PublicNetwork wire.Client
	Intercept     store.Interceptor
}

// realMachine gives all targets one pool of connections, since thousands may be accounts at one host.
func (n *Node) realMachine() *Machine {
	// It is for one host, and enough for webhooks.
	const idleConnections = 1024
	senders := idleConnections
	for _, settings := range n.config.Targets {
		senders += settings.Concurrency
	}
	return &Machine{Env: worker.System(), StartCall: n.calls.Go, Network: wire.NewClient(senders), PublicNetwork: wire.NewPublicClient(idleConnections, n.config.Allowed)}
}

// Node takes requests from Open on, and does the work while Work runs.
type Node struct {
	API *api.Handler
	// Unapplied names the series whose settings in the file differ from those in use, with OnlyLooks. Uncreated names those
	// that are only in the file, with OnlyLists.
	Unapplied, Uncreated []string

	// config is the one that the node has started with, and file has what was reloaded since.
	config *config.Config
	file   atomic.Pointer[file]
	// described is the file that the node's row in the database tells of. Only the heartbeat uses it.
	described *file
	id        int64
	store     *store.Store
	working   atomic.Bool
	intake    rabbit.Status
	services  api.Services
	core      *core
	events    *events.Service
	calls     *worker.Pool
	closers   []func()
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
	n.closers = append(n.closers, machine.Network.Close, machine.PublicNetwork.Close)
	storage := Storage(c)
	storage.Clock, storage.Random, storage.Intercept = options.Clock, machine.Env.Random, machine.Intercept
	storage.Archive = c.ArchiveObjects
	s, err := store.Open(ctx, storage)
	if err != nil {
		return err
	}
	n.closers = append(n.closers, s.Close)
	services.Tracer, err = telemetry.NewTracer(ctx, options.Version, options.Log)
	if err != nil {
		return err
	}
	n.closers = append(n.closers, services.Tracer.Close)
	n.store = s
	n.id = 1 + rand.Int64N(1<<62)
	n.file.Store(n.newFile(c))
	if !s.SeesPromotions() {
		options.Log.Warn("this PostgreSQL does not report its timeline, so a failover or a point-in-time recovery is not noticed; see docs/backup.md")
	}
	n.events = events.New(s, events.Options{
		NodeID: n.id, Sinks: c.Events, Network: machine.Network, PublicNetwork: machine.PublicNetwork,
		BrokerURL: c.RabbitMQ.URL, FieldKeys: c.Keys, Tracer: services.Tracer, Log: options.Log,
	})
	// Before the series, since halting those of a restored database makes events.
	if !options.OnlyLooks {
		if err := n.events.Subscribe(ctx, false); err != nil {
			return err
		}
	}
	services.Tokens = tokens.New(s, options.AdminSecret, options.AdminName, options.Log)
	services.Keys = keys.New(s, n.id, options.Log)
	services.Claims = claims.New(s)
	n.core = newCore(c, s, machine, n.events, services)
	services.Attention = &attention.Service{Store: s, Runner: n.core.runner, Dispatcher: n.core.dispatcher, Targets: n.core.targets, Self: n.describeNow}
	services.Store = s
	n.closers = append(n.closers, services.Reconcile.Close)
	if err := services.Definitions.Follow(ctx); err != nil {
		return err
	}
	if err := n.applySeries(ctx, c, options); err != nil || options.OnlyLooks {
		return err
	}
	return n.warnOfUnknownSeries(ctx, c)
}

// Storage says where a configuration keeps its data.
func Storage(c *config.Config) store.Options {
	return store.Options{PostgresURL: c.Database, SQLitePath: c.SQLitePath(), KeyringPath: c.Keyring, Compile: formats.CompileJSON}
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
	// A sink's lease counts only beside its node's heartbeat.
	n.beat(late)
	stopHeartbeat := start(late, n.heartbeat)
	stopEvents := start(late, n.events.Run)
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
	n.events.Flush(flushing)
	stopEvents()
	stopHeartbeat()
}

// start returns a function that ends the loop and waits for it.
func start(ctx context.Context, loop func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { loop(ctx) })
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
