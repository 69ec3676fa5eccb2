package protocol

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/register"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/target"
)

// Cancel withdraws a document that has no number. stored are its notes. A repeat only adds its reason, if that is new.
func (c *Change) Cancel(d *document.Document, stored []document.Note, act document.Act) error {
	if d.Status == document.Cancelled {
		c.noteRepeat(d, stored, document.Note{Event: "cancel", Act: act})
		return nil
	}
	if err := c.Situation().Check(document.ActionCancel, d); err != nil {
		return err
	}
	c.setStatus(d, document.Cancelled)
	if d.Cause != document.Conflict {
		d.Recovery = document.Recovery{}
	}
	c.note(d, document.Note{Event: "cancel", Act: act})
	return nil
}

// noteRepeat records the reason for an action that has nothing left to do.
func (c *Change) noteRepeat(d *document.Document, stored []document.Note, note document.Note) {
	known := func(earlier document.Note) bool { return earlier.Act == note.Act }
	if note.Reason == "" || d.Archived || slices.ContainsFunc(stored, known) {
		return
	}
	c.storeImpliedNotes(d, stored)
	c.save(d)
	c.note(d, note)
}

// CancelAhead takes a key that has not arrived, so that its submission finds it cancelled.
func (c *Change) CancelAhead(id int64, key, uuid string, act document.Act) (*document.Document, error) {
	if err := c.Situation().RequireReconciled(); err != nil {
		return nil, err
	}
	d := &document.Document{ID: id, Key: key, UUID: uuid, Priority: document.Normal, CreatedAt: c.Now}
	c.Revisions = append(c.Revisions, document.Revision{DocumentID: id, Key: key})
	c.setStatus(d, document.Cancelled)
	c.note(d, document.Note{Event: document.CancelAheadEvent, Act: act})
	return d, nil
}

// Amend gives the document new content. A held one keeps its number and date; any other joins the queue.
func (c *Change) Amend(d *document.Document, content document.Content, act document.Act) error {
	if err := c.Situation().Check(document.ActionAmend, d); err != nil {
		return err
	}
	status, err := c.statusAfterAmend(d, content)
	if err != nil {
		return err
	}
	c.revise(d, content)
	c.restart(d, status)
	c.note(d, document.Note{Event: "amend", Detail: fmt.Sprintf("revision %d", d.Revision), Act: act})
	return nil
}

func (c *Change) statusAfterAmend(d *document.Document, content document.Content) (document.Status, error) {
	request, kind := content.Request, d.KindIn(c.Rules)
	switch {
	case !d.Numbered():
		return document.Queued, nil
	case d.Cause == document.Conflict && d.TargetHash == hex.EncodeToString(content.ContentHash):
		return document.Uncertain, nil
	case d.Cause == document.Conflict:
		return "", fault.New(fault.WrongStatus, "key %q is held as conflict, so it can be amended only with the payload that the target has", d.Key)
	case request.Date != "" && request.Date != d.Request.Date && request.Date != d.Date:
		return "", fault.New(fault.Invalid, "issue_date must stay %s, the date of number %s; release the number to change it", d.Date, d.Number)
	case request.Prefix != d.Request.Prefix && request.Prefix != d.Prefix:
		return "", fault.New(fault.Invalid, "prefix must stay the same as in number %s; release the number to change it", d.Number)
	case kind != "" && request.Kind != kind:
		return "", fault.New(fault.Invalid, "number %s is for kind %s, and the amended document would be of kind %s; release the number, then amend it", d.Number, kind, request.Kind)
	}
	return document.Sending, nil
}

// restart forgets the document's failures, but not that an attempt may be on its way.
func (c *Change) restart(d *document.Document, status document.Status) {
	c.setStatus(d, status)
	d.Recovery = document.Recovery{UnresolvedDeadline: d.UnresolvedDeadline}
	if d.Numbered() {
		d.Due = c.Now
	}
}

// Retry sends a held document again, after a lookup if an earlier attempt may have arrived. checked means that a person
// has looked for this very document at the target, so that it is sent even if the lookup cannot tell.
func (c *Change) Retry(d *document.Document, act document.Act, checked bool) error {
	if err := c.Situation().Check(document.ActionRetry, d); err != nil {
		return err
	}
	undecidable := d.Cause == document.Undecidable
	status := document.Sending
	if !d.UnresolvedDeadline.IsZero() || undecidable {
		status = document.Uncertain
	}
	c.restart(d, status)
	d.SendUnlessFound = undecidable && checked
	c.note(d, document.Note{Event: "retry", Act: act})
	return nil
}

