package register

import "iter"

// fate is the register's last word on a number.
type fate uint8

const (
	unknown fate = iota
	open
	issued
	revoked
	voided
	external
	fateCount
)

// A release settles nothing: the number must turn up again, as open or in a later entry.
var fateOf = map[Kind]fate{Issued: issued, Revoked: revoked, Voided: voided, External: external, Released: unknown}

func (f fate) String() string {
	return [fateCount]string{"not recorded", "open", "issued", "revoked", "voided", "external"}[f]
}

// after is the fate that an entry leaves, and whether such an entry may follow.
func (f fate) after(kind Kind) (fate, bool) {
	next, known := fateOf[kind]
	switch {
	case kind == Undelivered || kind == Acknowledged:
		return f, f == issued
	case !known:
		return f, false
	case f == issued:
		return next, kind == Revoked
	case f == revoked:
		return next, false
	default: // reconcile may overrule a void, or name the owner of an external number
		return next, kind != Revoked
	}
}

const pageBits = 10

// fates is a sparse array by ordinal, so that a forged ordinal costs one page.
type fates map[int64]*[1 << pageBits]fate

func (f fates) at(ordinal int64) *fate {
	page := f[ordinal>>pageBits]
	if page == nil {
		page = new([1 << pageBits]fate)
		f[ordinal>>pageBits] = page
	}
	return &page[ordinal&(1<<pageBits-1)]
}

// all yields the known fates in no particular order.
func (f fates) all() iter.Seq2[int64, fate] {
	return func(yield func(int64, fate) bool) {
		for index, page := range f {
			for offset, found := range page {
				if found != unknown && !yield(index<<pageBits+int64(offset), found) {
					return
				}
			}
		}
	}
}
