package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"

	"github.com/gapless/gapless/test/patch"
)

// brokenRule is the product without one of its rules.
type brokenRule struct {
	name string
	patch.Edit
}

// seedsPerPatch is how soon the simulation must notice.
const seedsPerPatch = 400

func edit(file, before, after string) patch.Edit {
	return patch.Edit{File: "internal/" + file, Before: before, After: after}
}

var patches = []brokenRule{
	{"send-after-unconfirmed-commit", edit("dispatch/reserve.go", "g.outcome = outcome{wait: part.Wait}", "g.wait = part.Wait")},
	{"send-after-the-timeout", edit("dispatch/reserve.go", "c.deadline = began.Add(", "c.deadline = r.env.Now().Add(0*began.Sub(began) + ")},
	{"ignore-the-attempt-id", edit("protocol/send.go", "case d.CallID != result.Stamped.CallID:", "case false:")},
	{"skip-the-first-lookup", edit("dispatch/turn.go", "	if passed {\n", "	if true {\n")},
	{"never-look-up", edit("dispatch/call.go", "	case d.LookUpByNumber:\n", "	case true:\n		return target.Answer{Outcome: target.Absent}\n	case d.LookUpByNumber:\n")},
	{"never-expire-an-attempt", edit("dispatch/poll.go", "if work.Expired &&", "if false &&")},
	{"clear-before-settle", edit("protocol/lookup.go", "if !began.Before(d.UnresolvedDeadline.Add(c.Policy.Settle)) {", "if true {")},
	{"free-an-unclear-number", edit("protocol/allowed.go", "	if d.UnresolvedDeadline.IsZero() {\n", "	if true {\n")},
	{"release-a-stored-rejection", edit("protocol/send.go", "			d.NumberUsed = true\n", "")},
	{"take-500-for-a-rejection", edit("target/httptarget/httptarget.go", "http.StatusUnprocessableEntity, http.StatusRequestEntityTooLarge:", "http.StatusUnprocessableEntity, 500:")},
	{"take-pending-for-accepted", edit("protocol/send.go", "	case target.Accepted:\n		c.issue(d, document.Act{})\n	case target.Pending:", "	case target.Accepted, target.Pending:\n		c.issue(d, document.Act{})\n	case \"\":")},
	{"adopt-any-record", edit("protocol/lookup.go", "target.Stored && !d.Agrees(answer.Record):", "target.Stored && false:")},
	{"cancel-a-numbered-document", edit("protocol/allowed.go", "{document.Queued, document.Failed}", "{document.Queued, document.Failed, document.Sending}")},
	{"acknowledge-a-failed-commit", edit("intake/intake.go", "	if p.err != nil {\n", "	if p.err != nil && p.receipts == nil {\n")},
	{"random-uuids", edit("document/submission.go", `uuid.NewSHA1(i.Installation, []byte(seriesName+"\x00"+key)).String()`, "uuid.NewString()")},
	{"stamp-with-the-nodes-clock", edit("txn/txn.go", "Now: tx.Now, Random:", "Now: r.Now(), Random:")},
	{"ignore-the-counters-date", edit("series/allocator.go", `case date < counter.LastDate && request.Date != "":`, `case date < counter.LastDate && request.Date != "":
		return nil
	case false:`)},
	{"reuse-a-number-on-any-date", edit("series/allocator.go", ` && released.NotBefore <= date && (released.NotAfter == "" || date <= released.NotAfter)`, "")},
	{"several-open-numbers-when-ordered", edit("series/allocator.go", "open && a.rules.Ordered {", "open && false {")},
	{"forget-the-former-target", edit("reconcile/lookup.go", "name != r.target.Name {", "false {")},
	{"pass-the-maximum", edit("series/allocator.go", "case a.rules.Remaining(counter) == 0:", "case false:")},
	{"go-on-after-a-restore", edit("txn/halt.go", "		if reason != \"\" {\n			for", "		if false {\n			for")},
	{"resume-without-a-reconcile", edit("protocol/series.go", "	case c.Series.State.NeedsReconcile():\n		return fault", "	case false:\n		return fault")},
	{"reconcile-before-settle", edit("protocol/series.go", "return c.Policy.SettledAt(c.Series.HaltedAt)", "return c.Series.HaltedAt")},
	{"stop-at-the-first-absent-number", edit("reconcile/search.go", "int64(cmp.Or(r.request.Window, 4*r.target.Policy.Concurrency))", "int64(1)")},
	{"one-bound-for-all-series", edit("dispatch/bounds.go", "	if !targetBoundApplies(t, lastSuccess, now) {\n", "	for _, u := range b.stored {\n		found.own = &tally{unsettled: max(found.own.unsettled, u.Count)}\n	}\n	if !targetBoundApplies(t, lastSuccess, now) {\n")},
}

// checkPatches must be run in the module's root.
func checkPatches(wanted string) bool {
	tried, caught := 0, 0
	for _, p := range patches {
		if wanted != "all" && wanted != p.name {
			continue
		}
		tried++
		verdict, err := p.try()
		if err != nil {
			verdict = "NOT CAUGHT: " + err.Error()
		} else {
			caught++
		}
		fmt.Printf("%-34s %s\n", p.name, verdict)
	}
	if tried == 0 {
		fmt.Printf("there is no patch %q; test/simulation/patches.go lists them\n", wanted)
	}
	return tried > 0 && caught == tried
}

var headline = regexp.MustCompile(`(?m)^seed \d+ breaks .*`)

// try returns the first failure of a simulation that is built with the patch.
func (p brokenRule) try() (string, error) {
	folder, err := os.MkdirTemp("", "gapless-patch-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(folder)
	overlay, err := p.WriteOverlay(".", folder)
	if err != nil {
		return "", err
	}
	ctx, program := context.Background(), filepath.Join(folder, "simulation")
	if output, err := exec.CommandContext(ctx, "go", "build", "-overlay", overlay, "-o", program, "./test/simulation").CombinedOutput(); err != nil {
		return "", fmt.Errorf("it does not build: %w\n%s", err, output)
	}
	output, _ := exec.CommandContext(ctx, program, "-seeds", strconv.Itoa(seedsPerPatch)).CombinedOutput() // its status is 1 if all goes well
	if failure := headline.Find(output); failure != nil {
		return string(failure), nil
	}
	return "", fmt.Errorf("%d seeds end with\n%s", seedsPerPatch, output[max(0, len(output)-300):])
}
