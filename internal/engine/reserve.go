package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
)

// reservation is one transaction that gives numbers to queued documents.
type reservation struct {
	*dispatcher
	tx        *store.Tx
	change    *document.Change
	allocator *series.Allocator
	budget

	outcome progress
	// unchecked are the next numbers of the counters that were passed over because this node has not checked them.
	unchecked []series.Slot
	exhausted bool
}

func (d *dispatcher) reserve(ctx context.Context, seriesName string, free budget) (*document.Change, progress, error) {
	locks := store.Gate | store.Numbering
	if d.local() {
		locks = store.Numbering | store.Register
	}
	var r reservation
	change, err := d.change(ctx, seriesName, locks, func(tx *store.Tx, change *document.Change) error {
		r = reservation{dispatcher: d, tx: tx, change: change, budget: free}
		if tx.Series.State == series.Active && tx.Series.Target == d.name {
			r.decide()
		}
		if len(change.Documents) == 0 && change.Halt == "" && !r.exhausted {
			tx.Discard()
		}
		return nil
	})
	if errors.Is(err, store.ErrConstraint) {
		d.halt(ctx, seriesName, "the database refused a number as a duplicate, so a counter is behind its numbers: "+err.Error())
	}
	if err != nil {
		return nil, drained, err
	}
	d.highWater.raise(r.tx.Series, change.Counters)
	d.warnOfExhaustion(change)
	if r.exhausted {
		d.log.Error("series halted", "series", seriesName, "reason", r.tx.Series.Reason)
	}
	if free.trial && len(change.Counters) > 0 {
		d.trials.used()
	}
	for _, slot := range r.unchecked {
		d.startPreflight(ctx, change.Rules, slot)
	}
	return change, r.outcome, nil
}

func (r *reservation) decide() {
	if r.tx.Series.Ordered {
		// Otherwise a release could slip between reading the released numbers and reading the open ones.
		r.tx.Lock(store.Register)
	}
	outlook := r.tx.Outlook()
	if r.change.Halt = r.highWater.check(r.tx, outlook.Counters); r.change.Halt != "" || len(outlook.Lanes) == 0 {
		return
	}
	r.allocator = r.tx.Series.NewAllocator(r.tx.Now, outlook.Position)
	ready, doomed, blocked := r.sort(outlook.Lanes)
	for _, d := range r.tx.Queued(doomed, func(store.Lane) int { return maxBatch }) {
		_, obstacle := r.allocator.Offer(d.Request)
		r.change.Fail(d, obstacle.Message)
		r.outcome = unfinished
	}
	if len(ready) == 0 {
		if blocked && r.allocator.Exhausted() {
			r.haltExhausted()
		}
		return
	}
	if !r.local() && !r.limit(outlook) {
		return
	}
	ordinary := min(r.total, r.ordinary)
	candidates := r.tx.Queued(ready, func(lane store.Lane) int {
		if lane.Priority == document.Interactive {
			return r.total
		}
		return ordinary
	})
	taken := r.number(candidates)
	// A blocked lane may have been waiting for just these documents.
	if taken > 0 && (blocked || taken < len(candidates) || taken >= ordinary) {
		r.outcome = unfinished
	}
	r.change.Counters = r.allocator.Moved()
	r.spend(r.tx, taken)
}

// sort tells the lanes that can be numbered now from those that never can, and whether any other must wait.
func (r *reservation) sort(lanes []store.Lane) (ready, doomed []store.Lane, blocked bool) {
	for _, lane := range lanes {
		switch offer, obstacle := r.allocator.Offer(lane.NumberRequest); {
		case obstacle != nil && obstacle.Final:
			doomed = append(doomed, lane)
		case obstacle != nil:
			blocked = true
		case (r.ordinary > 0 || lane.Priority == document.Interactive) && r.checked(offer):
			ready = append(ready, lane)
		}
	}
	return ready, doomed, blocked
}

// limit cuts the budget to the outage bound and the rate, and reports whether any is left.
func (r *reservation) limit(outlook store.Outlook) bool {
	room := 2*r.Policy.Concurrency - outlook.Unsettled
	// A bound that is full of healthy calls, as with several nodes, empties by itself.
	r.trials.setJammed(room <= 0 && outlook.Troubled >= r.Policy.Concurrency)
	if r.trial {
		room = 1
	}
	if room <= 0 {
		r.outcome = crowded
		return false
	}
	if r.total = min(r.total, room, r.permits(r.tx)); r.total == 0 {
		r.outcome = unfinished
	}
	return r.total > 0
}

// rota is whose turn it is while several priorities have work.
var rota = [...]document.Priority{
	document.Interactive, document.Interactive, document.Interactive, document.Interactive, document.Normal,
	document.Interactive, document.Interactive, document.Interactive, document.Normal, document.Bulk,
}

// number reserves for as many candidates as the budget allows, and returns how many.
func (r *reservation) number(candidates []*document.Document) (taken int) {
	slices.SortFunc(candidates, func(a, b *document.Document) int { return cmp.Compare(a.ID, b.ID) })
	r.change.NewNumbers = make([]series.Number, 0, len(candidates))
	queues := map[document.Priority][]*document.Document{}
	for _, d := range candidates {
		queues[d.Priority] = append(queues[d.Priority], d)
	}
	for taken < r.total {
		priority, ok := r.nextPriority(queues)
		if !ok {
			break
		}
		d := queues[priority][0]
		queues[priority] = queues[priority][1:]
		offer, obstacle := r.allocator.Offer(d.Request)
		if obstacle != nil || !r.checked(offer) {
			continue
		} else if r.change.FailIfOverdue(d, offer.Date) {
			r.outcome = unfinished
			continue
		}
		r.allocator.Take(offer)
		r.change.Reserve(d, offer)
		if taken++; priority != document.Interactive {
			r.ordinary--
		}
	}
	return taken
}

func (r *reservation) nextPriority(queues map[document.Priority][]*document.Document) (document.Priority, bool) {
	available := make([]document.Priority, 0, 3)
	for _, priority := range [...]document.Priority{document.Interactive, document.Normal, document.Bulk} {
		if len(queues[priority]) > 0 && (priority == document.Interactive || r.ordinary > 0) {
			available = append(available, priority)
		}
	}
	name := r.tx.Series.Name
	if len(available) == 0 {
		return "", false
	}
	// The rota moves on only in a contest.
	if len(available) > 1 {
		scheduled := rota[r.rotation[name]%len(rota)]
		if r.rotation[name]++; slices.Contains(available, scheduled) {
			return scheduled, true
		}
	}
	return available[0], true
}

func (r *reservation) checked(offer series.Offer) bool {
	if r.local() || r.preflight.passed(r.tx.Series.Name, offer.CounterID) {
		return true
	}
	if next := r.allocator.Next(offer); !slices.Contains(r.unchecked, next) {
		r.unchecked = append(r.unchecked, next)
	}
	return false
}

func (r *reservation) haltExhausted() {
	r.tx.Lock(store.Register)
	s := r.tx.Series
	s.State, s.HaltedAt, r.exhausted = series.Exhausted, r.tx.Now, true
	s.Reason = "exhausted: no prefix has a number left; add a prefix or raise max, then resume"
	r.tx.SaveState(s)
	r.tx.PublishHalt(s)
}
