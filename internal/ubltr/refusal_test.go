package ubltr_test

import (
	"strings"
	"testing"

	. "github.com/gapless/gapless/internal/testenv"
	"github.com/gapless/gapless/internal/ubltr"
)

func refusals(t *testing.T, s *ubltr.Settings, base string, cases [][]string) {
	t.Helper()
	parse(t, s, base)
	for _, c := range cases {
		_, err := ubltr.Parse(s, []byte(with(base, c[1:]...)))
		refused(t, err, "payload/"+c[0])
	}
}

func TestMalformedPayloadsAreRefused(t *testing.T) {
	for payload, want := range map[string]string{
		``:                                   "payload must be a JSON object",
		`[]`:                                 "payload must be a JSON object",
		`{}`:                                 "payload/customer is required",
		sale + `{}`:                          "payload is not valid JSON",
		sale[:len(sale)-1]:                   "payload is not valid JSON",
		`{"type": "SATIS", "type": null}`:    "payload/type appears twice",
		`{"notes": ["\ud800"]}`:              "payload/notes/0 is not valid JSON in UTF-8",
		"{\"notes\": [\"\xfd\"]}":            "payload/notes/0 is not valid JSON in UTF-8",
		`{"customer": {"17291716060": "a"}}`: "payload/customer has a member that is not a known field",
		`{"Ayşe Yılmaz": 1}`:                 "payload has a member that is not a known field",
	} {
		_, err := ubltr.Parse(invoices, []byte(payload))
		refused(t, err, want)
	}
	refusals(t, invoices, sale, [][]string{
		{"lines/0/vat_precent is not a known field", `lines/0/vat_precent=1`},
		{"Type is not a known field", `Type="IADE"`},
		{"lines must be an array", `lines={}`},
		{"lines must have at least one", `lines=[]`},
		{"lines/1/name is required", `lines/1=null`},
		{"lines has more than the limit of 10000", `lines=[` + strings.Repeat(`{"name":"a","quantity":1,"unit_price":1,"vat_percent":1},`, 10000) + `{}]`},
		{"customer must be an object", `customer=["SECRET"]`},
		{"prices_include_vat must be true or false", `prices_include_vat=1`},
		{"lines/0/name is required", `lines/0/name=" \n"`},
		{"lines/0/name must be a string", `lines/0/name=12`},
		{"lines/0/name must be a string", `lines/0/name={"a": 1}`},
		{"lines/0/name is longer than the limit of 1000", `lines/0/name="` + strings.Repeat("ş", 1001) + `"`},
		{"notes/1 has the character U+0000", `notes=["a", "SECRET\u0000"]`},
		{"customer/name has the character U+FFFF", `customer/name="\uffff"`},
		{"lines/0/vat_percent is required", `lines/0/vat_percent=null`},
		{"lines/0/unit_price must be a decimal such as", `lines/0/unit_price="1,50"`},
		{"lines/0/unit_price must be a decimal such as", `lines/0/unit_price="NaN"`},
		{"lines/0/unit_price must be a decimal such as", `lines/0/unit_price=true`},
		{"lines/0/unit_price must be a decimal within the limit", `lines/0/unit_price=1e999999999`},
		{"lines/0/unit_price has more decimals than the limit", `lines/0/unit_price="1e-21"`},
		{"lines/0/unit_price must be a decimal within the limit", `lines/0/unit_price=1e12`},
		{"lines/0/unit_price must not be negative", `lines/0/unit_price=-1`},
		{"customer/tax_id must be a string: this JSON number may have lost", `customer/tax_id=890890895`},
		{"customer/tax_id must be a string: this JSON number may have lost", `customer/tax_id=4.54053692e9`},
		{"customer/address/postal_code must be a string", `customer/address/postal_code=6100`},
		{"lines/0/exemption_code must be a string", `lines/0/exemption_code=1`},
		{"order/date must be a date", `order={"number": "1", "date": "2026-02-30"}`},
		{"order/date must not be before 2005", `order={"number": "1", "date": "2004-12-31"}`},
		{"order/date is required", `order={"number": "1"}`},
		{"xml must be the payload's only field", `xml="<a/>"`},
	})
}

