// Package console_test uses the console as people do: in Chromium, and with a plain HTTP client for a browser without
// JavaScript.
package console_test

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/config"
	"github.com/gapless/gapless/internal/console"
	"github.com/gapless/gapless/internal/message"
	"github.com/gapless/gapless/internal/node"
	"github.com/gapless/gapless/internal/sandbox/integrator"
	. "github.com/gapless/gapless/internal/testenv"
)

var servers Servers

func TestMain(m *testing.M) {
	_ = os.Unsetenv("GAPLESS_ADMIN_TOKEN") // the sandbox is to make its own
	status := m.Run()
	chromium.close()
	servers.Close()
	os.Exit(status)
}

const settings = `
targets:
  remote: {url: %q, timeout: 3m, settle: 1h, poll: 1h, concurrency: 8, retry: {min: 10ms, max: 100ms}}
  vendor: {kind: nilvera, url: %q, api_key: k, timeout: 3m, settle: 1h, poll: 20ms, retry: {min: 10ms, max: 100ms}}
series:
  invoices: {target: remote, format: "A-{n:4}", searchable: [/buyer], backdate_days: 7}
  credits: {target: remote, format: "C-{n:4}", ordered: true, on_reject: hold}
  receipts: {format: "{prefix}{yyyy}-{n}", prefixes: [R, S], reset: yearly, timezone: UTC, backdate_days: 366}
`

// world is a node with its console, and a target that does to a document what its payload's "fate" says.
type world struct {
	*client.Client
	t      *testing.T
	ctx    context.Context //nolint:containedctx // the test's
	url    string
	target *Target
	// vendor is nil until withInvoices.
	vendor atomic.Pointer[integrator.Simulator]
	node   *node.Node
	pages  *console.Handler
	config *config.Config
	log    lockedBuffer
	// The database's clock runs skew ahead.
	skew atomic.Int64
}

func newWorld(t *testing.T, databaseURL string, moreSettings ...string) *world {
	t.Helper()
	w := &world{t: t, ctx: t.Context(), target: NewTarget()}
	t.Cleanup(w.target.Close)
	w.target.Script(w.byFate)
	vendor := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, r *http.Request) { w.vendor.Load().ServeHTTP(response, r) }))
	t.Cleanup(vendor.Close)
	w.skew.Store(int64(time.Until(time.Date(2026, 6, 15, 9, 0, 0, 0, time.UTC))))
	w.config = Must(config.Parse(fmt.Appendf(nil, settings+strings.Join(moreSettings, "\n"), w.target.URL, vendor.URL), t.TempDir()))(t)
	w.config.Database = databaseURL
	Check(t, os.MkdirAll(w.config.DataDir, 0o700))
	log := slog.New(slog.NewJSONHandler(&w.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	w.node = Must(node.Open(w.ctx, w.config, node.Options{
		AdminSecret: Token, AdminName: "ayşe", Log: log, Clock: w.now,
	}))(t)
	w.pages = console.New(w.node.API, log)
	server := httptest.NewServer(w.pages)
	var working sync.WaitGroup
	working.Go(func() { w.node.Work(w.ctx) })
	t.Cleanup(func() {
		working.Wait()
		server.Close()
		w.node.Close()
	})
	w.url, w.Client = server.URL, client.New(server.URL, Token)
	return w
}

func (w *world) now() time.Time { return time.Now().Add(time.Duration(w.skew.Load())) }

func (w *world) byFate(call Call) *Reply {
	switch call.Field("fate") {
	case "reject":
		return &Reply{Status: http.StatusUnprocessableEntity, Body: map[string]string{"reason": "no such buyer: " + call.Field("buyer")}}
	case "stored rejection":
		return w.target.Store(call.Record, "rejected")
	case "pending":
		return w.target.Store(call.Record, "pending")
	}
	return nil
}

// submit returns the document once it has come to rest. It is dated yesterday, so that today's cannot take its number.
func (w *world) submit(series, key, fate, buyer string) *client.Document {
	w.t.Helper()
	submission := client.Submission{Key: key, Payload: Must(json.Marshal(map[string]string{"fate": fate, "buyer": buyer}))(w.t)}
	if series == "invoices" {
		submission.IssueDate = "2026-06-14"
	}
	d, _, err := w.Submit(w.ctx, series, submission, client.MaxWait)
	Check(w.t, err)
	return d
}

func (w *world) status(series, key string) client.Status {
	w.t.Helper()
	return Must(w.Get(w.ctx, series, key, client.MaxWait))(w.t).Status
}

func (w *world) token(name string, series []string, scopes ...string) *client.Token {
	w.t.Helper()
	return Must(w.CreateToken(w.ctx, client.TokenRequest{Rights: client.Rights{Name: name, Scopes: scopes, Series: series}}))(w.t)
}

// receive stands in for the broker.
func (w *world) receive(body map[string]any) {
	w.t.Helper()
	Check(w.t, w.node.API.Inbox.Receive(w.ctx, []message.Message{{Envelope: message.Envelope{Queue: "gapless.documents"}, Body: Must(json.Marshal(body))(w.t)}}))
}

// tamper runs SQL behind the node's back.
func (w *world) tamper(statements string) {
	w.t.Helper()
	if w.config.Database != "" {
		Check(w.t, Exec(w.config.Database, statements))
		return
	}
	db := Must(sql.Open("sqlite", "file:"+w.config.SQLitePath()+"?_pragma=busy_timeout(60000)"))(w.t)
	defer db.Close()
	Must(db.ExecContext(w.ctx, "BEGIN IMMEDIATE; "+statements+"; COMMIT"))(w.t)
}

type lockedBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *lockedBuffer) Write(part []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(part)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
