// Package store keeps the engine's state in SQLite or PostgreSQL. It locks, loads and applies; it decides nothing.
package store

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"github.com/pressly/goose/v3"

	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/vault"
)

var (
	// ErrUnavailable wraps every failure of the database. After a write, the commit may or may not have happened.
	ErrUnavailable = fault.New(fault.Unavailable, "the database is unavailable; repeat the request, which is safe")
	// ErrConstraint means that a unique constraint refused a write, and nothing was committed.
	ErrConstraint = errors.New("a unique constraint refused the write")
	// ErrMoved means that the database is not the one last written to, and no one has dealt with that yet.
	ErrMoved = errors.New("the database was restored or promoted")
)

// Options say what to open.
type Options struct {
	// PostgresURL, if empty, selects the file at SQLitePath.
	PostgresURL string
	SQLitePath  string
	KeyringPath string
	// Clock stands in for the database's clock in tests.
	Clock func() time.Time
}

// Store is safe for concurrent use.
type Store struct {
	Installation uuid.UUID
	Keyring      *vault.Keyring

	database database
	clock    func() time.Time
	// rules caches compiled settings by series name.
	rules     sync.Map
	published atomic.Pointer[chan struct{}]
}

// database is what differs between SQLite and PostgreSQL. Statements are written for PostgreSQL.
// In them, "column + 0" keeps a planner off the indexes on that column, where another is the one meant.
type database interface {
	// begin returns a connection, and the statements that open a transaction on it.
	begin(ctx context.Context, write bool) (connection, []statement, error)
	// clock is a query for the time and the database's lineage.
	clock() string
	isConstraint(err error) bool
	// discarded hears of rows deleted from live.
	discarded(rows int)
	close()
}

type connection interface {
	// run executes statements in order, in one round trip, and stops at the first error.
	run(ctx context.Context, statements []statement) error
	// release rolls back whatever is open.
	release()
}

type statement struct {
	sql  string
	args []any
	// scan is called for each row.
	scan func(row) error
	// bulk, if set, replaces sql and args.
	bulk *bulk
}

type row interface{ Scan(dest ...any) error }

// bulk is one INSERT of many rows. Values are int64, string or []byte.
type bulk struct {
	table, columns string
	// onConflict is the statement's tail, if any.
	onConflict string
	rows       [][]any
}

// Open migrates the database and checks the keyring, which it creates if both are new.
func Open(ctx context.Context, options Options) (*Store, error) {
	s := &Store{clock: options.Clock}
	s.signalPublished()
	var err error
	if options.PostgresURL != "" {
		s.database, err = openPostgres(ctx, options.PostgresURL)
	} else {
		s.database, err = openSQLite(ctx, options.SQLitePath)
	}
	if err != nil {
		return nil, err
	}
	if err := s.install(ctx, options.KeyringPath); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Close waits for open transactions.
func (s *Store) Close() { s.database.close() }

//go:embed migrations
var migrations embed.FS

// migrate must be called under a lock that keeps other nodes out.
func migrate(ctx context.Context, db *sql.DB, dialect goose.Dialect, folder string) error {
	files, err := fs.Sub(migrations, "migrations/"+folder)
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(dialect, db, files, goose.WithDisableGlobalRegistry(true))
	if err == nil {
		_, err = provider.Up(ctx)
	}
	if err != nil {
		return fmt.Errorf("migrating the database: %w", err)
	}
	return nil
}

func (s *Store) install(ctx context.Context, keyringPath string) error {
	return s.transact(ctx, true, func(tx *Tx) (err error) {
		var id string
		var keyringHash []byte
		load := func() {
			tx.queue(`SELECT uuid, keyring_hash FROM installation WHERE id = 1`, into(&id, &keyringHash))
			tx.flush()
		}
		tx.readClock()
		if load(); tx.err != nil {
			return tx.err
		}
		if _, err := os.Stat(keyringPath); id == "" && err != nil {
			if err := vault.Create(keyringPath); err != nil {
				return fault.New(fault.Invalid, "creating the keyring: %v", err)
			}
		}
		if s.Keyring, err = vault.Load(keyringPath); errors.Is(err, os.ErrNotExist) {
			return fault.New(fault.Invalid, "the keyring %s is missing, and this database was sealed with one; copy it from another node or from your backup", keyringPath)
		} else if err != nil {
			return fault.New(fault.Invalid, "reading the keyring: %v", err)
		}
		ownHash := s.Keyring.Hash(nil, "keyring")
		if id == "" {
			if len(query(tx, scanOne[int64], `INSERT INTO installation (id, uuid, keyring_hash, lineage, sealing_key) VALUES (1, $1, $2, $3, 0)
				ON CONFLICT DO NOTHING RETURNING id`, uuid.NewString(), ownHash, tx.Lineage.Actual)) > 0 {
				tx.ActivateKey(s.Keyring.Keys()[0])
			}
			load()
		}
		if !bytes.Equal(keyringHash, ownHash) {
			return fault.New(fault.Invalid, "the keyring %s is not the one that this database was sealed with; all nodes must share one", keyringPath)
		}
		s.Installation, err = uuid.Parse(id)
		return cmp.Or(err, tx.CheckKeys())
	})
}

func into(dest ...any) func(row) error {
	return func(r row) error { return r.Scan(dest...) }
}

func micros(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMicro()
}

func instant(micros int64) time.Time {
	if micros == 0 {
		return time.Time{}
	}
	return time.UnixMicro(micros).UTC()
}