func TestInvoicesAgainstTheRulesAreRefused(t *testing.T) {
	const exempt, withholding, back = `type="ISTISNA"`, `type="TEVKIFAT"`, `type="IADE"`
	refusals(t, invoices, sale, [][]string{
		{"customer/tax_id is not a valid VKN", `customer/tax_id="4540536921"`},
		{"customer/tax_id is not a valid TCKN", person, `customer/tax_id="17291716050"`},
		{"customer/tax_id is not a valid TCKN", person, `customer/tax_id="17291716061"`},
		{"customer/tax_id is not a valid TCKN", person, `customer/tax_id="00000000000"`},
		{"customer/tax_id must be a VKN", `customer/tax_id="454053692O"`},
		{"customer/tax_id is not a valid VKN", archive, `customer/tax_id="2222222222"`},
		{"customer/tax_id is that of the customs office", `customer/tax_id="1460415308"`},
		{"customer/name is required", `customer/name=null`},
		{"customer/first_name is required", `customer/tax_id="17291716060"`},
		{"customer/family_name is required", person, `customer/family_name=""`},
		{"customer/address/district is required", `customer/address=[]`},
		{"customer/address/city is required", `customer/address/city=null`},
		{"customer/address/country must be", `customer/address/country="Türkiye"`},
		{"customer/website must be", `customer/website="http://[SECRET"`},
		{"customer/alias cannot be given", archive, `customer/alias="urn:mail:a"`},
		{"customer/alias cannot be given", auto, anonymous, `customer/alias="urn:mail:a"`},
		{"customer/alias must have no white space", `customer/alias="urn:mail:a "`},
		{"profile must be one of", `profile="HKS"`},
		{"profile must be EARSIVFATURA", anonymous},
		{"type must be one of", `type="SGK"`},
		{"type cannot be IADE", back, returning, `profile="TICARIFATURA"`},
		{"type is TEVKIFAT, but no line", withholding},
		{"type is ISTISNA, but no line", exempt},
		{"returns must name", back},
		{"returns must name", `type="TEVKIFATIADE"`},
		{"returns is only for", returning},
		{"returns/0/number must have GİB's 16", back, returning, `returns/0/number="A-17"`},
		{"currency must be", `currency="TL"`},
		{"exchange_rate is required", `currency="USD"`},
		{"exchange_rate is required", `currency="USD"`, `exchange_rate=0`},
		{"exchange_rate must have at most 6", `currency="USD"`, `exchange_rate=41.1234567`},
		{"exchange_rate is only for", `exchange_rate=41`},
		{"payable differs from the sum of the lines, 240.00", `payable="240.001"`},
		{"payable differs", `payable=0`},
		{"sending_type must be", `sending_type="FAX"`},
		{"internet_sale/carrier/tax_id is not a valid", online, `internet_sale/carrier/tax_id="4540536921"`},
		{"internet_sale/payment_method must be", online, `internet_sale/payment_method="gold"`},
		{"internet_sale/website must be", online, `internet_sale/website="100%"`},
		{"lines/0/quantity must be above 0", `lines/0/quantity="0.0"`},
		{"lines/0/unit must be", `lines/0/unit="adet"`},
		{"lines/0/unit is the code for a keg", `lines/0/unit="KG"`},
		{"lines/0/name is sealed; only personal", `lines/0/name="enc:v1:k1:AAAA"`},
		{"customer is sealed as a whole", `customer="enc:v1:k1:AAAA"`},
		{"lines/0/unit_price times the quantity is over", `lines/0/unit_price=5e11`},
		{"lines/0/discount is more than", `lines/0/discount=200.01`},
		{"lines/0/vat_percent must be 0, or from 1", `lines/0/vat_percent=0.2`},
		{"lines/0/vat_percent must be 0, or from 1", `lines/0/vat_percent=101`},
		{"lines/0/vat_percent must be 0, or from 1", `lines/0/vat_percent=18.005`},
		{"lines/0/vat_amount differs by more than 0.01 from the computed VAT, 40.00", `lines/0/vat_amount=40.02`},
		{"lines/0/vat_amount differs", `lines/0/vat_amount=39.98`},
		{"lines/0/vat_amount must be 0", noVAT, `lines/0/vat_amount=0.01`},
		{"lines/0/vat_amount is more than", `lines/0/unit_price=0`, `lines/0/vat_amount=0.01`},
		{"lines/0/exemption_code is required, since", noVAT},
		{"lines/1/exemption_code is required, since", `lines/1={"name": "a", "quantity": 1, "unit_price": 0.01, "vat_percent": 1}`},
		{"lines/0/exemption_code is required with", `lines/0/exemption_reason="why"`},
		{"lines/0/exemption_code must be an exemption code", exempt, noVAT, `lines/0/exemption_code="203"`},
		{"lines/0/exemption_code 301 needs the type ISTISNA", noVAT, `lines/0/exemption_code="301"`},
		{"lines/0/exemption_code 701 needs the type IHRACKAYITLI", exempt, `lines/0/exemption_code="701"`},
		{"lines/0/exemption_code 801 needs the type OZELMATRAH", exempt, `lines/0/exemption_code="801"`},
		{"lines/0/exemption_code 555 needs the type SATIS", exempt, `lines/0/exemption_code="555"`},
		{"lines/0/exemption_code 308 is only for investment", exempt, noVAT, `lines/0/exemption_code="308"`},
		{"lines/0 needs a gtip and a buyer_line_code", `type="IHRACKAYITLI"`, `lines/0/exemption_code="702"`},
		{"lines/0/vat_percent must be 0 with", exempt, `lines/0/exemption_code="301"`},
		{"lines/0/vat_percent gives a VAT of 0", noVAT, `lines/0/exemption_code="555"`},
		{"lines/0/withholding needs the type", withheld},
		{"lines/0/withholding needs a vat_percent", withholding, withheld, noVAT},
		{"lines/0/withholding/code must be", withholding, withheld, `lines/0/withholding/code="650"`},
		{"lines/0/withholding/percent must be 30 or 40", withholding, withheld, `lines/0/withholding/code="601"`},
	})
}

