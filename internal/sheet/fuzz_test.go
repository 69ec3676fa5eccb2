package sheet

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/gapless/gapless/client"
)

// checkDocuments demands that whatever is not refused can be submitted.
func checkDocuments(t *testing.T, content string) {
	table, err := open(content, Options{})
	if err != nil {
		return
	}
	defer table.Close()
	for _, settings := range []client.Settings{plainSeries, invoiceSeries, despatchSeries} {
		all, count, err := table.Documents(settings)
		if err != nil {
			continue
		}
		for d := range all {
			if count--; d.Refusal == nil && (d.Key == "" || !utf8.ValidString(d.Key) || !json.Valid(d.Payload) || d.Row <= table.header.number) {
				t.Fatalf("row %d gives key %q and payload %q", d.Row, d.Key, d.Payload)
			}
		}
		if count != 0 {
			t.Fatalf("the count is off by %d", count)
		}
	}
	if formers, err := table.Formers(); err == nil {
		for f := range formers {
			if f.Refusal == nil && (f.Key == "" || f.Number == "" || f.IssueDate == "") {
				t.Fatalf("row %d gives %v", f.Row, f.FormerDocument)
			}
		}
	}
}

func FuzzCSV(f *testing.F) {
	f.Add(invoiceHeader + "a;012;x;1.234,50;%20;n\na;;y;2 TL;1;\nToplam;;;3;;")
	f.Add("sep=,\r\nTitle\r\nkey,number,issue_date\r\n=\"01\",24\" x,\"1/2/2026\"\r\n")
	f.Add("key\tdespatch_time\ttrailers\ra\t9:05\tT\r")
	f.Fuzz(func(t *testing.T, content string) {
		checkDocuments(t, content)

		// Any text comes back as it was written, apart from the padding and line ends that newText evens out.
		if want := newText(content); utf8.ValidString(content) && !strings.ContainsAny(content, "\x00\r=") {
			var written bytes.Buffer
			_ = csv.NewWriter(&written).WriteAll([][]string{{"a", content, "z"}})
			var got []cell
			err := readRecords(&written, ',', func(r row) error { got = append(got, r.cells...); return nil })
			if err != nil || !slices.Equal(got, []cell{newText("a"), want, newText("z")}) {
				t.Fatalf("got %v, %v", got, err)
			}
		}
	})
}

func FuzzXLSX(f *testing.F) {
	f.Add(rowOf("key", "lines.quantity", "issue_date")+rowOf("a", `<c s="2"><f/><v>0.2</v></c>`, `<c r="C2" s="1"><v>46381</v></c>`)+
		rowOf("", `<c t="s"><v>0</v></c>`, `<c t="d"><v>2026-12-25</v></c>`)+`<mergeCell ref="A2:A3"/>`, `<workbookPr date1904="1"/>`, `[Red]0.0"d"%;@`)
	f.Fuzz(func(t *testing.T, sheet, properties, format string) {
		checkDocuments(t, bookOf(properties, sheet))
		if c := new(workbook).number("46381", parseFormat(format)); c.text != "2026-12-25" && c.text != "4638100%" && strings.TrimLeft(c.text, "0") != "46381" {
			t.Fatalf("the format changes the value to %q", c.text)
		}
	})
}

func FuzzNumbersAndDates(f *testing.F) {
	for _, seed := range []string{"1.234,56", "-1,234.5", "1 234", "1,5e-3", "25.12.2026 10:00", "2026/1/2", "3 Şub 2026"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for mark, plain := range map[string]*strings.Replacer{
			Point: strings.NewReplacer(",", "", " ", "", "'", "", "’", "", "\u00a0", "", "\u202f", ""),
			Comma: strings.NewReplacer(".", "", " ", "", "'", "", "’", "", "\u00a0", "", "\u202f", "", ",", "."),
		} {
			if value := readDecimal(text, mark); value != "" {
				got, _ := new(big.Rat).SetString(value)
				if want, ok := new(big.Rat).SetString(plain.Replace(text)); !ok || got.Cmp(want) != 0 {
					t.Fatalf("with a %s it is read as %s", mark, value)
				}
			}
		}
		for _, date := range dateReadings(text) {
			if _, err := time.Parse(time.DateOnly, date); date != "" && (err != nil || !strings.Contains(text, date[:4])) {
				t.Fatalf("it is read as %s", date)
			}
		}
	})
}

func FuzzSchemaMembers(f *testing.F) {
	f.Add(`{"properties": {"a": {"$ref": "#/$defs/p", "pattern": "^1"}}, "required": ["B"], "$defs": {"p": {"anyOf": [{"$ref": "#/$defs/p"}], "properties": {"b": {}}}}}`, "/a/c")
	f.Fuzz(func(t *testing.T, schema, pointer string) {
		got, _ := outcome("key,a.b,a.c,b\nk,one,two,three", client.Settings{Schema: []byte(schema), Searchable: []string{pointer}}, Options{})
		for _, value := range []string{"'one'", "'two'", "'three'"} {
			if !strings.HasPrefix(got, "file: ") && !strings.Contains(got, value) {
				t.Fatalf("the cell %s is lost: %s", value, got)
			}
		}
	})
}
