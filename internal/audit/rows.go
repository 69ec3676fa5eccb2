package audit

import (
	"encoding/hex"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"strings"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/register"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
)

// comparison checks the register, the documents and the table of numbers against each other, as each streams past in its
// own order. It keeps digests in place of the facts, and goes back for the facts only where two differ.
type comparison struct {
	tx         *store.Tx
	auditor    *register.Auditor
	identifier document.Identifier
	seed       maphash.Seed

	counters map[series.CounterID]series.Counter
	cells    map[series.CounterID]register.ByOrdinal[cell]
	// unregistered has the numbers that documents show, where no entry has one.
	unregistered map[place]string
	// findings are worded once the streams have ended, since that takes queries.
	findings []func() string

	documents, issuedDocuments int64
	rows                       map[series.CounterID]int64
	lastDated                  series.Number
}

type place struct {
	series.CounterID
	ordinal int64
}

// cell is what is known about one number.
type cell struct {
	// seq is that of the entry that decides its fate, or 0.
	seq uint32
	// document and row are digests of what its document and its row in the table of numbers must say.
	document, row uint32

	needsDocument, hasDocument, hasRow, imported bool
}

func newComparison(tx *store.Tx, auditor *register.Auditor, identifier document.Identifier, counters []series.Counter) *comparison {
	c := &comparison{
		tx: tx, auditor: auditor, identifier: identifier, seed: maphash.MakeSeed(), counters: map[series.CounterID]series.Counter{},
		cells: map[series.CounterID]register.ByOrdinal[cell]{}, unregistered: map[place]string{}, rows: map[series.CounterID]int64{},
	}
	for _, counter := range counters {
		c.counters[counter.CounterID] = counter
	}
	return c
}

func (c *comparison) cellOf(slot series.Slot) *cell {
	cells := c.cells[slot.CounterID]
	if cells == nil {
		cells = register.ByOrdinal[cell]{}
		c.cells[slot.CounterID] = cells
	}
	return cells.At(slot.Ordinal)
}

// facts are those that a document and its entry share.
type facts struct{ number, date, key, uuid, contentHash string }

func factsOf(e *register.Entry) facts {
	return facts{e.Number, e.Date, e.Key, e.UUID, string(e.ContentHash)}
}

// digest has a seed that nobody knows, so that nobody can aim for a collision.
func digest[T comparable](c *comparison, value T) uint32 {
	return uint32(maphash.Comparable(c.seed, value)) //nolint:gosec // any half will do
}

// digestOfRow leaves out an imported number's date, which its row lacks if it would not follow its neighbours'.
func (c *comparison) digestOfRow(known *cell, row series.Number) uint32 {
	if known.imported {
		row.Date = ""
	}
	return digest(c, row)
}

func (c *comparison) takeEntry(e *register.Entry) {
	if e.Kind == register.Undelivered || e.Kind == register.Acknowledged || !e.Kind.HasNumber() {
		return
	}
	known := c.cellOf(e.Slot)
	known.seq = uint32(e.Seq) //nolint:gosec // beyond that the cells would not fit in memory
	known.needsDocument = e.Key != "" && e.Kind != register.Released
	known.imported = known.needsDocument && len(e.ContentHash) == 0
	if known.needsDocument {
		known.document = digest(c, factsOf(e))
		return
	}
	row := series.Number{Slot: e.Slot, Holder: series.Voided}
	switch e.Kind {
	case register.External:
		row.Holder = series.ByOutsider
		row.ExternalUUID = e.UUID
	case register.Released:
		row.Holder = series.ByNobody
		row.Date = ""
	default:
	}
	known.row = digest(c, row)
}

func (c *comparison) takeDocument(d *store.StoredDocument) {
	c.documents++
	slot, flaw := d.Slot, d.Flaw
	if flaw == "" && !fingerprinted(c.identifier, document.Revision{Fingerprint: d.Fingerprint, ContentHash: d.ContentHash, Request: d.Request}, d.UUID) {
		flaw = "its fingerprint does not match its UUID, its content hash, and the date and prefix that it asked for"
	}
	numbered := d.Status.Open() || d.Status.WasIssued() || d.Status == document.Voided
	if flaw == "" && (numbered != (slot.Ordinal > 0) || !slices.Contains(statuses, d.Status)) {
		flaw = fmt.Sprintf("it is stored as %s, with ordinal %d", d.Status, slot.Ordinal)
	}
	if flaw != "" {
		c.auditor.Problem("%s: %s", nameOf(d.ID, d.Key, slot.Number), flaw)
	}
	if slot.Ordinal <= 0 {
		return
	}
	known := c.cellOf(slot)
	if known.hasDocument {
		c.find(slot, "is on two documents, one of which has key %q", d.Key)
	}
	known.hasDocument = true
	known.row = c.digestOfRow(known, series.Number{Slot: slot, Holder: series.ByDocument, DocumentID: d.ID})
	if d.Status.Open() || known.seq == 0 {
		c.unregistered[place{slot.CounterID, slot.Ordinal}] = slot.Number
	}
	if d.Status.Open() {
		return
	}
	c.auditor.Expect(slot, protocol.FateOf(series.ByDocument, d.Status))
	if d.Status.WasIssued() {
		c.issuedDocuments++
	}
	stored := facts{slot.Number, slot.Date, d.Key, d.UUID, string(d.ContentHash)}
	if known.seq != 0 && (!known.needsDocument || known.document != digest(c, stored)) {
		c.later(func() string { return c.describeDifference(known.seq, stored) })
	}
}

var statuses = document.Statuses()

