package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gapless/gapless/test/torture/judge"
)

// mutant is the product with one rule taken out of one file.
type mutant struct {
	lacks, file, before, after string
	// The run must find a violation of this rule that has these words.
	breaks judge.Rule
	words  string
}

var mutants = []mutant{{
	// A result is applied to its document although that has moved on.
	lacks: "fencing", file: "internal/protocol/send.go",
	before: "case d.CallID != result.Stamped.CallID:", after: "case false:",
	breaks: judge.NoDuplicate, words: "a second time",
}, {
	// A document whose fate is unknown is taken to be absent, and the target is not asked.
	lacks: "the lookup", file: "internal/dispatch/call.go",
	before: "	case d.LookUpByNumber:\n", after: "	case true:\n		return target.Answer{Outcome: target.Absent}\n	case d.LookUpByNumber:\n",
	breaks: judge.Agreement, words: "the target has it accepted",
}, {
	// One lookup that finds nothing frees a number, without the wait for settle.
	lacks: "the clear rule", file: "internal/protocol/lookup.go",
	before: "if !began.Before(d.UnresolvedDeadline.Add(c.Policy.Settle)) {", after: "if true {",
	breaks: judge.Agreement, words: "the target has it accepted",
}}

func proveTeeth(ctx context.Context, o options) error {
	folder, err := os.MkdirTemp("", "gapless-mutants-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	overlays := make([]string, len(mutants))
	for i, m := range mutants {
		if overlays[i], err = m.writeOverlay(folder); err != nil {
			return err
		}
	}
	for i, m := range mutants {
		log.Printf("without %s", m.lacks)
		r, err := buildAndRun(ctx, o, "-overlay", overlays[i])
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

// writeOverlay returns the file for go build's -overlay.
func (m mutant) writeOverlay(folder string) (string, error) {
	original, err := filepath.Abs(filepath.Join(root, m.file))
	if err != nil {
		return "", err
	}
	source, err := os.ReadFile(original)
	if err != nil {
		return "", err
	} else if found := strings.Count(string(source), m.before); found != 1 {
		return "", fmt.Errorf("the edit that takes %s out no longer applies: %s has %q %d times", m.lacks, m.file, m.before, found)
	}
	edited := filepath.Join(folder, m.lacks+".go")
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": {original: edited}})
	return edited + ".json", errors.Join(err,
		os.WriteFile(edited, []byte(strings.Replace(string(source), m.before, m.after, 1)), 0o600), //nolint:gosec // the path is of our own making
		os.WriteFile(edited+".json", overlay, 0o600))
}
