package main

import (
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	_ "modernc.org/sqlite"

	"github.com/gapless/gapless/client"
)

func daysAgo(days int) string { return time.Now().UTC().AddDate(0, 0, -days).Format(time.DateOnly) }

// archive moves a million documents to a folder: nine tenths on an idle node, and the rest beside a drain.
func (b *bench) archive(ctx context.Context) {
	const past, steps = "past", 10
	step := b.size(1_000_000) / steps
	// Random letters compress less than a real invoice does.
	note := make([]byte, 996)
	for i := range note {
		note[i] = 'a' + rand.N[byte](26)
	}
	payload := fmt.Appendf(nil, `{"total":"118.00","note":%q}`, note)
	rows := [][]any{{"archived a second", "peak MiB at 10%", "at 90%", "drain beside it", "bytes left", "read, median", "p99"}}
	for _, sqlite := range []bool{false, true} {
		if !strings.Contains(databaseName(sqlite), b.only) {
			continue
		}
		b.target.reset()
		b.withCluster(setup{sqlite: sqlite, more: `archive: {url: "file://archive"}`}, func(c cluster) {
			must(c.PutSeries(ctx, past, client.Settings{BackdateDays: steps}))
			for i := range steps {
				c.submit(ctx, load{series: past, stem: fmt.Sprint(i), count: step, payload: payload, date: daysAgo(steps - i)})
				until("they are issued", func() bool {
					time.Sleep(100 * time.Millisecond)
					return c.issued(ctx, past) == (i+1)*step
				})
			}
			c.restart()
			began := time.Now()
			must(c.Archive(ctx, past, daysAgo(steps-1)))
			early := mebibytes(c.PID(), "VmHWM")
			must(c.Archive(ctx, past, daysAgo(1)))
			rate, late := float64((steps-1)*step)/time.Since(began).Seconds(), mebibytes(c.PID(), "VmHWM")
			pace := c.paceBesideArchiving(ctx, past, step/2)
			times := make([]time.Duration, 1000)
			for i := range times {
				began := time.Now()
				must(c.Payload(ctx, past, fmt.Sprint(rand.IntN(steps), "-", 1+rand.IntN(step))))
				times[i] = time.Since(began)
			}
			rows = append(rows, []any{
				databaseName(sqlite), int(rate), early, late, fmt.Sprintf("%.0f%%", 100*pace), c.bytesLeft(ctx) / int64(steps*step),
				quantile(times, 0.5), quantile(times, 0.99),
			})
			c.requireSoundRegister(ctx, past, steps*step)
		})
	}
	printTable("Archiving 1,000,000 documents", rows...)
}

func (c cluster) restart() {
	check(c.Stop(syscall.SIGTERM))
	check(c.Start())
}

// paceBesideArchiving compares a drain during the last run with those before and after it.
func (c cluster) paceBesideArchiving(ctx context.Context, past string, documents int) float64 {
	before := c.drainFresh(ctx, 0, documents, func() {})
	var archiving sync.WaitGroup
	beside := c.drainFresh(ctx, documents, documents, func() { archiving.Go(func() { must(c.Archive(ctx, past, daysAgo(0))) }) })
	archiving.Wait()
	after := c.drainFresh(ctx, 2*documents, documents, func() {})
	return (before + after).Seconds() / 2 / beside.Seconds()
}

func (c cluster) drainFresh(ctx context.Context, before, documents int, atStart func()) time.Duration {
	c.queueUp(ctx, load{series: series, stem: fmt.Sprint("order", before), count: documents, payload: c.payload})
	atStart()
	began := time.Now()
	must(c.Resume(ctx, series))
	until("all is issued", func() bool { return c.target.count() >= before+documents })
	return time.Since(began)
}

// bytesLeft is the size of the archive's tables and indexes as they have grown. It demands that the series has no other rows.
func (c cluster) bytesLeft(ctx context.Context) int64 {
	size, count := `SELECT pg_total_relation_size('archived') + pg_total_relation_size('archived_numbers') + pg_total_relation_size('segments')`, c.number
	if c.direct == "" {
		size = `SELECT sum(pgsize) FROM dbstat WHERE name LIKE '%archived%' OR name LIKE '%segments%'`
		count = func(ctx context.Context, query string) (number int64) {
			db := must(sql.Open("sqlite", filepath.Join(c.folder, "gapless-data", "gapless.db")))
			defer db.Close()
			check(db.QueryRowContext(ctx, query).Scan(&number))
			return number
		}
	}
	const ofPast = ` WHERE series_id = (SELECT id FROM series WHERE name = 'past'))`
	if left := count(ctx, `SELECT (SELECT count(*) FROM documents`+ofPast+` + (SELECT count(*) FROM numbers`+ofPast+` + (SELECT count(*) FROM register`+ofPast); left > 0 {
		check(fmt.Errorf("%d rows were not archived", left))
	}
	return count(ctx, size)
}
