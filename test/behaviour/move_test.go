package behaviour_test

import (
	"archive/zip"
	"bytes"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/export"
	"github.com/gapless/gapless/internal/series"
	. "github.com/gapless/gapless/internal/testenv"
)

func (w *world) move(to string) *client.Series {
	w.t.Helper()
	return Must(w.Move(w.ctx, inv, client.Move{Target: to, Reason: "a new contract"}))(w.t)
}

func numbersAt(outside *Target) (numbers []string) {
	for _, record := range outside.Ledger() {
		numbers = append(numbers, record.Number)
	}
	slices.Sort(numbers)
	return numbers
}

func TestMoveWaitsForOpenNumbersAndEachDocumentStaysWithItsTarget(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.startPlatform()
		next := w.newTarget("next")
		w.issue(order("early"))
		w.onKeys(rejection(), "held")
		w.submit(order("held"))
		w.awaitHeld("held", "rejected")
		refused(t, errOf(w.PutSeries(w.ctx, inv, client.Settings{Target: "next"})), client.CodeInvalid, "move")
		refused(t, errOf(w.Move(w.ctx, inv, client.Move{Target: "local", Reason: "no"})), client.CodeInvalid, "local")
		refused(t, errOf(w.Move(w.ctx, inv, client.Move{Target: "nowhere", Reason: "no"})), client.CodeInvalid, "nowhere")

		Equal(t, "it waits", w.move("next").MovingTo, "next")
		Equal(t, "called off", w.move("remote").MovingTo, "")
		w.move("next")
		w.submit(order("late"))
		Equal(t, "cause", w.awaitBlocked("late", "next").BlockedCode, client.BlockedMoving)
		refused(t, w.DeleteTarget(w.ctx, "next"), client.CodeInUse, "moving")
		w.restart()
		Must(w.Amend(w.ctx, inv, "held", fixed("held")))(t)
		w.await("late", client.Issued)

		Equal(t, "numbers", [][]string{numbersAt(w.target), numbersAt(next)}, [][]string{{"1", "2"}, {"3"}})
		Equal(t, "register", w.register(), []string{"issued 1 early", "issued 2 held", "moved", "issued 3 late"})
		Equal(t, "targets", append(w.series().FormerTargets, w.series().Target), []string{"remote", "next"})
		for _, key := range []string{"early", "late"} {
			Must(w.Revoke(w.ctx, inv, key, "returned"))(t)
			w.await(key, client.Revoked)
		}
		Equal(t, "revocations", []int{len(w.target.Calls(Revoke)), len(next.Calls(Revoke))}, []int{1, 1})
		w.agreesWithTarget()
		report := w.reconcile(client.ReconcileRequest{Since: "2026-01-01"})
		Equal(t, "reconcile", append(report.Changes, report.Problems...), []string{})

		w.target.Decide(w.get("held").UUID, "rejected")
		Contains(t, strings.Join(Must(w.Audit(w.ctx, inv, client.AuditOptions{Remote: true}))(t).Problems, "\n"), "number 2 is issued, but the target has it as rejected")
	})
}

func TestFormerTargetThatIsGoneIsReportedAndIsNoConflict(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.startPlatform()
		former := w.newTarget("former")
		w.put(inv, client.Settings{Target: "former"})
		w.issue(order("early"))
		Equal(t, "target", w.move("remote").Target, "remote")
		w.issue(order("late"))

		former.Script(func(Call) *Reply { return status(http.StatusServiceUnavailable) })
		Must(w.Reconcile(w.ctx, inv, client.ReconcileRequest{Since: "2026-01-01"}))(t)
		w.settle()
		Eventually(t, "the reconcile names what it waits for", func() bool {
			obstacle := w.series().Reconciliation.Obstacle
			return obstacle != nil && strings.Contains(*obstacle, "former target former")
		})
		Check(t, w.DeleteTarget(w.ctx, "former"))
		w.awaitReconciled()

		audit := Must(w.Audit(w.ctx, inv, client.AuditOptions{Remote: true}))(t)
		Equal(t, "audit", []any{audit.OK, audit.Remote.Gone, audit.Remote.Unverifiable}, []any{true, []string{"former"}, 1})
		Equal(t, "status", w.get("early").Status, client.Issued)
		Must(w.Revoke(w.ctx, inv, "early", "returned"))(t)
		Contains(t, w.await("early", client.Issued).Error.Message, "former, no longer exists")
		Equal(t, "number", w.issue(order("last")), "3")
	})
}

