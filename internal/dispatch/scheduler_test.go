package dispatch

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/outbound"
	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/target"
	. "github.com/gapless/gapless/internal/testenv"
	"github.com/gapless/gapless/internal/worker"
)

// rig is a scheduler for one target, with a clock that the test moves and no database.
type rig struct {
	*scheduler
	now    time.Time
	target *outbound.Target
	nextID int64
	// backlogs keeps a series in the queue after its turn. Without it, only a poll brings it back.
	backlogs bool
}

// blocked is a series whose queued documents cannot be numbered.
const blocked = "blocked"

// silent is a client that the scheduler never calls.
type silent struct{ target.Target }

func newRig(seriesCount int) *rig {
	r := &rig{now: time.Date(2026, 6, 15, 9, 0, 0, 0, time.UTC), backlogs: true}
	env := worker.System()
	env.Now = func() time.Time { return r.now }
	env.Random = rand.New(rand.NewPCG(1, 2))
	log := slog.New(slog.DiscardHandler)
	targets := outbound.NewTargets(nil, env, log)
	targets.Replace(&outbound.Target{Name: "remote", Client: silent{}, Policy: target.DefaultPolicy()}, nil)
	r.target = targets.Get("remote")
	if seriesCount > 1 {
		r.target.MarkShared()
	}
	r.scheduler = newScheduler(targets, env, log)
	return r
}

// round gives backlogs to some series, and starts as many new sends as one transaction may. It returns the calls by series.
func (r *rig) round(names ...string) map[string][]*call {
	var polled []*store.Work
	for _, name := range names {
		polled = append(polled, &store.Work{Series: name, Target: "remote", State: series.Active, Queued: true})
	}
	r.found(polled)
	started := map[string][]*call{}
	grants, _ := r.plan()
	for _, g := range grants {
		rules := series.Placeholder(g.series.name, "remote", "")
		if g.series.name != blocked {
			g.numbered = min(g.fresh, g.senders.ordinary)
		}
		for range g.numbered {
			r.nextID++
			d := &document.Document{ID: r.nextID, Status: document.Sending}
			g.calls = append(g.calls, &call{rules: rules, ordinary: true, result: protocol.Result{Stamped: d, Began: r.now}})
		}
		if g.probe {
			g.calls = append(g.calls, &call{rules: rules, kind: probeCall, trial: g.trial, ordinary: true})
		}
		g.left.queued = r.backlogs
		started[g.series.name] = g.calls
	}
	if len(grants) > 0 {
		r.settle(grants)
	}
	return started
}

func (r *rig) answer(calls []*call, answer target.Answer) {
	for _, c := range calls {
		c.result.Answer = answer
		r.callEnded(c)
	}
}

func (r *rig) breakerOf(name string) string {
	status := r.status(series.Placeholder(name, "remote", ""))
	return strings.TrimSpace(status.breaker.String() + " " + status.owner)
}

var (
	accepted    = target.Answer{Outcome: target.Stored, Record: target.Record{Verdict: target.Accepted}}
	absent      = target.Answer{Outcome: target.Absent}
	noCredit    = target.Answer{Outcome: target.NotTaken}
	unreachable = target.Answer{Outcome: target.NotTaken, Unreachable: true}
)

func TestLoneSeriesTakesAllOrdinarySendersAtOnce(t *testing.T) {
	t.Parallel()
	r := newRig(1)
	Equal(t, "calls", len(r.round("a")["a"]), 56)
	Equal(t, "further calls", len(r.round("a")), 0)
}

func TestSeriesThatHasMovedGetsOneTurnInATransaction(t *testing.T) {
	t.Parallel()
	r := newRig(1)
	r.all.Replace(&outbound.Target{Name: "next", Client: silent{}, Policy: target.DefaultPolicy()}, nil)
	for _, name := range []string{"remote", "next"} {
		r.found([]*store.Work{{Series: "a", Target: name, State: series.Active, Queued: true}})
	}
	for _, name := range []string{"remote", "next"} {
		grants, _ := r.plan()
		Equal(t, "turns", len(grants), 1)
		Equal(t, "target", grants[0].series.target.Name, name)
		r.settle(grants)
	}
}

func TestSeriesWhoseCallsHangKeepsFewSenders(t *testing.T) {
	t.Parallel()
	r := newRig(2)
	var healthy []*call
	for range 10 {
		r.answer(healthy, accepted)
		r.now = r.now.Add(time.Second)
		healthy = r.round("sick", "healthy")["healthy"]
	}
	Equal(t, "the healthy series' calls, and all", []int{len(healthy), r.target.InFlight()}, []int{48, 56})
	r.answer(healthy, accepted)
	Equal(t, "senders left taken", r.target.InFlight(), 8)
}

func TestOneIssuerOpensOnlyItsOwnBreaker(t *testing.T) {
	t.Parallel()
	r := newRig(2)
	r.answer(r.round("sick")["sick"], noCredit)
	Equal(t, "breakers", []string{r.breakerOf("sick"), r.breakerOf("healthy")}, []string{"open series sick", "closed"})
	started := r.round("sick", "healthy")
	Equal(t, "calls", []int{len(started["sick"]), len(started["healthy"])}, []int{0, 8})
}

func TestTargetsBreakerOpensWhenCallsCannotConnect(t *testing.T) {
	t.Parallel()
	r := newRig(2)
	r.answer(r.round("a")["a"], unreachable)
	Equal(t, "another series' breaker", r.breakerOf("b"), "open target remote")
	Equal(t, "its calls", len(r.round("b")), 0)
}

