package behaviour_test

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

// withWebhooks configures a sink for each text of further keys, named hook0, hook1 and so on.
func (w *world) withWebhooks(keys ...string) (hooks []*Webhook) {
	w.settings += "\nevents:\n"
	for i, more := range keys {
		hooks = append(hooks, NewWebhook())
		w.t.Cleanup(hooks[i].Close)
		w.settings += fmt.Sprintf("  - {name: hook%d, webhook: %q, secret: %q, %s}\n", i, hooks[i].URL, WebhookSecret, more)
	}
	return hooks
}

func (w *world) sink(name string) client.Sink {
	w.t.Helper()
	sinks := Must(w.Sinks(w.ctx))(w.t).Sinks
	return sinks[slices.IndexFunc(sinks, func(s client.Sink) bool { return s.Name == name })]
}

func (w *world) awaitDelivered(name string) {
	w.t.Helper()
	Eventually(w.t, name+" has everything", func() bool { return w.sink(name).Pending == 0 })
}

// stories lists each subject's events in order of arrival, without repeats.
func stories(heard []Heard) map[string]string {
	told, seen := map[string]string{}, map[string]bool{}
	for _, event := range heard {
		if !seen[event.ID] {
			seen[event.ID], told[event.Subject] = true, strings.TrimSpace(told[event.Subject]+" "+event.Type[strings.LastIndex(event.Type, ".")+1:])
		}
	}
	return told
}

func TestEveryFinalStatusAndHaltIsAnEvent(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		hooks := w.withWebhooks("", "types: [gapless.document.issued, gapless.series.*]", "series: [other]")
		w.start(client.Settings{})
		w.onKeys(rejection(), "amended", "voided", "released")
		w.submit(order("amended"), order("voided"), order("released"), order("revoked"))
		w.awaitCount(client.Held, 3)
		w.await("revoked", client.Issued)
		Must(w.Amend(w.ctx, inv, "amended", fixed("amended")))(t)
		Must(w.Void(w.ctx, inv, "voided", client.Voiding{Reason: "no"}))(t)
		Must(w.Release(w.ctx, inv, "released", "no"))(t)
		Must(w.Revoke(w.ctx, inv, "revoked", "no"))(t)
		for range 2 {
			Must(w.Cancel(w.ctx, inv, "cancelled", client.Cancellation{Ahead: true}))(t)
		}
		w.await("revoked", client.Revoked)
		issued := w.await("amended", client.Issued)
		Must(w.Reconcile(w.ctx, inv, client.ReconcileRequest{}))(t)
		w.awaitDelivered("hook0")
		w.awaitDelivered("hook1")

		Equal(t, "events", stories(hooks[0].Heard()), map[string]string{
			"amended": "held issued", "voided": "held voided", "released": "held failed", "revoked": "issued revoked", "cancelled": "cancelled", "": "halted",
		})
		Equal(t, "by type", stories(hooks[1].Heard()), map[string]string{"amended": "issued", "revoked": "issued", "": "halted"})
		Equal(t, "by series", []any{len(hooks[2].Heard()), w.sink("hook2").Pending}, []any{0, 0})
		for _, event := range hooks[0].Heard(client.EventIssued) {
			if event.Subject == "amended" {
				Equal(t, "data", string(event.Data), string(Must(json.Marshal(issued))(t)))
				Equal(t, "envelope", []any{event.SpecVersion, event.DataSchema, event.Time, event.Header.Get("Content-Type")},
					[]any{"1.0", "urn:gapless:schema:document:v1", issued.UpdatedAt, "application/cloudevents+json"})
			}
		}
		Contains(t, hooks[0].Heard(client.EventHeld)[0].Body, `"status":"held"`, "the buyer is unknown")
		Contains(t, hooks[0].Heard(client.EventHalted)[0].Body, "asked for a reconcile")
	})
}

func TestCorrelationIDAndTraceparentTravelAllTheWay(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		const traceparent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
		hook := w.withWebhooks("")[0]
		w.start(client.Settings{})
		w.raw("POST", "/v1/series/invoices/documents?wait=60s", `{"key":"a","payload":{},"correlation_id":"order-7"}`, "traceparent", traceparent)
		w.raw("POST", "/v1/series/invoices/documents?wait=60s", `{"key":"b","payload":{}}`, "traceparent", "broken")
		w.awaitDelivered("hook0")
		sends, events := w.target.Calls(Send), hook.Heard()
		slices.SortFunc(events, func(a, b Heard) int { return strings.Compare(a.Subject, b.Subject) })
		Equal(t, "at the target", []string{sends[0].Header.Get("X-Correlation-Id"), sends[0].Header.Get("Traceparent")}, []string{"order-7", traceparent})
		Equal(t, "in the event", []string{events[0].CorrelationID, events[0].Traceparent, events[0].Header.Get("Traceparent")}, []string{"order-7", traceparent, traceparent})
		Equal(t, "a broken one", sends[1].Header.Get("Traceparent")+events[1].Traceparent, "")
		Contains(t, w.log.String(), `"correlation_id":"order-7","traceparent":"`+traceparent)
	})
}

