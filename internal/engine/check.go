package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/ubltr"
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
func (e *Engine) CheckTarget(ctx context.Context, seriesName string) (findings []Finding, err error) {
	var rules *series.Rules
	var next []string
	var last []target.Record
	if err := e.read(ctx, seriesName, func(tx *store.Tx) error {
		rules = tx.Series.Rules
		today := rules.Today(tx.Now)
		for _, prefix := range rules.AllPrefixes() {
			counter := tx.Counter(series.CounterID{Prefix: prefix, Period: rules.Period(today)})
			next = append(next, rules.Slot(prefix, min(counter.Last+1, rules.Limit()), today).Number)
			number, _ := tx.NumberAt(series.Slot{CounterID: counter.CounterID, Ordinal: counter.Last})
			if d := tx.Document(number.DocumentID); d != nil && hasBeenIssued(d) && !d.Imported() {
				last = append(last, target.Record{UUID: d.UUID, Number: d.Number})
			}
		}
		return nil
	}); err != nil {
		return nil, err
	}
	d := e.dispatchers[rules.Target]
	if d == nil {
		return nil, fault.New(fault.Invalid, "%s", unconfigured(rules))
	} else if d.local() {
		return []Finding{{Check: "target", OK: true, Detail: "the local target makes no calls"}}, nil
	}
	unknown := d.ask(ctx, seriesName, target.Query{Issuer: rules.Issuer, UUID: uuid.NewString()})
	findings = append(findings, expect("credentials, and a lookup of an unknown UUID", unknown, target.Absent))
	if unknown.Outcome == target.NoAnswer {
		findings[0].Detail += "; check the target's kind, url and credentials"
		return findings, nil
	}
	if d.integrator != nil {
		findings = append(findings, d.checkIntegrator(ctx, rules)...)
	}
	for _, number := range next {
		findings = append(findings, expect("the next number, "+number+", is unused", d.ask(ctx, seriesName, target.Query{Issuer: rules.Issuer, Number: number}), target.Absent))
	}
	for _, ours := range last {
		for way, query := range []target.Query{{Issuer: rules.Issuer, UUID: ours.UUID}, {Issuer: rules.Issuer, Number: ours.Number}} {
			answer := d.ask(ctx, seriesName, query)
			finding := expect(fmt.Sprintf("issued number %s is found by %s", ours.Number, []string{"UUID", "number"}[way]), answer, target.Stored)
			if answer.Outcome == target.Stored && (answer.Record.UUID != ours.UUID || answer.Record.Number != ours.Number) {
				finding.OK, finding.Detail = false, "the target has "+answer.Record.Number+" under UUID "+answer.Record.UUID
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
		return Finding{Check: check, OK: true, Skipped: true, Detail: "the target cannot be asked this"}
	case target.Stored:
		return Finding{Check: check, Detail: "the target has it under UUID " + answer.Record.UUID + "; set continue_from, or import the former system's documents"}
	}
	return Finding{Check: check, Detail: cmp.Or(answer.Detail, "the answer was: "+string(answer.Outcome))}
}

func (d *dispatcher) checkIntegrator(ctx context.Context, rules *series.Rules) (findings []Finding) {
	supplier := keyOf(rules, rules.UBLTR.Supplier.TaxID)
	var registration ubltr.Registration
	finding := expect("the recipient check knows the supplier", d.callAside(ctx, rules.Name, func(ctx context.Context) (answer target.Answer) {
		registration, answer = d.integrator.Recipient(ctx, supplier.taxID, supplier.kind)
		return answer
	}), target.Stored)
	if finding.OK && len(registration.Aliases) == 0 {
		finding.OK, finding.Detail = false, "GİB's list, as the integrator has it, does not have ubl_tr.supplier.tax_id"
	}
	findings = append(findings, finding)
	for _, kind := range rules.Kinds() {
		var registered []string
		answer := d.callAside(ctx, rules.Name, func(ctx context.Context) (answer target.Answer) {
			registered, answer = d.integrator.Prefixes(ctx, kind)
			return answer
		})
		for _, prefix := range rules.PrefixesOf(kind) {
			prefix = rules.Slot(prefix, 1, "2026-01-01").Number[:3] // it may be part of the format
			finding := expect(fmt.Sprintf("prefix %s is registered for %s", prefix, kind), answer, target.Stored)
			if answer.Outcome == target.Stored && !slices.Contains(registered, prefix) {
				finding.OK, finding.Detail = false, fmt.Sprintf("the account has %q; register it in the integrator's portal", registered)
			}
			findings = append(findings, finding)
		}
	}
	return findings
}
