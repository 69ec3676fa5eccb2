package process_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/gapless/gapless/internal/testenv"
)

// followInit runs "gapless init" and then the commands that it prints, and returns the last one's output. Only the
// sandbox's port differs.
func followInit(sh *shell, args ...string) (output string) {
	sh.t.Helper()
	told, _ := sh.run(0, append([]string{"init"}, args...)...)
	address := fmt.Sprint("127.0.0.1:", Must(FreePort())(sh.t))
	editConfig(sh, "127.0.0.1:8421", address)
	for _, line := range regexp.MustCompile(`(?m)^  \S.*`).FindAllString(told, -1) {
		switch words := strings.Fields(line); {
		case words[0] == "export":
			sh.env = append(sh.env, words[1])
		case words[len(words)-1] == "&":
			startServer(sh.t, sh.command(append(words[1:len(words)-1], "--listen", address)...), address)
		default:
			output, _ = sh.run(0, words[1:]...)
		}
	}
	return output
}

func editConfig(sh *shell, from, to string) {
	sh.t.Helper()
	sh.write("gapless.yaml", strings.ReplaceAll(string(Must(os.ReadFile(filepath.Join(sh.folder, "gapless.yaml")))(sh.t)), from, to))
}

func TestWhatInitWritesIssuesDocuments(t *testing.T) {
	t.Parallel()
	for name, number := range map[string]string{"numbers": "-000002", "api": "-000002", "turkey": "000000001", "en16931": "-000001"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sh := newShell(t)
			Contains(t, followInit(sh, name), "issued", number)
			sh.says(0, "verify --remote")
			if name == "api" {
				sh.says(0, "conform --target api --yes")
			}
		})
	}
}

func TestWhatInitLeavesAsCommentsWorks(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	sh.says(0, "init numbers --series 007 --timezone Asia/Tokyo")
	editConfig(sh, "# continue_from", "continue_from")
	sh.says(0, "series show 007 --json", "Asia/Tokyo", "1200")

	sh = newShell(t)
	sh.says(0, "init api")
	editConfig(sh, "# headers", "headers")
	sh.env = []string{"API_TOKEN=secret"}
	sh.says(0, "targets preview api", "Authorization")

	sh = newShell(t)
	sh.says(0, "init en16931", "not checked")
	editConfig(sh, "# rules", "rules")
	sh.write("EN16931-UBL-validation-preprocessed.sch", `<schema xmlns="http://purl.oclc.org/dsdl/schematron">
		<pattern><rule context="/*"><assert id="NEVER" test="false()">No.</assert></rule></pattern></schema>`)
	sh.says(1, "issue --dry-run invoice.xml", "NEVER")
}

func TestInitsInvoicePassesThePublishedRules(t *testing.T) {
	t.Parallel()
	folder := os.Getenv("GAPLESS_EN16931_DIR")
	if folder == "" {
		t.Skip("GAPLESS_EN16931_DIR is not set")
	}
	sh := newShell(t)
	Contains(t, followInit(sh, "en16931", "--rules", filepath.Join(folder, "EN16931-UBL-validation-preprocessed.sch")), "issued")
	invoice := string(Must(os.ReadFile(filepath.Join(sh.folder, "invoice.xml")))(t))
	sh.write("wrong.xml", strings.Replace(invoice, "119.00</cbc:PayableAmount>", "1.00</cbc:PayableAmount>", 1))
	sh.says(1, "issue wrong.xml", "BR-CO-16")
}

func TestInitRefusesMistakesAndOverwritesNothing(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	for args, cause := range map[string]string{
		"init":                              "api, en16931, numbers, turkey",
		"init france":                       "choose one case",
		"init numbers --timezone Mars/Base": "Mars/Base",
		"init numbers --series a/b":         "letters",
		"init numbers --rules a.sch":        "only for the case en16931",
		"init en16931 --rules missing.sch":  "missing.sch",
		"init numbers --config other.yaml":  "--config",
	} {
		sh.says(2, args, cause)
	}
	Equal(t, "files", len(Must(os.ReadDir(sh.folder))(t)), 0)
	for _, existing := range []string{"gapless.yaml", "orders.jsonl", "gapless-data"} {
		sh = newShell(t)
		path := sh.write(existing, "mine")
		sh.says(2, "init numbers", existing+" already exists")
		Equal(t, "what is there", []any{string(Must(os.ReadFile(path))(t)), len(Must(os.ReadDir(sh.folder))(t))}, []any{"mine", 1})
	}
	sh = newShell(t)
	sh.env = []string{"GAPLESS_CONFIG=elsewhere.yaml"}
	sh.says(0, "init numbers", "unset GAPLESS_CONFIG")
}
