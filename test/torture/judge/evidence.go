// Package judge checks the guarantees of docs/protocol.md against the target's own ledger. It imports only the
// standard library, so that it can share no mistake with the product.
package judge

import "time"

// OutsiderUUID starts the UUID of every record that was not the product's.
const OutsiderUUID = "ffffffff-"

// Evidence is what the producers, the target, the sink and an auditor saw, once all was at rest.
type Evidence struct {
	Orders []Order
	// Ledger is in order of arrival. A number is its series' name, a dash and the ordinal.
	Ledger []Record
	// Events are by subject.
	Events map[string][]Event
	Series []Series
	// Isolation alone is from before the rest, while one series was still sick.
	Isolation Isolation

	LossyFailovers int
	Began, Ended   time.Time
}

// Isolation is how the other series fared with new documents while the target failed every send of one.
type Isolation struct {
	Sick string
	// SickBacklog counts the sick series' documents that still waited to be sent at the end.
	SickBacklog int
	Limit       time.Duration
	// Others are by the series' name.
	Others map[string]Progress
}

// Progress is what became of one series' new documents. Took runs until all were seen issued, or the wait was given up.
type Progress struct {
	Submitted, Issued int
	Took              time.Duration
}

// Order is what a producer asked for, and was told. Keys are unique over all series.
type Order struct {
	Key          string
	Acknowledged bool
	Answers      []Document
	// Created counts the answers that said "new", and Replays the failovers that may have lost the order.
	Created, Replays            int
	CancelAsked, CancelAnswered bool
}

// Record is a line of the target's ledger. Key is the payload's.
type Record struct{ UUID, Number, Status, IssueDate, ContentHash, Key string }

// Event is a webhook's body.
type Event struct {
	ID, Type, Subject string
	Data              struct{ Series, UUID, Number, Reason, Code string }
}

// AnswersCancel reports whether the event tells how a cancel by queue ended.
func (e Event) AnswersCancel() bool {
	return e.Type == "gapless.document.cancelled" || e.Type == "gapless.message.rejected" && e.Data.Code == "already_numbered"
}

// Series is one as the API shows it, with all its documents and its register.
type Series struct {
	Name, State string
	Ordered     bool
	Released    int
	Counters    []struct{ Last int }
	Audit       struct {
		OK       bool
		Problems []string
	}
	Documents []Document
	Register  []Entry
}

// Document is one as the API shows it.
type Document struct {
	Key, UUID, Status, Number string
	IssueDate                 string `json:"issue_date"`
	Error                     *struct{ Code, Message string }
}

// Entry is a line of a register.
type Entry struct {
	Seq                                    int
	Kind, Number, Key, UUID, Actor, Reason string
	ContentHash                            string `json:"content_hash"`
	At                                     time.Time
}
