package behaviour_test

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/export"
	. "github.com/gapless/gapless/internal/testenv"
)

// variedRegister leaves N-0011 to N-0015 issued, revoked, voided, held and released.
func (w *world) variedRegister() {
	w.t.Helper()
	w.start(client.Settings{Format: "N-{n:4}", ContinueFrom: []client.Start{{Last: 10}}})
	w.issue(order("=issued"))
	w.issue(order("revoked"))
	Must(w.Revoke(w.ctx, inv, "revoked", "returned"))(w.t)
	w.await("revoked", client.Revoked)
	w.holdRejected(order("voided"), order("held"), order("released"))
	Must(w.Void(w.ctx, inv, "voided", client.Voiding{Reason: "@no \"such\", buyer\nİzmir"}))(w.t)
	Must(w.Release(w.ctx, inv, "released", "later"))(w.t)
}

func (w *world) export(format string) *bytes.Buffer {
	w.t.Helper()
	var file bytes.Buffer
	Check(w.t, w.Export(w.ctx, inv, format, &file))
	return &file
}

func TestEveryNumberGetsAnAnswer(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.variedRegister()
		var fates []string
		for ordinal := 10; ordinal <= 16; ordinal++ {
			fates = append(fates, Must(w.Number(w.ctx, inv, fmt.Sprintf("N-%04d", ordinal)))(t).Fate)
		}
		Equal(t, "fates", fates, []string{"inherited", "issued", "revoked", "voided", "open", "released", "unused"})
		refused(t, errOf(w.Number(w.ctx, inv, "1454")), client.CodeNotFound, "look like N-0001")
		Equal(t, "audit", w.audit(), "11..15 issued=2 voided=1 open=2")

		w.tamper(`DELETE FROM numbers WHERE ordinal = 15`)
		Equal(t, "fate", Must(w.Number(w.ctx, inv, "N-0015"))(t).Fate, "missing")
		audit := Must(w.Audit(w.ctx, inv, client.AuditOptions{}))(t)
		Equal(t, "audit", []any{audit.OK, audit.ChainOK, audit.Counters[0].Missing}, []any{false, true, "[N-0015]"})
	})
}

func TestAuditNamesWhatWasTamperedWith(t *testing.T) {
	for name, c := range map[string]struct {
		sql, finding string
		chainOK      bool
	}{
		"changed entry":    {`UPDATE register SET issue_date = '2026-01-01' WHERE seq = 3`, "entry 3 (number 3) does not match its hash", false},
		"removed entry":    {`DELETE FROM register WHERE seq = 3`, "entry 3 is removed", false},
		"reordered":        {`UPDATE register SET seq = -seq WHERE seq IN (2, 3); UPDATE register SET seq = 5 + seq WHERE seq < 0`, "entry 2 (number 3)", false},
		"cut tail":         {`DELETE FROM register WHERE seq = 5`, "ends at entry 4", false},
		"changed document": {`UPDATE finished SET status = 'voided' WHERE ordinal = 2`, "number 2 is stored as voided", true},
		"removed document": {`DELETE FROM finished WHERE ordinal = 2`, "4 issued documents", true},
		"removed number":   {`DELETE FROM numbers WHERE ordinal = 2`, "has given 5 numbers, but 4 are stored", true},
		"lowered counter":  {`UPDATE counters SET last_ordinal = 4`, "number 5 is issued, but the counter runs from 1 to 4", true},
		"raised counter":   {`UPDATE counters SET last_ordinal = 7`, "Missing:[6 7]", true},
		"date order":       {`UPDATE numbers SET issue_date = '2026-01-01' WHERE ordinal = 4`, "number 4 is dated 2026-01-01", true},
	} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(t *testing.T, w *world) {
				w.start(client.Settings{Target: "local"})
				w.issueAll(orders("k", 1, 5))
				w.tamper(c.sql)
				audit := Must(w.Audit(w.ctx, inv, client.AuditOptions{}))(t)
				Equal(t, "ok and chain_ok", []bool{audit.OK, audit.ChainOK}, []bool{false, c.chainOK})
				Contains(t, fmt.Sprintf("%+v", audit), c.finding)
			})
		})
	}
}

