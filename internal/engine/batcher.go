package engine

import "sync"

// batcher hands items to flush, one batch at a time for each name. No timer delays a lone item: a batch is whatever
// arrived while the last one was being flushed.
type batcher[T any] struct {
	flush func(name string, batch []T)
	// fits says how many of the waiting items go into the next batch, at least one.
	fits func(waiting []T) int
	// gather, if set, may hold back a batch that starts with the given item, so that more can join it.
	gather func(first T)

	mu sync.Mutex
	// waiting has an entry for each name that a goroutine is flushing.
	waiting map[string][]T
	running sync.WaitGroup
}

func atMost[T any](limit int) func([]T) int {
	return func(waiting []T) int { return min(len(waiting), limit) }
}

func (b *batcher[T]) add(name string, item T) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.waiting == nil {
		b.waiting = map[string][]T{}
	}
	waiting, flushing := b.waiting[name]
	b.waiting[name] = append(waiting, item)
	if !flushing {
		b.running.Go(func() {
			for batch := b.next(name); batch != nil; batch = b.next(name) {
				b.flush(name, batch)
			}
		})
	}
}

func (b *batcher[T]) next(name string) []T {
	b.mu.Lock()
	defer b.mu.Unlock()
	waiting := b.waiting[name]
	if len(waiting) == 0 {
		delete(b.waiting, name)
		return nil
	}
	if b.gather != nil {
		b.mu.Unlock()
		b.gather(waiting[0])
		b.mu.Lock()
		waiting = b.waiting[name]
	}
	size := b.fits(waiting)
	b.waiting[name] = append([]T(nil), waiting[size:]...)
	return waiting[:size]
}
