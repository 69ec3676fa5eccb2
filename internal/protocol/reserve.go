package protocol

import (
	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/register"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/target"
)

// Reserve gives a queued document its number and starts its first attempt; on the local target it issues it. It reports
// false, and fails the document instead, if that has waited past the last date which its content allows.
func (c *Change) Reserve(d *document.Document, offer series.Offer) bool {
	if d.Summary != nil && d.Summary.LatestDate != "" && offer.Date > d.Summary.LatestDate {
		c.Fail(d, "it would be dated "+offer.Date+", but a date in its payload allows no later than "+d.Summary.LatestDate)
		return false
	}
	c.giveNumber(d, offer.Slot)
	if offer.Reused {
		c.Moves = append(c.Moves, Move{To: numberOf(d)})
	} else {
		c.NewNumbers = append(c.NewNumbers, numberOf(d))
	}
	if c.Rules.Local() {
		c.issue(d, document.Act{})
		return true
	}
	d.Status = document.Sending
	c.BeginCall(d)
	return true
}

// BeginCall stamps the document's next call with a random id and a deadline.
func (c *Change) BeginCall(d *document.Document) {
	c.save(d)
	if d.NextCall() == document.Send {
		c.setStatus(d, document.Sending)
		d.Attempts++
		d.SentAt = c.Now
	}
	d.CallID = 1 + c.Random.Int64N(1<<62)
	d.Due = c.Policy.Deadline(c.Now)
}

func (c *Change) giveNumber(d *document.Document, slot series.Slot) {
	d.Slot = slot
	d.NumberedAt = c.Now
	d.TargetIndex = len(c.Series.Former)
	if d.IssueTime == "" {
		d.IssueTime = c.Rules.IssueTime(c.Now)
	}
}

func numberOf(d *document.Document) series.Number {
	return series.Number{Slot: d.Slot, Holder: series.ByDocument, DocumentID: d.ID}
}

func (c *Change) issue(d *document.Document, act document.Act) {
	c.setStatus(d, document.Issued)
	d.Recovery = document.Recovery{}
	c.appendEntry(register.Issued, d, act)
	if c.TracksDelivery {
		d.Delivery = target.Delivery{Stage: target.AtIntegrator}
		c.Tracked = append(c.Tracked, document.Tracking{DocumentID: d.ID, Due: c.Now.Add(c.Policy.Poll)})
	}
}

// release takes the number from its document, which is left with status.
func (c *Change) release(d *document.Document, status document.Status, act document.Act) {
	c.appendEntry(register.Released, d, act)
	freed := series.Number{Slot: d.Slot, Holder: series.ByNobody}
	freed.Date = ""
	c.Moves = append(c.Moves, Move{FromID: d.ID, To: freed})
	c.setStatus(d, status)
	d.Slot = series.Slot{}
	d.IssueTime = ""
	d.Reference = ""
	d.Details = nil
	d.Recovery = document.Recovery{Cause: d.Cause, Message: d.Message}
}

// moveNumber gives another holder to a number that no document has, and records that.
func (c *Change) moveNumber(to series.Number, kind register.Kind, act document.Act) {
	c.Moves = append(c.Moves, Move{To: to})
	c.Entries = append(c.Entries, register.Entry{
		Kind: kind, Slot: to.Slot, UUID: to.ExternalUUID, Actor: act.Actor, Reason: act.Reason, At: c.Now,
	})
}
