package behaviour_test

import (
	"testing"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

// holdRejected has the target refuse the documents until they are amended.
func (w *world) holdRejected(submissions ...client.Submission) {
	w.t.Helper()
	var keys []string
	for _, s := range submissions {
		keys = append(keys, s.Key)
	}
	w.onKeys(rejection(), keys...)
	w.submit(submissions...)
	for _, key := range keys {
		Contains(w.t, w.awaitHeld(key, "rejected").Error.Message, "the buyer is unknown")
	}
}

func (w *world) lastEntry() []string {
	w.t.Helper()
	entries := w.entries()
	last := entries[len(entries)-1]
	return []string{last.Kind, last.Number, last.Actor, last.Reason}
}

func TestAmendedDocumentKeepsItsNumberAndDate(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{Schema: []byte(`{"required":["key"]}`)})
		w.holdRejected(order("a"))
		w.setClock("2026-06-20T09:00:00Z")
		w.issue(order("b"))
		refused(t, errOf(w.Amend(w.ctx, inv, "a", client.Amendment{Payload: []byte(`{}`)})), client.CodeInvalid, "lacks key")
		refused(t, errOf(w.Amend(w.ctx, inv, "a", client.Amendment{IssueDate: new("2026-06-20")})), client.CodeInvalid, "must stay 2026-06-15")
		Must(w.Amend(w.ctx, inv, "a", fixed("a")))(t)
		d := w.await("a", client.Issued)
		Equal(t, "document", []any{d.Number, d.IssueDate, d.Attempts, d.Error == nil}, []any{"1", "2026-06-15", 2, true})
		Equal(t, "history", w.history("a"), []string{"submitted", "attempt rejected", "amend ayşe", "attempt accepted"})
		refused(t, errOf(w.Amend(w.ctx, inv, "a", fixed("a"))), client.CodeWrongStatus)

		// Either revision is a repeat.
		w.submit(order("a"), client.Submission{Key: "a", Payload: fixed("a").Payload})
		Equal(t, "payload", string(Must(w.Payload(w.ctx, inv, "a"))(t)), string(fixed("a").Payload))
		w.agreesWithTarget()
	})
}

func TestAmendQueuesWhatHasNoNumber(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		w.pause()
		w.submit(order("queued"), order("cancelled"))
		Must(w.Cancel(w.ctx, inv, "cancelled", client.Cancellation{}))(t)
		for _, key := range []string{"queued", "cancelled"} {
			Equal(t, key, Must(w.Amend(w.ctx, inv, key, fixed(key)))(t).Status, client.Queued)
		}
		w.resume()
		w.awaitCount(client.Issued, 2)
		Equal(t, "sends", []int{len(w.sendsOf("queued, fixed")), len(w.sendsOf("cancelled, fixed"))}, []int{1, 1})
	})
}

func TestVoidExplainsTheNumber(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		w.holdRejected(order("a"))
		refused(t, errOf(w.Void(w.ctx, inv, "a", client.Voiding{Reason: " "})), client.CodeInvalid, "reason")
		refused(t, errOf(w.Confirm(w.ctx, inv, "a", "r")), client.CodeWrongStatus)
		Equal(t, "status", Must(w.Void(w.ctx, inv, "a", client.Voiding{Reason: "no such buyer"}))(t).Status, client.Voided)
		Equal(t, "entry", w.lastEntry(), []string{"voided", "1", "ayşe", "no such buyer"})
		refused(t, errOf(w.Retry(w.ctx, inv, "a", "")), client.CodeWrongStatus)
		refused(t, errOf(w.Amend(w.ctx, inv, "a", fixed("a"))), client.CodeWrongStatus)
		Equal(t, "next", w.issue(order("b")), "2")
		Equal(t, "audit", w.audit(), "1..2 issued=1 voided=1")
		w.agreesWithTarget()
	})
}

