package register

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"github.com/gapless/gapless/internal/series"
)

// MaxListed bounds each list in a report; the counts beside them stay exact.
const MaxListed = 1000

// Report is the result of an audit.
type Report struct {
	ChainOK      bool
	Head         Head
	Counters     []CounterReport
	Problems     []string
	ProblemCount int
	// Halted is why the series awaits a reconcile, if it does.
	Halted string
}

// CounterReport accounts for every number of a counter. Issued includes Revoked, whose numbers stay used.
type CounterReport struct {
	series.Counter
	Issued, Revoked, Voided, External, Open int64
	Missing                                 []string
	MissingCount                            int64
	// Inherited counts imported documents below First.
	Inherited int64
}

// OK reports whether the chain holds and every number is accounted for.
func (r *Report) OK() bool {
	return r.ChainOK && r.ProblemCount == 0 &&
		!slices.ContainsFunc(r.Counters, func(c CounterReport) bool { return c.MissingCount > 0 })
}

// Problem adds a finding.
func (r *Report) Problem(format string, args ...any) {
	r.ProblemCount++
	if r.ProblemCount <= MaxListed {
		r.Problems = append(r.Problems, fmt.Sprintf(format, args...))
	}
}

// Auditor checks a register as it streams past, keeping one byte for each number.
type Auditor struct {
	Report
	SeriesName string
	// earlierHead is a hash that the chain must pass through; nil once it has.
	earlierHead []byte
	fates       map[series.CounterID]ByOrdinal[Fate]
	imports     map[series.CounterID]bool
}

// NewAuditor starts an audit. earlierHead, if given, is a head hash that the auditor noted before.
func NewAuditor(seriesName string, earlierHead []byte) *Auditor {
	return &Auditor{
		Report: Report{ChainOK: true}, SeriesName: seriesName, earlierHead: earlierHead,
		fates: map[series.CounterID]ByOrdinal[Fate]{}, imports: map[series.CounterID]bool{},
	}
}

// Entry checks the next entry.
func (a *Auditor) Entry(entry *Entry) {
	switch expected := a.Head.Seq + 1; {
	case entry.Seq < expected:
		a.Broken("entry %d (number %s) is out of order: it follows entry %d", entry.Seq, entry.Number, a.Head.Seq)
	case entry.Seq == expected+1:
		a.Broken("entry %d is removed or out of order: entry %d (number %s) follows entry %d", expected, entry.Seq, entry.Number, a.Head.Seq)
	case entry.Seq > expected:
		a.Broken("entries %d to %d are removed or out of order, before entry %d (number %s)", expected, entry.Seq-1, entry.Seq, entry.Number)
	case !bytes.Equal(entry.Hash, entry.hash(a.SeriesName, a.Head.Hash)):
		a.Broken("entry %d (number %s) does not match its hash: it, or the hash before it, was changed", entry.Seq, entry.Number)
	}
	if entry.Seq > a.Head.Seq {
		a.Head = Head{Seq: entry.Seq, Hash: entry.Hash}
	}
	if bytes.Equal(entry.Hash, a.earlierHead) {
		a.earlierHead = nil
	}
	if !entry.Kind.HasNumber() {
		return
	}
	current := a.fate(entry.CounterID, entry.Ordinal)
	next, allowed := current.after(entry.Kind)
	if !allowed {
		a.Problem("entry %d makes number %s %s, but it was %s", entry.Seq, entry.Number, entry.Kind, current.inRegister())
	}
	*current = next
	if entry.Kind == Issued && entry.Reason == ImportReason {
		a.imports[entry.CounterID] = true
	}
}

// Open notes a number that is reserved or released, and not final yet. Call it after the last entry.
func (a *Auditor) Open(slot series.Slot) {
	current := a.fate(slot.CounterID, slot.Ordinal)
	// A replayed request holds an external number until the target confirms it.
	if *current != FateMissing && *current != FateExternal {
		a.Problem("number %s is open, but the register has it as %s", slot.Number, *current)
		return
	}
	*current = FateOpen
}

// Expect checks that the register's last word on a number is the stored one. Call it after the last entry.
func (a *Auditor) Expect(slot series.Slot, stored Fate) {
	if current := *a.fate(slot.CounterID, slot.Ordinal); current != stored {
		a.Problem("number %s is stored as %s, but the register has it as %s", slot.Number, stored, current.inRegister())
	}
}

// Finish compares the chain's end with the recorded one and accounts for each counter. spell prints a missing number.
func (a *Auditor) Finish(recorded Head, counters []series.Counter, spell func(series.Counter, int64) string) *Report {
	if recorded.Seq != a.Head.Seq {
		a.Broken("the register ends at entry %d, but its recorded head is entry %d", a.Head.Seq, recorded.Seq)
	} else if !bytes.Equal(recorded.Hash, a.Head.Hash) {
		a.Broken("the hash of the last entry, %d, is not the recorded head", a.Head.Seq)
	}
	if len(a.earlierHead) > 0 {
		a.Problem("earlier head %x: that head is not in this chain. It is mistyped or belongs to another series, or else the chain was rewritten, or cut off after entry %d",
			a.earlierHead, a.Head.Seq)
	}
	for _, counter := range counters {
		a.Counters = append(a.Counters, a.account(counter, spell))
		delete(a.fates, counter.CounterID)
	}
	for _, id := range slices.SortedFunc(maps.Keys(a.fates), series.CounterID.Compare) {
		a.Problem("the register has numbers of %s, which is not stored", id)
	}
	slices.SortFunc(a.Counters, func(x, y CounterReport) int { return x.Compare(y.CounterID) })
	return &a.Report
}

func (a *Auditor) account(counter series.Counter, spell func(series.Counter, int64) string) CounterReport {
	var counts [FateCount]int64
	known := a.fatesOf(counter.CounterID)
	var inherited int64
	for ordinal, found := range known.All() {
		if ordinal < counter.First && a.imports[counter.CounterID] && (found == FateIssued || found == FateRevoked) {
			inherited++
			continue
		}
		if ordinal < counter.First || ordinal > counter.Last {
			a.Problem("number %s is %s, but %s runs from %d to %d", spell(counter, ordinal), found, counter.CounterID, counter.First, counter.Last)
			continue
		}
		counts[found]++
	}
	report := CounterReport{
		Counter: counter, Issued: counts[FateIssued] + counts[FateRevoked], Revoked: counts[FateRevoked],
		Voided: counts[FateVoided], External: counts[FateExternal], Open: counts[FateOpen], Inherited: inherited,
	}
	report.MissingCount = counter.Last - counter.First + 1 - report.Issued - report.Voided - report.External - report.Open
	for ordinal := counter.First; int64(len(report.Missing)) < min(report.MissingCount, MaxListed); ordinal++ {
		if *known.At(ordinal) == FateMissing {
			report.Missing = append(report.Missing, spell(counter, ordinal))
		}
	}
	return report
}

// Broken adds a finding against the chain itself.
func (a *Auditor) Broken(format string, args ...any) {
	a.ChainOK = false
	a.Problem(format, args...)
}

func (a *Auditor) fate(id series.CounterID, ordinal int64) *Fate { return a.fatesOf(id).At(ordinal) }

func (a *Auditor) fatesOf(id series.CounterID) ByOrdinal[Fate] {
	if a.fates[id] == nil {
		a.fates[id] = ByOrdinal[Fate]{}
	}
	return a.fates[id]
}

// Snapshot is what an export needs besides the entries up to Head, which never change.
type Snapshot struct {
	Rules    *series.Rules
	Head     Head
	Counters []series.Counter
	Open     []series.Slot
}