func TestTaxesAndTermsAgainstTheRulesAreRefused(t *testing.T) {
	tax := func(members string) string { return `lines/0/taxes=[{` + members + `}]` }
	refusals(t, invoices, sale, [][]string{
		{"lines/0/taxes/0/code must be a tax code", tax(`"code": "0072", "percent": 1`)},
		{"lines/0/taxes/0/code must be a string", tax(`"code": 71, "percent": 1`)},
		{"lines/0/taxes/0/code is VAT's", tax(`"code": "0015", "percent": 1`)},
		{"lines/0/taxes/0/code 4171 needs the type", tax(`"code": "4171", "percent": 1`)},
		{"lines/0/taxes/1/code is on this line twice", tax(`"code": "0071", "percent": 1}, {"code": "0071", "amount": 1`)},
		{"lines/0/taxes/0 must have exactly one", tax(`"code": "0071"`)},
		{"lines/0/taxes/0 must have exactly one", tax(`"code": "0071", "percent": 1, "amount": 1`)},
		{"lines/0/taxes/0/percent must be at most 1000", tax(`"code": "1047", "percent": 0.948`)},
		{"lines/0/taxes/0/percent must be at most 100 ", tax(`"code": "0003", "percent": 101`)},
		{"lines/0/taxes/0/per_unit times the quantity", tax(`"code": "0071", "per_unit": 9e11`)},
		{"lines/0/taxes come to more than the limit", tax(`"code": "0071", "percent": 1000`), `lines/0/unit_price=4e11`},
		{"lines/0/taxes withhold more", tax(`"code": "9015", "amount": 41`)},
		{"lines have deductions", tax(`"code": "0003", "amount": 241`)},
		{"lines/0/unit_price is less than the taxes", tax(`"code": "0071", "amount": 170`), `prices_include_vat=true`},
		{"lines/0/withholding cannot be on an invoice", tax(`"code": "9015", "percent": 10`), withheld, `type="TEVKIFAT"`},
		{"discount is more than the sum of the lines, 200.00", `discount=200.01`},
		{"charge cannot be shared", `charge=1`, `lines/0/unit_price=0`},
		{"charge is required", `charge_reason="a"`},
		{"vat_rounding must be", `vat_rounding="up"`},
		{"payment/iban is not a valid IBAN", `payment/iban="TR330006100519786457841327"`},
		{"payment/iban must be an IBAN", `payment/iban="TR33000610051978645784132"`},
		{"payment/iban is required under the profile KAMU", `profile="KAMU"`, `payment/iban="DE89370400440532013000"`},
		{"spending_unit is only for", `spending_unit={"tax_id": "9876543217"}`},
		{"period/end must not be before", `period={"start": "2026-06-02", "end": "2026-06-01"}`},
		{"attachments/0/filename must end in", `attachments=[{"filename": "a.xslt", "content": "YQ=="}]`},
		{"attachments/0/filename must be a file's name", `attachments=[{"filename": "a\".pdf", "content": "YQ=="}]`},
		{"attachments/0/content must be the file in base64", `attachments=[{"filename": "a.pdf", "content": "<SECRET>"}]`},
		{"customer/vat_id is for a foreign buyer", `customer/vat_id="DE1"`},
	})
	refusals(t, invoices, example(t, "ihracat.json"), [][]string{
		{"export is required with the profile IHRACAT", `export=null`},
		{"customer/tax_id must be 2222222222", person},
		{"type must be ISTISNA", `type="SATIS"`},
		{"export/incoterms must be one of", `export/incoterms="XYZ"`},
		{"export/transport_mode must be one of", `export/transport_mode="camel"`},
		{"export/delivery_address/country is required", `export/delivery_address={"city": "Wien"}`},
		{"lines/0/gtip is required", `lines/0/gtip=null`},
		{"lines/0/gtip must be the 12 digits", `lines/0/gtip="080420"`},
		{"lines/0/packages/0/type must be", `lines/0/packages/0/type="box"`},
		{"lines/0/packages/0/count must be", `lines/0/packages/0/count=1.5`},
	})
}

