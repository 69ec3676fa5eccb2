package engine

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/nap"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
)

const (
	// reconcileLease is how soon another node takes over from one that died while reconciling.
	reconcileLease = 5 * time.Second
	maxWindow      = 100_000
	// maxHoles bounds how far one finding may move a counter, which a mistyped number would otherwise do for hours.
	maxHoles = 1_000_000
)

const (
	giveLastNumbers  = "give last_numbers (--last NUMBER), or an empty list (--last none) if no counter got further than the database knows"
	needsLastNumbers = "the target cannot be asked by number, so reconcile needs the last number used in each counter: " + giveLastNumbers
)

// Reconcile halts a series if need be, and has some node compare it with its target and then resume it.
func (e *Engine) Reconcile(ctx context.Context, seriesName string, request series.ReconcileRequest) error {
	switch {
	case request.Window < 0 || request.Window > maxWindow:
		return fault.New(fault.Invalid, "window is %d; use 1 to %d", request.Window, maxWindow)
	case request.Since != "" && (!series.ValidDate(request.Since) || request.Since < "2000"):
		return fault.New(fault.Invalid, "since must be a date written YYYY-MM-DD, from the year 2000 on")
	}
	return e.write(ctx, seriesName, store.WholeSeries, func(tx *store.Tx) error {
		if err := checkLastNumbers(tx, request.LastNumbers); err != nil {
			return err
		}
		s := tx.Series
		if s.State != series.Diverged {
			s.Diverge(request.Actor+" asked for a reconcile", tx.Now)
			tx.PublishHalt(s)
		}
		record := tx.Reconciliation(s)
		// What an unfinished run has changed stays in the report.
		if record == nil || !record.FinishedAt.IsZero() || record.RequestedAt.Before(s.HaltedAt) {
			record = &series.Reconciliation{}
		}
		record.ReconcileRequest, record.RequestedAt = request, tx.Now
		e.scheduleReconcile(tx, record)
		tx.SaveState(s)
		return nil
	})
}

func checkLastNumbers(tx *store.Tx, numbers []string) error {
	if numbers == nil && tx.Series.Local() {
		return fault.New(fault.Invalid, needsLastNumbers)
	}
	for _, number := range numbers {
		slot, printable := tx.Series.Parse(number, tx.Series.Today(tx.Now))
		switch {
		case !printable || slot.Ordinal > tx.Series.Limit() || slot.Date > tx.Series.Today(tx.Now):
			return fault.New(fault.Invalid, "last_numbers: series %s cannot have given %.200q; its numbers look like %s", tx.Series.Name, number, tx.Series.Example(tx.Now))
		case tx.Series.Local() && slot.Ordinal < tx.Counter(slot.CounterID).Last:
			return fault.New(fault.Invalid, "last_numbers: %s cannot be the last, since the database has %s at %d", number, slot.CounterID, tx.Counter(slot.CounterID).Last)
		case slot.Ordinal-tx.Counter(slot.CounterID).Last > maxHoles:
			return fault.New(fault.Invalid, "last_numbers: %s is more than %d beyond %s; reconcile in steps if that is right", number, maxHoles, slot.CounterID)
		}
	}
	return nil
}

// scheduleReconcile fences off any run, and lets the next begin once sends from before the halt have settled.
// The caller saves the series' state.
func (e *Engine) scheduleReconcile(tx *store.Tx, record *series.Reconciliation) {
	record.Runner, record.Obstacle = 0, ""
	tx.Series.ReconcileDue = e.settledAt(tx.Series)
	tx.SaveReconciliation(tx.Series, record)
}

// settledAt counts, as for any clear number, from the deadline of the last attempt that may have been stamped.
func (e *Engine) settledAt(s *store.Series) time.Time {
	if s.Local() {
		return s.HaltedAt
	}
	policy := e.policy(s)
	return policy.Deadline(s.HaltedAt).Add(policy.Settle)
}

// reconciler is one run. Each of its steps is a transaction that leaves every number accounted for and may be
// repeated, so after a crash the next run just starts from the top.
type reconciler struct {
	*dispatcher
	id      int64
	series  *store.Series
	request series.ReconcileRequest
	today   string

	// obstacle is the latest failure of a lookup.
	obstacle atomic.Pointer[string]
	// conflicts are the documents held for one. The value says whether it may be gone when the run ends.
	conflicts map[int64]bool
	// doubtful are the numbers of documents that are not issued.
	doubtful []series.Slot
	// askable means that the target answers lookups by number. It can no longer tell about the forgotten counters.
	askable   bool
	forgotten []series.CounterID
}

func (r *reconciler) canAsk(counter series.CounterID) bool {
	return r.askable && !slices.Contains(r.forgotten, counter)
}

var errSuperseded = errors.New("another run has taken over")

