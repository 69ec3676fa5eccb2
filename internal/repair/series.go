package repair

import (
	"context"
	"slices"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/txn"
)

// pageSize bounds how long one transaction holds a series' locks.
const pageSize = 1024

// RetryAll retries every held document that can be, and counts those and the others.
func (s *Service) RetryAll(ctx context.Context, seriesName string, act document.Act) (retried, skipped int, err error) {
	if err := act.Check(reasonOptional); err != nil {
		return 0, 0, err
	}
	listing := store.Listing{Status: document.Held, Limit: pageSize}
	for {
		var held []*document.Document
		var done int
		err := s.Runner.Act(ctx, seriesName, func(tx *store.Tx, c *protocol.Change) error {
			held = tx.Documents().List(listing)
			for _, d := range held {
				_ = c.Retry(d, act, false) // one that cannot be retried stays held, and is counted
			}
			done = len(c.Documents)
			return c.Situation().RequireReconciled()
		})
		if err != nil {
			return retried, skipped, err
		}
		retried += done
		skipped += len(held) - done
		if len(held) < listing.Limit {
			return retried, skipped, nil
		}
		listing.AfterID = held[len(held)-1].ID
	}
}

// VoidNumber gives up a released number that no document has taken.
func (s *Service) VoidNumber(ctx context.Context, seriesName, number string, act document.Act) error {
	if err := act.Check(reasonRequired); err != nil {
		return err
	}
	return s.Runner.Act(ctx, seriesName, func(tx *store.Tx, c *protocol.Change) error {
		stored, found := tx.Numbers().ByText(number)
		if !found {
			return fault.New(fault.NotFound, "series %s has not given number %.200q", seriesName, number)
		}
		return c.VoidNumber(stored, tx.Numbers().Counter(stored.CounterID).Last, act)
	})
}

// Pause stops a series from numbering and sending.
func (s *Service) Pause(ctx context.Context, seriesName string, act document.Act) error {
	if err := act.Check(reasonOptional); err != nil {
		return err
	}
	return s.changeState(ctx, seriesName, act, func(_ *store.Tx, c *protocol.Change) error {
		c.Pause(act)
		return nil
	})
}

// Resume ends a pause, or a halt for exhaustion.
func (s *Service) Resume(ctx context.Context, seriesName string, act document.Act) error {
	return s.changeState(ctx, seriesName, act, func(tx *store.Tx, c *protocol.Change) error {
		return c.Resume(tx.Queue().AnyQueued() && tx.Series.NewAllocator(tx.Now, tx.Numbers().Position()).Exhausted())
	})
}

// Close has a series refuse new keys for good.
func (s *Service) Close(ctx context.Context, seriesName string, act document.Act) error {
	if err := act.Check(reasonRequired); err != nil {
		return err
	}
	return s.Runner.Act(ctx, seriesName, func(_ *store.Tx, c *protocol.Change) error { return c.Close(act) })
}

// EraseAll erases every final document of a closed series, and its dead letters. It counts those erased now, and those
// that are not final.
func (s *Service) EraseAll(ctx context.Context, seriesName string, act document.Act) (erased, unfinished int, err error) {
	if err := act.Check(reasonRequired); err != nil {
		return 0, 0, err
	}
	const shortPage = 200
	for listing := (store.Listing{Limit: shortPage}); ctx.Err() == nil; {
		var page []*document.Document
		var done int
		err := s.Runner.Act(ctx, seriesName, func(tx *store.Tx, c *protocol.Change) error {
			tx.ReadsArchive = true
			page = tx.Documents().List(listing)
			err := erasePage(tx, c, page, act)
			done = len(c.Erased)
			return err
		})
		if err != nil || len(page) == 0 {
			return erased, unfinished, err
		}
		erased += done
		listing.AfterID = page[len(page)-1].ID
		unfinished += len(slices.DeleteFunc(page, func(d *document.Document) bool { return !d.Status.Live() }))
	}
	return erased, unfinished, ctx.Err()
}

func erasePage(tx *store.Tx, c *protocol.Change, page []*document.Document, act document.Act) error {
	if c.Series.Closed == "" {
		return fault.New(fault.WrongStatus, "series %s must be closed before all of its payloads are erased", c.Rules.Name)
	}
	if len(page) == 0 {
		tx.Letters().DeleteAll(store.Dead)
	}
	ids := make([]int64, len(page))
	for i, d := range page {
		ids[i] = d.ID
	}
	notes := tx.Documents().Notes(ids...)
	for _, d := range page {
		if c.Situation().Check(document.ActionErase, d) == nil {
			_ = c.Erase(d, notes[d.ID], act) // it has just been checked
		}
	}
	return c.Situation().RequireReconciled()
}

// AcknowledgeProblems takes those of the last reconcile off the attention list.
func (s *Service) AcknowledgeProblems(ctx context.Context, seriesName string, act document.Act) error {
	if err := act.Check(reasonRequired); err != nil {
		return err
	}
	return s.Runner.Act(ctx, seriesName, func(tx *store.Tx, c *protocol.Change) error {
		return c.AcknowledgeProblems(tx.Catalog().Reconciliation(), act)
	})
}

func (s *Service) changeState(ctx context.Context, seriesName string, act document.Act, decide txn.Decide) error {
	change, err := s.Runner.Change(ctx, seriesName, store.Numbering|store.Chain, decide)
	if err == nil {
		s.Log.Info("series "+string(change.Series.State), "series", seriesName, "actor", act.Actor)
	}
	return err
}
