package behaviour_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

func TestAcceptedIsIssued(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{Issuer: "acme", Format: "{prefix}{yyyy}{n:9}", Prefixes: []string{"ABC"}, Reset: "yearly", Timezone: "Europe/Istanbul"})
		const payload = `{ "total": 118.10, "big": 12345678901234567890123, "name": "<Çağrı> \u0000" }`
		d, created, err := w.Submit(w.ctx, inv, client.Submission{Key: "a", Payload: []byte(payload), CorrelationID: "trace-7"}, time.Minute)
		Check(t, err)
		Equal(t, "document", []any{created, d.Status, d.Number, d.Prefix, d.Period, d.Ordinal, d.IssueDate, d.Reference, d.Attempts},
			[]any{true, "issued", "ABC2026000000001", "ABC", "2026", 1, "2026-06-15", "ref-1", 1})

		sent := w.target.Calls(Send)[0]
		Contains(t, sent.Body, `"series":"invoices"`, `"issuer":"acme"`, `"payload":`+payload)
		Equal(t, "headers", []string{sent.Header.Get("Authorization"), sent.Header.Get("X-Correlation-Id")}, []string{"Bearer target-secret", "trace-7"})
		Equal(t, "payload", string(Must(w.Payload(w.ctx, inv, "a"))(t)), payload)
		entry := w.entries()[0]
		Equal(t, "entry", []string{entry.Kind, entry.Number, entry.UUID, entry.ContentHash}, []string{"issued", sent.Number, sent.UUID, sent.ContentHash})
		Equal(t, "history", w.history("a"), []string{"submitted", "attempt accepted"})
		Eventually(t, "the log has the correlation id", func() bool { return strings.Contains(w.log.String(), `"correlation_id":"trace-7"`) })
	})
}

func (w *world) history(key string) (events []string) {
	w.t.Helper()
	for _, e := range Must(w.History(w.ctx, inv, key))(w.t).History {
		events = append(events, strings.Join(strings.Fields(e.Event+" "+e.Outcome+" "+e.Actor), " "))
	}
	return events
}

func TestLocalTargetIssuesWithoutACall(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{Target: "local"})
		w.submit(orders("k", 1, 1500)...)
		w.awaitCount(client.Issued, 1500)
		Equal(t, "last", []any{w.get("k1500").Number, w.get("k1500").Attempts, len(w.target.Calls())}, []any{"1500", 0, 0})
		Equal(t, "audit", w.audit(), "1..1500 issued=1500")
	})
}

func TestPendingIsLookedUpAtGrowingIntervals(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.policy.Poll = time.Minute
		w.start(client.Settings{})
		w.onSends(func(call Call) *Reply { return w.target.Store(call.Record, "pending") })
		w.submit(order("a"))
		d := w.await("a", client.Pending)
		Contains(t, d.BlockedBy, "number 1")
		// Each step is well short of the wait, which doubles: 1, 2 and 4 minutes.
		var lookedAt []time.Duration
		for began := w.now(); len(lookedAt) < 3; w.advance(20 * time.Second) {
			w.issue(order(w.now().String()))
			if len(w.target.Calls(ByUUID)) > len(lookedAt) {
				lookedAt = append(lookedAt, w.now().Sub(began))
			}
		}
		if lookedAt[2] < 7*time.Minute-time.Second {
			t.Fatalf("lookups came after %v", lookedAt)
		}
		w.target.Decide(d.UUID, "accepted")
		Eventually(t, "it is issued", func() bool {
			w.advance(time.Minute)
			return w.get("a").Status == client.Issued
		})
		Equal(t, "sends", len(w.sendsOf("a")), 1)
	})
}

func TestRejectedIsHeldWithItsNumber(t *testing.T) {
	for name, reply := range map[string]func(*world, Call) *Reply{
		"422":    func(*world, Call) *Reply { return rejection() },
		"413":    func(*world, Call) *Reply { return status(http.StatusRequestEntityTooLarge) },
		"stored": func(w *world, call Call) *Reply { return w.target.Store(call.Record, "rejected") },
	} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(t *testing.T, w *world) {
				w.start(client.Settings{})
				w.onSends(func(call Call) *Reply { return reply(w, call) })
				w.submit(order("bad"))
				Equal(t, "number", w.awaitHeld("bad", "rejected").Number, "1")
				Equal(t, "next", w.issue(order("good")), "2")
				Equal(t, "calls", []int{len(w.sendsOf("bad")), len(w.target.Calls(ByUUID))}, []int{1, 0})
				Equal(t, "audit", w.audit(), "1..2 issued=1 open=1")
			})
		})
	}
}

