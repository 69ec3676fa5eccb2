package ubltr

import (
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

// share is the given rate of the amount, rounded half up.
func (m money) share(r rate) money { return (m*money(r) + wholeRate/2) / wholeRate }

// without is the amount before the given rate was added to it, rounded half up.
func (m money) without(r rate) money {
	divisor := money(wholeRate + r)
	return (2*m*wholeRate + divisor) / (2 * divisor)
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
