package document

import (
	"encoding/hex"
	"fmt"
	"time"

	"github.com/gapless/gapless/internal/target"
)

// Result is the end of one call.
type Result struct {
	// Stamped is the document as the call's transaction left it.
	Stamped *Document
	// Began is that transaction's time.
	Began  time.Time
	Answer target.Answer
	// Skipped means that the call was never started.
	Skipped bool
}

// Accepted reports whether the target said that it has accepted exactly what the call was about.
func (r Result) Accepted() bool {
	return r.Stamped.NextCall() != Revoke && r.Answer.Outcome == target.Stored &&
		r.Answer.Record.Verdict == target.Accepted && r.Stamped.Disagreement(r.Answer.Record) == ""
}

// Record applies a result to the document as it is stored now.
func (c *Change) Record(d *Document, result Result) {
	switch {
	case d.CallID != result.Stamped.CallID:
		if result.Accepted() {
			c.acceptedLate(d, result)
		}
	case result.Skipped:
		c.skipped(d)
	case d.NextCall() == Send:
		c.sent(d, result.Answer)
	case d.NextCall() == Revoke:
		c.revoked(d, result.Answer)
	default:
		c.lookedUp(d, result.Answer, result.Began)
	}
}

// Expire gives up an attempt that is past its deadline.
func (c *Change) Expire(d *Document) {
	c.sent(d, target.Answer{Outcome: target.NoAnswer, Detail: "no result was recorded by the attempt's deadline"})
}

func (c *Change) skipped(d *Document) {
	c.touch(d)
	if d.NextCall() == Send {
		c.set(d, Sending)
		d.Attempts--
	}
	d.Due = c.Now.Add(c.Policy.Retry.Min)
}

func (c *Change) sent(d *Document, answer target.Answer) {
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
		outcome = string(Rejected)
		c.hold(d, Rejected, answer.Explanation())
	case target.NotTaken:
		c.miss(d, Sending, NotTaken, answer)
		c.resend(d)
	case target.Duplicate:
		c.miss(d, Uncertain, Duplicate, answer)
		d.UnresolvedDeadline, d.ClaimedAt, d.Due = deadline, c.Now, c.Now
	default:
		c.miss(d, Uncertain, NoAnswer, answer)
		d.UnresolvedDeadline, d.Due = deadline, c.Now
	}
	if d.Status != Issued || d.NoteCount > 0 {
		c.noteAttempt(d, outcome, answer.Explanation())
	}
	c.watchHeld(d)
}

// miss notes a failed send. It is the document's fault only if some other send has succeeded meanwhile.
func (c *Change) miss(d *Document, status Status, cause Cause, answer target.Answer) {
	c.set(d, status)
	d.Cause, d.Message, d.Lookups = cause, answer.Explanation(), 0
	d.FailedSends++
	if d.CountedSince.IsZero() {
		d.CountedSince = d.SentAt
	}
	if c.LastSuccess.After(d.CountedSince) {
		d.CountedFailures++
	}
	d.CountedSince = later(d.SentAt, c.LastSuccess)
}

// resend schedules the next attempt, unless the document has used them up.
func (c *Change) resend(d *Document) {
	if d.CountedFailures >= c.Policy.Retry.Attempts {
		c.hold(d, Exhausted, fmt.Sprintf("%d attempts failed while other documents succeeded; the last: %s", d.CountedFailures, d.Message))
		return
	}
	if d.Status != Sending {
		c.set(d, Sending)
	}
	d.Due = c.Now.Add(c.Policy.Backoff(d.FailedSends - 1))
}

// adopt takes over the status of a record that agrees with the document.
func (c *Change) adopt(d *Document, answer target.Answer) {
	if answer.Record.Reference != "" {
		d.Reference = answer.Record.Reference
	}
	switch answer.Record.Verdict {
	case target.Accepted:
		c.issue(d, Act{})
	case target.Pending:
		if d.Status != Pending {
			c.set(d, Pending)
			d.Recovery = Recovery{UnresolvedDeadline: later(d.UnresolvedDeadline, c.Now)}
		}
		d.ClaimedAt, d.Due = c.Now, c.Now.Add(c.Policy.PollWait(d.Lookups))
	case target.Rejected:
		if !d.NumberUsed {
			c.hold(d, Rejected, answer.Explanation())
			d.NumberUsed = true
		}
	}
}

func (c *Change) hold(d *Document, cause Cause, message string) {
	c.set(d, Held)
	if message == "" {
		message = "the target gave no reason"
	}
	d.Cause, d.Message, d.Lookups, d.LookUpByNumber = cause, message, 0, false
}

// acceptedLate handles an acceptance that arrives after the document has moved on.
func (c *Change) acceptedLate(d *Document, result Result) {
	switch then := result.Stamped; {
	case d.Number != then.Number || d.Revision != then.Revision || d.Status == Voided:
		c.Halt = fmt.Sprintf("the target accepted key %q as number %s (revision %d) after the document had moved on: it is %s, at revision %d",
			d.Key, then.Number, then.Revision, d.Status, d.Revision)
	case d.Status.Open():
		c.adopt(d, result.Answer)
		c.note(d, Note{Event: "late_result", Attempt: then.Attempts, Outcome: string(target.Accepted)})
	}
}

// Disagreement says how a record differs from the document, as far as the record tells.
func (d *Document) Disagreement(record target.Record) string {
	switch {
	case record.UUID != d.UUID:
		return fmt.Sprintf("the target has number %s under another UUID, %s", d.Number, record.UUID)
	case record.Number != d.Number:
		return fmt.Sprintf("the target has this UUID as number %s, not %s", record.Number, d.Number)
	case record.IssueDate != "" && d.Date != "" && record.IssueDate != d.Date:
		return fmt.Sprintf("the target has number %s dated %s, not %s", d.Number, record.IssueDate, d.Date)
	case !sameContent(record, d.ContentHash):
		return fmt.Sprintf("the target has number %s under this UUID with other content", d.Number)
	}
	return ""
}

func sameContent(record target.Record, contentHash []byte) bool {
	return record.ContentHash == "" || len(contentHash) == 0 || record.ContentHash == hex.EncodeToString(contentHash)
}

// Agrees reports whether the record is of this document, with its number, date and content.
func (d *Document) Agrees(record target.Record) bool { return d.Disagreement(record) == "" }
