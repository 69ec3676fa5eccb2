package query

import (
	"cmp"
	"context"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/register"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
)

const (
	maxCells = 1000
	// maxExact is the widest view whose every row is read.
	maxExact = 10_000
)

// Cell is the ordinals First to Last.
type Cell struct {
	First, Last int64
	// Counts is indexed by Fate.
	Counts [register.FateCount]int64
	// Number is set in a map whose Step is 1.
	Number string
}

// Worst is the worst fate in the cell.
func (c *Cell) Worst() register.Fate {
	worst := register.FateMissing
	for worst < register.FateIssued && c.Counts[worst] == 0 {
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
func (s *Service) Map(ctx context.Context, seriesName string, span store.Span) (m NumberMap, err error) {
	if span.To != 0 && span.To < span.From {
		return m, fault.New(fault.Invalid, "to is %d, which is below from", span.To)
	}
	err = s.Runner.Show(ctx, seriesName, func(tx *store.Tx) error {
		m = NumberMap{Series: tx.Series, Step: 1, Exact: true}
		if storable(span.CounterID) {
			m.Counter = tx.Numbers().Counter(span.CounterID)
		}
		if m.Counter.Last == 0 {
			return fault.New(fault.NotFound, "series %s has given no number with prefix %.50q in period %.50q", seriesName, span.Prefix, span.Period)
		}
		span.From = max(span.From, m.Counter.First)
		span.To = min(cmp.Or(span.To, m.Counter.Last), m.Counter.Last)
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
	firstBlock, unread := m.block(span.From), register.FateMissing
	m.Exact = span.To-span.From < maxExact
	if m.Exact {
		tx.Numbers().Each(span, func(ordinal int64, number string, ownership store.Ownership) {
			cell := &m.Cells[m.block(ordinal)-firstBlock]
			cell.Counts[protocol.FateOf(ownership.Holder, ownership.Status)]++
			if m.Step == 1 {
				cell.Number = number
			}
		})
	} else {
		unread = register.FateIssued
		for _, tally := range tx.Numbers().Unusual(span, m.Step) {
			m.Cells[tally.Block-firstBlock].Counts[protocol.FateOf(tally.Holder, tally.Status)] += tally.Count
		}
	}
	for i := range m.Cells {
		cell := &m.Cells[i]
		rest := cell.Last - cell.First + 1
		for _, count := range cell.Counts {
			rest -= count
		}
		cell.Counts[unread] += rest
		if m.Step == 1 && cell.Number == "" {
			cell.Number = tx.Series.Spell(m.Counter, cell.First)
		}
	}
}
