package main

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"time"
)

// soak submits at half the rate at which a node can take and issue documents at once, with a webhook.
func (b *bench) soak(ctx context.Context) {
	const windows, tick = 6, 20 * time.Millisecond
	s := setup{concurrency: 1024, webhook: true}
	b.target.reset()
	top := float64(b.size(50_000)) / b.timed(s, func(c cluster, ctx context.Context, documents int) time.Duration {
		began := time.Now()
		c.submit(ctx, load{series: series, count: documents, payload: b.payload})
		until("every event has arrived", func() bool { return b.target.events.Load() >= int64(documents) })
		return time.Since(began)
	})(ctx, b.size(50_000)).Seconds()
	perTick, ticks := max(1, int(top/2*tick.Seconds())), b.size(int(time.Hour/windows/tick))

	var seen waits
	b.target.reset()
	b.target.watch.Store(new(seen.watch))
	defer b.target.watch.Store(nil)
	rows := [][]any{{"median wait", "p99", "node's MiB", "live KiB", "events KiB", "WAL bytes a document", "cores stolen"}}
	b.withCluster(s, func(c cluster) {
		var requests sync.WaitGroup
		logged := func() int64 { return c.number(ctx, `SELECT (pg_current_wal_lsn() - '0/0')::bigint`) }
		began, stolenBefore, loggedBefore := time.Now(), stolen(), logged()
		for n := 1; n <= windows*ticks; n++ {
			// The schedule does not wait for answers, so a stall shows as waiting time.
			time.Sleep(time.Until(began.Add(time.Duration(n) * tick)))
			requests.Go(func() {
				c.submit(ctx, load{series: series, stem: fmt.Sprint(n), count: perTick, payload: stamped(b.payload)})
			})
			if n%ticks == 0 {
				times, lost := seen.take(), stolen()-stolenBefore
				stolenBefore += lost
				requests.Go(func() {
					wal := logged() - loggedBefore
					loggedBefore += wal
					rows = append(rows, []any{
						fmt.Sprint("until ", time.Since(began).Round(time.Second)), quantile(times, 0.5), quantile(times, 0.99), mebibytes(c.PID(), "VmRSS"),
						c.number(ctx, `SELECT pg_total_relation_size('live')`) >> 10, c.number(ctx, `SELECT pg_total_relation_size('events')`) >> 10,
						wal / int64(ticks*perTick), fmt.Sprintf("%.1f%%", 100*lost.Seconds()/tick.Seconds()/float64(ticks*runtime.NumCPU())),
					})
				})
			}
		}
		requests.Wait()
		until("every event has arrived", func() bool { return b.target.events.Load() >= int64(windows*ticks*perTick) })
		b.target.require(windows * ticks * perTick)
	})
	printTable(fmt.Sprintf("%.0f documents a second, of a top rate of %.0f", float64(perTick)/tick.Seconds(), top), rows...)
}
