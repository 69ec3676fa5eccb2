package document

import (
	"time"

	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/target"
)

// Snapshot is what users see of a document at one moment. Undelivered events store it, so its JSON only grows.
type Snapshot struct {
	Key           string            `json:"key"`
	UUID          string            `json:"uuid"`
	Status        Status            `json:"status"`
	Priority      Priority          `json:"priority"`
	Number        string            `json:"number,omitempty"`
	Prefix        string            `json:"prefix,omitempty"`
	Period        string            `json:"period,omitempty"`
	Ordinal       int64             `json:"ordinal,omitzero"`
	IssueDate     string            `json:"date,omitempty"`
	Reference     string            `json:"reference,omitempty"`
	Cause         Cause             `json:"cause,omitempty"`
	Message       string            `json:"message,omitempty"`
	NumberUsed    bool              `json:"number_used,omitzero"`
	Attempts      int               `json:"attempts"`
	Version       int               `json:"version"`
	CorrelationID string            `json:"correlation_id,omitempty"`
	CreatedAt     time.Time         `json:"created_at"`
	UpdatedAt     time.Time         `json:"updated_at"`
	Erased        bool              `json:"erased,omitzero"`
	Kind          series.Kind       `json:"kind,omitempty"`
	Currency      string            `json:"currency,omitempty"`
	Totals        *Totals           `json:"totals,omitempty"`
	Delivery      target.Delivery   `json:"delivery,omitzero"`
	Actions       []Action          `json:"actions,omitempty"`
	Type          string            `json:"type,omitempty"`
	Warnings      []Warning         `json:"warnings,omitempty"`
	Details       map[string]string `json:"details,omitempty"`
	Archived      bool              `json:"archived,omitzero"`
}

// Snapshot shows what a document without a number asks for in the place of what it has.
func (d *Document) Snapshot() Snapshot {
	s := Snapshot{
		Key: d.Key, UUID: d.UUID, Status: d.Status, Priority: d.Priority, Number: d.Number, Prefix: d.Prefix, Period: d.Period,
		Ordinal: d.Ordinal, IssueDate: d.Date, Reference: d.Reference, Cause: d.Cause, Message: d.Message, NumberUsed: d.NumberUsed,
		Attempts: d.Attempts, Version: d.Version, CorrelationID: d.CorrelationID, CreatedAt: d.CreatedAt, UpdatedAt: d.UpdatedAt,
		Erased: d.Erased, Delivery: d.Delivery, Details: d.Details, Archived: d.Archived,
	}
	if d.Damage != "" {
		s.Cause = Damaged
		s.Message = d.Damage
	}
	if !d.Numbered() {
		s.Prefix, s.IssueDate = d.Request.Prefix, d.Request.Date
	}
	if !d.Unprepared() {
		s.Kind = d.Request.Kind
	}
	if d.Summary != nil {
		s.Currency, s.Totals = d.Summary.Currency, d.Summary.Totals
		s.Type, s.Warnings = d.Summary.Type, d.Summary.Warnings
	}
	return s
}

// Withheld is the snapshot without the target's own words, which may quote personal data.
func (s Snapshot) Withheld() Snapshot {
	const withheld = "left out, since it may quote personal data; see the document"
	if ours := s.Cause == Impossible || s.Cause == Conflict || s.Cause == Undecidable; s.Message != "" && !ours {
		s.Message = withheld
	}
	if s.Delivery.Message != "" {
		s.Delivery.Message = withheld
	}
	return s
}
