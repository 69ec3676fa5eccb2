package ubltr

import (
	"math/bits"
	"strconv"

	"github.com/shopspring/decimal"
)

// money counts hundredths of the currency. The limits on lines and on their amounts keep every sum below 2^63.
type money int64

var (
	zero    = decimal.New(0, 0)
	one     = decimal.New(1, 0)
	hundred = decimal.New(100, 0)
	// amountLimit is the least amount that is too large for a line.
	amountLimit = decimal.New(1, maxWholeDigits)
)

// rounded rounds half up. The amount is not negative and is below amountLimit.
func rounded(amount decimal.Decimal) money { return money(amount.Round(2).CoefficientInt64()) }

func (m money) decimal() decimal.Decimal { return decimal.New(int64(m), -2) }

// rate counts hundredths of a percent.
type rate int64

const wholeRate = 100_00

// scaled is the amount times a fraction, rounded half up. Nothing is negative, and the result fits.
func (m money) scaled(numerator, denominator money) money {
	high, low := bits.Mul64(uint64(m), uint64(numerator))             //nolint:gosec // not negative
	quotient, remainder := bits.Div64(high, low, uint64(denominator)) //nolint:gosec // not negative
	if 2*remainder >= uint64(denominator) {                           //nolint:gosec // not negative
		quotient++
	}
	return money(quotient) //nolint:gosec // it fits
}

// share is the given rate of the amount.
func (m money) share(r rate) money { return m.scaled(money(r), wholeRate) }

// without is the amount before the given rate was added to it.
func (m money) without(r rate) money { return m.scaled(wholeRate, money(wholeRate+r)) }

// running rounds the parts of a sum so that they add up to the rounded sum: each takes what the sum so far has gained.
type running struct{ sum, given money }

func (r *running) add(part money, of func(sum money) money) money {
	r.sum += part
	before := r.given
	r.given = of(r.sum)
	return r.given - before
}

// shareOut divides an amount in proportion to weights, whose sum is above 0 unless the amount is 0.
func shareOut(amount money, weights []money) []money {
	shares := make([]money, len(weights))
	var total money
	for _, weight := range weights {
		total += weight
	}
	var sofar running
	for i := 0; i < len(weights) && total > 0; i++ {
		shares[i] = sofar.add(weights[i], func(sum money) money { return amount.scaled(sum, total) })
	}
	return shares
}

func (m money) append(to []byte) []byte {
	return append(strconv.AppendInt(to, int64(m/100), 10), '.', "0123456789"[m/10%10], "0123456789"[m%10])
}

func (m money) String() string { return string(m.append(nil)) }

// String has no trailing zeros, since GİB looks a withholding percent up as text.
func (r rate) String() string {
	if r%100 == 0 {
		return strconv.FormatInt(int64(r/100), 10)
	}
	return money(r).decimal().String()
}
