package dispatch

import (
	"context"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/outbound"
	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/txn"
	"github.com/gapless/gapless/internal/worker"
)

const (
	// PollInterval is how soon a node notices other nodes' work, and calls that have come due.
	PollInterval = 50 * time.Millisecond
	// Polls that are slow, as with very many series that have work, take a tenth of the time at most, and come once a second at least.
	pollRest     = 9
	slowestPolls = time.Second
	// While this node commits nothing, polls come less often the more series have parked documents. The pause is at most a
	// quarter of the quiet time, so a retry is little late.
	pausePerSeries = 5 * time.Millisecond
	longestPause   = 10 * time.Second
)

// poller is the step that finds the work which this node was not told about, and expires attempts.
type poller struct {
	runner    *txn.Runner
	targets   *outbound.Targets
	scheduler *scheduler
	expiries  *txn.Group[struct{}]
	found     func(*store.Work)
	env       worker.Env
	log       *slog.Logger
	failing   bool

	// committed is set by each commit of this node. The rest is the step's own.
	committed            atomic.Bool
	quietSince, polledAt time.Time
	visited              int
	targetChanges        int64
}

func newPoller(o Options, scheduler *scheduler) *poller {
	return &poller{
		runner: o.Runner, targets: o.Targets, scheduler: scheduler, expiries: txn.NewGroup(o.Runner, expire), found: o.Found, env: o.Env, log: o.Log,
	}
}

func (p *poller) step(ctx context.Context) time.Duration {
	began := p.env.Now()
	if p.pauses(began) {
		return PollInterval
	}
	p.polledAt = began
	found, err := p.poll(ctx)
	switch {
	case ctx.Err() != nil:
	case err != nil && !p.failing:
		p.log.Error("the database is failing; work continues when it is available again", "error", err)
	case err == nil && p.failing:
		p.log.Info("the database is back")
	}
	p.failing = err != nil
	if p.failing {
		return txn.OutageWait
	}
	wait := min(max(PollInterval, pollRest*p.env.Now().Sub(began)), slowestPolls)
	p.handOn(ctx, found)
	return wait
}

func (p *poller) observe(change *protocol.Change) {
	if len(change.Documents) > 0 || change.SeriesChanged {
		p.committed.Store(true)
	}
}

func (p *poller) pauses(now time.Time) bool {
	if changes := p.targets.Changes(); p.committed.Swap(false) || changes != p.targetChanges {
		p.targetChanges = changes
		p.quietSince = now
	}
	pause := min(time.Duration(p.visited)*pausePerSeries, now.Sub(p.quietSince)/4, longestPause)
	return pause > PollInterval && now.Sub(p.polledAt) < pause
}

func (p *poller) poll(ctx context.Context) (found []*store.Work, err error) {
	moved := false
	err = p.runner.Read(ctx, "", func(tx *store.Tx) error {
		found, p.visited = tx.Catalog().WithWork()
		moved = tx.Lineage.Moved()
		return nil
	})
	if err == nil && moved {
		return nil, p.runner.CheckLineage(ctx)
	}
	return found, err
}

func (p *poller) handOn(ctx context.Context, found []*store.Work) {
	p.scheduler.found(found)
	var expired []*txn.Part[struct{}]
	for _, work := range found {
		p.found(work)
		if work.Expired && p.targets.Get(work.Target) != nil {
			expired = append(expired, txn.NewPart(work.Series, store.Chain, struct{}{}))
		}
	}
	// The next poll finds again what fails here.
	for parts := range slices.Chunk(expired, maxSeries) {
		p.expiries.Write(ctx, parts)
	}
}

// expire makes uncertain the attempts whose node has not recorded them in time.
func expire(parts []*txn.Part[struct{}]) {
	expired := make([]store.Later[[]*document.Document], len(parts))
	for i, part := range parts {
		expired[i] = part.Tx.Queue().Expired()
	}
	for i, part := range parts {
		for _, d := range expired[i]() {
			part.Change.Expire(d)
		}
	}
}
