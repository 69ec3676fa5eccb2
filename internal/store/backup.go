package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gapless/gapless/internal/durable"
	"github.com/gapless/gapless/internal/fault"
)

// Backup copies a live SQLite database to a new file. The copy is marked, so that opening it halts every series.
func Backup(ctx context.Context, source, destination string) error {
	if _, err := os.Stat(source); err != nil {
		return fault.New(fault.Invalid, "there is no database to back up: %v", err)
	}
	if _, err := os.Lstat(destination); err == nil {
		return fault.New(fault.Invalid, "%s exists; a backup never overwrites a file", destination)
	}
	// The copy gets its name only once it is marked, since an unmarked one would restore without a halt.
	draft, err := os.CreateTemp(filepath.Dir(destination), ".unfinished-backup-*")
	if err != nil {
		return fault.New(fault.Invalid, "cannot write %s: %v", destination, errors.Unwrap(err))
	}
	defer os.Remove(draft.Name())
	if err := draft.Close(); err != nil {
		return err
	}
	if err := execSQLite(ctx, source, `VACUUM INTO ?`, draft.Name()); err != nil {
		return fmt.Errorf("copying %s: %w", source, err)
	}
	if err := execSQLite(ctx, draft.Name(), `UPDATE installation SET lineage = 'backup'`); err != nil {
		return fmt.Errorf("marking the copy: %w", err)
	}
	if err := os.Rename(draft.Name(), destination); err != nil {
		return err
	}
	return durable.SyncFolderOf(destination)
}

func execSQLite(ctx context.Context, path, query string, args ...any) error {
	db, err := sql.Open("sqlite", sqliteDSN(path))
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, query, args...)
	return errors.Join(err, db.Close())
}
