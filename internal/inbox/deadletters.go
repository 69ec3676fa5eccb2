package inbox

import (
	"cmp"
	"context"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/txn"
)

func (s *Service) saveDead(tx *store.Tx, m *incoming) {
	letter := m.letter(m.refusal)
	if !tx.Letters().Save(letter, store.Dead) {
		return
	}
	s.Log.Warn("message rejected", "dead_letter", letter.ID, "series", letter.Series, "queue", m.Queue, "code", letter.Code)
	correlationID := m.Order.CorrelationID
	if document.CheckKey(correlationID) != nil {
		correlationID = ""
	}
	tx.Events().Publish(store.Event{
		Type: "gapless.message.rejected", Series: letter.Series, Subject: letter.Key, CorrelationID: correlationID,
		Traceparent: document.Traceparent(m.Order.Traceparent), Letter: letter.Notice(),
	})
}

// Letters returns a page of the dead or the kept letters in some series, or with none given in any, oldest first.
func (s *Service) Letters(ctx context.Context, state store.LetterState, among series.Set, after int64, limit int) ([]*store.Letter, error) {
	return txn.Get(ctx, s.Runner, "", func(tx *store.Tx) []*store.Letter { return tx.Letters().List(state, among, after, limit) })
}

// Letter returns one with its body, if sees accepts its series.
func (s *Service) Letter(ctx context.Context, id int64, sees func(string) bool) (*store.Letter, error) {
	letter, err := txn.Get(ctx, s.Runner, "", func(tx *store.Tx) *store.Letter { return tx.Letters().ByID(id) })
	if err == nil && (letter == nil || !sees(letter.Series)) {
		return nil, fault.New(fault.NotFound, "there is no dead letter %d", id)
	}
	return letter, err
}

// Replay carries out a dead letter and drops it. If it is refused again, it stays.
func (s *Service) Replay(ctx context.Context, letter *store.Letter, actor string) error {
	m := s.fromLetter(letter)
	if err := s.carryOut(ctx, []*incoming{m}); err != nil || m.refusal != nil {
		return cmp.Or(err, m.refusal)
	}
	return s.delete(ctx, letter, store.Dead, "dead letter replayed", actor)
}

// Drop deletes a dead or a kept letter.
func (s *Service) Drop(ctx context.Context, letter *store.Letter, actor string) error {
	return s.delete(ctx, letter, letter.State, "dead letter dropped", actor)
}

func (s *Service) delete(ctx context.Context, letter *store.Letter, state store.LetterState, what, actor string) error {
	err := s.Store.Write(ctx, "", 0, func(tx *store.Tx) error {
		tx.Letters().Delete(letter.ID, state)
		return nil
	})
	if err == nil {
		s.Log.Info(what, "dead_letter", letter.ID, "series", letter.Series, "actor", actor)
	}
	return err
}
