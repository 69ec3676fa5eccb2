package sheet

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/gapless/gapless/internal/ubltr"
)

const (
	invoiceHeader = "key;customer.tax_id;lines.name;lines.unit_price;lines.vat_percent;notes\n"
	invoiceA      = "a {'customer':{'tax_id':'012'},'lines':[{'name':'x','unit_price':'1234.5','vat_percent':'20'},{'name':'y','unit_price':'2','vat_percent':'1'}],'notes':['n']}"
	invoiceB      = "b {'customer':{'tax_id':'9'},'lines':[{'name':'z','unit_price':'3','vat_percent':'0'}]}"
)

func TestCleanAndMessyFilesGiveTheSameInvoices(t *testing.T) {
	for name, content := range map[string]string{
		"repeated":        invoiceHeader + "a;012;x;1234.5;20;n\na;012;y;2;1;n\nb;9;z;3;0;",
		"left blank":      invoiceHeader + "a;012;x;1.234,50;%20;n\na;;y;2,00;1 %;\nb;9;z;3;0;\nToplam;;;1.239,50;;",
		"a row of header": invoiceHeader + "a;012;;;;n\na;;x;1,234.50;20%;\na;;y;2;1;\nb;9;z;3;0;",
		"apart":           invoiceHeader + "a;;x;1234.5;20;\nb;9;z;3;0;\na;012;y;2;1;n",
		"capitals":        "NOTES,LİNES.VAT PERCENT,LINES.UNIT_PRICE,Lines Name,CUSTOMER.TAX_İD,KEY\nn,20,1234.5,x,012,a\n,1,2,y,,a\n,0,3,z,9,b",
	} {
		got, _ := outcome(content, invoiceSeries, Options{})
		expect(t, name, got, invoiceA, invoiceB)
	}
}

func TestOneBadRowRefusesItsWholeInvoice(t *testing.T) {
	for row, want := range map[string]string{
		"a;013;y;2;1;":          "row 4, column customer.tax_id: differs from row 2…",
		"a;4,54054E+09;y;2;1;":  `row 4, column customer.tax_id: "4,54054E+09" is a number that a spreadsheet has shortened…`,
		"a;;y;two;1;":           `row 4, column lines.unit_price: "two" is not a number…`,
		"a;;y;%2;1;":            `row 4, column lines.unit_price: "%2" is in %…`,
		"a;;y;2 €;1;":           `row 4, column lines.unit_price: "2 €" is in EUR, which is not the document's currency…`,
		"a;;y;2":                "row 4: has 4 of the header's 6 cells…",
		"a;012;x;1234,50;%20;n": "row 4: repeats row 2, as if it had been pasted twice…",
	} {
		got, _ := outcome(invoiceHeader+"a;012;x;1234.5;20;n\nb;9;z;3;0;\n"+row, invoiceSeries, Options{})
		expect(t, row, got, "a refused: "+want, invoiceB)
	}
}

func TestALineWithADoubtfulKeyLeavesNoInvoiceShort(t *testing.T) {
	const first = invoiceHeader + "a;012;x;1234.5;20;n\n"
	for _, key := range []string{"", "#REF!", "1.2E+11"} {
		got, _ := outcome(first+key+";;y;2;1;\nb;9;z;3;0;", invoiceSeries, Options{})
		expect(t, key, got, "file: row 3, column key…")
	}
	got, _ := outcome(first+"A;;y;2;1;\nb;9;z;3;0;", invoiceSeries, Options{})
	expect(t, "mistyped", got, "a refused: row 3, column key: this row has a key of its own but no customer…", "A {…", invoiceB)
	got, _ = outcome("lines.name,key\nx,a\ny,z,a", invoiceSeries, Options{})
	expect(t, "slipped", got, "file: row 3: has 3 cells…")
}