func (e *Engine) startReconcile(ctx context.Context, seriesName string, d *dispatcher) {
	if _, running := e.reconciling.LoadOrStore(seriesName, true); running {
		return
	}
	e.reconciles.Go(func() {
		defer e.reconciling.Delete(seriesName)
		r := &reconciler{dispatcher: d, id: 1 + rand.Int64N(1<<52), conflicts: map[int64]bool{}, askable: !d.local()}
		if err := r.run(ctx, seriesName); err != nil && ctx.Err() == nil && !errors.Is(err, errSuperseded) {
			e.log.Error("reconcile was interrupted, and will start again", "series", seriesName, "error", err)
			nap.For(ctx, databaseBackoff)
		}
	})
}

func (r *reconciler) run(ctx context.Context, seriesName string) error {
	if err := r.write(ctx, seriesName, store.WholeSeries, r.claim); err != nil || r.series == nil {
		return err
	}
	ctx, stop := context.WithCancelCause(ctx)
	var heartbeat sync.WaitGroup
	defer heartbeat.Wait()
	defer stop(nil)
	heartbeat.Go(func() {
		for nap.For(ctx, reconcileLease/4) {
			if err := r.step(ctx, nil); errors.Is(err, errSuperseded) {
				stop(err)
			}
		}
	})
	for _, stage := range []func(context.Context) error{r.lookUpDocuments, r.walkNumbers, r.settleUnclaimed, r.finish} {
		if err := stage(ctx); err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
	}
	return nil
}

// claim sets r.series, unless it is too early.
func (r *reconciler) claim(tx *store.Tx) error {
	record := tx.Reconciliation(tx.Series)
	if record == nil || tx.Series.ReconcileDue.IsZero() || tx.Series.ReconcileDue.After(tx.Now) {
		return errSuperseded
	}
	// The node that was asked may not have had this target's settings.
	if settled := r.settledAt(tx.Series); settled.After(tx.Now) {
		tx.Series.ReconcileDue = settled
		tx.SaveState(tx.Series)
		return nil
	}
	record.Runner, tx.Series.ReconcileDue = r.id, tx.Now.Add(reconcileLease)
	r.series, r.request, r.today = tx.Series, record.ReconcileRequest, tx.Series.Today(tx.Now)
	tx.SaveReconciliation(tx.Series, record)
	tx.SaveState(tx.Series)
	return nil
}

// step commits some work together with its report, if this run is still the one, and renews the lease.
func (r *reconciler) step(ctx context.Context, work func(*store.Tx, *document.Change, *series.Reconciliation)) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	_, err := r.change(ctx, r.series.Name, store.WholeSeries, func(tx *store.Tx, change *document.Change) error {
		record := tx.Reconciliation(tx.Series)
		if record == nil || record.Runner != r.id || tx.Series.ReconcileDue.IsZero() {
			return errSuperseded
		}
		tx.Series.ReconcileDue, record.Obstacle = tx.Now.Add(reconcileLease), ""
		if obstacle := r.obstacle.Load(); obstacle != nil {
			record.Obstacle = "lookups fail: " + *obstacle
		}
		if work != nil {
			work(tx, change, record)
		}
		tx.SaveReconciliation(tx.Series, record)
		tx.SaveState(tx.Series)
		return nil
	})
	return err
}

// giveUp leaves the series halted until a person asks again.
func (r *reconciler) giveUp(ctx context.Context, obstacle string) error {
	return cmp.Or(r.step(ctx, func(tx *store.Tx, _ *document.Change, record *series.Reconciliation) {
		record.Obstacle, tx.Series.ReconcileDue = obstacle, time.Time{}
	}), errSuperseded)
}

func (r *reconciler) finish(ctx context.Context) error {
	var reopen []int64
	for id, gone := range r.conflicts {
		if gone {
			reopen = append(reopen, id)
		}
	}
	var report series.Reconciliation
	err := r.step(ctx, func(tx *store.Tx, change *document.Change, record *series.Reconciliation) {
		for _, d := range tx.Documents(reopen) {
			if d.Status == document.Held && d.Cause == document.Conflict {
				change.Reopen(d, r.request.Actor)
			}
		}
		// Before anything can be numbered again.
		change.Diverged = false
		r.obeyKept(tx, change)
		s := tx.Series
		s.State, s.Reason, s.HaltedAt, s.ReconcileDue, s.ReconciledAt = series.Active, "", time.Time{}, time.Time{}, tx.Now
		if s.PauseAfter != "" {
			s.State, s.Reason, s.PauseAfter = series.Paused, s.PauseAfter, ""
		}
		record.FinishedAt, record.Obstacle = tx.Now, ""
		report = *record
	})
	if err == nil {
		r.log.Info("series reconciled", "series", r.series.Name, "restored", report.Restored, "external", report.External,
			"requeued", report.Requeued, "released", report.Released, "problems", len(report.Problems))
	}
	return err
}
