package ubltr_test

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/beevik/etree"

	. "github.com/gapless/gapless/internal/testenv"
	"github.com/gapless/gapless/internal/ubltr"
)

type sample struct {
	settings *ubltr.Settings
	payload  string
}

func varied(t *testing.T) []sample {
	const carrier = `carrier={"tax_id": "17291716060", "first_name": "Ali", "family_name": "Taşıyan"}`
	text := string(encode(awkward))
	soleTrader := settingsFor("invoice")
	soleTrader.Supplier = ubltr.Party{TaxID: "10000000146", FirstName: "Can", FamilyName: "Usta", Address: ubltr.Address{District: "Of", City: "Trabzon"}}
	Check(t, soleTrader.Check())
	samples := []sample{
		{invoices, example(t, "efatura.json")}, {invoices, example(t, "earsiv-internet.json")}, {invoices, example(t, "iade.json")},
		{despatches, example(t, "irsaliye.json")}, {soleTrader, sale},
	}
	for _, edits := range [][]string{
		{`profile="TICARIFATURA"`, `order={"number": "7", "date": "2026-06-01"}`, `despatches=[{"number": "IRS2026000000009", "date": "2026-06-02"}]`},
		{person}, {archive, person, `sending_type="ELEKTRONIK"`}, {auto, anonymous}, {auto, anonymous, online}, {online},
		{archive, online, `internet_sale/payment_method="other"`, `internet_sale/payment_note="Puan"`, `internet_sale/payment_date="2026-06-14"`,
			`internet_sale/despatch_date="2026-06-16"`, `internet_sale/website="çiçek.example/%C3%A7"`},
		{auto, foreigner, `currency="USD"`, `exchange_rate="41.123456"`, `type="ISTISNA"`, noVAT, `lines/0/exemption_code="302"`},
		{noVAT, `lines/0/exemption_code=351`}, {`lines/0/exemption_code="555"`}, {`lines/0/discount=200`, `lines/0/exemption_code="351"`},
		{`type="IADE"`, returning, noVAT}, {`type="IADE"`, archive, returning, withheld}, {`type="TEVKIFATIADE"`, returning},
		{`type="TEVKIFAT"`, `lines/0/withholding={"code": 801, "percent": 100}`},
		{`type="OZELMATRAH"`, noVAT, `lines/0/exemption_code="806"`}, {`type="IHRACKAYITLI"`, `lines/0/exemption_code="701"`},
		{`prices_include_vat=true`, `lines/0/unit_price=99.99`, `lines/0/quantity=1`}, {`lines/0/vat_percent="8.50"`},
		{`lines/0/quantity="999999999999.99999999"`, `lines/0/unit_price="0.12345678901234567891"`, `prices_include_vat=true`},
		{`notes=[` + text + `]`, `customer/name=` + text, `lines/0/name=` + text, `lines/0/note=` + text, `lines/0/description="b"`, `lines/0/item_code="c"`},
		{`customer/website="example.com"`, `customer/mersis_number="1"`, `customer/trade_registry_number="2"`, `customer/phone="3"`, `customer/email="a@b"`,
			`customer/first_name="a"`, `customer/family_name="b"`, `customer/address/building_number=4`, `customer/address/postal_code=34710`},
	} {
		samples = append(samples, sample{invoices, with(sale, edits...)})
	}
	for _, edits := range [][]string{
		{carrier, `drivers=null`, `plate=null`}, {carrier, `drivers=null`}, {`customer/tax_id="11111111111"`},
		{carrier, `trailers=["06 dr 4088", "81A1234"]`, `drivers/1={"first_name": "a", "family_name": "b", "tax_id": 17291716060}`},
		{`order={"number": "7", "date": "2026-06-01"}`, `notes=[` + text + `]`, `lines/0/note="a"`, `lines/0/description="b"`},
		{`type="MATBUDAN"`, `paper_note={"number": "A-17", "date": "2026-06-10"}`, `despatch_date="2026-06-10"`, `despatch_time="08:15"`},
	} {
		samples = append(samples, sample{despatches, with(shipment, edits...)})
	}
	return samples
}

type generator struct{ *rand.Rand }

