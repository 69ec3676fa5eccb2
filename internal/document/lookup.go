package document

import (
	"fmt"
	"time"

	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/target"
)

// lookedUp applies the answer to a lookup that began no earlier than began.
func (c *Change) lookedUp(d *Document, answer target.Answer, began time.Time) {
	version, byNumber := d.Version, d.LookUpByNumber
	c.touch(d)
	d.Lookups++
	d.LookUpByNumber, d.LookupError = false, ""
	outcome := string(answer.Outcome)
	switch {
	case answer.Outcome == target.Stored && !d.Agrees(answer.Record):
		outcome = string(Conflict)
		c.conflict(d, answer.Record)
	case answer.Outcome == target.Stored:
		outcome = string(answer.Record.Verdict)
		c.adopt(d, answer)
		if answer.Record.Verdict == target.Rejected {
			c.foundNothingAlive(d, began)
		}
	case answer.Outcome != target.Absent && answer.Outcome != target.Forgotten && (answer.Outcome != target.Unsupported || !byNumber):
		d.LookupError = answer.Detail
	case answer.Outcome == target.Forgotten && !byNumber:
		c.forgotten(d, began)
	case d.Status == Held:
		c.foundNothingAlive(d, began)
	default:
		c.absent(d, byNumber, began)
	}
	if d.Version != version {
		note := Note{Event: "lookup", Outcome: outcome}
		if d.Status == Held {
			note.Detail = d.Message
		}
		c.note(d, note)
	}
	switch {
	case !d.Due.IsZero():
	case d.Status == Uncertain:
		d.Due = c.Now.Add(c.Policy.Backoff(d.Lookups - 1))
	case d.Status == Pending:
		d.Due = c.Now.Add(c.Policy.PollWait(d.Lookups))
	}
	c.watchHeld(d)
}

// forgotten handles a target that can no longer tell.
func (c *Change) forgotten(d *Document, began time.Time) {
	switch {
	case d.NumberUsed:
		c.foundNothingAlive(d, began) // it did tell before: it stored a rejection, and takes no second copy
	case d.Status != Held || !d.UnresolvedDeadline.IsZero() && (d.Cause == Rejected || d.Cause == Exhausted):
		c.hold(d, Undecidable, fmt.Sprintf("the target can no longer tell whether it has number %s", d.Number))
	}
}

// absent handles an uncertain or pending document that a lookup did not find.
func (c *Change) absent(d *Document, byNumber bool, began time.Time) {
	switch settled := d.ClaimedAt.Add(c.Policy.Settle); {
	case d.ClaimedAt.IsZero():
		c.foundNothingAlive(d, began)
		c.resend(d)
	case d.Cause == Duplicate && !byNumber:
		d.LookUpByNumber, d.Due = true, c.Now
		d.Lookups-- // the two lookups are one round
	case !began.Before(settled):
		c.hold(d, Undecidable, fmt.Sprintf("the target said that it has number %s or this UUID, but %s later no lookup finds it", d.Number, c.Policy.Settle))
	case d.Status == Pending:
		d.Due = c.nextLook(c.Policy.PollWait(d.Lookups), settled)
	default:
		d.Due = c.nextLook(c.Policy.Backoff(d.Lookups), settled)
	}
}

// foundNothingAlive clears the number if every doubtful attempt had had time to show up when the lookup began.
func (c *Change) foundNothingAlive(d *Document, began time.Time) {
	if !began.Before(d.UnresolvedDeadline.Add(c.Policy.Settle)) {
		d.UnresolvedDeadline = time.Time{}
	}
}

func (c *Change) conflict(d *Document, record target.Record) {
	if d.Status == Held && d.Cause == Conflict {
		return
	}
	c.hold(d, Conflict, d.Disagreement(record))
	d.UnresolvedDeadline = later(d.UnresolvedDeadline, c.Now)
	c.Halt = fmt.Sprintf("conflict on key %q: %s", d.Key, d.Message)
}

// watchHeld keeps a held document looked up until its number is clear, and then lets on_reject: reuse release it.
func (c *Change) watchHeld(d *Document) {
	if d.Status != Held {
		return
	}
	reusable := c.Rules.OnReject == series.Reuse && d.Cause == Rejected && !d.NumberUsed
	switch {
	case !d.UnresolvedDeadline.IsZero():
		wait := min(c.Policy.Backoff(d.Lookups), c.Policy.PollWait(d.Lookups))
		if settled := d.UnresolvedDeadline.Add(c.Policy.Settle); c.Now.Before(settled) {
			d.Due = c.nextLook(wait, settled)
		} else {
			d.Due = c.Now.Add(wait)
		}
	case reusable && c.Diverged:
		d.Due = c.Now.Add(c.Policy.Backoff(d.Lookups)) // nothing is released during the halt; come back after it
	case reusable:
		act, number := Act{Actor: "on_reject", Reason: "the target rejected the document, and the series reuses such numbers"}, d.Number
		c.release(d, Failed, act)
		c.note(d, Note{Event: "release", Number: number, Act: act})
	}
}

// nextLook is after wait, or at the moment when the answer will count, if that is sooner.
func (c *Change) nextLook(wait time.Duration, settled time.Time) time.Time {
	if next := c.Now.Add(wait); next.Before(settled) {
		return next
	}
	return settled
}
