package engine

import (
	"context"
	"errors"
	"time"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/nap"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/vault"
)

const (
	// pollInterval is how soon a node notices other nodes' work, and calls that have come due.
	pollInterval = 50 * time.Millisecond
	readTimeout  = 10 * time.Second
	// databaseBackoff is the pause after the database failed.
	databaseBackoff = 250 * time.Millisecond
)

// poll finds the work that this node was not told about, until ctx ends.
func (e *Engine) poll(ctx context.Context) {
	failing := false
	for pause := time.Duration(0); nap.For(ctx, pause); {
		err := e.pollOnce(ctx)
		switch {
		case ctx.Err() != nil:
		case err != nil && !failing:
			e.log.Error("the database is failing; work goes on when it is back", "error", err)
		case err == nil && failing:
			e.log.Info("the database is back")
		}
		if failing, pause = err != nil, pollInterval; failing {
			pause = databaseBackoff
		}
	}
}

func (e *Engine) pollOnce(ctx context.Context) error {
	var found []*store.Work
	var moved bool
	if err := e.read(ctx, "", func(tx *store.Tx) error {
		found, moved = tx.Work(), tx.Lineage.Moved()
		return nil
	}); err != nil {
		return err
	}
	if moved {
		return e.checkLineage(ctx)
	}
	var failures error
	for _, work := range found {
		d := e.dispatchers[work.Target]
		if d == nil {
			continue
		}
		active := work.State == series.Active
		d.agenda.add(work.Series, chores{
			due: work.Lookups || work.Sends && work.State.Sends(), queued: work.Queued && active, interactive: work.Interactive && active,
		})
		d.wake()
		if work.Unprepared && active {
			d.preparer.add(work.Series)
		}
		if work.Reconcile {
			e.startReconcile(ctx, work.Series, d)
		}
		if work.Expired {
			_, err := e.change(ctx, work.Series, store.Register, expire)
			// A row that does not open is one series' trouble. Any other failure would only repeat.
			if failures = errors.Join(failures, err); err != nil && !errors.Is(err, vault.ErrUnreadable) {
				break
			}
		}
	}
	return failures
}

// expire makes uncertain the attempts whose node has not recorded them in time.
func expire(tx *store.Tx, change *document.Change) error {
	for _, d := range tx.Expired() {
		change.Expire(d)
	}
	return nil
}
