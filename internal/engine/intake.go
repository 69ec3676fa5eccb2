package engine

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/gapless/gapless/internal/batch"
	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
)

const (
	// Requests share a commit up to these sizes.
	maxCommitDocuments = 2000
	maxCommitBytes     = 16 << 20
	// Beyond this many bytes waiting for a commit, the node is overloaded.
	maxWaitingBytes = 128 << 20
	// What a submission takes in memory besides its payload, roughly.
	submissionOverhead = 2 << 10
)

// Receipt is the answer to one submission.
type Receipt struct {
	// View is the new document, the repeated one, or with key_taken the winner. It is nil for other errors.
	*View
	Created bool
	Err     error
}

type intake struct {
	*Engine
	batcher      batch.Batcher[*request]
	waitingBytes atomic.Int64
}

type request struct {
	arrivals []arrival
	bytes    int
	receipts []Receipt
	done     chan error
}

func newIntake(e *Engine) *intake {
	in := &intake{Engine: e}
	in.batcher.Flush, in.batcher.Fits = in.commit, requestsThatFit
	return in
}

func requestsThatFit(waiting []*request) int {
	documents, size := 0, 0
	for i, r := range waiting {
		documents, size = documents+len(r.arrivals), size+r.bytes
		if i > 0 && (documents > maxCommitDocuments || size > maxCommitBytes) {
			return i
		}
	}
	return len(waiting)
}

func (e *Engine) newRequest(ctx context.Context, seriesName string, submissions []document.Submission) (*request, error) {
	rules := e.store.CachedRules(seriesName)
	if rules == nil {
		if err := e.read(ctx, seriesName, func(tx *store.Tx) error { rules = tx.Series.Rules; return nil }); err != nil {
			return nil, err
		}
	}
	r := &request{arrivals: make([]arrival, len(submissions)), done: make(chan error, 1)}
	for i, submission := range submissions {
		r.arrivals[i] = e.examine(rules, submission)
		r.bytes += len(r.arrivals[i].Payload) + len(r.arrivals[i].Frozen) + submissionOverhead
	}
	return r, nil
}

// Rehearse answers as Submit would now, and stores nothing.
func (e *Engine) Rehearse(ctx context.Context, seriesName string, submissions []document.Submission) ([]Receipt, error) {
	r, err := e.newRequest(ctx, seriesName, submissions)
	if err != nil {
		return nil, err
	}
	err = e.write(ctx, seriesName, store.Arrivals, func(tx *store.Tx) error {
		tx.Discard()
		e.admit(tx, &document.Change{Now: tx.Now, Rules: tx.Series.Rules}, []*request{r})
		return nil
	})
	return r.receipts, err
}

// Submit stores submissions in order, and returns once they are durable. A bad one does not stop the others.
func (e *Engine) Submit(ctx context.Context, seriesName string, submissions []document.Submission) ([]Receipt, error) {
	r, err := e.newRequest(ctx, seriesName, submissions)
	if err != nil {
		return nil, err
	}
	if waiting := e.intake.waitingBytes.Add(int64(r.bytes)); waiting > max(maxWaitingBytes, int64(r.bytes)) {
		e.intake.waitingBytes.Add(-int64(r.bytes))
		return nil, fault.New(fault.Overloaded, "the node has more submissions waiting than it can hold; repeat the request shortly")
	}
	e.intake.batcher.Add(seriesName, r)
	select {
	case err := <-r.done:
		if err == nil {
			e.count(seriesName, r.receipts)
		}
		return r.receipts, err
	case <-ctx.Done():
		return nil, errors.Join(store.ErrUnavailable, ctx.Err())
	}
}

func (e *Engine) count(seriesName string, receipts []Receipt) {
	for _, receipt := range receipts {
		result := "repeat"
		if receipt.Err != nil {
			result = "refused"
		} else if receipt.Created {
			result = "new"
		}
		e.metrics.Submissions.WithLabelValues(seriesName, result).Inc()
	}
}

