package judge

import (
	"strconv"
	"strings"
	"time"
)

// checkRegister returns the last entry about each number.
func (t *trial) checkRegister(s Series) map[string]Entry {
	last, issued, previous := map[string]Entry{}, map[string]bool{}, t.Began.Truncate(time.Second)
	for _, entry := range s.Register {
		t.demand(!entry.At.Before(previous) && !entry.At.After(t.Ended), ServerDecides, "entry %d of %s is stamped %s, after one of %s", entry.Seq, s.Name, entry.At, previous)
		previous, last[entry.Number] = entry.At, entry
		switch record := t.byUUID[entry.UUID]; entry.Kind {
		case "issued":
			t.demand(!issued[entry.Number] && !issued[entry.Key], NoDuplicate, "entry %d issues %s, or to %s, a second time", entry.Seq, entry.Number, entry.Key)
			issued[entry.Number], issued[entry.Key] = true, true
			t.demand(record.Status == "accepted" && record.Number == entry.Number && record.ContentHash == entry.ContentHash,
				Agreement, "entry %d issues %s with content %s, and the target has %+v", entry.Seq, entry.Number, entry.ContentHash, record)
		case "voided":
			// A later reconcile may lift the void, but it was wrong all the same.
			t.demand(record.Status == "" || record.Status == "rejected",
				Agreement, "entry %d voids %s as %s, and the target has it %s", entry.Seq, entry.Key, entry.Number, record.Status)
			t.demand(entry.Actor != "" && entry.Reason != "", NoGap, "entry %d voids %s without an actor or a reason", entry.Seq, entry.Number)
		}
	}
	return last
}

// checkNumbers accounts for every number up to the highest that the counter or the target has.
func (t *trial) checkNumbers(s Series, last map[string]Entry) {
	highest := t.checkArrivals(s)
	for _, counter := range s.Counters {
		highest = max(highest, counter.Last)
	}
	holders := map[string]Document{}
	for _, d := range s.Documents {
		if d.Number != "" {
			t.demand(holders[d.Number].Key == "", NoDuplicate, "%s and %s have %s", holders[d.Number].Key, d.Key, d.Number)
			holders[d.Number] = d
		}
	}
	released, latest := 0, Record{}
	for ordinal := 1; ordinal <= highest; ordinal++ {
		number := s.Name + "-" + strconv.Itoa(ordinal)
		entry := last[number]
		record, stored := t.byNumber[number]
		switch holder, held := holders[number]; {
		case held && (holder.Status == "issued" || holder.Status == "voided"):
			t.demand(entry.Kind == holder.Status && entry.Key == holder.Key, NoGap, "%s is %s to %s, and the register ends with %+v", number, holder.Status, holder.Key, entry)
			t.demand(!stored || record.UUID == holder.UUID, Agreement, "%s is %s to %s, and the target has %+v", number, holder.Status, holder.Key, record)
		case held: // visibly open
		case entry.Kind == "external":
			t.demand(record.UUID == entry.UUID, Agreement, "%s is external as %s, and the target has %+v", number, entry.UUID, record)
		case entry.Kind == "released":
			released++
			t.demand(!stored, Agreement, "%s is released, and the target has it %s for %s", number, record.Status, record.Key)
		default:
			t.demand(false, NoGap, "nothing accounts for %s", number)
		}
		if stored {
			t.demand(record.IssueDate >= latest.IssueDate, DatesFollow, "%s is dated %s, and %s is dated %s", number, record.IssueDate, latest.Number, latest.IssueDate)
			latest = record
		}
	}
	t.demand(released == s.Released, NoGap, "%d numbers of %s are released, and it shows %d", released, s.Name, s.Released)
}

// checkArrivals returns the highest ordinal of the series that the target has.
func (t *trial) checkArrivals(s Series) (highest int) {
	for _, r := range t.Ledger {
		if digits, ours := strings.CutPrefix(r.Number, s.Name+"-"); ours {
			ordinal, _ := strconv.Atoi(digits)
			t.demand(!s.Ordered || ordinal == highest+1, InOrder, "%s arrived after ordinal %d", r.Number, highest)
			highest = max(highest, ordinal)
		}
	}
	return highest
}
