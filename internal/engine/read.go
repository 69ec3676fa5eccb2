package engine

import (
	"context"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/register"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
)

// View is a document as users see it. It must not be changed.
type View struct {
	*document.Document
	Series    string
	BlockedBy string
}

// find returns the document with the key, or a not_found error.
func find(tx *store.Tx, key string) (*document.Document, error) {
	if document.CheckKey(key) == nil {
		if d := tx.ByKey(key); d != nil {
			return d, nil
		}
	}
	return nil, fault.New(fault.NotFound, "series %s has no document with key %.200q", tx.Series.Name, key)
}

func (e *Engine) readDocument(ctx context.Context, seriesName, key string, look func(*store.Tx, *document.Document) error) error {
	return e.read(ctx, seriesName, func(tx *store.Tx) error {
		d, err := find(tx, key)
		if err != nil {
			return err
		}
		return look(tx, d)
	})
}

// Get returns one document.
func (e *Engine) Get(ctx context.Context, seriesName, key string) (view *View, err error) {
	err = e.readDocument(ctx, seriesName, key, func(tx *store.Tx, d *document.Document) error {
		view = e.explain(tx, []*document.Document{d})[0]
		return nil
	})
	return view, err
}

// GetMany returns the documents that have the keys, in that order. Unknown keys are left out.
func (e *Engine) GetMany(ctx context.Context, seriesName string, keys []string) (views []*View, err error) {
	for i, key := range keys {
		if err := document.CheckKey(key); err != nil {
			return nil, fault.New(fault.Invalid, "keys[%d]: %v", i, err)
		}
	}
	err = e.read(ctx, seriesName, func(tx *store.Tx) error {
		byKey := tx.ByKeys(keys)
		var found []*document.Document
		for _, key := range keys {
			if d := byKey[key]; d != nil {
				found = append(found, d)
			}
		}
		views = e.explain(tx, found)
		return nil
	})
	return views, err
}

// List returns a page of documents.
func (e *Engine) List(ctx context.Context, seriesName string, listing store.Listing) (views []*View, err error) {
	err = e.read(ctx, seriesName, func(tx *store.Tx) error {
		views = e.explain(tx, tx.List(listing))
		return nil
	})
	return views, err
}

// History returns every attempt at a document, and every action on it.
func (e *Engine) History(ctx context.Context, seriesName, key string) (history []document.Note, err error) {
	err = e.readDocument(ctx, seriesName, key, func(tx *store.Tx, d *document.Document) error {
		history = d.History(tx.Notes(d.ID)[d.ID])
		return nil
	})
	return history, err
}

// Entries returns a page of the register.
func (e *Engine) Entries(ctx context.Context, seriesName string, after int64, limit int) (entries []*register.Entry, err error) {
	err = e.read(ctx, seriesName, func(tx *store.Tx) error {
		entries = tx.Entries(after, limit)
		return nil
	})
	return entries, err
}

// Whereabouts answers "where is this number?".
type Whereabouts struct {
	series.Slot
	// Fate is issued, revoked, voided, external, open, released, unused, inherited or missing.
	Fate     string
	Document *View
	// Acts are the register's entries about the number, but for an ordinary issue.
	Acts []*register.Entry
}

// Where accounts for any number that the series could print.
func (e *Engine) Where(ctx context.Context, seriesName, number string) (where Whereabouts, err error) {
	err = e.read(ctx, seriesName, func(tx *store.Tx) error {
		today := tx.Series.Today(tx.Now)
		if document.CheckKey(number) == nil {
			if stored, found := tx.Number(number); found {
				where = e.locate(tx, stored)
				return nil
			}
		}
		slot, printable := tx.Series.Parse(number, today)
		if !printable {
			return fault.New(fault.NotFound, "series %s cannot print %.200q; its numbers look like %s",
				seriesName, number, tx.Series.Example(tx.Now))
		}
		slot.Date = ""
		where = Whereabouts{Slot: slot, Fate: "missing", Acts: tx.Acts(number)}
		// The ordinal may have been printed with another date.
		_, otherSpelling := tx.NumberAt(slot)
		if counter := tx.Counter(slot.CounterID); slot.Ordinal < counter.First {
			where.Fate = "inherited"
		} else if slot.Ordinal > counter.Last || otherSpelling {
			where.Fate = "unused"
		}
		return nil
	})
	return where, err
}

func (e *Engine) locate(tx *store.Tx, number series.Number) Whereabouts {
	where := Whereabouts{Slot: number.Slot, Fate: string(number.Holder), Acts: tx.Acts(number.Number)}
	if number.Holder == series.Unclaimed {
		where.Fate = "open"
	}
	if number.Holder != series.ByDocument {
		return where
	}
	d := tx.Document(number.DocumentID)
	switch {
	case d == nil:
		where.Fate = "missing"
		return where
	case d.Status.Open():
		where.Fate = "open"
	default:
		where.Fate = string(kindOf(d.Status))
	}
	where.Document = e.explain(tx, []*document.Document{d})[0]
	return where
}

// kindOf is the register's last word on a document that has a number and a verdict.
func kindOf(status document.Status) register.Kind {
	switch status {
	case document.Voided:
		return register.Voided
	case document.Revoked:
		return register.Revoked
	default:
		return register.Issued
	}
}
