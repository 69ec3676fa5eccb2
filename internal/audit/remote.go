package audit

import (
	"context"
	"slices"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/outbound"
	"github.com/gapless/gapless/internal/register"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/txn"
)

const (
	maxFailedRounds = 5
	// maxUnused bounds the voided and the released numbers that are looked up.
	maxUnused = 1_000_000
)

// Lookups counts the lookups of an audit against the target.
type Lookups struct {
	// Checked were answered. Unverifiable: the target can no longer tell, or cannot be asked by number.
	Checked, Unverifiable int
	// Gone names the targets that have documents of the series, and no longer exist.
	Gone []string
}

type remoteAuditor struct {
	service *Service
	target  *outbound.Target
	*Lookups
	rules  *series.Rules
	report *register.Report
	// onlyByUUID means that the target cannot be asked by number.
	onlyByUUID bool
}

// Remote compares every final document with the target that has it, and every voided or released number and each counter's
// next number with all of the series' targets. It adds what differs to the report, and changes nothing. The local target
// has nothing to compare.
func (s *Service) Remote(ctx context.Context, seriesName string, report *register.Report) (lookups Lookups, err error) {
	var stored *store.Series
	var unused []target.Query
	err = s.Runner.Show(ctx, seriesName, func(tx *store.Tx) error {
		stored, unused = tx.Series, unusedNumbers(tx, report)
		return nil
	})
	if err != nil || stored.Local() {
		return lookups, err
	}
	if _, err := s.Targets.Of(stored.Rules); err != nil && stored.Closed == "" {
		return lookups, err
	}
	names := append(slices.Clone(stored.Former), stored.Target)
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		a := remoteAuditor{service: s, target: s.Targets.Get(name), Lookups: &lookups, rules: stored.Rules, report: report}
		if name == series.LocalTarget {
			continue
		}
		if a.target == nil && !s.Targets.IsGone(ctx, name) {
			return lookups, fault.New(fault.Unavailable, "the audit is incomplete: %s", outbound.Lacking(name))
		}
		if a.target == nil {
			lookups.Gone = append(lookups.Gone, name)
		}
		err = a.run(ctx, unused, func(d *document.Document) bool {
			if d.Attempts == 0 && !d.Numbered() {
				return name == stored.Target
			}
			return name == stored.TargetAt(d.TargetIndex, stored.Rules)
		})
		if err != nil {
			break
		}
	}
	return lookups, err
}

func unusedNumbers(tx *store.Tx, report *register.Report) (queries []target.Query) {
	for _, counter := range report.Counters {
		queries = append(queries, target.Query{Number: tx.Series.Spell(counter.Counter, counter.Last+1)})
	}
	for _, holder := range []series.Holder{series.ByNobody, series.Voided} {
		for _, number := range tx.Numbers().HeldBy(holder, maxUnused) {
			queries = append(queries, target.Query{Number: number.Number})
		}
	}
	return queries
}

// run audits one target, which is nil if it is gone.
func (a *remoteAuditor) run(ctx context.Context, unused []target.Query, isHere func(*document.Document) bool) error {
	if a.target != nil {
		if err := a.compare(ctx, unused, nil); err != nil {
			return err
		}
	}
	for listing := (store.Listing{Limit: pageSize}); ; {
		page, err := txn.ShowAtLength(ctx, a.service.Runner, a.rules.Name, func(tx *store.Tx) []*document.Document { return tx.Documents().List(listing) })
		if err != nil || len(page) == 0 {
			return err
		}
		listing.AfterID = page[len(page)-1].ID
		// Audit has named the damaged ones.
		page = slices.DeleteFunc(page, func(d *document.Document) bool { return d.Damage != "" || !isHere(d) })
		if err := a.comparePage(ctx, page); err != nil {
			return err
		}
	}
}

