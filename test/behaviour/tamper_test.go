package behaviour_test

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

// unchecked are the columns that the audit does not vouch for, by reason. docs/audit.md has the same list.
var unchecked = map[string]string{
	"they order the queue, or tie the document to the producer's logs": "documents.priority documents.correlation_id documents.traceparent",
	"they are times and counts of our own work": "documents.created_at finished.sent_at finished.updated_at finished.attempts finished.version " +
		"live.sent_at live.updated_at live.attempts live.version live.numbered_at",
	"it says where to look for an external number, which has no document": "numbers.target_index",
	"they schedule calls":                          "live.lane live.call_id live.due_at",
	"the register has no copy, and the target has": "finished.reference finished.issue_time live.reference live.issue_time revisions.wish_kind",
}

// rowsOfNumber select, by table, the rows that describe the document with an id and its number.
var rowsOfNumber = map[string]string{
	"documents": "id = %[1]d", "live": "id = %[1]d", "finished": "id = %[1]d", "revisions": "document_id = %[1]d", "notes": "document_id = %[1]d",
	"numbers": "number = '%[2]s'", "register": "number = '%[2]s'",
}

// storedRow is one row, which a test may spoil and put back.
type storedRow struct {
	table   string
	columns []string
	values  []any
}

func (w *world) rowsOf(db *sql.DB, table, condition string) (found []storedRow) {
	rows, err := db.QueryContext(w.ctx, "SELECT * FROM "+table+" WHERE "+condition)
	Check(w.t, err)
	defer rows.Close()
	for rows.Next() {
		row := storedRow{table: table, columns: Must(rows.Columns())(w.t)}
		row.values = make([]any, len(row.columns))
		places := make([]any, len(row.columns))
		for i := range places {
			places[i] = &row.values[i]
		}
		Check(w.t, rows.Scan(places...))
		found = append(found, row)
	}
	Check(w.t, rows.Err())
	return found
}

// replace takes nil values for no row.
func (w *world) replace(db *sql.DB, row storedRow, before, after []any) {
	var conditions, places []string
	for i, column := range row.columns {
		conditions = append(conditions, fmt.Sprintf("%s IS NOT DISTINCT FROM $%d", column, i+1))
		places = append(places, fmt.Sprint("$", i+1))
	}
	if before != nil {
		deleted := Must(db.ExecContext(w.ctx, "DELETE FROM "+row.table+" WHERE "+strings.Join(conditions, " AND "), before...))(w.t)
		Equal(w.t, "rows deleted from "+row.table, Must(deleted.RowsAffected())(w.t), 1)
	}
	if after != nil {
		Must(db.ExecContext(w.ctx, "INSERT INTO "+row.table+" VALUES ("+strings.Join(places, ", ")+")", after...))(w.t)
	}
}

// otherValues are wrong ones for a column, the plausible among them.
func otherValues(column string, value any) []any {
	switch v := value.(type) {
	case bool:
		return []any{!v}
	case int64:
		return []any{v + 1000}
	case string:
		others := slices.Concat([]any{v + "x"}, map[string][]any{
			"status": {"failed", "voided", "revoked", "issued", "queued"}, "holder": {"document", "released", "voided", "external", "unclaimed"},
			"issue_date": {"2026-06-14", ""}, "wish_date": {"2026-06-14"},
		}[column])
		return slices.DeleteFunc(others, func(other any) bool { return other == value })
	case []byte:
		flipped := bytes.Clone(v)
		flipped[len(flipped)-1] ^= 1
		// A trouble that is removed cannot be told from none.
		if column == "trouble" || column == "hash" || column == "note" {
			return []any{flipped}
		}
		return []any{flipped, nil}
	}
	return []any{[]byte("where there was nothing")}
}

// spoilings returns each way to change one checked value of a row, and its deletion as nil.
func (row storedRow) spoilings() map[string][]any {
	all := map[string][]any{"deleting the row": nil}
	for i, column := range row.columns {
		if strings.Contains(fmt.Sprint(unchecked), row.table+"."+column) {
			continue
		}
		for _, other := range otherValues(column, row.values[i]) {
			values := slices.Clone(row.values)
			values[i] = other
			all[fmt.Sprintf("%s = %.20q", column, fmt.Sprint(other))] = values
		}
	}
	return all
}

