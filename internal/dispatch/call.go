package dispatch

import (
	"context"
	"encoding/hex"
	"fmt"
	"log/slog"
	"time"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/format"
	"github.com/gapless/gapless/internal/outbound"
	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/telemetry"
	"github.com/gapless/gapless/internal/txn"
	"github.com/gapless/gapless/internal/worker"
)

type callKind int

const (
	// documentCall is a send, a lookup or a revocation that is stamped on its document.
	documentCall callKind = iota
	firstLookupCall
	probeCall
)

// call is one that a committed turn has granted. It holds a sender.
type call struct {
	kind     callKind
	series   *seriesState
	rules    *series.Rules
	wave     *wave
	deadline time.Time
	// ordinary means that it is not new interactive work.
	ordinary bool
	result   protocol.Result
	// former names the target that has the document, if the series has left it. Its answers say nothing about the present one.
	former string

	// query is that of the other kinds. next and passed belong to a first lookup, and trial to a probe.
	query  target.Query
	next   series.Slot
	passed bool
	trial  *trial
}

func (c *call) failed() bool { return c.result.Skipped || c.result.Answer.Failed() }

// gotThrough reports whether an answer shows that sends arrive: it is no lookup's, or finds that an uncertain one did.
func (c *call) gotThrough() bool {
	d := c.result.Stamped
	return d != nil && (d.NextCall() != document.LookUp || d.Status == document.Uncertain && c.result.Answer.Outcome == target.Stored)
}

// caller makes calls. No lock or transaction is open during one.
type caller struct {
	store     *store.Store
	runner    *txn.Runner
	scheduler *scheduler
	recorder  *recorder
	env       worker.Env
	metrics   *telemetry.Metrics
	tracer    *telemetry.Tracer
	log       *slog.Logger
}

func (r *caller) perform(ctx context.Context, c *call) {
	t := c.series.target.Target
	timely, cancel := r.env.WithTimeout(ctx, c.deadline.Sub(r.env.Now()))
	defer cancel()
	content, loaded := r.contentFor(timely, c)
	now := r.env.Now()
	c.result.Skipped = !loaded || !now.Before(c.deadline) || now.Before(t.QuietUntil())
	switch {
	case c.result.Skipped:
	case c.kind == documentCall:
		c.result.Answer = r.callObserved(timely, c, content)
	default:
		c.query.Issuer = c.rules.Issuer
		c.query.Kinds = c.rules.KindsOf(c.query.Number)
		c.result.Answer = t.Contain(func() target.Answer { return t.Client.Lookup(timely, c.query) })
	}
	if c.former == "" {
		t.ObeyRetryAfter(ctx, c.result.Answer)
	}
	if c.kind == firstLookupCall && !c.failed() {
		c.passed = c.result.Answer.Outcome != target.Stored || r.isOurs(ctx, c.rules.Name, c.result.Answer.Record)
	}
	wait := r.scheduler.callEnded(c)
	if c.kind == documentCall {
		r.recorder.add(c, wait)
	}
}

// contentFor reports whether the call can be made.
func (r *caller) contentFor(ctx context.Context, c *call) (store.Content, bool) {
	d := c.result.Stamped
	if d == nil || d.NextCall() != document.Send {
		return store.Content{}, true
	}
	content, loaded := r.store.LoadedContent(c.rules.Name, d)
	if loaded {
		return content, true
	}
	err := r.runner.Read(ctx, c.rules.Name, func(tx *store.Tx) (err error) {
		content, err = tx.Documents().Content(d)
		return err
	})
	if err != nil {
		r.log.Warn("a payload could not be loaded, so it will be sent later", "series", c.rules.Name, "uuid", d.UUID, "error", err)
	}
	return content, err == nil
}

// isOurs reports whether our rows have the record, which another node may have sent meanwhile. If not, it halts.
func (r *caller) isOurs(ctx context.Context, seriesName string, record target.Record) bool {
	change, err := r.runner.Change(ctx, seriesName, store.Numbering|store.Chain, func(tx *store.Tx, change *protocol.Change) error {
		if !tx.Numbers().Has(record.Number, record.UUID) {
			change.HaltDiverged(fmt.Sprintf("the target already has the next number, %s, under UUID %s: the number was used outside gapless, or the database went back to an earlier state",
				record.Number, record.UUID))
		}
		return nil
	})
	return err == nil && change.Finding == ""
}

