package behaviour_test

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

func turkish(prefixes ...string) client.Settings {
	return client.Settings{Format: "{prefix}{yyyy}{n:9}", Prefixes: prefixes, Reset: "yearly", Timezone: "Europe/Istanbul", BackdateDays: 7}
}

func TestYearEndsAtMidnightInIstanbul(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.freezeClock("2026-12-31T20:59:59Z")
		w.start(turkish("ABC"))
		nodes := []*node{w.node, w.addNode()}
		Equal(t, "the last second", w.issue(order("old")), "ABC2026000000001")

		// The first sends hold up every sender, so that some of the race is numbered on each side.
		midnight := w.newGate()
		w.target.Script(midnight.pass)
		var racers sync.WaitGroup
		for i, s := range orders("k", 1, 50) {
			racers.Go(func() {
				if _, _, err := nodes[i%2].Submit(w.ctx, inv, s, 0); err != nil {
					t.Error(err)
				}
			})
		}
		Eventually(t, "the race is on", func() bool { return len(w.target.Calls(Send)) > 1 })
		w.freezeClock("2026-12-31T21:00:00Z")
		midnight.open()
		racers.Wait()
		w.awaitCount(client.Issued, 51)

		counts := map[string]int{}
		for _, d := range w.documents() {
			counts[d.Period]++
			began := Must(w.History(w.ctx, inv, d.Key))(t).History[1].At.Format(time.RFC3339)
			want := map[string][]string{"2026-12-31T20:59:59Z": {"2026-12-31", "ABC2026"}, "2026-12-31T21:00:00Z": {"2027-01-01", "ABC2027"}}[began]
			Equal(t, "numbered at "+began, []string{d.IssueDate, d.Number[:7]}, want)
		}
		Equal(t, "audit", w.audit(), fmt.Sprintf("ABC2026 1..%[1]d issued=%[1]d; ABC2027 1..%[2]d issued=%[2]d", counts["2026"], counts["2027"]))
		Equal(t, "the first of the year", Must(w.Number(w.ctx, inv, "ABC2027000000001"))(t).Fate, "issued")
	})
}

func TestTwoYearsAreLiveInJanuary(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.setClock("2027-01-03T09:00:00Z")
		settings := turkish("ABC")
		settings.ContinueFrom = []client.Start{{Prefix: "ABC", Period: "2026", Last: 15421, LastDate: "2026-12-30"}}
		w.start(settings)
		Equal(t, "today", w.issue(order("a")), "ABC2027000000001")
		refused(t, w.refusal(dated("x", "2026-12-29")), client.CodeInvalid, "before 2026-12-30")
		Equal(t, "December", w.issue(dated("b", "2026-12-31")), "ABC2026000015422")
		Equal(t, "today", w.issue(order("c")), "ABC2027000000002")
		Equal(t, "audit", w.audit(), "ABC2026 15422..15422 issued=1; ABC2027 1..2 issued=2")
	})
}

func TestRetryKeepsItsDateAcrossTheYearEnd(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.setClock("2026-12-31T12:00:00Z")
		w.start(turkish("ABC"))
		w.onKeys(status(429), "a")
		w.submit(order("a"))
		w.awaitCalls(Send, 1)
		w.setClock("2027-01-02T12:00:00Z")
		w.target.Script(nil)
		d := w.await("a", client.Issued)
		Equal(t, "document", []string{d.Number, d.IssueDate, w.target.Ledger()[0].IssueDate}, []string{"ABC2026000000001", "2026-12-31", "2026-12-31"})
	})
}

func TestImpossibleDatesTakeNoNumber(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(turkish("ABC"))
		refused(t, w.refusal(dated("x", "2026-06-16")), client.CodeInvalid, "future")
		refused(t, w.refusal(dated("x", "2026-06-07")), client.CodeInvalid, "backdate_days")
		w.issue(dated("a", "2026-06-10"))
		refused(t, w.refusal(dated("x", "2026-06-09")), client.CodeInvalid, "last number")

		w.pause()
		w.submit(dated("late", "2026-06-10"), order("b"))
		w.setClock("2026-06-18T09:00:00Z")
		w.resume()
		failed := w.await("late", client.Failed)
		Contains(t, failed.Error.Message, "backdate_days")
		Equal(t, "numbers", []string{failed.Number, w.await("b", client.Issued).Number}, []string{"", "ABC2026000000002"})

		refused(t, errOf(w.Amend(w.ctx, inv, "late", fixed("late"))), client.CodeInvalid, "backdate_days")
		Must(w.Amend(w.ctx, inv, "late", client.Amendment{IssueDate: new("")}))(t)
		Equal(t, "date", w.await("late", client.Issued).IssueDate, "2026-06-18")
	})
}

func TestQueuedDatesAreNumberedInOrder(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(turkish("ABC"))
		w.submit(order("today"), dated("14th", "2026-06-14"), dated("10th", "2026-06-10"), dated("12th", "2026-06-12"))
		w.awaitCount(client.Issued, 4)
		for i, key := range []string{"10th", "12th", "14th", "today"} {
			Equal(t, key, w.get(key).Ordinal, int64(i+1))
		}
	})
}

func TestClockThatStepsBackMakesDocumentsWait(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(turkish("ABC"))
		w.issue(order("a"))
		w.setClock("2026-06-14T09:00:00Z")
		w.submit(order("b"))
		w.awaitBlocked("b", "dated 2026-06-15")
		w.setClock("2026-06-15T09:00:00Z")
		Equal(t, "date", w.await("b", client.Issued).IssueDate, "2026-06-15")
	})
}

func TestTodaysClickDoesNotStrandYesterdaysRun(t *testing.T) {
	for name, prefixes := range map[string][]string{"one prefix": {"ABC"}, "two prefixes": {"ABC", "XYZ"}} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(t *testing.T, w *world) {
				w.policy.Concurrency = 64
				w.start(turkish(prefixes...))
				run := w.newGate()
				w.target.Script(func(call Call) *Reply {
					if call.IssueDate == "2026-06-14" {
						return run.pass(call)
					}
					return nil
				})
				w.submit(orders("run", 1, 4000, withDate("2026-06-14"), withPriority(client.Bulk))...)
				run.awaitWaiting(56)
				w.submit(orders("click", 1, 1, withDate("2026-06-15"), withPriority(client.Interactive))...)
				if len(prefixes) == 2 {
					w.await("click1", client.Issued)
					Equal(t, "issued ahead of the whole run", w.series().Counts[client.Issued], 1)
				} else {
					w.awaitBlocked("click1", `dated 2026-06-14 must be numbered first, starting with key "run57"`)
				}
				run.open()
				w.awaitCount(client.Issued, 4001)
				w.audit()
			})
		})
	}
}

func TestRunThatIsTiedToAPrefixKeepsIt(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(turkish("ABC", "XYZ"))
		w.pause()
		w.submit(orders("run", 1, 30, withDate("2026-06-14"), func(s *client.Submission) { s.Prefix = "ABC" })...)
		w.submit(orders("click", 1, 1, withPriority(client.Interactive))...)
		w.resume()
		w.awaitCount(client.Issued, 31)
		if click := w.get("click1"); click.Prefix == "ABC" && click.Ordinal != 31 {
			t.Fatalf("the click took %s", click.Number)
		}
		w.audit()
	})
}
