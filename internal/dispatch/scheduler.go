package dispatch

import (
	"log/slog"
	"sync"
	"time"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/outbound"
	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/worker"
)

// scheduler is a node's memory of who has work, whose turn it is, and whose calls fail. It does no I/O.
type scheduler struct {
	all  *outbound.Targets
	env  worker.Env
	log  *slog.Logger
	wake worker.Signal

	mu      sync.Mutex
	targets map[string]*targetState
	ready   worker.Queue[*targetState]
	// typicalTurn is how many documents a series has lately had at its turn. It decides how many share a transaction.
	typicalTurn int
}

func newScheduler(all *outbound.Targets, env worker.Env, log *slog.Logger) *scheduler {
	return &scheduler{all: all, env: env, log: log, wake: all.Freed, targets: map[string]*targetState{}, typicalTurn: 1}
}

// stateOf returns nil if this node is not configured for the target.
func (s *scheduler) stateOf(targetName, seriesName string) *seriesState {
	t := s.targets[targetName]
	if t == nil || t.Retired() {
		// New settings start with closed breakers, and with first lookups of their own.
		delete(s.targets, targetName)
		configured := s.all.Get(targetName)
		if configured == nil {
			return nil
		}
		t = &targetState{Target: configured, series: map[string]*seriesState{}}
		s.targets[targetName] = t
	}
	state := t.series[seriesName]
	if state == nil {
		state = &seriesState{name: seriesName, target: t}
		t.series[seriesName] = state
		t.NoteSeries(seriesName)
	}
	return state
}

// enqueue gives a series a turn, if it has work.
func (s *scheduler) enqueue(state *seriesState, more work) {
	state.work = state.work.merge(more)
	if state.work == (work{}) {
		return
	}
	state.target.ready.Push(state)
	if state.work.interactive {
		state.target.urgent.Push(state)
	}
	s.ready.Push(state.target)
}

// found takes the result of a poll. The order is random, since the first series to ask gets a stalled target's trial, and
// one that cannot use it would otherwise keep it from the rest.
func (s *scheduler) found(all []*store.Work) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, i := range s.env.Random.Perm(len(all)) {
		w := all[i]
		state := s.stateOf(w.Target, w.Series)
		if state == nil {
			continue
		}
		active := w.State == series.Active && !w.Moving
		s.enqueue(state, work{due: w.Lookups || w.Sends && w.State.Sends(), queued: w.Queued && active, interactive: w.Interactive && active})
	}
	if s.ready.Len() > 0 {
		s.wake.Send()
	}
}

// observe takes a change that this node has committed.
func (s *scheduler) observe(change *protocol.Change) {
	more := workIn(change)
	s.mu.Lock()
	defer s.mu.Unlock()
	state := s.stateOf(change.Rules.Target, change.Rules.Name)
	if state == nil {
		return
	}
	if len(change.Documents) > 0 && len(change.Counters) == 0 {
		state.commits++
		more.queued = more.queued || state.awaitsRoom
		state.awaitsRoom = false
	}
	if more != (work{}) {
		s.enqueue(state, more)
		s.wake.Send()
	}
}

func workIn(change *protocol.Change) (w work) {
	active := change.Series.CanNumber()
	if change.SeriesChanged && active {
		return work{true, true, true}
	}
	for _, d := range change.Documents {
		if d.Status == document.Queued {
			w.queued = w.queued || !d.Unprepared()
			w.interactive = w.interactive || !d.Unprepared() && d.Priority == document.Interactive
			continue
		}
		w.due = w.due || d.CallID == 0 && !d.Due.IsZero() && !d.Due.After(change.Now)
		// In an ordered series, each final status lets the next document go.
		w.queued = w.queued || change.Rules.Ordered && !d.Status.Live()
	}
	w.queued = w.queued && active
	w.interactive = w.interactive && active
	return w
}

// firstLookup returns a copy.
func (s *scheduler) firstLookup(state *seriesState, id series.CounterID) firstLookup {
	s.mu.Lock()
	defer s.mu.Unlock()
	if lookup := state.firstLookups[id]; lookup != nil {
		return *lookup
	}
	return firstLookup{}
}

// status is what the scheduler knows about a series and its target.
type status struct {
	state *seriesState
	// breaker is the worse of the two, owner says whose that is, and cause why it is not closed.
	breaker      BreakerState
	owner, cause string
	lastSuccess  time.Time
}

func (s *scheduler) status(rules *series.Rules) status {
	s.mu.Lock()
	defer s.mu.Unlock()
	state := s.stateOf(rules.Target, rules.Name)
	if state == nil {
		return status{}
	}
	now, t := s.env.Now(), state.target
	found := status{state: state, lastSuccess: t.lastSuccess}
	if own := state.breaker.state(now); own != Closed {
		found.breaker, found.owner, found.cause = own, "series "+state.name, state.breaker.cause
	}
	if shared := t.breaker.state(now); shared > found.breaker {
		found.breaker, found.owner, found.cause = shared, "target "+t.Name, t.breaker.cause
	}
	return found
}

// callsFail reports whether the series' own calls fail, or the target cannot be reached. Other series' failures at a target
// that answers say nothing about this one's.
func (s *scheduler) callsFail(rules *series.Rules) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	state := s.stateOf(rules.Target, rules.Name)
	if state == nil {
		return false
	}
	now, shared := s.env.Now(), &state.target.breaker
	return state.breaker.state(now) != Closed || shared.state(now) != Closed && shared.unreachable
}

func (s *scheduler) failures() (failures []store.Failure) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.targets {
		if t.Retired() {
			continue
		}
		for _, state := range t.series {
			for _, lookup := range state.firstLookups {
				if lookup.obstacle != nil {
					failures = append(failures, store.Failure{Series: state.name, Since: lookup.failingSince, Cause: lookup.obstacle.Message})
				}
			}
		}
	}
	return failures
}
