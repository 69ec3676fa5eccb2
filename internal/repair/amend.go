package repair

import (
	"cmp"
	"context"
	"errors"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/intake"
	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
)

// Amendment is new content for a document. What is nil stays; an empty Date or Prefix is left to the series.
type Amendment struct {
	Payload      []byte
	Date, Prefix *string
}

// draft is amended content, with the document as it was when that was made.
type draft struct {
	basis   *document.Document
	content intake.Checked
}

var errStaleDraft = errors.New("the document or its series has changed since the draft was made")

// Amend replaces a document's content with a new revision.
func (s *Service) Amend(ctx context.Context, r Request, amendment Amendment) (*protocol.View, error) {
	if amendment.Payload == nil && amendment.Date == nil && amendment.Prefix == nil {
		return nil, fault.New(fault.Invalid, "give a payload, an issue_date or a prefix")
	}
	// The content is made outside the lock, since that may take a call.
	for {
		made, err := s.makeDraft(ctx, r, amendment)
		if err != nil {
			return nil, err
		}
		view, err := s.actOn(ctx, r, reasonOptional, func(tx *store.Tx, c *protocol.Change, d *document.Document) error {
			return made.apply(tx, c, d, r.Act)
		})
		if !errors.Is(err, errStaleDraft) {
			return view, err
		}
	}
}

func (s *Service) makeDraft(ctx context.Context, r Request, amendment Amendment) (*draft, error) {
	var made draft
	var rules *series.Rules
	payload := amendment.Payload
	err := s.Runner.Read(ctx, r.Series, func(tx *store.Tx) (err error) {
		rules = tx.Series.Rules
		made.basis, err = tx.Documents().ByKey(r.Key)
		if err != nil || payload != nil || made.basis.Revision == 0 {
			return err
		}
		stored, err := tx.Documents().RequireContent(made.basis)
		payload = stored.Payload
		return err
	})
	if err != nil {
		return nil, err
	}
	d := made.basis
	request := series.NumberRequest{Date: *cmp.Or(amendment.Date, &d.Request.Date), Prefix: *cmp.Or(amendment.Prefix, &d.Request.Prefix)}
	if amendment.Date == nil && d.Summary != nil && d.Summary.DateKept {
		request.Date = "" // the payload gives it again, or another
	}
	made.content = s.Checker.Check(ctx, rules, document.Submission{Key: d.Key, UUID: d.UUID, Payload: payload, Request: request})
	if made.content.Malformed != nil || d.Status != document.Held {
		return &made, made.content.Malformed
	}
	return &made, s.Preparer.Now(ctx, &made.content)
}

func (made *draft) apply(tx *store.Tx, c *protocol.Change, d *document.Document, act document.Act) error {
	if d.Archived { // it is not loaded whole, so it cannot be compared with the draft's
		return c.Situation().Check(document.ActionAmend, d)
	}
	content := &made.content
	unprepared := d.Status == document.Held && content.Request.Kind == series.Undecided && content.Refusal == nil
	if unprepared || d.Revision != made.basis.Revision || d.Erased != made.basis.Erased || !tx.Series.Equal(content.Rules) {
		return errStaleDraft
	}
	// A wrong status is the more basic refusal, but a wrong kind may only follow from refused content.
	err := c.Amend(d, content.Content, act)
	switch {
	case content.Refusal != nil && (err == nil || fault.CodeOf(err) == fault.Invalid):
		return content.Refusal
	case err != nil:
		return err
	case d.Status == document.Queued:
		return content.CheckNumberable(tx.Series.NewAllocator(tx.Now, tx.Numbers().Position()), tx.Series.Today(tx.Now))
	case d.Date != "":
		return content.Parsed.CheckDate(d.Date)
	}
	return nil
}
