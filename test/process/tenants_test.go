package process_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

// The commands of docs/tenants.md, from the tenant's token on. Here they go to two nodes on PostgreSQL in turn.
func TestTenantJoinsMovesAndLeavesAsTheManualSays(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	config := sh.write("gapless.yaml", fmt.Sprintf("database: %q\noutbound_allow: [127.0.0.0/8]", Must(servers.Postgres(t).NewDatabase())(t)))
	first, second := startNode(t, config), startNode(t, config)
	former, next, hook := NewTarget(), NewTarget(), NewWebhook()
	defer former.Close()
	defer next.Close()
	defer hook.Close()

	script := `set -euo pipefail
gapless() {
	if mkdir turn 2>/dev/null; then url=$FIRST; else rmdir turn; url=$SECOND; fi
	GAPLESS_URL=$url "$PROGRAM" "$@"
}
`
	steps := stepsOf(string(Must(os.ReadFile("../../docs/tenants.md"))(t)))
	for _, step := range steps[slices.IndexFunc(steps, func(s step) bool { return strings.Contains(s.command, "token create") }):] {
		script += step.command + "\n"
	}
	script = strings.NewReplacer("http://127.0.0.1:8421", former.URL, "http://127.0.0.1:8422", next.URL, "http://127.0.0.1:8423", hook.URL).Replace(script)
	bash := exec.CommandContext(t.Context(), "bash", "-c", script)
	bash.Dir = t.TempDir()
	bash.Env = append(os.Environ(), "PROGRAM="+program, "FIRST="+first.URL, "SECOND="+second.URL, "GAPLESS_TOKEN="+Token)
	output, err := bash.CombinedOutput()
	if err != nil {
		t.Fatalf("%v:\n%s", err, output)
	}

	Contains(t, string(output), "Erased 2 documents", "Deleted target acme-new")
	Equal(t, "numbers", []string{former.Ledger()[0].Number, next.Ledger()[0].Number}, []string{"A-0001", "A-0002"})
	Must(os.Stat(filepath.Join(bash.Dir, "acme-sales.zip")))(t)
	left := Must(second.Series(t.Context(), "acme-sales"))(t)
	Equal(t, "what is left", []any{left.State, left.Entries, len(Must(first.Targets(t.Context(), client.NamePage{}))(t).Targets)}, []any{client.Closed, int64(4), 0})
	Equal(t, "a password is shown or logged", strings.Contains(string(output)+first.Log()+second.Log(), "-password"), false)
}
