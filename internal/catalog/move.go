package catalog

import (
	"cmp"
	"context"
	"time"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/txn"
	"github.com/gapless/gapless/internal/worker"
)

// moveInterval is how often a move that waits is tried.
const moveInterval = 500 * time.Millisecond

// Move sends a series' new documents to another target: at once if no document holds an open number, and else as soon as
// none does. Nothing is numbered meanwhile. allowed are the targets that the actor may choose.
func (s *Service) Move(ctx context.Context, name, target string, allowed series.Set, act document.Act) error {
	if target == "" {
		return fault.New(fault.Invalid, "target is required")
	}
	if err := cmp.Or(act.Check(true), s.followFor(ctx, target)); err != nil {
		return err
	}
	return s.changeTarget(ctx, name, func(tx *store.Tx, change *protocol.Change) error {
		if target != tx.Series.Target {
			if err := s.checkMove(tx, change, target, allowed); err != nil {
				return err
			}
		}
		change.RequestMove(target, act)
		return nil
	})
}

func (s *Service) checkMove(tx *store.Tx, change *protocol.Change, target string, allowed series.Set) error {
	if target == series.LocalTarget {
		return fault.New(fault.Invalid, "series %s cannot move to the local target, where its documents would be issued and never sent", tx.Series.Name)
	}
	if !allowed.Has(target) {
		return fault.New(fault.Forbidden, "the token can move a series only to a target whose name matches one of the token's patterns")
	}
	moved, err := tx.Catalog().WithTarget(tx.Series.Rules, target)
	if err != nil {
		return err
	}
	return cmp.Or(change.Situation().RequireOpen(), s.checkTarget(tx, moved), checkOverlap(tx, moved, tx.Numbers().Counters("")))
}

// changeTarget finishes the series' move after prepare, if it can.
func (s *Service) changeTarget(ctx context.Context, name string, prepare txn.Decide) error {
	var from string
	change, err := s.Runner.Change(ctx, name, store.Installation|store.WholeSeries, func(tx *store.Tx, change *protocol.Change) error {
		from = tx.Series.Target
		if err := prepare(tx, change); err != nil || !change.Series.CanMove(tx.Queue().AnyOpen()) {
			return err
		}
		moved, err := tx.Catalog().WithTarget(tx.Series.Rules, change.Series.NextTarget)
		if err != nil {
			return err
		}
		tx.Catalog().SaveRules(moved)
		tx.Catalog().SaveSettingsChanges(tx.Series.ChangesTo(moved), change.Series.Actor)
		change.FinishMove(moved, tx.Catalog().Reconciliation())
		return nil
	})
	if err == nil && change.Rules.Target != from {
		s.Log.Warn("series moved", "series", name, "from", from, "to", change.Rules.Target)
	}
	return err
}

// Worker finishes the moves that had to wait.
func (s *Service) Worker() worker.Worker { return s.moves.Worker("move") }

// Found takes a result of the poll.
func (s *Service) Found(work *store.Work) {
	if work.Moving {
		s.moves.Add(work.Series)
	}
}

func (s *Service) finishMove(ctx context.Context, name string) time.Duration {
	var waits, ready bool
	err := s.Runner.Read(ctx, name, func(tx *store.Tx) error {
		waits, ready = tx.Series.NextTarget != "", tx.Series.CanMove(tx.Queue().AnyOpen())
		return nil
	})
	if err == nil && ready {
		err = s.changeTarget(ctx, name, func(*store.Tx, *protocol.Change) error { return nil })
	}
	if err != nil && fault.CodeOf(err) != fault.Unavailable && ctx.Err() == nil {
		s.Log.Warn("a move was not finished, and will be tried again", "series", name, "error", err)
	}
	if waits {
		return moveInterval
	}
	return worker.Idle
}