func TestNotTakenIsSentAgainWithoutALookup(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		w.onSends(answer(status(401)), answer(status(402)), answer(status(403)), answer(status(429)))
		Equal(t, "number", w.issue(order("a")), "1")
		sends := w.sendsOf("a")
		Equal(t, "calls", []int{len(sends), w.get("a").Attempts, len(w.target.Calls(ByUUID))}, []int{5, 5, 0})
		Equal(t, "the last attempt's bytes", sends[4].Body, sends[0].Body)
	})
}

func TestAnyOtherAnswerIsLookedUpBeforeItIsSentAgain(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		failures := []func(Call) *Reply{
			answer(status(500)), answer(status(404)), answer(status(400)), answer(cutConnection()),
			answer(&Reply{Status: 200, Body: "<html>OK</html>"}),
			answer(&Reply{Status: 307, Header: http.Header{"Location": {"/documents"}}}),
			func(call Call) *Reply {
				return &Reply{Status: 200, Body: Record{UUID: call.UUID, Number: "7", Status: "accepted"}}
			},
			func(call Call) *Reply {
				return &Reply{Status: 200, Body: Record{UUID: call.UUID, Number: call.Number, Status: "done"}}
			},
		}
		w.onSends(failures...)
		w.submit(order("a"))
		Equal(t, "number", w.await("a", client.Issued).Number, "1")
		calls := w.target.Calls(Send, ByUUID)
		Equal(t, "sends", len(w.target.Calls(Send)), len(failures)+1)
		for i, call := range calls {
			if call.Kind == Send && (call.Body != calls[0].Body || i > 0 && calls[i-1].Kind != ByUUID) {
				t.Fatalf("call %d is a send with other bytes, or without a lookup before it: %+v", i, call)
			}
		}
	})
}

func TestLostReplyIsAdoptedAndNotSentAgain(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		w.issue(order("warms the connection, which net/http would replay on"))
		w.onSends(func(call Call) *Reply {
			w.target.Behave(call)
			return cutConnection()
		})
		w.issue(order("a"))
		Equal(t, "sends", len(w.sendsOf("a")), 1)
		Equal(t, "reference", w.get("a").Reference, "ref-2")
		Equal(t, "history", w.history("a"), []string{"submitted", "attempt no_answer", "lookup accepted"})
	})
}

func TestTimeoutIsUncertain(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.policy.Timeout = 3 * time.Second
		w.start(client.Settings{})
		never := w.newGate()
		w.onSends(func(call Call) *Reply {
			w.target.Behave(call)
			return never.pass(call)
		})
		w.issue(order("a"))
		Equal(t, "sends", len(w.sendsOf("a")), 1)
	})
}

func TestLargePayloadArrivesWhole(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		payload := `{"note":"` + strings.Repeat("x", 1<<20-11) + `"}`
		w.issue(client.Submission{Key: "a", Payload: []byte(payload)})
		if string(w.target.Ledger()[0].Payload) != payload {
			t.Fatal("the target got other bytes")
		}
	})
}

func TestPauseTakesDocumentsAndFinishesCallsUnderWay(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		w.put("other", client.Settings{Format: "O{n}"})
		slow := w.newGate()
		w.onSends(slow.pass)
		w.submit(order("under way"))
		slow.awaitWaiting(1)
		w.pause()
		w.submit(order("waits"))
		slow.open()
		w.await("under way", client.Issued)
		w.submitTo("other", order("x"))
		Equal(t, "another series", Must(w.Get(w.ctx, "other", "x", time.Minute))(t).Status, client.Issued)
		d := w.awaitBlocked("waits", "paused by ayşe")
		Equal(t, "paused", []any{d.Status, d.Number, w.series().State}, []any{"queued", "", "paused"})
		w.resume()
		Equal(t, "number", w.await("waits", client.Issued).Number, "2")
	})
}
