// Package importer records a former system's documents as issued.
package importer

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gapless/gapless/internal/access"
	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/intake"
	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/txn"
)

// maxInheritedHoles bounds one transaction's holes. More are likelier a mistyped number than a former system's past.
const maxInheritedHoles = 10_000

// Service is safe for concurrent use.
type Service struct {
	Runner     *txn.Runner
	Identifier document.Identifier
}

// Former is a document that a former system issued. Its UUID may be empty.
type Former struct{ Key, Number, UUID, Date string }

// Hole is a run of numbers that no imported document has.
type Hole struct {
	First, Last string
	Count       int64
}

// Report has a receipt for each document, in order.
type Report struct {
	Receipts []intake.Receipt
	Holes    []Hole
	Notes    []string
}

// Import records a former system's documents as issued, and moves the counters past them. Repeating it is harmless.
func (s *Service) Import(ctx context.Context, seriesName string, by access.Rights, formers []Former) (report Report, err error) {
	err = s.Runner.Act(ctx, seriesName, func(tx *store.Tx, change *protocol.Change) error {
		if err := cmp.Or(change.Situation().RequireReconciled(), change.Situation().RequireOpen()); err != nil {
			return err
		}
		report = Report{Receipts: make([]intake.Receipt, len(formers))}
		in := importing{tx: tx, change: change, by: by, report: &report, counters: map[series.CounterID]*series.Counter{}, taken: map[series.Slot]string{}}
		for _, entry := range in.read(s.Identifier, formers) {
			in.setAsideBelow(entry.slot)
			report.Receipts[entry.place] = in.add(entry)
		}
		in.setAsideBelow(series.Slot{})
		for _, id := range slices.SortedFunc(maps.Keys(in.counters), series.CounterID.Compare) {
			change.Counters = append(change.Counters, *in.counters[id])
		}
		return nil
	})
	s.Runner.CompleteArchived(ctx, seriesName, intake.Views(report.Receipts)...)
	return report, err
}

type importing struct {
	tx       *store.Tx
	change   *protocol.Change
	by       access.Rights
	report   *Report
	existing store.Existing
	// counters are those that have taken a document, and taken has the keys of their numbers.
	counters map[series.CounterID]*series.Counter
	taken    map[series.Slot]string
	holes    int64
	// refused is the last duplicate, until it is known whether another row takes its number.
	refused *formerEntry
}

type formerEntry struct {
	Former
	slot  series.Slot
	place int
}

// read refuses what is malformed, and returns the rest in order of number.
func (in *importing) read(identifier document.Identifier, formers []Former) (entries []formerEntry) {
	var keys, uuids []string
	for i, former := range formers {
		slot, err := in.locate(former)
		in.report.Receipts[i].Err = err
		if err == nil {
			former.UUID = cmp.Or(strings.ToLower(former.UUID), identifier.DerivedUUID(in.tx.Series.Name, former.Key))
			entries = append(entries, formerEntry{former, slot, i})
			keys = append(keys, former.Key)
			uuids = append(uuids, former.UUID)
		}
	}
	in.existing = in.tx.Documents().Existing(keys, uuids)
	slices.SortStableFunc(entries, func(a, b formerEntry) int {
		return series.CompareSlots(a.slot, b.slot)
	})
	return entries
}

func (in *importing) locate(former Former) (series.Slot, error) {
	rules, today := in.tx.Series, in.tx.Series.Today(in.tx.Now)
	if err := (document.Submission{Key: former.Key, UUID: former.UUID, Request: series.NumberRequest{Date: former.Date}}).CheckFields(); err != nil {
		return series.Slot{}, err
	}
	slot, printable := rules.Parse(former.Number, cmp.Or(former.Date, today))
	switch {
	case former.Date == "" || former.Date > today:
		return slot, fault.New(fault.Invalid, "issue_date is required, and cannot be after today")
	case !printable || slot.Ordinal > rules.Limit():
		return slot, fault.New(fault.Invalid, "series %s cannot print number %.200q; its numbers look like %s", rules.Name, former.Number, rules.Example(in.tx.Now))
	}
	slot = rules.Slot(slot.Prefix, slot.Ordinal, former.Date)
	if slot.Number != former.Number {
		return slot, fault.New(fault.Invalid, "number %s does not fit issue_date %s", former.Number, former.Date)
	}
	return slot, nil
}

