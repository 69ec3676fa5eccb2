package ubltr

import (
	"cmp"
	"slices"

	"github.com/shopspring/decimal"
)

// lineAmounts are what compute works out.
type lineAmounts struct {
	amounts
	// given is quantity times price less the line's discount, in the payload's terms.
	given money
	// invoiceDiscount and invoiceCharge are the line's shares of those, in the payload's terms too.
	invoiceDiscount, invoiceCharge money
	// netPrice is without VAT, as UBL wants it.
	netPrice decimal.Decimal
	vatBase  money
}

// extension is the line's own net, before the invoice's discount and charge.
func (a amounts) extension() money { return a.net + a.allowance - a.charge }

// rounder rounds each line's VAT and withholding by itself or, if onTotal is set, once for each rate.
type rounder struct {
	onTotal bool
	sums    map[roundedSum]*running
}

type roundedSum struct {
	category
	// includesVAT tells the amounts that VAT is taken out of from those that it is added to.
	includesVAT bool
}

func (r *rounder) round(key roundedSum, part money, of func(money) money) money {
	if !r.onTotal {
		return of(part)
	}
	if r.sums[key] == nil {
		r.sums[key] = new(running)
	}
	return r.sums[key].add(part, of)
}

// compute follows "Arithmetic" in docs/ubl-tr.md.
func (v *invoice) compute() *refusal {
	for i := range v.Lines {
		if bad := v.Lines[i].multiply(); bad != nil {
			return bad.inItem("lines", i)
		}
	}
	if bad := v.shareDiscountAndCharge(); bad != nil {
		return bad
	}
	r := &rounder{onTotal: v.VATRounding == roundOnTotal, sums: map[roundedSum]*running{}}
	for i := range v.Lines {
		if bad := v.Lines[i].compute(v, r); bad != nil {
			return bad.inItem("lines", i)
		}
	}
	v.sums = sum(v.Lines)
	if v.sums.payable() < 0 {
		return refuse("lines", "have deductions that come to more than the invoice")
	}
	return nil
}

func (l *invoiceLine) multiply() *refusal {
	product := l.Quantity.value.Mul(l.UnitPrice.value)
	if !product.LessThan(amountLimit) {
		return refuse("unit_price", "times the quantity is over the limit of %d digits before the point", maxWholeDigits)
	}
	l.given = rounded(product)
	if l.Discount.value.IsZero() {
		return nil
	}
	rest := product.Sub(l.Discount.value)
	// A producer that gives a line away states the rounded amount, which may be a little more than the product.
	if rest.IsNegative() && l.Discount.value.GreaterThan(l.given.decimal()) {
		return refuse("discount", "is more than quantity times unit_price; it is an amount, for the whole line")
	}
	l.lineDiscount = l.given - rounded(decimal.Max(rest, zero))
	l.given -= l.lineDiscount
	return nil
}

// shareDiscountAndCharge takes the lines rate by rate, so that each rate's share is rounded once.
func (v *invoice) shareDiscountAndCharge() *refusal {
	discount, charge := rounded(v.Discount.value), rounded(v.Charge.value)
	if discount+charge == 0 {
		return nil
	}
	lines := make([]*invoiceLine, len(v.Lines))
	for i := range v.Lines {
		lines[i] = &v.Lines[i]
	}
	slices.SortStableFunc(lines, func(a, b *invoiceLine) int { return cmp.Compare(b.vatRate, a.vatRate) })
	var total money
	weights := make([]money, len(lines))
	for i, line := range lines {
		weights[i] = line.given
		total += line.given
	}
	switch {
	case discount > total:
		return refuse("discount", "is more than the sum of the lines, %s; it is an amount, not a percent", total)
	case total == 0:
		return refuse("charge", "cannot be shared among lines that are all free; make it a line")
	}
	discounts, charges := shareOut(discount, weights), shareOut(charge, weights)
	for i, line := range lines {
		line.invoiceDiscount, line.invoiceCharge = discounts[i], charges[i]
	}
	return nil
}

