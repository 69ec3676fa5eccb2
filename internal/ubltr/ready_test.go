package ubltr_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/gapless/gapless/internal/testenv"
	"github.com/gapless/gapless/internal/ubltr"
)

// handMade has prefixes of its own, and look-alikes of all that is replaced.
const handMade = "\uFEFF<?xml version='1.0' encoding='utf-8'?>\r\n<?xml-stylesheet href='a.xslt'?><!-- <b:ID>OLD</b:ID> -->" +
	`<i:Invoice xmlns:i="urn:oasis:names:specification:ubl:schema:xsd:Invoice-2"
	 xmlns:a="urn:oasis:names:specification:ubl:schema:xsd:CommonAggregateComponents-2"
	 xmlns:b="urn:oasis:names:specification:ubl:schema:xsd:CommonBasicComponents-2">
	<b:ProfileID>KAMU</b:ProfileID> <i:ID>OLD</i:ID>
	<b:ID>old-number</b:ID> <b:UUID>old-uuid</b:UUID> <b:IssueDate>old-date</b:IssueDate> <b:IssueTime>old-time</b:IssueTime>
	<b:InvoiceTypeCode>SATIS</b:InvoiceTypeCode> <b:Note><![CDATA[<!DOCTYPE <b:ID>]]>&#x15F;&lt;&quot;</b:Note>
	<b:DocumentCurrencyCode>TRY</b:DocumentCurrencyCode>
	<a:OrderReference><b:ID>OLD</b:ID><b:IssueDate>2020-01-01</b:IssueDate></a:OrderReference>
	<a:AccountingSupplierParty><a:Party><a:PartyIdentification><b:ID schemeID="VKN">1234567890</b:ID></a:PartyIdentification></a:Party></a:AccountingSupplierParty>
	<a:AccountingCustomerParty><a:Party>
	 <a:PartyIdentification><b:ID schemeID="MUSTERINO">7</b:ID></a:PartyIdentification>
	 <a:PartyIdentification><b:ID schemeID="VKN">4540536920</b:ID></a:PartyIdentification>
	 <a:PartyName><b:Name>Alıcı &amp; Oğlu</b:Name></a:PartyName></a:Party></a:AccountingCustomerParty>
	<a:BuyerCustomerParty><a:Party><a:PartyName><b:Name>Käufer</b:Name></a:PartyName></a:Party></a:BuyerCustomerParty>
	<a:TaxTotal>
	 <a:TaxSubtotal><b:TaxAmount>20</b:TaxAmount><a:TaxCategory><a:TaxScheme><b:TaxTypeCode>0015</b:TaxTypeCode></a:TaxScheme></a:TaxCategory></a:TaxSubtotal>
	 <a:TaxSubtotal><b:TaxAmount>5</b:TaxAmount><a:TaxCategory><a:TaxScheme><b:TaxTypeCode>0059</b:TaxTypeCode></a:TaxScheme></a:TaxCategory></a:TaxSubtotal>
	</a:TaxTotal>
	<a:LegalMonetaryTotal><b:TaxExclusiveAmount>100</b:TaxExclusiveAmount><b:PayableAmount> 999.9 </b:PayableAmount></a:LegalMonetaryTotal>
	<a:InvoiceLine/>
</i:Invoice>` + "\n"

func edited(oldAndNew ...string) string { return strings.NewReplacer(oldAndNew...).Replace(handMade) }

func TestReadyXMLChangesOnlyItsOwnHeader(t *testing.T) {
	filled := strings.NewReplacer("old-number", number, "old-uuid", ettn, "old-date", issueDate, "old-time", issueTime).Replace
	timeless := edited("<b:IssueTime>old-time</b:IssueTime>", "")
	for source, want := range map[string]string{
		handMade: handMade,
		timeless: timeless,
		edited("old-number", "", "old-uuid", "<![CDATA[a]]><!-- b -->"):                  handMade,
		edited("<b:ID>old-number</b:ID>", "<b:ID/>"):                                     handMade,
		edited("<b:UUID>old-uuid</b:UUID>", "<b:UUID\nschemeID='/>' />"):                 edited("<b:UUID>", "<b:UUID\nschemeID='/>' >"),
		edited("<b:IssueDate>old-date</b:IssueDate>", "<b:IssueDate >a</b:IssueDate\t>"): edited("<b:IssueDate>old-date</b:IssueDate>", "<b:IssueDate >old-date</b:IssueDate\t>"),
	} {
		Equal(t, "XML", fill(freeze(t, invoices, ready(source))), filled(want))
	}
}

