package behaviour_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

const documentsPath = "/v1/series/invoices/documents"

func TestRepeatIsJudgedByContentNotSpelling(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{Format: "{prefix}{n}", Prefixes: []string{"A"}})
		for _, step := range []struct {
			rest   string
			status int
		}{
			{`"payload":{"a":1.0,"b":{"c":"ş/"}}`, 202},
			{`"payload": { "b": {"c": "\u015f\/"}, "a": 1.0 }, "priority":"bulk", "correlation_id":"other", "prefix":null`, 200},
			{`"payload":{"a":1.00,"b":{"c":"ş/"}}`, 409},
			{`"payload":{"a":1.0,"b":{"c":"ş/"}},"issue_date":"2026-06-15"`, 409},
			{`"payload":{"a":1.0,"b":{"c":"ş/"}},"prefix":"A"`, 409},
			{`"payload":{"a":1.0,"b":{"c":"ş/"}},"uuid":"` + foreignUUID + `"`, 409},
		} {
			response, body := w.raw("POST", documentsPath+"?wait=1m", `{"key":"k",`+step.rest+`}`)
			Equal(t, step.rest, response.StatusCode, step.status)
			Contains(t, body, `"number":"A1"`)
		}
		Equal(t, "audit", w.audit(), "A 1..1 issued=1")
	})
}

func TestRepeatOutlivesTheSettingsThatAdmittedIt(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		w.issue(dated("a", "2026-06-15"))
		w.put(inv, client.Settings{Schema: []byte(`{"required":["total"]}`)})
		w.setClock("2027-01-01T00:00:00Z")
		w.restart()
		d, created, err := w.Submit(w.ctx, inv, dated("a", "2026-06-15"), 0)
		Check(t, err)
		Equal(t, "repeat", []any{created, d.Number}, []any{false, "1"})
	})
}

func TestRacingSubmissionsOfAKeyMakeOneDocument(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		nodes := []*node{w.node, w.addNode(), w.addNode()}
		var created, taken atomic.Int64
		var racers sync.WaitGroup
		for racer := range 12 {
			racers.Go(func() {
				for i := range 20 {
					s := client.Submission{Key: fmt.Sprint("k", i), Payload: fmt.Appendf(nil, `{"side":%d}`, racer%2)}
					_, isNew, err := nodes[racer%3].Submit(w.ctx, inv, s, 0)
					if problem, ok := errors.AsType[*client.Problem](err); ok && problem.Code == client.CodeKeyTaken && problem.Document.Key == s.Key {
						taken.Add(1)
					} else if err != nil {
						t.Error(err)
					} else if isNew {
						created.Add(1)
					}
				}
			})
		}
		racers.Wait()
		Equal(t, "created and refused", []int64{created.Load(), taken.Load()}, []int64{20, 120})
		w.awaitCount(client.Issued, 20)
		Equal(t, "at the target", len(w.target.Ledger()), 20)
	})
}

func TestBadItemsStopNoOthersAndSpendNoNumber(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{Schema: []byte(`{"properties":{"buyer":{"properties":{"tax_id":{"type":"string","pattern":"^[0-9]{10}$"}}}}}`)})
		nested := func(levels int) string { return strings.Repeat(`{"a":`, levels) + "1" + strings.Repeat("}", levels) }
		items := []struct {
			json   string
			status int
			names  string
		}{
			{`{"key":"first","payload":{},"uuid":"` + strings.ToUpper(foreignUUID) + `"}`, 202, ""},
			{`{"payload":{}}`, 422, "key is required"},
			{`{"key":"k"}`, 422, "payload is required"},
			{`{"key":7.5,"payload":{}}`, 422, "key must be a string"},
			{`{"key":"k","payload":[]}`, 422, "payload must be a JSON object"},
			{`{"key":"k","payload":{},"issuedate":"x"}`, 422, "issuedate"},
			{`{"key":"k","payload":{},"priority":"now"}`, 422, "priority"},
			{`{"key":"k","payload":{},"issue_date":"15.06.2026"}`, 422, "issue_date"},
			{`{"key":"k","payload":{},"prefix":"Z"}`, 422, "prefix"},
			{`{"key":"k","payload":{},"uuid":"7"}`, 422, "uuid"},
			{`{"key":"k","payload":{},"uuid":"` + foreignUUID + `"}`, 422, "another key"},
			{`{"key":"a\u0000b","payload":{}}`, 422, "control characters"},
			{`{"key":"a\ud800","payload":{}}`, 422, "key"},
			{`{"key":"` + strings.Repeat("ş", 101) + `","payload":{}}`, 422, "limit is 200"},
			{`{"key":"k","payload":{"a":1,"a":2}}`, 422, "payload/a appears twice"},
			{`{"key":"k","payload":` + nested(65) + `}`, 422, "64 levels"},
			{`{"key":"k","payload":{"a":"` + strings.Repeat("x", 1<<20) + `"}}`, 413, "limit is 1048576"},
			{`{"key":"k","payload":{"buyer":{"tax_id":"SECRET"}}}`, 422, "payload/buyer/tax_id must match"},
			{`"text"`, 422, "object"},
			{`{"key":"first","payload":{"other":1}}`, 409, "submitted before"},
			{`{"key":"` + strings.Repeat("k", 200) + `","payload":` + nested(64) + `}`, 202, ""},
			{`{"key":"last","payload":{}}`, 202, ""},
			{`{"key":"last","payload":{}}`, 200, ""},
		}
		var batch []string
		for _, item := range items {
			batch = append(batch, item.json)
		}
		_, body := w.raw("POST", "/v1/series/invoices/batches", `{"documents":[`+strings.Join(batch, ",")+`]}`)
		var answer client.BatchResult
		Check(t, json.Unmarshal([]byte(body), &answer))
		for i, item := range items {
			Equal(t, fmt.Sprintf("item %d", i), answer.Results[i].Status, item.status)
			if item.names != "" {
				Contains(t, answer.Results[i].Error.Detail, item.names)
			}
		}
		if strings.Contains(body, "SECRET") {
			t.Fatal("an error quotes the payload")
		}
		Equal(t, "number", w.await("last", client.Issued).Number, "3")
	})
}

