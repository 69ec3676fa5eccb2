// Command bench drains one series with the one-row-lock baseline and with gapless, against one target in one run.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/gapless/gapless/internal/testenv"
)

// bench is what the contenders share.
type bench struct {
	folder, program string
	postgres        *testenv.Postgres
	target          *target
	payload         []byte
}

type contender struct {
	name      string
	documents int
	// drain queues the documents, and returns how long it then took until all were recorded as issued.
	drain func(ctx context.Context, documents int) (time.Duration, error)
	rates []float64
}

func main() {
	documents := flag.Int("documents", 50_000, "documents in a run; the baseline, being slow, gets a tenth")
	runs := flag.Int("runs", 3, "runs of each contender, taken in turn")
	only := flag.String("only", "", "run only the baseline and the contenders whose name contains this")
	audit := flag.Bool("audit", false, "measure audits and exports of that many documents, instead of draining")
	flag.Parse()
	if *documents < 10 || *runs < 1 {
		log.Fatal("-documents must be at least 10, and -runs at least 1")
	}
	if err := withBench(func(b *bench) error {
		if *audit {
			return b.compareAudits(context.Background(), *documents)
		}
		return b.compareDrains(context.Background(), *documents, *runs, *only)
	}); err != nil {
		log.Fatal(err)
	}
}

func withBench(use func(*bench) error) (err error) {
	b := &bench{target: startTarget(), payload: fmt.Appendf(nil, `{"total":"118.00","note":%q}`, strings.Repeat("x", 996))}
	defer b.target.Close()
	if b.folder, err = os.MkdirTemp("", "gapless-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.folder)
	if b.program, err = testenv.Build("..", b.folder); err != nil {
		return err
	}
	// Stock settings: fsync, synchronous_commit and full_page_writes are on.
	if b.postgres, err = testenv.StartPostgres(); err != nil {
		return err
	}
	defer b.postgres.Remove()
	return use(b)
}

func (b *bench) compareDrains(ctx context.Context, documents, runs int, only string) error {
	baseline := &contender{name: "baseline, PostgreSQL", documents: documents / 10, drain: b.drainBaseline}
	contenders := slices.DeleteFunc([]*contender{
		baseline,
		{name: "gapless, PostgreSQL, concurrency 64", documents: documents, drain: b.gapless(setup{postgres: true, concurrency: 64})},
		{name: "gapless, PostgreSQL, concurrency 256", documents: documents, drain: b.gapless(setup{postgres: true, concurrency: 256})},
		{name: "gapless, PostgreSQL, concurrency 1024", documents: documents, drain: b.gapless(setup{postgres: true, concurrency: 1024})},
		{name: "the same, beside 1000 idle series", documents: documents, drain: b.gapless(setup{postgres: true, concurrency: 1024, idleSeries: 1000})},
		{name: "gapless, SQLite, concurrency 1024", documents: documents, drain: b.gapless(setup{concurrency: 1024})},
		{name: "the HTTP calls alone", documents: documents, drain: b.callsAlone},
	}, func(c *contender) bool { return c != baseline && !strings.Contains(c.name, only) })
	for range runs {
		for _, c := range contenders {
			if err := b.measure(ctx, c); err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
		}
	}
	fmt.Printf("One series, %d-byte payloads, %d cores, median of %d runs.\n\n", len(b.payload), runtime.NumCPU(), runs)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\tdocuments/s\t× baseline\tslowest\tfastest")
	for _, c := range contenders {
		fmt.Fprintf(table, "%s\t%.0f\t%.1f\t%.0f\t%.0f\n", c.name, median(c.rates), median(c.rates)/median(baseline.rates), slices.Min(c.rates), slices.Max(c.rates))
	}
	return table.Flush()
}

func (b *bench) measure(ctx context.Context, c *contender) error {
	b.target.reset()
	elapsed, err := c.drain(ctx, c.documents)
	if err != nil {
		return err
	}
	c.rates = append(c.rates, float64(c.documents)/elapsed.Seconds())
	log.Printf("%s: %.0f a second", c.name, c.rates[len(c.rates)-1])
	return b.target.check(c.documents)
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}
