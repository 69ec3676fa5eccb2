package protocol

import (
	"cmp"
	"fmt"
	"time"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/register"
	"github.com/gapless/gapless/internal/target"
)

// Result is the end of one call.
type Result struct {
	// Stamped is the document as the call's transaction left it.
	Stamped *document.Document
	// Began is that transaction's time.
	Began  time.Time
	Answer target.Answer
	// Skipped means that the call was never started.
	Skipped bool
	// OtherSuccess is when the latest successful send that bears on a failed one began; see CountsAgainst.
	OtherSuccess time.Time
}

// Succeeded reports whether the call was a send that got through.
func (r Result) Succeeded() bool {
	return r.Stamped.NextCall() == document.Send && r.Answer.Outcome == target.Stored && r.Answer.Record.Verdict != target.Rejected
}

// CountsAgainst picks the success that shows a failed send to be its document's fault. It is the series' own, since a
// failure of all its documents is the issuer's affair. Only where the series has no other document to try does a success
// elsewhere on the target count, and then not against "not taken".
func (r Result) CountsAgainst(inSeries, onTarget time.Time, alone bool) time.Time {
	if alone && r.Answer.Outcome != target.NotTaken {
		return later(inSeries, onTarget)
	}
	return inSeries
}

// Accepted reports whether the target said that it has accepted exactly what the call was about.
func (r Result) Accepted() bool {
	return r.Stamped.NextCall() != document.Revoke && r.Answer.Outcome == target.Stored &&
		r.Answer.Record.Verdict == target.Accepted && r.Stamped.Disagreement(r.Answer.Record) == ""
}

// Record applies a result to the document as it is stored now.
func (c *Change) Record(d *document.Document, result Result) {
	switch {
	case d.CallID != result.Stamped.CallID:
		if result.Accepted() {
			c.acceptedLate(d, result)
		}
	case result.Skipped:
		c.skipped(d)
	case d.NextCall() == document.Send:
		c.sendAnswered(d, result.Answer, result.OtherSuccess)
	case d.NextCall() == document.Revoke:
		c.revocationAnswered(d, result.Answer)
	default:
		c.lookupAnswered(d, result.Answer, result.Began)
	}
}

// Expire gives up an attempt that is past its deadline.
func (c *Change) Expire(d *document.Document) {
	c.sendAnswered(d, target.Answer{Outcome: target.NoAnswer, Detail: "no result was recorded by the attempt's deadline"}, time.Time{})
}

func (c *Change) skipped(d *document.Document) {
	c.unschedule(d)
	if d.NextCall() == document.Send {
		c.setStatus(d, document.Sending)
		d.Attempts--
	}
	d.Due = c.Now.Add(c.Policy.Retry.Min)
}

func (c *Change) sendAnswered(d *document.Document, answer target.Answer, otherSuccess time.Time) {
	if answer.Outcome == target.Stored && d.Disagreement(answer.Record) != "" {
		// An idempotent target replayed an earlier answer, about other content. The lookup judges that.
		answer = target.Answer{Outcome: target.NoAnswer, Detail: d.Disagreement(answer.Record)}
	}
	outcome, deadline := string(answer.Outcome), d.Due
	switch answer.Outcome {
	case target.Stored:
		outcome = string(answer.Record.Verdict)
		if answer.Record.Verdict == target.Pending {
			d.UnresolvedDeadline = deadline
		}
		c.adopt(d, answer)
	case target.Refused:
		outcome = string(document.Rejected)
		c.hold(d, document.Rejected, answer.Explanation())
	case target.NotTaken:
		c.sendFailed(d, document.Sending, document.NotTaken, answer, otherSuccess)
		c.resend(d)
	case target.Duplicate:
		c.sendFailed(d, document.Uncertain, document.Duplicate, answer, otherSuccess)
		d.UnresolvedDeadline = deadline
		d.ClaimedAt = c.Now
		d.SaidDuplicate = true
		d.Due = c.Now
	default:
		c.sendFailed(d, document.Uncertain, document.NoAnswer, answer, otherSuccess)
		d.UnresolvedDeadline = deadline
		d.Due = c.Now
	}
	if d.Status != document.Issued || d.NoteCount > 0 {
		c.note(d, document.Note{At: d.SentAt, Event: document.AttemptEvent, Status: d.Status, Attempt: d.Attempts, Outcome: outcome, Detail: answer.Explanation()})
	}
	c.scheduleHeld(d)
}

