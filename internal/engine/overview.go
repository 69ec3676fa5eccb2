package engine

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/gapless/gapless/internal/store"
)

// Overview is what tells whether all is well.
type Overview struct {
	// Now is the database's clock.
	Now    time.Time
	Series []*SeriesView
	// Targets are those of the series, as this node sees them.
	Targets []TargetView
	// DeadLetters counts them by series, under "" for those that name none.
	DeadLetters map[string]int64
	// Sinks serve every series, so they are left out of an overview of some.
	Sinks []store.Sink
}

// TargetView is a target's condition on this node.
type TargetView struct {
	Name string
	// Breaker is closed, half-open or open, and Cause is why it is not closed.
	Breaker, Cause        string
	InFlight, Concurrency int
}

// Overview reads one snapshot of some series, or with none given of all.
func (e *Engine) Overview(ctx context.Context, among []string) (o Overview, err error) {
	const everySeries = 1 << 30
	err = e.read(ctx, "", func(tx *store.Tx) error {
		o = Overview{Now: tx.Now, DeadLetters: tx.DeadLetterCounts()}
		for _, s := range tx.ListSeries(among, "", everySeries) {
			o.Series = append(o.Series, e.describe(tx, s))
		}
		if len(among) == 0 {
			o.Sinks = tx.Sinks()
		} else {
			maps.DeleteFunc(o.DeadLetters, func(name string, _ int64) bool { return !slices.Contains(among, name) })
		}
		return nil
	})
	for _, name := range slices.Sorted(maps.Keys(e.dispatchers)) {
		if d := e.dispatchers[name]; !d.local() && slices.ContainsFunc(o.Series, func(s *SeriesView) bool { return s.Target == name }) {
			o.Targets = append(o.Targets, TargetView{name, d.breaker.state().String(), d.breaker.cause(), len(d.senders), cap(d.senders)})
		}
	}
	return o, err
}
