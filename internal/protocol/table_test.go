package protocol_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/target"
	. "github.com/gapless/gapless/internal/testenv"
)

var (
	now  = time.Date(2026, 6, 15, 9, 0, 0, 0, time.UTC)
	hash = []byte{0xab}
	act  = document.Act{Actor: "ayşe", Reason: "why"}
)

func changeIn(t *testing.T, state series.State, settings series.Settings) *protocol.Change {
	t.Helper()
	settings.Target = "remote"
	return &protocol.Change{
		Now: now, Random: rand.New(rand.NewPCG(1, 2)), Policy: target.DefaultPolicy(),
		Rules: Must(series.Compile("s", settings, nil))(t), Series: series.Condition{State: state},
	}
}

// documentThatIs takes a status, and after it words that tell its variants apart.
func documentThatIs(description string) *document.Document {
	words := strings.Fields(description)
	d := &document.Document{ID: 1, Key: "k", UUID: "u", Revision: 1, ContentHash: hash, Status: document.Status(words[0])}
	if d.Status.Open() || d.Status.WasIssued() || d.Status == document.Voided {
		d.Slot = series.Slot{Ordinal: 1, Number: "1", Date: "2026-06-15"}
	}
	for _, word := range words[1:] {
		switch word {
		case "unclear":
			d.UnresolvedDeadline = now
		case "stored":
			d.NumberUsed = true
		case "content":
			d.TargetHash = "ab"
		case "misplaced":
			d.Misplaced = true
		case "undelivered":
			d.Unacknowledged = true
		case "erased":
			d.Erased = true
		default:
			d.Cause = document.Cause(word)
		}
	}
	return d
}

var actions = map[document.Action]func(*protocol.Change, *document.Document) error{
	document.ActionAmend: func(c *protocol.Change, d *document.Document) error {
		return c.Amend(d, document.Content{ContentHash: hash}, act)
	},
	document.ActionRetry:       func(c *protocol.Change, d *document.Document) error { return c.Retry(d, act, true) },
	document.ActionConfirm:     func(c *protocol.Change, d *document.Document) error { return c.Confirm(d, act) },
	document.ActionRelease:     func(c *protocol.Change, d *document.Document) error { return c.Release(d, act, true) },
	document.ActionVoid:        func(c *protocol.Change, d *document.Document) error { return c.Void(d, act, true) },
	document.ActionCancel:      func(c *protocol.Change, d *document.Document) error { return c.Cancel(d, nil, act) },
	document.ActionAcknowledge: func(c *protocol.Change, d *document.Document) error { return c.Acknowledge(d, act) },
	document.ActionRevoke:      func(c *protocol.Change, d *document.Document) error { return c.Revoke(d, nil, act) },
	document.ActionErase:       func(c *protocol.Change, d *document.Document) error { return c.Erase(d, nil, act) },
}

// allowed lists every action that changes a document, with the status that it leads to.
var allowed = map[string]string{
	"queued":                   "amend:queued cancel:cancelled",
	"sending":                  "",
	"uncertain":                "",
	"pending":                  "",
	"held rejected":            "amend:sending retry:sending release:failed void:voided",
	"held rejected unclear":    "retry:uncertain",
	"held rejected stored":     "void:voided",
	"held exhausted":           "amend:sending retry:sending confirm:issued release:failed void:voided",
	"held exhausted unclear":   "retry:uncertain confirm:issued",
	"held undecidable":         "retry:uncertain confirm:issued release:failed void:voided",
	"held undecidable unclear": "retry:uncertain confirm:issued void:voided",
	"held conflict":            "",
	"held conflict content":    "amend:uncertain",
	"held conflict misplaced":  "release:failed",
	"issued":                   "revoke:revoking erase:issued",
	"issued erased":            "revoke:revoking",
	"issued undelivered":       "acknowledge:issued revoke:revoking erase:issued",
	"issued revoke_refused":    "acknowledge:issued revoke:revoking erase:issued",
	"revoking":                 "",
	"revoking undelivered":     "",
	"revoked":                  "erase:revoked",
	"voided":                   "erase:voided",
	"cancelled":                "amend:queued erase:cancelled",
	"failed":                   "amend:queued cancel:cancelled acknowledge:failed erase:failed",
	"failed conflict":          "cancel:cancelled acknowledge:failed erase:failed",
}

