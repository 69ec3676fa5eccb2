package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gapless/gapless/client"
)

// done returns the acknowledged orders that have not been read back yet.
func (p *producers) done() []*order {
	return p.which(func(o *order) bool { return !o.doneAt.IsZero() && o.told.Acknowledged && !o.stored })
}

// notSafeAt returns the orders that a standby which was cut off at a moment may lack.
func (p *producers) notSafeAt(cutOff time.Time) []*order {
	// No read shows that a cancel has left the queue, so they get a margin.
	margin := cutOff.Add(-3 * time.Second)
	return p.which(func(o *order) bool {
		return o.doneAt.IsZero() || o.doneAt.After(margin) || o.told.Acknowledged && !o.stored
	})
}

func (p *producers) which(wanted func(*order) bool) (orders []*order) {
	for _, o := range p.all() {
		o.update(func() {
			if wanted(o) {
				orders = append(orders, o)
			}
		})
	}
	return orders
}

// confirmStored reads orders back, and names one that is missing.
func (p *producers) confirmStored(ctx context.Context, orders []*order) (missing error) {
	bySeries := map[string][]*order{}
	for _, o := range orders {
		o.update(func() {
			if !o.stored {
				bySeries[o.series] = append(bySeries[o.series], o)
			}
		})
	}
	for name, orders := range bySeries {
		for page := range slices.Chunk(orders, client.MaxPageSize) {
			var keys []string
			for _, o := range page {
				keys = append(keys, o.key)
			}
			found, err := p.anyNode().GetMany(ctx, name, keys, 0)
			if err != nil {
				return err
			}
			for _, o := range page {
				if len(found) == 0 || found[0].Key != o.key {
					missing = fmt.Errorf("%s is not stored", o.key)
					continue
				}
				o.update(func() { o.hear(&found[0]); o.stored = true })
				found = found[1:]
			}
		}
	}
	return missing
}

// replay submits orders again, by the routes that they first took.
func (p *producers) replay(ctx context.Context, orders []*order) error {
	var group errgroup.Group
	for _, o := range orders {
		o.update(func() { o.told.Replays++; o.stored = false })
		group.Go(func() error { return p.submit(ctx, o) })
	}
	return group.Wait()
}

func (p *producers) repeatCancels(ctx context.Context, orders []*order) error {
	var group errgroup.Group
	for _, o := range orders {
		if o.cancel {
			group.Go(func() error { return p.cancelByHTTP(ctx, o) })
		}
	}
	return group.Wait()
}
