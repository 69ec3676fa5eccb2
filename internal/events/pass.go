package events

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/gapless/gapless/internal/store"
)

// subject is what an event is about. Its events are delivered one at a time, in order.
type subject struct{ series, name string }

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
	for len(p.blocked) < maxRemembered {
		var page []*store.Parcel
		var sizes map[int64]int
		began := time.Now()
		if err := p.read(ctx, "", func(tx *store.Tx) error {
			if after == 0 {
				last = tx.LastParcel(p.Name)
			}
			if last > 0 {
				page = tx.Parcels(p.Name, after, last)
			}
			if p.Payload && len(page) > 0 {
				sizes = tx.PayloadSizes(page)
			}
			return nil
		}); err != nil || len(page) == 0 {
			return err
		}
		p.reading += time.Since(began)
		if err := errors.Join(p.deliverPage(ctx, page, sizes), p.prune(ctx, page)); err != nil {
			return err
		}
		if after = page[len(page)-1].ID; after == last {
			break
		}
	}
	return nil
}

// maxWaveBytes bounds the payloads that are in memory at once.
const maxWaveBytes = 4 << 20

// deliverPage sends waves in which no subject appears twice. sizes are those of payloads, by document.
func (p *pass) deliverPage(ctx context.Context, page []*store.Parcel, sizes map[int64]int) (err error) {
	for len(p.results) > 0 {
		p.absorb(<-p.results)
	}
	var waiting []*outgoing
	for _, parcel := range page {
		for i := range parcel.Events {
			e := &outgoing{Event: &parcel.Events[i], at: parcel.At}
			if e.subject = (subject{e.Series, e.Subject}); !p.arrived[e.ID] {
				waiting = append(waiting, e)
			}
		}
	}
	for err == nil && len(waiting) > 0 {
		var wave []*outgoing
		taken, bytes := map[subject]bool{}, 0
		waiting = slices.DeleteFunc(waiting, func(e *outgoing) bool {
			switch {
			case p.blocked[e.subject] || p.flying[e.subject] || p.resting(e.subject):
				p.leave(e)
			case len(wave) < p.sink.width() && bytes < maxWaveBytes && !taken[e.subject]:
				wave, taken[e.subject], bytes = append(wave, e), true, bytes+sizes[e.Revision.DocumentID]
			default:
				return false
			}
			return true
		})
		if len(wave) > 0 {
			err = p.deliverWave(ctx, wave)
		}
	}
	return err
}

func (p *pass) leave(e *outgoing) {
	p.blocked[e.subject] = true
	p.left++
}

// prune deletes what has been delivered.
func (p *pass) prune(ctx context.Context, page []*store.Parcel) error {
	var changed []*store.Parcel
	var gone []string
	for _, parcel := range page {
		// A new slice, since a straggler may still point into the old one.
		var left []store.Event
		for _, e := range parcel.Events {
			if p.arrived[e.ID] {
				gone = append(gone, e.ID)
			} else {
				left = append(left, e)
			}
		}
		if len(left) < len(parcel.Events) {
			changed = append(changed, &store.Parcel{ID: parcel.ID, At: parcel.At, Events: left})
		}
	}
	if len(changed) == 0 {
		return nil
	}
	err := p.store.Write(ctx, "", 0, func(tx *store.Tx) error { tx.SaveParcels(p.Name, changed); return nil })
	for i := 0; err == nil && i < len(gone); i++ {
		delete(p.arrived, gone[i])
	}
	return err
}