func (in *intake) commit(seriesName string, requests []*request) {
	admit := func(tx *store.Tx, change *document.Change) error {
		in.admit(tx, change, requests)
		return nil
	}
	_, err := in.change(context.Background(), seriesName, store.Arrivals, admit)
	if errors.Is(err, store.ErrConstraint) {
		// Another series took one of the UUIDs meanwhile. This time, that is seen and answered.
		_, err = in.change(context.Background(), seriesName, store.Arrivals, admit)
	}
	for _, r := range requests {
		in.waitingBytes.Add(-int64(r.bytes))
		r.done <- err
	}
}

func (e *Engine) admit(tx *store.Tx, change *document.Change, requests []*request) {
	var keys, uuids []string
	today := tx.Series.Today(tx.Now)
	for _, r := range requests {
		for i := range r.arrivals {
			a := &r.arrivals[i]
			if a.checkedBy != tx.Series.Rules {
				*a = e.examine(tx.Series.Rules, a.submitted)
			}
			if a.malformed == nil {
				keys, uuids = append(keys, a.Key), append(uuids, a.UUID)
			}
			if a.Request.Date != "" && a.Request.Date < today {
				// Otherwise a reservation that has not seen this document could move the date past it.
				tx.Lock(store.Numbering)
			}
		}
	}
	desk := admission{tx: tx, change: change, Existing: tx.Existing(keys, uuids)}
	for _, r := range requests {
		r.receipts = make([]Receipt, len(r.arrivals))
		for i := range r.arrivals {
			r.receipts[i] = desk.admit(&r.arrivals[i])
		}
	}
}

// admission decides the arrivals of one transaction.
type admission struct {
	tx     *store.Tx
	change *document.Change
	store.Existing
	allocator *series.Allocator
}

func (desk *admission) admit(a *arrival) Receipt {
	if a.malformed != nil {
		return Receipt{Err: a.malformed}
	}
	if d := desk.ByKey[a.Key]; d != nil {
		return Receipt{View: desk.view(d), Err: desk.checkRepeat(d, a)}
	}
	if desk.UUIDTaken[a.UUID] {
		return Receipt{Err: fault.New(fault.Invalid, "uuid %s belongs to a document with another key", a.UUID)}
	}
	external, replayed := desk.External[a.UUID]
	if replayed {
		// The target has it already, so today's settings have no say.
		desk.tx.Lock(store.Numbering | store.Register)
	} else if err := desk.checkNew(a); err != nil {
		return Receipt{Err: err}
	}
	d := desk.change.Admit(desk.tx.NextID(), a.Content)
	if replayed {
		desk.change.TakeExternal(d, external)
	}
	desk.ByKey[a.Key], desk.UUIDTaken[a.UUID] = d, true
	desk.Revisions[d.ID] = []document.Revision{{Fingerprint: a.Fingerprint}}
	return Receipt{View: desk.view(d), Created: true}
}

func (desk *admission) view(d *document.Document) *View {
	return &View{Document: d, Series: desk.tx.Series.Name, BlockedBy: blockedByState(desk.tx.Series, d)}
}

func (desk *admission) checkRepeat(d *document.Document, a *arrival) error {
	// A key that was cancelled ahead has a revision without a fingerprint, which stands for whatever arrives.
	if slices.ContainsFunc(desk.Revisions[d.ID], func(r document.Revision) bool {
		return len(r.Fingerprint) == 0 || bytes.Equal(r.Fingerprint, a.Fingerprint)
	}) {
		return nil
	}
	return fault.New(fault.KeyTaken, "key %q was submitted before with another payload, issue_date, prefix or uuid", a.Key)
}

func (desk *admission) checkNew(a *arrival) error {
	if a.unfit != nil || a.Request == (series.NumberRequest{}) {
		return a.unfit
	}
	if desk.allocator == nil {
		desk.allocator = desk.tx.Series.NewAllocator(desk.tx.Now, desk.tx.Position())
	}
	return a.checkPlace(desk.allocator, desk.tx.Series.Today(desk.tx.Now))
}

// MaxPayloadBytes is the limit of one payload.
func (e *Engine) MaxPayloadBytes() int { return e.identifier.MaxPayloadBytes }
