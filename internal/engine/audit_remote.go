package engine

import (
	"context"
	"sync/atomic"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/register"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/target"
)

const remoteAuditTries = 5

// RemoteAudit counts the lookups of an audit against the target.
type RemoteAudit struct {
	// Checked were answered. Unverifiable: the target can no longer tell, or cannot be asked by number.
	Checked, Unverifiable int
}

type remoteAuditor struct {
	*dispatcher
	RemoteAudit
	rules  *series.Rules
	report *register.Report
}

// AuditRemote compares every final document, every voided or released number, and each counter's next number with the
// target, and adds what differs to the report. It changes nothing. The local target has nothing to compare.
func (e *Engine) AuditRemote(ctx context.Context, seriesName string, report *register.Report) (RemoteAudit, error) {
	a := remoteAuditor{report: report}
	var next []target.Query
	if err := e.read(ctx, seriesName, func(tx *store.Tx) error {
		if a.rules, a.dispatcher = tx.Series.Rules, e.dispatchers[tx.Series.Target]; a.dispatcher == nil {
			return fault.New(fault.Invalid, "%s", unconfigured(tx.Series.Rules))
		}
		for _, counter := range report.Counters {
			next = append(next, target.Query{Number: a.rules.Spell(counter.Counter, counter.Last+1)})
		}
		for _, holder := range []series.Holder{series.ByNobody, series.Voided} {
			for _, number := range tx.NumbersOf(holder, maxHoles) {
				next = append(next, target.Query{Number: number.Number})
			}
		}
		return nil
	}); err != nil || a.local() {
		return RemoteAudit{}, err
	}
	if err := a.compare(ctx, next, nil); err != nil {
		return a.RemoteAudit, err
	}
	for listing := (store.Listing{Limit: maxBatch}); ; {
		var page []*document.Document
		if err := e.read(ctx, seriesName, func(tx *store.Tx) error { page = tx.List(listing); return nil }); err != nil || len(page) == 0 {
			return a.RemoteAudit, err
		}
		listing.AfterID = page[len(page)-1].ID
		var queries []target.Query
		var final []*document.Document
		for _, d := range page {
			if !d.Status.Live() {
				queries, final = append(queries, target.Query{UUID: d.UUID}), append(final, d)
			} else if d.Cause == document.Conflict {
				report.Problem("key %q is held for a conflict: %s", d.Key, d.Message)
			}
		}
		if err := a.compare(ctx, queries, final); err != nil {
			return a.RemoteAudit, err
		}
	}
}

// compare makes the lookups. documents, unless nil, are what each is about.
func (a *remoteAuditor) compare(ctx context.Context, queries []target.Query, documents []*document.Document) error {
	for i := range queries {
		queries[i].Issuer = a.rules.Issuer
	}
	// One lookup that never gets an answer ends the audit, rather than each of them waiting in turn.
	asking, giveUp := context.WithCancel(ctx)
	defer giveUp()
	var silence atomic.Pointer[string]
	answers, err := a.askAll(asking, a.rules.Name, queries, func(tries int, last target.Answer) bool {
		if tries >= remoteAuditTries && silence.CompareAndSwap(nil, &last.Detail) {
			giveUp()
		}
		return true
	})
	if detail := silence.Load(); detail != nil {
		return fault.New(fault.Unavailable, "the audit against target %s is incomplete, because lookups fail: %s", a.name, *detail)
	} else if err != nil {
		return err
	}
	return a.read(ctx, a.rules.Name, func(tx *store.Tx) error {
		for i, answer := range answers {
			// A former system may have had another target.
			elsewhere := documents != nil && documents[i].Imported() && answer.Outcome == target.Absent
			if elsewhere || answer.Outcome == target.Forgotten || answer.Outcome == target.Unsupported {
				a.Unverifiable++
			} else if a.Checked++; documents != nil {
				a.judge(tx, documents[i], answer)
			} else if answer.Outcome == target.Stored && !knows(tx, answer.Record) {
				a.report.Problem("the target has number %s under UUID %s, which the register does not", answer.Record.Number, answer.Record.UUID)
			}
		}
		return nil
	})
}

func (a *remoteAuditor) judge(tx *store.Tx, d *document.Document, answer target.Answer) {
	record, stored := answer.Record, answer.Outcome == target.Stored
	alive := stored && record.Verdict != target.Rejected
	switch {
	case d.Status == document.Issued && !stored:
		a.report.Problem("number %s is issued, but the target does not have it", d.Number)
	case d.Status == document.Issued && record.Verdict != target.Accepted:
		a.report.Problem("number %s is issued, but the target has it as %s", d.Number, record.Verdict)
	case d.Status == document.Issued || d.Status == document.Revoked:
		if stored && !d.Agrees(record) {
			a.report.Problem("number %s: %s", d.Number, d.Disagreement(record))
		}
	case alive && d.Cause != document.Conflict: // a person has released that one, knowing this
		// A cancelled or failed document may have been amended and sent since it was read.
		if now := tx.Document(d.ID); now != nil && now.Version == d.Version {
			a.report.Problem("key %q is %s, but the target has it as number %s, %s", d.Key, d.Status, record.Number, record.Verdict)
		}
	}
}
