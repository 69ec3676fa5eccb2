package ubltr

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/shopspring/decimal"

	"github.com/gapless/gapless/internal/xmldoc"
)

// invoiceLineSize is a little over the usual bytes of a line, so that the buffer seldom grows.
const invoiceLineSize = 1100

func (v *invoice) write(profile, uuid string) xmldoc.Template {
	w := newWriter("Invoice", invoiceLineSize*len(v.Lines))
	w.currency = v.Currency
	w.header("TR1.2", profile, uuid)
	w.text("cbc:InvoiceTypeCode", v.Type)
	w.notes(v.Notes)
	w.text("cbc:DocumentCurrencyCode", v.Currency)
	w.text("cbc:LineCountNumeric", strconv.Itoa(len(v.Lines)))
	if v.Period.Start != "" {
		w.open("cac:InvoicePeriod")
		w.text("cbc:StartDate", string(v.Period.Start))
		w.text("cbc:EndDate", string(v.Period.End))
		w.close(1)
	}
	v.writeReferences(w, profile)
	w.signature(&v.supplier)
	v.writeParties(w)
	if v.InternetSale.given() {
		v.InternetSale.write(w)
	}
	v.Payment.write(w)
	v.writeTotals(w)
	for i := range v.Lines {
		v.Lines[i].write(w, i+1, &v.Export)
	}
	return w.finish()
}

func (v *invoice) writeReferences(w *writer, profile string) {
	w.reference("cac:OrderReference", v.Order, "")
	for _, returned := range v.Returns {
		w.open("cac:BillingReference")
		w.reference("cac:InvoiceDocumentReference", returned, returnType)
		w.close(1)
	}
	for _, note := range v.Despatches {
		w.reference("cac:DespatchDocumentReference", note, "")
	}
	if profile == archiveProfile {
		v.writeArchiveDetails(w)
	}
	for i := range v.Attachments {
		v.Attachments[i].write(w)
	}
}

func (v *invoice) writeParties(w *writer) {
	supplier := v.supplier
	supplier.Website = cmp.Or(v.InternetSale.Website, supplier.Website)
	w.partyAs("cac:AccountingSupplierParty", &supplier)
	if v.Profile == exportProfile {
		w.partyAs("cac:AccountingCustomerParty", &customsOffice)
		w.exportBuyer(&v.Customer.Party)
		return
	}
	w.partyAs("cac:AccountingCustomerParty", &v.Customer.Party)
	if v.Profile == publicProfile {
		w.partyAs("cac:BuyerCustomerParty", new(cmp.Or(v.SpendingUnit, v.Customer.Party)))
	}
}

func (v *invoice) writeTotals(w *writer) {
	s := &v.sums
	w.allowanceOrCharge(false, "", s.allowance, s.extension())
	w.allowanceOrCharge(true, v.ChargeReason, s.charge, s.extension())
	if v.Currency != lira {
		w.open("cac:PricingExchangeRate")
		w.text("cbc:SourceCurrencyCode", v.Currency)
		w.text("cbc:TargetCurrencyCode", lira)
		w.text("cbc:CalculationRate", v.ExchangeRate.value.String())
		w.close(1)
	}
	if v.Type == withholdingReturnType {
		// GİB allows this type no WithholdingTaxTotal but the lines', so the sum is written the older way.
		w.taxTotal(s.amounts, slices.Concat(s.taxed, asOlderWithholding(s.withheld)))
	} else {
		w.taxTotal(s.amounts, s.taxed)
		w.withholdingTotal(s.withholding, s.withheld...)
	}
	// As in GİB's samples, the sum of the goods is before every discount, so that the printed rows add up.
	w.open("cac:LegalMonetaryTotal")
	w.amount("cbc:LineExtensionAmount", s.extension()+s.lineDiscount)
	w.amount("cbc:TaxExclusiveAmount", s.net)
	w.amount("cbc:TaxInclusiveAmount", s.withTaxes())
	w.amount("cbc:AllowanceTotalAmount", s.lineDiscount+s.allowance)
	if s.charge > 0 {
		w.amount("cbc:ChargeTotalAmount", s.charge)
	}
	w.amount("cbc:PayableAmount", s.payable())
	w.close(1)
}