func TestWaitEndsAtRestOrOnTimeAndKeepsTheStatus(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.policy.Concurrency = 1
		w.start(client.Settings{})
		slow := w.newGate()
		w.onSends(slow.pass)
		response, body := w.raw("POST", documentsPath+"?wait=50ms", `{"key":"a","payload":{}}`)
		Equal(t, "status", response.StatusCode, 202)
		Contains(t, body, `"reference":null`, `"error":null`)
		slow.awaitWaiting(1)

		// The result is recorded by the first node, and awaited on another.
		other := w.addNode()
		time.AfterFunc(100*time.Millisecond, slow.open)
		Equal(t, "status", Must(other.Get(w.ctx, inv, "a", time.Minute))(t).Status, client.Issued)
	})
}

func TestCancelTakesNoNumber(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		w.pause()
		w.submit(orders("k", 1, 3)...)
		first := Must(w.Cancel(w.ctx, inv, "k2", client.Cancellation{}))(t)
		again := Must(w.Cancel(w.ctx, inv, "k2", client.Cancellation{}))(t)
		Equal(t, "cancelled", []any{again.Status, again.Version}, []any{"cancelled", first.Version})
		refused(t, errOf(w.Cancel(w.ctx, inv, "unknown", client.Cancellation{})), client.CodeNotFound)
		w.resume()
		Equal(t, "number", w.await("k3", client.Issued).Number, "2")
		refused(t, errOf(w.Cancel(w.ctx, inv, "k3", client.Cancellation{})), client.CodeAlreadyNumbered)
		w.submit(order("k2"))
		Equal(t, "after a repeat", w.get("k2").Status, client.Cancelled)
	})
}

func TestCancelAheadAnswersTheLaterSubmission(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		Must(w.Cancel(w.ctx, inv, "a", client.Cancellation{Ahead: true}))(t)
		d, created, err := w.Submit(w.ctx, inv, order("a"), time.Minute)
		Check(t, err)
		Equal(t, "answer", []any{created, d.Status}, []any{false, "cancelled"})
		refused(t, errOf(w.Payload(w.ctx, inv, "a")), client.CodeNotFound)
		Must(w.Amend(w.ctx, inv, "a", fixed("a")))(t)
		Equal(t, "number", w.await("a", client.Issued).Number, "1")
		Equal(t, "history", w.history("a"), []string{"cancel_ahead ayşe", "amend ayşe", "attempt accepted"})
	})
}

func TestCancelAndReservationHaveOneWinner(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		other := w.addNode()
		won := make([]bool, 100)
		var racers sync.WaitGroup
		for i := range won {
			w.submit(order(fmt.Sprint(i)))
			racers.Go(func() { won[i] = errOf(other.Cancel(w.ctx, inv, fmt.Sprint(i), client.Cancellation{})) == nil })
		}
		racers.Wait()
		for i := range won {
			want := map[bool]client.Status{true: client.Cancelled, false: client.Issued}[won[i]]
			w.await(fmt.Sprint(i), want)
			Equal(t, "whether it was sent", len(w.sendsOf(fmt.Sprint(i))) > 0, !won[i])
		}
		w.audit()
	})
}
