package behaviour_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

// attention is each item as "code key number [actions]".
func (w *world) attention() (lines []string) {
	w.t.Helper()
	for _, item := range Must(w.Attention(w.ctx))(w.t).Items {
		lines = append(lines, strings.Join(strings.Fields(fmt.Sprint(item.Code, " ", item.Key, " ", item.Number, " ", item.Actions.List())), " "))
	}
	return lines
}

// awaitAttention waits for an item, whose message must have some words.
func (w *world) awaitAttention(code string, words ...string) (found client.AttentionItem) {
	w.t.Helper()
	Eventually(w.t, "the attention list has "+code, func() bool {
		items := Must(w.Attention(w.ctx))(w.t).Items
		i := slices.IndexFunc(items, func(item client.AttentionItem) bool { return item.Code == code })
		if i >= 0 {
			found = items[i]
		}
		return i >= 0
	})
	Contains(w.t, found.Message, words...)
	return found
}

func (w *world) awaitCalm() {
	w.t.Helper()
	Eventually(w.t, "the attention list is empty", func() bool { return len(w.attention()) == 0 })
}

func refusal(code int, reason string) *Reply {
	return &Reply{Status: code, Body: fmt.Sprintf(`{"reason":%q}`, reason)}
}

func TestAFailureThatLastsIsListedInTheTargetsWords(t *testing.T) {
	for name, c := range map[string]struct {
		script func(Call) *Reply
		words  string
	}{
		"sends get 402":       {func(call Call) *Reply { return map[Kind]*Reply{Send: refusal(402, "no credit left")}[call.Kind] }, "402: no credit left"},
		"all calls get 429":   {answer(refusal(429, "slow down")), "429: slow down"},
		"nothing is answered": {answer(cutConnection()), "no reply"},
	} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(t *testing.T, w *world) {
				w.start(client.Settings{})
				w.target.Script(c.script)
				w.submit(order("lone"))
				Eventually(t, "a call has failed", func() bool { return strings.Contains(w.get("lone").BlockedBy, c.words) })
				w.advance(time.Minute)
				Equal(t, "its series", w.awaitAttention(client.AttentionFailing, c.words).Series, inv)
				_, metrics := w.raw(http.MethodGet, "/metrics", "")
				Contains(t, metrics, "gapless_attention 1\n", `gapless_attention_items{code="failing",series="invoices"} 1`)

				// A command without a server has no memory of calls, and must learn of them from the database.
				looker := Must(w.open())(t)
				defer looker.Close()
				Eventually(t, "a node that does no work lists it", func() bool { return strings.Contains(get(t, looker.API, "/v1/attention"), c.words) })

				w.target.Script(nil)
				w.await("lone", client.Issued)
				Equal(t, "afterwards", w.attention(), nil)
			})
		})
	}
}

func TestAPausedSeriesReportsNoOutage(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		w.pause()
		Equal(t, "while nothing waits", w.attention(), nil)
		w.resume()
		w.target.Script(func(call Call) *Reply { return map[Kind]*Reply{Send: status(402)}[call.Kind] })
		w.submit(orders("k", 1, 10)...)
		w.awaitAttention(client.AttentionFailing)
		w.pause()
		w.target.Script(nil)
		w.advance(time.Minute)
		Equal(t, "items", w.attention(), []string{"paused [resume]"})
		Equal(t, "breaker", Must(w.Overview(w.ctx))(t).Targets[0].Breaker, "closed")
	})
}

func TestBadNewsStaysUntilItIsAcknowledged(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{Ordered: true, OnReject: "reuse"})
		w.onKeys(rejection(), "bad")
		w.submit(order("bad"))
		w.await("bad", client.Failed)
		w.issue(order("good"))
		w.target.Script(answer(refusal(422, "too late")))
		Must(w.Revoke(w.ctx, inv, "good", "returned"))(t)
		w.awaitAttention(client.AttentionRevokeRefused, "too late")
		Equal(t, "items", w.attention(), []string{"revoke_refused good 1 [acknowledge revoke]", "failed bad [amend cancel acknowledge]"})
		Equal(t, "another tenant's", Must(client.New(w.url, w.token("other", "read", "receipts").Secret).Attention(w.ctx))(t).Items, nil)

		for _, key := range []string{"good", "bad"} {
			Must(w.Acknowledge(w.ctx, inv, key, "the customer knows"))(t)
			refused(t, errOf(w.Acknowledge(w.ctx, inv, key, "again")), client.CodeWrongStatus)
		}
		Equal(t, "afterwards", []any{w.attention(), w.audit()}, []any{"[]", "1..1 issued=1"})
		Must(w.Revoke(w.ctx, inv, "good", "once more"))(t)
		w.awaitAttention(client.AttentionRevokeRefused)
	})
}

