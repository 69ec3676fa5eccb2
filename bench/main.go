// Command bench measures gapless beside its alternatives, in one run and with full durability; see docs/benchmarks.md.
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
	"time"

	"github.com/gapless/gapless/internal/testenv"
)

// bench is what the parts share.
type bench struct {
	runs  int
	scale float64
	// only keeps to the contenders whose name contains it, and the first of each table.
	only string
	// profile is a file for perf's record of the last drain.
	profile string
	// random is what the soak's producer makes at random.
	random string

	folder, program string
	postgres        *testenv.Postgres
	target          *target
	payload         []byte
}

type part struct {
	name string
	run  func(*bench, context.Context)
}

var parts = []part{
	{"drain", (*bench).drain}, {"remote", (*bench).remoteDatabase}, {"path", (*bench).wholePath}, {"slow", (*bench).slowTarget},
	{"many", (*bench).manySeries}, {"sick", (*bench).sickSeries},
	{"idle", (*bench).idleLatency}, {"priority", (*bench).priority}, {"queue", (*bench).queueIntake}, {"claims", (*bench).claims},
	{"costs", (*bench).costs}, {"tenants", (*bench).tenants},
	{"memory", (*bench).memory}, {"overload", (*bench).overload}, {"million", (*bench).million}, {"history", (*bench).history},
	{"archive", (*bench).archive}, {"soak", (*bench).soak},
}

func main() {
	b := &bench{}
	var names []string
	for _, p := range parts {
		names = append(names, p.name)
	}
	flag.IntVar(&b.runs, "runs", 3, "runs of each contender, taken in turn")
	flag.Float64Var(&b.scale, "scale", 1, "multiplies every size and duration")
	flag.StringVar(&b.only, "only", "", "run only each table's first contender and those whose name contains this")
	flag.StringVar(&b.profile, "profile", "", "record gapless's last drain in this file, with perf")
	flag.StringVar(&b.random, "random", "", "in the soak, submit random keys or random uuids")
	settings := flag.String("postgres", "", "settings for PostgreSQL, as name=value with spaces between")
	flag.Parse()
	if b.scale <= 0 || b.runs < 1 || !slices.Contains([]string{"", "keys", "uuids"}, b.random) ||
		slices.ContainsFunc(flag.Args(), func(name string) bool { return !slices.Contains(names, name) }) {
		log.Fatalf("usage: bench [-runs N] [-scale X] [-only TEXT] [-profile FILE] [-postgres SETTINGS] [PART...], where a part is one of: %s", strings.Join(names, " "))
	}
	b.payload = fmt.Appendf(nil, `{"total":"118.00","note":%q}`, strings.Repeat("x", 996))
	b.target = startTarget()
	defer b.target.Close()
	b.folder = must(os.MkdirTemp("", "gapless-bench-"))
	defer os.RemoveAll(b.folder)
	b.program = must(testenv.Build("..", b.folder))
	// The stock settings have fsync, synchronous_commit and full_page_writes on.
	b.postgres = must(testenv.StartPostgres(strings.Fields(*settings)...))
	defer b.postgres.Remove()

	fmt.Printf("%d-byte payloads, %d cores, medians of %d runs.\n", len(b.payload), runtime.NumCPU(), b.runs)
	for _, p := range parts {
		if flag.NArg() == 0 || slices.Contains(flag.Args(), p.name) {
			p.run(b, context.Background())
		}
	}
}

// check ends the run, through the deferred clean-ups, since no figure is worth having after a failure.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// size scales a count.
func (b *bench) size(full int) int { return max(10, int(float64(full)*b.scale)) }

// until waits for a condition, which is checked often enough to time it by.
func until(what string, holds func() bool) {
	for deadline := time.Now().Add(20 * time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			check(fmt.Errorf("timed out waiting until %s", what))
		}
	}
}
