package dispatch

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/register"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/txn"
	"github.com/gapless/gapless/internal/worker"
)

// recorder is the step that commits the results of calls, for all series in one transaction. Repeating that is harmless,
// since each result is fenced by its call's id. Giving up is safe too: the documents come back at their deadlines.
type recorder struct {
	group     *txn.Group[[]*call]
	scheduler *scheduler
	env       worker.Env
	log       *slog.Logger
	wake      worker.Signal
	// outages counts the steps in a row that have met one.
	outages int

	mu      sync.Mutex
	pending []pendingResult
	// dueAt is when the first of them has waited long enough.
	dueAt time.Time
}

type pendingResult struct {
	*call
	notBefore time.Time
}

func newRecorder(runner *txn.Runner, scheduler *scheduler, env worker.Env, log *slog.Logger) *recorder {
	r := &recorder{scheduler: scheduler, env: env, log: log, wake: worker.NewSignal()}
	r.group = txn.NewGroup(runner, r.decide)
	return r
}

// add lets the result wait for others to join it.
func (r *recorder) add(c *call, wait time.Duration) {
	r.keep(pendingResult{call: c}, r.env.Now().Add(wait))
}

func (r *recorder) keep(result pendingResult, dueAt time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.pending) == 0 || dueAt.Before(r.dueAt) {
		r.dueAt = dueAt
		r.wake.Send()
	}
	r.pending = append(r.pending, result)
}

// take returns the next batch by series, or else how long it is until there is one.
func (r *recorder) take() (parts []*txn.Part[[]*call], wait time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := r.env.Now()
	if len(r.pending) == 0 {
		return nil, worker.Idle
	}
	if r.dueAt.After(now) {
		return nil, r.dueAt.Sub(now)
	}
	bySeries := map[string]*txn.Part[[]*call]{}
	var left []pendingResult
	for i, result := range r.pending {
		if i-len(left) >= 2*maxBatch || result.notBefore.After(now) {
			if len(left) == 0 || result.notBefore.Before(r.dueAt) {
				r.dueAt = result.notBefore
			}
			left = append(left, result)
			continue
		}
		part := bySeries[result.rules.Name]
		if part == nil {
			part = txn.NewPart[[]*call](result.rules.Name, store.Chain, nil)
			bySeries[result.rules.Name] = part
			parts = append(parts, part)
		}
		part.Value = append(part.Value, result.call)
	}
	r.pending = left
	return parts, 0
}

func (r *recorder) step(ctx context.Context) time.Duration {
	parts, wait := r.take()
	if len(parts) == 0 {
		return wait
	}
	r.group.Write(ctx, parts)
	var outage error
	for _, part := range parts {
		switch {
		case part.Err == nil:
			continue
		case errors.Is(part.Err, store.ErrUnavailable):
			outage = part.Err
		case !errors.Is(part.Err, store.ErrContention):
			r.log.Error("results were not recorded; their documents will be looked up", "series", part.Series, "error", part.Err)
			continue
		}
		again := r.env.Now().Add(part.Wait)
		for _, c := range part.Value {
			r.keep(pendingResult{c, again}, again)
		}
	}
	if outage == nil {
		r.outages = 0
		return 0
	}
	if r.outages == 0 {
		r.log.Warn("results wait for the database", "error", outage)
	}
	r.outages++
	return 0
}

// outagesWhenStopping bounds how long a node that is stopping waits for its database.
const outagesWhenStopping = 3

func (r *recorder) drain(ctx context.Context) {
	r.outages = 0
	deadline := r.env.Now().Add(store.LongWait)
	for wait := r.step(ctx); wait != worker.Idle; wait = r.step(ctx) {
		if r.outages >= outagesWhenStopping || wait > 0 && r.env.Now().After(deadline) {
			r.log.Error("results were not recorded; their documents will be looked up")
			return
		}
		r.env.Sleep(ctx, wait)
	}
}

func (r *recorder) decide(parts []*txn.Part[[]*call]) {
	alone := make([]store.Later[bool], len(parts))
	for i, part := range parts {
		if slices.ContainsFunc(part.Value, failedSend) {
			alone[i] = part.Tx.Queue().Alone()
		}
	}
	current := currentDocuments(parts)
	for i, part := range parts {
		change := part.Change
		change.Entries = make([]register.Entry, 0, len(part.Value))
		change.SucceededAt = part.Tx.LastSuccess
		for _, c := range part.Value {
			if c.result.Succeeded() && c.result.Began.After(change.SucceededAt) {
				change.SucceededAt = c.result.Began
			}
		}
		for _, c := range part.Value {
			result := c.result
			if failedSend(c) {
				result.OtherSuccess = result.CountsAgainst(change.SucceededAt, r.scheduler.status(c.rules).lastSuccess, alone[i]())
			}
			// After a restore the id may be unused, or another document's.
			switch d := current[result.Stamped.ID]; {
			case d == nil || !part.Tx.Documents().HasUUID(d, result.Stamped.UUID):
			case d.Partial:
				change.RecordForArchived(d, result)
			default:
				change.Record(d, result)
			}
		}
	}
}

func failedSend(c *call) bool {
	return c.result.Stamped.NextCall() == document.Send && !c.result.Succeeded()
}

// currentDocuments loads only those that have moved on. One that still waits for its call is as it was stamped.
func currentDocuments(parts []*txn.Part[[]*call]) map[int64]*document.Document {
	var stamped []*document.Document
	var ids []int64
	for _, part := range parts {
		for _, c := range part.Value {
			stamped = append(stamped, c.result.Stamped)
			ids = append(ids, c.result.Stamped.ID)
		}
	}
	tx := parts[0].Tx
	callIDs := tx.Queue().CallIDs(ids)
	current := make(map[int64]*document.Document, len(ids))
	var moved []int64
	for _, d := range stamped {
		if callIDs[d.ID] == d.CallID {
			current[d.ID] = new(*d)
		} else {
			moved = append(moved, d.ID)
		}
	}
	for _, d := range tx.Documents().ByIDs(moved) {
		current[d.ID] = d
	}
	return current
}
