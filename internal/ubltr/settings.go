package ubltr

import (
	"cmp"
	"reflect"
	"regexp"

	"github.com/go-json-experiment/json"
)

// What a series issues.
const (
	InvoiceDocument  = "invoice"
	DespatchDocument = "despatch"
)

// Settings are the ubl_tr part of a series' settings.
type Settings struct {
	Document         string   `json:"document" yaml:"document"`
	Supplier         Party    `json:"supplier" yaml:"supplier"`
	EArchivePrefixes []string `json:"earsiv_prefixes" yaml:"earsiv_prefixes"`
	InternetPrefixes []string `json:"internet_prefixes" yaml:"internet_prefixes"`
	ExportPrefixes   []string `json:"export_prefixes,omitempty" yaml:"export_prefixes"`
	VATRounding      string   `json:"vat_rounding,omitempty" yaml:"vat_rounding"`
	KeepXMLDate      bool     `json:"keep_xml_date,omitzero" yaml:"keep_xml_date"`
}

// Check fills in defaults and checks the settings. The rest of the package takes only settings that have passed it.
func (s *Settings) Check() error {
	s.Document = cmp.Or(s.Document, InvoiceDocument)
	if s.Document != InvoiceDocument && s.Document != DespatchDocument {
		return refuse("document", "must be %s or %s", InvoiceDocument, DespatchDocument).ofSettings()
	}
	seen := map[string]bool{}
	return cmp.Or(
		s.checkSupplier().in("supplier"),
		s.checkPrefixes(s.EArchivePrefixes, seen).in("earsiv_prefixes"),
		s.checkPrefixes(s.InternetPrefixes, seen).in("internet_prefixes"),
		s.checkPrefixes(s.ExportPrefixes, seen).in("export_prefixes"),
		checkRounding(s.VATRounding),
	).ofSettings()
}

// checkSupplier takes the supplier through JSON, so that it meets exactly the rules of a party in a payload.
func (s *Settings) checkSupplier() *refusal {
	written, err := json.Marshal(s.Supplier)
	if err != nil {
		return refuse("", "has text that is not UTF-8")
	}
	var supplier Party
	if bad := read(written, partyShape, &supplier); bad != nil {
		return bad
	}
	if bad := cmp.Or(checkRequired(partyShape, reflect.ValueOf(supplier)), supplier.check(), supplier.needAddress()); bad != nil {
		return bad
	}
	s.Supplier = supplier
	return nil
}

var prefixPattern = regexp.MustCompile(`^[A-Z0-9]{3}$`)

func (s *Settings) checkPrefixes(prefixes []string, seen map[string]bool) *refusal {
	for _, prefix := range prefixes {
		switch {
		case s.Document == DespatchDocument:
			return refuse("", "is for invoices; a series of despatch notes has only prefixes")
		case !prefixPattern.MatchString(prefix):
			return refuse("", "has %q, which is not 3 capitals (A to Z) or digits", prefix)
		case seen[prefix]:
			return refuse("", "repeats %s; a prefix serves one kind of document", prefix)
		}
		seen[prefix] = true
	}
	return nil
}
