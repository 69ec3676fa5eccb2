package store

import (
	"context"
	"database/sql"
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

const (
	sqliteReaders = 8
	sqliteNow     = `CAST(round(unixepoch('subsec') * 1000) AS INTEGER) * 1000`
)

type sqliteDatabase struct {
	db               *sql.DB
	writing, reading *sqlitePool
}

func sqliteDSN(path string) string {
	return "file:" + (&url.URL{Path: path}).EscapedPath() +
		"?_pragma=busy_timeout(10000)&_pragma=synchronous(FULL)&_pragma=fullfsync(1)"
}

func openSQLite(ctx context.Context, path string, prepare func(schema) error) (*sqliteDatabase, error) {
	guard := flock.New(path + ".lock")
	if _, err := guard.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return nil, fmt.Errorf("locking %s for migration: %w", path, err)
	}
	defer guard.Close()
	db, err := sql.Open("sqlite", sqliteDSN(path)+
		"&_pragma=journal_mode(WAL)&_pragma=cache_size(-1000)&_pragma=wal_autocheckpoint(4000)&_pragma=temp_store(MEMORY)")
	if err != nil {
		return nil, err
	}
	if err := prepare(schema{db, goose.DialectSQLite3, "sqlite", `SELECT count(*) > 0 FROM sqlite_schema WHERE name = $1`, sqliteNow}); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), db.Close())
	}
	return &sqliteDatabase{db: db, writing: newSQLitePool(1), reading: newSQLitePool(sqliteReaders)}, nil
}

func (d *sqliteDatabase) close() {
	d.writing.close()
	d.reading.close()
	_ = d.db.Close()
}

func (d *sqliteDatabase) readers() int { return sqliteReaders }

func (d *sqliteDatabase) deletedFromLive(int) {}

// Backup writes another lineage into its copy.
func (d *sqliteDatabase) clock() string {
	return `SELECT ` + sqliteNow + `, 'sqlite'`
}

// classOf takes what it does not know for an outage, which halts nothing.
func (d *sqliteDatabase) classOf(err error) errorClass {
	failure, fromSQLite := errors.AsType[*sqlite.Error](err)
	if !fromSQLite {
		return outage
	}
	if failure.Code() == sqlite3.SQLITE_CONSTRAINT_UNIQUE || failure.Code() == sqlite3.SQLITE_CONSTRAINT_PRIMARYKEY {
		return duplicate
	}
	const primaryCode = 0xff
	switch failure.Code() & primaryCode {
	case sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED:
		return contention
	case sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_MISMATCH, sqlite3.SQLITE_TOOBIG:
		return refusedValue
	case sqlite3.SQLITE_CORRUPT:
		return corruption
	}
	return outage
}

func (d *sqliteDatabase) begin(ctx context.Context, mode mode) (connection, []statement, error) {
	write := mode != reading
	pool, opening := d.reading, `BEGIN`
	if write {
		pool, opening = d.writing, `BEGIN IMMEDIATE`
	}
	c, err := pool.take(ctx)
	if err != nil {
		return nil, nil, err
	}
	if c.conn == nil {
		c.conn, err = d.db.Conn(ctx)
		if err != nil {
			pool.put(c)
			return nil, nil, err
		}
		if write {
			// A batch's changed pages must fit, or they are written twice. Without this it is only slower.
			_, _ = c.conn.ExecContext(ctx, `PRAGMA cache_size = -16000`)
		}
	}
	c.committed = false
	return c, []statement{{sql: opening}}, nil
}

type sqliteConnection struct {
	conn      *sql.Conn
	home      *sqlitePool
	prepared  map[string]*sql.Stmt
	committed bool
}

func (c *sqliteConnection) release() {
	if !c.committed {
		_ = c.run(context.Background(), []statement{{sql: `ROLLBACK`}}) // fails only if an error has rolled back already
	}
	c.home.put(c)
}

func (c *sqliteConnection) run(ctx context.Context, statements []statement) error {
	for _, s := range statements {
		if err := ctx.Err(); err != nil {
			return err
		}
		// With a context that can end, the driver starts a goroutine for every row written.
		if err := c.runOne(context.WithoutCancel(ctx), s); err != nil {
			return err
		}
		c.committed = s.sql == commit
	}
	return nil
}

func (c *sqliteConnection) runOne(ctx context.Context, s statement) error {
	if s.bulk != nil {
		return c.insert(ctx, s.bulk)
	}
	prepared, err := c.prepare(ctx, s.sql) //nolint:sqlclosecheck // cached until the database closes
	if err != nil {
		return err
	}
	args, err := listsAsJSON(s.args)
	if err != nil {
		return err
	}
	if s.scan == nil {
		_, err := prepared.ExecContext(ctx, args...)
		return err
	}
	rows, err := prepared.QueryContext(ctx, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := s.scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

func (c *sqliteConnection) insert(ctx context.Context, b *bulk) error {
	query := fmt.Sprintf("INSERT INTO %s (%s) VALUES (?%s) %s", b.table, b.columns, strings.Repeat(", ?", len(b.rows[0])-1), b.onConflict)
	prepared, err := c.prepare(ctx, query) //nolint:sqlclosecheck // cached until the database closes
	for i := 0; err == nil && i < len(b.rows); i++ {
		_, err = prepared.ExecContext(ctx, b.rows[i]...)
	}
	return err
}

var (
	anyOfList  = regexp.MustCompile(`= ANY\((\$\d+)\)`)
	anyOfBytes = regexp.MustCompile(`= ANY\((\$\d+)::bytea\[\]\)`)
	anyOfQuery = regexp.MustCompile(`= ANY\(ARRAY(\(SELECT .*\))\)`)
	lockClause = regexp.MustCompile(` FOR UPDATE( SKIP LOCKED)?$`)
	// boundLimit gets "+ 0", or SQLite would compile the statement again for every value.
	boundLimit = regexp.MustCompile(`LIMIT \$\d+`)
	// indexHint is for tables without a rowid, where SQLite would rather scan the primary key than leave it for an index.
	indexHint = regexp.MustCompile(`/\* (INDEXED BY \w+) \*/`)
)

// prepare translates what SQLite spells differently. Its one write lock covers every row lock.
func (c *sqliteConnection) prepare(ctx context.Context, query string) (*sql.Stmt, error) {
	if prepared, ok := c.prepared[query]; ok {
		return prepared, nil
	}
	translated := lockClause.ReplaceAllString(query, "")
	translated = boundLimit.ReplaceAllString(translated, "$0 + 0")
	translated = anyOfQuery.ReplaceAllString(translated, "IN $1")
	translated = anyOfList.ReplaceAllString(translated, "IN (SELECT value FROM json_each($1))")
	translated = anyOfBytes.ReplaceAllString(translated, "IN (SELECT unhex(value) FROM json_each($1))")
	prepared, err := c.conn.PrepareContext(ctx, indexHint.ReplaceAllString(translated, "$1"))
	if err == nil {
		c.prepared[query] = prepared
	}
	return prepared, err
}

func listsAsJSON(args []any) ([]any, error) {
	converted := make([]any, len(args))
	for i, arg := range args {
		if values, isBytes := arg.([][]byte); isBytes {
			texts := make([]string, len(values))
			for j, value := range values {
				texts[j] = hex.EncodeToString(value)
			}
			arg = texts
		}
		switch arg.(type) {
		case []int64, []string:
			list, err := json.Marshal(arg, lenientText)
			if err != nil {
				return nil, err
			}
			converted[i] = string(list)
		default:
			converted[i] = arg
		}
	}
	return converted, nil
}
