// Package txn runs the transactions of every job. Each takes locks, loads a batch, asks package protocol what changes,
// applies that, and tells the node's observers. Damage that a transaction meets halts its series here.
package txn

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/outbound"
	"github.com/gapless/gapless/internal/panics"
	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/worker"
)

// Options configure a Runner.
type Options struct {
	Store   *store.Store
	Targets *outbound.Targets
	Env     worker.Env
	Log     *slog.Logger
	// LosslessFailover means that a promotion of a PostgreSQL standby loses no commit.
	LosslessFailover bool
}

// Runner is safe for concurrent use.
type Runner struct {
	options   Options
	observers []func(*protocol.Change)
	highWater highWater
	// Each read for a person or a client takes one of shows. A long one takes one of longShows first.
	shows, longShows worker.Tokens
}

// New returns the runner that all jobs of a node share.
func New(options Options) *Runner {
	// The other half of the connections is the workers'.
	shows := max(1, options.Store.Readers()/2)
	return &Runner{options: options, shows: worker.NewTokens(shows), longShows: worker.NewTokens(min(maxLongShows, max(1, shows/2)))}
}

// Observe has observer told of each change that this node commits. Other nodes find out by polling. It must come before
// any transaction.
func (r *Runner) Observe(observer func(*protocol.Change)) {
	r.observers = append(r.observers, observer)
}

// Now is the node's clock.
func (r *Runner) Now() time.Time { return r.options.Env.Now() }

// Rules returns a series' settings as this node last read them, which a transaction may find out of date.
func (r *Runner) Rules(ctx context.Context, seriesName string) (*series.Rules, error) {
	rules := r.options.Store.CachedRules(seriesName)
	if rules != nil {
		return rules, nil
	}
	err := r.Read(ctx, seriesName, func(tx *store.Tx) error {
		rules = tx.Series.Rules
		return nil
	})
	return rules, err
}

// Read is for queries that must answer soon, even when the database hangs. The name may be empty.
func (r *Runner) Read(ctx context.Context, seriesName string, look func(*store.Tx) error) error {
	ctx, cancel := r.options.Env.WithTimeout(ctx, store.ReadTimeout)
	defer cancel()
	err := r.read(ctx, seriesName, look)
	r.haltIfDamaged(ctx, seriesName, err, r.writeOne)
	return err
}

func (r *Runner) read(ctx context.Context, seriesName string, look func(*store.Tx) error) error {
	if err := CheckName(seriesName); seriesName != "" && err != nil {
		return err
	}
	return r.options.Store.Read(ctx, seriesName, look)
}

// Get is Read for one result.
func Get[T any](ctx context.Context, r *Runner, seriesName string, look func(*store.Tx) T) (result T, err error) {
	err = r.Read(ctx, seriesName, keeping(&result, look))
	return result, err
}

func keeping[T any](result *T, look func(*store.Tx) T) func(*store.Tx) error {
	return func(tx *store.Tx) error {
		*result = look(tx)
		return nil
	}
}

// CheckName refuses what cannot be the name of a series.
func CheckName(seriesName string) error {
	if !series.ValidName(seriesName) {
		return fault.New(fault.NotFound, "there is no series %q", seriesName)
	}
	return nil
}

// Decide loads what it needs, and calls the change's transitions. It may run more than once.
type Decide func(*store.Tx, *protocol.Change) error

// Change runs decide under the locks, and commits what it collected.
func (r *Runner) Change(ctx context.Context, seriesName string, locks store.Lock, decide Decide) (*protocol.Change, error) {
	change, err := r.change(ctx, r.writeOne, seriesName, locks, decide)
	r.haltIfDamaged(ctx, seriesName, err, r.writeOne)
	return change, err
}

// TryChange is Change for a worker that has other series to see to. It waits only briefly for a lock.
func (r *Runner) TryChange(ctx context.Context, seriesName string, locks store.Lock, decide Decide) (*protocol.Change, error) {
	change, err := r.change(ctx, r.writeOneBriefly, seriesName, locks, decide)
	r.haltIfDamaged(ctx, seriesName, err, r.writeOneBriefly)
	return change, err
}

// Act runs a person's action with the whole series locked. A rewind that it notices on the way is committed as a
// halt, and refuses the action.
func (r *Runner) Act(ctx context.Context, seriesName string, action Decide) error {
	change, err := r.Change(ctx, seriesName, store.WholeSeries, r.UnlessRewound(action))
	if err == nil && change.Finding != "" {
		return fault.New(fault.Halted, "series %s is halted: %s", seriesName, change.Finding)
	}
	return err
}