func TestEarlierHeadRevealsATailCutOffCleanly(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{Target: "local"})
		w.issue(order("a"))
		restore := w.backUp()
		w.issue(order("b"))
		noted := client.AuditOptions{Head: Must(w.Audit(w.ctx, inv, client.AuditOptions{}))(t).Head}
		w.issue(order("c"))
		Equal(t, "a chain that has grown", Must(w.Audit(w.ctx, inv, noted))(t).OK, true)
		restore()
		w.audit()
		Contains(t, fmt.Sprint(Must(w.Audit(w.ctx, inv, noted))(t).Problems), "cut off after entry 1")
	})
}

func TestRemoteAuditNamesWhatTheTargetHasOtherwise(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.variedRegister()
		w.agreesWithTarget()
		w.target.Decide(w.get("=issued").UUID, "rejected")
		w.target.Store(Record{UUID: w.get("voided").UUID, Number: "N-0013"}, "accepted")
		w.target.Store(Record{UUID: foreignUUID, Number: "N-0016"}, "accepted")
		audit := Must(w.Audit(w.ctx, inv, client.AuditOptions{Remote: true}))(t)
		Equal(t, "ok and problems", []any{audit.OK, audit.ProblemCount}, []any{false, 3})
		Contains(t, fmt.Sprint(audit.Problems), "N-0011 is issued, but the target has it as rejected", `"voided" is voided`, "N-0016 under UUID")

		w.target.Script(answer(status(500)))
		refused(t, errOf(w.Audit(w.ctx, inv, client.AuditOptions{Remote: true})), client.CodeUnavailable, "incomplete")
	})
}

func TestExportIsVerifiedWithoutADatabase(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.variedRegister()
		file := w.export("jsonl").String()
		live := *Must(w.Audit(w.ctx, inv, client.AuditOptions{}))(t)
		Equal(t, "audit of the file", Must(export.Verify(strings.NewReader(strings.ReplaceAll(file, "\n", "\r\n\r\n")), nil))(t), live)

		lines := strings.SplitAfter(file, "\n")
		pick := func(order ...int) string {
			var picked strings.Builder
			for _, i := range order {
				picked.WriteString(lines[i])
			}
			return picked.String()
		}
		for finding, changed := range map[string]string{
			"entry 4 (number N-0013) does not match": strings.Replace(file, "İzmir", "Izmir", 1),
			"entry 1 (number N-0011) does not match": strings.ReplaceAll(file, `"invoices"`, `"receipts"`),
			"line 1: it is not a register entry":     strings.Replace(file, `"seq":1,`, `"seq":1,"note":"x",`, 1),
			"entry 2 is removed":                     pick(0, 2, 3, 4, 5),
			"entry 2 (number N-0012) is out of":      pick(0, 2, 1, 3, 4, 5),
			"ends at entry 4":                        pick(0, 1, 2, 3, 5),
			"cut off after entry 3":                  pick(0, 1, 2),
			"cut off after entry 0":                  "",
			"must be the last":                       pick(0, 1, 2, 3, 4, 5, 0),
		} {
			audit := Must(export.Verify(strings.NewReader(changed), nil))(t)
			Equal(t, finding, audit.OK, false)
			Contains(t, fmt.Sprint(audit.Problems), finding)
		}
		Contains(t, fmt.Sprint(Must(export.Verify(strings.NewReader(file), bytes.Repeat([]byte{1}, 32)))(t).Problems), "earlier head")
	})
}

func TestSpreadsheetExportsKeepTextAsText(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.variedRegister()
		rows := Must(csv.NewReader(w.export("csv")).ReadAll())(t)
		Equal(t, "csv", []any{len(rows), rows[0][7], rows[1][7], rows[4][11]}, []any{6, "key", "'=issued", "'@no \"such\", buyer\nİzmir"})

		book := Must(excelize.OpenReader(w.export("xlsx")))(t)
		defer book.Close()
		rows = Must(book.GetRows("Register"))(t)
		Equal(t, "xlsx", []any{len(rows), rows[1][2], rows[1][7], Must(book.GetCellFormula("Register", "H2"))(t)}, []any{6, "N-0011", "=issued", ""})
	})
}
