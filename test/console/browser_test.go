package console_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

func TestAnOperatorMendsRejectedInvoices(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	b := newTab(t, w.url)
	w.submit("invoices", "fine", "", "Ada")
	w.submit("invoices", "typo", "reject", "Bda")
	w.submit("invoices", "withdrawn", "reject", "Cem")

	b.signIn(w.token("zeynep", nil, client.ScopeRead, client.ScopePayloads, client.ScopeOperate).Secret)
	Equal(t, "the verdict", b.text("#verdict h1, #verdict a"), "Something needs your attention|2 held documents")
	b.follow("#verdict a")
	Contains(t, b.text(".chore"), "A-0002", "The target refused the content", "no such buyer: Bda")

	b.follow(`a[href*="act/amend?key=typo"]`)
	b.follow(".tabs [value=json]")
	Contains(t, b.text(".editor"), `"buyer": "Bda"`)
	const broken = "{\n\"buyer\": \"Ada\",\n}"
	b.fill("payload", broken)
	b.fill("reason", "a typo")
	Equal(t, "a broken payload", b.follow("#submit"), 422)
	Contains(t, b.text("#refusal"), "not valid JSON", "line 3")
	Equal(t, "what was typed", b.text(".editor, [name=reason]"), broken+"|a typo")
	b.fill("payload", `{"buyer": "Ada", "total": 1.10}`)
	b.follow("#submit")
	b.follow("#submit")
	b.waitFor("h1 .pill.issued")
	Contains(t, b.text(".timeline"), "rejected", "Amended", "zeynep", "a typo", "accepted")
	Equal(t, "what the target has", w.target.Ledger()[1].Number+string(w.target.Ledger()[1].Payload), `A-0002{"buyer":"Ada","total":1.10}`)

	const cells = "[...document.querySelectorAll('#grid a')].map((cell) => cell.classList[1])"
	b.open("/console/series/invoices")
	Equal(t, "the map", b.eval(cells), "issued,issued,held")
	b.do(chromedp.Focus(chromedp.CSS("#grid a")), chromedp.KeyEvent(kb.ArrowRight+kb.ArrowRight))
	Equal(t, "the cell under the arrow keys", b.text("#readout"), "A-0003: Held")
	Must(chromedp.RunResponse(b.ctx, chromedp.KeyEvent(kb.Enter)))(t)
	b.follow(`a[href*="act/void"]`)
	b.fill("reason", "the order was withdrawn")
	b.follow("#submit")
	b.follow(`a[href*="from=1"]`)
	Equal(t, "the map after the void", b.eval(cells), "issued,issued,voided")
	entry := Must(w.Number(w.ctx, "invoices", "A-0003"))(t).Entries[0]
	Equal(t, "the register", entry.Actor+": "+entry.Reason, "zeynep: the order was withdrawn")
}

func TestTheOverviewKeepsItselfFresh(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	b := newTab(t, w.url)
	token := w.token("wall screen", nil, client.ScopeRead)
	b.signIn(token.Secret)
	Equal(t, "the verdict", b.text("#verdict h1"), "All is well")

	w.submit("invoices", "fine", "", "Ada")
	w.submit("invoices", "typo", "reject", "Bda")
	b.waitFor("#verdict.warn")
	b.waitFor("#plot .settled[d]")
	Equal(t, "the plot has risen", b.eval("document.querySelector('#plot .area').getBBox().height > 0"), "true")
	Equal(t, "the last number", b.text(".counter strong"), "A-0002")
}

