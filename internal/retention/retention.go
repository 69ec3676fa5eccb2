// Package retention erases payloads that have outlived retain_payloads, and applies a change of that setting or of
// searchable to older documents.
package retention

import (
	"context"
	"log/slog"
	"time"

	"github.com/gapless/gapless/internal/archive"
	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/txn"
	"github.com/gapless/gapless/internal/worker"
)

const (
	interval      = 500 * time.Millisecond
	restPerSeries = 10 * time.Millisecond
	// pageSize keeps the locks short.
	pageSize = 200
)

// Service is safe for concurrent use.
type Service struct {
	Runner     *txn.Runner
	Identifier document.Identifier
	Env        worker.Env
	Log        *slog.Logger

	attempts archive.Attempts
}

// Worker does a page of each series at each step.
func (s *Service) Worker() worker.Worker { return worker.Worker{Name: "retention", Step: s.step} }

// Failures lists the series whose archived documents the worker cannot read.
func (s *Service) Failures() []store.Failure { return s.attempts.Failures() }

func (s *Service) step(ctx context.Context) time.Duration {
	began := s.Env.Now()
	var due []*store.Series
	var visited int
	var now time.Time
	if s.Runner.Read(ctx, "", func(tx *store.Tx) error {
		all := tx.Catalog().WithUpkeep()
		due, visited, now = seriesWithWork(tx, all), len(all), tx.Now
		return nil
	}) != nil {
		return interval // the dispatcher's poll reports a database that fails
	}
	defer s.attempts.EndStep()
	progress := false
	for _, one := range due {
		page, readable := s.page, one.ArchivedBefore == "" || s.tryArchive(ctx, now, one.Name)
		if !readable {
			page = eraseOutlived // of the documents that are in the database
		}
		change, err := s.Runner.TryChange(ctx, one.Name, store.WholeSeries, page)
		progress = progress || err == nil && (readable || len(change.Erased) > 0)
		if err != nil && fault.CodeOf(err) != fault.Unavailable {
			s.Log.Warn("indexing or erasing failed, and will be tried again", "series", one.Name, "error", err)
		}
	}
	if !progress {
		return max(interval, time.Duration(visited)*restPerSeries)
	}
	// A long job leaves the locks to others for most of the time.
	return min(interval, 2*s.Env.Now().Sub(began))
}

func seriesWithWork(tx *store.Tx, all []*store.Series) (due []*store.Series) {
	for _, s := range all {
		if s.Damage != nil || s.State == series.Damaged {
			continue
		}
		if s.IndexedTo != 0 || !s.State.NeedsReconcile() && len(tx.For(s).Privacy().Outlived(1)) > 0 {
			due = append(due, s)
		}
	}
	return due
}

// tryArchive reads the next page where no lock is held, since the archive may hang.
func (s *Service) tryArchive(ctx context.Context, now time.Time, seriesName string) (readable bool) {
	return s.attempts.Try(ctx, s.Log, now, archive.Attempt{Series: seriesName, Consequence: "archived documents are neither indexed nor erased", Work: func() error {
		_, err := txn.Get(ctx, s.Runner, seriesName, nextPage)
		return err
	}})
}

// nextPage loads the documents that are to be indexed next, or else those that are to be erased.
func nextPage(tx *store.Tx) []*document.Document {
	tx.ReadsArchive = true
	if tx.Series.IndexedTo != 0 {
		return tx.Documents().List(store.Listing{AfterID: tx.Series.IndexedTo, Limit: pageSize})
	}
	return tx.Documents().ByIDs(tx.Privacy().Outlived(pageSize))
}

func (s *Service) page(tx *store.Tx, change *protocol.Change) error {
	if tx.Series.IndexedTo != 0 {
		s.IndexPage(tx)
		return nil
	}
	tx.ReadsArchive = true // so that archived documents are erased too
	return eraseOutlived(tx, change)
}

func eraseOutlived(tx *store.Tx, change *protocol.Change) error {
	if change.Series.State.NeedsReconcile() {
		return nil
	}
	ids := tx.Privacy().Outlived(pageSize)
	notes := tx.Documents().Notes(ids...)
	for _, d := range tx.Documents().ByIDs(ids) {
		_ = change.Erase(d, notes[d.ID], document.Act{}) // one that has come back to life is noted again when it ends
	}
	tx.Privacy().Unretain(ids)
	return nil
}

// IndexPage applies the series' settings to the next few of its older documents. It needs the WholeSeries lock.
func (s *Service) IndexPage(tx *store.Tx) {
	page := nextPage(tx)
	tx.Privacy().Reindex(page, s.searchTokens(tx, page))
	if len(page) < pageSize {
		tx.Privacy().SaveIndexedTo(0)
	} else {
		tx.Privacy().SaveIndexedTo(page[len(page)-1].ID)
	}
}

// searchTokens returns those of the documents' current payloads, by id.
func (s *Service) searchTokens(tx *store.Tx, page []*document.Document) map[int64][][]byte {
	if len(tx.Series.Searchable) == 0 {
		return nil
	}
	keys := map[int64]string{}
	revisions := map[int64]int{}
	for _, d := range page {
		keys[d.ID] = d.Key
		revisions[d.ID] = d.Revision
	}
	tokens := map[int64][][]byte{}
	tx.Documents().EachPayload(keys, func(id store.RevisionID, payload []byte) {
		if revisions[id.DocumentID] == id.Revision {
			tokens[id.DocumentID] = s.Identifier.SearchTokens(tx.Series.Rules, payload)
		}
	})
	return tokens
}
