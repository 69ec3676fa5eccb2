package engine

import (
	"context"
	"slices"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
)

// upkeepPage keeps the locks of erasing and indexing short.
const upkeepPage = 200

func (e *Engine) searchToken(seriesName string, term series.Term) []byte {
	const tokenBytes = 16
	return e.store.Keyring.Hash([]byte(term.Text), "search", seriesName, term.Field)[:tokenBytes]
}

func (e *Engine) searchTokens(rules *series.Rules, payload []byte) (tokens [][]byte) {
	for _, term := range rules.Terms(payload) {
		tokens = append(tokens, e.searchToken(rules.Name, term))
	}
	return tokens
}

// Search returns a page of the documents whose current payload has a value at a searchable field.
func (e *Engine) Search(ctx context.Context, seriesName string, term series.Term, afterID int64, limit int) (views []*View, err error) {
	err = e.read(ctx, seriesName, func(tx *store.Tx) error {
		switch {
		case !slices.Contains(tx.Series.Searchable, term.Field):
			return fault.New(fault.Invalid, "field must be one of the series' searchable fields, %q", tx.Series.Searchable)
		case tx.Series.IndexedTo != 0:
			return fault.New(fault.Unavailable, "older documents are still being indexed after a change of settings, so a search could miss some; repeat it shortly")
		}
		views = e.explain(tx, tx.Search(e.searchToken(seriesName, term), afterID, limit))
		return nil
	})
	return views, err
}

// Erase removes a final document's payloads, its search entries and the target's messages about it.
func (e *Engine) Erase(ctx context.Context, a Action) (*View, error) {
	return e.actOn(ctx, a, false, func(tx *store.Tx, c *document.Change, d *document.Document) error {
		return c.Erase(d, tx.Notes(d.ID)[d.ID], a.Act)
	})
}

// indexPage applies searchable and retain_payloads to documents from before they changed.
func (e *Engine) indexPage(tx *store.Tx) error {
	if tx.Series.IndexedTo == 0 {
		return nil
	}
	page := tx.List(store.Listing{AfterID: tx.Series.IndexedTo, Limit: upkeepPage})
	var ids []int64
	keys, current, tokens := map[int64]string{}, map[store.RevisionID]bool{}, map[int64][][]byte{}
	for _, d := range page {
		ids, keys[d.ID], current[store.RevisionID{DocumentID: d.ID, Revision: d.Revision}] = append(ids, d.ID), d.Key, true
	}
	if len(tx.Series.Searchable) > 0 {
		tx.EachPayload(keys, func(id store.RevisionID, payload []byte) {
			if current[id] {
				tokens[id.DocumentID] = e.searchTokens(tx.Series.Rules, payload)
			}
		})
	}
	tx.Index(ids, tokens)
	tx.Unretain(ids)
	tx.Retain(page)
	if len(page) < upkeepPage {
		tx.SaveIndexedTo(0)
	} else {
		tx.SaveIndexedTo(ids[len(ids)-1])
	}
	return nil
}

func erasePage(tx *store.Tx, change *document.Change) error {
	if change.Diverged {
		return nil
	}
	ids := tx.Outlived(tx.Series, upkeepPage)
	notes := tx.Notes(ids...)
	for _, d := range tx.Documents(ids) {
		_ = change.Erase(d, notes[d.ID], document.Act{}) // one that has come back to life is noted again when it ends
	}
	tx.Unretain(ids)
	return nil
}
