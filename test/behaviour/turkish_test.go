package behaviour_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/sandbox"
	"github.com/gapless/gapless/internal/sandbox/integrator"
	. "github.com/gapless/gapless/internal/testenv"
	"github.com/gapless/gapless/internal/ubltr"
)

// At the simulators a company is an e-Fatura user, and a person is not.
const (
	company = "4540536920"
	person  = "10000000146"
)

func turkishSettings(target string) client.Settings {
	return client.Settings{
		Target: target, Format: "{prefix}{yyyy}{n:9}", Prefixes: []string{"ABC"}, Reset: "yearly", Timezone: "Europe/Istanbul", BackdateDays: 7,
		Encoding: "ubl-tr", UBLTR: &client.UBLTR{
			Supplier:         client.Party{TaxID: "1234567890", Name: "Örnek A.Ş.", TaxOffice: "Kadıköy", Address: client.Address{District: "Kadıköy", City: "İstanbul"}},
			EArchivePrefixes: []string{"EAR"},
		},
	}
}

func invoice(key, taxID string, members ...string) client.Submission {
	names := `"name": "Çağ <&> Ltd."`
	if len(taxID) == 11 {
		names = `"first_name": "Işıl", "family_name": "Öz"`
	}
	return client.Submission{Key: key, Payload: fmt.Appendf(nil,
		`{%s "prices_include_vat": true, "customer": {"tax_id": %q, %s, "address": {"district": "Çankaya", "city": "Ankara"}},
		"lines": [{"name": "Çay", "quantity": 1, "unit_price": "99.99", "vat_percent": 20}]}`, strings.Join(append(members, ""), ","), taxID, names)}
}

// vendor is a simulated integrator behind the target "vendor".
type vendor struct {
	*integrator.Simulator
	down            atomic.Bool
	recipientChecks atomic.Int64
}

func (w *world) withVendor(kind string) *vendor {
	v := &vendor{Simulator: Must(integrator.Open(w.ctx, kind, filepath.Join(w.folder, "vendor.db"), sandbox.Faults{}))(w.t)}
	v.SetClock(w.now)
	server := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, r *http.Request) {
		if v.down.Load() {
			response.WriteHeader(http.StatusBadGateway)
			return
		}
		if strings.Contains(r.URL.Path, "GlobalCompany") {
			v.recipientChecks.Add(1)
		}
		v.ServeHTTP(response, r)
	}))
	w.t.Cleanup(func() { server.Close(); _ = v.Close() })
	account := map[string]string{integrator.Nilvera: "api_key: k", integrator.Izibiz: "username: u, password: p"}[kind]
	w.settings += fmt.Sprintf("\ntargets: {vendor: {kind: %s, url: %q, %s, timeout: 3m, settle: 1h, poll: 20ms, retry: {min: 10ms, max: 100ms}}}\n", kind, server.URL, account)
	return v
}

// withBothVendors gives each vendor one of the databases.
func withBothVendors(t *testing.T, test func(*testing.T, *world, *vendor)) {
	t.Helper()
	onBoth(t, func(t *testing.T, w *world) {
		test(t, w, w.withVendor(map[bool]string{true: integrator.Nilvera, false: integrator.Izibiz}[w.databaseURL == ""]))
	})
}

func (w *world) awaitDelivery(key, stage string) *client.Document {
	w.t.Helper()
	Eventually(w.t, key+" is "+stage, func() bool {
		way := w.get(key).Delivery
		return way != nil && way.Stage == stage && way.Final
	})
	return w.get(key)
}

