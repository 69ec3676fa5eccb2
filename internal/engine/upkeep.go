package engine

import (
	"context"
	"errors"
	"time"

	"github.com/gapless/gapless/internal/nap"
	"github.com/gapless/gapless/internal/store"
)

const upkeepInterval = 500 * time.Millisecond

// runUpkeep does the work that nobody waits for.
func (e *Engine) runUpkeep(ctx context.Context) {
	for pause := time.Duration(0); nap.For(ctx, pause); {
		began := time.Now()
		more, err := e.keepUp(ctx)
		// The poll reports a database that fails.
		if err = errors.Join(err, e.retryKept(ctx)); err != nil && ctx.Err() == nil && !errors.Is(err, store.ErrUnavailable) {
			e.log.Warn("upkeep failed, and will be tried again", "error", err)
		}
		// A long job leaves the locks to others for most of the time.
		if pause = upkeepInterval; more && err == nil {
			pause = min(pause, 2*time.Since(began))
		}
	}
}
