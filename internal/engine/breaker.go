package engine

import (
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/sony/gobreaker/v2"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/target"
)

const (
	closed   = gobreaker.StateClosed
	halfOpen = gobreaker.StateHalfOpen
	open     = gobreaker.StateOpen

	// failuresToOpen counts different documents, with no success between them.
	failuresToOpen = 5
)

var errCallFailed = errors.New("the call failed")

// breaker stops a node's calls to a target that fails for every document. Calls are reported after the fact,
// because they are stamped in the database before they start, and can then no longer be refused.
type breaker struct {
	policy target.Policy
	log    *slog.Logger

	mu      sync.Mutex
	circuit *gobreaker.TwoStepCircuitBreaker[struct{}]
	// The circuit's own wait is fixed, so openUntil stretches it.
	wait      time.Duration
	openUntil time.Time
	// failing holds the documents that have failed since the last success.
	failing      map[int64]bool
	sendsFailing bool
	lastFailure  string
}

func newBreaker(policy target.Policy, log *slog.Logger) *breaker {
	b := &breaker{policy: policy, log: log}
	b.close()
	return b
}

func (b *breaker) close() {
	b.wait, b.openUntil, b.failing, b.sendsFailing = b.policy.Retry.Min, time.Time{}, map[int64]bool{}, false
	b.circuit = gobreaker.NewTwoStepCircuitBreaker[struct{}](gobreaker.Settings{
		Timeout: b.policy.Retry.Min,
		ReadyToTrip: func(counts gobreaker.Counts) bool {
			// With few senders, the outage bound lets fewer documents fail.
			return int(counts.ConsecutiveFailures) >= min(failuresToOpen, 2*b.policy.Concurrency)
		},
		OnStateChange: func(_ string, _, to gobreaker.State) {
			if to == open {
				b.log.Warn("the circuit breaker is open", "wait", b.wait, "error", b.lastFailure)
				b.openUntil, b.wait = time.Now().Add(b.wait), min(2*b.wait, b.policy.Retry.Max)
			}
		},
	})
}

func (b *breaker) state() gobreaker.State {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.stateLocked()
}

func (b *breaker) stateLocked() gobreaker.State {
	if time.Now().Before(b.openUntil) {
		return open
	}
	return b.circuit.State()
}

// cause is why the breaker is not closed, or empty.
func (b *breaker) cause() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.stateLocked() == closed {
		return ""
	}
	return b.lastFailure
}

// report counts the answer to a document's call, and says whether it shows that documents get through.
func (b *breaker) report(d *document.Document, answer target.Answer) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	lookup := d.NextCall() == document.LookUp
	if answer.Outcome == target.NoAnswer || answer.Outcome == target.NotTaken {
		b.fail(d, lookup, answer.Detail)
		return false
	}
	// Answered lookups say nothing about sends, unless one finds that an uncertain send did arrive.
	through := !lookup || d.Status == document.Uncertain && answer.Outcome == target.Stored
	if (through || !b.sendsFailing) && len(b.failing) > 0 {
		if b.stateLocked() != closed {
			b.log.Info("the circuit breaker is closed")
		}
		b.close()
	}
	return through && answer.Outcome != target.Duplicate
}

func (b *breaker) fail(d *document.Document, lookup bool, detail string) {
	state := b.stateLocked()
	// A document that has failed before, or while others succeeded, says nothing new about the target.
	suspect := b.failing[d.ID] || d.CountedFailures > 0 || d.NextCall() == document.Revoke && d.FailedSends > 0
	if state == open || state == closed && suspect {
		return
	}
	b.failing[d.ID], b.sendsFailing, b.lastFailure = true, b.sendsFailing || !lookup, detail
	if done, err := b.circuit.Allow(); err == nil {
		done(errCallFailed)
	}
}
