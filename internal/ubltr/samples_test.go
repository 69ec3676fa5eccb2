package ubltr_test

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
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
		{invoices, example(t, "otv.json")}, {invoices, example(t, "konaklama.json")}, {invoices, example(t, "kira.json")},
		{invoices, example(t, "ihracat.json")}, {invoices, example(t, "kamu.json")},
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
		{`type="TEVKIFATIADE"`, returning, withheld}, {`type="IHRACKAYITLI"`, `lines/0/exemption_code=702`, `lines/0/gtip="080420900011"`, `lines/0/buyer_line_code="12345678901"`},
		{`type="TEVKIFAT"`, `lines/0/taxes=[{"code": "0071", "percent": 10}, {"code": "4171", "percent": 100}]`},
		{auto, anonymous, `customer/name="Deniz"`}, {auto, foreigner, `customer/vat_id="DE123456789"`}, {archive, online, `internet_sale/carrier=null`},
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

// sometimes applies edits to one payload in three.
func (g generator) sometimes(payload string, edits ...string) string {
	if g.IntN(3) > 0 {
		return payload
	}
	return with(payload, edits...)
}

func (g generator) invoice() string {
	kind := g.pick("SATIS", "SATIS", "IADE", "TEVKIFAT", "TEVKIFATIADE", "ISTISNA", "OZELMATRAH", "IHRACKAYITLI")
	payload := with(sale, `type="`+kind+`"`, g.pick(archive, `profile="TEMELFATURA"`), g.pick(person, online, `notes=["a"]`),
		`prices_include_vat=`+g.pick("true", "false"), `vat_rounding=`+g.pick("null", `"line"`, `"total"`))
	const iban = `payment/iban="TR330006100519786457841326"`
	exported := kind == "ISTISNA" && g.IntN(2) == 0
	switch {
	case strings.HasSuffix(kind, "IADE"):
		payload = with(payload, returning)
	case exported:
		payload = with(payload, auto, foreigner, `customer/vat_id="DE1"`, `export/incoterms=`+g.pick(`"fob"`, `"DAP"`), `export/transport_mode=`+g.pick(`"air"`, "3"))
		payload = g.sometimes(payload, `export/delivery_address={"city": "Wien", "country": "AT"}`)
	default:
		payload = g.sometimes(payload, `profile="KAMU"`, iban, `spending_unit=`+g.pick("null", `{"tax_id": "9876543217", "name": "a", "address": {"district": "b", "city": "c"}}`))
	}
	payload = g.sometimes(payload, `currency=`+g.pick(`"USD"`, `"EUR"`, `"JPY"`), `exchange_rate=`+g.figure(60, 6))
	payload = g.sometimes(payload, `discount=`+g.figure(20, 2))
	payload = g.sometimes(payload, `charge=`+g.figure(90, 2), `charge_reason="Nakliye"`)
	payload = g.sometimes(payload, iban, `payment/due_date="2026-07-15"`, `payment/terms=`+string(encode(awkward)), `period={"start": "2026-05-01", "end": "2026-05-31"}`)
	payload = g.sometimes(payload, `attachments=[{"filename": "a & b.pdf", "content": "JVBERi0="}]`)
	for i := range 1 + g.IntN(8) {
		line := g.line(kind, i == 0)
		if exported {
			line = g.sometimes(with(line, `gtip="080420900011"`), `packages=[{"type": "bx", "count": 3}, {"type": "PX", "count": 1, "marks": "<1>"}]`)
		}
		payload = with(payload, fmt.Sprint("lines/", i, "=", line))
	}
	return payload
}

