package ubltr

import (
	"strconv"
	"strings"

	"github.com/shopspring/decimal"
)

// The digits of a figure are bounded before any arithmetic. There is room for what a float prints, such as
// 0.30000000000000004, and no more than XML validators read.
const (
	maxWholeDigits   = 12
	maxDigits        = 20
	maxFigureWritten = 64
)

// figure is a decimal from a payload. It is never negative, and has no trailing zeros after the point.
type figure struct {
	value decimal.Decimal
	given bool
}

func (f *figure) places() int32 { return max(0, -f.value.Exponent()) }

// rate is the figure as an exchange rate. The lira has none.
func (f *figure) rate(currency string) string {
	if currency == lira || !f.given {
		return ""
	}
	return f.value.String()
}

func (f *figure) parse(text string) *refusal {
	if len(text) > maxFigureWritten {
		return tooManyDigits()
	}
	mantissa, negative := strings.CutPrefix(strings.TrimSpace(text), "-")
	power := "0"
	if i := strings.IndexAny(mantissa, "eE"); i >= 0 {
		mantissa, power = mantissa[:i], mantissa[i+1:]
	}
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits := whole + fraction
	if digits == "" || !allDigits(digits) {
		return notDecimal()
	}
	shift, err := strconv.ParseInt(power, 10, 16)
	if err != nil {
		return tooManyDigits()
	}
	digits = strings.TrimLeft(digits, "0")
	significant := strings.TrimRight(digits, "0")
	if significant == "" {
		*f = figure{value: zero, given: true}
		return nil
	}
	if negative {
		return refuse("", "must not be negative")
	}
	exponent := int(shift) - len(fraction) + len(digits) - len(significant)
	before, after := max(0, len(significant)+exponent), max(0, -exponent)
	if before > maxWholeDigits {
		return tooManyDigits()
	} else if before+after > maxDigits {
		return refuse("", "has more decimals than the limit of %d digits leaves room for; round it", maxDigits)
	}
	coefficient, err := decimal.NewFromString(significant)
	if err != nil {
		return notDecimal()
	}
	*f = figure{value: coefficient.Shift(int32(exponent)), given: true} //nolint:gosec // bounded by maxDigits
	return nil
}

func notDecimal() *refusal {
	return refuse("", "must be a decimal such as 20 or 1234.50, with a point, and no separator of thousands or other sign")
}

func tooManyDigits() *refusal {
	return refuse("", "must be a decimal within the limit of %d digits, %d of them before the point", maxDigits, maxWholeDigits)
}
