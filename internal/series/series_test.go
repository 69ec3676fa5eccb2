package series_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/gapless/gapless/internal/series"
	. "github.com/gapless/gapless/internal/testenv"
)

func compile(t *testing.T, settings series.Settings) *series.Rules {
	t.Helper()
	if settings.Timezone == "" {
		settings.Timezone = "UTC"
	}
	return Must(series.Compile("s", settings, nil))(t)
}

func TestNumbersPrintAndParseBack(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		format, reset, yearStarts, date string
		ordinal                         int64
		number, period                  string
	}{
		{"{n}", "never", "", "2026-12-25", 7, "7", ""},
		{"{n:4+}", "never", "", "2026-12-25", 9, "0009", ""},
		{"{n:4+}", "never", "", "2026-12-25", 10000, "10000", ""},
		{"Ş.{yyyy}{n:9}", "yearly", "", "2025-01-01", 1, "Ş.2025000000001", "2025"},
		{"{yy}{mm}-{n}", "monthly", "", "2024-02-29", 12, "2402-12", "2024-02"},
		{"{n}/{dd}.{mm}.{yy}", "daily", "", "2026-01-02", 3, "3/02.01.26", "2026-01-02"},
		{"{fy}-{fy_end}/{n}", "yearly", "04-01", "2026-03-31", 1, "2025-2026/1", "2025"},
		{"{fy}-{fy_end}/{n}", "yearly", "04-01", "2026-04-01", 1, "2026-2027/1", "2026"},
		{"{fy_end}/{n}", "yearly", "", "2026-06-01", 1, "2026/1", "2026"},
		{"{yyyy}{mm}{n}", "yearly", "07-01", "2026-06-30", 1, "2026061", "2025"},
	} {
		rules := compile(t, series.Settings{Format: c.format, Reset: c.reset, YearStarts: c.yearStarts})
		slot := rules.Slot("", c.ordinal, c.date)
		Equal(t, c.format, []string{slot.Number, slot.Period}, []string{c.number, c.period})
		parsed, ok := rules.Parse(c.number, "2026-12-25")
		Equal(t, "parsing "+c.number, []any{ok, parsed.Ordinal, parsed.Period}, []any{true, c.ordinal, c.period})
	}
}

func TestParseRefusesWhatCannotBePrinted(t *testing.T) {
	t.Parallel()
	rules := compile(t, series.Settings{Format: "{prefix}{yy}{mm}-{n:2+}", Prefixes: []string{"A."}})
	for _, number := range []string{"", "A.2613-01", "Ax2601-01", "A.2601-00", "A.2601-001", "A.2601-1", "A.2601-99999999999999999999", "A.2601-01\n"} {
		if slot, ok := rules.Parse(number, "2026-12-25"); ok {
			t.Errorf("%q parsed as %+v", number, slot)
		}
	}
}

