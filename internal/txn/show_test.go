package txn_test

import (
	"context"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gapless/gapless/internal/outbound"
	"github.com/gapless/gapless/internal/store"
	. "github.com/gapless/gapless/internal/testenv"
	"github.com/gapless/gapless/internal/txn"
	"github.com/gapless/gapless/internal/worker"
)

func TestLongReadsLeaveConnectionsToShortOnesAndThoseToTheWorkers(t *testing.T) {
	t.Parallel()
	env, folder, log := worker.System(), t.TempDir(), slog.New(slog.DiscardHandler)
	s := Must(store.Open(t.Context(), store.Options{SQLitePath: filepath.Join(folder, "db"), KeyringPath: filepath.Join(folder, "keyring"), Random: env.Random}))(t)
	defer s.Close()
	runner := txn.New(txn.Options{Store: s, Targets: outbound.NewTargets(s, env, log), Env: env, Log: log})

	var readers sync.WaitGroup
	var open atomic.Int64
	end := make(chan struct{})
	defer readers.Wait()
	defer close(end)
	type read func(context.Context, string, func(*store.Tx) error) error
	flood := func(hang read, total int64) {
		for range 20 {
			readers.Go(func() {
				_ = hang(t.Context(), "", func(*store.Tx) error {
					open.Add(1)
					<-end
					return nil
				})
			})
		}
		Eventually(t, "they have begun", func() bool { return open.Load() >= total })
	}
	flood(runner.ShowAtLength, 2)
	Check(t, runner.Show(t.Context(), "", func(*store.Tx) error { return nil }))
	flood(runner.Show, 4)
	Check(t, runner.Read(t.Context(), "", func(*store.Tx) error { return nil }))
	Equal(t, "open reads", open.Load(), 4)
}
