package behaviour_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

func TestTheAuditNamesASegmentThatIsMissingOrChanged(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		w.issue(order("a"))
		w.archiveYesterday()
		path := w.segments()[0]
		content := Must(os.ReadFile(path))(t)
		problems := func() string {
			audit := Must(w.Audit(w.ctx, inv, client.AuditOptions{}))(t)
			Equal(t, "ok", audit.OK, false)
			return strings.Join(audit.Problems, "; ")
		}
		Check(t, os.WriteFile(path, make([]byte, len(content)), 0o600))
		Contains(t, problems(), "00000001.segment", "was changed")
		refused(t, errOf(w.Get(w.ctx, inv, "a", 0)), client.CodeUnavailable, "00000001.segment", "changed")
		Check(t, os.Remove(path))
		Contains(t, problems(), "00000001.segment", "missing")
		w.issue(order("b"))
		w.advance(24 * time.Hour)
		refused(t, errOf(w.Archive(w.ctx, inv, "2026-06-17")), client.CodeUnavailable, "00000001.segment", "missing")

		Check(t, os.WriteFile(path, content, 0o600))
		w.tamper(`UPDATE archived SET key_hash = key_hash + 1`)
		Contains(t, problems(), "number 1", "table archived")
		w.tamper(`UPDATE archived SET key_hash = key_hash - 1; DELETE FROM archived_numbers`)
		Contains(t, problems(), "number 1")
		w.tamper(`DELETE FROM archived`)
		Contains(t, problems(), "number 1 is in the register, but no stored document has it")
	})
}

func TestAChangeWhileASegmentIsWrittenIsNotLost(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		watched := w.watchArchive()
		w.start(client.Settings{})
		w.submit(orders("k", 1, 3)...)
		w.awaitCount(client.Issued, 3)
		w.leaveSegmentUnrecorded(watched)
		Must(w.Erase(w.ctx, inv, "k1", "asked"))(t)
		Must(w.Revoke(w.ctx, inv, "k2", "returned"))(t)
		w.await("k2", client.Revoked)

		Equal(t, "the next run", *Must(w.Archive(w.ctx, inv, "2026-06-16"))(t), client.Archived{Documents: 3, Segments: 2, Left: []client.LeftBehind{}})
		Equal(t, "afterwards", []any{w.get("k1").Erased, w.get("k2").Status, w.audit()}, []any{true, client.Revoked, "1..3 issued=3"})
	})
}

func TestADatabaseThatIsOlderThanTheArchiveLosesNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(variedSettings())
		w.pause()
		w.submit(dated("issued", "2026-06-10"))
		restore := w.backUp()
		Must(w.Cancel(w.ctx, inv, "issued", client.Cancellation{}))(t)
		w.resume()
		w.issueAfterTheBackup("issued")
		w.archiveYesterday()
		Must(w.Erase(w.ctx, inv, "a7", "asked"))(t)
		w.archiveYesterday()
		archived := slices.DeleteFunc(w.documents(), func(d client.Document) bool { return !d.Archived })

		restore()
		w.awaitHalt("restored")
		Equal(t, "problems", w.reconcile(client.ReconcileRequest{}).Problems, []string{})
		for round := range 2 {
			for _, want := range archived {
				d := w.get(want.Key)
				Equal(t, want.Key, []any{d.Status, d.Number, d.UUID, d.IssueDate, d.Erased, d.Archived}, []any{want.Status, want.Number, want.UUID, want.IssueDate, want.Erased, round == 1})
			}
			Contains(t, string(Must(w.Payload(w.ctx, inv, "a1"))(t)), `"a1"`)
			audit := Must(w.Audit(w.ctx, inv, client.AuditOptions{Payloads: true}))(t)
			Equal(t, fmt.Sprint(audit.Problems), audit.OK, true)
			Must(w.Archive(w.ctx, inv, "2026-06-17"))(t)
			w.archiveYesterday()
		}
	})
}

