package reconcile

import (
	"cmp"
	"context"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/target"
)

// adopt makes our rows agree with a record of the target. The slot's date is the latest that the number can have.
func (r *run) adopt(ctx context.Context, slot series.Slot, answer target.Answer) error {
	if date := answer.Record.IssueDate; date != "" && r.series.Period(date) == slot.Period {
		slot.Date = date
	}
	reached, err := r.advance(ctx, slot)
	if err != nil {
		return err
	}
	if !reached {
		return r.cannotPlace(ctx, answer.Record)
	}
	return r.commit(ctx, func(tx *store.Tx, change *protocol.Change, report *series.Reconciliation) {
		m := mending{actor: r.request.Actor, conflicts: r.conflicts, tx: tx, change: change, report: report, slot: slot, answer: answer}
		m.mend()
	})
}

// advance moves a counter forward to a slot, and leaves the numbers on the way unclaimed. It reports whether the
// slot is within the counter's reach.
func (r *run) advance(ctx context.Context, slot series.Slot) (reached bool, err error) {
	for more := true; more && err == nil; {
		err = r.commit(ctx, func(tx *store.Tx, change *protocol.Change, _ *series.Reconciliation) {
			counter := tx.Numbers().Counter(slot.CounterID)
			reached = slot.Ordinal >= counter.First && slot.Ordinal-counter.Last <= maxHoles
			more = reached && counter.Last < slot.Ordinal
			if !more {
				return
			}
			span := store.Span{CounterID: slot.CounterID, From: counter.Last + 1, To: min(slot.Ordinal, counter.Last+pageSize)}
			// A counter that fell behind its own rows passes numbers that have holders.
			held := map[int64]bool{}
			tx.Numbers().Each(span, func(ordinal int64, _ string, _ store.Ownership) { held[ordinal] = true })
			for counter.Last < span.To {
				counter.Last++
				if !held[counter.Last] {
					passed := r.series.Slot(slot.Prefix, counter.Last, slot.Date)
					passed.Date = ""
					change.NewNumbers = append(change.NewNumbers, series.Number{Slot: passed, Holder: series.Unclaimed})
				}
			}
			counter.LastDate = max(counter.LastDate, slot.Date)
			change.Counters = []series.Counter{counter}
			more = counter.Last < slot.Ordinal
		})
	}
	return reached, err
}

func (r *run) cannotPlace(ctx context.Context, record target.Record) error {
	return r.commit(ctx, func(tx *store.Tx, change *protocol.Change, report *series.Reconciliation) {
		if d := tx.Documents().ByUUID(record.UUID); d != nil {
			r.conflicts[d.ID] = false
			change.Misplace(d, record)
		}
		report.Problem("the target has UUID %s as number %s, which is in none of the series' counters", record.UUID, record.Number)
	})
}

// mending is the transaction that adopts one record.
type mending struct {
	actor     string
	conflicts map[int64]bool
	tx        *store.Tx
	change    *protocol.Change
	report    *series.Reconciliation
	slot      series.Slot
	answer    target.Answer
}

