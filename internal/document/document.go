// Package document describes a document, its content and its history. Package protocol changes it.
package document

import (
	"time"

	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/target"
)

// Status is where a document is in its life; see docs/protocol.md.
type Status string

// The statuses.
const (
	Queued    Status = "queued"
	Sending   Status = "sending"
	Uncertain Status = "uncertain"
	Pending   Status = "pending"
	Held      Status = "held"
	Issued    Status = "issued"
	Revoking  Status = "revoking"
	Revoked   Status = "revoked"
	Voided    Status = "voided"
	Cancelled Status = "cancelled"
	Failed    Status = "failed"
)

// Statuses lists them all.
func Statuses() []Status {
	return []Status{Queued, Sending, Uncertain, Pending, Held, Issued, Revoking, Revoked, Voided, Cancelled, Failed}
}

// Live reports whether a worker or a person still has to act.
func (s Status) Live() bool { return s.Moving() || s == Pending || s == Held }

// Moving reports whether a change is expected soon, so that it is worth waiting for.
func (s Status) Moving() bool { return s == Queued || s == Sending || s == Uncertain || s == Revoking }

// Open reports whether the document has a number whose fate is not final.
func (s Status) Open() bool { return s == Sending || s == Uncertain || s == Pending || s == Held }

// WasIssued reports whether the number is the document's for good.
func (s Status) WasIssued() bool { return s == Issued || s == Revoking || s == Revoked }

// Priority orders documents before they are numbered.
type Priority string

// The priorities.
const (
	Interactive Priority = "interactive"
	Normal      Priority = "normal"
	Bulk        Priority = "bulk"
)

// Cause is the code of a document's error. The first four are why a document is held.
type Cause string

// The causes.
const (
	Rejected      Cause = "rejected"
	Conflict      Cause = "conflict"
	Undecidable   Cause = "undecidable"
	Exhausted     Cause = "exhausted"
	NotTaken      Cause = "not_taken"
	NoAnswer      Cause = "no_answer"
	Duplicate     Cause = "duplicate"
	Impossible    Cause = "invalid"
	RevokeRefused Cause = "revoke_refused"
	// Damaged is shown, and never stored.
	Damaged Cause = "damaged"
)

// Document is everything about one document but its payload.
type Document struct {
	ID       int64
	Key      string
	UUID     string
	Priority Priority
	target.Trace
	CreatedAt time.Time

	// Revision is 0 for a key that was cancelled before it arrived, and otherwise counts from 1.
	Revision    int
	ContentHash []byte
	Request     series.NumberRequest
	// Summary is set if the payload's format has one.
	Summary *Summary
	// Erased means that no payload is stored any more, or for an imported document ever was.
	Erased bool
	// ErasedRevision is the one that it had when it was last erased. It is stored sealed, and tells that from a removal.
	ErasedRevision int
	// These are set if the store loaded them along, as it does with small ones that are about to be sent.
	SealedPayload, SealedForm []byte

	Status Status
	// StoredStatus is the status in the database, and empty for a new document.
	StoredStatus Status
	// TargetIndex says which of its series' targets it was last numbered for.
	TargetIndex int
	// SharesUUID is set on a new document whose UUID another series has too.
	SharesUUID bool
	series.Slot
	// NumberedAt is kept only while the document is live.
	NumberedAt time.Time
	// IssueTime is the time of day of the reservation, if the format shows one.
	IssueTime string
	Reference string
	// Details are what else the target has told of it.
	Details map[string]string
	// CallID is the random id of the call under way, or 0. Every other change resets it, which fences off that call's result.
	CallID int64
	// Due is the deadline of the call under way, or else the time of the next one; zero if there is none.
	Due       time.Time
	SentAt    time.Time
	Attempts  int
	Version   int
	NoteCount int
	UpdatedAt time.Time
	Recovery
	// Delivery is set once an integrator has accepted the document.
	Delivery target.Delivery
	// Unacknowledged means that the delivery has failed, and awaits a person.
	Unacknowledged bool
	// Archived means that it allows no action but erase. InArchive means that its rows are in the archive too: an erased one
	// waits in the database for the next run.
	Archived, InArchive bool
	// Partial means that only its key, status, number and date are loaded, since the rest is in the archive.
	Partial bool
	// Damage says which of its rows cannot be read. Only a transaction that shows documents loads such a one.
	Damage string
}

