package main

import (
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

// gapless is the real program, with its defaults: sealed payloads, the register, and a log line for each document.
func (b *bench) gapless(onPostgres bool, concurrency int) func(context.Context, int) (time.Duration, error) {
	return func(ctx context.Context, documents int) (elapsed time.Duration, err error) {
		folder, err := os.MkdirTemp(b.folder, "node-")
		if err != nil {
			return 0, err
		}
		defer os.RemoveAll(folder)
		var database string
		if onPostgres {
			if database, err = b.postgres.NewDatabase(); err != nil {
				return 0, err
			}
		}
		config := filepath.Join(folder, "gapless.yaml")
		if err := os.WriteFile(config, fmt.Appendf(nil, "database: %q\ntargets: {bench: {url: %q, concurrency: %d}}\nseries: {%s: {target: bench}}\n",
			database, b.target.URL, concurrency, series), 0o600); err != nil {
			return 0, err
		}
		node, err := testenv.NewNode(b.program, config)
		if err == nil {
			err = node.Start()
		}
		if err != nil {
			return 0, err
		}
		defer func() { err = errors.Join(err, node.Stop(syscall.SIGTERM)) }()
		if err := errors.Join(b.queue(ctx, node, documents), testenv.Exec(b.postgres.URL("postgres"), `CHECKPOINT`)); err != nil {
			return 0, err
		}
		return b.drainNode(ctx, node, documents)
	}
}

func (b *bench) queue(ctx context.Context, node *testenv.Node, documents int) error {
	if _, err := node.Pause(ctx, series, ""); err != nil {
		return err
	}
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
	audit, err := node.Audit(ctx, series, client.AuditOptions{})
	if err == nil && (!audit.OK || audit.Entries != int64(documents)) {
		err = fmt.Errorf("the audit fails: %+v", audit)
	}
	return elapsed, err
}
