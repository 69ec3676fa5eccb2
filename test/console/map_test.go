package console_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

func (w *world) view(from, to int64) *client.NumberMap {
	w.t.Helper()
	return Must(w.Map(w.ctx, "invoices", client.MapView{From: from, To: to}))(w.t)
}

func unusual(m *client.NumberMap) (cells []string) {
	for _, c := range m.Cells {
		if c.Fate != "issued" {
			cells = append(cells, fmt.Sprintf("%d-%d %s×%d %s", c.First, c.Last, c.Fate, c.Count, c.Number))
		}
	}
	return cells
}

func codeOf[T any](_ T, err error) string {
	if problem, refused := errors.AsType[*client.Problem](err); refused {
		return problem.Code
	}
	return fmt.Sprint(err)
}

func TestTheMapTellsEveryFateAtEveryScale(t *testing.T) {
	t.Parallel()
	servers.OnBoth(t, func(t *testing.T, databaseURL string) {
		w := newWorld(t, databaseURL)
		Must(w.Import(w.ctx, "invoices", []client.FormerDocument{
			{Key: "1", Number: "A-0001", IssueDate: "2026-06-01"}, {Key: "3", Number: "A-0003", IssueDate: "2026-06-01"},
		}))(t)
		for i, fate := range []string{"", "reject", "reject", "reject", "reject", "pending", "reject", ""} {
			w.submit("invoices", fmt.Sprint(4+i), fate, "")
		}
		w.submit("credits", "in another series", "reject", "")
		Must(w.Revoke(w.ctx, "invoices", "4", "why"))(t)
		Equal(t, "the revoked one", w.status("invoices", "4"), client.Revoked)
		Must(w.Void(w.ctx, "invoices", "5", client.Voiding{Reason: "why"}))(t)
		for _, key := range []string{"6", "7", "8"} {
			Must(w.Release(w.ctx, "invoices", key, "why"))(t)
		}
		Must(w.VoidNumber(w.ctx, "invoices", "A-0006", "why"))(t)

		near := w.view(0, 0)
		Equal(t, "the cells", unusual(near), []string{
			"2-2 external×1 A-0002", "4-4 revoked×1 A-0004", "5-5 voided×1 A-0005", "6-6 voided×1 A-0006",
			"7-7 released×1 A-0007", "8-8 released×1 A-0008", "9-9 open×1 A-0009", "10-10 held×1 A-0010",
		})
		Equal(t, "a view that is cut to the counter", []int{len(w.view(10, 99).Cells), len(w.view(12, 99).Cells)}, []int{2, 0})
		first := Must(w.Released(w.ctx, "invoices", client.Page{Limit: 1}))(t)
		second := Must(w.Released(w.ctx, "invoices", client.Page{Limit: 1, After: *first.Next}))(t)
		Equal(t, "the released numbers", []any{first.Numbers, second.Numbers, second.Next == nil}, []any{"[A-0007]", "[A-0008]", true})

		// A counter far beyond its rows: a wide view takes what it does not read for issued, and a close one finds it missing.
		Must(w.Pause(w.ctx, "invoices", ""))(t)
		w.tamper(`UPDATE counters SET last_ordinal = 1000000000 WHERE last_ordinal = 11`)
		far := w.view(0, 0)
		Equal(t, "a billion", []any{far.Step, len(far.Cells), far.Exact, unusual(far)}, []any{1_000_000, 1000, false, "[1-1000000 held×1 ]"})
		near.Counts["issued"] += 1_000_000_000 - 11
		Equal(t, "its counts", far.Counts, near.Counts)
		Equal(t, "a wide view that leaves some out", w.view(6, 20_000).Counts["voided"], 1)
		w.tamper(`UPDATE counters SET last_ordinal = 1005 WHERE last_ordinal = 1000000000; DELETE FROM finished WHERE number = 'A-0003'`)
		middle := w.view(0, 0)
		Equal(t, "a thousand", []any{middle.Step, middle.Exact, unusual(middle)[:2], unusual(middle)[100]},
			[]any{10, true, "[1-10 missing×1  11-20 missing×9 ]", "1001-1005 missing×5 "})
		Equal(t, "one", unusual(w.view(11, 12)), []string{"12-12 missing×1 A-0012"})

		// The console zooms by links alone, and ends at the number's page.
		p := w.signedIn(Token)
		page := p.get("/console/series/invoices")
		for range 2 {
			page = p.get(page.all(`class="cell missing" href="([^"]*)"`)[0])
		}
		Contains(t, page.body, "A-0003", "Nothing accounts for this number")
	})
}

func TestCountersArePagedNewestFirst(t *testing.T) {
	t.Parallel()
	servers.OnBoth(t, func(t *testing.T, databaseURL string) {
		w := newWorld(t, databaseURL)
		for _, wish := range []client.Submission{{Prefix: "R", IssueDate: "2025-12-31"}, {Prefix: "S"}, {Prefix: "R"}} {
			wish.Key, wish.Payload = wish.Prefix+wish.IssueDate, []byte(`{}`)
			_, _, err := w.Submit(w.ctx, "receipts", wish, client.MaxWait)
			Check(t, err)
		}
		var lasts []string
		for next := new(""); next != nil; {
			page := Must(w.Counters(w.ctx, "receipts", client.Page{Limit: 1, After: *next}))(t)
			lasts, next = append(lasts, page.Counters[0].LastNumber), page.Next
		}
		Equal(t, "the counters", lasts, []string{"R2026-1", "S2026-1", "R2025-1"})
		Equal(t, "a past period", Must(w.Map(w.ctx, "receipts", client.MapView{Prefix: "R", Period: "2025"}))(t).Cells[0].Number, "R2025-1")

		outsider := client.New(w.url, w.token("other", []string{"invoices"}, client.ScopeRead).Secret)
		Equal(t, "refusals", []string{
			codeOf(w.Map(w.ctx, "receipts", client.MapView{Prefix: "S", Period: "2025"})),
			codeOf(w.Map(w.ctx, "receipts", client.MapView{Prefix: "\x00"})),
			codeOf(w.Map(w.ctx, "receipts", client.MapView{Prefix: "R", Period: "2025", From: 2, To: 1})),
			codeOf(w.Counters(w.ctx, "receipts", client.Page{After: "nonsense"})),
			codeOf(w.Released(w.ctx, "receipts", client.Page{After: "nonsense"})),
			codeOf(outsider.Map(w.ctx, "receipts", client.MapView{Prefix: "R", Period: "2025"})),
		}, []string{"not_found", "not_found", "invalid", "invalid", "invalid", "forbidden"})
	})
}
