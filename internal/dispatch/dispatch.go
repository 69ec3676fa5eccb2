// Package dispatch turns queued and due documents into calls, and the answers into changes. Its workers are three steps:
// poll finds work, reserve numbers documents and starts their calls, and record commits the results.
package dispatch

import (
	"context"
	"log/slog"

	"github.com/gapless/gapless/internal/outbound"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/telemetry"
	"github.com/gapless/gapless/internal/txn"
	"github.com/gapless/gapless/internal/worker"
)

// maxBatch bounds one transaction's documents, and so how long it holds its locks. maxSeries bounds its series.
const (
	maxBatch  = 1024
	maxSeries = 256
)

// Options configure a Dispatcher.
type Options struct {
	Store   *store.Store
	Runner  *txn.Runner
	Targets *outbound.Targets
	Env     worker.Env
	// Start runs a call, which outlives the step that stamped it.
	Start func(call func())
	// Found hears of each series in which a poll finds work, for the jobs outside this package. This node may lack its target.
	Found   func(*store.Work)
	Metrics *telemetry.Metrics
	Tracer  *telemetry.Tracer
	Log     *slog.Logger
}

// Dispatcher is one node's, for all targets.
type Dispatcher struct {
	targets   *outbound.Targets
	runner    *txn.Runner
	scheduler *scheduler
	poller    *poller
	reserver  *reserver
	recorder  *recorder
}

// New returns one that does nothing until its workers run.
func New(o Options) *Dispatcher {
	scheduler := newScheduler(o.Targets, o.Env, o.Log)
	recorder := newRecorder(o.Runner, scheduler, o.Env, o.Log)
	caller := &caller{
		store: o.Store, runner: o.Runner, scheduler: scheduler, recorder: recorder, env: o.Env, metrics: o.Metrics, tracer: o.Tracer, log: o.Log,
	}
	poller := newPoller(o, scheduler)
	o.Runner.Observe(scheduler.observe)
	o.Runner.Observe(poller.observe)
	return &Dispatcher{
		targets: o.Targets, runner: o.Runner, scheduler: scheduler, recorder: recorder,
		poller: poller, reserver: newReserver(o, scheduler, caller),
	}
}

// Workers are those that start calls.
func (d *Dispatcher) Workers() []worker.Worker {
	return []worker.Worker{
		{Name: "poll", Step: d.poller.step},
		{Name: "reserve", Step: d.reserver.step, Wake: d.scheduler.wake},
	}
}

// Recorder is the worker that must outlast the calls.
func (d *Dispatcher) Recorder() worker.Worker {
	return worker.Worker{Name: "record", Step: d.recorder.step, Wake: d.recorder.wake}
}

// Drain records the last results, once the recorder has stopped.
func (d *Dispatcher) Drain(ctx context.Context) { d.recorder.drain(ctx) }

// Breaker returns the state of the worse of a series' circuit breaker and its target's, and why that is not closed.
func (d *Dispatcher) Breaker(rules *series.Rules) (BreakerState, string) {
	status := d.scheduler.status(rules)
	return status.breaker, status.cause
}

// CallsFail reports whether further calls for the series are likely to be in vain.
func (d *Dispatcher) CallsFail(rules *series.Rules) bool { return d.scheduler.callsFail(rules) }

// Failures lists the first lookups that fail, which no stored document tells of.
func (d *Dispatcher) Failures() []store.Failure { return d.scheduler.failures() }
