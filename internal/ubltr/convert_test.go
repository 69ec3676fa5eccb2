package ubltr_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/gapless/gapless/internal/testenv"
	"github.com/gapless/gapless/internal/ubltr"
)

func TestArithmetic(t *testing.T) {
	const inclusive = `prices_include_vat=true`
	line := func(quantity, price string) string {
		return `lines/0={"name": "a", "vat_percent": 20, "quantity": ` + quantity + `, "unit_price": ` + price + `}`
	}
	// Net, VAT, withholding, payable, and the price in the XML.
	for _, c := range [][]string{
		{"83.33 16.66 0.00 99.99 83.33", line("1", "99.99"), inclusive},
		{"83.32 16.67 0.00 99.99 83.32", line("1", "99.99"), inclusive, `lines/0/vat_amount=16.67`},
		{"249.98 49.99 0.00 299.97 83.326667", line("3", "99.99"), inclusive},
		{"75.00 15.00 0.00 90.00 83.33", line("1", "100"), inclusive, `lines/0/discount=10`},
		{"1.01 0.20 0.00 1.21 1.005", line("1", "1.005")},
		{"0.90 0.18 0.00 1.08 0.30000000000000004", line("3", "0.30000000000000004")},
		{"150.00 30.00 0.00 180.00 1500.00", line("1E-1", `"1.5e+3"`)},
		{"200.00 40.01 0.00 240.01 100.00", `lines/0/vat_amount="40.01"`},
		{"0.00 0.00 0.00 0.00 1.005", line("1", "1.005"), `lines/0/discount=1.01`, `lines/0/exemption_code=351`},
		{"200.00 40.00 36.00 204.00 100.00", `type="TEVKIFAT"`, withheld, `payable=204`},
		{"0.25 0.05 0.05 0.25 0.25", line("1", "0.25"), `type="TEVKIFAT"`, withheld},
		{"999999999999.99 999999999999.99 0.00 1999999999999.98 999999999999.99", line("1", "999999999999.99"), `lines/0/vat_percent=100`},
		{"200.00 40.00 0.00 200.00 100.00", `type="IHRACKAYITLI"`, `lines/0/exemption_code=701`, `payable=200`},
		{"200.00 40.00 0.00 200.00 100.00", `type="IHRACKAYITLI"`, `lines/0/exemption_code=701`, `payable=240`},
		{"200.00 40.00 36.00 204.00 100.00", `type="TEVKIFATIADE"`, returning, withheld},
		{"200.00 40.00 20.00 220.00 100.00", `type="TEVKIFAT"`, `lines/0/taxes=[{"code": "9015", "percent": 50}]`},
		{"20.06 4.01 0.00 24.07 10.03|10.03", line("1", "10.03"), "lines/1" + line("1", "10.03")[len("lines/0"):], `vat_rounding="total"`},
		{"200.00 6.00 0.00 206.00 100.00", `type="OZELMATRAH"`, `lines/0/exemption_code=812`, `lines/0/vat_base=30`},
		{"194.00 6.00 0.00 200.00 97.00", `type="OZELMATRAH"`, `lines/0/exemption_code=812`, `lines/0/vat_base=30`, inclusive},
		{"80.00 20.00 0.00 120.00 80.00", line("1", "120"), `lines/0/taxes=[{"code": "0071", "percent": 25}]`, inclusive},
		{"270.00 45.00 0.00 315.00 100.00|100.00", `lines/1={"name": "a", "quantity": 1, "unit_price": 100, "vat_percent": 10}`, `discount=30`},
		{"210.00 42.00 0.00 252.00 100.00", `charge=10`},
	} {
		frozen := freeze(t, invoices, with(sale, c[1:]...))
		sums := frozen.Totals
		got := strings.Join([]string{sums.Net, sums.VAT, sums.Withholding, sums.Payable, at(tree(t, fill(frozen)), "//PriceAmount")}, " ")
		Equal(t, fmt.Sprint(c[1:]), got, c[0])
	}
}