func TestEveryActionInEveryStatusAndState(t *testing.T) {
	t.Parallel()
	for _, status := range document.Statuses() {
		if _, listed := allowed[string(status)]; !listed && status != document.Held {
			t.Errorf("the table lacks status %s", status)
		}
	}
	for description, wanted := range allowed {
		for _, state := range series.States() {
			wanted := strings.Fields(wanted)
			var later []string
			if state == series.Diverged || state == series.Damaged {
				if slices.Contains(wanted, "cancel:cancelled") {
					later = []string{"cancel"}
				}
				wanted = nil
			}
			var listed, done []string
			for _, action := range changeIn(t, state, series.Settings{}).Situation().Actions(documentThatIs(description)) {
				listed = append(listed, string(action))
			}
			for action, run := range actions {
				change, d := changeIn(t, state, series.Settings{}), documentThatIs(description)
				err := run(change, d)
				if d.Version > 0 {
					Check(t, err)
					done = append(done, fmt.Sprint(action, ":", d.Status))
				} else if err == nil && action != document.ActionErase && action != document.ActionCancel {
					t.Errorf("%s on %s is neither done nor refused", action, description)
				}
			}
			what := fmt.Sprint(description, " in a series that is ", state)
			Equal(t, what, slices.Sorted(slices.Values(done)), slices.Sorted(slices.Values(wanted)))
			for i := range wanted {
				wanted[i], _, _ = strings.Cut(wanted[i], ":")
			}
			Equal(t, "actions of "+what, listed, append(wanted, later...))
		}
	}
}

func TestOrderedSeriesVoidsOnlyWhatTheTargetStored(t *testing.T) {
	t.Parallel()
	situation := changeIn(t, series.Active, series.Settings{Ordered: true}).Situation()
	Equal(t, "refused", fmt.Sprint(situation.Actions(documentThatIs("held rejected"))), "[amend retry release]")
	Equal(t, "stored", fmt.Sprint(situation.Actions(documentThatIs("held rejected stored"))), "[void]")
	undecidable := documentThatIs("held undecidable")
	Equal(t, "undecidable", fmt.Sprint(situation.Actions(undecidable)), "[retry confirm release]")
	undecidable.ClaimedAt = now
	Equal(t, "once pending", fmt.Sprint(situation.Actions(undecidable)), "[retry confirm release]")
	undecidable.SaidDuplicate = true
	Equal(t, "said to be a duplicate", fmt.Sprint(situation.Actions(undecidable)), "[retry confirm release void]")
}

func stored(verdict target.Verdict, number string) target.Answer {
	return target.Answer{Outcome: target.Stored, Record: target.Record{UUID: "u", Number: number, Verdict: verdict}}
}

var answers = map[string]target.Answer{
	"accepted": stored(target.Accepted, "1"), "pending": stored(target.Pending, "1"), "stored rejection": stored(target.Rejected, "1"),
	"other number": stored(target.Accepted, "2"), "refused": {Outcome: target.Refused}, "not taken": {Outcome: target.NotTaken},
	"duplicate": {Outcome: target.Duplicate}, "absent": {Outcome: target.Absent}, "forgotten": {Outcome: target.Forgotten},
	"no answer": {Outcome: target.NoAnswer},
}

func TestEveryAnswerInEveryStatusAndState(t *testing.T) {
	t.Parallel()
	for description, outcomes := range map[string]map[string]string{
		"sending": {
			"accepted": "issued", "pending": "pending", "stored rejection": "held rejected", "other number": "uncertain no_answer",
			"refused": "held rejected", "not taken": "sending not_taken", "duplicate": "uncertain duplicate", "no answer": "uncertain no_answer",
		},
		"uncertain unclear": {
			"accepted": "issued", "pending": "pending", "stored rejection": "held rejected", "other number": "held conflict",
			"absent": "sending", "forgotten": "held undecidable", "no answer": "uncertain",
		},
		"pending": {
			"accepted": "issued", "pending": "pending", "stored rejection": "held rejected", "other number": "held conflict",
			"forgotten": "held undecidable", "no answer": "pending",
		},
		"held exhausted unclear": {
			"accepted": "issued", "pending": "pending", "other number": "held conflict", "absent": "held exhausted",
			"forgotten": "held undecidable", "no answer": "held exhausted",
		},
		"revoking": {"accepted": "revoked", "refused": "issued revoke_refused", "no answer": "revoking no_answer"},
	} {
		// A call that is under way is finished in any state.
		for _, state := range series.States() {
			for name, wanted := range outcomes {
				change, d := changeIn(t, state, series.Settings{}), documentThatIs(description)
				change.BeginCall(d)
				change.Record(d, protocol.Result{Stamped: new(*d), Began: now, Answer: answers[name]})
				what := fmt.Sprintf("%s, answered %s, in a series that is %s", description, name, state)
				Equal(t, what, strings.TrimSpace(fmt.Sprint(d.Status, " ", d.Cause)), wanted)
				Equal(t, "a halt after "+what, change.Finding != "", wanted == "held conflict")
				if d.Status.Live() && d.Status != document.Held && d.Due.IsZero() {
					t.Errorf("%s: no call is scheduled", what)
				}
			}
		}
	}
}

