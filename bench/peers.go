package main

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
)

type issueJob struct{ ID int64 }

func (issueJob) Kind() string { return "issue" }

// river runs the baseline's steps as jobs. River has connections of its own, and fetches without a cooldown to speak of.
func (b *bench) river(roundTrip time.Duration) func(context.Context, int) time.Duration {
	return func(ctx context.Context, documents int) time.Duration {
		return b.withPeer(ctx, roundTrip, documents, documents, func(p peer) time.Duration {
			pool := must(pgxpool.New(ctx, p.url+peerConnections))
			defer pool.Close()
			driver, workers := riverpgxv5.New(pool), river.NewWorkers()
			must(must(rivermigrate.New(driver, &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})).Migrate(ctx, rivermigrate.DirectionUp, nil))
			var done atomic.Int64
			river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[issueJob]) error {
				defer done.Add(1)
				return p.issue(ctx, job.Args.ID)
			}))
			client := must(river.NewClient(driver, &river.Config{
				Queues: map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: 4 * peerWorkers}}, Workers: workers,
				FetchCooldown: 5 * time.Millisecond, FetchPollInterval: 20 * time.Millisecond, Logger: slog.New(slog.DiscardHandler),
			}))
			jobs := make([]river.InsertManyParams, documents)
			for i := range jobs {
				jobs[i].Args = issueJob{int64(i + 1)}
			}
			must(client.InsertManyFast(ctx, jobs))
			b.checkpoint()
			check(client.Start(ctx))
			defer func() { check(client.Stop(ctx)) }()
			began := time.Now()
			until("River has run every job", func() bool { return done.Load() >= int64(documents) })
			return time.Since(began)
		})
	}
}

// dbos runs the baseline as a workflow of two steps. The workers start the workflows directly, which spares DBOS its
// queue, and only a number is checkpointed.
func (b *bench) dbos(roundTrip time.Duration) func(context.Context, int) time.Duration {
	return func(ctx context.Context, documents int) time.Duration {
		return b.withPeer(ctx, roundTrip, documents, documents, func(p peer) time.Duration {
			workflow := func(durable dbos.Context, id int64) (bool, error) {
				number, err := dbos.RunAsStep(durable, func(ctx context.Context) (int64, error) {
					number, _, err := p.reserve(ctx, id)
					return number, err
				})
				if err != nil {
					return false, err
				}
				return dbos.RunAsStep(durable, func(ctx context.Context) (bool, error) { return true, p.sendAndRecord(ctx, id, number, b.payload) })
			}
			durable := must(dbos.NewContext(ctx, dbos.Config{DatabaseURL: p.url, AppName: "bench", Logger: slog.New(slog.DiscardHandler)}))
			dbos.RegisterWorkflow(durable, workflow)
			check(dbos.Launch(durable))
			defer func() { check(dbos.Shutdown(durable, 10*time.Second)) }()
			return inParallel(ctx, peerWorkers, documents, func(_ context.Context, id int64) error {
				handle, err := dbos.RunWorkflow(durable, workflow, id)
				if err == nil {
					_, err = handle.GetResult()
				}
				return err
			})
		})
	}
}
