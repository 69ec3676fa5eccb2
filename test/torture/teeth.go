package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"

	"github.com/gapless/gapless/test/patch"

	"github.com/gapless/gapless/test/torture/judge"
)

// mutant is the product with one rule taken out of one file.
type mutant struct {
	lacks string
	patch.Edit
	// The run must find a violation of this rule that has these words.
	breaks judge.Rule
	words  string
}

var mutants = []mutant{{
	// A result is applied to its document although that has moved on.
	lacks: "fencing", Edit: patch.Edit{
		File:   "internal/protocol/send.go",
		Before: "case d.CallID != result.Stamped.CallID:", After: "case false:",
	},
	breaks: judge.NoDuplicate, words: "a second time",
}, {
	// A document whose fate is unknown is taken to be absent, and the target is not asked.
	lacks: "the lookup", Edit: patch.Edit{
		File:   "internal/dispatch/call.go",
		Before: "	case d.LookUpByNumber:\n", After: "	case true:\n		return target.Answer{Outcome: target.Absent}\n	case d.LookUpByNumber:\n",
	},
	breaks: judge.Agreement, words: "the target has it accepted",
}, {
	// One lookup that finds nothing frees a number, without the wait for settle.
	lacks: "the clear rule", Edit: patch.Edit{
		File:   "internal/protocol/lookup.go",
		Before: "if !began.Before(d.UnresolvedDeadline.Add(c.Policy.Settle)) {", After: "if true {",
	},
	breaks: judge.Agreement, words: "the target has it accepted",
}}

func proveTeeth(ctx context.Context, o options) error {
	folder, err := os.MkdirTemp("", "gapless-mutants-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	for _, m := range mutants {
		log.Printf("without %s", m.lacks)
		overlay, err := m.WriteOverlay(root, folder)
		if err != nil {
			return err
		}
		r, err := buildAndRun(ctx, o, "-overlay", overlay)
		if r == nil {
			return err
		} else if err != nil {
			log.Printf("the run was cut short: %v", err)
		}
		r.printViolations()
		if !slices.ContainsFunc(r.violations, func(v judge.Violation) bool { return v.Rule == m.breaks && strings.Contains(v.Detail, m.words) }) {
			return fmt.Errorf("without %s, no violation of %q says %q", m.lacks, m.breaks, m.words)
		}
		log.Printf("caught without %s", m.lacks)
	}
	return nil
}
