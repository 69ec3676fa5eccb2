// Package batch lets concurrent requests share one transaction.
package batch

import "sync"

// Batcher hands items to Flush, one batch at a time for each name. A batch is whatever arrived
// while the last one was being flushed.
type Batcher[T any] struct {
	Flush func(name string, batch []T)
	// Fits says how many of the waiting items go into the next batch, at least one.
	Fits func(waiting []T) int
	// Go, if set, takes the place of a go statement.
	Go func(func())

	mu sync.Mutex
	// waiting has an entry for each name that a goroutine is flushing.
	waiting map[string][]T
}

// AtMost is a Fits that counts items.
func AtMost[T any](limit int) func([]T) int {
	return func(waiting []T) int { return min(len(waiting), limit) }
}

// Busy reports whether a name has items that wait or are being flushed.
func (b *Batcher[T]) Busy(name string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	_, flushing := b.waiting[name]
	return flushing
}

// Add never blocks.
func (b *Batcher[T]) Add(name string, items ...T) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.waiting == nil {
		b.waiting = map[string][]T{}
	}
	waiting, flushing := b.waiting[name]
	b.waiting[name] = append(waiting, items...)
	switch {
	case flushing:
	case b.Go != nil:
		b.Go(func() { b.flushAll(name) })
	default:
		go b.flushAll(name)
	}
}

func (b *Batcher[T]) flushAll(name string) {
	for batch := b.next(name); batch != nil; batch = b.next(name) {
		b.Flush(name, batch)
	}
}

func (b *Batcher[T]) next(name string) []T {
	b.mu.Lock()
	defer b.mu.Unlock()
	waiting := b.waiting[name]
	if len(waiting) == 0 {
		delete(b.waiting, name)
		return nil
	}
	size := b.Fits(waiting)
	b.waiting[name] = append([]T(nil), waiting[size:]...)
	return waiting[:size]
}