// Recovery is what has gone wrong with a document, and what getting past that needs. It is stored sealed, since Message may quote the payload.
type Recovery struct {
	Cause   Cause  `json:"cause,omitempty"`
	Message string `json:"message,omitempty"`

	// LookupError is why the last lookup or recipient check got no answer.
	LookupError string `json:"silence,omitempty"`

	// FailingSince is when the calls about it began to fail.
	FailingSince time.Time `json:"failing_since,omitzero"`
	// Acknowledged means that a person has dealt with its Notice.
	Acknowledged bool `json:"acknowledged,omitempty"`

	// UnresolvedDeadline is the deadline of the last attempt that may yet take effect. The number is clear when it is zero.
	UnresolvedDeadline time.Time `json:"doubt,omitzero"`
	// ClaimedAt is when the target said that it has the document ("pending") or its number or UUID ("duplicate").
	ClaimedAt time.Time `json:"claimed_at,omitzero"`
	// SaidDuplicate means that it was the latter.
	SaidDuplicate bool `json:"said_duplicate,omitempty"`
	// LookUpByNumber makes the next lookup one by number.
	LookUpByNumber bool `json:"ask_number,omitempty"`
	// SendUnlessFound makes the next lookup lead to a send even if the target cannot tell.
	SendUnlessFound bool `json:"send_unless_found,omitempty"`
	// NumberUsed marks a rejection that the target stored.
	NumberUsed bool `json:"number_used,omitempty"`
	// Misplaced marks a conflict in which the target has the UUID under a number that the series cannot give it.
	Misplaced bool `json:"misplaced,omitempty"`
	// TargetHash is the other content that the target holds under this UUID and number.
	TargetHash string `json:"target_hash,omitempty"`

	// FailedSends and Lookups count sends and lookups that settled nothing; they set the next wait.
	FailedSends int `json:"misses,omitempty"`
	Lookups     int `json:"looks,omitempty"`
	// CountedFailures counts failures while other documents succeeded. Only a success sent after CountedSince earns the next.
	CountedFailures int       `json:"strikes,omitempty"`
	CountedSince    time.Time `json:"strike_mark,omitzero"`

	// UnknownCode is one that the target has answered the last Repeats sends with, and that we cannot read.
	UnknownCode string `json:"unknown_code,omitempty"`
	Repeats     int    `json:"repeats,omitempty"`
	// Revocation is who asked for the revocation under way, and why.
	Revocation Act `json:"revocation,omitzero"`
}

// Act is who did something, and why.
type Act struct {
	Actor  string `json:"actor"`
	Reason string `json:"reason"`
}

// Numbered reports whether the document has a number.
func (d *Document) Numbered() bool { return d.Ordinal > 0 }

// Notice is bad news about a final document, which needs no repair here but must not go unseen.
type Notice string

// The notices.
const (
	NoticeFailed        Notice = "failed"
	NoticeRevokeRefused Notice = "revoke_refused"
	NoticeBuyerRejected Notice = "buyer_rejected"
)

// Notice is empty if there is none, or a person has acknowledged it.
func (d *Document) Notice() Notice {
	switch {
	case d.Acknowledged:
	case d.Status == Failed:
		return NoticeFailed
	case d.Status == Issued && d.Cause == RevokeRefused:
		return NoticeRevokeRefused
	case d.Status == Issued && d.Delivery.Stage == target.RejectedByBuyer:
		return NoticeBuyerRejected
	}
	return ""
}

// CallKind is a kind of call to the target.
type CallKind string

// The kinds of call.
const (
	Send   CallKind = "send"
	LookUp CallKind = "lookup"
	Revoke CallKind = "revoke"
)

// NextCall is the call that a numbered, live document needs next.
func (d *Document) NextCall() CallKind {
	switch d.Status {
	case Sending:
		return Send
	case Revoking:
		return Revoke
	default:
		return LookUp
	}
}

// Imported reports whether a former system issued the document.
func (d *Document) Imported() bool { return d.Revision > 0 && len(d.ContentHash) == 0 }

// Unprepared reports whether the recipient check has yet to decide the document's kind.
func (d *Document) Unprepared() bool { return d.Request.Kind == series.Undecided }

// KindIn is the kind of a numbered document: its prefix's, or its own if that has left the settings. It may be unknown.
func (d *Document) KindIn(rules *series.Rules) series.Kind {
	if kind := rules.KindOf(d.Prefix); kind != "" || d.Unprepared() {
		return kind
	}
	return d.Request.Kind
}

// Query asks the target for a numbered document by its UUID.
func (d *Document) Query(rules *series.Rules) target.Query {
	query := target.Query{Issuer: rules.Issuer, UUID: d.UUID, OurNumber: d.Number, Kinds: rules.Kinds()}
	if kind := d.KindIn(rules); kind != "" {
		query.Kinds = []series.Kind{kind}
	}
	return query
}

// Tracking is when an issued document's delivery is next looked at.
type Tracking struct {
	DocumentID int64
	// Due is zero for a failed delivery that awaits a person.
	Due     time.Time
	Lookups int
}

// Revision is one version of a document's content.
type Revision struct {
	DocumentID  int64
	Key         string
	Revision    int
	Fingerprint []byte
	ContentHash []byte
	Request     series.NumberRequest
	Payload     []byte
	Form
	// SearchTokens are the blind index's entries for the payload.
	SearchTokens [][]byte
}
