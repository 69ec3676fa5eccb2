// Package catalog creates and deletes series, changes their settings, and moves them to other targets.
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
	"github.com/gapless/gapless/internal/txn"
	"github.com/gapless/gapless/internal/worker"
)

// Options configure a Service.
type Options struct {
	Store     *store.Store
	Runner    *txn.Runner
	Targets   *outbound.Targets
	Retention *retention.Service
	// Follow brings Targets up to date, and IsInFile tells which of them the database need not have.
	Follow     func(context.Context) error
	IsInFile   func(target string) bool
	HasRuleSet func(name string) bool
	Env        worker.Env
	Log        *slog.Logger
}

// Service is safe for concurrent use.
type Service struct {
	Options
	moves *worker.PerSeries
}

// New returns the service that keeps the series.
func New(options Options) *Service {
	s := &Service{Options: options}
	s.moves = worker.NewPerSeries(s.Env, s.Log, s.finishMove)
	return s
}

// checkTarget needs the Installation lock, without which a stored target could be deleted meanwhile.
func (s *Service) checkTarget(tx *store.Tx, rules *series.Rules) error {
	t := s.Targets.Get(rules.Target)
	if t == nil || !t.Local() && !s.IsInFile(t.Name) && !tx.Definitions().Get(store.TargetDefinition, t.Name).Exists() {
		return fault.New(fault.Invalid, "series %s: target %q is not among the configured targets", rules.Name, rules.Target)
	}
	return CheckEncoding(rules, t.Encoding)
}

// CheckEncoding takes the only one that the series' target takes, which is empty if it takes any.
func CheckEncoding(rules *series.Rules, encoding string) error {
	if encoding != "" && encoding != rules.Encoding {
		return fault.New(fault.Invalid, "series %s: target %q accepts only %s, so encoding must be %s", rules.Name, rules.Target, strings.ToUpper(encoding), encoding)
	}
	return nil
}

// followFor makes sure that a target which another node has just made is known.
func (s *Service) followFor(ctx context.Context, target string) error {
	if target == series.LocalTarget || s.IsInFile(target) {
		return nil
	}
	return s.Follow(ctx)
}

// Put creates a series or changes its settings, and reports whether it is new. It also replaces settings that cannot be read.
func (s *Service) Put(ctx context.Context, rules *series.Rules, actor string) (created bool, err error) {
	if rules.RuleSet != "" && !s.HasRuleSet(rules.RuleSet) {
		return false, fault.New(fault.Invalid, "series %s: rules %.100q is not among the rules in the node's configuration", rules.Name, rules.RuleSet)
	}
	if err := s.followFor(ctx, rules.Target); err != nil {
		return false, err
	}
	var changes []series.SettingChange
	err = s.Store.Write(ctx, rules.Name, store.Installation|store.WholeSeries|store.EvenIfDamaged, func(tx *store.Tx) error {
		created = tx.Series == nil
		if !created && tx.Series.Equal(rules) {
			tx.Discard()
			return nil
		}
		// A closed series may have outlived its target.
		if created || tx.Series.Closed == "" || tx.Series.Target != rules.Target {
			if err := s.checkTarget(tx, rules); err != nil {
				return err
			}
		}
		if err := Check(tx, rules); err != nil {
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
		if tx.Series.ArchivedBefore == "" {
			s.Retention.IndexPage(tx)
		}
		return nil
	})
	if err != nil {
		return false, err
	}
	if t := s.Targets.Get(rules.Target); t != nil {
		t.NoteSeries(rules.Name)
	}
	for _, change := range changes {
		s.Log.Warn("a setting of the series has changed", "series", rules.Name, "setting", change.Setting, "old", Loggable(change.Old), "new", Loggable(change.New), "actor", actor)
	}
	return created, nil
}

// Delete removes a series that has never had a document or a number.
func (s *Service) Delete(ctx context.Context, name, actor string) error {
	if err := txn.CheckName(name); err != nil {
		return err
	}
	err := s.Store.Write(ctx, name, store.Installation|store.WholeSeries|store.EvenIfDamaged, func(tx *store.Tx) error {
		switch {
		case tx.Series == nil:
			return fault.New(fault.NotFound, "there is no series %q", name)
		case !tx.Catalog().IsUnused():
			return fault.New(fault.InUse, "series %s has documents or numbers, so it cannot be deleted; close it instead", name)
		case tx.Series.State.NeedsReconcile() || tx.Lineage.Moved():
			return fault.New(fault.Halted, "series %s may have lost documents in a restore; reconcile it first", name)
		}
		tx.Catalog().Delete()
		return nil
	})
	if err == nil {
		s.Log.Warn("series deleted", "series", name, "actor", actor)
	}
	return err
}

// Loggable leaves out an object: a schema is long, and a seller may be a person.
func Loggable(value string) string {
	if strings.HasPrefix(value, "{") {
		return "an object; see the series' history"
	}
	return value
}

func sameIndex(stored *store.Series, next *series.Rules) bool {
	return stored.Damage == nil && slices.Equal(stored.Searchable, next.Searchable) && (stored.RetainPayloads == 0) == (next.RetainPayloads == 0)
}

// Check compares new settings with what is stored.
func Check(tx *store.Tx, rules *series.Rules) error {
	var inUse []series.Counter
	if tx.Series != nil {
		inUse = tx.Numbers().Counters("")
		if err := checkChange(tx, rules, inUse); err != nil {
			return err
		}
		for _, counter := range inUse {
			was, now := kindOfCounter(tx, counter, rules), rules.KindOf(counter.Prefix)
			if was != now && was != "" && now != "" {
				return fault.New(fault.Invalid, "series %s: prefix %s has numbered documents of kind %s, and cannot be used for %s", rules.Name, counter.Prefix, was, now)
			}
		}
	}
	return checkOverlap(tx, rules, inUse)
}

func checkOverlap(tx *store.Tx, rules *series.Rules, inUse []series.Counter) error {
	space := series.Space{Rules: rules}
	for _, counter := range inUse {
		space.UsedPrefixes = append(space.UsedPrefixes, counter.Prefix)
	}
	targets := []string{rules.Target}
	if tx.Series != nil {
		targets = append(targets, tx.Series.Former...)
	}
	var siblings []series.Space
	if targets = slices.DeleteFunc(targets, func(name string) bool { return !rules.SharesNumbersAt(name) }); len(targets) > 0 {
		siblings = tx.Catalog().Siblings(rules, targets)
	}
	return space.CheckOverlap(siblings)
}

func checkChange(tx *store.Tx, rules *series.Rules, inUse []series.Counter) error {
	if tx.Series.Damage != nil {
		return tx.Series.CheckReplacement(rules, lastNumbers(tx, inUse))
	}
	if tx.Series.NextTarget != "" {
		return fault.New(fault.WrongStatus, "series %s is moving to target %s; change its settings afterwards", rules.Name, tx.Series.NextTarget)
	}
	if len(tx.Series.Former) > 0 && tx.Series.Target != rules.Target {
		return fault.New(fault.Invalid, "series %s has moved, so its target must be %q", rules.Name, tx.Series.Target)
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
	tx.ReadsArchive = true // only a document's record has its kind
	for _, d := range tx.Documents().List(store.Listing{ByNumber: true, AfterSlot: series.Slot{CounterID: counter.CounterID}, Limit: enough}) {
		if d.CounterID == counter.CounterID && d.KindIn(tx.Series.Rules) != "" {
			return d.KindIn(tx.Series.Rules)
		}
	}
	return ""
}
