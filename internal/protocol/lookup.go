package protocol

import (
	"cmp"
	"fmt"
	"time"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/target"
)

// lookupAnswered applies the answer to a lookup that began no earlier than began.
func (c *Change) lookupAnswered(d *document.Document, answer target.Answer, began time.Time) {
	version, byNumber := d.Version, d.LookUpByNumber
	c.unschedule(d)
	d.Lookups++
	d.LookUpByNumber = false
	d.LookupError = ""
	// Only a lookup by number can be unsupported.
	notFound := answer.Outcome == target.Absent || answer.Outcome == target.Forgotten || answer.Outcome == target.Unsupported && byNumber
	outcome := string(answer.Outcome)
	switch {
	case answer.Outcome == target.Stored && !d.Agrees(answer.Record):
		outcome = string(document.Conflict)
		c.conflict(d, answer.Record)
	case answer.Outcome == target.Stored:
		outcome = string(answer.Record.Verdict)
		c.adopt(d, answer)
		if answer.Record.Verdict == target.Rejected {
			c.foundNothingAlive(d, began)
		}
	case !notFound:
		d.LookupError = answer.Explanation()
		d.FailingSince = cmp.Or(d.FailingSince, began)
	case answer.Outcome == target.Forgotten && !byNumber:
		c.forgotten(d, began)
	case d.Status == document.Held:
		c.foundNothingAlive(d, began)
	default:
		c.absent(d, byNumber, began)
	}
	if d.Version != version {
		note := document.Note{Event: "lookup", Outcome: outcome}
		if d.Status == document.Held {
			note.Detail = d.Message
		}
		c.note(d, note)
	}
	switch {
	case !d.Due.IsZero():
	case d.Status == document.Uncertain:
		d.Due = c.Now.Add(c.backoff(d.Lookups - 1))
	case d.Status == document.Pending:
		d.Due = c.Now.Add(c.Policy.PollWait(d.Lookups))
	}
	c.scheduleHeld(d)
}

// forgotten handles a target that can no longer tell.
func (c *Change) forgotten(d *document.Document, began time.Time) {
	switch {
	case d.NumberUsed:
		c.foundNothingAlive(d, began) // it did tell before: it stored a rejection, and takes no second copy
	case d.SendUnlessFound:
		c.resend(d)
	case d.Status != document.Held || !d.UnresolvedDeadline.IsZero() && (d.Cause == document.Rejected || d.Cause == document.Exhausted):
		c.hold(d, document.Undecidable, fmt.Sprintf("the target can no longer tell whether it has number %s", d.Number))
	}
}

// absent handles an uncertain or pending document that a lookup did not find.
func (c *Change) absent(d *document.Document, byNumber bool, began time.Time) {
	switch settled := d.ClaimedAt.Add(c.Policy.Settle); {
	case d.ClaimedAt.IsZero():
		c.foundNothingAlive(d, began)
		c.resend(d)
	case d.Cause == document.Duplicate && !byNumber:
		d.LookUpByNumber = true
		d.Due = c.Now
		d.Lookups-- // the two lookups are one round
	case !began.Before(settled):
		c.hold(d, document.Undecidable, fmt.Sprintf("the target said that it has number %s or this UUID, but %s later no lookup finds it", d.Number, c.Policy.Settle))
	case d.Status == document.Pending:
		d.Due = c.nextLookup(c.Policy.PollWait(d.Lookups), settled)
	default:
		d.Due = c.nextLookup(c.backoff(d.Lookups), settled)
	}
}

// foundNothingAlive clears the number if every doubtful attempt had had time to show up when the lookup began.
func (c *Change) foundNothingAlive(d *document.Document, began time.Time) {
	if !began.Before(d.UnresolvedDeadline.Add(c.Policy.Settle)) {
		d.UnresolvedDeadline = time.Time{}
	}
}

func (c *Change) conflict(d *document.Document, record target.Record) {
	if d.Status == document.Held && d.Cause == document.Conflict {
		return
	}
	c.hold(d, document.Conflict, d.Disagreement(record))
	d.UnresolvedDeadline = later(d.UnresolvedDeadline, c.Now)
	c.HaltDiverged(fmt.Sprintf("conflict on key %q: %s", d.Key, d.Message))
}

// scheduleHeld keeps a held document looked up until its number is clear, and then lets on_reject: reuse release it.
func (c *Change) scheduleHeld(d *document.Document) {
	if d.Status != document.Held {
		return
	}
	reusable := c.Rules.OnReject == series.Reuse && d.Cause == document.Rejected && !d.NumberUsed
	switch {
	case !d.UnresolvedDeadline.IsZero():
		wait := min(c.backoff(d.Lookups), c.Policy.PollWait(d.Lookups))
		if settled := d.UnresolvedDeadline.Add(c.Policy.Settle); c.Now.Before(settled) {
			d.Due = c.nextLookup(wait, settled)
		} else {
			d.Due = c.Now.Add(wait)
		}
	case reusable && c.Series.State.NeedsReconcile():
		d.Due = c.Now.Add(c.backoff(d.Lookups)) // nothing is released during the halt; come back after it
	case reusable:
		c.releaseAndFail(d, document.Act{Actor: "on_reject", Reason: "the target rejected the document, and the series reuses such numbers"})
	}
}

// nextLookup is after wait, or at the moment when the answer will count, if that is sooner.
func (c *Change) nextLookup(wait time.Duration, settled time.Time) time.Time {
	if next := c.Now.Add(wait); next.Before(settled) {
		return next
	}
	return settled
}
