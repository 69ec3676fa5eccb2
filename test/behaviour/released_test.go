package behaviour_test

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

// facts flattens JSON into a line for each scalar. What has more members still has all of its earlier facts.
func facts(place string, value any) (lines []string) {
	switch v := value.(type) {
	case map[string]any:
		for name, member := range v {
			lines = append(lines, facts(place+"/"+name, member)...)
		}
	case []any:
		for i, item := range v {
			lines = append(lines, facts(fmt.Sprint(place, "/", i), item)...)
		}
	default:
		lines = append(lines, fmt.Sprintf("%s %q", place, fmt.Sprint(v)))
	}
	return lines
}

type apiSchema struct {
	Ref        string `json:"$ref"`
	Type       any
	Enum       []string
	Required   []string
	Items      *apiSchema
	Properties map[string]apiSchema
}

func (s apiSchema) String() string {
	if s.Items != nil {
		return "list of " + s.Items.String()
	}
	return fmt.Sprint(filepath.Base(s.Ref), s.Type)
}

type apiBody struct {
	Content map[string]struct{ Schema apiSchema }
}

func TestTheOpenAPIFileOnlyGrows(t *testing.T) {
	t.Parallel()
	var file struct {
		Components struct{ Schemas map[string]apiSchema }
		Paths      map[string]map[string]struct {
			Parameters  []struct{ In, Name string }
			RequestBody apiBody
			Responses   map[string]apiBody
			Security    []map[string][]string
		}
	}
	startAndReadOpenAPI(t, &file)
	var lines []string
	for path, methods := range file.Paths {
		for method, operation := range methods {
			note := func(fact ...any) {
				lines = append(lines, strings.TrimSpace(fmt.Sprintln(append([]any{path, method}, fact...)...)))
			}
			for _, parameter := range operation.Parameters {
				note("takes", parameter.In, parameter.Name)
			}
			for _, scopes := range operation.Security {
				note("is open to", scopes["token"])
			}
			for _, content := range operation.RequestBody.Content {
				note("takes", content.Schema, "and requires only", slices.Sorted(slices.Values(file.Components.Schemas[filepath.Base(content.Schema.Ref)].Required)))
			}
			for status, response := range operation.Responses {
				for mediaType, content := range response.Content {
					if status < "400" {
						note("answers", status, mediaType, content.Schema)
					}
				}
			}
		}
	}
	for name, schema := range file.Components.Schemas {
		for member, property := range schema.Properties {
			lines = append(lines, fmt.Sprint(name, ".", member, " is ", property))
			for _, value := range property.Enum {
				lines = append(lines, fmt.Sprint(name, ".", member, " may be ", cmp.Or(value, "null")))
			}
		}
	}
	OnlyGrows(t, "testdata/released-api.txt", lines)
}

// Each folder in testdata/released has a database of each kind as a release wrote it, and what that release read from it.
func TestDataOfEveryReleaseOpensWhole(t *testing.T) {
	onBoth(t, func(t *testing.T, first *world) {
		kind := map[bool]string{true: "sqlite", false: "postgres"}[first.databaseURL == ""]
		if folder := os.Getenv("GAPLESS_TEST_NEW_RELEASE"); folder != "" {
			first.writeFixture(filepath.Join("testdata/released", folder, kind))
		}
		fixtures := Must(filepath.Glob("testdata/released/*/" + kind))(t)
		Equal(t, "there is a fixture", len(fixtures) > 0, true)
		for _, folder := range fixtures {
			w := newWorld(t, "")
			if kind == "postgres" {
				w.databaseURL = Must(servers.Postgres(t).NewDatabase())(t)
			}
			w.checkFixture(folder)
		}
	})
}

func TestARevocationThatTheFirstFormatLeftWithoutATimeIsMade(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.start(client.Settings{})
		w.issue(order("a"))
		w.pause()
		Must(w.Revoke(w.ctx, inv, "a", "returned"))(t)
		w.tamper(`UPDATE live SET due_at = 0; DELETE FROM goose_db_version WHERE version_id = 2`)
		w.restart()
		w.resume()
		w.await("a", client.Revoked)
	})
}

