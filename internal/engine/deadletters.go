package engine

import (
	"cmp"
	"context"

	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/message"
	"github.com/gapless/gapless/internal/store"
)

// DeadLetters returns a page of the dead or the kept letters in some series, or with none given in any, oldest first.
func (e *Engine) DeadLetters(ctx context.Context, state store.LetterState, among []string, after int64, limit int) (letters []*store.Letter, err error) {
	err = e.read(ctx, "", func(tx *store.Tx) error {
		letters = tx.Letters(state, among, after, limit)
		return nil
	})
	return letters, err
}

// DeadLetter returns one with its body, if sees accepts its series.
func (e *Engine) DeadLetter(ctx context.Context, id int64, sees func(string) bool) (letter *store.Letter, err error) {
	err = e.read(ctx, "", func(tx *store.Tx) error {
		if letter = tx.Letter(id); letter == nil || !sees(letter.Series) {
			return fault.New(fault.NotFound, "there is no dead letter %d", id)
		}
		return nil
	})
	return letter, err
}

// Replay carries out a dead letter and drops it. If it is refused again, it stays.
func (e *Engine) Replay(ctx context.Context, letter *store.Letter, actor string) error {
	m := newIncoming(message.Message{Envelope: letter.Envelope, Body: letter.Body})
	err := e.carryOut(ctx, []*incoming{m})
	if err = cmp.Or(err, m.refusal); err != nil {
		return err
	}
	return e.dropLetter(ctx, letter, store.Dead, "dead letter replayed", actor)
}

// Drop deletes a dead or a kept letter.
func (e *Engine) Drop(ctx context.Context, letter *store.Letter, actor string) error {
	return e.dropLetter(ctx, letter, letter.State, "dead letter dropped", actor)
}

func (e *Engine) dropLetter(ctx context.Context, letter *store.Letter, state store.LetterState, what, actor string) error {
	err := e.store.Write(ctx, "", 0, func(tx *store.Tx) error { tx.DeleteLetter(letter.ID, state); return nil })
	if err == nil {
		e.log.Info(what, "dead_letter", letter.ID, "series", letter.Series, "actor", actor)
	}
	return err
}
