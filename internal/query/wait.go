package query

import (
	"context"
	"time"

	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/txn"
)

// Await returns the document once it is not moving, or as it is when the time is up or ctx ends.
func (s *Service) Await(ctx context.Context, view *protocol.View, timeout time.Duration) *protocol.View {
	if timeout <= 0 || !view.Status.Moving() {
		return view
	}
	if rested := s.Waiters.wait(ctx, view.Series, []int64{view.ID}, timeout); rested != nil {
		return rested
	}
	latest, err := s.reread(ctx, view.Series, []int64{view.ID})
	if err != nil || len(latest) == 0 {
		return view // it is still true of its time, and a submission was still stored
	}
	return latest[0]
}

// AwaitAll is Await for documents of one series. It keeps only their ids meanwhile.
func (s *Service) AwaitAll(ctx context.Context, views []*protocol.View, timeout time.Duration) ([]*protocol.View, error) {
	var ids, moving []int64
	for _, view := range views {
		ids = append(ids, view.ID)
		if view.Status.Moving() {
			moving = append(moving, view.ID)
		}
	}
	if timeout <= 0 || len(moving) == 0 {
		return views, nil
	}
	if !s.Waiters.room.TryAcquire(int64(len(ids))) {
		return nil, errTooManyAwaited
	}
	defer s.Waiters.room.Release(int64(len(ids)))
	seriesName := views[0].Series
	s.Waiters.wait(ctx, seriesName, moving, timeout)
	return s.reread(ctx, seriesName, ids)
}

// reread repeats a document whose id is given twice.
func (s *Service) reread(ctx context.Context, seriesName string, ids []int64) ([]*protocol.View, error) {
	return txn.Show(context.WithoutCancel(ctx), s.Runner, seriesName, func(tx *store.Tx) (views []*protocol.View) {
		byID := make(map[int64]*protocol.View, len(ids))
		for _, view := range s.Dispatcher.Explain(tx, tx.Documents().ByIDs(ids)...) {
			byID[view.ID] = view
		}
		for _, id := range ids {
			if byID[id] != nil {
				views = append(views, byID[id])
			}
		}
		return views
	})
}
