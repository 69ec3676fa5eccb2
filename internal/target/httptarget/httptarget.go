// Package httptarget speaks the protocol that a user's own adapter implements; see docs/target-adapter.md.
package httptarget

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/net/http/httpguts"

	"github.com/gapless/gapless/internal/compatjson"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/target/wire"
)

// Target is an adapter at a URL.
type Target struct {
	base    string
	headers http.Header
	client  wire.Client
}

// New returns a target that calls through client.
func New(baseURL string, headers map[string]string, client wire.Client) *Target {
	t := &Target{base: strings.TrimRight(baseURL, "/"), headers: http.Header{}, client: client}
	t.headers.Set("Content-Type", "application/json")
	t.headers.Set("User-Agent", "gapless")
	for name, value := range headers {
		t.headers.Set(name, value)
	}
	return t
}

// CheckHeaders refuses what HTTP cannot carry. It never quotes a value.
func CheckHeaders(headers map[string]string) error {
	for name, value := range headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return fmt.Errorf("headers: the name or the value of %q has a character that HTTP does not allow", name)
		}
	}
	return nil
}

type reply struct{ wire.Reply }

func (t *Target) call(ctx context.Context, method, path string, body []byte, trace target.Trace) reply {
	return reply{t.client.Do(ctx, wire.Request{Method: method, URL: t.base + path, Header: t.headers, Body: body, Trace: trace})}
}

func (r reply) as(outcome target.Outcome) target.Answer {
	var explained struct {
		Reason looseText `json:"reason"`
	}
	_ = compatjson.Unmarshal(r.Body, &explained) // the reason is optional
	r.Outcome, r.Reason = outcome, string(explained.Reason)
	return r.Answer
}

type record struct {
	UUID        string         `json:"uuid"`
	Number      string         `json:"number"`
	Status      target.Verdict `json:"status"`
	IssueDate   string         `json:"issue_date"`
	ContentHash string         `json:"content_hash"`
	Reference   looseText      `json:"reference"`
	Reason      looseText      `json:"reason"`
	Details     looseDetails   `json:"details"`
}

// looseText is a member that only people read, so that its type never makes a verdict unreadable.
type looseText string

func (l *looseText) UnmarshalJSON(raw []byte) error {
	var text string
	if compatjson.Unmarshal(raw, &text) != nil {
		text = string(raw)
	}
	*l = looseText(wire.Text(text))
	return nil
}

// looseDetails are empty unless the member is an object.
type looseDetails map[string]string

func (l *looseDetails) UnmarshalJSON(raw []byte) error {
	var members map[string]jsontext.Value
	_ = compatjson.Unmarshal(raw, &members)
	*l = looseDetails{}
	for name, value := range members {
		(*l)[name], _ = series.TermText(value)
	}
	return nil
}

// flaw says why a record cannot be used as the one with a UUID, a number or both, and is empty if it can.
func (r record) flaw(uuid, number string) string {
	switch {
	case r.UUID == "" || r.Number == "" || strings.Contains(r.UUID+r.Number, "\x00"):
		return "without a uuid or a number"
	case uuid != "" && !strings.EqualFold(r.UUID, uuid):
		return "of another UUID than " + uuid
	case number != "" && !strings.EqualFold(r.Number, number):
		return "of another number than " + number
	case r.Status != target.Accepted && r.Status != target.Pending && r.Status != target.Rejected:
		return "whose status is not accepted, pending or rejected"
	case r.IssueDate != "" && !series.ValidDate(r.IssueDate):
		return "whose issue_date is not YYYY-MM-DD"
	}
	return ""
}

// describeUnreadable names the member that has the wrong type, if that is the cause.
func describeUnreadable(err error) string {
	if member := compatjson.MismatchedMember(err); member != "" {
		return " with the wrong JSON type for " + strings.ToLower(member) // as the protocol spells it
	}
	return " with a body that is not the JSON object expected"
}

func (r record) into(answer target.Answer) target.Answer {
	answer.Outcome, answer.Detail, answer.Reason = target.Stored, "", string(r.Reason)
	answer.Record = target.Record{
		UUID: strings.ToLower(r.UUID), Number: r.Number, Verdict: r.Status, IssueDate: r.IssueDate,
		ContentHash: strings.ToLower(r.ContentHash), Reference: string(r.Reference), Details: wire.Details(r.Details),
	}
	return answer
}