func TestEveryPageKeepsMarkupAsTextAndFitsAPhone(t *testing.T) {
	t.Parallel()
	const markup = `</textarea></title>"'><img id=planted src=x onerror=alert(1)>`
	w := newWorld(t, "")
	b := newTab(t, w.url)
	Must(w.Void(w.ctx, "invoices", w.submit("invoices", "v"+markup, "reject", markup).Key, client.Voiding{Reason: markup}))(t)
	w.submit("invoices", markup, "reject", markup)
	Must(w.Release(w.ctx, "invoices", w.submit("invoices", "r"+markup, "reject", markup).Key, markup))(t)
	Must(w.Pause(w.ctx, "credits", markup))(t)
	w.receive(map[string]any{"series": "unknown", "key": markup, "payload": map[string]any{}})
	Must(w.PutResource(w.ctx, markup, 2))(t)
	Must(w.Claim(w.ctx, markup, client.Claim{Claimant: markup, ClaimID: markup}))(t)

	b.do(chromedp.EmulateViewport(360, 740))
	b.signIn(w.token(markup, nil, client.ScopeAdmin).Secret)
	// The signed-in name is the markup too, on every page.
	check := func(page string, inMain bool) {
		t.Helper()
		Equal(t, page+": planted, too wide, shown", b.eval(`[document.querySelector('#planted') !== null, document.documentElement.scrollWidth > innerWidth,
			document.querySelector('main').textContent.includes(%q)]`, markup), fmt.Sprintf("false,false,%t", inMain))
	}
	const invoices = "/console/series/invoices"
	escaped := url.QueryEscape(markup)
	for page, inMain := range map[string]bool{
		"/": false, invoices: false, invoices + "/exports": false,
		"/console/attention": true, "/console/series/credits": true, invoices + "/documents": true,
		invoices + "/document?key=v" + escaped: true, invoices + "/number?number=A-0003": true,
		"/console/series": false, invoices + "/upload": false,
		"/console/act/amend?series=invoices&key=" + escaped: true, "/console/resources": true, "/console/resource?name=" + escaped: true,
	} {
		b.open(page)
		check(page, inMain)
	}
	b.open("/console/search")
	b.fill("text", markup)
	b.follow("#submit")
	check("the search", true)
	Equal(t, "the search's address, and its results", b.eval("[location.search.includes('planted'), document.querySelectorAll('tbody tr').length]"), "false,3")
	b.open(invoices + "/audit")
	b.follow("#submit")
	check("the audit", false)
	Equal(t, "the audit", b.text("#verdict h2"), "No gap and no duplicate")
}

func TestACrossSitePostIsRefused(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	// The stranger differs only in its port, so the browser does send the cookie. Under the second name it sends no
	// Sec-Fetch-Site.
	for _, host := range []string{"127.0.0.1", plainHost} {
		b := newTab(t, strings.Replace(w.url, "127.0.0.1", host, 1))
		w.submit("invoices", host, "reject", "Bda")
		action := "/console/act/void?series=invoices&key=" + host
		stranger := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `<!doctype html><form method="post" action="%s"><input name="reason" value="forged"><button>Win</button></form>`, b.base+action)
		}))
		t.Cleanup(stranger.Close)
		b.signIn(Token)

		b.do(chromedp.Navigate(strings.Replace(stranger.URL, "127.0.0.1", host, 1)))
		Equal(t, "the stranger's form", b.follow("button"), 403)
		Contains(t, b.text("#refusal"), "came from another site")
		Equal(t, "the document", w.status("invoices", host), client.Held)

		b.open(action)
		b.fill("reason", "meant")
		Equal(t, "the console's own form", b.follow("#submit"), 200)
		Equal(t, "the document", w.status("invoices", host), client.Voided)
	}
}

func TestALimitedTokenSeesOnlyItsSeries(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	b := newTab(t, w.url)
	w.submit("invoices", "ours", "reject", "Bda")
	w.submit("credits", "theirs", "reject", "Cem")

	b.signIn(w.token("auditor", []string{"invoices"}, client.ScopeRead).Secret)
	Equal(t, "the series", b.text("#navigation .series, #series h2"), "invoices|invoices")
	b.open("/console/attention")
	Equal(t, "the attention list, with no button", b.text(".chore h3, .chore .button"), "A-0001")
	b.follow(".chore h3 a")
	Equal(t, "the payload", b.text("#payload, main > .hint"), "Your token may not read payloads.")
	b.open("/console/search")
	b.fill("text", "theirs")
	b.follow("#submit")
	Equal(t, "the search", b.text("main .empty"), "Nothing matches that.")
	response := Must(chromedp.Run(b.ctx, chromedp.NavigateResponse(w.url+"/console/series/credits/document?key=theirs")))(t)
	Equal(t, "another series", fmt.Sprint(response.Status, " ", b.text("#refusal h1")), "403 Your token does not allow this.")
}
