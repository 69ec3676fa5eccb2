package dispatch

import (
	"time"

	"github.com/gapless/gapless/internal/backoff"
	"github.com/gapless/gapless/internal/target"
)

// BreakerState is that of a circuit breaker. Worse ones are greater.
type BreakerState int

// The states. A half-open breaker lets one call of a numbered document through at a time.
const (
	Closed BreakerState = iota
	HalfOpen
	Open
)

func (s BreakerState) String() string { return [...]string{"closed", "half-open", "open"}[s] }

// failuresToOpen counts different documents or series, with no success between them.
const failuresToOpen = 5

// breaker stops a node's calls for a series or a target. Calls are reported after the fact, because they are stamped in
// the database before they start, and can then no longer be refused. The zero value is closed.
type breaker struct {
	// failing holds what has failed since the last success.
	failing      map[culprit]bool
	sendsFailing bool
	openings     int
	openUntil    time.Time
	// cause is the latest failure that counted, and unreachable whether that was one to connect.
	cause       string
	unreachable bool
}

// culprit is a series, or one of its documents.
type culprit struct {
	series     string
	documentID int64
}

// failure is a call that got nowhere.
type failure struct {
	culprit
	lookup, unreachable bool
	// known means that the culprit was failing before, so that this says nothing new.
	known bool
	cause string
}

func (b *breaker) state(now time.Time) BreakerState {
	switch {
	case b.openings == 0:
		return Closed
	case now.Before(b.openUntil):
		return Open
	default:
		return HalfOpen
	}
}

func (b *breaker) hasFailures() bool { return len(b.failing) > 0 }

// fail returns how long the failure has opened the breaker for, or 0.
func (b *breaker) fail(now time.Time, policy target.Policy, f failure) time.Duration {
	state := b.state(now)
	if state == Closed && (f.known || b.failing[f.culprit]) {
		return 0
	}
	b.sendsFailing = b.sendsFailing || !f.lookup
	if state == Open {
		return 0
	}
	b.cause = f.cause
	b.unreachable = f.unreachable
	if state == Closed {
		if b.failing == nil {
			b.failing = map[culprit]bool{}
		}
		b.failing[f.culprit] = true
		// With few senders, the bound on unsettled numbers lets fewer documents fail.
		if len(b.failing) < min(failuresToOpen, policy.MaxUnsettled()) {
			return 0
		}
	}
	wait := backoff.Exponential(policy.Retry.Min, policy.Retry.Max, b.openings)
	b.openings++
	b.openUntil = now.Add(wait)
	return wait
}

// answered notes a call that did not fail, and reports whether that has closed the breaker. An answered lookup says
// nothing about sends, unless it shows that one got through.
func (b *breaker) answered(gotThrough bool) bool {
	if b.sendsFailing && !gotThrough {
		return false
	}
	wasOpen := b.openings > 0
	*b = breaker{}
	return wasOpen
}
