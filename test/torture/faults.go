package main

import (
	"context"
	"errors"
	"syscall"
	"time"
)

// chance is how long a fault waits for its moment.
const chance = 20 * time.Second

// inflict causes a fault and ends it again. It reports whether the fault took effect.
func (t *torture) inflict(ctx context.Context, s step, lane int) (bool, error) {
	switch s.fault {
	case poolerKilled:
		t.pooler.Crash()
		return true, t.pooler.Start()
	case brokerKilled:
		t.broker.Crash()
		return true, t.broker.Start()
	case databaseCrashed:
		t.primary.Crash()
		return true, t.primary.Start()
	case diskFull:
		if err := t.primary.disk.Fill(); err != nil {
			return false, err
		}
		refused := within(ctx, chance, t.primary.disk.Refused)
		sleep(ctx, time.Second)
		return refused, t.primary.disk.Free()
	case outage:
		return t.target.goDown(ctx, 1500*time.Millisecond), nil
	case retryAfter:
		return once(ctx, &t.target.owesRetryAfter), nil
	case outsider:
		return once(ctx, &t.target.owesOutsider), nil
	default:
		return t.nodes[lane].suffer(ctx, s)
	}
}

func (n *node) suffer(ctx context.Context, s step) (bool, error) {
	switch commit := commits[s.turn%len(commits)]; s.fault {
	case frozenInTransaction:
		return n.freeze(ctx, n.wire.toClient, grantsLocks, longFreeze)
	case frozenBeforeSend:
		return n.freeze(ctx, n.wire.toServer, commitsReservation, shortFreeze)
	case cutBeforeCommit:
		return n.wire.toServer.catch(ctx, commit.request, commitAt), nil
	case cutAfterCommit:
		return n.wire.toClient.catch(ctx, commit.confirmation, func([]byte) int { return 0 }), nil
	case partitioned:
		// The results wait in the node's memory until other nodes have taken their documents over.
		if !n.wire.toServer.catch(ctx, commitsResults, commitAt) {
			return false, nil
		}
		n.wire.Stop()
		sleep(ctx, deadline+time.Second)
		return true, n.wire.Start()
	default:
		if err := n.stop(syscall.SIGKILL); err != nil {
			return false, err
		}
		return true, n.start(ctx)
	}
}

// freeze stops the node before the chunk that marks the moment goes on, so that it cannot act on what follows.
func (n *node) freeze(ctx context.Context, w *tripwire, moment func([]byte) bool, duration time.Duration) (bool, error) {
	var err error
	if !w.catch(ctx, moment, func(chunk []byte) int { err = n.signal(syscall.SIGSTOP); return len(chunk) }) {
		return false, nil
	}
	sleep(ctx, duration)
	return true, errors.Join(err, n.signal(syscall.SIGCONT))
}
