package ubltr

import (
	"slices"

	"github.com/shopspring/decimal"

	"github.com/gapless/gapless/internal/document"
)

// amounts are a line's or an invoice's. net is after every discount and charge, and these are without VAT.
type amounts struct {
	net, lineDiscount, allowance, charge money
	vat, otherTaxes                      money
	// These come off the payable amount. uncollected is VAT that is only shown.
	withholding, deductions, uncollected money
}

func (a *amounts) add(b amounts) {
	a.net += b.net
	a.lineDiscount += b.lineDiscount
	a.allowance += b.allowance
	a.charge += b.charge
	a.vat += b.vat
	a.otherTaxes += b.otherTaxes
	a.withholding += b.withholding
	a.deductions += b.deductions
	a.uncollected += b.uncollected
}

func (a amounts) withTaxes() money { return a.net + a.vat + a.otherTaxes }

func (a amounts) payable() money { return a.withTaxes() - a.withholding - a.deductions - a.uncollected }

// category is a rate with its exemption or withholding code.
type category struct {
	rate rate
	code string
}

// subtotal is a tax on one line, or on all lines of a category.
type subtotal struct {
	subtotalID
	reason    string
	base, tax money
	firstLine int
}

type subtotalID struct {
	taxCode string
	category
	// fixed marks a tax that is no percent. perUnit is set if it is an amount for each unit.
	fixed   bool
	perUnit string
}

func (l *invoiceLine) vatSubtotal() subtotal {
	return subtotal{subtotalID: subtotalID{taxCode: vatCode, category: category{l.vatRate, l.ExemptionCode}}, reason: l.ExemptionReason, base: l.vatBase, tax: l.vat}
}

func (l *invoiceLine) withheldSubtotal() subtotal {
	return subtotal{subtotalID: subtotalID{taxCode: l.Withholding.Code, category: category{rate: l.withheldRate}}, base: l.vat, tax: l.withholding}
}

// subtotals are those of the line's TaxTotal.
func (l *invoiceLine) subtotals() []subtotal {
	parts := make([]subtotal, 0, len(l.Taxes)+1)
	for _, t := range l.Taxes {
		id := subtotalID{taxCode: t.Code, category: category{rate: t.rate}, fixed: !t.Percent.given}
		if t.PerUnit.given {
			id.perUnit = t.PerUnit.value.String()
		}
		parts = append(parts, subtotal{subtotalID: id, base: t.base, tax: t.value})
	}
	return inOrderOfCalculation(append(parts, l.vatSubtotal()))
}

// inOrderOfCalculation puts the taxes in VAT's base first, then VAT, and then the rest.
func inOrderOfCalculation(parts []subtotal) []subtotal {
	rank := func(part subtotal) int {
		if part.taxCode == vatCode {
			return 2*int(inVATBase) + 1
		}
		return 2 * int(taxTypes[part.taxCode].effect)
	}
	slices.SortStableFunc(parts, func(a, b subtotal) int { return rank(a) - rank(b) })
	return parts
}

// sums are an invoice's amounts, with subtotals in the order of their first lines.
type sums struct {
	amounts
	taxed, withheld []subtotal
}

func sum(lines []invoiceLine) (s sums) {
	taxedAt, withheldAt := map[subtotalID]int{}, map[subtotalID]int{}
	for i := range lines {
		line := &lines[i]
		s.add(line.amounts)
		for _, part := range line.subtotals() {
			s.taxed = addTo(s.taxed, taxedAt, part, i)
		}
		if line.withheldRate != 0 {
			s.withheld = addTo(s.withheld, withheldAt, line.withheldSubtotal(), i)
		}
	}
	s.taxed = inOrderOfCalculation(s.taxed)
	return s
}

func addTo(subtotals []subtotal, positions map[subtotalID]int, part subtotal, line int) []subtotal {
	if at, known := positions[part.subtotalID]; known {
		subtotals[at].base += part.base
		subtotals[at].tax += part.tax
		return subtotals
	}
	positions[part.subtotalID], part.firstLine = len(subtotals), line
	return append(subtotals, part)
}

func (s *sums) hasExemption(wanted func(code string) bool) bool {
	return slices.ContainsFunc(s.taxed, func(part subtotal) bool { return wanted(part.code) })
}

func (s *sums) totals() *document.Totals {
	stated := statedTotals{net: s.net.decimal(), withholding: s.withholding.decimal(), payable: s.payable().decimal(), uncollected: s.uncollected.decimal()}
	for _, part := range s.taxed {
		stated.addTax(part.taxCode, part.tax.decimal())
	}
	return stated.totals()
}

// statedTotals are an invoice's sums as users see them, from JSON or from ready XML.
type statedTotals struct {
	net, withholding, payable, uncollected decimal.Decimal
	// byCode has VAT too.
	byCode map[string]decimal.Decimal
	codes  []string
}

func (s *statedTotals) addTax(code string, amount decimal.Decimal) {
	if s.byCode == nil {
		s.byCode = map[string]decimal.Decimal{}
	}
	if _, known := s.byCode[code]; !known {
		s.codes = append(s.codes, code)
	}
	s.byCode[code] = s.byCode[code].Add(amount)
}

func (s *statedTotals) sumOf(effects ...effect) (sum decimal.Decimal) {
	for code, amount := range s.byCode {
		if slices.Contains(effects, taxTypes[code].effect) {
			sum = sum.Add(amount)
		}
	}
	return sum
}

func (s *statedTotals) totals() *document.Totals {
	unlessZero := func(amount decimal.Decimal) string {
		if amount.IsZero() {
			return ""
		}
		return amount.StringFixed(2)
	}
	totals := &document.Totals{
		Net: s.net.StringFixed(2), VAT: s.byCode[vatCode].StringFixed(2), Withholding: s.withholding.StringFixed(2), Payable: s.payable.StringFixed(2),
		OtherTaxes: unlessZero(s.sumOf(inVATBase, charged)), Deductions: unlessZero(s.sumOf(deducted, exciseWithheld)), UncollectedVAT: unlessZero(s.uncollected),
	}
	for _, code := range s.codes {
		if t, known := taxTypes[code]; known && t.effect != vatWithheld {
			totals.Taxes = append(totals.Taxes, document.Tax{Code: code, Name: t.name, Amount: s.byCode[code].StringFixed(2)})
		}
	}
	return totals
}
