// Package ubltrformat is the format whose payloads become Turkey's UBL-TR. Package ubltr reads and writes them.
package ubltrformat

import (
	"fmt"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/format"
	"github.com/gapless/gapless/internal/personal"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/ubltr"
)

// Format is that of one series.
type Format struct{ settings *ubltr.Settings }

var _ format.File = Format{}

// New checks the settings, and fills in their defaults.
func New(settings *ubltr.Settings) (Format, error) {
	if settings == nil {
		return Format{}, fault.New(fault.Invalid, "encoding is ubl-tr, so ubl_tr.supplier is required")
	}
	return Format{settings}, settings.Check()
}

func (f Format) despatch() bool { return f.settings.Document == ubltr.DespatchDocument }

// Constraints implements format.Format.
func (f Format) Constraints() series.Constraints {
	kinds := []series.KindPrefixes{
		{Kind: ubltr.EInvoice},
		{Kind: ubltr.EArchive, Setting: "ubl_tr.earsiv_prefixes", Prefixes: f.settings.EArchivePrefixes},
		{Kind: ubltr.Internet, Setting: "ubl_tr.internet_prefixes", Prefixes: f.settings.InternetPrefixes},
	}
	if f.despatch() {
		kinds = []series.KindPrefixes{{Kind: ubltr.Despatch}}
	}
	return series.Constraints{
		Kinds: kinds, Personal: personal.FromPaths(ubltr.PersonalFields()), ShowsTime: true,
		Seller:  series.Setting{Name: "ubl_tr.supplier.tax_id", Value: f.settings.Supplier.TaxID},
		Content: series.Setting{Name: "ubl_tr.document", Value: f.settings.Document},
	}
}

// CheckNumbering implements format.Format.
func (Format) CheckNumbering(rules *series.Rules) error {
	if rules.Reset != series.Yearly || rules.YearStarts != "01-01" {
		return fault.New(fault.Invalid, "a ubl-tr series starts again on 1 January, so it needs reset: yearly and no year_starts")
	}
	for _, prefix := range rules.AllPrefixes() {
		for _, slot := range []series.Slot{rules.Slot(prefix, 1, "2026-01-02"), rules.Slot(prefix, rules.Limit(), "2031-12-25")} {
			if ubltr.CheckNumber(slot.Number, slot.Date) != nil || slot.Number[3:] != fmt.Sprintf("%s%09d", slot.Date[:4], slot.Ordinal) {
				return fault.New(fault.Invalid,
					`format and prefixes give %s, but GİB takes 3 capitals or digits, the year and 9 digits; use "{prefix}{yyyy}{n:9}" with prefixes such as ABC`, slot.Number)
			}
		}
	}
	return nil
}

// CheckNumber implements format.File.
func (Format) CheckNumber(number, date string) error { return ubltr.CheckNumber(number, date) }

// Stamp implements format.File.
func (Format) Stamp(stored []byte, number, date, timeOfDay string) ([]byte, target.Route, error) {
	var frozen ubltr.Frozen
	if err := frozen.UnmarshalBinary(stored); err != nil {
		return nil, target.Route{}, err
	}
	return frozen.Fill(number, date, timeOfDay), frozen.Route, nil
}

// Seller implements format.File.
func (f Format) Seller() format.Recipient { return f.recipient(f.settings.Supplier.TaxID) }

func (f Format) recipient(taxID string) format.Recipient {
	if f.despatch() {
		return format.Recipient{TaxID: taxID, Kind: ubltr.Despatch}
	}
	return format.Recipient{TaxID: taxID, Kind: ubltr.EInvoice}
}

// Parse implements format.Format.
func (f Format) Parse(given []byte) (format.Payload, error) {
	parsed, err := ubltr.Parse(f.settings, given)
	if err != nil {
		return nil, err
	}
	return payload{parsed, f.recipient(parsed.RecipientTaxID())}, nil
}

type payload struct {
	*ubltr.Document
	recipient format.Recipient
}

func (p payload) Recipient() (format.Recipient, bool) { return p.recipient, p.NeedsRegistration() }

func (p payload) Summary() *document.Summary { return p.summary(p.Document.Summary()) }

func (p payload) Prepare(uuid string, registration *target.Registration) (series.Kind, document.Form, error) {
	frozen, err := p.Freeze(uuid, registration)
	if err != nil {
		return "", document.Form{}, err
	}
	stored, err := frozen.MarshalBinary()
	return frozen.Kind, document.Form{Summary: p.summary(frozen.Summary), Frozen: stored}, err
}

func (p payload) summary(s ubltr.Summary) *document.Summary {
	return &document.Summary{
		Profile: s.Profile, Type: s.Type, Currency: s.Currency, BuyerName: s.BuyerName, ExchangeRate: s.ExchangeRate,
		Totals: (*document.Totals)(s.Totals), BuyerTaxID: p.recipient.TaxID, LatestDate: p.LatestIssueDate(),
	}
}