func TestRestoreThatHasLostAMoveFindsTheNumbersAtBothTargets(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.startPlatform()
		next := w.newTarget("next")
		w.issue(order("a"))
		restore := w.backUp()
		w.issue(order("b"))
		w.move("next")
		w.issue(order("c"))
		restore()
		w.awaitHalt()

		Equal(t, "target", w.move("next").Target, "next")
		w.reconcile(client.ReconcileRequest{})
		Equal(t, "replayed", []string{w.issue(order("c")), w.issue(order("b")), w.issue(order("d"))}, []string{"3", "2", "4"})
		Equal(t, "numbers", [][]string{numbersAt(w.target), numbersAt(next)}, [][]string{{"1", "2"}, {"3", "4"}})
		w.agreesWithTarget()
	})
}

func TestMoveFreesNoNumberAtTheFormerTarget(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.startPlatform()
		w.newTarget("next")
		w.put(inv, client.Settings{Format: "{prefix}{n}", Prefixes: []string{"A"}})
		w.issue(order("a"))
		w.move("next")
		refused(t, errOf(w.PutSeries(w.ctx, "twin", client.Settings{Target: "remote", Format: "A{n}"})), client.CodeInvalid, inv)
		w.put("other", client.Settings{Format: "B{n}"})
		refused(t, errOf(w.PutSeries(w.ctx, inv, client.Settings{Target: "next", Format: "{prefix}{n}", Prefixes: []string{"A", "B"}})), client.CodeInvalid, "other")
	})
}

func TestNumberAtAFormerTargetIsClearOnlyAfterThatTargetsSettle(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.startPlatform()
		quick := targetSettings(w.newTarget("next").URL, "s")
		quick.Settle = "1s"
		Must(w.PutTarget(w.ctx, "next", quick, false))(t)
		w.onKeys(rejection(), "a")
		w.submit(order("a"))
		w.awaitHeld("a", "rejected")
		Must(w.Reconcile(w.ctx, inv, client.ReconcileRequest{}))(t)
		Equal(t, "target", w.move("next").Target, "next")
		w.settle()
		w.awaitReconciled()

		w.onSends(answer(cutConnection()), answer(rejection()))
		Must(w.Retry(w.ctx, inv, "a", ""))(t)
		Eventually(t, "it is held again", func() bool { d := w.get("a"); return d.Attempts == 3 && d.Status == client.Held })
		w.advance(30 * time.Minute)
		w.awaitCalls(ByUUID, 2)
		refused(t, errOf(w.Release(w.ctx, inv, "a", "no")), client.CodeNotClear)
	})
}

func TestFormerTargetWhoseSettingsAreDamagedIsNotGone(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.startPlatform()
		former := w.newTarget("former")
		w.newTarget("other")
		w.put(inv, client.Settings{Target: "former"})
		w.issue(order("a"))
		w.move("remote")
		w.tamper(`UPDATE definitions SET settings = (SELECT settings FROM definitions WHERE name = 'other') WHERE name = 'former'`)
		w.restart()
		refused(t, errOf(w.Audit(w.ctx, inv, client.AuditOptions{Remote: true})), client.CodeUnavailable, "former")
		Must(w.Revoke(w.ctx, inv, "a", "returned"))(t)
		Must(w.Reconcile(w.ctx, inv, client.ReconcileRequest{}))(t)
		w.settle()
		Eventually(t, "the reconcile waits", func() bool {
			obstacle := w.series().Reconciliation.Obstacle
			return obstacle != nil && strings.Contains(*obstacle, "no usable settings")
		})
		Must(w.PutTarget(w.ctx, "former", targetSettings(former.URL, "s"), true))(t)
		Eventually(t, "it is revoked", func() bool {
			w.settle()
			return w.get("a").Status == client.Revoked && w.series().State == client.Active
		})
	})
}

func TestTenantCanCallOffAMoveFromThePlatformsTarget(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.startPlatform()
		w.newTarget("inv-next")
		w.onKeys(rejection(), "held")
		w.submit(order("held"))
		w.awaitHeld("held", "rejected")
		tenant := w.as(w.token("tenant", "admin", "inv*"))
		Equal(t, "it waits for", Must(tenant.Move(w.ctx, inv, client.Move{Target: "inv-next", Reason: "a contract"}))(t).MovingTo, "inv-next")
		Equal(t, "it waits for", Must(tenant.Move(w.ctx, inv, client.Move{Target: "remote", Reason: "not yet"}))(t).MovingTo, "")
	})
}