// writeFixture leaves something in every table.
func (w *world) writeFixture(folder string) {
	t := w.t
	w.settings = fieldKeys
	hook, in := w.withWebhooks("payload: true")[0], w.withQueue()
	hook.Script(func(Heard) int { return 503 })
	w.withVendor("nilvera")
	w.start(client.Settings{Format: "{yyyy}-{n:4}", Reset: "yearly", Timezone: "UTC", Schema: personalSchema, Searchable: []string{"/people/*/tax_id"}, RetainPayloads: 3650})
	Must(w.Import(w.ctx, inv, []client.FormerDocument{{Key: "former", Number: "2026-0001", IssueDate: "2026-01-02"}, {Key: "later", Number: "2026-0003", IssueDate: "2026-01-03"}}))(t)
	w.onKeys(rejection(), "amended", "held", "voided", "released")
	w.submit(about("issued", company), order("erased"), order("revoked"), order("amended"), order("held"), order("voided"), order("released"))
	w.awaitCount(client.Held, 4)
	w.awaitCount(client.Issued, 5)
	Must(w.RotateKey(w.ctx))(t)
	Check(t, errors.Join(errOf(w.Amend(w.ctx, inv, "amended", fixed("amended"))), errOf(w.Void(w.ctx, inv, "voided", client.Voiding{Reason: "no"})),
		errOf(w.Release(w.ctx, inv, "released", "no")), errOf(w.Revoke(w.ctx, inv, "revoked", "no")), errOf(w.Erase(w.ctx, inv, "erased", "asked")),
		errOf(w.Cancel(w.ctx, inv, "ahead", client.Cancellation{Ahead: true})), errOf(w.PutResource(w.ctx, "prize", 2)), errOf(w.Claim(w.ctx, "prize", client.Claim{Claimant: "ali"}))))
	in.publish("hopeless")
	w.put("turkish", turkishSettings("vendor"))
	w.submitTo("turkish", invoice("lost", company, `"notes": ["sandbox: undeliverable"]`))
	Eventually(t, "a delivery has failed", func() bool { return Must(w.Series(w.ctx, "turkish"))(t).Undelivered == 1 })
	w.put("frozen", turkishSettings("local"))
	Must(w.Pause(w.ctx, "frozen", ""))(t)
	w.submitTo("frozen", invoice("queued", company, `"profile": "TEMELFATURA"`))
	w.await("amended", client.Issued)
	w.await("revoked", client.Revoked)
	w.writeFormerTenant()
	w.writeArchivedSeries()
	secret := w.token("auditor", "read", inv).Secret

	// What is allowed is not stored, and differs while the restored copy is halted.
	stored := slices.DeleteFunc(w.everythingReadable(), func(fact string) bool { return strings.Contains(fact, "/actions/") })
	var database bytes.Buffer
	packer := gzip.NewWriter(&database)
	Must(io.WriteString(packer, w.dump()))(t)
	Check(t, errors.Join(packer.Close(), os.MkdirAll(folder, 0o750)))
	Check(t, os.RemoveAll(filepath.Join(folder, "archive")))
	Check(t, os.CopyFS(filepath.Join(folder, "archive"), os.DirFS(filepath.Join(w.folder, "archive"))))
	for name, content := range map[string]string{
		"database.gz": database.String(), "keyring.json": string(Must(os.ReadFile(w.storeOptions().KeyringPath))(t)), "token": secret,
		"facts.txt": strings.Join(slices.Sorted(slices.Values(stored)), "\n") + "\n",
	} {
		Check(t, os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600))
	}
}

func (w *world) writeFormerTenant() {
	rights := client.Rights{Name: "acme", Scopes: []string{"admin"}, Series: []string{"acme-*"}, Rate: 1000}
	acme := w.as(Must(w.CreateToken(w.ctx, client.TokenRequest{Rights: rights}))(w.t))
	Must(acme.CreateToken(w.ctx, client.TokenRequest{Rights: rights}))(w.t)
	Must(acme.PutSeries(w.ctx, "acme-sales", client.Settings{MaxQueued: 5}))(w.t)
	w.issueIn("acme-sales", "a")
	Must(acme.PutTarget(w.ctx, "acme-erp", targetSettings("http://127.0.0.1:1", "secret"), false))(w.t)
	Must(acme.PutSink(w.ctx, "acme-shop", client.SinkSettings{Webhook: "http://127.0.0.1:1/events", Secret: WebhookSecret, Types: []string{client.EventHeld}}))(w.t)
	Must(acme.Move(w.ctx, "acme-sales", client.Move{Target: "acme-erp", Reason: "a new contract"}))(w.t)
	Must(acme.CloseSeries(w.ctx, "acme-sales", "left"))(w.t)
}

func (w *world) writeArchivedSeries() {
	settings := turkishSettings("local")
	settings.Issuer, settings.BackdateDays = "old", 30
	w.put("old", settings)
	Must(w.Import(w.ctx, "old", []client.FormerDocument{{Key: "former", Number: "ABC2026000000001", IssueDate: "2026-01-02"}}))(w.t)
	for _, key := range []string{"kept", "erased"} {
		old := invoice(key, company, `"profile": "TEMELFATURA"`)
		old.IssueDate = "2026-06-01"
		_, _, err := w.Submit(w.ctx, "old", old, client.MaxWait)
		Check(w.t, err)
	}
	Must(w.Archive(w.ctx, "old", "2026-06-10"))(w.t)
	Must(w.Erase(w.ctx, "old", "erased", "asked"))(w.t)
	Equal(w.t, "archived again", Must(w.Archive(w.ctx, "old", "2026-06-10"))(w.t).Documents, 1)
}

