package protocol

import (
	"fmt"
	"time"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/register"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/target"
)

// Displace returns a document to the queue, because the target has its number under another UUID.
func (c *Change) Displace(d *document.Document, actor string) {
	act := document.Act{Actor: actor, Reason: "reconcile: the target has this number under another UUID"}
	number := d.Number
	status := document.Queued
	if d.Status == document.Voided {
		status = document.Cancelled // a person gave it up, so it must not be sent now
	}
	c.release(d, status, act)
	d.Recovery = document.Recovery{}
	c.note(d, document.Note{Event: "displaced", Number: number, Act: act})
}

// Restore makes a document agree with the target's record of it. Its true slot must be its own or have no document.
// revisions are the document's, without payloads.
func (c *Change) Restore(d *document.Document, slot series.Slot, answer target.Answer, revisions []document.Revision, actor string) {
	act := document.Act{Actor: actor, Reason: "reconcile: the target has this document as " + slot.Number}
	// The release also lifts a void, which the target has overruled.
	if d.Numbered() && (d.CounterID != slot.CounterID || d.Ordinal != slot.Ordinal || d.Status == document.Voided) {
		c.release(d, document.Queued, act)
	}
	move := Move{}
	if d.Numbered() {
		move.FromID = d.ID
	}
	c.giveNumber(d, c.datedAsRequested(slot, d))
	d.TargetIndex -= answer.Record.MovesAgo
	d.Recovery = document.Recovery{}
	move.To = numberOf(d)
	c.Moves = append(c.Moves, move)

	for _, revision := range revisions {
		if !document.SameContent(answer.Record, d.ContentHash) && document.SameContent(answer.Record, revision.ContentHash) {
			d.Revision = revision.Revision
			d.ContentHash = revision.ContentHash
			d.Request = revision.Request
		}
	}
	c.setStatus(d, document.Uncertain)
	switch {
	case answer.Record.Verdict != target.Rejected && !d.Agrees(answer.Record):
		c.hold(d, document.Conflict, d.Disagreement(answer.Record)+"; amend it with the payload that the target has")
		d.TargetHash = answer.Record.ContentHash
		d.UnresolvedDeadline = c.Now
	case answer.Record.Verdict == target.Accepted:
		d.Reference, d.Details = "", nil
		d.Keep(answer.Record)
		c.issue(d, act)
	default:
		c.adopt(d, answer)
	}
	c.note(d, document.Note{Event: "reconciled", Outcome: string(answer.Record.Verdict), Act: act})
	c.scheduleHeld(d)
}

// datedAsRequested fills in a date that the target did not tell, if the document asked for one.
func (c *Change) datedAsRequested(slot series.Slot, d *document.Document) series.Slot {
	if slot.Date == "" && d.Request.Date != "" && c.Rules.Period(d.Request.Date) == slot.Period {
		slot.Date = d.Request.Date
	}
	return slot
}

// Misplace notes that the target has a conflicting document under a number that it cannot be given. Its own number
// is clear then, since the target refuses the UUID a second time, and a person may release it.
func (c *Change) Misplace(d *document.Document, record target.Record) {
	if d.Status == document.Held && d.Cause == document.Conflict && d.Number != record.Number && !d.Misplaced {
		c.hold(d, document.Conflict, d.Disagreement(record)+", and the series cannot give it that number; release it")
		d.Misplaced = true
		d.UnresolvedDeadline = time.Time{}
	}
}

// RecordExternal notes that a number without a document was used outside. The record is empty if nobody can tell it.
func (c *Change) RecordExternal(slot series.Slot, record target.Record, act document.Act) {
	number := series.Number{Slot: slot, Holder: series.ByOutsider, ExternalUUID: record.UUID, TargetIndex: len(c.Series.Former) - record.MovesAgo}
	c.moveNumber(number, register.External, act)
}

// ReleaseNumber frees a number that has no document.
func (c *Change) ReleaseNumber(slot series.Slot, act document.Act) {
	slot.Date = ""
	c.moveNumber(series.Number{Slot: slot, Holder: series.ByNobody}, register.Released, act)
}

// Reopen has a document that is held for a conflict looked up afresh, after reconcile found none.
func (c *Change) Reopen(d *document.Document, actor string) {
	c.restart(d, document.Uncertain)
	c.note(d, document.Note{Event: "reconciled", Act: document.Act{Actor: actor, Reason: "reconcile: the conflict is gone"}})
}

// TakeExternal gives a replayed request the number that the target has under its UUID. A lookup confirms it.
func (c *Change) TakeExternal(d *document.Document, external series.Number) {
	c.giveNumber(d, c.datedAsRequested(external.Slot, d))
	d.TargetIndex = external.TargetIndex
	c.Moves = append(c.Moves, Move{To: numberOf(d)})
	c.setStatus(d, document.Uncertain)
	d.Due = c.Now
	d.Recovery = document.Recovery{UnresolvedDeadline: c.Now, ClaimedAt: c.Now}
	c.note(d, document.Note{Event: "replayed", Detail: fmt.Sprintf("the register has this UUID as external number %s", d.Number)})
}
