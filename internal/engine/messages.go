package engine

import (
	"cmp"
	"context"
	"errors"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/message"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
)

// incoming is a message with what it asks for.
type incoming struct {
	message.Message
	message.Order
	// refusal is why it can never be carried out.
	refusal error
}

func newIncoming(m message.Message) *incoming {
	order, err := m.Read()
	return &incoming{m, order, err}
}

func (m *incoming) act() document.Act {
	act := document.Act{Actor: "queue:" + m.Queue, Reason: m.Reason}
	if m.Action == message.Revoke {
		act.Reason = cmp.Or(act.Reason, "a message asked for it, and gave no reason")
	}
	return act
}

func (m *incoming) letter(cause error) *store.Letter {
	letter := &store.Letter{Body: m.Body, Cover: store.Cover{Envelope: m.Envelope, Code: fault.CodeOf(cause), Cause: cause.Error()}}
	if series.ValidName(m.Series) {
		letter.Series = m.Series
	}
	if document.CheckKey(m.Key) == nil {
		letter.Key = m.Key
	}
	return letter
}

// lasting tells a refusal of the message from a failure of ours, after which it must be tried again.
func lasting(err error) bool {
	code := fault.CodeOf(err)
	return err != nil && code != fault.Internal && code != fault.Unavailable && code != fault.Overloaded && code != fault.Halted
}

// Receive carries out messages in order. Once it returns nil, each is durably done, kept for later or a dead letter.
// After an error, calling it again with the same messages is safe.
func (e *Engine) Receive(ctx context.Context, messages []message.Message) error {
	all := make([]*incoming, len(messages))
	for i, m := range messages {
		all[i] = newIncoming(m)
	}
	if err := e.carryOut(ctx, all); err != nil {
		return err
	}
	var dead []*incoming
	for _, m := range all {
		if m.refusal != nil {
			dead = append(dead, m)
		}
	}
	if len(dead) == 0 {
		return nil
	}
	// The lock keeps two nodes that hold the same messages from deadlocking over their rows.
	return e.store.Write(ctx, "", store.Installation, func(tx *store.Tx) error {
		for _, m := range dead {
			e.bury(tx, m)
		}
		return nil
	})
}

func (e *Engine) bury(tx *store.Tx, m *incoming) {
	letter := m.letter(m.refusal)
	if !tx.SaveLetter(letter, store.Dead) {
		return
	}
	e.log.Warn("message rejected", "dead_letter", letter.ID, "series", letter.Series, "queue", m.Queue, "code", letter.Code)
	correlationID := m.Order.CorrelationID
	if document.CheckKey(correlationID) != nil {
		correlationID = ""
	}
	tx.Publish(store.Event{
		Type: "gapless.message.rejected", Series: letter.Series, Subject: letter.Key, CorrelationID: correlationID,
		Traceparent: document.Traceparent(m.Order.Traceparent), Letter: letter.Notice(),
	})
}

// carryOut sets the refusal of each message that has earned one.
func (e *Engine) carryOut(ctx context.Context, all []*incoming) error {
	waiting := map[string][]*incoming{}
	for _, m := range all {
		switch {
		case m.refusal != nil:
		case m.Action == message.Submit:
			waiting[m.Series] = append(waiting[m.Series], m)
		default:
			err := e.submitAll(ctx, m.Series, waiting[m.Series])
			if delete(waiting, m.Series); err == nil {
				err = e.withdraw(ctx, m)
			}
			if err != nil {
				return err
			}
		}
	}
	for name, submissions := range waiting {
		if err := e.submitAll(ctx, name, submissions); err != nil {
			return err
		}
	}
	return nil
}

func (e *Engine) submitAll(ctx context.Context, seriesName string, all []*incoming) error {
	if len(all) == 0 {
		return nil
	}
	submissions := make([]document.Submission, len(all))
	for i, m := range all {
		submissions[i] = m.Submission
	}
	receipts, err := e.Submit(ctx, seriesName, submissions)
	if err != nil && !lasting(err) {
		return err
	}
	for i, m := range all {
		if m.refusal = err; err == nil {
			m.refusal = receipts[i].Err
		}
	}
	return nil
}

var errNotYet = fault.New(fault.Halted, "it waits for its document to be issued, or for its series to be reconciled")

// withdraw cancels or revokes, or keeps the message in the very transaction that finds it too early.
func (e *Engine) withdraw(ctx context.Context, m *incoming) error {
	err := e.act(ctx, m.Series, func(tx *store.Tx, change *document.Change) error {
		err := e.obey(tx, change, m)
		if errors.Is(err, errNotYet) {
			if letter := m.letter(err); tx.SaveLetter(letter, store.Kept) {
				e.log.Info("message kept for later", "letter", letter.ID, "series", letter.Series, "action", m.Action)
			}
			return nil
		}
		return err
	})
	if lasting(err) {
		m.refusal, err = err, nil
	}
	return err
}

func (e *Engine) obey(tx *store.Tx, change *document.Change, m *incoming) error {
	act := m.act()
	if err := act.Check(false); err != nil {
		return err
	} else if change.Diverged {
		return errNotYet
	} else if m.Action == message.Cancel {
		_, err := e.cancel(tx, change, m.Key, act, true)
		return err
	}
	switch d, err := find(tx, m.Key); {
	case err != nil || d.Status == document.Revoking || d.Status == document.Revoked:
		return err
	case d.Status.Live():
		return errNotYet
	default:
		return change.Revoke(d, tx.Notes(d.ID)[d.ID], act)
	}
}

// obeyKept tries the series' kept messages again. It needs the WholeSeries lock.
func (e *Engine) obeyKept(tx *store.Tx, change *document.Change) {
	// The transaction does not see its own changes, so a second message about a key waits for the next.
	done := map[string]bool{}
	for after, more := int64(0), true; more; {
		letters := tx.Letters(store.Kept, []string{tx.Series.Name}, after, maxBatch)
		more = len(letters) == maxBatch
		for _, letter := range letters {
			m := newIncoming(message.Message{Envelope: letter.Envelope, Body: letter.Body})
			if after = letter.ID; done[m.Key] {
				continue
			}
			if m.refusal = e.obey(tx, change, m); m.refusal == nil {
				done[m.Key] = tx.DeleteLetter(letter.ID, store.Kept)
			} else if lasting(m.refusal) {
				e.bury(tx, m)
			}
		}
	}
}

// retryKept takes no lock unless a kept message's time has come.
func (e *Engine) retryKept(ctx context.Context) error {
	var names []string
	failures := e.read(ctx, "", func(tx *store.Tx) error { names = tx.SeriesWithKeptLetters(); return nil })
	for _, name := range names {
		ripe := false
		err := e.read(ctx, name, func(tx *store.Tx) error { ripe = keptAreRipe(tx); return nil })
		if err == nil && ripe {
			err = e.act(ctx, name, func(tx *store.Tx, change *document.Change) error { e.obeyKept(tx, change); return nil })
		}
		failures = errors.Join(failures, err)
	}
	return failures
}

func keptAreRipe(tx *store.Tx) bool {
	for after := int64(0); tx.Series.State != series.Diverged; {
		letters := tx.Letters(store.Kept, []string{tx.Series.Name}, after, maxBatch)
		keys := make([]string, len(letters))
		for i, letter := range letters {
			keys[i], after = letter.Key, letter.ID
		}
		documents := tx.ByKeys(keys)
		for _, key := range keys {
			if d := documents[key]; d == nil || !d.Status.Live() || d.Status == document.Revoking {
				return true
			}
		}
		if len(letters) < maxBatch {
			break
		}
	}
	return false
}
