package console_test

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/gapless/gapless/client"
	simulated "github.com/gapless/gapless/internal/sandbox"
	"github.com/gapless/gapless/internal/sandbox/integrator"
	. "github.com/gapless/gapless/internal/testenv"
)

const (
	faturalar     = "faturalar"
	faturalarPage = "/console/series/faturalar"
	// At the simulated integrator a company takes e-Fatura, and a person does not.
	company = "4540536920"
	person  = "10000000146"
	// refusedNote makes it reject an invoice.
	refusedNote = `"notes": ["sandbox: reject"]`
	aReturn     = `"type": "IADE", "profile": "TEMELFATURA", "returns": [{"number": "XYZ2026000000412", "date": "2026-03-02"}]`
)

// withInvoices adds a Turkish series at a simulated integrator.
func (w *world) withInvoices() *world {
	w.t.Helper()
	vendor := Must(integrator.Open(w.ctx, integrator.Nilvera, filepath.Join(w.t.TempDir(), "vendor.db"), simulated.Faults{}))(w.t)
	w.t.Cleanup(func() { _ = vendor.Close() })
	vendor.SetClock(w.now)
	w.vendor.Store(vendor)
	Must(w.PutSeries(w.ctx, faturalar, client.Settings{
		Target: "vendor", Format: "{prefix}{yyyy}{n:9}", Prefixes: []string{"ABC"}, Reset: "yearly", Timezone: "Europe/Istanbul", BackdateDays: 30,
		Searchable: []string{"/customer/tax_id"}, Encoding: "ubl-tr", UBLTR: &client.UBLTR{
			Supplier:         client.Party{TaxID: "1234567890", Name: "Örnek A.Ş.", TaxOffice: "Kadıköy", Address: client.Address{District: "Kadıköy", City: "İstanbul"}},
			EArchivePrefixes: []string{"EAR"},
		},
	}))(w.t)
	return w
}

// invoice waits for its verdict. Its letters are escaped, as PHP writes them.
func (w *world) invoice(key, date, taxID string, members ...string) {
	w.t.Helper()
	names := `"name": "Al\u0131c\u0131 Ltd."`
	if taxID == person {
		names = `"first_name": "I\u015f\u0131l", "family_name": "Öz"`
	}
	payload := fmt.Appendf(nil, `{%s "customer": {"tax_id": %q, %s, "address": {"district": "Çankaya", "city": "Ankara"}}, "lines": [
		{"name": "Dan\u0131\u015fmanl\u0131k", "quantity": 5, "unit": "HUR", "unit_price": "2400.00", "vat_percent": 20},
		{"name": "Çay", "quantity": 1.50, "unit": "KGM", "unit_price": "200.00", "vat_percent": 1}]}`, strings.Join(append(members, ""), ","), taxID, names)
	_, _, err := w.Submit(w.ctx, faturalar, client.Submission{Key: key, IssueDate: date, Payload: payload}, 0)
	Check(w.t, err)
	Eventually(w.t, key+" has a verdict", func() bool {
		d := Must(w.Get(w.ctx, faturalar, key, client.MaxWait))(w.t)
		return d.Status == client.Issued || d.Status == client.Held
	})
}
