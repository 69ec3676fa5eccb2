package store

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	sweepAfterRows = 10_000
	// sweepRest is how many times as long as a vacuum took the next one waits.
	sweepRest = 25
)

// sweeper vacuums PostgreSQL's live table as fast as this node churns it. Autovacuum comes by once a minute at best,
// and by then every reservation would be stepping over a million dead index entries.
type sweeper struct {
	dead   atomic.Int64
	due    chan struct{}
	cancel context.CancelFunc
	done   chan struct{}
}

func startSweeper(pool *pgxpool.Pool) *sweeper {
	ctx, cancel := context.WithCancel(context.Background())
	s := &sweeper{due: make(chan struct{}, 1), cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(s.done)
		for await(ctx, s.due) {
			began := time.Now()
			// If this fails, or the role does not own the table, autovacuum remains.
			_, _ = pool.Exec(ctx, `VACUUM (SKIP_LOCKED, PARALLEL 0) live`)
			await(ctx, time.After(min(sweepRest*time.Since(began), time.Minute)))
		}
	}()
	return s
}

func await[T any](ctx context.Context, signal <-chan T) bool {
	select {
	case <-signal:
		return true
	case <-ctx.Done():
		return false
	}
}

func (s *sweeper) discarded(rows int) {
	if s.dead.Add(int64(rows)) >= sweepAfterRows {
		s.dead.Store(0)
		select {
		case s.due <- struct{}{}:
		default:
		}
	}
}

func (s *sweeper) stop() {
	s.cancel()
	<-s.done
}
