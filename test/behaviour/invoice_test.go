package behaviour_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/sandbox/integrator"
	. "github.com/gapless/gapless/internal/testenv"
	"github.com/gapless/gapless/internal/ubltr"
)

func (w *world) example(key, name string) client.Submission {
	return client.Submission{Key: key, Payload: Must(os.ReadFile("../../examples/ubl-tr/" + name + ".json"))(w.t)}
}

func wrapped(key, xml string) client.Submission {
	payload, _ := json.Marshal(map[string]string{"xml": xml}) //nolint:errchkjson // a text always encodes
	return client.Submission{Key: key, Payload: payload}
}

func (w *world) listed(options client.ListOptions) string {
	w.t.Helper()
	var keys []string
	for {
		page := Must(w.List(w.ctx, inv, options))(w.t)
		for _, d := range page.Documents {
			keys = append(keys, d.Key)
		}
		if page.Next == nil {
			return strings.Join(keys, " ")
		}
		options.After = *page.Next
	}
}

func TestEveryKindOfInvoiceReachesBothVendors(t *testing.T) {
	withBothVendors(t, func(t *testing.T, w *world, v *vendor) {
		hook := w.withWebhooks("")[0]
		settings := turkishSettings("vendor")
		w.start(settings)
		refused(t, w.refusal(w.example("ihracat", "ihracat")), client.CodeInvalid, "ubl_tr.export_prefixes")
		settings.UBLTR.ExportPrefixes, settings.UBLTR.InternetPrefixes = []string{"IHR"}, []string{"NET"}
		w.put(inv, settings)
		var prefixes []string
		for _, name := range []string{"otv", "konaklama", "kira", "ihracat", "kamu", "earsiv-internet", "iade"} {
			prefixes = append(prefixes, w.issue(w.example(name, name))[:3])
		}
		Equal(t, "prefixes", strings.Join(prefixes, " "), "ABC EAR ABC IHR ABC NET ABC")
		ledger := Must(v.Ledger(w.ctx))(t)
		Equal(t, "the export's mailbox, and the internet sale's kind", []any{ledger[3].Alias, ledger[5].Kind}, []any{"urn:mail:ihracatpk@gtb.gov.tr", ubltr.Internet})

		Equal(t, "taxes", w.get("otv").Totals.Taxes.Get(), []client.Tax{{Code: "0071", Name: "ÖTV 1. Liste", Amount: "1842.62"}})
		var table bytes.Buffer
		Check(t, w.ExportDocuments(w.ctx, inv, "csv", "", "", &table))
		Contains(t, table.String(), ",1842.62,,,0071=1842.62", ",,8000.00,,0003=8000.00", "DE123456789,Käufer GmbH")
		w.awaitDelivered("hook0")
		Contains(t, fmt.Sprint(hook.Heard()), `"other_taxes":"1842.62"`, `"deductions":"8000.00"`)
		Contains(t, string(Must(w.HTML(w.ctx, inv, "konaklama"))(t)), "EAR2026000000001", "Konaklama Vergisi")
		Contains(t, string(Must(w.SignedXML(w.ctx, inv, "ihracat"))(t)), "IHR2026000000001", "SignatureValue")
		draft := client.Rendering{Payload: w.example("", "kira").Payload, Number: "ABC2026000000077", HTML: true}
		Contains(t, string(Must(w.Render(w.ctx, inv, draft))(t)), "TASLAK", "İşyeri kirası")

		w.advance(24 * time.Hour)
		w.issue(invoice("later", person))
		w.awaitDelivery("konaklama", "reported")
		for want, options := range map[string]client.ListOptions{
			"later iade earsiv-internet kamu ihracat kira konaklama otv": {Newest: true},
			"later konaklama": {Kind: "earsiv", Newest: true},
			"iade":            {Type: "iade"},
			"later":           {From: "2026-06-16"},
			"konaklama":       {To: "2026-06-15", Kind: "earsiv", Delivery: "reported", ByNumber: true},
			"":                {From: "2027-01-01"},
		} {
			options.Limit = 1
			Equal(t, fmt.Sprint(options), w.listed(options), want)
		}
		refused(t, errOf(w.List(w.ctx, inv, client.ListOptions{From: "15.06.2026"})), client.CodeInvalid, "YYYY-MM-DD")
	})
}

