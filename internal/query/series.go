package query

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/gapless/gapless/internal/dispatch"
	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/txn"
)

// SeriesView is a series with its figures.
type SeriesView struct {
	*store.Series
	store.Figures
	// WarningCodes has a code for each of Warnings.
	Warnings, WarningCodes []string
}

func (v *SeriesView) warn(code, message string) {
	v.WarningCodes, v.Warnings = append(v.WarningCodes, code), append(v.Warnings, message)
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
	views, _, err := s.ListSeries(ctx, []string{name}, "", 1)
	if err != nil {
		return nil, err
	}
	if len(views) == 0 {
		return nil, fault.New(fault.NotFound, "there is no series %q", name)
	}
	return views[0], nil
}

// ListSeries returns a page of series, in order of name, and the database's time.
func (s *Service) ListSeries(ctx context.Context, among series.Set, after string, limit int) (views []*SeriesView, now time.Time, err error) {
	err = s.Runner.Show(ctx, "", func(tx *store.Tx) error {
		views, now = s.describeAll(tx, among, after, limit), tx.Now
		return nil
	})
	return views, now, err
}

func (s *Service) describeAll(tx *store.Tx, among series.Set, after string, limit int) []*SeriesView {
	var batch store.Batch
	for _, stored := range tx.Catalog().List(among, after, limit) {
		batch = append(batch, tx.For(stored))
	}
	views := make([]*SeriesView, len(batch))
	for i, figures := range batch.Figures() {
		views[i] = s.describe(batch[i].Series, figures)
	}
	return views
}

func (s *Service) describe(stored *store.Series, figures store.Figures) *SeriesView {
	view := &SeriesView{Series: stored, Figures: figures}
	if stored.Damage != nil {
		// Nothing can be done with it, whether or not a write has met the damage yet.
		stored.State = series.Damaged
		stored.Reason = stored.Damage.Error()
		view.Counters = nil
		return view
	}
	for _, counter := range view.Counters {
		if stored.RunningOut(counter) {
			view.warn("running_out", stored.RunningOutWarning(counter))
		}
	}
	if view.Kept > 0 {
		view.warn("kept", fmt.Sprintf("cancels or revocations wait to be carried out: %d; see dead-letters --kept", view.Kept))
	}
	if stored.PauseAfter != "" {
		view.warn("stays_paused", "after the reconcile it stays "+stored.PauseAfter)
	}
	if stored.NextTarget != "" {
		view.warn("moving", "it numbers nothing, and moves to target "+stored.NextTarget+" once no document holds an open number")
	}
	if _, err := s.Targets.Of(stored.Rules); err != nil && stored.Closed == "" {
		view.warn("no_target", err.Error())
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

// Overview reads one snapshot of a page of series.
func (s *Service) Overview(ctx context.Context, among series.Set, after string, limit int) (Overview, error) {
	return txn.Show(ctx, s.Runner, "", func(tx *store.Tx) Overview {
		return s.overview(tx, among, s.describeAll(tx, among, after, limit), limit)
	})
}

// OverviewOf is Overview for some of a set's series, in the order of their names in the list.
func (s *Service) OverviewOf(ctx context.Context, among series.Set, names []string, maxSinks int) (Overview, error) {
	places := map[string]int{}
	for i, name := range names {
		places[name] = i
	}
	return txn.Show(ctx, s.Runner, "", func(tx *store.Tx) Overview {
		var views []*SeriesView
		if len(names) > 0 {
			views = s.describeAll(tx, names, "", len(names))
		}
		slices.SortFunc(views, func(a, b *SeriesView) int { return places[a.Name] - places[b.Name] })
		return s.overview(tx, among, views, maxSinks)
	})
}

func (s *Service) overview(tx *store.Tx, among series.Set, views []*SeriesView, maxSinks int) Overview {
	o := Overview{Now: tx.Now, DeadLetters: tx.Letters().Counts(store.Dead), Series: views, Targets: s.targetsOf(views)}
	if len(among) == 0 {
		o.Sinks = tx.Sinks().List(nil, "", maxSinks)
	} else {
		maps.DeleteFunc(o.DeadLetters, func(name string, _ int64) bool { return !among.Has(name) })
	}
	return o
}

// SeriesNames lists the series that have a text in their name or their target's, in any case.
func (s *Service) SeriesNames(ctx context.Context, among series.Set, text string) ([]string, error) {
	return txn.Show(ctx, s.Runner, "", func(tx *store.Tx) (names []string) {
		for _, one := range tx.Catalog().List(among, "", math.MaxInt32) {
			if strings.Contains(strings.ToLower(one.Name+"\n"+one.Target), strings.ToLower(text)) {
				names = append(names, one.Name)
			}
		}
		return names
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

// UnknownSeries returns those of a set's plain names that no series has.
func (s *Service) UnknownSeries(ctx context.Context, among series.Set) ([]string, error) {
	names, _ := among.Split()
	if len(names) == 0 {
		return nil, nil
	}
	return txn.Show(ctx, s.Runner, "", func(tx *store.Tx) []string {
		known := map[string]bool{}
		for _, one := range tx.Catalog().List(names, "", len(names)) {
			known[one.Name] = true
		}
		return slices.DeleteFunc(names, func(name string) bool { return known[name] })
	})
}
