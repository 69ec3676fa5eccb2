package engine

import (
	"context"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/target"
)

// call is one stamped call, which holds a sender.
type call struct {
	rules    *series.Rules
	result   document.Result
	payload  []byte
	deadline time.Time
	ordinary bool
}

// launch starts the calls that a committed change stamped, and returns how many. They outlive ctx.
func (d *dispatcher) launch(ctx context.Context, change *document.Change, began time.Time, fresh bool) int {
	var calls []*call
	var sends []*document.Document
	for _, doc := range change.Documents {
		if doc.Call == 0 {
			continue
		}
		c := &call{
			rules: change.Rules, result: document.Result{Stamped: doc, Began: change.Now},
			deadline: began.Add(d.Policy.Timeout), ordinary: !fresh || doc.Priority != document.Interactive,
		}
		if calls = append(calls, c); c.ordinary {
			d.ordinaryCalls.Add(1)
		}
		if doc.Errand() == document.Send {
			sends = append(sends, doc)
		}
	}
	if len(calls) == 0 {
		return 0
	}
	d.calls.Go(func() {
		ctx := context.WithoutCancel(ctx)
		payloads := d.loadPayloads(ctx, change.Rules.Name, sends, calls[0].deadline)
		for _, c := range calls {
			c.payload = payloads[c.result.Stamped.ID]
			d.calls.Go(func() { d.perform(ctx, c) })
		}
	})
	return len(calls)
}

// loadPayloads runs after the commit, so that no lock is held while the bytes travel.
func (d *dispatcher) loadPayloads(ctx context.Context, seriesName string, sends []*document.Document, deadline time.Time) map[int64][]byte {
	if len(sends) == 0 {
		return nil
	}
	timely, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	payloads, err := d.store.Payloads(timely, seriesName, sends)
	if err != nil {
		d.log.Warn("payloads could not be loaded; their sends are put off", "series", seriesName, "error", err)
		return nil
	}
	for _, doc := range sends {
		if payloads[doc.ID] == nil {
			d.halt(ctx, seriesName, fmt.Sprintf("the stored payload of number %s does not open: it was changed, or its key is missing from the keyring", doc.Number))
			break
		}
	}
	return payloads
}

func (d *dispatcher) perform(ctx context.Context, c *call) {
	doc, now := c.result.Stamped, time.Now()
	c.result.Skipped = !now.Before(c.deadline) || now.Before(*d.quietUntil.Load()) || doc.Errand() == document.Send && c.payload == nil
	if !c.result.Skipped {
		timely, cancel := context.WithDeadline(ctx, c.deadline)
		c.result.Answer = d.dial(timely, c)
		cancel()
		d.heed(ctx, c.rules.Name, c.result.Answer)
		if d.breaker.report(doc, c.result.Answer) {
			d.trials.reset()
		}
		if outcome := c.result.Answer.Outcome; outcome == target.NoAnswer || outcome == target.NotTaken {
			d.log.Warn("call failed", "series", c.rules.Name, "uuid", doc.UUID, "number", doc.Number, "status", doc.Status,
				"correlation_id", doc.CorrelationID, "error", c.result.Answer.Detail)
		}
	}
	d.recorder.add(c.rules.Name, c.result)
	if c.ordinary {
		d.ordinaryCalls.Add(-1)
	}
	d.releaseSenders(1)
	d.wake()
}

func (d *dispatcher) dial(ctx context.Context, c *call) target.Answer {
	switch doc := c.result.Stamped; {
	case doc.Errand() == document.Send:
		return d.Target.Send(ctx, target.Document{
			Series: c.rules.Name, Issuer: c.rules.Issuer, Number: doc.Number, UUID: doc.UUID, IssueDate: doc.Date,
			ContentHash: hex.EncodeToString(doc.ContentHash), Payload: c.payload, CorrelationID: doc.CorrelationID,
		})
	case doc.Errand() == document.Revoke:
		return d.Target.Revoke(ctx, target.Revocation{UUID: doc.UUID, Number: doc.Number, Reason: doc.Revocation.Reason})
	case doc.AskNumber:
		return d.Target.Lookup(ctx, target.Query{Issuer: c.rules.Issuer, Number: doc.Number})
	default:
		return d.Target.Lookup(ctx, target.Query{Issuer: c.rules.Issuer, UUID: doc.UUID})
	}
}
