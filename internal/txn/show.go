package txn

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/store"
)

// maxLongShows is small, since each keeps a core busy.
const maxLongShows = 2

var errNoTurn = fault.New(fault.Overloaded, "the node has too many reads waiting; try again shortly")

// Show is Read for a person or a client. A damaged document comes with its Damage set, and no damage halts anything.
func (r *Runner) Show(ctx context.Context, seriesName string, look func(*store.Tx) error) error {
	ctx, cancel := r.options.Env.WithTimeout(ctx, store.ReadTimeout)
	defer cancel()
	return r.show(ctx, seriesName, look)
}

// ShowAtLength is Show for audits and exports. It waits its turn among those, and has no time limit.
func (r *Runner) ShowAtLength(ctx context.Context, seriesName string, look func(*store.Tx) error) error {
	if !r.options.Env.Receive(ctx, r.longShows) {
		return errNoTurn
	}
	defer r.longShows.Put(1)
	return r.show(ctx, seriesName, look)
}

func (r *Runner) show(ctx context.Context, seriesName string, look func(*store.Tx) error) error {
	if !r.options.Env.Receive(ctx, r.shows) {
		return errNoTurn
	}
	defer r.shows.Put(1)
	show := func(tx *store.Tx) error {
		tx.ShowsDamage = true
		return look(tx)
	}
	err := r.read(ctx, seriesName, func(tx *store.Tx) error {
		if tx.Lineage.Moved() {
			return store.ErrMoved
		}
		return show(tx)
	})
	if !errors.Is(err, store.ErrMoved) {
		return err
	}
	// A restored series must not be shown as active. If it cannot be halted, the attention list says that writes fail.
	_ = r.CheckLineage(ctx)
	return r.read(ctx, seriesName, show)
}

// CompleteArchived fills in the views that a write has left partial, since it does not read the archive. If the archive
// cannot be read now, they stay partial. A view may be nil.
func (r *Runner) CompleteArchived(ctx context.Context, seriesName string, views ...*protocol.View) {
	partial := map[int64][]*protocol.View{}
	for _, view := range views {
		if view != nil && view.Partial {
			partial[view.ID] = append(partial[view.ID], view)
		}
	}
	if len(partial) == 0 {
		return
	}
	_ = r.Show(ctx, seriesName, func(tx *store.Tx) error {
		for _, d := range tx.Documents().ByIDs(slices.Sorted(maps.Keys(partial))) {
			for _, view := range partial[d.ID] {
				*view = *r.Situation(tx).View(d)
			}
		}
		return nil
	})
}

// Show is the runner's Show for one result.
func Show[T any](ctx context.Context, r *Runner, seriesName string, look func(*store.Tx) T) (result T, err error) {
	err = r.Show(ctx, seriesName, keeping(&result, look))
	return result, err
}

// ShowAtLength is the runner's ShowAtLength for one result.
func ShowAtLength[T any](ctx context.Context, r *Runner, seriesName string, look func(*store.Tx) T) (result T, err error) {
	err = r.ShowAtLength(ctx, seriesName, keeping(&result, look))
	return result, err
}
