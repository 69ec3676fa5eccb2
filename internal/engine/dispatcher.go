package engine

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gapless/gapless/internal/batch"
	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/nap"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/target"
)

// maxBatch bounds one transaction's documents, and so how long it holds its locks.
const maxBatch = 1024

// dispatcher turns one target's due and queued documents into calls, on this node.
type dispatcher struct {
	*Engine
	Destination
	name string
	// integrator is the target, if it is one.
	integrator target.Integrator
	preparer   preparer
	directory  directory

	agenda  agenda
	wakeups chan struct{}
	// senders holds a token for each call in flight. ordinaryCalls counts those that are not new interactive work.
	senders       chan struct{}
	ordinaryCalls atomic.Int64
	idleSender    chan *call
	calls         sync.WaitGroup
	recorder      batch.Batcher[*call]
	stopping      atomic.Bool
	// fast means that the target last stored a document within slowCall.
	fast atomic.Bool

	breaker   *breaker
	trials    trials
	preflight preflight
	// quietUntil is the end of a Retry-After that this node has seen.
	quietUntil atomic.Pointer[time.Time]

	// Only the loop uses these.
	restUntil time.Time
	rotation  map[string]int
	// caughtUp means that the last turn started all the calls that its series had due.
	caughtUp bool
}

func newDispatcher(e *Engine, name string, destination Destination) *dispatcher {
	d := &dispatcher{Engine: e, Destination: destination, name: name, wakeups: make(chan struct{}, 1), rotation: map[string]int{}}
	d.integrator, _ = destination.Target.(target.Integrator)
	d.preparer.wakeups, d.preparer.arrivals = make(chan struct{}, 1), make(chan struct{}, 1)
	d.quietUntil.Store(new(time.Time))
	if !d.local() {
		d.senders = make(chan struct{}, d.Policy.Concurrency)
		d.breaker = newBreaker(d.Policy, e.log.With("target", name))
		d.recorder.Flush, d.recorder.Fits = d.record, batch.AtMost[*call](2*maxBatch)
		d.recorder.Gather = d.gatherResults
	}
	return d
}

func (d *dispatcher) local() bool { return d.Target == nil }

func (d *dispatcher) wake() { signal(d.wakeups) }

func signal(wakeups chan<- struct{}) {
	select {
	case wakeups <- struct{}{}:
	default:
	}
}

// run needs no timers but for rest: while there is work, the poll wakes it.
func (d *dispatcher) run(ctx context.Context) {
	d.idleSender = make(chan *call)
	for nap.For(ctx, time.Until(d.restUntil)) {
		if d.step(ctx) {
			continue
		}
		select {
		case <-ctx.Done():
		case <-d.wakeups:
		}
	}
	d.stopping.Store(true)
	close(d.idleSender)
	d.calls.Wait()
	d.recorder.Wait()
}

// rest pauses the loop. It is short, since what it waits for is judged by the database's clock.
func (d *dispatcher) rest(duration time.Duration) {
	d.restUntil = time.Now().Add(min(duration, time.Second))
}

// budget is how many calls a turn may start, and how many of them may be other than new interactive work.
type budget struct {
	total, ordinary int
	// trial admits one document past the breaker and the outage bound.
	trial bool
}

func (b budget) share(rivals int) budget {
	part := func(whole int) int { return min((whole+rivals-1)/rivals, maxBatch) }
	return budget{total: part(b.total), ordinary: part(b.ordinary), trial: b.trial}
}

// progress is how a turn ended.
type progress int

const (
	// drained: the series has nothing more for now.
	drained progress = iota
	// unfinished: it has more.
	unfinished
	// crowded: it has more, and must wait until other documents settle.
	crowded
)