func (r *caller) callObserved(ctx context.Context, c *call, content store.Content) target.Answer {
	d, t, began := c.result.Stamped, c.series.target, r.env.Now()
	kind := string(d.NextCall())
	span := r.tracer.StartCall(d.Traceparent, telemetry.Call{
		Kind: kind, Series: c.rules.Name, Target: t.Name, Number: d.Number, UUID: d.UUID, CorrelationID: d.CorrelationID,
	})
	trace := target.Trace{CorrelationID: d.CorrelationID, Traceparent: span.Traceparent}
	var answer target.Answer
	if c.former == "" {
		answer = t.Contain(func() target.Answer { return callFor(ctx, t.Client, c.rules, d, content, trace) })
	} else {
		answer = r.callFormer(ctx, c, content, trace)
	}
	span.End(string(answer.Outcome), answer.Outcome != target.Stored && answer.Outcome != target.Absent)
	r.metrics.Calls.WithLabelValues(r.metrics.SeriesLabels.Of(c.rules.Name), r.metrics.TargetLabels.Of(t.Name), kind, string(answer.Outcome)).
		Observe(r.env.Now().Sub(began).Seconds())
	if answer.Failed() {
		r.log.Warn("call failed", "series", c.rules.Name, "uuid", d.UUID, "number", d.Number, "status", d.Status,
			"correlation_id", d.CorrelationID, "traceparent", d.Traceparent, "error", answer.Detail)
	}
	return answer
}

// callFormer keeps within the former target's own concurrency and rate.
func (r *caller) callFormer(ctx context.Context, c *call, content store.Content, trace target.Trace) target.Answer {
	d, former := c.result.Stamped, r.scheduler.all.Get(c.former)
	switch gone := former == nil || former.Local(); {
	case former == nil && !r.scheduler.all.IsGone(ctx, c.former):
		return target.Answer{Outcome: target.NotTaken, Detail: outbound.Lacking(c.former)}
	case gone && d.NextCall() == document.LookUp:
		return target.Answer{Outcome: target.Forgotten, Detail: outbound.Gone(c.former)}
	case gone:
		return target.Answer{Outcome: target.Refused, Detail: outbound.Gone(c.former)}
	}
	return former.Call(ctx, func(ctx context.Context) target.Answer {
		// The wait for a sender may have been long.
		if !r.env.Now().Before(c.deadline) {
			return target.Answer{Outcome: target.NotTaken, Detail: "target " + c.former + " had no sender free in time"}
		}
		return callFor(ctx, former.Client, c.rules, d, content, trace)
	})
}

func callFor(ctx context.Context, client target.Target, rules *series.Rules, d *document.Document, content store.Content, trace target.Trace) target.Answer {
	switch {
	case d.NextCall() == document.Send:
		return send(ctx, client, rules, d, content, trace)
	case d.NextCall() == document.Revoke:
		return client.Revoke(ctx, target.Revocation{UUID: d.UUID, Number: d.Number, Reason: d.Revocation.Reason, Kind: d.KindIn(rules)})
	case d.LookUpByNumber:
		return client.Lookup(ctx, target.Query{Issuer: rules.Issuer, Number: d.Number, Kinds: d.Query(rules).Kinds})
	default:
		return client.Lookup(ctx, d.Query(rules))
	}
}

func send(ctx context.Context, client target.Target, rules *series.Rules, d *document.Document, content store.Content, trace target.Trace) target.Answer {
	outgoing := target.Document{
		Series: rules.Name, Issuer: rules.Issuer, Number: d.Number, UUID: d.UUID, IssueDate: d.Date,
		ContentHash: hex.EncodeToString(d.ContentHash), Payload: content.Payload, Trace: trace,
	}
	var err error
	if file, ok := format.FileOf(rules); ok {
		outgoing.Content, outgoing.Route, err = file.Stamp(content.Form, d.Number, d.Date, d.IssueTime)
	}
	// Only reconcile gives a number to a document that is erased or not prepared.
	if err != nil || content.Payload == nil {
		return target.Answer{Outcome: target.Refused, Detail: "nothing was sent, because its content was erased or lost in a restore; amend it"}
	}
	return client.Send(ctx, outgoing)
}
