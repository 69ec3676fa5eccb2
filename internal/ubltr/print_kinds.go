package ubltr

import (
	"cmp"
	"slices"
	"strings"
)

const platePath = "cac:Shipment/cac:ShipmentStage/cac:TransportMeans/cac:RoadTransport/cbc:LicensePlateID"

var transportNames = map[string]string{
	"1": "Denizyolu", "2": "Demiryolu", "3": "Karayolu", "4": "Havayolu", "5": "Posta", "6": "Çok araçlı", "7": "Sabit taşıma tesisleri", "8": "İç su taşımacılığı",
}

var meansNames = map[string]string{"10": "Nakit", "20": "Çek", "42": "Havale / EFT", "48": "Kredi kartı / banka kartı"}

func (x *readyXML) invoicePage(p *page) {
	tree := x.tree
	p.Title = "e-FATURA"
	if tree.text("cbc:ProfileID") == archiveProfile {
		p.Title = "e-ARŞİV FATURA"
	}
	if unit := tree.first("cac:BuyerCustomerParty/cac:Party"); unit.taxID() != "" && unit.taxID() != x.buyer().taxID() {
		p.Parties = append(p.Parties, unit.printed("Harcama birimi"))
	}
	p.Facts = append(p.Facts, rows(
		"Dönem", joinWords(" – ", printedDate(tree.text("cac:InvoicePeriod/cbc:StartDate")), printedDate(tree.text("cac:InvoicePeriod/cbc:EndDate"))),
		"İrsaliye", references(tree.all("cac:DespatchDocumentReference")),
		"İade edilen fatura", references(tree.all("cac:BillingReference/cac:InvoiceDocumentReference")),
		"Son ödeme tarihi", printedDate(tree.text("cac:PaymentTerms/cbc:PaymentDueDate")),
		"Döviz kuru", printedNumber(tree.text("cac:PricingExchangeRate/cbc:CalculationRate"), 4), "Gönderim şekli", tree.sendingType(),
	)...)
	amountAt := func(path string) func(element) string {
		return func(line element) string { return printedNumber(line.text(path), 2) }
	}
	x.addLines(p,
		printedColumn{"Miktar", quantityAt("cbc:InvoicedQuantity")}, printedColumn{"Birim fiyat", amountAt("cac:Price/cbc:PriceAmount")},
		printedColumn{"İskonto", adjustments(false)}, printedColumn{"Artırım", adjustments(true)},
		printedColumn{"KDV", lineTaxes(true)}, printedColumn{"Diğer vergiler", lineTaxes(false)}, printedColumn{"Tutar", amountAt("cbc:LineExtensionAmount")})
	p.Totals, p.Remarks = x.printedTotals(), x.invoiceRemarks()
}

func adjustments(charges bool) func(element) string {
	return func(line element) string {
		var amounts []string
		for _, a := range line.all("cac:AllowanceCharge") {
			if amount, _ := a.amount("cbc:Amount"); !amount.IsZero() && (a.text("cbc:ChargeIndicator") == "true") == charges {
				amounts = append(amounts, printedNumber(a.text("cbc:Amount"), 2))
			}
		}
		return strings.Join(amounts, "\n")
	}
}

func lineTaxes(vat bool) func(element) string {
	return func(line element) string {
		var texts []string
		for _, part := range slices.Concat(line.all(subtotalsPath), line.all("cac:WithholdingTaxTotal/cac:TaxSubtotal")) {
			amount := printedNumber(part.text("cbc:TaxAmount"), 2)
			if isVAT := part.text(taxCodePath) == vatCode; isVAT && vat {
				texts = append(texts, part.printedPercent(), amount)
			} else if !isVAT && !vat {
				texts = append(texts, joinWords(" ", part.taxName(), part.printedPercent()), amount)
			}
		}
		return joinWords("\n", texts...)
	}
}

func (e element) printedPercent() string {
	if percent := e.text("cbc:Percent"); percent != "" {
		return "%" + printedNumber(percent, 0)
	}
	return ""
}

// taxName is that of a subtotal.
func (e element) taxName() string {
	code := e.text(taxCodePath)
	switch {
	case code == vatCode:
		return "KDV"
	case withholdingPercents[code] != nil:
		return taxTypes[vatWithholdingCode].name + " " + code
	}
	return cmp.Or(taxTypes[code].name, e.text("cac:TaxCategory/cac:TaxScheme/cbc:Name"), code)
}

