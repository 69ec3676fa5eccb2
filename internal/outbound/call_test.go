package outbound_test

import (
	"context"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gapless/gapless/internal/outbound"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/target"
	. "github.com/gapless/gapless/internal/testenv"
	"github.com/gapless/gapless/internal/worker"
)

func TestHangingLookupsLeaveHalfOfTheSendersToIssuing(t *testing.T) {
	env, folder := worker.System(), t.TempDir()
	s := Must(store.Open(t.Context(), store.Options{
		SQLitePath: filepath.Join(folder, "db"), KeyringPath: filepath.Join(folder, "keyring"), Random: env.Random,
	}))(t)
	defer s.Close()
	targets := outbound.NewTargets(s, env, slog.New(slog.DiscardHandler))
	policy := target.DefaultPolicy()
	policy.Concurrency = 8
	targets.Replace(&outbound.Target{Name: "remote", Policy: policy}, nil)
	remote := targets.Get("remote")

	var calls sync.WaitGroup
	var begun atomic.Int64
	release := make(chan struct{})
	for range 100 {
		calls.Go(func() {
			remote.Call(t.Context(), func(context.Context) target.Answer {
				begun.Add(1)
				<-release
				return target.Answer{}
			})
		})
	}
	Eventually(t, "four calls hang", func() bool { return begun.Load() >= 4 })
	taken := remote.TakeSenders(8)
	remote.ReturnSenders(taken)
	close(release)
	calls.Wait()
	Equal(t, "senders left, and calls made in the end", []int{taken, int(begun.Load())}, []int{4, 100})
}
