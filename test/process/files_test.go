package process_test

import (
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

const turkishSeries = `
series:
  invoices: &turkish
    format: "{prefix}{yyyy}{n:9}"
    prefixes: [ABC]
    reset: yearly
    timezone: Europe/Istanbul
    encoding: ubl-tr
    ubl_tr:
      supplier: &supplier {tax_id: "1234567890", name: Örnek A.Ş., tax_office: Kadıköy, address: {district: Kadıköy, city: İstanbul}}
      earsiv_prefixes: [EAR]
  despatches:
    <<: *turkish
    prefixes: [IRS]
    ubl_tr: {document: despatch, supplier: *supplier}
`

func (s *shell) writeWorkbook(name string, rows ...[]any) {
	s.t.Helper()
	book := excelize.NewFile()
	defer book.Close()
	for i, row := range rows {
		Check(s.t, book.SetSheetRow("Sheet1", fmt.Sprint("A", i+1), &row))
	}
	Check(s.t, book.SaveAs(filepath.Join(s.folder, name)))
}

func TestTheTemplatesAreIssued(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	sh.write("gapless.yaml", turkishSeries)
	for _, name := range []string{"invoices.csv", "despatch-notes.csv"} {
		sh.write(name, string(Must(os.ReadFile("../../examples/"+name))(t)))
	}
	stdout, _ := sh.run(0, "issue", "invoices.csv", "--series", "invoices", "--json")
	Contains(t, stdout, `"payable":"14974.20"`, `"payable":"437.84"`, `"number":"ABC`, `"number":"EAR`)
	sh.says(0, "issue despatch-notes.csv --series despatches", "1 new document", "IRS")
}

func TestOneInvoiceFromAnyFile(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	sh.write("gapless.yaml", turkishSeries)
	const header = "key,profile,customer.tax_id,customer.name,customer.address.district,customer.address.city,order.number,order.date," +
		"lines.name,lines.quantity,lines.unit_price,lines.vat_percent"
	const invoice = "TEMELFATURA,4540536920,Alıcı,Çankaya,Ankara,S-1,2025-02-01,"
	sh.write("clean.csv", header+"\na,"+invoice+"Çay,1000,1234.50,20\na,"+invoice+"Şeker,1,2,10\nb,"+invoice+"Çay,1,2,20\nb,"+invoice+"Un,0,2,20\n")
	stdout, stderr := sh.run(1, "issue", "clean.csv", "--series", "invoices", "--json")
	Contains(t, stdout, `"payable":"1481402.20"`, `{"line":5,"column":"lines.quantity","key":"b"`)
	Contains(t, stderr, `clean.csv: row 5, column lines.quantity: key "b": refused: payload/lines/1/quantity`, "1 new document", "1 document refused")

	messy := "Aralık satışları\r\n\r\n" + strings.ReplaceAll(strings.ToUpper(header), ",", " ;") +
		"\r\na;TEMELFATURA;4540536920;Alıcı;Çankaya;Ankara;S-1;1.2.2025;Çay;1.000;1.234,5;%20\r\na;;;;;;;;Şeker;1;2,00;%10\r\nTOPLAM;;;;;;;;;1.001;;\r\n"
	sh.write("messy.csv", Must(charmap.Windows1254.NewEncoder().String(messy))(t))
	sh.says(1, "issue messy.csv --series invoices", "messy.csv: row 1: the text is not UTF-8", "--encoding windows-1254")
	sh.says(0, "issue messy.csv --series invoices --encoding windows-1254", "1 document issued before", "row 6 holds totals")

	sh.stdin = Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(messy, ";", "\t")))(t)
	sh.says(0, "issue - --series invoices", "1 document issued before")

	var names []any
	for name := range strings.SplitSeq(header, ",") {
		names = append(names, name)
	}
	sh.writeWorkbook("book.xlsx", names,
		[]any{"a", "TEMELFATURA", 4540536920, "Alıcı", "Çankaya", "Ankara", "S-1", time.Date(2025, 2, 1, 0, 0, 0, 0, time.UTC), "Çay", 1000, 1234.5, 20},
		[]any{"a", nil, nil, nil, nil, nil, nil, nil, "Şeker", 1, 2, 10})
	sh.says(0, "issue book.xlsx --series invoices", "1 document issued before")
	sh.says(2, "issue book.xlsx --series invoices --sheet Ocak", `no sheet "Ocak"`)
}

