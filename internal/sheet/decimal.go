package sheet

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/shopspring/decimal"
)

// The decimal marks.
const (
	Point = "point"
	Comma = "comma"
)

const maxNumberBytes = 64

// Thousands are set apart by the other mark, a space or an apostrophe, and only ever in threes.
var decimalPatterns = map[string]*regexp.Regexp{
	Point: regexp.MustCompile(`^(-?)(\d*|[1-9]\d{0,2}(?:(?:,\d{3})+|(?:[ '’\x{a0}\x{202f}]\d{3})+))(?:\.(\d+))?([eE][+-]?\d{1,2})?$`),
	Comma: regexp.MustCompile(`^(-?)(\d*|[1-9]\d{0,2}(?:(?:\.\d{3})+|(?:[ '’\x{a0}\x{202f}]\d{3})+))(?:,(\d+))?([eE][+-]?\d{1,2})?$`),
}

// readDecimal returns a number's one spelling, with a point and no needless zero, or "" if it is none with that mark.
func readDecimal(text, mark string) string {
	if len(text) > maxNumberBytes {
		return ""
	}
	match := decimalPatterns[mark].FindStringSubmatch(text)
	if match == nil {
		return ""
	}
	sign, grouped, fraction, exponent := match[1], match[2], match[3], match[4]
	whole := strings.Map(func(r rune) rune {
		if r < '0' || r > '9' {
			return -1
		}
		return r
	}, grouped)
	if whole+fraction == "" || exponent != "" && whole != grouped {
		return ""
	}
	value, err := decimal.NewFromString(sign + "0" + whole + "." + fraction + "0" + exponent)
	if err != nil {
		return ""
	}
	return value.String()
}

const percentUnit = "%"

var units = []struct{ written, unit string }{
	{"%", percentUnit}, {"₺", "TRY"}, {"TL", "TRY"}, {"TRY", "TRY"}, {"€", "EUR"}, {"EUR", "EUR"},
	{"USD", "USD"}, {"GBP", "GBP"},
	// Several currencies share these.
	{"$", "$"}, {"£", "£"},
}

// cutUnit takes a percent sign or a currency off either end.
func cutUnit(text string) (bare, unit string) {
	for _, u := range units {
		bare, found := strings.CutPrefix(text, u.written)
		if !found {
			bare, found = strings.CutSuffix(text, u.written)
		}
		if found {
			return strings.TrimFunc(bare, isPadding), u.unit
		}
	}
	return text, ""
}

// decimalReadings returns what a text means with a decimal point, and with a decimal comma.
func decimalReadings(text string) readings {
	bare, _ := cutUnit(text)
	return readings{readDecimal(bare, Point), readDecimal(bare, Comma)}
}

// decimal reads a number, and the unit written beside it.
func (n *notation) decimal(c cell) (value, unit string, err error) {
	bare, unit := cutUnit(c.text)
	switch c.kind {
	case brokenCell:
		return "", "", errors.New(c.text)
	case dateCell:
		return "", "", fmt.Errorf("the spreadsheet has turned this number into the date %s; format the column as numbers and enter it again", c.text)
	case numberCell:
		exact, err := decimal.NewFromString(bare)
		return exact.String(), unit, err
	}
	if err := refuseShortened(bare, shortenedFrom); err != nil {
		return "", "", err
	}
	both := decimalReadings(c.text)
	switch value = n.mark.choose(both); {
	case value != "":
		return value, unit, nil
	case both == readings{}:
		return "", "", fmt.Errorf("%.40q is not a number; write it as 1234.56 or 1.234,56", c.text)
	case n.mark.given != "":
		return "", "", advise(DecimalOption, fmt.Sprintf("%.40q is not a number", c.text), " with --decimal %s", n.mark.given)
	}
	return "", "", advise(DecimalOption, fmt.Sprintf("%q is %s with a decimal point and %s with a decimal comma", c.text, both[0], both[1]),
		"; say which with --decimal point or --decimal comma")
}
