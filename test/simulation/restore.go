package main

import (
	"context"
	"database/sql"
	"os"
	"path/filepath"
	"slices"
	"time"

	"modernc.org/sqlite"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/store"
)

// restores is the state of the restores of one run.
type restores struct {
	// restoredAt is the step of the latest, or 0.
	restoredAt int
	// restoredClock is later than any time in the restored copy.
	restoredClock time.Time
	backedUp      bool
	// An operator's word would be out of date after a restore, so the two take turns.
	restoring       bool
	operatorsAtWork int
	// While sendsAreSlow, each arrives late and is then missed by lookups. slowSends counts them.
	sendsAreSlow bool
	slowSends    int
	// Until calmUntil nothing else goes wrong and no poll is slowed, so that a reconcile could end before those sends show.
	calmUntil time.Duration
}

func (w *world) mayRestore() {
	switch {
	case w.backedUp:
	case w.strikes(backupRestored, ""):
		w.restoreLater(func(path string) { must(store.Backup(context.Background(), w.config.SQLitePath(), path)) })
	// Nothing but the counters could tell a local series of it.
	case !slices.ContainsFunc(w.series, func(s *series) bool { return s.target == nil }) && w.strikes(copyRestored, ""):
		w.restoreLater(func(path string) {
			w.withDatabase(func(conn *sql.Conn) error {
				_, err := conn.ExecContext(context.Background(), `VACUUM INTO ?`, path)
				return err
			})
		})
	}
}

// restoreLater copies the database now, and a while later puts the copy in its place: under the running nodes, as in a
// failover, or while they are down.
func (w *world) restoreLater(copyTo func(path string)) {
	path := filepath.Join(w.folder, "copy.db")
	copyTo(path)
	w.backedUp = true
	w.background(func() {
		w.sleep(w.between(0, oneOf(w.random, 2*time.Second, 30*time.Second)))
		w.restoring = true
		w.until(func() bool { return w.operatorsAtWork == 0 })
		if w.strikes(slowBeforeRestore, "") {
			w.sendsAreSlow, w.slowSends = true, 0
			w.calmUntil = w.now + w.policy.Settle
			w.wait(5*time.Second, func() bool { return w.slowSends > 0 })
			w.sendsAreSlow = false
		}
		// A replay must not hide a loss that had another cause.
		for _, s := range w.series {
			w.readBack(s)
		}
		if w.chance(0.5) {
			for _, m := range slices.Clone(w.machines) {
				m.restart()
			}
		}
		w.overwriteDatabase(path)
		must(os.Remove(path))
		w.log("", "the copy is restored")
		w.noteRestore()
		w.backedUp = false
		w.restoring = false
		for _, s := range w.series {
			w.background(func() {
				w.sleep(w.between(0, 3*w.policy.Settle))
				for batch := range slices.Chunk(slices.Clone(s.documents), client.MaxBatchDocuments) {
					w.submit(batch)
				}
			})
		}
	})
}

func (w *world) overwriteDatabase(from string) {
	w.withDatabase(func(conn *sql.Conn) error {
		return conn.Raw(func(driver any) error {
			restore, err := driver.(interface { //nolint:forcetypeassert // it is SQLite's
				NewRestore(source string) (*sqlite.Backup, error)
			}).NewRestore(from)
			must(err)
			_, err = restore.Step(-1)
			must(err)
			return restore.Finish()
		})
	})
}

func (w *world) withDatabase(use func(*sql.Conn) error) {
	db, err := sql.Open("sqlite", w.config.SQLitePath())
	must(err)
	defer db.Close()
	conn, err := db.Conn(context.Background())
	must(err)
	defer conn.Close()
	must(use(conn))
}
