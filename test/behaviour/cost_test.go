package behaviour_test

import (
	"database/sql"
	"fmt"
	"io"
	"os"
	"testing"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

const (
	// pastDocuments is more than the map of numbers reads one by one.
	pastDocuments = 10_500
	// historyTables grow for ever.
	historyTables = `('documents', 'revisions', 'finished', 'numbers', 'register', 'claims')`
)

func TestDailyWorkDoesNotReadTheHistory(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.policy.Concurrency = 256
		w.start(client.Settings{OnReject: "reuse"})
		w.submit(orders("past", 1, pastDocuments)...)
		Must(w.PutResource(w.ctx, "seats", 2*pastDocuments))(t)
		w.tamper(fmt.Sprintf(`WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d)
			INSERT INTO claims (resource, rank, claimant, claim_id, at) SELECT 'seats', i, 'past' || i, '', 1 FROM n;
			UPDATE resources SET winners = %[1]d`, pastDocuments))
		w.awaitCount(client.Issued, pastDocuments)

		if w.databaseURL == "" {
			w.stop()
			w.spoilMiddleOfHistory()
			w.restart()
			w.dailyWork("new")
			if _, err := w.Audit(w.ctx, inv, client.AuditOptions{}); err == nil {
				t.Fatal("the audit reads everything, and should have met a spoilt page")
			}
			return
		}
		// The planner chooses anew once it has statistics.
		for i, statistics := range []string{"SELECT 1", "ANALYZE"} {
			w.tamper(statistics)
			before := w.historyRowsRead()
			w.dailyWork(fmt.Sprint("new", i))
			if read := w.historyRowsRead() - before; read == 0 || read >= pastDocuments/10 {
				t.Fatalf("%d rows were read after %s, of a history of %d documents", read, statistics, pastDocuments)
			}
		}
	})
}

// dailyWork issues, rejects, reuses, claims, and loads what the console's pages show.
func (w *world) dailyWork(stem string) {
	w.t.Helper()
	w.onKeys(rejection(), stem+"-bad")
	w.submit(order(stem + "-bad"))
	w.await(stem+"-bad", client.Failed)
	Equal(w.t, "released", len(Must(w.Released(w.ctx, inv, client.Page{}))(w.t).Numbers), 1)
	Must(w.Map(w.ctx, inv, client.MapView{}))(w.t)
	number := w.issue(order(stem))
	w.submit(order(stem))
	Must(w.Number(w.ctx, inv, number))(w.t)
	Must(w.History(w.ctx, inv, stem))(w.t)
	Must(w.Overview(w.ctx))(w.t)
	Must(w.Counters(w.ctx, inv, client.Page{}))(w.t)
	for _, status := range []client.Status{"", client.Queued, client.Held, client.Failed, client.Issued} {
		Must(w.List(w.ctx, inv, client.ListOptions{Status: status, Page: client.Page{Limit: 5}}))(w.t)
	}
	Check(w.t, w.ExportDocuments(w.ctx, inv, "csv", "2020-01-01", "2020-01-31", io.Discard))
	Must(w.SearchSeries(w.ctx, client.SeriesSearch{Text: number}, client.Page{}))(w.t)
	w.pause()
	w.resume()
	Equal(w.t, "claim", Must(w.Claim(w.ctx, "seats", client.Claim{Claimant: stem}))(w.t).Outcome, client.Won)
}

// spoilMiddleOfHistory zeroes the middle page of each such table in the SQLite file, so that a scan fails.
func (w *world) spoilMiddleOfHistory() {
	w.t.Helper()
	path := w.storeOptions().SQLitePath
	db := Must(sql.Open("sqlite", path))(w.t)
	rows := Must(db.QueryContext(w.ctx, `SELECT pgoffset, pgsize FROM (
			SELECT pgoffset, pgsize, row_number() OVER (PARTITION BY name ORDER BY path) AS place, count(*) OVER (PARTITION BY name) AS pages
			FROM dbstat WHERE pagetype = 'leaf' AND name IN `+historyTables+`
		) WHERE place = pages / 2`))(w.t)
	defer rows.Close()
	sizes := map[int64]int{}
	for rows.Next() {
		var offset int64
		var size int
		Check(w.t, rows.Scan(&offset, &size))
		sizes[offset] = size
	}
	Check(w.t, rows.Err())
	Check(w.t, db.Close())
	Equal(w.t, "tables", len(sizes), 6)

	file := Must(os.OpenFile(path, os.O_WRONLY, 0))(w.t)
	defer file.Close()
	for offset, size := range sizes {
		Must(file.WriteAt(make([]byte, size), offset))(w.t)
	}
}

// historyRowsRead restarts the node, since PostgreSQL's statistics are complete only when a connection has ended.
func (w *world) historyRowsRead() (read int) {
	w.t.Helper()
	w.stop()
	Eventually(w.t, "the node's connections have ended", func() bool {
		return w.count(`pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()`) == 0
	})
	read = w.number(`SELECT (SELECT sum(seq_tup_read) FROM pg_stat_user_tables WHERE relname IN ` + historyTables + `)
		+ (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes WHERE relname IN ` + historyTables + `)`)
	w.restart()
	return read
}
