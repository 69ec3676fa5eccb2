package behaviour_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

func (w *world) issueAll(submissions []client.Submission) map[string]string {
	w.t.Helper()
	w.submit(submissions...)
	numbers := map[string]string{}
	for _, s := range submissions {
		numbers[s.Key] = w.await(s.Key, client.Issued).Number
	}
	return numbers
}

func TestRestoreHaltsAndReconcileGivesEveryKeyOneNumber(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		w.issueAll(orders("k", 1, 100))
		w.pause()
		w.submit(orders("k", 101, 103)...)
		restore := w.backUp()
		w.resume()
		lost := w.issueAll(orders("k", 101, 110))
		restore()

		w.awaitHalt("restored backup")
		sends := len(w.target.Calls(Send))
		w.submit(slices.Concat(orders("new", 1, 5), orders("k", 104, 107))...)
		refused(t, errOf(w.Resume(w.ctx, inv)), client.CodeHalted)
		Equal(t, "after a cancel, which must wait", Must(w.Cancel(w.ctx, inv, "k101", client.Cancellation{}))(t).Status, client.Queued)
		refused(t, errOf(w.Cancel(w.ctx, inv, "k110", client.Cancellation{Ahead: true})), client.CodeHalted)
		refused(t, errOf(w.Amend(w.ctx, inv, "k101", fixed("k101"))), client.CodeHalted)
		refused(t, errOf(w.Revoke(w.ctx, inv, "k1", "r")), client.CodeHalted)

		asked := Must(w.Reconcile(w.ctx, inv, client.ReconcileRequest{}))(t)
		Must(w.Get(w.ctx, inv, "new1", 300*time.Millisecond))(t)
		Equal(t, "before settle", []any{asked.State, w.series().Reconciliation.State, len(w.target.Calls(Send))}, []any{"halted", "waiting", sends})
		w.settle()
		report := w.awaitReconciled()
		Equal(t, "report", []int{report.Restored, report.External, report.Requeued, report.Released, len(report.Problems)}, []int{7, 3, 0, 0, 0})
		Contains(t, fmt.Sprint(report.Changes), `key "k101" has number 101`, "number 110 is external")

		refused(t, errOf(w.Cancel(w.ctx, inv, "k110", client.Cancellation{Ahead: true})), client.CodeAlreadyNumbered)
		Equal(t, "numbers of the replayed", w.issueAll(orders("k", 101, 110)), lost)
		w.awaitCount(client.Issued, 115)
		Equal(t, "sends since", len(w.target.Calls(Send))-sends, 5)
		Equal(t, "audit", w.audit(), "1..115 issued=115")
		w.agreesWithTarget()
	})
}

func TestReconcileFindsLostPeriodsPrefixesAndHoles(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.setClock("2026-12-30T09:00:00Z")
		w.start(turkish("ABC", "XYZ"))
		w.issue(order("kept"))
		restore := w.backUp()
		w.holdRejected(order("hole"))
		w.issue(order("after the hole"))
		w.setClock("2027-01-02T09:00:00Z")
		w.issue(client.Submission{Key: "next year", Payload: []byte("{}"), Prefix: "XYZ"})
		restore()

		report := w.reconcile(client.ReconcileRequest{})
		Equal(t, "report", []int{report.External, report.Released}, []int{2, 1})
		Equal(t, "audit", w.audit(), "ABC2026 1..3 issued=1 external=1 open=1; XYZ2027 1..1 external=1")
		Equal(t, "the hole heals", w.issue(dated("filler", "2026-12-30")), "ABC2026000000002")
		replayed := order("after the hole")
		w.issue(replayed)
		Equal(t, "true date", w.get(replayed.Key).IssueDate, "2026-12-30")
		w.agreesWithTarget()
	})
}

func TestReconcileTriesEveryMonthThatANumberMayShow(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{Format: "{yy}{mm}-{n}", Reset: "yearly", Timezone: "UTC"})
		w.issue(order("a"))
		restore := w.backUp()
		w.setClock("2026-07-15T09:00:00Z")
		w.issue(order("b"))
		w.setClock("2026-08-15T09:00:00Z")
		restore()
		w.reconcile(client.ReconcileRequest{Window: 4})
		Equal(t, "numbers", []string{w.issue(order("c")), w.issue(order("b"))}, []string{"2608-3", "2607-2"})
		w.agreesWithTarget()
	})
}

