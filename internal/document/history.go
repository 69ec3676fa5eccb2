package document

import (
	"slices"
	"time"
)

// Note is one line of a document's history. The usual life, accepted at the first attempt, stores none.
type Note struct {
	DocumentID int64 `json:"-"`
	Seq        int   `json:"-"`

	At    time.Time `json:"at"`
	Event string    `json:"event"`
	// Status is the document's afterwards.
	Status  Status `json:"status"`
	Number  string `json:"number,omitempty"`
	Attempt int    `json:"attempt,omitempty"`
	Outcome string `json:"outcome,omitempty"`
	Detail  string `json:"detail,omitempty"`
	Act
}

// The events that History must tell apart.
const (
	AttemptEvent     = "attempt"
	CancelAheadEvent = "cancel_ahead"
	ImportEvent      = "import"
)

// ImpliedNotes are the part of the history that the document's own fields tell, and that no stored note does.
func (d *Document) ImpliedNotes(stored []Note) []Note {
	attempt := Note{At: d.SentAt, Event: AttemptEvent, Status: d.Status, Number: d.Number, Attempt: d.Attempts}
	switch {
	case d.Status == Sending && d.CallID != 0:
		attempt.Outcome = "under_way"
		return []Note{attempt}
	case d.Status != Issued || slices.ContainsFunc(stored, func(n Note) bool { return n.Status == Issued }):
		return nil
	case d.Attempts == 0:
		return []Note{{At: d.UpdatedAt, Event: "issued", Status: Issued, Number: d.Number}}
	default:
		attempt.Outcome = "accepted"
		return []Note{attempt}
	}
}

// History is the document's whole life, given its stored notes.
func (d *Document) History(stored []Note) []Note {
	var submitted []Note
	if len(stored) == 0 || stored[0].Event != CancelAheadEvent && stored[0].Event != ImportEvent {
		submitted = []Note{{At: d.CreatedAt, Event: "submitted", Status: Queued}}
	}
	if d.Summary != nil && d.Summary.OwnDate != "" && d.Date != "" && d.Summary.OwnDate != d.Date {
		detail := "the XML came dated " + d.Summary.OwnDate + ", and is sent dated " + d.Date
		submitted = append(submitted, Note{At: d.CreatedAt, Event: string(DateReplaced), Status: Queued, Detail: detail})
	}
	return slices.Concat(submitted, stored, d.ImpliedNotes(stored))
}
