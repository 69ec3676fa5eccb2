package ubltr

import (
	"cmp"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/gapless/gapless/internal/document"
)

const (
	monetaryTotal = "cac:LegalMonetaryTotal/cbc:"
	subtotalsPath = "cac:TaxTotal/cac:TaxSubtotal"
	taxCodePath   = "cac:TaxCategory/cac:TaxScheme/cbc:TaxTypeCode"
	exemptionPath = "cac:TaxCategory/cbc:TaxExemptionReasonCode"
)

func (x *readyXML) summary() document.Summary {
	buyer := x.buyer()
	s := document.Summary{Profile: x.tree.text("cbc:ProfileID"), Type: x.tree.text(x.typeCode), BuyerName: buyer.partyName()}
	s.BuyerTaxID = cmp.Or(buyer.taxID(), buyer.text("cac:PartyLegalEntity/cbc:CompanyID"), foreignTaxID)
	if x.document != InvoiceDocument {
		return s
	}
	s.Currency = x.tree.text("cbc:DocumentCurrencyCode")
	if stated := x.statedTotals(); stated != nil {
		s.Totals = stated.totals()
	}
	var exchange figure
	if exchange.parse(x.tree.text("cac:PricingExchangeRate/cbc:CalculationRate")) == nil {
		s.ExchangeRate = exchange.rate(s.Currency)
	}
	return s
}

// buyer is the customer, but for an export, which is addressed to the customs office and names its buyer elsewhere.
func (x *readyXML) buyer() element {
	if abroad := x.tree.first("cac:BuyerCustomerParty/cac:Party"); abroad.Element != nil && customsAliases[x.tree.text("cbc:ProfileID")] != "" {
		return abroad
	}
	return x.tree.first(x.customer + "/cac:Party")
}

// amountReader remembers whether every amount could be read.
type amountReader struct{ failed bool }

func (r *amountReader) at(e element, path string) decimal.Decimal {
	value, readable := e.amount(path)
	r.failed = r.failed || !readable
	return value
}

func (r *amountReader) sum(elements []element, path string) (sum decimal.Decimal) {
	for _, e := range elements {
		sum = sum.Add(r.at(e, path))
	}
	return sum
}

// statedTotals are what the document states, whether or not it adds up. They are nil if they cannot be read.
func (x *readyXML) statedTotals() *statedTotals {
	var r amountReader
	s := &statedTotals{net: r.at(x.tree, monetaryTotal+"TaxExclusiveAmount"), payable: r.at(x.tree, monetaryTotal+"PayableAmount")}
	var deferred decimal.Decimal
	for _, part := range x.tree.all(subtotalsPath) {
		code, amount := part.text(taxCodePath), r.at(part, "cbc:TaxAmount")
		s.addTax(code, amount)
		if code == vatCode && forExportCodes[part.text(exemptionPath)] {
			deferred = deferred.Add(amount)
		}
	}
	// Some state the same withholding in both ways.
	s.withholding = r.sum(x.tree.all("cac:WithholdingTaxTotal"), "cbc:TaxAmount")
	if s.withholding.IsZero() {
		s.withholding = s.byCode[vatWithholdingCode]
	}
	if x.tree.text(x.typeCode) == forExportType {
		s.noteUncollected(x.tolerance(), deferred, s.byCode[vatCode])
	}
	if r.failed || len(x.tree.texts(monetaryTotal+"TaxExclusiveAmount")) != 1 || len(x.tree.texts(monetaryTotal+"PayableAmount")) != 1 {
		return nil
	}
	return s
}

// expectedPayable is what follows from the net and the taxes.
func (s *statedTotals) expectedPayable() decimal.Decimal {
	added := s.byCode[vatCode].Add(s.sumOf(inVATBase, charged))
	return s.net.Add(added).Sub(s.withholding).Sub(s.sumOf(deducted, exciseWithheld)).Sub(s.uncollected)
}

// noteUncollected takes the first amount of VAT whose absence explains the payable amount.
func (s *statedTotals) noteUncollected(tolerance decimal.Decimal, candidates ...decimal.Decimal) {
	for _, vat := range candidates {
		if vat.IsPositive() && near(s.payable, tolerance, s.expectedPayable().Sub(vat)) {
			s.uncollected = vat
			return
		}
	}
}

// tolerance is a cent for each line, since producers round in several ways.
func (x *readyXML) tolerance() decimal.Decimal {
	return decimal.New(int64(len(x.tree.all(x.line))), -2)
}

