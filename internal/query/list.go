package query

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/target"
)

// Filter selects by what the database holds encrypted, or cannot order by. An empty field selects all.
type Filter struct {
	Dates
	Kind     series.Kind
	Type     string
	Delivery target.Stage
}

// Dates are the first and the last issue date. Either may be empty.
type Dates struct{ From, To string }

// Check refuses what is no date, and a first after the last.
func (d Dates) Check() error {
	if d.From != "" && !series.ValidDate(d.From) || d.To != "" && (!series.ValidDate(d.To) || d.To < d.From) {
		return fault.New(fault.Invalid, "from and to must be dates written YYYY-MM-DD, in that order")
	}
	return nil
}

func (d Dates) last() string { return cmp.Or(d.To, "9999-12-31") }

// Has reports whether a date is among them.
func (d Dates) Has(date string) bool { return date >= d.From && date <= d.last() }

func (f Filter) passes(d *document.Document, rules *series.Rules) bool {
	shown := d.Snapshot()
	return (f.Dates == Dates{} || d.Numbered() && f.Has(d.Date)) &&
		(f.Kind == "" || f.Kind == cmp.Or(shown.Kind, rules.KindOf(d.Prefix))) &&
		(f.Type == "" || strings.EqualFold(f.Type, shown.Type)) &&
		(f.Delivery == "" || f.Delivery == d.Delivery.Stage)
}

// maxExamined bounds the time that one page of a filtered list takes.
const maxExamined = 50_000

// List returns a page of documents, and the one that the next page comes after, or nil. With a filter the page may be
// short, or empty, although another follows.
func (s *Service) List(ctx context.Context, seriesName string, listing store.Listing, filter Filter) (views []*protocol.View, last *document.Document, err error) {
	if err := filter.Check(); err != nil {
		return nil, nil, err
	}
	limit := listing.Limit
	listing.Limit++
	for examined := 0; examined < maxExamined; examined += listing.Limit {
		var page []*document.Document
		err := s.Runner.Show(ctx, seriesName, func(tx *store.Tx) error {
			if examined == 0 && filter.Dates != (Dates{}) {
				narrow(tx, &listing, filter.Dates)
			}
			page = tx.Documents().List(listing)
			passed := slices.DeleteFunc(slices.Clone(page), func(d *document.Document) bool { return !filter.passes(d, tx.Series.Rules) })
			views = append(views, s.Dispatcher.Explain(tx, passed[:min(len(passed), limit+1-len(views))]...)...)
			return nil
		})
		switch {
		case err != nil:
			return nil, nil, err
		case len(views) > limit:
			return views[:limit], views[limit-1].Document, nil
		case len(page) < listing.Limit || listing.Number != "":
			return views, nil, nil
		}
		last = page[len(page)-1]
		listing.AfterID, listing.AfterSlot, listing.Limit = last.ID, last.Slot, max(listing.Limit, pageSize)
	}
	return views, last, nil
}

// narrow passes over the documents that lie outside the dates, as far as an index can tell.
func narrow(tx *store.Tx, listing *store.Listing, dates Dates) {
	if !listing.ByNumber {
		listing.Within = tx.Numbers().DatedIDs(dates.From, dates.last())
		return
	}
	spans := tx.Numbers().Dated(dates.From, dates.last())
	if len(spans) > 0 && listing.AfterSlot == (series.Slot{}) {
		first := slices.MinFunc(spans, func(a, b store.Span) int {
			return cmp.Or(cmp.Compare(a.Prefix, b.Prefix), cmp.Compare(a.Period, b.Period))
		})
		listing.AfterSlot = series.Slot{CounterID: first.CounterID, Ordinal: first.From - 1}
	}
}
