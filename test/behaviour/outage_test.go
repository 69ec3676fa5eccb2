package behaviour_test

import (
	"math/bits"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

func (w *world) numbered() int64 {
	w.t.Helper()
	return w.series().Counters[0].Last
}

func TestOutageTiesUpFewNumbersAndExhaustsNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.policy.Retry.Attempts = 2
		w.start(client.Settings{})
		w.issue(order("before"))
		w.target.Script(answer(status(503)))
		w.submit(orders("k", 1, 200)...)
		w.awaitBlocked("k200", "circuit breaker")
		w.awaitCalls(ByUUID, 25)
		if tiedUp := w.numbered() - 1; tiedUp > 16 {
			t.Fatalf("%d numbers are tied up, at concurrency 8", tiedUp)
		}
		w.submit(order("intake carries on"))
		w.target.Script(nil)
		w.awaitCount(client.Issued, 202)
		Equal(t, "audit", w.audit(), "1..202 issued=202")
	})
}

func TestOutageOfSendsAloneExhaustsNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		// A send that fails just as the outage ends may rightly count once.
		w.policy.Retry.Attempts = 2
		w.start(client.Settings{})
		w.issue(order("before"))
		w.onKeys(status(500), "a", "b")
		w.submit(order("a"), order("b"))
		w.awaitCalls(Send, 12)
		w.target.Script(nil)
		w.awaitCount(client.Issued, 3)
		Equal(t, "audit", w.audit(), "1..3 issued=3")
	})
}

func TestOpenBreakerStopsCalls(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.policy.Retry.Min, w.policy.Retry.Max = time.Hour, time.Hour
		w.start(client.Settings{})
		w.issue(order("before"))
		w.target.Script(answer(status(401)))
		w.submit(orders("k", 1, 7)...)
		w.awaitBlocked("k7", "circuit breaker")
		Eventually(t, "the calls under way have arrived", func() bool { return len(w.target.Calls(Send)) == 8 })
		w.submit(order("new"))
		// The documents come due by the database's clock, and the breaker's wait is by the node's.
		w.advance(3 * time.Hour)
		calls := len(w.target.Calls())
		d := Must(w.Get(w.ctx, inv, "new", 500*time.Millisecond))(t)
		Equal(t, "status, and calls since", []any{d.Status, len(w.target.Calls()) - calls}, []any{"queued", 0})
	})
}

func TestOutageBoundHoldsAcrossNodesAndSeries(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.policy.Concurrency = 3
		w.start(client.Settings{})
		w.put("other", client.Settings{Format: "O{n}"})
		hanging := w.newGate()
		w.target.Script(func(call Call) *Reply {
			if call.Kind == Send {
				return hanging.pass(call)
			}
			return nil
		})
		for range 3 {
			w.addNode()
		}
		w.submit(orders("k", 1, 20)...)
		w.submitTo("other", orders("o", 1, 20)...)
		hanging.awaitWaiting(6)
		Contains(t, Must(w.Get(w.ctx, inv, "k20", 500*time.Millisecond))(t).BlockedBy, "6 numbers are unsettled")
		Equal(t, "sends", len(w.target.Calls(Send)), 6)
		hanging.open()
		w.awaitCount(client.Issued, 20)
	})
}

func TestPoisonDocumentIsExhaustedAndOpensNoBreaker(t *testing.T) {
	for name, reply := range map[string]*Reply{"uncertain": status(500), "not taken": status(403)} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(t *testing.T, w *world) {
				w.policy.Retry.Attempts = 3
				w.start(client.Settings{})
				w.onKeys(reply, "poison")
				w.submit(order("poison"))
				w.awaitCalls(Send, 8)
				for i := 0; w.get("poison").Status != client.Held; i++ {
					w.issue(order(strconv.Itoa(i)))
				}
				Contains(t, w.awaitHeld("poison", "exhausted").Error.Message, "3 attempts")
				if strings.Contains(w.log.String(), "circuit breaker") {
					t.Fatal("one document opened the breaker")
				}
				w.target.Script(nil)
				Must(w.Retry(w.ctx, inv, "poison", ""))(t)
				Equal(t, "number", w.await("poison", client.Issued).Number, "1")
			})
		})
	}
}

func TestTrialsGetPastManyPoisonDocuments(t *testing.T) {
	for name, reply := range map[string]*Reply{"uncertain": status(500), "not taken": status(403)} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(t *testing.T, w *world) {
				w.policy.Concurrency, w.policy.Retry.Attempts = 2, 2
				w.start(client.Settings{})
				w.onKeys(reply, "p1", "p2", "p3", "p4", "p5", "p6")
				w.submit(slices.Concat(orders("p", 1, 6), orders("good", 1, 30))...)
				w.awaitCount(client.Issued, 30)
				Equal(t, "audit", w.audit(), "1..36 issued=30 open=6")
			})
		})
	}
}

func TestRateBindsAllNodesAndLookups(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.policy.Rate = 2
		w.freezeClock("2026-06-15T09:00:00Z")
		w.start(client.Settings{})
		w.addNode()
		w.submit(orders("k", 1, 10)...)
		// The clock moves only here, so the count is exact, however slow the machine. Each node may book one lookup ahead.
		for ticks := 1; w.series().Counts[client.Issued] < 10; ticks++ {
			Must(w.Get(w.ctx, inv, "k10", 100*time.Millisecond))(t)
			if calls := len(w.target.Calls()); calls > ticks+2 {
				t.Fatalf("%d calls in %d half seconds", calls, ticks)
			}
			w.frozen.Store(new(w.now().Add(500 * time.Millisecond)))
		}
	})
}

