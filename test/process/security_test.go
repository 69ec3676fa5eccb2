package process_test

import (
	"bytes"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

func fetchMetrics(t *testing.T, node *Node) string {
	t.Helper()
	request := Must(http.NewRequestWithContext(t.Context(), "GET", node.URL+"/metrics", nil))(t)
	request.Header.Set("Authorization", "Bearer "+Token)
	response, err := node.HTTPClient.Do(request)
	Check(t, err)
	defer response.Body.Close()
	return string(Must(io.ReadAll(response.Body))(t))
}

// collector keeps what it is sent as OTLP, whose strings and ids are readable in its bytes.
type collector struct {
	mu     sync.Mutex
	traces []byte
}

func (c *collector) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.traces = append(c.traces, body...)
}

func TestAMarkedTaxIDIsReadableNowhere(t *testing.T) {
	t.Parallel()
	for _, database := range []string{"sqlite", "postgres"} {
		t.Run(database, func(t *testing.T) {
			t.Parallel()
			sh, databaseURL := newShell(t), ""
			folders := []string{filepath.Join(sh.folder, "gapless-data")}
			var server *Postgres
			if database == "postgres" {
				server = OwnPostgres(t)
				databaseURL, folders = Must(server.NewDatabase())(t), append(folders, server.Path(""))
			}
			readable := leakyRun(t, sh, databaseURL, func() {
				if server != nil {
					Check(t, Exec(databaseURL, "CHECKPOINT"))
					Check(t, server.Run("pg_dump", "--file", server.Path("dump"), databaseURL))
				}
			}, folders)
			keyFound := false
			for place, content := range readable {
				keyFound = keyFound || filepath.IsAbs(place) && bytes.Contains(content, []byte("findable-key"))
				for _, secret := range []string{markedTaxID, hex.EncodeToString([]byte(markedTaxID)), "Gizli Kisi", Token} {
					if bytes.Contains(content, []byte(secret)) {
						t.Errorf("%s has %s", place, secret)
					}
				}
			}
			Equal(t, "the search finds what is not sealed", keyFound, true)
		})
	}
}