func TestOutsideUseDisplacesADocument(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		w.issue(order("a"))
		for _, number := range []int{2, 3, 6} {
			w.target.Store(Record{UUID: foreignUUID[:35] + strconv.Itoa(number), Number: strconv.Itoa(number)}, "accepted")
		}
		w.submit(order("b"))
		w.awaitHeld("b", "conflict")
		refused(t, errOf(w.Confirm(w.ctx, inv, "b", "r")), client.CodeHalted)
		refused(t, errOf(w.Void(w.ctx, inv, "b", client.Voiding{Reason: "r", Force: true})), client.CodeHalted)
		refused(t, errOf(w.RetryAll(w.ctx, inv, "")), client.CodeHalted)

		report := w.reconcile(client.ReconcileRequest{})
		Equal(t, "report", []int{report.External, report.Requeued, report.Released}, []int{3, 1, 2})
		Equal(t, "number", w.await("b", client.Issued).Number, "4")
		Equal(t, "the next", []string{w.issue(order("c")), w.issue(order("d"))}, []string{"5", "7"})
		Equal(t, "audit", w.audit(), "1..7 issued=4 external=3")
		where := Must(w.Number(w.ctx, inv, "2"))(t)
		Equal(t, "number 2", []string{where.Fate, where.Entries[1].UUID}, []string{"external", foreignUUID[:35] + "2"})
		w.agreesWithTarget()
	})
}

func TestReconcileMovesADocumentToItsTrueNumber(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		w.onSends(w.storeAndCut("accepted", func(r *Record) { r.Number = "2" }))
		w.submit(order("a"))
		w.awaitHeld("a", "conflict")
		w.reconcile(client.ReconcileRequest{})
		Equal(t, "numbers", []string{w.get("a").Number, w.issue(order("b"))}, []string{"2", "1"})
		w.agreesWithTarget()
	})
}

func TestLostAmendmentIsMendedByGivingItAgain(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		w.holdRejected(order("a"))
		restore := w.backUp()
		Must(w.Amend(w.ctx, inv, "a", fixed("a")))(t)
		w.await("a", client.Issued)
		restore()

		Contains(t, fmt.Sprint(w.reconcile(client.ReconcileRequest{}).Problems), "other content")
		w.awaitHeld("a", "conflict")
		refused(t, errOf(w.Confirm(w.ctx, inv, "a", "r")), client.CodeWrongStatus)
		refused(t, errOf(w.Void(w.ctx, inv, "a", client.Voiding{Reason: "r", Force: true})), client.CodeWrongStatus)
		refused(t, errOf(w.Amend(w.ctx, inv, "a", fixed("other"))), client.CodeWrongStatus)
		w.awaitCalls(ByUUID, 2)
		Equal(t, "the series goes on", w.issue(order("b")), "2")
		Must(w.Amend(w.ctx, inv, "a", fixed("a")))(t)
		w.await("a", client.Issued)
		w.agreesWithTarget()
	})
}

func TestNodeLooksTheNextNumberUpBeforeItFirstReserves(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		w.issue(order("a"))
		w.target.Store(Record{UUID: foreignUUID, Number: "2"}, "accepted")
		w.restart()
		w.target.Script(answer(status(500)))
		w.submit(order("b"))
		w.awaitBlocked("b", "number 2 must be looked up")
		w.target.Script(nil)
		w.awaitHalt("next number, 2", foreignUUID)
		Equal(t, "sends", len(w.sendsOf("b")), 0)
		w.reconcile(client.ReconcileRequest{})
		Equal(t, "number", w.await("b", client.Issued).Number, "3")
	})
}

func TestNextNumberTakenByAnotherNodeMeanwhileHaltsNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		slow := w.newGate()
		w.target.Script(func(call Call) *Reply {
			if call.Kind == ByNumber && slow.waiting.Load() == 0 {
				return slow.pass(call)
			}
			return nil
		})
		w.submit(order("a"))
		slow.awaitWaiting(1)
		other := w.addNode()
		w.await("a", client.Issued)
		other.stop()
		slow.open()
		Equal(t, "number", w.issue(order("b")), "2")
	})
}

