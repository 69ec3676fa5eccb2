package ubltr

import (
	"cmp"
	"slices"
	"strings"

	"github.com/shopspring/decimal"
)

const piece = "C62"

// goods is what the lines of invoices and despatch notes share.
type goods struct {
	Name        string `json:"name" rule:"required"`
	Description string `json:"description" rule:"length=5000"`
	ItemCode    string `json:"item_code"`
	Note        string `json:"note" rule:"personal,length=5000"`
	Quantity    figure `json:"quantity" rule:"required"`
	Unit        string `json:"unit" rule:"digits=2"`
}

func (g *goods) check() *refusal {
	g.Unit = cmp.Or(g.Unit, piece)
	switch {
	case g.Quantity.value.IsZero():
		return refuse("quantity", "must be above 0")
	case g.Unit == "KG":
		return refuse("unit", "is the code for a keg; a kilogram is KGM")
	case !units[g.Unit]:
		return refuse("unit", "must be a unit code from GİB's list, such as C62 (piece), KGM, LTR, MTR or HUR")
	}
	return nil
}

type invoiceLine struct {
	goods
	UnitPrice       figure      `json:"unit_price" rule:"required"`
	Discount        figure      `json:"discount"`
	VATPercent      figure      `json:"vat_percent" rule:"required"`
	VATAmount       figure      `json:"vat_amount"`
	ExemptionCode   string      `json:"exemption_code" rule:"digits=3"`
	ExemptionReason string      `json:"exemption_reason"`
	Withholding     withholding `json:"withholding"`

	amounts
	vatRate, withheldRate rate
	// netPrice and netDiscount are without VAT, as UBL wants them.
	netPrice    decimal.Decimal
	netDiscount money
}

type withholding struct {
	Code    string `json:"code" rule:"required,digits=3"`
	Percent figure `json:"percent" rule:"required"`
}

// check also computes the line's amounts.
func (l *invoiceLine) check(invoiceType string, pricesIncludeVAT bool) *refusal {
	percent := &l.VATPercent
	// No rate lies between 0 and 1, and 0.2 is a likely slip for 20.
	if percent.places() > 2 || percent.value.GreaterThan(hundred) || !percent.value.IsZero() && percent.value.LessThan(one) {
		return refuse("vat_percent", "must be 0, or from 1 to 100 with at most 2 decimals; 20 means 20%%")
	}
	l.vatRate = rate(rounded(percent.value))
	if bad := cmp.Or(l.goods.check(), l.checkExemption(invoiceType), l.checkWithholding(invoiceType).in("withholding")); bad != nil {
		return bad
	}
	return l.compute(pricesIncludeVAT)
}

func (l *invoiceLine) checkWithholding(invoiceType string) *refusal {
	if l.Withholding.Code == "" {
		return nil
	}
	allowed := withholdingPercents[l.Withholding.Code]
	switch {
	case invoiceType != withholdingType && invoiceType != returnType:
		return refuse("", "needs the type %s or %s", withholdingType, returnType)
	case l.vatRate == 0:
		return refuse("", "needs a vat_percent above 0")
	case allowed == nil:
		return refuse("code", "must be a withholding code from GİB's list: 601 to 627, or 801 to 825")
	case !slices.Contains(allowed, l.Withholding.Percent.value.String()):
		return refuse("percent", "must be %s for the code %s", strings.Join(allowed, " or "), l.Withholding.Code)
	}
	l.withheldRate = rate(rounded(l.Withholding.Percent.value))
	return nil
}

func (l *invoiceLine) compute(pricesIncludeVAT bool) *refusal {
	product := l.Quantity.value.Mul(l.UnitPrice.value)
	if !product.LessThan(amountLimit) {
		return refuse("unit_price", "times the quantity is over the limit of %d digits before the point", maxWholeDigits)
	}
	amount := rounded(product)
	if !l.Discount.value.IsZero() {
		rest := product.Sub(l.Discount.value)
		// A producer that gives a line away states the rounded amount, which may be a little more than the product.
		if rest.IsNegative() && l.Discount.value.GreaterThan(amount.decimal()) {
			return refuse("discount", "is more than quantity times unit_price; it is an amount, for the whole line")
		}
		l.netDiscount = amount - rounded(decimal.Max(rest, zero))
		amount -= l.netDiscount
	}

	l.net, l.vat, l.netPrice = amount, amount.share(l.vatRate), l.UnitPrice.value
	if pricesIncludeVAT {
		l.vat = amount - amount.without(l.vatRate)
	}
	if bad := l.takeOwnVAT(amount); bad != nil {
		return bad
	}
	if pricesIncludeVAT {
		l.net, l.netDiscount = amount-l.vat, l.netDiscount.without(l.vatRate)
		l.netPrice = priceThatGives(l.net+l.netDiscount, l.Quantity.value)
	}
	l.withholding = l.vat.share(l.withheldRate)
	return nil
}

// takeOwnVAT lets a producer that rounds otherwise keep its books and the invoice in agreement.
func (l *invoiceLine) takeOwnVAT(lineAmount money) *refusal {
	if !l.VATAmount.given {
		return nil
	}
	own := rounded(l.VATAmount.value)
	switch {
	case own < l.vat-1 || own > l.vat+1:
		return refuse("vat_amount", "differs by more than 0.01 from the computed VAT, %s", l.vat)
	case own > 0 && l.vatRate == 0:
		return refuse("vat_amount", "must be 0 when vat_percent is")
	case own > lineAmount:
		return refuse("vat_amount", "is more than the line's amount")
	}
	l.vat = own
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
