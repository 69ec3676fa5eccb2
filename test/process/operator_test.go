package process_test

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"go.yaml.in/yaml/v3"

	. "github.com/gapless/gapless/internal/testenv"
)

func TestConfigCheckListsEveryMistakeOnce(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.write("gapless.yaml", `listen: "127.0.0.1:99999"
lisen: x
tls: {cert_file: absent.pem, key_file: absent.pem}
targets:
  a: {url: "${UNSET_ADDRESS}", timeout: 10}
  b: {url: "http://127.0.0.1:1", concurrency: 0}
  c: {kind: nilvera, url: "http://127.0.0.1:1", api_key: SECRET}
series:
  fine: {target: a}
  lost: {target: d, schema: absent.json, reset: often}
  plain: {target: c}
events: [7, {name: shop, webhook: "http://127.0.0.1:1", secret: SECRET}]
field_keys: [{id: "a b", key: SECRET}]
`)
	causes := []string{
		"line 2: unknown key lisen", "UNSET_ADDRESS is not set", "targets.a.timeout must be", "events[0] must be", "use HOST:PORT", "targets.b: concurrency is 0",
		"absent.json", `target "d" is not among`, "often", "field_keys[0]: id", "field_keys[0]: key", "events[1]: secret", "absent.pem", "accepts only UBL-TR",
	}
	out, _ := s.run(2, "config", "check", "--json")
	var report struct{ Mistakes []string }
	Check(t, json.Unmarshal([]byte(out), &report))
	Equal(t, out, []any{len(report.Mistakes), strings.Contains(out, "SECRET")}, []any{len(causes), false})
	s.says(2, "config check", append(causes, "has 14 mistakes")...)
	s.says(2, "serve", "unknown key lisen", "more, which 'gapless config check' lists")
	s.says(2, "config check absent.yaml", "no such file")
	newShell(t).says(2, "config check", "has no gapless.yaml")
}

func TestConfigCheckSaysWhatWouldChangeAndChangesNothing(t *testing.T) {
	t.Parallel()
	servers.OnBoth(t, func(t *testing.T, databaseURL string) {
		s := newShell(t)
		head := fmt.Sprintf("database: %q\n", databaseURL)
		s.write("gapless.yaml", head+"series: {a: {}}")
		for range 2 {
			s.says(0, "config check", "the database is new", "keyring.json is created", "series a is created", "has no mistake")
		}
		Equal(t, "files", len(Must(os.ReadDir(s.folder))(t)), 1)
		s.run(0, "issue", s.write("one.jsonl", `{"key":"1","payload":{}}`))
		s.says(0, "config check", "changes nothing")

		s.write("draft.yaml", head+"listen: '127.0.0.1:1'\nseries: {a: {backdate_days: 3}, b: {}}\n"+
			"events: [{name: shop, webhook: 'http://127.0.0.1:1', secret: "+WebhookSecret+"}]")
		for range 2 {
			s.says(0, "config check draft.yaml", "listen changed (needs a restart)", "series.a changed: backdate_days\n",
				"series a: backdate_days changes from 0 to 3", "series b is created", "sink shop is created")
		}
		s.write("draft.yaml", head+`series: {a: {format: "X{n}"}}`)
		s.says(2, "config check draft.yaml", "format cannot change")
		s.says(0, "config check draft.yaml --offline", "without the database")
		s.run(0, "keys", "init", "other.json")
		s.write("draft.yaml", head+"keyring: other.json")
		s.says(2, "config check draft.yaml", "is not the one")
	})
}

func TestKeysInitMigrateAndVersionOnSQLite(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.says(0, "keys init", "Wrote gapless-data/keyring.json")
	path := filepath.Join(s.folder, "gapless-data/keyring.json")
	made := Must(os.ReadFile(path))(t)
	Equal(t, "mode", Must(os.Stat(path))(t).Mode(), 0o600)
	s.says(2, "keys init", "never replaced")
	s.says(2, "migrate", "neither gapless.yaml nor a database")
	s.write("gapless.yaml", "series: {a: {}}")
	s.says(0, "migrate", "stored format 2")
	s.says(0, "migrate --json", `{"stored_format":2,"applied":0}`)
	s.says(2, "migrate --grant nodes", "is for PostgreSQL")
	s.says(0, "keys", "1 sealing")
	Equal(t, "keyring", Must(os.ReadFile(path))(t), made)
	s.says(0, "version", "gapless ", "stored format 2")
	s.says(0, "version --json", `"version":`, `"stored_format":2`)
}

