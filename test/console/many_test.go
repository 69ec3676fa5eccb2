package console_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

func TestEverySeriesOfManyCanBeReachedAndSearched(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	for i := range 60 {
		name := fmt.Sprintf("t%02d", i)
		Must(w.PutSeries(w.ctx, name, client.Settings{}))(t)
		w.submit(name, "shared", "", "")
	}
	w.submit("t59", "last", "", "")
	p := w.signedIn(Token)
	const cards, results = `<h2><a href="/console/series/([^"]+)"`, `href="/console/series/(t\d+)/document\?`

	first := p.get("/")
	rest := p.get(first.all(`id="next" class="button" href="([^"]+)"`)[0])
	Equal(t, "cards", []int{len(first.all(cards)), len(rest.all(cards))}, []int{50, 13})
	Equal(t, "links in the navigation", len(p.get("/console/series/t59/document?key=last").all(`<a (class="series")`)), 21)

	found := p.post("/console/search", "text", "shared")
	further := p.get(found.all(`rel="next" href="([^"]+)"`)[0])
	Equal(t, "the first results of two pages", []string{found.all(results)[0], further.all(results)[0]}, []string{"t00", "t50"})
}

func TestTheListOfSeriesHasTroubleFirst(t *testing.T) {
	t.Parallel()
	w := busyWorld(t)
	b := newTab(t, w.url)
	for i := range 60 {
		Must(w.PutSeries(w.ctx, fmt.Sprintf("a%02d-shop", i), client.Settings{}))(t)
	}
	Must(w.PutSeries(w.ctx, "zeta", client.Settings{Max: 1}))(t)
	w.submit("zeta", "last", "", "")
	Must(w.SubmitBatch(w.ctx, "zeta", []client.Submission{{Key: "beyond", Payload: []byte(`{}`)}}))(t)
	Eventually(t, "zeta has halted", func() bool { return Must(w.Series(w.ctx, "zeta"))(t).State == client.Halted })
	b.signIn(Token)
	const names = "#series-list tbody th"
	b.open("/console/series")
	first := strings.Split(b.text(names), "|")
	Equal(t, "the top", first[:4], []string{"zeta", "faturalar", "invoices", "a00-shop"})
	Contains(t, b.text("#series-list tr:nth-child(2)"), "Held documents", "vendor", "Breaker closed")
	b.follow("[rel=next]")
	Equal(t, "the two pages", []int{len(first), len(slices.Compact(slices.Sorted(slices.Values(append(first, strings.Split(b.text(names), "|")...)))))}, []int{50, 65})
	for text, want := range map[string]string{"42-SH": "a42-shop", "remote": "invoices|credits", "nobody": ""} {
		b.fill("name", text)
		b.follow("#submit")
		Equal(t, "the search for "+text, b.text(names), want)
	}
	b.follow(`.tabs [href$=sinks]`)
	Contains(t, b.text("#sinks"), "erp", "waiting")

	tenant := w.signedIn(w.token("tenant", []string{"a0*"}, client.ScopeRead).Secret)
	Equal(t, "a tenant's series", len(tenant.get("/console/series").all(`<th scope="(row)"`)), 10)
	Equal(t, "a tenant's sinks", []any{tenant.get("/console/sinks").status, strings.Contains(tenant.get("/console/sinks").body, "erp")}, []any{200, false})
}

func TestSeveralHeldDocumentsAreDealtWithAtOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	b := newTab(t, w.url)
	for _, key := range []string{"a", "b b", "c", "d"} {
		w.submit("invoices", key, "reject", "")
	}
	w.submit("credits", "e", "reject", "")
	b.signIn(Token)
	b.open("/console/series/invoices/documents?status=held")
	Equal(t, "with none chosen", b.follow(".together [value=void]"), 422)
	b.follow(".crumbs a")
	for _, key := range []string{"c", "b b", "a"} {
		b.tabTo(`[name=document][value$=" ` + key + `"]`)
		b.do(chromedp.KeyEvent(" "))
	}
	b.tabTo(".together [value=void]")
	b.enter()
	Equal(t, "before the confirmation", w.status("invoices", "a"), client.Held)
	Must(w.Retry(w.ctx, "invoices", "c", ""))(t)
	Equal(t, "the one that somebody else has retried", w.status("invoices", "c"), client.Held)
	b.tabTo("[name=reason]")
	b.do(chromedp.KeyEvent("test orders"))
	b.enter()
	Equal(t, "what is done, and what is left", b.text("[role=status], #chosen .number"), "Done for 2 documents.|A-0003")
	Contains(t, b.text("#chosen"), "has changed since")
	Equal(t, "the register", Must(w.Number(w.ctx, "invoices", "A-0002"))(t).Entries[0].Reason, "test orders")

	w.target.Script(nil)
	b.open("/console/attention")
	b.eval("document.querySelector('[data-all]').click()")
	b.follow(".together [value=retry]")
	b.follow("#submit")
	Equal(t, "the announcement", b.text("[role=status]"), "Done for 3 documents.")
	Equal(t, "statuses", []client.Status{w.status("invoices", "a"), w.status("invoices", "c"), w.status("invoices", "d"), w.status("credits", "e")},
		[]client.Status{client.Voided, client.Issued, client.Issued, client.Issued})
}
