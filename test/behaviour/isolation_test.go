package behaviour_test

import (
	"database/sql"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

// sick is a series of another issuer on the target of inv. Its keys start with its name.
const sick = "sick"

func (w *world) startWithSick() {
	w.t.Helper()
	w.start(client.Settings{Issuer: "healthy"})
	w.put(sick, client.Settings{Issuer: sick, Format: "S{n}"})
}

// onSick scripts the sends of the sick series.
func (w *world) onSick(script func(Call) *Reply) {
	w.target.Script(func(call Call) *Reply {
		if call.Kind == Send && strings.HasPrefix(call.Field("key"), sick) {
			return script(call)
		}
		return nil
	})
}

func (w *world) seriesNamed(name string) *client.Series {
	w.t.Helper()
	return Must(w.Series(w.ctx, name))(w.t)
}

func (w *world) awaitIn(series, key string, holds func(*client.Document) bool) (d *client.Document) {
	w.t.Helper()
	Eventually(w.t, "the condition holds for "+key, func() bool {
		d = Must(w.Get(w.ctx, series, key, 0))(w.t)
		return holds(d)
	})
	return d
}

func isIssued(d *client.Document) bool { return d.Status == client.Issued }

func TestFailingIssuerStallsNoOtherSeries(t *testing.T) {
	for _, code := range []int{402, 500} {
		t.Run(fmt.Sprint(code), func(t *testing.T) {
			onBoth(t, func(t *testing.T, w *world) {
				// Whatever waits for a breaker or a trial never ends.
				w.policy.Retry.Min, w.policy.Retry.Max = time.Hour, time.Hour
				w.startWithSick()
				w.onSick(answer(status(code)))
				w.submitTo(sick, orders(sick, 1, 100)...)
				w.awaitIn(sick, "sick100", func(d *client.Document) bool { return strings.Contains(d.BlockedBy, "circuit breaker") })

				w.submit(orders("k", 1, 300)...)
				w.awaitCount(client.Issued, 300)
				if tiedUp := w.seriesNamed(sick).Counters[0].Last; tiedUp > 16 {
					t.Fatalf("%d numbers are tied up, at concurrency 8", tiedUp)
				}
			})
		})
	}
}

func TestHangingIssuerStallsNoOtherSeries(t *testing.T) {
	for _, priority := range []client.Priority{client.Normal, client.Interactive} {
		for name, healthyAtFirst := range map[string]int{"from the start": 0, "after a while": 40} {
			t.Run(string(priority)+", "+name, func(t *testing.T) {
				onBoth(t, func(t *testing.T, w *world) {
					w.startWithSick()
					hanging := w.newGate()
					w.onSick(hanging.pass)
					w.submitTo(sick, append(orders("fine", 1, healthyAtFirst, withPriority(priority)), orders(sick, 1, 100, withPriority(priority))...)...)
					hanging.awaitWaiting(1)
					Eventually(t, "the first ones are issued", func() bool { return w.seriesNamed(sick).Counts[client.Issued] == int64(healthyAtFirst) })

					w.submit(orders("k", 1, 100)...)
					w.awaitCount(client.Issued, 100)
					hanging.open()
					w.awaitIn(sick, "sick100", isIssued)
				})
			})
		}
	}
}

// SQLite has one lock for all rows, so only PostgreSQL can have one series' locked.
func TestLockedRowsStallNoOtherSeries(t *testing.T) {
	t.Parallel()
	const ofSick = ` = (SELECT id FROM series WHERE name = 'sick') FOR UPDATE`
	for _, rows := range []string{"series WHERE id", "heads WHERE series_id", "arrivals WHERE series_id", "counters WHERE series_id", "live WHERE series_id"} {
		t.Run(strings.Fields(rows)[0], func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, Must(servers.Postgres(t).NewDatabase())(t))
			w.startWithSick()
			underWay := w.newGate()
			w.onSick(underWay.pass)
			w.submitTo(sick, orders(sick, 1, 50)...)
			underWay.awaitWaiting(1)

			db := Must(sql.Open("pgx", w.databaseURL))(t)
			defer db.Close()
			locker := Must(db.BeginTx(w.ctx, nil))(t)
			Must(locker.ExecContext(w.ctx, `SELECT 1 FROM `+rows+ofSick))(t)
			underWay.open()
			late := make(chan struct{})
			go func() {
				defer close(late)
				_, _, _ = w.Submit(w.ctx, sick, order("late"), 0) // it may have to wait, or be refused
			}()

			// Each of these would wait for a lock's timeout of 6 s, and together they would outlast the test's patience.
			for i := range 30 {
				w.submit(order(fmt.Sprint("single", i)))
				w.await(fmt.Sprint("single", i), client.Issued)
			}
			Check(t, locker.Rollback())
			<-late
			w.awaitIn(sick, "sick50", isIssued)
			Equal(t, "state", w.seriesNamed(sick).State, client.Active)
		})
	}
}

func (w *world) awaitDamaged(reasons ...string) {
	w.t.Helper()
	Eventually(w.t, "the series halts", func() bool { return w.seriesNamed(sick).State == client.Halted })
	_, body := w.raw("GET", "/v1/series/"+sick, "")
	Contains(w.t, body, `"halt_code":"damaged"`)
	Contains(w.t, *w.seriesNamed(sick).Reason, reasons...)
	Equal(w.t, "series listed", len(Must(w.ListSeries(w.ctx, client.Page{}))(w.t).Series), 2)
	Equal(w.t, "series in the overview", len(Must(w.Overview(w.ctx))(w.t).Series), 2)
}

