package process_test

import (
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

func fetch(t *testing.T, node *Node, path string) (status int, body string) {
	t.Helper()
	request := Must(http.NewRequestWithContext(t.Context(), http.MethodGet, node.URL+path, nil))(t)
	request.Header.Set("Authorization", "Bearer "+Token)
	response, err := node.HTTPClient.Do(request)
	Check(t, err)
	defer response.Body.Close()
	return response.StatusCode, string(Must(io.ReadAll(response.Body))(t))
}

// checkReadiness takes what makes the database refuse writes, and what mends it.
func checkReadiness(t *testing.T, database string, spoil, mend func(*Node)) {
	t.Helper()
	s := newShell(t)
	node := startNode(t, s.write("gapless.yaml", database+"\nseries: {receipts: {}}"))
	s.env = []string{"GAPLESS_URL=" + node.URL, "GAPLESS_TOKEN=" + Token}
	s.says(0, "attention", "Nothing needs a person")
	submitted := 0
	submit := func() error {
		submitted++
		payload := fmt.Appendf(nil, `{"text": %q}`, strings.Repeat("x", 200_000))
		_, _, err := node.Submit(t.Context(), "receipts", client.Submission{Key: strconv.Itoa(submitted), Payload: payload}, 0)
		return err
	}
	readiness := func() int {
		status, _ := fetch(t, node, "/readyz")
		return status
	}
	Equal(t, "before", []any{submit(), readiness()}, []any{nil, http.StatusOK})

	spoil(node)
	Eventually(t, "a submission fails", func() bool { return submit() != nil })
	for range 3 {
		Equal(t, "readiness", readiness(), http.StatusServiceUnavailable)
	}
	_, metrics := fetch(t, node, "/metrics")
	Contains(t, metrics, "gapless_database_up 0")
	s.says(1, "attention", "the database accepts no writes")

	mend(node)
	Eventually(t, "it is ready again, with no submission to show it", func() bool { return readiness() == http.StatusOK })
	Check(t, submit())
	s.says(0, "verify --payloads", "no gap and no duplicate")
}

func TestANodeIsNotReadyWhileItsFilesCannotGrow(t *testing.T) {
	t.Parallel()
	limit := func(bytes string) func(*Node) {
		return func(node *Node) {
			Check(t, exec.CommandContext(t.Context(), "prlimit", "--pid", strconv.Itoa(node.PID()), "--fsize="+bytes+":").Run())
		}
	}
	if _, err := exec.LookPath("prlimit"); err != nil {
		t.Skip("it needs Linux")
	}
	checkReadiness(t, "data_dir: .", limit("2000000"), limit("unlimited"))
}

func TestANodeIsNotReadyWhilePostgreSQLIsReadOnly(t *testing.T) {
	t.Parallel()
	servers.Postgres(t) // for its skip
	server := Must(StartPostgres())(t)
	t.Cleanup(server.Remove)
	readOnly := func(value string) func(*Node) {
		return func(*Node) {
			Check(t, Exec(server.URL("postgres"), "ALTER SYSTEM SET default_transaction_read_only = "+value))
			Check(t, Exec(server.URL("postgres"), "SELECT pg_reload_conf()"))
		}
	}
	checkReadiness(t, "data_dir: .\ndatabase: "+Must(server.NewDatabase())(t), readOnly("on"), readOnly("off"))
}
