package engine

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"time"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/vault"
)

// call is one stamped call, which holds a sender.
type call struct {
	rules    *series.Rules
	result   document.Result
	wave     *wave
	deadline time.Time
	ordinary bool
}

// launch starts the calls that a committed change stamped. They outlive ctx.
func (d *dispatcher) launch(ctx context.Context, change *document.Change, began time.Time, fresh bool) []*call {
	var calls []*call
	for _, doc := range change.Documents {
		if doc.Call != 0 {
			calls = append(calls, &call{
				rules: change.Rules, result: document.Result{Stamped: doc, Began: change.Now},
				deadline: began.Add(d.Policy.Timeout), ordinary: !fresh || doc.Priority != document.Interactive,
			})
		}
	}
	ctx, together := context.WithoutCancel(ctx), newWave(len(calls))
	for _, c := range calls {
		if c.wave = together; c.ordinary {
			d.ordinaryCalls.Add(1)
		}
		select {
		case d.idleSender <- c:
		default:
			d.calls.Go(func() { d.send(ctx, c) })
		}
	}
	return calls
}

// send stays for further calls, since a new goroutine would have to grow its stack for each.
func (d *dispatcher) send(ctx context.Context, first *call) {
	d.perform(ctx, first)
	for c := range d.idleSender {
		d.perform(ctx, c)
	}
}

func (d *dispatcher) perform(ctx context.Context, c *call) {
	timely, cancel := context.WithDeadline(ctx, c.deadline)
	defer cancel()
	doc := c.result.Stamped
	payload, ready := d.payloadFor(timely, c)
	now := time.Now()
	if c.result.Skipped = !ready || !now.Before(c.deadline) || now.Before(*d.quietUntil.Load()); !c.result.Skipped {
		c.result.Answer = d.dial(timely, c, payload)
		d.heed(ctx, c.rules.Name, c.result.Answer)
		if d.breaker.report(doc, c.result.Answer) {
			d.trials.reset()
		}
		if outcome := c.result.Answer.Outcome; outcome == target.NoAnswer || outcome == target.NotTaken {
			d.log.Warn("call failed", "series", c.rules.Name, "uuid", doc.UUID, "number", doc.Number, "status", doc.Status,
				"correlation_id", doc.CorrelationID, "error", c.result.Answer.Detail)
		}
	}
	d.recorder.add(c.rules.Name, c)
	if c.ordinary {
		d.ordinaryCalls.Add(-1)
	}
	d.releaseSenders(1)
	c.wave.callEnded()
	d.wake()
}

// payloadFor reports whether the call can be made.
func (d *dispatcher) payloadFor(ctx context.Context, c *call) ([]byte, bool) {
	doc := c.result.Stamped
	if doc.Errand() != document.Send {
		return nil, true
	}
	payload, err := d.store.Payload(ctx, c.rules.Name, doc)
	if errors.Is(err, vault.ErrUnreadable) {
		d.halt(ctx, c.rules.Name, fmt.Sprintf("the payload of number %s: %v", doc.Number, err))
	} else if err != nil {
		d.log.Warn("a payload could not be loaded, so its send is put off", "series", c.rules.Name, "uuid", doc.UUID, "error", err)
	}
	return payload, err == nil
}

func (d *dispatcher) dial(ctx context.Context, c *call, payload []byte) target.Answer {
	switch doc := c.result.Stamped; {
	case doc.Errand() == document.Send:
		return d.Target.Send(ctx, target.Document{
			Series: c.rules.Name, Issuer: c.rules.Issuer, Number: doc.Number, UUID: doc.UUID, IssueDate: doc.Date,
			ContentHash: hex.EncodeToString(doc.ContentHash), Payload: payload, Trace: target.Trace{CorrelationID: doc.CorrelationID},
		})
	case doc.Errand() == document.Revoke:
		return d.Target.Revoke(ctx, target.Revocation{UUID: doc.UUID, Number: doc.Number, Reason: doc.Revocation.Reason})
	case doc.AskNumber:
		return d.Target.Lookup(ctx, target.Query{Issuer: c.rules.Issuer, Number: doc.Number})
	default:
		return d.Target.Lookup(ctx, target.Query{Issuer: c.rules.Issuer, UUID: doc.UUID})
	}
}
