package query

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/gapless/gapless/internal/batch"
	"github.com/gapless/gapless/internal/dispatch"
	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/txn"
)

const firstReread = 10 * time.Millisecond

// Waiters wakes requests that wait for documents to come to rest. This node's commits reach them at once, and
// other nodes' through reads that the waiters share.
type Waiters struct {
	runner  *txn.Runner
	refresh batch.Batcher[*waiter]

	mu   sync.Mutex
	byID map[int64][]*waiter
}

// waiter's fields are guarded by Waiters.mu.
type waiter struct {
	moving map[int64]bool
	// rested has the documents that this node's commits have brought to rest.
	rested     map[int64]*protocol.View
	refreshing bool
	done       chan struct{}
}

// NewWaiters returns the list of a node's waiting requests.
func NewWaiters(runner *txn.Runner) *Waiters {
	w := &Waiters{runner: runner, byID: map[int64][]*waiter{}}
	w.refresh.Flush = w.reread
	w.refresh.Fits = batch.AtMost[*waiter](1000)
	runner.Observe(w.observe)
	return w
}

// Await returns the documents, all of one series, once none is moving, or as they are when the time is up or ctx ends.
func (s *Service) Await(ctx context.Context, views []*protocol.View, timeout time.Duration) []*protocol.View {
	w := &waiter{moving: map[int64]bool{}, rested: map[int64]*protocol.View{}, done: make(chan struct{})}
	for _, view := range views {
		if view.Status.Moving() {
			w.moving[view.ID] = true
		}
	}
	if timeout <= 0 || len(w.moving) == 0 {
		return views
	}
	s.Waiters.wait(ctx, w, timeout)

	var stale []int64
	for _, view := range views {
		if view.Status.Moving() && w.rested[view.ID] == nil {
			stale = append(stale, view.ID)
		}
	}
	if len(stale) > 0 {
		// If this read fails, the older views are still true of their time, and a submission was still stored.
		_ = s.Runner.Show(context.WithoutCancel(ctx), views[0].Series, func(tx *store.Tx) error {
			for _, view := range s.Dispatcher.Explain(tx, tx.Documents().ByIDs(stale)...) {
				w.rested[view.ID] = view
			}
			return nil
		})
	}
	latest := make([]*protocol.View, len(views))
	for i, view := range views {
		latest[i] = cmp.Or(w.rested[view.ID], view)
	}
	return latest
}

func (ws *Waiters) wait(ctx context.Context, w *waiter, timeout time.Duration) {
	// A waiter for many documents rereads them less often.
	interval := dispatch.PollInterval * time.Duration(1+len(w.moving)/250)
	ws.mu.Lock()
	for id := range w.moving {
		ws.byID[id] = append(ws.byID[id], w)
	}
	ws.mu.Unlock()
	defer ws.forget(w)

	ctx, cancel := context.WithTimeout(ctx, timeout)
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

func (ws *Waiters) forget(w *waiter) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for id := range w.moving {
		ws.byID[id] = slices.DeleteFunc(ws.byID[id], func(other *waiter) bool { return other == w })
		if len(ws.byID[id]) == 0 {
			delete(ws.byID, id)
		}
	}
	w.moving = nil
}

func (ws *Waiters) reread(_ string, waiting []*waiter) {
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
	moving, err := txn.Show(context.Background(), ws.runner, "", func(tx *store.Tx) map[int64]bool { return tx.Queue().Moving(ids) })
	if err != nil {
		return // the next tick tries again
	}
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, id := range ids {
		if !moving[id] {
			ws.rest(id, nil)
		}
	}
}

func (ws *Waiters) observe(change *protocol.Change) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, d := range change.Documents {
		if !d.Status.Moving() && len(ws.byID[d.ID]) > 0 {
			ws.rest(d.ID, change.Situation().View(d))
		}
	}
}

// rest tells a document's waiters that it has come to rest. Without a view, they read it themselves.
func (ws *Waiters) rest(id int64, view *protocol.View) {
	for _, w := range ws.byID[id] {
		w.rested[id] = view
		delete(w.moving, id)
		if len(w.moving) == 0 {
			close(w.done)
		}
	}
	delete(ws.byID, id)
}
