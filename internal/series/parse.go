package series

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// matcher builds the expression that takes a number of this format apart.
func (f format) matcher(prefixes []string) *regexp.Regexp {
	quoted := make([]string, len(prefixes))
	for i, prefix := range prefixes {
		quoted[i] = regexp.QuoteMeta(prefix)
	}
	var expression strings.Builder
	for _, p := range f.parts {
		switch {
		case p.field == literalField:
			expression.WriteString(regexp.QuoteMeta(p.literal))
		case p.field == prefixField:
			fmt.Fprintf(&expression, "(?P<prefix>%s)", strings.Join(quoted, "|"))
		case p.field == ordinalField && f.widens:
			padded := fmt.Sprintf("[0-9]{%d}", f.width)
			if f.width == 1 {
				padded = "[1-9]"
			}
			fmt.Fprintf(&expression, "(?P<n>%s|[1-9][0-9]{%d,})", padded, f.width)
		case p.field == ordinalField:
			fmt.Fprintf(&expression, "(?P<n>[0-9]{%d})", f.width)
		default:
			fmt.Fprintf(&expression, "(?P<%s>[0-9]{%d})", p.field.groupName(), dateFieldWidths[p.field])
		}
	}
	return regexp.MustCompile("^" + expression.String() + "$")
}

func (f field) groupName() string { return strings.ReplaceAll(string(f), ":", "") }

// Parse finds the counter and ordinal of a number that this series could print. The slot's date is the latest on
// which it could, not after today if that is possible.
func (r *Rules) Parse(number, today string) (Slot, bool) {
	if !slices.ContainsFunc(r.AllPrefixes(), func(prefix string) bool { return strings.HasPrefix(number, r.Stem(prefix)) }) {
		return Slot{}, false
	}
	match := r.pattern().FindStringSubmatch(number)
	if match == nil {
		return Slot{}, false
	}
	group := func(name field) string {
		if i := r.pattern().SubexpIndex(name.groupName()); i >= 0 {
			return match[i]
		}
		return ""
	}
	ordinal, err := strconv.ParseInt(group(ordinalField), 10, 64)
	if err != nil || ordinal < 1 {
		return Slot{}, false
	}
	if slot := r.Slot(group(prefixField), ordinal, today); slot.Number == number {
		return slot, true
	}
	year := today[:4]
	for _, name := range []field{shortWeekYearField, shortFiscalEndField, shortFiscalField, shortYearField, weekYearField, fiscalEndField, fiscalField, yearField} {
		if digits := group(name); digits != "" {
			year = today[:4-len(digits)] + digits
		}
	}
	if year < "1900" || year > "2900" {
		return Slot{}, false
	}
	// A fiscal year, or that of a week, reaches into the calendar years on either side of the one that the number shows.
	first, last := AddDays(year+"-01-01", -366), AddDays(year+"-12-31", 366)
	var future Slot
	for date := last; date >= first; date = AddDays(date, -1) {
		if slot := r.Slot(group(prefixField), ordinal, date); slot.Number == number {
			if date <= today {
				return slot, true
			}
			future = slot
		}
	}
	return future, future.Number != ""
}

// WithPrefixes returns rules that parse the numbers of other prefixes, such as those that have left the settings.
func (r *Rules) WithPrefixes(prefixes []string) *Rules {
	other := *r
	other.namedPrefixes = prefixes
	other.pattern = sync.OnceValue(func() *regexp.Regexp { return r.format.matcher(prefixes) })
	return &other
}

// Spellings returns a function that lists every way an ordinal of one counter prints between two dates, each with
// the latest date that prints it so. There are several when the format shows more of the date than the reset does.
func (r *Rules) Spellings(id CounterID, first, last string) func(ordinal int64) []Slot {
	latest := map[string]string{}
	for date := range Days(r.Span(id.Period, first, last)) {
		latest[r.Slot(id.Prefix, 1, date).Number] = date
	}
	dates := make([]string, 0, len(latest))
	for _, date := range latest {
		dates = append(dates, date)
	}
	slices.Sort(dates)
	return func(ordinal int64) []Slot {
		slots := make([]Slot, len(dates))
		for i, date := range dates {
			slots[i] = r.Slot(id.Prefix, ordinal, date)
		}
		return slots
	}
}
