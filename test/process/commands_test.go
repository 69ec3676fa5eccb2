package process_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

func TestFirstCommandOfTheReadme(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	sh.env = []string{"GAPLESS_URL=http://127.0.0.1:1"} // the sandbox must not go there
	sh.write("invoices.jsonl", string(Must(os.ReadFile("../../examples/invoices.jsonl"))(t)))
	sh.says(0, "issue --sandbox --series invoices invoices.jsonl", "300 new documents", "000000001 to ABC", "000000300", "lost repl", "no gap and no duplicate")
	sh.says(0, "issue --sandbox --series invoices invoices.jsonl", "Issued 0 new documents", "300 documents issued before")
	sh.says(0, "verify --sandbox --remote", "no gap and no duplicate", "answered 301 lookups")
	left := Must(os.ReadDir(sh.folder))(t)
	Equal(t, "what it leaves", []any{len(left), left[0].Name(), Must(left[0].Info())(t).Mode()}, []any{2, "gapless-sandbox", "drwx------"})
}

// outcomes reads what "issue --json" printed.
func outcomes(t *testing.T, stdout string) (list []string) {
	t.Helper()
	for line := range strings.Lines(stdout) {
		var printed struct {
			Line        int
			Key, Number string
			Error       struct{ Code string }
		}
		Check(t, json.Unmarshal([]byte(line), &printed))
		if printed.Line > 0 {
			list = append(list, fmt.Sprintf("line %d %s", printed.Line, printed.Error.Code))
		} else {
			list = append(list, printed.Key+"="+printed.Number)
		}
	}
	return list
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	const a, b = `{"key":"a","payload":{"n":"ş"}}`, `{"key":"b","payload":{}}`
	for name, content := range map[string]string{
		"BOM, CRLF and empty lines": "\ufeff\r\n" + a + "\r\n \r\n" + b,
		"an array on one line":      "[" + a + "," + b + "]",
		"an indented array":         "\n[\n  " + a + ",\n  " + b + "\n]\n",
		"as jq prints":              "{\n" + a[1:] + "\n{\n" + b[1:] + "\n",
		"UTF-16":                    Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(a + "\r\n" + b))(t),
	} {
		sh := newShell(t)
		sh.stdin = content
		stdout, _ := sh.run(0, "issue", "--json", "-")
		Equal(t, name, outcomes(t, stdout), []string{"a=1", "b=2"})
		sh.says(0, "get a --payload", `{"n":"ş"}`)
	}
}

func TestBadLinesAreNamedAndStopNoOthers(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	sh.write("mixed.jsonl", strings.Join([]string{
		`{"key":"a","payload":{}}`, `{"key":"broken",`, ``, `{"key":"a","payload":{"other":1}}`, `{"key":"b"}`,
		`{"key":"big","payload":{"x":"` + strings.Repeat("x", 2<<20) + `"}}`, `{"key":"a","payload":{ }}`, `{"key":"c","payload":{}}`,
	}, "\n"))
	stdout, stderr := sh.run(1, "issue", "mixed.jsonl", "--json")
	Equal(t, "outcomes", outcomes(t, stdout), []string{"a=1", "line 2 unreadable", "line 4 key_taken", "line 5 invalid", "line 6 too_large", "a=1", "c=2"})
	Contains(t, stderr, `mixed.jsonl: line 5: key "b": refused: payload is required`, "2 new documents", "4 lines refused")

	sh.write("array.json", "[\n"+`{"key":"d","payload":{}},`+"\n"+`{"key":7},`+"\n"+`{"key":"e","payload":{}},`+"\n"+`{"key" "f"}]`)
	stdout, _ = sh.run(1, "issue", "array.json", "--json")
	Equal(t, "outcomes", outcomes(t, stdout), []string{"d=3", "line 3 invalid", "e=4", "line 5 unreadable"})

	sh.write("cut.json", `[{"key":"g","payload":{}}`)
	sh.says(1, "issue cut.json", "line 1: refused: not valid JSON")
}

