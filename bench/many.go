package main

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/testenv"
)

// One statement starts every series at the same moment. A request for each would be timed with the work.
const (
	pauseAll  = `UPDATE series SET state = 'paused', reason = 'paused by the benchmark'`
	resumeAll = `UPDATE series SET state = 'active', reason = ''`
)

// setUpWorkers is how many requests are open at once while setting up.
const setUpWorkers = 8

// issuerName names an issuer, its one series, and its target if it has its own.
func issuerName(index int) string { return fmt.Sprint("issuer", index) }

func (b *bench) manySeries(ctx context.Context) {
	const roundTrip, senders = time.Millisecond, 256
	probe := b.newDatabase(roundTrip)
	measured := probe.roundTrip(ctx)
	probe.drop()
	issuers := b.size(1000)
	documents := 10 * issuers
	over := func(issuers, ownTargets int) func(context.Context, int) time.Duration {
		s := setup{concurrency: senders, roundTrip: roundTrip, ownTargets: ownTargets}
		return b.timed(s, func(c cluster, ctx context.Context, documents int) time.Duration {
			c.bypass.Store(true)
			return c.drainIssuers(ctx, c.createIssuers(ctx, issuers, ownTargets), documents/issuers)
		})
	}
	b.compare(ctx, fmt.Sprintf("%d documents, %.2f ms from the database", documents, measured.Seconds()*1000),
		contender{"one series", documents, over(1, 0)},
		contender{fmt.Sprintf("%d series, one target", issuers), documents, over(issuers, 0)},
		contender{fmt.Sprintf("%d series, a target each", issuers), documents, over(issuers, issuers)})
	b.writeTransactions(ctx)
}

// createIssuers makes a series for each, and returns the names. The first ownTargets of them share no target.
func (c cluster) createIssuers(ctx context.Context, count, ownTargets int) []string {
	names := make([]string, count)
	inParallel(ctx, setUpWorkers, count, func(ctx context.Context, n int64) error {
		index := int(n) - 1
		name := issuerName(index)
		names[index] = name
		settings := client.Settings{Target: sharedTarget, Issuer: name}
		if index < ownTargets {
			settings.Target = name
		}
		_, err := c.PutSeries(ctx, name, settings)
		return err
	})
	return names
}

// drainIssuers times from the moment that the series may run until all is recorded as issued.
func (c cluster) drainIssuers(ctx context.Context, names []string, each int) (elapsed time.Duration) {
	check(testenv.Exec(c.direct, pauseAll))
	inParallel(ctx, setUpWorkers, len(names), func(ctx context.Context, n int64) error {
		c.submit(ctx, load{series: names[n-1], count: each, payload: c.payload})
		return nil
	})
	c.checkpoint()
	conn := must(pgx.Connect(ctx, c.direct))
	defer conn.Close(ctx)
	c.bypass.Store(false)
	c.profiled(ctx, func() {
		must(conn.Exec(ctx, resumeAll))
		began := time.Now()
		until("all is issued", func() bool { return c.hasIssued(ctx, conn, each*len(names)) })
		elapsed = time.Since(began)
	})
	c.requireSoundIssuers(ctx, names, each)
	return elapsed
}

// hasIssued asks the database only once the target has everything, so that watching costs next to nothing.
func (c cluster) hasIssued(ctx context.Context, conn *pgx.Conn, documents int) bool {
	return c.target.count() >= documents && registerEntries(ctx, conn) >= documents
}

// registerEntries counts over all series.
func registerEntries(ctx context.Context, conn *pgx.Conn) (entries int) {
	check(conn.QueryRow(ctx, `SELECT sum(seq)::bigint FROM heads`).Scan(&entries))
	return entries
}

// requireSoundIssuers checks every number at the target, and audits about five series.
func (c cluster) requireSoundIssuers(ctx context.Context, names []string, each int) {
	c.target.requireRuns(names, 1, each)
	for i := 0; i < len(names); i += max(1, len(names)/5) {
		c.requireSoundRegister(ctx, names[i], each)
	}
}

// writeTransactions shows how well single submissions share commits, from intake to the register.
func (b *bench) writeTransactions(ctx context.Context) {
	most := b.size(200)
	documents := 5 * most
	rows := [][]any{{"write transactions", "× first"}}
	var first int64
	for _, issuers := range []int{1, most} {
		b.target.reset()
		b.withCluster(setup{}, func(c cluster) {
			count := c.countTransactions(ctx, c.createIssuers(ctx, issuers, 0), documents/issuers)
			if issuers == 1 {
				first = count
			}
			rows = append(rows, []any{fmt.Sprint(issuers, " series"), count, fmt.Sprintf("%.2f", float64(count)/float64(first))})
		})
	}
	printTable(fmt.Sprint(documents, " single submissions"), rows...)
}

func (c cluster) countTransactions(ctx context.Context, names []string, each int) int64 {
	const clients = 64
	// Only a transaction that writes or locks a row takes an id, and this query takes none.
	const nextID = `SELECT pg_snapshot_xmax(pg_current_snapshot())::text::bigint`
	conn := must(pgx.Connect(ctx, c.direct))
	defer conn.Close(ctx)
	documents := each * len(names)
	before := c.number(ctx, nextID)
	inParallel(ctx, clients, documents, func(ctx context.Context, n int64) error {
		url := c.URL + "/v1/series/" + names[int(n)%len(names)] + "/documents"
		status, err := c.target.post(ctx, url, fmt.Appendf(nil, `{"key":"order-%d","payload":%s}`, n, c.payload))
		if err == nil && status != http.StatusAccepted {
			return fmt.Errorf("a submission got %d", status)
		}
		return err
	})
	until("all is issued", func() bool { return c.hasIssued(ctx, conn, documents) })
	after := c.number(ctx, nextID)
	c.requireSoundIssuers(ctx, names, each)
	return after - before
}
