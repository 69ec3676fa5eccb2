// Package inbox carries out the messages of a queue. One that comes too early is kept for later, and one that can never
// be carried out becomes a dead letter.
package inbox

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/intake"
	"github.com/gapless/gapless/internal/message"
	"github.com/gapless/gapless/internal/panics"
	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/repair"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/txn"
)

// Service is safe for concurrent use.
type Service struct {
	Store  *store.Store
	Runner *txn.Runner
	Intake *intake.Service
	Repair *repair.Service
	Log    *slog.Logger
}

// incoming is a message with what it asks for.
type incoming struct {
	message.Message
	message.Order
	// refusal is why it cannot be carried out as things stand.
	refusal error
}

func (s *Service) read(m message.Message) *incoming {
	in := &incoming{Message: m}
	if panics.Contain(s.Log, "the reading of a message", func() { in.Order, in.refusal = m.Read() }) {
		in.refusal = fault.New(fault.Internal, "the server failed to read it; its log has the cause")
	}
	return in
}

func (s *Service) fromLetter(letter *store.Letter) *incoming {
	return s.read(message.Message{Envelope: letter.Envelope, Body: letter.Body})
}

func (m *incoming) act() document.Act {
	act := document.Act{Actor: cmp.Or(m.Actor, "queue:"+m.Queue), Reason: m.Reason}
	if m.Action == message.Revoke {
		act.Reason = cmp.Or(act.Reason, "a message asked for it, and gave no reason")
	}
	return act
}

func (m *incoming) letter(cause error) *store.Letter {
	letter := &store.Letter{Body: m.Body, LetterHeader: store.LetterHeader{Envelope: m.Envelope, Code: fault.CodeOf(cause), Cause: cause.Error()}}
	if series.ValidName(m.Series) {
		letter.Series = m.Series
	}
	if document.CheckKey(m.Key) == nil {
		letter.Key = m.Key
	}
	return letter
}

// lasting tells a refusal of the message from a passing failure of ours, after which it must be tried again. Damage
// lasts: holding the message for that would hold up every series in the queue.
func lasting(err error) bool {
	if err == nil || store.AsDamage(err) != nil {
		return err != nil
	}
	return !slices.Contains([]fault.Code{fault.Internal, fault.Unavailable, fault.Overloaded, fault.Halted}, fault.CodeOf(err))
}

// Ready reports whether the database answers.
func (s *Service) Ready(ctx context.Context) error {
	return s.Runner.Read(ctx, "", func(*store.Tx) error { return nil })
}

// Receive carries out messages in order. Once it returns nil, each is durably done, kept for later or a dead letter.
// After an error, calling it again with the same messages is safe.
func (s *Service) Receive(ctx context.Context, messages []message.Message) error {
	all := make([]*incoming, len(messages))
	for i, m := range messages {
		all[i] = s.read(m)
	}
	if err := s.carryOut(ctx, all); err != nil {
		return err
	}
	dead := slices.DeleteFunc(all, func(m *incoming) bool { return m.refusal == nil })
	if len(dead) == 0 {
		return nil
	}
	// The lock keeps two nodes that hold the same messages from deadlocking over their rows.
	return s.Store.Write(ctx, "", store.Installation, func(tx *store.Tx) error {
		for _, m := range dead {
			s.saveDead(tx, m)
		}
		return nil
	})
}

// carryOut sets the refusal of each message that has earned one.
func (s *Service) carryOut(ctx context.Context, all []*incoming) error {
	var submissions []*incoming
	for _, m := range all {
		if m.refusal != nil {
			continue
		}
		if m.Action == message.Submit {
			submissions = append(submissions, m)
			continue
		}
		// The document that it is about may be among them.
		if slices.ContainsFunc(submissions, func(earlier *incoming) bool { return earlier.Series == m.Series }) {
			if err := s.submit(ctx, submissions); err != nil {
				return err
			}
			submissions = nil
		}
		if err := s.withdraw(ctx, m); err != nil {
			return err
		}
	}
	return s.submit(ctx, submissions)
}

func (s *Service) submit(ctx context.Context, all []*incoming) error {
	var requests []*intake.Request
	bySeries := map[string]*intake.Request{}
	places := make([]int, len(all))
	for i, m := range all {
		request := bySeries[m.Series]
		if request == nil {
			request = &intake.Request{Series: m.Series}
			bySeries[m.Series] = request
			requests = append(requests, request)
		}
		places[i] = len(request.Submissions)
		request.Submissions = append(request.Submissions, m.Submission)
	}
	s.Intake.SubmitAll(ctx, requests)
	for i, m := range all {
		switch request := bySeries[m.Series]; {
		case request.Err == nil:
			m.refusal = request.Receipts[places[i]].Err
		case lasting(request.Err):
			m.refusal = request.Err
		default:
			return request.Err
		}
	}
	return nil
}

var errNotYet = fault.New(fault.Halted, "it waits for its document to be issued, or for its series to be reconciled")

// withdraw cancels or revokes, or keeps the message in the very transaction that finds it too early.
func (s *Service) withdraw(ctx context.Context, m *incoming) error {
	err := s.Runner.Act(ctx, m.Series, func(tx *store.Tx, change *protocol.Change) error {
		err := s.withdrawIn(tx, change, m)
		if errors.Is(err, errNotYet) {
			s.keep(tx, m)
			return nil
		}
		return err
	})
	// The damage has halted the series. As a dead letter, a cancel would not stop its document once the series resumes.
	if store.AsDamage(err) != nil {
		err = s.Store.Write(ctx, m.Series, store.WholeSeries|store.EvenIfDamaged, func(tx *store.Tx) error {
			s.keep(tx, m)
			return nil
		})
	}
	if lasting(err) {
		m.refusal = err
		return nil
	}
	return err
}

func (s *Service) keep(tx *store.Tx, m *incoming) {
	letter := m.letter(errNotYet)
	if tx.Letters().Save(letter, store.Kept) {
		s.Log.Info("message kept for later", "letter", letter.ID, "series", letter.Series, "action", m.Action)
	}
}

func (s *Service) withdrawIn(tx *store.Tx, change *protocol.Change, m *incoming) error {
	act := m.act()
	if err := act.Check(false); err != nil {
		return err
	}
	if change.Series.State.NeedsReconcile() {
		return errNotYet
	}
	if m.Action == message.Cancel {
		_, err := s.Repair.CancelIn(tx, change, repair.Request{Key: m.Key, Act: act}, true)
		return err
	}
	switch d, err := tx.Documents().ByKey(m.Key); {
	case err != nil || d.Status == document.Revoking || d.Status == document.Revoked:
		return err
	case d.Status.Live():
		return errNotYet
	default:
		return change.Revoke(d, tx.Documents().Notes(d.ID)[d.ID], act)
	}
}
