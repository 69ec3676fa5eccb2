// Package reconcile compares a halted series with its target, mends it and resumes it.
package reconcile

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/gapless/gapless/internal/archive"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/inbox"
	"github.com/gapless/gapless/internal/outbound"
	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/txn"
	"github.com/gapless/gapless/internal/worker"
)

const (
	// lease is how soon another node takes over from one that died while reconciling.
	lease = 5 * time.Second
	// maxRuns bounds a node's runs that are getting on. After a restore, thousands of series take turns.
	maxRuns   = 16
	maxWindow = 100_000
	// maxHoles bounds how far one finding may move a counter, which a mistyped number would otherwise do for hours.
	maxHoles = 1_000_000
	// pageSize bounds how long one transaction holds the series' locks.
	pageSize = 1024
)

const (
	giveLastNumbers  = "give last_numbers (--last NUMBER), or an empty list (--last none) if no counter has used more numbers than the database shows"
	needsLastNumbers = "the target has no lookup by number, so reconcile needs the last number used in each counter: " + giveLastNumbers
)

// Service is safe for concurrent use.
type Service struct {
	runner  *txn.Runner
	targets *outbound.Targets
	inbox   *inbox.Service
	archive *archive.Service
	env     worker.Env
	log     *slog.Logger

	turns, renewals *worker.PerSeries

	mu   sync.Mutex
	runs map[string]*run
}

// New returns the service that reconciles series.
func New(runner *txn.Runner, targets *outbound.Targets, inbox *inbox.Service, archive *archive.Service, env worker.Env, log *slog.Logger) *Service {
	s := &Service{runner: runner, targets: targets, inbox: inbox, archive: archive, env: env, log: log, runs: map[string]*run{}}
	s.turns = worker.NewPerSeries(env, log, s.turn)
	s.renewals = worker.NewPerSeries(env, log, s.renew)
	return s
}

// Workers take a run one transaction or one round of lookups further, and renew its lease.
func (s *Service) Workers() []worker.Worker {
	return []worker.Worker{s.turns.Worker("reconcile"), s.renewals.Worker("renew reconcile")}
}

// Close abandons the runs, once the workers have stopped. Another node takes them over.
func (s *Service) Close() {
	for _, r := range s.runs {
		r.stop()
	}
	clear(s.runs)
}

// Request halts a series if need be, and has some node compare it with its target and then resume it.
func (s *Service) Request(ctx context.Context, seriesName string, request series.ReconcileRequest) error {
	switch {
	case request.Window < 0 || request.Window > maxWindow:
		return fault.New(fault.Invalid, "window is %d; use 1 to %d", request.Window, maxWindow)
	case request.Since != "" && (!series.ValidDate(request.Since) || request.Since < "2000"):
		return fault.New(fault.Invalid, "since must be a date written YYYY-MM-DD, from the year 2000 on")
	}
	_, err := s.runner.Change(ctx, seriesName, store.WholeSeries, func(tx *store.Tx, change *protocol.Change) error {
		if err := change.Situation().RequireOpen(); err != nil && !change.Series.State.NeedsReconcile() {
			return err
		}
		change.RequestReconcile(request, tx.Catalog().Reconciliation())
		return checkLastNumbers(tx, request.LastNumbers)
	})
	return err
}

func checkLastNumbers(tx *store.Tx, numbers []string) error {
	rules, today := tx.Series.Rules, tx.Series.Today(tx.Now)
	if numbers == nil && rules.Local() {
		return fault.New(fault.Invalid, needsLastNumbers)
	}
	for _, number := range numbers {
		slot, printable := rules.Parse(number, today)
		if !printable || slot.Ordinal > rules.Limit() || slot.Date > today {
			return fault.New(fault.Invalid, "last_numbers: series %s cannot have given %.200q; its numbers look like %s", rules.Name, number, rules.Example(tx.Now))
		}
		switch last := tx.Numbers().Counter(slot.CounterID).Last; {
		case rules.Local() && slot.Ordinal < last:
			return fault.New(fault.Invalid, "last_numbers: %s cannot be the last, since the database has %s at %d", number, slot.CounterID, last)
		case slot.Ordinal-last > maxHoles:
			return fault.New(fault.Invalid, "last_numbers: %s is more than %d beyond %s; reconcile in steps if that is right", number, maxHoles, slot.CounterID)
		}
	}
	return nil
}

// Found takes a result of the poll.
func (s *Service) Found(work *store.Work) {
	t := s.targets.Get(work.Target)
	if !work.Reconcile || t == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.runs[work.Series] != nil || !s.hasRoom() {
		return
	}
	s.runs[work.Series] = &run{
		runner: s.runner, inbox: s.inbox, archive: s.archive, targets: s.targets, target: t, random: s.env.Random, log: s.log,
		name: work.Series, id: 1 + s.env.Random.Int64N(1<<52), conflicts: map[int64]bool{},
	}
	s.turns.Add(work.Series)
	s.renewals.Add(work.Series)
}

// hasRoom does not count a run whose lookups fail, which may last for ever.
func (s *Service) hasRoom() bool {
	gettingOn := 0
	for _, r := range s.runs {
		if r.obstacle.Load() == nil {
			gettingOn++
		}
	}
	return gettingOn < maxRuns
}

func (s *Service) runOf(seriesName string) *run {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.runs[seriesName]
}

func (s *Service) turn(ctx context.Context, seriesName string) time.Duration {
	r := s.runOf(seriesName)
	if r == nil {
		return worker.Idle
	}
	if wait, more := r.step(ctx); more {
		return wait
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.runs, seriesName)
	return worker.Idle
}

func (s *Service) renew(ctx context.Context, seriesName string) time.Duration {
	r := s.runOf(seriesName)
	if r == nil {
		return worker.Idle
	}
	if r.claimed.Load() && errors.Is(r.write(ctx, nil), errSuperseded) {
		r.superseded.Store(true)
		s.turns.Hurry(seriesName)
	}
	return lease / 4
}
