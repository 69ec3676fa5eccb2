package behaviour_test

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

func TestSeriesAreCreatedAndChangedThroughTheAPI(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		response, body := w.raw("PUT", "/v1/series/receipts", `{"format":"R{n}","ordered":true}`)
		Equal(t, "new", response.StatusCode, 201)
		Contains(t, body, `"target":"local"`, `"on_reject":"reuse"`, `"state":"active"`, `"reason":null`, `"queued":0`)
		response, again := w.raw("PUT", "/v1/series/receipts", body)
		Equal(t, "what was read, put back", []any{response.StatusCode, again}, []any{200, body})

		// Another node follows a change at once.
		other := w.addNode()
		Must(other.SubmitBatch(w.ctx, "receipts", orders("k", 1, 1)))(t)
		Must(w.PutSeries(w.ctx, "receipts", client.Settings{Format: "R{n}", Schema: []byte(`{"required":["total"]}`)}))(t)
		Contains(t, Must(other.SubmitBatch(w.ctx, "receipts", orders("k", 2, 2)))(t)[0].Error.Detail, "lacks total")

		page := Must(w.ListSeries(w.ctx, client.Page{Limit: 1}))(t)
		rest := Must(w.ListSeries(w.ctx, client.Page{After: *page.Next}))(t)
		Equal(t, "list", []any{page.Series[0].Name, rest.Series[0].Name, rest.Next == nil}, []any{inv, "receipts", true})
		refused(t, errOf(w.PutSeries(w.ctx, "x", client.Settings{Target: "nowhere"})), client.CodeInvalid, "nowhere")
	})
}

func TestSettingsThatCouldRepeatOrSkipANumberAreRefused(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{Format: "not in use yet {n}"})
		put := func(name string, change func(*client.Settings)) error {
			settings := turkish("ABC")
			settings.Target = "remote"
			change(&settings)
			return errOf(w.PutSeries(w.ctx, name, settings))
		}
		Check(t, put(inv, func(*client.Settings) {}))
		w.issue(order("a"))
		w.issue(order("b"))
		for names, change := range map[string]func(*client.Settings){
			"format":        func(s *client.Settings) { s.Format = "{prefix}{yyyy}{n:8}" },
			"reset":         func(s *client.Settings) { s.Reset = "never" },
			"timezone":      func(s *client.Settings) { s.Timezone = "UTC" },
			"target":        func(s *client.Settings) { s.Target = "local" },
			"issuer":        func(s *client.Settings) { s.Issuer = "other" },
			"max":           func(s *client.Settings) { s.Max = 1 },
			"continue_from": func(s *client.Settings) { s.ContinueFrom = []client.Start{{Prefix: "ABC", Period: "2026", Last: 50}} },
			"same number":   func(s *client.Settings) { s.Prefixes = []string{"abc"} },
		} {
			refused(t, put(inv, change), client.CodeInvalid, names)
		}
		// A prefix that is dropped keeps its numbers.
		Check(t, put(inv, func(s *client.Settings) {
			s.Prefixes, s.ContinueFrom = []string{"XYZ"}, []client.Start{{Prefix: "XYZ", Period: "2026", Last: 50}}
		}))
		Equal(t, "number", w.issue(order("c")), "XYZ2026000000051")
		refused(t, put("second", func(s *client.Settings) { s.Prefixes = []string{"abc"} }), client.CodeInvalid, inv, "same number")
		Check(t, put("second", func(s *client.Settings) { s.Issuer = "another company" }))
		Check(t, put("local1", func(s *client.Settings) { s.Target = "local" }))
		Check(t, put("local2", func(s *client.Settings) { s.Target = "local" }))
		Check(t, put("local3", func(s *client.Settings) { s.Target, s.Issuer = "local", "acme" }))
		refused(t, put("local4", func(s *client.Settings) { s.Target, s.Issuer = "local", "acme" }), client.CodeInvalid, "local3")
	})
}

func TestOfRacingSeriesThatOverlapOneIsCreated(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		var created atomic.Int64
		var racers sync.WaitGroup
		for i := range 8 {
			racers.Go(func() {
				if errOf(w.PutSeries(w.ctx, fmt.Sprint("s", i), client.Settings{Target: "remote", Format: "X{n}"})) == nil {
					created.Add(1)
				}
			})
		}
		racers.Wait()
		Equal(t, "created", created.Load(), 1)
	})
}

