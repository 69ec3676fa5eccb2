package engine

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/gapless/gapless/internal/batch"
	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/store"
)

const firstReread = 10 * time.Millisecond

// waiters wakes requests that wait for documents to come to rest. This node's commits reach them at once, and
// other nodes' through reads that the waiters share.
type waiters struct {
	store   *store.Store
	refresh batch.Batcher[*waiter]

	mu   sync.Mutex
	byID map[int64][]*waiter
}

// waiter's fields are guarded by waiters.mu.
type waiter struct {
	moving     map[int64]bool
	rested     map[int64]*document.Document
	refreshing bool
	done       chan struct{}
}

func newWaiters(s *store.Store) *waiters {
	w := &waiters{store: s, byID: map[int64][]*waiter{}}
	w.refresh.Flush, w.refresh.Fits = w.reread, batch.AtMost[*waiter](1000)
	return w
}

// Await returns the documents, all of one series, once none is moving, or as they are when the time is up or ctx ends.
func (e *Engine) Await(ctx context.Context, views []*View, patience time.Duration) []*View {
	w := &waiter{moving: map[int64]bool{}, rested: map[int64]*document.Document{}, done: make(chan struct{})}
	for _, view := range views {
		if view.Status.Moving() {
			w.moving[view.ID] = true
		}
	}
	if patience <= 0 || len(w.moving) == 0 {
		return views
	}
	e.waiters.wait(ctx, w, patience)
	fresh := make(map[int64]*View, len(views))
	var moving []int64
	for _, view := range views {
		if d := w.rested[view.ID]; d != nil {
			fresh[d.ID] = &View{Document: d, Series: view.Series}
		} else if view.Status.Moving() {
			moving = append(moving, view.ID)
		}
	}
	if len(moving) > 0 {
		// If this read fails, the older views are still true of their time, and a submission was still stored.
		_ = e.read(context.WithoutCancel(ctx), views[0].Series, func(tx *store.Tx) error {
			for _, view := range e.explain(tx, tx.Documents(moving)) {
				fresh[view.ID] = view
			}
			return nil
		})
	}
	latest := make([]*View, len(views))
	for i, view := range views {
		latest[i] = cmp.Or(fresh[view.ID], view)
	}
	return latest
}

func (ws *waiters) wait(ctx context.Context, w *waiter, patience time.Duration) {
	// A waiter for many documents rereads them less often.
	interval := pollInterval * time.Duration(1+len(w.moving)/250)
	ws.mu.Lock()
	for id := range w.moving {
		ws.byID[id] = append(ws.byID[id], w)
	}
	ws.mu.Unlock()
	defer ws.forget(w)

	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	// The first read is for a commit that came just before the waiter did. Made at once, it would compete with the work.
	for pause := firstReread; ; pause = time.Until(time.Now().Truncate(interval).Add(interval)) { // all tick together, and share a read
		select {
		case <-w.done:
			return
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		ws.mu.Lock()
		if !w.refreshing {
			w.refreshing = true
			ws.refresh.Add("", w)
		}
		ws.mu.Unlock()
	}
}

func (ws *waiters) forget(w *waiter) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for id := range w.moving {
		if ws.byID[id] = slices.DeleteFunc(ws.byID[id], func(other *waiter) bool { return other == w }); len(ws.byID[id]) == 0 {
			delete(ws.byID, id)
		}
	}
	w.moving = nil
}

func (ws *waiters) reread(_ string, waiting []*waiter) {
	var ids []int64
	ws.mu.Lock()
	for _, w := range waiting {
		w.refreshing = false
		for id := range w.moving {
			ids = append(ids, id)
		}
	}
	ws.mu.Unlock()
	if len(ids) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), readTimeout)
	defer cancel()
	// After a failure, the next tick tries again.
	_ = ws.store.Read(ctx, "", func(tx *store.Tx) error {
		ws.notify(tx.Documents(ids))
		return nil
	})
}

func (ws *waiters) notify(documents []*document.Document) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, d := range documents {
		if d.Status.Moving() {
			continue
		}
		for _, w := range ws.byID[d.ID] {
			w.rested[d.ID] = d
			if delete(w.moving, d.ID); len(w.moving) == 0 {
				close(w.done)
			}
		}
		delete(ws.byID, d.ID)
	}
}
