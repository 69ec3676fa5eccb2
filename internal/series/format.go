package series

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

type field string

const (
	literalField        field = ""
	prefixField         field = "prefix"
	yearField           field = "yyyy"
	shortYearField      field = "yy"
	monthField          field = "mm"
	dayField            field = "dd"
	fiscalField         field = "fy"
	fiscalEndField      field = "fy_end"
	shortFiscalField    field = "fy:2"
	shortFiscalEndField field = "fy_end:2"
	weekField           field = "ww"
	weekYearField       field = "iso_yyyy"
	shortWeekYearField  field = "iso_yy"
	ordinalField        field = "n"
)

// maxDigits is what an int64 always holds.
const maxDigits = 18

var dateFieldWidths = map[field]int{
	yearField: 4, shortYearField: 2, monthField: 2, dayField: 2, fiscalField: 4, fiscalEndField: 4,
	shortFiscalField: 2, shortFiscalEndField: 2, weekField: 2, weekYearField: 4, shortWeekYearField: 2,
}

type part struct {
	field   field
	literal string
}

type format struct {
	parts  []part
	width  int
	widens bool
}

func (f format) has(oneOf ...field) bool {
	return slices.ContainsFunc(f.parts, func(p part) bool { return slices.Contains(oneOf, p.field) })
}

var (
	partPattern    = regexp.MustCompile(`\{[^{}]*\}|[^{}]+|[{}]`)
	ordinalPattern = regexp.MustCompile(`^\{n(?::([0-9]+)(\+)?)?\}$`)
)

func (r *Rules) compileFormat() error {
	if !plainText(r.Format) {
		return invalid("format must be at most %d bytes, without control characters", maxTextBytes)
	}
	for _, text := range partPattern.FindAllString(r.Format, -1) {
		if err := r.format.add(text); err != nil {
			return invalid("format %q: %v", r.Format, err)
		}
	}
	if !r.format.has(ordinalField) {
		return invalid("format %q has no {n}", r.Format)
	}
	if r.Max < 0 || r.Max > r.format.limit() {
		return invalid("max is %d; format %q allows 0 to %d", r.Max, r.Format, r.format.limit())
	}
	for i, prefix := range r.namedPrefixes {
		if prefix == "" || !plainText(prefix) {
			return invalid("prefixes[%d] must be 1 to %d bytes of UTF-8, without control characters", i, maxTextBytes)
		}
	}
	r.pattern = sync.OnceValue(func() *regexp.Regexp { return r.format.matcher(r.AllPrefixes()) })
	return nil
}

func (f *format) add(text string) error {
	name := field(strings.Trim(text, "{}"))
	switch ordinal := ordinalPattern.FindStringSubmatch(text); {
	case !strings.ContainsAny(text, "{}"):
		f.parts = append(f.parts, part{literal: text})
	case ordinal != nil && f.has(ordinalField):
		return invalid("{n} may appear only once")
	case ordinal != nil:
		f.width, f.widens = 1, true
		if ordinal[1] != "" {
			f.width, _ = strconv.Atoi(ordinal[1])
			f.widens = ordinal[2] != ""
		}
		if f.width < 1 || f.width > maxDigits {
			return invalid("the width of {n} must be 1 to %d", maxDigits)
		}
		f.parts = append(f.parts, part{field: ordinalField})
	case name == prefixField || dateFieldWidths[name] > 0:
		f.parts = append(f.parts, part{field: name})
	default:
		return invalid("%s is not one of {prefix} {yyyy} {yy} {mm} {dd} {fy} {fy_end} {fy:2} {fy_end:2} {ww} {iso_yyyy} {iso_yy} {n} {n:9} {n:4+}", text)
	}
	return nil
}

func (f format) limit() int64 {
	digits := f.width
	if f.widens {
		digits = maxDigits
	}
	limit, _ := strconv.ParseInt(strings.Repeat("9", digits), 10, 64)
	return limit
}

// Limit is the last ordinal that a counter may give.
func (r *Rules) Limit() int64 {
	if r.Max > 0 {
		return r.Max
	}
	return r.format.limit()
}

// Slot prints the number that an ordinal has under a prefix on a date.
func (r *Rules) Slot(prefix string, ordinal int64, date string) Slot {
	number := make([]byte, 0, 32)
	for _, p := range r.format.parts {
		number = append(number, r.print(p, prefix, ordinal, date)...)
	}
	return Slot{CounterID: CounterID{prefix, r.Period(date)}, Ordinal: ordinal, Number: string(number), Date: date}
}

func (r *Rules) print(p part, prefix string, ordinal int64, date string) string {
	switch p.field {
	case prefixField:
		return prefix
	case literalField:
		return p.literal
	case ordinalField:
		digits := strconv.FormatInt(ordinal, 10)
		return strings.Repeat("0", max(0, r.format.width-len(digits))) + digits
	default:
		digits := r.partOfDate(p.field, date)
		return digits[len(digits)-dateFieldWidths[p.field]:]
	}
}

// partOfDate ends with the field's digits.
func (r *Rules) partOfDate(f field, date string) string {
	switch f {
	case yearField, shortYearField:
		return date[:4]
	case monthField:
		return date[:7]
	case fiscalField, shortFiscalField:
		return fmt.Sprintf("%04d", r.fiscalYear(date))
	case fiscalEndField, shortFiscalEndField:
		if r.YearStarts == januaryFirst {
			return date[:4]
		}
		return fmt.Sprintf("%04d", r.fiscalYear(date)+1)
	case weekField:
		return isoWeek(date)
	case weekYearField, shortWeekYearField:
		return isoWeek(date)[:4]
	default:
		return date
	}
}

// Stem is what a number has before its first date or ordinal: the prefix, with any text of the format around it.
func (r *Rules) Stem(prefix string) (stem string) {
	for _, p := range r.format.parts {
		if p.field != literalField && p.field != prefixField {
			break
		}
		stem += r.print(p, prefix, 0, "")
	}
	return stem
}
