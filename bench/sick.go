package main

import (
	"context"
	"log"
	"math"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/testenv"
)

// sickIssuer also names its series.
const sickIssuer = "sick"

// resumeAndLock is one message, so that the locks follow the commit before a node can act on it.
const resumeAndLock = `BEGIN; ` + resumeAll + `; COMMIT; BEGIN;
	SELECT 1 FROM series WHERE name = '` + sickIssuer + `' FOR UPDATE;
	SELECT 1 FROM heads WHERE series_id = (SELECT id FROM series WHERE name = '` + sickIssuer + `') FOR UPDATE`

// neighbour is the sick series beside the healthy one. The zero value is none.
type neighbour struct {
	backlog int
	// status answers its sends. With 0, they hang.
	status int
	// locked means that another client holds its rows.
	locked bool
}

func (b *bench) sickSeries(ctx context.Context) {
	documents, backlog := b.size(50_000), b.size(10_000)
	beside := func(sick neighbour) func(context.Context, int) time.Duration {
		return b.timed(setup{}, func(c cluster, ctx context.Context, documents int) time.Duration {
			return c.drainBeside(ctx, sick, documents)
		})
	}
	b.compare(ctx, "A healthy series",
		contender{"alone", documents, beside(neighbour{})},
		contender{"beside one answered 402", documents, beside(neighbour{backlog: backlog, status: http.StatusPaymentRequired})},
		contender{"beside one answered 500", documents, beside(neighbour{backlog: backlog, status: http.StatusInternalServerError})},
		contender{"beside one whose sends hang", documents, beside(neighbour{backlog: backlog})},
		contender{"beside one whose rows are locked", documents, beside(neighbour{backlog: backlog, locked: true})})
}

// drainBeside times the healthy series. If that stalls, it returns how long all would take at the rate so far.
func (c cluster) drainBeside(ctx context.Context, sick neighbour, documents int) (elapsed time.Duration) {
	healthy := c.createIssuers(ctx, 1, 0)
	must(c.PutSeries(ctx, sickIssuer, client.Settings{Target: sharedTarget, Issuer: sickIssuer}))
	check(testenv.Exec(c.direct, pauseAll))
	c.submit(ctx, load{series: sickIssuer, count: sick.backlog, payload: c.payload})
	c.submit(ctx, load{series: healthy[0], count: documents, payload: c.payload})
	c.checkpoint()
	sickSends, release := c.target.sicken(sick.status)
	defer release()

	// Closing starter frees its locks.
	starter := must(pgx.Connect(ctx, c.direct))
	defer starter.Close(ctx)
	watcher := must(pgx.Connect(ctx, c.direct))
	defer watcher.Close(ctx)
	start := resumeAll
	if sick.locked {
		start = resumeAndLock
	}
	limit := max(3*time.Second, time.Duration(c.scale*float64(time.Minute)))
	c.profiled(ctx, func() {
		must(starter.Exec(ctx, start))
		began := time.Now()
		until("all is issued", func() bool { return c.hasIssued(ctx, watcher, documents) || time.Since(began) > limit })
		elapsed = time.Since(began)
	})
	if sick.backlog > 0 {
		log.Printf("the sick series made %d sends", sickSends.Load())
	}
	issued := registerEntries(ctx, watcher)
	if issued >= documents {
		c.requireSoundIssuers(ctx, healthy, documents)
		return elapsed
	}
	log.Printf("STALLED: %d of %d documents were issued in %s", issued, documents, limit)
	if issued == 0 {
		return math.MaxInt64
	}
	return time.Duration(float64(elapsed) * float64(documents) / float64(issued))
}

// sicken answers the sends of sickIssuer with a status, and counts them. With 0 they hang until release, after which
// they fail at once, so that a node can stop.
func (t *target) sicken(status int) (sends *atomic.Int64, release func()) {
	sends = new(atomic.Int64)
	released := make(chan struct{})
	t.sickness.Store(new(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sends.Add(1)
		if status != 0 {
			w.WriteHeader(status)
			return
		}
		select {
		case <-r.Context().Done():
		case <-released:
		}
		w.WriteHeader(http.StatusGatewayTimeout)
	})))
	return sends, func() { close(released) }
}