func TestAPauseOutlivesAReconcile(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		w.pause()
		Equal(t, "state", Must(w.Reconcile(w.ctx, inv, client.ReconcileRequest{}))(t).State, client.Halted)
		w.settle()
		Eventually(t, "it is paused again", func() bool { return w.series().State == client.Paused })
	})
}

func TestCounterBelowWhatTheNodeHasSeenHalts(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{Target: "local"})
		w.issueAll(orders("k", 1, 5))
		w.tamper(`UPDATE counters SET last_ordinal = 3; DELETE FROM numbers WHERE ordinal > 3`)
		w.submit(order("next"))
		w.awaitHalt("is at 3", "seen it at 5")
		Equal(t, "status", w.get("next").Status, client.Queued)
	})
}

func TestUniqueConstraintStopsANumberBeforeItIsSent(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		w.issueAll(orders("k", 1, 5))
		w.stop()
		w.tamper(`UPDATE counters SET last_ordinal = 3`)
		w.restart()
		w.submit(order("next"))
		w.awaitHalt("refused a number as a duplicate")
		Equal(t, "sends", len(w.sendsOf("next")), 0)
		w.reconcile(client.ReconcileRequest{})
		Equal(t, "number", w.await("next", client.Issued).Number, "6")
	})
}

func TestLocalSeriesIsReconciledFromAPersonsLastNumber(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{Target: "local", Format: "R-{n:4}"})
		w.issueAll(orders("k", 1, 3))
		restore := w.backUp()
		restore()
		w.awaitHalt("restored")
		refused(t, errOf(w.Reconcile(w.ctx, inv, client.ReconcileRequest{})), client.CodeInvalid, "last_numbers")
		refused(t, errOf(w.Reconcile(w.ctx, inv, client.ReconcileRequest{LastNumbers: []string{"7"}})), client.CodeInvalid, `"7"`)
		refused(t, errOf(w.Reconcile(w.ctx, inv, client.ReconcileRequest{LastNumbers: []string{"R-0002"}})), client.CodeInvalid, "cannot be the last")
		w.reconcile(client.ReconcileRequest{LastNumbers: []string{"R-2500"}})
		Equal(t, "number", w.issue(order("next")), "R-2501")
		Equal(t, "audit", w.audit(), "1..2501 issued=4 external=2497")
	})
}

func TestTargetThatCannotBeAskedByNumberNeedsLastNumbers(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		w.target.Script(func(call Call) *Reply { return map[Kind]*Reply{ByNumber: status(501)}[call.Kind] })
		w.issue(order("a"))
		restore := w.backUp()
		w.issueAll(orders("lost", 2, 3))
		restore()

		Must(w.Reconcile(w.ctx, inv, client.ReconcileRequest{}))(t)
		w.settle()
		Eventually(t, "it stops", func() bool { return w.series().Reconciliation.State == client.ReconcileStopped })
		Contains(t, *w.series().Reconciliation.Obstacle, "last_numbers")
		w.submit(order("lost2"))
		w.reconcile(client.ReconcileRequest{LastNumbers: []string{"3"}})
		Equal(t, "numbers", []string{w.get("lost2").Number, w.issue(order("new"))}, []string{"2", "4"})
		Equal(t, "audit", w.audit(), "1..4 issued=3 external=1")
	})
}

func TestAForgottenPeriodDoesNotKeepTheCurrentOneFromBeingWalked(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.setClock("2026-05-20T09:00:00Z")
		w.start(client.Settings{Format: "{yy}{mm}-{n}", Reset: "monthly", Timezone: "UTC"})
		w.issue(order("may"))
		w.setClock("2026-06-15T09:00:00Z")
		w.target.Store(Record{UUID: foreignUUID, Number: "2606-2", IssueDate: "2026-06-15"}, "accepted")
		w.target.Script(func(call Call) *Reply {
			return map[bool]*Reply{true: status(410)}[strings.HasPrefix(call.Number, "2605")]
		})

		Contains(t, w.obstacleTo(client.ReconcileRequest{Window: 3}), "no longer has information about", "2026-05", "--since")
		w.reconcile(client.ReconcileRequest{Window: 3, LastNumbers: []string{}})
		Equal(t, "the hole, and the number after the outsider's", []string{w.issue(order("a")), w.issue(order("b"))}, []string{"2606-1", "2606-3"})
	})
}

