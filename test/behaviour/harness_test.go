// Package behaviour_test is the one suite that both databases must pass. It drives real nodes through their API.
package behaviour_test

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"log/slog"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/config"
	"github.com/gapless/gapless/internal/format/formats"
	assembly "github.com/gapless/gapless/internal/node"
	"github.com/gapless/gapless/internal/objects"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/target/targets"
	. "github.com/gapless/gapless/internal/testenv"
	"github.com/gapless/gapless/internal/worker"
)

var servers Servers

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m, goleak.Cleanup(func(status int) {
		servers.Close()
		os.Exit(status)
	}))
}

// inv is the series that most tests use.
const inv = "invoices"

// world is a database, a target and the nodes between them. It acts as a client of its first node.
type world struct {
	*node
	t           *testing.T
	ctx         context.Context //nolint:containedctx // the test's
	target      *Target
	folder      string
	databaseURL string
	log         lockedText

	// These are read when a node starts.
	policy           target.Policy
	losslessFailover bool
	// settings is more configuration, in YAML.
	settings, keyring string
	// archive is nil for a folder.
	archive objects.Store
	// machine is nil for the real one.
	machine *assembly.Machine

	// The database's clock stands at frozen, if that is set, and otherwise runs skew ahead.
	frozen atomic.Pointer[time.Time]
	skew   atomic.Int64
}

func onBoth(t *testing.T, test func(*testing.T, *world)) {
	t.Helper()
	t.Parallel()
	servers.OnBoth(t, func(t *testing.T, databaseURL string) { test(t, newWorld(t, databaseURL)) })
}

func newWorld(t *testing.T, databaseURL string) *world {
	t.Helper()
	w := &world{t: t, ctx: t.Context(), target: NewTarget(), folder: t.TempDir(), databaseURL: databaseURL}
	// Timeouts and settling take long, so that they happen only when a test moves the clock.
	w.policy = target.Policy{
		Timeout: 3 * time.Minute, Concurrency: 8, Poll: 20 * time.Millisecond, Settle: time.Hour,
		Retry: target.Retry{Min: 10 * time.Millisecond, Max: 100 * time.Millisecond, Attempts: 1000},
	}
	w.setClock("2026-06-15T09:00:00Z")
	t.Cleanup(func() {
		if w.target.Close(); t.Failed() {
			log := w.log.String()
			t.Log("the end of the nodes' log:\n" + log[max(0, len(log)-6000):])
		}
	})
	return w
}

func (w *world) now() time.Time {
	if frozen := w.frozen.Load(); frozen != nil {
		return *frozen
	}
	return time.Now().Add(time.Duration(w.skew.Load()))
}

// setClock lets the clock run on from a moment.
func (w *world) setClock(moment string) {
	w.skew.Store(int64(time.Until(Must(time.Parse(time.RFC3339, moment))(w.t))))
	w.frozen.Store(nil)
}

func (w *world) freezeClock(moment string) {
	w.frozen.Store(new(Must(time.Parse(time.RFC3339, moment))(w.t)))
}

func (w *world) advance(duration time.Duration) { w.skew.Add(int64(duration)) }

// passDeadlines expires every attempt under way.
func (w *world) passDeadlines() { w.advance(w.policy.Timeout + 3*time.Second) }

// settle lets every earlier attempt's deadline pass, and the settle time after it.
func (w *world) settle() { w.advance(w.policy.Timeout + w.policy.Settle + 3*time.Second) }

// start runs the first node, with the series inv on the simulated target unless the settings name another.
func (w *world) start(settings client.Settings) {
	w.t.Helper()
	w.node = w.addNode()
	w.put(inv, settings)
}

func (w *world) put(name string, settings client.Settings) {
	w.t.Helper()
	if settings.Target == "" {
		settings.Target = "remote"
	}
	Must(w.PutSeries(w.ctx, name, settings))(w.t)
}

type node struct {
	*client.Client
	url  string
	stop func()
}

func (w *world) storeOptions() store.Options {
	return store.Options{
		PostgresURL: w.databaseURL, SQLitePath: filepath.Join(w.folder, "gapless.db"),
		KeyringPath: cmp.Or(w.keyring, filepath.Join(w.folder, "keyring.json")), Clock: w.now,
		Compile: formats.CompileJSON, Random: worker.System().Random,
	}
}

