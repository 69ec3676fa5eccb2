package query

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/gapless/gapless/internal/dispatch"
	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/format"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/txn"
)

// SeriesView is a series with its figures.
type SeriesView struct {
	*store.Series
	Counts map[document.Status]int64
	store.Waits
	// Undelivered counts the failed deliveries that await a person.
	Undelivered int64
	// Counters are those that a document may still use.
	Counters       []series.Counter
	Warnings       []string
	Reconciliation *series.Reconciliation
}

func (v *SeriesView) makesCalls() bool {
	for status, count := range v.Counts {
		if count > 0 && v.State.Sends() && status.Live() && status != document.Held {
			return true
		}
	}
	return false
}

// Series returns one series, even if it is damaged.
func (s *Service) Series(ctx context.Context, name string) (*SeriesView, error) {
	if err := txn.CheckName(name); err != nil {
		return nil, err
	}
	views, err := s.ListSeries(ctx, []string{name}, "", 1)
	if err != nil {
		return nil, err
	}
	if len(views) == 0 {
		return nil, fault.New(fault.NotFound, "there is no series %q", name)
	}
	return views[0], nil
}

// ListSeries returns a page of series, in order of name. among is empty for all.
func (s *Service) ListSeries(ctx context.Context, among []string, after string, limit int) ([]*SeriesView, error) {
	return txn.Show(ctx, s.Runner, "", func(tx *store.Tx) []*SeriesView { return s.describeAll(tx, among, after, limit) })
}

func (s *Service) describeAll(tx *store.Tx, among []string, after string, limit int) (views []*SeriesView) {
	for _, stored := range tx.Catalog().List(among, after, limit) {
		views = append(views, s.describe(tx.For(stored)))
	}
	return views
}

func (s *Service) describe(tx *store.Tx) *SeriesView {
	stored := tx.Series
	view := &SeriesView{Series: stored, Counts: tx.Documents().Counts(), Reconciliation: tx.Catalog().Reconciliation(), Waits: tx.Queue().Waits()}
	if stored.Damage != nil {
		// Nothing can be done with it, whether or not a write has met the damage yet.
		stored.State = series.Damaged
		stored.Reason = stored.Damage.Error()
		return view
	}
	view.Counters = tx.Numbers().Counters(stored.OldestPeriod(tx.Now))
	if _, isFile := format.FileOf(stored.Rules); isFile {
		view.Undelivered = tx.Deliveries().CountUnacknowledged()
	}
	for _, counter := range view.Counters {
		if stored.RunningOut(counter) {
			view.Warnings = append(view.Warnings, stored.RunningOutWarning(counter))
		}
	}
	if view.Kept > 0 {
		view.Warnings = append(view.Warnings, fmt.Sprintf("cancels or revocations wait to be carried out: %d; see dead-letters --kept", view.Kept))
	}
	if stored.PauseAfter != "" {
		view.Warnings = append(view.Warnings, "after the reconcile it stays "+stored.PauseAfter)
	}
	if _, err := s.Targets.Of(stored.Rules); err != nil {
		view.Warnings = append(view.Warnings, err.Error())
	}
	return view
}

// Overview is the figures of an installation.
type Overview struct {
	// Now is the database's clock.
	Now    time.Time
	Series []*SeriesView
	// Targets are those of the series, as this node sees them.
	Targets []*TargetView
	// DeadLetters counts them by series, under "" for those that name none.
	DeadLetters map[string]int64
	// Sinks serve every series, so they are left out of an overview of some.
	Sinks []store.Sink
}

// TargetView is a target's condition on this node.
type TargetView struct {
	Name string
	// Breaker is the worst of the target's own and its series', and Cause is why that is not closed.
	Breaker               dispatch.BreakerState
	Cause                 string
	InFlight, Concurrency int
}

// Overview reads one snapshot of some series, or with none given of all.
func (s *Service) Overview(ctx context.Context, among []string) (Overview, error) {
	return txn.Show(ctx, s.Runner, "", func(tx *store.Tx) Overview {
		o := Overview{Now: tx.Now, DeadLetters: tx.Letters().DeadCounts(), Series: s.describeAll(tx, among, "", math.MaxInt32)}
		o.Targets = s.targetsOf(o.Series)
		if len(among) == 0 {
			o.Sinks = tx.Sinks().List()
		} else {
			maps.DeleteFunc(o.DeadLetters, func(name string, _ int64) bool { return !slices.Contains(among, name) })
		}
		return o
	})
}

func (s *Service) targetsOf(all []*SeriesView) []*TargetView {
	views := map[string]*TargetView{}
	for _, one := range all {
		t := s.Targets.Get(one.Target)
		if t == nil || t.Local() {
			continue
		}
		if views[t.Name] == nil {
			views[t.Name] = &TargetView{Name: t.Name, InFlight: t.InFlight(), Concurrency: t.Policy.Concurrency}
		}
		// A breaker stays as it was while the series makes no calls, which says nothing about the target now.
		if !one.makesCalls() {
			continue
		}
		if breaker, cause := s.Dispatcher.Breaker(one.Rules); breaker > views[t.Name].Breaker {
			views[t.Name].Breaker = breaker
			views[t.Name].Cause = cause
		}
	}
	return slices.SortedFunc(maps.Values(views), func(a, b *TargetView) int { return cmp.Compare(a.Name, b.Name) })
}

// SettingChanges returns a page of the history of a series' settings.
func (s *Service) SettingChanges(ctx context.Context, name string, after int64, limit int) ([]series.SettingChange, error) {
	return txn.Show(ctx, s.Runner, name, func(tx *store.Tx) []series.SettingChange { return tx.Catalog().SettingsChanges(after, limit) })
}
