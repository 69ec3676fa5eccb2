package integrator

import (
	"archive/zip"
	"bytes"
	"encoding/base64"
	"testing"
)

// What unpack lets through is sliced without further checks.
func FuzzUnpack(f *testing.F) {
	invoice := []byte(`<Invoice><ProfileID>EARSIVFATURA</ProfileID><ID>ABC2026000000001</ID><UUID>abcdef00-0000-4000-8000-000000000001</UUID>
<IssueDate>2026-03-05</IssueDate><Note>sandbox: reject</Note><AccountingCustomerParty><Party><PartyIdentification>
<ID schemeID="TCKN">10000000146</ID></PartyIdentification></Party></AccountingCustomerParty></Invoice>`)
	var zipped bytes.Buffer
	archive := zip.NewWriter(&zipped)
	file, _ := archive.Create("a.xml")
	_, _ = file.Write(invoice)
	_ = archive.Close()
	f.Add(invoice, false)
	f.Add(zipped.Bytes(), true)
	f.Fuzz(func(t *testing.T, content []byte, zipped bool) {
		sent, problem := unpack(base64.StdEncoding.EncodeToString(content), zipped)
		if problem == nil && (len(sent.Number) != 16 || len(sent.UUID) != 36 || len(sent.IssueDate) != 10) {
			t.Fatalf("let through %q, %q and %q", sent.Number, sent.UUID, sent.IssueDate)
		}
	})
}
