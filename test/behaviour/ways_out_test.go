package behaviour_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

// forgetAll has the target answer every lookup 410, and the sends of some keys with reply.
func (w *world) forgetAll(reply *Reply, key string) {
	w.target.Script(func(call Call) *Reply {
		switch {
		case call.Kind != Send:
			return status(http.StatusGone)
		case call.Field("key") == key:
			return reply
		}
		return nil
	})
}

func TestAnOrderedSeriesLeavesUndecidable(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{Ordered: true})
		w.holdUndecidable("never arrived")
		w.forgetAll(nil, "")
		Equal(t, "retried in bulk", Must(w.RetryAll(w.ctx, inv, ""))(t).Retried, 1)
		Equal(t, "sends that nobody vouched for", w.awaitHeld("never arrived", "undecidable").Attempts, 1)
		Must(w.Retry(w.ctx, inv, "never arrived", "it is not in the portal"))(t)
		Equal(t, "number", w.await("never arrived", client.Issued).Number, "1")

		w.holdUndecidable("unwanted")
		w.forgetAll(nil, "")
		refused(t, errOf(w.Act(w.ctx, inv, "unwanted", "release", client.Action{Reason: "why", Force: true})), client.CodeNotClear, "may reach the target until")
		w.settle()
		refused(t, errOf(w.Release(w.ctx, inv, "unwanted", "why")), client.CodeNotClear, "with force")
		refused(t, errOf(w.Void(w.ctx, inv, "unwanted", client.Voiding{Reason: "why", Force: true})), client.CodeWrongStatus, "would wait")
		Must(w.Act(w.ctx, inv, "unwanted", "release", client.Action{Reason: "it is not in the portal", Force: true}))(t)
		Equal(t, "the next document's number", w.issue(order("next")), "2")

		w.target.Store(Record{UUID: foreignUUID, Number: "3"}, "accepted")
		w.submit(order("overtaken"))
		w.awaitHeld("overtaken", "undecidable")
		Must(w.Void(w.ctx, inv, "overtaken", client.Voiding{Reason: "the portal has another", Force: true}))(t)
		Equal(t, "the last number", w.issue(order("last")), "4")
	})
}

func TestTheLastNumberOfAnOrderedSeriesPastPeriodCanBeVoided(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{Ordered: true, OnReject: "hold", Reset: "yearly", Timezone: "UTC", Format: "{yyyy}-{n}"})
		w.holdRejected(order("a"))
		Must(w.Release(w.ctx, inv, "a", "later"))(t)
		refused(t, errOf(w.VoidNumber(w.ctx, inv, "2026-1", "why")), client.CodeWrongStatus, "the next document will take it")
		w.setClock("2027-01-02T09:00:00Z")
		Equal(t, "fate", Must(w.VoidNumber(w.ctx, inv, "2026-1", "the year is over"))(t).Fate, "voided")
	})
}

func TestAnOutsidersFutureDateHasARemedy(t *testing.T) {
	for _, corrected := range []bool{true, false} {
		t.Run(fmt.Sprint("corrected at the target: ", corrected), func(t *testing.T) {
			onBoth(t, func(t *testing.T, w *world) {
				w.start(client.Settings{})
				outsider := Record{UUID: foreignUUID, Number: "1", IssueDate: "2062-06-15", Status: "accepted"}
				w.target.Store(outsider, "accepted")
				w.submit(order("a"))
				w.awaitHalt("next number")
				Contains(t, fmt.Sprint(w.reconcile(client.ReconcileRequest{}).Problems), "2062-06-15", "ignore_future_dates")
				Equal(t, "the way out", w.awaitAttention(client.AttentionDatedAhead, "2062-06-15").Actions.List(), []string{"reconcile"})

				if corrected {
					outsider.IssueDate = "2026-06-15"
					w.target.Script(func(call Call) *Reply {
						if call.Kind == ByNumber && call.Number == "1" {
							return &Reply{Status: http.StatusOK, Body: map[string]any{"documents": []Record{outsider}}}
						}
						return nil
					})
				}
				Equal(t, "problems", w.reconcile(client.ReconcileRequest{IgnoreFutureDates: !corrected}).Problems, nil)
				d := w.await("a", client.Issued)
				Equal(t, "afterwards", []any{d.Number, d.IssueDate, w.audit(), w.attention()}, []any{"2", "2026-06-15", "1..2 issued=1 external=1", "[]"})
				Contains(t, w.entries()[1].Reason, "2062-06-15")
			})
		})
	}
}

