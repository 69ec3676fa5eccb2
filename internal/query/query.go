// Package query answers questions about documents, numbers and series. It changes nothing.
package query

import (
	"context"
	"slices"

	"github.com/gapless/gapless/internal/dispatch"
	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/intake"
	"github.com/gapless/gapless/internal/outbound"
	"github.com/gapless/gapless/internal/prepare"
	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/txn"
)

// Service is safe for concurrent use.
type Service struct {
	Runner     *txn.Runner
	Targets    *outbound.Targets
	Dispatcher *dispatch.Dispatcher
	Identifier document.Identifier
	Checker    *intake.Checker
	Preparer   *prepare.Service
	Waiters    *Waiters
}

func (s *Service) readDocument(ctx context.Context, seriesName, key string, look func(*store.Tx, *document.Document) error) error {
	return s.Runner.Show(ctx, seriesName, func(tx *store.Tx) error {
		d, err := tx.Documents().ByKey(key)
		if err != nil {
			return err
		}
		if d.Damage != "" {
			return fault.New(fault.Internal, "%s", d.Damage)
		}
		return look(tx, d)
	})
}

// Get returns one document.
func (s *Service) Get(ctx context.Context, seriesName, key string) (view *protocol.View, err error) {
	err = s.readDocument(ctx, seriesName, key, func(tx *store.Tx, d *document.Document) error {
		view = s.Dispatcher.Explain(tx, d)[0]
		return nil
	})
	return view, err
}

// GetMany returns the documents that have the keys, in that order. Unknown keys are left out.
func (s *Service) GetMany(ctx context.Context, seriesName string, keys []string) ([]*protocol.View, error) {
	for i, key := range keys {
		if err := document.CheckKey(key); err != nil {
			return nil, fault.New(fault.Invalid, "keys[%d]: %v", i, err)
		}
	}
	return txn.Show(ctx, s.Runner, seriesName, func(tx *store.Tx) []*protocol.View {
		byKey := tx.Documents().ByKeys(keys)
		var found []*document.Document
		for _, key := range keys {
			if d := byKey[key]; d != nil {
				found = append(found, d)
			}
		}
		return s.Dispatcher.Explain(tx, found...)
	})
}

// Search returns a page of the documents whose current payload has a value at a searchable field.
func (s *Service) Search(ctx context.Context, seriesName string, term series.Term, afterID int64, limit int) (views []*protocol.View, err error) {
	err = s.Runner.Show(ctx, seriesName, func(tx *store.Tx) error {
		switch {
		case !slices.Contains(tx.Series.Searchable, term.Field):
			return fault.New(fault.Invalid, "field must be one of the series' searchable fields, %q", tx.Series.Searchable)
		case tx.Series.IndexedTo != 0:
			return fault.New(fault.Unavailable, "older documents are still being indexed after a change of settings, so a search could miss some; repeat it shortly")
		}
		views = s.Dispatcher.Explain(tx, tx.Privacy().Search(s.Identifier.SearchToken(seriesName, term), afterID, limit)...)
		return nil
	})
	return views, err
}

// History returns every attempt at a document, and every action on it.
func (s *Service) History(ctx context.Context, seriesName, key string) (history []document.Note, err error) {
	err = s.readDocument(ctx, seriesName, key, func(tx *store.Tx, d *document.Document) error {
		history = d.History(tx.Documents().Notes(d.ID)[d.ID])
		return nil
	})
	return history, err
}
