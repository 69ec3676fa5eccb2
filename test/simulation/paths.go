package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/gapless/gapless/client"
)

// reached counts a path through the product, so that the summary shows what is never tried.
func (w *world) reached(group, name string) { w.result.paths[group+": "+name]++ }

// phrase tells a path from some of the product's words. These only count; no check depends on them.
type phrase struct{ name, words string }

var (
	halts = []phrase{
		{"exhausted", "exhausted"}, {"conflict", "conflict on key"}, {"first lookup", "already has the next number"},
		{"late acceptance", "after the document had changed"}, {"restored backup", "restored backup"}, {"rewound counter", "this node has seen it"},
		{"asked for", "asked for a reconcile"},
	}
	mends = []phrase{
		{"document given its number", " has number "}, {"document displaced", " lost number "}, {"document moved to another number", "is released by key"},
		{"outsider's number recorded", "external, under UUID"}, {"number recorded on a person's word", "unknown UUID"}, {"number without owner released", "has no owner"},
		{"document recovered from the archive", "recovered from the archive"}, {"other content at the target", "amend it with the payload"},
	}
)

// transitions are the status × event pairs that a history can show.
var transitions = map[client.Status][]string{
	client.Queued:    {"cancel", "amend", "failed", "replayed", "reconciled accepted", "reconciled pending", "reconciled rejected", "issued"},
	client.Sending:   append(attempts(), "late_result accepted", "displaced", "reconciled accepted", "reconciled pending", "reconciled rejected"),
	client.Uncertain: append(lookups(), "late_result accepted", "displaced", "reconciled accepted", "reconciled rejected"),
	client.Pending:   {"lookup accepted", "lookup rejected", "lookup absent", "lookup forgotten", "reconciled accepted"},
	client.Held: {
		"amend", "retry", "void", "release", "confirm", "lookup accepted", "lookup pending", "lookup rejected", "lookup forgotten", "lookup conflict",
		"late_result accepted", "displaced", "reconciled", "reconciled accepted", "reconciled rejected",
	},
	client.Issued:    {"revoke", "erase"},
	client.Revoking:  {"revocation stored", "revocation refused", "revocation no_answer", "revocation not_taken"},
	client.Revoked:   {"erase"},
	client.Voided:    {"erase", "displaced", "reconciled accepted"},
	client.Cancelled: {"amend", "erase", "reconciled accepted"},
	client.Failed:    {"amend", "cancel", "erase", "reconciled accepted"},
}

func attempts() []string {
	return []string{"attempt accepted", "attempt pending", "attempt rejected", "attempt not_taken", "attempt duplicate", "attempt no_answer"}
}

func lookups() []string {
	return []string{"lookup accepted", "lookup pending", "lookup rejected", "lookup absent", "lookup forgotten", "lookup conflict"}
}

// expectedPaths lists those that a long run should reach.
func expectedPaths() (paths []string) {
	paths = []string{"archive: documents moved", "archive: run interrupted"}
	for _, p := range halts {
		paths = append(paths, "halt: "+p.name)
	}
	for _, p := range mends {
		paths = append(paths, "reconcile: "+p.name)
	}
	for status, events := range transitions {
		for _, event := range events {
			paths = append(paths, fmt.Sprintf("event: %s × %s", status, event))
		}
		for _, action := range meddlingActions {
			paths = append(paths, fmt.Sprintf("action: %s × %s", status, action))
		}
	}
	return paths
}

func (w *world) countPhrases(group string, phrases []phrase, text string) {
	for _, p := range phrases {
		if strings.Contains(text, p.words) {
			w.reached(group, p.name)
		}
	}
}

// countSeriesPaths counts each halt and each reconcile when it is first seen.
func (w *world) countSeriesPaths(s *series, shown *client.Series) {
	description := describeSeries(shown)
	if description == s.lastDescription {
		return
	}
	s.lastDescription = description
	w.log(s.name, "is %s", description)
	report := shown.Reconciliation
	if shown.State == client.Halted && (shown.Actions.Has("reconcile") || s.lastState != client.Halted) && (report == nil || report.State != client.ReconcileStopped) {
		w.countPhrases("halt", halts, *shown.Reason)
	}
	s.lastState = shown.State
	if report == nil || report.FinishedAt == nil || report.FinishedAt.Equal(s.lastReconciled) {
		return
	}
	s.lastReconciled = *report.FinishedAt
	for _, text := range append(report.Changes, report.Problems...) {
		w.log(strings.Join(names.FindAllString(text, -1), " "), "reconcile reports: %s", text)
		w.countPhrases("reconcile", mends, text)
	}
}

func describeSeries(shown *client.Series) string {
	description := shown.State
	if shown.Reason != nil {
		description += ": " + *shown.Reason
	}
	if report := shown.Reconciliation; report != nil {
		description += "; its reconcile is " + report.State
		if report.Obstacle != nil {
			description += ": " + *report.Obstacle
		}
	}
	return description
}

func (w *world) countDocumentPaths(d *document, shown *client.Document) {
	const versionsOfAPlainLife = 3
	if d.series.target != nil && shown.Status == client.Issued && shown.Attempts == 1 && shown.Version == versionsOfAPlainLife {
		w.reached("event", "sending × attempt accepted")
		return
	}
	history := get(w, func() (*client.History, error) { return w.api.History(context.Background(), d.series.name, d.key) })
	var before client.Status
	for _, event := range history.History {
		if event.Event == "attempt" {
			before = client.Sending
		}
		w.log(d.key+" "+event.Number, "history: %s %s, then %s", event.Event, event.Outcome, event.Status)
		if before != "" {
			w.reached("event", strings.TrimSpace(fmt.Sprintf("%s × %s %s", before, event.Event, event.Outcome)))
		}
		before = event.Status
	}
}
