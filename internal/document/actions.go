package document

import (
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/register"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/target"
)

const cancelAheadEvent = "cancel_ahead"

// Cancel withdraws a document that has no number.
func (c *Change) Cancel(d *Document, act Act) error {
	switch {
	case d.Status == Cancelled:
		return nil
	case c.Diverged:
		return c.RequireTrusted()
	case d.Numbered():
		return fault.New(fault.AlreadyNumbered, "key %q already has number %s, and is %s", d.Key, d.Number, d.Status)
	}
	if c.set(d, Cancelled); d.Cause != Conflict {
		d.Recovery = Recovery{}
	}
	c.note(d, Note{Event: "cancel", Act: act})
	return nil
}

// CancelAhead takes a key that has not arrived, so that its submission finds it cancelled.
func (c *Change) CancelAhead(id int64, key, uuid string, act Act) (*Document, error) {
	if c.Diverged {
		return nil, c.RequireTrusted()
	}
	d := &Document{ID: id, Key: key, UUID: uuid, Priority: Normal, CreatedAt: c.Now}
	c.Revisions = append(c.Revisions, Revision{DocumentID: id, Key: key})
	c.set(d, Cancelled)
	c.note(d, Note{Event: cancelAheadEvent, Act: act})
	return d, nil
}

// Amend gives the document new content. A held one keeps its number and date; any other joins the queue.
func (c *Change) Amend(d *Document, content Content, act Act) error {
	// The one way out of a conflict over content is to supply what the target has.
	adoptsTargets := d.Status == Held && d.Cause == Conflict && d.TargetHash == hex.EncodeToString(content.ContentHash)
	status := Queued
	switch {
	case c.Diverged:
		return c.RequireTrusted()
	case adoptsTargets:
		status = Uncertain
	case !d.Numbered() && d.Cause == Conflict:
		return fault.New(fault.WrongStatus, "the target already has the UUID of key %q, so it cannot be sent again; submit it under a new key", d.Key)
	case d.Numbered():
		if err := c.requireFree(d, "amended", Rejected, Exhausted); err != nil {
			return err
		}
		if content.Request.Date != d.Request.Date && content.Request.Date != d.Date {
			return fault.New(fault.Invalid, "issue_date must stay %s, the date of number %s; release the number to change it", d.Date, d.Number)
		}
		if content.Request.Prefix != d.Request.Prefix && content.Request.Prefix != d.Prefix {
			return fault.New(fault.Invalid, "prefix must stay that of number %s; release the number to change it", d.Number)
		}
		if kind := d.KindIn(c.Rules); kind != "" && content.Request.Kind != kind {
			return fault.New(fault.Invalid, "number %s is for kind %s, and the amended document would be of kind %s; release the number, then amend it", d.Number, kind, content.Request.Kind)
		}
		status = Sending
	}
	c.revise(d, content)
	c.restart(d, status)
	c.note(d, Note{Event: "amend", Detail: fmt.Sprintf("revision %d", d.Revision), Act: act})
	return nil
}

// restart forgets the document's failures, but not that an attempt may be on its way.
func (c *Change) restart(d *Document, status Status) {
	c.set(d, status)
	d.Recovery = Recovery{UnresolvedDeadline: d.UnresolvedDeadline}
	if d.Numbered() {
		d.Due = c.Now
	}
}

// Retry sends a held document again, after a lookup if an earlier attempt may have arrived.
func (c *Change) Retry(d *Document, act Act) error {
	if err := c.requireHeld(d, "retried", Rejected, Exhausted, Undecidable); err != nil {
		return err
	}
	if d.NumberUsed {
		return numberUsed(d)
	}
	status := Sending
	if !d.UnresolvedDeadline.IsZero() || d.Cause == Undecidable {
		status = Uncertain
	}
	c.restart(d, status)
	c.note(d, Note{Event: "retry", Act: act})
	return nil
}

// Void gives up a held document and its number. force is a person's word that an undecidable one is not at the target.
func (c *Change) Void(d *Document, act Act, force bool) error {
	if err := c.requireHeld(d, "voided", Rejected, Exhausted, Undecidable); err != nil {
		return err
	}
	if c.Rules.Ordered && !d.NumberUsed {
		return fault.New(fault.WrongStatus, "an ordered series voids only numbers that the target stored, and it would wait for %s for ever; amend, retry or release instead", d.Number)
	}
	if attested := force && d.Cause == Undecidable; !attested {
		if err := c.requireClear(d); err != nil {
			return err
		}
	}
	c.set(d, Voided)
	d.Recovery = Recovery{Cause: d.Cause, Message: d.Message}
	c.record(register.Voided, d, act)
	c.note(d, Note{Event: "void", Act: act})
	return nil
}

// Release frees a held document's number for another document.
func (c *Change) Release(d *Document, act Act) error {
	causes := []Cause{Rejected, Exhausted, Undecidable}
	if d.Misplaced {
		causes = append(causes, Conflict)
	}
	if err := c.requireFree(d, "released", causes...); err != nil {
		return err
	}
	number := d.Number
	c.release(d, Failed, act)
	c.note(d, Note{Event: "release", Number: number, Act: act})
	return nil
}

