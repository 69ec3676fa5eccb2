// Package engine runs the protocol: intake, dispatch, recovery and repair. Every write takes locks, loads a batch,
// asks the pure rules what changes, and applies that.
package engine

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"runtime"
	"sync"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/telemetry"
)

// Destination is a target with the policy for calling it.
type Destination struct {
	Target target.Target
	Policy target.Policy
}

// Options configure a node.
type Options struct {
	// Targets are the outside ones, by name.
	Targets map[string]Destination
	// Series are created or changed at start.
	Series []*series.Rules
	// MaxPayloadBytes is 0 for the default.
	MaxPayloadBytes int
	// LosslessFailover means that a promotion of a PostgreSQL standby loses no commit.
	LosslessFailover bool
	// OpenField opens a personal field that a producer has sealed. Its errors must not quote the field.
	OpenField func(sealed string) ([]byte, error)
	Metrics   *telemetry.Metrics
	Tracer    *telemetry.Tracer
	Log       *slog.Logger
}

// Engine is one node. It takes requests from New on, and does the work while Run runs.
type Engine struct {
	store            *store.Store
	log              *slog.Logger
	metrics          *telemetry.Metrics
	tracer           *telemetry.Tracer
	identifier       document.Identifier
	losslessFailover bool
	openField        func(string) ([]byte, error)
	// These hold a token for each submission that is being checked.
	examining, examiningLarge chan struct{}

	dispatchers map[string]*dispatcher
	intake      *intake
	waiters     *waiters
	highWater   highWater
	// reconciling holds the names of the series that this node is reconciling.
	reconciling sync.Map
	// reconciles are the runs that Run waits for.
	reconciles sync.WaitGroup
}

// New applies the configured series, and halts every series if the database was restored.
func New(ctx context.Context, s *store.Store, options Options) (*Engine, error) {
	e := &Engine{
		store: s, log: options.Log, metrics: options.Metrics, tracer: options.Tracer, losslessFailover: options.LosslessFailover,
		openField: options.OpenField,
		examining: make(chan struct{}, runtime.GOMAXPROCS(0)), examiningLarge: make(chan struct{}, (runtime.GOMAXPROCS(0)+1)/2),
		identifier: document.Identifier{
			Installation: s.Installation, Keyring: s.Keyring,
			MaxPayloadBytes: cmp.Or(options.MaxPayloadBytes, document.DefaultMaxPayloadBytes),
		},
	}
	e.intake, e.waiters = newIntake(e), newWaiters(s)
	e.dispatchers = map[string]*dispatcher{series.LocalTarget: newDispatcher(e, series.LocalTarget, Destination{})}
	for name, destination := range options.Targets {
		e.dispatchers[name] = newDispatcher(e, name, destination)
	}
	// First, so that a series which is younger than a restored backup is halted too.
	for _, rules := range options.Series {
		if _, err := e.PutSeries(ctx, rules); err != nil {
			return nil, err
		}
	}
	return e, e.checkLineage(ctx)
}

// Run works until ctx ends. Then it reserves nothing more, and returns once the calls under way are recorded.
func (e *Engine) Run(ctx context.Context) {
	var loops sync.WaitGroup
	for _, d := range e.dispatchers {
		loops.Go(func() { d.run(ctx) })
		loops.Go(func() { d.runPreparer(ctx) })
		if d.integrator != nil {
			loops.Go(func() { d.runTracker(ctx) })
		}
	}
	loops.Go(func() { e.runUpkeep(ctx) })
	e.poll(ctx)
	loops.Wait()
	e.reconciles.Wait()
}

// Ready reports whether the database answers.
func (e *Engine) Ready(ctx context.Context) error {
	return e.read(ctx, "", func(*store.Tx) error { return nil })
}

// read is for queries that must answer soon, even when the database hangs.
func (e *Engine) read(ctx context.Context, seriesName string, look func(*store.Tx) error) error {
	if err := checkName(seriesName); seriesName != "" && err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	return e.store.Read(ctx, seriesName, look)
}

func checkName(seriesName string) error {
	if !series.ValidName(seriesName) {
		return fault.New(fault.NotFound, "there is no series %q", seriesName)
	}
	return nil
}

// write deals with a restored database before anything else is written to it.
func (e *Engine) write(ctx context.Context, seriesName string, locks store.Lock, work func(*store.Tx) error) error {
	if err := checkName(seriesName); err != nil {
		return err
	}
	err := e.store.Write(ctx, seriesName, locks, work)
	if errors.Is(err, store.ErrMoved) {
		if err = e.checkLineage(ctx); err == nil {
			err = e.store.Write(ctx, seriesName, locks, work)
		}
	}
	return err
}

var errNeedsNumbering = errors.New("a halt needs the numbering lock")

// change runs decide under the locks and commits what it collected. decide may run twice.
func (e *Engine) change(ctx context.Context, seriesName string, locks store.Lock, decide func(*store.Tx, *document.Change) error) (*document.Change, error) {
	var change *document.Change
	err := e.write(ctx, seriesName, locks, func(tx *store.Tx) error {
		change = &document.Change{
			Now: tx.Now, Rules: tx.Series.Rules, Policy: e.policy(tx.Series), Diverged: tx.Series.State == series.Diverged,
		}
		if d := e.dispatchers[tx.Series.Target]; d != nil {
			change.TracksDelivery = d.integrator != nil
		}
		if err := decide(tx, change); err != nil {
			return err
		}
		if change.Halt != "" && !tx.Holds(store.Numbering) {
			return errNeedsNumbering
		}
		tx.Apply(change)
		if change.Halt != "" {
			e.diverge(tx, change.Halt)
		}
		return nil
	})
	if errors.Is(err, errNeedsNumbering) {
		return e.change(ctx, seriesName, locks|store.Numbering, decide)
	} else if err != nil {
		return nil, err
	}
	e.announce(ctx, change)
	return change, nil
}

// policy falls back on the defaults for a target that only other nodes are configured for.
func (e *Engine) policy(s *store.Series) target.Policy {
	if d := e.dispatchers[s.Target]; d != nil {
		return d.Policy
	}
	return target.DefaultPolicy()
}