func TestProducersSpellingsGiveTheSameXML(t *testing.T) {
	want := fill(freeze(t, invoices, sale))
	for _, edit := range []string{
		`customer/tax_id=4540536920`, `customer/alias=""`, `customer/address/country="TR"`, `lines/0/quantity=2.000`,
		`lines/0/unit_price=1e2`, `lines/0/discount="-0.00"`, `lines/0/withholding=[]`, `lines/0/withholding={"code": null, "percent": ""}`,
		`internet_sale={"carrier": []}`, `notes=[null, " "]`, `returns=[]`, `exchange_rate="1.0"`, `prices_include_vat="false"`, `xml=null`,
	} {
		Equal(t, edit, fill(freeze(t, invoices, with(sale, edit))), want)
	}
}

const awkward = " <a b=\"c\" d='e'>&amp; & ]]> \r\n\tİıŞşĞğÜüÖöÇç 😀 \u0085\u2028 {number} %s "

func TestTextArrivesIntact(t *testing.T) {
	for s, c := range map[*ubltr.Settings]struct {
		base  string
		paths map[string]string
	}{
		invoices: {with(sale, person, online, `order={"date": "2026-01-01"}`, `lines/0/exemption_code="351"`), map[string]string{
			"customer/name": "AccountingCustomerParty//PartyName/Name", "customer/first_name": "//FirstName", "customer/family_name": "//FamilyName",
			"customer/tax_office": "AccountingCustomerParty//TaxScheme/Name", "customer/email": "//ElectronicMail", "customer/phone": "//Telephone",
			"customer/mersis_number": "//ID[@schemeID='MERSISNO']", "customer/trade_registry_number": "//ID[@schemeID='TICARETSICILNO']",
			"customer/address/street": "AccountingCustomerParty//StreetName", "customer/address/building_number": "//BuildingNumber",
			"customer/address/district": "AccountingCustomerParty//CitySubdivisionName", "customer/address/city": "AccountingCustomerParty//CityName",
			"customer/address/postal_code": "//PostalZone", "notes/0": "Note", "order/number": "OrderReference/ID",
			"lines/0/name": "//Item/Name", "lines/0/description": "//Description", "lines/0/note": "InvoiceLine/Note",
			"lines/0/item_code": "//SellersItemIdentification/ID", "lines/0/exemption_reason": "TaxTotal//TaxExemptionReason",
			"internet_sale/payment_note": "//InstructionNote", "internet_sale/carrier/name": "//CarrierParty/PartyName/Name",
		}},
		despatches: {shipment, map[string]string{
			"drivers/0/first_name": "//DriverPerson/FirstName", "drivers/0/family_name": "//DriverPerson/FamilyName",
			"customer/address/street": "//DeliveryAddress/StreetName", "notes/0": "Note", "lines/0/note": "DespatchLine/Note",
		}},
	} {
		for field := range c.paths {
			c.base = with(c.base, field+"="+string(encode(awkward+field)))
		}
		root := tree(t, fill(freeze(t, s, c.base)))
		for field, path := range c.paths {
			Equal(t, field, at(root, path), awkward+field)
		}
	}
}

