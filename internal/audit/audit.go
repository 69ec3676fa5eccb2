// Package audit checks a series' register against its other rows and against its target. It changes nothing.
package audit

import (
	"context"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/outbound"
	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/register"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/txn"
	"github.com/gapless/gapless/internal/worker"
)

const pageSize = 2000

// Service is safe for concurrent use.
type Service struct {
	Runner  *txn.Runner
	Targets *outbound.Targets
	Env     worker.Env
}

// Audit recomputes the chain, and accounts for every number, from one snapshot of the stored rows.
// earlierHead, if given, is a hash that the chain must still contain.
func (s *Service) Audit(ctx context.Context, seriesName string, earlierHead []byte) (report *register.Report, err error) {
	if err := txn.CheckName(seriesName); err != nil {
		return nil, err
	}
	err = s.Runner.ReadAtLength(ctx, seriesName, func(tx *store.Tx) error {
		auditor := register.NewAuditor(seriesName, earlierHead)
		for page := tx.Register().Entries(0, pageSize); len(page) > 0; page = tx.Register().Entries(page[len(page)-1].Seq, pageSize) {
			for _, entry := range page {
				auditor.Entry(entry)
			}
		}
		for _, slot := range tx.Numbers().Open() {
			auditor.Open(slot)
		}
		var issuedDocuments int64
		tx.Documents().EachSettled(func(d store.Settled) {
			auditor.Expect(d.Slot, protocol.FateOf(series.ByDocument, d.Status))
			if d.Status != document.Voided {
				issuedDocuments++
			}
		})
		counters := tx.Numbers().Counters("")
		auditNumbers(tx, counters, &auditor.Report)
		report = auditor.Finish(tx.Register().Head(), counters, func(counter series.Counter, ordinal int64) string {
			if stored, found := tx.Numbers().At(series.Slot{CounterID: counter.CounterID, Ordinal: ordinal}); found {
				return stored.Number
			}
			return tx.Series.Spell(counter, ordinal)
		})
		if tx.Series.State.NeedsReconcile() {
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
	for page := tx.Numbers().After(series.Slot{}, pageSize); len(page) > 0; page = tx.Numbers().After(page[len(page)-1].Slot, pageSize) {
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