// Confirm records a person's word that the target has accepted the document.
func (c *Change) Confirm(d *Document, act Act) error {
	if err := c.requireHeld(d, "confirmed", Undecidable, Exhausted); err != nil {
		return err
	}
	c.issue(d, act)
	c.note(d, Note{Event: "confirm", Act: act})
	return nil
}

// VoidReleased gives up a released number. last is its counter's.
func (c *Change) VoidReleased(number series.Number, last int64, act Act) error {
	switch {
	case c.Diverged:
		return c.RequireTrusted()
	case number.Holder != series.ByNobody:
		return fault.New(fault.WrongStatus, "number %s is not a released one (its holder: %s); a held document is voided by its key", number.Number, number.Holder)
	case c.Rules.Ordered && number.Ordinal == last:
		return fault.New(fault.WrongStatus, "the series is ordered, so the target waits for %s; the next document will take it", number.Number)
	}
	number.Holder = series.Voided
	c.settle(number, register.Voided, act)
	return nil
}

// settle moves a number that no document has, and records that.
func (c *Change) settle(to series.Number, kind register.Kind, act Act) {
	c.Moves = append(c.Moves, Move{To: to})
	c.Entries = append(c.Entries, register.Entry{
		Kind: kind, Slot: to.Slot, UUID: to.ExternalUUID, Actor: act.Actor, Reason: act.Reason, At: c.Now,
	})
}

// Revoke starts to withdraw an issued document. stored are its notes.
func (c *Change) Revoke(d *Document, stored []Note, act Act) error {
	switch {
	case c.Diverged:
		return c.RequireTrusted()
	case d.Status != Issued:
		return fault.New(fault.WrongStatus, "key %q is %s; only an issued document can be revoked", d.Key, d.Status)
	}
	c.spellOut(d, stored)
	c.restart(d, Revoking)
	d.Revocation = act
	c.note(d, Note{Event: "revoke", Act: act})
	if c.Rules.Local() {
		c.revoked(d, target.Answer{Outcome: target.Stored})
	}
	return nil
}

func (c *Change) revoked(d *Document, answer target.Answer) {
	switch answer.Outcome {
	case target.Stored:
		c.set(d, Revoked)
		c.record(register.Revoked, d, d.Revocation)
		if d.Recovery = (Recovery{}); d.Delivery.Stage != "" {
			d.Delivery, c.Untracked = target.Delivery{Stage: target.CancelledOutside, Final: true}, append(c.Untracked, d.ID)
		}
	case target.Refused:
		c.set(d, Issued)
		d.Recovery = Recovery{Cause: RevokeRefused, Message: answer.Explanation()}
	default:
		c.set(d, Revoking)
		d.Cause, d.Message, d.Due = NoAnswer, answer.Explanation(), c.Now.Add(c.Policy.Backoff(d.FailedSends))
		d.FailedSends++
	}
	c.note(d, Note{Event: "revocation", Outcome: string(answer.Outcome), Detail: d.Message})
}

// RequireTrusted refuses an action while the series' rows may not be the truth.
func (c *Change) RequireTrusted() error {
	if !c.Diverged {
		return nil
	}
	return fault.New(fault.Halted, "series %s is halted until reconcile has finished, because its records may differ from the target's", c.Rules.Name)
}

func (c *Change) requireHeld(d *Document, verb string, causes ...Cause) error {
	switch {
	case c.Diverged:
		return c.RequireTrusted()
	case d.Status != Held:
		return fault.New(fault.WrongStatus, "key %q is %s, so it cannot be %s", d.Key, d.Status, verb)
	case !slices.Contains(causes, d.Cause):
		return fault.New(fault.WrongStatus, "key %q is held as %s, so it cannot be %s", d.Key, d.Cause, verb)
	}
	return nil
}

// requireFree demands that the target has nothing under the document's number, and never will.
func (c *Change) requireFree(d *Document, verb string, causes ...Cause) error {
	if err := c.requireHeld(d, verb, causes...); err != nil {
		return err
	}
	if d.NumberUsed {
		return numberUsed(d)
	}
	return c.requireClear(d)
}

func (c *Change) requireClear(d *Document) error {
	switch {
	case d.Cause == Undecidable:
		return fault.New(fault.NotClear, "no lookup can tell whether the target has number %s; check there, then confirm it, retry it, or void it with force", d.Number)
	case !d.UnresolvedDeadline.IsZero():
		return fault.New(fault.NotClear, "an earlier attempt at number %s may still reach the target; it is clear once a lookup after %s finds nothing",
			d.Number, d.UnresolvedDeadline.Add(c.Policy.Settle).Format(time.RFC3339))
	}
	return nil
}

func numberUsed(d *Document) error {
	return fault.New(fault.NumberUsed, "the target stored its rejection of number %s, which is used up; void it, and submit the replacement under a new key", d.Number)
}
