package behaviour_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

// order is a submission whose payload names its key, so that a script at the target can tell it.
func order(key string) client.Submission {
	return client.Submission{Key: key, Payload: fmt.Appendf(nil, `{"key":%q}`, key)}
}

func dated(key, date string) client.Submission {
	s := order(key)
	s.IssueDate = date
	return s
}

func orders(stem string, first, last int, adjust ...func(*client.Submission)) []client.Submission {
	var list []client.Submission
	for i := first; i <= last; i++ {
		list = append(list, order(fmt.Sprint(stem, i)))
		for _, change := range adjust {
			change(&list[len(list)-1])
		}
	}
	return list
}

func withPriority(priority client.Priority) func(*client.Submission) {
	return func(s *client.Submission) { s.Priority = priority }
}

func withDate(date string) func(*client.Submission) {
	return func(s *client.Submission) { s.IssueDate = date }
}

func fixed(key string) client.Amendment {
	return client.Amendment{Payload: fmt.Appendf(nil, `{"key":"%s, fixed"}`, key)}
}

func (w *world) submit(submissions ...client.Submission) {
	w.t.Helper()
	w.submitTo(inv, submissions...)
}

func (w *world) submitTo(series string, submissions ...client.Submission) {
	w.t.Helper()
	for batch := range slices.Chunk(submissions, client.MaxBatchDocuments) {
		for _, result := range Must(w.SubmitBatch(w.ctx, series, batch))(w.t) {
			if result.Error != nil {
				w.t.Fatal(result.Error)
			}
		}
	}
}

func (w *world) refusal(s client.Submission) error {
	_, _, err := w.Submit(w.ctx, inv, s, 0)
	return err
}

// issue submits a document and waits for its number.
func (w *world) issue(s client.Submission) string {
	w.t.Helper()
	w.submit(s)
	return w.await(s.Key, client.Issued).Number
}

func (w *world) get(key string) *client.Document {
	w.t.Helper()
	return Must(w.Get(w.ctx, inv, key, 0))(w.t)
}

func (w *world) await(key string, status client.Status) (d *client.Document) {
	w.t.Helper()
	defer func() {
		if w.t.Failed() {
			w.t.Logf("last seen: %s", Must(json.Marshal(d))(w.t))
		}
	}()
	Eventually(w.t, fmt.Sprintf("%s is %s", key, status), func() bool {
		d = w.get(key)
		return d.Status == status
	})
	return d
}

func (w *world) awaitHeld(key, cause string) *client.Document {
	w.t.Helper()
	d := w.await(key, client.Held)
	Equal(w.t, "cause", d.Error.Code, cause)
	return d
}

func (w *world) awaitBlocked(key, by string) *client.Document {
	w.t.Helper()
	Eventually(w.t, key+" is blocked by "+by, func() bool { return strings.Contains(w.get(key).BlockedBy, by) })
	return w.get(key)
}

func (w *world) series() *client.Series {
	w.t.Helper()
	return Must(w.Series(w.ctx, inv))(w.t)
}

func (w *world) awaitCount(status client.Status, count int64) {
	w.t.Helper()
	Eventually(w.t, fmt.Sprintf("%d are %s", count, status), func() bool { return w.series().Counts[status] == count })
}

func (w *world) awaitHalt(reasons ...string) {
	w.t.Helper()
	Eventually(w.t, "the series halts", func() bool { return w.series().State == client.Halted })
	Contains(w.t, *w.series().Reason, reasons...)
}

// awaitCalls waits for more calls of a kind. Tests use it to know that the node has had its chance to do something else.
func (w *world) awaitCalls(kind Kind, more int) {
	w.t.Helper()
	wanted := len(w.target.Calls(kind)) + more
	Eventually(w.t, fmt.Sprintf("%d more calls of kind %q", more, kind), func() bool { return len(w.target.Calls(kind)) >= wanted })
}

func (w *world) pause() {
	w.t.Helper()
	Must(w.Pause(w.ctx, inv, ""))(w.t)
}

func (w *world) resume() {
	w.t.Helper()
	Must(w.Resume(w.ctx, inv))(w.t)
}

func (w *world) reconcile(request client.ReconcileRequest) *client.Reconciliation {
	w.t.Helper()
	Must(w.Reconcile(w.ctx, inv, request))(w.t)
	w.settle()
	return w.awaitReconciled()
}

func (w *world) awaitReconciled() *client.Reconciliation {
	w.t.Helper()
	Eventually(w.t, "the series is active again", func() bool { return w.series().State == client.Active })
	return w.series().Reconciliation
}