func TestStoredRejectionCanOnlyBeVoided(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{OnReject: "reuse"})
		w.onSends(func(call Call) *Reply { return w.target.Store(call.Record, "rejected") })
		w.submit(order("a"))
		w.awaitHeld("a", "rejected")
		refused(t, errOf(w.Release(w.ctx, inv, "a", "r")), client.CodeNumberUsed)
		refused(t, errOf(w.Amend(w.ctx, inv, "a", fixed("a"))), client.CodeNumberUsed, "new key")
		refused(t, errOf(w.Retry(w.ctx, inv, "a", "")), client.CodeNumberUsed)
		Equal(t, "retry all", *Must(w.RetryAll(w.ctx, inv, ""))(t), client.RetryResult{Skipped: 1})
		Must(w.Void(w.ctx, inv, "a", client.Voiding{Reason: "r"}))(t)
		w.agreesWithTarget()
	})
}

func TestReleasedNumberGoesToADocumentWhoseDateFits(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{BackdateDays: 7})
		w.issue(dated("first", "2026-06-10"))
		w.holdRejected(dated("bad1", "2026-06-11"), dated("bad2", "2026-06-11"))
		w.issue(dated("fourth", "2026-06-13"))
		for _, key := range []string{"bad1", "bad2"} {
			d := Must(w.Release(w.ctx, inv, key, "withdrawn"))(t)
			Equal(t, "released", []any{d.Status, d.Number}, []any{"failed", ""})
		}
		Equal(t, "entry", w.lastEntry(), []string{"released", "3", "ayşe", "withdrawn"})

		Equal(t, "too late for the hole", w.issue(order("today")), "5")
		refused(t, w.refusal(dated("too early", "2026-06-09")), client.CodeInvalid)
		Equal(t, "between its neighbours", w.issue(dated("fits", "2026-06-12")), "2")
		refused(t, w.refusal(dated("before the new neighbour", "2026-06-11")), client.CodeInvalid)
		Equal(t, "audit", w.audit(), "1..5 issued=4 open=1")

		refused(t, errOf(w.VoidNumber(w.ctx, inv, "2", "r")), client.CodeWrongStatus)
		refused(t, errOf(w.VoidNumber(w.ctx, inv, "6", "r")), client.CodeNotFound)
		Equal(t, "fate", Must(w.VoidNumber(w.ctx, inv, "3", "nothing fits"))(t).Fate, "voided")
		Equal(t, "audit", w.audit(), "1..5 issued=4 voided=1")
		refused(t, w.refusal(dated("would have fitted", "2026-06-12")), client.CodeInvalid)
	})
}

func TestReuseHealsAHoleWithNoPersonInvolved(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{OnReject: "reuse"})
		w.onKeys(rejection(), "bad")
		w.submit(order("a"), order("bad"), order("c"))
		Equal(t, "cause", w.await("bad", client.Failed).Error.Code, "rejected")
		Equal(t, "the next document", w.issue(order("d")), "2")
		Must(w.Amend(w.ctx, inv, "bad", fixed("bad")))(t)
		Equal(t, "the amended one", w.await("bad", client.Issued).Number, "4")
		w.awaitCount(client.Issued, 4)
		Equal(t, "audit", w.audit(), "1..4 issued=4")
		w.agreesWithTarget()
	})
}

func TestReuseWaitsUntilTheNumberIsClear(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{OnReject: "reuse"})
		w.onSends(answer(status(500)), answer(rejection()))
		w.submit(order("bad"))
		w.awaitHeld("bad", "rejected")
		w.awaitCalls(ByUUID, 3)
		Equal(t, "before settle", w.issue(order("a")), "2")
		w.settle()
		w.await("bad", client.Failed)
		Equal(t, "after", w.issue(order("b")), "1")
	})
}