// issueAfterTheBackup amends a cancelled document, and adds one in each final status.
func (w *world) issueAfterTheBackup(cancelled string) {
	Must(w.Import(w.ctx, inv, []client.FormerDocument{{Key: "former", Number: "A2026-0001", IssueDate: "2026-06-02"}}))(w.t)
	Must(w.Amend(w.ctx, inv, cancelled, fixed(cancelled)))(w.t)
	w.await(cancelled, client.Issued)
	w.onKeys(rejection(), "voided")
	w.submit(slices.Concat([]client.Submission{order("voided"), order("revoked")}, orders("a", 1, 8))...)
	w.awaitCount(client.Issued, 11)
	w.await("voided", client.Held)
	Check(w.t, errors.Join(errOf(w.Void(w.ctx, inv, "voided", client.Voiding{Reason: "no"})), errOf(w.Revoke(w.ctx, inv, "revoked", "no")),
		errOf(w.Cancel(w.ctx, inv, "ahead", client.Cancellation{Ahead: true}))))
	w.await("revoked", client.Revoked)
}

func TestACopyOfTheDatabasesFileIsNoticedByItsArchive(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	watched := w.watchArchive()
	w.start(client.Settings{Target: "local"})
	w.issue(order("a"))
	w.stop()
	copied := Must(os.ReadFile(w.storeOptions().SQLitePath))(t)
	w.restart()
	// The copy knows all that the first segment has.
	w.archiveYesterday()
	w.issue(order("b"))
	w.archiveYesterday()
	w.stop()
	Check(t, os.WriteFile(w.storeOptions().SQLitePath, copied, 0o600))
	watched.down.Store(true)
	w.restart()
	w.awaitArchiveFailure("has not been compared with the database")
	watched.down.Store(false)
	w.advance(5 * time.Minute)
	w.awaitHalt("older than segment")
	w.reconcile(client.ReconcileRequest{LastNumbers: []string{}})
	Equal(t, "numbers", []string{w.get("b").Number, w.issue(order("c"))}, []string{"2", "3"})
}

// leaveSegmentUnrecorded has a run stop just after it has written its segment.
func (w *world) leaveSegmentUnrecorded(watched *watchedArchive) {
	w.advance(24 * time.Hour)
	watched.created.Store(new(func() error { return errArchiveDown }))
	refused(w.t, errOf(w.Archive(w.ctx, inv, w.now().UTC().Format(time.DateOnly))), client.CodeUnavailable, "cannot be written")
}

func TestASegmentThatWasNeverRecordedUndoesNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		watched := w.watchArchive()
		w.start(client.Settings{})
		w.pause()
		w.submit(order("a"))
		Must(w.Cancel(w.ctx, inv, "a", client.Cancellation{}))(t)
		w.leaveSegmentUnrecorded(watched)
		Must(w.RotateKey(w.ctx))(t)
		w.advance(time.Minute)
		w.reseal()
		refused(t, errOf(w.RetireKey(w.ctx, 1)), client.CodeWrongStatus, "has not been recorded")

		Must(w.Amend(w.ctx, inv, "a", fixed("a")))(t)
		Must(w.Reconcile(w.ctx, inv, client.ReconcileRequest{}))(t)
		w.settle()
		Eventually(t, "the reconcile has ended", func() bool { return w.series().State == client.Paused })
		Equal(t, "the amended document", w.get("a").Status, client.Queued)
		Must(w.RetireKey(w.ctx, 1))(t)
	})
}

func TestRetentionGoesOnInTheDatabaseWhileTheArchiveIsDown(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		watched := w.watchArchive()
		w.start(client.Settings{RetainPayloads: 5})
		w.issue(order("archived"))
		w.archiveYesterday()
		w.issue(order("newer"))
		watched.down.Store(true)
		w.advance(10 * 24 * time.Hour)
		Eventually(t, "the newer one is erased", func() bool { return w.get("newer").Erased })
		w.awaitArchiveFailure("neither indexed nor erased")
		watched.down.Store(false)
		w.advance(5 * time.Minute)
		Eventually(t, "the archived one is erased", func() bool { return w.get("archived").Erased })
		w.awaitCalm()
	})
}

