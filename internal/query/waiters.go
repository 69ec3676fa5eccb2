package query

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/gapless/gapless/internal/dispatch"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/txn"
)

const (
	// maxAwaited bounds the documents of all waiting lookups.
	maxAwaited = 500_000
	// firstCheck is for a commit that came just before its waiter did. Made at once, it would compete with the work.
	firstCheck = 10 * time.Millisecond
	// restPerDocument is how long a series' awaited documents are not read again, for each of them.
	restPerDocument = 20 * time.Microsecond
	unknownProgress = -1
)

var errTooManyAwaited = fault.New(fault.Overloaded, "the node waits for as many documents as it can hold; repeat this lookup shortly")

// Waiters wakes requests that wait for documents to come to rest. This node's commits reach them at once. For other
// nodes', one loop reads the progress of each series that has waiters, and its documents only when that has changed.
type Waiters struct {
	runner *txn.Runner
	room   *semaphore.Weighted

	mu       sync.Mutex
	bySeries map[string]*awaited
	looping  bool
}

// awaited is the documents of one series that have waiters.
type awaited struct {
	byID      map[int64][]*waiter
	progress  int64
	notBefore time.Time
}

type waiter struct {
	moving int
	// rested is the document that came to rest last, if this node's commit has brought it there.
	rested *protocol.View
	done   chan struct{}
}

// NewWaiters returns the list of a node's waiting requests.
func NewWaiters(runner *txn.Runner) *Waiters {
	ws := &Waiters{runner: runner, room: semaphore.NewWeighted(maxAwaited), bySeries: map[string]*awaited{}}
	runner.Observe(ws.observe)
	return ws
}

func (ws *Waiters) wait(ctx context.Context, seriesName string, ids []int64, timeout time.Duration) (rested *protocol.View) {
	w := &waiter{moving: len(ids), done: make(chan struct{})}
	ws.add(seriesName, ids, w)
	select {
	case <-w.done:
		return w.rested
	case <-ctx.Done():
	case <-time.After(timeout):
	}
	ws.forget(seriesName, ids, w)
	return nil
}

func (ws *Waiters) add(seriesName string, ids []int64, w *waiter) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	a := ws.bySeries[seriesName]
	if a == nil {
		a = &awaited{byID: map[int64][]*waiter{}}
		ws.bySeries[seriesName] = a
	}
	a.progress = unknownProgress
	for _, id := range ids {
		a.byID[id] = append(a.byID[id], w)
	}
	if !ws.looping {
		ws.looping = true
		go ws.loop()
	}
}

func (ws *Waiters) forget(seriesName string, ids []int64, w *waiter) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	a := ws.bySeries[seriesName]
	for i := 0; a != nil && i < len(ids); i++ {
		a.byID[ids[i]] = slices.DeleteFunc(a.byID[ids[i]], func(other *waiter) bool { return other == w })
		if len(a.byID[ids[i]]) == 0 {
			delete(a.byID, ids[i])
		}
	}
}

// loop ends when nobody waits.
func (ws *Waiters) loop() {
	for checked := time.Now(); ; {
		time.Sleep(firstCheck)
		names, newcomers := ws.series()
		if len(names) == 0 {
			return
		}
		if newcomers || time.Since(checked) >= dispatch.PollInterval {
			ws.check(names)
			checked = time.Now()
		}
	}
}

// series names those that have waiters, and reports whether any of them has not been checked yet.
func (ws *Waiters) series() (names []string, newcomers bool) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for name, a := range ws.bySeries {
		if len(a.byID) == 0 {
			delete(ws.bySeries, name)
			continue
		}
		names = append(names, name)
		newcomers = newcomers || a.progress == unknownProgress && !time.Now().Before(a.notBefore)
	}
	ws.looping = len(names) > 0
	return names, newcomers
}

// check reads the documents after the progress, so that a commit in between shows at the next check.
func (ws *Waiters) check(names []string) {
	ctx := context.Background()
	progress, err := txn.Get(ctx, ws.runner, "", func(tx *store.Tx) map[string]int64 { return tx.Catalog().Progress(names) })
	if err != nil {
		time.Sleep(txn.OutageWait)
		return
	}
	changed := ws.changed(progress)
	if len(changed) == 0 {
		return
	}
	ids := slices.Concat(slices.Collect(maps.Values(changed))...)
	moving, err := txn.Get(ctx, ws.runner, "", func(tx *store.Tx) map[int64]bool { return tx.Queue().Moving(ids) })
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for a, ids := range changed {
		if err != nil {
			a.progress = unknownProgress
			continue
		}
		for _, id := range ids {
			if !moving[id] {
				a.rest(id, nil)
			}
		}
	}
}

// changed notes each series' progress, and returns the documents to read.
func (ws *Waiters) changed(progress map[string]int64) map[*awaited][]int64 {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	changed, now := map[*awaited][]int64{}, time.Now()
	for name, a := range ws.bySeries {
		if a.progress != progress[name] && !now.Before(a.notBefore) {
			a.progress = progress[name]
			a.notBefore = now.Add(time.Duration(len(a.byID)) * restPerDocument)
			changed[a] = slices.Collect(maps.Keys(a.byID))
		}
	}
	return changed
}

func (ws *Waiters) observe(change *protocol.Change) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	a := ws.bySeries[change.Rules.Name]
	for i := 0; a != nil && i < len(change.Documents); i++ {
		if d := change.Documents[i]; !d.Status.Moving() && len(a.byID[d.ID]) > 0 {
			a.rest(d.ID, change.Situation().View(d))
		}
	}
}

// rest tells a document's waiters that it has come to rest. Without a view, they read it themselves.
func (a *awaited) rest(id int64, view *protocol.View) {
	for _, w := range a.byID[id] {
		w.moving--
		if w.moving == 0 {
			w.rested = view
			close(w.done)
		}
	}
	delete(a.byID, id)
}
