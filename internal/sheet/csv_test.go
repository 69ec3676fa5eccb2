package sheet

import (
	"strings"
	"testing"

	"github.com/gapless/gapless/client"
)

func TestEveryWayOfSavingGivesTheSameDocuments(t *testing.T) {
	for name, content := range map[string]string{
		"clean":                   "key,fiyat,tax_id\n007,\"1,5\",0012\nb,,ş\n",
		"semicolons and CRLF":     "key;fiyat;tax_id\r\n007;1,5;0012\r\nb;;ş",
		"tabs":                    "key\tfiyat\ttax_id\n007\t1,5\t0012\nb\t\tş\n",
		"a Mac's line ends":       "key;fiyat;tax_id\r007;1,5;0012\rb;;ş\r",
		"Excel's sep line":        "sep=|\r\nkey|fiyat|tax_id\n007|1,5|0012\nb||ş\n",
		"titles and empty rows":   "Sales, December, 2026, all \"shops\"\n\n;;\nkey;fiyat;tax_id\n\n007;1,5;0012\n;;\nb;;ş\n;;\n",
		"empty columns":           ";key;;fiyat;tax_id;note;\n;007;;1,5;0012;;\n;b;;;ş;;\n",
		"Turkish capitals":        " KEY ;FİYAT;TAX ID\n007;1,5;0012\nb;;ş\n",
		"spaces and decomposed":   "Key; FIYAT; Tax_Id\n 007\u00a0; \"1,5\"; 0012\u200b\nb; ; s\u0327\n",
		"texts kept as formulas":  "key;fiyat;tax_id\n=\"007\";1,5;\"=\"\"0012\"\"\"\nb;;ş\n",
		"a separator ends rows":   "key;fiyat;tax_id\n007;1,5;0012;\nb;;ş;\n",
		"a header on each page":   "key;fiyat;tax_id\n007;1,5;0012\nKEY;FİYAT;TAX_ID\nb;;ş\n",
		"totals":                  "key;fiyat;tax_id\n007;1,5;0012\nAra Toplam;1,5;\nb;;ş\nGENEL TOPLAM:;1,50 TL;\n",
		"totals in another place": "tax_id;fiyat;key\n0012;1,5;007\nş;;b\nTotal;1,5;\n",
	} {
		got, _ := outcome(content, plainSeries, Options{})
		expect(t, name, got, "007 {'fiyat':'1,5','tax_id':'0012'}", "b {'tax_id':'ş'}")
	}
}

func TestDoubtfulRowsAreRefusedAlone(t *testing.T) {
	for row, want := range map[string]string{
		"a,12,50,":                `a refused: row 3: has 4 cells and the header has 3…`,
		"a,12":                    `a refused: row 3: has 2 of the header's 3 cells…`,
		",12,x":                   ` refused: row 3, column key: the key is missing…`,
		"1.23457E+11,12,x":        `1.23457E+11 refused: row 3, column key: "1.23457E+11" is a number that a spreadsheet has shortened…`,
		`a,12,"4,54054E+09"`:      `a refused: row 3, column note: "4,54054E+09" is a number that a spreadsheet has shortened…`,
		"a,#SAYI/0!,x":            `a refused: row 3, column amount: holds the spreadsheet error…`,
		"a,#######,x":             `a refused: row 3, column amount: holds the spreadsheet error…`,
		"a,1,Ay\ufffde":           `a refused: row 3, column note: has a character that was lost…`,
		"Prepared by Ayşe,,":      `Prepared by Ayşe refused: row 3: has nothing but a key…`,
		"ARALIK TOPLAMI,12,":      `ARALIK TOPLAMI refused: row 3: looks like a row of totals…`,
		"Total,12,three invoices": `Total refused: row 3: looks like a row of totals…`,
		`total-1,1,24" screen`:    `total-1 {'amount':'1','note':'24\' screen'}`,
		"12E5,=1+1,#1":            `12E5 {'amount':'=1+1','note':'#1'}`,
	} {
		got, _ := outcome("key,amount,note\n\n"+row+"\nz,1,\"two\r\nlines\"\n", plainSeries, Options{})
		expect(t, row, got, want, `z {'amount':'1','note':'two\nlines'}`)
	}
}

