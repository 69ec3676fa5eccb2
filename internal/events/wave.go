package events

import (
	"context"
	"errors"
	"time"

	"github.com/gapless/gapless/internal/nap"
	"github.com/gapless/gapless/internal/telemetry"
)

const (
	// After waveGrace, up to maxStragglers events are left under way while the next wave goes out.
	waveGrace     = 500 * time.Millisecond
	maxStragglers = 32
)

// flights are the events that a courier has sent during its term, and not yet pruned.
type flights struct {
	// flying has the subjects with an event under way, and arrived the ids of those that have been delivered.
	flying  map[subject]bool
	arrived map[string]bool
	results chan *outgoing
}

func newFlights(width int) flights {
	return flights{map[subject]bool{}, map[string]bool{}, make(chan *outgoing, width+maxStragglers)}
}

// absorb takes note of an event whose attempt has ended.
func (p *pass) absorb(e *outgoing) {
	delete(p.flying, e.subject)
	if e.ended, e.body = true, nil; e.failure == nil {
		e.span.End("delivered", false)
		p.arrived[e.ID] = true
		p.delivered++
		p.succeeded(e.subject)
		return
	}
	e.span.End(e.failure.cause, true)
	p.cause, e.ownFault = e.failure.cause, p.failed(e.subject)
	p.heed(e.failure.retryAfter)
}

func (p *pass) deliverWave(ctx context.Context, wave []*outgoing) error {
	if err := p.encode(ctx, wave); err != nil {
		return err
	}
	for _, e := range wave {
		e.span = p.options.Tracer.Start("deliver "+e.Type, telemetry.Producer, e.Traceparent, "gapless.sink", p.Name, "gapless.series", e.Series)
		p.flying[e.subject] = true
	}
	before := p.delivered
	p.sink.send(ctx, wave, p.results)
	p.await(wave)

	var worst *failure
	for _, e := range wave {
		if !p.arrived[e.ID] {
			p.leave(e)
		}
		if e.ended && e.failure != nil && !e.ownFault && (worst == nil || e.failure.unreachable) {
			worst = e.failure
		}
	}
	switch {
	case p.delivered > before || worst == nil || ctx.Err() != nil:
		nap.For(ctx, time.Until(p.notBefore))
	case worst.unreachable:
		return errors.New(worst.cause)
	default:
		// Whatever the answer was, the fault may be these events' own, so the next try is of those behind them.
		p.setTrouble(p.cause)
		nap.For(ctx, p.rest())
	}
	return ctx.Err()
}

// await returns when the wave has ended, or only a few stragglers are left of it.
func (p *pass) await(wave []*outgoing) {
	grace := time.After(waveGrace)
	for _, e := range wave {
		for !e.ended && (grace != nil || len(p.flying) > maxStragglers) {
			select {
			case result := <-p.results:
				p.absorb(result)
			case <-grace:
				grace = nil
			}
		}
	}
}