func TestExhaustionWarnsMovesOnAndHalts(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		settings := client.Settings{Format: "{prefix}{n:2}", Prefixes: []string{"A", "B"}, Max: 20}
		w.start(settings)
		w.submit(orders("k", 1, 17)...)
		w.awaitCount(client.Issued, 17)
		Equal(t, "warnings", len(w.series().Warnings), 0)
		w.issue(order("k18"))
		Equal(t, "warnings", w.series().Warnings, []string{"counter A is running out: 2 numbers are left"})
		Contains(t, w.log.String(), "counter A is running out")

		w.submit(orders("k", 19, 21)...)
		Equal(t, "the next prefix", w.await("k21", client.Issued).Number, "B01")
		w.submit(client.Submission{Key: "tied", Payload: []byte("{}"), Prefix: "A"})
		w.awaitBlocked("tied", "A20 was its last number")
		w.issue(order("k22"))

		w.submit(orders("k", 23, 42)...)
		w.awaitHalt("exhausted")
		w.awaitCount(client.Issued, 40)
		w.pause()
		Equal(t, "state", w.series().State, client.Paused)
		w.resume()
		w.awaitHalt("exhausted")
		settings.Max = 0
		w.put(inv, settings)
		w.resume()
		w.awaitCount(client.Issued, 43)
		Equal(t, "audit", w.audit(), "A 1..23 issued=23; B 1..20 issued=20")
	})
}

func TestFixedWidthNeverWraps(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{Target: "local", Format: "{n:1}"})
		w.submit(orders("k", 1, 11)...)
		w.awaitHalt("exhausted")
		Equal(t, "audit", w.audit(), "1..9 issued=9")
		Equal(t, "waiting", w.series().Counts[client.Queued], 2)
	})
}

func TestOrderedSeriesSuitsATargetThatTakesOnlyTheNextNumber(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{Ordered: true})
		nodes := []*node{w.node, w.addNode(), w.addNode()}
		var authority sync.Mutex
		var outOfOrder atomic.Int64
		w.target.Script(func(call Call) *Reply {
			authority.Lock()
			defer authority.Unlock()
			switch key := call.Field("key"); {
			case call.Kind != Send:
				return nil
			case call.Number != strconv.Itoa(len(w.target.Ledger())+1):
				outOfOrder.Add(1)
				return rejection()
			case strings.HasSuffix(key, "3"):
				return rejection()
			case strings.HasSuffix(key, "5") && len(w.sendsOf(key)) == 1:
				return status(500)
			case strings.HasSuffix(key, "7"):
				w.target.Behave(call)
				return cutConnection()
			}
			return w.target.Behave(call)
		})
		var producers sync.WaitGroup
		for i, n := range nodes {
			producers.Go(func() {
				for _, s := range orders("k", 30*i+1, 30*i+30) {
					if _, _, err := n.Submit(w.ctx, inv, s, 0); err != nil {
						t.Error(err)
					}
				}
			})
		}
		producers.Wait()
		w.awaitCount(client.Failed, 9)
		w.issue(order("the last takes any number that was left"))
		w.awaitCount(client.Issued, 82)
		Equal(t, "order errors", outOfOrder.Load(), 0)
		Equal(t, "audit", w.audit(), "1..82 issued=82")
		w.agreesWithTarget()
	})
}

func TestOrderedSeriesVoidsOnlyWhatTheTargetStored(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{Ordered: true, OnReject: "hold"})
		w.onSends(answer(rejection()), func(call Call) *Reply { return w.target.Store(call.Record, "rejected") })
		w.submit(order("a"))
		w.awaitHeld("a", "rejected")
		refused(t, errOf(w.Void(w.ctx, inv, "a", client.Voiding{Reason: "r"})), client.CodeWrongStatus, "ordered")
		Must(w.Release(w.ctx, inv, "a", "r"))(t)
		refused(t, errOf(w.VoidNumber(w.ctx, inv, "1", "r")), client.CodeWrongStatus, "ordered")

		w.submit(order("b"), order("c"))
		Equal(t, "number", w.awaitHeld("b", "rejected").Number, "1")
		w.awaitBlocked("c", "number 1 is still open")
		Must(w.Void(w.ctx, inv, "b", client.Voiding{Reason: "r"}))(t)
		Equal(t, "number", w.await("c", client.Issued).Number, "2")
	})
}