func TestWhatTheXMLHolds(t *testing.T) {
	for _, c := range []struct {
		settings *ubltr.Settings
		payload  string
		want     map[string]string
	}{
		{invoices, example(t, "efatura.json"), map[string]string{
			"ID": number, "UUID": ettn, "IssueDate": issueDate, "IssueTime": issueTime, "AdditionalDocumentReference": "",
			"TaxTotal/TaxAmount": "7.50", "TaxTotal/TaxSubtotal/TaxAmount": "40.00|3.50", "WithholdingTaxTotal//Percent": "90",
			"LegalMonetaryTotal/*": "237.50|235.00|278.50|2.50|242.50", "TaxTotal//CalculationSequenceNumeric": "1|2", "//AllowanceCharge/*": "false|2.50|37.50",
			"AccountingCustomerParty//Country/Name": "Türkiye",
		}},
		{invoices, example(t, "earsiv-internet.json"), map[string]string{
			"AdditionalDocumentReference/DocumentTypeCode": "SendingType|EArchiveType|SEND_TYPE|IS_INTERNET|INT_WEBSITE|INT_PAYMENT_METHOD|INT_PAYMENTDATE|" +
				"INT_TRANSPORTER|INT_TRANSPORTER_REGISTER_NUMBER|INT_TRANSPORT_DATE",
			"AdditionalDocumentReference[DocumentTypeCode='SEND_TYPE']/ID": "ELEKTRONIK", "AdditionalDocumentReference[DocumentTypeCode='INT_PAYMENTDATE']/ID": "15.06.2026",
			"AdditionalDocumentReference/DocumentType": "ELEKTRONIK|INTERNET",
			"AccountingSupplierParty//WebsiteURI":      "https://shop.example.com", "PaymentMeans/*": "48|" + issueDate,
			"//ActualDespatchDate": issueDate, "//PayableAmount": "99.99", "//ID[@schemeID='TCKN']": "10000000146",
		}},
		{invoices, example(t, "iade.json"), map[string]string{
			"PricingExchangeRate/*": "EUR|TRY|48.1275", "//InvoiceDocumentReference/*": "XYZ2026000000412|2026-03-02|IADE",
			"//PayableAmount[@currencyID='EUR']": "82.80",
		}},
		{invoices, with(sale, auto, anonymous), map[string]string{"AdditionalDocumentReference/DocumentType": "KAGIT|NORMAL", "//Person/*": "Nihai|Tüketici"}},
		{invoices, example(t, "konaklama.json"), map[string]string{
			"//Person/*": "Deniz|Yılmaz", "AccountingCustomerParty//PartyName": "", "InvoicePeriod/*": "2026-06-10|2026-06-13", "AllowanceCharge/*": "false|795.00|7950.00",
			"TaxTotal//TaxTypeCode": "0015|0015|0059", "TaxTotal//TaxableAmount": "6750.00|405.00|6750.00", "LegalMonetaryTotal/*": "7950.00|7155.00|8046.00|795.00|8046.00",
		}},
		{invoices, with(sale, auto, anonymous, `customer/name="Deniz"`), map[string]string{"//Person/*": "Deniz|-"}},
		{invoices, example(t, "otv.json"), map[string]string{
			"TaxTotal//TaxTypeCode": "0071|0015", "TaxTotal//PerUnitAmount": "1.9985", "//PayeeFinancialAccount/ID": "TR330006100519786457841326",
			"PaymentTerms/*": "60 gün vadeli|2031-01-31",
		}},
		{invoices, example(t, "kira.json"), map[string]string{"LegalMonetaryTotal/*": "40000.00|40000.00|48000.00|0.00|40000.00", "//EmbeddedDocumentBinaryObject": "S2lyYSBzw7Z6bGXFn21lc2kK"}},
		{invoices, example(t, "ihracat.json"), map[string]string{
			"AccountingCustomerParty//ID": "1460415308", "BuyerCustomerParty//PartyLegalEntity/*": "Käufer GmbH|DE123456789", "//DeliveryTerms/ID": "CIF",
			"//TransportModeCode": "1", "//RequiredCustomsID": "080420900011", "//ActualPackage/*": "HAM-2026-17|4|PX", "TaxTotal//TaxExemptionReasonCode": "301",
		}},
		{invoices, example(t, "kamu.json"), map[string]string{"BuyerCustomerParty//ID": "9876543217"}},
		{invoices, with(sale, archive, online, `internet_sale/carrier=null`, `internet_sale/payment_method="intermediary"`), map[string]string{"//CarrierParty": "", "//InstructionNote": "ODEMEARACISI"}},
		{invoices, with(sale, `type="ISTISNA"`, noVAT, `lines/0/exemption_code=233`), map[string]string{"TaxTotal//TaxExemptionReasonCode": "233"}},
		{despatches, with(shipment, `plate="90 AB 123"`, `plate_country="AZ"`, `trailers=["CB 1234 EK", "34 DR 12"]`), map[string]string{
			"//LicensePlateID[@schemeID='YABANCIPLAKA']": "90AB123", "//ID[@schemeID='YABANCIDORSEPLAKA']": "CB1234EK", "//ID[@schemeID='DORSEPLAKA']": "34DR12",
		}},
		{invoices, with(sale, auto, foreigner), map[string]string{"AccountingCustomerParty//Country/*": "DE|Almanya"}},
		{invoices, with(sale, noVAT, `lines/0/exemption_code=351`), map[string]string{"TaxTotal//TaxExemptionReason": "GİB istisna ve muafiyet kodu: 351"}},
		{despatches, example(t, "irsaliye.json"), map[string]string{
			"//LicensePlateID": "34ABC123", "//Despatch/*": issueDate + "|" + issueTime, "//DeliveryAddress/PostalZone": "06930",
			"//DeliveredQuantity[@unitCode='KGM']": "1250",
		}},
		{despatches, with(shipment, `despatch_date="2026-06-16"`, `despatch_time="9:30"`), map[string]string{"//Despatch/*": "2026-06-16|09:30:00"}},
	} {
		root := tree(t, fill(freeze(t, c.settings, c.payload)))
		for path, want := range c.want {
			Equal(t, path, at(root, path), want)
		}
	}
}

