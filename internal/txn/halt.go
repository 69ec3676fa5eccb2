package txn

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
)

// haltIfDamaged halts a series over a transaction's error. If that fails, whatever met the damage meets it again.
func (r *Runner) haltIfDamaged(ctx context.Context, seriesName string, failure error, write writer) {
	damage := store.AsDamage(failure)
	if damage == nil || seriesName == "" {
		return
	}
	if damage.Stack != "" {
		r.options.Log.Error("a transaction panicked", "series", seriesName, "error", damage.Cause, "stack", damage.Stack)
	}
	_, err := r.change(ctx, write, seriesName, store.Numbering|store.Chain|store.EvenIfDamaged, func(tx *store.Tx, change *protocol.Change) error {
		change.HaltDamaged(damage.Error())
		if !change.Halted {
			tx.Discard()
		}
		return nil
	})
	if err != nil {
		r.options.Log.Error("the series could not be halted", "series", seriesName, "reason", damage.Error(), "error", err)
	}
}

// withRestoreCheck deals with a restored database before anything else is written to it.
func (r *Runner) withRestoreCheck(ctx context.Context, write func() error) error {
	err := write()
	if !errors.Is(err, store.ErrMoved) {
		return err
	}
	if err := r.CheckLineage(ctx); err != nil {
		return err
	}
	return write()
}

// CheckLineage halts every series if the database is a restored copy or a promoted standby.
func (r *Runner) CheckLineage(ctx context.Context) error {
	var reason string
	err := r.options.Store.Write(ctx, "", store.Installation, func(tx *store.Tx) error {
		reason = r.reasonToHaltAll(tx.Lineage)
		if !tx.Lineage.Moved() {
			tx.Discard()
			return nil
		}
		if reason != "" {
			for _, one := range tx.Catalog().LockAll() {
				// Nothing has been sent since, and its target may be gone.
				if one.Series.Closed != "" && !one.Documents().AnyLive() {
					continue
				}
				change := r.newChange(one)
				change.HaltRestored(reason, !tx.Lineage.Promoted())
				one.Apply(change)
			}
		}
		tx.AcceptLineage()
		return nil
	})
	if err == nil && reason != "" {
		r.options.Log.Error("every series is halted until it is reconciled", "reason", reason)
	}
	return err
}

func (r *Runner) reasonToHaltAll(lineage store.Lineage) string {
	switch {
	case !lineage.Moved():
		return ""
	case !lineage.Promoted():
		return "the database is a restored backup, so numbers given after it was taken may be missing from it"
	case !r.options.LosslessFailover:
		return "PostgreSQL has a new timeline, after a failover or a restore, so the last commits may be lost"
	}
	return ""
}

// HaltIfRewound makes the change a halt if a counter is lower than this node has seen it. counters are those that a
// document may still use, read under the Numbering lock.
func (r *Runner) HaltIfRewound(change *protocol.Change, counters []series.Counter) bool {
	if change.Series.State.NeedsReconcile() {
		return false
	}
	r.highWater.raise(change, counters)
	reason := r.highWater.check(change, counters)
	if reason != "" {
		change.HaltDiverged(reason)
	}
	return reason != ""
}

// highWater is the highest that this node has seen each counter since its series was last reconciled.
type highWater struct {
	mu       sync.Mutex
	bySeries map[string]*marks
}

type marks struct {
	reconciledAt time.Time
	last         map[series.CounterID]int64
}

func (h *highWater) of(change *protocol.Change) *marks {
	if h.bySeries == nil {
		h.bySeries = map[string]*marks{}
	}
	known := h.bySeries[change.Rules.Name]
	if known == nil || change.Series.ReconciledAt.After(known.reconciledAt) {
		known = &marks{reconciledAt: change.Series.ReconciledAt, last: map[series.CounterID]int64{}}
		h.bySeries[change.Rules.Name] = known
	}
	return known
}

// raise notes committed counters.
func (h *highWater) raise(change *protocol.Change, counters []series.Counter) {
	if len(counters) == 0 {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	known := h.of(change)
	for _, counter := range counters {
		known.last[counter.CounterID] = max(known.last[counter.CounterID], counter.Last)
	}
}

// check returns a reason to halt if a counter has gone back.
func (h *highWater) check(change *protocol.Change, counters []series.Counter) string {
	stored := make(map[series.CounterID]int64, len(counters))
	for _, counter := range counters {
		stored[counter.CounterID] = counter.Last
	}
	oldest := change.Rules.OldestPeriod(change.Now)
	h.mu.Lock()
	defer h.mu.Unlock()
	known := h.of(change)
	var rewound []series.CounterID
	for id, seen := range known.last {
		if id.Period < oldest {
			delete(known.last, id)
		} else if stored[id] < seen {
			rewound = append(rewound, id)
		}
	}
	if len(rewound) == 0 {
		return ""
	}
	id := slices.MinFunc(rewound, series.CounterID.Compare)
	return fmt.Sprintf("%s is at %d, but this node has seen it at %d: the database went back to an earlier state", id, stored[id], known.last[id])
}
