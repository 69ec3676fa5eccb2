package ubltr

import (
	"cmp"
	"slices"
	"strings"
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
	VATBase         figure      `json:"vat_base"`
	VATAmount       figure      `json:"vat_amount"`
	ExemptionCode   string      `json:"exemption_code" rule:"digits=3"`
	ExemptionReason string      `json:"exemption_reason"`
	Withholding     withholding `json:"withholding"`
	Taxes           []lineTax   `json:"taxes" rule:"items=10"`
	customs

	vatRate, withheldRate rate
	lineAmounts
}

type withholding struct {
	Code    string `json:"code" rule:"required,digits=3"`
	Percent figure `json:"percent" rule:"required"`
}

func (l *invoiceLine) check(v *invoice) *refusal {
	percent := &l.VATPercent
	// No rate lies between 0 and 1, and 0.2 is a likely slip for 20.
	if percent.places() > 2 || percent.value.GreaterThan(hundred) || !percent.value.IsZero() && percent.value.LessThan(one) {
		return refuse("vat_percent", "must be 0, or from 1 to 100 with at most 2 decimals; 20 means 20%%")
	}
	l.vatRate = rate(rounded(percent.value))
	if v.Profile == exportProfile && l.vatRate == 0 {
		l.ExemptionCode = cmp.Or(l.ExemptionCode, exportOfGoodsCode)
	}
	return cmp.Or(l.goods.check(), l.checkExemption(v), l.checkWithholding(v.Type).in("withholding"), l.checkTaxes(v.Type), l.checkCustoms(v))
}

func (l *invoiceLine) checkWithholding(invoiceType string) *refusal {
	if l.Withholding.Code == "" {
		return nil
	}
	allowed := withholdingPercents[l.Withholding.Code]
	switch {
	case invoiceType != withholdingType && invoiceType != returnType && invoiceType != withholdingReturnType:
		return refuse("", "needs the type %s, %s or %s", withholdingType, withholdingReturnType, returnType)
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
