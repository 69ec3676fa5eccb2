package query

import (
	"cmp"
	"context"
	"iter"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/txn"
)

const pageSize = 1024

// Dated lists the numbered documents with an issue date from one day to another, in order of number. Either may be
// empty. It reads page by page, so that a slow reader holds no transaction open.
func (s *Service) Dated(ctx context.Context, seriesName, from, to string) (iter.Seq2[*document.Document, error], error) {
	dates := Dates{from, to}
	if err := cmp.Or(dates.Check(), txn.CheckName(seriesName)); err != nil {
		return nil, err
	}
	to = dates.last()
	spans, err := txn.ShowAtLength(ctx, s.Runner, seriesName, func(tx *store.Tx) []store.Span { return tx.Numbers().Dated(from, to) })
	return func(yield func(*document.Document, error) bool) {
		for _, span := range spans {
			for d, err := range s.documentsIn(ctx, seriesName, span) {
				if err != nil {
					yield(nil, err)
					return
				}
				// A former system's dates need not follow its numbers.
				if dates.Has(d.Date) && !yield(d, nil) {
					return
				}
			}
		}
	}, err
}

func (s *Service) documentsIn(ctx context.Context, seriesName string, span store.Span) iter.Seq2[*document.Document, error] {
	return func(yield func(*document.Document, error) bool) {
		for after := (series.Slot{CounterID: span.CounterID, Ordinal: span.From - 1}); after.Ordinal < span.To; {
			listing := store.Listing{ByNumber: true, AfterSlot: after, Limit: int(min(pageSize, span.To-after.Ordinal))}
			page, err := txn.ShowAtLength(ctx, s.Runner, seriesName, func(tx *store.Tx) []*document.Document { return tx.Documents().List(listing) })
			if err != nil {
				yield(nil, err)
			}
			if len(page) == 0 || err != nil {
				return
			}
			for _, d := range page {
				after = d.Slot
				if d.CounterID != span.CounterID || !yield(d, nil) {
					return
				}
			}
		}
	}
}
