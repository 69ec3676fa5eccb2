package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gapless/gapless/client"
)

func (b *bench) memory(ctx context.Context) {
	b.target.reset()
	b.withCluster(setup{}, func(c cluster) {
		c.queueUp(ctx, load{series: series, count: b.size(1_000_000), payload: b.payload})
		queueing := mebibytes(c.PID(), "VmHWM")
		must(c.Resume(ctx, series))
		until("a tenth is sent", func() bool { return b.target.count() >= b.size(1_000_000)/10 })
		printTable("A node with 1,000,000 documents queued", []any{"peak MiB"},
			[]any{"while they arrive", queueing}, []any{"and while the first tenth is issued", mebibytes(c.PID(), "VmHWM")})
	})
	rows := [][]any{{"bytes"}}
	for _, sqlite := range []bool{false, true} {
		b.target.reset()
		b.withCluster(setup{sqlite: sqlite, concurrency: 1024}, func(c cluster) {
			rows = append(rows, []any{databaseName(sqlite), c.bytesForEach(ctx, b.size(50_000))})
		})
	}
	printTable("Stored for each issued document", rows...)
}

func (c cluster) bytesForEach(ctx context.Context, documents int) int64 {
	size := func() int64 {
		if c.direct != "" {
			// The live table only lends its room.
			return c.number(ctx, `SELECT pg_database_size(current_database()) - pg_total_relation_size('live')`)
		}
		check(c.Stop(syscall.SIGTERM)) // which empties the WAL
		defer func() { check(c.Start()) }()
		return must(os.Stat(filepath.Join(c.folder, "gapless-data", "gapless.db"))).Size()
	}
	before := size()
	c.drainAll(ctx, documents)
	return (size() - before) / int64(documents)
}

// fill gives a series a long history, of small documents.
func (c cluster) fill(ctx context.Context, name string, documents int) {
	const step = 100_000 // so that few are live at any time
	for done := 0; done < documents; done += step {
		c.submit(ctx, load{series: name, stem: fmt.Sprint(done), count: min(step, documents-done), payload: []byte(`{}`)})
		until("they are issued", func() bool {
			time.Sleep(100 * time.Millisecond)
			return c.issued(ctx, name) == min(done+step, documents)
		})
	}
}

// million times the console's pages, and then an audit and each export, each on a fresh node.
func (b *bench) million(ctx context.Context) {
	documents := b.size(1_000_000)
	rows := [][]any{{"", "seconds", "node's peak MiB"}}
	for _, sqlite := range []bool{false, true} {
		b.withCluster(setup{sqlite: sqlite}, func(c cluster) {
			must(c.PutSeries(ctx, "past", client.Settings{})) // a local series is the quickest to fill
			c.fill(ctx, "past", documents)
			c.consolePages(ctx, databaseName(sqlite), documents)
			for _, task := range []string{"audit", "jsonl", "csv", "xlsx"} {
				c.restart()
				began := time.Now()
				if task == "audit" {
					c.requireSoundRegister(ctx, "past", documents)
				} else {
					check(c.Export(ctx, "past", task, io.Discard))
				}
				rows = append(rows, []any{databaseName(sqlite), task, fmt.Sprintf("%.1f", time.Since(began).Seconds()), mebibytes(c.PID(), "VmHWM")})
			}
		})
	}
	printTable("A register of 1,000,000 numbers", rows...)
}

// history drains a series that has the finished documents itself, since most indexes lead with the series.
func (b *bench) history(ctx context.Context) {
	for _, sqlite := range []bool{false, true} {
		s, issued := setup{sqlite: sqlite, concurrency: 1024}, b.size(5_000_000)
		b.target.reset()
		b.withCluster(s, func(old cluster) {
			old.fill(ctx, series, issued)
			b.compare(ctx, "Draining after 5,000,000 finished documents, "+databaseName(sqlite),
				contender{"an empty database", b.size(50_000), b.timed(s, cluster.drainAll)},
				contender{"the full one", b.size(50_000), func(ctx context.Context, documents int) time.Duration {
					issued += documents
					return old.drainMore(ctx, issued-documents, documents)
				}})
			old.requireSoundRegister(ctx, series, issued)
		})
	}
}
