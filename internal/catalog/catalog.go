// Package catalog creates series and changes their settings.
package catalog

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"strings"

	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/outbound"
	"github.com/gapless/gapless/internal/retention"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
)

// Service is safe for concurrent use.
type Service struct {
	Store     *store.Store
	Targets   *outbound.Targets
	Retention *retention.Service
	Log       *slog.Logger
}

// Put creates a series or changes its settings, and reports whether it is new. It also replaces settings that cannot be read.
func (s *Service) Put(ctx context.Context, rules *series.Rules, actor string) (created bool, err error) {
	t := s.Targets.Get(rules.Target)
	if t == nil {
		return false, fault.New(fault.Invalid, "series %s: target %q is not among the configured targets", rules.Name, rules.Target)
	}
	if t.Encoding != "" && t.Encoding != rules.Encoding {
		return false, fault.New(fault.Invalid, "series %s: target %q takes only %s, so encoding must be %s", rules.Name, rules.Target, strings.ToUpper(t.Encoding), t.Encoding)
	}
	var changes []series.SettingChange
	err = s.Store.Write(ctx, rules.Name, store.Installation|store.WholeSeries|store.EvenIfDamaged, func(tx *store.Tx) error {
		created = tx.Series == nil
		if !created && tx.Series.Equal(rules) {
			tx.Discard()
			return nil
		}
		if err := check(tx, rules); err != nil {
			return err
		}
		tx.Catalog().SaveRules(rules)
		if created {
			return nil
		}
		changes = tx.Series.ChangesTo(rules)
		tx.Catalog().SaveSettingsChanges(changes, actor)
		if sameIndex(tx.Series, rules) {
			return nil
		}
		// A small series is done at once, and package retention goes on with a large one.
		tx.Series.Rules = rules
		tx.Privacy().RestartIndexing()
		s.Retention.IndexPage(tx)
		return nil
	})
	if err != nil {
		return false, err
	}
	t.NoteSeries(rules.Name)
	for _, change := range changes {
		s.Log.Warn("a setting of the series has changed", "series", rules.Name, "setting", change.Setting, "old", loggable(change.Old), "new", loggable(change.New), "actor", actor)
	}
	return created, nil
}

// loggable leaves out an object: a schema is long, and a seller may be a person.
func loggable(value string) string {
	if strings.HasPrefix(value, "{") {
		return "an object, which the series' history has"
	}
	return value
}

func sameIndex(stored *store.Series, next *series.Rules) bool {
	return stored.Damage == nil && slices.Equal(stored.Searchable, next.Searchable) && (stored.RetainPayloads == 0) == (next.RetainPayloads == 0)
}

// check compares new settings with what is stored.
func check(tx *store.Tx, rules *series.Rules) error {
	space := series.Space{Rules: rules}
	if tx.Series != nil {
		inUse := tx.Numbers().Counters("")
		if err := checkChange(tx, rules, inUse); err != nil {
			return err
		}
		for _, counter := range inUse {
			was, now := kindOfCounter(tx, counter, rules), rules.KindOf(counter.Prefix)
			if was != now && was != "" && now != "" {
				return fault.New(fault.Invalid, "series %s: prefix %s has numbered documents of kind %s, and cannot be used for %s", rules.Name, counter.Prefix, was, now)
			}
			space.UsedPrefixes = append(space.UsedPrefixes, counter.Prefix)
		}
	}
	var siblings []series.Space
	if rules.SharesNumbers() {
		siblings = tx.Catalog().Siblings(rules)
	}
	return space.CheckOverlap(siblings)
}

func checkChange(tx *store.Tx, rules *series.Rules, inUse []series.Counter) error {
	if tx.Series.Damage != nil {
		return tx.Series.CheckReplacement(rules, lastNumbers(tx, inUse))
	}
	if err := tx.Series.CheckChange(rules, inUse); err != nil {
		return err
	}
	if err := tx.Series.CheckChangeWhileLive(rules); err != nil && tx.Documents().AnyLive() {
		return err
	}
	return nil
}

func lastNumbers(tx *store.Tx, counters []series.Counter) (slots []series.Slot) {
	for _, counter := range counters {
		if number, found := tx.Numbers().At(series.Slot{CounterID: counter.CounterID, Ordinal: counter.Last}); found {
			number.Date = cmp.Or(number.Date, counter.LastDate)
			slots = append(slots, number.Slot)
		}
	}
	return slots
}

// kindOfCounter asks the counter's documents if its prefix has left the stored settings, and comes back in the next.
func kindOfCounter(tx *store.Tx, counter series.Counter, next *series.Rules) series.Kind {
	if kind := tx.Series.KindOf(counter.Prefix); kind != "" || next.KindOf(counter.Prefix) == "" {
		return kind
	}
	const enough = 1024
	for _, d := range tx.Documents().List(store.Listing{ByNumber: true, AfterSlot: series.Slot{CounterID: counter.CounterID}, Limit: enough}) {
		if d.CounterID == counter.CounterID && d.KindIn(tx.Series.Rules) != "" {
			return d.KindIn(tx.Series.Rules)
		}
	}
	return ""
}