func TestTheAuditNamesTheNumberOfAnyValueThatIsChangedOrDeleted(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(turkishSettings("remote"))
		const profile = `"profile": "TEMELFATURA"`
		submit := func(key string, reply *Reply, wanted client.Status) {
			w.target.Script(func(call Call) *Reply { return map[Kind]*Reply{Send: reply}[call.Kind] })
			w.submit(invoice(key, company, profile))
			w.await(key, wanted)
			w.target.Script(nil)
		}
		submit("issued", nil, client.Issued)
		submit("amended", rejection(), client.Held)
		Must(w.Amend(w.ctx, inv, "amended", client.Amendment{Payload: invoice("", company, profile, `"notes": ["mended"]`).Payload}))(t)
		w.await("amended", client.Issued)
		submit("voided", rejection(), client.Held)
		Must(w.Void(w.ctx, inv, "voided", client.Voiding{Reason: "why"}))(t)
		submit("held", rejection(), client.Held)
		w.target.Store(Record{UUID: foreignUUID, Number: "ABC2026000000005", IssueDate: "2026-06-15"}, "accepted")
		w.reconcile(client.ReconcileRequest{})
		submit("released", rejection(), client.Held)
		Must(w.Release(w.ctx, inv, "released", "why"))(t)

		// No worker may act on what is spoilt.
		w.stop()
		looker, db := Must(w.open())(t), w.database()
		defer looker.Close()
		defer db.Close()
		const audit = "/v1/series/invoices/audit?payloads=true"
		tried := 0
		for ordinal := 1; ordinal <= 6; ordinal++ {
			number := fmt.Sprintf("ABC2026%09d", ordinal)
			id := w.number("SELECT document_id FROM numbers WHERE number = '" + number + "'")
			for table, condition := range rowsOfNumber {
				for _, row := range w.rowsOf(db, table, fmt.Sprintf(condition, id, number)) {
					for how, spoilt := range row.spoilings() {
						w.replace(db, row, row.values, spoilt)
						verdict := get(t, looker.API, audit)
						if !strings.Contains(verdict, `"ok":false`) || !strings.Contains(verdict, number) {
							t.Errorf("%s is not named after %s in table %s: %s", number, how, table, verdict)
						}
						w.replace(db, row, spoilt, row.values)
						tried++
					}
				}
			}
		}
		Contains(t, get(t, looker.API, audit), `"ok":true`, `"checked":5`)
		Equal(t, "there were hundreds of cases", tried > 300, true)
	})
}

func TestTheAuditNamesRowsThatAreChangedTogether(t *testing.T) {
	const second, third = "(SELECT id FROM documents WHERE key = 'k2')", "(SELECT id FROM documents WHERE key = 'k3')"
	for finding, change := range map[string]string{
		"number 2 is on two documents": "UPDATE finished SET ordinal = 2, number = '2' WHERE ordinal = 3",
		"number 2: its document differs from entry 2, and has the key \"k3\", not \"k2\"": "UPDATE finished SET ordinal = 5 - ordinal, number = CAST(5 - ordinal AS text) WHERE ordinal IN (2, 3);" +
			"UPDATE numbers SET document_id = 0 WHERE ordinal = 3; UPDATE numbers SET document_id = " + third + " WHERE ordinal = 2;" +
			"UPDATE numbers SET document_id = " + second + " WHERE ordinal = 3",
		"number 2 is in the register, but no stored document has it": "DELETE FROM finished WHERE id = " + second + "; DELETE FROM numbers WHERE ordinal = 2;" +
			"DELETE FROM revisions WHERE document_id = " + second + "; DELETE FROM documents WHERE key = 'k2'",
		"number 3 is dated 2026-06-15, after the last date of its counter": "UPDATE counters SET last_date = '2026-06-01'",
	} {
		t.Run(finding[:20], func(t *testing.T) {
			onBoth(t, func(t *testing.T, w *world) {
				w.start(client.Settings{Target: "local"})
				w.issueAll(orders("k", 1, 3))
				w.tamper(change)
				Contains(t, strings.Join(Must(w.Audit(w.ctx, inv, client.AuditOptions{}))(t).Problems, "\n"), finding)
			})
		})
	}
}

