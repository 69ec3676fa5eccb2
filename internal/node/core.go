package node

import (
	"slices"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/api"
	"github.com/gapless/gapless/internal/archive"
	"github.com/gapless/gapless/internal/audit"
	"github.com/gapless/gapless/internal/catalog"
	"github.com/gapless/gapless/internal/config"
	"github.com/gapless/gapless/internal/conform"
	"github.com/gapless/gapless/internal/definitions"
	"github.com/gapless/gapless/internal/dispatch"
	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/events"
	"github.com/gapless/gapless/internal/importer"
	"github.com/gapless/gapless/internal/inbox"
	"github.com/gapless/gapless/internal/intake"
	"github.com/gapless/gapless/internal/outbound"
	"github.com/gapless/gapless/internal/prepare"
	"github.com/gapless/gapless/internal/query"
	"github.com/gapless/gapless/internal/reconcile"
	"github.com/gapless/gapless/internal/repair"
	"github.com/gapless/gapless/internal/retention"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/tracking"
	"github.com/gapless/gapless/internal/txn"
	"github.com/gapless/gapless/internal/worker"
)

// core is the jobs that issue documents, as far as a node uses them beside the API.
type core struct {
	targets    *outbound.Targets
	runner     *txn.Runner
	ruleSets   *intake.RuleSets
	dispatcher *dispatch.Dispatcher
	retainer   *retention.Service
	// workers are all but the dispatcher's recorder.
	workers []worker.Worker
}

// newCore connects the jobs, and adds those that the API calls to its services.
func newCore(c *config.Config, s *store.Store, machine *Machine, sinks *events.Service, services *api.Services) *core {
	env, log := machine.Env, services.Log
	targets := outbound.NewTargets(s, env, log)
	runner := txn.New(txn.Options{Store: s, Targets: targets, Env: env, Log: log, LosslessFailover: c.LosslessFailover})
	waiters := query.NewWaiters(runner)
	identifier := document.Identifier{Installation: s.Installation, Keyring: s.Keyring, MaxPayloadBytes: c.MaxPayloadBytes}
	ruleSets := intake.NewRuleSets(c.CompiledRuleSets, env.Now)
	checker := intake.NewChecker(identifier, targets, func(sealed string) ([]byte, error) { return client.OpenField(c.Keys, sealed) }, ruleSets, log)
	preparer := prepare.New(s, runner, targets, checker, env, log)
	retainer := &retention.Service{Runner: runner, Identifier: identifier, Env: env, Log: log}

	services.Archive = &archive.Service{Store: s, Runner: runner, Objects: c.ArchiveObjects, Env: env, Log: log}
	runner.Observe(services.Archive.Observe)
	services.Intake = intake.New(runner, checker, env, services.Metrics)
	services.Repair = &repair.Service{Runner: runner, Identifier: identifier, Checker: checker, Preparer: preparer, Log: log}
	services.Inbox = &inbox.Service{Store: s, Runner: runner, Intake: services.Intake, Repair: services.Repair, Log: log}
	services.Reconcile = reconcile.New(runner, targets, services.Inbox, services.Archive, env, log)
	services.Importer = &importer.Service{Runner: runner, Identifier: identifier}
	services.Definitions = definitions.New(definitions.Options{
		Store: s, Runner: runner, Targets: targets, Events: sinks, FileTargets: c.Targets, Network: machine.Network, PublicNetwork: machine.PublicNetwork,
		HasBroker: c.RabbitMQ.URL != "", Env: env, Log: log,
	})
	services.Catalog = catalog.New(catalog.Options{
		Store: s, Runner: runner, Targets: targets, Retention: retainer, Env: env, Log: log,
		HasRuleSet: ruleSets.Has, Follow: services.Definitions.Follow, IsInFile: services.Definitions.HasFileTarget,
	})
	services.Audit = &audit.Service{Runner: runner, Targets: targets, Archive: services.Archive, Identifier: identifier, Env: env}

	services.Conform = &conform.Service{Runner: runner, Targets: targets, Checker: checker, Preparer: preparer}
	dispatcher := dispatch.New(dispatch.Options{
		Store: s, Runner: runner, Targets: targets, Env: env, Start: machine.StartCall, Metrics: services.Metrics, Tracer: services.Tracer, Log: log,
		Found: func(work *store.Work) {
			preparer.Found(work)
			services.Reconcile.Found(work)
			services.Catalog.Found(work)
		},
	})
	services.Query = &query.Service{
		Runner: runner, Targets: targets, Dispatcher: dispatcher, Identifier: identifier, Checker: checker, Preparer: preparer, Waiters: waiters,
	}
	// Last, since whoever waits for a commit should not wait for its log lines.
	runner.Observe(txn.Reporter{Metrics: services.Metrics, Log: log}.Observe)

	return &core{targets: targets, runner: runner, ruleSets: ruleSets, dispatcher: dispatcher, retainer: retainer, workers: slices.Concat(
		dispatcher.Workers(), services.Reconcile.Workers(), tracking.New(runner, targets, dispatcher, env, log).Workers(),
		[]worker.Worker{preparer.Worker(), retainer.Worker(), services.Inbox.Worker(), services.Definitions.Worker(), services.Catalog.Worker(), services.Archive.Worker()},
	)}
}
