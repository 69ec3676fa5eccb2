package document

import (
	"fmt"
	"time"

	"github.com/gapless/gapless/internal/register"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/target"
)

// Displace returns a document to the queue, because the target has its number under another UUID.
func (c *Change) Displace(d *Document, actor string) {
	act, number := Act{actor, "reconcile: the target has this number under another UUID"}, d.Number
	status := Queued
	if d.Status == Voided {
		status = Cancelled // a person gave it up, so it must not be sent now
	}
	c.release(d, status, act)
	d.Recovery = Recovery{}
	c.note(d, Note{Event: "displaced", Number: number, Act: act})
}

// Restore makes a document agree with the target's record of it. Its true slot must be its own or have no document.
// revisions are the document's, without payloads.
func (c *Change) Restore(d *Document, slot series.Slot, answer target.Answer, revisions []Revision, actor string) {
	act := Act{actor, "reconcile: the target has this document as " + slot.Number}
	// The release also lifts a void, which the target has overruled.
	if d.Numbered() && (d.CounterID != slot.CounterID || d.Ordinal != slot.Ordinal || d.Status == Voided) {
		c.release(d, Queued, act)
	}
	move := Move{}
	if d.Numbered() {
		move.FromID = d.ID
	}
	c.give(d, c.datedByWish(slot, d))
	d.Recovery = Recovery{}
	move.To = d.number()
	c.Moves = append(c.Moves, move)

	for _, revision := range revisions {
		if !sameContent(answer.Record, d.ContentHash) && sameContent(answer.Record, revision.ContentHash) {
			d.Revision, d.ContentHash, d.Request = revision.Revision, revision.ContentHash, revision.Request
		}
	}
	c.set(d, Uncertain)
	switch {
	case answer.Record.Verdict != target.Rejected && !d.Agrees(answer.Record):
		c.hold(d, Conflict, d.Disagreement(answer.Record)+"; amend it with the payload that the target has")
		d.TargetHash, d.UnresolvedDeadline = answer.Record.ContentHash, c.Now
	case answer.Record.Verdict == target.Accepted:
		d.Reference = answer.Record.Reference
		c.issue(d, act)
	default:
		c.adopt(d, answer)
	}
	c.note(d, Note{Event: "reconciled", Outcome: string(answer.Record.Verdict), Act: act})
	c.watchHeld(d)
}

// datedByWish fills in a date that the target did not tell, if the document asked for one.
func (c *Change) datedByWish(slot series.Slot, d *Document) series.Slot {
	if slot.Date == "" && d.Request.Date != "" && c.Rules.Period(d.Request.Date) == slot.Period {
		slot.Date = d.Request.Date
	}
	return slot
}

// Misplace notes that the target has a conflicting document under a number that it cannot be given. Its own number
// is clear then, since the target refuses the UUID a second time, and a person may release it.
func (c *Change) Misplace(d *Document, record target.Record) {
	if d.Status == Held && d.Cause == Conflict && d.Number != record.Number && !d.Misplaced {
		c.hold(d, Conflict, d.Disagreement(record)+", and the series cannot give it that number; release it")
		d.Misplaced, d.UnresolvedDeadline = true, time.Time{}
	}
}

// RecordExternal notes that a number without a document was used outside. uuid is empty if nobody can tell it.
func (c *Change) RecordExternal(slot series.Slot, uuid string, act Act) {
	c.settle(series.Number{Slot: slot, Holder: series.ByOutsider, ExternalUUID: uuid}, register.External, act)
}

// ReleaseNumber frees a number that has no document.
func (c *Change) ReleaseNumber(slot series.Slot, act Act) {
	slot.Date = ""
	c.settle(series.Number{Slot: slot, Holder: series.ByNobody}, register.Released, act)
}

// Reopen has a document that is held for a conflict looked up afresh, after reconcile found none.
func (c *Change) Reopen(d *Document, actor string) {
	c.restart(d, Uncertain)
	c.note(d, Note{Event: "reconciled", Act: Act{actor, "reconcile: the conflict is gone"}})
}

// TakeExternal gives a replayed request the number that the target has under its UUID. A lookup confirms it.
func (c *Change) TakeExternal(d *Document, external series.Number) {
	c.give(d, c.datedByWish(external.Slot, d))
	c.Moves = append(c.Moves, Move{To: d.number()})
	c.set(d, Uncertain)
	d.Due, d.Recovery = c.Now, Recovery{UnresolvedDeadline: c.Now, ClaimedAt: c.Now}
	c.note(d, Note{Event: "replayed", Detail: fmt.Sprintf("the register has this UUID as external number %s", d.Number)})
}
