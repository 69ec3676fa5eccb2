package ubltr

import (
	"strconv"

	"github.com/shopspring/decimal"
)

const (
	vatCode = "0015"
	// İzibiz reads the kind of an e-Arşiv sale from a reference with this type code.
	archiveTypeCode = "EArchiveType"
	internetArchive = "INTERNET"
	// invoiceLineSize is a little over the usual bytes of a line, so that the buffer seldom grows.
	invoiceLineSize = 1000
)

func (v *invoice) write(profile, uuid string) template {
	w := newWriter("Invoice", invoiceLineSize*len(v.Lines))
	w.currency = v.Currency
	w.header("TR1.2", profile, uuid)
	w.text("cbc:InvoiceTypeCode", v.Type)
	w.notes(v.Notes)
	w.text("cbc:DocumentCurrencyCode", v.Currency)
	w.text("cbc:LineCountNumeric", strconv.Itoa(len(v.Lines)))
	v.writeReferences(w, profile)
	w.signature(&v.supplier)

	supplier := v.supplier
	if v.InternetSale.given() {
		supplier.Website = v.InternetSale.Website
	}
	w.partyAs("cac:AccountingSupplierParty", &supplier)
	w.partyAs("cac:AccountingCustomerParty", &v.Customer.Party)
	if v.InternetSale.given() {
		v.InternetSale.write(w)
	}
	v.writeTotals(w)
	for i := range v.Lines {
		v.Lines[i].write(w, i+1)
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
		archiveType := "NORMAL"
		if v.InternetSale.given() {
			archiveType = internetArchive
		}
		w.property("1", "SendingType", v.SendingType)
		w.property("2", archiveTypeCode, archiveType)
	}
}

// property writes a name and a value as İzibiz wants them: as a reference to a document that does not exist.
func (w *writer) property(id, name, value string) {
	w.open("cac:AdditionalDocumentReference")
	w.text("cbc:ID", id)
	w.blank("cbc:IssueDate", theDate)
	w.text("cbc:DocumentTypeCode", name)
	w.text("cbc:DocumentType", value)
	w.close(1)
}

func (v *invoice) writeTotals(w *writer) {
	if v.Currency != lira {
		w.open("cac:PricingExchangeRate")
		w.text("cbc:SourceCurrencyCode", v.Currency)
		w.text("cbc:TargetCurrencyCode", lira)
		w.text("cbc:CalculationRate", v.ExchangeRate.value.String())
		w.close(1)
	}
	w.vatTotal(v.sums.amounts, v.sums.taxed...)
	if len(v.sums.withheld) > 0 {
		w.withholdingTotal(v.sums.withholding, v.sums.withheld...)
	}
	// AllowanceTotalAmount is for discounts on the whole invoice. Those on lines are already out of the net.
	w.open("cac:LegalMonetaryTotal")
	w.amount("cbc:LineExtensionAmount", v.sums.net)
	w.amount("cbc:TaxExclusiveAmount", v.sums.net)
	w.amount("cbc:TaxInclusiveAmount", v.sums.net+v.sums.vat)
	w.amount("cbc:PayableAmount", v.sums.payable())
	w.close(1)
}

func (l *invoiceLine) write(w *writer, position int) {
	w.open("cac:InvoiceLine")
	w.text("cbc:ID", strconv.Itoa(position))
	w.optional("cbc:Note", l.Note)
	w.coded("cbc:InvoicedQuantity", "unitCode", l.Unit, l.Quantity.value.String())
	w.amount("cbc:LineExtensionAmount", l.net)
	if l.netDiscount > 0 {
		w.open("cac:AllowanceCharge")
		w.text("cbc:ChargeIndicator", "false")
		w.amount("cbc:Amount", l.netDiscount)
		w.amount("cbc:BaseAmount", l.net+l.netDiscount)
		w.close(1)
	}
	w.vatTotal(l.amounts, l.vatSubtotal())
	if l.withheldRate != 0 {
		w.withholdingTotal(l.withholding, l.withheldSubtotal())
	}
	w.item(&l.goods)
	w.open("cac:Price")
	w.coded("cbc:PriceAmount", "currencyID", w.currency, priceText(l.netPrice))
	w.close(2)
}

// priceText has two decimals, or as many more as the price needs.
func priceText(price decimal.Decimal) string {
	if short := price.Truncate(2); short.Equal(price) {
		return rounded(short).String()
	}
	return price.String()
}

// vatTotal is net of withholding and its subtotals are not, as in GİB's samples.
func (w *writer) vatTotal(total amounts, parts ...subtotal) {
	w.open("cac:TaxTotal")
	w.amount("cbc:TaxAmount", total.vat-total.withholding)
	for _, part := range parts {
		w.openSubtotal(part)
		w.optional("cbc:TaxExemptionReasonCode", part.code)
		w.optional("cbc:TaxExemptionReason", part.reason)
		w.closeSubtotal("KDV", vatCode)
	}
	w.close(1)
}

func (w *writer) withholdingTotal(total money, parts ...subtotal) {
	w.open("cac:WithholdingTaxTotal")
	w.amount("cbc:TaxAmount", total)
	for _, part := range parts {
		w.openSubtotal(part)
		w.closeSubtotal("KDV Tevkifatı", part.code)
	}
	w.close(1)
}

func (w *writer) openSubtotal(part subtotal) {
	w.open("cac:TaxSubtotal")
	w.amount("cbc:TaxableAmount", part.base)
	w.amount("cbc:TaxAmount", part.tax)
	w.text("cbc:Percent", part.rate.String())
	w.open("cac:TaxCategory")
}

func (w *writer) closeSubtotal(taxName, taxCode string) {
	w.open("cac:TaxScheme")
	w.text("cbc:Name", taxName)
	w.text("cbc:TaxTypeCode", taxCode)
	w.close(3)
}