func (g generator) line(kind string, first bool) string {
	line := with(g.goods(), `unit_price=`+g.figure([]int{3, 5000}[g.IntN(2)], 5), `vat_percent=`+g.pick("1", "8", "10", `"18.00"`, "20"),
		`discount=`+g.pick("null", "0", "0.05", `"0.333"`))
	if first {
		line = with(line, `quantity=`+g.pick("60", "7001.5")) // so that the invoice's discount leaves something
	}
	line = g.sometimes(line, `taxes=`+g.pick(
		`[{"code": "0071", "percent": 25}]`, `[{"code": "0059", "percent": 2}, {"code": "0003", "percent": 20}]`, `[{"code": "4080", "percent": 7.5}, {"code": "8006", "amount": 1.25}]`,
		`[{"code": "8005", "percent": 5}, {"code": "8004", "percent": 2}, {"code": "8002", "per_unit": 0.0137}]`))
	switch special := first || g.IntN(2) == 0; {
	case kind == "ISTISNA" && special:
		return with(line, `vat_percent=0`, `exemption_code=`+g.pick(`"001"`, "301", "350", "351"))
	case kind == "OZELMATRAH" && special:
		return with(line, `exemption_code=812`, `vat_base=0.45`)
	case kind == "IHRACKAYITLI" && special:
		return with(line, `exemption_code=701`)
	case strings.HasPrefix(kind, "TEVKIFAT") && special, kind == "IADE" && g.IntN(3) == 0:
		return with(line, `withholding=`+g.pick(`{"code": "601", "percent": 40}`, `{"code": "601", "percent": 30}`, `{"code": 612, "percent": "70.0"}`))
	}
	// A small line's VAT may come to 0, which needs a code.
	return with(line, `exemption_code=351`)
}

func TestTotalsAgreeWithFractions(t *testing.T) {
	for _, sample := range append(varied(t), generated(600)...) {
		if sample.settings.Document == "invoice" {
			checkTotals(t, sample.settings, sample.payload, freeze(t, sample.settings, sample.payload))
		}
	}
}

func checkTotals(t *testing.T, s *ubltr.Settings, payload string, frozen *ubltr.Frozen) {
	t.Helper()
	want := expectedTotals(t, payload)
	gross := sum(want.net, want.vat, want.other)
	payable := minus(gross, sum(want.withheld, want.deducted, want.uncollected))
	got := frozen.Totals
	Equal(t, payload, []string{got.Net, got.VAT, got.Withholding, got.Payable, cents(fraction(got.OtherTaxes)), cents(fraction(got.Deductions))},
		[]string{cents(want.net), cents(want.vat), cents(want.withheld), cents(payable), cents(want.other), cents(want.deducted)})

	root := tree(t, fill(frozen))
	for path, want := range map[string]*big.Rat{
		"//TaxExclusiveAmount": want.net, "//TaxInclusiveAmount": gross, "//PayableAmount": payable, "TaxTotal/TaxAmount": minus(sum(want.vat, want.other), want.withheld),
		"InvoiceLine/WithholdingTaxTotal/TaxAmount": want.withheld,
	} {
		Equal(t, path+" of "+payload, cents(sumAt(root, path)), cents(want))
	}
	for _, path := range []string{"TaxTotal/TaxSubtotal", "InvoiceLine/TaxTotal/TaxSubtotal"} {
		vat := new(big.Rat)
		for _, part := range root.FindElements(path) {
			if at(part, ".//TaxTypeCode") == "0015" {
				vat.Add(vat, sumAt(part, "TaxAmount"))
			}
		}
		Equal(t, "VAT in "+path+" of "+payload, cents(vat), cents(want.vat))
	}
	charge := sumAt(root, "//ChargeTotalAmount")
	Equal(t, "the printed rows of "+payload, cents(minus(sum(sumAt(root, "LegalMonetaryTotal/LineExtensionAmount"), charge), sumAt(root, "//AllowanceTotalAmount"))), cents(want.net))
	Equal(t, "the lines of "+payload, cents(minus(sum(sumAt(root, "InvoiceLine/LineExtensionAmount"), charge), sumAt(root, "AllowanceCharge[ChargeIndicator='false']/Amount"))), cents(want.net))
	again := parse(t, s, ready(fill(frozen)))
	Equal(t, "read back as ready XML: "+payload, again.Summary().Totals, got)
	Equal(t, "sums that differ in "+payload, strings.Contains(fmt.Sprint(again.Warnings(issueDate)), "sums_differ"), false)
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
