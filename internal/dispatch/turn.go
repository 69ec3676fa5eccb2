package dispatch

import (
	"slices"
	"time"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/outbound"
	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/target"
)

// turn is one series' part of a reserving transaction.
type turn struct {
	tx        *store.Tx
	change    *protocol.Change
	grant     *grant
	target    *outbound.Target
	scheduler *scheduler
	bound     bound
	// free is what is left of the grant's senders.
	free      senders
	allocator *series.Allocator

	due, impossible, candidates store.Later[[]*document.Document]
	// ready are the lanes that need not wait. blocked means that some other must.
	ready   []store.Lane
	blocked bool
	// checked says whether this node has looked up a counter's next number. unchecked are the lookups that it lacks.
	checked   map[series.CounterID]bool
	unchecked []*call
}

// permits is how many calls the target's rate and Retry-After allow now, over all nodes.
func (t *turn) permits() int {
	if t.target.Local() {
		return maxBatch
	}
	return t.tx.Gate.Permits(t.tx.Now, t.target.Policy.Rate)
}

func (t *turn) spendPermits() bool {
	return !t.target.Local() && t.tx.Gate.Spend(t.tx.Now, t.target.Policy.Rate, len(t.grant.calls))
}

// room is how many more documents may be numbered, if there are senders for them.
func (t *turn) room() int {
	g := t.grant
	switch {
	case t.target.Local():
		return maxBatch
	case g.trial != nil && !g.probe && g.numbered == 0:
		return max(1, min(g.fresh, t.bound.room()))
	default:
		return min(g.fresh-g.numbered, t.bound.room())
	}
}

// load queues the reads of the documents that the turn may take. It asks for one more, to learn whether any are left.
func (t *turn) load(state store.QueueState, now time.Time) {
	calls := min(t.free.total, t.permits())
	if t.grant.due > 0 && calls > 0 {
		t.due = t.tx.Queue().Due(min(t.grant.due, t.free.ordinary, calls) + 1)
	}
	if !t.tx.Series.CanNumber() || t.grant.fresh == 0 || len(state.Lanes) == 0 {
		return
	}
	t.allocator = t.tx.Series.NewAllocator(t.tx.Now, state.Position)
	var impossible []store.Lane
	for _, lane := range state.Lanes {
		switch offer, obstacle := t.allocator.Offer(lane.NumberRequest); {
		case obstacle != nil && obstacle.Final():
			impossible = append(impossible, lane)
		case obstacle != nil:
			t.blocked = true
		case t.isChecked(offer, lane.Priority):
			t.ready = append(t.ready, lane)
		}
	}
	t.impossible = t.tx.Queue().First(impossible, nil, func(store.Lane) int { return maxBatch })
	limit := min(calls, t.room())
	t.candidates = t.tx.Queue().First(t.ready, t.grant.series.fronts.recent(now), func(lane store.Lane) int {
		if lane.Priority == document.Interactive {
			return limit + 1
		}
		return min(limit, t.free.ordinary) + 1
	})
}

// take decides the turn. Numbered work goes before new work.
func (t *turn) take(now time.Time, newUUID func() string) {
	g := t.grant
	permits := t.permits()
	if permits == 0 {
		g.targetWait = t.tx.Gate.Opens(t.tx.Now).Sub(t.tx.Now)
	}
	t.free.total = min(t.free.total, permits)
	t.takeDue()
	if g.probe && t.tx.Series.CanNumber() {
		t.addCall(&call{kind: probeCall, trial: g.trial, query: target.Query{UUID: newUUID()}, ordinary: t.free.ordinary > 0})
	}
	if t.allocator != nil {
		t.failImpossible()
		t.takeQueued()
		t.takeFirstLookups(now)
	}
	if g.fresh == 0 && t.tx.Series.CanNumber() {
		// The breakers decide when to look again.
		g.left = g.left.merge(work{queued: g.work.queued, interactive: g.work.interactive})
	}
}

// hasSender reports whether another call may start.
func (t *turn) hasSender(ordinary bool) bool {
	return t.free.total > 0 && (!ordinary || t.free.ordinary > 0)
}

func (t *turn) useSender(ordinary bool) {
	t.free.total--
	if ordinary {
		t.free.ordinary--
	}
}

// addCall reports whether there was a sender for the call.
func (t *turn) addCall(c *call) bool {
	if !t.hasSender(c.ordinary) {
		return false
	}
	t.useSender(c.ordinary)
	c.rules = t.change.Rules
	if d := c.result.Stamped; d != nil {
		if name := t.change.Series.TargetAt(d.TargetIndex, c.rules); name != c.rules.Target {
			c.former = name
		}
	}
	c.result.Began = t.tx.Now
	t.grant.calls = append(t.grant.calls, c)
	return true
}

