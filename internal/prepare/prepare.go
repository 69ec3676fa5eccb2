// Package prepare decides the kind of queued documents whose recipient an integrator must look up, and freezes their
// content. It works outside any transaction.
package prepare

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/format"
	"github.com/gapless/gapless/internal/intake"
	"github.com/gapless/gapless/internal/outbound"
	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/txn"
	"github.com/gapless/gapless/internal/worker"
)

// pageSize is small, since a click waits for the page that is under way.
const pageSize = 64

// Service is safe for concurrent use.
type Service struct {
	store      *store.Store
	runner     *txn.Runner
	targets    *outbound.Targets
	checker    *intake.Checker
	recipients *recipients
	turns      *worker.PerSeries
	env        worker.Env
	log        *slog.Logger
}

// New returns the service that prepares documents.
func New(s *store.Store, runner *txn.Runner, targets *outbound.Targets, checker *intake.Checker, env worker.Env, log *slog.Logger) *Service {
	service := &Service{store: s, runner: runner, targets: targets, checker: checker, recipients: newRecipients(env.Now), env: env, log: log}
	service.turns = worker.NewPerSeries(env, log, service.turn)
	runner.Observe(service.observe)
	return service
}

// Worker prepares a page of one series at each step.
func (s *Service) Worker() worker.Worker { return s.turns.Worker("prepare") }

// Found takes a result of the poll.
func (s *Service) Found(work *store.Work) {
	if work.Unprepared && work.State == series.Active && !work.Moving && s.targets.Get(work.Target) != nil {
		s.turns.Add(work.Series)
	}
}

func (s *Service) observe(change *protocol.Change) {
	directory, listed := change.Rules.PayloadFormat.(format.Directory)
	if !listed {
		return
	}
	for _, d := range change.Documents {
		switch {
		case d.Status == document.Queued && d.Unprepared() && d.Due.IsZero():
			s.turns.Hurry(change.Rules.Name)
		case d.Cause == document.Rejected && d.Summary != nil:
			// The buyer's registration may have changed.
			s.recipients.forget(change.Rules.Target, format.Recipient{TaxID: d.Summary.BuyerTaxID, Kind: directory.Seller().Kind})
		}
	}
}

func (s *Service) turn(ctx context.Context, seriesName string) time.Duration {
	var rules *series.Rules
	var t *outbound.Target
	var page []*document.Document
	err := s.runner.Read(ctx, seriesName, func(tx *store.Tx) error {
		rules = tx.Series.Rules
		t = s.targets.Get(rules.Target)
		if tx.Series.CanNumber() && t != nil {
			page = firstOfEachPriority(tx.Queue().Unprepared(pageSize))
		}
		return nil
	})
	decided := 0
	if err == nil && len(page) > 0 {
		decided, err = s.prepare(ctx, t, rules, page)
	}
	switch {
	case err != nil && ctx.Err() == nil:
		s.log.Warn("no documents were prepared", "series", seriesName, "error", err)
		return txn.OutageWait
	case decided > 0:
		return 0
	case len(page) >= pageSize:
		// An outage, in which going through the whole backlog would only pester the integrator.
		return t.Policy.Backoff(s.recipients.failedRounds(seriesName), s.env.Random)
	}
	return worker.Idle
}

func firstOfEachPriority(waiting []*document.Document) []*document.Document {
	taken := map[document.Priority]int{}
	return slices.DeleteFunc(waiting, func(d *document.Document) bool {
		taken[d.Priority]++
		return taken[d.Priority] > pageSize
	})
}

// verdict is on one revision: its kind and form, or a refusal, or why there is none yet.
type verdict struct {
	revision   int
	kind       series.Kind
	form       document.Form
	refusal    error
	unanswered string
}

// prepare returns how many documents need it no more.
func (s *Service) prepare(ctx context.Context, t *outbound.Target, rules *series.Rules, page []*document.Document) (decided int, err error) {
	verdicts, err := s.judge(ctx, t, rules, page)
	if err != nil {
		return 0, err
	}
	_, err = s.runner.Change(ctx, rules.Name, store.Numbering, func(tx *store.Tx, change *protocol.Change) error {
		decided = 0
		for _, d := range tx.Documents().ByIDs(slices.Sorted(maps.Keys(verdicts))) {
			v := verdicts[d.ID]
			movedOn := d.Status != document.Queued || !d.Unprepared() || d.Revision != v.revision
			switch {
			case movedOn || change.Series.State.NeedsReconcile():
			case v.unanswered != "":
				change.Postpone(d, v.unanswered)
				continue
			case v.refusal != nil:
				change.Fail(d, v.refusal.Error())
			default:
				change.Prepare(d, v.kind, v.form)
			}
			decided++
		}
		return nil
	})
	return decided, err
}

