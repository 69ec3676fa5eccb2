package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gapless/gapless/test/torture/judge"
)

type report struct {
	*torture
	evidence   judge.Evidence
	violations []judge.Violation
}

func (r *report) print() {
	fmt.Printf("\nProcess and network faults that took effect: %d\n", r.tally.processAndNetwork())
	for f := range faultCount {
		if f == outage {
			fmt.Println("Faults of the target and the sink:")
		}
		how := ""
		if f == diskFull {
			how = map[bool]string{true: " (a tmpfs)", false: " (RLIMIT_FSIZE, since this user may not mount)"}[r.primary.disk.Mounted]
		}
		fmt.Printf("%8d  %s%s\n", r.tally[f].Load(), f, how)
	}
	fmt.Printf("The operator: %s\n", counts(r.operator.actions))
	stored := 0
	shopStatuses, shopsReleased := map[string]int{}, 0
	for _, s := range r.evidence.Series {
		stored += len(s.Documents)
		if slices.Contains(r.series.shops, s.Name) {
			countStatuses(shopStatuses, s)
			shopsReleased += s.Released
			continue
		}
		statuses := map[string]int{}
		countStatuses(statuses, s)
		fmt.Printf("Series %s: %s; %d released numbers left\n", s.Name, counts(statuses), s.Released)
	}
	fmt.Printf("%d shops: %s; %d released numbers left\n", len(r.series.shops), counts(shopStatuses), shopsReleased)
	r.printIsolation()
	fmt.Printf("%d keys, %d documents and %d records at the target, in %s\n",
		len(r.evidence.Orders), stored, len(r.evidence.Ledger), time.Since(r.began).Round(time.Second))
	r.printViolations()
}

func countStatuses(statuses map[string]int, s judge.Series) {
	for _, d := range s.Documents {
		statuses[d.Status]++
	}
}

func (r *report) printIsolation() {
	isolation := r.evidence.Isolation
	var submitted, issued int
	var longest time.Duration
	for _, progress := range isolation.Others {
		submitted += progress.Submitted
		issued += progress.Issued
		longest = max(longest, progress.Took)
	}
	fmt.Printf("Beside a sick series with a backlog of %d, the others issued %d of %d new documents in %s\n",
		isolation.SickBacklog, issued, submitted, longest.Round(100*time.Millisecond))
}

func (r *report) printViolations() {
	const examples = 5
	fmt.Printf("Violations: %d\n", len(r.violations))
	found := map[judge.Rule][]string{}
	for _, v := range r.violations {
		found[v.Rule] = append(found[v.Rule], v.Detail)
	}
	for _, rule := range slices.Sorted(maps.Keys(found)) {
		details := found[rule]
		fmt.Printf("  %s: %d, such as\n    %s\n", rule, len(details), strings.Join(details[:min(examples, len(details))], "\n    "))
	}
}

func counts(byName map[string]int) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		parts = append(parts, fmt.Sprintf("%d %s", byName[name], name))
	}
	return strings.Join(parts, ", ")
}
