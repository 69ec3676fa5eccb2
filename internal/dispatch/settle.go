package dispatch

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/target"
)

// outcome is what came of a turn.
type outcome struct {
	calls []*call
	// left is the work that the turn did not get to. With noRoom, the queued part awaits fewer unsettled numbers.
	left   work
	noRoom bool
	// numbered counts the documents that got a number.
	numbered int
	// jams is nil if the transaction did not look at the bounds.
	jams *jams
	// wait puts off the series' next turn, and targetWait that of all its target's series.
	wait, targetWait time.Duration
}

// longestRest is short, since what a target waits for is judged by the database's clock.
const longestRest = time.Second

// settle ends the turns of one transaction, and counts their calls as started.
func (s *scheduler) settle(grants []*grant) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.env.Now()
	waves := map[*targetState]*wave{}
	// Those that got nothing go back into the queue first. Under a low rate they would otherwise never be first.
	slices.SortStableFunc(grants, func(a, b *grant) int { return min(1, len(a.calls)) - min(1, len(b.calls)) })
	for _, g := range grants {
		t := g.series.target
		if waves[t] == nil {
			waves[t] = &wave{began: now}
		}
		s.startCalls(g, waves[t])
		s.endTurn(g, now)
	}
	for _, g := range grants {
		t := g.series.target
		w := waves[t]
		w.backlog = t.ready.Len() > 0
		// Taking each sender as it comes back would make the next batches ever smaller.
		tookAll := g.left.queued && len(g.calls) >= g.senders.ordinary && t.ready.Len() == 1 || t.ordinary >= t.ordinarySenders()*3/4
		if w.backlog && tookAll && t.fast {
			t.awaited = w
		}
	}
	s.learnTypical(grants)
}

func (s *scheduler) startCalls(g *grant, w *wave) {
	state, t := g.series, g.series.target
	if !t.Local() {
		t.ReturnSenders(g.senders.total - len(g.calls))
	}
	if g.trial != nil {
		g.trial.busy = false
	}
	for _, c := range g.calls {
		c.series = state
		c.wave = w
		w.left++
		t.countCall(c, 1)
		switch c.kind {
		case probeCall:
			c.trial.busy = true
		case firstLookupCall:
			state.beginFirstLookup(c)
		}
	}
}

func (s *seriesState) beginFirstLookup(c *call) {
	if s.firstLookups == nil {
		s.firstLookups = map[series.CounterID]*firstLookup{}
	}
	oldest := c.rules.OldestPeriod(c.result.Began)
	maps.DeleteFunc(s.firstLookups, func(id series.CounterID, l *firstLookup) bool { return id.Period < oldest && !l.underWay })
	if s.firstLookups[c.next.CounterID] == nil {
		s.firstLookups[c.next.CounterID] = &firstLookup{}
	}
	s.firstLookups[c.next.CounterID].underWay = true
}

func (s *scheduler) endTurn(g *grant, now time.Time) {
	state, t := g.series, g.series.target
	state.hasTurn = false
	state.notBefore = now.Add(g.wait)
	if g.targetWait > 0 {
		t.notBefore = now.Add(min(g.targetWait, longestRest))
	}
	if g.jams != nil {
		state.jammed = g.jams.series
		t.jammed = g.jams.target
	}
	if g.trial != nil && !g.probe && g.numbered > 0 {
		g.trial.used(now, t.Policy.Retry, t.trialsPerWait(g.trial))
	}
	left := g.left
	// Unless a commit has made room meanwhile, the next one or a poll brings the series back.
	if g.noRoom && g.commits == state.commits {
		state.awaitsRoom = true
		left = work{due: left.due}
	}
	s.enqueue(state, left)
}

// learnTypical takes a series that used all that it was given to have had twice as much.
func (s *scheduler) learnTypical(grants []*grant) {
	demand := 0
	for _, g := range grants {
		used := max(len(g.calls), g.numbered)
		if g.left.queued || g.left.due {
			used = max(2*used, s.typicalTurn)
		}
		demand += used
	}
	s.typicalTurn = min(max(1, (demand+len(grants)-1)/len(grants)), maxBatch)
}

