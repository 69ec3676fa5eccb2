package ubltr

import "slices"

type amounts struct{ net, vat, withholding money }

func (a amounts) payable() money { return a.net + a.vat - a.withholding }

func (a amounts) totals() *Totals {
	return &Totals{Net: a.net.String(), VAT: a.vat.String(), Withholding: a.withholding.String(), Payable: a.payable().String()}
}

// category is a rate with its exemption or withholding code.
type category struct {
	rate rate
	code string
}

// subtotal is a tax on one line, or on all lines of a category.
type subtotal struct {
	category
	reason    string
	base, tax money
	firstLine int
}

func (l *invoiceLine) vatSubtotal() subtotal {
	return subtotal{category: category{l.vatRate, l.ExemptionCode}, reason: l.ExemptionReason, base: l.net, tax: l.vat}
}

func (l *invoiceLine) withheldSubtotal() subtotal {
	return subtotal{category: category{l.withheldRate, l.Withholding.Code}, base: l.vat, tax: l.withholding}
}

// sums are an invoice's amounts, with subtotals in the order of their first lines.
type sums struct {
	amounts
	taxed, withheld []subtotal
}

func sum(lines []invoiceLine) (s sums) {
	taxedAt, withheldAt := map[category]int{}, map[category]int{}
	for i := range lines {
		line := &lines[i]
		s.net += line.net
		s.vat += line.vat
		s.withholding += line.withholding
		s.taxed = addTo(s.taxed, taxedAt, line.vatSubtotal(), i)
		if line.withheldRate != 0 {
			s.withheld = addTo(s.withheld, withheldAt, line.withheldSubtotal(), i)
		}
	}
	return s
}

func addTo(subtotals []subtotal, positions map[category]int, part subtotal, line int) []subtotal {
	if at, known := positions[part.category]; known {
		subtotals[at].base += part.base
		subtotals[at].tax += part.tax
		return subtotals
	}
	positions[part.category], part.firstLine = len(subtotals), line
	return append(subtotals, part)
}

func (s *sums) hasExemption(wanted func(code string) bool) bool {
	return slices.ContainsFunc(s.taxed, func(part subtotal) bool { return wanted(part.code) })
}
