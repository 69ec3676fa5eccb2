package console_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

func TestADocumentReadsAsAnInvoice(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "").withInvoices()
	b := newTab(t, w.url)
	w.invoice("back", "", company, aReturn, `"payment": {"due_date": "2026-01-01"}`)
	b.signIn(Token)
	b.open(documentPage(faturalar, "back"))
	Equal(t, "the heading", b.text("h1 span"), "ABC2026000000001|Issued|Return")
	Equal(t, "the buyer", b.text("#buyer h2, #buyer .number"), "Alıcı Ltd.|"+company)
	Equal(t, "the lines", b.text("#lines tbody :is(th, td)"), "Danışmanlık|5 h|2,400.00|20|2,400.00|12,000.00|Çay|1.5 kg|200.00|1|3.00|300.00")
	Equal(t, "the totals", b.text("#totals dd"), "12,300.00|2,403.00|14,703.00 TRY")
	Contains(t, b.text(".notice"), "The due date is before the issue date.")
	Contains(t, b.text("#payload"), `"name": "Alıcı Ltd."`)
	b.waitFor(`a[href*="signed-xml"]`)
	signed := b.download(`a[href*="signed-xml"]`)
	Equal(t, "the signed XML", []any{signed.name, strings.Contains(signed.content, "SignatureValue")}, []any{"ABC2026000000001-signed.xml", true})
	b.follow("#print")
	Contains(t, b.text("main"), "e-FATURA", "Alıcı Ltd.", "XYZ2026000000412")
	Equal(t, "its styles apply", b.eval("getComputedStyle(document.querySelector('header')).display"), "flex")

	reader := w.signedIn(w.token("auditor", nil, client.ScopeRead).Secret)
	for _, address := range []string{documentPage(faturalar, "back"), faturalarPage + "/documents"} {
		body := reader.get(address).body
		Equal(t, "a reader sees the total, and the buyer", []bool{strings.Contains(body, "14,703.00"), strings.Contains(body, "Alıcı") || strings.Contains(body, company)}, []bool{true, false})
	}
	Equal(t, "a reader's printable page", reader.get(faturalarPage+"/print?key=back").status, 403)
}

func TestAClerkCorrectsAnInvoiceInAForm(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "").withInvoices()
	b := newTab(t, w.url)
	w.invoice("typo", "", company, refusedNote)
	b.signIn(Token)
	b.open("/console/act/amend?series=faturalar&key=typo")
	Contains(t, b.text("#cause"), "The target refused the content", "sandbox: reject")
	Equal(t, "a field's label and value", b.eval(`[document.getElementsByName('/customer/name')[0]].map((e) => e.labels[0].textContent + ' ' + e.value)`), "Registered name Alıcı Ltd.")

	b.fill("/customer/tax_id", "4540536921")
	b.follow(`[value="remove /notes/0"]`)
	b.follow(`[value="remove /lines/0"]`)
	b.follow(`[value="add /lines"]`)
	b.waitFor("fieldset:focus [name='/lines/1/name']")
	for name, value := range map[string]string{"name": "Şeker", "quantity": "2", "unit_price": "40.50", "vat_percent": "10"} {
		b.fill("/lines/1/"+name, value)
	}
	b.fill("reason", "wrong lines")
	b.follow(`.tabs [value=json]`)
	Contains(t, b.text(".editor"), `"tax_id": "4540536921"`, `"name": "Şeker"`, `"quantity": 1.50`)
	b.follow(`.tabs [value=form]`)
	b.follow("#submit")
	Contains(t, b.text("#changes tbody :is(th, td)"), "Buyer › Tax number|4540536920|4540536921", "Line 2 › Goods or service|Çay|Şeker", "Note 1|sandbox: reject|nothing")
	Equal(t, "before it is sent", Must(w.Get(w.ctx, faturalar, "typo", 0))(t).Status, client.Held)

	Equal(t, "a wrong check digit", b.follow("#submit"), 422)
	Equal(t, "the refused field", b.eval(`[...document.querySelectorAll('[aria-invalid]')].map((e) => e.name + ' ' + e.value)`), "/customer/tax_id 4540536921")
	Contains(t, b.text("[aria-invalid] + .errors"), "check digit")
	Equal(t, "what was typed", b.text("[name='/lines/1/name'], [name=reason]"), "Şeker|wrong lines")

	// From here on by keyboard.
	b.fill("/customer/tax_id", "")
	b.tabTo("[aria-invalid]")
	b.do(chromedp.KeyEvent(company))
	b.enter()
	b.tabTo("#submit")
	b.enter()
	Equal(t, "the announcement", b.text("[role=status]"), "The amendment is saved.")
	b.waitFor("h1 .pill.issued")
	Equal(t, "the payload", string(Must(w.Payload(w.ctx, faturalar, "typo"))(t)),
		`{"customer":{"tax_id":"4540536920","name":"Alıcı Ltd.","address":{"district":"Çankaya","city":"Ankara"}},"lines":[`+
			`{"name":"Çay","quantity":1.50,"unit":"KGM","unit_price":"200.00","vat_percent":1},{"name":"Şeker","quantity":"2","unit_price":"40.50","vat_percent":"10"}]}`)
}

