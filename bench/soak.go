package main

import (
	"context"
	"fmt"
	"log"
	"runtime"
	"sync"
	"time"
)

// soakRate keeps two cores busy, but not full. It is fixed, so that runs can be compared.
const soakRate = 1500

// soak submits at a steady rate for an hour, with a webhook.
func (b *bench) soak(ctx context.Context) {
	const windows, tick = 6, 20 * time.Millisecond
	s := setup{concurrency: 1024, webhook: true}
	perTick, ticks := int(soakRate*tick.Seconds()), b.size(int(time.Hour/windows/tick))

	var seen waits
	b.target.reset()
	b.target.watch.Store(new(seen.watch))
	defer b.target.watch.Store(nil)
	rows := [][]any{{"median wait", "p99", "node's MiB", "live KiB", "events KiB", "WAL bytes a document", "pages read for 1,000", "database MiB", "cores stolen"}}
	b.withCluster(s, func(c cluster) {
		var requests sync.WaitGroup
		logged := func() int64 { return c.number(ctx, `SELECT (pg_current_wal_lsn() - '0/0')::bigint`) }
		began, stolenBefore, loggedBefore := time.Now(), stolen(), logged()
		var readBefore int64
		for n := 1; n <= windows*ticks; n++ {
			// The schedule does not wait for answers, so a stall shows as waiting time.
			time.Sleep(time.Until(began.Add(time.Duration(n) * tick)))
			requests.Go(func() {
				c.submit(ctx, load{series: series, stem: fmt.Sprint(n), count: perTick, payload: stamped(b.payload), random: b.random})
			})
			if n%ticks == 0 {
				times, lost := seen.take(), stolen()-stolenBefore
				stolenBefore += lost
				requests.Go(func() {
					wal := logged() - loggedBefore
					loggedBefore += wal
					pages := c.number(ctx, `SELECT blks_read FROM pg_stat_database WHERE datname = current_database()`) - readBefore
					readBefore += pages
					rows = append(rows, []any{
						fmt.Sprint("until ", time.Since(began).Round(time.Second)), quantile(times, 0.5), quantile(times, 0.99), mebibytes(c.PID(), "VmRSS"),
						c.number(ctx, `SELECT pg_total_relation_size('live')`) >> 10, c.number(ctx, `SELECT pg_total_relation_size('events')`) >> 10,
						wal / int64(ticks*perTick), 1000 * pages / int64(ticks*perTick), c.number(ctx, `SELECT pg_database_size(current_database())`) >> 20,
						fmt.Sprintf("%.1f%%", 100*lost.Seconds()/tick.Seconds()/float64(ticks*runtime.NumCPU())),
					})
					log.Println(rows[len(rows)-1]...)
				})
			}
		}
		requests.Wait()
		until("every event has arrived", func() bool { return b.target.events.Load() >= int64(windows*ticks*perTick) })
		b.target.require(windows * ticks * perTick)
	})
	printTable(fmt.Sprint(soakRate, " documents a second"), rows...)
}
