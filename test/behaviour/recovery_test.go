package behaviour_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

const foreignUUID = "ffffffff-0000-4000-8000-000000000001"

// storeAndCut stores a changed copy of a send, and loses the reply.
func (w *world) storeAndCut(status string, change func(*Record)) func(Call) *Reply {
	return func(call Call) *Reply {
		change(&call.Record)
		w.target.Store(call.Record, status)
		return cutConnection()
	}
}

func TestLookupAdoptsTheTargetsStatus(t *testing.T) {
	for stored, want := range map[string]client.Status{"accepted": client.Issued, "pending": client.Pending, "rejected": client.Held} {
		t.Run(stored, func(t *testing.T) {
			onBoth(t, func(t *testing.T, w *world) {
				w.start(client.Settings{})
				// A target need not tell the date or the content.
				w.onSends(w.storeAndCut(stored, func(r *Record) { r.IssueDate, r.ContentHash = "", "" }))
				w.submit(order("a"))
				Equal(t, "attempts", w.await("a", want).Attempts, 1)
			})
		})
	}
}

func TestLookupThatDisagreesIsAConflictAndHalts(t *testing.T) {
	for reason, change := range map[string]func(*Record){
		"as number 9":      func(r *Record) { r.Number = "9" },
		"other content":    func(r *Record) { r.ContentHash = strings.Repeat("ab", 32) },
		"dated 2026-06-01": func(r *Record) { r.IssueDate = "2026-06-01" },
	} {
		t.Run(reason, func(t *testing.T) {
			onBoth(t, func(t *testing.T, w *world) {
				w.start(client.Settings{})
				w.onSends(w.storeAndCut("accepted", change))
				w.submit(order("a"))
				Contains(t, w.awaitHeld("a", "conflict").Error.Message, reason)
				Equal(t, "state, in the same commit", w.series().State, client.Halted)
				w.submit(order("b"))
				w.awaitCalls(ByUUID, 3)
				Equal(t, "a new document", w.awaitBlocked("b", reason).Status, client.Queued)
				Equal(t, "sends", len(w.target.Calls(Send)), 1)
			})
		})
	}
}

func TestDuplicateIsLookedUpByNumber(t *testing.T) {
	t.Parallel()
	t.Run("ours", func(t *testing.T) {
		onBoth(t, func(t *testing.T, w *world) {
			w.start(client.Settings{})
			w.target.Script(func(call Call) *Reply {
				switch call.Kind {
				case Send:
					w.target.Behave(call)
					return status(http.StatusConflict)
				case ByUUID:
					return Absent() // this index lags
				default:
					return nil
				}
			})
			w.issue(order("a"))
			Equal(t, "sends", len(w.sendsOf("a")), 1)
		})
	})
	t.Run("another UUID", func(t *testing.T) {
		onBoth(t, func(t *testing.T, w *world) {
			w.start(client.Settings{})
			w.issue(order("a"))
			w.target.Store(Record{UUID: foreignUUID, Number: "2"}, "accepted")
			w.submit(order("b"))
			w.awaitHeld("b", "conflict")
			w.awaitHalt("number 2", foreignUUID)
			Equal(t, "history", w.history("b"), []string{"submitted", "attempt duplicate", "lookup conflict"})
		})
	})
}

func TestStillAbsentAfterSettleIsUndecidable(t *testing.T) {
	for name, scenario := range map[string]struct {
		send     func(Call) *Reply
		byNumber *Reply
		meantime client.Status
	}{
		"duplicate":                  {answer(status(409)), nil, client.Uncertain},
		"duplicate, no number query": {answer(status(409)), status(501), client.Uncertain},
		"pending": {func(call Call) *Reply {
			return &Reply{Status: 202, Body: Record{UUID: call.UUID, Number: call.Number, Status: "pending"}}
		}, nil, client.Pending},
	} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(t *testing.T, w *world) {
				w.start(client.Settings{})
				w.target.Script(func(call Call) *Reply {
					return map[Kind]*Reply{Send: scenario.send(call), ByNumber: scenario.byNumber}[call.Kind]
				})
				w.submit(order("a"))
				w.awaitCalls(ByUUID, 3)
				Equal(t, "before settle", w.get("a").Status, scenario.meantime)
				w.settle()
				w.awaitHeld("a", "undecidable")
				Equal(t, "sends and state", []any{len(w.sendsOf("a")), w.series().State}, []any{1, "active"})
			})
		})
	}
}