func TestSinkThatIsDownLosesNothingAndHoldsNobodyUp(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		hooks := w.withWebhooks("", "")
		var firstTry atomic.Pointer[Heard]
		hooks[0].Script(func(event Heard) int { firstTry.CompareAndSwap(nil, &event); return 503 })
		w.start(client.Settings{Target: "local"})
		w.submit(orders("k", 1, 300)...)
		w.awaitCount(client.Issued, 300)
		Must(w.Revoke(w.ctx, inv, "k1", "returned"))(t)
		w.awaitDelivered("hook1")
		w.advance(24 * time.Hour)
		Eventually(t, "the cause shows", func() bool { return w.sink("hook0").Error != nil })
		down := w.sink("hook0")
		Equal(t, "lag", []any{down.Pending, int(down.LagSeconds / 3600), *down.Error, len(hooks[1].Heard())}, []any{301, 24, "the webhook answered 503", 301})
		_, metrics := w.raw("GET", "/metrics", "")
		Contains(t, metrics, `gapless_sink_pending_events{sink="hook0"} 301`, `gapless_sink_lag_seconds{sink="hook0"} 864`)

		w.restart()
		hooks[0].Script(nil)
		w.awaitDelivered("hook0")
		Equal(t, "what each has heard", stories(hooks[0].Heard()), stories(hooks[1].Heard()))
		Equal(t, "in order", stories(hooks[0].Heard())["k1"], "issued revoked")
		Equal(t, "a repeat is the same event", slices.ContainsFunc(hooks[0].Heard(), func(h Heard) bool { return h.Body == firstTry.Load().Body }), true)
	})
}

func TestEventsThatASinkRefusesHoldUpOnlyTheirOwnDocuments(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		hook := w.withWebhooks("")[0]
		hook.Script(func(event Heard) int {
			return map[bool]int{true: 404}[strings.HasPrefix(event.Subject, "poison") && event.Type == client.EventIssued]
		})
		w.start(client.Settings{Target: "local"})
		// More than go out at once, so that whole waves fail.
		w.submit(orders("poison", 1, 70)...)
		w.await("poison70", client.Issued)
		Must(w.Revoke(w.ctx, inv, "poison1", "returned"))(t)
		w.issue(order("sound"))
		Eventually(t, "the sound one arrives", func() bool { return len(hook.Heard()) > 0 && w.sink("hook0").Pending == 71 })
		Equal(t, "events", stories(hook.Heard()), map[string]string{"sound": "issued"})
		hook.Script(nil)
		w.awaitDelivered("hook0")
		Equal(t, "in order", stories(hook.Heard())["poison1"], "issued revoked")
	})
}

func TestAnEventThatHangsHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	hook, hanging := w.withWebhooks("")[0], w.newGate()
	hook.Script(func(event Heard) int {
		if event.Subject == "slow" {
			hanging.pass(Call{})
		}
		return 0
	})
	w.start(client.Settings{Target: "local"})
	w.issue(order("slow"))
	hanging.awaitWaiting(1)
	Must(w.Revoke(w.ctx, inv, "slow", "returned"))(t)
	w.issue(order("quick"))
	Eventually(t, "the other arrives", func() bool { return len(hook.Heard()) == 1 })
	// Had the other waited for the timeout, the first attempt would be over and the sink would show that.
	Equal(t, "meanwhile", []any{hanging.waiting.Load(), strings.Contains(w.log.String(), "timed out")}, []any{1, false})
	hanging.open()
	w.awaitDelivered("hook0")
	Equal(t, "events", []any{stories(hook.Heard())["slow"], len(hook.Heard())}, []any{"issued revoked", 3})
}

func TestOneNodeAtATimeDeliversWhatAnyNodeWrites(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		hook := w.withWebhooks("")[0]
		w.freezeClock("2026-06-15T09:00:00Z") // so that no lease runs out on a slow machine
		w.start(client.Settings{Target: "local"})
		Eventually(t, "the first node delivers", func() bool { return w.sink("hook0").Served })
		second := w.addNode()
		w.settings = ""
		unaware := w.addNode()
		Must(unaware.SubmitBatch(w.ctx, inv, orders("k", 1, 50)))(t)
		Must(unaware.Cancel(w.ctx, inv, "never", client.Cancellation{Ahead: true}))(t)
		w.awaitCount(client.Issued, 50)
		w.awaitDelivered("hook0")
		Equal(t, "events", len(hook.Heard()), 51)
		refused(t, errOf(w.DropSink(w.ctx, "hook0")), client.CodeWrongStatus, "a running node delivers")

		w.stop()
		w.node = unaware
		w.issue(order("later"))
		w.awaitDelivered("hook0")
		second.stop()
		w.issue(order("unheard"))
		Equal(t, "left", []any{len(hook.Heard()), w.sink("hook0").Pending, w.sink("hook0").Served}, []any{52, 1, false})
		Equal(t, "sinks", len(Must(w.DropSink(w.ctx, "hook0"))(t).Sinks), 0)
	})
}

func TestEventThatNoQueueTakesWaitsForOne(t *testing.T) {
	t.Parallel()
	rabbit, name := servers.Rabbit(t), rand.Text()
	w := newWorld(t, "")
	w.settings = fmt.Sprintf("rabbitmq: {url: %q, queue: %s}\nevents: [{name: bus, exchange: %[2]s}]", rabbit.URL(), name)
	w.start(client.Settings{Target: "local"})
	w.issue(order("a"))
	Eventually(t, "the cause shows", func() bool { return w.sink("bus").Error != nil })
	Contains(t, *w.sink("bus").Error, "no queue is bound", client.EventIssued)
	Check(t, rabbit.Subscribe(name+".heard", name, "gapless.document.*"))
	w.awaitDelivered("bus")
	Equal(t, "events", stories(Must(rabbit.TakeEvents(name+".heard"))(t)), map[string]string{"a": "issued"})
}
