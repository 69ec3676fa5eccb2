package behaviour_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

// queueInMany pauses that many new series, with some documents in each. On ownTargets, no two share a target.
func (w *world) queueInMany(count, each int, ownTargets bool) {
	w.t.Helper()
	w.settings += "\ntargets:\n"
	for i := range count {
		w.settings += fmt.Sprintf("  t%d: {url: %q}\n", i, w.target.URL)
	}
	w.node = w.addNode()
	for i := range count {
		name := fmt.Sprint("s", i)
		settings := client.Settings{Issuer: name, Format: name + "-{n}"}
		if ownTargets {
			settings.Target = fmt.Sprint("t", i)
		}
		w.put(name, settings)
		Must(w.Pause(w.ctx, name, ""))(w.t)
		w.submitTo(name, orders(name+"-", 1, each)...)
	}
}

func (w *world) resumeAll() { w.tamper(`UPDATE series SET state = 'active'`) }

func (w *world) awaitEntries(count int) {
	w.t.Helper()
	Eventually(w.t, fmt.Sprint(count, " are issued"), func() bool { return w.count("register") == count })
}

func TestManySeriesShareTransactions(t *testing.T) {
	for name, ownTargets := range map[string]bool{"one target": false, "a target each": true} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(t *testing.T, w *world) {
				const count = 100
				w.policy.Concurrency = 64
				w.queueInMany(count, 1, ownTargets)
				sends := w.newGate()
				w.target.Script(func(call Call) *Reply {
					return map[Kind]func(Call) *Reply{Send: sends.pass, ByNumber: answer(nil)}[call.Kind](call)
				})
				w.resumeAll()
				sends.awaitWaiting(count / 2)
				sends.open()
				w.awaitEntries(count)
				// A transaction reads the clock once.
				reservations, recordings := w.number(`SELECT count(DISTINCT sent_at) FROM finished`), w.number(`SELECT count(DISTINCT at) FROM register`)
				if reservations > count*3/4 || recordings > count*3/4 {
					t.Fatalf("%d series took %d reservations and %d recordings", count, reservations, recordings)
				}
				Equal(t, "first lookups", len(w.target.Calls(ByNumber)), count)
			})
		})
	}
}

func TestTargetThatFailsForAllTiesUpFewNumbersInAll(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.policy.Retry.Min, w.policy.Retry.Max = time.Hour, time.Hour
		w.queueInMany(40, 5, false)
		w.target.Script(func(call Call) *Reply { return map[Kind]*Reply{Send: status(503)}[call.Kind] })
		w.resumeAll()
		w.awaitIn("s39", "s39-5", func(d *client.Document) bool { return d.BlockedCode == client.BlockedBreakerOpen })
		Must(w.Get(w.ctx, "s39", "s39-5", 500*time.Millisecond))(t)
		if tiedUp := w.count("numbers"); tiedUp > 16 {
			t.Fatalf("%d numbers are tied up, at concurrency 8", tiedUp)
		}
	})
}

func TestSuccessOfOtherSeriesExhaustsOnlyALoneDocumentThatMayBeAtFault(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.policy.Retry.Attempts = 2
		w.startWithSick()
		w.put("unpaid", client.Settings{Issuer: "unpaid", Format: "U{n}"})
		w.put("lone", client.Settings{Issuer: "lone", Format: "L{n}"})
		w.target.Script(func(call Call) *Reply {
			return map[string]*Reply{"sick1": status(500), "sick2": status(500), "unpaid": status(402), "lone": status(500)}[call.Field("key")]
		})
		w.submitTo(sick, orders(sick, 1, 2)...)
		w.submitTo("unpaid", order("unpaid"))
		w.submitTo("lone", order("lone"))
		for i := 0; len(w.sendsOf("sick1")) < 6 || len(w.sendsOf("unpaid")) < 6 || w.seriesNamed("lone").Counts[client.Held] == 0; i++ {
			Equal(t, "held", w.seriesNamed(sick).Counts[client.Held]+w.seriesNamed("unpaid").Counts[client.Held], 0)
			w.issue(order(fmt.Sprint("k", i)))
		}
	})
}
