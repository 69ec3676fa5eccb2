// Package ubltrformat is the format whose payloads become Turkey's UBL-TR. Package ubltr reads and writes them.
package ubltrformat

import (
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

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

var _ interface {
	format.File
	format.Directory
	format.Printer
} = Format{}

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
		{Kind: ubltr.Export, Setting: "ubl_tr.export_prefixes", Prefixes: f.settings.ExportPrefixes},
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
					`format and prefixes give %s, but GİB requires 3 capital letters or digits, the year and 9 digits; use "{prefix}{yyyy}{n:9}" with prefixes such as ABC`, slot.Number)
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

// RuleParameters implements format.File.
func (Format) RuleParameters(xml []byte) map[string]string { return ubltr.RuleParameters(xml) }

// Sample implements format.Sampler. It is an e-Arşiv invoice, which reaches no one, or else a document to the seller itself.
func (f Format) Sample(rules *series.Rules) []byte {
	line := map[string]any{"name": "Deneme", "quantity": 1}
	sample := map[string]any{"customer": f.settings.Supplier, "lines": []any{line}}
	if f.despatch() {
		sample["carrier"], sample["delivery_address"] = f.settings.Supplier, ubltr.Address{District: "Çankaya", City: "Ankara", PostalCode: "06100"}
	} else {
		line["unit_price"], line["vat_percent"], sample["profile"] = 1, 20, "TEMELFATURA"
	}
	if slices.Contains(rules.Kinds(), ubltr.EArchive) {
		sample["customer"], sample["profile"] = map[string]string{"tax_id": "11111111111"}, "EARSIVFATURA"
	}
	encoded, _ := json.Marshal(sample, json.Deterministic(true)) // the supplier has been through JSON before
	return encoded
}

// Print implements format.Printer.
func (Format) Print(xml []byte, status document.Status) ([]byte, error) {
	return ubltr.Print(xml, status)
}

// Searchable implements format.Format.
func (f Format) Searchable(given []byte) func(string) []string {
	var ready struct {
		XML string `json:"xml"`
	}
	if json.Unmarshal(given, &ready) != nil || ready.XML == "" {
		return nil
	}
	return ubltr.Searchable(f.settings, ready.XML)
}

// Recipient implements format.Directory.
func (f Format) Recipient(taxID string) (format.Recipient, bool, error) {
	listable, err := ubltr.CheckRecipient(taxID)
	return f.recipient(taxID), listable, err
}

// KindFor implements format.Directory.
func (f Format) KindFor(registered bool) series.Kind {
	if registered || f.despatch() {
		return f.Seller().Kind
	}
	return ubltr.EArchive
}

// Seller implements format.Directory.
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
	return payload{parsed, f.recipient(parsed.RecipientTaxID()), f.settings.KeepXMLDate}, nil
}

type payload struct {
	*ubltr.Document
	recipient format.Recipient
	keepDate  bool
}

func (p payload) OwnDate() (string, bool) { return p.Document.OwnDate(), p.keepDate }

func (p payload) Recipient() (format.Recipient, bool) { return p.recipient, p.NeedsRegistration() }

func (p payload) Summary() *document.Summary { return new(p.Document.Summary()) }

func (p payload) Prepare(uuid string, registration *target.Registration) (series.Kind, document.Form, error) {
	frozen, err := p.Freeze(uuid, registration)
	if err != nil {
		return "", document.Form{}, err
	}
	stored, err := frozen.MarshalBinary()
	return frozen.Kind, document.Form{Summary: new(frozen.Summary), Frozen: stored}, err
}
