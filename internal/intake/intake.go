// Package intake checks submissions and stores them. Concurrent ones share a commit, whichever series they are for.
package intake

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/gapless/gapless/internal/batch"
	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/telemetry"
	"github.com/gapless/gapless/internal/txn"
	"github.com/gapless/gapless/internal/worker"
)

const (
	// Requests share a commit up to these sizes.
	maxCommitDocuments = 1000
	maxCommitBytes     = 16 << 20
	// A larger request would keep other series waiting, and is worth a commit of its own.
	maxSharedDocuments = 100
	maxSharedBytes     = 512 << 10
	// Beyond this many bytes waiting for a commit, the node is overloaded.
	maxWaitingBytes = 128 << 20
	// What a submission takes in memory besides its payload, roughly.
	submissionOverhead = 2 << 10
	// A series counts as active for this long after a small request, and large ones then leave it room.
	activeFor = time.Second
	// maxRest keeps a commit that has waited for a lock from being followed by as long a rest.
	maxRest = 200 * time.Millisecond

	// shared names the queue of all series. One with a large request, or whose rows are locked, has a queue of its own.
	shared = ""
)

// Receipt is the answer to one submission.
type Receipt struct {
	// View is the new document, the repeated one, or with key_taken the winner. It is nil for other errors.
	*protocol.View
	Created bool
	Err     error
}

// Request is submissions to one series, in order. SubmitAll sets either its receipts or its error.
type Request struct {
	Series      string
	Submissions []document.Submission
	Receipts    []Receipt
	Err         error
}

// pending is a request that has been checked, and waits for its commit.
type pending struct {
	series   string
	checked  []Checked
	bytes    int
	receipts []Receipt
	// err is set before done is closed.
	err  error
	done chan struct{}
}

// Service is safe for concurrent use.
type Service struct {
	runner       *txn.Runner
	checker      *Checker
	env          worker.Env
	metrics      *telemetry.Metrics
	queues       batch.Batcher[*pending]
	group        *txn.Group[[]*pending]
	waitingBytes atomic.Int64
	lastSmall    atomic.Pointer[activity]
}

type activity struct {
	series string
	at     time.Time
}

// New returns the service that stores submissions.
func New(runner *txn.Runner, checker *Checker, env worker.Env, metrics *telemetry.Metrics) *Service {
	s := &Service{runner: runner, checker: checker, env: env, metrics: metrics}
	s.queues.Go = env.Go
	s.queues.Flush = s.commit
	s.queues.Fits = requestsThatFit
	s.group = txn.NewGroup(runner, s.admit)
	return s
}

// MaxPayloadBytes is the limit of one payload.
func (s *Service) MaxPayloadBytes() int { return s.checker.identifier.MaxPayloadBytes }

func requestsThatFit(waiting []*pending) int {
	documents, size := 0, 0
	for i, p := range waiting {
		documents += len(p.checked)
		size += p.bytes
		if i > 0 && (documents > maxCommitDocuments || size > maxCommitBytes) {
			return i
		}
	}
	return len(waiting)
}

func (s *Service) check(ctx context.Context, seriesName string, submissions []document.Submission) (*pending, error) {
	if err := txn.CheckName(seriesName); err != nil {
		return nil, err
	}
	rules, err := s.runner.Rules(ctx, seriesName)
	if err != nil {
		return nil, err
	}
	p := &pending{series: seriesName, checked: make([]Checked, len(submissions)), done: make(chan struct{})}
	for i, submission := range submissions {
		p.checked[i] = s.checker.Check(ctx, rules, submission)
		if ctx.Err() != nil {
			return nil, errGone
		}
		p.bytes += len(p.checked[i].Payload) + len(p.checked[i].Frozen) + submissionOverhead
	}
	return p, nil
}

// DryRun answers as Submit would now, and stores nothing.
func (s *Service) DryRun(ctx context.Context, seriesName string, submissions []document.Submission) ([]Receipt, error) {
	p, err := s.check(ctx, seriesName, submissions)
	if err != nil {
		return nil, err
	}
	_, err = s.runner.Change(ctx, seriesName, store.Arrivals, func(tx *store.Tx, change *protocol.Change) error {
		tx.Discard()
		s.admitAlone(tx, new(*change), []*pending{p})
		return nil
	})
	if err == nil && settingsChanged(p.receipts) {
		return s.DryRun(ctx, seriesName, submissions)
	}
	s.runner.CompleteArchived(ctx, seriesName, Views(p.receipts)...)
	return p.receipts, err
}

// Submit stores submissions in order, and returns once they are durable. A bad one does not stop the others.
func (s *Service) Submit(ctx context.Context, seriesName string, submissions []document.Submission) ([]Receipt, error) {
	request := &Request{Series: seriesName, Submissions: submissions}
	s.SubmitAll(ctx, []*Request{request})
	return request.Receipts, request.Err
}

