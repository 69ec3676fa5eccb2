// Command torture drives real nodes through faults, and judges them by the target's ledger. See docs/torture.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/gapless/gapless/internal/testenv"
)

// root is the product's module, seen from this one.
const root = "../.."

type options struct {
	seed uint64
	plan
	// logs is a folder for the nodes' logs, or empty to delete them.
	logs string
}

func main() {
	log.SetFlags(log.Ltime)
	log.SetOutput(os.Stdout)
	o := options{plan: shortPlan}
	flag.Uint64Var(&o.seed, "seed", rand.Uint64N(1e9), "picks the documents, the target's answers and the order of faults")
	flag.StringVar(&o.logs, "logs", "", "keep the nodes' logs in this `folder`, given by its absolute path")
	long := flag.Bool("long", false, "make the long run")
	documents := flag.Int("documents", 200_000, "with -long, keep the faults up until the target has this many documents")
	faults := flag.Int("faults", 500, "with -long, go on until this many process and network faults have taken effect")
	teeth := flag.Bool("teeth", false, "make the short run on builds that each lack a rule, and demand that it fails")
	flag.Parse()
	sized := false
	flag.Visit(func(f *flag.Flag) { sized = sized || f.Name == "documents" || f.Name == "faults" })
	if *long && *teeth || sized && !*long || flag.NArg() > 0 || o.logs != "" && !filepath.IsAbs(o.logs) {
		flag.Usage()
		os.Exit(2)
	}
	if *long {
		o.plan = longPlan(*documents, *faults)
	}
	do := proveSound
	if *teeth {
		do = proveTeeth
	}

	log.Printf("seed %d", o.seed)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := do(ctx, o)
	if stop(); err != nil {
		log.Fatalf("FAILED with seed %d: %v", o.seed, err)
	}
	log.Printf("PASSED with seed %d", o.seed)
}

func proveSound(ctx context.Context, o options) error {
	r, err := buildAndRun(ctx, o)
	if r == nil {
		return err
	}
	r.print()
	if len(r.violations) > 0 {
		return errors.Join(err, fmt.Errorf("%d violations", len(r.violations)))
	} else if missed := r.tally.missed(); err == nil && len(missed) > 0 {
		return fmt.Errorf("these faults never took effect: %q", missed)
	}
	return err
}

// buildAndRun returns a report if there was evidence to judge, even if an error cut the run short.
func buildAndRun(ctx context.Context, o options, buildFlags ...string) (*report, error) {
	folder, err := os.MkdirTemp("", "gapless-torture-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	program, err := testenv.Build(root, folder, buildFlags...)
	if err != nil {
		return nil, err
	}
	t := newTorture(o)
	defer t.close()
	if err := t.start(ctx, program, folder); err != nil {
		return nil, err
	}
	return t.run(ctx)
}