func TestRecipientCheckPicksKindPrefixAndAlias(t *testing.T) {
	withBothVendors(t, func(t *testing.T, w *world, v *vendor) {
		w.start(turkishSettings("vendor"))
		v.down.Store(true)
		w.submit(invoice("company", company), invoice("person", person), invoice("again", company), invoice("wrong", person, `"profile": "TICARIFATURA"`))
		Equal(t, "meanwhile", *w.awaitBlocked("company", "recipient check fails").Totals, client.Totals{Net: "83.33", VAT: "16.66", Withholding: "0.00", Payable: "99.99"})
		v.down.Store(false)
		Contains(t, w.await("wrong", client.Failed).Error.Message, "payload/profile", "not registered")
		w.awaitCount(client.Issued, 3)
		Equal(t, "counters", w.audit(), "ABC2026 1..2 issued=2; EAR2026 1..1 issued=1")
		checks := v.recipientChecks.Load()
		w.issue(invoice("cached", company))
		Equal(t, "further checks", v.recipientChecks.Load(), checks)
		Equal(t, "the anonymous consumer", w.issue(invoice("anonymous", "11111111111")), "EAR2026000000002")
		foreign := invoice("foreign", "2222222222", `"currency": "EUR", "exchange_rate": "48.1234"`)
		foreign.Payload = bytes.Replace(foreign.Payload, []byte(`"Ankara"`), []byte(`"Köln", "country": "DE"`), 1)
		Equal(t, "a foreign buyer", w.issue(foreign), "EAR2026000000003")
		misplaced := invoice("misplaced", company)
		misplaced.Prefix = "EAR"
		w.submit(misplaced)
		Contains(t, w.await("misplaced", client.Failed).Error.Message, "kind efatura", "amend its prefix")
		Must(w.Amend(w.ctx, inv, "misplaced", client.Amendment{Prefix: new("")}))(t)
		Equal(t, "its number", w.await("misplaced", client.Issued).Number, "ABC2026000000004")

		for _, sent := range Must(v.Ledger(w.ctx))(t) {
			d := Must(w.Number(w.ctx, inv, sent.Number))(t).Document
			Equal(t, "kind and alias of "+d.Key, []any{d.Kind, sent.Alias != ""}, []any{sent.Kind, sent.Kind == ubltr.EInvoice})
			Equal(t, "XML", string(Must(w.XML(w.ctx, inv, d.Key))(t)), string(sent.XML))
		}
		Contains(t, string(Must(w.XML(w.ctx, inv, "company"))(t)), "Çağ &lt;&amp;&gt; Ltd.", "<cbc:IssueDate>2026-06-15<", "<cbc:IssueTime>12:0", w.get("company").UUID)
		Contains(t, string(Must(w.PDF(w.ctx, inv, "person"))(t)), "%PDF-")
		w.agreesWithTarget()

		var table bytes.Buffer
		Check(t, w.ExportDocuments(w.ctx, inv, "csv", "2026-06-15", "2026-06-15", &table))
		Contains(t, table.String(), "EAR2026000000001,2026-06-15,issued,earsiv,EARSIVFATURA,SATIS,10000000146,Işıl Öz,TRY,83.33,16.66,0.00,99.99,,", "EUR,83.33,16.66,0.00,99.99,48.1234,")
		table.Reset()
		Check(t, w.ExportDocuments(w.ctx, inv, "jsonl", "2026-06-16", "", &table))
		Equal(t, "later documents", table.String(), "")
	})
}

func TestDeliveryIsTrackedAndAFailureAwaitsAPerson(t *testing.T) {
	withBothVendors(t, func(t *testing.T, w *world, _ *vendor) {
		hook := w.withWebhooks("")[0]
		w.start(turkishSettings("vendor"))
		w.submit(invoice("sound", company), invoice("lost", company, `"notes": ["sandbox: undeliverable"]`),
			invoice("unwanted", company, `"profile": "TICARIFATURA"`, `"notes": ["sandbox: buyer rejects"]`), invoice("returned", person))
		w.awaitCount(client.Issued, 4)
		Must(w.Revoke(w.ctx, inv, "returned", "returned"))(t)
		w.await("returned", client.Revoked)
		w.advance(time.Minute)
		w.awaitDelivery("sound", "at_buyer")
		w.awaitDelivery("unwanted", "rejected")
		Equal(t, "the buyer's rejection", w.awaitAttention(client.AttentionBuyerRejected).Key, "unwanted")
		Must(w.Acknowledge(w.ctx, inv, "unwanted", "a new one is on its way"))(t)
		Equal(t, "status", w.awaitDelivery("lost", "failed").Status, client.Issued)
		awaited := Must(w.List(w.ctx, inv, client.ListOptions{Undelivered: true}))(t).Documents
		Equal(t, "awaited", []any{len(awaited), awaited[0].Key, w.series().Undelivered}, []any{1, "lost", 1})
		Equal(t, "attention", w.attention(), []string{"undelivered lost ABC2026000000002 [acknowledge]"})
		refused(t, errOf(w.Acknowledge(w.ctx, inv, "sound", "why")), client.CodeWrongStatus)
		Must(w.Acknowledge(w.ctx, inv, "lost", "sent again from the portal"))(t)
		Equal(t, "its entries", slices.DeleteFunc(w.register(), func(entry string) bool { return !strings.HasSuffix(entry, " lost") }),
			[]string{"issued ABC2026000000002 lost", "undelivered ABC2026000000002 lost", "acknowledged ABC2026000000002 lost"})
		Equal(t, "afterwards", []any{w.series().Undelivered, w.audit()}, []any{0, "ABC2026 1..3 issued=3; EAR2026 1..1 issued=1"})

		refused(t, errOf(w.Revoke(w.ctx, inv, "sound", "it cannot be")), client.CodeWrongStatus, "issue a return invoice")
		Equal(t, "an e-Fatura's actions", w.get("sound").Actions.List(), []string{"erase"})
		w.awaitDelivered("hook0")
		Contains(t, stories(hook.Heard())["lost"], "issued delivery")
		Contains(t, fmt.Sprint(hook.Heard(client.EventDelivery)), `"stage":"failed"`, `"stage":"rejected"`)
	})
}