func TestWhatWasTypedSurvivesAStaleVersionAndAnEndedSession(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	b := newTab(t, w.url)
	Must(w.PutSeries(w.ctx, "orders", client.Settings{Schema: []byte(`{"required": ["buyer"], "properties": {
		"buyer": {"title": "Customer", "type": "string"}, "count": {"$ref": "#/$defs/count"}}, "$defs": {"count": {"type": "integer", "minimum": 1}}}`)}))(t)
	Must(w.Pause(w.ctx, "orders", ""))(t)
	Must(w.SubmitBatch(w.ctx, "orders", []client.Submission{{Key: "a", Payload: []byte(`{"buyer": "Ada"}`)}}))(t)
	scopes := []string{client.ScopeRead, client.ScopePayloads, client.ScopeOperate}
	token := w.token("zeynep", nil, scopes...)
	b.signIn(token.Secret)
	b.open("/console/act/amend?series=orders&key=a")
	Contains(t, b.text("#cause"), "It waits because the series is paused.")
	b.fill("/buyer", "")
	b.fill("/count", "0")
	b.follow("#submit")
	b.follow("#submit")
	Equal(t, "each error is beside its field", b.text(".field:has([aria-invalid] + .errors) label"), "Customer *|count")

	b.fill("/buyer", "Işıl")
	b.fill("/count", "3")
	Must(w.RevokeToken(w.ctx, token.ID))(t)
	Equal(t, "after the session's end", b.follow("#submit"), 401)
	b.fill("token", "wrong")
	Equal(t, "a wrong token", b.follow("main button"), 401)
	token = w.token("zeynep", nil, scopes...)
	b.fill("token", token.Secret)
	b.follow("main button")
	Contains(t, b.text("#changes tbody :is(th, td)"), "Customer|Ada|Işıl", "count|nothing|3")

	// Signing in over the last step sends nothing either.
	Must(w.RevokeToken(w.ctx, token.ID))(t)
	b.follow("#submit")
	b.fill("token", Token)
	b.follow("main button")
	Contains(t, b.text("[role=status]"), "Nothing has been sent yet")
	Equal(t, "the token is in the page", b.eval("document.body.innerHTML.includes(%q)", Token), "false")
	Equal(t, "the payload", string(Must(w.Payload(w.ctx, "orders", "a"))(t)), `{"buyer": "Ada"}`)

	Must(w.Amend(w.ctx, "orders", "a", client.Amendment{Payload: []byte(`{"buyer": "Cem"}`)}))(t)
	Equal(t, "after somebody else's change", b.follow("#submit"), 409)
	Equal(t, "what was typed", b.text("[name='/buyer'], [name='/count']"), "Işıl|3")
	b.follow("#submit")
	Contains(t, b.text("#changes tbody :is(th, td)"), "Customer|Cem|Işıl")
	b.follow("#submit")
	Equal(t, "the payload", string(Must(w.Payload(w.ctx, "orders", "a"))(t)), `{"count":3,"buyer":"Işıl"}`)
}

func TestAPayloadTooLargeForAFormIsEditedAsJSON(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	Must(w.Pause(w.ctx, "invoices", ""))(t)
	Must(w.SubmitBatch(w.ctx, "invoices", []client.Submission{{Key: "a", Payload: fmt.Appendf(nil, `{"n":[%s1]}`, strings.Repeat("1,", 12_000))}}))(t)
	Contains(t, w.signedIn(Token).get("/console/act/amend?series=invoices&key=a").body, "too many fields for a form", `class="editor"`)
}

func TestADocumentOfAnXMLSeriesIsEditedAsText(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	Must(w.PutSeries(w.ctx, "bills", client.Settings{Encoding: "xml", XML: &client.XMLPaths{Number: "/Bill/ID", IssueDate: "/Bill/Date"}}))(t)
	Must(w.Pause(w.ctx, "bills", ""))(t)
	Must(w.SubmitBatch(w.ctx, "bills", []client.Submission{{Key: "a", Payload: []byte(`{"xml": "<Bill>\n<ID/><Date/><To>Bda</To></Bill>"}`)}}))(t)
	b := newTab(t, w.url)
	b.signIn(Token)
	b.open("/console/act/amend?series=bills&key=a")
	b.fill("/xml", strings.Replace(b.text("textarea"), "Bda", "Ada", 1))
	b.follow("#submit")
	b.follow("#submit")
	Must(w.Resume(w.ctx, "bills"))(t)
	b.waitFor("h1 .pill.issued")
	Contains(t, b.download(`a[href*="format=xml"]`).content, "<Bill>\n<ID>1</ID>", "<To>Ada</To>")
}
