package engine

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"time"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/telemetry"
	"github.com/gapless/gapless/internal/ubltr"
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
func (d *dispatcher) launch(ctx context.Context, change *document.Change, began time.Time, fresh bool, outcome progress) []*call {
	var calls []*call
	for _, doc := range change.Documents {
		if doc.CallID != 0 {
			calls = append(calls, &call{
				rules: change.Rules, result: document.Result{Stamped: doc, Began: change.Now},
				deadline: began.Add(d.Policy.Timeout), ordinary: !fresh || doc.Priority != document.Interactive,
			})
		}
	}
	ctx, together := context.WithoutCancel(ctx), newWave(len(calls), outcome == unfinished)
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
	content, ready := d.contentFor(timely, c)
	now := time.Now()
	if c.result.Skipped = !ready || !now.Before(c.deadline) || now.Before(*d.quietUntil.Load()); !c.result.Skipped {
		c.result.Answer = d.dialObserved(timely, c, content)
		d.heed(ctx, c.rules.Name, c.result.Answer)
		if d.breaker.report(doc, c.result.Answer) {
			d.trials.reset()
		}
		if outcome := c.result.Answer.Outcome; outcome == target.NoAnswer || outcome == target.NotTaken {
			d.log.Warn("call failed", "series", c.rules.Name, "uuid", doc.UUID, "number", doc.Number, "status", doc.Status,
				"correlation_id", doc.CorrelationID, "traceparent", doc.Traceparent, "error", c.result.Answer.Detail)
		}
	}
	d.recorder.Add(c.rules.Name, c)
	if c.ordinary {
		d.ordinaryCalls.Add(-1)
	}
	d.releaseSenders(1)
	c.wave.callEnded(doc.NextCall() == document.Send && c.result.Answer.Outcome == target.Stored, &d.fast)
	d.wake()
}

// contentFor reports whether the call can be made.
func (d *dispatcher) contentFor(ctx context.Context, c *call) (store.Content, bool) {
	doc := c.result.Stamped
	if doc.NextCall() != document.Send {
		return store.Content{}, true
	}
	content, err := d.store.Content(ctx, c.rules.Name, doc)
	if errors.Is(err, vault.ErrUnreadable) {
		d.halt(ctx, c.rules.Name, fmt.Sprintf("the payload of number %s: %v", doc.Number, err))
	} else if err != nil {
		d.log.Warn("a payload could not be loaded, so its send is put off", "series", c.rules.Name, "uuid", doc.UUID, "error", err)
	}
	return content, err == nil
}

func (d *dispatcher) dialObserved(ctx context.Context, c *call, content store.Content) target.Answer {
	doc, began := c.result.Stamped, time.Now()
	errand := [...]string{document.Send: "send", document.LookUp: "lookup", document.Revoke: "revoke"}[doc.NextCall()]
	span := d.tracer.Start(errand, telemetry.Client, doc.Traceparent,
		"gapless.series", c.rules.Name, "gapless.target", d.name, "gapless.number", doc.Number, "gapless.uuid", doc.UUID, "gapless.correlation_id", doc.CorrelationID)
	answer := d.dial(ctx, c, content, target.Trace{CorrelationID: doc.CorrelationID, Traceparent: span.Traceparent})
	span.End(string(answer.Outcome), answer.Outcome != target.Stored && answer.Outcome != target.Absent)
	d.metrics.Calls.WithLabelValues(c.rules.Name, d.name, errand, string(answer.Outcome)).Observe(time.Since(began).Seconds())
	return answer
}

func (d *dispatcher) dial(ctx context.Context, c *call, content store.Content, trace target.Trace) target.Answer {
	switch doc := c.result.Stamped; {
	case doc.NextCall() == document.Send:
		return d.sendDocument(ctx, c.rules, doc, content, trace)
	case doc.NextCall() == document.Revoke:
		return d.Target.Revoke(ctx, target.Revocation{
			UUID: doc.UUID, Number: doc.Number, Reason: doc.Revocation.Reason, Kind: doc.KindIn(c.rules),
		})
	case doc.LookUpByNumber:
		return d.Target.Lookup(ctx, target.Query{Issuer: c.rules.Issuer, Number: doc.Number, Kinds: queryFor(c.rules, doc).Kinds})
	default:
		return d.Target.Lookup(ctx, queryFor(c.rules, doc))
	}
}

// queryFor asks for a numbered document by its UUID.
func queryFor(rules *series.Rules, doc *document.Document) target.Query {
	query := target.Query{Issuer: rules.Issuer, UUID: doc.UUID, Kinds: rules.Kinds()}
	if kind := doc.KindIn(rules); kind != "" {
		query.Kinds = []ubltr.Kind{kind}
	}
	return query
}

func (d *dispatcher) sendDocument(ctx context.Context, rules *series.Rules, doc *document.Document, content store.Content, trace target.Trace) target.Answer {
	outgoing := target.Document{
		Series: rules.Name, Issuer: rules.Issuer, Number: doc.Number, UUID: doc.UUID, IssueDate: doc.Date,
		ContentHash: hex.EncodeToString(doc.ContentHash), Payload: content.Payload, Trace: trace,
	}
	var err error
	if rules.Turkish() {
		outgoing.Content, outgoing.Route, err = doc.XML(content.Form)
	}
	// Only reconcile gives a number to a document that is erased or not prepared.
	if err != nil || content.Payload == nil {
		return target.Answer{Outcome: target.Refused, Detail: "nothing was sent, since its content was erased or lost in a restore; amend it"}
	}
	answer := d.Target.Send(ctx, outgoing)
	if answer.Outcome == target.Refused && doc.Summary != nil {
		d.directory.forget(rules, doc.Summary.BuyerTaxID) // the buyer's registration may have changed
	}
	return answer
}
