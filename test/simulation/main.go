// Command simulation runs real nodes under a seeded scheduler, through faults, and checks the guarantees. See
// docs/simulation.md.
package main

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"iter"
	"os"
	"runtime"
	"runtime/debug"
	"time"
	_ "time/tzdata" // a seed must not depend on the machine's
)

func main() {
	first := flag.Uint64("seed", 1, "the first seed")
	count := flag.Int("seeds", 1, "how many seeds to run")
	verbose := flag.Bool("trace", false, "print all that happens, with the nodes' logs")
	keepGoing := flag.Bool("keep-going", false, "go on after a failure, and print one line for each")
	patch := flag.String("patch", "", "check that the product fails without one rule, or with \"all\" without each")
	flag.Parse()
	debug.SetGCPercent(800)

	var passed bool
	if *patch != "" {
		passed = checkPatches(*patch)
	} else {
		passed = runSeeds(*first, *count, *verbose, *keepGoing)
	}
	if !passed {
		os.Exit(1)
	}
}

// runSeeds prints last a hash of everything that happened.
func runSeeds(first uint64, count int, verbose, keepGoing bool) bool {
	began, total, digest, failures := time.Now(), newResult(first), sha256.New(), 0
	for r := range results(first, count, verbose) {
		total.add(r)
		fmt.Fprintln(digest, r.hash)
		for _, l := range r.lines {
			fmt.Println(l)
		}
		if r.failure == nil {
			continue
		}
		failures++
		if !keepGoing && !verbose {
			r.failure.print(os.Stdout)
		}
		fmt.Println(r.headline())
		if !keepGoing {
			fmt.Printf("replay it with: scripts/simulate -seed %d -trace\n", r.seed)
			break
		}
	}
	if failures == 0 || keepGoing {
		total.printSummary(os.Stdout, time.Since(began))
	}
	fmt.Printf("%x\n", digest.Sum(nil))
	return failures == 0
}

// results come in the order of their seeds. Runs share nothing, so each core takes one.
func results(first uint64, count int, verbose bool) iter.Seq[*result] {
	return func(yield func(*result) bool) {
		const lookAhead = 32
		cores := make(chan struct{}, runtime.GOMAXPROCS(0))
		coming, stop := make(chan chan *result, lookAhead), make(chan struct{})
		go func() {
			defer close(coming)
			for i := range uint64(count) { //nolint:gosec // not negative
				select {
				case <-stop:
					return
				case cores <- struct{}{}:
				}
				done := make(chan *result, 1)
				coming <- done
				go func() {
					done <- simulate(first+i, verbose)
					<-cores
				}()
			}
		}()
		for done := range coming {
			if !yield(<-done) {
				break
			}
		}
		close(stop)
		for done := range coming {
			<-done // so that its folder is removed
		}
	}
}
