package ubltr

import (
	"slices"

	"github.com/shopspring/decimal"
)

// effect is what a tax beside VAT does to an invoice.
type effect int

const (
	// inVATBase is charged, and VAT is charged on it too.
	inVATBase effect = iota + 1
	// charged is outside the VAT base.
	charged
	// deducted comes off the payable amount.
	deducted
	// vatWithheld is deducted too, and is a percent of the line's VAT.
	vatWithheld
	// exciseWithheld is deducted too, and is a percent of the line's taxes that are in the VAT base.
	exciseWithheld
)

const (
	vatCode            = "0015"
	vatWithholdingCode = "9015"
)

type taxType struct {
	name   string
	effect effect
}

// taxTypes has every code of GİB's list but VAT's. GİB publishes no effects; docs/ubl-tr.md says which are unconfirmed.
var taxTypes = map[string]taxType{
	"0071": {"ÖTV 1. Liste", inVATBase},
	"9077": {"ÖTV 2. Liste", inVATBase},
	"0073": {"ÖTV 3. Liste", inVATBase},
	"0074": {"ÖTV 4. Liste", inVATBase},
	"0075": {"ÖTV 3A Liste", inVATBase},
	"0076": {"ÖTV 3B Liste", inVATBase},
	"0077": {"ÖTV 3C Liste", inVATBase},
	"0061": {"KKDF Kesintisi", inVATBase},
	"4071": {"Elektrik ve Havagazı Tüketim Vergisi", inVATBase},
	"8002": {"Enerji Fonu", inVATBase},
	"8004": {"TRT Payı", inVATBase},
	"8005": {"Elektrik Tüketim Vergisi", inVATBase},

	"4080": {"Özel İletişim Vergisi", charged},
	"4081": {"Özel İletişim Vergisi (5035)", charged},
	"0059": {"Konaklama Vergisi", charged},
	"1047": {"Damga Vergisi", charged},
	"1048": {"Damga Vergisi (5035)", charged},
	"8001": {"Borsa Tescil Ücreti", charged},
	"8006": {"Telsiz Kullanım Ücreti", charged},
	"8007": {"Telsiz Ruhsat Ücreti", charged},
	"8008": {"Çevre Temizlik Vergisi", charged},
	"9021": {"Banka Sigorta Muameleleri Vergisi", charged},
	"0021": {"Banka Muameleleri Vergisi", charged},
	"0022": {"Sigorta Muameleleri Vergisi", charged},
	"9944": {"Hal Rüsumu", charged},

	"0003":             {"Gelir Vergisi Stopajı", deducted},
	"0011":             {"Kurumlar Vergisi Stopajı", deducted},
	"9040":             {"Mera Fonu", deducted},
	vatWithholdingCode: {"KDV Tevkifatı", vatWithheld},
	"4171":             {"ÖTV Tevkifatı", exciseWithheld},
}

// lineTax is a tax beside VAT, on one line.
type lineTax struct {
	Code    string `json:"code" rule:"required,digits=4"`
	Percent figure `json:"percent"`
	Amount  figure `json:"amount"`
	PerUnit figure `json:"per_unit"`

	effect effect
	// rate is 0 for a tax that is no percent, whose value is then known from the start.
	rate        rate
	base, value money
}

// maxTaxPercent leaves room for the ÖTV on cars.
var maxTaxPercent = decimal.New(1000, 0)

func (l *invoiceLine) checkTaxes(invoiceType string) *refusal {
	for i := range l.Taxes {
		t := &l.Taxes[i]
		bad := t.check(invoiceType, l.Quantity.value)
		if bad == nil && slices.ContainsFunc(l.Taxes[:i], func(other lineTax) bool { return other.Code == t.Code }) {
			bad = refuse("code", "is on this line twice")
		}
		if bad != nil {
			return bad.inItem("taxes", i)
		}
	}
	return nil
}

func (t *lineTax) check(invoiceType string, quantity decimal.Decimal) *refusal {
	t.effect = taxTypes[t.Code].effect
	given := slices.DeleteFunc([]figure{t.Percent, t.Amount, t.PerUnit}, func(f figure) bool { return !f.given })
	fixed := t.Amount.value.Add(t.PerUnit.value.Mul(quantity))
	switch {
	case t.Code == vatCode:
		return refuse("code", "is VAT's; give that as vat_percent")
	case t.effect == 0:
		return refuse("code", "must be a tax code from GİB's list, such as 0071 (ÖTV), 4080 (ÖİV), 0059 (accommodation) or 0003 (stopaj)")
	case t.effect == exciseWithheld && invoiceType != withholdingType && invoiceType != returnType:
		return refuse("code", "%s needs the type %s or %s", t.Code, withholdingType, returnType)
	case len(given) != 1:
		return refuse("", "must have exactly one of percent, amount and per_unit")
	case t.Percent.places() > 2 || t.Percent.value.GreaterThan(maxTaxPercent):
		return refuse("percent", "must be at most %s, with at most 2 decimals; give a finer one as an amount", maxTaxPercent)
	case t.effect >= deducted && t.Percent.value.GreaterThan(hundred):
		return refuse("percent", "must be at most 100 for a tax that is deducted")
	case !fixed.LessThan(amountLimit):
		return refuse("per_unit", "times the quantity is over the limit of %d digits before the point", maxWholeDigits)
	}
	t.rate, t.value = rate(rounded(t.Percent.value)), rounded(fixed)
	return nil
}

// levy works out the line's taxes of one effect, and returns their sum.
func (l *invoiceLine) levy(which effect, base money) (sum money) {
	for i := range l.Taxes {
		if t := &l.Taxes[i]; t.effect == which {
			t.base = base
			if t.rate > 0 {
				t.value = base.share(t.rate)
			}
			sum += t.value
		}
	}
	return sum
}

// carveOut is levy for an amount that includes the taxes in the VAT base. It returns the net, which is negative if they do not fit.
func (l *invoiceLine) carveOut(amount money) (net money) {
	var total rate
	weights := make([]money, len(l.Taxes))
	for i, t := range l.Taxes {
		if t.effect == inVATBase && t.rate == 0 {
			amount -= t.value
		} else if t.effect == inVATBase {
			weights[i] = money(t.rate)
			total += t.rate
		}
	}
	if amount < 0 {
		return amount
	}
	net = amount.without(total)
	for i, share := range shareOut(amount-net, weights) {
		if t := &l.Taxes[i]; t.effect == inVATBase {
			t.base = net
			if t.rate > 0 {
				t.value = share
			}
		}
	}
	return net
}