func (g generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

// figure is at least 1, and is a JSON string or number.
func (g generator) figure(below, maxPlaces int) string {
	return fmt.Sprintf(g.pick(`"%.*f"`, `%.*f`), g.IntN(maxPlaces+1), 1+g.Float64()*float64(below-1))
}

func generated(count int) (samples []sample) {
	g := generator{rand.New(rand.NewPCG(2026, 5))}
	for i := range count {
		if i%6 == 0 {
			samples = append(samples, sample{despatches, g.despatchNote()})
		} else {
			samples = append(samples, sample{invoices, g.invoice()})
		}
	}
	return samples
}

func (g generator) goods() string {
	return fmt.Sprintf(`{"name": %s, "quantity": %s, "unit": %q}`,
		encode(g.pick("Çay", "Vida <M8> & somun", awkward)), g.figure([]int{3, 50, 90000}[g.IntN(3)], 3), g.pick("C62", "KGM", "LTR", "HUR", "NIU"))
}

func (g generator) despatchNote() string {
	payload := with(shipment, fmt.Sprintf(`plate="%02d AB %d"`, 1+g.IntN(81), 100+g.IntN(900)), fmt.Sprintf(`customer/address/postal_code="%02d100"`, 1+g.IntN(81)))
	for i := range 1 + g.IntN(5) {
		payload = with(payload, fmt.Sprint("lines/", i, "=", g.goods()))
	}
	return payload
}

func (g generator) invoice() string {
	kind := g.pick("SATIS", "SATIS", "IADE", "TEVKIFAT", "ISTISNA")
	payload := with(sale, `type="`+kind+`"`, g.pick(archive, `profile="TEMELFATURA"`), g.pick(person, online, `notes=["a"]`),
		`prices_include_vat=`+g.pick("true", "false"))
	if kind == "IADE" {
		payload = with(payload, returning)
	}
	if g.IntN(4) == 0 {
		payload = with(payload, `currency=`+g.pick(`"USD"`, `"EUR"`, `"JPY"`), `exchange_rate=`+g.figure(60, 6))
	}
	for i := range 1 + g.IntN(8) {
		line := with(g.goods(), `unit_price=`+g.figure([]int{3, 5000}[g.IntN(2)], 5), `vat_percent=`+g.pick("1", "8", "10", `"18.00"`, "20"),
			`discount=`+g.pick("null", "0", "0.05", `"0.333"`))
		special := i == 0 || g.IntN(2) == 0
		switch {
		case kind == "ISTISNA" && special:
			line = with(line, `vat_percent=0`, `exemption_code=`+g.pick(`"001"`, "301", "350", "351"))
		case kind == "TEVKIFAT" && special, kind == "IADE" && g.IntN(3) == 0:
			line = with(line, `withholding=`+g.pick(`{"code": "601", "percent": 40}`, `{"code": "601", "percent": 30}`, `{"code": 612, "percent": "70.0"}`))
		}
		payload = with(payload, fmt.Sprint("lines/", i, "=", line))
	}
	return payload
}

func TestTotalsAgreeWithFractions(t *testing.T) {
	for _, sample := range append(varied(t), generated(400)...) {
		if sample.settings.Document == "invoice" {
			checkTotals(t, sample.payload, freeze(t, sample.settings, sample.payload))
		}
	}
}

func checkTotals(t *testing.T, payload string, frozen *ubltr.Frozen) {
	t.Helper()
	net, vat, withheld := expectedTotals(t, payload)
	gross := new(big.Rat).Add(net, vat)
	payable := new(big.Rat).Sub(gross, withheld)
	Equal(t, payload, *frozen.Totals, ubltr.Totals{Net: cents(net), VAT: cents(vat), Withholding: cents(withheld), Payable: cents(payable)})

	root := tree(t, fill(frozen))
	for path, want := range map[string]*big.Rat{
		"LegalMonetaryTotal/LineExtensionAmount": net, "//TaxExclusiveAmount": net, "//TaxInclusiveAmount": gross, "//PayableAmount": payable,
		"InvoiceLine/LineExtensionAmount": net, "TaxTotal//TaxableAmount": net, "TaxTotal/TaxAmount": new(big.Rat).Sub(vat, withheld),
		"TaxTotal/TaxSubtotal/TaxAmount": vat, "InvoiceLine/TaxTotal/TaxSubtotal/TaxAmount": vat, "WithholdingTaxTotal/TaxAmount": withheld,
		"WithholdingTaxTotal/TaxSubtotal/TaxAmount": withheld, "InvoiceLine/WithholdingTaxTotal/TaxAmount": withheld,
	} {
		Equal(t, path+" of "+payload, cents(sumAt(root, path)), cents(want))
	}
	for _, line := range root.SelectElements("InvoiceLine") {
		product := halfUp(new(big.Rat).Mul(sumAt(line, "InvoicedQuantity"), sumAt(line, "Price/PriceAmount")))
		Equal(t, "quantity × price − discount in "+payload, cents(product.Sub(product, sumAt(line, "AllowanceCharge/Amount"))), at(line, "LineExtensionAmount"))
	}
}

func sumAt(e *etree.Element, path string) *big.Rat {
	sum := new(big.Rat)
	for _, found := range e.FindElements(path) {
		sum.Add(sum, fraction(found.Text()))
	}
	return sum
}
