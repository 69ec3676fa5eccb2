package engine

import (
	"context"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
)

// act runs a person's action with the whole series locked. A rewind that it notices on the way is committed as a
// halt, and refuses the action.
func (e *Engine) act(ctx context.Context, seriesName string, action func(*store.Tx, *document.Change) error) error {
	change, err := e.change(ctx, seriesName, store.WholeSeries, func(tx *store.Tx, change *document.Change) error {
		if e.rewound(tx, change) {
			return nil
		}
		return action(tx, change)
	})
	if err == nil && change.Halt != "" {
		return fault.New(fault.Halted, "series %s is halted: %s", seriesName, change.Halt)
	}
	return err
}

// Action is a request about one document.
type Action struct {
	Series, Key string
	document.Act
}

// actOn runs a transition on the document with the action's key.
func (e *Engine) actOn(ctx context.Context, a Action, reasonRequired bool, transition func(*store.Tx, *document.Change, *document.Document) error) (*View, error) {
	return e.actFor(ctx, a, reasonRequired, func(tx *store.Tx, change *document.Change) (*document.Document, error) {
		d, err := find(tx, a.Key)
		if err != nil {
			return nil, err
		}
		return d, transition(tx, change, d)
	})
}

func (e *Engine) actFor(ctx context.Context, a Action, reasonRequired bool, action func(*store.Tx, *document.Change) (*document.Document, error)) (view *View, err error) {
	if err := a.Check(reasonRequired); err != nil {
		return nil, err
	}
	err = e.act(ctx, a.Series, func(tx *store.Tx, change *document.Change) error {
		d, err := action(tx, change)
		if err == nil {
			view = &View{Document: d, Series: a.Series, BlockedBy: blockedByState(tx.Series, d)}
		}
		return err
	})
	return view, err
}

// Cancel withdraws a document before its turn. With ahead, an unknown key is cancelled before it arrives.
func (e *Engine) Cancel(ctx context.Context, a Action, ahead bool) (*View, error) {
	return e.actFor(ctx, a, false, func(tx *store.Tx, change *document.Change) (*document.Document, error) {
		return e.cancel(tx, change, a.Key, a.Act, ahead)
	})
}

func (e *Engine) cancel(tx *store.Tx, change *document.Change, key string, act document.Act, ahead bool) (*document.Document, error) {
	d, err := find(tx, key)
	switch {
	case err == nil:
		return d, change.Cancel(d, act)
	case !ahead:
		return nil, err
	case document.CheckKey(key) != nil:
		return nil, document.CheckKey(key)
	}
	uuid := e.identifier.DerivedUUID(tx.Series.Name, key)
	existing := tx.Existing(nil, []string{uuid})
	if existing.UUIDTaken[uuid] {
		return nil, fault.New(fault.Invalid, "key %q cannot be cancelled ahead, since the UUID that it would get belongs to another document", key)
	} else if external, lost := existing.External[uuid]; lost {
		return nil, fault.New(fault.AlreadyNumbered, "the target has key %q as number %s; submit it again to bring it back, then revoke it", key, external.Number)
	}
	return change.CancelAhead(tx.NextID(), key, uuid, act)
}

// Retry sends a held document again.
func (e *Engine) Retry(ctx context.Context, a Action) (*View, error) {
	return e.actOn(ctx, a, false, func(_ *store.Tx, c *document.Change, d *document.Document) error { return c.Retry(d, a.Act) })
}

// Void gives up a held document and its number.
func (e *Engine) Void(ctx context.Context, a Action, force bool) (*View, error) {
	return e.actOn(ctx, a, true, func(_ *store.Tx, c *document.Change, d *document.Document) error { return c.Void(d, a.Act, force) })
}

// Release frees a held document's number for another.
func (e *Engine) Release(ctx context.Context, a Action) (*View, error) {
	return e.actOn(ctx, a, true, func(_ *store.Tx, c *document.Change, d *document.Document) error { return c.Release(d, a.Act) })
}

// Confirm issues a held document on a person's word.
func (e *Engine) Confirm(ctx context.Context, a Action) (*View, error) {
	return e.actOn(ctx, a, true, func(_ *store.Tx, c *document.Change, d *document.Document) error { return c.Confirm(d, a.Act) })
}

// Revoke withdraws an issued document.
func (e *Engine) Revoke(ctx context.Context, a Action) (*View, error) {
	return e.actOn(ctx, a, true, func(tx *store.Tx, c *document.Change, d *document.Document) error {
		return c.Revoke(d, tx.Notes(d.ID)[d.ID], a.Act)
	})
}

// RetryAll retries every held document that can be, and counts those and the others.
func (e *Engine) RetryAll(ctx context.Context, seriesName string, act document.Act) (retried, skipped int, err error) {
	if err := act.Check(false); err != nil {
		return 0, 0, err
	}
	listing := store.Listing{Status: document.Held, Limit: maxBatch}
	for {
		var held []*document.Document
		var done int
		if err := e.act(ctx, seriesName, func(tx *store.Tx, change *document.Change) error {
			if err := change.RequireTrusted(); err != nil {
				return err
			}
			held = tx.List(listing)
			for _, d := range held {
				_ = change.Retry(d, act) // one that cannot be retried stays held, and is counted
			}
			done = len(change.Documents)
			return nil
		}); err != nil {
			return retried, skipped, err
		}
		if retried, skipped = retried+done, skipped+len(held)-done; len(held) < listing.Limit {
			return retried, skipped, nil
		}
		listing.AfterID = held[len(held)-1].ID
	}
}

// VoidNumber gives up a released number that no document has taken.
func (e *Engine) VoidNumber(ctx context.Context, seriesName, number string, act document.Act) error {
	if err := act.Check(true); err != nil {
		return err
	}
	return e.act(ctx, seriesName, func(tx *store.Tx, change *document.Change) error {
		var stored series.Number
		found := false
		if document.CheckKey(number) == nil {
			stored, found = tx.Number(number)
		}
		if !found {
			return fault.New(fault.NotFound, "series %s has not given number %.200q", seriesName, number)
		}
		return change.VoidReleased(stored, tx.Counter(stored.CounterID).Last, act)
	})
}