// step gives one series a turn, and reports whether another may follow at once.
func (d *dispatcher) step(ctx context.Context) bool {
	if d.local() {
		next, ok := d.agenda.nextQueued(false)
		return ok && d.take(ctx, next, budget{total: maxBatch, ordinary: maxBatch})
	}
	if quiet := time.Until(*d.quietUntil.Load()); quiet > 0 {
		d.rest(quiet)
		return true
	}
	state, idle := d.breaker.state(), d.ordinaryCalls.Load() == 0
	trial := d.considerTrial(ctx, state)
	free := budget{total: cap(d.senders) - len(d.senders)}
	free.ordinary = max(0, min(free.total, cap(d.senders)-spareSenders(cap(d.senders))-int(d.ordinaryCalls.Load())))
	if free.total == 0 {
		return false
	}
	// A few documents that are looked up again and again could otherwise take every turn, and leave the senders idle.
	if d.caughtUp && state == closed && !trial {
		if next, ok := d.agenda.nextQueued(free.ordinary == 0); ok {
			return d.take(ctx, next, free)
		}
	}
	// Numbered work goes first. A half-open breaker lets one call of it through at a time.
	if free.ordinary > 0 && (state == closed || state == halfOpen && idle) {
		calls := free.ordinary
		if state == halfOpen {
			calls = 1
		}
		if next, ok := d.agenda.nextDue(); ok {
			return d.take(ctx, next, budget{total: calls, ordinary: calls})
		}
	}
	if trial {
		free = budget{total: 1, ordinary: 1, trial: true}
	} else if state != closed {
		return false
	}
	next, ok := d.agenda.nextQueued(free.ordinary == 0)
	return ok && d.take(ctx, next, free)
}

// spareSenders is how many senders only interactive work may use.
func spareSenders(concurrency int) int {
	if concurrency < 4 {
		return 0
	}
	return min(max(1, concurrency/8), 16)
}

// take runs a turn, and starts the calls that its transaction stamped.
func (d *dispatcher) take(ctx context.Context, next turn, free budget) bool {
	free = free.share(next.rivals)
	streaming := d.streaming()
	if streaming {
		free.total = min(free.total, max(slowWave, cap(d.senders)/16))
		free.ordinary = min(free.ordinary, free.total)
	}
	if !d.local() {
		free.total = d.acquireSenders(free.total)
	}
	// The timeout runs from here, so that a node that stalls in the transaction starts no late call.
	began := time.Now()
	claim := d.reserve
	if next.due {
		claim = d.claimDue
	}
	change, outcome, err := claim(ctx, next.series, free)
	if err != nil {
		// The commit may have happened. Nothing is sent; the deadline brings the documents back.
		d.log.Warn("no documents were taken", "series", next.series, "error", err)
		d.rest(databaseBackoff)
	}
	if d.caughtUp = next.due && err == nil && outcome == drained; outcome != drained {
		d.agenda.add(next.series, next.chores)
	}
	if d.local() {
		return true
	}
	var calls []*call
	if err == nil {
		calls = d.launch(ctx, change, began, !next.due, outcome)
	}
	d.releaseSenders(free.total - len(calls))
	// The senders have run out. Taking each as it comes back would make the next batches ever smaller.
	if !streaming && len(calls) > 0 && outcome == unfinished && next.rivals == 1 && len(calls) >= free.ordinary {
		calls[0].wave.gather()
	}
	return outcome != crowded
}

// acquireSenders may get fewer than it wants, since lookups outside the loop go first.
func (d *dispatcher) acquireSenders(wanted int) int {
	for got := range wanted {
		select {
		case d.senders <- struct{}{}:
		default:
			return got
		}
	}
	return wanted
}

func (d *dispatcher) releaseSenders(count int) {
	for range count {
		<-d.senders
	}
}

// claimDue stamps the next calls of numbered documents.
func (d *dispatcher) claimDue(ctx context.Context, seriesName string, free budget) (*document.Change, progress, error) {
	outcome := drained
	change, err := d.change(ctx, seriesName, store.Gate|store.Numbering|store.Register, func(tx *store.Tx, change *document.Change) error {
		if d.rewound(tx, change) {
			return nil
		}
		limit := min(free.total, d.permits(tx))
		due := tx.Due(limit)
		for _, doc := range due {
			change.Begin(doc)
		}
		if d.spend(tx, len(due)); len(due) == limit {
			outcome = unfinished
		}
		if len(due) == 0 {
			tx.Discard()
		}
		return nil
	})
	return change, outcome, err
}
