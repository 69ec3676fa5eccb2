package ubltr

import (
	"cmp"
	"slices"
	"strings"
)

func (x *readyXML) summary() Summary {
	s := Summary{Profile: x.tree.text("cbc:ProfileID"), Type: x.tree.text(x.typeCode), BuyerName: x.nameOf(x.customer)}
	if x.document == InvoiceDocument {
		s.Currency, s.Totals = x.tree.text("cbc:DocumentCurrencyCode"), x.totals()
		var exchange figure
		if exchange.parse(x.tree.text("cac:PricingExchangeRate/cbc:CalculationRate")) == nil {
			s.ExchangeRate = exchange.rate(s.Currency)
		}
	}
	// An export is addressed to the customs office, and names its buyer elsewhere.
	if customsAliases[s.Profile] != "" {
		s.BuyerName = cmp.Or(x.nameOf("cac:BuyerCustomerParty"), s.BuyerName)
	}
	return s
}

func (x *readyXML) nameOf(role string) string {
	text := func(path string) string { return x.tree.text(role + "/cac:Party/" + path) }
	return cmp.Or(text("cac:PartyName/cbc:Name"), text("cac:PartyLegalEntity/cbc:RegistrationName"),
		strings.TrimSpace(text("cac:Person/cbc:FirstName")+" "+text("cac:Person/cbc:FamilyName")))
}

// totals reports what the document states, whether or not it adds up.
func (x *readyXML) totals() *Totals {
	var vat []*element
	for _, part := range x.tree.all("cac:TaxTotal/cac:TaxSubtotal") {
		if part.text("cac:TaxCategory/cac:TaxScheme/cbc:TaxTypeCode") == vatCode {
			vat = append(vat, part.all("cbc:TaxAmount")...)
		}
	}
	net, payable := x.tree.all("cac:LegalMonetaryTotal/cbc:TaxExclusiveAmount"), x.tree.all("cac:LegalMonetaryTotal/cbc:PayableAmount")
	readable := len(net) == 1 && len(payable) == 1
	add := func(amounts []*element) string {
		total := zero
		for _, amount := range amounts {
			var f figure
			readable = readable && f.parse(strings.Trim(string(amount.content), xmlSpace)) == nil
			total = total.Add(f.value)
		}
		return total.StringFixed(2)
	}
	totals := &Totals{Net: add(net), VAT: add(vat), Withholding: add(x.tree.all("cac:WithholdingTaxTotal/cbc:TaxAmount")), Payable: add(payable)}
	if !readable {
		return nil
	}
	return totals
}

func (x *readyXML) isInternetSale() bool {
	return slices.ContainsFunc(x.tree.all("cac:AdditionalDocumentReference"), func(r *element) bool {
		return r.text("cbc:DocumentTypeCode") == archiveTypeCode && r.text("cbc:DocumentType") == internetArchive
	})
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
