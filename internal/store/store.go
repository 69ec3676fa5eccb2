// Package store keeps all state in SQLite or PostgreSQL. It locks, loads and applies; it decides nothing.
package store

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/google/uuid"

	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/objects"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/vault"
)

// Options say what to open.
type Options struct {
	// PostgresURL, if empty, selects the file at SQLitePath.
	PostgresURL string
	SQLitePath  string
	KeyringPath string
	// Clock stands in for the database's clock in tests.
	Clock func() time.Time
	// Compile reads a series' stored settings.
	Compile func(name string, settings []byte) (*series.Rules, error)
	Random  *rand.Rand
	// Archive is nil if there is none.
	Archive objects.Store
	// Intercept is nil outside the simulation.
	Intercept Interceptor
}

// Interceptor comes between a node and its database. It runs each transaction when it likes, or not at all, and returns
// what the node is to believe. With refuseCommit, the transaction does its work and then fails.
type Interceptor func(writes bool, transaction func(refuseCommit bool) error) error

// Store is safe for concurrent use.
type Store struct {
	Installation uuid.UUID
	Keyring      *vault.Keyring

	database  database
	clock     func() time.Time
	compile   func(string, []byte) (*series.Rules, error)
	random    *rand.Rand
	intercept Interceptor
	archive   archiveReader
	// rules caches compiled settings by series name.
	rules       sync.Map
	longWaits   chan struct{}
	subscribers atomic.Pointer[subscribers]
	onPublished func(sinks []string)
	// writeFailed is set from a write that meets an outage until CheckWrites has passed.
	writeFailed atomic.Bool
	writeChecks singleflight.Group
}

// database is what differs between SQLite and PostgreSQL. Statements are written for PostgreSQL.
// In them, "column + 0" keeps a planner off the indexes on that column, where another is the one meant.
type database interface {
	// begin returns a connection, and the statements that open a transaction on it.
	begin(ctx context.Context, mode mode) (connection, []statement, error)
	// clock is a query for the time and the database's lineage.
	clock() string
	classOf(err error) errorClass
	deletedFromLive(rows int)
	readers() int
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
	db, err := connect(ctx, options, func(s schema) error {
		_, err := s.migrate(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	s := newStore(db, options)
	if err := s.install(ctx, options.KeyringPath); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Inspect checks what Open would, and changes and creates nothing. It calls look only if the database is in use and up to date.
func Inspect(ctx context.Context, options Options, look func(*Tx) error) (pending Migration, err error) {
	if _, err := os.Stat(options.SQLitePath); options.PostgresURL == "" && errors.Is(err, os.ErrNotExist) {
		return Migration{}, nil
	}
	db, err := connect(ctx, options, func(s schema) (err error) {
		pending, err = s.pending(ctx)
		return err
	})
	if err != nil {
		return pending, err
	}
	defer db.close()
	if pending.Steps > 0 {
		return pending, nil
	}
	s := newStore(db, options)
	return pending, s.Read(ctx, "", func(tx *Tx) error {
		stored := tx.installation()
		if stored.id == "" {
			return nil
		}
		if err := s.loadKeyring(options.KeyringPath); err != nil {
			return err
		}
		return cmp.Or(s.adopt(tx, stored), look(tx))
	})
}

func connect(ctx context.Context, options Options, prepare func(schema) error) (database, error) {
	if options.PostgresURL != "" {
		return openPostgres(ctx, options.PostgresURL, prepare)
	}
	return openSQLite(ctx, options.SQLitePath, prepare)
}

func newStore(db database, options Options) *Store {
	return &Store{
		database: db, clock: options.Clock, compile: options.Compile, random: options.Random, intercept: options.Intercept,
		archive: archiveReader{objects: options.Archive}, longWaits: make(chan struct{}, maxLongWaits),
	}
}

// SeesPromotions is false on a PostgreSQL that does not tell its timeline.
func (s *Store) SeesPromotions() bool {
	p, isPostgres := s.database.(*postgres)
	return !isPostgres || p.timeline == currentTimeline
}

// Readers is how many reads can be open at once.
func (s *Store) Readers() int { return s.database.readers() }

// Close waits for open transactions.
func (s *Store) Close() { s.database.close() }

type installation struct {
	id          string
	keyringHash []byte
}

func (tx *Tx) installation() (stored installation) {
	tx.queue(`SELECT uuid, keyring_hash FROM installation WHERE id = 1`, into(&stored.id, &stored.keyringHash))
	tx.flush()
	return stored
}

func (s *Store) install(ctx context.Context, keyringPath string) error {
	return s.transact(ctx, waiting, func(session *session) error {
		tx := &Tx{session: session}
		tx.readClock()
		stored := tx.installation()
		if tx.err != nil {
			return tx.err
		}
		if _, err := os.Stat(keyringPath); stored.id == "" && err != nil {
			if err := vault.Create(keyringPath); err != nil {
				return fault.New(fault.Invalid, "creating the keyring: %v", err)
			}
		}
		if err := s.loadKeyring(keyringPath); err != nil {
			return err
		}
		if stored.id == "" {
			if len(query(tx, scanOne[int64], `INSERT INTO installation (id, uuid, keyring_hash, lineage, active_key) VALUES (1, $1, $2, $3, 0)
				ON CONFLICT DO NOTHING RETURNING id`, s.NewUUID(), s.keyringHash(), tx.Lineage.Actual)) > 0 {
				tx.Keys().Activate(s.Keyring.Keys()[0])
			}
			stored = tx.installation()
		}
		return s.adopt(tx, stored)
	})
}

func (s *Store) loadKeyring(path string) (err error) {
	s.Keyring, err = vault.Load(path)
	if errors.Is(err, os.ErrNotExist) {
		return fault.New(fault.Invalid, "the keyring %s is missing, and this database was encrypted with one; copy it from another node or from your backup", path)
	} else if err != nil {
		return fault.New(fault.Invalid, "reading the keyring: %v", err)
	}
	return nil
}

func (s *Store) keyringHash() []byte { return s.Keyring.Hash(nil, "keyring") }

// adopt refuses an installation whose data the keyring does not open.
func (s *Store) adopt(tx *Tx, stored installation) (err error) {
	if !bytes.Equal(stored.keyringHash, s.keyringHash()) {
		return fault.New(fault.Invalid, "the keyring %s is not the one that this database was encrypted with; all nodes must share one", s.Keyring.Path())
	}
	s.Installation, err = uuid.Parse(stored.id)
	return cmp.Or(err, tx.Keys().Check())
}

func (s *Store) randomBytes() []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, s.random.Uint64()), s.random.Uint64())
}

// NewUUID returns a random one.
func (s *Store) NewUUID() string {
	return uuid.Must(uuid.NewRandomFromReader(bytes.NewReader(s.randomBytes()))).String()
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
