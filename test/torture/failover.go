package main

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gapless/gapless/client"
)

// attachStandby also gives the nodes the lossless_failover that the guide asks for with such a standby.
func (t *torture) attachStandby(ctx context.Context, synchronous bool) (err error) {
	if t.standby, err = onOwnDisk(t.primary.StartStandby()); err != nil {
		return err
	}
	if synchronous {
		if err := t.primary.set(`synchronous_standby_names = '*'`); err != nil {
			return err
		} else if err := t.awaitSynchronous(ctx); err != nil {
			return err
		}
	}
	if synchronous == t.losslessFailover {
		return nil
	}
	return t.configure(ctx, synchronous)
}

func (t *torture) awaitSynchronous(ctx context.Context) error {
	return t.primary.await(ctx, "the standby is synchronous", `SELECT count(*) = 1 FROM pg_stat_replication WHERE sync_state = 'sync'`)
}

// promote crashes the primary for good, and leads the nodes to the standby.
func (t *torture) promote(ctx context.Context) error {
	t.primary.disk.Remove()
	t.primary, t.standby = t.standby, nil
	promoted := false
	err := t.primary.scan(ctx, &promoted, `SELECT pg_promote()`)
	if err == nil && !promoted {
		err = errors.New("the standby was not promoted in time")
	}
	for _, n := range t.nodes {
		err = errors.Join(err, n.wire.leadTo(t.primary.Port))
	}
	return err
}

// promoteSynchronous is followed by no replay and no reconcile: nothing may be lost.
func (t *torture) promoteSynchronous(ctx context.Context) error {
	if err := t.promote(ctx); err != nil {
		return err
	}
	t.tally.add(synchronousPromoted)
	// Only once a node has accepted the new timeline may lossless_failover be unset. Any action makes it look.
	return await(ctx, "a node has seen the new primary", func() error {
		_, err := t.anyNode().Cancel(ctx, plain, "no such key", client.Cancellation{})
		if codeOf(err) == client.CodeNotFound {
			return nil
		}
		return err
	})
}

func (t *torture) promoteLagging(ctx context.Context, replayAfterReconcile bool) error {
	// What is confirmed here is never replayed, so that a replay hides no loss from another cause.
	safe, cutOff := t.producers.done(), time.Now()
	if err := await(ctx, "what was acknowledged is stored", func() error { return t.producers.confirmStored(ctx, safe) }); err != nil {
		return err
	} else if err := t.leaveStandbyBehind(ctx); err != nil {
		return err
	} else if err := t.promote(ctx); err != nil {
		return err
	}
	t.tally.add(laggingPromoted)
	doubtful := t.producers.notSafeAt(cutOff)
	// The pause holds sending back until the lost cancels have been repeated.
	if err := t.toEachSeries(ctx, "every series is paused", func(name string) error {
		_, err := t.anyNode().Pause(ctx, name, "cancels are to be repeated")
		return err
	}); err != nil {
		return err
	}
	t.recovery.Go(func() error { return t.recoverLost(ctx, doubtful, replayAfterReconcile) })
	return nil
}

// leaveStandbyBehind returns once the primary has results, and documents, that the standby will never get.
func (t *torture) leaveStandbyBehind(ctx context.Context) error {
	var position string
	if err := t.primary.scan(ctx, &position, `SELECT pg_current_wal_flush_lsn()::text`); err != nil {
		return err
	} else if err := t.standby.await(ctx, "the standby has caught up", `SELECT pg_last_wal_replay_lsn() >= $1::text::pg_lsn`, position); err != nil {
		return err
	} else if err := t.standby.set(`primary_conninfo = ''`); err != nil {
		return err
	} else if err := t.primary.await(ctx, "replication has stopped", `SELECT count(*) = 0 FROM pg_stat_replication`); err != nil {
		return err
	}
	var documents, entries int64
	if err := t.primary.scan(ctx, &documents, `SELECT count(*) FROM documents`); err != nil {
		return err
	} else if err := t.primary.scan(ctx, &entries, `SELECT count(*) FROM register`); err != nil {
		return err
	}
	return t.primary.await(ctx, "the primary is ahead",
		`SELECT (SELECT count(*) FROM documents) > $1 + 200 AND (SELECT count(*) FROM register) > $2 + 100`, documents, entries)
}

// recoverLost follows "After any restore" in docs/backup.md. The reconcile itself is the operator's.
func (t *torture) recoverLost(ctx context.Context, doubtful []*order, replayAfterReconcile bool) error {
	if !replayAfterReconcile {
		if err := t.producers.replay(ctx, doubtful); err != nil {
			return err
		}
	}
	if err := t.toEachSeries(ctx, "every series is reconciled", func(name string) error {
		s, err := t.anyNode().Series(ctx, name)
		if err == nil && s.State == client.Halted {
			return errors.New(name + " is halted: " + *s.Reason)
		}
		return err
	}); err != nil {
		return err
	} else if err := t.producers.repeatCancels(ctx, doubtful); err != nil {
		return err
	}
	err := t.toEachSeries(ctx, "every series is resumed", func(name string) error {
		_, err := t.anyNode().Resume(ctx, name)
		return err
	})
	if err == nil && replayAfterReconcile {
		return t.producers.replay(ctx, doubtful)
	}
	return err
}

// toEachSeries does several at once, since all must be paused before the first reconcile ends.
func (t *torture) toEachSeries(ctx context.Context, what string, try func(name string) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for _, name := range t.series.names {
		group.Go(func() error {
			return await(ctx, what, func() error { return try(name) })
		})
	}
	return group.Wait()
}
