package engine

import (
	"context"
	"strings"
	"time"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
)

// SeriesView is a series with its figures.
type SeriesView struct {
	*store.Series
	Counts map[document.Status]int64
	// Counters are those that a document may still use.
	Counters       []series.Counter
	Warnings       []string
	Reconciliation *series.Reconciliation
}

// PutSeries creates a series or changes its settings, and reports whether it is new.
func (e *Engine) PutSeries(ctx context.Context, rules *series.Rules) (created bool, err error) {
	if e.dispatchers[rules.Target] == nil {
		return false, fault.New(fault.Invalid, "series %s: target %q is not among the configured targets", rules.Name, rules.Target)
	}
	err = e.write(ctx, rules.Name, store.Installation|store.WholeSeries, func(tx *store.Tx) error {
		space := series.Space{Rules: rules}
		if created = tx.Series == nil; !created {
			if tx.Series.Equal(rules) {
				tx.Discard()
				return nil
			}
			inUse := tx.Counters(tx.Series, "")
			if err := tx.Series.CheckChange(rules, inUse); err != nil {
				return err
			}
			for _, counter := range inUse {
				space.UsedPrefixes = append(space.UsedPrefixes, counter.Prefix)
			}
		}
		var siblings []series.Space
		if rules.SharesNumbers() {
			siblings = tx.Siblings(rules)
		}
		if err := space.CheckOverlap(siblings); err != nil {
			return err
		}
		tx.SaveRules(rules)
		return nil
	})
	return created, err
}

// Series returns one series.
func (e *Engine) Series(ctx context.Context, name string) (view *SeriesView, err error) {
	err = e.read(ctx, name, func(tx *store.Tx) error {
		view = e.describe(tx, tx.Series)
		return nil
	})
	return view, err
}

// ListSeries returns a page of series, in order of name.
func (e *Engine) ListSeries(ctx context.Context, after string, limit int) (views []*SeriesView, err error) {
	err = e.read(ctx, "", func(tx *store.Tx) error {
		for _, s := range tx.ListSeries(after, limit) {
			views = append(views, e.describe(tx, s))
		}
		return nil
	})
	return views, err
}

func (e *Engine) describe(tx *store.Tx, s *store.Series) *SeriesView {
	view := &SeriesView{
		Series: s, Counts: tx.Counts(s), Counters: tx.Counters(s, s.OldestPeriod(tx.Now)), Reconciliation: tx.Reconciliation(s),
	}
	for _, counter := range view.Counters {
		if s.RunningOut(counter) {
			view.Warnings = append(view.Warnings, runningOut(s.Rules, counter))
		}
	}
	if s.PauseAfter != "" {
		view.Warnings = append(view.Warnings, "after the reconcile it stays "+s.PauseAfter)
	}
	if e.dispatchers[s.Target] == nil {
		view.Warnings = append(view.Warnings, unconfigured(s))
	}
	return view
}

func unconfigured(s *store.Series) string {
	return "target " + s.Target + " is not in this node's configuration"
}

// Pause stops a series from numbering and sending. A halted one stays halted, and comes out of its reconcile paused.
func (e *Engine) Pause(ctx context.Context, name string, act document.Act) error {
	if err := act.Check(false); err != nil {
		return err
	}
	return e.setState(ctx, name, act, func(s *store.Series) error {
		reason := strings.TrimSuffix("paused by "+act.Actor+": "+act.Reason, ": ")
		switch s.State {
		case series.Active:
			s.State, s.Reason = series.Paused, reason
		case series.Diverged:
			s.PauseAfter = reason
		}
		return nil
	})
}

// Resume ends a pause, or a halt for exhaustion.
func (e *Engine) Resume(ctx context.Context, name string, act document.Act) error {
	return e.setState(ctx, name, act, func(s *store.Series) error {
		if s.State == series.Diverged {
			return fault.New(fault.Halted, "series %s resumes only through reconcile, because %s", name, s.Reason)
		}
		s.State, s.Reason, s.HaltedAt = series.Active, "", time.Time{}
		return nil
	})
}

func (e *Engine) setState(ctx context.Context, name string, act document.Act, set func(*store.Series) error) error {
	var state series.State
	err := e.write(ctx, name, store.Numbering|store.Register, func(tx *store.Tx) error {
		err := set(tx.Series)
		state = tx.Series.State
		tx.SaveState(tx.Series)
		return err
	})
	if err == nil {
		e.log.Info("series "+string(state), "series", name, "actor", act.Actor)
	}
	return err
}