func TestDespatchNotesAgainstTheRulesAreRefused(t *testing.T) {
	const paper = `paper_note={"number": "A-17", "date": "2026-06-01"}`
	refusals(t, despatches, shipment, [][]string{
		{"profile must be TEMELIRSALIYE", `profile="TEMELFATURA"`},
		{"type must be SEVK", `type="SATIS"`},
		{"lines/0/unit_price is not a known field", `lines/0/unit_price=1`},
		{"lines must have", `lines=null`},
		{"lines/0/unit must be", `lines/0/unit="kg"`},
		{"paper_note is required", `type="MATBUDAN"`},
		{"paper_note is required", paper},
		{"despatch_date is required", paper, `type="MATBUDAN"`},
		{"despatch_date is required", `despatch_time="10:00"`},
		{"despatch_time is required", `despatch_date="2026-06-15"`},
		{"despatch_time must be a time", `despatch_time="24:00:00"`},
		{"customer/address/postal_code must be 5 digits", `customer/address/postal_code="82000"`},
		{"delivery_address/postal_code must be 5 digits", `delivery_address={"district": "a", "city": "b"}`},
		{"delivery_address/district is required", `delivery_address={"city": "b"}`},
		{"drivers must name a driver", `drivers=[]`},
		{"drivers/0/tax_id must be a TCKN", `drivers/0/tax_id="4540536920"`},
		{"drivers/0/family_name is required", `drivers/0/family_name=null`},
		{"plate is required", `plate=null`},
		{"plate must be a Turkish plate", `plate="82ABC123"`},
		{"trailers/0 must be a Turkish plate", `trailers=["SECRET"]`},
		{"carrier/name is required", `carrier={"tax_id": "9876543217"}`},
	})
}