// SubmitAll is Submit for several series at once.
func (s *Service) SubmitAll(ctx context.Context, requests []*Request) {
	all := make([]*pending, len(requests))
	var together []*pending
	for i, request := range requests {
		p, err := s.check(ctx, request.Series, request.Submissions)
		if err == nil {
			err = s.book(p)
		}
		if err != nil {
			request.Err = err
			continue
		}
		all[i] = p
		if len(p.checked) > maxSharedDocuments || p.bytes > maxSharedBytes || s.queues.Busy(p.series) {
			s.queues.Add(p.series, p)
		} else {
			together = append(together, p)
		}
	}
	if len(together) > 0 {
		s.lastSmall.Store(&activity{together[0].series, s.env.Now()})
		s.queues.Add(shared, together...)
	}
	for i, request := range requests {
		if all[i] != nil {
			request.Receipts, request.Err = s.await(ctx, all[i])
		}
		if settingsChanged(request.Receipts) {
			request.Receipts = nil
			s.SubmitAll(ctx, []*Request{request})
		}
	}
}

func (s *Service) book(p *pending) error {
	bytes := int64(p.bytes)
	if s.waitingBytes.Add(bytes) > max(maxWaitingBytes, bytes) {
		s.waitingBytes.Add(-bytes)
		return fault.New(fault.Overloaded, "the node has too many submissions waiting; try again shortly")
	}
	return nil
}

func (s *Service) await(ctx context.Context, p *pending) ([]Receipt, error) {
	if !s.env.Receive(ctx, p.done) {
		return nil, errors.Join(store.ErrUnavailable, ctx.Err())
	}
	if p.err != nil {
		return nil, p.err
	}
	if settingsChanged(p.receipts) {
		return p.receipts, nil
	}
	s.runner.CompleteArchived(ctx, p.series, Views(p.receipts)...)
	label := s.metrics.SeriesLabels.Of(p.series)
	for _, receipt := range p.receipts {
		result := "repeat"
		if receipt.Err != nil {
			result = "refused"
		} else if receipt.Created {
			result = "new"
		}
		s.metrics.Submissions.WithLabelValues(label, result).Inc()
	}
	return p.receipts, nil
}

// Views returns each receipt's, which may be nil.
func Views(receipts []Receipt) []*protocol.View {
	views := make([]*protocol.View, len(receipts))
	for i, receipt := range receipts {
		views[i] = receipt.View
	}
	return views
}

func (s *Service) commit(queue string, requests []*pending) {
	ctx := context.Background()
	if queue != shared {
		defer s.leaveRoom(ctx, queue, s.env.Now())
		_, err := s.runner.Change(ctx, queue, s.locksFor(requests), func(tx *store.Tx, change *protocol.Change) error {
			s.admitAlone(tx, change, requests)
			return nil
		})
		s.answer(requests, err)
		return
	}
	var parts []*txn.Part[[]*pending]
	bySeries := map[string]*txn.Part[[]*pending]{}
	for _, p := range requests {
		if bySeries[p.series] == nil {
			bySeries[p.series] = txn.NewPart[[]*pending](p.series, 0, nil)
			parts = append(parts, bySeries[p.series])
		}
		part := bySeries[p.series]
		part.Value = append(part.Value, p)
		part.Locks |= s.locksFor([]*pending{p})
	}
	s.group.Write(ctx, parts)
	for _, part := range parts {
		if errors.Is(part.Err, store.ErrContention) {
			s.queues.Add(part.Series, part.Value...)
		} else {
			s.answer(part.Value, part.Err)
		}
	}
}

// leaveRoom keeps one series' flood to half of the time, while another series is active.
func (s *Service) leaveRoom(ctx context.Context, flooding string, began time.Time) {
	now := s.env.Now()
	if other := s.lastSmall.Load(); other != nil && other.series != flooding && now.Sub(other.at) < activeFor {
		s.env.Sleep(ctx, min(now.Sub(began), maxRest))
	}
}

// locksFor guesses by the node's clock whether a document is backdated. The transaction corrects a wrong guess.
func (s *Service) locksFor(requests []*pending) store.Lock {
	now := s.runner.Now()
	for _, p := range requests {
		for i := range p.checked {
			if c := &p.checked[i]; c.Request.Date != "" && c.Request.Date < c.Rules.Today(now) {
				return store.Arrivals | store.Numbering
			}
		}
	}
	return store.Arrivals
}

func (s *Service) answer(requests []*pending, err error) {
	for _, p := range requests {
		s.waitingBytes.Add(-int64(p.bytes))
		p.err = err
		close(p.done)
	}
}
