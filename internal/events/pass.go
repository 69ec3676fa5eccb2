package events

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/gapless/gapless/internal/nap"
	"github.com/gapless/gapless/internal/store"
)

// subject is what an event is about. Its events are delivered one at a time, in order.
type subject struct{ series, name string }

func subjectOf(e *store.Event) subject { return subject{e.Series, e.Subject} }

// pass goes once through the events that were stored when it began. Stopping there is what keeps the order: an
// earlier event about the same subject as one of those was committed by then, so it cannot be passed over.
type pass struct {
	*courier
	// blocked are the subjects with an event that has been left behind.
	blocked map[subject]bool

	delivered, left int
	// cause is the latest failure, and reading the time spent on the database.
	cause   string
	reading time.Duration
}

func (p *pass) run(ctx context.Context) error {
	var after, last int64
	for {
		var page []*store.Parcel
		began := time.Now()
		if err := p.read(ctx, "", func(tx *store.Tx) error {
			if after == 0 {
				last = tx.LastParcel(p.Name)
			}
			if last > 0 {
				page = tx.Parcels(p.Name, after, last)
			}
			return nil
		}); err != nil || len(page) == 0 {
			return err
		}
		p.reading += time.Since(began)
		done := map[string]bool{}
		if err := errors.Join(p.deliverPage(ctx, page, done), p.prune(ctx, page, done)); err != nil {
			return err
		}
		if after = page[len(page)-1].ID; after == last {
			return nil
		}
	}
}

// deliverPage sends waves in which no subject appears twice, and notes the ids of what has arrived in done.
func (p *pass) deliverPage(ctx context.Context, page []*store.Parcel, done map[string]bool) error {
	waiting, err := p.encode(ctx, page, func(e *store.Event) bool {
		if about := subjectOf(e); p.blocked[about] || p.resting(about) {
			p.blocked[about] = true
			p.left++
			return false
		}
		return true
	})
	for err == nil && len(waiting) > 0 {
		var wave []outgoing
		taken := map[subject]bool{}
		waiting = slices.DeleteFunc(waiting, func(e outgoing) bool {
			switch {
			case p.blocked[e.subject]:
				p.left++
			case len(wave) < p.sink.width() && !taken[e.subject]:
				wave, taken[e.subject] = append(wave, e), true
			default:
				return false
			}
			return true
		})
		if len(wave) > 0 {
			err = p.deliverWave(ctx, wave, done)
		}
	}
	return err
}

func (p *pass) deliverWave(ctx context.Context, wave []outgoing, done map[string]bool) error {
	failures := p.send(ctx, wave)
	arrived := 0
	for i, failed := range failures {
		if failed == nil {
			done[wave[i].id] = true
			p.succeeded(wave[i].subject)
			arrived++
		}
	}
	p.delivered += arrived
	var worst *failure
	for i, failed := range failures {
		if failed == nil {
			continue
		}
		p.blocked[wave[i].subject], p.cause = true, failed.cause
		p.left++
		p.heed(failed.retryAfter)
		if own := p.failed(wave[i].subject); !own && (worst == nil || failed.general) {
			worst = failed
		}
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case arrived > 0 || worst == nil:
		nap.For(ctx, time.Until(p.notBefore))
	case worst.general:
		return errors.New(worst.cause)
	default:
		// The fault may be these events' own, so the next try is of those behind them.
		p.setTrouble(p.cause)
		nap.For(ctx, p.rest())
	}
	return ctx.Err()
}

// prune deletes what has been delivered.
func (p *pass) prune(ctx context.Context, page []*store.Parcel, done map[string]bool) error {
	var changed []*store.Parcel
	for _, parcel := range page {
		before := len(parcel.Events)
		if parcel.Events = slices.DeleteFunc(parcel.Events, func(e store.Event) bool { return done[e.ID] }); len(parcel.Events) < before {
			changed = append(changed, parcel)
		}
	}
	if len(changed) == 0 {
		return nil
	}
	return p.store.Write(ctx, "", 0, func(tx *store.Tx) error { tx.SaveParcels(p.Name, changed); return nil })
}
