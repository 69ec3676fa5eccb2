package keys

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/sleep"
	"github.com/gapless/gapless/internal/store"
)

// resealFor is about how long one call works.
const resealFor = 2 * time.Second

// place is how far a reseal has come. What belongs to no series goes first, under the name "".
type place struct {
	series string
	after  int64
}

// Reseal puts stored values under the sealing key, in short transactions, for a moment. cursor is empty to start, and
// next is empty at the end.
func (k *Service) Reseal(ctx context.Context, cursor string) (next string, resealed int, err error) {
	var at place
	if cursor != "" {
		name, after, _ := strings.Cut(cursor, "/")
		at.series = name
		at.after, err = strconv.ParseInt(after, 10, 64)
		if err != nil || name != "" && !series.ValidName(name) {
			return "", 0, fault.New(fault.Invalid, "after must be the value of next from an earlier reseal")
		}
	}
	for began := time.Now(); time.Since(began) < resealFor; {
		stepBegan := time.Now()
		count, done, err := k.step(ctx, &at)
		resealed += count
		if err != nil || done {
			return "", resealed, err
		}
		// Issuing gets the locks for as long as this had them.
		if !sleep.For(ctx, time.Since(stepBegan)) {
			return "", resealed, ctx.Err()
		}
	}
	return at.series + "/" + strconv.FormatInt(at.after, 10), resealed, nil
}

func (k *Service) step(ctx context.Context, at *place) (count int, done bool, err error) {
	locks, reseal := store.WholeSeries|store.EvenIfDamaged, (*store.Keys).ResealDocuments
	if at.series == "" {
		locks, reseal = 0, (*store.Keys).ResealAside
	}
	var next place
	err = k.store.Write(ctx, at.series, locks, func(tx *store.Tx) error {
		next = place{series: at.series}
		next.after, count = reseal(tx.Keys(), at.after)
		if count == 0 {
			tx.Discard()
		}
		if next.after != 0 {
			return nil
		}
		following := tx.Catalog().List(nil, at.series, 1)
		done = len(following) == 0
		if !done {
			next.series = following[0].Name
		}
		return nil
	})
	*at = next
	return count, done, err
}
