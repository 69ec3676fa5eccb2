// Package outbound keeps a node's calls to each target within that target's concurrency, rate and Retry-After.
package outbound

import (
	"cmp"
	"context"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/worker"
)

// Target is one that this node has the settings of. When those change, a new Target takes its place.
type Target struct {
	Name   string
	Policy target.Policy
	// Client is nil for the local target. Integrator is the client, if it is one.
	Client     target.Target
	Integrator target.Integrator
	// Encoding is the only one that the target takes, or empty if it takes any.
	Encoding string
	// Version is that of its stored settings, and 0 for one in the file.
	Version int64

	// secrets hides those of the target in its own words. It may be nil.
	secrets *strings.Replacer
	retired atomic.Bool
	all     *Targets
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

	store *store.Store
	env   worker.Env
	log   *slog.Logger

	mu     sync.RWMutex
	byName map[string]*Target
	// changes counts calls of Replace and Remove, and shortestPoll is that of any integrator so far, or 0.
	changes      atomic.Int64
	shortestPoll time.Duration
}

// NewTargets returns a set that has only the local target.
func NewTargets(s *store.Store, env worker.Env, log *slog.Logger) *Targets {
	all := &Targets{Freed: worker.NewSignal(), store: s, env: env, log: log, byName: map[string]*Target{}}
	all.Replace(&Target{Name: series.LocalTarget}, nil)
	return all
}

// Replace takes the place of any target of that name. Calls under way go on with the settings that they began with.
func (all *Targets) Replace(t *Target, secrets []string) {
	name, policy := t.Name, t.Policy
	t.all, t.secrets = all, hider(secrets)
	t.Integrator, _ = t.Client.(target.Integrator)
	t.quietUntil.Store(new(time.Time))
	all.mu.Lock()
	defer all.mu.Unlock()
	old := all.byName[name]
	if old != nil && old.Policy.Concurrency == policy.Concurrency {
		t.senders, t.outside = old.senders, old.outside
	} else {
		t.senders, t.outside = worker.NewTokens(policy.Concurrency), worker.NewTokens(max(1, (policy.Concurrency+1)/2))
	}
	if old != nil {
		t.shared.Store(old.Shared())
		old.retired.Store(true)
	}
	if t.Integrator != nil {
		all.shortestPoll = min(cmp.Or(all.shortestPoll, policy.Poll), policy.Poll)
	}
	all.byName[name] = t
	all.changes.Add(1)
}

func hider(secrets []string) *strings.Replacer {
	// A shorter one would turn up in ordinary words.
	const shortest = 6
	var pairs []string
	for _, secret := range secrets {
		if len(secret) >= shortest {
			pairs = append(pairs, secret, "[secret]")
		}
	}
	if pairs == nil {
		return nil
	}
	return strings.NewReplacer(pairs...)
}

// Remove does nothing if there is no such target.
func (all *Targets) Remove(name string) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if old := all.byName[name]; old != nil {
		old.retired.Store(true)
		delete(all.byName, name)
		all.changes.Add(1)
	}
}

// Changes rises whenever a target is added or removed.
func (all *Targets) Changes() int64 { return all.changes.Load() }

// ShortestPoll is that of the integrators, and 0 if there has been none.
func (all *Targets) ShortestPoll() time.Duration {
	all.mu.RLock()
	defer all.mu.RUnlock()
	return all.shortestPoll
}

// Get returns nil for a target that is deleted, or that only other nodes are configured for.
func (all *Targets) Get(name string) *Target {
	all.mu.RLock()
	defer all.mu.RUnlock()
	return all.byName[name]
}

// Of is Get with a refusal in place of nil.
func (all *Targets) Of(rules *series.Rules) (*Target, error) {
	if t := all.Get(rules.Target); t != nil {
		return t, nil
	}
	return nil, fault.New(fault.Invalid, "target %s is deleted, or is not in this node's configuration", rules.Target)
}

// IsGone reports whether a target is known to exist nowhere: neither in the database, nor in a running node's file.
func (all *Targets) IsGone(ctx context.Context, name string) (gone bool) {
	ctx, cancel := all.env.WithTimeout(ctx, store.ReadTimeout)
	defer cancel()
	return all.Get(name) == nil && all.store.Read(ctx, "", func(tx *store.Tx) error {
		gone = !tx.Definitions().Get(store.TargetDefinition, name).Exists() && !tx.Nodes().HaveTarget(name)
		return nil
	}) == nil && gone
}

// Lacking is what users are told of a former target that is not gone, and that Get does not find.
func Lacking(name string) string {
	return "this node has no usable settings for the former target " + name
}

// Gone is what users are told of a series' former target that no longer exists.
func Gone(name string) string { return "its former target, " + name + ", no longer exists" }

// Retired reports whether the target has been replaced or removed.
func (t *Target) Retired() bool { return t.retired.Load() }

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