func TestTheAuditTellsAnErasureFromARemoval(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{Target: "local", RetainPayloads: 1})
		w.issue(order("outlived"))
		w.advance(25 * time.Hour)
		Eventually(t, "retention has erased it", func() bool { return w.get("outlived").Erased })
		w.tamper("UPDATE finished SET trouble = NULL") // as the first release left it
		w.put(inv, client.Settings{Target: "local"})
		w.issueAll([]client.Submission{order("erased"), order("removed"), order("kept")})
		Must(w.Erase(w.ctx, inv, "erased", ""))(t)
		w.tamper("UPDATE revisions SET payload = NULL WHERE document_id = (SELECT id FROM documents WHERE key = 'removed')")
		audit := Must(w.Audit(w.ctx, inv, client.AuditOptions{Payloads: true}))(t)
		Equal(t, "audit", []any{*audit.Payloads, audit.Problems}, []any{"{1 2}", "[number 3: the payload of revision 1 was removed, but no erasure is recorded]"})
	})
}

func TestAMistypedHeadBreaksNoChain(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{Target: "local"})
		w.issue(order("a"))
		audit := Must(w.Audit(w.ctx, inv, client.AuditOptions{Head: strings.Repeat("ab", 32)}))(t)
		Equal(t, "ok and chain_ok", []bool{audit.OK, audit.ChainOK}, []bool{false, true})
		Contains(t, audit.Problems[0], "that head is not in this chain")
	})
}

func TestTheRemoteAuditNoticesTwoRecordsOfOneNumber(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		w.issueAll(orders("k", 1, 2))
		ours := w.target.Ledger()[0]
		rival := Record{UUID: foreignUUID, Number: ours.Number, Status: "accepted"}
		for _, records := range [][]Record{{ours, rival}, {rival, ours}, {rival}} {
			w.target.Script(func(call Call) *Reply {
				if call.Kind == ByNumber && call.Number == ours.Number {
					return &Reply{Status: http.StatusOK, Body: map[string]any{"documents": records}}
				}
				return nil
			})
			problems := Must(w.Audit(w.ctx, inv, client.AuditOptions{Remote: true}))(t).Problems
			Equal(t, "problems", len(problems), 1)
			Contains(t, problems[0], "number "+ours.Number, foreignUUID)
		}
	})
}

func TestADamagedRowIsNamedAndFailsNothingElse(t *testing.T) {
	const id = "(SELECT document_id FROM numbers WHERE ordinal = 2)"
	for place, damage := range map[string]string{
		"finished.trouble": "UPDATE finished SET trouble = (SELECT hash FROM heads) WHERE id = " + id,
		"table revisions":  "DELETE FROM revisions WHERE document_id = " + id,
		"table documents":  "DELETE FROM documents WHERE id = " + id,
	} {
		t.Run(place, func(t *testing.T) {
			onBoth(t, func(t *testing.T, w *world) {
				w.start(client.Settings{Target: "local", Searchable: []string{"/people/*/tax_id"}})
				w.issueAll([]client.Submission{about("a", company), about("b", company), about("c", company)})
				w.tamper(damage)
				found := Must(w.Search(w.ctx, inv, "/people/*/tax_id", company, client.Page{}))(t).Documents
				Equal(t, "found", []any{len(found), found[0].Error, found[1].Error.Code, found[1].Actions.List()}, []any{3, nil, "damaged", "[]"})
				Contains(t, found[1].Error.Message, place, "number 2")

				var file bytes.Buffer
				Check(t, w.ExportDocuments(w.ctx, inv, "csv", "", "", &file))
				Contains(t, file.String(), "1,2026-06-15,issued,", "but damaged", place, "3,2026-06-15,issued,")
				Contains(t, fmt.Sprint(Must(w.Audit(w.ctx, inv, client.AuditOptions{Payloads: true}))(t).Problems), "number 2", place)
				Equal(t, "the next number", w.issue(order("d")), "4")
			})
		})
	}
}

func TestAnExportEndsWhenTheTablesDisagreeAboutANumber(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{Target: "local"})
		w.issueAll(orders("k", 1, 2))
		w.tamper(`UPDATE numbers SET ordinal = 9 WHERE ordinal = 2`)
		ctx, cancel := context.WithTimeout(w.ctx, Patience)
		defer cancel()
		err := w.ExportDocuments(ctx, inv, "csv", "", "", io.Discard)
		Equal(t, "the export has failed, and in time", []bool{err != nil, ctx.Err() == nil}, []bool{true, true})
		Contains(t, w.log.String(), "table numbers gives it another number")
	})
}
