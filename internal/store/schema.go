package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/pressly/goose/v3"

	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/sleep"
)

// formatStarts has the first migration of each stored format. That of a new format must rename a column which every
// transaction reads, so that no older program can write afterwards, not even one that was frozen meanwhile.
var formatStarts = []int64{1, 3}

// Format is the stored format that this program writes.
func Format() int { return len(formatStarts) }

// Migration is the step from the schema that a database has to this program's.
type Migration struct {
	// FromFormat is 0 for an empty database.
	FromFormat int
	// Steps is 0 if the database is up to date.
	Steps int
}

// Migrate brings a database's schema up to date, and needs no keyring. A PostgreSQL role, unless it is empty, gets the rights
// that a node needs.
func Migrate(ctx context.Context, options Options, role string) (done Migration, err error) {
	db, err := connect(ctx, options, func(s schema) (err error) {
		if done, err = s.migrate(ctx); err != nil || role == "" {
			return err
		}
		return grantRows(ctx, s.db, role)
	})
	if err == nil {
		db.close()
	}
	return done, err
}

//go:embed migrations
var migrations embed.FS

// schema is a database under a lock that keeps other starting nodes out.
type schema struct {
	db      *sql.DB
	dialect goose.Dialect
	folder  string
	// hasTable is a query that takes a name, and now an expression for the time.
	hasTable, now string
}

func (s schema) provider() (*goose.Provider, error) {
	files, err := fs.Sub(migrations, "migrations/"+s.folder)
	if err != nil {
		return nil, err
	}
	return goose.NewProvider(s.dialect, s.db, files, goose.WithDisableGlobalRegistry(true), goose.WithAllowOutofOrder(true))
}

// pending only reads, which goose would not. It refuses a database that a newer program has migrated.
func (s schema) pending(ctx context.Context) (m Migration, err error) {
	provider, err := s.provider()
	if err != nil {
		return m, err
	}
	applied, err := s.applied(ctx)
	if err != nil {
		return m, fmt.Errorf("reading the database's version: %w", err)
	}
	known := provider.ListSources()
	newest, newestKnown := slices.Max(append(applied, 0)), known[len(known)-1].Version
	if newest > newestKnown {
		return m, fault.New(fault.Invalid, "the database belongs to a newer release of gapless: it has migration %d, and this program ends at %d (stored format %d). "+
			"Run the newer release, or restore a backup from before the upgrade", newest, newestKnown, Format())
	}
	m.FromFormat, _ = slices.BinarySearch(formatStarts, newest+1)
	for _, source := range known {
		if !slices.Contains(applied, source.Version) {
			m.Steps++
		}
	}
	return m, nil
}

func (s schema) applied(ctx context.Context) ([]int64, error) {
	var exists bool
	if err := s.db.QueryRowContext(ctx, s.hasTable, goose.DefaultTablename).Scan(&exists); err != nil || !exists {
		return nil, err
	}
	return selectAll(ctx, s.db, scanOne[int64], `SELECT version_id FROM `+goose.DefaultTablename)
}

func (s schema) migrate(ctx context.Context) (Migration, error) {
	m, err := s.pending(ctx)
	if err != nil || m.Steps == 0 {
		return m, err
	}
	if m.FromFormat > 0 {
		if err := s.requireStoppedNodes(ctx); err != nil {
			return m, err
		}
	}
	provider, err := s.provider()
	if err == nil {
		_, err = provider.Up(ctx)
	}
	if hasCode(err, insufficientPrivilege) {
		return m, fault.New(fault.Invalid, "the database must be migrated, and this role may not change its schema; run 'gapless migrate' as its owner")
	} else if err != nil {
		return m, fmt.Errorf("migrating the database: %w", err)
	}
	return m, nil
}

type heartbeat struct {
	node string
	at   int64
}

// requireStoppedNodes tells a node that runs from one that has just been killed by waiting for its next heartbeat.
func (s schema) requireStoppedNodes(ctx context.Context) error {
	recent := func() ([]heartbeat, error) {
		return selectAll(ctx, s.db, func(r row) (h heartbeat, err error) {
			err = r.Scan(&h.node, &h.at)
			return h, err
		}, `SELECT name, seen_at FROM nodes WHERE seen_at > `+s.now+` - $1 ORDER BY name`, nodeSilence.Microseconds())
	}
	before, err := recent()
	for began := time.Now(); err == nil && len(before) > 0 && time.Since(began) < nodeSilence; {
		sleep.For(ctx, time.Second)
		var now []heartbeat
		now, err = recent()
		if slices.ContainsFunc(now, func(h heartbeat) bool { return !slices.Contains(before, h) }) {
			names := make([]string, len(now))
			for i, h := range now {
				names[i] = h.node
			}
			return fault.New(fault.WrongStatus, "the database must be migrated, but nodes of an older release are running on it; stop them first: %s", strings.Join(names, ", "))
		}
		before = now
	}
	if err != nil {
		return fmt.Errorf("looking for running nodes: %w", err)
	}
	return nil
}

func selectAll[T any](ctx context.Context, db *sql.DB, scan func(row) (T, error), query string, args ...any) (list []T, err error) {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for err == nil && rows.Next() {
		var item T
		item, err = scan(rows)
		list = append(list, item)
	}
	return list, errors.Join(err, rows.Err())
}
