package engine

import (
	"context"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/sony/gobreaker/v2"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/target"
)

// trials admit one new document now and then while nothing gets through but lookups are answered, since the
// failing documents may be at fault rather than the target.
type trials struct {
	mu sync.Mutex
	// jammed: the outage bound is full of documents that have failed.
	jammed bool
	// next is when to ask for the next trial, and zero while nothing is stalled. wait doubles without end.
	next time.Time
	wait time.Duration
	// probing: the lookup that precedes a trial is under way. granted: it was answered.
	probing, granted bool
}

func (t *trials) setJammed(jammed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.jammed = jammed
}

func (t *trials) used() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.granted, t.wait = false, 2*t.wait
	t.next = time.Now().Add(t.wait)
}

func (t *trials) reset() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.next, t.granted = time.Time{}, false
}

// considerTrial reports whether a trial may be reserved now, and starts the probe for one when it is time.
func (d *dispatcher) considerTrial(ctx context.Context, state gobreaker.State) bool {
	t := &d.trials
	t.mu.Lock()
	defer t.mu.Unlock()
	switch seriesName, queued := d.agenda.firstQueued(); {
	case state == closed && !t.jammed:
		t.next, t.granted = time.Time{}, false
	case t.next.IsZero():
		t.wait, t.next = d.Policy.Retry.Min, time.Now().Add(d.Policy.Retry.Min)
	case queued && state != open && !t.probing && !t.granted && time.Now().After(t.next):
		t.probing = true
		d.calls.Go(func() { d.probe(ctx, seriesName) })
	}
	return t.granted
}

// probe looks up a UUID that nobody has.
func (d *dispatcher) probe(ctx context.Context, seriesName string) {
	query := target.Query{UUID: uuid.NewString()}
	if rules := d.store.CachedRules(seriesName); rules != nil {
		query.Issuer = rules.Issuer
	}
	answer := d.ask(ctx, seriesName, query)
	d.breaker.report(&document.Document{}, answer)
	t := &d.trials
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.probing, t.granted = false, answer.Outcome != target.NoAnswer; !t.granted {
		t.next = time.Now().Add(min(t.wait, d.Policy.Retry.Max))
	}
	d.wake()
}
