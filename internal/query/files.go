package query

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/format"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/txn"
)

const (
	// filesPage is small, since each document may have megabytes.
	filesPage = 32
	// maxBundled bounds a node's memory, in which a zip's directory stays until its end.
	maxBundled = 500_000
)

// Bundled is Dated, but without dates it yields every document, in order of arrival.
func (s *Service) Bundled(ctx context.Context, seriesName, from, to string) (iter.Seq2[*document.Document, error], error) {
	dates := Dates{from, to}
	if err := cmp.Or(dates.Check(), txn.CheckName(seriesName)); err != nil {
		return nil, err
	}
	count, err := txn.ShowAtLength(ctx, s.Runner, seriesName, func(tx *store.Tx) (count int64) {
		if from+to == "" {
			return tx.Audit().Arrived()
		}
		for _, span := range tx.Numbers().Dated(from, dates.last()) {
			count += span.To - span.From + 1
		}
		return count
	})
	switch isOneDay := from != "" && from == to; {
	case err != nil:
		return nil, err
	case count > maxBundled && !isOneDay:
		return nil, fault.New(fault.Invalid, "the bundle would have %d documents, and the limit is %d; export shorter periods, with from and to", count, maxBundled)
	case from+to == "":
		return s.byArrival(ctx, seriesName), nil
	}
	return s.Dated(ctx, seriesName, from, to)
}

// Files yields a series' documents with their content.
func (s *Service) Files(ctx context.Context, seriesName string, documents iter.Seq2[*document.Document, error]) iter.Seq2[document.Files, error] {
	return func(yield func(document.Files, error) bool) {
		var page []int64
		flush := func() bool {
			all, err := txn.ShowAtLength(ctx, s.Runner, seriesName, func(tx *store.Tx) []document.Files { return filesOf(tx, page) })
			page = page[:0]
			if err != nil {
				yield(document.Files{}, err)
			}
			return err == nil && !slices.ContainsFunc(all, func(files document.Files) bool { return !yield(files, nil) })
		}
		for d, err := range documents {
			if err != nil {
				yield(document.Files{}, err)
				return
			}
			if page = append(page, d.ID); len(page) == filesPage && !flush() {
				return
			}
		}
		flush()
	}
}

func (s *Service) byArrival(ctx context.Context, seriesName string) iter.Seq2[*document.Document, error] {
	return func(yield func(*document.Document, error) bool) {
		for listing := (store.Listing{Limit: pageSize}); ; {
			page, err := txn.ShowAtLength(ctx, s.Runner, seriesName, func(tx *store.Tx) []*document.Document { return tx.Documents().List(listing) })
			if err != nil {
				yield(nil, err)
			}
			if err != nil || len(page) == 0 || slices.ContainsFunc(page, func(d *document.Document) bool { return !yield(d, nil) }) {
				return
			}
			listing.AfterID = page[len(page)-1].ID
		}
	}
}

// filesOf loads the documents again, since one may have been archived or erased since it was listed. It notes on a document
// that its content is damaged, which then fails no other.
func filesOf(tx *store.Tx, ids []int64) []document.Files {
	page := tx.Documents().ByIDs(ids)
	all := make([]document.Files, len(page))
	file, isFile := format.FileOf(tx.Series.Rules)
	for i, d := range page {
		all[i].Document = d
		if d.Damage != "" || d.Erased || d.Revision == 0 {
			continue
		}
		content, err := tx.Documents().Content(d)
		all[i].Payload = content.Payload
		if err == nil && isFile && d.Numbered() && d.Date != "" && content.Form != nil {
			all[i].XML, _, err = file.Stamp(content.Form, d.Number, d.Date, d.IssueTime)
		}
		if err != nil {
			d.Damage = err.Error()
		}
	}
	return all
}
