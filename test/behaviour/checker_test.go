package behaviour_test

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

// evidence is what a user and the target saw of a series in the format {prefix}{yyyy}{n:9}, once it was at rest
// (guarantee 8). The checks use nothing of the product but its wire types.
type evidence struct {
	// answers are the documents that requests returned, in the order asked.
	answers   []client.Document
	cancelled map[string]bool
	documents []client.Document
	payloads  map[string]string
	entries   []client.Entry
	ledger    []Record
	sends     []Call

	began, ended time.Time
}

type findings []error

func (f *findings) unless(holds bool, format string, args ...any) {
	if !holds {
		*f = append(*f, fmt.Errorf(format, args...))
	}
}

func (e evidence) check() error {
	var f findings
	for _, guarantee := range []func(*findings){e.noDuplicate, e.noGap, e.oneKeyOneDocument, e.agreement, e.datesFollowNumbers, e.serverDecides} {
		guarantee(&f)
	}
	return errors.Join(f...)
}

func wasIssued(d client.Document) bool {
	return d.Status == client.Issued || d.Status == client.Revoked
}

func (e evidence) noDuplicate(f *findings) {
	holders, issuedAs, issuedTo := map[string]string{}, map[string]string{}, map[string]string{}
	for _, entry := range e.entries {
		if entry.Kind == "issued" {
			f.unless(issuedAs[entry.Key] == "" && issuedTo[entry.Number] == "", "1: entry %d issues %s to %s, and one of them had been", entry.Seq, entry.Number, entry.Key)
			issuedAs[entry.Key], issuedTo[entry.Number] = entry.Number, entry.Key
		}
	}
	for _, d := range e.documents {
		f.unless(d.Number == "" || holders[d.Number] == "", "1: %s and %s have %s", d.Key, holders[d.Number], d.Number)
		f.unless(wasIssued(d) == (issuedAs[d.Key] != "") && (!wasIssued(d) || issuedAs[d.Key] == d.Number),
			"1: %s is %s as %q, and registered as %q", d.Key, d.Status, d.Number, issuedAs[d.Key])
		holders[d.Number] = d.Key
	}
}

func (e evidence) noGap(f *findings) {
	explained := map[string]bool{}
	for _, entry := range e.entries {
		explained[entry.Number] = true
		f.unless(entry.Kind == "issued" || entry.Actor != "" && entry.Reason != "", "2: entry %d has no actor or reason", entry.Seq)
	}
	for _, d := range e.documents {
		unnumbered := d.Status == client.Queued || d.Status == client.Cancelled || d.Status == client.Failed
		f.unless(unnumbered == (d.Number == ""), "2: %s is %s with number %q", d.Key, d.Status, d.Number)
		f.unless(d.Status != client.Held && d.Status != client.Failed || d.Error != nil, "8: %s is %s without a cause", d.Key, d.Status)
		if !unnumbered {
			explained[d.Number] = true
		}
	}
	for _, call := range e.sends {
		f.unless(explained[call.Number], "2: %s was sent, and nothing explains it", call.Number)
	}
	for number := range explained {
		var ordinal int
		_, _ = fmt.Sscanf(strings.TrimLeft(number[7:], "0"), "%d", &ordinal)
		f.unless(ordinal == 1 || explained[fmt.Sprintf("%s%09d", number[:7], ordinal-1)], "2: nothing explains the number before %s", number)
	}
}

// oneKeyOneDocument covers guarantees 3 and 4.
func (e evidence) oneKeyOneDocument(f *findings) {
	latest := map[string]client.Document{}
	for _, d := range slices.Concat(e.answers, e.documents) {
		if before, seen := latest[d.Key]; seen {
			f.unless(d.UUID == before.UUID && d.CreatedAt.Equal(before.CreatedAt), "3: %s became another document", d.Key)
			f.unless(d.Version > before.Version || d.Version == before.Version && d.Status == before.Status, "7: %s went back from version %d to %d", d.Key, before.Version, d.Version)
			f.unless(!wasIssued(before) || d.Number == before.Number, "1: %s was issued as %s, and is now %q", d.Key, before.Number, d.Number)
		}
		latest[d.Key] = d
	}
	f.unless(len(latest) == len(e.documents), "4: %d keys were acknowledged, and %d documents are stored", len(latest), len(e.documents))
}

func (e evidence) agreement(f *findings) {
	unmatched, external := map[string]Record{}, map[string]string{}
	for _, record := range e.ledger {
		unmatched[record.UUID] = record
	}
	for _, d := range e.documents {
		record := unmatched[d.UUID]
		delete(unmatched, d.UUID)
		if wasIssued(d) {
			same := record.Number == d.Number && record.IssueDate == d.IssueDate && string(record.Payload) == e.payloads[d.Key]
			f.unless(record.Status == "accepted" && same && record.Revoked == (d.Status == client.Revoked), "5: %s is %s as %s, and the target has %+v", d.Key, d.Status, d.Number, record)
		} else if record.UUID != "" {
			f.unless(record.Status == "rejected" && record.Number == d.Number, "5: %s is %s as %q, and the target has %+v", d.Key, d.Status, d.Number, record)
		}
	}
	for _, entry := range e.entries {
		if entry.Kind == "external" {
			external[entry.Number] = entry.UUID
		}
	}
	for _, record := range unmatched {
		f.unless(external[record.Number] == record.UUID, "5: the register does not know %s", record.Number)
	}
}

func (e evidence) datesFollowNumbers(f *findings) {
	byNumber := map[string]client.Document{}
	for _, d := range e.documents {
		byNumber[d.Number] = d
	}
	delete(byNumber, "")
	previous := client.Document{Number: "nothing"}
	for _, number := range slices.SortedFunc(maps.Keys(byNumber), cmp.Compare) {
		d := byNumber[number]
		f.unless(number[3:7] == d.IssueDate[:4], "6: %s is dated %s", number, d.IssueDate)
		f.unless(number[:7] != previous.Number[:7] || previous.IssueDate <= d.IssueDate, "6: %s is dated before %s", number, previous.Number)
		previous = d
	}
}

func (e evidence) serverDecides(f *findings) {
	previous := e.began.Truncate(time.Second)
	for _, entry := range e.entries {
		f.unless(!entry.At.Before(previous) && !entry.At.After(e.ended), "7: entry %d is stamped %s, after one of %s", entry.Seq, entry.At, previous)
		previous = entry.At
	}
	for _, d := range e.documents {
		f.unless(!e.cancelled[d.Key] || d.Status == client.Cancelled, "7: the cancel of %s won, and it is %s", d.Key, d.Status)
	}
}
