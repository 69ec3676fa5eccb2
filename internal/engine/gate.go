package engine

import (
	"context"
	"math"
	"time"

	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/target"
)

// burst is how much unused rate may be made up for at once, so that a high rate still goes in batches.
const burst = 50 * time.Millisecond

func (d *dispatcher) interval() time.Duration {
	return time.Duration(float64(time.Second) / d.Policy.Rate)
}

// opening is when the rate and Retry-After allow the next call. It may lie a little in the past.
func opening(tx *store.Tx) time.Time {
	opens := tx.Now.Add(-burst)
	for _, bound := range []time.Time{tx.Gate.NextCall, tx.Gate.NotBefore} {
		if bound.After(opens) {
			opens = bound
		}
	}
	return opens
}

// permits is how many calls may start now, over all nodes. If none, it rests the loop. It needs the Gate lock.
func (d *dispatcher) permits(tx *store.Tx) int {
	switch wait := opening(tx).Sub(tx.Now); {
	case wait > 0:
		d.rest(wait)
		return 0
	case d.Policy.Rate == 0:
		return math.MaxInt
	default:
		return 1 + int(-wait/d.interval())
	}
}

// spend uses up permits.
func (d *dispatcher) spend(tx *store.Tx, calls int) {
	if d.Policy.Rate > 0 && calls > 0 {
		tx.Gate.NextCall = opening(tx).Add(time.Duration(calls) * d.interval())
		tx.SaveGate()
	}
}

// heed binds this node to an answer's Retry-After at once, and the others through the database.
func (d *dispatcher) heed(ctx context.Context, seriesName string, answer target.Answer) {
	if answer.RetryAfter <= 0 {
		return
	}
	until := time.Now().Add(answer.RetryAfter)
	for {
		known := d.quietUntil.Load()
		if !until.After(*known) {
			return
		}
		if d.quietUntil.CompareAndSwap(known, &until) {
			break
		}
	}
	if err := d.write(ctx, seriesName, store.Gate, func(tx *store.Tx) error {
		if notBefore := tx.Now.Add(time.Until(until)); notBefore.After(tx.Gate.NotBefore) {
			tx.Gate.NotBefore = notBefore
			tx.SaveGate()
		} else {
			tx.Discard()
		}
		return nil
	}); err != nil {
		d.log.Warn("other nodes were not told of a Retry-After", "target", d.name, "error", err)
	}
}
