// Package tracking follows issued documents from their integrator to the authority and the buyer.
package tracking

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/gapless/gapless/internal/dispatch"
	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/outbound"
	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/txn"
	"github.com/gapless/gapless/internal/worker"
)

const pageSize = 64

// Service is safe for concurrent use.
type Service struct {
	runner     *txn.Runner
	targets    *outbound.Targets
	dispatcher *dispatch.Dispatcher
	turns      *worker.PerSeries
	log        *slog.Logger
}

// New returns the service that follows deliveries.
func New(runner *txn.Runner, targets *outbound.Targets, dispatcher *dispatch.Dispatcher, env worker.Env, log *slog.Logger) *Service {
	s := &Service{runner: runner, targets: targets, dispatcher: dispatcher, log: log}
	s.turns = worker.NewPerSeries(env, log, s.turn)
	return s
}

// Workers find the series with due deliveries, and track a page of one at each step.
func (s *Service) Workers() []worker.Worker {
	return []worker.Worker{{Name: "find deliveries", Step: s.find}, s.turns.Worker("track")}
}

func (s *Service) find(ctx context.Context) time.Duration {
	shortest := s.targets.ShortestPoll()
	if shortest == 0 {
		return time.Second
	}
	// The dispatcher's poll reports a database that fails.
	names, _ := txn.Get(ctx, s.runner, "", func(tx *store.Tx) []string { return tx.Catalog().WithDueTracking() })
	for _, name := range names {
		s.turns.Add(name)
	}
	return min(shortest, time.Second)
}

func (s *Service) turn(ctx context.Context, seriesName string) time.Duration {
	answered, err := s.track(ctx, seriesName)
	if err != nil && ctx.Err() == nil {
		s.log.Warn("deliveries were not tracked", "series", seriesName, "error", err)
	}
	if err == nil && answered > pageSize/2 {
		return 0
	}
	return worker.Idle
}

func (s *Service) track(ctx context.Context, seriesName string) (answered int, err error) {
	stored, err := txn.Get(ctx, s.runner, seriesName, func(tx *store.Tx) *store.Series { return tx.Series })
	if err != nil {
		return 0, err
	}
	// A series that has moved away from an integrator may still have deliveries there.
	if t := s.targets.Get(stored.Target); t == nil || t.Integrator == nil && len(stored.Former) == 0 || s.dispatcher.CallsFail(stored.Rules) {
		return 0, nil
	}
	var ids []int64
	var tracked []*document.Document
	booking, err := s.runner.Change(ctx, seriesName, store.Chain, func(tx *store.Tx, change *protocol.Change) error {
		ids = nil
		for _, due := range tx.Deliveries().Due(pageSize) {
			change.BookNextTracking(due)
			ids = append(ids, due.DocumentID)
		}
		tracked = tx.Documents().ByIDs(ids)
		return nil
	})
	if err != nil || len(tracked) == 0 {
		return 0, err
	}
	news := s.ask(ctx, booking, tracked)
	_, err = s.runner.Change(ctx, seriesName, store.Chain, func(tx *store.Tx, change *protocol.Change) error {
		notes := tx.Documents().Notes(ids...)
		for _, d := range tx.Documents().ByIDs(ids) {
			// No answer is no change, and so ends with a person too if it lasts.
			change.Deliver(d, notes[d.ID], cmp.Or(news[d.ID], d.Delivery))
		}
		return nil
	})
	return len(news), err
}

// group is the documents that one call can ask about.
type group struct {
	target string
	kind   series.Kind
}

func (g group) compare(other group) int {
	return cmp.Or(cmp.Compare(g.target, other.target), cmp.Compare(g.kind, other.kind))
}

// ask returns, by id, the deliveries that the integrator has told.
func (s *Service) ask(ctx context.Context, booking *protocol.Change, tracked []*document.Document) map[int64]target.Delivery {
	rules := booking.Rules
	deliveries := make([]target.Delivery, len(tracked))
	answers := make([]target.Answer, len(tracked))
	groups := map[group][]int{}
	for i, d := range tracked {
		name := booking.Series.TargetAt(d.TargetIndex, rules)
		g := group{name, d.KindIn(rules)}
		groups[g] = append(groups[g], i)
		answers[i] = target.Answer{Outcome: target.NoAnswer, Detail: "this node has no integrator named " + name}
	}
	for _, g := range slices.SortedFunc(maps.Keys(groups), group.compare) {
		t, places := s.targets.Get(g.target), groups[g]
		if t == nil || t.Integrator == nil {
			continue
		}
		uuids := make([]string, len(places))
		for j, i := range places {
			uuids[j] = tracked[i].UUID
		}
		told, batch := t.TrackAll(ctx, g.kind, uuids)
		t.InParallel(len(places), func(j int) {
			i := places[j]
			if delivery, known := told[uuids[j]]; known {
				deliveries[i], answers[i] = delivery, batch
			} else {
				deliveries[i], answers[i] = t.Track(ctx, tracked[i].Query(rules))
			}
		})
	}
	news := map[int64]target.Delivery{}
	for i, d := range tracked {
		if answers[i].Outcome == target.Stored {
			news[d.ID] = deliveries[i]
		} else if ctx.Err() == nil {
			s.log.Warn("a delivery could not be tracked", "series", rules.Name, "uuid", d.UUID, "number", d.Number,
				"outcome", answers[i].Outcome, "error", answers[i].Detail)
		}
	}
	return news
}
