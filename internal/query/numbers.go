package query

import (
	"context"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/register"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/txn"
)

// Entries returns a page of the register.
func (s *Service) Entries(ctx context.Context, seriesName string, after int64, limit int) ([]*register.Entry, error) {
	return txn.Show(ctx, s.Runner, seriesName, func(tx *store.Tx) []*register.Entry { return tx.Register().Entries(after, limit) })
}

// ExportedEntries is Entries for an export, which waits its turn.
func (s *Service) ExportedEntries(ctx context.Context, seriesName string, after int64) ([]*register.Entry, error) {
	return txn.ShowAtLength(ctx, s.Runner, seriesName, func(tx *store.Tx) []*register.Entry { return tx.Register().Entries(after, pageSize) })
}

// Snapshot reads what an export needs besides the entries.
func (s *Service) Snapshot(ctx context.Context, seriesName string) (register.Snapshot, error) {
	return txn.Show(ctx, s.Runner, seriesName, func(tx *store.Tx) register.Snapshot {
		return register.Snapshot{Rules: tx.Series.Rules, Head: tx.Register().Head(), Counters: tx.Numbers().Counters(""), Open: tx.Numbers().Open()}
	})
}

// NumberView says what became of a number.
type NumberView struct {
	series.Slot
	// Fate is FateOpen for a held document too, which says that itself.
	Fate     register.Fate
	Document *protocol.View
	// Voidable means that the number has no document, and may be voided now.
	Voidable bool
	// Acts are the register's entries about the number, but for an ordinary issue.
	Acts []*register.Entry
}

// Number accounts for any number that the series could print.
func (s *Service) Number(ctx context.Context, seriesName, number string) (view NumberView, err error) {
	err = s.Runner.Show(ctx, seriesName, func(tx *store.Tx) error {
		if stored, found := tx.Numbers().ByText(number); found {
			view = s.storedNumber(tx, stored)
			return nil
		}
		slot, printable := tx.Series.Parse(number, tx.Series.Today(tx.Now))
		if !printable {
			return fault.New(fault.NotFound, "series %s cannot print %.200q; its numbers look like %s", seriesName, number, tx.Series.Example(tx.Now))
		}
		slot.Date = ""
		view = NumberView{Slot: slot, Fate: fateWithoutRow(tx, slot), Acts: tx.Register().Acts(number)}
		return nil
	})
	return view, err
}

func fateWithoutRow(tx *store.Tx, slot series.Slot) register.Fate {
	counter := tx.Numbers().Counter(slot.CounterID)
	_, printedWithAnotherDate := tx.Numbers().At(slot)
	switch {
	case slot.Ordinal < counter.First:
		return register.FateInherited
	case slot.Ordinal > counter.Last || printedWithAnotherDate:
		return register.FateUnused
	default:
		return register.FateMissing
	}
}

func (s *Service) storedNumber(tx *store.Tx, number series.Number) NumberView {
	view := NumberView{Slot: number.Slot, Acts: tx.Register().Acts(number.Number)}
	var status document.Status
	if number.Holder != series.ByDocument {
		view.Voidable = s.Runner.Situation(tx).CheckVoidNumber(number, tx.Numbers().Counter(number.CounterID).Last) == nil
	} else if d := tx.Documents().ByID(number.DocumentID); d != nil {
		status = d.Status
		view.Document = s.Dispatcher.Explain(tx, d)[0]
	}
	view.Fate = protocol.FateOf(number.Holder, status)
	if view.Fate == register.FateHeld {
		view.Fate = register.FateOpen
	}
	return view
}

var errCursor = fault.New(fault.Invalid, "after must be the value of next in an earlier page of this list")

// Counters returns a page of a series' counters, the newest period first. after is nil for the first page.
func (s *Service) Counters(ctx context.Context, seriesName string, after *series.CounterID, limit int) (stored *store.Series, counters []series.Counter, err error) {
	if after != nil && !storable(*after) {
		return nil, nil, errCursor
	}
	err = s.Runner.Show(ctx, seriesName, func(tx *store.Tx) error {
		stored = tx.Series
		counters = tx.Numbers().NewestCounters(after, limit)
		return nil
	})
	return stored, counters, err
}

// Released returns a page of the numbers that wait for a taker. after is a number, or empty for the first page.
func (s *Service) Released(ctx context.Context, seriesName, after string, limit int) (numbers []string, err error) {
	err = s.Runner.Show(ctx, seriesName, func(tx *store.Tx) error {
		last, _ := tx.Numbers().ByText(after)
		if last.Number != after {
			return errCursor
		}
		numbers = tx.Numbers().ReleasedAfter(last.Slot, limit)
		return nil
	})
	return numbers, err
}
