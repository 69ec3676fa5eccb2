// Package audit checks a series' register against its other rows and against its target. It changes nothing.
package audit

import (
	"context"

	"github.com/gapless/gapless/internal/archive"
	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/outbound"
	"github.com/gapless/gapless/internal/register"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/txn"
	"github.com/gapless/gapless/internal/worker"
)

const pageSize = 2000

// Service is safe for concurrent use.
type Service struct {
	Runner     *txn.Runner
	Targets    *outbound.Targets
	Archive    *archive.Service
	Identifier document.Identifier
	Env        worker.Env
}

// Audit recomputes the chain, compares the stored rows with it, and accounts for every number, from one snapshot.
// earlierHead, if given, is a hash that the chain must still contain.
func (s *Service) Audit(ctx context.Context, seriesName string, earlierHead []byte) (report *register.Report, err error) {
	if err := txn.CheckName(seriesName); err != nil {
		return nil, err
	}
	// Without every segment the chain cannot be followed, and each archived number would be a finding.
	report = &register.Report{}
	if err := s.Archive.Check(ctx, seriesName, report); err != nil || report.ProblemCount > 0 {
		return report, err
	}
	err = s.Runner.ShowAtLength(ctx, seriesName, func(tx *store.Tx) error {
		auditor := register.NewAuditor(seriesName, earlierHead)
		counters := tx.Numbers().Counters("")
		c := newComparison(tx, auditor, s.Identifier, counters)
		for page := tx.Register().Entries(0, pageSize); len(page) > 0; page = tx.Register().Entries(page[len(page)-1].Seq, pageSize) {
			for _, entry := range page {
				auditor.Entry(entry)
				c.takeEntry(entry)
			}
		}
		for _, slot := range tx.Numbers().Open() {
			auditor.Open(slot)
		}
		tx.Audit().EachDocument(c.takeDocument)
		tx.Audit().EachNumber(c.takeNumber)
		c.finish()
		report = auditor.Finish(tx.Register().Head(), counters, func(counter series.Counter, ordinal int64) string {
			return c.spell(series.Slot{CounterID: counter.CounterID, Ordinal: ordinal})
		})
		c.compareTotals(report)
		if tx.Series.State.NeedsReconcile() {
			report.Halted = tx.Series.Reason
		}
		return nil
	})
	return report, err
}
