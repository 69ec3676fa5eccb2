package sheet

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The orders of a date that ends with its year.
const (
	DayFirst   = "dmy"
	MonthFirst = "mdy"
)

// A time of day may follow a date, but no zone, with which the day could be another.
const timeOfDay = `(?:[ T]\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AP]M)?)?$`

var (
	yearFirst = regexp.MustCompile(`^(\d{4})[-/.](\d\d?)[-/.](\d\d?)` + timeOfDay)
	yearLast  = regexp.MustCompile(`^(\d\d?)[-/.](\d\d?)[-/.](\d{4})` + timeOfDay)
	spelled   = regexp.MustCompile(`^(\d\d?)[-/. ](\pL{3,9})[-/. ](\d{4})` + timeOfDay)
)

var monthNames = strings.Fields(`january february march april may june july august september october november december
	ocak şubat mart nisan mayis haziran temmuz ağustos eylül ekim kasim aralik`)

// monthNumber reads an English or Turkish month, or its start. It is 0 for any other word.
func monthNumber(word string) string {
	i := slices.IndexFunc(monthNames, func(name string) bool { return strings.HasPrefix(name, lowerCase(word)) })
	return strconv.Itoa(i%12 + 1)
}

// calendarDate returns "" for a day that does not exist.
func calendarDate(year, month, day string) string {
	date, err := time.Parse("2006-1-2", year+"-"+month+"-"+day)
	if err != nil {
		return ""
	}
	return date.Format(time.DateOnly)
}

// dateReadings returns what a text means with the day first, and with the month first.
func dateReadings(text string) readings {
	if match := yearFirst.FindStringSubmatch(text); match != nil {
		date := calendarDate(match[1], match[2], match[3])
		return readings{date, date}
	} else if match := yearLast.FindStringSubmatch(text); match != nil {
		return readings{calendarDate(match[3], match[2], match[1]), calendarDate(match[3], match[1], match[2])}
	} else if match := spelled.FindStringSubmatch(text); match != nil {
		date := calendarDate(match[3], monthNumber(match[2]), match[1])
		return readings{date, date}
	}
	return readings{}
}

// orderOf keeps dates with dots apart: they say nothing about those with slashes, which another program wrote.
func (n *notation) orderOf(text string) *convention {
	if strings.Contains(text[:min(len(text), 3)], ".") {
		return &n.dottedOrder
	}
	return &n.order
}

func (n *notation) date(c cell) (string, error) {
	if c.kind == brokenCell {
		return "", errors.New(c.text)
	}
	both, order := dateReadings(c.text), n.orderOf(c.text)
	switch date := order.choose(both); {
	case date != "":
		return date, nil
	case both == readings{}:
		return "", fmt.Errorf("%.40q is not a date; write it as 2026-12-25 or 25.12.2026, or format the cell as a date", c.text)
	case order.given != "":
		return "", advise(DateOrderOption, fmt.Sprintf("%q is not a date", c.text), " with --date-order %s", order.given)
	}
	return "", advise(DateOrderOption, fmt.Sprintf("%q is %s with the day first and %s with the month first", c.text, both[0], both[1]),
		"; say which with --date-order dmy or --date-order mdy")
}

func readTime(c cell) (string, error) {
	if c.kind == brokenCell {
		return "", errors.New(c.text)
	}
	for _, layout := range []string{time.TimeOnly, "15:04", "3:04:05 PM", "3:04 PM"} {
		if at, err := time.Parse(layout, strings.ToUpper(c.text)); err == nil {
			return at.Format(time.TimeOnly), nil
		}
	}
	return "", fmt.Errorf("%.40q is not a time; write it as 14:30", c.text)
}
