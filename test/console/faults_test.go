package console_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

func TestBackShowsAnAuditWithoutRunningItAgain(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	b := newTab(t, w.url)
	w.submit("invoices", "a", "", "")
	b.signIn(Token)
	b.open("/console/series/invoices/audit")
	b.follow("#submit")
	b.follow("#counters a")
	w.submit("invoices", "b", "", "")
	b.back()
	Contains(t, b.text("#verdict"), "No gap and no duplicate", "over 1 entry")
	b.follow("#submit")
	Contains(t, b.text("#verdict"), "over 2 entries")
}

func TestOnlyWhatHappenedIsAnnounced(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	b := newTab(t, w.url)
	w.submit("invoices", "fine", "", "")
	w.submit("invoices", "typo", "reject", "")
	b.signIn(Token)
	b.open(documentPage("invoices", "fine") + "&done=void")
	Equal(t, "a made-up address", b.text("[role=status]"), "")

	b.open("/console/act/void?series=invoices&key=typo")
	longest := strings.Repeat("ğ", 1000)
	b.fill("reason", longest[len("ğ"):])
	b.do(chromedp.Focus(chromedp.CSS("[name=reason]")), chromedp.KeyEvent(kb.End+"ğğ"))
	Equal(t, "the longest reason that the field takes", b.follow("#submit"), 200)
	Equal(t, "the register has it", Must(w.Number(w.ctx, "invoices", "A-0002"))(t).Entries[0].Reason, longest)
	Equal(t, "one letter more", codeOf(w.Pause(w.ctx, "invoices", longest+"ğ")), "invalid")
	Equal(t, "the announcement", b.text("[role=status]"), "The document and its number are voided.")
	b.do(chromedp.Reload())
	Equal(t, "after a reload", b.text("[role=status]"), "")
}

// withHoles gives the series invoices 400 numbers, of which every twentieth but the last was used outside.
func (w *world) withHoles() {
	w.t.Helper()
	var formers []client.FormerDocument
	for n := 1; n <= 400; n++ {
		if n%20 != 0 || n == 400 {
			formers = append(formers, client.FormerDocument{Key: fmt.Sprint("old-", n), Number: fmt.Sprintf("A-%04d", n), IssueDate: "2026-06-01"})
		}
	}
	Must(w.Import(w.ctx, "invoices", formers))(w.t)
}

func TestTheMapAndTheAuditSuitAThumb(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	b := newTab(t, w.url)
	w.withHoles()
	b.do(chromedp.EmulateViewport(390, 844))
	b.signIn(Token)
	b.follow("[name=language]")
	b.open("/console/series/invoices")
	Equal(t, "what is worth a look", b.eval("document.querySelectorAll('#notable li').length"), "19")
	Equal(t, "every cell has 24 px", b.eval("[...document.querySelectorAll('#grid a')].every((cell) => cell.offsetWidth >= 24)"), "true")
	Equal(t, "the second row's label", b.eval("getComputedStyle(document.querySelectorAll('.ten')[1], '::before').content"), `"11"`)
	b.do(chromedp.Focus(chromedp.CSS("#grid a")), chromedp.KeyEvent(kb.ArrowDown))
	Contains(t, b.text("#readout"), "A-0011")
	Equal(t, "tabs beyond the edge", b.beyondTheEdge("nav a"), "")
	b.open("/console/series/invoices/audit")
	b.follow("#submit")
	Equal(t, "the audit's cells, and those beyond the edge", b.eval("document.querySelectorAll('#counters td').length")+b.beyondTheEdge("#counters td"), "7")
}

func TestZoomingKeepsTheListOfCounters(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	b := newTab(t, w.url)
	var formers []client.FormerDocument
	for year := 2010; year <= 2025; year++ {
		for _, n := range []int{1, 30} {
			number := fmt.Sprintf("R%d-%d", year, n)
			formers = append(formers, client.FormerDocument{Key: number, Number: number, IssueDate: fmt.Sprint(year, "-06-01")})
		}
	}
	Must(w.Import(w.ctx, "receipts", formers))(t)
	b.signIn(Token)
	b.open("/console/series/receipts")
	b.follow("#counters a:last-child")
	b.follow(`#counters [href*="period=2011"]`)
	for _, zoom := range []string{`.zoom [href*="from=21"]`, ".zoom a", `.zoom a:not([href*="from="])`} {
		b.follow(zoom)
		Equal(t, "the counters after "+zoom, b.text("#counters a")+" "+b.text("#counters [aria-current]"), "← Newest|R 2013|R 2012|R 2011|R 2010 R 2011")
	}
}

func TestALongClaimantWraps(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	b := newTab(t, w.url)
	Must(w.PutResource(w.ctx, "seat", 1))(t)
	Must(w.Claim(w.ctx, "seat", client.Claim{Claimant: strings.Repeat("W", 200)}))(t)
	b.signIn(Token)
	b.open("/console/resource?name=seat")
	for _, width := range []int64{1280, 390} {
		b.do(chromedp.EmulateViewport(width, 800))
		Equal(t, fmt.Sprint("cells beyond the edge at ", width), b.beyondTheEdge("td"), "")
	}
}

func TestCausesAreInTheReadersLanguageAndNameNoFlag(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	b := newTab(t, w.url)
	w.submit("receipts", "a", "", "")
	Must(w.PutSeries(w.ctx, "few", client.Settings{Max: 2}))(t)
	w.submit("few", "a", "", "")
	w.submit("few", "b", "", "")
	Must(w.Pause(w.ctx, "credits", ""))(t)
	Must(w.SubmitBatch(w.ctx, "credits", []client.Submission{{Key: "waits", Payload: []byte(`{}`)}}))(t)
	b.signIn(Token)
	b.follow("[name=language]")
	for page, words := range map[string]string{
		documentPage("credits", "waits"): "Seri duraklatıldığı için bekliyor.", "/console/series/few": "Serinin numaraları tükeniyor.",
	} {
		b.open(page)
		Contains(t, b.text("main"), words)
	}
	b.open("/console/act/reconcile?series=receipts")
	b.fill("reason", "yedekten dönüldü")
	b.follow("#submit")
	Equal(t, "the refusal says what is needed, and names a flag", []bool{strings.Contains(b.text("#refusal"), "the last number"), strings.Contains(b.text("#refusal"), "--")}, []bool{true, false})
}