func (l *invoiceLine) compute(v *invoice, r *rounder) *refusal {
	amount := l.given - l.invoiceDiscount + l.invoiceCharge
	var bad *refusal
	if v.PricesIncludeVAT {
		bad = l.takeVATOut(amount, r)
	} else {
		bad = l.addVAT(amount, r)
	}
	if bad != nil {
		return bad
	}
	excise := l.otherTaxes
	l.otherTaxes += l.levy(charged, l.net)
	l.deductions = l.levy(deducted, l.net) + l.levy(exciseWithheld, excise)
	l.withholding = l.levy(vatWithheld, l.vat)
	if l.withheldRate != 0 {
		key := roundedSum{category: category{l.withheldRate, l.Withholding.Code}}
		l.withholding = r.round(key, l.vat, func(vat money) money { return vat.share(l.withheldRate) })
	}
	if v.Type == forExportType && forExportCodes[l.ExemptionCode] {
		l.uncollected = l.vat
	}
	if l.withholding > l.vat {
		return refuse("taxes", "withhold more than the line's VAT, %s", l.vat)
	}
	return cmp.Or(checkTaxLimit(l.otherTaxes), checkTaxLimit(l.deductions))
}

// checkTaxLimit keeps every sum of an invoice below 2^63.
func checkTaxLimit(taxes money) *refusal {
	if !taxes.decimal().LessThan(amountLimit) {
		return refuse("taxes", "come to more than the limit of %d digits before the point", maxWholeDigits)
	}
	return nil
}

func (l *invoiceLine) addVAT(amount money, r *rounder) *refusal {
	l.net, l.allowance, l.charge, l.netPrice = amount, l.invoiceDiscount, l.invoiceCharge, l.UnitPrice.value
	l.otherTaxes = l.levy(inVATBase, l.net)
	l.vatBase = l.net + l.otherTaxes
	if l.VATBase.given {
		l.vatBase = rounded(l.VATBase.value)
	}
	return cmp.Or(checkTaxLimit(l.otherTaxes), l.settleVAT(l.vatBase, false, r))
}

// takeVATOut is for an amount that includes VAT, and the taxes in VAT's base.
func (l *invoiceLine) takeVATOut(amount money, r *rounder) *refusal {
	stated := rounded(l.VATBase.value)
	taxed, beforeVAT := amount, func(gross money) money { return gross.without(l.vatRate) }
	if l.VATBase.given {
		taxed, beforeVAT = stated, func(gross money) money { return gross - stated.share(l.vatRate) }
	}
	if bad := l.settleVAT(taxed, !l.VATBase.given, r); bad != nil {
		return bad
	}
	netOf := func(gross money) money { return l.carveOut(beforeVAT(gross)) }
	if l.invoiceDiscount+l.invoiceCharge > 0 {
		discounted := netOf(l.given - l.invoiceDiscount)
		l.allowance, l.charge = netOf(l.given)-discounted, netOf(amount)-discounted
	}
	if l.VATBase.given || len(l.Taxes) > 0 {
		l.lineDiscount = netOf(l.given+l.lineDiscount) - netOf(l.given)
	} else {
		l.lineDiscount = l.lineDiscount.without(l.vatRate)
	}
	l.net = l.carveOut(amount - l.vat)
	if l.net < 0 || l.extension() < 0 {
		return refuse("unit_price", "is less than the taxes that it includes")
	}
	l.otherTaxes, l.vatBase = amount-l.vat-l.net, amount-l.vat
	if l.VATBase.given {
		l.vatBase = stated
	}
	l.netPrice = priceThatGives(l.extension()+l.lineDiscount, l.Quantity.value)
	return nil
}

// settleVAT lets a producer that rounds otherwise keep its books and the invoice in agreement, with vat_amount.
func (l *invoiceLine) settleVAT(amount money, includesVAT bool, r *rounder) *refusal {
	vatOf := func(amount money) money {
		if includesVAT {
			return amount - amount.without(l.vatRate)
		}
		return amount.share(l.vatRate)
	}
	if !l.VATAmount.given {
		l.vat = r.round(roundedSum{category{rate: l.vatRate}, includesVAT}, amount, vatOf)
		return nil
	}
	computed := vatOf(amount)
	l.vat = rounded(l.VATAmount.value)
	switch {
	case l.vat < computed-1 || l.vat > computed+1:
		return refuse("vat_amount", "differs by more than 0.01 from the computed VAT, %s", computed)
	case l.vat > 0 && l.vatRate == 0:
		return refuse("vat_amount", "must be 0 when vat_percent is")
	case l.vat > amount:
		return refuse("vat_amount", "is more than the line's amount")
	}
	return nil
}

// priceThatGives has enough decimals for its product with the quantity to round to the amount.
func priceThatGives(amount money, quantity decimal.Decimal) decimal.Decimal {
	places := int32(6)
	for rest := quantity.IntPart() / 1000; rest > 0; rest /= 10 {
		places++
	}
	return amount.decimal().DivRound(quantity, places)
}