func (a *remoteAuditor) comparePage(ctx context.Context, page []*document.Document) error {
	var queries []target.Query
	var final []*document.Document
	for _, d := range page {
		if !d.Status.Live() {
			queries = append(queries, target.Query{UUID: d.UUID})
			final = append(final, d)
		} else if d.Cause == document.Conflict {
			a.report.Problem("key %q is held for a conflict: %s", d.Key, d.Message)
		}
	}
	if a.target == nil {
		a.Unverifiable += len(final)
		return nil
	}
	if err := a.compare(ctx, queries, final); err != nil {
		return err
	}
	return a.findRivals(ctx, final)
}

func (a *remoteAuditor) lookUp(ctx context.Context, queries []target.Query) ([]target.Answer, error) {
	return a.target.LookUpAll(ctx, a.rules, queries, func(failedRounds int, cause string) error {
		if failedRounds >= maxFailedRounds {
			return fault.New(fault.Unavailable, "the audit against target %s is incomplete, because lookups fail: %s", a.target.Name, cause)
		}
		if env := a.service.Env; failedRounds > 0 {
			env.Sleep(ctx, a.target.Policy.Backoff(failedRounds-1, env.Random))
		}
		return nil
	})
}

// findRivals asks for the documents' numbers, since a lookup by UUID does not show a second record with the same number.
func (a *remoteAuditor) findRivals(ctx context.Context, documents []*document.Document) error {
	numbered := slices.DeleteFunc(slices.Clone(documents), func(d *document.Document) bool { return !d.Numbered() || d.Imported() || a.onlyByUUID })
	queries := make([]target.Query, len(numbered))
	for i, d := range numbered {
		queries[i].Number = d.Number
	}
	answers, err := a.lookUp(ctx, queries)
	if err != nil {
		return err
	}
	for i, answer := range answers {
		a.onlyByUUID = a.onlyByUUID || answer.Outcome == target.Unsupported
		d, rival := numbered[i], answer.Rival
		if answer.Outcome == target.Stored && answer.Record.UUID != d.UUID && answer.Record.Verdict != target.Rejected {
			rival = answer.Record.UUID
		}
		if rival != "" {
			a.report.Problem("number %s is %s under UUID %s, but the target has a record of that number under UUID %s", d.Number, d.Status, d.UUID, rival)
		}
	}
	return nil
}

// compare makes the lookups. documents, unless nil, are what each is about.
func (a *remoteAuditor) compare(ctx context.Context, queries []target.Query, documents []*document.Document) error {
	answers, err := a.lookUp(ctx, queries)
	if err != nil {
		return err
	}
	return a.service.Runner.Show(ctx, a.rules.Name, func(tx *store.Tx) error {
		for i, answer := range answers {
			// A former system may have had another target.
			elsewhere := documents != nil && documents[i].Imported() && answer.Outcome == target.Absent
			if elsewhere || answer.Outcome == target.Forgotten || answer.Outcome == target.Unsupported {
				a.Unverifiable++
				continue
			}
			a.Checked++
			if record := answer.Record; documents != nil {
				a.judge(tx, documents[i], answer)
			} else if answer.Outcome == target.Stored && !tx.Numbers().Has(record.Number, record.UUID) {
				a.report.Problem("the target has number %s under UUID %s, but the register does not have it", record.Number, record.UUID)
			}
		}
		return nil
	})
}

func (a *remoteAuditor) judge(tx *store.Tx, d *document.Document, answer target.Answer) {
	record, stored := answer.Record, answer.Outcome == target.Stored
	alive := stored && record.Verdict != target.Rejected
	if answer.Rival != "" {
		a.report.Problem("%s: the target has its UUID twice, also as number %s", nameOf(d.ID, d.Key, d.Number), answer.Rival)
	}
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
		if now := tx.Documents().ByID(d.ID); now != nil && now.Version == d.Version {
			a.report.Problem("key %q is %s, but the target has it as number %s, %s", d.Key, d.Status, record.Number, record.Verdict)
		}
	}
}
