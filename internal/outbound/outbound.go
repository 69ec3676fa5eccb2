// Package outbound keeps a node's calls to each target within that target's concurrency, rate and Retry-After.
package outbound

import (
	"context"
	"iter"
	"log/slog"
	"maps"
	"sync/atomic"
	"time"

	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/worker"
)

// Target is one that this node is configured for.
type Target struct {
	Name   string
	Policy target.Policy
	// Client is nil for the local target. Integrator is the client, if it is one.
	Client     target.Target
	Integrator target.Integrator
	// Encoding is the only one that the target takes, or empty if it takes any.
	Encoding string

	all *Targets
	// Each call in flight has taken one of senders. Those outside the dispatcher also take one of outside, which has half as many.
	senders, outside worker.Tokens
	// quietUntil is the end of a Retry-After that this node has seen.
	quietUntil  atomic.Pointer[time.Time]
	firstSeries atomic.Pointer[string]
	shared      atomic.Bool
}

// Targets are a node's, the local one included.
type Targets struct {
	// Freed is sent when a call outside the dispatcher has given its sender back.
	Freed worker.Signal

	store  *store.Store
	env    worker.Env
	log    *slog.Logger
	byName map[string]*Target
}

// NewTargets returns a set that has only the local target.
func NewTargets(s *store.Store, env worker.Env, log *slog.Logger) *Targets {
	all := &Targets{Freed: worker.NewSignal(), store: s, env: env, log: log, byName: map[string]*Target{}}
	all.Add(series.LocalTarget, nil, target.Policy{}, "")
	return all
}

// Add must come before any other use.
func (all *Targets) Add(name string, client target.Target, policy target.Policy, encoding string) {
	t := &Target{Name: name, Policy: policy, Client: client, Encoding: encoding, all: all, senders: worker.NewTokens(policy.Concurrency)}
	t.outside = worker.NewTokens(max(1, (policy.Concurrency+1)/2))
	t.Integrator, _ = client.(target.Integrator)
	t.quietUntil.Store(new(time.Time))
	all.byName[name] = t
}

// Get returns nil for a target that only other nodes are configured for.
func (all *Targets) Get(name string) *Target { return all.byName[name] }

// Of is Get with a refusal in place of nil.
func (all *Targets) Of(rules *series.Rules) (*Target, error) {
	if t := all.Get(rules.Target); t != nil {
		return t, nil
	}
	return nil, fault.New(fault.Invalid, "target %s is not in this node's configuration", rules.Target)
}

// All yields them in no order.
func (all *Targets) All() iter.Seq[*Target] { return maps.Values(all.byName) }

// Local reports whether documents are issued without a call.
func (t *Target) Local() bool { return t.Client == nil }

// Shared reports whether this node knows of more than one series on the target.
func (t *Target) Shared() bool { return t.shared.Load() }

// MarkShared is for a target that the database has several series of.
func (t *Target) MarkShared() { t.shared.Store(true) }

// NoteSeries tells the target of one of its series.
func (t *Target) NoteSeries(name string) {
	t.firstSeries.CompareAndSwap(nil, &name)
	if *t.firstSeries.Load() != name {
		t.MarkShared()
	}
}

// InFlight is the number of senders that are taken.
func (t *Target) InFlight() int { return cap(t.senders) - len(t.senders) }

// TakeSenders may get fewer than it wants, since calls outside the dispatcher go first.
func (t *Target) TakeSenders(wanted int) int {
	for got := range wanted {
		select {
		case <-t.senders:
		default:
			return got
		}
	}
	return wanted
}

// ReturnSenders undoes TakeSenders.
func (t *Target) ReturnSenders(count int) { t.senders.Put(count) }

// QuietUntil is the end of the latest Retry-After that this node has seen, by the node's clock.
func (t *Target) QuietUntil() time.Time { return *t.quietUntil.Load() }

// ObeyRetryAfter binds this node to an answer's Retry-After at once, and the others through the database.
func (t *Target) ObeyRetryAfter(ctx context.Context, answer target.Answer) {
	if answer.RetryAfter <= 0 {
		return
	}
	until := t.all.env.Now().Add(answer.RetryAfter)
	for {
		known := t.quietUntil.Load()
		if !until.After(*known) {
			return
		}
		if t.quietUntil.CompareAndSwap(known, &until) {
			break
		}
	}
	err := t.all.store.Write(ctx, "", 0, func(tx *store.Tx) error {
		gate := tx.Gates().Lock(t.Name)
		notBefore := tx.Now.Add(until.Sub(t.all.env.Now()))
		if !notBefore.After(gate.NotBefore) {
			tx.Discard()
			return nil
		}
		gate.NotBefore = notBefore
		tx.Gates().Save(gate)
		return nil
	})
	if err != nil {
		t.all.log.Warn("other nodes were not told of a Retry-After", "target", t.Name, "error", err)
	}
}
