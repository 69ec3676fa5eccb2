package sheet

import (
	"strings"
	"testing"

	. "github.com/gapless/gapless/internal/testenv"
)

func TestNothingIsReadOfAKeyWhoseRowsDisagree(t *testing.T) {
	t.Parallel()
	got, _ := outcome("key,item\n#1,Kettle\n#2,Teapot\n#1,Kettle\n#1,Mug\n#2,Teapot\n#3,Cup\n#3,#REF!\n", plainSeries, Options{})
	expect(t, "documents", got, "#1 refused: row 2: row 5 has the same key…", "#2 {'item':'Teapot'}", "#1 refused: row 4: row 5 has…", "#1 refused: row 5: row 2 has…",
		"#2 {'item':'Teapot'}", "#3 refused: row 7: row 8 has…", "#3 refused: row 8, column item: holds the spreadsheet error…")
}

func TestAnApostropheThatGuardsDigitsIsDroppedButNotFromAKey(t *testing.T) {
	t.Parallel()
	got, _ := outcome("key,code,phone,name\n'007,'06100,'+90 312 000,'t Hooft\n", plainSeries, Options{})
	expect(t, "a JSON series", got, "'007 {'code':'06100','name':''t Hooft','phone':'+90 312 000'}")
	got, _ = outcome("key,customer.address.postal_code,lines.quantity\nA,'06100,'2\n", invoiceSeries, Options{})
	expect(t, "an invoice", got, "A {'customer':{'address':{'postal_code':'06100'}},'lines':[{'quantity':'2'}]}")
}

func TestARowOfSeparatorsIsRefusedBeforeItIsHeld(t *testing.T) {
	content := "key,a\nk," + strings.Repeat(",", 4<<20-10) + "\n"
	AllocatesAtMost(t, 100, func() {
		got, _ := outcome(content, plainSeries, Options{})
		expect(t, "outcome", got, "file: row 2 has over 250000 separators…")
	})
}
