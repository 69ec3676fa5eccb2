package series_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/gapless/gapless/internal/series"
	. "github.com/gapless/gapless/internal/testenv"
)

func FuzzANumberParsesBackToItself(f *testing.F) {
	f.Add("{prefix}{yyyy}{n:9}", "ABC", "yearly", "01-01", int64(7), "ABC2026000000001")
	f.Add("{fy}/{fy_end}-{mm}{dd}.{n:2+}", "", "daily", "04-01", int64(100), "2026/2027-1225.01")
	f.Add("{iso_yy}{ww}{fy:2}{fy_end:2}{n}", "", "weekly", "04-01", int64(3), "265326271")
	f.Add("{n}{yy}{prefix}", "1", "never", "01-01", int64(12), "1261")
	f.Fuzz(func(t *testing.T, format, prefix, reset, yearStarts string, ordinal int64, text string) {
		const today = "2026-12-25"
		rules, err := series.Compile("s", series.Settings{Format: format, Prefixes: strings.Fields(prefix), Reset: reset, YearStarts: yearStarts, Timezone: "UTC"}, nil)
		if err != nil || ordinal < 1 || ordinal > rules.Limit() {
			return
		}
		printed := rules.Slot(rules.AllPrefixes()[0], ordinal, today)
		parsed, printable := rules.Parse(printed.Number, today)
		Equal(t, printed.Number, []any{printable, parsed.CounterID, parsed.Ordinal}, []any{true, printed.CounterID, ordinal})
		if slot, printable := rules.Parse(text, today); printable {
			Equal(t, "printed again", rules.Slot(slot.Prefix, slot.Ordinal, slot.Date).Number, text)
		}
	})
}

func FuzzTermsAgreeWithTheDecodedPayload(f *testing.F) {
	f.Add(`{"a": [{"b": "x"}, {"b": ["y", 1.10, null]}, 3], "b": "z"}`)
	rules, err := series.Compile("s", series.Settings{Searchable: []string{"/a/*/b"}}, nil)
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, payload string) {
		terms := rules.Terms([]byte(payload))
		var root map[string]any
		if !jsontext.Value(payload).IsValid() || json.Unmarshal([]byte(payload), &root) != nil {
			return
		}
		items, _ := root["a"].([]any)
		for _, item := range items {
			members, _ := item.(map[string]any)
			if text, ok := members["b"].(string); ok {
				Equal(t, text+" is found", slices.Contains(terms, series.Term{Field: "/a/*/b", Text: text}), true)
			}
		}
	})
}
