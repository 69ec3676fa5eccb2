package dispatch

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/txn"
	"github.com/gapless/gapless/internal/worker"
)

// reserver is the step that gives the series whose turn it is their numbers and calls, in one transaction.
type reserver struct {
	store     *store.Store
	runner    *txn.Runner
	group     *txn.Group[*grant]
	scheduler *scheduler
	caller    *caller
	start     func(func())
	env       worker.Env
	log       *slog.Logger
}

func newReserver(o Options, scheduler *scheduler, caller *caller) *reserver {
	r := &reserver{store: o.Store, runner: o.Runner, scheduler: scheduler, caller: caller, start: o.Start, env: o.Env, log: o.Log}
	r.group = txn.NewGroup(o.Runner, r.decide)
	return r
}

func (r *reserver) step(ctx context.Context) time.Duration {
	grants, wait := r.scheduler.plan()
	if len(grants) == 0 {
		return wait
	}
	parts := make([]*txn.Part[*grant], len(grants))
	for i, g := range grants {
		parts[i] = txn.NewPart(g.series.name, r.locksFor(g), g)
	}
	// The timeout runs from here, so that a node that stalls in the transaction starts no late call.
	began := r.env.Now()
	r.group.Write(ctx, parts)
	r.dropUncommitted(parts)
	r.scheduler.settle(grants)

	ctx = context.WithoutCancel(ctx)
	for _, g := range grants {
		for _, c := range g.calls {
			c.deadline = began.Add(g.series.target.Policy.Timeout)
			r.start(func() { r.caller.perform(ctx, c) })
		}
	}
	return 0
}

func (r *reserver) locksFor(g *grant) store.Lock {
	if g.series.target.Local() {
		return store.Numbering | store.Chain
	}
	locks := store.TargetGate | store.Numbering
	if rules := r.store.CachedRules(g.series.name); g.due > 0 || rules != nil && rules.Ordered {
		locks |= store.Chain
	}
	return locks
}

// dropUncommitted sends nothing after a failure. The commit may have happened; then the deadline brings the documents back.
func (r *reserver) dropUncommitted(parts []*txn.Part[*grant]) {
	logged := false
	for _, part := range parts {
		if part.Err == nil {
			continue
		}
		g := part.Value
		g.outcome = outcome{wait: part.Wait}
		switch {
		case errors.Is(part.Err, store.ErrContention):
			g.left = g.work
		case store.AsDamage(part.Err) == nil && !logged:
			logged = true
			r.log.Warn("no documents were taken", "series", part.Series, "error", part.Err)
		}
	}
}

// decide takes two round trips, however many series there are: one for their queues and counters, one for their documents.
func (r *reserver) decide(parts []*txn.Part[*grant]) {
	batch := txn.Batch(parts)
	anyInDoubt := slices.ContainsFunc(parts, func(p *txn.Part[*grant]) bool {
		return targetBoundApplies(p.Value.series.target.Target, p.Value.lastSuccess, p.Tx.Now)
	})
	unsettled := batch.Unsettled(anyInDoubt)
	storedVersions := batch[0].Definitions().TargetVersions(storedTargets(parts))
	states := batch.QueueStates()
	versions := storedVersions()
	bounds := newBounds(unsettled())

	var turns []*turn
	for i, part := range parts {
		g, tx := part.Value, part.Tx
		g.outcome = outcome{}
		// Without the lock, a release could slip between reading the released numbers and reading the open ones.
		if tx.Series.Ordered && !tx.Require(store.Chain) {
			continue
		}
		outdated := tx.Series.Target != g.series.target.Name || versions[g.series.target.Name] != g.series.target.Version
		if outdated || r.runner.HaltIfRewound(part.Change, states[i].Counters) {
			continue
		}
		t := &turn{
			tx: tx, change: part.Change, grant: g, target: g.series.target.Target, scheduler: r.scheduler, free: g.senders,
			bound: bounds.of(part.Series, g.series.target.Target, g.lastSuccess, tx.Now),
		}
		t.load(states[i], r.env.Now())
		turns = append(turns, t)
	}
	var spent []*store.Gate
	for _, t := range turns {
		t.take(r.env.Now(), r.store.NewUUID)
		if t.spendPermits() && !slices.Contains(spent, t.tx.Gate) {
			spent = append(spent, t.tx.Gate)
		}
	}
	for _, gate := range spent {
		batch[0].Gates().Save(gate)
	}
	changed := slices.ContainsFunc(parts, func(p *txn.Part[*grant]) bool { return len(p.Change.Documents) > 0 || p.Change.SeriesChanged })
	if !changed && len(spent) == 0 {
		batch[0].Discard()
	}
}

// storedTargets names those that were made through the API, whose settings another node may have changed.
func storedTargets(parts []*txn.Part[*grant]) (names []string) {
	for _, part := range parts {
		if t := part.Value.series.target; t.Version != 0 {
			names = append(names, t.Name)
		}
	}
	return names
}
