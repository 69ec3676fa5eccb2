package sandbox

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"time"

	"github.com/gofrs/flock"
	_ "modernc.org/sqlite" // the driver
)

// OpenState opens a simulated target's SQLite file and runs schema on it. The file is durable, and can be shared by
// several processes.
func OpenState(ctx context.Context, path, schema string) (*sql.DB, error) {
	// SQLite does not wait for another process that is switching to WAL.
	lock := flock.New(path + ".lock")
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return nil, err
	}
	defer lock.Close()
	db, err := sql.Open("sqlite", "file:"+(&url.URL{Path: path}).EscapedPath()+
		"?_pragma=busy_timeout(10000)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)")
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	if _, err := db.ExecContext(ctx, schema); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}