func TestAUniqueConstraintStopsAnArchivedNumber(t *testing.T) {
	for name, change := range map[string]string{"lowered counter": `UPDATE counters SET last_ordinal = 3`, "lost counter": `DELETE FROM counters`} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(t *testing.T, w *world) {
				w.start(client.Settings{})
				w.issueAll(orders("k", 1, 5))
				w.archiveYesterday()
				w.stop()
				w.tamper(change)
				w.restart()
				w.submit(order("next"))
				w.awaitHalt("refused a number as a duplicate")
				Equal(t, "sends", len(w.sendsOf("next")), 0)
				w.reconcile(client.ReconcileRequest{})
				Equal(t, "number and audit", []string{w.await("next", client.Issued).Number, w.audit()}, []string{"6", "1..6 issued=6"})
			})
		})
	}
}

func TestAUniqueConstraintStopsAnArchivedKey(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		w.issue(order("a"))
		w.archiveYesterday()
		// Intake then finds neither the key nor the UUID.
		w.tamper(`UPDATE archived SET id = 1, uuid_hash = 0`)
		refused(t, w.refusal(order("a")), client.CodeInternal, "must be unique")
		w.awaitHalt("must be unique")
		Equal(t, "documents", w.count("documents"), 0)
	})
}

func TestLateAcceptanceOfAnArchivedDocumentHaltsTheSeries(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		stalled := w.strandFirstAttempt()
		w.settle()
		Eventually(t, "the number is clear", func() bool { return errOf(w.Void(w.ctx, inv, "a", client.Voiding{Reason: "given up"})) == nil })
		Equal(t, "archived", w.archiveYesterday().Documents, 1)
		stalled.open()
		w.awaitHalt("is archived as voided")

		w.target.Script(nil)
		w.reconcile(client.ReconcileRequest{})
		Equal(t, "number and audit", []string{w.await("a", client.Issued).Number, w.audit()}, []string{"1", "1..1 issued=1"})
		w.agreesWithTarget()
	})
}

// awaitArchiveFailure lets a failure that the node has logged last until it is listed.
func (w *world) awaitArchiveFailure(consequence string) client.AttentionItem {
	w.t.Helper()
	Eventually(w.t, "the log says that "+consequence, func() bool { return strings.Contains(w.log.String(), consequence) })
	w.advance(time.Minute)
	return w.awaitAttention(client.AttentionArchiveFailing, consequence, errArchiveDown.Error())
}

func TestArchivingThatFailsIsListedUntilItSucceedsOrIsSwitchedOff(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		watched := w.watchArchive()
		w.start(client.Settings{ArchiveAfterDays: 1})
		w.issue(order("a"))
		watched.down.Store(true)
		w.advance(48 * time.Hour)
		Equal(t, "series", w.awaitArchiveFailure("old documents are not archived").Series, inv)

		w.put(inv, client.Settings{})
		w.awaitCalm()
		w.put(inv, client.Settings{ArchiveAfterDays: 1})
		Eventually(t, "it is listed again", func() bool {
			w.advance(time.Minute)
			return len(w.attention()) == 1
		})
		watched.down.Store(false)
		w.advance(5 * time.Minute)
		w.awaitCalm()
		Equal(t, "archived", w.get("a").Archived, true)
	})
}

func TestAnArchiveThatIsDownStopsOnlyTheEventsThatNeedIt(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		watched, hook := w.watchArchive(), w.withWebhooks("payload: true")[0]
		hook.Script(func(Heard) int { return http.StatusServiceUnavailable })
		w.start(client.Settings{})
		w.issue(order("archived"))
		w.archiveYesterday()
		w.issue(order("newer"))
		w.stop()
		watched.down.Store(true)
		hook.Script(nil)
		w.restart()
		Eventually(t, "only the archived one waits", func() bool { return w.sink("hook0").Pending == 1 })
		watched.down.Store(false)
		w.awaitDelivered("hook0")
		Contains(t, fmt.Sprint(hook.Heard()), `"payload":{"key":"archived"}`)
	})
}

func TestAnImportedHistoryIsRecoveredAsItWasImported(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		restore := w.backUp()
		Must(w.Import(w.ctx, inv, []client.FormerDocument{{Key: "a", Number: "500", IssueDate: "2026-06-02"}, {Key: "b", Number: "501", IssueDate: "2026-06-01"}}))(t)
		before := w.audit()
		w.archiveYesterday()
		restore()
		w.awaitHalt("restored")
		w.reconcile(client.ReconcileRequest{})
		Equal(t, "the audit, and the next number", []string{w.audit(), w.issue(order("c"))}, []string{before, "502"})
	})
}