func TestADryRunFindsWhatTheRealOneWould(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	sh.write("old.csv", "key,n\nold,1\n")
	sh.run(0, "issue", "old.csv")
	const uuid = `"uuid":"6f1c1f0e-8a55-4c1b-9d53-0a1b2c3d4e51"`
	lines := []string{`{"key":"old","payload":{"n":"1"}}`, `{"key":"a","payload":{"x":1,"y":2}}`, `{"key":"b","payload":{},` + uuid + `}`}
	// The server sees the duplicates in another batch than their originals.
	lines = append(lines, slices.Repeat(lines[:1], client.MaxBatchDocuments)...)
	lines = append(lines, `{"key":"a","payload":{"y":2,"x":1}}`, `{"key":"a","payload":{}}`, `{"key":"c","payload":{},`+uuid+`}`, `{"key":"old","payload":{}}`)
	sh.write("new.jsonl", strings.Join(lines, "\n"))

	want := []string{"line 1005 key_taken", "line 1006 invalid", "line 1007 key_taken"}
	stdout, stderr := sh.run(1, "issue", "new.jsonl", "--dry-run", "--json")
	Equal(t, "refusals", outcomes(t, stdout)[1004:], want)
	Contains(t, stdout, `{"key":"a","line":2,"outcome":"new"}`, `{"key":"a","line":1004,"outcome":"repeat"}`)
	Contains(t, stderr, "2 new documents", "1002 repeats", "3 lines refused")
	sh.says(1, "get a", "no document")

	stdout, _ = sh.run(1, "issue", "new.jsonl", "--json")
	Equal(t, "the real run", outcomes(t, stdout)[1003:], append([]string{"a=2"}, want...))
}

func TestAnInterruptedFileResumes(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	sh.write("part.csv", "key,n\na,1\nb,2\n")
	sh.write("whole.csv", "key,n\na,1\nb,2\nc,3\n")
	// This leaves what an interruption does: some documents stored, and none issued.
	sh.run(0, "series", "pause", "default", "--reason", "test")
	sh.says(1, "issue part.csv", "2 queued")
	sh.run(0, "series", "resume", "default")
	stdout, _ := sh.run(0, "issue", "whole.csv", "--json")
	Equal(t, "outcomes", outcomes(t, stdout), []string{"a=1", "b=2", "c=3"})
}

func TestAFormulaStaysTextInEveryExport(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	sh.write("gapless.yaml", turkishSeries)
	const key, buyer, reason = "=1+1", "=SUM(A1:A9)", "=2+2"
	sh.write("in.csv", strings.NewReplacer("sample-1", key, "Alıcı Ltd.", buyer).Replace(string(Must(os.ReadFile("../../examples/invoices.csv"))(t))))
	sh.run(0, "issue", "in.csv", "--series", "invoices")
	sh.run(0, "revoke", key, "--series", "invoices", "--reason", reason)
	for export, texts := range map[string][]string{"export": {key, reason}, "export --documents": {key, buyer}} {
		stdout, _ := sh.run(0, strings.Fields(export+" --series invoices --format csv")...)
		cells := slices.Concat(Must(csv.NewReader(strings.NewReader(stdout)).ReadAll())(t)...)
		stdout, _ = sh.run(0, strings.Fields(export+" --series invoices --format xlsx")...)
		book := Must(excelize.OpenReader(strings.NewReader(stdout)))(t)
		sheet := book.GetSheetName(0)
		for _, text := range texts {
			Equal(t, export+" to CSV: "+text+" guarded, bare", []bool{slices.Contains(cells, "'"+text), slices.Contains(cells, text)}, []bool{true, false})
			places := Must(book.SearchSheet(sheet, text))(t)
			Equal(t, export+" to XLSX has "+text, len(places) > 0, true)
			for _, place := range places {
				Equal(t, "type and formula of "+place, []any{Must(book.GetCellType(sheet, place))(t), Must(book.GetCellFormula(sheet, place))(t)},
					[]any{excelize.CellTypeInlineString, ""})
			}
		}
		Check(t, book.Close())
	}
}