func TestRetryAfterBindsAllNodesAndLookups(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		w.onSends(answer(&Reply{Status: 503, Header: http.Header{"Retry-After": {"3600"}}}))
		w.submit(order("a"))
		w.await("a", client.Uncertain)
		calls := len(w.target.Calls())
		w.restart()
		w.submit(order("b"))
		Contains(t, Must(w.Get(w.ctx, inv, "b", 500*time.Millisecond))(t).BlockedBy, "asked for no calls until 2026-06-15T10:0")
		Equal(t, "calls by another node", len(w.target.Calls()), calls)
		w.advance(time.Hour)
		w.awaitCount(client.Issued, 2)
	})
}

func TestConcurrencyIsReachedAndKept(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.policy.Concurrency = 200
		w.start(client.Settings{})
		var inFlight, peak atomic.Int64
		full := w.newGate()
		w.target.Script(func(call Call) *Reply {
			if call.Kind == Send {
				now := inFlight.Add(1)
				defer inFlight.Add(-1)
				if now > 200 {
					peak.Store(now)
				}
				full.pass(call)
			}
			return nil
		})
		w.submit(orders("k", 1, 600, withPriority(client.Interactive))...)
		full.awaitWaiting(200)
		full.open()
		w.awaitCount(client.Issued, 600)
		Equal(t, "calls beyond the limit", peak.Load(), 0)
	})
}

func TestManySendersAreAllUsedForASlowTargetAndKeptTo(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		const senders, spare = 200, 16
		w.policy.Concurrency = senders
		w.start(client.Settings{})
		slow := w.newGate()
		w.target.Script(func(call Call) *Reply {
			if call.Kind == Send {
				return slow.pass(call)
			}
			return nil
		})
		w.submit(orders("k", 1, 2*senders)...)
		slow.awaitWaiting(senders - spare)
		Equal(t, "numbered", w.series().Counts[client.Sending], senders-spare)
		slow.open()
		w.awaitCount(client.Issued, 2*senders)
	})
}

func TestPriorityActsBeforeNumberingAndBulkKeepsAShare(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		w.pause()
		w.submit(slices.Concat(orders("bulk", 1, 50, withPriority(client.Bulk)), orders("normal", 1, 50), orders("click", 1, 100, withPriority(client.Interactive)))...)
		w.resume()
		w.awaitCount(client.Issued, 200)
		ordinal := func(key string) int64 { return w.get(key).Ordinal }
		if ordinal("click1") != 1 || ordinal("bulk3") > ordinal("click100") || ordinal("normal50") > ordinal("bulk50") || ordinal("click100") > ordinal("normal50") {
			t.Fatalf("click1 %d, click100 %d, normal50 %d, bulk3 %d, bulk50 %d",
				ordinal("click1"), ordinal("click100"), ordinal("normal50"), ordinal("bulk3"), ordinal("bulk50"))
		}
	})
}

func TestInteractiveWorkHasASenderKeptFree(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		busy := w.newGate()
		w.target.Script(func(call Call) *Reply {
			if strings.HasPrefix(call.Field("key"), "bulk") {
				return busy.pass(call)
			}
			return nil
		})
		w.submit(orders("bulk", 1, 100, withPriority(client.Bulk))...)
		busy.awaitWaiting(7)
		Equal(t, "number", w.issue(orders("click", 1, 1, withPriority(client.Interactive))[0]), "8")
	})
}

func TestOneSeriesDoesNotStarveAnother(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		w.put("flood", client.Settings{Format: "F{n}"})
		w.issue(order("first"))
		held := w.newGate()
		w.target.Script(held.pass)
		w.submitTo("flood", orders("flood", 1, 1000, withPriority(client.Interactive))...)
		held.awaitWaiting(1)
		w.submit(orders("k", 1, 20, withPriority(client.Bulk))...)
		held.open()
		w.awaitCount(client.Issued, 21)
		if place := slices.IndexFunc(w.target.Ledger(), func(r Record) bool { return r.Number == "21" }); place > 500 {
			t.Fatalf("the small series ended after %d documents of the flood", place)
		}
	})
}

func TestTrialsComeEverMoreRarely(t *testing.T) {
	// Errors open the breaker too, so their lookups come more slowly.
	for code, lookups := range map[int]int{500: 20, 409: 150} {
		t.Run(strconv.Itoa(code), func(t *testing.T) {
			onBoth(t, func(t *testing.T, w *world) {
				reply := status(code)
				w.policy.Concurrency = 2
				w.start(client.Settings{})
				w.target.Script(func(call Call) *Reply { return map[Kind]*Reply{Send: reply, ByNumber: status(501)}[call.Kind] })
				began := time.Now()
				w.submit(orders("k", 1, 200)...)
				w.awaitCalls(ByUUID, lookups)
				// The bound, and a trial for each doubling of retry.min that has fitted into the time.
				if numbered, allowed := w.numbered(), int64(4+bits.Len64(uint64(time.Since(began)/w.policy.Retry.Min))); numbered > allowed {
					t.Fatalf("%d numbers are tied up, and %d may be", numbered, allowed)
				}
			})
		})
	}
}

func TestFailingRevocationsDoNotKeepTheBreakerOpen(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		w.target.Script(func(call Call) *Reply { return map[Kind]*Reply{Revoke: status(404)}[call.Kind] })
		for key := range w.issueAll(orders("k", 1, 6)) {
			Must(w.Revoke(w.ctx, inv, key, "r"))(t)
		}
		Eventually(t, "each has failed", func() bool {
			return !slices.ContainsFunc(w.documents(), func(d client.Document) bool { return d.Error == nil })
		})
		w.issue(order("a success closes the breaker"))
		opened := strings.Count(w.log.String(), "breaker is open")
		w.awaitCalls(Revoke, 20)
		Equal(t, "times opened", strings.Count(w.log.String(), "breaker is open"), opened)
	})
}