func TestLeavingKeepsTheRegisterAndNothingElse(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.startPlatform()
		outside, g := w.newTarget("acme"), w.newGate()
		w.put(inv, client.Settings{Target: "acme"})
		w.issue(order("a"))
		outside.Script(g.pass)
		w.submit(order("b"))
		g.awaitWaiting(1)
		refused(t, errOf(w.EraseSeries(w.ctx, inv, "left")), client.CodeWrongStatus, "closed")
		for range 2 {
			Equal(t, "state", Must(w.CloseSeries(w.ctx, inv, "left"))(t).State, client.Closed)
		}
		refused(t, w.refusal(order("c")), client.CodeClosed, "left")
		refused(t, errOf(w.Revoke(w.ctx, inv, "a", "returned")), client.CodeClosed)
		refused(t, w.DeleteTarget(w.ctx, "acme"), client.CodeInUse, "unfinished")
		refused(t, w.DeleteSeries(w.ctx, inv), client.CodeInUse)
		Equal(t, "erasure", *Must(w.EraseSeries(w.ctx, inv, "left"))(t), client.Erasure{Erased: 1, Unfinished: 1})
		g.open()
		w.await("b", client.Issued)
		Equal(t, "erasure", *Must(w.EraseSeries(w.ctx, inv, "left"))(t), client.Erasure{Erased: 1})
		Check(t, w.DeleteTarget(w.ctx, "acme"))

		restore := w.backUp()
		restore()
		Equal(t, "a repeat", w.issue(order("a")), "1")
		Equal(t, "register", w.register(), []string{"issued 1 a", "closed", "issued 2 b"})
		Equal(t, "audit", Must(w.Audit(w.ctx, inv, client.AuditOptions{Remote: true, Payloads: true}))(t).OK, true)
		Equal(t, "attention", Must(w.Attention(w.ctx))(t).Items, []client.AttentionItem{})
		refused(t, errOf(w.Payload(w.ctx, inv, "a")), client.CodeErased)
	})
}

func TestSeriesWithoutDocumentsCanBeDeletedAndMadeAgain(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{Format: "A{n}"})
		other := w.addNode()
		Must(other.Series(w.ctx, inv))(t)
		Check(t, w.DeleteSeries(w.ctx, inv))
		refused(t, errOf(other.Series(w.ctx, inv)), client.CodeNotFound)
		refused(t, w.refusal(order("a")), client.CodeNotFound)
		w.put(inv, client.Settings{Format: "B{n}"})
		w.stop()
		w.node = other
		Equal(t, "number", w.issue(order("a")), "B1")

		w.put("halted", client.Settings{Format: "C{n}"})
		for _, state := range []series.State{series.Diverged, series.Damaged} {
			w.tamper(`UPDATE series SET state = '` + string(state) + `' WHERE name = 'halted'`)
			refused(t, w.DeleteSeries(w.ctx, "halted"), client.CodeHalted)
		}
	})
}

func TestBundleHasTheDocumentsAndFailsWhenOneIsChanged(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{Format: "../{n}", BackdateDays: 1})
		w.issue(dated("yesterday", "2026-06-14"))
		w.issue(order("today"))
		w.issue(order("erased"))
		Must(w.Erase(w.ctx, inv, "erased", "asked"))(t)
		var bundle bytes.Buffer
		Check(t, w.ExportBundle(w.ctx, inv, "2026-06-15", "", &bundle))

		// verify checks a copy in which edit has changed each file, or with nil left it out.
		verify := func(edit func(name string, content []byte) []byte) (client.Audit, error) {
			var copied bytes.Buffer
			out := zip.NewWriter(&copied)
			for _, file := range Must(zip.NewReader(bytes.NewReader(bundle.Bytes()), int64(bundle.Len())))(t).File {
				if content := edit(file.Name, Must(io.ReadAll(Must(file.Open())(t)))(t)); content != nil {
					Must(Must(out.Create(file.Name))(t).Write(content))(t)
				}
			}
			Check(t, out.Close())
			return export.VerifyBundle(Must(zip.NewReader(bytes.NewReader(copied.Bytes()), int64(copied.Len())))(t), nil)
		}
		var names, documents []string
		audit := Must(verify(func(name string, content []byte) []byte {
			Equal(t, name+" leaves the folder", slices.Contains(strings.Split(name, "/"), ".."), false)
			names = append(names, name)
			if strings.HasPrefix(name, "documents/") {
				documents = append(documents, string(content))
			}
			return content
		}))(t)
		Equal(t, "audit", []any{audit.OK, audit.Entries}, []any{true, int64(3)})
		Equal(t, "documents", documents, []string{`{"key":"today"}`})

		for _, victim := range names {
			for _, replacement := range [][]byte{nil, []byte("{}")} {
				audit, err := verify(func(name string, content []byte) []byte {
					if name == victim {
						return replacement
					}
					return content
				})
				Equal(t, victim+" is changed, and the bundle passes", err == nil && audit.OK, false)
			}
		}
	})
}
