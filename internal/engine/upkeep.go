package engine

import (
	"context"
	"errors"
	"time"

	"github.com/gapless/gapless/internal/nap"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
)

const upkeepInterval = 500 * time.Millisecond

// runUpkeep does the work that nobody waits for.
func (e *Engine) runUpkeep(ctx context.Context) {
	for pause := time.Duration(0); nap.For(ctx, pause); {
		began := time.Now()
		more, err := e.keepUp(ctx)
		// The poll reports a database that fails.
		err = errors.Join(err, e.retryKept(ctx))
		if err != nil && ctx.Err() == nil && !errors.Is(err, store.ErrUnavailable) {
			e.log.Warn("upkeep failed, and will be tried again", "error", err)
		}
		// A long job leaves the locks to others for most of the time.
		if pause = upkeepInterval; more && err == nil {
			pause = min(pause, 2*time.Since(began))
		}
	}
}

// keepUp does a page of each series' indexing and erasing, and reports whether any has more.
func (e *Engine) keepUp(ctx context.Context) (more bool, err error) {
	var indexing, erasing []string
	err = e.read(ctx, "", func(tx *store.Tx) error {
		for _, s := range tx.SeriesWithUpkeep() {
			if s.IndexedTo != 0 {
				indexing = append(indexing, s.Name)
			} else if s.State != series.Diverged && len(tx.Outlived(s, 1)) > 0 {
				erasing = append(erasing, s.Name)
			}
		}
		return nil
	})
	// One series' failure holds up no other.
	for _, name := range indexing {
		err = errors.Join(err, e.write(ctx, name, store.WholeSeries, e.indexPage))
	}
	for _, name := range erasing {
		_, failed := e.change(ctx, name, store.WholeSeries, erasePage)
		err = errors.Join(err, failed)
	}
	return len(indexing)+len(erasing) > 0, err
}