func (in *importing) add(entry formerEntry) intake.Receipt {
	view := in.change.Situation().View
	if d := in.existing.ByKey[entry.Key]; d != nil && d.Number == entry.Number && d.Status.WasIssued() {
		return intake.Receipt{View: view(d)}
	} else if d != nil {
		in.refused = &entry
		return intake.Receipt{View: view(d), Err: fault.New(fault.KeyTaken, "a duplicate: key %q is already %s", d.Key, strings.TrimSpace(string(d.Status)+" "+d.Number))}
	}
	if closed := in.tx.Series.ArchivedBefore; entry.Date < closed {
		return intake.Receipt{Err: fault.New(fault.Invalid, "issue_date %s is before %s, up to which the series has been archived", entry.Date, closed)}
	}
	if in.existing.UUIDs.Taken(entry.UUID, in.tx.Series.Rules, in.by.Series) {
		in.refused = &entry
		return intake.Receipt{Err: fault.New(fault.Invalid, "a duplicate: uuid %s belongs to a document with another key", entry.UUID)}
	}
	counter := in.counter(entry.slot)
	if err := cmp.Or(in.checkFree(entry, counter), in.passHoles(entry.slot, counter)); err != nil {
		return intake.Receipt{Err: err}
	}
	inOrder := entry.slot.Ordinal > counter.Last && entry.Date >= counter.LastDate
	if entry.slot.Ordinal > counter.Last && !inOrder {
		in.note("number %s is dated %s, before a lower number's %s", entry.Number, entry.Date, counter.LastDate)
	}
	counter.Last = max(counter.Last, entry.slot.Ordinal)
	counter.LastDate = max(counter.LastDate, entry.Date)
	d := in.change.Import(in.tx.Documents().NextID(), entry.Key, entry.UUID, entry.slot, inOrder, in.by.Name)
	in.counters[counter.CounterID] = counter
	in.taken[placeOf(entry.slot)] = entry.Key
	in.existing.ByKey[entry.Key] = d
	d.SharesUUID = in.existing.UUIDs.Add(entry.UUID, in.tx.Series.Rules)
	return intake.Receipt{View: view(d), Created: true}
}

// setAsideBelow keeps the number of a refused duplicate from being given out, since the former system has used it.
func (in *importing) setAsideBelow(next series.Slot) {
	entry := in.refused
	if entry == nil || placeOf(entry.slot) == placeOf(next) {
		return
	}
	in.refused = nil
	counter := in.counter(entry.slot)
	const reason = "the former system's document under this number repeats another's key or UUID"
	if entry.slot.Ordinal <= counter.Last {
		if number, _ := in.tx.Numbers().At(entry.slot); number.Holder == series.ByNobody && in.taken[placeOf(entry.slot)] == "" {
			in.recordOutside(entry.slot, reason)
		}
		return
	} else if err := in.passHoles(entry.slot, counter); err != nil {
		in.note("number %s is not set aside, and may be given out: %v", entry.Number, err)
		return
	}
	in.recordOutside(entry.slot, reason)
	counter.Last = entry.slot.Ordinal
	counter.LastDate = max(counter.LastDate, entry.Date)
	in.counters[counter.CounterID] = counter
}

func (in *importing) recordOutside(slot series.Slot, reason string) {
	slot.Date = ""
	in.change.RecordExternal(slot, target.Record{}, document.Act{Actor: in.by.Name, Reason: reason})
}

// placeOf drops a number's spelling, of which an ordinal may have several.
func placeOf(slot series.Slot) series.Slot {
	return series.Slot{CounterID: slot.CounterID, Ordinal: slot.Ordinal}
}

func (in *importing) note(format string, args ...any) {
	in.report.Notes = append(in.report.Notes, fmt.Sprintf(format, args...))
}

func (in *importing) counter(slot series.Slot) *series.Counter {
	if counter := in.counters[slot.CounterID]; counter != nil {
		return counter
	}
	counter := in.tx.Numbers().Counter(slot.CounterID)
	if in.tx.Series.BeginAt(&counter, slot.Ordinal) {
		in.note("%s begins at %s; the numbers before it are not accounted for here", slot.CounterID, slot.Number)
	}
	return &counter
}

func (in *importing) checkFree(entry formerEntry, counter *series.Counter) error {
	if key, taken := in.taken[placeOf(entry.slot)]; taken {
		return fault.New(fault.NumberUsed, "a duplicate: number %s belongs to key %q", entry.Number, key)
	} else if entry.slot.Ordinal > counter.Last {
		return nil
	}
	switch number, stored := in.tx.Numbers().At(entry.slot); {
	case !stored || number.Holder == series.ByNobody:
	case number.Holder == series.ByOutsider && (number.ExternalUUID == "" || number.ExternalUUID == entry.UUID):
	case number.Holder == series.ByDocument:
		holder := cmp.Or(in.tx.Documents().ByID(number.DocumentID), &document.Document{}) // nil if the database has just failed
		if holder.Partial {
			return fault.New(fault.NumberUsed, "a duplicate: number %s belongs to an archived document", entry.Number)
		}
		return fault.New(fault.NumberUsed, "a duplicate: number %s belongs to key %q", entry.Number, holder.Key)
	default:
		return fault.New(fault.NumberUsed, "a duplicate: number %s is already %s", entry.Number, number.Holder)
	}
	return nil
}

// passHoles records the numbers up to a slot as used outside. They are never given out, since the history may be incomplete.
func (in *importing) passHoles(slot series.Slot, counter *series.Counter) error {
	count := slot.Ordinal - counter.Last - 1
	if count <= 0 {
		return nil
	} else if in.holes+count > maxInheritedHoles {
		return fault.New(fault.Invalid, "number %s would leave %d numbers before it without a document; the limit is %d", slot.Number, count, maxInheritedHoles)
	}
	in.holes += count
	spell := func(ordinal int64) series.Slot { return in.tx.Series.Slot(slot.Prefix, ordinal, slot.Date) }
	in.report.Holes = append(in.report.Holes, Hole{spell(counter.Last + 1).Number, spell(slot.Ordinal - 1).Number, count})
	for ordinal := counter.Last + 1; ordinal < slot.Ordinal; ordinal++ {
		in.recordOutside(spell(ordinal), "an inherited hole: the former system's history has no document under this number")
	}
	return nil
}