func TestSeveralFailingSeriesOpenTheTargetsBreakerAndANewcomerClosesIt(t *testing.T) {
	t.Parallel()
	r := newRig(2)
	for i := range failuresToOpen {
		Equal(t, "so far", r.breakerOf("newcomer"), "closed")
		name := fmt.Sprint("sick", i)
		r.answer(r.round(name)[name], noCredit)
	}
	Equal(t, "after five", r.breakerOf("newcomer"), "open target remote")
	Equal(t, "calls at first", len(r.round("newcomer")["newcomer"]), 0)

	r.now = r.now.Add(r.target.Policy.Retry.Min)
	probe := r.round("newcomer")["newcomer"]
	Equal(t, "the probe", []any{len(probe), probe[0].kind}, []any{1, probeCall})
	r.answer(probe, absent)
	trial := r.round("newcomer")["newcomer"]
	Equal(t, "the trial", []any{len(trial), trial[0].kind}, []any{1, documentCall})
	r.answer(trial, accepted)
	Equal(t, "afterwards", []string{r.breakerOf("newcomer"), r.breakerOf("sick0")}, []string{"closed", "half-open series sick0"})
}

func TestHealthySeriesGetsATrialWhateverIsAheadOfIt(t *testing.T) {
	t.Parallel()
	for name, ahead := range map[string][]string{
		"one that numbers nothing":   {blocked},
		"one whose lookups fail":     {"wrong password"},
		"twelve more without credit": strings.Fields("a b c d e f g h i j k l"),
	} {
		for seed := range uint64(20) {
			r := newRig(2)
			r.backlogs = false
			r.env.Random = rand.New(rand.NewPCG(seed, 0))
			for i := range failuresToOpen {
				r.answer(r.round(fmt.Sprint("sick", i))[fmt.Sprint("sick", i)], noCredit)
			}
			for end := r.now.Add(time.Minute); r.now.Before(end) && r.breakerOf("healthy") != "closed"; r.now = r.now.Add(PollInterval) {
				for from, calls := range r.round(append(ahead, "healthy")...) {
					for _, c := range calls {
						r.answer([]*call{c}, answerTo(from, c.kind))
					}
				}
			}
			Equal(t, fmt.Sprint("after a minute behind ", name, ", seed ", seed), r.breakerOf("healthy"), "closed")
		}
	}
}

func answerTo(seriesName string, kind callKind) target.Answer {
	switch {
	case seriesName == "wrong password":
		return target.Answer{Outcome: target.NoAnswer}
	case kind == probeCall:
		return absent
	case seriesName == "healthy":
		return accepted
	default:
		return noCredit
	}
}

func TestSeriesWithoutCreditStopNoOtherSeriesLookups(t *testing.T) {
	t.Parallel()
	for cause, answer := range map[string]target.Answer{"no credit": noCredit, "no connection": unreachable} {
		r := newRig(2)
		for i := range failuresToOpen {
			r.answer(r.round(fmt.Sprint("sick", i))[fmt.Sprint("sick", i)], answer)
		}
		got := []bool{r.callsFail(series.Placeholder("sick0", "remote", "")), r.callsFail(series.Placeholder("healthy", "remote", ""))}
		Equal(t, cause, got, []bool{true, answer.Unreachable})
	}
}

func TestBreakerCountsDifferentDocumentsAndDoublesItsWait(t *testing.T) {
	t.Parallel()
	var b breaker
	policy, now := target.DefaultPolicy(), time.Unix(0, 0)
	fail := func(id int64) time.Duration { return b.fail(now, policy, failure{culprit: culprit{documentID: id}}) }
	for range 20 {
		Equal(t, "one document", fail(1), 0)
	}
	Equal(t, "five", []time.Duration{fail(2), fail(3), fail(4), fail(5)}, []time.Duration{0, 0, 0, policy.Retry.Min})
	Equal(t, "while open", fail(6), 0)
	now = now.Add(policy.Retry.Min)
	Equal(t, "an answered lookup", []any{b.answered(false), b.state(now)}, []any{false, HalfOpen})
	Equal(t, "while half open", fail(1), 2*policy.Retry.Min)
	Equal(t, "a send that gets through", []any{b.answered(true), b.state(now)}, []any{true, Closed})
}

func TestBoundsOnUnsettledNumbers(t *testing.T) {
	t.Parallel()
	r := newRig(2)
	success, before, after := r.now.Add(-time.Minute), r.now.Add(-time.Hour), r.now
	of := func(name string, count int, numbered time.Time) store.Unsettled {
		return store.Unsettled{Series: name, Target: "remote", Count: count, NumberedAt: numbered}
	}
	for name, c := range map[string]struct {
		stored []store.Unsettled
		room   int
	}{
		"its own":                         {[]store.Unsettled{of("a", 100, before)}, 28},
		"one other never fills the bound": {[]store.Unsettled{of("b", 128, after)}, 1},
		"the target fails for all":        {[]store.Unsettled{of("b", 64, after), of("c", 64, after)}, 0},
		"others were stuck before":        {[]store.Unsettled{of("b", 128, before), of("c", 128, before)}, 128},
	} {
		Equal(t, name, newBounds(c.stored).of("a", r.target, success, r.now).room(), c.room)
	}
	Equal(t, "just after a success", newBounds([]store.Unsettled{of("b", 64, after), of("c", 64, after)}).of("a", r.target, r.now, r.now).room(), 128)
}
