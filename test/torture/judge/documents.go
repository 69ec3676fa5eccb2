package judge

import (
	"slices"
	"strings"
)

func (t *trial) checkDocument(d Document) {
	record, stored := t.byUUID[d.UUID]
	switch d.Status {
	case "issued":
		t.demand(record.Status == "accepted" && record.Number == d.Number && record.IssueDate == d.IssueDate && record.Key == d.Key,
			Agreement, "%s is issued as %s of %s, and the target has %+v", d.Key, d.Number, d.IssueDate, record)
	case "voided", "cancelled", "failed":
		t.demand(!stored || record.Status == "rejected" && record.Number == d.Number,
			Agreement, "%s is %s, and the target has it %s as %s", d.Key, d.Status, record.Status, record.Number)
		t.demand(d.Status == "voided" || d.Number == "", NoGap, "%s is %s, and keeps %s", d.Key, d.Status, d.Number)
		t.demand(d.Status != "failed" || d.Error != nil, NothingStuck, "%s has failed without a cause", d.Key)
	default:
		// The operator has dealt with every cause that was shown.
		t.demand(false, NothingStuck, "%s is still %s as %q: %+v", d.Key, d.Status, d.Number, d.Error)
		return
	}
	t.demand(slices.ContainsFunc(t.Events[d.Key], func(e Event) bool {
		return e.Type == "gapless.document."+d.Status && e.Data.UUID == d.UUID && e.Data.Number == d.Number
	}), EventsArrive, "%s is %s, and no event says so", d.Key, d.Status)
}

// checkOrder holds the product to all that it has said. Not even a failover takes an issued number back.
func (t *trial) checkOrder(o Order) {
	d, stored := t.documents[o.Key]
	if t.demand(stored || !o.Acknowledged, NothingLost, "%s was acknowledged, and is not stored", o.Key); !stored {
		return
	}
	t.demand(o.Created <= 1+o.Replays, OneKey, "%s was answered as new %d times", o.Key, o.Created)
	said := slices.Clone(o.Answers)
	for _, e := range t.Events[o.Key] {
		if status, about := strings.CutPrefix(e.Type, "gapless.document."); about {
			said = append(said, Document{UUID: e.Data.UUID, Status: status, Number: e.Data.Number})
		}
	}
	for _, then := range said {
		t.demand(then.UUID == d.UUID, OneKey, "%s had UUID %s, and has %s", o.Key, then.UUID, d.UUID)
		t.demand(then.Status != "issued" || d.Status == "issued" && d.Number == then.Number,
			NoDuplicate, "%s was issued as %s, and is %s as %q", o.Key, then.Number, d.Status, d.Number)
		t.demand(then.Status != "cancelled" || !o.CancelAsked || d.Status == "cancelled",
			ServerDecides, "the cancel of %s won, and it is %s", o.Key, d.Status)
	}
	t.demand(!o.CancelAsked || o.CancelAnswered || slices.ContainsFunc(t.Events[o.Key], Event.AnswersCancel),
		NothingLost, "the broker confirmed the cancel of %s, and nothing came of it", o.Key)
}

func (t *trial) checkLedger() {
	numberOf := map[string]string{}
	for _, r := range t.Ledger {
		if !strings.HasPrefix(r.UUID, OutsiderUUID) {
			t.demand(numberOf[r.Key] == "", NoDuplicate, "the target has %s as %s and as %s", r.Key, numberOf[r.Key], r.Number)
			numberOf[r.Key] = r.Number
		}
	}
}

// checkHalts accepts only the halts that the faults explain. Any other means that an invariant broke, even if the
// reconcile has mended it since.
func (t *trial) checkHalts() {
	seen, timelines := map[string]bool{}, map[string]int{}
	for _, e := range t.Events[""] {
		if seen[e.ID] {
			continue
		}
		seen[e.ID] = true
		says := func(words string) bool { return strings.Contains(e.Data.Reason, words) }
		// The operator asks for a reconcile only during a halt, but its request may be carried out late.
		explained := says(OutsiderUUID) || says("asked for a reconcile") || t.LossyFailovers > 0 && says("with other content")
		if says("new timeline") {
			timelines[e.Data.Series]++
			explained = timelines[e.Data.Series] <= t.LossyFailovers
		}
		t.demand(explained, NoFalseAlarm, "series %s halted: %s", e.Data.Series, e.Data.Reason)
	}
}