func TestTodayIsInTheSeriesZone(t *testing.T) {
	t.Parallel()
	for zone, want := range map[string]string{"UTC": "2026-12-31", "Europe/Istanbul": "2027-01-01", "Pacific/Pago_Pago": "2026-12-31"} {
		Equal(t, zone, compile(t, series.Settings{Timezone: zone}).Today(time.Date(2026, 12, 31, 21, 0, 0, 0, time.UTC)), want)
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	t.Parallel()
	type s = series.Settings
	for names, settings := range map[string]s{
		"has no {n}":             {Format: "A"},
		"only once":              {Format: "{n}{n}"},
		"{YYYY} is not one of":   {Format: "{YYYY}{n}"},
		"{ is not one of":        {Format: "{n"},
		"width of {n}":           {Format: "{n:19}"},
		"prefixes is empty":      {Format: "{prefix}{n}"},
		"format has no {prefix}": {Prefixes: []string{"A"}},
		`"A" and "A1"`:           {Format: "{prefix}{n}", Prefixes: []string{"A", "A1"}},
		`"İST" and "ist"`:        {Format: "{prefix}{n}", Prefixes: []string{"İST", "ist"}},
		"timezone is required":   {Format: "{yyyy}{n}", Reset: "yearly"},
		`timezone "Local"`:       {Timezone: "Local"},
		"needs {yyyy} or {yy}":   {Reset: "yearly", Timezone: "UTC"},
		"needs {fy} or {fy_end}": {Format: "{yyyy}{n}", Reset: "yearly", Timezone: "UTC", YearStarts: "04-01"},
		"and {mm}":               {Format: "{mm}{n}", Reset: "monthly", Timezone: "UTC"},
		"year_starts":            {YearStarts: "02-29"},
		"max is 100":             {Format: "{n:2}", Max: 100},
		"reset is":               {Reset: "hourly"},
		"on_reject":              {OnReject: "drop"},
		"backdate_days":          {BackdateDays: -1},
		"not among prefixes":     {ContinueFrom: []series.Start{{Prefix: "A"}}},
		"period is":              {ContinueFrom: []series.Start{{Period: "2026"}}},
		"listed twice":           {ContinueFrom: []series.Start{{}, {}}},
		"last_date":              {Format: "{yy}{n}", Reset: "yearly", Timezone: "UTC", ContinueFrom: []series.Start{{Period: "2026", LastDate: "2025-12-31"}}},
		"schema is not JSON":     {Schema: []byte("{")},
		"inside the schema":      {Schema: []byte(`{"$ref":"other.json"}`)},
	} {
		_, err := series.Compile("s", settings, nil)
		Contains(t, fmt.Sprint(err), names)
	}
}

// Whatever settings are accepted must never print one number for two slots. This tries random ones by brute force.
func TestAcceptedSettingsNeverRepeatANumber(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	accepted := 0
	for range 400 {
		parts := []string{"{prefix}", pick("{n}", "{n:2}", "{n:2+}"), pick("", "{yyyy}", "{yy}", "{fy}", "{fy_end}"), pick("", "{mm}"), pick("", "{dd}"), pick("", "1", "-")}
		random.Shuffle(len(parts), func(i, j int) { parts[i], parts[j] = parts[j], parts[i] })
		rules, err := series.Compile("s", series.Settings{
			Format: strings.Join(parts, ""), Prefixes: []string{pick("A", "1", "A1"), pick("a", "B", "A0", "A1", "11")},
			Reset: pick("never", "yearly", "monthly", "daily"), YearStarts: pick("01-01", "04-01", "04-06"), Timezone: "UTC",
		}, nil)
		if err != nil {
			continue
		}
		accepted++
		seen := map[string]series.Slot{}
		for _, year := range []string{"2026", "2027"} {
			for _, day := range []string{"01-01", "01-11", "03-31", "04-01", "04-05", "04-06", "11-01", "11-11"} {
				for _, prefix := range rules.Prefixes {
					for ordinal := int64(1); ordinal <= min(rules.Limit(), 120); ordinal++ {
						slot := rules.Slot(prefix, ordinal, year+"-"+day)
						if other, taken := seen[strings.ToUpper(slot.Number)]; taken && (other.CounterID != slot.CounterID || other.Ordinal != ordinal) {
							t.Fatalf("%+v prints %+v and %+v", rules.Settings, other, slot)
						}
						seen[strings.ToUpper(slot.Number)] = slot
					}
				}
			}
		}
	}
	if accepted < 100 {
		t.Fatalf("only %d settings were accepted", accepted)
	}
}

func TestSeriesOverlap(t *testing.T) {
	t.Parallel()
	for formats, overlap := range map[[2]string]bool{
		{"A{n}", "a{n}"}: true, {"{n}", "1{n:3}"}: true, {"{yyyy}{n:2}", "{n:6}"}: true, {"A{n:4+}", "A{n:5}"}: true, {"{n}-1", "1-{n}"}: true,
		{"A{n}", "B{n}"}: false, {"A{n}", "A0{n}"}: false, {"{n:4}", "{n:5}"}: false, {"A{n}", "AB{n}"}: false, {"{n}", "{n}A"}: false,
	} {
		one, other := series.Space{Rules: compile(t, series.Settings{Format: formats[0]})}, series.Space{Rules: compile(t, series.Settings{Format: formats[1]})}
		Equal(t, fmt.Sprint(formats), one.CheckOverlap([]series.Space{other}) != nil, overlap)
	}
}

func TestWhichPrefixTodaysDocumentTakes(t *testing.T) {
	t.Parallel()
	rules := compile(t, series.Settings{Format: "{prefix}{n}", Prefixes: []string{"A", "B"}, BackdateDays: 3, Max: 100})
	const yesterday, today = "2026-06-14", "2026-06-15"
	run := func(date, prefix string, size int64) []series.Backlog {
		return []series.Backlog{{NumberRequest: series.NumberRequest{Date: date, Prefix: prefix}, FirstKey: "k", AtMost: size}}
	}
	counterB := func(last int64, date string) []series.Counter {
		return []series.Counter{{CounterID: series.CounterID{Prefix: "B"}, First: 1, Last: last, LastDate: date}}
	}
	for name, c := range map[string]struct {
		position series.Position
		want     string
	}{
		"the run can move to B":    {series.Position{Backlogs: run(yesterday, "", 50)}, "A1"},
		"the run is tied to A":     {series.Position{Backlogs: run(yesterday, "A", 50)}, "B1"},
		"B has moved on to today":  {series.Position{Backlogs: run(yesterday, "", 50), Counters: counterB(5, today)}, "B6"},
		"B has no room for it":     {series.Position{Backlogs: run(yesterday, "", 50), Counters: counterB(60, yesterday)}, "B61"},
		"the run is doomed anyway": {series.Position{Backlogs: run("2026-06-01", "A", 50)}, "A1"},
		"both are needed":          {series.Position{Backlogs: append(run(yesterday, "A", 1), run(yesterday, "B", 1)...)}, ""},
	} {
		offer, obstacle := rules.NewAllocator(time.Date(2026, 6, 15, 9, 0, 0, 0, time.UTC), c.position).Offer(series.NumberRequest{})
		Equal(t, name, []any{offer.Number, obstacle != nil && !obstacle.Final()}, []any{c.want, c.want == ""})
	}
}
