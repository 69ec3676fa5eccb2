package store

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	vacuumAfterRows = 10_000
	// vacuumRest is how many times as long as a vacuum took the next one waits.
	vacuumRest = 25
)

// vacuumer vacuums PostgreSQL's live table as fast as this node churns it. Autovacuum comes by once a minute at best,
// and by then every reservation would be stepping over a million dead index entries.
type vacuumer struct {
	dead   atomic.Int64
	due    chan struct{}
	cancel context.CancelFunc
	done   chan struct{}
}

func startVacuumer(pool *pgxpool.Pool) *vacuumer {
	ctx, cancel := context.WithCancel(context.Background())
	v := &vacuumer{due: make(chan struct{}, 1), cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(v.done)
		for await(ctx, v.due) {
			began := time.Now()
			// If this fails, or the role does not own the table, autovacuum remains.
			_, _ = pool.Exec(ctx, `VACUUM (SKIP_LOCKED, PARALLEL 0) live`)
			await(ctx, time.After(min(vacuumRest*time.Since(began), time.Minute)))
		}
	}()
	return v
}

func await[T any](ctx context.Context, signal <-chan T) bool {
	select {
	case <-signal:
		return true
	case <-ctx.Done():
		return false
	}
}

func (v *vacuumer) deletedFromLive(rows int) {
	if v.dead.Add(int64(rows)) >= vacuumAfterRows {
		v.dead.Store(0)
		select {
		case v.due <- struct{}{}:
		default:
		}
	}
}

func (v *vacuumer) stop() {
	v.cancel()
	<-v.done
}
