// Package protocol holds every change of a document or a series, as pure functions: no I/O, clock or goroutine. It
// decides, and the store applies. See docs/protocol.md.
package protocol

import (
	"math/rand/v2"
	"time"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/register"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/target"
)

// Change collects what one transaction does to one series. Its methods are the transitions.
type Change struct {
	Now    time.Time
	Random *rand.Rand
	Rules  *series.Rules
	Policy target.Policy
	// TracksDelivery means that the target tells what becomes of a document after it has accepted it.
	TracksDelivery bool
	// WhyIrrevocable is as in Situation.
	WhyIrrevocable func(*document.Document) string

	// Series is the series' condition, with this change.
	Series series.Condition
	// SeriesChanged says whether that must be saved, and Halted whether the series has just halted.
	SeriesChanged, Halted bool
	// Finding is why this change would halt the series until it is reconciled, even if it is halted already.
	Finding string
	// Reconciliation, if set, replaces the stored one.
	Reconciliation *series.Reconciliation
	// SucceededAt, if set, is when the series' latest successful send began.
	SucceededAt time.Time

	Documents []*document.Document
	Revisions []document.Revision
	// Prepared are stored revisions that have got their kind and form.
	Prepared []document.Revision
	// Erased are the ids of documents that lose every payload.
	Erased  []int64
	Tracked []document.Tracking
	// Untracked are the ids of documents whose delivery needs neither a lookup nor a person any more.
	Untracked []int64
	Counters  []series.Counter
	// Moves are applied in order, and before NewNumbers.
	Moves      []Move
	NewNumbers []series.Number
	Entries    []register.Entry
	// Notes replace stored ones with the same Seq.
	Notes []document.Note

	// events has an entry for each of Documents.
	events map[*document.Document]string
}

// Move gives a number another holder. The store refuses it unless the document FromID, or none if 0, has the number.
type Move struct {
	FromID int64
	To     series.Number
}

// deliveryEvent tells of a change in a document's delivery. Other events are named after the status.
const deliveryEvent = "delivery"

// Event names the event that the change makes for a document, and is empty if there is none.
func (c *Change) Event(d *document.Document) string { return c.events[d] }

// save has the document written.
func (c *Change) save(d *document.Document) {
	if _, saved := c.events[d]; saved {
		return
	}
	if c.events == nil {
		c.events = map[*document.Document]string{}
	}
	c.events[d] = ""
	c.Documents = append(c.Documents, d)
}

// unschedule cancels the document's next call. If one is under way, its result will be dropped.
func (c *Change) unschedule(d *document.Document) {
	c.save(d)
	d.CallID = 0
	d.Due = time.Time{}
}

// setStatus is a change that users can see. The caller schedules whatever call the new status needs.
func (c *Change) setStatus(d *document.Document, status document.Status) {
	c.unschedule(d)
	d.Status = status
	d.Archived = false
	d.UpdatedAt = c.Now
	d.Version++
	c.events[d] = ""
	if status == document.Held || !status.Live() {
		c.events[d] = string(status)
	}
}

func (c *Change) appendEntry(kind register.Kind, d *document.Document, act document.Act) {
	c.Entries = append(c.Entries, register.Entry{
		Kind: kind, Slot: d.Slot, Key: d.Key, UUID: d.UUID, ContentHash: d.ContentHash,
		Actor: act.Actor, Reason: act.Reason, At: c.Now,
	})
}

func (c *Change) note(d *document.Document, note document.Note) {
	if note.At.IsZero() {
		note.At = c.Now
		note.Status = d.Status
	}
	if note.Number == "" {
		note.Number = d.Number
	}
	d.NoteCount++
	note.DocumentID = d.ID
	note.Seq = d.NoteCount
	c.Notes = append(c.Notes, note)
}

// storeImpliedNotes comes before a change that makes the document's fields tell of something else.
func (c *Change) storeImpliedNotes(d *document.Document, stored []document.Note) {
	for _, note := range d.ImpliedNotes(stored) {
		c.note(d, note)
	}
}

func (c *Change) backoff(failures int) time.Duration { return c.Policy.Backoff(failures, c.Random) }

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
