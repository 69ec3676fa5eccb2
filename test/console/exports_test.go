package console_test

import (
	"archive/zip"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

func TestAnAuditorExportsAMonth(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "").withInvoices()
	w.invoice("mayıs", "2026-05-30", company)
	w.invoice("haziran", "2026-06-02", company)
	lastMonth := func(token string) *tab {
		b := newTab(t, w.url)
		b.signIn(token)
		b.open(faturalarPage + "/exports")
		b.follow(`.choices [href*="from=2026-05-01"]`)
		return b
	}
	const period = "-2026-05-01-to-2026-05-31."

	b := lastMonth(w.token("auditor", nil, client.ScopeRead).Secret)
	for _, name := range []string{"documents.csv", "documents.jsonl", "register.csv", "register.jsonl"} {
		got := b.download(`[value="` + name + `"]`)
		Equal(t, name, []any{got.name, strings.Contains(got.content, "mayıs"), strings.Contains(got.content, "haziran"), strings.Contains(got.content, "Alıcı") || strings.Contains(got.content, company)},
			[]any{"faturalar-" + strings.Replace(name, ".", period, 1), true, false, false})
	}
	for _, sheet := range [][3]string{{"documents", "Documents", "B2"}, {"register", "Register", "G2"}} {
		book := Must(excelize.OpenReader(strings.NewReader(b.download(`[value="` + sheet[0] + `.xlsx"]`).content)))(t)
		style := Must(book.GetStyle(Must(book.GetCellStyle(sheet[1], sheet[2]))(t)))(t)
		Equal(t, "30 May as a workbook's date", []any{Must(book.GetCellValue(sheet[1], sheet[2], excelize.Options{RawCellValue: true}))(t), style.NumFmt}, []any{"46172", 14})
	}

	b = lastMonth(Token)
	Contains(t, b.download(`[value="documents.csv"]`).content, "\uFEFFnumber,issue_date,", "Alıcı Ltd.,TRY,12300.00,")
	bundle := b.download(`[value="bundle.zip"]`)
	Equal(t, "the bundle, with four files of its own and two of the document's", []any{bundle.name, len(Must(zip.NewReader(strings.NewReader(bundle.content), int64(len(bundle.content))))(t).File)},
		[]any{"faturalar-bundle" + period + "zip", 6})
	b.follow(`[name=language]`)
	Contains(t, b.download(`[value="documents.csv"]`).content, "\uFEFFnumber;issue_date;", "Alıcı Ltd.;TRY;12300,00;")

	b.fill("from", "2026-06-01")
	Equal(t, "dates the wrong way round", b.follow(`[value="register.xlsx"]`), 422)
	Equal(t, "the form", b.text("#refusal, [name=from], [name=to]"), "Başlangıç tarihi bitiş tarihinden sonra. Birini değiştirin.|2026-06-01|2026-05-31")
}