// UnlessRewound wraps a decision that must not be made on a counter which has gone back.
func (r *Runner) UnlessRewound(decide Decide) Decide {
	return func(tx *store.Tx, change *protocol.Change) error {
		if r.HaltIfRewound(change, tx.Numbers().Counters(tx.Series.OldestPeriod(tx.Now))) {
			return nil
		}
		return decide(tx, change)
	}
}

type writer func(ctx context.Context, seriesName string, locks store.Lock, work func(*store.Tx) error) error

func (r *Runner) writeOne(ctx context.Context, seriesName string, locks store.Lock, work func(*store.Tx) error) error {
	return r.options.Store.Write(ctx, seriesName, locks, work)
}

func (r *Runner) writeOneBriefly(ctx context.Context, seriesName string, locks store.Lock, work func(*store.Tx) error) error {
	part := &store.Part{Series: seriesName, Locks: locks}
	err := r.options.Store.WriteBriefly(ctx, part, func([]*store.Part) error { return work(part.Tx) })
	return cmp.Or(err, part.Err)
}

func (r *Runner) change(ctx context.Context, write writer, seriesName string, locks store.Lock, decide Decide) (*protocol.Change, error) {
	if err := CheckName(seriesName); err != nil {
		return nil, err
	}
	var change *protocol.Change
	err := r.withRestoreCheck(ctx, func() error {
		return write(ctx, seriesName, locks, func(tx *store.Tx) error {
			// The Installation lock admits a series that does not exist, and a database that was restored.
			if tx.Series == nil {
				return fault.New(fault.NotFound, "there is no series %q", seriesName)
			}
			if tx.Lineage.Moved() {
				return store.ErrMoved
			}
			change = r.newChange(tx)
			if err := decide(tx, change); err != nil {
				return err
			}
			apply(tx, change)
			return nil
		})
	})
	if err != nil {
		return nil, err
	}
	r.committed(change)
	return change, nil
}

// policy falls back on the defaults for a target that only other nodes are configured for.
// It has the longest settle of the series' targets, since a former one may still have an open number.
func (r *Runner) policy(stored *store.Series) target.Policy {
	policy := target.DefaultPolicy()
	if t := r.options.Targets.Get(stored.Target); t != nil {
		policy = t.Policy
	}
	for _, name := range stored.Former {
		if t := r.options.Targets.Get(name); t != nil {
			policy.Settle = max(policy.Settle, t.Policy.Settle)
		}
	}
	return policy
}

// Situation is that of the transaction's series, as it is stored.
func (r *Runner) Situation(tx *store.Tx) protocol.Situation {
	return protocol.Situation{Rules: tx.Series.Rules, Condition: tx.Series.Condition, Settle: r.policy(tx.Series).Settle, Now: tx.Now, WhyIrrevocable: r.whyIrrevocable(tx.Series)}
}

func (r *Runner) whyIrrevocable(stored *store.Series) func(*document.Document) string {
	return func(d *document.Document) string {
		if t := r.options.Targets.Get(stored.TargetAt(d.TargetIndex, stored.Rules)); t != nil {
			if limiter, limits := t.Client.(target.RevocationLimiter); limits {
				return limiter.WhyIrrevocable(d.KindIn(stored.Rules))
			}
		}
		return ""
	}
}

func (r *Runner) newChange(tx *store.Tx) *protocol.Change {
	t := r.options.Targets.Get(tx.Series.Target)
	return &protocol.Change{
		Now: tx.Now, Random: r.options.Env.Random, Rules: tx.Series.Rules, Policy: r.policy(tx.Series),
		TracksDelivery: t != nil && t.Integrator != nil, WhyIrrevocable: r.whyIrrevocable(tx.Series), Series: tx.Series.Condition,
	}
}

func apply(tx *store.Tx, change *protocol.Change) {
	// A reconcile under way starts again, since it may have passed the place of the new finding.
	if change.Finding != "" && !change.Series.ReconcileDue.IsZero() {
		if record := tx.Catalog().Reconciliation(); record != nil {
			change.RestartReconcile(record)
		}
	}
	tx.Apply(change)
}

func (r *Runner) committed(change *protocol.Change) {
	r.highWater.raise(change, change.Counters)
	for _, observer := range r.observers {
		panics.Contain(r.options.Log, "what follows a commit", func() { observer(change) })
	}
}