func TestAShopAsksAboutARecipient(t *testing.T) {
	withBothVendors(t, func(t *testing.T, w *world, v *vendor) {
		w.start(turkishSettings("vendor"))
		found := Must(w.Recipient(w.ctx, inv, company))(t)
		Equal(t, "a company", []any{found.Registered, found.Kind, found.Aliases[0]}, []any{true, "efatura", "urn:mail:defaultpk@" + company + ".example"})
		Equal(t, "a person", *Must(w.Recipient(w.ctx, inv, person))(t), client.Recipient{TaxID: person, Kind: "earsiv"})
		refused(t, errOf(w.Recipient(w.ctx, inv, "4540536921")), client.CodeInvalid, "check digits")
		v.down.Store(true)
		refused(t, errOf(w.Recipient(w.ctx, inv, "9876543217")), client.CodeUnavailable)
	})
}

func TestAnUnknownCodeReachesAPerson(t *testing.T) {
	withBothVendors(t, func(t *testing.T, w *world, _ *vendor) {
		w.start(turkishSettings("vendor"))
		w.submit(invoice("a", company, `"notes": ["sandbox: code 2555"]`))
		Contains(t, w.awaitHeld("a", "exhausted").Error.Message, "unknown code 2555", `the document has the note "sandbox: code 2555"`)
		Equal(t, "attempts", w.get("a").Attempts, 3)
	})
}

func TestFailedSigningAwaitsAPersonAtOnce(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.withVendor(integrator.Izibiz)
		w.start(turkishSettings("vendor"))
		w.submit(invoice("a", company, `"notes": ["sandbox: signing fails"]`), invoice("b", company))
		w.awaitCount(client.Issued, 2)
		w.advance(time.Minute)
		Equal(t, "code", w.awaitDelivery("a", "failed").Delivery.Code, "106")
		w.awaitDelivery("b", "at_buyer")
	})
}

func TestAFailedDeliveryIsNotAcknowledgedDuringItsRevocation(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.withVendor(integrator.Nilvera)
		w.start(turkishSettings("vendor"))
		w.issue(invoice("lost", person, `"notes": ["sandbox: undeliverable"]`))
		w.advance(time.Minute)
		w.awaitDelivery("lost", "failed")
		w.pause()
		Must(w.Revoke(w.ctx, inv, "lost", "it never arrived"))(t)
		refused(t, errOf(w.Acknowledge(w.ctx, inv, "lost", "too soon")), client.CodeWrongStatus, "is being revoked")
	})
}

func TestReadyXMLIsWarnedOfSearchedAndDated(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		settings := turkishSettings("remote")
		settings.Searchable = []string{"/customer/tax_id"}
		w.start(settings)
		dated := func(key, date string) client.Submission {
			rendering := client.Rendering{Payload: invoice("", company, `"profile": "TEMELFATURA"`).Payload, Number: "ABC2026000000077", IssueDate: date}
			return wrapped(key, strings.Replace(string(Must(w.Render(w.ctx, inv, rendering))(t)), "99.99</cbc:PayableAmount>", "5.00</cbc:PayableAmount>", 1))
		}
		settings.UBLTR.KeepXMLDate = true
		w.put(inv, settings)
		w.pause()
		kept := dated("kept", "2026-06-12")
		w.submit(kept)
		Equal(t, "the XML's date", w.get("kept").IssueDate, "2026-06-12")
		Must(w.Amend(w.ctx, inv, "kept", client.Amendment{Payload: dated("", "2026-06-13").Payload}))(t)
		w.resume()
		Equal(t, "the amended XML's date", w.await("kept", client.Issued).IssueDate, "2026-06-13")
		other := dated("other", "2026-06-14")
		other.IssueDate = "2026-06-15"
		refused(t, w.refusal(other), client.CodeInvalid, "the XML is dated 2026-06-14")
		refused(t, w.refusal(dated("old", "2026-05-01")), client.CodeInvalid, "backdate_days")

		settings.UBLTR.KeepXMLDate = false
		w.put(inv, settings)
		Equal(t, "a repeat under other settings", w.issue(kept), "ABC2026000000001")
		w.issue(dated("replaced", "2026-06-14"))
		Contains(t, fmt.Sprint(w.get("replaced").Warnings.Get()), "date_replaced", "states 5.00 as payable")
		Contains(t, fmt.Sprint(Must(w.History(w.ctx, inv, "replaced"))(t)), "came dated 2026-06-14, and is sent dated 2026-06-15")
		Equal(t, "found by their buyer", len(Must(w.Search(w.ctx, inv, "/customer/tax_id", company, client.Page{}))(t).Documents), 2)
		Equal(t, "audit", Must(w.Audit(w.ctx, inv, client.AuditOptions{Payloads: true}))(t).Problems, nil)
	})
}
