package judge

import (
	"slices"
	"testing"
	"time"
)

// sound is a series in which a and b are issued, and c is cancelled, beside one that was sick.
func sound() Evidence {
	began := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	e := Evidence{Began: began, Ended: began.Add(time.Hour), Events: map[string][]Event{}}
	s := Series{Name: "s", State: "active", Ordered: true, Counters: []struct{ Last int }{{2}}}
	s.Audit.OK = true
	for i, d := range []Document{
		{Key: "a", UUID: "A", Status: "issued", Number: "s-1", IssueDate: "2026-01-01"},
		{Key: "b", UUID: "B", Status: "issued", Number: "s-2", IssueDate: "2026-01-01"},
		{Key: "c", UUID: "C", Status: "cancelled"},
	} {
		event := Event{Type: "gapless.document." + d.Status}
		event.Data.UUID, event.Data.Number = d.UUID, d.Number
		s.Documents, e.Events[d.Key] = append(s.Documents, d), []Event{event}
		e.Orders = append(e.Orders, Order{Key: d.Key, Acknowledged: true, Created: 1, Answers: []Document{d}, CancelAsked: d.Number == ""})
		if d.Number != "" {
			e.Ledger = append(e.Ledger, Record{UUID: d.UUID, Number: d.Number, Status: "accepted", IssueDate: d.IssueDate, Key: d.Key})
			s.Register = append(s.Register, Entry{Seq: i + 1, Kind: "issued", Number: d.Number, Key: d.Key, UUID: d.UUID, At: began.Add(time.Minute)})
		}
	}
	sick := Series{Name: "sick", State: "active"}
	sick.Audit.OK = true
	e.Series = []Series{s, sick}
	e.Isolation = Isolation{Sick: "sick", SickBacklog: 1, Limit: time.Minute, Others: map[string]Progress{"s": {2, 2, time.Second}}}
	return e
}

func halt(reason string) []Event {
	var e Event
	e.Data.Reason = reason
	return []Event{e}
}

func TestEveryRuleCanBeBroken(t *testing.T) {
	if violations := Check(sound()); len(violations) > 0 {
		t.Fatal(violations)
	}
	for name, c := range map[string]struct {
		rule  Rule
		spoil func(*Evidence, *Series)
	}{
		"one number for two":    {NoDuplicate, func(_ *Evidence, s *Series) { s.Documents[1].Number = "s-1" }},
		"two numbers for one":   {NoDuplicate, func(e *Evidence, _ *Series) { e.Ledger[1].Key = "a" }},
		"a number taken back":   {NoDuplicate, func(e *Evidence, _ *Series) { e.Orders[0].Answers[0].Number = "s-2" }},
		"a skipped number":      {NoGap, func(_ *Evidence, s *Series) { s.Counters[0].Last = 3 }},
		"an unknown record":     {NoGap, func(e *Evidence, _ *Series) { e.Ledger = append(e.Ledger, Record{Number: "s-3"}) }},
		"another UUID":          {OneKey, func(e *Evidence, _ *Series) { e.Orders[0].Answers[0].UUID = "Z" }},
		"new twice":             {OneKey, func(e *Evidence, _ *Series) { e.Orders[0].Created = 2 }},
		"a lost key":            {NothingLost, func(_ *Evidence, s *Series) { s.Documents = s.Documents[:2] }},
		"a lost cancel":         {NothingLost, func(e *Evidence, _ *Series) { e.Orders[0].CancelAsked = true }},
		"never accepted":        {Agreement, func(e *Evidence, _ *Series) { e.Ledger[0].Status = "rejected" }},
		"other content":         {Agreement, func(e *Evidence, _ *Series) { e.Ledger[0].ContentHash = "other" }},
		"cancelled and alive":   {Agreement, func(e *Evidence, _ *Series) { e.Ledger = append(e.Ledger, Record{UUID: "C", Status: "accepted"}) }},
		"an earlier date":       {DatesFollow, func(e *Evidence, _ *Series) { e.Ledger[1].IssueDate = "2025-12-31" }},
		"a cancel undone":       {ServerDecides, func(_ *Evidence, s *Series) { s.Documents[2].Status = "failed" }},
		"time goes back":        {ServerDecides, func(e *Evidence, s *Series) { s.Register[1].At = e.Began }},
		"stuck":                 {NothingStuck, func(_ *Evidence, s *Series) { s.Documents[0].Status = "uncertain" }},
		"held up by the sick":   {FailsAlone, func(e *Evidence, _ *Series) { e.Isolation.Others["s"] = Progress{2, 1, time.Minute} }},
		"slowed by the sick":    {FailsAlone, func(e *Evidence, _ *Series) { e.Isolation.Others["s"] = Progress{2, 2, time.Hour} }},
		"a series not tried":    {FailsAlone, func(e *Evidence, _ *Series) { delete(e.Isolation.Others, "s") }},
		"no sick backlog":       {FailsAlone, func(e *Evidence, _ *Series) { e.Isolation.SickBacklog = 0 }},
		"no event":              {EventsArrive, func(e *Evidence, _ *Series) { delete(e.Events, "a") }},
		"out of order":          {InOrder, func(e *Evidence, _ *Series) { slices.Reverse(e.Ledger) }},
		"an unexplained halt":   {NoFalseAlarm, func(e *Evidence, _ *Series) { e.Events[""] = halt("the database went back to an earlier state") }},
		"a lossless one halted": {NoFalseAlarm, func(e *Evidence, _ *Series) { e.Events[""] = halt("a new timeline") }},
	} {
		e := sound()
		c.spoil(&e, &e.Series[0])
		if violations := Check(e); !slices.ContainsFunc(violations, func(v Violation) bool { return v.Rule == c.rule }) {
			t.Errorf("%s: want %q, got %v", name, c.rule, violations)
		}
	}
}
