package events

import (
	"context"
	"errors"
	"time"

	"github.com/gapless/gapless/internal/backoff"
	"github.com/gapless/gapless/internal/sleep"
	"github.com/gapless/gapless/internal/store"
)

const (
	// leasedElsewhereWait is how long a sink that another node delivers to is left alone.
	leasedElsewhereWait = 500 * time.Millisecond
	// backoffPerSink stretches the waits where many sinks are down, so that all of them together cost little.
	backoffPerSink = 20 * time.Millisecond
)

var (
	errLeaseFree      = errors.New("no running node has the sink's lease")
	errLeaseElsewhere = errors.New("another node has the sink's lease")
)

// worker delivers to one sink until nothing is left, if this node has its lease or can take it.
type worker struct {
	*entry
	service *Service
	encoder encoder
	retries *retrySchedule
	sent    *sendLog
	// lastError is why the latest pass left events behind, as it is stored.
	lastError string
	// rests counts those since an event last arrived.
	rests int

	// retired ends when the sink's settings change.
	retired context.Context //nolint:containedctx // it is the worker's lifetime
	retire  context.CancelFunc
	// woken means that events have come since the worker began. The service's mutex guards it.
	woken bool
}

func newWorker(s *Service, e *entry) *worker {
	w := &worker{
		entry: e, service: s, retries: newRetrySchedule(maxFailingSubjects), sent: newSendLog(e.sink.maxBatch()),
		encoder: encoder{database: s.database, withPayloads: e.Payload, fieldKeys: s.options.FieldKeys, log: s.options.Log},
	}
	w.retired, w.retire = context.WithCancel(context.Background())
	return w
}

// deliver makes pass after pass. New settings end its waits, but not its calls.
func (w *worker) deliver(calls context.Context) {
	ctx, cancel := context.WithCancel(calls)
	defer cancel()
	defer context.AfterFunc(w.retired, cancel)()
	for more := true; more && ctx.Err() == nil; {
		more = w.makePass(ctx, newPass(calls, w))
	}
	last := newPass(calls, w)
	for len(w.sent.inFlight) > 0 {
		last.recordResult(<-w.sent.results)
	}
}

// makePass waits as long as the pass calls for, and reports whether another is needed.
func (w *worker) makePass(ctx context.Context, p *pass) (more bool) {
	err := p.run(ctx)
	switch {
	case ctx.Err() != nil:
		return false
	case errors.Is(err, errLeaseFree):
		return w.service.database.write(func(tx *store.Tx) { tx.Sinks().TakeLease(w.Name, w.service.options.NodeID) }) == nil
	case errors.Is(err, errLeaseElsewhere):
		sleep.For(ctx, leasedElsewhereWait)
		return false
	case err != nil:
		w.setLastError(err.Error())
		w.backOff(ctx)
		return true
	case p.lastError != "" || p.deferred == 0:
		w.setLastError(p.lastError)
	}
	if p.deferred > 0 {
		// Every pass reads what is left again, so they take a tenth of the time at most.
		w.rest(ctx, max(pollInterval, 9*p.readTime))
	}
	return p.deferred > 0 || p.delivered > 0
}

func (w *worker) backOff(ctx context.Context) { w.rest(ctx, w.retries.nextSinkBackoff()) }

// rest waits the longer, the more other workers do, once the sink has failed several times.
func (w *worker) rest(ctx context.Context, wait time.Duration) {
	others := w.service.down.Add(1) - 1
	defer w.service.down.Add(-1)
	w.rests++
	sleep.For(ctx, max(wait, min(time.Duration(others)*backoffPerSink, backoff.Exponential(minBackoff, maxSubjectBackoff, w.rests))))
}

// setLastError stores and logs a change.
func (w *worker) setLastError(cause string) {
	before, log := w.lastError, w.service.options.Log
	if cause == before || w.service.database.write(func(tx *store.Tx) { tx.Sinks().SaveError(w.Name, cause) }) != nil {
		return
	}
	w.lastError = cause
	switch {
	case before == "":
		log.Warn("events cannot be delivered; they are kept and tried again", "sink", w.Name, "error", cause)
	case cause == "":
		log.Info("events are delivered again", "sink", w.Name)
	}
}
