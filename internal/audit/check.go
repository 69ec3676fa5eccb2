package audit

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"github.com/gapless/gapless/internal/format"
	"github.com/gapless/gapless/internal/outbound"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/target"
)

// Finding is the result of one question to a target.
type Finding struct {
	Check string
	OK    bool
	// Detail is in our words.
	Detail string
	// Skipped means that the target cannot be asked this.
	Skipped bool
}

// CheckTarget asks a series' target what issuing will rely on. It sends no document and changes nothing.
func (s *Service) CheckTarget(ctx context.Context, seriesName string) (findings []Finding, err error) {
	var rules *series.Rules
	var next []string
	var last []target.Record
	if err := s.Runner.Read(ctx, seriesName, func(tx *store.Tx) error {
		rules = tx.Series.Rules
		today := rules.Today(tx.Now)
		for _, prefix := range rules.AllPrefixes() {
			counter := tx.Numbers().Counter(series.CounterID{Prefix: prefix, Period: rules.Period(today)})
			next = append(next, rules.Slot(prefix, min(counter.Last+1, rules.Limit()), today).Number)
			number, _ := tx.Numbers().At(series.Slot{CounterID: counter.CounterID, Ordinal: counter.Last})
			if d := tx.Documents().ByID(number.DocumentID); d != nil && d.Status.WasIssued() && !d.Imported() && d.TargetIndex == len(tx.Series.Former) {
				last = append(last, target.Record{UUID: d.UUID, Number: d.Number})
			}
		}
		return nil
	}); err != nil {
		return nil, err
	}
	t, err := s.Targets.Of(rules)
	if err != nil {
		return nil, err
	}
	if t.Local() {
		return []Finding{{Check: "target", OK: true, Detail: "the local target makes no calls"}}, nil
	}
	unknown := t.LookUp(ctx, rules, target.Query{UUID: uuid.NewString()})
	findings = append(findings, expect("credentials, and a lookup of an unknown UUID", unknown, target.Absent))
	if unknown.Outcome == target.NoAnswer {
		findings[0].Detail += "; check the target's kind, url and credentials"
		return findings, nil
	}
	if directory, listed := format.Of(rules).(format.Directory); listed && t.Integrator != nil {
		findings = append(findings, checkSeller(ctx, t, directory.Seller()))
		findings = append(findings, checkPrefixes(ctx, t, rules)...)
	}
	for _, number := range next {
		findings = append(findings, expect("the next number, "+number+", is unused", t.LookUp(ctx, rules, target.Query{Number: number}), target.Absent))
	}
	for _, ours := range last {
		for way, query := range []target.Query{{UUID: ours.UUID}, {Number: ours.Number}} {
			answer := t.LookUp(ctx, rules, query)
			finding := expect(fmt.Sprintf("issued number %s is found by %s", ours.Number, []string{"UUID", "number"}[way]), answer, target.Stored)
			if answer.Outcome == target.Stored && (answer.Record.UUID != ours.UUID || answer.Record.Number != ours.Number) {
				finding.OK = false
				finding.Detail = "the target has " + answer.Record.Number + " under UUID " + answer.Record.UUID
			}
			findings = append(findings, finding)
		}
	}
	return findings, nil
}

func expect(check string, answer target.Answer, wanted target.Outcome) Finding {
	switch answer.Outcome {
	case wanted:
		return Finding{Check: check, OK: true}
	case target.Unsupported:
		return Finding{Check: check, OK: true, Skipped: true, Detail: "the target does not support this"}
	case target.Stored:
		return Finding{Check: check, Detail: "the target has it under UUID " + answer.Record.UUID + "; set continue_from, or import the former system's documents"}
	}
	return Finding{Check: check, Detail: cmp.Or(answer.Detail, "the answer was: "+string(answer.Outcome))}
}

func checkSeller(ctx context.Context, t *outbound.Target, seller format.Recipient) Finding {
	registration, answer := t.Recipient(ctx, seller.TaxID, seller.Kind)
	finding := expect("the recipient check knows the supplier", answer, target.Stored)
	if finding.OK && len(registration.Aliases) == 0 {
		finding.OK = false
		finding.Detail = "the integrator's copy of the authority's list does not have the supplier's tax id"
	}
	return finding
}

func checkPrefixes(ctx context.Context, t *outbound.Target, rules *series.Rules) (findings []Finding) {
	for _, kind := range rules.Kinds() {
		registered, answer := t.Prefixes(ctx, kind)
		for _, prefix := range rules.PrefixesOf(kind) {
			prefix = rules.Stem(prefix)
			finding := expect(fmt.Sprintf("prefix %s is registered for %s", prefix, kind), answer, target.Stored)
			if answer.Outcome == target.Stored && !slices.Contains(registered, prefix) {
				finding.OK = false
				finding.Detail = fmt.Sprintf("the account has %q; register it in the integrator's portal", registered)
			}
			findings = append(findings, finding)
		}
	}
	return findings
}