func TestTargetThatCanNoLongerTellIsUndecidable(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		w.holdUndecidable("a")
		Equal(t, "sends", len(w.sendsOf("a")), 1)
	})
}

func (w *world) holdUndecidable(key string) {
	w.t.Helper()
	w.target.Script(func(call Call) *Reply { return map[Kind]*Reply{Send: status(500), ByUUID: status(410)}[call.Kind] })
	w.submit(order(key))
	w.awaitHeld(key, "undecidable")
}

func TestUnansweredLookupChangesNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		for i, silence := range []*Reply{
			status(404), status(500), status(501), status(429), cutConnection(), {Status: 200, Body: `{}`}, {Status: 200, Body: `{"documents":null}`},
			{Status: 200, Body: `{"documents":[{"uuid":"` + foreignUUID + `","number":"5","status":"accepted"}]}`},
		} {
			w.target.Script(func(call Call) *Reply { return map[Kind]*Reply{Send: status(500), ByUUID: silence}[call.Kind] })
			if i == 0 {
				w.submit(order("a"))
				w.await("a", client.Uncertain)
			}
			w.settle()
			w.awaitCalls(ByUUID, 3)
			Equal(t, "status and sends", []any{w.get("a").Status, len(w.sendsOf("a"))}, []any{"uncertain", 1})
		}
		w.awaitBlocked("a", "lookups of number 1 fail: the target answered 200 with a record of another UUID")
		w.target.Script(nil)
		w.await("a", client.Issued)
	})
}

func TestAnyNodeTakesOverAnAttemptPastItsDeadline(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.policy.Concurrency = 1
		w.start(client.Settings{})
		stalled := w.newGate()
		w.onSends(func(call Call) *Reply {
			stalled.pass(call)
			return rejection()
		})
		w.submit(order("a"))
		stalled.awaitWaiting(1)
		Equal(t, "history", w.history("a"), []string{"submitted", "attempt under_way"})
		first := w.node
		w.node = w.addNode()
		w.passDeadlines()
		issued := w.await("a", client.Issued)
		Equal(t, "attempts", issued.Attempts, 2)

		// The first attempt's result comes now, and is dropped.
		stalled.open()
		first.stop()
		Equal(t, "version", w.get("a").Version, issued.Version)
		Equal(t, "register", w.register(), []string{"issued 1 a"})
	})
}

// strandFirstAttempt has the first send of "a" hang, while a second is rejected. The first lands when the gate opens,
// and no lookup ever shows it.
func (w *world) strandFirstAttempt() *gate {
	w.t.Helper()
	stalled := w.newGate()
	w.target.Script(func(call Call) *Reply {
		switch {
		case call.Kind == ByUUID:
			return Absent()
		case call.Kind == Send && stalled.waiting.Load() == 0:
			return stalled.pass(call)
		case call.Kind == Send:
			return rejection()
		}
		return nil
	})
	w.submit(order("a"))
	stalled.awaitWaiting(1)
	w.passDeadlines()
	w.awaitHeld("a", "rejected")
	return stalled
}

func TestLateAcceptanceIsAdopted(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		w.strandFirstAttempt().open()
		w.await("a", client.Issued)
		Equal(t, "register and state", []any{w.register(), w.series().State}, []any{"[issued 1 a]", "active"})
	})
}

