package testenv

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

// Patience bounds every wait in a test. It is generous, since a passing test never spends it.
const Patience = 2 * time.Minute

// startQuickPostgres gives up surviving a power cut, which no test causes.
func startQuickPostgres() (*Postgres, error) {
	return StartPostgres("fsync=off", "full_page_writes=off", "max_connections=400")
}

// Databases holds the servers that a package's tests share. Each starts when a test first needs it.
type Databases struct {
	postgres shared[*Postgres]
	mariaDB  shared[*MariaDB]
	rabbit   shared[*Rabbit]
}

type removable interface{ Remove() }

type shared[S removable] struct {
	once    sync.Once
	server  S
	err     error
	running bool
}

func (s *shared[S]) get(t *testing.T, start func() (S, error)) S {
	t.Helper()
	s.once.Do(func() {
		s.server, s.err = start()
		s.running = s.err == nil
	})
	requireServer(t, s.err)
	return s.server
}

func (s *shared[S]) remove() {
	if s.running {
		s.server.Remove()
	}
}

// Close ends the servers that were started.
func (d *Databases) Close() {
	d.postgres.remove()
	d.mariaDB.remove()
	d.rabbit.remove()
}

// Postgres returns the shared server, or skips the test.
func (d *Databases) Postgres(t *testing.T) *Postgres {
	t.Helper()
	return d.postgres.get(t, startQuickPostgres)
}

// MariaDB returns the shared server, or skips the test.
func (d *Databases) MariaDB(t *testing.T) *MariaDB {
	t.Helper()
	return d.mariaDB.get(t, StartMariaDB)
}

// Rabbit returns the shared broker, or skips the test. Tests keep apart by the names of their queues and exchanges.
func (d *Databases) Rabbit(t *testing.T) *Rabbit {
	t.Helper()
	return d.rabbit.get(t, StartRabbit)
}

// OnBoth runs a test on SQLite, for which the URL is empty, and on an empty PostgreSQL database.
func (d *Databases) OnBoth(t *testing.T, test func(t *testing.T, databaseURL string)) {
	t.Helper()
	t.Run("sqlite", func(t *testing.T) {
		t.Parallel()
		test(t, "")
	})
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		test(t, Must(d.Postgres(t).NewDatabase())(t))
	})
}

// OwnPostgres starts a server that the test may crash, or skips the test.
func OwnPostgres(t *testing.T) *Postgres {
	t.Helper()
	return own(t, startQuickPostgres)
}

// OwnMariaDB starts a server that the test may crash, or skips the test.
func OwnMariaDB(t *testing.T) *MariaDB {
	t.Helper()
	return own(t, StartMariaDB)
}

// OwnRabbit starts a broker that the test may crash, or skips the test.
func OwnRabbit(t *testing.T) *Rabbit {
	t.Helper()
	return own(t, StartRabbit)
}

func own[S removable](t *testing.T, start func() (S, error)) S {
	t.Helper()
	server, err := start()
	requireServer(t, err)
	t.Cleanup(server.Remove)
	return server
}

var skipNotice sync.Once

func requireServer(t *testing.T, err error) {
	t.Helper()
	if errors.Is(err, ErrNotInstalled) && os.Getenv("GAPLESS_TEST_NO_SKIP") == "" {
		// Without -v, go test shows nothing of a package that passes, so a person at a terminal is told there.
		skipNotice.Do(func() {
			if terminal, openErr := os.OpenFile("/dev/tty", os.O_WRONLY, 0); openErr == nil {
				fmt.Fprintf(terminal, "%s: skipping tests: %v\n", filepath.Base(os.Args[0]), err)
				_ = terminal.Close()
			}
		})
		t.Skip(err)
	}
	Check(t, err)
}

// RequireProgram skips the test unless a program is on the PATH.
func RequireProgram(t *testing.T, name string) {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil {
		requireServer(t, fmt.Errorf("%s: %w", name, ErrNotInstalled))
	}
}

// Check ends the test on an error.
func Check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Must unwraps a result, as in Must(f())(t).
func Must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		Check(t, err)
		return value
	}
}

// Equal ends the test unless the two print alike.
func Equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

// Contains ends the test unless text has every part.
func Contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is missing from:\n%.3000s", part, text)
		}
	}
}

// Eventually waits until condition holds.
func Eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}
