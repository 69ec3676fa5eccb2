package events

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/gapless/gapless/internal/store"
)

const (
	// maxBlockedSubjects ends a pass early, which bounds its memory.
	maxBlockedSubjects = 100_000
	// maxBatchBytes bounds the payloads that are in memory at once.
	maxBatchBytes = 4 << 20
)

// subject is what an event is about. Its events are delivered one at a time, in order.
type subject struct{ series, name string }

// pass goes once through the events that were stored when it began. Stopping there is what keeps the order: an
// earlier event about the same subject as one of those was committed by then, so it cannot be passed over.
type pass struct {
	worker *worker
	sent   *sendLog
	// calls is the context of the sends.
	calls context.Context //nolint:containedctx // a pass lives within one call
	// blocked are the subjects with an event that has been deferred to a later pass.
	blocked map[subject]bool

	delivered, deferred int
	lastError           string
	// readTime is the time spent on reading pages.
	readTime time.Duration
}

func newPass(calls context.Context, w *worker) *pass {
	return &pass{worker: w, sent: w.sent, calls: calls, blocked: map[subject]bool{}}
}

func (p *pass) run(ctx context.Context) error {
	settings := p.worker.Settings
	var after, last int64
	for len(p.blocked) < maxBlockedSubjects {
		var page []*store.EventBatch
		var sizes map[int64]int
		err := p.worker.service.database.read(ctx, "", func(tx *store.Tx) error {
			defer func(began time.Time) { p.readTime += time.Since(began) }(time.Now())
			if err := p.checkLease(tx); err != nil {
				return err
			}
			if after == 0 {
				last = tx.Events().LastBatch(settings.Name)
			}
			if last > 0 {
				page = tx.Events().Batches(settings.Name, after, last)
			}
			if settings.Payload && len(page) > 0 {
				sizes = tx.Events().PayloadSizes(page)
			}
			return nil
		})
		if err != nil || len(page) == 0 {
			return err
		}
		deliverErr := p.deliverPage(ctx, page, sizes)
		pruneErr := p.prune(page)
		if err := errors.Join(deliverErr, pruneErr); err != nil {
			return err
		}
		after = page[len(page)-1].ID
		if after == last {
			break
		}
	}
	return nil
}

func (p *pass) checkLease(tx *store.Tx) error {
	lease := tx.Sinks().Lease(p.worker.Name, p.worker.service.options.NodeID)
	p.worker.lastError = lease.Error
	switch {
	case lease.Held:
		return nil
	case lease.Free:
		return errLeaseFree
	}
	return errLeaseElsewhere
}

// deliverPage sends the page batch by batch. sizes are those of payloads, by document.
func (p *pass) deliverPage(ctx context.Context, page []*store.EventBatch, sizes map[int64]int) error {
	for len(p.sent.results) > 0 {
		p.recordResult(<-p.sent.results)
	}
	waiting := p.undelivered(page)
	for {
		var batch []*delivery
		batch, waiting = p.nextBatch(waiting, sizes)
		if len(batch) == 0 {
			return nil
		}
		if err := p.deliverBatch(ctx, batch); err != nil {
			return err
		}
	}
}

func (p *pass) undelivered(page []*store.EventBatch) []*delivery {
	var waiting []*delivery
	for _, stored := range page {
		for i := range stored.Events {
			e := &stored.Events[i]
			if !p.sent.delivered[e.ID] {
				waiting = append(waiting, &delivery{event: e, subject: subject{e.Series, e.Subject}, at: stored.At})
			}
		}
	}
	return waiting
}

// nextBatch has no subject twice, and is empty only if nothing remains. It defers the events that cannot go in this pass.
func (p *pass) nextBatch(waiting []*delivery, sizes map[int64]int) (batch, remaining []*delivery) {
	inBatch := map[subject]bool{}
	bytes := 0
	remaining = slices.DeleteFunc(waiting, func(d *delivery) bool {
		mustWait := p.blocked[d.subject] || p.sent.inFlight[d.subject] || p.worker.retries.backingOff(d.subject)
		if mustWait {
			p.deferEvent(d)
			return true
		}
		full := len(batch) >= p.worker.sink.maxBatch() || bytes >= maxBatchBytes
		if full || inBatch[d.subject] {
			return false
		}
		batch = append(batch, d)
		inBatch[d.subject] = true
		bytes += sizes[d.event.Revision.DocumentID]
		return true
	})
	return batch, remaining
}

// deferEvent leaves an event to a later pass, and with it the later ones about its subject.
func (p *pass) deferEvent(d *delivery) {
	p.blocked[d.subject] = true
	p.deferred++
}

// prune deletes what has been delivered.
func (p *pass) prune(page []*store.EventBatch) error {
	var changed []*store.EventBatch
	var pruned []string
	for _, stored := range page {
		// A new slice, since a straggler may still point into the old one.
		var left []store.Event
		for _, e := range stored.Events {
			if p.sent.delivered[e.ID] {
				pruned = append(pruned, e.ID)
			} else {
				left = append(left, e)
			}
		}
		if len(left) < len(stored.Events) {
			changed = append(changed, &store.EventBatch{ID: stored.ID, At: stored.At, Events: left})
		}
	}
	if len(changed) == 0 {
		return nil
	}
	err := p.worker.service.database.write(func(tx *store.Tx) { tx.Events().SaveBatches(p.worker.Name, changed) })
	if err != nil {
		return err
	}
	for _, id := range pruned {
		delete(p.sent.delivered, id)
	}
	return nil
}
