package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/test/torture/judge"
)

const (
	// sickTopUp is well over what the outage bound lets one series number, so that some stay queued.
	sickTopUp = 300
	// newDocuments are shared by the healthy series: too many to get through as trials behind an open breaker.
	newDocuments = 800
	// isolationLimit leaves time for what the faults left behind, such as a halt or a number that is not yet clear.
	isolationLimit = time.Minute
)

// checkIsolation gives every series new documents while one is still sick, and watches the others issue theirs.
func (t *torture) checkIsolation(ctx context.Context) (judge.Isolation, error) {
	isolation := judge.Isolation{Sick: sick, Limit: isolationLimit, Others: map[string]judge.Progress{}}
	_, err := t.producers.placeNew(ctx, []string{sick}, sickTopUp)
	if err != nil {
		return isolation, err
	}

	began := time.Now()
	waiting := t.series.healthy()
	each := newDocuments / len(waiting)
	keys, err := t.producers.placeNew(ctx, waiting, each)
	within(ctx, isolationLimit-time.Since(began), func() bool {
		waiting = slices.DeleteFunc(waiting, func(name string) bool {
			issued, err := t.countIssued(ctx, name, keys[name])
			if err != nil {
				return false
			}
			isolation.Others[name] = judge.Progress{Submitted: each, Issued: issued, Took: time.Since(began)}
			return issued == each
		})
		// Asking without a pause would take the cores from the work.
		return len(waiting) == 0 || !sleep(ctx, 250*time.Millisecond)
	})

	unread := await(ctx, "the sick series is read", func() error {
		s, err := t.anyNode().Series(ctx, sick)
		if err == nil {
			isolation.SickBacklog = int(s.Counts[client.Queued] + s.Counts[client.Sending] + s.Counts[client.Uncertain])
		}
		return err
	})
	return isolation, errors.Join(err, unread)
}

// placeNew submits orders to each series, in one batch, and returns their keys. They are judged like all others.
func (p *producers) placeNew(ctx context.Context, names []string, each int) (map[string][]string, error) {
	keys := map[string][]string{}
	var group errgroup.Group
	for _, name := range names {
		var orders []*order
		for i := range each {
			key := fmt.Sprintf("new-%s-%d", name, i)
			o := &order{series: name, key: key, priority: client.Normal, told: judge.Order{Key: key}}
			p.add(o)
			orders = append(orders, o)
			keys[name] = append(keys[name], key)
		}
		group.Go(func() error { return p.submitBatch(ctx, name, orders) })
	}
	return keys, group.Wait()
}

func (p *producers) submitBatch(ctx context.Context, name string, orders []*order) error {
	var submissions []client.Submission
	for _, o := range orders {
		submissions = append(submissions, o.submission())
	}
	var results []client.Result
	err := p.insist(ctx, "the batch for "+name, func(node *client.Client) (err error) {
		results, err = node.SubmitBatch(ctx, name, submissions)
		return err
	})
	if err != nil {
		return err
	}
	for i, result := range results {
		o := orders[i]
		if result.Error != nil {
			return fmt.Errorf("%s was refused: %w", o.key, result.Error)
		}
		o.update(func() {
			o.hear(result.Document)
			o.told.Acknowledged = true
			o.doneAt = time.Now()
		})
	}
	return nil
}

func (t *torture) countIssued(ctx context.Context, name string, keys []string) (issued int, err error) {
	documents, err := t.anyNode().GetMany(ctx, name, keys, 0)
	for _, d := range documents {
		if d.Status == client.Issued {
			issued++
		}
	}
	return issued, err
}
