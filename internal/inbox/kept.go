package inbox

import (
	"context"
	"time"

	"github.com/gapless/gapless/internal/compatjson"
	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/message"
	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/repair"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/txn"
	"github.com/gapless/gapless/internal/worker"
)

const keptInterval = 500 * time.Millisecond

// Worker tries kept messages again. It takes no lock unless the time of one has come.
func (s *Service) Worker() worker.Worker {
	return worker.Worker{Name: "kept messages", Step: s.retryKept}
}

func (s *Service) retryKept(ctx context.Context) time.Duration {
	// The dispatcher's poll reports a database that fails.
	names, _ := txn.Get(ctx, s.Runner, "", func(tx *store.Tx) []string { return tx.Letters().SeriesWithKept() })
	for _, name := range names {
		ready, err := txn.Get(ctx, s.Runner, name, anyKeptIsReady)
		if err == nil && ready {
			_, err = s.Runner.TryChange(ctx, name, store.WholeSeries, s.Runner.UnlessRewound(func(tx *store.Tx, change *protocol.Change) error {
				s.CarryOutKept(tx, change)
				return nil
			}))
		}
		if fault.CodeOf(err) != fault.Unavailable && err != nil && store.AsDamage(err) == nil && ctx.Err() == nil {
			s.Log.Warn("kept messages were not processed, and will be tried again", "series", name, "error", err)
		}
	}
	return keptInterval
}

func anyKeptIsReady(tx *store.Tx) bool {
	if tx.Series.State.NeedsReconcile() {
		return false
	}
	for letters := range tx.Letters().Pages(store.Kept) {
		keys := make([]string, len(letters))
		for i, letter := range letters {
			keys[i] = letter.Key
		}
		documents := tx.Documents().ByKeys(keys)
		for _, key := range keys {
			if d := documents[key]; d == nil || !d.Status.Live() || d.Status == document.Revoking {
				return true
			}
		}
	}
	return false
}

// CarryOutKept tries the series' kept messages again. It needs the WholeSeries lock.
func (s *Service) CarryOutKept(tx *store.Tx, change *protocol.Change) {
	// The transaction does not see its own changes, so a second message about a key waits for the next.
	done := map[string]bool{}
	for letters := range tx.Letters().Pages(store.Kept) {
		for _, letter := range letters {
			m := s.fromLetter(letter)
			if done[m.Key] {
				continue
			}
			m.refusal = s.withdrawIn(tx, change, m)
			if m.refusal == nil {
				done[m.Key] = tx.Letters().Delete(letter.ID, store.Kept)
			} else if lasting(m.refusal) {
				s.saveDead(tx, m)
			}
		}
	}
}

// Cancel is a person's. During a halt it is kept, as a queue's is, and carried out before the series resumes.
func (s *Service) Cancel(ctx context.Context, r repair.Request, ahead bool) (view *protocol.View, kept bool, err error) {
	if err := r.Check(false); err != nil {
		return nil, false, err
	}
	body, err := compatjson.Marshal(map[string]string{"action": message.Cancel, "series": r.Series, "key": r.Key, "reason": r.Reason})
	if err != nil {
		return nil, false, err
	}
	err = s.Runner.Act(ctx, r.Series, func(tx *store.Tx, change *protocol.Change) error {
		d, err := r.Load(tx, change)
		kept = err == nil && change.Situation().CancelWaits(d)
		if kept {
			s.keep(tx, s.read(message.Message{Envelope: message.Envelope{Actor: r.Actor}, Body: body}))
		} else if d, err = s.Repair.CancelIn(tx, change, r, ahead); err != nil {
			return err
		}
		view = change.Situation().View(d)
		return nil
	})
	s.Runner.CompleteArchived(ctx, r.Series, view)
	return view, kept, err
}
