package document

import (
	"math/rand/v2"
	"time"

	"github.com/gapless/gapless/internal/register"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/target"
)

// Change collects what one transaction does to one series. Its methods are the transitions.
type Change struct {
	Now    time.Time
	Rules  *series.Rules
	Policy target.Policy
	// Diverged means that the series is halted because its rows may not be the truth.
	Diverged bool
	// LastSuccess is when the latest successful send to the target began.
	LastSuccess time.Time
	// TracksDelivery means that the target tells what becomes of a document after it has accepted it.
	TracksDelivery bool

	Documents []*Document
	Revisions []Revision
	// Prepared are stored revisions that have got their kind and form.
	Prepared []Revision
	// Erased are the ids of documents that lose every payload.
	Erased  []int64
	Tracked []Tracking
	// Untracked are the ids of documents whose delivery needs neither a look nor a person any more.
	Untracked []int64
	Counters  []series.Counter
	// Moves are applied in order, and before NewNumbers.
	Moves      []Move
	NewNumbers []series.Number
	Entries    []register.Entry
	// Notes replace stored ones with the same Seq.
	Notes []Note
	// Halt, if set, is why the series must halt until it is reconciled.
	Halt string

	// news has an entry for each of Documents.
	news map[*Document]string
}

// DeliveryNews is the news of a change in a document's delivery. Other news is named after the status.
const DeliveryNews = "delivery"

// News names the event that the change makes for a document, and is empty if there is none.
func (c *Change) News(d *Document) string { return c.news[d] }

// Move gives a number another holder. The store refuses it unless the document FromID, or none if 0, has the number.
type Move struct {
	FromID int64
	To     series.Number
}

// touch marks the document for saving, and fences off any call under way.
func (c *Change) touch(d *Document) {
	d.CallID, d.Due = 0, time.Time{}
	if _, touched := c.news[d]; !touched {
		if c.news == nil {
			c.news = map[*Document]string{}
		}
		c.news[d] = ""
		c.Documents = append(c.Documents, d)
	}
}

// set is touch for a change that users can see.
func (c *Change) set(d *Document, status Status) {
	c.touch(d)
	d.Status, d.UpdatedAt = status, c.Now
	d.Version++
	if c.news[d] = ""; status == Held || !status.Live() {
		c.news[d] = string(status)
	}
}

func (c *Change) record(kind register.Kind, d *Document, act Act) {
	c.Entries = append(c.Entries, register.Entry{
		Kind: kind, Slot: d.Slot, Key: d.Key, UUID: d.UUID, ContentHash: d.ContentHash,
		Actor: act.Actor, Reason: act.Reason, At: c.Now,
	})
}

// Admit queues a new document.
func (c *Change) Admit(id int64, content Content) *Document {
	d := &Document{
		ID: id, Key: content.Key, UUID: content.UUID, Priority: content.Priority,
		Trace: target.Trace{CorrelationID: content.CorrelationID, Traceparent: content.Traceparent}, CreatedAt: c.Now,
	}
	c.revise(d, content)
	c.set(d, Queued)
	return d
}

func (c *Change) revise(d *Document, content Content) {
	d.Revision++
	d.ContentHash, d.Request, d.Summary, d.Erased = content.ContentHash, content.Request, content.Summary, content.Payload == nil
	c.Revisions = append(c.Revisions, Revision{
		DocumentID: d.ID, Key: d.Key, Revision: d.Revision, Fingerprint: content.Fingerprint,
		ContentHash: content.ContentHash, Request: content.Request, Payload: content.Payload, Form: content.Form, SearchTokens: content.SearchTokens,
	})
}

// Fail ends a queued document whose request can no longer be met.
func (c *Change) Fail(d *Document, message string) {
	c.set(d, Failed)
	d.Recovery = Recovery{Cause: Impossible, Message: message}
	c.note(d, Note{Event: "failed", Detail: message})
}

// Reserve gives a queued document its number and starts its first attempt; on the local target it issues it.
func (c *Change) Reserve(d *Document, offer series.Offer) {
	c.give(d, offer.Slot)
	if offer.Reused {
		c.Moves = append(c.Moves, Move{To: d.number()})
	} else {
		c.NewNumbers = append(c.NewNumbers, d.number())
	}
	if c.Rules.Local() {
		c.issue(d, Act{})
		return
	}
	d.Status = Sending
	c.Begin(d)
}

func (c *Change) give(d *Document, slot series.Slot) {
	d.Slot, d.NumberedAt = slot, c.Now
	if d.IssueTime == "" {
		d.IssueTime = c.Rules.IssueTime(c.Now)
	}
}

func (d *Document) number() series.Number {
	return series.Number{Slot: d.Slot, Holder: series.ByDocument, DocumentID: d.ID}
}

// Begin stamps the document's next call.
func (c *Change) Begin(d *Document) {
	c.touch(d)
	if d.NextCall() == Send {
		c.set(d, Sending)
		d.Attempts++
		d.SentAt = c.Now
	}
	d.CallID, d.Due = 1+rand.Int64N(1<<62), c.Policy.Deadline(c.Now)
}

func (c *Change) issue(d *Document, act Act) {
	c.set(d, Issued)
	d.Recovery = Recovery{}
	c.record(register.Issued, d, act)
	if c.TracksDelivery {
		d.Delivery = target.Delivery{Stage: target.AtIntegrator}
		c.Tracked = append(c.Tracked, Tracking{DocumentID: d.ID, Due: c.Now.Add(c.Policy.Poll)})
	}
}

// release takes the number from its document, which is left with status.
func (c *Change) release(d *Document, status Status, act Act) {
	c.record(register.Released, d, act)
	c.vacate(d, status)
}

func (c *Change) vacate(d *Document, status Status) {
	freed := series.Number{Slot: d.Slot, Holder: series.ByNobody}
	freed.Date = ""
	c.Moves = append(c.Moves, Move{FromID: d.ID, To: freed})
	c.set(d, status)
	d.Slot, d.IssueTime, d.Reference, d.Recovery = series.Slot{}, "", "", Recovery{Cause: d.Cause, Message: d.Message}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
