package events

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/gapless/gapless/internal/sleep"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/telemetry"
)

const (
	// After batchGrace, up to maxStragglers events are left in flight while the next batch goes out.
	batchGrace    = 500 * time.Millisecond
	maxStragglers = 32
)

// delivery is one attempt to send an event.
type delivery struct {
	event   *store.Event
	subject subject
	at      time.Time
	body    []byte
	span    telemetry.Span
	// The sink sets failure and a webhook's status, and then hands the delivery back. The pass sets the rest.
	failure         *failure
	status          int
	ended, ownFault bool
}

func (d *delivery) endSpan() {
	switch {
	case d.status != 0:
		d.span.EndWithStatus(d.status, d.failure != nil)
	case d.failure == nil:
		d.span.End("delivered", false)
	case d.failure.unreachable:
		d.span.End("unreachable", true)
	default:
		d.span.End("not_confirmed", true)
	}
}

// sendLog has the events that a worker has sent and not yet pruned.
type sendLog struct {
	inFlight map[subject]bool
	// delivered is by event id.
	delivered map[string]bool
	results   chan *delivery
}

func newSendLog(maxBatch int) *sendLog {
	return &sendLog{inFlight: map[subject]bool{}, delivered: map[string]bool{}, results: make(chan *delivery, maxBatch+maxStragglers)}
}

func (p *pass) deliverBatch(ctx context.Context, batch []*delivery) error {
	w := p.worker
	if err := w.encoder.encode(ctx, batch); err != nil {
		return err
	}
	batch = slices.DeleteFunc(batch, func(d *delivery) bool {
		if d.failure != nil {
			p.lastError = d.failure.cause
			p.deferEvent(d)
		}
		return d.failure != nil
	})
	for _, d := range batch {
		e := d.event
		d.span = w.service.options.Tracer.StartDelivery(e.Traceparent, telemetry.Delivery{
			EventID: e.ID, EventType: e.Type, Series: e.Series, Sink: w.Name, Webhook: w.Webhook, Exchange: w.Exchange,
		})
		p.sent.inFlight[d.subject] = true
	}
	deliveredBefore := p.delivered
	w.sink.send(p.calls, batch, p.sent.results)
	p.await(batch)

	for _, d := range batch {
		if !p.sent.delivered[d.event.ID] {
			p.deferEvent(d)
		}
	}
	progressed := p.delivered > deliveredBefore
	worst := worstSinkFailure(batch)
	switch {
	case progressed || worst == nil || ctx.Err() != nil:
		sleep.For(ctx, w.retries.retryAfter())
	case worst.unreachable:
		return errors.New(worst.cause)
	default:
		// Whatever the answer was, the fault may be these events' own, so the next try is of those behind them.
		w.setLastError(p.lastError)
		w.backOff(ctx)
	}
	return ctx.Err()
}

// worstSinkFailure passes over the failures that seem to be an event's own, and prefers an unreachable sink.
func worstSinkFailure(batch []*delivery) *failure {
	var worst *failure
	for _, d := range batch {
		// Until a delivery has ended, its failure is the sink's to write.
		if !d.ended || d.failure == nil || d.ownFault {
			continue
		}
		if worst == nil || d.failure.unreachable {
			worst = d.failure
		}
	}
	return worst
}

// await returns when the batch has ended, or only a few stragglers are left of it.
func (p *pass) await(batch []*delivery) {
	grace := time.After(batchGrace)
	graceOver := false
	for _, d := range batch {
		for !d.ended {
			if graceOver && len(p.sent.inFlight) <= maxStragglers {
				return
			}
			select {
			case result := <-p.sent.results:
				p.recordResult(result)
			case <-grace:
				graceOver = true
			}
		}
	}
}

// recordResult takes note of a delivery that the sink has handed back.
func (p *pass) recordResult(d *delivery) {
	retries := p.worker.retries
	delete(p.sent.inFlight, d.subject)
	d.ended = true
	d.body = nil
	d.endSpan()
	if d.failure == nil {
		p.sent.delivered[d.event.ID] = true
		p.delivered++
		p.worker.rests = 0
		retries.recordSuccess(d.subject)
		return
	}
	p.lastError = d.failure.cause
	d.ownFault = retries.recordFailure(d.subject, d.failure.refused)
	retries.recordRetryAfter(d.failure.retryAfter)
}
