package engine

import (
	"cmp"
	"context"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
)

const (
	maxCells = 1000
	// maxExact is the widest view whose every row is read.
	maxExact = 10_000
)

// Fate is what became of a number, as the map tells it.
type Fate int

// The fates, from worst to best.
const (
	fateMissing Fate = iota
	fateHeld
	fateReleased
	fateOpen
	fateVoided
	fateExternal
	fateRevoked
	fateIssued
	fateCount
)

func (f Fate) String() string {
	return [fateCount]string{"missing", "held", "released", "open", "voided", "external", "revoked", "issued"}[f]
}

func fateOf(c store.Ownership) Fate {
	switch {
	case c.Holder == series.ByNobody:
		return fateReleased
	case c.Holder == series.ByOutsider:
		return fateExternal
	case c.Holder == series.Voided || c.Status == document.Voided:
		return fateVoided
	case c.Status == document.Held:
		return fateHeld
	case c.Holder == series.Unclaimed || c.Status.Open():
		return fateOpen
	case c.Status == document.Revoked:
		return fateRevoked
	case c.Status == document.Issued || c.Status == document.Revoking:
		return fateIssued
	default:
		return fateMissing
	}
}

// Cell is the ordinals First to Last.
type Cell struct {
	First, Last int64
	// Counts is indexed by Fate.
	Counts [fateCount]int64
	// Number is set in a map whose Step is 1.
	Number string
}

// Worst is the worst fate in the cell.
func (c *Cell) Worst() Fate {
	worst := fateMissing
	for worst < fateIssued && c.Counts[worst] == 0 {
		worst++
	}
	return worst
}

// NumberMap says what became of a run of numbers.
type NumberMap struct {
	Series  *store.Series
	Counter series.Counter
	Step    int64
	// Exact means that every row was read, so that a missing one shows.
	Exact bool
	Cells []Cell
}

// Map divides the part of a span that its counter has given into cells. A To of 0 is the counter's last.
func (e *Engine) Map(ctx context.Context, seriesName string, span store.Span) (m NumberMap, err error) {
	if span.To != 0 && span.To < span.From {
		return m, fault.New(fault.Invalid, "to is %d, which is below from", span.To)
	}
	err = e.read(ctx, seriesName, func(tx *store.Tx) error {
		m = NumberMap{Series: tx.Series, Step: 1, Exact: true}
		if storable(span.CounterID) {
			m.Counter = tx.Counter(span.CounterID)
		}
		if m.Counter.Last == 0 {
			return fault.New(fault.NotFound, "series %s has given no number with prefix %.50q in period %.50q", seriesName, span.Prefix, span.Period)
		}
		span.From, span.To = max(span.From, m.Counter.First), min(cmp.Or(span.To, m.Counter.Last), m.Counter.Last)
		if span.From <= span.To {
			m.divide(span)
			m.fill(tx, span)
		}
		return nil
	})
	return m, err
}

// storable keeps from the database what it would refuse as text.
func storable(id series.CounterID) bool { return document.CheckKey(id.Period+"/"+id.Prefix) == nil }

func (m *NumberMap) block(ordinal int64) int64 { return (ordinal - 1) / m.Step }

func (m *NumberMap) divide(span store.Span) {
	for m.block(span.To)-m.block(span.From) >= maxCells {
		m.Step *= 10
	}
	for block := m.block(span.From); block <= m.block(span.To); block++ {
		below := block * m.Step
		m.Cells = append(m.Cells, Cell{First: max(below+1, span.From), Last: below + min(m.Step, span.To-below)})
	}
}

func (m *NumberMap) fill(tx *store.Tx, span store.Span) {
	firstBlock, unread := m.block(span.From), fateMissing
	if m.Exact = span.To-span.From < maxExact; m.Exact {
		tx.EachNumber(span, func(ordinal int64, number string, ownership store.Ownership) {
			cell := &m.Cells[m.block(ordinal)-firstBlock]
			if cell.Counts[fateOf(ownership)]++; m.Step == 1 {
				cell.Number = number
			}
		})
	} else {
		unread = fateIssued
		for _, tally := range tx.UnusualNumbers(span, m.Step) {
			m.Cells[tally.Block-firstBlock].Counts[fateOf(tally.Ownership)] += tally.Count
		}
	}
	for i := range m.Cells {
		cell := &m.Cells[i]
		rest := cell.Last - cell.First + 1
		for _, count := range cell.Counts {
			rest -= count
		}
		if cell.Counts[unread] += rest; m.Step == 1 && cell.Number == "" {
			cell.Number = tx.Series.Spell(m.Counter, cell.First)
		}
	}
}

// Counters returns a page of a series' counters, the newest period first. after is nil for the first page.
func (e *Engine) Counters(ctx context.Context, seriesName string, after *series.CounterID, limit int) (s *store.Series, counters []series.Counter, err error) {
	if after != nil && !storable(*after) {
		return nil, nil, errCursor
	}
	err = e.read(ctx, seriesName, func(tx *store.Tx) error {
		s, counters = tx.Series, tx.NewestCounters(after, limit)
		return nil
	})
	return s, counters, err
}

var errCursor = fault.New(fault.Invalid, "after must be the next of an earlier page of this list")

// Released returns a page of the numbers that wait for a taker. after is a number, or empty for the first page.
func (e *Engine) Released(ctx context.Context, seriesName, after string, limit int) (numbers []string, err error) {
	err = e.read(ctx, seriesName, func(tx *store.Tx) error {
		var last series.Number
		if document.CheckKey(after) == nil {
			last, _ = tx.Number(after)
		}
		if last.Number != after {
			return errCursor
		}
		numbers = tx.ReleasedAfter(last.Slot, limit)
		return nil
	})
	return numbers, err
}