// Send implements target.Target.
func (t *Target) Send(ctx context.Context, document target.Document) target.Answer {
	reply := t.call(ctx, http.MethodPost, "/documents", sendBody(document), document.Trace)
	switch reply.Status {
	case http.StatusOK, http.StatusCreated, http.StatusAccepted:
		var stored record
		if err := compatjson.Unmarshal(reply.Body, &stored); err != nil {
			reply.Detail += describeUnreadable(err)
		} else if flaw := stored.flaw(document.UUID, document.Number); flaw != "" {
			reply.Detail += " with a record " + flaw
		} else {
			return stored.into(reply.Answer)
		}
	case http.StatusBadRequest:
		reply.Detail += ", which proves nothing (a rejection is 422)"
	case http.StatusUnprocessableEntity, http.StatusRequestEntityTooLarge:
		return reply.as(target.Refused)
	case http.StatusConflict:
		return reply.as(target.Duplicate)
	case http.StatusUnauthorized, http.StatusPaymentRequired, http.StatusForbidden, http.StatusTooManyRequests:
		return reply.as(target.NotTaken)
	}
	return reply.as(reply.Outcome)
}

// sendBody splices the payload in, since encoding it would respace it.
func sendBody(d target.Document) []byte {
	head := mustJSON(struct {
		Series      string `json:"series"`
		Issuer      string `json:"issuer"`
		Number      string `json:"number"`
		UUID        string `json:"uuid"`
		IssueDate   string `json:"issue_date"`
		ContentHash string `json:"content_hash"`
		Content     []byte `json:"content,omitempty"`
	}{d.Series, d.Issuer, d.Number, d.UUID, d.IssueDate, d.ContentHash, d.Content})
	const member = `,"payload":`
	body := append(make([]byte, 0, len(head)+len(member)+len(d.Payload)), head[:len(head)-1]...)
	return append(append(append(body, member...), d.Payload...), '}')
}

// Lookup implements target.Target.
func (t *Target) Lookup(ctx context.Context, query target.Query) target.Answer {
	values := url.Values{"uuid": {query.UUID}}
	if query.UUID == "" {
		values = url.Values{"number": {query.Number}}
	}
	if query.Issuer != "" {
		values.Set("issuer", query.Issuer)
	}
	reply := t.call(ctx, http.MethodGet, "/documents?"+values.Encode(), nil, target.Trace{})
	switch {
	case reply.Status == http.StatusOK:
		return readLookup(reply, query)
	case reply.Status == http.StatusGone:
		return reply.as(target.Forgotten)
	case reply.Status == http.StatusNotImplemented && query.UUID == "":
		return reply.as(target.Unsupported)
	}
	return reply.as(target.NoAnswer)
}

func readLookup(reply reply, query target.Query) target.Answer {
	var list struct {
		Documents []record `json:"documents"`
	}
	// A missing or null list is not an empty one: "absent" must be said in so many words.
	if err := compatjson.Unmarshal(reply.Body, &list); err != nil || list.Documents == nil {
		reply.Detail += describeUnreadable(err)
		return reply.Answer
	}
	if len(list.Documents) == 0 {
		return target.Answer{Outcome: target.Absent, RetryAfter: reply.RetryAfter}
	}
	best := list.Documents[0]
	for _, found := range list.Documents {
		if flaw := found.flaw(query.UUID, query.Number); flaw != "" {
			reply.Detail += " with a record " + flaw
			return reply.Answer
		}
		if best.Status == target.Rejected {
			best = found
		}
	}
	answer := best.into(reply.Answer)
	for _, found := range list.Documents {
		switch {
		case found.Status == target.Rejected:
		case !strings.EqualFold(found.UUID, best.UUID):
			answer.Rival = strings.ToLower(found.UUID)
		case !strings.EqualFold(found.Number, best.Number):
			answer.Rival = found.Number
		}
	}
	return answer
}

// Revoke implements target.Target.
func (t *Target) Revoke(ctx context.Context, revocation target.Revocation) target.Answer {
	body := mustJSON(map[string]string{"uuid": revocation.UUID, "number": revocation.Number, "reason": revocation.Reason})
	switch reply := t.call(ctx, http.MethodPost, "/revocations", body, target.Trace{}); reply.Status {
	case http.StatusOK:
		return reply.as(target.Stored)
	case http.StatusUnprocessableEntity:
		return reply.as(target.Refused)
	default:
		return reply.as(reply.Outcome)
	}
}

func mustJSON(texts any) []byte {
	encoded, err := compatjson.Marshal(texts)
	if err != nil {
		panic(err) // strings always encode
	}
	return encoded
}
