package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gapless/gapless/client"
)

// summary counts a file's documents, each key once.
type summary struct {
	began                 time.Time
	counted               map[string]bool
	issued, before        int
	refused, resent       int
	others                map[client.Status]int
	lowest, highest       map[string]*client.Document
	needsAttention, waits int
}

// report prints what a line came to, and counts it.
func (r *issuing) report(line fileLine, d *client.Document) {
	if line.Error != nil {
		r.refused++
		r.file.complain(line, "refused: "+line.Error.Detail)
		r.print(line, func() {})
		return
	}
	r.print(d, func() {})
	if r.counted == nil {
		r.counted, r.others = map[string]bool{}, map[client.Status]int{}
		r.lowest, r.highest = map[string]*client.Document{}, map[string]*client.Document{}
	}
	if r.counted[d.Key] {
		return
	}
	r.counted[d.Key] = true
	switch {
	case d.Status == client.Issued:
		r.countIssued(d, line.issuedBefore)
		return
	case d.Status == client.Held || d.Status == client.Failed:
		r.needsAttention++
		r.file.complain(line, strings.TrimSpace(d.Number+" "+string(d.Status))+": "+errorOf(d))
	case unsettled(d):
		r.waits++
	}
	r.others[d.Status]++
}

func (r *issuing) countIssued(d *client.Document, before bool) {
	if before {
		r.before++
	} else if r.issued++; d.Attempts > 1 {
		r.resent++
	}
	counter := d.Prefix + " " + d.Period
	if lowest := r.lowest[counter]; lowest == nil || d.Ordinal < lowest.Ordinal {
		r.lowest[counter] = d
	}
	if highest := r.highest[counter]; highest == nil || d.Ordinal > highest.Ordinal {
		r.highest[counter] = d
	}
}

func (r *issuing) summarise(ctx context.Context) error {
	elapsed := time.Since(r.began).Round(10 * time.Millisecond)
	register, sound, err := r.session.checkRegister(ctx)
	if err != nil {
		return err
	}
	t := r.newSummary()
	t.field("Issued", fmt.Sprintf("%s in series %s, in %s", plural(r.issued, "new document"), r.session.series, elapsed))
	if r.before > 0 {
		t.field("Unchanged", plural(r.before, "document")+" issued before")
	}
	for _, counter := range slices.Sorted(maps.Keys(r.lowest)) {
		t.field("Numbers", r.lowest[counter].Number+" to "+r.highest[counter].Number)
	}
	t.field("Survived", r.faults())
	var others []string
	for _, status := range slices.Sorted(maps.Keys(r.others)) {
		others = append(others, fmt.Sprintf("%d %s", r.others[status], status))
	}
	if r.refused > 0 {
		others = append(others, plural(r.refused, r.file.itemNoun())+" refused")
	}
	t.field("Not issued", strings.Join(others, ", "))
	if r.waits > 0 {
		t.field("Left waiting", r.stopped)
	}
	t.field("Register", register)
	t.end()
	if r.refused+r.needsAttention+r.waits > 0 || !sound {
		return errFindings
	}
	return nil
}

// checkRegister ends a command that has stored documents. It finds no fault in a register that it cannot audit, since they
// are stored all the same.
func (s *session) checkRegister(ctx context.Context) (finding string, sound bool, err error) {
	var audit *client.Audit
	stored, err := patiently(ctx, s, func() (*client.Series, error) { return s.Series(ctx, s.series) })
	if err == nil && stored.ArchivedBefore == "" {
		audit, err = patiently(ctx, s, func() (*client.Audit, error) { return s.Audit(ctx, s.series, client.AuditOptions{}) })
	}
	switch {
	case isAway(err):
		return "not audited: " + err.Error(), true, nil
	case err != nil:
		return "", false, err
	case audit == nil:
		return "not audited, because that reads the whole archive; gapless verify does it", true, nil
	}
	return verdict(audit), audit.OK, nil
}

func (r *issuing) faults() string {
	var faults []string
	add := func(count int64, noun string) {
		if count > 0 {
			faults = append(faults, plural(count, noun))
		}
	}
	if n := r.session.node; n != nil && n.faults != nil {
		lostReplies, errors, throttled := n.faults()
		add(lostReplies, "lost reply")
		add(errors, "server error")
		add(throttled, "throttled call")
	} else if r.resent > 0 {
		return "failed sends of " + plural(r.resent, "document")
	}
	return strings.Join(faults, ", ")
}

// newSummary leaves standard output to the JSON, if that is asked for.
func (a *app) newSummary() table {
	if a.json {
		return newTable(a.errOut)
	}
	return newTable(a.out)
}
