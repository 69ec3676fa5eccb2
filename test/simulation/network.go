package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"strconv"
	"time"
)

// network carries a node's calls to the simulated targets, in the protocol of docs/target-adapter.md. A call leaves,
// arrives, takes effect and is answered in separate steps, and goes on when its node has given up or died.
type network struct{ m *machine }

// call is one request to a target.
type call struct {
	kind string
	body []byte

	UUID        string          `json:"uuid"`
	Number      string          `json:"number"`
	IssueDate   string          `json:"issue_date"`
	ContentHash string          `json:"content_hash"`
	Payload     json.RawMessage `json:"payload"`

	// subject names the call's document or number in the trace.
	subject       string
	doubled, slow bool
	// leftAt is a step.
	leftAt int
	// reply is the first to have come back.
	reply *reply
}

const (
	send       = "send"
	lookup     = "lookup"
	revocation = "revocation"
)

// reply has the status 0 if the connection was reset.
type reply struct {
	status     int
	body       string
	retryAfter int
}

var (
	errRefused = errors.New("connection refused")
	errReset   = errors.New("connection reset")
)

func (n network) RoundTrip(request *http.Request) (*http.Response, error) {
	w, c := n.m.w, readCall(request)
	t := w.targets[request.URL.Host]
	c.subject = w.subjectOf(c)
	c.leftAt = w.steps
	if w.now < t.backAt || w.strikes(connectionRefused, c.subject) {
		w.sleep(w.between(0, t.latency))
		return nil, errRefused
	}
	httptrace.ContextClientTrace(request.Context()).GotConn(httptrace.GotConnInfo{})
	w.log(c.subject, "%s leaves %s", c.kind, n.m.name)
	if c.kind == send {
		w.checkSend(c)
		t.inTransit[c.UUID]++
	}
	w.spawn(&w.outside, func() { t.carry(c) })
	w.wait(deadlineOf(request.Context())-w.now, func() bool { return c.reply != nil })
	answer := c.reply
	if c.kind == send {
		if r := t.recordByUUID[c.UUID]; r != nil && r.visibleAt > w.now+w.policy.Settle && w.strikes(frozenWithAnswer, n.m.name) {
			n.m.freeze(r.visibleAt - w.now)
			w.sleep(0)
		}
		n.m.mayFail()
	}
	switch {
	case answer == nil:
		w.log(c.subject, "%s of %s times out", c.kind, n.m.name)
		return nil, context.DeadlineExceeded
	case answer.status == 0:
		w.log(c.subject, "%s of %s is reset", c.kind, n.m.name)
		return nil, errReset
	}
	w.log(c.subject, "%s of %s is answered %d %s", c.kind, n.m.name, answer.status, answer.body)
	response := &http.Response{StatusCode: answer.status, Header: http.Header{}, Body: io.NopCloser(bytes.NewBufferString(answer.body))}
	if answer.retryAfter > 0 {
		response.Header.Set("Retry-After", strconv.Itoa(answer.retryAfter))
	}
	return response, nil
}

func readCall(request *http.Request) *call {
	if request.Method == http.MethodGet {
		query := request.URL.Query()
		return &call{kind: lookup, UUID: query.Get("uuid"), Number: query.Get("number")}
	}
	body, err := io.ReadAll(request.Body)
	must(err)
	c := &call{kind: send, body: body}
	if request.URL.Path == "/revocations" {
		c.kind = revocation
	}
	must(json.Unmarshal(body, c))
	return c
}

// carry takes a call to the target, and its answer back.
func (t *target) carry(c *call) {
	w := t.w
	w.sleep(w.between(0, t.latency))
	if c.slow = w.sendsAreSlow && c.kind == send; c.slow {
		w.slowSends++
		w.sleep(w.longestAssumedDelay())
	} else if w.strikes(requestLate, c.subject) {
		if w.chance(0.5) {
			c.reply = &reply{status: http.StatusGatewayTimeout}
		}
		w.sleep(w.delay(c.subject))
	}
	answer := t.arrive(c)
	if c.kind == send {
		t.inTransit[c.UUID]--
	}
	if answer == nil {
		return
	}
	w.sleep(w.between(0, t.latency))
	switch {
	case w.strikes(answerLost, c.subject):
		answer = &reply{}
	case w.strikes(answerLate, c.subject):
		w.sleep(w.between(0, 2*w.policy.Timeout))
	case c.kind != revocation && w.strikes(answerGarbled, c.subject): // any 200 confirms a revocation
		answer = oneOf(w.random, &reply{status: 500}, &reply{status: 404}, &reply{status: 302}, &reply{status: 200, body: "<html>"}, &reply{status: 200, body: "{}"},
			&reply{status: 200, body: answer.body[:len(answer.body)/2]}, &reply{status: 200, body: `{"uuid":"another","number":"another","status":"accepted"}`})
	}
	if c.reply == nil {
		c.reply = answer
	}
}

// arrive returns nil if the call is never answered.
func (t *target) arrive(c *call) *reply {
	w := t.w
	switch {
	case w.strikes(requestLost, c.subject):
		return nil
	case w.strikes(serverError, c.subject):
		return &reply{status: http.StatusInternalServerError}
	case w.strikes(throttled, c.subject):
		return &reply{status: http.StatusTooManyRequests, retryAfter: w.random.IntN(4)}
	}
	w.sleep(w.between(0, t.latency))
	answer := t.serve(c)
	if answer != nil && w.strikes(requestDoubled, c.subject) {
		// As from a proxy that repeats a request, and passes on the second answer.
		c.doubled = true
		answer = t.serve(c)
	}
	return answer
}

// delay is how long a request or a record's showing up takes. One of each, and a jump of the clock, fit within settle.
func (w *world) delay(subject string) time.Duration {
	if w.strikes(beyondSettle, subject) {
		return w.between(w.policy.Settle, longestDelay*w.policy.Settle)
	}
	return w.between(0, w.longestAssumedDelay())
}

func (w *world) longestAssumedDelay() time.Duration { return w.policy.Settle * 4 / 10 }

// longestDelay is in units of settle.
const longestDelay = 4
