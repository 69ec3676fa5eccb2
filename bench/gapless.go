package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/testenv"
)

const series = "bench"

// setup is one way to run gapless.
type setup struct {
	postgres    bool
	target      string
	concurrency int
	// idleSeries share the target, and have each issued a document.
	idleSeries int
}

// withNode runs the real program, with its defaults: sealed payloads, the register, and a log line for each document.
func (b *bench) withNode(s setup, use func(*testenv.Node) error) error {
	folder, err := os.MkdirTemp(b.folder, "node-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	var database string
	if s.postgres {
		if database, err = b.postgres.NewDatabase(); err != nil {
			return err
		}
	}
	config := filepath.Join(folder, "gapless.yaml")
	if err := os.WriteFile(config, fmt.Appendf(nil, "database: %q\ntargets: {bench: {url: %q, concurrency: %d}}\nseries: {%s: {target: %s}}\n",
		database, b.target.URL, cmp.Or(s.concurrency, 1), series, cmp.Or(s.target, "bench")), 0o600); err != nil {
		return err
	}
	node, err := testenv.NewNode(b.program, config)
	if err == nil {
		err = node.Start()
	}
	if err != nil {
		return err
	}
	return errors.Join(use(node), node.Stop(syscall.SIGTERM))
}

func (b *bench) gapless(s setup) func(context.Context, int) (time.Duration, error) {
	return func(ctx context.Context, documents int) (elapsed time.Duration, err error) {
		err = b.withNode(s, func(node *testenv.Node) error {
			if err := b.addIdleSeries(ctx, node, s.idleSeries); err != nil {
				return err
			}
			if _, err := node.Pause(ctx, series, ""); err != nil {
				return err
			}
			if err := errors.Join(b.queue(ctx, node, documents), testenv.Exec(b.postgres.URL("postgres"), `CHECKPOINT`)); err != nil {
				return err
			}
			elapsed, err = b.drainNode(ctx, node, documents)
			return err
		})
		return elapsed, err
	}
}

func (b *bench) addIdleSeries(ctx context.Context, node *testenv.Node, count int) error {
	defer b.target.reset()
	for i := range count {
		name := fmt.Sprint("idle", i)
		_, err := node.PutSeries(ctx, name, client.Settings{Target: "bench", Issuer: name})
		if err == nil {
			_, _, err = node.Submit(ctx, name, client.Submission{Key: "only", Payload: b.payload}, client.MaxWait)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) queue(ctx context.Context, node *testenv.Node, documents int) error {
	for first := 0; first < documents; first += client.MaxBatchDocuments {
		var batch []client.Submission
		for i := first; i < min(first+client.MaxBatchDocuments, documents); i++ {
			batch = append(batch, client.Submission{Key: fmt.Sprintf("order-%d", i), Payload: b.payload})
		}
		if _, err := node.SubmitBatch(ctx, series, batch); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) drainNode(ctx context.Context, node *testenv.Node, documents int) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute+time.Duration(documents)*time.Millisecond)
	defer cancel()
	began := time.Now()
	state, err := node.Resume(ctx, series)
	// Counting at the target costs the node nothing. Only the last records need asking for.
	for err == nil && b.target.count() < documents {
		time.Sleep(5 * time.Millisecond)
		err = ctx.Err()
	}
	for err == nil && state.Counts[client.Issued] < int64(documents) {
		state, err = node.Series(ctx, series)
	}
	elapsed := time.Since(began)
	if err != nil {
		return 0, err
	}
	return elapsed, checkAudit(ctx, node, documents)
}
