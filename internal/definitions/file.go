package definitions

import (
	"context"
	"reflect"

	"github.com/gapless/gapless/internal/events"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/target/targets"
)

func (s *Service) fileTargets() map[string]targets.Settings {
	if inFile := s.inFile.Load(); inFile != nil {
		return *inFile
	}
	return nil
}

// HasFileTarget reports whether this node's file has one.
func (s *Service) HasFileTarget(name string) bool {
	_, found := s.fileTargets()[name]
	return found
}

// UseFile takes the targets and sinks of a reloaded file. Where one has left it, the next Follow uses a stored one of that name.
func (s *Service) UseFile(ctx context.Context, fileTargets map[string]targets.Settings, sinks []events.Settings) {
	s.Env.Receive(context.WithoutCancel(ctx), s.following)
	defer s.following.Put(1)
	for kind, removed := range map[store.DefinitionKind][]string{
		store.TargetDefinition: s.useFileTargets(fileTargets), store.SinkDefinition: s.Events.UseFile(sinks),
	} {
		for _, name := range removed {
			delete(s.applied, definitionID{kind, name})
			s.latest = 0
		}
	}
}

// useFileTargets leaves an unchanged one alone, so that it keeps its session.
func (s *Service) useFileTargets(next map[string]targets.Settings) (removed []string) {
	before := s.fileTargets()
	for name, settings := range next {
		if !reflect.DeepEqual(before[name], settings) {
			s.useTarget(name, 0, settings, s.Network)
		}
	}
	s.inFile.Store(&next)
	for name := range before {
		if !s.HasFileTarget(name) {
			s.Targets.Remove(name)
			removed = append(removed, name)
		}
	}
	return removed
}
