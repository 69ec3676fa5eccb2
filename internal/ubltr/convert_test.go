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
	} {
		frozen := freeze(t, invoices, with(sale, c[1:]...))
		got := fmt.Sprint(strings.Trim(fmt.Sprint(*frozen.Totals), "{}"), " ", at(tree(t, fill(frozen)), "//PriceAmount"))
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
			"LegalMonetaryTotal/*": "235.00|235.00|278.50|242.50", "//AllowanceCharge/*": "false|2.50|37.50",
			"AccountingCustomerParty//Country/Name": "Türkiye",
		}},
		{invoices, example(t, "earsiv-internet.json"), map[string]string{
			"AdditionalDocumentReference/DocumentTypeCode": "SendingType|EArchiveType", "AdditionalDocumentReference/DocumentType": "ELEKTRONIK|INTERNET",
			"AccountingSupplierParty//WebsiteURI": "https://shop.example.com", "PaymentMeans/*": "48|" + issueDate,
			"//ActualDespatchDate": issueDate, "//PayableAmount": "99.99", "//ID[@schemeID='TCKN']": "10000000146",
		}},
		{invoices, example(t, "iade.json"), map[string]string{
			"PricingExchangeRate/*": "EUR|TRY|48.1275", "//InvoiceDocumentReference/*": "XYZ2026000000412|2026-03-02|IADE",
			"//PayableAmount[@currencyID='EUR']": "82.80",
		}},
		{invoices, with(sale, auto, anonymous), map[string]string{"AdditionalDocumentReference/DocumentType": "KAGIT|NORMAL", "//Person/*": "Nihai|Tüketici"}},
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