func (t *turn) takeDue() {
	g := t.grant
	if t.due == nil {
		g.left.due = g.work.due
		return
	}
	for i, d := range t.due() {
		if i == g.due || !t.addCall(&call{result: protocol.Result{Stamped: d}, ordinary: true}) {
			g.left.due = true
			return
		}
		t.change.BeginCall(d)
	}
}

func (t *turn) failImpossible() {
	for _, d := range t.impossible() {
		_, obstacle := t.allocator.Offer(d.Request)
		t.change.Fail(d, obstacle.Message)
		t.grant.left.queued = true
	}
}

func (t *turn) takeQueued() {
	g := t.grant
	if len(t.ready) == 0 {
		if t.blocked && t.allocator.Exhausted() {
			t.change.HaltExhausted()
		}
		return
	}
	if !t.target.Local() {
		g.jams = t.bound.jams()
	}
	candidates := t.candidates()
	if !g.series.fronts.note(t.ready, candidates) {
		g.left.queued = true
	}
	t.change.NewNumbers = make([]series.Number, 0, len(candidates))
	queues := map[document.Priority][]*document.Document{}
	for _, d := range candidates {
		queues[d.Priority] = append(queues[d.Priority], d)
	}
	for t.room() > 0 {
		priority, found := t.nextPriority(queues)
		if !found {
			break
		}
		t.number(queues[priority][0])
		queues[priority] = queues[priority][1:]
	}
	t.change.Counters = t.allocator.Moved()
	// A blocked lane may have been waiting for just these documents.
	g.left.queued = g.left.queued || g.numbered < len(candidates) || g.numbered > 0 && t.blocked
	if !g.left.queued {
		g.series.fronts = laneFronts{}
	}
	g.left.interactive = len(queues[document.Interactive]) > 0
	g.noRoom = g.left.queued && !t.target.Local() && t.bound.room() == 0
}

func (t *turn) number(d *document.Document) {
	offer, obstacle := t.allocator.Offer(d.Request)
	if obstacle != nil || !t.isChecked(offer, d.Priority) || !t.change.Reserve(d, offer) {
		return
	}
	t.allocator.Take(offer)
	t.grant.numbered++
	ordinary := d.Priority != document.Interactive
	if t.target.Local() {
		t.useSender(ordinary)
		return
	}
	t.bound.take()
	t.addCall(&call{result: protocol.Result{Stamped: d}, ordinary: ordinary})
}

// rota is whose turn it is while several priorities have work.
var rota = [...]document.Priority{
	document.Interactive, document.Interactive, document.Interactive, document.Interactive, document.Normal,
	document.Interactive, document.Interactive, document.Interactive, document.Normal, document.Bulk,
}

func (t *turn) nextPriority(queues map[document.Priority][]*document.Document) (document.Priority, bool) {
	available := make([]document.Priority, 0, 3)
	for _, priority := range [...]document.Priority{document.Interactive, document.Normal, document.Bulk} {
		if len(queues[priority]) > 0 && t.hasSender(priority != document.Interactive) {
			available = append(available, priority)
		}
	}
	if len(available) == 0 {
		return "", false
	}
	// The rota moves on only in a contest.
	if len(available) > 1 {
		state := t.grant.series
		scheduled := rota[state.rotation%len(rota)]
		state.rotation++
		if slices.Contains(available, scheduled) {
			return scheduled, true
		}
	}
	return available[0], true
}

// isChecked reports whether the offer's counter has passed its first lookup, and otherwise asks for that.
func (t *turn) isChecked(offer series.Offer, priority document.Priority) bool {
	if t.target.Local() {
		return true
	}
	passed, known := t.checked[offer.CounterID]
	if !known {
		if t.checked == nil {
			t.checked = map[series.CounterID]bool{}
		}
		passed = t.scheduler.firstLookup(t.grant.series, offer.CounterID).passed
		t.checked[offer.CounterID] = passed
	}
	if passed {
		return true
	}
	if !known {
		next := t.allocator.Next(offer)
		t.unchecked = append(t.unchecked, &call{kind: firstLookupCall, next: next, query: target.Query{Number: next.Number}, ordinary: true})
	}
	for _, c := range t.unchecked {
		if c.next.CounterID == offer.CounterID && priority == document.Interactive {
			c.ordinary = false
		}
	}
	return false
}

func (t *turn) takeFirstLookups(now time.Time) {
	for _, c := range t.unchecked {
		lookup := t.scheduler.firstLookup(t.grant.series, c.next.CounterID)
		if lookup.passed || !lookup.underWay && !lookup.notBefore.After(now) && !t.addCall(c) {
			t.grant.left = t.grant.left.merge(work{queued: true, interactive: !c.ordinary})
		}
	}
}
