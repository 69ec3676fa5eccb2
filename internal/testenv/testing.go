package testenv

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

// Patience bounds every wait in a test. It is generous, since a passing test never spends it.
const Patience = 2 * time.Minute

// quickSettings give up surviving a power cut, which no test causes.
var quickSettings = []string{"fsync=off", "full_page_writes=off", "max_connections=400"}

// Databases holds the one PostgreSQL server that a package's tests share.
type Databases struct {
	once   sync.Once
	server *Postgres
	err    error
}

// Close ends the server, if any test needed it.
func (d *Databases) Close() {
	if d.server != nil {
		d.server.Remove()
	}
}

// Postgres returns the shared server, or skips the test.
func (d *Databases) Postgres(t *testing.T) *Postgres {
	t.Helper()
	d.once.Do(func() { d.server, d.err = StartPostgres(quickSettings...) })
	requireServer(t, d.err)
	return d.server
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
	server, err := StartPostgres(quickSettings...)
	requireServer(t, err)
	t.Cleanup(server.Remove)
	return server
}

var skipNotice sync.Once

func requireServer(t *testing.T, err error) {
	t.Helper()
	if errors.Is(err, ErrNoPostgres) && os.Getenv("GAPLESS_TEST_NO_SKIP") == "" {
		// Without -v, go test shows nothing of a package that passes, so a person at a terminal is told there.
		skipNotice.Do(func() {
			if terminal, openErr := os.OpenFile("/dev/tty", os.O_WRONLY, 0); openErr == nil {
				fmt.Fprintf(terminal, "%s: skipping the PostgreSQL tests: %v\n", filepath.Base(os.Args[0]), err)
				_ = terminal.Close()
			}
		})
		t.Skip(err)
	}
	Check(t, err)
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
			t.Fatalf("%q is missing from:\n%s", part, text)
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
