// Package node puts the parts of one process together from its configuration.
package node

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/api"
	"github.com/gapless/gapless/internal/claims"
	"github.com/gapless/gapless/internal/config"
	"github.com/gapless/gapless/internal/engine"
	"github.com/gapless/gapless/internal/events"
	"github.com/gapless/gapless/internal/keys"
	"github.com/gapless/gapless/internal/rabbit"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/telemetry"
	"github.com/gapless/gapless/internal/tokens"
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
}

// Node takes requests from Open on, and does the work while Work runs.
type Node struct {
	API *api.Handler
	// Unapplied names the series whose settings in the file differ from those in use, with OnlyLooks.
	Unapplied []string

	config   *config.Config
	services api.Services
	closers  []func()
}

// Open migrates the database, and applies the configuration's series and sinks.
func Open(ctx context.Context, c *config.Config, options Options) (*Node, error) {
	n := &Node{config: c, services: api.Services{Metrics: telemetry.NewMetrics(), Version: options.Version, Log: options.Log}}
	if err := n.open(ctx, options); err != nil {
		n.Close()
		return nil, err
	}
	n.API = api.New(n.services)
	return n, nil
}

func (n *Node) open(ctx context.Context, options Options) error {
	c, parts := n.config, &n.services
	s, err := store.Open(ctx, store.Options{PostgresURL: c.Database, SQLitePath: c.SQLitePath(), KeyringPath: c.Keyring, Clock: options.Clock})
	if err != nil {
		return err
	}
	n.closers = append(n.closers, s.Close)
	if parts.Tracer, err = telemetry.NewTracer(ctx, options.Version, options.Log); err != nil {
		return err
	}
	n.closers = append(n.closers, parts.Tracer.Close)
	sinks := c.Events
	if options.OnlyLooks {
		sinks = nil
	}
	// Before the engine, which may halt a restored database's series, and that is news.
	if parts.Events, err = events.New(ctx, s, events.Options{
		Sinks: sinks, BrokerURL: c.RabbitMQ.URL, FieldKeys: c.Keys, Tracer: parts.Tracer, Log: options.Log,
	}); err != nil {
		return err
	}
	parts.Tokens, parts.Keys, parts.Claims = tokens.New(s, options.AdminSecret, options.AdminName, options.Log), keys.New(s, options.Log), claims.New(s)
	parts.Engine, err = n.newEngine(ctx, s, options.OnlyLooks)
	return err
}

func (n *Node) newEngine(ctx context.Context, s *store.Store, onlyLooks bool) (*engine.Engine, error) {
	c := n.config
	rules, err := n.seriesToApply(ctx, s, onlyLooks)
	if err != nil {
		return nil, err
	}
	options := engine.Options{
		Targets: map[string]engine.Destination{}, Series: rules, MaxPayloadBytes: c.MaxPayloadBytes, LosslessFailover: c.LosslessFailover,
		OpenField: func(sealed string) ([]byte, error) { return client.OpenField(c.Keys, sealed) },
		Metrics:   n.services.Metrics, Tracer: n.services.Tracer, Log: n.services.Log,
	}
	for name, settings := range c.Targets {
		t := settings.Open()
		n.closers = append(n.closers, t.Close)
		options.Targets[name] = engine.Destination{Target: t, Policy: settings.Policy}
	}
	return engine.New(ctx, s, options)
}

func (n *Node) seriesToApply(ctx context.Context, s *store.Store, onlyLooks bool) (rules []*series.Rules, err error) {
	err = s.Read(ctx, "", func(tx *store.Tx) error {
		// The series "default" is for a first try. It must not join a database that was set up with a file.
		if n.config.Implicit && len(tx.ListSeries(nil, "", 1)) > 0 {
			return nil
		}
		rules = slices.DeleteFunc(slices.Clone(n.config.Rules), func(wanted *series.Rules) bool {
			if !onlyLooks {
				return false
			}
			stored := tx.ListSeries([]string{wanted.Name}, "", 1)
			kept := len(stored) == 1 && !stored[0].Equal(wanted) && tx.HasDocuments(stored[0])
			if kept {
				n.Unapplied = append(n.Unapplied, wanted.Name)
			}
			return kept
		})
		return nil
	})
	return rules, err
}

// flushFor is how long a node that is stopping goes on delivering its last events.
const flushFor = 3 * time.Second

// Work issues documents and delivers events until ctx ends, and returns once the calls under way are recorded.
func (n *Node) Work(ctx context.Context) {
	// These outlast the engine, whose last results are news too.
	late, stop := context.WithCancel(context.WithoutCancel(ctx))
	var helpers sync.WaitGroup
	helpers.Go(func() { n.services.Events.Run(late) })
	helpers.Go(func() { n.services.Keys.Run(late) })
	n.services.Engine.Run(ctx)
	flushing, cancel := context.WithTimeout(late, flushFor)
	n.services.Events.Flush(flushing)
	cancel()
	stop()
	helpers.Wait()
}

// Consume takes messages from the broker, if there is one, until ctx ends.
func (n *Node) Consume(ctx context.Context) {
	if n.config.RabbitMQ.URL != "" {
		rabbit.Run(ctx, n.services.Engine, rabbit.Options{Settings: n.config.RabbitMQ, Metrics: n.services.Metrics, Tracer: n.services.Tracer, Log: n.services.Log})
	}
}

// Close comes after Work and Consume have returned.
func (n *Node) Close() {
	for _, closer := range slices.Backward(n.closers) {
		closer()
	}
}
