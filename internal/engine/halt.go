package engine

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
)

// halt stops a series over a broken invariant. If that fails, whatever found the fault finds it again.
func (e *Engine) halt(ctx context.Context, seriesName, reason string) {
	if _, err := e.change(ctx, seriesName, store.Numbering|store.Register, func(_ *store.Tx, change *document.Change) error {
		change.Halt = reason
		return nil
	}); err != nil {
		e.log.Error("the series could not be halted", "series", seriesName, "reason", reason, "error", err)
	}
}

// diverge halts the transaction's series until it is reconciled. A reconcile under way starts again, since it may
// have passed the place of the new finding.
func (e *Engine) diverge(tx *store.Tx, reason string) {
	tx.Lock(store.Register)
	s := tx.Series
	if s.State != series.Diverged {
		s.Diverge(reason, tx.Now)
		tx.PublishHalt(s)
	}
	if record := tx.Reconciliation(s); record != nil && !s.ReconcileDue.IsZero() {
		e.scheduleReconcile(tx, record)
	}
	tx.SaveState(s)
}

// checkLineage halts every series if the database is a restored copy or a promoted standby.
func (e *Engine) checkLineage(ctx context.Context) error {
	var reason string
	err := e.store.Write(ctx, "", store.Installation, func(tx *store.Tx) error {
		switch {
		case !tx.Lineage.Moved():
			tx.Discard()
			return nil
		case !tx.Lineage.Promoted():
			reason = "the database is a restored backup, so numbers given after it was taken may be missing from it"
		case !e.losslessFailover:
			reason = "PostgreSQL has a new timeline, after a failover or a restore, so the last commits may be lost"
		}
		if reason != "" {
			for _, s := range tx.LockEverySeries() {
				if s.State == series.Paused && !tx.Lineage.Promoted() {
					s.State = series.Active // the pause is the backup's, and may be long over
				}
				s.Diverge(reason, tx.Now)
				// A reconcile that was requested before the copy was made knows nothing of what followed.
				s.ReconcileDue = time.Time{}
				tx.SaveState(s)
				tx.PublishHalt(s)
			}
		}
		tx.AcceptLineage()
		return nil
	})
	if err == nil && reason != "" {
		e.log.Error("every series is halted until it is reconciled", "reason", reason)
	}
	return err
}

// rewound makes the change a halt if a counter has gone back. It needs the Numbering lock.
func (e *Engine) rewound(tx *store.Tx, change *document.Change) bool {
	if !change.Diverged {
		change.Halt = e.highWater.check(tx, tx.Counters(tx.Series, tx.Series.OldestPeriod(tx.Now)))
	}
	return change.Halt != ""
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

func (h *highWater) of(s *store.Series) *marks {
	if h.bySeries == nil {
		h.bySeries = map[string]*marks{}
	}
	if known := h.bySeries[s.Name]; known == nil || s.ReconciledAt.After(known.reconciledAt) {
		h.bySeries[s.Name] = &marks{reconciledAt: s.ReconciledAt, last: map[series.CounterID]int64{}}
	}
	return h.bySeries[s.Name]
}

// raise notes committed counters.
func (h *highWater) raise(s *store.Series, counters []series.Counter) {
	h.mu.Lock()
	defer h.mu.Unlock()
	known := h.of(s)
	for _, counter := range counters {
		known.last[counter.CounterID] = max(known.last[counter.CounterID], counter.Last)
	}
}

// check returns a reason to halt if a counter has gone back. counters are the series' current ones, read under
// the Numbering lock.
func (h *highWater) check(tx *store.Tx, counters []series.Counter) (reason string) {
	stored := make(map[series.CounterID]int64, len(counters))
	for _, counter := range counters {
		stored[counter.CounterID] = counter.Last
	}
	oldest := tx.Series.OldestPeriod(tx.Now)
	h.raise(tx.Series, counters)
	h.mu.Lock()
	defer h.mu.Unlock()
	known := h.of(tx.Series)
	for id, seen := range known.last {
		if id.Period < oldest {
			delete(known.last, id)
		} else if stored[id] < seen {
			reason = fmt.Sprintf("%s is at %d, but this node has seen it at %d: the database was rewound", id, stored[id], seen)
		}
	}
	return reason
}