type container struct {
	Args                                        []string
	StartupProbe, ReadinessProbe, LivenessProbe struct{ HTTPGet struct{ Path string } }
}

func containerOf(t *testing.T, manifest string) container {
	t.Helper()
	var tree any
	var object struct {
		Spec struct {
			Template struct {
				Spec struct{ Containers []container }
			}
		}
	}
	Check(t, yaml.Unmarshal(Must(os.ReadFile("../../deploy/kubernetes/"+manifest))(t), &tree))
	Check(t, json.Unmarshal(Must(json.Marshal(tree))(t), &object))
	return object.Spec.Template.Spec.Containers[0]
}

// It does what the Kubernetes manifests would: their job's command, their configuration and their probes.
func TestNodesStartTogetherFromASecretUnderARoleThatCannotChangeTheSchema(t *testing.T) {
	t.Parallel()
	s, server := newShell(t), servers.Postgres(t)
	name := "r" + strings.ToLower(rand.Text())
	owner, role := name+"_owner", name+"-nodes"
	Check(t, errors.Join(Exec(server.URL("postgres"), fmt.Sprintf(`CREATE ROLE %s LOGIN; CREATE ROLE %q LOGIN`, owner, role)),
		Exec(server.URL("postgres"), `CREATE DATABASE `+name+` OWNER `+owner)))
	as := func(role string) string { return strings.Replace(server.URL(name), "postgres@", role+"@", 1) }
	keyring, _ := s.run(0, "keys", "init", "-")
	secret := s.write("secret/keyring.json", keyring)
	config := s.write("gapless.yaml", strings.Replace(string(Must(os.ReadFile("../../deploy/kubernetes/gapless.yaml"))(t)), "/etc/gapless-keyring", filepath.Dir(secret), 1))
	s.env = []string{"DATABASE_URL=" + as(role), "GAPLESS_ADMIN_TOKEN=" + Token}
	s.says(2, "serve --listen 127.0.0.1:0", "may not change its schema; run 'gapless migrate'")

	job, args := newShell(t), containerOf(t, "migrate.yaml").Args
	job.env = []string{"GAPLESS_MIGRATE_DATABASE=" + as(owner)}
	job.says(1, "migrate --grant nobody", "no rights were granted", "nobody")
	job.run(0, append(args[:len(args)-1], role)...)

	nodes := make([]*Node, 3)
	failures := make([]error, len(nodes))
	var starting sync.WaitGroup
	for i := range nodes {
		nodes[i] = Must(NewNode(program, config))(t)
		nodes[i].Env = s.env
		t.Cleanup(func() { _ = nodes[i].Stop(syscall.SIGKILL) })
		starting.Go(func() { failures[i] = nodes[i].Start() })
	}
	starting.Wait()
	Check(t, errors.Join(failures...))
	pod := containerOf(t, "deployment.yaml")
	for i, node := range nodes {
		Contains(t, issueOne(t, node, "receipts", fmt.Sprint(i)), fmt.Sprint("-00000", i+1))
		for _, path := range []string{pod.StartupProbe.HTTPGet.Path, pod.ReadinessProbe.HTTPGet.Path, pod.LivenessProbe.HTTPGet.Path} {
			Equal(t, "probe "+path, []any{strings.HasSuffix(path, "z"), statusOf(t, node.URL+path)}, []any{true, 200})
		}
	}
	s.run(0, "verify")
	for _, statement := range []string{"CREATE TABLE t ()", "ALTER TABLE live ADD c int", "DROP TABLE register", "TRUNCATE register", "DELETE FROM goose_db_version"} {
		Contains(t, fmt.Sprint(Exec(as(role), statement)), "42501")
	}
	_, err := os.Stat(filepath.Join(s.folder, "gapless-data"))
	Equal(t, "the nodes have made no folder", errors.Is(err, os.ErrNotExist), true)
}

func statusOf(t *testing.T, url string) int {
	t.Helper()
	response, err := http.DefaultClient.Do(Must(http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil))(t))
	Check(t, err)
	Check(t, response.Body.Close())
	return response.StatusCode
}
