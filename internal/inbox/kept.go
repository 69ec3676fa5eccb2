package inbox

import (
	"context"
	"iter"
	"time"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/txn"
	"github.com/gapless/gapless/internal/worker"
)

const (
	keptInterval = 500 * time.Millisecond
	pageSize     = 1024
)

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
			s.Log.Warn("kept messages were not carried out, and will be tried again", "series", name, "error", err)
		}
	}
	return keptInterval
}

// keptPages yields the series' kept messages.
func keptPages(tx *store.Tx) iter.Seq[[]*store.Letter] {
	return func(yield func([]*store.Letter) bool) {
		for after := int64(0); ; {
			letters := tx.Letters().List(store.Kept, []string{tx.Series.Name}, after, pageSize)
			if !yield(letters) || len(letters) < pageSize {
				return
			}
			after = letters[len(letters)-1].ID
		}
	}
}

func anyKeptIsReady(tx *store.Tx) bool {
	if tx.Series.State.NeedsReconcile() {
		return false
	}
	for letters := range keptPages(tx) {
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
	for letters := range keptPages(tx) {
		for _, letter := range letters {
			m := fromLetter(letter)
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
