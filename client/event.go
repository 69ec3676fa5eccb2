package client

import (
	"encoding/json"
	"time"
)

// The types of events. Later releases may add others.
const (
	EventIssued    = "gapless.document.issued"
	EventHeld      = "gapless.document.held"
	EventVoided    = "gapless.document.voided"
	EventRevoked   = "gapless.document.revoked"
	EventCancelled = "gapless.document.cancelled"
	EventFailed    = "gapless.document.failed"
	EventDelivery  = "gapless.document.delivery"
	EventHalted    = "gapless.series.halted"
	EventRejected  = "gapless.message.rejected"
	EventWon       = "gapless.claim.won"
)

// EventTypes lists them all.
func EventTypes() []string {
	return []string{EventIssued, EventHeld, EventVoided, EventRevoked, EventCancelled, EventFailed, EventDelivery, EventHalted, EventRejected, EventWon}
}

// Event is a CloudEvent. It may arrive more than once, always with the same ID.
type Event struct {
	SpecVersion     string    `json:"specversion"`
	ID              string    `json:"id"`
	Source          string    `json:"source"`
	Type            string    `json:"type"`
	Subject         string    `json:"subject,omitempty"`
	Time            time.Time `json:"time"`
	DataContentType string    `json:"datacontenttype"`
	DataSchema      string    `json:"dataschema"`
	CorrelationID   string    `json:"correlationid,omitempty"`
	Traceparent     string    `json:"traceparent,omitempty"`
	// Data is a Document, with a member "payload" if the sink asks for it, or a SeriesHalted, DeadLetter or ClaimWon.
	Data json.RawMessage `json:"data"`
}

// SeriesHalted is the data of EventHalted.
type SeriesHalted struct {
	Series   string `json:"series"`
	State    string `json:"state" enum:"halted"`
	Reason   string `json:"reason"`
	HaltCode string `json:"halt_code,omitempty"`
}

// ClaimWon is the data of EventWon.
type ClaimWon struct {
	Resource string `json:"resource"`
	Capacity int64  `json:"capacity"`
	Winner
}