func TestDatesAreComparedWithTheIssueDate(t *testing.T) {
	const leaves, fromPaper = `despatch_time="9:30"`, `paper_note={"number": "A-17", "date": "2026-06-15"}`
	returned := with(sale, `type="IADE"`, returning, `returns/0/date="2026-06-15"`)
	for _, c := range []struct {
		settings             *ubltr.Settings
		payload, wrong, want string
	}{
		{invoices, returned, "2026-06-14", "payload/returns/0/date must not be after"},
		{invoices, ready(fill(freeze(t, invoices, returned))), "2026-06-14", "payload/xml/cac:BillingReference"},
		{invoices, with(sale, `order={"number": "7", "date": "2026-06-15"}`), "2026-06-14", "payload/order/date must not be after"},
		{invoices, with(sale, `despatches=[{"number": "7", "date": "2026-06-15"}]`), "2026-06-14", "payload/despatches/0/date must not be after"},
		{invoices, sale, "2004-12-31", "issue_date must not be before"},
		{despatches, with(shipment, `despatch_date="2026-06-15"`, leaves), "2026-06-16", "payload/despatch_date must not be before"},
		{despatches, with(shipment, `type="MATBUDAN"`, fromPaper, `despatch_date="2026-06-10"`, leaves), "2026-06-14", "payload/paper_note/date must not be after"},
	} {
		document := parse(t, c.settings, c.payload)
		Check(t, document.CheckDate(issueDate))
		refused(t, document.CheckDate(c.wrong), c.want)
	}
}

func TestNumbers(t *testing.T) {
	Check(t, ubltr.CheckNumber("A1B2026999999999", issueDate))
	for _, wrong := range []string{"", "abc2026000000001", "ABÇ202600000001", "ABC202600000001", number + "\n", "ABC2025000000001", "ABC2026000000000"} {
		refused(t, ubltr.CheckNumber(wrong, issueDate), "number ")
	}
	refused(t, ubltr.CheckNumber(number, ""), "issue_date must be a date")
}

func TestSettings(t *testing.T) {
	s := settingsFor("")
	s.Supplier.Address.Country = ""
	Check(t, s.Check())
	Equal(t, "with defaults", *s, *invoices)
	for want, change := range map[string]func(*ubltr.Settings){
		"document must be":                   func(s *ubltr.Settings) { s.Document = "receipt" },
		"supplier.tax_id is required":        func(s *ubltr.Settings) { s.Supplier = ubltr.Party{} },
		"supplier.tax_id is not a valid":     func(s *ubltr.Settings) { s.Supplier.TaxID = "11111111111" },
		"supplier.name has the character":    func(s *ubltr.Settings) { s.Supplier.Name = "a\x01" },
		"supplier has text that is not":      func(s *ubltr.Settings) { s.Supplier.Name = "a\xfd" },
		"supplier.address.city is required":  func(s *ubltr.Settings) { s.Supplier.Address.City = " " },
		`earsiv_prefixes has "ar1"`:          func(s *ubltr.Settings) { s.EArchivePrefixes = []string{"ar1"} },
		"internet_prefixes repeats ARS":      func(s *ubltr.Settings) { s.EArchivePrefixes, s.InternetPrefixes = []string{"ARS"}, []string{"ARS"} },
		"internet_prefixes is for invoices;": func(s *ubltr.Settings) { s.Document, s.InternetPrefixes = "despatch", []string{"NET"} },
	} {
		s := settingsFor("invoice")
		change(s)
		refused(t, s.Check(), "ubl_tr."+want)
	}
}