// callEnded gives the call's sender back, and returns how long its result may wait for others.
func (s *scheduler) callEnded(c *call) time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	now, state, t := s.env.Now(), c.series, c.series.target
	t.countCall(c, -1)
	t.ReturnSenders(1)
	var more work
	if c.kind == probeCall {
		c.trial.probed(now, t.Policy.Retry, !c.failed())
	}
	if c.kind == firstLookupCall {
		more = s.endFirstLookup(c, now)
	}
	if !c.result.Skipped && c.former == "" {
		s.report(c, now)
	}
	if state.inFlight == 0 && !state.hasTurn && !state.work.queued {
		state.proven = false
	}
	wait := t.endInWave(c, now)
	s.enqueue(state, more)
	if s.ready.Len() > 0 && (t.awaited != c.wave || c.wave.left == 0 || !now.Before(t.restsUntil())) {
		s.wake.Send()
	}
	return wait
}

func (s *scheduler) endFirstLookup(c *call, now time.Time) work {
	lookup := c.series.firstLookups[c.next.CounterID]
	lookup.underWay = false
	if c.passed {
		*lookup = firstLookup{passed: true}
		return work{queued: true, interactive: !c.ordinary}
	}
	if c.result.Answer.Failed() {
		if lookup.failures == 0 {
			s.log.Warn("the first lookup of a counter got no answer; no number is reserved until the target answers",
				"series", c.rules.Name, "number", c.next.Number, "error", c.result.Answer.Detail)
		}
		lookup.obstacle = series.NewObstacle(protocol.FirstLookupFailing,
			"number %s must be looked up before the first send, and the lookup fails: %s", c.next.Number, c.result.Answer.Explanation())
		lookup.failingSince = cmp.Or(lookup.failingSince, c.result.Began)
		lookup.notBefore = now.Add(c.series.target.Policy.Backoff(lookup.failures, s.env.Random))
		lookup.failures++
	}
	return work{}
}

// report tells the series' breaker and its target's of a call's answer.
func (s *scheduler) report(c *call, now time.Time) {
	state, t := c.series, c.series.target
	if c.result.Answer.Failed() {
		s.reportFailure(c, now)
		return
	}
	through := c.gotThrough()
	if state.breaker.answered(through) {
		s.log.Info("the circuit breaker is closed", "series", state.name)
	}
	if t.breaker.answered(through) {
		s.log.Info("the circuit breaker is closed", "target", t.Name)
	}
	if !through || c.result.Answer.Outcome == target.Duplicate {
		return
	}
	state.proven = true
	state.trial.reset()
	t.trial.reset()
	if c.result.Succeeded() && c.result.Began.After(t.lastSuccess) {
		t.lastSuccess = c.result.Began
		t.jammed = false
	}
}

func (s *scheduler) reportFailure(c *call, now time.Time) {
	state, t, answer := c.series, c.series.target, c.result.Answer
	own := failure{culprit: culprit{series: state.name}, lookup: true, unreachable: answer.Unreachable, cause: answer.Detail}
	if d := c.result.Stamped; d != nil {
		own.documentID = d.ID
		own.lookup = d.NextCall() == document.LookUp
		own.known = d.CountedFailures > 0 || d.NextCall() == document.Revoke && d.FailedSends > 0
	}
	// To the target, a series' failures count once, unless they are failures to connect.
	shared := own
	if !answer.Unreachable {
		shared.documentID = 0
		shared.known = own.known || state.breaker.hasFailures() || c.kind != documentCall
	}
	if wait := t.breaker.fail(now, t.Policy, shared); wait > 0 {
		s.log.Warn("the circuit breaker is open", "target", t.Name, "wait", wait, "error", answer.Detail)
	}
	// The other kinds have waits of their own.
	if c.kind != documentCall {
		return
	}
	if wait := state.breaker.fail(now, t.Policy, own); wait > 0 {
		state.proven = false
		s.log.Warn("the circuit breaker is open", "series", state.name, "wait", wait, "error", answer.Detail)
	}
}