func TestWrongCallsExitWith2(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	sh.write("empty.jsonl", "\n")
	sh.write("typo.yaml", "series:\n  a: {formt: x}\n")
	sh.write("two.yaml", "data_dir: two\nseries: {a: {}, b: {}}\n")
	sh.says(2, "get a", "neither gapless.yaml nor a database")
	sh.says(2, "verify", "neither gapless.yaml nor a database")
	sh.says(0, "series", "a new database is made", "not stored yet, and that serve or issue creates: default")
	sh.says(0, "series show default", "local")
	for args, names := range map[string]string{
		"export --out gapless-data/gapless.db":        "exists",
		"issue orders.csv":                            "orders.csv",
		"verify --file register.csv":                  "jsonl",
		"isue":                                        "issue",
		"list --colour":                               "--colour",
		"list --status lost":                          "status",
		"list --series nothing":                       `no series "nothing"; there are: default`,
		"list --config two.yaml":                      "--series: a, b",
		"list --config typo.yaml":                     "line 2: unknown key series.a.formt",
		"list --config absent.yaml":                   "absent.yaml",
		"list --url http://127.0.0.1:1":               "GAPLESS_TOKEN",
		"issue absent.jsonl":                          "absent.jsonl",
		"issue empty.jsonl":                           "no submissions",
		"get":                                         "one key",
		"void a":                                      "reason",
		"series frobnicate":                           "frobnicate",
		"export --format pdf":                         "format",
		"export --dialect excel":                      "only for the format csv",
		"export --format csv --dialect tabs":          "dialect",
		"verify --head abc":                           "64 hexadecimal",
		"reconcile":                                   "--last",
		"get a --wait 5m":                             "wait",
		"token create shop --scopes submit --series=": "--series is empty",
		"dead-letters drop --all --series=":           "--series is empty",
	} {
		sh.says(2, args, names)
	}
	sh.says(0, "dead-letters list --kept")
	sh.says(1, "get unknown", `no document with key "unknown"`)
}

// startSandbox runs a real "gapless sandbox".
func startSandbox(sh *shell, address string) (kill func()) {
	sh.t.Helper()
	command := sh.command("sandbox", "--listen", address)
	logs := Must(command.StderrPipe())(sh.t)
	Check(sh.t, command.Start())
	kill = func() {
		_ = command.Process.Signal(syscall.SIGKILL)
		_ = command.Wait()
	}
	sh.t.Cleanup(kill)
	Contains(sh.t, Must(bufio.NewReader(logs).ReadString('\n'))(sh.t), "listening")
	return kill
}

