package query

import (
	"cmp"
	"context"
	"iter"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/txn"
)

const pageSize = 1024

// Dated lists the numbered documents with an issue date from one day to another, in order of number. Either may be
// empty. It reads page by page, so that a slow reader holds no transaction open.
func (s *Service) Dated(ctx context.Context, seriesName, from, to string) (iter.Seq2[*document.Document, error], error) {
	if from != "" && !series.ValidDate(from) || to != "" && (!series.ValidDate(to) || to < from) {
		return nil, fault.New(fault.Invalid, "from and to must be dates written YYYY-MM-DD, in that order")
	}
	var counters []series.Counter
	err := s.Runner.Show(ctx, seriesName, func(tx *store.Tx) error {
		for _, counter := range tx.Numbers().Counters("") {
			if (from == "" || counter.Period >= tx.Series.Period(from)) && (to == "" || counter.Period <= tx.Series.Period(to)) {
				counters = append(counters, counter)
			}
		}
		return nil
	})
	return func(yield func(*document.Document, error) bool) {
		for _, counter := range counters {
			for d, err := range s.documentsOf(ctx, seriesName, counter.CounterID) {
				if err != nil {
					yield(nil, err)
					return
				}
				if d.Date >= from && d.Date <= cmp.Or(to, d.Date) && !yield(d, nil) {
					return
				}
			}
		}
	}, err
}

func (s *Service) documentsOf(ctx context.Context, seriesName string, counter series.CounterID) iter.Seq2[*document.Document, error] {
	return func(yield func(*document.Document, error) bool) {
		for listing := (store.Listing{ByNumber: true, AfterSlot: series.Slot{CounterID: counter}, Limit: pageSize}); ; {
			page, err := txn.Show(ctx, s.Runner, seriesName, func(tx *store.Tx) []*document.Document { return tx.Documents().List(listing) })
			if err != nil {
				yield(nil, err)
				return
			}
			if len(page) == 0 {
				return
			}
			for _, d := range page {
				listing.AfterSlot = d.Slot
				if d.CounterID != counter || !yield(d, nil) {
					return
				}
			}
		}
	}
}