func (w *world) everythingReadable() (lines []string) {
	paths := []string{
		"/v1/dead-letters", "/v1/dead-letters/1/message", "/v1/tokens", "/v1/resources/prize", "/v1/keys",
		"/v1/targets/acme-erp", "/v1/sinks/acme-shop", "/v1/series/acme-sales", "/v1/series/acme-sales/register",
		"/v1/series/old/documents", "/v1/series/old/register", "/v1/series/old/numbers/ABC2026000000001", "/v1/series/old/audit?payloads=true",
		"/v1/series/old/documents/kept/xml", "/v1/series/old/documents/kept/payload", "/v1/series/old/documents/erased/history",
	}
	for _, name := range []string{inv, "turkish"} {
		at := "/v1/series/" + name
		paths = append(paths, at+"/register", at+"/documents", at+"/documents?undelivered=true")
		for _, d := range Must(w.List(w.ctx, name, client.ListOptions{}))(w.t).Documents {
			paths = append(paths, at+"/documents/"+d.Key+"/payload", at+"/documents/"+d.Key+"/history")
		}
	}
	for _, path := range append(paths, "/v1/series/turkish/documents/lost/xml") {
		response, body := w.raw("GET", path, "")
		var value any = body
		if response.StatusCode != 200 {
			value = response.StatusCode
		} else if !strings.HasSuffix(path, "payload") {
			_ = json.Unmarshal([]byte(body), &value) // what is not JSON is compared as it is
		}
		lines = append(lines, facts(path, value)...)
	}
	return lines
}

func (w *world) checkFixture(folder string) {
	t := w.t
	read := func(name string) []byte { return Must(os.ReadFile(filepath.Join(folder, name)))(t) }
	database, options := Must(io.ReadAll(Must(gzip.NewReader(bytes.NewReader(read("database.gz"))))(t)))(t), w.storeOptions()
	if w.databaseURL == "" {
		Check(t, os.WriteFile(options.SQLitePath, database, 0o600))
	} else {
		server := servers.Postgres(t)
		dump := server.Path(rand.Text())
		Check(t, errors.Join(os.WriteFile(dump, database, 0o644), server.Run("psql", "--set", "ON_ERROR_STOP=1", "--file", dump, w.databaseURL)))
	}
	Check(t, os.WriteFile(options.KeyringPath, read("keyring.json"), 0o600))
	if archive := filepath.Join(folder, "archive"); errOf(os.Stat(archive)) == nil {
		Check(t, os.CopyFS(filepath.Join(w.folder, "archive"), os.DirFS(archive)))
	}
	w.setClock("2026-06-16T09:00:00Z")
	w.settings = fieldKeys
	hook := w.withWebhooks("payload: true")[0]
	w.node = w.addNode()

	now := w.everythingReadable()
	for fact := range strings.Lines(string(read("facts.txt"))) {
		if !slices.Contains(now, strings.TrimSpace(fact)) {
			t.Errorf("%s no longer has %s", folder, fact)
		}
	}
	Equal(t, "audit", w.audit(), "2026 1..10 issued=6 voided=1 external=1 open=2")
	Equal(t, "search", w.found("/people/*/tax_id", company), []string{"issued"})
	Equal(t, "token", Must(w.as(&client.Token{Secret: string(read("token"))}).WhoAmI(w.ctx))(t).Name, "auditor")
	Equal(t, "a repeat, and other content", []any{w.refusal(order("amended")), w.refusal(about("amended", "1")) != nil}, []any{nil, true})
	Equal(t, "the next rank", Must(w.Claim(w.ctx, "prize", client.Claim{Claimant: "can"}))(t).Rank, 2)
	w.awaitDelivered("hook0")
	Contains(t, fmt.Sprint(stories(hook.Heard())), "amended:held issued", "prize/ali:won", "lost:issued delivery")

	Must(w.Reconcile(w.ctx, "frozen", client.ReconcileRequest{LastNumbers: []string{}}))(t)
	Equal(t, "number", Must(w.Get(w.ctx, "frozen", "queued", client.MaxWait))(t).Number, "ABC2026000000001")
	Contains(t, string(Must(w.XML(w.ctx, "frozen", "queued"))(t)), "ABC2026000000001", "2026-06-16", "Çağ")
}
