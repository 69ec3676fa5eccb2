package testenv

import (
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"time"
)

// Record is a document in the target's own ledger. As the body of a send, it has no status.
type Record struct {
	UUID        string          `json:"uuid"`
	Number      string          `json:"number"`
	Status      string          `json:"status"`
	IssueDate   string          `json:"issue_date,omitempty"`
	ContentHash string          `json:"content_hash,omitempty"`
	Reference   string          `json:"reference,omitempty"`
	Payload     json.RawMessage `json:"payload,omitempty"`
	Revoked     bool            `json:"-"`
}

// Field returns a text member of the payload.
func (r Record) Field(name string) string {
	var members map[string]any
	_ = json.Unmarshal(r.Payload, &members)
	text, _ := members[name].(string)
	return text
}

// Kind is a kind of call.
type Kind string

// The kinds.
const (
	Send     Kind = "send"
	ByUUID   Kind = "lookup by UUID"
	ByNumber Kind = "lookup by number"
	Revoke   Kind = "revocation"
)

// Call is one request to the target. Its Record is the body, or what a lookup asks for.
type Call struct {
	Kind Kind
	Record
	At     time.Time
	Header http.Header
	Body   string
}

// Reply is the target's answer. Status 0 cuts the connection.
type Reply struct {
	Status int
	Body   any
	Header http.Header
}

// Target simulates the outside system. It shares no code with the product, and its ledger is the truth that tests judge by.
type Target struct {
	*httptest.Server

	mu       sync.Mutex
	ledger   []*Record
	byUUID   map[string]*Record
	byNumber map[string]*Record
	calls    []Call
	script   func(Call) *Reply
}

// NewTarget starts one that behaves.
func NewTarget() *Target {
	t := &Target{byUUID: map[string]*Record{}, byNumber: map[string]*Record{}}
	t.Server = httptest.NewServer(http.HandlerFunc(t.serve))
	return t
}

// Script sets what happens to calls from now on. Where script, or its result, is nil, the target behaves.
func (t *Target) Script(script func(Call) *Reply) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.script = script
}

func (t *Target) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	call := Call{Kind: Send, At: time.Now(), Header: r.Header, Body: string(body)}
	switch query := r.URL.Query(); {
	case err != nil:
		return
	case query.Has("uuid"):
		call.Kind, call.UUID = ByUUID, query.Get("uuid")
	case query.Has("number"):
		call.Kind, call.Number = ByNumber, query.Get("number")
	case r.URL.Path == "/revocations":
		call.Kind = Revoke
	}
	_ = json.Unmarshal(body, &call.Record)
	t.mu.Lock()
	t.calls = append(t.calls, call)
	script := t.script
	t.mu.Unlock()

	var reply *Reply
	if script != nil {
		reply = script(call)
	}
	if reply == nil {
		reply = t.Behave(call)
	}
	if reply.Status == 0 {
		panic(http.ErrAbortHandler)
	}
	maps.Copy(w.Header(), reply.Header)
	w.WriteHeader(reply.Status)
	if text, raw := reply.Body.(string); raw {
		_, _ = io.WriteString(w, text)
	} else {
		_ = json.NewEncoder(w).Encode(reply.Body) //nolint:errchkjson // the sender may have gone
	}
}

// Behave carries a call out as a sound target does.
func (t *Target) Behave(call Call) *Reply {
	if call.Kind == Send {
		return t.Store(call.Record, "accepted")
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	found := t.byUUID[call.UUID]
	switch {
	case call.Kind == Revoke && found == nil:
		return &Reply{Status: http.StatusUnprocessableEntity}
	case call.Kind == Revoke:
		found.Revoked = true
		return &Reply{Status: http.StatusOK}
	case call.Kind == ByNumber:
		found = t.byNumber[call.Number]
	}
	if found == nil {
		return Absent()
	}
	return &Reply{Status: http.StatusOK, Body: map[string][]Record{"documents": {*found}}}
}

// Absent is the answer to a lookup that finds nothing.
func Absent() *Reply { return &Reply{Status: http.StatusOK, Body: `{"documents":[]}`} }

// Store puts a record into the ledger with a status, unless its number or UUID is taken.
func (t *Target) Store(record Record, status string) *Reply {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byUUID[record.UUID] != nil || t.byNumber[record.Number] != nil {
		return &Reply{Status: http.StatusConflict}
	}
	record.Status, record.Reference = status, "ref-"+strconv.Itoa(len(t.ledger)+1)
	t.ledger, t.byUUID[record.UUID], t.byNumber[record.Number] = append(t.ledger, &record), &record, &record
	return &Reply{Status: http.StatusCreated, Body: record}
}

// Decide gives a stored document another status.
func (t *Target) Decide(uuid, status string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.byUUID[uuid].Status = status
}

// Ledger returns the stored documents, in order of arrival.
func (t *Target) Ledger() []Record {
	t.mu.Lock()
	defer t.mu.Unlock()
	records := make([]Record, len(t.ledger))
	for i, record := range t.ledger {
		records[i] = *record
	}
	return records
}

// Calls returns the calls of some kinds, or with none given all, in order of arrival.
func (t *Target) Calls(kinds ...Kind) []Call {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(t.calls), func(c Call) bool { return len(kinds) > 0 && !slices.Contains(kinds, c.Kind) })
}
