package engine

import (
	"context"

	"github.com/gapless/gapless/internal/register"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
)

const auditPage = 2000

// Audit recomputes the chain, and accounts for every number, from one snapshot of the stored rows.
// earlierHead, if given, is a hash that the chain must still contain.
func (e *Engine) Audit(ctx context.Context, seriesName string, earlierHead []byte) (report *register.Report, err error) {
	if err := checkName(seriesName); err != nil {
		return nil, err
	}
	err = e.store.Read(ctx, seriesName, func(tx *store.Tx) error {
		auditor := register.NewAuditor(seriesName, earlierHead)
		for page := tx.Entries(0, auditPage); len(page) > 0; page = tx.Entries(page[len(page)-1].Seq, auditPage) {
			for _, entry := range page {
				auditor.Entry(entry)
			}
		}
		for _, slot := range tx.OpenNumbers() {
			auditor.Open(slot)
		}
		var issuedDocuments int64
		tx.EachSettled(func(d store.Settled) {
			if auditor.Expect(d.Slot, kindOf(d.Status)); kindOf(d.Status) != register.Voided {
				issuedDocuments++
			}
		})
		counters := tx.Counters(tx.Series, "")
		auditNumbers(tx, counters, &auditor.Report)
		report = auditor.Finish(tx.Head(), counters, func(counter series.Counter, ordinal int64) string {
			if stored, found := tx.NumberAt(series.Slot{CounterID: counter.CounterID, Ordinal: ordinal}); found {
				return stored.Number
			}
			return tx.Series.Spell(counter, ordinal)
		})
		if tx.Series.State == series.Diverged {
			report.Halted = tx.Series.Reason
		}
		var issuedNumbers int64
		for _, counter := range report.Counters {
			issuedNumbers += counter.Issued + counter.Inherited
		}
		if issuedNumbers != issuedDocuments {
			report.Problem("the register has %d issued numbers, but %d issued documents are stored", issuedNumbers, issuedDocuments)
		}
		return nil
	})
	return report, err
}

// auditNumbers checks that each number has its row, and that dates follow numbers. Outsiders' dates are not ours to answer for.
func auditNumbers(tx *store.Tx, counters []series.Counter, report *register.Report) {
	var previous series.Number
	firsts, rows := map[series.CounterID]int64{}, map[series.CounterID]int64{}
	for _, counter := range counters {
		firsts[counter.CounterID] = counter.First
	}
	for page := tx.Numbers(series.Slot{}, auditPage); len(page) > 0; page = tx.Numbers(page[len(page)-1].Slot, auditPage) {
		for _, number := range page {
			if number.Ordinal >= firsts[number.CounterID] {
				rows[number.CounterID]++
			}
			if number.Holder != series.ByDocument || number.Date == "" {
				continue
			}
			if number.CounterID == previous.CounterID && number.Date < previous.Date {
				report.Problem("number %s is dated %s, before %s, which is dated %s", number.Number, number.Date, previous.Number, previous.Date)
			}
			previous = number
		}
	}
	for _, counter := range counters {
		if given := counter.Last - counter.First + 1; rows[counter.CounterID] < given {
			report.Problem("%s has given %d numbers, but %d are stored", counter.CounterID, given, rows[counter.CounterID])
		}
	}
}

// Snapshot reads what an export needs besides the entries.
func (e *Engine) Snapshot(ctx context.Context, seriesName string) (snapshot register.Snapshot, err error) {
	err = e.read(ctx, seriesName, func(tx *store.Tx) error {
		snapshot = register.Snapshot{Rules: tx.Series.Rules, Head: tx.Head(), Counters: tx.Counters(tx.Series, ""), Open: tx.OpenNumbers()}
		return nil
	})
	return snapshot, err
}