func TestOperatorsDay(t *testing.T) {
	t.Parallel()
	for _, viaServer := range []bool{false, true} {
		t.Run(fmt.Sprint("via a server: ", viaServer), func(t *testing.T) {
			t.Parallel()
			sh := newShell(t)
			address := fmt.Sprint("127.0.0.1:", Must(FreePort())(t))
			kill := startSandbox(sh, address)
			config := sh.write("gapless.yaml", nodeConfig("", "http://"+address, "1m"))
			actor := "local:"
			if viaServer {
				sh.env, actor = []string{"GAPLESS_URL=" + startNode(t, config).URL, "GAPLESS_TOKEN=" + Token}, "admin"
			}
			var file strings.Builder
			for _, key := range []string{"amended", "voided", "released"} {
				fmt.Fprintf(&file, `{"key":%q,"payload":{"sandbox":"reject"}}`+"\n", key)
			}
			sh.write("orders.jsonl", file.String()+`{"key":"good","payload":{}}`)
			sh.write("fixed.json", "{}\n")
			sh.says(1, "issue orders.jsonl", `line 2: key "voided": 2 held: rejected`, "3 held", "3 numbers still open")
			sh.says(0, "list --status held --limit 1", "held amended rejected")
			sh.says(1, "retry amended --wait 1m", "status held", "attempts 2")
			sh.says(0, "amend amended fixed.json --wait 1m", "status issued", "number 1")
			sh.says(0, "void voided --reason typo", "status voided")
			sh.says(1, "confirm released --reason seen --json", `"code":"wrong_status"`)
			sh.says(0, "release released --reason later", "status failed")
			sh.says(0, "get --number 3", "3 is released", actor)
			sh.says(0, "void --number 3 --reason unused", "3 is voided")
			sh.says(0, "retry --all", "Retried 0 documents")
			sh.says(0, "revoke good --reason returned --wait 1m", "status revoked")
			sh.says(0, "get amended --history", "attempt 1 held 1 rejected", "amend by "+actor)
			sh.says(1, "cancel good", "already has number 4")

			sh.says(0, "series pause --reason closing", "paused")
			sh.write("late.jsonl", `{"key":"late","payload":{}}`)
			sh.says(1, "issue late.jsonl", "1 queued", "is paused", "closing")
			sh.says(1, "amend late fixed.json --wait 10ms", "status queued")
			sh.says(0, "cancel late", "status cancelled")
			sh.says(0, "series resume invoices", "state active")

			// The sandbox's state outlives it.
			kill()
			startSandbox(sh, address)
			sh.says(0, "verify --remote", "1 4 2 2 0 0 0")
			sh.says(0, "export --out register.jsonl")
			sh.says(0, "export --format csv", "seq,kind,number", "voided,2")
			sh.says(0, "export --format csv --dialect excel-semicolon --from 2000-01-01", "\uFEFFseq;kind;number", "voided;2")
			extract, _ := sh.run(0, "export", "--to", "2000-01-01")
			Equal(t, "the entries up to 2000", extract, "")
			sh.says(0, "verify --file register.jsonl --config absent.yaml", "invoices: no gap and no duplicate")
			sh.stdin = strings.Replace(string(Must(os.ReadFile(filepath.Join(sh.folder, "register.jsonl")))(t)), "typo", "Typo", 1)
			sh.says(1, "verify --file -", "FAILS", "(number 2) does not match")

			sh.write("receipts.yaml", "format: R-{n:3}\nmax: 5000\n")
			sh.says(2, "series put receipts receipts.yaml", "max")
			sh.write("receipts.yaml", "format: R-{n:3}\n")
			sh.says(0, "series put receipts receipts.yaml", "format R-{n:3}")
			sh.says(0, "series", "receipts local active")
		})
	}
}

func TestBackupOfALiveDatabaseRestoresHalted(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	node := startNode(t, sh.write("gapless.yaml", "series: {default: {}}"))
	issue := func(key string) {
		d, _, err := node.Submit(t.Context(), "default", submission(key), client.MaxWait)
		Check(t, err)
		Equal(t, "status", d.Status, client.Issued)
	}
	issue("kept")
	sh.says(0, "backup copy.db", "keyring.json")
	sh.says(2, "backup copy.db", "exists")
	issue("lost")
	Check(t, node.Stop(syscall.SIGTERM))

	for _, file := range Must(filepath.Glob(filepath.Join(sh.folder, "gapless-data", "gapless.db*")))(t) {
		Check(t, os.Remove(file))
	}
	Check(t, os.Rename(filepath.Join(sh.folder, "copy.db"), filepath.Join(sh.folder, "gapless-data", "gapless.db")))
	sh.stdin = `{"key":"new","payload":{}}`
	sh.says(1, "issue -", "halted", "restored backup")
	sh.says(0, "verify", "is halted")
	sh.says(1, "series resume", "only through reconcile")
	sh.says(0, "reconcile --last 2", "number 2 is external", "is active")
	sh.says(0, "issue -", "3 to 3")
	sh.says(0, "reconcile --last none", "is active")
}