func TestRetryAll(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		w.holdRejected(orders("k", 1, 20)...)
		w.target.Script(nil)
		Equal(t, "result", *Must(w.RetryAll(w.ctx, inv, "the buyer was registered"))(t), client.RetryResult{Retried: 20})
		w.awaitCount(client.Issued, 20)
		Equal(t, "reason", Must(w.History(w.ctx, inv, "k7"))(t).History[2].Reason, "the buyer was registered")
	})
}

func TestUndecidableNeedsAPersonsWord(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		for _, key := range []string{"seen", "unseen", "retried"} {
			w.holdUndecidable(key)
		}
		w.settle()
		refused(t, errOf(w.Void(w.ctx, inv, "unseen", client.Voiding{Reason: "r"})), client.CodeNotClear, "force")
		refused(t, errOf(w.Release(w.ctx, inv, "unseen", "r")), client.CodeNotClear)
		refused(t, errOf(w.Amend(w.ctx, inv, "unseen", fixed("unseen"))), client.CodeWrongStatus)
		Must(w.Void(w.ctx, inv, "unseen", client.Voiding{Reason: "not in the portal", Force: true}))(t)
		Must(w.Confirm(w.ctx, inv, "seen", "in the portal"))(t)
		Equal(t, "entry", w.lastEntry(), []string{"issued", "1", "ayşe", "in the portal"})

		w.target.Script(nil)
		Equal(t, "never sent blind", Must(w.Retry(w.ctx, inv, "retried", ""))(t).Status, client.Uncertain)
		w.await("retried", client.Issued)
		Equal(t, "audit", w.audit(), "1..3 issued=2 voided=1")
	})
}

func TestRevocation(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		w.issue(order("a"))
		w.target.Script(answer(&Reply{Status: 422, Body: `{"reason":"too late"}`}))
		Equal(t, "status", Must(w.Revoke(w.ctx, inv, "a", "returned"))(t).Status, client.Revoking)
		Contains(t, w.await("a", client.Issued).Error.Message, "too late")

		w.target.Script(answer(status(500)))
		Must(w.Revoke(w.ctx, inv, "a", "returned after all"))(t)
		w.awaitCalls(Revoke, 2)
		Equal(t, "audit while revoking", w.audit(), "1..1 issued=1")
		refused(t, errOf(w.Revoke(w.ctx, inv, "a", "r")), client.CodeWrongStatus)
		w.target.Script(nil)
		w.await("a", client.Revoked)
		Equal(t, "entry", w.lastEntry(), []string{"revoked", "1", "ayşe", "returned after all"})
		Equal(t, "at the target", w.target.Ledger()[0].Revoked, true)
		Equal(t, "history", w.history("a")[:4], []string{"submitted", "attempt accepted", "revoke ayşe", "revocation refused"})
		Equal(t, "the number stays used", w.issue(order("b")), "2")
		w.agreesWithTarget()
	})
}

func TestLocalRevocationIsImmediate(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{Target: "local"})
		w.issue(order("a"))
		Equal(t, "status", Must(w.Revoke(w.ctx, inv, "a", "returned"))(t).Status, client.Revoked)
		Equal(t, "register", w.register(), []string{"issued 1 a", "revoked 1 a"})
		Equal(t, "audit", w.audit(), "1..1 issued=1")
	})
}

func TestReleasedNumberIsKeptForWorkThatFitsNowhereElse(t *testing.T) {
	for ordered, name := range map[bool]string{false: "parallel", true: "ordered"} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(t *testing.T, w *world) {
				w.start(client.Settings{BackdateDays: 7, Ordered: ordered, OnReject: "hold"})
				w.issue(dated("first", "2026-06-14"))
				w.holdRejected(order("bad"))
				Must(w.Release(w.ctx, inv, "bad", "r"))(t)
				w.pause()
				w.submit(dated("yesterday", "2026-06-14"), orders("click", 1, 1, withPriority(client.Interactive))[0])
				w.resume()
				Equal(t, "numbers", []string{w.await("yesterday", client.Issued).Number, w.await("click1", client.Issued).Number}, []string{"2", "3"})
			})
		})
	}
}
