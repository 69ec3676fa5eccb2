package dispatch

import (
	"time"

	"github.com/gapless/gapless/internal/worker"
)

// grant is one series' turn: what it may start, and afterwards what came of that.
type grant struct {
	series *seriesState
	work   work
	// senders are taken from the target until the transaction has ended.
	senders senders
	permission
	// lastSuccess is the target's, and commits the series', at the time of the grant.
	lastSuccess time.Time
	commits     int
	outcome
}

// permission is what the breakers allow.
type permission struct {
	// due and fresh bound the calls of numbered documents and of new ones.
	due, fresh int
	// trial, if set, admits one new document whatever the bounds say. With probe, it admits only the lookup before that.
	trial *trial
	probe bool
}

// planner shares out the senders for one transaction.
type planner struct {
	now         time.Time
	typicalTurn int
	// share is a target's part of a batch, and room what is left of the batch.
	share, room int
	grants      []*grant
	// granted has their series. One that has just moved waits at two targets, and a transaction can take it only once.
	granted map[string]bool
	// wakeAt is the end of the earliest rest, or zero.
	wakeAt time.Time
}

// plan takes the senders for the next transaction. If there is nothing to do, it says how long that will last.
func (s *scheduler) plan() ([]*grant, time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := planner{now: s.env.Now(), typicalTurn: s.typicalTurn, share: maxBatch / max(1, s.ready.Len()), room: maxBatch, granted: map[string]bool{}}
	for turns := s.ready.Len(); turns > 0 && !p.full(); turns-- {
		t := s.ready.Pop()
		if t.Retired() {
			continue // the next poll gives its work to its successor
		}
		if !p.rests(t.restsUntil()) {
			for _, deferred := range p.planTarget(t) {
				s.enqueue(deferred, work{})
			}
		}
		if t.ready.Len()+t.urgent.Len() > 0 {
			s.ready.Push(t)
		}
	}
	if p.wakeAt.IsZero() {
		return p.grants, worker.Idle
	}
	return p.grants, p.wakeAt.Sub(p.now)
}

func (p *planner) full() bool { return p.room <= 0 || len(p.grants) >= maxSeries }

func (p *planner) rests(until time.Time) bool {
	if !until.After(p.now) {
		return false
	}
	if p.wakeAt.IsZero() || until.Before(p.wakeAt) {
		p.wakeAt = until
	}
	return true
}

// planTarget returns the series that keep their place in the queue without a turn. One that a breaker stops loses its
// place, until the next poll or the end of one of its calls.
func (p *planner) planTarget(t *targetState) (deferred []*seriesState) {
	free := t.free()
	if free.total == 0 {
		return nil
	}
	competitors := t.competitors()
	size := max(p.typicalTurn, min(p.share, free.total/max(1, t.ready.Len())))
	idle := t.ordinary == 0
	for free.total > 0 && !p.full() {
		s := t.next(free.ordinary == 0 && t.busy > maxHolders+1)
		if s == nil {
			break
		}
		if s.work == (work{}) {
			continue
		}
		offer := senders{total: min(size, p.room, free.total, t.limit(s, competitors)-s.inFlight)}
		offer.ordinary = min(offer.total, max(free.ordinary, t.borrowable(s)))
		if !s.work.interactive {
			offer.total = offer.ordinary
		}
		if p.rests(s.notBefore) || offer.total <= 0 || p.granted[s.name] {
			deferred = append(deferred, s)
			continue
		}
		g := p.grant(s, offer, idle)
		if g == nil {
			continue
		}
		idle = idle && g.due == 0
		free.total -= g.senders.total
		free.ordinary = max(0, min(free.total, free.ordinary-g.senders.ordinary))
		p.room -= g.senders.total
		p.grants = append(p.grants, g)
		p.granted[s.name] = true
	}
	return deferred
}

func (t *targetState) next(onlyUrgent bool) *seriesState {
	from := &t.ready
	if t.urgent.Len() > 0 && (t.preferUrgent || t.ready.Len() == 0) || onlyUrgent {
		from = &t.urgent
	}
	if from.Len() == 0 {
		return nil
	}
	t.preferUrgent = from != &t.urgent
	return from.Pop()
}

// grant returns nil if the breakers allow none of the series' work.
func (p *planner) grant(s *seriesState, offer senders, targetIdle bool) *grant {
	t := s.target
	allowed := s.permission(p.now, targetIdle)
	if !s.work.due || offer.ordinary == 0 {
		allowed.due = 0
	}
	wanted := min(offer.total, allowed.due+allowed.fresh)
	if allowed.probe {
		wanted = min(offer.total, wanted+1)
	}
	if !t.Local() {
		wanted = t.TakeSenders(wanted)
	}
	if wanted == 0 {
		return nil
	}
	if allowed.trial != nil {
		allowed.trial.busy = true
	}
	g := &grant{series: s, work: s.work, senders: senders{wanted, min(wanted, offer.ordinary)}, permission: allowed, lastSuccess: t.lastSuccess, commits: s.commits}
	s.work = work{}
	s.hasTurn = true
	return g
}

// permission applies the series' breaker and its target's. targetIdle means that the target has no ordinary call.
func (s *seriesState) permission(now time.Time, targetIdle bool) (allowed permission) {
	t := s.target
	own, shared := s.breaker.state(now), t.breaker.state(now)
	// Numbered work ties up no further number, so the target's breaker stops only that of a series which has failed.
	failing := s.breaker.hasFailures()
	switch {
	case own == Closed && (shared == Closed || !failing):
		allowed.due = maxBatch
	case own == Open || shared == Open:
	case s.inFlight == 0 && (shared == Closed || targetIdle):
		allowed.due = 1
	}
	if !t.stalled(now) {
		t.trial.reset()
	}
	if !t.stalled(now) && !s.stalled(now) {
		s.trial.reset()
	}
	if !s.work.queued {
		return allowed
	}
	if own == Closed && shared == Closed {
		allowed.fresh = maxBatch
	}
	// A failing series has trials of its own, so that it does not make those of a healthy newcomer ever rarer.
	trial := &t.trial
	if failing || s.jammed {
		trial = &s.trial
	}
	if (s.stalled(now) || t.stalled(now)) && trial.ready(now, t.Policy.Retry) {
		allowed.trial = trial
		allowed.probe = !trial.granted
		if trial.granted {
			allowed.fresh = max(allowed.fresh, 1)
		}
	}
	return allowed
}