func TestNumberIsReusedOnlyOnceTheSeriesIsReconciled(t *testing.T) {
	t.Parallel()
	for _, state := range series.States() {
		change, d := changeIn(t, state, series.Settings{OnReject: series.Reuse}), documentThatIs("sending")
		change.BeginCall(d)
		change.Record(d, protocol.Result{Stamped: new(*d), Answer: answers["refused"]})
		Equal(t, "held for later in state "+string(state), d.Status == document.Held && !d.Due.IsZero(), state.NeedsReconcile())
		Equal(t, "released in state "+string(state), d.Status == document.Failed, !state.NeedsReconcile())
	}
}

func TestOnlyAChangeOfStatusCancelsTheNextCall(t *testing.T) {
	t.Parallel()
	for _, action := range []document.Action{document.ActionAcknowledge, document.ActionErase} {
		d := documentThatIs("issued undelivered")
		d.Due = now
		Check(t, actions[action](changeIn(t, series.Active, series.Settings{}), d))
		Equal(t, "due after "+string(action), d.Due, now)
	}
}

func TestEveryEventInEveryStateOfASeries(t *testing.T) {
	t.Parallel()
	events := []func(*protocol.Change){
		func(c *protocol.Change) { c.Pause(act) },
		func(c *protocol.Change) { _ = c.Resume(false) },
		func(c *protocol.Change) { c.HaltDiverged("why") },
		func(c *protocol.Change) { c.HaltDamaged("why") },
		func(c *protocol.Change) { c.RequestReconcile(series.ReconcileRequest{}, nil) },
		func(c *protocol.Change) {
			c.RequestReconcile(series.ReconcileRequest{}, nil)
			c.FinishReconcile(c.Reconciliation)
		},
		func(c *protocol.Change) {
			c.HaltDamaged("why")
			c.Pause(act)
			c.FinishReconcile(&series.Reconciliation{})
		},
	}
	// After: pause, resume, a conflict, damage, a request to reconcile, a whole reconcile, and one with a pause during it.
	table := map[series.State]string{
		series.Active:    "paused   active   diverged damaged diverged active paused",
		series.Paused:    "paused   active   diverged damaged diverged paused paused",
		series.Exhausted: "paused   active   diverged damaged diverged active paused",
		series.Diverged:  "diverged diverged diverged damaged diverged active paused",
		series.Damaged:   "damaged  damaged  damaged  damaged damaged  active paused",
	}
	for _, state := range series.States() {
		var after []string
		for _, event := range events {
			change := changeIn(t, state, series.Settings{})
			change.Series.Reason = "before"
			event(change)
			after = append(after, string(change.Series.State))
		}
		Equal(t, string(state), after, strings.Fields(table[state]))
	}
}

func TestWhichSuccessCountsAgainstAFailure(t *testing.T) {
	t.Parallel()
	inSeries, onTarget := now, now.Add(time.Hour)
	for _, c := range []struct {
		answer string
		alone  bool
		wanted time.Time
	}{{"no answer", false, inSeries}, {"no answer", true, onTarget}, {"not taken", false, inSeries}, {"not taken", true, inSeries}} {
		Equal(t, fmt.Sprint(c), protocol.Result{Answer: answers[c.answer]}.CountsAgainst(inSeries, onTarget, c.alone), c.wanted)
	}
}
