package main

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/gapless/gapless/client"
)

// checkAtRest judges a series once its operator has nothing left to do.
func (w *world) checkAtRest(s *series) {
	s.trustedSince = 0
	shown := w.readBack(s)
	fates := w.replayRegister(s)
	for _, d := range s.documents {
		w.checkFinal(d, shown[d.key], fates)
	}
	for _, r := range s.recordsInOrder {
		w.checkRecord(r, shown, fates)
	}
	audit := get(w, func() (*client.Audit, error) {
		return w.api.Audit(context.Background(), s.name, client.AuditOptions{Payloads: true})
	})
	w.log(s.name, "ends with %d entries, and the head %s", audit.Entries, audit.Head)
	// An unmarked restore can put dates out of order for good, which the audit is right to say.
	onlyDates := !w.withinAssumptions && audit.ChainOK && audit.ProblemCount > 0 &&
		!slices.ContainsFunc(audit.Problems, func(problem string) bool { return !strings.Contains(problem, "which is dated") })
	if !audit.OK && !onlyDates {
		w.fail(noFalseAlarm, nil, "the audit of %s fails: %s", s.name, strings.Join(audit.Problems, "; "))
	}
	w.checkCounters(s, fates)
}

// replayRegister returns the entry that decides each number's fate.
func (w *world) replayRegister(s *series) map[string]client.Entry {
	fates := map[string]client.Entry{}
	for page := (client.Page{Limit: client.MaxPageSize}); ; {
		entries := get(w, func() (*client.EntryPage, error) { return w.api.Register(context.Background(), s.name, page) })
		for _, entry := range entries.Entries {
			switch d := w.documentByKey[entry.Key]; {
			case entry.Kind == "revoked", entry.Kind == "moved":
				continue
			case fates[entry.Number].Kind == "issued":
				w.fail(noDuplicate, d, "the register has %s as issued, and then as %s", entry.Number, entry.Kind)
			case entry.Kind == "voided" && (entry.Actor == "" || entry.Reason == ""):
				w.fail(noGap, d, "%s is voided without an actor or a reason", entry.Number)
			}
			fates[entry.Number] = entry
		}
		if entries.Next == nil {
			return fates
		}
		page.After = *entries.Next
	}
}

func (w *world) checkFinal(d *document, shown *client.Document, fates map[string]client.Entry) {
	if shown == nil {
		return
	}
	w.result.documents++
	w.countDocumentPaths(d, shown)
	switch fate := fates[shown.Number]; {
	case slices.Contains(unfinished, shown.Status):
		w.fail(nothingStuck, d, "it is %s, which the series' counts do not show", shown.Status)
	case shown.Status == client.Failed && shown.Error == nil:
		w.fail(nothingStuck, d, "it has failed without a cause")
	case shown.Status == client.Issued && (fate.Kind != "issued" || fate.Key != d.key):
		w.fail(noGap, d, "it is issued as %s, which the register has as %q for %q", shown.Number, fate.Kind, fate.Key)
	}
}

// checkRecord looks for a document of the target's books in the series.
func (w *world) checkRecord(r *record, shown map[string]*client.Document, fates map[string]client.Entry) {
	d, fate := r.document, fates[r.Number]
	switch {
	case d == nil || r.verdict == rejected || w.isExcused(r):
	case !w.withinAssumptions && shown[d.key] == nil && fate.UUID == r.UUID: // its replay was refused before anyone knew of the restore
	case fate.Kind != "issued" || fate.Key != d.key:
		w.fail(agreement, d, "the target has accepted it as %s, which the register has as %q for %q", r.Number, fate.Kind, fate.Key)
	case fate.ContentHash != r.ContentHash && w.canCompare(d):
		w.fail(agreement, d, "the target has other content than the register")
	case r.revoked && shown[d.key].Status != client.Revoked && w.restoredAt == 0:
		w.fail(agreement, d, "it is revoked at the target, and shown as %s", shown[d.key].Status)
	}
}

// checkCounters goes through every number up to the highest that the register has or that was sent.
func (w *world) checkCounters(s *series, fates map[string]client.Entry) {
	highest := map[string]int64{}
	if w.restoredAt == 0 {
		highest = maps.Clone(s.highestSent)
	}
	for number := range fates {
		counter, ordinal := split(number)
		highest[counter] = max(highest[counter], ordinal)
	}
	for _, counter := range slices.Sorted(maps.Keys(highest)) {
		var dated client.Entry
		for ordinal := int64(1); ordinal <= highest[counter]; ordinal++ {
			number := join(counter, ordinal)
			switch fate := fates[number]; {
			case fate.Kind == "":
				w.fail(noGap, nil, "nothing accounts for %s", number)
			case fate.Kind == "released" && !w.awaitsNextDocument(s, number, highest[counter]):
				w.fail(nothingStuck, nil, "%s is released, and can be neither taken nor voided", number)
			case fate.Kind == "issued" && s.target == nil:
				if dated.Number != "" {
					w.checkDates(w.documentByKey[fate.Key], number, fate.IssueDate, dated.Number, dated.IssueDate)
				}
				dated = fate
			}
		}
	}
}

// awaitsNextDocument reports whether the target of an ordered series expects this number, and a document can still get it.
func (w *world) awaitsNextDocument(s *series, number string, highest int64) bool {
	counter, ordinal := split(number)
	oldest := s.counterAt(w.clock().AddDate(0, 0, -s.settings.BackdateDays), counter[:3])
	return s.settings.Ordered && ordinal == highest && counter >= oldest
}

// checkAttentionAtRest wants nothing on the list but news, and every failed document among that.
func (w *world) checkAttentionAtRest() {
	news := []string{client.AttentionRevokeRefused, client.AttentionDeadLetter, client.AttentionReconcileProblems, client.AttentionRunningOut}
	var failed int64
	for _, d := range w.documentByKey {
		if d.status == client.Failed {
			failed++
		}
	}
	for _, item := range get(w, func() (*client.Attention, error) { return w.api.Attention(context.Background()) }).Items {
		if item.Code == client.AttentionFailed {
			failed -= 1 + item.More
		} else if !slices.Contains(news, item.Code) {
			w.fail(noFalseAlarm, nil, "all is at rest, and the attention list has %s for %s: %s", item.Code, item.Series, item.Message)
		}
	}
	if failed != 0 {
		w.fail(nothingStuck, nil, "the attention list lacks %d failed documents", failed)
	}
}

// reportStuck fails the run over a series that has not come to rest.
func (w *world) reportStuck(s *series, broken rule) {
	shown := get(w, func() (*client.Series, error) { return w.api.Series(context.Background(), s.name) })
	if shown.State == client.Active {
		for _, status := range slices.Backward(unfinished) {
			for _, d := range w.list(s, status) {
				w.fail(broken, w.documentByKey[d.Key], "%s after the faults it is %s%s; blocked by %q; actions %v", patience, d.Status, describeError(&d), d.BlockedBy, d.Actions.List())
			}
		}
	}
	w.fail(broken, nil, "%s after the faults, series %s is %s", patience, s.name, describeSeries(shown))
}
