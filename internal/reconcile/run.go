package reconcile

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gapless/gapless/internal/archive"
	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/inbox"
	"github.com/gapless/gapless/internal/outbound"
	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/txn"
)

// run is one pass over a series. Each of its transactions leaves every number accounted for and may be repeated, so
// after a crash the next run just starts from the top.
//
// It is written as a coroutine: it pauses after each transaction and each round of lookups, and step resumes it.
type run struct {
	runner  *txn.Runner
	inbox   *inbox.Service
	archive *archive.Service
	targets *outbound.Targets
	target  *outbound.Target
	random  *rand.Rand
	log     *slog.Logger

	name string
	id   int64
	// These three are shared with the renewal of the lease. obstacle is why lookups fail, while they do.
	claimed, superseded atomic.Bool
	obstacle            atomic.Pointer[string]

	resume  func() (time.Duration, bool)
	abandon func()
	yield   func(time.Duration) bool

	series  *store.Series
	request series.ReconcileRequest
	today   string
	// conflicts are the documents held for one. The value says whether it may be gone when the run ends.
	conflicts map[int64]bool
	// doubtful are the numbers of documents that are not issued.
	doubtful []series.Slot
	// askable means that the target answers lookups by number. It can no longer tell about the forgotten counters.
	askable   bool
	forgotten []series.CounterID
}

var errSuperseded = errors.New("another run has taken over")

// step goes on until the next pause, and reports whether there is more to do.
func (r *run) step(ctx context.Context) (wait time.Duration, more bool) {
	if r.resume == nil {
		r.resume, r.abandon = iter.Pull(func(yield func(time.Duration) bool) {
			r.yield = yield
			r.conclude(ctx, r.goThrough(ctx))
		})
	}
	return r.resume()
}

func (r *run) stop() {
	if r.abandon != nil {
		r.abandon()
	}
}

// pause ends a step.
func (r *run) pause(wait time.Duration) error {
	if !r.yield(wait) || r.superseded.Load() {
		return errSuperseded
	}
	return nil
}

func (r *run) goThrough(ctx context.Context) error {
	if _, err := r.runner.Change(ctx, r.name, store.WholeSeries, r.claim); err != nil || r.series == nil {
		return err
	}
	r.claimed.Store(true)
	r.askable = !r.target.Local()
	for _, stage := range []func(context.Context) error{r.recoverArchive, r.lookUpDocuments, r.walkNumbers, r.reviewFutureDates, r.settleUnclaimed, r.finish} {
		if err := stage(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) conclude(ctx context.Context, err error) {
	r.claimed.Store(false)
	if err == nil || ctx.Err() != nil || errors.Is(err, errSuperseded) {
		return
	}
	if damage := store.AsDamage(err); damage != nil {
		err = r.stopForDamage(ctx, damage)
	}
	if err != nil {
		r.log.Error("reconcile was interrupted, and will start again", "series", r.name, "error", err)
		r.yield(txn.OutageWait)
	}
}

// stopForDamage stops whichever run is scheduled, since each would meet the same row.
func (r *run) stopForDamage(ctx context.Context, damage *store.Damage) error {
	_, err := r.runner.Change(ctx, r.name, store.Numbering|store.Chain|store.EvenIfDamaged, func(tx *store.Tx, change *protocol.Change) error {
		if record := tx.Catalog().Reconciliation(); record != nil && !change.Series.ReconcileDue.IsZero() {
			record.Obstacle = damage.Error() + "; repair that, and reconcile again"
			change.ScheduleReconcile(record, time.Time{})
		}
		return nil
	})
	return err
}

// claim sets r.series, unless it is too early.
func (r *run) claim(tx *store.Tx, change *protocol.Change) error {
	record, due := tx.Catalog().Reconciliation(), change.Series.ReconcileDue
	if record == nil || due.IsZero() || due.After(tx.Now) || tx.Series.Target != r.target.Name {
		return errSuperseded
	}
	// The node that was asked may not have had this target's settings.
	if settled := r.settledAt(change); settled.After(tx.Now) {
		change.ScheduleReconcile(record, settled)
		return nil
	}
	record.Runner = r.id
	change.ScheduleReconcile(record, tx.Now.Add(lease))
	r.series = tx.Series
	r.request = record.ReconcileRequest
	r.today = tx.Series.Today(tx.Now)
	return nil
}

type work func(*store.Tx, *protocol.Change, *series.Reconciliation)

// commit is write as one step.
func (r *run) commit(ctx context.Context, w work) error {
	if err := cmp.Or(r.pause(0), ctx.Err()); err != nil {
		return err
	}
	return r.write(ctx, w)
}

// write commits some work together with its report, if this run is still the one, and renews the lease.
func (r *run) write(ctx context.Context, w work) error {
	_, err := r.runner.Change(ctx, r.name, store.WholeSeries, func(tx *store.Tx, change *protocol.Change) error {
		record := tx.Catalog().Reconciliation()
		if record == nil || record.Runner != r.id || change.Series.ReconcileDue.IsZero() {
			return errSuperseded
		}
		tx.ReadsArchive = true // the series is halted, so nothing waits for its locks but new keys
		record.Obstacle = ""
		if obstacle := r.obstacle.Load(); obstacle != nil {
			record.Obstacle = "lookups fail: " + *obstacle
		}
		change.ScheduleReconcile(record, tx.Now.Add(lease))
		if w != nil {
			w(tx, change, record)
		}
		return nil
	})
	return err
}

func (r *run) canAsk(counter series.CounterID) bool {
	return r.askable && !slices.Contains(r.forgotten, counter)
}

// giveUp leaves the series halted until a person asks again.
func (r *run) giveUp(ctx context.Context, obstacle string) error {
	err := r.commit(ctx, func(_ *store.Tx, change *protocol.Change, record *series.Reconciliation) {
		record.Obstacle = obstacle
		change.ScheduleReconcile(record, time.Time{})
	})
	return cmp.Or(err, errSuperseded)
}

func (r *run) finish(ctx context.Context) error {
	maps.DeleteFunc(r.conflicts, func(_ int64, gone bool) bool { return !gone })
	var report series.Reconciliation
	err := r.commit(ctx, func(tx *store.Tx, change *protocol.Change, record *series.Reconciliation) {
		for _, d := range tx.Documents().ByIDs(slices.Sorted(maps.Keys(r.conflicts))) {
			if d.Status == document.Held && d.Cause == document.Conflict {
				change.Reopen(d, r.request.Actor)
			}
		}
		for _, name := range r.goneTargets() {
			record.Changes = append(record.Changes, "nothing was compared with target "+name+", which no longer exists")
		}
		change.FinishReconcile(record)
		// Before anything can be numbered again.
		r.inbox.CarryOutKept(tx, change)
		report = *record
	})
	if err == nil {
		r.log.Info("series reconciled", "series", r.name, "restored", report.Restored, "external", report.External,
			"requeued", report.Requeued, "released", report.Released, "problems", len(report.Problems))
	}
	return err
}