func (w *world) open() (*assembly.Node, error) {
	w.t.Helper()
	c := Must(config.Parse([]byte(w.settings), w.folder))(w.t)
	c.DataDir, c.Keyring, c.Database, c.LosslessFailover = w.folder, w.storeOptions().KeyringPath, w.databaseURL, w.losslessFailover
	c.ArchiveObjects = cmp.Or[objects.Store](w.archive, objects.Folder(filepath.Join(w.folder, "archive")))
	if c.Targets == nil {
		c.Targets = map[string]targets.Settings{}
	}
	c.Targets["remote"] = targets.Settings{URL: w.target.URL, Headers: map[string]string{"Authorization": "Bearer target-secret"}, Policy: w.policy}
	return assembly.Open(w.ctx, c, assembly.Options{AdminSecret: Token, AdminName: "ayşe", Log: slog.New(slog.NewJSONHandler(&w.log, nil)), Clock: w.now, Machine: w.machine})
}

func (w *world) addNode() *node {
	w.t.Helper()
	opened := Must(w.open())(w.t)
	server := httptest.NewServer(opened.API)
	ctx, cancel := context.WithCancel(w.ctx)
	var running sync.WaitGroup
	running.Go(func() { opened.Work(ctx) })
	running.Go(func() { opened.Consume(ctx) })

	n := &node{Client: client.New(server.URL, Token), url: server.URL, stop: sync.OnceFunc(func() {
		cancel()
		running.Wait()
		opened.API.EndWaits()
		server.Close()
		opened.Close()
	})}
	n.HTTPClient = server.Client()
	w.t.Cleanup(n.stop)
	return n
}

// restart replaces the first node with one that remembers nothing.
func (w *world) restart() {
	w.t.Helper()
	w.stop()
	w.node = w.addNode()
}

// tamper runs SQL behind the nodes' backs.
func (w *world) tamper(statements string) {
	w.t.Helper()
	if w.databaseURL != "" {
		Check(w.t, Exec(w.databaseURL, statements))
		return
	}
	db := Must(sql.Open("sqlite", "file:"+w.storeOptions().SQLitePath+"?_pragma=busy_timeout(60000)"))(w.t)
	defer db.Close()
	Must(db.ExecContext(w.ctx, "BEGIN IMMEDIATE; "+statements+"; COMMIT"))(w.t)
}

// count looks behind the nodes' backs.
func (w *world) count(rows string) int {
	w.t.Helper()
	return w.number("SELECT count(*) FROM " + rows)
}

func (w *world) number(query string) (number int) {
	w.t.Helper()
	db := w.database()
	defer db.Close()
	Check(w.t, db.QueryRowContext(w.ctx, query).Scan(&number))
	return number
}

func (w *world) database() *sql.DB {
	w.t.Helper()
	driver, source := "pgx", w.databaseURL
	if source == "" {
		driver, source = "sqlite", "file:"+w.storeOptions().SQLitePath+"?_pragma=busy_timeout(60000)"
	}
	return Must(sql.Open(driver, source))(w.t)
}

// backUp returns a function that stops the first node, restores the backup as the docs say, and starts a new node.
func (w *world) backUp() (restore func()) {
	w.t.Helper()
	if w.databaseURL == "" {
		live, copied := w.storeOptions().SQLitePath, filepath.Join(w.t.TempDir(), "backup.db")
		Check(w.t, store.Backup(w.ctx, live, copied))
		return func() {
			w.stop()
			Check(w.t, errors.Join(os.RemoveAll(live+"-wal"), os.RemoveAll(live+"-shm"), os.Rename(copied, live)))
			w.restart()
		}
	}
	server := servers.Postgres(w.t)
	dump := server.Path(rand.Text() + ".dump")
	Check(w.t, server.Run("pg_dump", "--format=custom", "--file", dump, w.databaseURL))
	return func() {
		w.stop()
		w.databaseURL = Must(server.NewDatabase())(w.t)
		Check(w.t, server.Run("pg_restore", "--single-transaction", "--dbname", w.databaseURL, dump))
		w.restart()
	}
}

type lockedText struct {
	mu   sync.Mutex
	text []byte
}

func (l *lockedText) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.text = append(l.text, line...)
	return len(line), nil
}

func (l *lockedText) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return string(l.text)
}