func (m *mending) mend() {
	record := m.answer.Record
	number, _ := m.tx.Numbers().At(m.slot)
	holder := m.tx.Documents().ByID(number.DocumentID)
	owner := m.tx.Documents().ByUUID(record.UUID)
	if owner != nil {
		m.conflicts[owner.ID] = false
	}
	// A date that the target does not tell stays unknown rather than guessed.
	slot := m.slot
	slot.Date = record.IssueDate
	switch {
	case holder != nil && holder.UUID == record.UUID:
		if slot.Date == "" {
			slot.Date = holder.Date
		}
		m.confirm(holder, slot)
		return
	case holder != nil && holder.Status.WasIssued():
		m.report.Problem("number %s is issued to key %q, but the target has it under UUID %s", slot.Number, holder.Key, record.UUID)
		if owner != nil {
			m.change.Misplace(owner, record)
		}
		return
	case holder != nil:
		m.change.Displace(holder, m.actor)
		m.report.Changed(&m.report.Requeued, "key %q lost number %s, and is %s", holder.Key, slot.Number, holder.Status)
	}
	if owner != nil && !owner.Status.WasIssued() {
		if number.Holder == series.Voided {
			m.change.ReleaseNumber(slot, document.Act{Actor: m.actor, Reason: "reconcile: the target has this number, so its void is lifted"})
		}
		m.restore(owner, slot)
		return
	}
	if owner != nil {
		m.report.Problem("key %q is issued as number %s, but the target has its UUID as %s", owner.Key, owner.Number, slot.Number)
	}
	if number.Holder != series.ByOutsider || number.ExternalUUID != record.UUID {
		m.change.RecordExternal(slot, record, document.Act{Actor: m.actor, Reason: "reconcile: the target has this number, " + string(record.Verdict)})
		m.report.Changed(&m.report.External, "number %s is external, under UUID %s", slot.Number, record.UUID)
		m.moveDate(slot)
	}
}

// confirm deals with a document that has the number which the target says it has.
func (m *mending) confirm(d *document.Document, slot series.Slot) {
	record := m.answer.Record
	switch rejected := record.Verdict == target.Rejected; {
	case d.Status.WasIssued():
		if d.Status == document.Issued && (rejected || !d.Agrees(record)) {
			m.report.Problem("number %s is issued, but the target has it %s, or with another date or content", d.Number, record.Verdict)
		}
	case rejected && (d.Status == document.Voided || d.NumberUsed):
	case record.Verdict == target.Pending && d.Status == document.Pending && d.Agrees(record):
	case d.TargetHash != "" && d.TargetHash == record.ContentHash:
	default:
		m.restore(d, slot)
	}
}

func (m *mending) restore(d *document.Document, slot series.Slot) {
	if d.Numbered() && d.Number != slot.Number {
		m.report.Changed(&m.report.Released, "number %s is released by key %q", d.Number, d.Key)
	}
	m.change.Restore(d, slot, m.answer, m.tx.Documents().Revisions([]int64{d.ID}), m.actor)
	m.report.Changed(&m.report.Restored, "key %q has number %s, and is %s", d.Key, d.Number, d.Status)
	if d.Cause == document.Conflict {
		m.report.Problem("key %q: %s", d.Key, d.Message)
	}
	m.moveDate(d.Slot)
}

// moveDate keeps later numbers from being dated before one that was found below the counter. If its date is unknown, the
// latest that it can have counts.
func (m *mending) moveDate(slot series.Slot) {
	slot.Date = cmp.Or(slot.Date, m.slot.Date)
	if counter := m.tx.Numbers().Counter(slot.CounterID); slot.Date > counter.LastDate && m.tx.Series.Period(slot.Date) == slot.Period {
		counter.LastDate = slot.Date
		m.change.Counters = []series.Counter{counter}
	}
}

// settleUnclaimed releases the numbers that nobody has. Where the target could not be asked, they count as used.
func (r *run) settleUnclaimed(ctx context.Context) (err error) {
	for more := true; more && err == nil; {
		err = r.commit(ctx, func(tx *store.Tx, change *protocol.Change, report *series.Reconciliation) {
			unclaimed := tx.Numbers().HeldBy(series.Unclaimed, pageSize)
			for _, number := range unclaimed {
				if r.canAsk(number.CounterID) {
					change.ReleaseNumber(number.Slot, document.Act{Actor: r.request.Actor, Reason: "reconcile: neither a document nor the target has this number"})
					report.Changed(&report.Released, "number %s has no owner, and is released", number.Number)
				} else {
					change.RecordExternal(number.Slot, target.Record{}, document.Act{Actor: r.request.Actor, Reason: "reconcile: below the last number used, as given by a person"})
					report.Changed(&report.External, "number %s is external, under an unknown UUID", number.Number)
				}
			}
			more = len(unclaimed) == pageSize
		})
	}
	return err
}