func TestEveryForgottenCounterIsNamedAndALastNumberCountsWhereNothingIsWalked(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.setClock("2026-04-20T09:00:00Z")
		w.start(client.Settings{Format: "{yy}{mm}-{n}", Reset: "monthly", Timezone: "UTC"})
		w.issue(order("april"))
		w.setClock("2026-06-15T09:00:00Z")
		w.target.Script(func(call Call) *Reply {
			return map[bool]*Reply{true: status(410)}[call.Kind == ByNumber && call.Number < "2606"]
		})
		Contains(t, w.obstacleTo(client.ReconcileRequest{Window: 3}), "2026-04", "2026-05", "--since")

		w.reconcile(client.ReconcileRequest{Window: 3, Since: "2026-06-01", LastNumbers: []string{"2604-3", "2605-1"}})
		Equal(t, "audit", w.audit(), "2026-04 1..3 issued=1 external=2; 2026-05 1..1 external=1")
	})
}

func TestSinceIsNotAdvisedWhereItHasNotHelped(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.setClock("2026-05-20T09:00:00Z")
		w.start(client.Settings{Format: "{yy}{mm}-{n}", Reset: "monthly", Timezone: "UTC"})
		w.setClock("2026-06-15T09:00:00Z")
		w.target.Store(Record{UUID: foreignUUID, Number: "2605-2", IssueDate: "2026-05-21"}, "accepted")
		w.target.Script(func(call Call) *Reply { return map[bool]*Reply{true: status(410)}[call.Number == "2605-1"] })
		Contains(t, w.obstacleTo(client.ReconcileRequest{Window: 3}), "2026-05", "--since")

		obstacle := w.obstacleTo(client.ReconcileRequest{Window: 3, Since: "2026-06-01"})
		Contains(t, obstacle, "2026-05", "--last")
		Equal(t, "since is advised again", strings.Contains(obstacle, "--since"), false)
	})
}

// obstacleTo asks for a reconcile, and returns why it stops.
func (w *world) obstacleTo(request client.ReconcileRequest) string {
	w.t.Helper()
	Must(w.Reconcile(w.ctx, inv, request))(w.t)
	w.settle()
	Eventually(w.t, "it stops", func() bool { return w.series().Reconciliation.State == client.ReconcileStopped })
	return *w.series().Reconciliation.Obstacle
}

func TestReconcileWaitsForTheSettleOfTheNodeThatRunsIt(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		Must(w.Reconcile(w.ctx, inv, client.ReconcileRequest{Window: 1}))(t)
		w.policy.Settle *= 3
		w.restart()
		w.advance(2 * time.Hour)
		Eventually(t, "it is put off", func() bool {
			return w.number(`SELECT reconcile_due FROM series`) > int(w.now().Add(time.Hour/2).UnixMicro())
		})
		Equal(t, "lookups", len(w.target.Calls(ByNumber)), 0)
		w.advance(2 * time.Hour)
		w.awaitReconciled()
	})
}

func TestReconcileWaitsForEveryLookupAndAnotherNodeFinishesIt(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		restore := w.backUp()
		w.issueAll(orders("k", 1, 40))
		restore()
		w.target.Script(func(call Call) *Reply {
			if call.Number == "25" {
				return status(500)
			}
			return nil
		})
		Must(w.Reconcile(w.ctx, inv, client.ReconcileRequest{Window: 10}))(t)
		w.settle()
		Eventually(t, "it is stuck halfway", func() bool { r := w.series().Reconciliation; return r.Obstacle != nil && r.External == 20 })
		Equal(t, "halfway", w.audit(), "1..20 external=20")

		w.restart()
		w.target.Script(nil)
		w.advance(time.Minute)
		Equal(t, "external, over both runs", w.awaitReconciled().External, 40)
		Equal(t, "entries", len(w.entries()), 40)
	})
}

func TestReconcileWalksAnUnusedCounterThatNeverResets(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{Format: "{prefix}{yyyy}-{n}", Prefixes: []string{"A", "B"}})
		w.issue(order("a"))
		w.target.Store(Record{UUID: foreignUUID, Number: "B2026-1"}, "accepted")
		w.reconcile(client.ReconcileRequest{})
		Equal(t, "audit", w.audit(), "A 1..1 issued=1; B 1..1 external=1")
	})
}

