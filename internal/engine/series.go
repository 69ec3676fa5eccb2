package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/ubltr"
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

// PutSeries creates a series or changes its settings, and reports whether it is new.
func (e *Engine) PutSeries(ctx context.Context, rules *series.Rules) (created bool, err error) {
	if d := e.dispatchers[rules.Target]; d == nil {
		return false, fault.New(fault.Invalid, "series %s: target %q is not among the configured targets", rules.Name, rules.Target)
	} else if d.integrator != nil && !rules.Turkish() {
		return false, fault.New(fault.Invalid, "series %s: target %q takes only UBL-TR, so encoding must be ubl-tr", rules.Name, rules.Target)
	}
	err = e.write(ctx, rules.Name, store.Installation|store.WholeSeries, func(tx *store.Tx) error {
		if created = tx.Series == nil; !created && tx.Series.Equal(rules) {
			tx.Discard()
			return nil
		} else if err := checkSettings(tx, rules); err != nil {
			return err
		}
		tx.SaveRules(rules)
		if created || slices.Equal(tx.Series.Searchable, rules.Searchable) && (tx.Series.RetainPayloads == 0) == (rules.RetainPayloads == 0) {
			return nil
		}
		// A small series is done at once, and upkeep goes on with a large one.
		tx.Series.Rules = rules
		tx.RestartIndexing()
		return e.indexPage(tx)
	})
	return created, err
}

// checkSettings checks new settings against what is stored.
func checkSettings(tx *store.Tx, rules *series.Rules) error {
	space := series.Space{Rules: rules}
	if tx.Series != nil {
		inUse := tx.Counters(tx.Series, "")
		if err := tx.Series.CheckChange(rules, inUse); err != nil {
			return err
		} else if err := tx.Series.CheckChangeWhileLive(rules); err != nil && tx.HasLive() {
			return err
		}
		for _, counter := range inUse {
			if was, now := kindOfCounter(tx, counter), rules.KindOf(counter.Prefix); was != now && was != "" && now != "" {
				return fault.New(fault.Invalid, "series %s: prefix %s has numbered documents of kind %s, and cannot be used for %s", rules.Name, counter.Prefix, was, now)
			}
			space.UsedPrefixes = append(space.UsedPrefixes, counter.Prefix)
		}
	}
	var siblings []series.Space
	if rules.SharesNumbers() {
		siblings = tx.Siblings(rules)
	}
	return space.CheckOverlap(siblings)
}

// kindOfCounter asks the counter's documents if its prefix has left the settings.
func kindOfCounter(tx *store.Tx, counter series.Counter) ubltr.Kind {
	if kind := tx.Series.KindOf(counter.Prefix); kind != "" || !tx.Series.Turkish() {
		return kind
	}
	for _, d := range tx.List(store.Listing{ByNumber: true, AfterSlot: series.Slot{CounterID: counter.CounterID}, Limit: maxBatch}) {
		if d.CounterID == counter.CounterID && d.KindIn(tx.Series.Rules) != "" {
			return d.KindIn(tx.Series.Rules)
		}
	}
	return ""
}

// Series returns one series.
func (e *Engine) Series(ctx context.Context, name string) (view *SeriesView, err error) {
	err = e.read(ctx, name, func(tx *store.Tx) error {
		view = e.describe(tx, tx.Series)
		return nil
	})
	return view, err
}

// ListSeries returns a page of series, in order of name. among is empty for all.
func (e *Engine) ListSeries(ctx context.Context, among []string, after string, limit int) (views []*SeriesView, err error) {
	err = e.read(ctx, "", func(tx *store.Tx) error {
		for _, s := range tx.ListSeries(among, after, limit) {
			views = append(views, e.describe(tx, s))
		}
		return nil
	})
	return views, err
}

func (e *Engine) describe(tx *store.Tx, s *store.Series) *SeriesView {
	view := &SeriesView{
		Series: s, Counts: tx.Counts(s), Counters: tx.Counters(s, s.OldestPeriod(tx.Now)), Reconciliation: tx.Reconciliation(s),
		Waits: tx.Waits(s),
	}
	if s.Turkish() {
		view.Undelivered = tx.UndeliveredCount(s)
	}
	for _, counter := range view.Counters {
		if s.RunningOut(counter) {
			view.Warnings = append(view.Warnings, runningOut(s.Rules, counter))
		}
	}
	if view.Kept > 0 {
		view.Warnings = append(view.Warnings, fmt.Sprintf("cancels or revocations from a queue wait to be carried out: %d; see dead-letters --kept", view.Kept))
	}
	if s.PauseAfter != "" {
		view.Warnings = append(view.Warnings, "after the reconcile it stays "+s.PauseAfter)
	}
	if e.dispatchers[s.Target] == nil {
		view.Warnings = append(view.Warnings, unconfigured(s.Rules))
	}
	return view
}

func unconfigured(s *series.Rules) string {
	return "target " + s.Target + " is not in this node's configuration"
}

// Pause stops a series from numbering and sending. One that awaits a reconcile stays halted, and comes out of its reconcile paused.
func (e *Engine) Pause(ctx context.Context, name string, act document.Act) error {
	if err := act.Check(false); err != nil {
		return err
	}
	return e.setState(ctx, name, act, func(s *store.Series) error {
		reason := strings.TrimSuffix("paused by "+act.Actor+": "+act.Reason, ": ")
		switch s.State {
		case series.Active, series.Exhausted: // if it is still exhausted when it resumes, it halts again
			s.State, s.Reason, s.HaltedAt = series.Paused, reason, time.Time{}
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
