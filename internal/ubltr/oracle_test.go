package ubltr_test

import (
	"encoding/json"
	"math/big"
	"slices"
	"strings"
	"testing"

	. "github.com/gapless/gapless/internal/testenv"
)

// This file works the manual's arithmetic out in fractions, and shares nothing with the converter.

// fraction reads a JSON string or number, and gives 0 for anything else.
func fraction[T string | json.RawMessage](written T) *big.Rat {
	if value, ok := new(big.Rat).SetString(strings.Trim(string(written), `"`)); ok {
		return value
	}
	return new(big.Rat)
}

// cents rounds halves away from zero, as FloatString does.
func cents(value *big.Rat) string { return value.FloatString(2) }

func halfUp(value *big.Rat) *big.Rat { return fraction(cents(value)) }

func percent(written json.RawMessage) *big.Rat {
	return new(big.Rat).Quo(fraction(written), big.NewRat(100, 1))
}

func sum(values ...*big.Rat) *big.Rat {
	total := new(big.Rat)
	for _, value := range values {
		total.Add(total, value)
	}
	return total
}

func minus(a, b *big.Rat) *big.Rat { return new(big.Rat).Sub(a, b) }

func times(a, b *big.Rat) *big.Rat { return new(big.Rat).Mul(a, b) }

// before is what an amount was before a rate was added to it.
func before(amount, rate *big.Rat) *big.Rat {
	return halfUp(new(big.Rat).Quo(amount, sum(big.NewRat(1, 1), rate)))
}

type oracleLine struct {
	Quantity, Discount json.RawMessage
	Price              json.RawMessage `json:"unit_price"`
	VAT                json.RawMessage `json:"vat_percent"`
	Base               json.RawMessage `json:"vat_base"`
	Exemption          json.RawMessage `json:"exemption_code"`
	Withholding        struct{ Code, Percent json.RawMessage }
	Taxes              []struct {
		Code            string
		Percent, Amount json.RawMessage
		PerUnit         json.RawMessage `json:"per_unit"`
	}
	amount *big.Rat
}

// taxes sums those with one of the codes: the rates, the fixed amounts, and what all come to on a base.
func (l *oracleLine) taxes(codes string, base *big.Rat) (rates, fixed, all *big.Rat) {
	rates, fixed, all = new(big.Rat), new(big.Rat), new(big.Rat)
	for _, tax := range l.Taxes {
		if strings.Contains(codes, tax.Code) {
			own := halfUp(sum(fraction(tax.Amount), times(fraction(tax.PerUnit), fraction(l.Quantity))))
			rates, fixed, all = sum(rates, percent(tax.Percent)), sum(fixed, own), sum(all, own, halfUp(times(base, percent(tax.Percent))))
		}
	}
	return rates, fixed, all
}

type oracleTotals struct{ net, vat, other, withheld, deducted, uncollected *big.Rat }

func expectedTotals(t *testing.T, payload string) oracleTotals {
	var invoice struct {
		Type             string
		Inclusive        bool   `json:"prices_include_vat"`
		Rounding         string `json:"vat_rounding"`
		Discount, Charge json.RawMessage
		Lines            []*oracleLine
	}
	Check(t, json.Unmarshal([]byte(payload), &invoice))
	shareOut(invoice.Lines, fraction(invoice.Discount), fraction(invoice.Charge))
	sofar := map[string]*big.Rat{}
	round := func(group string, amount *big.Rat, of func(*big.Rat) *big.Rat) *big.Rat {
		earlier := new(big.Rat)
		if invoice.Rounding == "total" && sofar[group] != nil {
			earlier = sofar[group]
		}
		sofar[group] = sum(earlier, amount)
		return minus(of(sofar[group]), of(earlier))
	}
	const inBase = "0071 8002 8004 8005"
	zero := new(big.Rat)
	total := oracleTotals{zero, zero, zero, zero, zero, zero}
	for _, line := range invoice.Lines {
		rate, net := percent(line.VAT), line.amount
		rates, fixed, excise := line.taxes(inBase, net)
		base := sum(net, excise)
		if line.Base != nil {
			base = fraction(line.Base)
		}
		var vat *big.Rat
		if invoice.Inclusive && line.Base == nil {
			vat = round("in "+rate.String(), line.amount, func(gross *big.Rat) *big.Rat { return minus(gross, before(gross, rate)) })
		} else {
			vat = round("on "+rate.String(), base, func(base *big.Rat) *big.Rat { return halfUp(times(base, rate)) })
		}
		if invoice.Inclusive {
			net = before(minus(line.amount, sum(vat, fixed)), rates)
			excise = minus(line.amount, sum(vat, net))
		}
		_, _, charged := line.taxes("0059 4080 8006", net)
		_, _, stopaj := line.taxes("0003", net)
		_, _, ofExcise := line.taxes("4171", excise)
		share := percent(line.Withholding.Percent)
		withheld := round(string(line.Withholding.Code)+share.String(), vat, func(vat *big.Rat) *big.Rat { return halfUp(times(vat, share)) })
		total = oracleTotals{sum(total.net, net), sum(total.vat, vat), sum(total.other, excise, charged), sum(total.withheld, withheld), sum(total.deducted, stopaj, ofExcise), total.uncollected}
		if invoice.Type == "IHRACKAYITLI" && strings.Contains(string(line.Exemption), "70") {
			total.uncollected = sum(total.uncollected, vat)
		}
	}
	return total
}

// shareOut sets each line's amount, after the invoice's discount and charge.
func shareOut(lines []*oracleLine, discount, charge *big.Rat) {
	whole := new(big.Rat)
	for _, line := range lines {
		line.amount = halfUp(minus(times(fraction(line.Quantity), fraction(line.Price)), fraction(line.Discount)))
		whole = sum(whole, line.amount)
	}
	if whole.Sign() == 0 {
		return
	}
	change := func(part *big.Rat) *big.Rat {
		part = new(big.Rat).Quo(part, whole)
		return minus(halfUp(times(charge, part)), halfUp(times(discount, part)))
	}
	passed := new(big.Rat)
	for _, line := range slices.SortedStableFunc(slices.Values(lines), func(a, b *oracleLine) int { return fraction(b.VAT).Cmp(fraction(a.VAT)) }) {
		earlier := change(passed)
		passed = sum(passed, line.amount)
		line.amount = sum(line.amount, minus(change(passed), earlier))
	}
}