func TestReadyXMLIsSummarised(t *testing.T) {
	Equal(t, "summary", string(encode(freeze(t, invoices, ready(handMade)).Summary)),
		`{"profile":"KAMU","type":"SATIS","currency":"TRY","buyer_name":"Alıcı \u0026 Oğlu",`+
			`"totals":{"net":"100.00","vat":"20.00","withholding":"0.00","payable":"999.90","other_taxes":"5.00",`+
			`"taxes":[{"code":"0059","name":"Konaklama Vergisi","amount":"5.00"}]},"buyer_tax_id":"4540536920"}`)
	Equal(t, "withholding under 9015", freeze(t, invoices, ready(edited("0059", "9015"))).Totals.Withholding, "5.00")
	for field, want := range map[string]string{"/customer/tax_id": "[4540536920]", "/customer/name": "[Alıcı & Oğlu]", "/Invoice/OrderReference/ID": "[OLD]", "/other": "[]"} {
		Equal(t, field, fmt.Sprint(ubltr.Searchable(invoices, handMade)(field)), want)
	}
	Equal(t, "unreadable totals", freeze(t, invoices, ready(edited("999.9", "9e999999999"))).Totals, nil)

	export := parse(t, invoices, ready(edited("KAMU", "IHRACAT", "4540536920", "1460415308")))
	Equal(t, "an export needs a registration", export.NeedsRegistration(), false)
	frozen := Must(export.Freeze(ettn, nil))(t)
	Equal(t, "export", []any{frozen.Kind, frozen.Alias, frozen.BuyerName}, []any{"efatura", "urn:mail:ihracatpk@gtb.gov.tr", "Käufer"})

	_, err := parse(t, invoices, ready(handMade)).Freeze(ettn, unregistered)
	refused(t, err, "payload/xml/cbc:ProfileID is KAMU, but the customer is not registered")
}

func TestOwnXMLPassesThroughUnchanged(t *testing.T) {
	for _, sample := range varied(t) {
		settings := *sample.settings
		settings.ExportPrefixes = []string{"IHR"}
		first := freeze(t, &settings, sample.payload)
		second := freeze(t, &settings, ready(strings.Replace(string(first.Fill("x", "y", "z")), ettn, "", 1)))
		Equal(t, "route and summary", string(encode([]any{second.Route, second.Summary})), string(encode([]any{first.Route, first.Summary})))
		Equal(t, "XML", fill(freeze(t, sample.settings, ready(fill(first)))), fill(first))
	}
}

func TestReadyXMLIsRefused(t *testing.T) {
	const malformed, note, dtd = " is not well-formed", "<b:Note>", "<?xml-stylesheet href='a.xslt'?>"
	for _, c := range [][]string{
		{" must not have a DTD", dtd, `<!DOCTYPE i:Invoice [<!ENTITY e "SECRET">]>`},
		{" must not have a DTD", dtd, `<!DOCTYPE i:Invoice SYSTEM "a.dtd">`},
		{malformed, note, note + "&SECRET;"},
		{malformed, note, note + "&#0;"},
		{malformed, note, note + "&#xD800;"},
		{malformed, note, note + "&#57343;"},
		{malformed, note, note + "<SECRET>"},
		{malformed, note, note + "<z:a/>"},
		{malformed, note, `<b:Note a="1" a="2">`},
		{malformed, note, `<b:Note a="1"c="2">`},
		{malformed, "</i:Invoice>", ""},
		{malformed, "</i:Invoice>", "</i:Invoice><a/>"},
		{malformed, "</i:Invoice>", "</i:Invoice>SECRET"},
		{" has the character U+0001", "<!-- ", "<!-- \x01"},
		{" may have an XML declaration only", "'utf-8'", "'ISO-8859-9'"},
		{" may have an XML declaration only", "encoding='utf-8'", "encoding = 'UTF-16'"},
		{" may have an XML declaration only", "\uFEFF", " "},
		{" is nested deeper", note, note + strings.Repeat("<a>", 64)},
		{" has an element with more than", note, "<b:Note" + strings.Repeat(` a=""`, 101) + ">"},
		{" is already signed", note, note + `<Signature xmlns="http://www.w3.org/2000/09/xmldsig#"/>`},
		{" must have UBL's Invoice as its root", "Invoice-2", "Invoice-1"},
		{"/cac:InvoiceLine must be there", "<a:InvoiceLine/>", ""},
		{"/cbc:UUID must be there once", "<b:UUID>old-uuid</b:UUID>", ""},
		{"/cbc:ID must be there once", "i:ID", "b:ID"},
		{"/cbc:ID must be there once", "old-number", "<b:ID/>"},
		{"/cbc:ProfileID must be", "KAMU", "auto"},
		{"/cbc:InvoiceTypeCode must be", "SATIS", "SECRET"},
		{"/cbc:DocumentCurrencyCode must be", "TRY", "TL"},
		{"/cac:AccountingSupplierParty has another tax id", "1234567890", "9876543217"},
		{"/cac:AccountingCustomerParty has a tax id that is not a valid VKN", "4540536920", "4540536921"},
		{"/cac:AccountingCustomerParty has a tax id of 11 digits", "4540536920", "17291716060"},
		{"/cac:AccountingCustomerParty must have exactly one", "MUSTERINO", "TCKN"},
		{"/cac:AccountingCustomerParty must be the customs office", "KAMU", "IHRACAT"},
		{"/cac:AccountingCustomerParty is the customs office", "KAMU", "HKS", "4540536920", "1460415308"},
		{"/cbc:ProfileID must be EARSIVFATURA", "4540536920", "2222222222"},
	} {
		_, err := ubltr.Parse(invoices, []byte(ready(edited(c[1:]...))))
		refused(t, err, "payload/xml"+c[0])
	}
	_, err := ubltr.Parse(despatches, []byte(ready(handMade)))
	refused(t, err, "payload/xml must have UBL's DespatchAdvice as its root")
}
