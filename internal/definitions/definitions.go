// Package definitions keeps the targets and sinks that are made through the API, and has this node follow every change of
// them. See docs/tenants.md.
package definitions

import (
	"cmp"
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/gapless/gapless/internal/events"
	"github.com/gapless/gapless/internal/outbound"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/target/targets"
	"github.com/gapless/gapless/internal/target/wire"
	"github.com/gapless/gapless/internal/txn"
	"github.com/gapless/gapless/internal/worker"
)

// followInterval is how soon a node follows a change that was made on another.
const followInterval = 500 * time.Millisecond

// Options configure a Service.
type Options struct {
	Store   *store.Store
	Runner  *txn.Runner
	Targets *outbound.Targets
	Events  *events.Service
	// FileTargets are those of the file at the start, which Network calls. They take precedence over stored ones of the same name.
	FileTargets map[string]targets.Settings
	Network     wire.Client
	// PublicNetwork makes the calls of the stored ones.
	PublicNetwork wire.Client
	HasBroker     bool
	Env           worker.Env
	Log           *slog.Logger
}

// Service is safe for concurrent use.
type Service struct {
	Options
	inFile atomic.Pointer[map[string]targets.Settings]
	// following has the one token that guards the rest.
	following worker.Tokens
	// applied has the version of each definition that this node uses. latest is the highest seen, in the lineage.
	applied map[definitionID]int64
	latest  int64
	lineage store.Lineage
}

type definitionID struct {
	kind store.DefinitionKind
	name string
}

// New returns one that has read nothing yet.
func New(options Options) *Service {
	s := &Service{Options: options, following: worker.NewTokens(1), applied: map[definitionID]int64{}}
	s.useFileTargets(options.FileTargets)
	return s
}

// Worker follows the changes that are made on other nodes.
func (s *Service) Worker() worker.Worker {
	return worker.Worker{Name: "follow definitions", Step: func(ctx context.Context) time.Duration {
		_ = s.Follow(ctx) // the dispatcher's poll reports a database that fails
		return followInterval
	}}
}

// Follow brings this node's targets and sinks up to date.
func (s *Service) Follow(ctx context.Context) error {
	if !s.Env.Receive(ctx, s.following) {
		return ctx.Err()
	}
	defer s.following.Put(1)
	var changed []store.Definition
	var latest int64
	var lineage store.Lineage
	var restored bool
	err := s.Runner.Read(ctx, "", func(tx *store.Tx) error {
		latest, lineage = tx.Definitions().Latest(), tx.Lineage
		restored = latest < s.latest || lineage != s.lineage
		if restored {
			changed = tx.Definitions().Since(0)
		} else if latest > s.latest {
			changed = tx.Definitions().Since(s.latest)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if restored {
		changed = append(changed, s.lost(changed)...)
	}
	for _, d := range changed {
		s.apply(d)
	}
	s.latest, s.lineage = latest, lineage
	return nil
}

// lost returns, as deleted, those in use that are not among all the stored ones.
func (s *Service) lost(all []store.Definition) (lost []store.Definition) {
	stored := make(map[definitionID]bool, len(all))
	for _, d := range all {
		stored[definitionID{d.Kind, d.Name}] = true
	}
	for id := range s.applied {
		if !stored[id] {
			lost = append(lost, store.Definition{Kind: id.kind, Name: id.name})
		}
	}
	return lost
}

// apply takes settings that cannot be read for none, so that their series show as having no node.
func (s *Service) apply(d store.Definition) {
	id := definitionID{d.Kind, d.Name}
	if s.applied[id] == d.Version {
		return
	}
	s.applied[id] = d.Version
	if !d.Exists() {
		delete(s.applied, id)
	}
	apply := s.applyTarget
	if d.Kind == store.SinkDefinition {
		apply = s.applySink
	}
	if err := cmp.Or(apply(d), d.Damage); err != nil {
		s.Log.Error("stored settings are not used", "kind", d.Kind, "name", d.Name, "error", err)
	}
}
