package behaviour_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the property test's first seed")
	seedCount = flag.Uint64("seeds", 3, "how many seeds the property test runs")
)

// The seed fixes the settings, the steps and the odds of each fault. How they interleave is up to the scheduler.
func TestGuaranteesHoldUnderRandomUse(t *testing.T) {
	t.Parallel()
	for seed := *firstSeed; seed < *firstSeed+*seedCount; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			onBoth(t, func(t *testing.T, w *world) {
				s := newSimulation(w, seed)
				for range 300 {
					s.step()
				}
				s.heal()
				if err := s.evidence().check(); err != nil {
					t.Fatal(err)
				}
				w.audit()
				w.agreesWithTarget()
			})
		})
	}
}

type simulation struct {
	*world
	random *rand.Rand
	second *node
	began  time.Time
	// withPortal lets outsiders take numbers, which is the only excuse for a halt.
	withPortal bool
	ordered    bool
	submitted  []client.Submission
	answers    []client.Document
	// cancelled holds the keys whose last successful action was a cancel.
	cancelled map[string]bool
	// smallSteps is how far the clock has jumped with calls under way.
	smallSteps time.Duration

	mu        sync.Mutex
	faults    *rand.Rand
	inTransit []Record
}

func newSimulation(w *world, seed uint64) *simulation {
	s := &simulation{
		world: w, random: rand.New(rand.NewPCG(seed, 1)), faults: rand.New(rand.NewPCG(seed, 2)),
		withPortal: seed%4 == 0, ordered: seed%3 == 0, cancelled: map[string]bool{},
	}
	w.setClock("2026-12-29T09:00:00Z")
	w.policy.Settle, w.policy.Retry.Attempts, s.began = 12*time.Hour, 3, w.now()
	settings := turkish([]string{"AAA", "BBB"}[:1+s.random.IntN(2)]...)
	settings.BackdateDays, settings.Ordered, settings.OnReject = 3, s.ordered, []string{"hold", "reuse"}[seed%2]
	w.start(settings)
	s.second = w.addNode()
	w.target.Script(s.misbehave)
	return s
}

func (s *simulation) misbehave(call Call) *Reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch odds := s.faults.IntN(100); {
	case odds < 8:
		return status(500)
	case odds < 12:
		return status(429)
	case call.Kind != Send:
		return nil
	case odds < 20:
		s.inTransit = append(s.inTransit, call.Record)
		return cutConnection()
	case odds < 28:
		s.target.Behave(call)
		return cutConnection()
	case odds < 40:
		return rejection()
	case odds < 43:
		return s.target.Store(call.Record, "rejected")
	case odds < 50:
		return s.target.Store(call.Record, "pending")
	}
	return nil
}

func (s *simulation) step() {
	via := []*node{s.node, s.second}[s.random.IntN(2)]
	switch odds := s.random.IntN(100); {
	case odds < 40 || len(s.submitted) == 0:
		s.submitVia(via, s.newSubmission())
	case odds < 48:
		s.submitVia(via, s.submitted[s.random.IntN(len(s.submitted))])
	case odds < 84:
		s.act(via)
	case odds < 88:
		s.deliverLate()
	case odds < 92:
		s.giveVerdicts()
	case odds < 95 && s.smallSteps < s.policy.Settle/2:
		s.smallSteps += s.policy.Timeout
		s.passDeadlines()
	case odds < 97:
		s.skipHours()
	case s.withPortal:
		s.usePortal()
	}
}

func (s *simulation) today() time.Time { return s.now().Add(3 * time.Hour).UTC() }

func (s *simulation) newSubmission() client.Submission {
	submission := order(fmt.Sprint("k", s.random.Uint32()))
	submission.Priority = []client.Priority{client.Interactive, client.Normal, client.Bulk}[s.random.IntN(3)]
	submission.Prefix = []string{"", "", "", "AAA"}[s.random.IntN(4)]
	if back := s.random.IntN(8); back < 4 {
		submission.IssueDate = s.today().AddDate(0, 0, -back).Format(time.DateOnly)
	}
	return submission
}

func (s *simulation) submitVia(via *node, submission client.Submission) {
	d, created, err := via.Submit(s.ctx, inv, submission, time.Duration(s.random.IntN(10))*time.Millisecond)
	if s.observe(d, err); created {
		s.submitted = append(s.submitted, submission)
	}
}

// observe keeps an answer, and lets a refusal pass.
func (s *simulation) observe(d *client.Document, err error) bool {
	if problem, ok := errors.AsType[*client.Problem](err); ok && problem.Status < 500 && problem.Code != client.CodeKeyTaken {
		return false
	}
	Check(s.t, err)
	if d != nil {
		s.answers = append(s.answers, *d)
	}
	return true
}