func (x *readyXML) printedTotals() []printedRow {
	currency := x.tree.text("cbc:DocumentCurrencyCode")
	if currency == lira {
		currency = "TL"
	}
	money := func(text string) string { return printedNumber(text, 2) + " " + currency }
	total := func(name string) string { return money(x.tree.text(monetaryTotal + name)) }
	totals := rows("Mal ve hizmet toplamı", total("LineExtensionAmount"))
	for _, adjustment := range [][2]string{{"Toplam iskonto", "AllowanceTotalAmount"}, {"Toplam artırım", "ChargeTotalAmount"}} {
		if amount, _ := x.tree.amount(monetaryTotal + adjustment[1]); !amount.IsZero() {
			totals = append(totals, printedRow{Label: adjustment[0], Value: total(adjustment[1])})
		}
	}
	totals = append(totals, printedRow{Label: "Vergiler hariç toplam", Value: total("TaxExclusiveAmount")})
	var deductions []printedRow
	for _, part := range slices.Concat(x.tree.all(subtotalsPath), x.tree.all("cac:WithholdingTaxTotal/cac:TaxSubtotal")) {
		code, row := part.text(taxCodePath), printedRow{Label: joinWords(" ", part.taxName(), part.printedPercent()), Value: money(part.text("cbc:TaxAmount"))}
		if base := part.text("cbc:TaxableAmount"); code == vatCode && base != "" {
			row.Label += " (matrah " + printedNumber(base, 2) + ")"
		}
		if taxTypes[code].effect >= deducted || withholdingPercents[code] != nil {
			deductions = append(deductions, printedRow{Label: row.Label, Value: "−" + row.Value})
		} else {
			totals = append(totals, row)
		}
	}
	if stated := x.statedTotals(); stated != nil && !stated.uncollected.IsZero() {
		deductions = append(deductions, printedRow{Label: "Tahsil edilmeyen KDV", Value: "−" + money(stated.uncollected.String())})
	}
	return slices.Concat(totals, rows("Vergiler dahil toplam", total("TaxInclusiveAmount")), deductions,
		[]printedRow{{Label: "Ödenecek tutar", Value: total("PayableAmount"), Strong: true}})
}

func (x *readyXML) invoiceRemarks() (remarks []printedRow) {
	tree := x.tree
	for _, category := range tree.all(subtotalsPath + "/cac:TaxCategory") {
		remarks = append(remarks, rows("İstisna", joinWords(" – ", category.text("cbc:TaxExemptionReasonCode"), category.text("cbc:TaxExemptionReason")))...)
	}
	for _, means := range tree.all("cac:PaymentMeans") {
		remarks = append(remarks, rows("Ödeme", joinWords(", ", meansNames[means.text("cbc:PaymentMeansCode")], means.text("cbc:InstructionNote"),
			printedDate(means.text("cbc:PaymentDueDate"))), "IBAN", means.text("cac:PayeeFinancialAccount/cbc:ID"))...)
	}
	terms := cmp.Or(tree.first(x.line+"/cac:Delivery"), tree.first("cac:Delivery"))
	carrier := tree.first("cac:Delivery/cac:CarrierParty")
	var attached []string
	for _, r := range tree.all("cac:AdditionalDocumentReference") {
		if file := r.first("cac:Attachment/cbc:EmbeddedDocumentBinaryObject"); file.Element != nil && !strings.EqualFold(r.text("cbc:DocumentType"), "XSLT") {
			attached = append(attached, file.Attr("filename"))
		}
	}
	remarks = append(remarks, rows(
		"Ödeme koşulu", tree.text("cac:PaymentTerms/cbc:Note"), "Artırım nedeni", strings.Join(tree.texts("cac:AllowanceCharge/cbc:AllowanceChargeReason"), "; "),
		"Teslim şartı", terms.text("cac:DeliveryTerms/cbc:ID"), "Taşıma şekli", transportNames[terms.text("cac:Shipment/cac:ShipmentStage/cbc:TransportModeCode")],
		"Teslim adresi", terms.first("cac:DeliveryAddress").printedAddress(), "Taşıyıcı", joinWords(", ", carrier.partyName(), carrier.taxID()),
		"Gönderim tarihi", printedDate(tree.text("cac:Delivery/cac:Despatch/cbc:ActualDespatchDate")), "Ekler", joinWords(", ", attached...),
	)...)
	if tree.isInternetSale() {
		remarks = append(remarks, rows("Satış", "Bu satış internet üzerinden yapılmıştır.")...)
	}
	return remarks
}

func (x *readyXML) despatchPage(p *page) {
	delivery := x.tree.first("cac:Shipment/cac:Delivery")
	carrier := delivery.first("cac:CarrierParty")
	p.Title = "e-İRSALİYE"
	p.Facts = append(p.Facts, rows("Sevk tarihi", printedDate(delivery.text("cac:Despatch/cbc:ActualDespatchDate")),
		"Sevk saati", printedTime(delivery.text("cac:Despatch/cbc:ActualDespatchTime")))...)
	x.addLines(p, printedColumn{"Miktar", quantityAt("cbc:DeliveredQuantity")})
	p.Remarks = rows("Teslim adresi", delivery.first("cac:DeliveryAddress").printedAddress(), "Taşıyıcı", joinWords(", ", carrier.partyName(), carrier.taxID()),
		"Plaka", x.tree.text(platePath), "Dorse", strings.Join(x.tree.texts("cac:Shipment/cac:TransportHandlingUnit/cac:TransportEquipment/cbc:ID"), ", "))
	for _, driver := range x.tree.all("cac:Shipment/cac:ShipmentStage/cac:DriverPerson") {
		p.Remarks = append(p.Remarks, rows("Şoför", joinWords(", ", driver.personName(), driver.text("cbc:NationalityID")))...)
	}
}
