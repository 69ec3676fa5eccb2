package sheet

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/gapless/gapless/client"
)

func TestACellGivesItsRealValue(t *testing.T) {
	for stored, want := range map[string]string{
		`<c s="5"><v>19.989999999999998</v></c>`:       "19.99",
		`<c s="5"><v>1.23456</v></c>`:                  "1.23456",
		`<c><v>1.23456789012E+11</v></c>`:              "123456789012",
		`<c s="3"><v>6930</v></c>`:                     "06930",
		`<c s="2"><v>7.0000000000000007E-2</v></c>`:    "7%",
		`<c s="1"><v>46381</v></c>`:                    "2026-12-25",
		`<c s="4"><v>46381.604166666664</v></c>`:       "2026-12-25 14:30:00",
		`<c s="6"><v>0.60416666666666663</v></c>`:      "14:30:00",
		`<c t="d"><v>2026-12-25T00:00:00.000Z</v></c>`: "2026-12-25",
		`<c t="b"><v>0</v></c>`:                        "false",
		`<c><f>1-1</f><v>0</v></c>`:                    "0",
		`<c t="str"><f>A1</f><v>=text</v></c>`:         "=text",
		`<c t="s"><v>0</v></c>`:                        `two fonts\n_x0041_`,
	} {
		got, _ := outcome(bookOf("", rowOf("key", "v")+rowOf("a", stored)), plainSeries, Options{})
		expect(t, stored, got, "a {'v':'"+want+"'}")
	}
	for stored, want := range map[string]string{
		`<c><f>1+1</f></c>`:                  "is a formula without a stored result…",
		`<c><f>1+1</f><v/></c>`:              "is a formula without a stored result…",
		`<c><f>1+1</f><v>0</v></c>`:          "is a formula without a stored result…",
		`<c t="e"><v>#DIV/0!</v></c>`:        "holds the spreadsheet error…",
		`<c><v>1.23456789012345E+15</v></c>`: "is a number of more than the 15 digits…",
		`<c t="s"><v>1</v></c>`:              "refers to a text that the workbook lacks…",
		`<c s="1"><v>20</v></c>`:             "is formatted as a date or time…",
	} {
		got, _ := outcome(bookOf(`<calcPr fullCalcOnLoad="1"/>`, rowOf("key", "v")+rowOf("a", stored)), plainSeries, Options{})
		expect(t, stored, got, "a refused: row 2, column v: "+want)
	}
	got, _ := outcome(bookOf(`<workbookPr date1904="true"/>`, rowOf("key", "issue_date")+rowOf("a", `<c s="1"><v>44919</v></c>`)), plainSeries, Options{})
	expect(t, "1904", got, "a 2026-12-25 {}")

	schema := client.Settings{Schema: []byte(`{"properties": {"v": {"pattern": "^[0-9]+\\.[0-9]{2}$"}}}`)}
	got, _ = outcome(bookOf("", rowOf("key", "v")+rowOf("a", "<c><v>118</v></c>")+rowOf("b", "<c><v>1.125</v></c>")), schema, Options{})
	expect(t, "a schema's decimals", got, "a {'v':'118.00'}", "b {'v':'1.125'}")
}

func TestTypedCellsInInvoices(t *testing.T) {
	const date = `<c s="1"><v>46143</v></c>`
	got, _ := outcome(bookOf("", rowOf("key", "lines.name", "lines.unit_price", "lines.vat_percent")+
		rowOf("a", "x", "<c><v>1.234</v></c>", `<c s="2"><v>0.2</v></c>`)+rowOf("b", "x", "1.234")+rowOf("c", "x", date)+rowOf("d", date)), invoiceSeries, Options{})
	expect(t, "documents", got, "a {'lines':[{'name':'x','unit_price':'1.234','vat_percent':'20'}]}",
		`b refused: row 3, column lines.unit_price: "1.234" is 1.234 with a decimal point…`,
		"c refused: row 4, column lines.unit_price: the spreadsheet has turned this number into the date…",
		"d refused: row 5, column lines.name: the spreadsheet has turned this text into the date…")
}

func TestAnAmountShownInAnotherCurrencyIsRefused(t *testing.T) {
	const euros = `<c s="7"><v>100</v></c>`
	rows := rowOf("key", "lines.unit_price", "lines.quantity", "currency") + rowOf("a", euros) + rowOf("b", euros, euros, "eur")
	got, _ := outcome(bookOf("", rows), invoiceSeries, Options{})
	expect(t, "invoices", got, `a refused: row 2, column lines.unit_price: "100" is in EUR, which is not the document's currency…`,
		"b {'currency':'EUR','lines':[{'quantity':'100','unit_price':'100'}]}")
	got, _ = outcome(bookOf("", rowOf("key", "v")+rowOf("a", euros)), plainSeries, Options{})
	expect(t, "a JSON series", got, "a {'v':'100'}")

	for code, want := range map[string]string{
		`[$€-2]\ #,##0.00`: "EUR", `#,##0.00\ [$USD]`: "USD", `"₺"#,##0.00;\-"₺"#,##0.00`: "TRY", `#,##0.00\ "TL"`: "TRY", `[$$-409]#,##0.00`: "$",
		`_("$"* #,##0.00_);_("$"* \(#,##0.00\)`: "$", `_-[$£-809]* #,##0.00_-;\-0`: "£", `_-* #,##0.00\ "€"_-`: "EUR",
		`[$-41F]#,##0.00`: "", `#,##0.00\ _₺`: "", `0.00%`: "", `0 "days"`: "", `[$R$-416]0.00`: "",
	} {
		expect(t, code, parseFormat(code).currency, want)
	}
}