func TestRegistrationDecidesTheRoute(t *testing.T) {
	const (
		second  = `customer/alias="urn:mail:second@example.com"`
		unknown = `customer/alias="urn:mail:third@example.com"`
		first   = " 4540536920 urn:mail:first@example.com"
		virtual = "[irsaliye] irsaliye TEMELIRSALIYE 3900892152 urn:mail:irsaliyepk@gib.gov.tr"
	)
	for _, c := range []struct {
		settings     *ubltr.Settings
		payload      string
		registration *ubltr.Registration
		want         string
	}{
		{invoices, with(sale, auto), registered, "[efatura earsiv] efatura TEMELFATURA" + first},
		{invoices, with(sale, auto), unregistered, "[efatura earsiv] earsiv EARSIVFATURA 4540536920 "},
		{invoices, with(sale, auto), nil, "payload/profile is auto, but the target cannot check the recipient; name the profile"},
		{invoices, with(sale, auto, online), registered, "[efatura earsiv_internet] efatura TEMELFATURA" + first},
		{invoices, with(sale, auto, online), unregistered, "[efatura earsiv_internet] earsiv_internet EARSIVFATURA 4540536920 "},
		{invoices, with(sale, auto, anonymous), nil, "[earsiv] earsiv EARSIVFATURA 11111111111 "},
		{invoices, with(sale, auto, foreigner), registered, "[earsiv] earsiv EARSIVFATURA 2222222222 "},
		{invoices, with(sale, `profile="TICARIFATURA"`), registered, "[efatura] efatura TICARIFATURA" + first},
		{invoices, with(sale, second), registered, "[efatura] efatura TEMELFATURA 4540536920 urn:mail:second@example.com"},
		{invoices, with(sale, unknown), nil, "[efatura] efatura TEMELFATURA 4540536920 urn:mail:third@example.com"},
		{invoices, with(sale, unknown), registered, "payload/customer/alias is not among"},
		{invoices, with(sale, auto, second), unregistered, "payload/customer/alias is not among"},
		{invoices, sale, unregistered, "payload/profile is TEMELFATURA, but the customer is not registered"},
		{invoices, with(sale, archive), registered, "payload/profile is EARSIVFATURA, but the customer is registered"},
		{despatches, shipment, registered, "[irsaliye] irsaliye TEMELIRSALIYE" + first},
		{despatches, shipment, nil, "[irsaliye] irsaliye TEMELIRSALIYE 4540536920 "},
		{despatches, shipment, unregistered, virtual},
		{despatches, with(shipment, `customer/tax_id="11111111111"`), nil, virtual},
	} {
		document := parse(t, c.settings, c.payload)
		frozen, err := document.Freeze(ettn, c.registration)
		if strings.HasPrefix(c.want, "payload") {
			refused(t, err, c.want)
			continue
		}
		Check(t, err)
		Equal(t, "route", fmt.Sprintf("%s %s %s %s %s", document.Kinds(), frozen.Kind, frozen.Profile, frozen.RecipientTaxID, frozen.Alias), c.want)
		Equal(t, "sender", frozen.SenderTaxID, "1234567890")
		Contains(t, fill(frozen), ">"+frozen.Profile+"<", ">"+document.RecipientTaxID()+"<")
	}
	_, err := parse(t, invoices, sale).Freeze("<uuid/>", nil)
	refused(t, err, "uuid must be")
}