func near(value, tolerance decimal.Decimal, candidates ...decimal.Decimal) bool {
	return slices.ContainsFunc(candidates, func(c decimal.Decimal) bool { return c.Sub(value).Abs().LessThanOrEqual(tolerance) })
}

func (x *readyXML) noteDoubts(d *Document) {
	if x.document != InvoiceDocument {
		return
	}
	d.returned = d.dates
	stated := x.statedTotals()
	if stated == nil {
		d.warn(document.SumsDiffer, "xml has totals that cannot be read")
		return
	}
	var r amountReader
	tolerance := x.tolerance()
	for _, part := range x.tree.all(subtotalsPath) {
		if part.text(taxCodePath) != vatCode || part.text("cbc:Percent") == "" {
			continue
		}
		percent, tax := r.at(part, "cbc:Percent"), r.at(part, "cbc:TaxAmount")
		d.useRate("xml/"+subtotalsPath+"/cbc:Percent", percent.String())
		computed := r.at(part, "cbc:TaxableAmount").Mul(percent).Shift(-2)
		if part.text("cbc:TaxableAmount") != "" && !near(tax, tolerance, computed) && len(d.warnings) < document.MaxWarnings {
			d.warn(document.SumsDiffer, "xml states %s as VAT at %s%%, but its base gives %s", tax.StringFixed(2), percent, computed.StringFixed(2))
		}
	}
	// Producers differ on whether the lines are before or after their discounts, and on whether ÖTV is in the net.
	total := func(name string) decimal.Decimal { return r.at(x.tree, monetaryTotal+name) }
	excise, lines := stated.sumOf(inVATBase), r.sum(x.tree.all(x.line), "cbc:LineExtensionAmount")
	goods, adjustment := total("LineExtensionAmount"), total("ChargeTotalAmount").Sub(total("AllowanceTotalAmount"))
	linesAgree := near(lines, tolerance, goods, stated.net, goods.Sub(r.sum(x.tree.all(x.line+"/cac:AllowanceCharge"), "cbc:Amount")))
	netAgrees := near(stated.net, tolerance, goods, goods.Add(adjustment), goods.Add(adjustment).Add(excise), goods.Add(excise), lines)
	if !linesAgree || !netAgrees {
		d.warn(document.SumsDiffer, "xml states %s as the sum of the goods and %s before taxes, but its lines add up to %s",
			goods.StringFixed(2), stated.net.StringFixed(2), lines.StringFixed(2))
	}
	if expected := stated.expectedPayable().Add(total("PayableRoundingAmount")); !near(stated.payable, tolerance, expected, expected.Sub(excise)) {
		d.warn(document.SumsDiffer, "xml states %s as payable, but its net and taxes add up to %s", stated.payable.StringFixed(2), expected.StringFixed(2))
	}
}

func (x *readyXML) returnDates() (rules []dateRule) {
	const path = "cac:BillingReference/cac:InvoiceDocumentReference"
	for _, returned := range x.tree.all(path) {
		if day := returned.text("cbc:IssueDate"); checkDate(day) == nil {
			rules = append(rules, dateRule{field: "xml/" + path + "/cbc:IssueDate", date: date(day)})
		}
	}
	return rules
}

// buyerPaths say where ready XML has what a JSON payload has under /customer.
var buyerPaths = map[string]string{
	"/customer/vat_id":      "cac:PartyLegalEntity/cbc:CompanyID",
	"/customer/name":        "cac:PartyName/cbc:Name",
	"/customer/first_name":  "cac:Person/cbc:FirstName",
	"/customer/family_name": "cac:Person/cbc:FamilyName",
	"/customer/email":       "cac:Contact/cbc:ElectronicMail",
	"/customer/phone":       "cac:Contact/cbc:Telephone",
}

// Searchable returns what ready XML has at a searchable field: one of the customer's, or a path in the XML.
// It is nil for XML that cannot be read.
func Searchable(s *Settings, source string) func(field string) []string {
	layout := readyInvoice
	if s.Document == DespatchDocument {
		layout = readyDespatch
	}
	x, bad := readReady(layout, source)
	if bad != nil {
		return nil
	}
	return func(field string) []string {
		switch {
		case field == "/customer/tax_id":
			return []string{cmp.Or(x.buyer().taxID(), foreignTaxID)}
		case field == "/order/number":
			return x.tree.texts("cac:OrderReference/cbc:ID")
		case buyerPaths[field] != "":
			return x.buyer().texts(buyerPaths[field])
		}
		return x.source.Texts(field)
	}
}