func TestAmendmentKeepsANumberedDocumentsKind(t *testing.T) {
	withBothVendors(t, func(t *testing.T, w *world, v *vendor) {
		w.start(turkishSettings("vendor"))
		w.submit(invoice("a", company, `"notes": ["sandbox: reject"]`))
		w.awaitHeld("a", "rejected")
		amend := func(taxID string) error {
			return errOf(w.Amend(w.ctx, inv, "a", client.Amendment{Payload: invoice("a", taxID).Payload}))
		}
		refused(t, amend(person), client.CodeInvalid, "kind efatura", "kind earsiv")
		refused(t, amend("4540536921"), client.CodeInvalid, "payload/customer/tax_id")
		v.down.Store(true)
		refused(t, amend(company), client.CodeUnavailable, "recipient")
		v.down.Store(false)
		v.SetCreditSpent(true)
		Check(t, amend(company))
		Eventually(t, "it is not taken", func() bool { d := w.get("a"); return d.Error != nil && d.Error.Code == "not_taken" })

		// Neither new settings nor the passing of time alter a resend.
		frozen, renamed := Must(w.XML(w.ctx, inv, "a"))(t), turkishSettings("vendor")
		renamed.UBLTR.Supplier.Name = "Yeni Ad A.Ş."
		w.put(inv, renamed)
		w.advance(time.Minute)
		v.SetCreditSpent(false)
		Equal(t, "number", w.await("a", client.Issued).Number, "ABC2026000000001")
		Equal(t, "what was sent", string(Must(v.Ledger(w.ctx))(t)[0].XML), string(frozen))
	})
}

func TestAKindOutlivesItsPrefixesPlaceInTheSettings(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		settings := turkishSettings("remote")
		w.start(settings)
		w.onSends(answer(rejection()))
		w.submit(invoice("a", person, `"profile": "EARSIVFATURA"`))
		w.awaitHeld("a", "rejected")
		settings.UBLTR.EArchivePrefixes = []string{"EAS"}
		w.put(inv, settings)
		amendment := client.Amendment{Payload: invoice("a", company, `"profile": "TEMELFATURA"`).Payload}
		refused(t, errOf(w.Amend(w.ctx, inv, "a", amendment)), client.CodeInvalid, "is for kind earsiv")
		settings.Prefixes = []string{"EAR"}
		refused(t, errOf(w.PutSeries(w.ctx, inv, settings)), client.CodeInvalid, "of kind earsiv")
	})
}

func TestADeliveryOfWhichNothingIsHeardEndsWithAPerson(t *testing.T) {
	withBothVendors(t, func(t *testing.T, w *world, v *vendor) {
		w.freezeClock("2026-06-15T09:00:00Z")
		w.start(turkishSettings("vendor"))
		w.issue(invoice("a", company))
		v.down.Store(true)
		w.setClock("2026-07-16T09:00:00Z")
		Equal(t, "code", []any{w.awaitDelivery("a", "failed").Delivery.Code, w.series().Undelivered}, []any{"stalled", 1})
	})
}

func TestTodaysInvoiceWaitsForEarlierOnesThatAreNotCheckedYet(t *testing.T) {
	withBothVendors(t, func(t *testing.T, w *world, v *vendor) {
		w.start(turkishSettings("vendor"))
		v.down.Store(true)
		earlier := invoice("earlier", person)
		earlier.IssueDate = "2026-06-14"
		w.submit(earlier, invoice("today", "11111111111"))
		w.awaitBlocked("today", `dated 2026-06-14 must be numbered first`)
		v.down.Store(false)
		Equal(t, "numbers", []string{w.await("earlier", client.Issued).Number, w.await("today", client.Issued).Number}, []string{"EAR2026000000001", "EAR2026000000002"})
	})
}

