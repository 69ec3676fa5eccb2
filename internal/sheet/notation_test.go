package sheet

import (
	"fmt"
	"strings"
	"testing"
)

// readColumn reads cells as the only values of one field, each in a document of its own.
func readColumn(name string, options Options, cells ...string) string {
	content := "key;" + name + "\n"
	for i, c := range cells {
		content += fmt.Sprintf("k%d;%s\n", i, c)
	}
	got, _ := outcome(content, invoiceSeries, options)
	return got
}

func TestNumbersWithOneReading(t *testing.T) {
	for want, spellings := range map[string][]string{
		"1234.56": {"1234.56", "1234,56", "1.234,56", "1,234.56", "1 234,56", "1\u00a0234,560", "1'234.56", "₺1.234,56", "1.234,56 TL", "1.23456E+03"},
		"1234567": {"1.234.567", "1,234,567", "1 234 567", "1234567,00"},
		"0.125":   {"0.125", "0,125", ",125", "1.25e-1"},
		"1234.5":  {"1234.500", "1234,500"},
		"-7":      {"-7", "-07,0"},
	} {
		for _, text := range spellings {
			expect(t, text, readColumn("payable", Options{}, text), "k0 {'payable':'"+want+"'}")
		}
	}
	for _, text := range []string{"1.23.456", "1,234,56", "12 34", "1.234.5", "(5)", "5-", "1.", "-", "TL", "01.May", "1.23457E+11", "%20", "5 €", "1e999"} {
		expect(t, text, readColumn("payable", Options{}, text), "k0 refused: row 2, column payable: \""+text+"\" is…")
	}
}

func TestAnAmbiguousNumberNeedsTheFileOrAnOption(t *testing.T) {
	const refused = `k0 refused: row 2, column payable: "1.234" is 1.234 with a decimal point and 1234 with a decimal comma; say which with --decimal…`
	expect(t, "alone", readColumn("payable", Options{}, "1.234", "7"), refused, "k1 {…")
	expect(t, "commas", readColumn("payable", Options{}, "1.234", "7,5"), "k0 {'payable':'1234'}", "k1 {'payable':'7.5'}")
	expect(t, "points", readColumn("payable", Options{}, "1.234", "7.5"), "k0 {'payable':'1.234'}", "k1 {'payable':'7.5'}")
	expect(t, "both", readColumn("payable", Options{}, "1.234", "7.5", "7,5"), refused, "k1 {…", "k2 {…")
	expect(t, "option", readColumn("payable", Options{Decimal: Comma}, "1.234", "7.5"),
		"k0 {'payable':'1234'}", `k1 refused: row 3, column payable: "7.5" is not a number with --decimal comma`)

	got, _ := outcome("key;payable;notes\nk0;1.234;7,5", invoiceSeries, Options{})
	expect(t, "a text is no evidence", got, refused)
	_, notes := outcome("key;payable\na;1.234\nb;7,5", invoiceSeries, Options{})
	expect(t, "note", notes, "row 2 can be read in two ways; going by row 3, the file is read as with --decimal comma")
}

func TestDates(t *testing.T) {
	for _, text := range []string{
		"2026-12-25", "2026/12/25", "25.12.2026", "25/12/2026", "12/25/2026", "25-12-2026", "25.12.2026 00:00", "2026-12-25T14:30:05", "25 ARALIK 2026", "25-Dec-2026",
	} {
		expect(t, text, readColumn("issue_date", Options{}, text), "k0 2026-12-25 {}")
	}
	for _, text := range []string{"25.12.26", "46381", "31.02.2026", "2026-25-12", "2026-12-25T23:30:00Z", "25 Foo 2026"} {
		expect(t, text, readColumn("issue_date", Options{}, text), `k0 refused: row 2, column issue_date: "`+text+`" is not a date…`)
	}
	const refused = `k0 refused: row 2, column issue_date: "01/02/2026" is 2026-02-01 with the day first and 2026-01-02 with the month first…`
	for cells, want := range map[string]string{
		"01/02/2026":                       refused,
		"01/02/2026 25.12.2026":            refused,
		"01/02/2026 25/12/2026 12/25/2026": refused,
		"01/02/2026 25/12/2026":            "k0 2026-02-01 {}",
		"01/02/2026 12/25/2026":            "k0 2026-01-02 {}",
		"02/02/2026":                       "k0 2026-02-02 {}",
		"1.2.2026":                         "k0 2026-02-01 {}",
		"01.02.2026 12.25.2026":            "k0 refused…",
	} {
		first, _, _ := strings.Cut(readColumn("issue_date", Options{}, strings.Fields(cells)...), "\n")
		expect(t, cells, first, want)
	}
	expect(t, "option", readColumn("issue_date", Options{DateOrder: MonthFirst}, "01/02/2026", "25/12/2026"), "k0 2026-01-02 {}", "k1 refused…")
}