func TestSinceReachesPeriodsOlderThanTheSeries(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{Format: "{yy}{mm}-{n}", Reset: "monthly", Timezone: "UTC"})
		w.target.Store(Record{UUID: foreignUUID, Number: "2603-1"}, "accepted")
		Equal(t, "by default", w.reconcile(client.ReconcileRequest{Window: 2}).External, 0)
		Equal(t, "with since", w.reconcile(client.ReconcileRequest{Window: 2, Since: "2026-02-01"}).External, 1)
	})
}

func TestNeighbourOfUnknownDateKeepsDatesInOrder(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{BackdateDays: 7})
		w.issue(order("a"))
		restore := w.backUp()
		w.holdRejected(order("hole"))
		w.onSends(func(call Call) *Reply {
			call.IssueDate = "" // the target need not tell it
			return w.target.Store(call.Record, "accepted")
		})
		w.issue(dated("lost", "2026-06-15"))
		w.setClock("2026-06-17T09:00:00Z")
		restore()
		w.reconcile(client.ReconcileRequest{})
		Equal(t, "a date that may be too late for the hole", w.issue(order("today")), "4")
		Equal(t, "a date that cannot be", w.issue(dated("safe", "2026-06-15")), "2")
		w.issue(dated("lost", "2026-06-15"))
		Equal(t, "the replayed date", w.get("lost").IssueDate, "2026-06-15")
	})
}

func TestConflictOutsideEveryCounterCanBeReleased(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{Ordered: true, ContinueFrom: []client.Start{{Last: 100}}})
		w.target.Store(Record{UUID: foreignUUID, Number: "50"}, "accepted")
		w.submit(client.Submission{Key: "old", Payload: []byte("{}"), UUID: foreignUUID})
		w.awaitHeld("old", "conflict")
		Contains(t, fmt.Sprint(w.reconcile(client.ReconcileRequest{}).Problems), "number 50")
		refused(t, errOf(w.Confirm(w.ctx, inv, "old", "r")), client.CodeWrongStatus)
		Must(w.Release(w.ctx, inv, "old", "the former system issued it"))(t)
		refused(t, errOf(w.Amend(w.ctx, inv, "old", fixed("old"))), client.CodeWrongStatus, "new key")
		Equal(t, "number", w.issue(order("new")), "101")
		w.agreesWithTarget()
	})
}

func TestReconcileLiftsAVoidThatTheTargetOverrules(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		w.holdRejected(order("voided"), order("released"))
		Must(w.Void(w.ctx, inv, "voided", client.Voiding{Reason: "r"}))(t)
		Must(w.Release(w.ctx, inv, "released", "r"))(t)
		Must(w.VoidNumber(w.ctx, inv, "2", "r"))(t)
		for _, call := range w.target.Calls(Send) {
			w.target.Store(call.Record, "pending")
		}
		w.reconcile(client.ReconcileRequest{})
		Equal(t, "audit", []any{w.audit(), w.series().Counts[client.Pending]}, []any{"1..2 open=2", 2})
	})
}

func TestRewindIsNoticedBeforeAResend(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		w.onKeys(status(429), "a")
		w.submit(order("a"))
		w.issue(order("b"))
		w.tamper(`UPDATE counters SET last_ordinal = 1`)
		w.awaitHalt("went back to an earlier state")
		Contains(t, w.awaitBlocked("a", "halted").BlockedBy, "is at 1")
	})
}

func TestPauseDuringAHaltLeavesTimeToRepeatALostCancel(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		w.pause()
		w.submit(order("cancelled after the backup"))
		w.backUp()()
		w.pause()
		Equal(t, "state", Must(w.Reconcile(w.ctx, inv, client.ReconcileRequest{}))(t).State, client.Halted)
		w.settle()
		Eventually(t, "it is paused", func() bool { return w.series().State == client.Paused })
		Must(w.Cancel(w.ctx, inv, "cancelled after the backup", client.Cancellation{}))(t)
		w.resume()
		Equal(t, "number", w.issue(order("a")), "1")
	})
}
