package series

import (
	"fmt"
	"iter"
	"strconv"
	"sync"
	"time"
)

// Dates are YYYY-MM-DD text throughout, so that they compare as they sort and carry no zone.

const januaryFirst = "01-01"

// ValidDate reports whether text is a YYYY-MM-DD date.
func ValidDate(text string) bool {
	_, err := time.Parse(time.DateOnly, text)
	return err == nil
}

// AddDays moves a valid date.
func AddDays(date string, days int) string {
	day, _ := time.Parse(time.DateOnly, date)
	return day.AddDate(0, 0, days).Format(time.DateOnly)
}

// Days yields every date from first to last.
func Days(first, last string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for date := first; date <= last && yield(date); {
			date = AddDays(date, 1)
		}
	}
}

// In is a moment in the series' zone.
func (r *Rules) In(now time.Time) time.Time { return now.In(r.location) }

// Today is the date in the series' zone.
func (r *Rules) Today(now time.Time) string { return now.In(r.location).Format(time.DateOnly) }

// Earliest is the oldest issue_date that the series takes at this moment.
func (r *Rules) Earliest(now time.Time) string { return AddDays(r.Today(now), -r.BackdateDays) }

// OldestPeriod is the first whose counters a document may still use at this moment.
func (r *Rules) OldestPeriod(now time.Time) string { return r.Period(r.Earliest(now)) }

// Period names the counter's period that holds date.
func (r *Rules) Period(date string) string {
	switch r.Reset {
	case Yearly:
		return strconv.Itoa(r.fiscalYear(date))
	case Monthly:
		return date[:len("2006-01")]
	case Weekly:
		return isoWeek(date)
	case Daily:
		return date
	default:
		return ""
	}
}

// Span narrows the dates from first to last to those in period. The result is empty if first > last.
func (r *Rules) Span(period, first, last string) (string, string) {
	begin, end := first, last
	switch r.Reset {
	case Yearly:
		year, _ := strconv.Atoi(period)
		begin, end = period+"-"+r.YearStarts, AddDays(strconv.Itoa(year+1)+"-"+r.YearStarts, -1)
	case Monthly:
		begin = period + "-01"
		end = AddDays(r.Period(AddDays(begin, 31))+"-01", -1)
	case Weekly:
		begin = mondayOf(period)
		end = AddDays(begin, 6)
	case Daily:
		begin, end = period, period
	}
	return max(begin, first), min(end, last)
}

func (r *Rules) fiscalYear(date string) int {
	year, _ := strconv.Atoi(date[:4])
	if date[5:] < r.YearStarts {
		year--
	}
	return year
}

// isoWeek is as in 2026-W53.
func isoWeek(date string) string {
	day, _ := time.Parse(time.DateOnly, date)
	year, week := day.ISOWeek()
	return fmt.Sprintf("%04d-W%02d", year, week)
}

// mondayOf undoes isoWeek.
func mondayOf(period string) string {
	var year, week int
	_, _ = fmt.Sscanf(period, "%4d-W%2d", &year, &week) // any other text gives a day of another week
	inFirstWeek := time.Date(year, time.January, 4, 0, 0, 0, 0, time.UTC)
	sinceMonday := (int(inFirstWeek.Weekday()) + 6) % 7
	return inFirstWeek.AddDate(0, 0, 7*(week-1)-sinceMonday).Format(time.DateOnly)
}

func (r *Rules) validPeriod(period string) bool {
	switch r.Reset {
	case Yearly:
		return ValidDate(period + "-01-01")
	case Monthly:
		return ValidDate(period + "-01")
	case Weekly:
		return isoWeek(mondayOf(period)) == period
	case Daily:
		return ValidDate(period)
	default:
		return period == ""
	}
}

// locations lets thousands of series share a zone's tables.
var locations sync.Map

func loadLocation(name string) (*time.Location, error) {
	found, _ := locations.Load(name)
	if location, known := found.(*time.Location); known {
		return location, nil
	}
	location, err := time.LoadLocation(name)
	if err == nil {
		locations.Store(name, location)
	}
	return location, err
}

func (r *Rules) compileCalendar() (err error) {
	if r.Timezone == "" {
		return invalid("timezone is required with reset %s, since it decides when a period ends; for example Europe/Istanbul", r.Reset)
	}
	// "Local" differs from node to node.
	r.location, err = loadLocation(r.Timezone)
	if err != nil || r.Timezone == "Local" {
		return invalid("timezone %q is not a zone name such as Europe/Istanbul or UTC", r.Timezone)
	}
	if !ValidDate("2001-" + r.YearStarts) {
		return invalid("year_starts is %q; use MM-DD, a day that every year has", r.YearStarts)
	}
	return nil
}

// checkResetIsShown refuses a format that would print a number again in another period.
func (r *Rules) checkResetIsShown() error {
	has := r.format.has
	calendar, fiscal := has(yearField, shortYearField), has(fiscalField, fiscalEndField, shortFiscalField, shortFiscalEndField)
	wholeMonths := r.YearStarts[3:] == "01"
	day := (calendar || fiscal) && has(monthField) && has(dayField)
	month := day || has(monthField) && (calendar || fiscal && wholeMonths)
	week := day || has(weekField) && has(weekYearField, shortWeekYearField)
	year := day || fiscal || month && wholeMonths || calendar && r.YearStarts == januaryFirst

	const refusal = "format %q does not show the period of reset %s, so numbers would repeat; it needs %s"
	switch {
	case r.Reset == Yearly && !year && r.YearStarts != januaryFirst:
		return invalid(refusal, r.Format, r.Reset, "{fy} or {fy_end}")
	case r.Reset == Yearly && !year:
		return invalid(refusal, r.Format, r.Reset, "{yyyy} or {yy}")
	case r.Reset == Monthly && !month:
		return invalid(refusal, r.Format, r.Reset, "{yyyy} or {yy}, and {mm}")
	case r.Reset == Weekly && !week:
		return invalid(refusal, r.Format, r.Reset, "{iso_yyyy} or {iso_yy}, and {ww}")
	case r.Reset == Daily && !day:
		return invalid(refusal, r.Format, r.Reset, "{yyyy} or {yy}, {mm} and {dd}")
	}
	return nil
}

// StartOfDay is when a valid date begins in the series' zone.
func (r *Rules) StartOfDay(date string) time.Time {
	start, _ := time.ParseInLocation(time.DateOnly, date, r.location)
	return start
}
