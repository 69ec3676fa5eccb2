package console_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

// busyWorld has something to show on every page.
func busyWorld(t *testing.T) *world {
	t.Helper()
	webhook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
	t.Cleanup(webhook.Close)
	w := newWorld(t, "", "events: [{name: erp, webhook: '"+webhook.URL+"', secret: whsec_"+strings.Repeat("A", 32)+"}]").withInvoices()
	w.invoice("order-1001", "2026-06-01", company)
	w.invoice("order-1002", "2026-06-02", person)
	w.invoice("order-1003", "2026-06-03", company, aReturn, `"payment": {"due_date": "2026-01-01"}`)
	w.invoice("order-1004", "2026-06-04", company, refusedNote)
	w.withHoles()
	w.submit("invoices", "typo", "reject", "Bda")
	Must(w.Release(w.ctx, "invoices", w.submit("invoices", "withdrawn", "reject", "Cem").Key, "the order was withdrawn"))(t)
	Must(w.Pause(w.ctx, "credits", "month end"))(t)
	w.receive(map[string]any{"series": "unknown", "key": "astray", "payload": map[string]any{}})
	Must(w.PutResource(w.ctx, "seats", 2))(t)
	Must(w.Claim(w.ctx, "seats", client.Claim{Claimant: "ayşe"}))(t)
	return w
}

// everyPage leads to each page, and to each of its states that has elements of its own.
func everyPage() map[string]func(*tab) {
	const amend = "/console/act/amend?series=faturalar&key=order-1004"
	at := func(address string, clicks ...string) func(*tab) {
		return func(b *tab) {
			b.open(address)
			for _, selector := range clicks {
				b.follow(selector)
			}
		}
	}
	review := func(b *tab) {
		b.open(amend)
		b.fill("/customer/tax_id", "4540536921")
		b.follow(`[value="remove /lines/0"]`)
		b.follow("#submit")
	}
	return map[string]func(*tab){
		"overview": at("/"), "attention": at("/console/attention"), "series": at("/console/series"), "sinks": at("/console/sinks"),
		"map": at("/console/series/invoices"), "number": at("/console/series/invoices/number?number=A-0402"), "audit": at("/console/series/invoices/audit", "#submit"),
		"documents": at(faturalarPage + "/documents"), "invoice": at(documentPage(faturalar, "order-1003")), "document": at(documentPage("invoices", "typo")),
		"exports": at(faturalarPage + "/exports"), "resources": at("/console/resources"), "resource": at("/console/resource?name=seats"),
		"reconcile": at("/console/act/reconcile?series=invoices"), "amend-json": at(amend, ".tabs [value=json]"), "amend-review": review,
		"upload": at(faturalarPage + "/upload"), "sign-in": at("/", "#sign-out"),
		"amend": func(b *tab) {
			review(b)
			b.follow("#submit")
		},
		"search": func(b *tab) { b.search(company) },
		"upload-rows": func(b *tab) {
			b.open(faturalarPage + "/upload")
			b.upload("haziran.csv", spreadsheet)
		},
		"several": func(b *tab) {
			b.open("/console/attention")
			b.eval("document.querySelector('[data-all]').click()")
			b.follow(".together [value=void]")
		},
		"refusal": func(b *tab) { b.do(chromedp.Navigate(b.base + "/console/nothing")) },
	}
}

func TestEveryPagePassesTheAccessibilityCheck(t *testing.T) {
	t.Parallel()
	axe, err := os.ReadFile("node_modules/axe-core/axe.min.js")
	if err != nil {
		skip(t, fmt.Errorf("axe-core was %w; scripts/test installs it", ErrNotInstalled))
	}
	findChromium(t)
	w := busyWorld(t)
	for _, language := range []string{"en", "tr"} {
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			b := newTabFor(t, w.url, 12*Patience)
			b.signIn(Token)
			if language == "tr" {
				b.follow("[name=language]")
			}
			for name, reach := range everyPage() {
				reach(b)
				b.do(chromedp.Evaluate[chromedp.Void](string(axe)))
				b.inspectEveryLook(name + "-" + language)
				if name == "sign-in" {
					b.signIn(Token)
				}
			}
			b.do(chromedp.Evaluate[chromedp.Void](string(axe)))
			b.eval("document.querySelector('main').append(document.createElement('input'))")
			Contains(t, b.findings(), "label (critical)")
		})
	}
}

func (b *tab) inspectEveryLook(page string) {
	b.t.Helper()
	for _, width := range []int64{390, 1280} {
		b.do(chromedp.EmulateViewport(width, 844))
		for _, scheme := range []string{"light", "dark"} {
			Must(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}))(b.t)
			b.inspect(fmt.Sprintf("%s-%s-%d", page, scheme, width))
		}
	}
}

// inspect fails on a finding of any weight, and with GAPLESS_TEST_SCREENSHOTS leaves a picture in that folder.
func (b *tab) inspect(look string) {
	b.t.Helper()
	if folder := os.Getenv("GAPLESS_TEST_SCREENSHOTS"); folder != "" {
		Check(b.t, os.WriteFile(filepath.Join(folder, look+".png"), Must(chromedp.Run(b.ctx, chromedp.FullScreenshot(100)))(b.t), 0o600))
	}
	if findings := b.findings() + b.beyondTheEdge("main *, nav a"); findings != "" {
		b.t.Errorf("%s: %s", look, findings)
	}
}

func (b *tab) findings() string {
	b.t.Helper()
	return b.await(`axe.run({preload: false, resultTypes: ['violations']}).then((result) =>
		result.violations.map((v) => v.id + ' (' + v.impact + '): ' + v.nodes.map((node) => node.target).slice(0, 5).join(', ')).join('; '))`)
}
