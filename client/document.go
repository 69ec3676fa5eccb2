package client

import (
	"encoding/json"
	"time"
)

// Status is where a document is in its life.
type Status string

// The statuses. Later releases may add others.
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

// Priority orders documents before they are numbered.
type Priority string

// The priorities.
const (
	Interactive Priority = "interactive"
	Normal      Priority = "normal"
	Bulk        Priority = "bulk"
)

// Limits of the API.
const (
	MaxBatchDocuments = 1000
	MaxBatchBytes     = 32 << 20
	MaxPageSize       = 1000
	MaxWait           = time.Minute
)

// Submission asks for a document. Choose the key and save it before sending: any repeat gets the same document.
type Submission struct {
	Key           string          `json:"key" doc:"The producer's name for the document, unique in the series. At most 200 bytes, without control characters."`
	Payload       json.RawMessage `json:"payload,omitempty" required:"true" doc:"A JSON object, delivered as given."`
	Priority      Priority        `json:"priority,omitempty" enum:"interactive,normal,bulk"`
	IssueDate     string          `json:"issue_date,omitempty" format:"date" doc:"By default, the date on which the number is reserved, in the series' time zone."`
	Prefix        string          `json:"prefix,omitempty" doc:"By default, the first prefix that can number the document."`
	UUID          string          `json:"uuid,omitempty" format:"uuid" doc:"By default, derived from the installation, the series and the key."`
	CorrelationID string          `json:"correlation_id,omitempty"`
	Traceparent   string          `json:"traceparent,omitempty" doc:"A W3C trace context, in place of the request's header."`
}

// Document is one thing to issue. A field without a value is null in JSON, and zero here.
type Document struct {
	Series        string                   `json:"series"`
	Key           string                   `json:"key"`
	UUID          string                   `json:"uuid"`
	Status        Status                   `json:"status" enum:"queued,sending,uncertain,pending,held,issued,revoking,revoked,voided,cancelled,failed"`
	Priority      Priority                 `json:"priority" enum:"interactive,normal,bulk"`
	Number        string                   `json:"number" nullable:"true" doc:"The number belongs to the document permanently only after the document is issued."`
	Prefix        string                   `json:"prefix" nullable:"true"`
	Period        string                   `json:"period" nullable:"true"`
	Ordinal       int64                    `json:"ordinal" nullable:"true"`
	IssueDate     string                   `json:"issue_date" nullable:"true"`
	Reference     string                   `json:"reference" nullable:"true" doc:"The target's id."`
	Error         *DocumentError           `json:"error"`
	BlockedBy     string                   `json:"blocked_by" nullable:"true" doc:"Why the document waits, unless it only waits in the queue."`
	BlockedCode   string                   `json:"blocked_code" nullable:"true" doc:"A stable code for blocked_by."`
	Actions       Actions                  `json:"actions" nullable:"false" enum:"amend,retry,confirm,release,void,cancel,acknowledge,revoke,erase" doc:"The actions that are allowed now. To void or release an undecidable document, set force."`
	Attempts      int                      `json:"attempts" doc:"How many times the document was sent. Lookups are not counted."`
	Version       int                      `json:"version" doc:"Increases with every change."`
	CorrelationID string                   `json:"correlation_id" nullable:"true"`
	CreatedAt     time.Time                `json:"created_at"`
	UpdatedAt     time.Time                `json:"updated_at"`
	Erased        bool                     `json:"erased" doc:"No payload is stored: it was erased, or the document was imported without one."`
	Archived      bool                     `json:"archived" required:"false" doc:"It has been moved to the archive, and the only allowed action is erase."`
	Kind          string                   `json:"kind" nullable:"true" doc:"In a ubl-tr series, once it is known: efatura, earsiv, earsiv_internet, ihracat or irsaliye."`
	Type          string                   `json:"type,omitempty" doc:"In a ubl-tr series, GİB's type, such as SATIS or IADE."`
	Currency      string                   `json:"currency" nullable:"true" doc:"The currency of totals."`
	Totals        *Totals                  `json:"totals"`
	Delivery      *Delivery                `json:"delivery"`
	Details       Value[map[string]string] `json:"details,omitzero" required:"false" doc:"Other data that the target returned, such as an authority's code. Omitted if there is none."`
	Warnings      Value[[]Warning]         `json:"warnings,omitzero" required:"false" doc:"Things that are allowed, but are probably mistakes. Omitted if there are none."`
}

// Warning is about a document that was taken.
type Warning struct {
	Code    string `json:"code" enum:"vat_rate_not_in_force,sums_differ,due_date_passed,foreign_plate,date_replaced,rule"`
	Message string `json:"message"`
}

// DocumentError is what last went wrong with a document.
type DocumentError struct {
	_          struct{} `nullable:"true"`
	Code       string   `json:"code" enum:"rejected,conflict,undecidable,exhausted,not_taken,no_answer,duplicate,invalid,revoke_refused,damaged" doc:"For a held document: rejected, conflict, undecidable or exhausted. damaged: its stored rows cannot be read."`
	Message    string   `json:"message"`
	NumberUsed bool     `json:"number_used,omitempty" doc:"The target stored its rejection, so the document can only be voided."`
}