// leakyRun goes through everything that might quote a payload, and returns all that was written, by place.
func leakyRun(t *testing.T, sh *shell, databaseURL string, settle func(), folders []string) map[string][]byte {
	t.Helper()
	const traceID = "0af7651916cd43dd8448eb211c80319c"
	rabbit, queue, target, hook, spans := servers.Rabbit(t), filepath.Base(filepath.Dir(sh.folder)), NewTarget(), NewWebhook(), &collector{}
	otlp := httptest.NewServer(spans)
	defer func() { target.Close(); hook.Close(); otlp.Close() }()
	target.Script(func(call Call) *Reply {
		return map[bool]*Reply{true: {Status: 422, Body: `{"reason":"no buyer ` + markedTaxID + `"}`}}[call.Kind == Send && call.Number == "1"]
	})
	sh.write("schema.json", markedSchema)
	node := Must(NewNode(program, sh.write("gapless.yaml", fmt.Sprintf(`
database: %q
field_keys: [{id: k1, key: %q}]
rabbitmq: {url: %q, queue: %s}
targets: {remote: {url: %q}}
events: [{name: up, webhook: %q, secret: %q, payload: true}, {name: down, webhook: "http://127.0.0.1:1", secret: %[7]q, payload: true}]
series: {invoices: {target: remote, schema: schema.json, searchable: [/customer/tax_id]}}`, databaseURL, fieldKey, rabbit.URL(), queue, target.URL, hook.URL, WebhookSecret))))(t)
	node.Env = []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + otlp.URL}
	Check(t, node.Start())
	defer node.Stop(syscall.SIGKILL) //nolint:errcheck // it has stopped unless the test has failed

	payload := `{"customer": {"tax_id": "` + markedTaxID + `", "name": "Gizli Kisi"}}`
	for _, key := range []string{"findable-key", "accepted"} {
		_, _, err := node.Submit(t.Context(), "invoices", client.Submission{Key: key, Payload: []byte(payload), Traceparent: "00-" + traceID + "-b7ad6b7169203331-01"}, client.MaxWait)
		Check(t, err)
	}
	Contains(t, Must(node.Void(t.Context(), "invoices", "findable-key", client.Voiding{Reason: "no"}))(t).Error.Message, markedTaxID)
	Equal(t, "found", len(Must(node.Search(t.Context(), "invoices", "/customer/tax_id", markedTaxID, client.Page{}))(t).Documents), 2)
	tooLong := strings.Replace(payload, markedTaxID, markedTaxID+"000", 1)
	_, _, refusal := node.Submit(t.Context(), "invoices", client.Submission{Key: "invalid", Payload: []byte(tooLong)}, 0)
	Contains(t, fmt.Sprint(refusal), "payload/customer/tax_id")
	Eventually(t, "the queue exists", func() bool {
		return rabbit.Publish(t.Context(), queue, amqp.Publishing{Body: []byte(payload[:40])},
			amqp.Publishing{Body: []byte(`{"series": "invoices", "key": "dead", "payload": ` + tooLong + `}`)}) == nil
	})
	Eventually(t, "all is told", func() bool { return len(hook.Heard()) == 5 })

	metrics := fetchMetrics(t, node)
	readable := map[string][]byte{"metrics": []byte(metrics), "refusal": []byte(refusal.Error()), "events": fmt.Append(nil, hook.Heard())}
	settle()
	for _, folder := range folders {
		Check(t, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, _ error) error {
			if entry != nil && entry.Type().IsRegular() {
				readable[path], _ = os.ReadFile(path) // a running server may remove one meanwhile
			}
			return nil
		}))
	}
	Check(t, node.Stop(syscall.SIGTERM))
	readable["log"], readable["traces"] = []byte(node.Log()), spans.traces

	// The run also shows that traces and metrics have what the docs and the alert rules promise.
	Contains(t, string(spans.traces), string(Must(hex.DecodeString(traceID))(t)), "POST /v1/series/{series}/documents", "gapless.number", "deliver gapless.document.held", "receive "+queue)
	Contains(t, target.Calls(Send)[0].Header.Get("Traceparent"), traceID)
	Contains(t, metrics, `gapless_documents{series="invoices",status="voided"} 1`, `gapless_dead_letters{series="invoices"} 1`, `gapless_sink_pending_events{sink="down"} 5`)
	for _, file := range []string{"../../examples/alerts.yaml", "../../docs/monitoring.md"} {
		for _, name := range regexp.MustCompile(`gapless_[a-z_]+`).FindAllString(string(Must(os.ReadFile(file))(t)), -1) {
			Contains(t, metrics, "# TYPE "+name+" ")
		}
	}
	return readable
}

func TestServingOverTLSWithTokensAndKeysFromTheCommandLine(t *testing.T) {
	t.Parallel()
	sh, donor := newShell(t), httptest.NewTLSServer(nil)
	donor.Close()
	certificate := sh.write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw})))
	config := sh.write("gapless.yaml", "tls: {cert_file: cert.pem, key_file: key.pem}\nseries: {a: {}, b: {issuer: b}}")
	sh.says(2, "serve --listen 127.0.0.1:0", "tls:", "key.pem")
	sh.write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: Must(x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey))(t)})))
	secret, told := sh.run(0, "token", "create", "shop", "--scopes", "submit,read", "--series", "b", "--expires", "1d")

	node := Must(NewNode(program, config))(t)
	node.URL = strings.Replace(node.URL, "http:", "https:", 1)
	node.Client = client.New(node.URL, Token)
	node.HTTPClient = donor.Client()
	Check(t, node.Start())
	defer node.Stop(syscall.SIGKILL) //nolint:errcheck // that is how it is meant to end

	remote := newShell(t)
	remote.env, remote.stdin = []string{"GAPLESS_URL=" + node.URL, "GAPLESS_TOKEN=" + secret, "SSL_CERT_FILE=" + certificate}, `{"key": "k", "payload": {"x": 1}}`
	remote.says(0, "issue -", "1 new document in series b")
	remote.says(1, "get k --payload", "needs the scope payloads")
	remote.says(1, "list --series a", "limited to the series b")
	sh.says(0, "token", "shop submit,read b", "until")
	sh.says(0, "keys rotate", "2 sealing", "1 old")
	sh.says(0, "keys reseal", "Resealed 1 value")
	sh.says(0, "keys retire 1", "2 sealing")
	Equal(t, "payload", string(Must(node.Payload(t.Context(), "b", "k"))(t)), `{"x": 1}`)
	sh.says(0, "token revoke "+strings.TrimSuffix(strings.Fields(told)[2], "."), "Revoked")
	Eventually(t, "the server refuses the token", func() bool { return remote.command("list").Run() != nil })
}
