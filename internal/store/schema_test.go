package store_test

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/pressly/goose/v3"

	"github.com/gapless/gapless/internal/sleep"
	"github.com/gapless/gapless/internal/store"
	. "github.com/gapless/gapless/internal/testenv"
	"github.com/gapless/gapless/internal/worker"
)

// These are as release 0c250ab has them. It opens every transaction with the first.
const (
	firstReleaseOpening   = `SELECT lineage, sealing_key FROM installation WHERE id = 1`
	firstReleaseHeartbeat = `INSERT INTO nodes (id, name, keys, seen_at) VALUES (7, 'old-host (process 12)', '', $1)
		ON CONFLICT (id) DO UPDATE SET keys = excluded.keys, seen_at = excluded.seen_at`
)

func onFirstFormat(t *testing.T, test func(*testing.T, store.Options, *sql.DB)) {
	t.Helper()
	t.Parallel()
	servers.OnBoth(t, func(t *testing.T, url string) {
		folder := t.TempDir()
		options := store.Options{PostgresURL: url, SQLitePath: filepath.Join(folder, "db"), KeyringPath: filepath.Join(folder, "keyring"), Random: worker.System().Random}
		driver, dialect, files := "pgx", goose.DialectPostgres, "migrations/postgres"
		if url == "" {
			driver, dialect, files = "sqlite", goose.DialectSQLite3, "migrations/sqlite"
			url = options.SQLitePath + "?_pragma=journal_mode(WAL)&_pragma=busy_timeout(10000)"
		}
		db := Must(sql.Open(driver, url))(t)
		defer db.Close()
		Must(Must(goose.NewProvider(dialect, db, os.DirFS(files)))(t).UpTo(t.Context(), 2))(t)
		test(t, options, db)
	})
}

func TestNoMigrationRunsUnderAnOlderNodeAndNoneCanWriteAfterIt(t *testing.T) {
	onFirstFormat(t, func(t *testing.T, options store.Options, old *sql.DB) {
		beat := func() error {
			_, err := old.ExecContext(t.Context(), firstReleaseHeartbeat, time.Now().UnixMicro())
			return err
		}
		Check(t, beat())
		running, kill := context.WithCancel(t.Context())
		var node sync.WaitGroup
		node.Go(func() {
			for sleep.For(running, 100*time.Millisecond) {
				if err := beat(); err != nil {
					t.Error(err)
				}
			}
		})
		_, err := store.Open(t.Context(), options)
		kill()
		node.Wait()
		Contains(t, fmt.Sprint(err), "stop them first: old-host (process 12)")
		Must(old.ExecContext(t.Context(), firstReleaseOpening))(t)

		// The killed node has left its row, which is waited out.
		Must(old.ExecContext(t.Context(), firstReleaseHeartbeat, time.Now().Add(-8*time.Second).UnixMicro()))(t)
		Equal(t, "the format before", Must(store.Migrate(t.Context(), options, ""))(t).FromFormat, 1)
		_, err = old.ExecContext(t.Context(), firstReleaseOpening)
		Contains(t, fmt.Sprint(err), "sealing_key")
	})
}

func TestInspectingMigratesNothing(t *testing.T) {
	onFirstFormat(t, func(t *testing.T, options store.Options, old *sql.DB) {
		pending := Must(store.Inspect(t.Context(), options, nil))(t)
		Equal(t, "format, and whether steps are pending", []any{pending.FromFormat, pending.Steps > 0}, []any{1, true})
		Must(old.ExecContext(t.Context(), firstReleaseOpening))(t)
	})
}

func TestANewerDatabaseIsRefused(t *testing.T) {
	onFirstFormat(t, func(t *testing.T, options store.Options, db *sql.DB) {
		Must(store.Open(t.Context(), options))(t).Close()
		Equal(t, "migration", Must(store.Migrate(t.Context(), options, ""))(t), store.Migration{FromFormat: store.Format()})
		Must(db.ExecContext(t.Context(), `INSERT INTO goose_db_version (version_id, is_applied) VALUES (999, true)`))(t)
		_, err := store.Open(t.Context(), options)
		Contains(t, fmt.Sprint(err), "newer release", "migration 999", fmt.Sprint("stored format ", store.Format()))
	})
}
