package sheet

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// cellKind is what a workbook knows about a cell. Every cell of a CSV file is text.
type cellKind byte

const (
	textCell cellKind = 't'
	// A numberCell has a decimal point and no groups, whatever the file's language.
	numberCell cellKind = 'n'
	// A dateCell is 2026-12-25, 14:30:00 or both.
	dateCell cellKind = 'd'
	// A brokenCell has no value, and its text says why.
	brokenCell cellKind = 'x'
)

type cell struct {
	kind cellKind
	text string
	// currency is the one that a numberCell's format shows, if any.
	currency string
	// merged: the value is that of a cell above, which spans this row.
	merged bool
}

func (c cell) blank() bool { return c.text == "" }

// errorValue matches what a formula that failed leaves in a CSV file, in English and Turkish, and a column too narrow.
var errorValue = regexp.MustCompile(`^(#(N/A|YOK|NAME\?|AD\?|(DIV/0|SAYI/0|BÖL/0|VALUE|DEĞER|REF|BAŞV|NUM|SAYI|NULL|BOŞ|SPILL|TAŞMA|CALC)!|###+)|Err:5\d\d)$`)

func newText(text string) cell {
	text = strings.TrimFunc(text, isPadding)
	switch {
	case strings.ContainsAny(text, "\x00\ufffd"):
		return broken("has a character that was lost in an earlier conversion; type the cell again")
	case (strings.HasPrefix(text, "#") || strings.HasPrefix(text, "Err:")) && errorValue.MatchString(text):
		return failedFormula(text)
	}
	return cell{kind: textCell, text: norm.NFC.String(strings.ReplaceAll(text, "\r\n", "\n"))}
}

func isPadding(r rune) bool { return unicode.IsSpace(r) || r == '\u200b' || r == '\ufeff' }

func broken(format string, args ...any) cell {
	return cell{kind: brokenCell, text: fmt.Sprintf(format, args...)}
}

func failedFormula(text string) cell {
	return broken("holds the spreadsheet error %.20q in place of a value; correct the cell", text)
}

// guardedDigits is how shops' exports keep a spreadsheet from dropping a leading zero or a plus.
var guardedDigits = regexp.MustCompile(`^'[-+]?\d[-\d .,/()]*$`)

// unguarded is not for keys: one that changed would be issued a second time.
func (c cell) unguarded() cell {
	if strings.HasPrefix(c.text, "'") && guardedDigits.MatchString(c.text) {
		c.text = c.text[1:]
	}
	return c
}

var scientific = regexp.MustCompile(`^\d(?:[.,]\d+)?[eE]\+(\d{1,3})$`)

// shortenedFrom is the power of ten from which scientific notation is likelier a long number cut short than a choice.
const shortenedFrom = 7

// refuseShortened refuses a number that a spreadsheet has cut short, from a power of ten on.
func refuseShortened(text string, power int) error {
	if !strings.Contains(text, "+") {
		return nil
	}
	if match := scientific.FindStringSubmatch(text); match != nil {
		if exponent, _ := strconv.Atoi(match[1]); exponent >= power {
			return fmt.Errorf("%.40q is a number that a spreadsheet has shortened; format the column as text and enter it again in full", text)
		}
	}
	return nil
}

// asWritten returns the text of a cell whose meaning is unknown.
func (c cell) asWritten() (string, error) {
	if c.kind == brokenCell {
		return "", errors.New(c.text)
	}
	return c.text, refuseShortened(c.text, shortenedFrom)
}

// asText returns the text of a cell that holds a name, a code or an id.
func (c cell) asText() (string, error) {
	switch c.kind {
	case brokenCell:
		return "", errors.New(c.text)
	case dateCell:
		return "", fmt.Errorf("the spreadsheet has turned this text into the date %s; format the column as text and enter it again", c.text)
	}
	return c.text, refuseShortened(c.text, 0)
}

// lowerCase gives I, İ, ı and i one letter, since a capital I does not tell which of the small ones it stands for.
func lowerCase(name string) string {
	return dottedI.Replace(strings.ToLower(name))
}

var dottedI = strings.NewReplacer("ı", "i", "i\u0307", "i")

// fold is the form in which names are compared: "Customer.Tax ID" is customer.tax_id.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if isPadding(r) || r == '_' || r == '-' || r == '.' {
			return -1
		}
		return r
	}, lowerCase(norm.NFKC.String(name)))
}
