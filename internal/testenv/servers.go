package testenv

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

// startQuickPostgres gives up surviving a power cut, which no test causes.
func startQuickPostgres() (*Postgres, error) {
	return StartPostgres("fsync=off", "full_page_writes=off", "max_connections=400")
}

// Servers holds the servers that a package's tests share. Each starts when a test first needs it.
type Servers struct {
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
func (s *Servers) Close() {
	s.postgres.remove()
	s.mariaDB.remove()
	s.rabbit.remove()
}

// Postgres returns the shared server, or skips the test.
func (s *Servers) Postgres(t *testing.T) *Postgres {
	t.Helper()
	return s.postgres.get(t, startQuickPostgres)
}

// MariaDB returns the shared server, or skips the test.
func (s *Servers) MariaDB(t *testing.T) *MariaDB {
	t.Helper()
	return s.mariaDB.get(t, StartMariaDB)
}

// Rabbit returns the shared broker, or skips the test. Tests keep apart by the names of their queues and exchanges.
func (s *Servers) Rabbit(t *testing.T) *Rabbit {
	t.Helper()
	return s.rabbit.get(t, StartRabbit)
}

// OnBoth runs a test on SQLite, for which the URL is empty, and on an empty PostgreSQL database.
func (s *Servers) OnBoth(t *testing.T, test func(t *testing.T, databaseURL string)) {
	t.Helper()
	t.Run("sqlite", func(t *testing.T) {
		t.Parallel()
		test(t, "")
	})
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		test(t, Must(s.Postgres(t).NewDatabase())(t))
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
	_, err := exec.LookPath(name)
	RequireInstalled(t, name, err)
}

// RequireInstalled skips the test if the search for something has failed.
func RequireInstalled(t *testing.T, name string, searchErr error) {
	t.Helper()
	if searchErr != nil {
		requireServer(t, fmt.Errorf("%s: %w", name, ErrNotInstalled))
	}
}