func TestWarnings(t *testing.T) {
	const old = `returns=[{"number": "XYZ2023000000412", "date": "2023-03-02"}]`
	own := fill(freeze(t, invoices, with(sale, `lines/0/discount=20`)))
	for payload, want := range map[string]string{
		sale: "", with(sale, `lines/0/vat_percent=18`, `type="IADE"`, old): "", ready(own): "",
		with(sale, `lines/0/vat_percent=2`):                                                                     "vat_rate_not_in_force payload/lines/0/vat_percent is 2, which is not a VAT rate in force on 2026-06-15",
		with(sale, `lines/0/vat_percent=18`):                                                                    "vat_rate_not_in_force",
		with(sale, `payment/due_date="2026-06-14"`):                                                             "due_date_passed",
		with(sale, `type="IHRACKAYITLI"`, `lines/0/exemption_code=701`, `payable=240`):                          "sums_differ payload/payable includes VAT",
		ready(strings.Replace(own, ">216.00</cbc:PayableAmount>", ">5.00</cbc:PayableAmount>", 1)):              "sums_differ payload/xml states 5.00 as payable, but its net and taxes add up to 216.00",
		ready(strings.Replace(own, ">180.00</cbc:LineExtensionAmount>", ">18.00</cbc:LineExtensionAmount>", 1)): "sums_differ payload/xml states 200.00 as the sum of the goods",
		ready(strings.ReplaceAll(own, "<cbc:Percent>20<", "<cbc:Percent>10<")):                                  "sums_differ payload/xml states 36.00 as VAT at 10%",
	} {
		warnings := parse(t, invoices, payload).Warnings(issueDate)
		Equal(t, fmt.Sprint("how many in ", warnings), len(warnings), min(len(want), 1))
		Contains(t, fmt.Sprint(warnings), want)
	}
	Equal(t, "18 while it was in force", parse(t, invoices, with(sale, `lines/0/vat_percent=18`)).Warnings("2023-07-09"), nil)
	Contains(t, fmt.Sprint(parse(t, despatches, with(shipment, `plate="B MW 1234"`)).Warnings(issueDate)), "foreign_plate")
}

func BenchmarkConvert(b *testing.B) {
	for _, count := range []int{10, 100, 1000, 5000} {
		payload := manyLines(count)
		b.Run(fmt.Sprint(count, "-lines"), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				benchFreeze(b, payload).Fill(number, issueDate, issueTime)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*count), "ns/line")
		})
	}
}

func BenchmarkStore(b *testing.B) {
	frozen := benchFreeze(b, manyLines(10))
	for b.Loop() {
		stored, err := frozen.MarshalBinary()
		if err != nil {
			b.Fatal(err)
		}
		b.ReportMetric(float64(len(stored)), "stored-bytes")
	}
	b.ReportMetric(float64(len(fill(frozen))), "xml-bytes")
}

func manyLines(count int) []byte {
	lines := make([]string, count)
	for i := range lines {
		lines[i] = fmt.Sprintf(`{"name": "Ürün %d", "quantity": "%d", "unit_price": "%d.95", "discount": "%d.00", "vat_percent": "%d"}`,
			i, 1+i%7, 10+i%900, i%3, 10+10*(i%2))
	}
	return []byte(with(sale, "lines=["+strings.Join(lines, ",")+"]"))
}

func benchFreeze(b *testing.B, payload []byte) *ubltr.Frozen {
	document, err := ubltr.Parse(invoices, payload)
	if err != nil {
		b.Fatal(err)
	}
	frozen, err := document.Freeze(ettn, registered)
	if err != nil {
		b.Fatal(err)
	}
	return frozen
}