func TestASharedSignFitsEachOfItsCurrencies(t *testing.T) {
	const dollars = `<c s="8"><v>100</v></c>`
	rows := rowOf("key", "lines.unit_price", "currency") + rowOf("a", dollars, "CAD") + rowOf("b", "$5", "usd") + rowOf("c", "£5", "GBP") +
		rowOf("d", dollars, "TRY") + rowOf("e", "5 USD", "CAD")
	got, _ := outcome(bookOf("", rows), invoiceSeries, Options{})
	expect(t, "invoices", got, "a {'currency':'CAD','lines':[{'unit_price':'100'}]}", "b {'currency':'USD','lines':[{'unit_price':'5'}]}",
		"c {'currency':'GBP','lines':[{'unit_price':'5'}]}", `d refused: row 5, column lines.unit_price: "100" is in $, which is not…`,
		`e refused: row 6, column lines.unit_price: "5 USD" is in USD, which is not…`)
}

func TestMergedCellsCountForEachRow(t *testing.T) {
	rows := rowOf("key", "lines.name", "lines.vat_percent", "lines.discount") + rowOf("a", "x", "20") + rowOf("", "y") + rowOf("b", "x", "", "5") + rowOf("b", "y")
	got, _ := outcome(bookOf("", rows+`<mergeCell ref="A2:A3"/><mergeCell ref="C2:C3"/><mergeCell ref="D4:D5"/>`), invoiceSeries, Options{})
	expect(t, "documents", got, "a {'lines':[{'name':'x','vat_percent':'20'},{'name':'y','vat_percent':'20'}]}", "b refused: row 5, column lines.discount: is merged…")
}

func TestChoosingASheet(t *testing.T) {
	book := excelize.NewFile()
	defer book.Close()
	add := func(sheet, key string) string {
		_, err := book.NewSheet(sheet)
		err = errors.Join(err, book.SetSheetRow(sheet, "B3", &[]any{"Key", "Issue Date", "n"}),
			book.SetSheetRow(sheet, "B4", &[]any{key, time.Date(2026, 2, 1, 0, 0, 0, 0, time.UTC), 1.5}), book.SetRowVisible(sheet, 4, false))
		packed, packErr := book.WriteToBuffer()
		if err = errors.Join(err, packErr); err != nil {
			t.Fatal(err)
		}
		return packed.String()
	}
	got, notes := outcome(add("Kasım", "a"), plainSeries, Options{})
	expect(t, "one table", got, "a 2026-02-01 {'n':'1.5'}")
	expect(t, "notes", notes, `reading sheet "Kasım", and not "Sheet1"…`, "hidden or filtered rows are read like the others: 1")

	both := add("December", "b")
	for name, want := range map[string]string{
		"":         `file: the sheets "Kasım", "December" each have a column "key"; choose one with --sheet`,
		"december": "b 2026-02-01 {'n':'1.5'}",
		"Ocak":     `file: there is no sheet "Ocak"…`,
	} {
		got, _ = outcome(both, plainSeries, Options{Sheet: name})
		expect(t, name, got, want)
	}
}

func TestDamagedAndHostileWorkbooksAreRefusedWhole(t *testing.T) {
	rows := rowOf("key", "v") + rowOf("a", "118")
	const damaged, large = "this is not an XLSX workbook, or it is damaged…", "the workbook unpacks to more than the limits…"
	for name, test := range map[string][2]string{
		"cut short":       {bookOf("", rows)[:400], damaged},
		"broken XML":      {bookOf("", rows+"<row><c></row>"), damaged},
		"a changed digit": {strings.Replace(bookOf("", rows), "<t>118<", "<t>119<", 1), damaged},
		"rows backwards":  {bookOf("", rows+`<row r="2"/>`), damaged},
		"a far column":    {bookOf("", rows+`<row><c r="ZZZZZZ3"/></row>`), damaged},
		"deep":            {bookOf("", strings.Repeat("<a><row/>", 100)), damaged},
		"one huge cell":   {bookOf("", rows+rowOf(strings.Repeat("x", maxElementBytes+1<<16))), large},
	} {
		got, _ := outcome(test[0], plainSeries, Options{})
		expect(t, name, got, "file: "+test[1])
	}
	content := bookOf("", strings.Repeat(rows, 100))
	book, err := openWorkbook(strings.NewReader(content), int64(len(content)))
	if err != nil {
		t.Fatal(err)
	}
	book.unpacked = maxUnpackedBytes - 100
	if err := book.walk("xl/s.xml", nil); !errors.Is(err, errTooLarge) {
		t.Errorf("past the limit for the whole: %v", err)
	}
}