func TestRestoreFindsUncheckedDocumentsInEitherService(t *testing.T) {
	withBothVendors(t, func(t *testing.T, w *world, _ *vendor) {
		w.start(turkishSettings("vendor"))
		w.pause()
		w.submit(invoice("company", company), invoice("person", person))
		restore := w.backUp()
		w.resume()
		w.awaitCount(client.Issued, 2)
		w.issue(invoice("forgotten", person))
		restore()
		report := w.reconcile(client.ReconcileRequest{Window: 3})
		Equal(t, "report", []int{report.Restored, report.External, len(report.Problems)}, []int{2, 1, 0})
		Equal(t, "replayed and new", []string{w.issue(invoice("forgotten", person)), w.issue(invoice("new", person))}, []string{"EAR2026000000002", "EAR2026000000003"})
		refused(t, errOf(w.XML(w.ctx, inv, "person")), client.CodeNotFound, "lost in a restore")
		Must(w.Revoke(w.ctx, inv, "person", "returned"))(t)
		w.await("person", client.Revoked)
	})
}

func TestTurkishSeriesWithoutAnIntegrator(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(turkishSettings("remote"))
		refused(t, w.refusal(invoice("a", company)), client.CodeInvalid, "name the profile")
		refused(t, w.refusal(invoice("a", "4540536921", `"profile": "TEMELFATURA"`)), client.CodeInvalid, "payload/customer/tax_id")
		internet := client.Submission{Key: "a", Payload: Must(os.ReadFile("../../examples/ubl-tr/earsiv-internet.json"))(t)}
		refused(t, w.refusal(internet), client.CodeInvalid, "ubl_tr.internet_prefixes")
		Equal(t, "number", w.issue(invoice("a", person, `"profile": "EARSIVFATURA"`)), "EAR2026000000001")
		Contains(t, w.target.Calls(Send)[0].Body, `"content":"PD94bWwg`)
		refused(t, errOf(w.PDF(w.ctx, inv, "a")), client.CodeNotFound, "only an integrator")
		rendering := client.Rendering{Payload: invoice("", company, `"profile": "TEMELFATURA"`).Payload, Number: "ABC2026000000077"}
		Contains(t, string(Must(w.Render(w.ctx, inv, rendering))(t)), "<cbc:ID>ABC2026000000077<")
		Equal(t, "numbers after rendering", w.audit(), "EAR2026 1..1 issued=1")

		for cause, change := range map[string]func(*client.Settings){
			"9 digits":                  func(s *client.Settings) { s.Format = "{prefix}{yyyy}{mm}{n:7}" },
			"3 capital letters":         func(s *client.Settings) { s.Prefixes = []string{"abç"} },
			"can print the same":        func(s *client.Settings) { s.Prefixes = []string{"EAR"} },
			"reset: yearly":             func(s *client.Settings) { s.Reset = "never" },
			"ubl_tr.supplier.tax_id":    func(s *client.Settings) { s.UBLTR.Supplier.TaxID = "1234567891" },
			"has numbered documents of": func(s *client.Settings) { s.Prefixes, s.UBLTR.EArchivePrefixes = []string{"EAR"}, []string{"ABC"} },
		} {
			settings := turkishSettings("remote")
			change(&settings)
			refused(t, errOf(w.PutSeries(w.ctx, inv, settings)), client.CodeInvalid, cause)
		}
	})
}

func TestDespatchNoteIsNotDatedAfterItsDespatch(t *testing.T) {
	withBothVendors(t, func(t *testing.T, w *world, v *vendor) {
		settings := turkishSettings("vendor")
		settings.Prefixes, settings.UBLTR.Document, settings.UBLTR.EArchivePrefixes = []string{"IRS"}, "despatch", nil
		w.start(settings)
		note := func(key, date string) client.Submission {
			payload := Must(os.ReadFile("../../examples/ubl-tr/irsaliye.json"))(t)
			return client.Submission{Key: key, Payload: bytes.Replace(payload, []byte("{"), fmt.Appendf(nil, `{"despatch_date": %q, "despatch_time": "23:00:00",`, date), 1)}
		}
		refused(t, w.refusal(note("past", "2026-06-14")), client.CodeInvalid, "despatch_date")
		w.pause()
		w.submit(note("overtaken", "2026-06-15"), note("in time", "2026-06-16"))
		w.advance(24 * time.Hour)
		w.resume()
		Contains(t, w.await("overtaken", client.Failed).Error.Message, "no later than 2026-06-15")
		Equal(t, "number", w.await("in time", client.Issued).Number, "IRS2026000000001")
		Equal(t, "kind", Must(v.Ledger(w.ctx))(t)[0].Kind, ubltr.Despatch)
	})
}
