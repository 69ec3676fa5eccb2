package console_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

func (b *tab) search(text string) {
	b.t.Helper()
	b.open("/console/search")
	b.fill("text", text)
	b.follow("#submit")
}

const listed = ".documents a"

func TestOneBoxFindsANumberAKeyOrATaxNumber(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "").withInvoices()
	b := newTab(t, w.url)
	w.invoice("first", "", company)
	w.invoice("second", "", company, aReturn)
	w.invoice("third", "", person)
	b.signIn(Token)
	for _, text := range []string{"abc2026000000002", "0002", "2026000000002", "second"} {
		b.search(text)
		Equal(t, "where "+text+" leads", b.text("h1 .number"), "ABC2026000000002")
	}
	b.search("454 053 6920")
	Equal(t, "the buyer's invoices", b.text(listed), "ABC2026000000002|ABC2026000000001")
	Equal(t, "the tax number in the address", b.eval("/454|6920/.test(location.href)"), "false")
	address := b.eval("location.pathname + location.search")
	other := w.signedIn(w.token("other", nil, client.ScopeAdmin).Secret).get(address)
	Equal(t, "another token at that address", []any{other.status, strings.Contains(other.body, "6920")}, []any{200, false})

	b.follow(listed)
	b.back()
	Equal(t, "the results after Back", b.text("[name=text], "+listed), "454 053 6920|ABC2026000000002|ABC2026000000001")
}

func TestFindPagesThroughEveryKindOfMatch(t *testing.T) {
	t.Parallel()
	servers.OnBoth(t, func(t *testing.T, databaseURL string) {
		w := newWorld(t, databaseURL)
		Must(w.PutSeries(w.ctx, "mixed", client.Settings{Format: "İz-{n}/Ek", Searchable: []string{"/buyer"}}))(t)
		w.submit("mixed", "k", "", "Ada")
		for _, key := range []string{"a", "b", "c"} {
			w.submit("invoices", key, "", "Ada")
		}
		Must(w.PutSeries(w.ctx, "former", client.Settings{Format: "F{yyyy}{n:6}", Reset: "yearly", Timezone: "UTC"}))(t)
		var formers []client.FormerDocument
		for _, number := range []string{"F2025000412", "F2026000412", "F2026001412"} {
			formers = append(formers, client.FormerDocument{Key: "old" + number, Number: number, IssueDate: number[1:5] + "-01-05"})
		}
		Must(w.Import(w.ctx, "former", formers))(t)
		find := func(c *client.Client, text string, limit int) (found []string) {
			for next := new(""); next != nil; {
				page := Must(c.Find(w.ctx, text, client.Page{Limit: limit, After: *next}))(t)
				for _, d := range page.Documents {
					found = append(found, d.Number)
				}
				for _, n := range page.Numbers {
					found = append(found, "bare "+n.Number)
				}
				next = page.Next
			}
			return found
		}
		for text, want := range map[string]string{
			"Ada": "A-0003 A-0002 A-0001 İz-1/Ek", "iz-1/EK": "İz-1/Ek", "1": "A-0001 İz-1/Ek", "412": "F2026001412 F2026000412 F2025000412", "0412": "F2026000412 F2025000412",
			"12": "", "0": "", "f2026000500": "bare F2026000500", "a-0009": "bare A-0009", "\x00": "",
		} {
			for _, limit := range []int{1, 3, 50} {
				Equal(t, fmt.Sprintf("%q by %d", text, limit), strings.Join(find(w.Client, text, limit), " "), want)
			}
		}
		reader := client.New(w.url, w.token("auditor", []string{"invoices"}, client.ScopeRead).Secret)
		Equal(t, "a limited reader's", []any{find(reader, "Ada", 9), find(reader, "1", 9)}, []any{"[]", "[A-0001]"})
		Equal(t, "refusals", []string{codeOf(w.Find(w.ctx, " ", client.Page{})), codeOf(w.Find(w.ctx, "a", client.Page{After: "nonsense"}))}, []string{"invalid", "invalid"})
	})
}

func TestListsComeNewestFirstAndFilter(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "").withInvoices()
	b := newTab(t, w.url)
	w.invoice("may", "2026-05-30", company)
	w.invoice("back", "2026-06-02", company, aReturn)
	w.invoice("private", "2026-06-03", person)
	w.invoice("typo", "2026-06-04", company, refusedNote)
	Eventually(t, "the e-Arşiv invoice is reported", func() bool {
		delivery := Must(w.Get(w.ctx, faturalar, "private", 0))(t).Delivery
		return delivery != nil && delivery.Stage == "reported"
	})
	b.signIn(Token)
	const keys = ".documents .chosen small"
	b.open(faturalarPage + "/documents")
	Equal(t, "the order", b.text(keys), "typo|private|back|may")
	Contains(t, b.text("tbody tr:nth-child(2)"), "Işıl Öz", person, "14,703.00 TRY")
	for _, step := range [][3]string{{"kind", "earsiv", "private"}, {"type", "IADE", "back"}, {"delivery", "reported", "private"}, {"to", "2026-05-31", "may"}, {"from", "2026-06-03", "typo|private"}} {
		b.open(faturalarPage + "/documents")
		b.fill(step[0], step[1])
		b.follow("#submit")
		Equal(t, "filtered by "+step[0], b.text(keys), step[2])
	}
	b.follow(`.choices [href*="status=issued"]`)
	Equal(t, "by date and status", b.text(keys), "private")
	b.fill("to", "2026-06-01")
	Equal(t, "dates the wrong way round", b.follow("#submit"), 422)
	Equal(t, "the form", b.text("#refusal, [name=from]"), "The first date is after the last. Change one of them.|2026-06-03")
}

func TestAnArchivedDocumentIsFoundAndRead(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	w.submit("invoices", "old", "", "Ada")
	Equal(t, "archived", Must(w.Archive(w.ctx, "invoices", "2026-06-15"))(t).Documents, 1)
	p := w.signedIn(Token)
	for _, text := range []string{"a-0001", "0001", "old", "Ada"} {
		found := p.post("/console/search", "text", text)
		Equal(t, "where "+text+" leads", found.path, documentPage("invoices", "old"))
		Contains(t, found.body, "Archived", "Ada")
	}
}