// Void gives up a held document and its number. force is a person's word that an undecidable one is not at the target.
func (c *Change) Void(d *document.Document, act document.Act, force bool) error {
	if err := cmp.Or(c.Situation().Check(document.ActionVoid, d), requireForce(d, force)); err != nil {
		return err
	}
	c.setStatus(d, document.Voided)
	d.Recovery = document.Recovery{Cause: d.Cause, Message: d.Message}
	c.appendEntry(register.Voided, d, act)
	c.note(d, document.Note{Event: "void", Act: act})
	return nil
}

// Release frees a held document's number for another document. force is as for Void.
func (c *Change) Release(d *document.Document, act document.Act, force bool) error {
	if err := cmp.Or(c.Situation().Check(document.ActionRelease, d), requireForce(d, force)); err != nil {
		return err
	}
	c.releaseAndFail(d, act)
	return nil
}

func (c *Change) releaseAndFail(d *document.Document, act document.Act) {
	number := d.Number
	c.release(d, document.Failed, act)
	c.note(d, document.Note{Event: "release", Number: number, Act: act})
}

// Confirm records a person's word that the target has accepted the document.
func (c *Change) Confirm(d *document.Document, act document.Act) error {
	if err := c.Situation().Check(document.ActionConfirm, d); err != nil {
		return err
	}
	c.issue(d, act)
	c.note(d, document.Note{Event: "confirm", Act: act})
	return nil
}

// VoidNumber gives up a released number. last is its counter's.
func (c *Change) VoidNumber(number series.Number, last int64, act document.Act) error {
	if err := c.Situation().CheckVoidNumber(number, last); err != nil {
		return err
	}
	number.Holder = series.Voided
	c.moveNumber(number, register.Voided, act)
	return nil
}

// Revoke starts to withdraw an issued document. stored are its notes.
func (c *Change) Revoke(d *document.Document, stored []document.Note, act document.Act) error {
	if err := c.Situation().Check(document.ActionRevoke, d); err != nil {
		return err
	}
	c.storeImpliedNotes(d, stored)
	c.restart(d, document.Revoking)
	d.Revocation = act
	c.note(d, document.Note{Event: "revoke", Act: act})
	if c.Series.TargetAt(d.TargetIndex, c.Rules) == series.LocalTarget {
		c.revocationAnswered(d, target.Answer{Outcome: target.Stored})
	}
	return nil
}

// Acknowledge records how a person has dealt with a failed delivery, or with a notice.
func (c *Change) Acknowledge(d *document.Document, act document.Act) error {
	if err := c.Situation().Check(document.ActionAcknowledge, d); err != nil {
		return err
	}
	c.save(d)
	d.Version++
	if d.Unacknowledged {
		c.untrack(d)
		c.appendEntry(register.Acknowledged, d, act)
	}
	d.Acknowledged = true
	c.note(d, document.Note{Event: "acknowledge", Act: act})
	return nil
}

// Erase removes a final document's payloads and the target's words about it. stored are its notes. The act of
// retention has no actor, and leaves no note. A repeat only adds its reason, if that is new.
func (c *Change) Erase(d *document.Document, stored []document.Note, act document.Act) error {
	err := c.Situation().Check(document.ActionErase, d)
	if errors.Is(err, errNothingToErase) {
		c.noteRepeat(d, stored, document.Note{Event: "erase", Act: act})
		return nil
	}
	if err != nil {
		return err
	}
	for _, note := range stored {
		if note.Detail != "" {
			note.Detail = ""
			c.Notes = append(c.Notes, note)
		}
	}
	if act.Actor != "" {
		c.storeImpliedNotes(d, stored)
		c.note(d, document.Note{Event: "erase", Act: act})
	}
	c.save(d)
	if d.Message != "" {
		d.Message = "erased"
	}
	d.Erased = true
	d.ErasedRevision = d.Revision
	d.Summary = nil
	d.Details = nil
	d.Delivery.Message = ""
	d.LookupError = ""
	d.Version++
	c.Erased = append(c.Erased, d.ID)
	return nil
}