func TestServerMakesItsFirstTokenOnce(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	address := fmt.Sprint("127.0.0.1:", Must(FreePort())(t))
	var token string
	for range 2 {
		server := sh.command("serve", "--listen", address)
		logs := bufio.NewReader(Must(server.StderrPipe())(t))
		Check(t, server.Start())
		first := Must(logs.ReadString('\n'))(t)
		Contains(t, first, "listening", "admin-token")
		if token == "" {
			token = strings.TrimSpace(string(Must(os.ReadFile(filepath.Join(sh.folder, "gapless-data", "admin-token")))(t)))
		}
		Equal(t, "whether the log has the token", strings.Contains(first, token), false)
		Must(client.New("http://"+address, token).Series(t.Context(), "default"))(t)
		Check(t, server.Process.Signal(syscall.SIGTERM))
		Check(t, server.Wait())
	}
}

func TestNoFileAddsNoSeriesToADatabaseThatHasSome(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	sh.write("elsewhere.yaml", "series: {invoices: {}}")
	stdout, _ := sh.run(0, "series", "--json", "--config", "elsewhere.yaml")
	Equal(t, "what a listing has created", stdout, "")
	sh.says(0, "list --config elsewhere.yaml")
	sh.says(0, "list")
	stdout, _ = sh.run(0, "series", "--json")
	Equal(t, stdout, strings.Count(stdout, "\n"), 1)
	sh.write("gapless.yml", "")
	sh.says(2, "series", "rename it")
}

func TestIssueStopsWaitingForWhatOnlyAPersonCanMend(t *testing.T) {
	t.Parallel()
	target, sh := NewTarget(), newShell(t)
	defer target.Close()
	target.Script(func(call Call) *Reply {
		if call.Kind == Send {
			return target.Store(call.Record, "rejected")
		}
		return nil
	})
	sh.write("gapless.yaml", fmt.Sprintf(`
targets: {remote: {url: %q}}
series:
  ordered: {target: remote, ordered: true}
  small: {format: "{prefix}{n}", prefixes: [A, B], max: 1}
`, target.URL))
	sh.stdin = `{"key":"a","payload":{}}` + "\n" + `{"key":"b","payload":{}}`
	sh.says(1, "issue - --series ordered", "1 held, 1 queued", "number 1 is held")
	sh.stdin = strings.ReplaceAll(sh.stdin, `"payload"`, `"prefix":"A","payload"`)
	sh.says(1, "issue - --series small", "1 queued", "counter A is exhausted")
}

func TestANewUsersMistakesAreRefusedWithTheNextStep(t *testing.T) {
	t.Parallel()
	sh, target := newShell(t), NewTarget()
	defer target.Close()
	target.Script(func(call Call) *Reply {
		if call.Kind != Send {
			return nil
		}
		return &Reply{Status: http.StatusUnprocessableEntity, Body: `{"reason": "no"}`}
	})
	node := startNode(t, sh.write("gapless.yaml", fmt.Sprintf("targets: {erp: {url: %q}}\nseries: {a: {target: erp, format: 'FT {n}'}}", target.URL)))
	sh.says(1, "issue "+sh.write("first.jsonl", `{"key": "k", "payload": {"total": 1}}`+"\n"+`{"key": "nested", "payload": {"payload": {}}}`), "held")
	sh.says(1, "attention", `held: a, FT 1, key "k"`)
	sh.says(1, "get 1", "use --number")
	target.Script(nil)

	sh.write("second.jsonl", `{"key": "k", "payload": {"total": 2}}`)
	sh.says(1, "issue second.jsonl", "it is held, so amend it")
	sh.says(1, "amend k second.jsonl", "second.jsonl has a whole submission")
	sh.says(0, "amend nested second.jsonl --wait 1m", "status issued")
	sh.says(0, "retry k --wait 1m", "status issued")
	sh.says(1, "issue second.jsonl", "it is issued, so another document needs another key")
	sh.says(1, "void k --reason typo", "it allows: revoke, erase")

	sh.says(2, "serve --listen "+strings.TrimPrefix(node.URL, "http://"), "choose another address with --listen")
	sh.env = []string{"GAPLESS_URL=" + node.URL, "GAPLESS_TOKEN=mistyped"}
	sh.says(2, "list", "does not know this token")
}