// MarshalJSON writes null for what has no value.
func (d Document) MarshalJSON() ([]byte, error) {
	prefix, period := orNull(d.Prefix), orNull(d.Period)
	if d.Ordinal > 0 {
		prefix, period = &d.Prefix, &d.Period
	}
	type plain Document
	return marshal(struct {
		plain
		Number        *string `json:"number"`
		Prefix        *string `json:"prefix"`
		Period        *string `json:"period"`
		Ordinal       *int64  `json:"ordinal"`
		IssueDate     *string `json:"issue_date"`
		Reference     *string `json:"reference"`
		BlockedBy     *string `json:"blocked_by"`
		BlockedCode   *string `json:"blocked_code"`
		CorrelationID *string `json:"correlation_id"`
		Kind          *string `json:"kind"`
		Currency      *string `json:"currency"`
	}{
		plain(d), orNull(d.Number), prefix, period, orNull(d.Ordinal), orNull(d.IssueDate),
		orNull(d.Reference), orNull(d.BlockedBy), orNull(d.BlockedCode), orNull(d.CorrelationID), orNull(d.Kind), orNull(d.Currency),
	})
}

func orNull[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// Batch is submissions that are queued in order.
type Batch struct {
	Documents []Submission `json:"documents" nullable:"false" maxItems:"1000"`
}

// BatchResult has one result for each submission of a batch, in order.
type BatchResult struct {
	Results []Result `json:"results" nullable:"false"`
}

// Result is the answer to one submission.
type Result struct {
	Status   int       `json:"status" doc:"202 new, 200 repeat, 409 key_taken, 413 too large, 422 invalid."`
	Document *Document `json:"document,omitempty" doc:"With 409, the document that has the key."`
	Error    *Problem  `json:"error,omitempty"`
}

// DocumentPage is a page of documents.
type DocumentPage struct {
	Documents []Document `json:"documents" nullable:"false"`
	Next      *string    `json:"next" doc:"Pass it as after to get the next page. Null on the last page."`
}

// Keys names documents of one series.
type Keys struct {
	Keys []string `json:"keys" maxItems:"1000"`
}

// Search finds the documents whose payload has a value at one of the series' searchable fields.
type Search struct {
	Field  string          `json:"field" doc:"A JSON pointer, as in searchable."`
	Equals json.RawMessage `json:"equals" doc:"A string, a number, true or false."`
}

// Cancellation withdraws a document before its turn.
type Cancellation struct {
	Ahead   bool   `json:"ahead,omitempty" doc:"Cancel an unknown key before it arrives."`
	Reason  string `json:"reason,omitempty"`
	Version *int   `json:"version,omitempty" doc:"If the document has another version, the answer is 409 stale and nothing changes."`
}

// Amendment is new content for a document. What is left out stays.
type Amendment struct {
	Payload   json.RawMessage `json:"payload,omitempty"`
	IssueDate *string         `json:"issue_date,omitempty" doc:"If it is empty, the document gets the date on which its number is reserved."`
	Prefix    *string         `json:"prefix,omitempty" doc:"If it is empty, the series chooses the prefix."`
	Reason    string          `json:"reason,omitempty"`
	Version   *int            `json:"version,omitempty" doc:"If the document has another version, the answer is 409 stale and nothing changes."`
}

// Reason says why a person acts.
type Reason struct {
	Reason string `json:"reason,omitempty"`
}

// Voiding gives up a held document and its number.
type Voiding struct {
	Reason  string `json:"reason"`
	Force   bool   `json:"force,omitempty" doc:"You confirm that the target does not have the undecidable document."`
	Version *int   `json:"version,omitempty" doc:"If the document has another version, the answer is 409 stale and nothing changes."`
}

// Action is what Client.Act sends.
type Action struct {
	Reason string `json:"reason"`
	// Force attests that the target does not have an undecidable document. Only void and release take it.
	Force bool `json:"force,omitempty"`
	// Version, if set, is the document's as it was last seen. If it has changed since, the answer is CodeStale.
	Version *int `json:"version,omitempty"`
}

// RetryResult counts the held documents of a series that were retried, and those that cannot be.
type RetryResult struct {
	Retried int `json:"retried"`
	Skipped int `json:"skipped"`
}

// History is a document's life, oldest first.
type History struct {
	History []HistoryEvent `json:"history"`
}

// HistoryEvent is an attempt, a lookup that changed something, or an action.
type HistoryEvent struct {
	At      time.Time `json:"at"`
	Event   string    `json:"event"`
	Status  Status    `json:"status" enum:"queued,sending,uncertain,pending,held,issued,revoking,revoked,voided,cancelled,failed" doc:"The document's status afterwards."`
	Number  string    `json:"number,omitempty"`
	Attempt int       `json:"attempt,omitempty"`
	Outcome string    `json:"outcome,omitempty"`
	Detail  string    `json:"detail,omitempty"`
	Actor   string    `json:"actor,omitempty"`
	Reason  string    `json:"reason,omitempty"`
}
