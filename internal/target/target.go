// Package target describes the outside system that documents are delivered to, and what it can answer.
package target

import (
	"context"
	"time"

	"github.com/gapless/gapless/internal/series"
)

// Target sends a document at most once for each call of Send, and reports every failure as an outcome.
type Target interface {
	Send(ctx context.Context, document Document) Answer
	Lookup(ctx context.Context, query Query) Answer
	Revoke(ctx context.Context, revocation Revocation) Answer
}

// RevocationLimiter is a Target that cannot revoke every document.
type RevocationLimiter interface {
	// WhyIrrevocable says what to do instead for a kind of document, and is empty if it can be revoked.
	WhyIrrevocable(kind series.Kind) string
}

// Document is what is sent. Every attempt at one revision carries the same values.
type Document struct {
	Series, Issuer string
	Number, UUID   string
	IssueDate      string
	ContentHash    string
	Payload        []byte
	// Content and Route are set if the payload's format makes a file of it.
	Content []byte
	Route   Route
	Trace
}

// Trace ties a call to the submission that caused it. Either part may be empty.
type Trace struct {
	CorrelationID string
	// Traceparent is a W3C Trace Context header.
	Traceparent string
}

// Query asks for a document by UUID or, if that is empty, by number.
type Query struct {
	Issuer string
	UUID   string
	Number string
	// OurNumber is what we have sent the UUID under, if we know.
	OurNumber string
	// Kinds are those that the document may be of, if its format has kinds. It is absent only if it is absent from all.
	Kinds []series.Kind
}

// Revocation withdraws an issued document.
type Revocation struct {
	UUID, Number, Reason string
	Kind                 series.Kind
}

// Outcome classifies an answer.
type Outcome string

// The outcomes.
const (
	// Stored: the target has the document in the answer's Record. For a revocation: done.
	Stored Outcome = "stored"
	// Refused: this document or revocation is at fault, and nothing was stored.
	Refused Outcome = "refused"
	// NotTaken: provably nothing happened, through no fault of the document.
	NotTaken Outcome = "not_taken"
	// Duplicate: the target has this number or UUID already.
	Duplicate Outcome = "duplicate"
	// Absent: a lookup found nothing.
	Absent Outcome = "absent"
	// Forgotten: the target can no longer tell.
	Forgotten Outcome = "forgotten"
	// Unsupported: the target cannot look up by number.
	Unsupported Outcome = "unsupported"
	// NoAnswer: anything may have happened.
	NoAnswer Outcome = "no_answer"
)

// Verdict is the status of a document that the target has stored.
type Verdict string

// The verdicts.
const (
	Accepted Verdict = "accepted"
	Pending  Verdict = "pending"
	Rejected Verdict = "rejected"
)

// Record is the target's view of a document. The UUID and the hash are in lower case; the last three may be empty.
type Record struct {
	UUID, Number string
	Verdict      Verdict
	IssueDate    string
	ContentHash  string
	Reference    string
	// Details are what else the target tells of the document, such as an authority's code.
	Details map[string]string
	// MovesAgo is set by a reconcile that has found the record at a former target of the series.
	MovesAgo int
}

// Answer is the result of one call.
type Answer struct {
	Outcome Outcome
	Record  Record
	// Rival is set if a lookup found a second record that is not rejected: its UUID, or in a lookup by UUID its number.
	Rival string
	// Detail is the cause in our words. It is safe to log.
	Detail string
	// Reason is the target's own text, which may quote personal data.
	Reason string
	// UnknownCode is set with NoAnswer if the target gave a code that we cannot read.
	UnknownCode string
	RetryAfter  time.Duration
	// Unreachable means that no connection was made.
	Unreachable bool
}

// Failed reports whether the call got nowhere.
func (a Answer) Failed() bool { return a.Outcome == NoAnswer || a.Outcome == NotTaken }

// Explanation joins our words and the target's.
func (a Answer) Explanation() string {
	if a.Reason != "" && a.Detail != "" {
		return a.Detail + ": " + a.Reason
	}
	return a.Detail + a.Reason
}