func TestLateAcceptanceOfADocumentThatMovedOnHaltsUntilReconciled(t *testing.T) {
	for name, moveOn := range map[string]func(*world) error{
		"voided":   func(w *world) error { return errOf(w.Void(w.ctx, inv, "a", client.Voiding{Reason: "given up"})) },
		"released": func(w *world) error { return errOf(w.Release(w.ctx, inv, "a", "given up")) },
		"amended":  func(w *world) error { return errOf(w.Amend(w.ctx, inv, "a", fixed("a"))) },
	} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(t *testing.T, w *world) {
				w.start(client.Settings{})
				stalled := w.strandFirstAttempt()
				// The send outlasts settle, which breaks the one timing assumption.
				w.settle()
				Eventually(t, "the number is clear", func() bool { return moveOn(w) == nil })
				stalled.open()
				w.awaitHalt("after the document had changed")

				w.target.Script(nil)
				w.reconcile(client.ReconcileRequest{})
				Equal(t, "number", w.await("a", client.Issued).Number, "1")
				Equal(t, "payload", string(Must(w.Payload(w.ctx, inv, "a"))(t)), string(order("a").Payload))
				Equal(t, "audit", w.audit(), "1..1 issued=1")
				w.agreesWithTarget()
			})
		})
	}
}

func TestSendThatLandsLateKeepsItsNumber(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.policy.Timeout = 3 * time.Second
		w.start(client.Settings{OnReject: "reuse"})
		inTransit := w.newGate()
		w.onSends(inTransit.pass, answer(rejection()))
		w.submit(order("a"))
		w.awaitHeld("a", "rejected")

		w.advance(w.policy.Settle / 2)
		w.awaitCalls(ByUUID, 3)
		refused(t, errOf(w.Release(w.ctx, inv, "a", "r")), client.CodeNotClear, "may still reach")
		refused(t, errOf(w.Void(w.ctx, inv, "a", client.Voiding{Reason: "r", Force: true})), client.CodeNotClear)
		refused(t, errOf(w.Amend(w.ctx, inv, "a", fixed("a"))), client.CodeNotClear)
		refused(t, errOf(w.Cancel(w.ctx, inv, "a", client.Cancellation{})), client.CodeAlreadyNumbered)
		refused(t, errOf(w.VoidNumber(w.ctx, inv, "1", "r")), client.CodeWrongStatus)
		Equal(t, "the next document", w.issue(order("b")), "2")

		inTransit.open()
		Equal(t, "number", w.await("a", client.Issued).Number, "1")
		Equal(t, "register", w.register(), []string{"issued 2 b", "issued 1 a"})
		w.agreesWithTarget()
	})
}

func TestOnlyALookupBegunAfterSettleClearsANumber(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		w.onSends(answer(status(500)), answer(rejection()))
		w.submit(order("a"))
		w.awaitHeld("a", "rejected")
		w.advance(w.policy.Timeout + w.policy.Settle - 100*time.Second)

		// This lookup begins before the time is up, and is answered after.
		slow := w.newGate()
		w.target.Script(func(call Call) *Reply {
			if slow.waiting.Load() == 0 {
				return slow.pass(call)
			}
			return status(500)
		})
		slow.awaitWaiting(1)
		w.advance(110 * time.Second)
		slow.open()
		w.awaitCalls(ByUUID, 3)
		refused(t, errOf(w.Release(w.ctx, inv, "a", "r")), client.CodeNotClear)

		w.target.Script(nil)
		Eventually(t, "the number is clear", func() bool { return errOf(w.Release(w.ctx, inv, "a", "r")) == nil })
	})
}

func TestHeldDocumentThatTheTargetForgetsCanStillBeVoided(t *testing.T) {
	for stored, wantCause := range map[bool]string{true: "rejected", false: "undecidable"} {
		t.Run(wantCause, func(t *testing.T) {
			onBoth(t, func(t *testing.T, w *world) {
				w.start(client.Settings{})
				w.onSends(answer(status(500)), func(call Call) *Reply {
					if stored {
						return w.target.Store(call.Record, "rejected")
					}
					return rejection()
				})
				w.submit(order("a"))
				w.awaitHeld("a", "rejected")
				w.target.Script(answer(status(410)))
				w.awaitCalls(ByUUID, 2)
				w.settle()
				Eventually(t, "it can be voided", func() bool {
					return errOf(w.Void(w.ctx, inv, "a", client.Voiding{Reason: "r", Force: !stored})) == nil
				})
				Equal(t, "cause", w.get("a").Error.Code, wantCause)
			})
		})
	}
}