func TestRowThatCannotBeDecryptedHaltsOnlyItsSeries(t *testing.T) {
	for name, garbage := range map[string]string{"moved": `(SELECT payload FROM revisions WHERE document_id = live.id)`, "random": `(SELECT keyring_hash FROM installation)`} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(t *testing.T, w *world) {
				w.policy.Retry.Min, w.policy.Retry.Max = time.Minute, time.Minute
				w.startWithSick()
				w.onSick(answer(status(429)))
				w.submitTo(sick, order("sick1"))
				w.awaitIn(sick, "sick1", func(d *client.Document) bool { return d.Error != nil })
				w.tamper(`CREATE TABLE saved AS SELECT trouble FROM live; UPDATE live SET trouble = ` + garbage)
				w.target.Script(nil)
				w.advance(2 * time.Minute)

				w.awaitDamaged("live.trouble", "S1")
				w.submit(orders("k", 1, 50)...)
				w.awaitCount(client.Issued, 50)
				w.submitTo(sick, order("behind"))
				Contains(t, Must(w.Get(w.ctx, sick, "behind", 0))(t).BlockedBy, "halted", "live.trouble")

				w.tamper(`UPDATE live SET trouble = (SELECT trouble FROM saved) WHERE number = 'S1'`)
				refused(t, errOf(w.Resume(w.ctx, sick)), client.CodeHalted)
				Must(w.Reconcile(w.ctx, sick, client.ReconcileRequest{}))(t)
				w.settle()
				w.awaitIn(sick, "sick1", isIssued)
				Equal(t, "number", w.awaitIn(sick, "behind", isIssued).Number, "S2")
			})
		})
	}
}

func TestUnreadableSettingsHaltOnlyTheirSeries(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.startWithSick()
		w.submitTo(sick, order("first"))
		w.awaitIn(sick, "first", isIssued)
		w.tamper(`UPDATE series SET settings = '{"format":', settings_version = 7 WHERE name = 'sick'`)
		w.awaitDamaged("series.settings")

		w.restart()
		refused(t, errOf(w.SubmitBatch(w.ctx, sick, orders(sick, 1, 1))), client.CodeInternal, "series.settings")
		w.issue(order("a"))
		w.awaitDamaged("series.settings")

		// New settings mend it, if they print the numbers that it has given.
		refused(t, errOf(w.PutSeries(w.ctx, sick, client.Settings{Target: "remote", Issuer: sick, Format: "T{n}"})), client.CodeInvalid, "S1")
		w.put(sick, client.Settings{Issuer: sick, Format: "S{n}"})
		Must(w.Reconcile(w.ctx, sick, client.ReconcileRequest{}))(t)
		w.settle()
		w.submitTo(sick, order("second"))
		Equal(t, "number", w.awaitIn(sick, "second", isIssued).Number, "S2")
	})
}

func TestResultThatTheDatabaseRefusesForGoodHaltsOnlyItsSeries(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.startWithSick()
		if w.databaseURL == "" {
			w.tamper(`CREATE TRIGGER broken BEFORE INSERT ON register WHEN new.number LIKE 'S%' BEGIN SELECT raise(ABORT, 'broken'); END`)
		} else {
			w.tamper(`ALTER TABLE register ADD CONSTRAINT broken CHECK (number NOT LIKE 'S%')`)
		}
		w.submitTo(sick, orders(sick, 1, 20)...)
		w.submit(orders("k", 1, 100)...)
		w.awaitDamaged("broken")
		w.awaitCount(client.Issued, 100)
		Equal(t, "the healthy series", w.series().State, client.Active)
	})
}

func TestMessageForADamagedSeriesHoldsUpNoQueue(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		in := w.withQueue()
		w.startWithSick()
		w.tamper(`UPDATE series SET settings = '', settings_version = 7 WHERE name = 'sick'`)
		in.publish(`{"series":"sick","key":"sick1","payload":{}}`, submitting("a"))
		w.await("a", client.Issued)
		letters := Must(w.DeadLetters(w.ctx, client.Page{}))(t).DeadLetters
		Equal(t, "dead letters", len(letters), 1)
		Contains(t, letters[0].Cause, "series.settings")
	})
}

func TestCancelForADamagedSeriesIsKeptUntilItIsMended(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		in := w.withQueue()
		w.startWithSick()
		Must(w.Pause(w.ctx, sick, ""))(t)
		w.submitTo(sick, order("unwanted"))
		w.tamper(`UPDATE series SET settings = '', settings_version = 7 WHERE name = 'sick'`)
		in.publish(`{"series":"sick","key":"unwanted","action":"cancel"}`)
		Equal(t, "dead letters", len(w.deadLetters()), 0)

		w.put(sick, client.Settings{Issuer: sick, Format: "S{n}"})
		Must(w.Reconcile(w.ctx, sick, client.ReconcileRequest{}))(t)
		w.settle()
		w.awaitIn(sick, "unwanted", func(d *client.Document) bool { return d.Status == client.Cancelled })
	})
}

func TestDamagedPayloadHoldsUpNoOtherSeriesEvents(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		hook := w.withWebhooks("payload: true")[0]
		w.startWithSick()
		Must(w.Pause(w.ctx, sick, ""))(t)
		w.submitTo(sick, order("sick1"))
		w.tamper(`UPDATE revisions SET payload = (SELECT keyring_hash FROM installation)`)
		Must(w.Cancel(w.ctx, sick, "sick1", client.Cancellation{}))(t)
		w.issue(order("a"))
		Eventually(t, "the other series' event arrives", func() bool { return stories(hook.Heard())["a"] == "issued" })
		Eventually(t, "the sink names the row", func() bool {
			cause := w.sink("hook0").Error
			return cause != nil && strings.Contains(*cause, "table revisions")
		})
	})
}
