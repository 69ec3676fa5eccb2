package register

import (
	"iter"
	"maps"
	"slices"
)

// pageBits is small, since a daily series has thousands of counters with a few numbers each.
const pageBits = 6

// ByOrdinal is a sparse array, so that a forged ordinal costs one page.
type ByOrdinal[T comparable] map[int64]*[1 << pageBits]T

// At returns the place of an ordinal's value.
func (b ByOrdinal[T]) At(ordinal int64) *T {
	page := b[ordinal>>pageBits]
	if page == nil {
		page = new([1 << pageBits]T)
		b[ordinal>>pageBits] = page
	}
	return &page[ordinal&(1<<pageBits-1)]
}

// All yields the values that are not zero, in order.
func (b ByOrdinal[T]) All() iter.Seq2[int64, T] {
	return func(yield func(int64, T) bool) {
		var zero T
		for _, index := range slices.Sorted(maps.Keys(b)) {
			for offset, value := range b[index] {
				if value != zero && !yield(index<<pageBits+int64(offset), value) {
					return
				}
			}
		}
	}
}