func TestWhatAwaitsADecisionIsListedWithItsActions(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{Max: 25})
		w.holdRejected(orders("k", 1, 23)...)
		Must(w.Release(w.ctx, inv, "k1", "later"))(t)
		items, lines := Must(w.Attention(w.ctx))(t).Items, w.attention()
		Equal(t, "the first", lines[0], "held k2 2 [amend retry release void]")
		Equal(t, "those left out", items[19].More, 2)
		Equal(t, "the rest", lines[20:], []string{"released 1 [void]", "failed k1 [amend cancel acknowledge]", "running_out []"})
	})
}

func TestAReconcileThatStopsOrLeavesProblemsIsListed(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		w.target.Script(func(call Call) *Reply { return map[Kind]*Reply{ByNumber: status(501)}[call.Kind] })
		w.obstacleTo(client.ReconcileRequest{})
		Equal(t, "items", w.attention(), []string{"reconcile_stopped [reconcile pause]"})

		w.target.Script(nil)
		w.target.Store(Record{UUID: foreignUUID, Number: "1", IssueDate: "2026-07-01"}, "accepted")
		w.reconcile(client.ReconcileRequest{})
		w.awaitAttention(client.AttentionReconcileProblems, "2026-07-01")
		Must(w.AcknowledgeProblems(w.ctx, inv, "we can wait"))(t)
		Equal(t, "afterwards", []any{w.attention(), w.series().Reconciliation.Acknowledged}, []any{"[]", "ayşe: we can wait"})
	})
}

func TestNodesThatDisagreeAboutATargetAreListed(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		w.addNode()
		Eventually(t, "both nodes are known", func() bool { return w.count("nodes WHERE targets <> ''") == 2 })
		Equal(t, "while they agree", w.attention(), nil)
		first := w.target
		defer first.Close()
		w.target = NewTarget()
		other := w.addNode()
		Equal(t, "target", w.awaitAttention(client.AttentionNodesDisagree, "different addresses").Target, "remote")
		other.stop()
		w.awaitCalm()
	})
}

func TestDocumentsThatNoNodeServesAreListed(t *testing.T) {
	onBoth(t, func(_ *testing.T, w *world) {
		w.settings = "targets: {elsewhere: {url: '" + w.target.URL + "'}}"
		w.start(client.Settings{Target: "elsewhere"})
		w.settings = ""
		w.restart()
		w.submit(order("a"))
		w.advance(time.Minute)
		w.awaitAttention(client.AttentionNoNode, "elsewhere")
	})
}

func TestAChangeOfSettingsIsLoggedAndKept(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		w.pause()
		w.submit(order("waits"))
		w.settings = "targets: {remote: {url: '" + w.target.URL + "'}}\nseries: {invoices: {target: remote, retain_payloads: 1}}"
		w.restart()
		w.put(inv, client.Settings{RetainPayloads: 1, BackdateDays: 7})
		Contains(t, w.log.String(), `"setting":"retain_payloads","old":"0","new":"1"`)
		var history []string
		for _, c := range Must(w.SettingChanges(w.ctx, inv, client.Page{}))(t).Changes {
			history = append(history, fmt.Sprintf("%s %s %s by %.17s", c.Setting, c.Old, c.New, c.Actor))
		}
		Equal(t, "history", history, []string{"retain_payloads 0 1 by the configuration", "backdate_days 0 7 by ayşe"})

		w.settings = "series: {invoices: {}}"
		Contains(t, fmt.Sprint(errOf(w.open())), `from "remote" to "local"`, "unfinished documents")
		Equal(t, "target", w.series().Target, "remote")
	})
}

func TestARestoredDatabaseIsNotShownAsActiveBeforeAWorkerHasNoticed(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		w.stop()
		looker := Must(w.open())(t)
		defer looker.Close()
		w.tamper("UPDATE installation SET lineage = 'backup'")
		Contains(t, get(t, looker.API, "/v1/attention"), "restored backup")
	})
}

func TestWhatIsLeftOutIsCountedUnderItsOwnCode(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{OnReject: "reuse"})
		w.target.Script(func(call Call) *Reply { return map[Kind]*Reply{Send: rejection()}[call.Kind] })
		w.submit(orders("bad", 1, 22)...)
		w.awaitCount(client.Failed, 22)
		w.target.Script(func(call Call) *Reply { return map[Kind]*Reply{Revoke: rejection()}[call.Kind] })
		w.issue(order("good"))
		Must(w.Revoke(w.ctx, inv, "good", "returned"))(t)
		w.awaitAttention(client.AttentionRevokeRefused)
		_, metrics := w.raw(http.MethodGet, "/metrics", "")
		Contains(t, metrics, `{code="failed",series="invoices"} 22`, `{code="revoke_refused",series="invoices"} 1`)
	})
}
