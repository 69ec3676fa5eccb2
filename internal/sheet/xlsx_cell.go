package sheet

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/shopspring/decimal"
)

// numberFormat is as much of a cell's format as changes what its number means. Rounding does not.
type numberFormat struct {
	date, clock, percent bool
	// digits is the width of a format such as 00000, which shows leading zeros.
	digits   int
	currency string
}

func builtInFormat(id int) numberFormat {
	switch {
	case id == 9 || id == 10:
		return numberFormat{percent: true}
	case id >= 18 && id <= 21, id == 32, id == 33, id >= 45 && id <= 47:
		return numberFormat{clock: true}
	case id >= 14 && id <= 22, id >= 27 && id <= 36, id >= 50 && id <= 58:
		return numberFormat{date: true}
	}
	return numberFormat{}
}

var (
	// formatLiteral matches quoted text, escaped characters, padding, colours and currencies.
	formatLiteral = regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^\]]*\]|general`)
	paddedFormat  = regexp.MustCompile(`^0[0 ()-]{1,40}$`)
	// formatExtra matches what shows nothing: padding, a locale such as [$-41F], and the brackets around [$€-407].
	formatExtra = regexp.MustCompile(`[_*].|\[\$|-[^\]\[]*\]`)
)

// shownCurrency finds one of units in the format for positive numbers.
func shownCurrency(code string) string {
	code, _, _ = strings.Cut(code, ";")
	shown := strings.TrimFunc(formatExtra.ReplaceAllString(strings.ReplaceAll(code, `\`, ""), ""), func(r rune) bool {
		return isPadding(r) || strings.ContainsRune(`#0?.,"]`, r)
	})
	if rest, unit := cutUnit(shown); rest == "" && unit != percentUnit {
		return unit
	}
	return ""
}

func parseFormat(code string) numberFormat {
	currency := shownCurrency(code)
	code, _, _ = strings.Cut(formatLiteral.ReplaceAllString(strings.ToLower(code), ""), ";")
	switch {
	case paddedFormat.MatchString(code):
		return numberFormat{digits: strings.Count(code, "0")}
	case strings.ContainsAny(code, "dy"):
		return numberFormat{date: true}
	case strings.ContainsAny(code, "hs") || strings.Contains(code, ":m"):
		return numberFormat{clock: true}
	}
	return numberFormat{date: strings.Contains(code, "mm"), percent: strings.Contains(code, "%"), currency: currency}
}

type storedCell struct {
	Reference string    `xml:"r,attr"`
	Type      string    `xml:"t,attr"`
	Style     int       `xml:"s,attr"`
	Formula   *struct{} `xml:"f"`
	Value     *string   `xml:"v"`
	Inline    *richText `xml:"is"`
}

func (b *workbook) cell(stored storedCell) cell {
	value := ""
	if stored.Value != nil {
		value = strings.TrimSpace(*stored.Value)
	}
	// Libraries that write formulas store no result, or 0.
	unknown := stored.Value == nil || value == "" && stored.Type != "str" || value == "0" && b.uncalculated
	switch {
	case stored.Inline != nil:
		return newText(stored.Inline.String())
	case stored.Formula != nil && unknown:
		return broken("is a formula without a stored result; open the file in a spreadsheet and save it")
	case value == "":
		return cell{kind: textCell}
	}
	switch stored.Type {
	case "s":
		if i, err := strconv.Atoi(value); err == nil && i >= 0 && i < len(b.shared) {
			return newText(b.shared[i])
		}
		return broken("refers to a text that the workbook lacks; save the file again")
	case "str", "inlineStr":
		return newText(unescape(value))
	case "b":
		return newText(strconv.FormatBool(value == "1" || value == "true"))
	case "e":
		return failedFormula(value)
	case "d":
		return isoCell(value)
	}
	if stored.Style >= 0 && stored.Style < len(b.formats) {
		return b.number(value, b.formats[stored.Style])
	}
	return b.number(value, numberFormat{})
}

// A spreadsheet keeps 15 digits. Any more are the noise of binary fractions, as in 19.989999999999998.
const keptDigits = 15

func (b *workbook) number(stored string, format numberFormat) cell {
	value, err := strconv.ParseFloat(stored, 64)
	switch {
	case err != nil || math.IsNaN(value):
		return broken("holds no readable number; enter it again")
	case math.Abs(value) >= math.Pow10(keptDigits):
		return broken("is a number of more than the %d digits that a spreadsheet keeps; format the column as text and enter it again", keptDigits)
	case format.date || format.clock:
		return b.moment(value, format)
	}
	exact := decimal.RequireFromString(strconv.FormatFloat(value, 'e', keptDigits-1, 64))
	if format.percent {
		return cell{kind: numberCell, text: exact.Shift(2).String() + "%"}
	}
	text := exact.String()
	if exact.IsInteger() && value >= 0 {
		text = strings.Repeat("0", max(0, format.digits-len(text))) + text
	}
	return cell{kind: numberCell, text: text, currency: format.currency}
}

// moment reads a count of days.
func (b *workbook) moment(days float64, format numberFormat) cell {
	// Spreadsheets disagree about the days before March 1900.
	const secondsPerDay, march1900, year9999 = 86400, 61, 2_957_000
	epoch := time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
	if b.from1904 {
		epoch = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
	}
	at := time.Unix(epoch.Unix()+int64(math.Round(days*secondsPerDay)), 0).UTC()
	switch {
	case days >= 0 && days < 1 && format.clock:
		return cell{kind: dateCell, text: at.Format(time.TimeOnly)}
	case days < march1900 || days > year9999:
		return broken("is formatted as a date or time, but holds the number %g; correct the value or the format", days)
	}
	return momentCell(at)
}

func momentCell(at time.Time) cell {
	return cell{kind: dateCell, text: strings.TrimSuffix(at.Format(time.DateTime), " 00:00:00")}
}

func isoCell(value string) cell {
	value = strings.TrimSuffix(value, "Z")
	for _, layout := range []string{"2006-01-02T15:04:05", time.DateOnly} {
		if at, err := time.Parse(layout, value); err == nil {
			return momentCell(at)
		}
	}
	if at, err := time.Parse(time.TimeOnly, value); err == nil {
		return cell{kind: dateCell, text: at.Format(time.TimeOnly)}
	}
	return broken("holds no readable date; enter it again")
}
