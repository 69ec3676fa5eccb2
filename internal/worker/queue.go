package worker

// Queue is first in, first out, and holds each item once. The zero value is empty.
type Queue[T comparable] struct {
	items  []T
	queued map[T]bool
}

// Len is the number of items.
func (q *Queue[T]) Len() int { return len(q.items) }

// Front returns up to count items from the front, for reading.
func (q *Queue[T]) Front(count int) []T { return q.items[:min(count, len(q.items))] }

// Push adds an item at the back, unless it is queued already.
func (q *Queue[T]) Push(item T) {
	if q.queued[item] {
		return
	}
	if q.queued == nil {
		q.queued = map[T]bool{}
	}
	q.queued[item] = true
	q.items = append(q.items, item)
}

// Pop removes the first item. There must be one.
func (q *Queue[T]) Pop() T {
	item := q.items[0]
	q.items = q.items[1:]
	delete(q.queued, item)
	return item
}
