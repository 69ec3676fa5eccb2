package archive

import (
	"cmp"
	"context"
	"io/fs"
	"slices"

	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/register"
	"github.com/gapless/gapless/internal/segment"
	"github.com/gapless/gapless/internal/store"
)

// A segment is built in memory, so these bound a run's memory.
const (
	maxRecords    = 5000
	maxPlainBytes = 16 << 20
	// maxEntries is the larger, so that the register keeps up with the documents.
	maxEntries = 6000
)

// writeSegment writes the one after last, unless nothing is left, and reports whether it has.
func (r *run) writeSegment(ctx context.Context, last store.StoredSegment) (written bool, err error) {
	w, start := segment.NewWriter(r.cutoff.Date), r.after
	for more := true; more && w.Len() < maxRecords && w.PlainBytes < maxPlainBytes; {
		if more, err = r.addRecords(ctx, w); err != nil {
			return false, err
		}
	}
	var name string
	var content []byte
	if err := r.Runner.ShowAtLength(ctx, r.name, func(tx *store.Tx) error {
		entries := r.oldEntries(tx, last.Cut)
		// An unused series can be deleted, which would leave its segment to the next series with its id or its name.
		if w.Len() == 0 && (len(entries) == 0 || tx.Catalog().IsUnused()) {
			return nil
		}
		key, err := r.Store.Keyring.Key(tx.SealingKey)
		if err != nil {
			return err
		}
		name = tx.Archive().NameAfter(last)
		head := tx.Register().Head()
		content, err = w.Finish(name, key, entries, head.Seq, head.Hash)
		return err
	}); err != nil || content == nil {
		return false, err
	}
	limited, cancel := r.Env.WithTimeout(ctx, objectTimeout)
	defer cancel()
	if err := r.Objects.Create(limited, name, content); err != nil {
		return false, fault.New(fault.Unavailable, "segment %s cannot be written to the archive: %v", name, err)
	}
	next, err := r.open(ctx, name)
	if next == nil {
		return false, cmp.Or(err, store.SegmentError(name, fs.ErrNotExist))
	}
	if !slices.Equal(next.Hash(), segment.Hash(content)) {
		r.after = start // another node was first, perhaps with other documents
	}
	return true, r.adopt(ctx, last, next)
}

// addRecords adds one batch, and reports whether there was any.
func (r *run) addRecords(ctx context.Context, w *segment.Writer) (found bool, err error) {
	began := r.Env.Now()
	var head int64
	err = r.Runner.ShowAtLength(ctx, r.name, func(tx *store.Tx) error {
		var ids []int64
		bytes := int64(w.PlainBytes)
		for _, candidate := range tx.Archive().Candidates(r.cutoff, r.after, batchSize) {
			if bytes >= maxPlainBytes {
				break
			}
			ids, bytes, r.after = append(ids, candidate.ID), bytes+candidate.Bytes, candidate.ID
		}
		if found, head = len(ids) > 0, tx.Register().Head().Seq; !found {
			return nil
		}
		for _, record := range tx.Archive().Records(ids) {
			if err := w.Add(record); err != nil {
				return err
			}
		}
		return nil
	})
	r.giveWay(ctx, began, head)
	return found, err
}

// oldEntries are those after a cut, up to the first that is too new. They stop before one that breaks the chain, which
// must stay where it can be repaired.
func (r *run) oldEntries(tx *store.Tx, cut register.Head) (entries []segment.Entry) {
	for _, e := range tx.Register().Entries(cut.Seq, maxEntries) {
		expected := *e
		cut.Append(r.name, &expected)
		isOld := e.Date != "" && e.Date < r.cutoff.Date || e.At.UnixMicro() < r.cutoff.Moment
		if !isOld || expected.Seq != e.Seq || !slices.Equal(expected.Hash, e.Hash) {
			break
		}
		entries = append(entries, segment.EntryOf(e))
	}
	return entries
}