func TestTotalsWithoutAKnownLabel(t *testing.T) {
	const rows = "key,name,amount\na,x,10\nb,y,20.5\n"
	for foot, want := range map[string][]string{
		",,30.5":      {"a…", "b…"},
		"Итого,,30.5": {"a…", "b…", "Итого refused: row 4: looks like a row of totals…"},
		"c,z,30.5":    {"a…", "b…", "c {'amount':'30.5','name':'z'}"},
		"c,,30":       {"a…", "b…", "c {'amount':'30'}"},
	} {
		got, _ := outcome(rows+foot, plainSeries, Options{})
		expect(t, foot, got, want...)
	}
}

func TestFilesThatAreRefusedWhole(t *testing.T) {
	for content, want := range map[string]string{
		"":                               "the file has no rows",
		"Report\nid;amount\n1;2":         `no column is named "key"; name the column of keys with --key. Row 2 has "id", "amount"`,
		"key,a\n\"x\ny\",1\nb,Ay\xfee\n": "row 3: the text is not UTF-8; name the file's encoding, as in --encoding windows-1254",
		"k\x00e\x00y\x00":                "row 1: the text is not UTF-8…",
		"key,a\nx,\"open\ny,2\n":         "row 2: a quote opens a cell…",
		"key,a,b\nx,2\",\"open\ny,2,3\n": "row 2: a quote opens a cell…",
		"key,Total,TOTAL\nx,1,2":         `row 1, column TOTAL: fills the same field as the earlier column "Total"…`,
		"key,a,Key\nx,1,2":               `row 1, column Key: fills the same field…`,
		"key,a,b\nx,1,2\nkey,b,a\ny,2,1": "row 3: this header differs from that of row 1…",
		"key,a\nx,1\na,key\n2,y":         "row 3: this header differs from that of row 1…",
	} {
		got, _ := outcome(content, plainSeries, Options{})
		expect(t, content, got, "file: "+want)
	}
	got, _ := outcome("key,a\nx,"+strings.Repeat("x", 2*maxRowBytes), plainSeries, Options{})
	expect(t, "a long row", got, "file: row 2 is longer than the limit of 4 MiB…")
}

func TestWhatIsPassedOverIsTold(t *testing.T) {
	got, notes := outcome("Title\nkey,Açıklama,\na,1,\nkey,açıklama,\nb,2,lost\nTotal,3,", plainSeries, Options{})
	expect(t, "documents", got, "a {'açiklama':'1'}", "b refused: row 5, column C: has a value, but the column has no name…")
	expect(t, "notes", notes, "the header is row 2…", "rows that repeat the header are passed over: 1", "row 6 holds totals…",
		`column "Açıklama" is the payload's "açiklama"…`)
}

func TestOwnFieldsAndTheSchemasSpelling(t *testing.T) {
	settings := client.Settings{Searchable: []string{"/shopId"}, Schema: []byte(`{"properties": {"açıklama": {}, "buyer": {"$ref": "#/$defs/party"}},
		"allOf": [{"required": ["grandTotal"]}], "$defs": {"party": {"properties": {"taxId": {}, "parent": {"$ref": "#/$defs/party"}}}}}`)}
	got, _ := outcome("Order No;ISSUE DATE;PREFİX;Priority;UUID;correlation_id;payload.priority;AÇIKLAMA;BUYER.TAXID;GRANDTOTAL;SHOPID;a.b;key;skip\n"+
		"7;25.12.2026;ABC;BULK;u;c;high;x;01;1,5;s;flat;k;no", settings, Options{Key: "order_no", Ignore: []string{"SKIP"}})
	expect(t, "document", got,
		"7 2026-12-25 ABC bulk u c {'a.b':'flat','açıklama':'x','buyer':{'taxId':'01'},'grandTotal':'1,5','key':'k','priority':'high','shopId':'s'}")

	got, _ = outcome("key,ID\na,1", client.Settings{Schema: []byte(`{"required": ["id", "Id"]}`)}, Options{})
	expect(t, "two spellings", got, "file: row 1, column ID: could be the schema's id or Id…")
}