func asOlderWithholding(withheld []subtotal) []subtotal {
	var older []subtotal
	positions := map[subtotalID]int{}
	for _, part := range withheld {
		part.taxCode = vatWithholdingCode
		older = addTo(older, positions, part, part.firstLine)
	}
	return older
}

func (l *invoiceLine) write(w *writer, position int, terms *export) {
	w.open("cac:InvoiceLine")
	w.text("cbc:ID", strconv.Itoa(position))
	w.optional("cbc:Note", l.Note)
	w.coded("cbc:InvoicedQuantity", "unitCode", l.Unit, l.Quantity.value.String())
	w.amount("cbc:LineExtensionAmount", l.extension())
	l.customs.write(w, terms)
	w.allowanceOrCharge(false, "", l.lineDiscount, l.extension()+l.lineDiscount)
	w.taxTotal(l.amounts, l.subtotals())
	if l.withheldRate != 0 {
		w.withholdingTotal(l.withholding, l.withheldSubtotal())
	}
	w.item(&l.goods)
	w.open("cac:Price")
	w.coded("cbc:PriceAmount", "currencyID", w.currency, priceText(l.netPrice))
	w.close(2)
}

func (w *writer) allowanceOrCharge(isCharge bool, reason string, amount, base money) {
	if amount == 0 {
		return
	}
	w.open("cac:AllowanceCharge")
	w.text("cbc:ChargeIndicator", strconv.FormatBool(isCharge))
	w.optional("cbc:AllowanceChargeReason", reason)
	w.amount("cbc:Amount", amount)
	w.amount("cbc:BaseAmount", base)
	w.close(1)
}

// priceText has two decimals, or as many more as the price needs.
func priceText(price decimal.Decimal) string {
	if short := price.Truncate(2); short.Equal(price) {
		return rounded(short).String()
	}
	return price.String()
}

// taxTotal is what is charged less the withheld VAT, and its subtotals are before that, as in GİB's samples.
func (w *writer) taxTotal(total amounts, parts []subtotal) {
	w.open("cac:TaxTotal")
	w.amount("cbc:TaxAmount", total.vat+total.otherTaxes-total.withholding)
	for i, part := range parts {
		w.subtotal(part, i+1, cmp.Or(taxTypes[part.taxCode].name, "KDV"))
	}
	w.close(1)
}

func (w *writer) withholdingTotal(total money, parts ...subtotal) {
	if len(parts) == 0 {
		return
	}
	w.open("cac:WithholdingTaxTotal")
	w.amount("cbc:TaxAmount", total)
	for i, part := range parts {
		w.subtotal(part, i+1, taxTypes[vatWithholdingCode].name)
	}
	w.close(1)
}

// subtotal always has a sequence number, without which stylesheets print no row for it.
func (w *writer) subtotal(part subtotal, sequence int, taxName string) {
	w.open("cac:TaxSubtotal")
	w.amount("cbc:TaxableAmount", part.base)
	w.amount("cbc:TaxAmount", part.tax)
	w.text("cbc:CalculationSequenceNumeric", strconv.Itoa(sequence))
	if !part.fixed {
		w.text("cbc:Percent", part.rate.String())
	} else if part.perUnit != "" {
		w.coded("cbc:PerUnitAmount", "currencyID", w.currency, part.perUnit)
	}
	w.open("cac:TaxCategory")
	w.optional("cbc:TaxExemptionReasonCode", part.code)
	w.optional("cbc:TaxExemptionReason", part.reason)
	w.open("cac:TaxScheme")
	w.text("cbc:Name", taxName)
	w.text("cbc:TaxTypeCode", part.taxCode)
	w.close(3)
}
