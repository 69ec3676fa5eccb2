package engine

import (
	"cmp"
	"context"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
)

// Amendment is new content for a document. What is nil stays; an empty Date or Prefix is left to the series.
type Amendment struct {
	Payload      []byte
	Date, Prefix *string
}

// Amend replaces a document's content with a new revision.
func (e *Engine) Amend(ctx context.Context, a Action, amendment Amendment) (*View, error) {
	if amendment.Payload == nil && amendment.Date == nil && amendment.Prefix == nil {
		return nil, fault.New(fault.Invalid, "give a payload, an issue_date or a prefix")
	}
	// The content is made outside the lock, since that may take a call, and made again if its basis has moved on.
	for {
		basis, content, err := e.draft(ctx, a, amendment)
		if err != nil {
			return nil, err
		}
		stale := false
		view, err := e.actOn(ctx, a, false, func(tx *store.Tx, change *document.Change, d *document.Document) error {
			undecided := d.Status == document.Held && basis.Status != document.Held && content.Request.Kind == series.Undecided
			if stale = undecided || d.Revision != basis.Revision || d.Erased != basis.Erased || !tx.Series.Equal(content.checkedBy); stale {
				return nil
			}
			return content.amend(tx, change, d, a.Act)
		})
		if !stale {
			return view, err
		}
	}
}

func (e *Engine) draft(ctx context.Context, a Action, amendment Amendment) (basis *document.Document, content arrival, err error) {
	var rules *series.Rules
	var submission document.Submission
	if err := e.readDocument(ctx, a.Series, a.Key, func(tx *store.Tx, d *document.Document) error {
		basis, rules = d, tx.Series.Rules
		submission = document.Submission{Key: d.Key, UUID: d.UUID, Payload: amendment.Payload, Request: series.NumberRequest{Date: d.Request.Date, Prefix: d.Request.Prefix}}
		if amendment.Date != nil {
			submission.Request.Date = *amendment.Date
		}
		if amendment.Prefix != nil {
			submission.Request.Prefix = *amendment.Prefix
		}
		if amendment.Payload != nil || d.Revision == 0 {
			return nil
		}
		stored, err := contentOf(tx, d)
		submission.Payload = stored.Payload
		return err
	}); err != nil {
		return nil, content, err
	}
	if content = e.examine(rules, submission); content.malformed == nil && basis.Status == document.Held {
		err = e.decideKind(ctx, rules, &content)
	}
	return basis, content, cmp.Or(content.malformed, err)
}

func (a *arrival) amend(tx *store.Tx, change *document.Change, d *document.Document, act document.Act) error {
	// A wrong status is the more basic refusal, but a wrong kind may only follow from unfit content.
	if err := change.Amend(d, a.Content, act); a.unfit != nil && (err == nil || fault.CodeOf(err) == fault.Invalid) {
		return a.unfit
	} else if err != nil {
		return err
	}
	switch {
	case d.Status == document.Queued:
		return a.checkPlace(tx.Series.NewAllocator(tx.Now, tx.Position()), tx.Series.Today(tx.Now))
	case a.turkish != nil && d.Date != "":
		return a.turkish.CheckDate(d.Date)
	}
	return nil
}
