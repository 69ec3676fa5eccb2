package main

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/gapless/gapless/client"
)

func (b *bench) drain(ctx context.Context) {
	few, many := b.size(4000), b.size(50_000)
	b.compare(ctx, "Draining one series",
		contender{"baseline", few, b.baseline(0)},
		contender{"River jobs", few, b.river(0)},
		contender{"DBOS workflows", few / 2, b.dbos(0)},
		contender{"gapless, concurrency 64", many, b.timed(setup{}, cluster.drainAll)},
		contender{"gapless, concurrency 1024", many, b.timed(setup{concurrency: 1024}, cluster.drainAll)},
		contender{"gapless, beside 1000 idle series", many, b.timed(setup{concurrency: 1024}, cluster.drainBesideIdleSeries)},
		contender{"gapless, 2 nodes", many, b.timed(setup{concurrency: 1024, nodes: 2}, cluster.drainAll)},
		contender{"gapless, 4 nodes", many, b.timed(setup{concurrency: 1024, nodes: 4}, cluster.drainAll)},
		contender{"gapless, SQLite", many, b.timed(setup{concurrency: 1024, sqlite: true}, cluster.drainAll)},
		contender{"the HTTP calls alone", many, b.callsAlone(peerWorkers)})
}

func (c cluster) drainBesideIdleSeries(ctx context.Context, documents int) time.Duration {
	const submitters = 8
	inParallel(ctx, submitters, c.size(1000), func(ctx context.Context, i int64) error {
		name := fmt.Sprint("idle", i)
		must(c.PutSeries(ctx, name, client.Settings{Target: sharedTarget, Issuer: name}))
		_, _, err := c.Submit(ctx, name, client.Submission{Key: "only", Payload: c.payload}, client.MaxWait)
		return err
	})
	c.target.reset()
	return c.drainAll(ctx, documents)
}

func (b *bench) remoteDatabase(ctx context.Context) {
	const roundTrip = time.Millisecond
	probe := b.newDatabase(roundTrip)
	measured := probe.roundTrip(ctx)
	probe.drop()
	few := b.size(600)
	b.compare(ctx, fmt.Sprintf("Draining, %.2f ms from the database", measured.Seconds()*1000),
		contender{"baseline", few, b.baseline(roundTrip)},
		contender{"River jobs", few, b.river(roundTrip)},
		contender{"DBOS workflows", few, b.dbos(roundTrip)},
		contender{"gapless, concurrency 1024", b.size(50_000), b.timed(setup{concurrency: 1024, roundTrip: roundTrip}, cluster.drainAll)})
}

func (b *bench) wholePath(ctx context.Context) {
	b.compare(ctx, "Single submissions in, webhook out",
		contender{"baseline", b.size(4000), b.baselinePath},
		contender{"gapless", b.size(20_000), b.timed(setup{concurrency: 1024, webhook: true}, func(c cluster, ctx context.Context, documents int) time.Duration {
			defer c.requireSoundRegister(ctx, series, documents)
			return b.submitSingly(ctx, c.URL+"/v1/series/"+series+"/documents", documents)
		})})
}

// submitSingly times from the first submission until the webhook has the last event.
func (b *bench) submitSingly(ctx context.Context, url string, documents int) time.Duration {
	const clients = 256
	began := time.Now()
	inParallel(ctx, clients, documents, func(ctx context.Context, i int64) error {
		status, err := b.target.post(ctx, url, fmt.Appendf(nil, `{"key":"order-%d","payload":%s}`, i, b.payload))
		if err == nil && status != http.StatusAccepted {
			err = fmt.Errorf("a submission got %d", status)
		}
		return err
	})
	until("every event has arrived", func() bool { return b.target.events.Load() >= int64(documents) })
	b.target.require(documents)
	return time.Since(began)
}

const slowCall = 200 * time.Millisecond

func (b *bench) slowTarget(ctx context.Context) {
	const senders = 1024
	// The first row is not measured: it is what the senders could do if they were never idle.
	ideal := func(_ context.Context, documents int) time.Duration {
		return time.Duration(documents) * slowCall / senders
	}
	b.target.slowly(slowCall, func() {
		b.compare(ctx, "A 200 ms target, 1024 senders",
			contender{"the limit", b.size(150_000), ideal},
			contender{"the HTTP calls alone", b.size(50_000), b.callsAlone(senders)},
			contender{"gapless", b.size(150_000), b.timed(setup{concurrency: senders}, cluster.drainAll)})
	})
}