func TestAPauseAndACancelWaitForTheReconcileAfterARestore(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		producer := w.token("shop", "submit").Secret
		w.pause()
		w.submit(order("cancelled"), order("sent"))
		restore := w.backUp()
		Must(w.Cancel(w.ctx, inv, "cancelled", client.Cancellation{}))(t)
		w.resume()
		w.await("sent", client.Issued)
		restore()

		Equal(t, "actions", w.get("cancelled").Actions.List(), []string{"cancel"})
		refused(t, errOf(client.New(w.url, producer).Cancel(w.ctx, inv, "cancelled", client.Cancellation{})), client.CodeHalted)
		for _, key := range []string{"cancelled", "sent"} {
			response, body := w.raw(http.MethodPost, "/v1/series/invoices/documents/"+key+"/cancel", `{"reason": "the restore lost it"}`)
			Equal(t, "status", response.StatusCode, http.StatusAccepted)
			Contains(t, body, `"status":"queued"`)
		}
		w.pause()
		Must(w.Reconcile(w.ctx, inv, client.ReconcileRequest{}))(t)
		w.settle()
		Eventually(t, "the series comes out paused", func() bool { return w.series().State == client.Paused })

		last := Must(w.History(w.ctx, inv, "cancelled"))(t).History[1]
		Equal(t, "the cancel", []any{last.Status, last.Actor, last.Reason}, []any{client.Cancelled, "ayşe", "the restore lost it"})
		Equal(t, "the other", []any{w.get("sent").Status, len(w.target.Ledger())}, []any{client.Issued, 1})
		Equal(t, "the cancel that came too late", w.awaitAttention(client.AttentionDeadLetter, "already has number").Key, "sent")
	})
}

func TestEraseReachesDeadLetters(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		in := w.withQueue()
		w.start(client.Settings{Target: "local"})
		w.issue(order("a"))
		w.issue(order("b"))
		again := `{"series":"invoices","key":%q,"prefix":"X","payload":{"key":%[1]q}}`
		in.publish(fmt.Sprintf(again, "a"), fmt.Sprintf(again, "b"), asking("cancel", "a"))
		Eventually(t, "there are three dead letters", func() bool { return len(w.deadLetters()) == 3 })
		Must(w.Erase(w.ctx, inv, "a", ""))(t)
		var left []string
		for _, letter := range w.deadLetters() {
			left = append(left, *letter.Key+" "+letter.Code)
		}
		Equal(t, "dead letters", left, []string{"b key_taken", "a already_numbered"})
	})
}

func TestAReplayDuringTheHaltIsTakenWhateverItsDateOrPrefix(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{Format: "{prefix}{n}", Prefixes: []string{"A"}})
		restore := w.backUp()
		w.issue(dated("lost", "2026-06-15"))
		w.put(inv, client.Settings{Format: "{prefix}{n}", Prefixes: []string{"A", "B"}})
		prefixed := client.Submission{Key: "prefixed", Prefix: "B", Payload: []byte(`{}`)}
		w.issue(prefixed)
		w.setClock("2026-06-17T09:00:00Z")
		restore()
		w.submit(dated("lost", "2026-06-15"), dated("too late", "2026-06-14"), prefixed)
		w.put(inv, client.Settings{Format: "{prefix}{n}", Prefixes: []string{"A", "B"}})
		w.reconcile(client.ReconcileRequest{})
		Equal(t, "numbers", []string{w.await("lost", client.Issued).Number, w.await("prefixed", client.Issued).Number}, []string{"A1", "B1"})
		Contains(t, w.await("too late", client.Failed).Error.Message, "backdate_days")
	})
}

func TestOutsidersDatesNeverPutOurOwnOutOfOrder(t *testing.T) {
	for name, outsiders := range map[string]map[string]string{
		"dated before ours": {"2": "2026-06-13", "4": "2026-06-13"},
		"partly undated":    {"2": "2026-06-14", "3": "", "5": "", "6": "2026-06-13"},
	} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(t *testing.T, w *world) {
				w.start(client.Settings{BackdateDays: 7})
				w.issue(dated("first", "2026-06-14"))
				for number, date := range outsiders {
					w.target.Store(Record{UUID: foreignUUID[:35] + number, Number: number, IssueDate: date}, "accepted")
				}
				Equal(t, "released", w.reconcile(client.ReconcileRequest{}).Released, 1)
				refused(t, w.refusal(dated("earlier", "2026-06-13")), client.CodeInvalid, "the date of the last number")
			})
		})
	}
}

func TestANumberFoundInAHoleMovesItsCountersDate(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{BackdateDays: 7})
		w.holdRejected(dated("refused", "2026-06-12"))
		Must(w.Release(w.ctx, inv, "refused", "why"))(t)
		w.pause()
		w.submit(dated("found", "2026-06-14"))
		w.target.Store(Record{UUID: w.get("found").UUID, Number: "1"}, "accepted")
		Must(w.Reconcile(w.ctx, inv, client.ReconcileRequest{}))(t)
		w.settle()
		Equal(t, "date", w.await("found", client.Issued).IssueDate, "2026-06-14")
		Eventually(t, "it has ended", func() bool { return w.series().State == client.Paused })
		refused(t, w.refusal(dated("earlier", "2026-06-13")), client.CodeInvalid, "before 2026-06-14")
	})
}

func TestALookupThatWaitsForTheRateFollowsACorrectedClock(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.policy.Rate = 1000
		w.start(client.Settings{})
		w.issue(order("a"))
		spent := w.number("SELECT max(next_call) FROM targets")
		w.advance(-24 * time.Hour)
		Must(w.Reconcile(w.ctx, inv, client.ReconcileRequest{Window: 1}))(t)
		w.settle()
		Eventually(t, "a lookup is booked for tomorrow", func() bool { return w.number("SELECT max(next_call) FROM targets") > spent })
		w.advance(24 * time.Hour)
		w.awaitReconciled()
	})
}
