package events

import (
	"context"

	"github.com/gapless/gapless/internal/batch"
	"github.com/gapless/gapless/internal/store"
)

// maxReads leaves the connections to issuing, however many sinks have events.
const maxReads = 2

// database is the sinks' way to the store. Their writes share transactions.
type database struct {
	store  *store.Store
	reads  chan struct{}
	writes batch.Batcher[*write]
}

type write struct {
	change func(*store.Tx)
	done   chan error
}

func newDatabase(s *store.Store) *database {
	d := &database{store: s, reads: make(chan struct{}, maxReads)}
	d.writes.Flush, d.writes.Fits = d.commit, batch.AtMost[*write](256)
	return d
}

func (d *database) read(ctx context.Context, seriesName string, look func(*store.Tx) error) error {
	select {
	case d.reads <- struct{}{}:
		defer func() { <-d.reads }()
	case <-ctx.Done():
		return ctx.Err()
	}
	ctx, cancel := context.WithTimeout(ctx, store.ReadTimeout)
	defer cancel()
	return d.store.Read(ctx, seriesName, look)
}

func (d *database) write(change func(*store.Tx)) error {
	w := &write{change, make(chan error, 1)}
	d.writes.Add("", w)
	return <-w.done
}

func (d *database) commit(_ string, writes []*write) {
	err := d.store.Write(context.Background(), "", 0, func(tx *store.Tx) error {
		for _, w := range writes {
			w.change(tx)
		}
		return nil
	})
	for _, w := range writes {
		w.done <- err
	}
}