// sendFailed notes a failed send. It is the document's fault only if some other send has succeeded meanwhile.
func (c *Change) sendFailed(d *document.Document, status document.Status, cause document.Cause, answer target.Answer, otherSuccess time.Time) {
	c.setStatus(d, status)
	d.Cause = cause
	d.Message = answer.Explanation()
	d.FailingSince = cmp.Or(d.FailingSince, d.SentAt)
	d.Lookups = 0
	d.FailedSends++
	if answer.UnknownCode != "" {
		if answer.UnknownCode != d.UnknownCode {
			d.Repeats = 0
		}
		d.UnknownCode = answer.UnknownCode
		d.Repeats++
	}
	if d.CountedSince.IsZero() {
		d.CountedSince = d.SentAt
	}
	if otherSuccess.After(d.CountedSince) {
		d.CountedFailures++
	}
	d.CountedSince = later(d.SentAt, otherSuccess)
}

// maxRepeats is how often a code that we cannot read is taken for a passing fault.
const maxRepeats = 3

// resend schedules the next attempt, unless the document has used them up.
func (c *Change) resend(d *document.Document) {
	d.SendUnlessFound = false
	if d.Repeats >= maxRepeats {
		c.hold(d, document.Exhausted, fmt.Sprintf("%d attempts got the same unknown answer, and no lookup finds the document: %s", d.Repeats, d.Message))
		return
	}
	if d.CountedFailures >= c.Policy.Retry.Attempts {
		c.hold(d, document.Exhausted, fmt.Sprintf("%d attempts failed while other documents succeeded; the last result: %s", d.CountedFailures, d.Message))
		return
	}
	if d.Status != document.Sending {
		c.setStatus(d, document.Sending)
	}
	d.Due = c.Now.Add(c.backoff(d.FailedSends - 1))
}

// adopt takes over the status of a record that agrees with the document.
func (c *Change) adopt(d *document.Document, answer target.Answer) {
	d.Keep(answer.Record)
	switch answer.Record.Verdict {
	case target.Accepted:
		c.issue(d, document.Act{})
	case target.Pending:
		if d.Status != document.Pending {
			c.setStatus(d, document.Pending)
			d.Recovery = document.Recovery{UnresolvedDeadline: later(d.UnresolvedDeadline, c.Now)}
		}
		d.ClaimedAt = c.Now
		d.FailingSince = time.Time{}
		d.Due = c.Now.Add(c.Policy.PollWait(d.Lookups))
	case target.Rejected:
		if !d.NumberUsed {
			c.hold(d, document.Rejected, answer.Explanation())
			d.NumberUsed = true
		}
	}
}

func (c *Change) hold(d *document.Document, cause document.Cause, message string) {
	c.setStatus(d, document.Held)
	d.Cause = cause
	d.Message = cmp.Or(message, "the target gave no reason")
	d.Lookups = 0
	d.LookUpByNumber = false
	d.SendUnlessFound = false
}

// acceptedLate handles an acceptance that arrives after the document has moved on.
func (c *Change) acceptedLate(d *document.Document, result Result) {
	switch then := result.Stamped; {
	case d.Number != then.Number || d.Revision != then.Revision || d.Status == document.Voided:
		c.HaltDiverged(fmt.Sprintf("the target accepted key %q as number %s (revision %d) after the document had changed: it is %s, at revision %d",
			d.Key, then.Number, then.Revision, d.Status, d.Revision))
	case d.Status.Open():
		c.adopt(d, result.Answer)
		c.note(d, document.Note{Event: "late_result", Attempt: then.Attempts, Outcome: string(target.Accepted)})
	}
}

func (c *Change) revocationAnswered(d *document.Document, answer target.Answer) {
	switch answer.Outcome {
	case target.Stored:
		c.setStatus(d, document.Revoked)
		c.appendEntry(register.Revoked, d, d.Revocation)
		d.Recovery = document.Recovery{}
		if d.Delivery.Stage != "" {
			d.Delivery = target.Delivery{Stage: target.CancelledOutside, Final: true}
			c.untrack(d)
		}
	case target.Refused:
		c.setStatus(d, document.Issued)
		d.Recovery = document.Recovery{Cause: document.RevokeRefused, Message: answer.Explanation()}
	default:
		c.setStatus(d, document.Revoking)
		d.Cause = document.NoAnswer
		d.Message = answer.Explanation()
		d.FailingSince = cmp.Or(d.FailingSince, c.Now)
		d.Due = c.Now.Add(c.backoff(d.FailedSends))
		d.FailedSends++
	}
	c.note(d, document.Note{Event: "revocation", Outcome: string(answer.Outcome), Detail: d.Message})
}
