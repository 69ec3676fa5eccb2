package client

import (
	"context"
	"encoding/json"
	"net/http"
)

// Sample says what a document is made from, when a target is tried. It is never stored.
type Sample struct {
	Series  string          `json:"series,omitempty" doc:"The series that gives the sample its format and issuer. By default, the only series on the target."`
	Payload json.RawMessage `json:"payload,omitempty" doc:"By default, a small payload in the series' format."`
}

// PreviewRequest asks what a mapped target would send, and what a reply would mean.
type PreviewRequest struct {
	Sample
	Call  string       `json:"call,omitempty" doc:"send (the default), lookup, lookup_by_number, revoke or login."`
	Reply *SampleReply `json:"reply,omitempty"`
}

// SampleReply is one that a target might give.
type SampleReply struct {
	Status  int               `json:"status"`
	Headers map[string]string `json:"headers,omitempty"`
	Body    string            `json:"body,omitempty"`
}

// Preview is a request with its secrets hidden and, for a sample reply, what that means.
type Preview struct {
	Method  string            `json:"method"`
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers"`
	Body    string            `json:"body" doc:"Bytes that are not UTF-8 show as U+FFFD."`
	Rule    string            `json:"rule,omitempty" doc:"The position of the rule that matches the reply, if any."`
	Outcome string            `json:"outcome,omitempty"`
	Taken   map[string]string `json:"taken,omitempty" doc:"What the rule takes from the reply, or why there is no answer."`
}

// Preview makes no call to the target.
func (c *Client) Preview(ctx context.Context, target string, wanted PreviewRequest) (*Preview, error) {
	return call[Preview](ctx, c, request{http.MethodPost, targetPath(target) + "/preview", nil, wanted})
}

// ConformRequest asks for a target to be tested with documents of its own.
type ConformRequest struct {
	Sample
	CreateDocuments bool `json:"create_documents" doc:"Must be true: the test leaves documents at the target."`
	WaitSeconds     int  `json:"wait_seconds,omitempty" doc:"How long a document may take to appear in a lookup. By default 60."`
}

// Conformance is the report of that test.
type Conformance struct {
	OK         bool    `json:"ok"`
	Trials     []Trial `json:"trials"`
	Documents  int     `json:"documents" doc:"How many test documents the target has stored."`
	LagSeconds float64 `json:"lag_seconds" doc:"The longest time that a document took to appear in a lookup."`
	Settle     string  `json:"settle" doc:"The suggested setting. Empty if no document appeared."`
}

// Trial is one line of the report.
type Trial struct {
	Verdict   string `json:"verdict" enum:"ok,fails,skipped"`
	Tried     string `json:"tried"`
	Got       string `json:"got"`
	Guarantee string `json:"guarantee" doc:"The guarantee that depends on this step."`
}

// Conform creates documents at the target. Use it only on a test account.
func (c *Client) Conform(ctx context.Context, target string, wanted ConformRequest) (*Conformance, error) {
	return call[Conformance](ctx, c, request{http.MethodPost, targetPath(target) + "/conformance", nil, wanted})
}