func (s *Service) judge(ctx context.Context, t *outbound.Target, rules *series.Rules, page []*document.Document) (map[int64]*verdict, error) {
	verdicts := make(map[int64]*verdict, len(page))
	parsed := make([]format.Payload, len(page))
	var wanted []format.Recipient
	for i, d := range page {
		payload, err := s.payloadOf(ctx, rules.Name, d)
		if err != nil {
			return nil, err
		}
		v := &verdict{revision: d.Revision}
		verdicts[d.ID] = v
		parsed[i], v.refusal = format.Of(rules).Parse(payload)
		if v.refusal != nil {
			continue
		}
		if recipient, needed := parsed[i].Recipient(); needed && t.Integrator != nil {
			wanted = append(wanted, recipient)
			if d.Revision > 1 {
				s.recipients.forget(t.Name, recipient) // a stale answer may be why it was amended
			}
		}
	}
	answers := s.recipients.lookUp(ctx, t, rules.Name, wanted)
	for i, d := range page {
		v := verdicts[d.ID]
		if v.refusal != nil {
			continue
		}
		recipient, _ := parsed[i].Recipient()
		v.unanswered = answers[recipient].failure
		if v.unanswered == "" {
			v.kind, v.form, v.refusal = parsed[i].Prepare(d.UUID, answers[recipient].registration)
		}
		// Intake could only tell that it passes as one of its kinds.
		if v.unanswered == "" && v.refusal == nil && len(parsed[i].Kinds()) > 1 {
			v.refusal = s.checker.RuleSets.Apply(ctx, rules, series.NumberRequest{Date: d.Request.Date, Kind: v.kind}, v.form.Frozen).PlainRefusal
		}
		if v.refusal != nil && fault.CodeOf(v.refusal) == fault.Unavailable {
			v.unanswered = v.refusal.Error()
		}
	}
	return verdicts, ctx.Err()
}

func (s *Service) payloadOf(ctx context.Context, seriesName string, d *document.Document) (payload []byte, err error) {
	content, loaded := s.store.LoadedContent(seriesName, d)
	if !loaded {
		err = s.runner.Read(ctx, seriesName, func(tx *store.Tx) (err error) {
			content, err = tx.Documents().Content(d)
			return err
		})
	}
	return content.Payload, err
}

// Now completes content that cannot wait in the queue, such as a numbered document's. A stale registration may be why that
// was rejected, so it passes over the cache. It fails only if the recipient cannot be looked up, and otherwise sets the refusal.
func (s *Service) Now(ctx context.Context, c *intake.Checked) error {
	if c.Request.Kind != series.Undecided || c.Refusal != nil {
		return nil //nolint:nilerr // the refusal stays in c
	}
	t, err := s.targets.Of(c.Rules)
	if err != nil {
		return fault.New(fault.Unavailable, "the recipient cannot be checked here: %v", err)
	}
	recipient, _ := c.Parsed.Recipient()
	s.recipients.forget(t.Name, recipient)
	answer := s.recipients.lookUp(ctx, t, c.Rules.Name, []format.Recipient{recipient})[recipient]
	if answer.failure != "" {
		return fault.New(fault.Unavailable, "the recipient cannot be checked now: %s", answer.failure)
	}
	c.Refusal = c.Prepare(answer.registration)
	if c.Refusal == nil && len(c.Parsed.Kinds()) > 1 {
		s.checker.ApplyRules(ctx, c)
	}
	return nil
}

// Registration is what the authority's list says of a tax id, and the kind of document that follows from that.
type Registration struct {
	Aliases []string
	Kind    series.Kind
}

// Check makes the recipient check by itself. It shares the cache with the documents.
func (s *Service) Check(ctx context.Context, rules *series.Rules, taxID string) (Registration, error) {
	directory, listed := rules.PayloadFormat.(format.Directory)
	t := s.targets.Get(rules.Target)
	if !listed || t == nil || t.Integrator == nil {
		return Registration{}, fault.New(fault.NotFound, "series %s has no recipient check; that needs a ubl-tr series whose target is an integrator", rules.Name)
	}
	recipient, listable, err := directory.Recipient(taxID)
	if err != nil || !listable {
		return Registration{Kind: directory.KindFor(false)}, err
	}
	answer := s.recipients.lookUp(ctx, t, rules.Name, []format.Recipient{recipient})[recipient]
	if answer.failure != "" {
		return Registration{}, fault.New(fault.Unavailable, "the recipient cannot be checked now: %s", answer.failure)
	}
	aliases := answer.registration.Aliases
	return Registration{Aliases: aliases, Kind: directory.KindFor(len(aliases) > 0)}, nil
}
