package reconcile

import (
	"context"
	"errors"
	"slices"

	"github.com/gapless/gapless/internal/archive"
	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/segment"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/txn"
)

// recoverArchive brings back the documents of segments that the database does not know. It waits for an archive that
// cannot be read, which may have numbers that nothing else has.
func (r *run) recoverArchive(ctx context.Context) error {
	for {
		last, next, err := r.archive.Unknown(ctx, r.name)
		if unopened, is := errors.AsType[*archive.UnopenedError](err); is {
			return r.giveUp(ctx, unopened.Error())
		}
		if fault.CodeOf(err) == fault.Unavailable {
			r.obstacle.Store(new(err.Error()))
			if err := r.pause(txn.OutageWait); err != nil {
				return err
			}
			continue
		}
		r.obstacle.Store(nil)
		if err != nil || next == nil {
			return err
		}
		for parts := range slices.Chunk(next.Records, 200) {
			if err := r.recoverRecords(ctx, next, parts); err != nil {
				return err
			}
		}
		if err := r.commit(ctx, func(tx *store.Tx, _ *protocol.Change, _ *series.Reconciliation) {
			if tx.Archive().Last().Nth == last.Nth {
				tx.Archive().AddSegment(last, next)
			}
		}); err != nil {
			return err
		}
	}
}

func (r *run) recoverRecords(ctx context.Context, from *segment.Segment, parts []segment.Part) error {
	records, keys := make([]*segment.Record, len(parts)), make([]string, len(parts))
	for i, part := range parts {
		var err error
		if records[i], err = from.Record(part); err != nil {
			return r.giveUp(ctx, store.SegmentError(from.Name, err).Error())
		}
		keys[i] = records[i].Key
	}
	var known map[string]*document.Document
	var restored bool
	err := r.runner.Read(ctx, r.name, func(tx *store.Tx) error {
		known, restored = tx.Documents().ByKeys(keys), tx.Archive().IsOlderThan(from)
		return nil
	})
	for _, record := range records {
		if err != nil || isCurrent(known[record.Key], record, restored) {
			continue
		}
		if record.Ordinal > 0 {
			err = r.reach(ctx, record)
		}
		if err == nil {
			err = r.commit(ctx, func(tx *store.Tx, change *protocol.Change, report *series.Reconciliation) {
				r.recover(tx, change, report, record)
			})
		}
	}
	return err
}

// reach moves a counter up to a record's number. An imported number begins a new counter, as it did before.
func (r *run) reach(ctx context.Context, record *segment.Record) error {
	if isImported := len(record.Current().ContentHash) == 0; isImported {
		if err := r.commit(ctx, func(tx *store.Tx, change *protocol.Change, _ *series.Reconciliation) {
			if counter := tx.Numbers().Counter(record.Slot().CounterID); tx.Series.BeginAt(&counter, record.Ordinal) {
				counter.LastDate = record.Date
				change.Counters = []series.Counter{counter}
			}
		}); err != nil {
			return err
		}
	}
	_, err := r.advance(ctx, record.Slot())
	return err
}

// isCurrent reports whether the database knows as much of a document as its record does. Only after a restore can a
// version belong to another history than the record's. Otherwise a run has stopped before it recorded its segment.
func isCurrent(d *document.Document, record *segment.Record, restored bool) bool {
	if d == nil || d.Version < record.Version {
		return false
	}
	erased := record.Revision > 0 && record.Current().Payload == nil
	sameFate := d.Number == record.Text && (string(d.Status) == record.Status || d.Status.WasIssued() && record.Status == string(document.Issued))
	return !restored || sameFate && (d.Erased || !erased)
}

func (r *run) recover(tx *store.Tx, change *protocol.Change, report *series.Reconciliation, record *segment.Record) {
	existing := tx.Documents().Existing([]string{record.Key}, []string{record.UUID})
	d := existing.ByKey[record.Key]
	number, _ := tx.Numbers().At(record.Slot())
	holder := tx.Documents().ByID(number.DocumentID)
	if holder != nil && holder.Key == record.Key {
		holder = nil
	}
	switch {
	case d == nil && existing.UUIDs.Taken(record.UUID, tx.Series.Rules, series.Set{r.name}), d != nil && d.UUID != record.UUID:
		report.Problem("the archive has key %q with UUID %s, but in the database another document has that key or that UUID", record.Key, record.UUID)
		return
	case d != nil && d.Status.WasIssued() && (d.Number != record.Text || !document.Status(record.Status).WasIssued()):
		report.Problem("key %q is issued as number %s, but the archive has it %s %s", d.Key, d.Number, record.Status, record.Text)
		return
	case holder != nil && holder.Status.WasIssued():
		report.Problem("number %s is issued to key %q, but the archive has it for key %q", record.Text, holder.Key, record.Key)
		return
	case holder != nil:
		change.Displace(holder, r.request.Actor)
		report.Changed(&report.Requeued, "key %q lost number %s, and is %s", holder.Key, record.Text, holder.Status)
	case number.Holder == series.Voided:
		change.ReleaseNumber(number.Slot, document.Act{Actor: r.request.Actor, Reason: "reconcile: the archive has this number, so its void is lifted"})
	}
	if d == nil {
		d = &document.Document{ID: tx.Documents().NextID(), SharesUUID: existing.UUIDs.Add(record.UUID, tx.Series.Rules)}
	}
	tx.Archive().BringBack([]*document.Document{d})
	tx.Archive().WriteContent(d.ID, record)
	counter := tx.Numbers().Counter(record.Slot().CounterID)
	change.Recover(d, tx.Archive().DocumentOf(record), record.Ordinal >= counter.Last && record.Date >= counter.LastDate, r.request.Actor)
	report.Changed(&report.Restored, "key %q is recovered from the archive, and is %s", d.Key, d.Status)
	if d.Numbered() && d.Date > counter.LastDate {
		counter.LastDate = d.Date
		change.Counters = []series.Counter{counter}
	}
	if len(tx.Series.Searchable) > 0 {
		tx.Privacy().RestartIndexing()
	}
}
