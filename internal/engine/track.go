package engine

import (
	"cmp"
	"context"
	"time"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/nap"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/target"
)

const trackPage = 64

// runTracker follows issued documents on their way through GİB to the buyer.
func (d *dispatcher) runTracker(ctx context.Context) {
	for busy := false; busy || nap.For(ctx, min(d.Policy.Poll, time.Second)); {
		var names []string
		if busy = false; d.breaker.state() == closed {
			// The poll reports a database that fails.
			_ = d.read(ctx, "", func(tx *store.Tx) error { names = tx.SeriesWithDueWatches(d.name); return nil })
		}
		for _, name := range names {
			answered, err := d.track(ctx, name)
			if err != nil && ctx.Err() == nil {
				d.log.Warn("deliveries were not tracked", "series", name, "error", err)
			}
			busy = busy || err == nil && answered > trackPage/2
		}
	}
}

func (d *dispatcher) track(ctx context.Context, seriesName string) (answered int, err error) {
	var watched []*document.Document
	booking, err := d.change(ctx, seriesName, store.Register, func(tx *store.Tx, change *document.Change) error {
		var ids []int64
		for _, watch := range tx.DueWatches(trackPage) {
			change.Rewatch(watch)
			ids = append(ids, watch.DocumentID)
		}
		watched = tx.Documents(ids)
		return nil
	})
	if err != nil {
		return 0, err
	}
	deliveries, answers := make([]target.Delivery, len(watched)), make([]target.Answer, len(watched))
	d.inParallel(len(watched), func(i int) {
		answers[i] = d.callAside(ctx, seriesName, func(ctx context.Context) (answer target.Answer) {
			deliveries[i], answer = d.integrator.Track(ctx, queryFor(booking.Rules, watched[i]))
			return answer
		})
	})
	var ids []int64
	news := map[int64]target.Delivery{}
	for i, doc := range watched {
		ids = append(ids, doc.ID)
		if answers[i].Outcome == target.Stored {
			news[doc.ID] = deliveries[i]
		} else if ctx.Err() == nil {
			d.log.Warn("a delivery could not be tracked", "series", seriesName, "uuid", doc.UUID, "number", doc.Number,
				"outcome", answers[i].Outcome, "error", answers[i].Detail)
		}
	}
	if len(ids) == 0 {
		return 0, nil
	}
	_, err = d.change(ctx, seriesName, store.Register, func(tx *store.Tx, change *document.Change) error {
		notes := tx.Notes(ids...)
		for _, doc := range tx.Documents(ids) {
			// LookupError is no change, and so ends with a person too if it lasts.
			change.Deliver(doc, notes[doc.ID], cmp.Or(news[doc.ID], doc.Delivery))
		}
		return nil
	})
	return len(news), err
}

// Acknowledge records how a person has dealt with a failed delivery.
func (e *Engine) Acknowledge(ctx context.Context, a Action) (*View, error) {
	return e.actOn(ctx, a, true, func(tx *store.Tx, c *document.Change, d *document.Document) error {
		return c.Acknowledge(d, tx.Undelivered(d.ID), a.Act)
	})
}