func TestFieldsOfEveryKind(t *testing.T) {
	got, _ := outcome("key;type;currency;prices_include_vat;lines.unit_price;lines.withholding.percent;returns.number;returns.date\n"+
		"a;İade;eur;DOĞRU;€5;%90;N1;1.3.2026\na;IADE;;evet;€5;%90;N1;2026-03-01\na;;;;;;N2;2.3.2026", invoiceSeries, Options{})
	expect(t, "invoice", got, "a {'currency':'EUR','lines':[{'unit_price':'5','withholding':{'percent':'90'}},{'unit_price':'5','withholding':{'percent':'90'}}],"+
		"'prices_include_vat':true,'returns':[{'date':'2026-03-01','number':'N1'},{'date':'2026-03-02','number':'N2'}],'type':'IADE'}")

	got, _ = outcome("key;despatch_time;delivery_address.postal_code;delivery_address.country;trailers\na;9:05;06930;;T1\na;;;;T2\nb;;6930;;\nc;;1010;at;", despatchSeries, Options{})
	expect(t, "despatch", got, "a {'delivery_address':{'postal_code':'06930'},'despatch_time':'09:05:00','trailers':['T1','T2']}",
		"b refused: row 4, column delivery_address.postal_code: has lost its leading zero…", "c {'delivery_address':{'country':'AT','postal_code':'1010'}}")

	got, _ = outcome("key;Unit Price\na;1", invoiceSeries, Options{})
	expect(t, "unknown", got, "file: row 1, column Unit Price: is not a field of this series; is it lines.unit_price?")
}

func TestListsAreThoseOfTheSchemas(t *testing.T) {
	for _, name := range []string{"efatura", "earsiv", "irsaliye"} {
		text, _ := ubltr.Schema(name)
		var schema any
		if err := json.Unmarshal(text, &schema); err != nil {
			t.Fatal(err)
		}
		found := 0
		var visit func(name string, node any)
		visit = func(name string, node any) {
			members, _ := node.(map[string]any)
			if members["items"] != nil {
				if found++; !slices.Contains(slices.Concat(lists, innerLists), name) {
					t.Errorf("%s is a list, and rows cannot add to it", name)
				}
			}
			for name, member := range members {
				visit(name, member)
			}
		}
		if visit("", schema); found == 0 {
			t.Errorf("found no list in %s", name)
		}
	}
}

func TestAServersRefusalIsLocated(t *testing.T) {
	table, err := open("key;Issue Date;Customer.Tax_ID;LINES.NAME\na;;;x\nb;;9;z\na;1.2.2026;012;y", Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer table.Close()
	all, _, _ := table.Documents(invoiceSeries)
	a := slices.Collect(all)[0]
	for message, want := range map[string]Refusal{
		"payload/lines/1/name is too long":        {Row: 4, Column: "LINES.NAME"},
		"payload/lines/0/quantity is required":    {Row: 2, Column: "lines.quantity"},
		"payload/customer/tax_id must be a VKN":   {Row: 4, Column: "Customer.Tax_ID"},
		"issue_date 2026-02-01 is too far back":   {Row: 4, Column: "Issue Date"},
		"key was submitted with another payload,": {Row: 2},
	} {
		if row, column := a.Locate(message); row != want.Row || column != want.Column {
			t.Errorf("%s: got row %d, column %q", message, row, column)
		}
	}
}

func TestTheProfileAutoKeepsItsSmallLetters(t *testing.T) {
	got, notes := outcome("key;profile\na;Auto\nb;temelfatura", invoiceSeries, Options{Ignore: []string{"Profil"}})
	expect(t, "documents", got, "a {'profile':'auto'}", "b {'profile':'TEMELFATURA'}")
	expect(t, "notes", notes, `--ignore "Profil" leaves nothing out…`)
}

func TestALineHasListsOfItsOwn(t *testing.T) {
	const content = "key;vat_rounding;discount;payment.due_date;lines.name;lines.taxes.code;lines.taxes.percent;Lines Taxes 2 Code;lines.taxes.2.amount;lines.packages.count\n" +
		"a;Total;1,50;31.1.2027;x;71;%25;0003;2,5;3\na;;;;y;;;8006;1;"
	got, _ := outcome(content, invoiceSeries, Options{})
	expect(t, "invoice", got, "a {'discount':'1.5','lines':[{'name':'x','packages':[{'count':'3'}],'taxes':[{'code':'0071','percent':'25'},{'amount':'2.5','code':'0003'}]},"+
		"{'name':'y','taxes':[{'amount':'1','code':'8006'}]}],'payment':{'due_date':'2027-01-31'},'vat_rounding':'total'}")
}
