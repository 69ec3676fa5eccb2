package worker_test

import (
	"bytes"
	"context"
	"log/slog"
	"testing"
	"time"

	. "github.com/gapless/gapless/internal/testenv"
	"github.com/gapless/gapless/internal/worker"
)

func TestSeriesTakeTurnsAndKeepTheirWaits(t *testing.T) {
	t.Parallel()
	now := time.Unix(0, 0)
	var turns []string
	var jobs *worker.PerSeries
	jobs = worker.NewPerSeries(worker.Env{Now: func() time.Time { return now }}, slog.New(slog.DiscardHandler), func(_ context.Context, name string) time.Duration {
		turns = append(turns, name)
		if name == "waits" {
			return time.Minute
		}
		if len(turns) == 2 {
			jobs.Add(name) // during its turn
		}
		return worker.Idle
	})
	run := func() (wait time.Duration) {
		for wait == 0 {
			wait = jobs.Worker("test").Step(t.Context())
		}
		return wait
	}
	for _, name := range []string{"waits", "again", "once", "once"} {
		jobs.Add(name)
	}
	Equal(t, "wait", run(), time.Minute)
	Equal(t, "turns", turns, []string{"waits", "again", "once", "again"})

	jobs.Add("waits")
	run()
	Equal(t, "turns after Add", len(turns), 4)
	jobs.Hurry("waits")
	run()
	Equal(t, "turns after Hurry", len(turns), 5)
	now = now.Add(time.Minute)
	run()
	Equal(t, "turns after the wait", len(turns), 6)
}

func TestAJobThatPanicsInParallelWorkIsTriedAgainLater(t *testing.T) {
	t.Parallel()
	var log bytes.Buffer
	env := worker.System()
	jobs := worker.NewPerSeries(env, slog.New(slog.NewTextHandler(&log, nil)), func(context.Context, string) time.Duration {
		env.Parallel(2, 2, func(int) { panic("a bug") })
		return worker.Idle
	})
	jobs.Add("s")
	step := jobs.Worker("test").Step
	step(t.Context())
	wait := step(t.Context())
	Equal(t, "it waits, but not for ever", wait > 0 && wait != worker.Idle, true)
	Contains(t, log.String(), "a job of series s", "a bug", "perseries_test.go")
}
