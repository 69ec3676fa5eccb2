// Package repair carries out what a person asks for about a document, a number or a series. Package protocol says what is
// allowed.
package repair

import (
	"context"
	"log/slog"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/intake"
	"github.com/gapless/gapless/internal/prepare"
	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/txn"
)

// Service is safe for concurrent use.
type Service struct {
	Runner     *txn.Runner
	Identifier document.Identifier
	Checker    *intake.Checker
	Preparer   *prepare.Service
	Log        *slog.Logger
}

// Request is about one document.
type Request struct {
	Series, Key string
	document.Act
}

// Whether an action needs a reason.
const (
	reasonOptional = false
	reasonRequired = true
)

// transition changes a document that is loaded and locked.
type transition func(*store.Tx, *protocol.Change, *document.Document) error

func (s *Service) actOn(ctx context.Context, r Request, needsReason bool, change transition) (*protocol.View, error) {
	return s.act(ctx, r, needsReason, func(tx *store.Tx, c *protocol.Change) (*document.Document, error) {
		d, err := tx.Documents().ByKey(r.Key)
		if err != nil {
			return nil, err
		}
		return d, change(tx, c, d)
	})
}

func (s *Service) act(ctx context.Context, r Request, needsReason bool, action func(*store.Tx, *protocol.Change) (*document.Document, error)) (view *protocol.View, err error) {
	if err := r.Check(needsReason); err != nil {
		return nil, err
	}
	err = s.Runner.Act(ctx, r.Series, func(tx *store.Tx, c *protocol.Change) error {
		d, err := action(tx, c)
		if err == nil {
			view = c.Situation().View(d)
		}
		return err
	})
	return view, err
}

// plain is for a transition that needs only the document.
func plain(r Request, change func(*protocol.Change, *document.Document, document.Act) error) transition {
	return func(_ *store.Tx, c *protocol.Change, d *document.Document) error { return change(c, d, r.Act) }
}

// withNotes is for one that needs its history too.
func withNotes(r Request, change func(*protocol.Change, *document.Document, []document.Note, document.Act) error) transition {
	return func(tx *store.Tx, c *protocol.Change, d *document.Document) error {
		return change(c, d, tx.Documents().Notes(d.ID)[d.ID], r.Act)
	}
}

// Cancel withdraws a document before its turn. With ahead, an unknown key is cancelled before it arrives.
func (s *Service) Cancel(ctx context.Context, r Request, ahead bool) (*protocol.View, error) {
	return s.act(ctx, r, reasonOptional, func(tx *store.Tx, c *protocol.Change) (*document.Document, error) {
		return s.CancelIn(tx, c, r.Key, r.Act, ahead)
	})
}

// CancelIn is Cancel within a transaction that has the whole series locked.
func (s *Service) CancelIn(tx *store.Tx, c *protocol.Change, key string, act document.Act, ahead bool) (*document.Document, error) {
	d, err := tx.Documents().ByKey(key)
	switch {
	case err == nil:
		return d, c.Cancel(d, act)
	case !ahead:
		return nil, err
	case document.CheckKey(key) != nil:
		return nil, document.CheckKey(key)
	}
	uuid := s.Identifier.DerivedUUID(tx.Series.Name, key)
	existing := tx.Documents().Existing(nil, []string{uuid})
	if existing.UUIDTaken[uuid] {
		return nil, fault.New(fault.Invalid, "key %q cannot be cancelled ahead, since the UUID that it would get belongs to another document", key)
	}
	if external, lost := existing.External[uuid]; lost {
		return nil, fault.New(fault.AlreadyNumbered, "the target has key %q as number %s; submit it again to bring it back, then revoke it", key, external.Number)
	}
	return c.CancelAhead(tx.Documents().NextID(), key, uuid, act)
}

// Retry sends a held document again.
func (s *Service) Retry(ctx context.Context, r Request) (*protocol.View, error) {
	return s.actOn(ctx, r, reasonOptional, plain(r, (*protocol.Change).Retry))
}

// Void gives up a held document and its number.
func (s *Service) Void(ctx context.Context, r Request, force bool) (*protocol.View, error) {
	return s.actOn(ctx, r, reasonRequired, func(_ *store.Tx, c *protocol.Change, d *document.Document) error { return c.Void(d, r.Act, force) })
}

// Release frees a held document's number for another.
func (s *Service) Release(ctx context.Context, r Request) (*protocol.View, error) {
	return s.actOn(ctx, r, reasonRequired, plain(r, (*protocol.Change).Release))
}

// Confirm issues a held document on a person's word.
func (s *Service) Confirm(ctx context.Context, r Request) (*protocol.View, error) {
	return s.actOn(ctx, r, reasonRequired, plain(r, (*protocol.Change).Confirm))
}

// Acknowledge records how a person has dealt with a failed delivery.
func (s *Service) Acknowledge(ctx context.Context, r Request) (*protocol.View, error) {
	return s.actOn(ctx, r, reasonRequired, plain(r, (*protocol.Change).Acknowledge))
}

// Revoke withdraws an issued document.
func (s *Service) Revoke(ctx context.Context, r Request) (*protocol.View, error) {
	return s.actOn(ctx, r, reasonRequired, withNotes(r, (*protocol.Change).Revoke))
}

// Erase removes a final document's payloads, its search entries and the target's messages about it.
func (s *Service) Erase(ctx context.Context, r Request) (*protocol.View, error) {
	return s.actOn(ctx, r, reasonOptional, withNotes(r, (*protocol.Change).Erase))
}
