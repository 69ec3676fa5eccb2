package segment

import (
	"bytes"
	"errors"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/gapless/gapless/internal/register"
	"github.com/gapless/gapless/internal/series"
)

// Record is all that was stored about one document, in the clear. Times are microseconds since 1970.
type Record struct {
	ID            int64  `json:"id"`
	Key           string `json:"key"`
	UUID          string `json:"uuid"`
	SharesUUID    bool   `json:"shares_uuid,omitzero"`
	Priority      string `json:"priority"`
	CorrelationID string `json:"correlation_id,omitzero"`
	Traceparent   string `json:"traceparent,omitzero"`
	CreatedAt     int64  `json:"created_at"`

	Status string `json:"status"`
	Number
	IssueTime   string `json:"issue_time,omitzero"`
	Reference   string `json:"reference,omitzero"`
	SentAt      int64  `json:"sent_at,omitzero"`
	UpdatedAt   int64  `json:"updated_at"`
	Attempts    int    `json:"attempts,omitzero"`
	Version     int    `json:"version"`
	Revision    int    `json:"revision"`
	NoteCount   int    `json:"note_count,omitzero"`
	TargetIndex int    `json:"target_index,omitzero"`
	// State has its last error, its delivery and its details.
	State jsontext.Value `json:"state,omitzero"`

	Revisions []Revision `json:"revisions"`
	Notes     []Note     `json:"notes,omitzero"`
	// Acts are the register's entries about its number that have an actor.
	Acts []Entry `json:"acts,omitzero"`
}

// Number is a series.Slot. It is empty for a document that has none.
type Number struct {
	Prefix  string `json:"prefix,omitzero"`
	Period  string `json:"period,omitzero"`
	Ordinal int64  `json:"ordinal,omitzero"`
	Text    string `json:"number,omitzero"`
	Date    string `json:"issue_date,omitzero"`
}

// Slot converts it.
func (n Number) Slot() series.Slot {
	return series.Slot{CounterID: series.CounterID{Prefix: n.Prefix, Period: n.Period}, Ordinal: n.Ordinal, Number: n.Text, Date: n.Date}
}

// Revision is one version of a document's content. Payload and Form are nil once it is erased.
type Revision struct {
	Revision    int            `json:"revision"`
	Date        string         `json:"requested_date,omitzero"`
	Prefix      string         `json:"requested_prefix,omitzero"`
	Kind        string         `json:"kind,omitzero"`
	Fingerprint []byte         `json:"fingerprint,omitzero"`
	ContentHash []byte         `json:"content_hash,omitzero"`
	Summary     jsontext.Value `json:"summary,omitzero"`
	// The bytes of these two follow the record's JSON, since they compress badly in base64.
	PayloadSize   int    `json:"payload_size,omitzero"`
	FormSize      int    `json:"form_size,omitzero"`
	Payload, Form []byte `json:"-"`
}

// Request is what the revision asked of its number.
func (r Revision) Request() series.NumberRequest {
	return series.NumberRequest{Date: r.Date, Prefix: r.Prefix, Kind: series.Kind(r.Kind)}
}

// Current returns the revision that the document has, or the zero value.
func (r *Record) Current() Revision {
	for _, revision := range r.Revisions {
		if revision.Revision == r.Revision {
			return revision
		}
	}
	return Revision{}
}

// Note is one of a document's history.
type Note struct {
	Seq  int            `json:"seq"`
	Note jsontext.Value `json:"note"`
}

// Entry is one of the register.
type Entry struct {
	Seq  int64  `json:"seq"`
	Kind string `json:"kind"`
	Number
	Key         string `json:"key,omitzero"`
	UUID        string `json:"uuid,omitzero"`
	ContentHash []byte `json:"content_hash,omitzero"`
	Actor       string `json:"actor,omitzero"`
	Reason      string `json:"reason,omitzero"`
	At          int64  `json:"at"`
	Hash        []byte `json:"hash"`
}

// EntryOf converts one.
func EntryOf(e *register.Entry) Entry {
	return Entry{e.Seq, string(e.Kind), Number{e.Prefix, e.Period, e.Ordinal, e.Number, e.Date}, e.Key, e.UUID, e.ContentHash, e.Actor, e.Reason, e.At.UnixMicro(), e.Hash}
}

// Entry converts it back.
func (e Entry) Entry() *register.Entry {
	return &register.Entry{
		Seq: e.Seq, Kind: register.Kind(e.Kind), Slot: e.Slot(), Key: e.Key, UUID: e.UUID, ContentHash: e.ContentHash,
		Actor: e.Actor, Reason: e.Reason, At: time.UnixMicro(e.At).UTC(), Hash: e.Hash,
	}
}

func (r *Record) marshal() ([]byte, error) {
	var content []byte
	for i := range r.Revisions {
		revision := &r.Revisions[i]
		revision.PayloadSize, revision.FormSize = len(revision.Payload), len(revision.Form)
		content = append(append(content, revision.Payload...), revision.Form...)
	}
	line, err := json.Marshal(r)
	return append(append(line, '\n'), content...), err
}

func (r *Record) unmarshal(plain []byte) error {
	line, content, _ := bytes.Cut(plain, []byte("\n"))
	if err := json.Unmarshal(line, r); err != nil {
		return err
	}
	take := func(size int) (taken []byte) {
		if size > 0 {
			taken, content = content[:size:size], content[size:]
		}
		return taken
	}
	for i := range r.Revisions {
		revision := &r.Revisions[i]
		if revision.PayloadSize+revision.FormSize > len(content) {
			return errors.New("a record is shorter than it says")
		}
		revision.Payload = take(revision.PayloadSize)
		revision.Form = take(revision.FormSize)
	}
	return nil
}
