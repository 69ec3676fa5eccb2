package main

import (
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"
)

// result is what came of one run, or of several together.
type result struct {
	seed    uint64
	hash    string
	failure *failure
	lines   []line

	runs, documents, steps int
	// stepped is the time that the nodes have lived through, and calendar includes the clock's jumps.
	stepped, calendar time.Duration
	faults, paths     map[string]int
}

func newResult(seed uint64) *result {
	return &result{seed: seed, faults: map[string]int{}, paths: map[string]int{}}
}

func (w *world) finishResult() {
	r := w.result
	r.hash = hex.EncodeToString(w.digest.Sum(nil))
	r.runs = 1
	r.steps = w.steps
	r.stepped = w.now
	r.calendar = w.latest.Sub(w.start)
	if w.verbose {
		r.lines = w.lines
	}
}

func (r *result) add(other *result) {
	r.runs += other.runs
	r.documents += other.documents
	r.steps += other.steps
	r.stepped += other.stepped
	r.calendar += other.calendar
	for name, count := range other.faults {
		r.faults[name] += count
	}
	for name, count := range other.paths {
		r.paths[name] += count
	}
}

func (r *result) headline() string {
	return fmt.Sprintf("seed %d breaks %s: %s", r.seed, r.failure.rule, r.failure.detail)
}

func (r *result) printSummary(out io.Writer, took time.Duration) {
	faults := 0
	for _, name := range slices.Sorted(maps.Keys(r.faults)) {
		fmt.Fprintf(out, "%9d  fault: %s\n", r.faults[name], name)
		faults += r.faults[name]
	}
	for _, name := range slices.Sorted(maps.Keys(r.paths)) {
		fmt.Fprintf(out, "%9d  %s\n", r.paths[name], name)
	}
	if r.runs > 1 {
		for _, name := range slices.Sorted(slices.Values(expectedPaths())) {
			if r.paths[name] == 0 {
				fmt.Fprintf(out, "    never  %s\n", name)
			}
		}
	}
	days := func(d time.Duration) float64 { return d.Hours() / 24 }
	fmt.Fprintf(out, "%d seeds, %d documents, %d faults, %d steps, in %s\n", r.runs, r.documents, faults, r.steps, took.Round(time.Millisecond))
	fmt.Fprintf(out, "%.2f days stepped through (%.2f a minute), %.0f with the clock's jumps (%.0f a minute)\n",
		days(r.stepped), days(r.stepped)/took.Minutes(), days(r.calendar), days(r.calendar)/took.Minutes())
}
