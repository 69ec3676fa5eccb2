package process_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

func importShell(t *testing.T, database, settings string) *shell {
	t.Helper()
	sh := newShell(t)
	sh.write("gapless.yaml", fmt.Sprintf("database: %q\nseries:\n  default: {%s}\n", database, settings))
	return sh
}

// issues demands the numbers that keys get, each written as key=number.
func (s *shell) issues(want ...string) {
	s.t.Helper()
	file := "key,total\n"
	for _, outcome := range want {
		key, _, _ := strings.Cut(outcome, "=")
		file += key + ",1\n"
	}
	stdout, _ := s.run(0, "issue", "--json", s.write("next.csv", file))
	Equal(s.t, "numbers", outcomes(s.t, stdout), want)
}

func (s *shell) verifies() {
	s.t.Helper()
	s.says(0, "verify", "no gap and no duplicate")
	s.run(0, "export", "--out", "register.jsonl")
	s.says(0, "verify --file register.jsonl", "no gap and no duplicate")
}

func TestMovingInWithHolesAndDuplicates(t *testing.T) {
	t.Parallel()
	servers.OnBoth(t, func(t *testing.T, database string) {
		sh := importShell(t, database, `format: "F{n}"`)
		const uuid = "6f1c1f0e-8a55-4c1b-9d53-0a1b2c3d4e51"
		sh.write("history.csv", "Buyer;KEY;Number;UUID;Issue Date\n"+
			"x;e;F10;;20.03.2025\nx;a;F1;"+uuid+";5.1.2025\nx;b;F2;;6.1.2025\nx;twin;F2;;6.1.2025\nx;a;F3;;7.1.2025\nx;d;F9;;2025-03-01\nx;b;F2;;9.1.2025\nx;z;G4;;7.1.2025\n")
		sh.says(1, "import history.csv", "Imported 4 documents", "3 duplicates, 1 refused",
			`row 5: key "twin": refused: a duplicate: number F2 belongs to key "b"; see row 4`,
			`row 6: key "a": refused: a duplicate: key "a" is already issued F1; see row 3`,
			`row 8: key "b": refused: a duplicate: key "b" is already F2 with issue_date 2025-01-06`,
			`row 9: key "z": refused: series default cannot print number "G4"`,
			"row 7: a hole before this row: no document has the 5 numbers F4 to F8")
		before, _ := sh.run(0, "export")
		sh.says(1, "import history.csv", "Imported 0 documents", "4 repeats")
		after, _ := sh.run(0, "export")
		Equal(t, "the register after a second run", after, before)

		sh.issues("a=F1", "new=F11", "e=F10")
		sh.write("found.json", `[{"key": 5, "number": "F5", "issue_date": "2025-02-01", "uuid": null, "buyer": {"name": "x"}}]`)
		sh.says(0, "import found.json --json", `{"imported":1,"unchanged":0,"holes":[],"duplicates":[],"refused":[]`)
		sh.says(0, "revoke a --reason returned", "revoked", uuid)
		sh.run(0, "reconcile", "--last", "F11")
		sh.issues("5=F5", "newer=F12")
		sh.verifies()
	})
}

func TestImportingAroundContinueFrom(t *testing.T) {
	t.Parallel()
	for last, want := range map[int]struct {
		status int
		next   string
	}{0: {1, "7"}, 2: {1, "7"}, 20: {0, "21"}} {
		t.Run(fmt.Sprint(last), func(t *testing.T) {
			t.Parallel()
			servers.OnBoth(t, func(t *testing.T, database string) {
				sh := importShell(t, database, fmt.Sprintf("continue_from: [{last: %d}]", last))
				sh.writeWorkbook("history.xlsx", []any{"key", "number", "issue_date"}, []any{"b", 6, "2025-01-02"}, []any{"a", 5, "2025-01-01"})
				sh.says(want.status, "import history.xlsx", "Imported 2 documents")
				sh.issues("a=5", "new="+want.next)
				sh.verifies()
			})
		})
	}
}

func TestHolesBelowContinueFromAreReported(t *testing.T) {
	t.Parallel()
	sh := importShell(t, "", "continue_from: [{last: 20}]")
	sh.stdin = "key,number,issue_date\nc,4,2025-01-01"
	sh.says(0, "import -")
	sh.stdin = "key,number,issue_date\na,1,2025-01-01\nb,6,2025-01-01"
	sh.says(1, "import - --json", `"holes":[{"first":"2","last":"3","count":2,"line":3},{"first":"5","last":"5","count":1,"line":3}]`)
	sh.says(0, "import -", "2 repeats")
}

func TestImportSortsByNumberAcrossBatches(t *testing.T) {
	t.Parallel()
	sh := importShell(t, "", `format: "{n}/{yyyy}", reset: yearly, timezone: UTC`)
	var file strings.Builder
	file.WriteString("number,issue_date\n1/2025,2025-01-01\n")
	for n := client.MaxBatchDocuments + 1; n > 0; n-- {
		fmt.Fprintf(&file, "%d/2024,2024-12-31\n", n)
	}
	sh.write("history.csv", file.String())
	sh.says(0, "import history.csv --key number", "Imported 1002 documents")
}

func TestARefusedDuplicatesNumberIsNeverGivenOut(t *testing.T) {
	t.Parallel()
	servers.OnBoth(t, func(t *testing.T, database string) {
		sh := importShell(t, database, `format: "{yyyy}{mm}-{n:3}", reset: yearly, timezone: UTC`)
		sh.stdin = "key,number,issue_date\na,202505-001,2025-05-01\nb,202506-001,2025-06-01\na,202506-002,2025-06-01\nc,202506-002,2025-06-01\na,202506-004,2025-06-02"
		sh.says(1, "import -", "Imported 2 documents", "3 duplicates", "row 6: a hole before this row")
		sh.says(0, "get --number 202506-004", "external")
		sh.verifies()
	})
}

func TestARefusedDuplicatesNumberIsNoLongerReleased(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	address := fmt.Sprint("127.0.0.1:", Must(FreePort())(t))
	startSandbox(sh, address)
	sh.write("gapless.yaml", nodeConfig("", "http://"+address, "1m"))
	sh.says(1, "issue "+sh.write("orders.jsonl", `{"key":"a","payload":{"sandbox":"reject"}}`), "1 held")
	sh.says(0, "release a --reason wrong")
	sh.stdin = "key,number,issue_date\na,1,2025-01-01"
	sh.says(1, "import -", "1 duplicate")
	sh.issues("b=2")
}

func TestImportReadsTheColumnsThatItIsTold(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.write("old.csv", "Fatura No;Tarih;Sipariş\n1;02.01.2026;S-1\n2;03.01.2026;S-2\n")
	s.write("old.jsonl", `{"no": 3, "day": "2026-01-04", "order": "S-3"}`)
	s.says(1, "import --key Sipariş old.csv", `no column "number"`, "--column number=NAME")
	s.says(2, "import --column total=Tutar old.csv", "FIELD is key, number, issue_date or uuid")
	s.run(0, "import", "--key", "Sipariş", "--column", "number=fatura no", "--column", "issue_date=Tarih", "old.csv")
	s.says(0, "import --column key=order --column number=no --column issue_date=day old.jsonl")
	s.says(0, "get S-2", "2026-01-03")
	s.says(0, "get S-3", "2026-01-04")
}

func TestBackupRefusesAServersAddressInTheEnvironment(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.says(0, "series")
	s.env = []string{"GAPLESS_URL=http://127.0.0.1:1"}
	s.says(2, "backup copy.db", "without --url or GAPLESS_URL")
}