// audit demands a sound register, and returns each counter's figures as text.
func (w *world) audit() string {
	w.t.Helper()
	audit := Must(w.Audit(w.ctx, inv, client.AuditOptions{}))(w.t)
	if !audit.OK {
		w.t.Fatalf("the audit fails: %+v", audit)
	}
	var counters []string
	for _, c := range audit.Counters {
		text := strings.TrimSpace(fmt.Sprintf("%s%s %d..%d", c.Prefix, c.Period, c.First, c.Last))
		for i, count := range []int64{c.Issued, c.Voided, c.External, c.Open} {
			if count > 0 {
				text += fmt.Sprintf(" %s=%d", []string{"issued", "voided", "external", "open"}[i], count)
			}
		}
		counters = append(counters, text)
	}
	return strings.Join(counters, "; ")
}

func (w *world) agreesWithTarget() {
	w.t.Helper()
	if audit := Must(w.Audit(w.ctx, inv, client.AuditOptions{Remote: true}))(w.t); !audit.OK {
		w.t.Fatalf("the register differs from the target: %+v", audit)
	}
}

func (w *world) documents() (all []client.Document) {
	w.t.Helper()
	for next := new(""); next != nil; {
		page := Must(w.List(w.ctx, inv, client.ListOptions{Page: client.Page{After: *next, Limit: 1000}}))(w.t)
		all, next = append(all, page.Documents...), page.Next
	}
	return all
}

func (w *world) entries() (all []client.Entry) {
	w.t.Helper()
	for next := new(""); next != nil; {
		page := Must(w.Register(w.ctx, inv, client.Page{After: *next}))(w.t)
		all, next = append(all, page.Entries...), page.Next
	}
	return all
}

// register is each entry as "kind number key".
func (w *world) register() (lines []string) {
	w.t.Helper()
	for _, e := range w.entries() {
		lines = append(lines, strings.TrimSpace(e.Kind+" "+e.Number+" "+e.Key))
	}
	return lines
}

func (w *world) sendsOf(key string) []Call {
	return slices.DeleteFunc(w.target.Calls(Send), func(c Call) bool { return c.Field("key") != key })
}

type responseHead struct {
	StatusCode int
	Header     http.Header
}

// raw makes a request as it is written, and returns the response with its body.
func (w *world) raw(method, path, body string, header ...string) (responseHead, string) {
	w.t.Helper()
	request := Must(http.NewRequestWithContext(w.ctx, method, w.url+path, strings.NewReader(body)))(w.t)
	request.Header.Set("Authorization", "Bearer "+Token)
	for pair := range slices.Chunk(header, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := w.HTTPClient.Do(request)
	Check(w.t, err)
	defer response.Body.Close()
	return responseHead{response.StatusCode, response.Header}, string(Must(io.ReadAll(response.Body))(w.t))
}

// refused demands a problem with the code, whose detail has the parts.
func refused(t *testing.T, err error, code string, parts ...string) {
	t.Helper()
	problem, ok := errors.AsType[*client.Problem](err)
	if !ok || problem.Code != code {
		t.Fatalf("got %#v, want a problem with code %s", err, code)
	}
	Contains(t, problem.Detail, parts...)
}

func errOf[T any](_ T, err error) error { return err }

func status(code int) *Reply { return &Reply{Status: code} }

func cutConnection() *Reply { return &Reply{} }

func rejection() *Reply {
	return &Reply{Status: http.StatusUnprocessableEntity, Body: `{"reason":"the buyer is unknown"}`}
}

// onSends scripts the first sends, whichever document they are of. Later ones, and other calls, behave.
func (w *world) onSends(steps ...func(Call) *Reply) {
	var sent atomic.Int64
	w.target.Script(func(call Call) *Reply {
		if call.Kind == Send {
			if n := int(sent.Add(1)); n <= len(steps) {
				return steps[n-1](call)
			}
		}
		return nil
	})
}

func answer(reply *Reply) func(Call) *Reply { return func(Call) *Reply { return reply } }

// onKeys answers every send of some keys with reply.
func (w *world) onKeys(reply *Reply, keys ...string) {
	w.target.Script(func(call Call) *Reply {
		if call.Kind == Send && slices.Contains(keys, call.Field("key")) {
			return reply
		}
		return nil
	})
}

// gate holds calls at the target until it is opened, or the test ends.
type gate struct {
	w       *world
	opened  chan struct{}
	open    func()
	waiting atomic.Int64
}

func (w *world) newGate() *gate {
	g := &gate{w: w, opened: make(chan struct{})}
	g.open = sync.OnceFunc(func() { close(g.opened) })
	return g
}

// pass blocks, and then lets the target behave.
func (g *gate) pass(Call) *Reply {
	g.waiting.Add(1)
	select {
	case <-g.opened:
	case <-g.w.ctx.Done():
	}
	return nil
}

func (g *gate) awaitWaiting(count int64) {
	g.w.t.Helper()
	Eventually(g.w.t, fmt.Sprintf("%d calls are at the target", count), func() bool { return g.waiting.Load() >= count })
}

// get asks a handler that has no server.
func get(t *testing.T, handler http.Handler, path string) string {
	t.Helper()
	request, response := httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil), httptest.NewRecorder()
	request.Header.Set("Authorization", "Bearer "+Token)
	handler.ServeHTTP(response, request)
	return response.Body.String()
}
