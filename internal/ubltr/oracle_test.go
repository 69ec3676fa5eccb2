package ubltr_test

import (
	"encoding/json"
	"math/big"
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

func expectedTotals(t *testing.T, payload string) (net, vat, withheld *big.Rat) {
	var invoice struct {
		Inclusive bool `json:"prices_include_vat"`
		Lines     []struct {
			Quantity, Discount json.RawMessage
			Price              json.RawMessage `json:"unit_price"`
			VAT                json.RawMessage `json:"vat_percent"`
			Withholding        struct{ Percent json.RawMessage }
		}
	}
	Check(t, json.Unmarshal([]byte(payload), &invoice))
	net, vat, withheld = new(big.Rat), new(big.Rat), new(big.Rat)
	for _, line := range invoice.Lines {
		amount := new(big.Rat).Mul(fraction(line.Quantity), fraction(line.Price))
		amount = halfUp(amount.Sub(amount, fraction(line.Discount)))
		lineNet, lineVAT := amount, halfUp(new(big.Rat).Mul(amount, percent(line.VAT)))
		if invoice.Inclusive {
			lineNet = halfUp(new(big.Rat).Quo(amount, new(big.Rat).Add(big.NewRat(1, 1), percent(line.VAT))))
			lineVAT = new(big.Rat).Sub(amount, lineNet)
		}
		net.Add(net, lineNet)
		vat.Add(vat, lineVAT)
		withheld.Add(withheld, halfUp(new(big.Rat).Mul(lineVAT, percent(line.Withholding.Percent))))
	}
	return net, vat, withheld
}
