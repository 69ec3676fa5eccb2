// Package repair carries out what a person asks for about a document, a number or a series. Package protocol says what is
// allowed.
package repair

import (
	"context"
	"log/slog"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/intake"
	"github.com/gapless/gapless/internal/message"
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
	// Version, if set, is the document's as the person saw it.
	Version *int
	// Force is a person's word that an undecidable document is not at the target.
	Force bool
}

// StaleError refuses a request that was made about an earlier version of its document.
type StaleError struct {
	Present *protocol.View
	given   int
}

func (e *StaleError) Error() string { return e.Unwrap().Error() }

// Unwrap lets users see the message.
func (e *StaleError) Unwrap() error {
	return fault.New(fault.Stale, "key %q is at version %d, not %d, and is %s; nothing was changed", e.Present.Key, e.Present.Version, e.given, e.Present.Status)
}

// Load returns the request's document, unless that has another version than the request names.
func (r Request) Load(tx *store.Tx, c *protocol.Change) (*document.Document, error) {
	d, err := tx.Documents().ByKey(r.Key)
	// An archived document is refused for being that, and its version is not loaded.
	if err == nil && r.Version != nil && !d.Partial && *r.Version != d.Version {
		return nil, &StaleError{Present: c.Situation().View(d), given: *r.Version}
	}
	return d, err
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
		d, err := r.Load(tx, c)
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
	s.Runner.CompleteArchived(ctx, r.Series, view)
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
		return s.CancelIn(tx, c, r, ahead)
	})
}

// CancelIn is Cancel within a transaction that has the whole series locked.
func (s *Service) CancelIn(tx *store.Tx, c *protocol.Change, r Request, ahead bool) (*document.Document, error) {
	key, act := r.Key, r.Act
	d, err := r.Load(tx, c)
	switch {
	case err == nil:
		return d, c.Cancel(d, tx.Documents().Notes(d.ID)[d.ID], act)
	case !ahead || r.Version != nil:
		return nil, err
	case c.Series.Closed != "":
		return nil, c.Situation().RequireOpen()
	case document.CheckKey(key) != nil:
		return nil, document.CheckKey(key)
	}
	uuid := s.Identifier.DerivedUUID(tx.Series.Name, key)
	existing := tx.Documents().Existing([]string{key}, []string{uuid})
	if existing.UUIDs[uuid] != nil {
		return nil, fault.New(fault.Invalid, "key %q cannot be cancelled before it arrives, because the UUID that it would get belongs to another document", key)
	}
	if external, lost := existing.External[uuid]; lost {
		return nil, fault.New(fault.AlreadyNumbered, "the target has key %q as number %s; submit it again to bring it back, then revoke it", key, external.Number)
	}
	return c.CancelAhead(tx.Documents().NextID(), key, uuid, act)
}

// Retry sends a held document again.
func (s *Service) Retry(ctx context.Context, r Request) (*protocol.View, error) {
	return s.actOn(ctx, r, reasonOptional, func(_ *store.Tx, c *protocol.Change, d *document.Document) error { return c.Retry(d, r.Act, true) })
}

// Void gives up a held document and its number.
func (s *Service) Void(ctx context.Context, r Request) (*protocol.View, error) {
	return s.actOn(ctx, r, reasonRequired, func(_ *store.Tx, c *protocol.Change, d *document.Document) error { return c.Void(d, r.Act, r.Force) })
}

// Release frees a held document's number for another.
func (s *Service) Release(ctx context.Context, r Request) (*protocol.View, error) {
	return s.actOn(ctx, r, reasonRequired, func(_ *store.Tx, c *protocol.Change, d *document.Document) error { return c.Release(d, r.Act, r.Force) })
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

// Erase removes a final document's payloads, its search entries, the target's messages about it, and the dead letters
// that have a payload under its key.
func (s *Service) Erase(ctx context.Context, r Request) (*protocol.View, error) {
	// An archive that hangs is met here first, where no lock is held.
	if err := s.Runner.Show(ctx, r.Series, func(tx *store.Tx) error {
		_, err := tx.Documents().ByKey(r.Key)
		return err
	}); err != nil {
		return nil, err
	}
	return s.act(ctx, r, reasonOptional, func(tx *store.Tx, c *protocol.Change) (*document.Document, error) {
		tx.ReadsArchive = true
		d, err := r.Load(tx, c)
		if err != nil {
			return nil, err
		}
		deleteDeadPayloads(tx, d.Key)
		return d, c.Erase(d, tx.Documents().Notes(d.ID)[d.ID], r.Act)
	})
}

func deleteDeadPayloads(tx *store.Tx, key string) {
	for letters := range tx.Letters().Pages(store.Dead) {
		for _, letter := range letters {
			if letter.Key != key {
				continue
			}
			// One that cannot be read as an order may hold anything.
			whole := tx.Letters().ByID(letter.ID)
			if order, err := (message.Message{Envelope: whole.Envelope, Body: whole.Body}).Read(); err != nil || order.Payload != nil {
				tx.Letters().Delete(letter.ID, store.Dead)
			}
		}
	}
}