// act mostly picks a held document, since any other refuses nearly everything.
func (s *simulation) act(via *node) {
	key, pick := s.submitted[len(s.submitted)-1-s.random.IntN(min(len(s.submitted), 10))].Key, s.random.IntN(1000)
	if held := Must(via.List(s.ctx, inv, client.ListOptions{Status: client.Held}))(s.t).Documents; len(held) > 0 && pick%4 > 0 {
		key = held[pick/4%len(held)].Key
	}
	switch s.random.IntN(8) {
	case 0:
		if s.observe(via.Cancel(s.ctx, inv, key, client.Cancellation{})) {
			s.cancelled[key] = true
		}
	case 1, 2:
		if s.observe(via.Amend(s.ctx, inv, key, client.Amendment{Payload: fmt.Appendf(nil, `{"revision":%d}`, s.random.Uint32())})) {
			delete(s.cancelled, key)
		}
	case 3:
		s.observe(via.Void(s.ctx, inv, key, client.Voiding{Reason: "r"}))
	case 4:
		s.observe(via.Release(s.ctx, inv, key, "r"))
	case 5:
		s.observe(via.Retry(s.ctx, inv, key, ""))
	case 6:
		s.observe(via.Revoke(s.ctx, inv, key, "r"))
	default:
		released := slices.DeleteFunc(s.entries(), func(e client.Entry) bool { return e.Kind != "released" })
		if len(released) > 0 {
			s.observe(nil, errOf(via.VoidNumber(s.ctx, inv, released[pick%len(released)].Number, "r")))
		}
	}
}

func (s *simulation) deliverLate() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, record := range s.inTransit {
		s.target.Store(record, "accepted")
	}
	s.inTransit = nil
}

func (s *simulation) giveVerdicts() {
	for _, record := range s.target.Ledger() {
		if record.Status == "pending" {
			s.target.Decide(record.UUID, []string{"accepted", "accepted", "rejected"}[record.UUID[0]%3])
		}
	}
}

// skipHours keeps the one timing assumption: whatever was on its way lands before settle has passed.
func (s *simulation) skipHours() {
	if s.series().State == client.Halted {
		if !s.withPortal {
			s.t.Fatalf("halted for no reason: %s", *s.series().Reason)
		}
		Must(s.Reconcile(s.ctx, inv, client.ReconcileRequest{Window: 8}))(s.t)
	}
	s.second.stop()
	s.stop()
	s.deliverLate()
	s.settle()
	s.restart()
	s.second, s.smallSteps = s.addNode(), 0
}

func (s *simulation) usePortal() {
	if counters := s.series().Counters; len(counters) > 0 {
		last := counters[len(counters)-1]
		number := fmt.Sprintf("%s%s%09d", last.Prefix, last.Period, last.Last+1+int64(s.random.IntN(2)))
		s.target.Store(Record{UUID: fmt.Sprintf("%s%012x", foreignUUID[:24], s.random.Uint32()), Number: number}, "accepted")
	}
}

// heal ends the faults.
func (s *simulation) heal() {
	s.target.Script(nil)
	s.skipHours()
	if s.withPortal {
		Must(s.Reconcile(s.ctx, inv, client.ReconcileRequest{Window: 8}))(s.t)
		s.skipHours()
		s.awaitReconciled()
	}
}

// atRest lets a document wait behind a held one in an ordered series, and for nothing else.
func (s *simulation) atRest(documents []client.Document) bool {
	held := slices.ContainsFunc(documents, func(d client.Document) bool { return d.Status == client.Held })
	return !slices.ContainsFunc(documents, func(d client.Document) bool {
		if d.Status == client.Queued {
			return !held || !s.ordered || !strings.Contains(d.BlockedBy, "still open") && !strings.Contains(d.BlockedBy, "numbered first")
		}
		return slices.Contains([]client.Status{client.Sending, client.Uncertain, client.Pending, client.Revoking}, d.Status)
	})
}

// evidence is gathered until it is all of one moment, since a held document may still be looked up and move on.
func (s *simulation) evidence() (e evidence) {
	Eventually(s.t, "everything has come to rest", func() bool {
		s.giveVerdicts()
		s.advance(time.Second)
		e = evidence{answers: s.answers, cancelled: s.cancelled, began: s.began, payloads: map[string]string{}, documents: s.documents()}
		if !s.atRest(e.documents) {
			return false
		}
		e.entries, e.ledger, e.sends, e.ended = s.entries(), s.target.Ledger(), s.target.Calls(Send), s.now()
		for _, d := range e.documents {
			e.payloads[d.Key] = string(Must(s.Payload(s.ctx, inv, d.Key))(s.t))
		}
		// A held document whose send has landed is about to be adopted, which is not rest yet.
		adopting := slices.ContainsFunc(e.documents, func(d client.Document) bool {
			return d.Status == client.Held && slices.ContainsFunc(e.ledger, func(r Record) bool { return r.UUID == d.UUID && r.Status != "rejected" })
		})
		return !adopting && slices.EqualFunc(e.documents, s.documents(), func(a, b client.Document) bool { return a.Version == b.Version })
	})
	Equal(s.t, "state", s.series().State, client.Active)
	return e
}
