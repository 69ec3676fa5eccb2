package series_test

import (
	"fmt"
	"testing"

	"github.com/gapless/gapless/internal/series"
	. "github.com/gapless/gapless/internal/testenv"
)

func TestShortFiscalYearsAndWeeksPrintAndParse(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ format, reset, yearStarts, date, number, period, span string }{
		{"{fy:2}-{fy_end:2}/{n:4}", "yearly", "04-01", "2027-03-31", "26-27/0001", "2026", "2026-04-01 2027-03-31"},
		{"{fy}-{fy_end:2}/{n}", "yearly", "04-01", "2099-04-01", "2099-00/1", "2099", "2099-04-01 2100-03-31"},
		{"{iso_yyyy}W{ww}-{n}", "weekly", "", "2027-01-03", "2026W53-1", "2026-W53", "2026-12-28 2027-01-03"},
		{"{iso_yy}{ww}-{n}", "weekly", "", "2024-12-30", "2501-1", "2025-W01", "2024-12-30 2025-01-05"},
	} {
		rules := Must(series.Compile("s", series.Settings{Format: c.format, Reset: c.reset, YearStarts: c.yearStarts, Timezone: "UTC"}, nil))(t)
		slot := rules.Slot("", 1, c.date)
		first, last := rules.Span(slot.Period, "0", "9")
		parsed, _ := rules.Parse(c.number, series.AddDays(c.date, 400))
		Equal(t, c.format, []string{slot.Number, slot.Period, parsed.Period, first + " " + last}, []string{c.number, c.period, c.period, c.span})
	}
	// 1 January 2027 and 31 December 2027 can both be in a week 52 or 53.
	_, err := series.Compile("s", series.Settings{Format: "{yyyy}{ww}-{n}", Reset: "weekly", Timezone: "UTC"}, nil)
	Contains(t, fmt.Sprint(err), "needs {iso_yyyy} or {iso_yy}, and {ww}")
	_, err = series.Compile("s", series.Settings{Format: "{iso_yy}{ww}{n:3}", Reset: "weekly", Timezone: "UTC", ContinueFrom: []series.Start{{Period: "2025-W53"}}}, nil)
	Contains(t, fmt.Sprint(err), `it looks like "2026-W52"`)
}