func nameOf(id int64, key, number string) string {
	switch {
	case number != "":
		return "number " + number
	case key != "":
		return fmt.Sprintf("key %q", key)
	}
	return fmt.Sprintf("document %d", id)
}

func (c *comparison) describeDifference(seq uint32, stored facts) string {
	entry := c.entry(seq)
	registered := factsOf(entry)
	var differences []string
	for _, fact := range [...][3]string{
		{"number", stored.number, registered.number}, {"date", stored.date, registered.date}, {"key", stored.key, registered.key},
		{"UUID", stored.uuid, registered.uuid}, {"content hash", hex.EncodeToString([]byte(stored.contentHash)), hex.EncodeToString(entry.ContentHash)},
	} {
		if fact[1] != fact[2] {
			differences = append(differences, fmt.Sprintf("the %s %q, not %q", fact[0], fact[1], fact[2]))
		}
	}
	if len(differences) == 0 {
		differences = []string{"kept the number, although it was " + string(entry.Kind)}
	}
	return fmt.Sprintf("number %s: its document differs from entry %d, and has %s", entry.Number, seq, strings.Join(differences, "; "))
}

func (c *comparison) takeNumber(row series.Number) {
	if row.Ordinal >= c.counters[row.CounterID].First {
		c.rows[row.CounterID]++
	}
	c.checkDate(row)
	known := c.cellOf(row.Slot)
	known.hasRow = true
	switch expected := known.hasDocument || known.seq != 0 && !known.needsDocument; {
	case !expected && row.Holder == series.Unclaimed && !known.needsDocument && c.tx.Series.State.NeedsReconcile():
	case !expected && !known.needsDocument:
		c.auditor.Problem("number %s is stored with the holder %q, but no document and no entry has it", row.Number, row.Holder)
	case !expected, known.row == c.digestOfRow(known, row):
	default:
		c.find(row.Slot, "%s", describeRow(row))
	}
}

func describeRow(row series.Number) string {
	return fmt.Sprintf("does not agree with its row in table numbers, which has number %q, date %q, holder %q, document %d and UUID %q",
		row.Number, row.Date, row.Holder, row.DocumentID, row.ExternalUUID)
}

// checkDate leaves out outsiders' dates, which are not ours to answer for.
func (c *comparison) checkDate(row series.Number) {
	if row.Holder != series.ByDocument || row.Date == "" {
		return
	}
	if before := c.lastDated; row.CounterID == before.CounterID && row.Date < before.Date {
		c.auditor.Problem("number %s is dated %s, before %s, which is dated %s", row.Number, row.Date, before.Number, before.Date)
	}
	if counter, stored := c.counters[row.CounterID]; stored && row.Ordinal >= counter.First && row.Date > counter.LastDate {
		c.auditor.Problem("number %s is dated %s, after the last date of its counter, %q", row.Number, row.Date, counter.LastDate)
	}
	c.lastDated = row
}

// finish looks for what the streams have not shown, and words the findings.
func (c *comparison) finish() {
	for _, id := range slices.SortedFunc(maps.Keys(c.cells), series.CounterID.Compare) {
		for ordinal, known := range c.cells[id].All() {
			slot := series.Slot{CounterID: id, Ordinal: ordinal}
			if known.needsDocument && !known.hasDocument {
				c.find(slot, "is in the register, but no stored document has it")
			}
			if !known.hasRow {
				c.find(slot, "has no row in table numbers")
			}
		}
	}
	for _, word := range c.findings {
		c.auditor.Problem("%s", word())
	}
}

func (c *comparison) compareTotals(report *register.Report) {
	var issuedNumbers int64
	for _, counter := range report.Counters {
		issuedNumbers += counter.Issued + counter.Inherited
		if given := counter.Last - counter.First + 1; c.rows[counter.CounterID] < given {
			report.Problem("%s has given %d numbers, but %d are stored", counter.CounterID, given, c.rows[counter.CounterID])
		}
	}
	if issuedNumbers != c.issuedDocuments {
		report.Problem("the register has %d issued numbers, but %d issued documents are stored", issuedNumbers, c.issuedDocuments)
	}
	if arrived := c.tx.Audit().Arrived(); arrived != c.documents {
		report.Problem("the series has accepted %d documents, but %d are stored", arrived, c.documents)
	}
}

// later only counts a finding that would not be listed.
func (c *comparison) later(word func() string) {
	if len(c.findings) < register.MaxListed {
		c.findings = append(c.findings, word)
	} else {
		c.auditor.ProblemCount++
	}
}

func (c *comparison) find(slot series.Slot, format string, args ...any) {
	c.later(func() string { return "number " + c.spell(slot) + " " + fmt.Sprintf(format, args...) })
}

// spell prints a number as its most trustworthy source has it.
func (c *comparison) spell(slot series.Slot) string {
	if number, shown := c.unregistered[place{slot.CounterID, slot.Ordinal}]; shown {
		return number
	}
	if seq := c.cellOf(slot).seq; seq != 0 {
		return c.entry(seq).Number
	}
	if stored, found := c.tx.Numbers().At(slot); found {
		return stored.Number
	}
	if counter := c.counters[slot.CounterID]; series.ValidDate(counter.LastDate) {
		return c.tx.Series.Spell(counter, slot.Ordinal)
	}
	return fmt.Sprintf("%d of %s", slot.Ordinal, slot.CounterID)
}

// entry returns an empty one if the database fails, which then fails the audit.
func (c *comparison) entry(seq uint32) *register.Entry {
	return append(c.tx.Register().Entries(int64(seq)-1, 1), &register.Entry{})[0]
}
