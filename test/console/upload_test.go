package console_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/xuri/excelize/v2"
	"golang.org/x/text/encoding/charmap"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

const spreadsheet = `key;customer.tax_id;customer.name;customer.address.district;customer.address.city;lines.name;lines.quantity;lines.unit_price;lines.vat_percent;notes
h-1;4540536920;Alıcı Ltd.;Çankaya;Ankara;Danışmanlık;5;2.400,00;20;
h-1;;;;;Kâğıt;3;164,50;20;
h-2;4540536921;Işık A.Ş.;Nilüfer;Bursa;Çay;1;10,00;1;
h-3;4540536920;Alıcı Ltd.;Çankaya;Ankara;Şeker;1;10,00;1;sandbox: reject
h-4;4540536920;Alıcı Ltd.;Çankaya;Ankara;Tuz;iki;10,00;1;
`

func (b *tab) upload(name, content string) int64 {
	b.t.Helper()
	path := filepath.Join(b.t.TempDir(), name)
	Check(b.t, os.WriteFile(path, []byte(content), 0o600))
	b.do(chromedp.SetUploadFiles(chromedp.CSS("[name=file]"), []string{path}))
	return b.follow("#submit")
}

func TestAClerkUploadsASpreadsheet(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "").withInvoices()
	b := newTab(t, w.url)
	b.signIn(w.token("zeynep", nil, client.ScopeRead, client.ScopeSubmit).Secret)
	b.open(faturalarPage + "/upload")
	fromWindows := Must(charmap.Windows1254.NewEncoder().String(spreadsheet))(t)
	Equal(t, "a file that is not UTF-8", b.upload("haziran.csv", fromWindows), 422)
	Equal(t, "the advice", b.text("#refusal > *"), "The file's letters cannot be read. Choose its encoding under “Options”, or save it as XLSX.|row 2: the text is not UTF-8")
	b.fill("encoding", "windows-1254")
	b.upload("haziran.csv", fromWindows)
	Equal(t, "the dry run", b.text("tbody th, tbody .pill, tbody small"), "h-1|New|h-2|customer.tax_id|Refused|h-3|New|h-4|lines.quantity|Refused")
	Contains(t, b.text("tbody tr:first-child"), "14,992.20 TRY")
	Equal(t, "what it has stored", len(Must(w.List(w.ctx, faturalar, client.ListOptions{}))(t).Documents), 0)
	address := b.eval("location.pathname + location.search")
	Contains(t, w.signedIn(Token).get(address).body, "This upload is no longer kept.")

	Must(w.Pause(w.ctx, faturalar, ""))(t)
	Equal(t, "the button", b.eval("document.querySelector('#submit').textContent"), "Confirm 2 documents")
	b.follow("#submit")
	Contains(t, b.text("#summary"), "0 of 2 have an outcome")
	Must(w.Resume(w.ctx, faturalar))(t)
	b.waitFor("#summary:not([data-refresh])")
	Contains(t, b.text("#summary"), "The upload has finished", "2 of 2")
	results := b.download(`a[href*="format=csv"]`)
	Equal(t, "the file's name", results.name, "haziran-results.csv")
	Contains(t, results.content, "2,h-1,issued,ABC2026000000001,2026-06-15,", "4,h-2,refused,,,", "5,h-3,held,,,", "6,h-4,refused")
	book := Must(excelize.OpenReader(strings.NewReader(b.download(`a[href*="format=xlsx"]`).content)))(t)
	Equal(t, "the number in the workbook", Must(book.GetCellValue("Results", "D2"))(t), "ABC2026000000001")
	Contains(t, string(Must(w.Payload(w.ctx, faturalar, "h-1"))(t)), "Danışmanlık")

	b.open(faturalarPage + "/upload")
	b.upload("haziran.csv", strings.Replace(spreadsheet, "iki", "2", 1))
	Equal(t, "the mended file", b.text("tbody .pill"), "Already there|Refused|Already there|New")
	Equal(t, "a reader's upload", w.signedIn(w.token("auditor", nil, client.ScopeRead).Secret).get(faturalarPage+"/upload").status, 403)
}

func TestAWorkbookOfSeveralBatchesIsIssuedInOrder(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	b := newTab(t, w.url)
	book := excelize.NewFile()
	Check(t, book.SetSheetRow("Sheet1", "A1", &[]string{"Sipariş", "buyer"}))
	for i := range 1100 {
		Check(t, book.SetSheetRow("Sheet1", fmt.Sprint("A", i+2), &[]string{fmt.Sprint("o-", i+1), "Ada"}))
	}
	content := Must(book.WriteToBuffer())(t).String()
	b.signIn(Token)
	b.open("/console/series/receipts/upload")
	for file, advice := range map[string]string{content: "The column of keys was not found.", "key,buyer\n": "no row below its header", "\xd0\xcf\x11\xe0": "an old XLS workbook", "PK\x03\x04": "cannot be read"} {
		b.upload("orders.xlsx", file)
		Contains(t, b.text("#refusal"), advice)
		Equal(t, "a flag in "+b.text("#refusal"), strings.Contains(b.text("#refusal"), "--"), false)
	}
	b.fill("key", "Sipariş")
	b.upload("orders.xlsx", content)
	b.follow("[rel=next]")
	Equal(t, "the second page", b.text("tbody tr:first-child th"), "o-101")
	b.follow("#submit")
	b.waitFor("#summary:not([data-refresh])")
	Contains(t, b.download(`a[href*="format=csv"]`).content, "\n2,o-1,issued,R2026-1,", "\n1101,o-1100,issued,R2026-1100,")
}
