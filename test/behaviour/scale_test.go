package behaviour_test

import (
	"fmt"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

func TestRefusedEventsHoldNoOtherUp(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	hook := w.withWebhooks("")[0]
	hook.Script(func(e Heard) int { return map[bool]int{true: 400}[e.Subject != "good"] })
	w.start(client.Settings{Target: "local"})
	w.submit(orders("bad", 1, 2000)...)
	w.awaitCount(client.Issued, 2000)
	w.issue(order("good"))
	Eventually(t, "the good one has arrived", func() bool { return len(hook.Heard()) == 1 })
	Eventually(t, "the refusal shows", func() bool { return w.sink("hook0").Error != nil })
}

func TestMetricsNameOnlySoManySeries(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.settings = "max_metric_labels: 1"
		w.start(client.Settings{Target: "local"})
		w.issue(order("a"))
		for _, name := range []string{"early", "late"} {
			w.put(name, client.Settings{Target: "local"})
			Must(w.Pause(w.ctx, name, ""))(t)
			w.submitTo(name, orders("k", 1, 2)...)
		}
		_, text := w.raw("GET", "/metrics", "")
		Contains(t, text, `gapless_documents{series="invoices",status="issued"} 1`, `gapless_documents{series="(other)",status="queued"} 4`,
			`gapless_series_state{series="(other)",state="paused"} 1`, `gapless_attention_items{code="paused",series="(other)"} 2`,
			`gapless_submissions_total{result="new",series="(other)"} 4`, "gapless_database_up 1")
		Equal(t, "a further series is named", strings.Contains(text, `"early"`), false)
	})
}

func TestTheOverviewAndTheSearchOfSeriesArePaged(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.node = w.addNode()
		for _, name := range []string{"a", "b", "c"} {
			w.put(name, client.Settings{Target: "local", Format: "N{n}", Searchable: []string{"/key"}})
		}
		for _, name := range []string{"a", "c"} {
			w.submitTo(name, order("k"), order("only in "+name))
			Must(w.Get(w.ctx, name, "only in "+name, client.MaxWait))(t)
		}
		first := Must(w.OverviewPage(w.ctx, client.Page{Limit: 2}))(t)
		rest := Must(w.OverviewPage(w.ctx, client.Page{Limit: 2, After: *first.Next}))(t)
		Equal(t, "pages", []any{len(first.Series), rest.Series[0].Name, rest.Series[0].Counts[client.Issued], rest.Next == nil}, []any{2, "c", 2, true})

		find := func(by *client.Client, field, text string) (names []string) {
			for next := new(""); next != nil; {
				page := Must(by.SearchSeries(w.ctx, client.SeriesSearch{Text: text, Field: field}, client.Page{Limit: 1, After: *next}))(t)
				names, next = append(names, page.Series...), page.Next
			}
			return names
		}
		for text, want := range map[string]string{"k": "[a c]", "only in c": "[c]", "N2": "[a c]", "N3": "[a b c]", "nothing": "[]", "": "[]", "\x00": "[]"} {
			Equal(t, text, fmt.Sprint(find(w.Client, "", text)), want)
		}
		Equal(t, "by field", find(w.Client, "/key", "only in a"), []string{"a"})
		reader := w.as(w.token("t", "read", "b", "c"))
		Equal(t, "within a token's series", [][]string{find(reader, "", "k"), find(reader, "", "only in a")}, [][]string{{"c"}, nil})
		refused(t, errOf(reader.SearchSeries(w.ctx, client.SeriesSearch{Text: "k", Field: "/key"}, client.Page{})), client.CodeForbidden, "payloads")
	})
}

func TestAWaiterHearsOfEveryKindOfRestOnAnotherNode(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		w.onKeys(rejection(), "held")
		idle := Must(w.open())(t)
		defer idle.Close()
		server := httptest.NewServer(idle.API)
		defer server.Close()
		for key, want := range map[string]client.Status{"issued": client.Issued, "held": client.Held, "cancelled": client.Cancelled} {
			w.pause()
			w.submit(order(key))
			began := time.Now()
			var acting sync.WaitGroup
			acting.Go(func() {
				time.Sleep(100 * time.Millisecond) // so that the waiter's first read has passed
				if want == client.Cancelled {
					_, _ = w.Cancel(w.ctx, inv, key, client.Cancellation{})
				}
				_, _ = w.Resume(w.ctx, inv)
			})
			found := Must(client.New(server.URL, Token).GetMany(w.ctx, inv, []string{key, key}, client.MaxWait))(t)
			acting.Wait()
			Equal(t, key, []any{len(found), found[1].Status, time.Since(began) < client.MaxWait}, []any{2, want, true})
		}
	})
}

func TestAReconcileLooksUpWithdrawnDocumentsOnlyIfItCannotWalkEveryNumber(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		w.pause()
		w.submit(order("a"))
		Must(w.Cancel(w.ctx, inv, "a", client.Cancellation{}))(t)
		w.resume()
		restore := w.backUp()
		w.reconcile(client.ReconcileRequest{})
		Equal(t, "lookups by UUID", len(w.target.Calls(ByUUID)), 0)

		Must(w.Amend(w.ctx, inv, "a", fixed("a")))(t)
		w.await("a", client.Issued)
		restore()
		w.reconcile(client.ReconcileRequest{})
		Equal(t, "found by its number", w.get("a").Number, "1")
	})
}

func TestAnExportByDatesFindsDatesThatDoNotFollowNumbers(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{Target: "local"})
		var formers []client.FormerDocument
		for i, day := range []string{"01", "05", "02", "09", "05", "09"} {
			formers = append(formers, client.FormerDocument{Key: fmt.Sprint("k", i+1), Number: fmt.Sprint(i + 1), IssueDate: "2026-03-" + day})
		}
		Must(w.Import(w.ctx, inv, formers))(t)
		for dates, want := range map[[2]string]string{
			{"2026-03-05", "2026-03-05"}: "[k2 k5]", {"", "2026-03-02"}: "[k1 k3]", {"2026-03-06", ""}: "[k4 k6]", {"2026-03-06", "2026-03-08"}: "[]",
		} {
			var out strings.Builder
			Check(t, w.ExportDocuments(w.ctx, inv, "csv", dates[0], dates[1], &out))
			Equal(t, fmt.Sprint(dates), fmt.Sprint(regexp.MustCompile(`\bk\d\b`).FindAllString(out.String(), -1)), want)
		}
	})
}
