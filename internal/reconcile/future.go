package reconcile

import (
	"context"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/target"
	"github.com/gapless/gapless/internal/txn"
)

// reviewFutureDates frees a counter that an outsider's date blocks, if the target has corrected that date or a person
// says that it is a mistake.
func (r *run) reviewFutureDates(ctx context.Context) error {
	ahead, err := txn.Get(ctx, r.runner, r.name, func(tx *store.Tx) []series.Number { return tx.Numbers().ExternalAfter(tx.Series.Today(tx.Now)) })
	if err != nil || len(ahead) == 0 {
		return err
	}
	queries := make([]target.Query, len(ahead))
	for i, number := range ahead {
		queries[i].Number = number.Number
	}
	answers, err := r.lookUp(ctx, queries)
	for i := 0; err == nil && i < len(answers); i++ {
		err = r.commit(ctx, func(tx *store.Tx, change *protocol.Change, report *series.Reconciliation) {
			r.reviewDate(tx, change, report, ahead[i], answers[i].Record.IssueDate)
		})
	}
	return err
}

// reviewDate takes the date that the target tells now, which may be empty.
func (r *run) reviewDate(tx *store.Tx, change *protocol.Change, report *series.Reconciliation, number series.Number, told string) {
	if stored, _ := tx.Numbers().At(number.Slot); stored != number {
		return // a replayed request has taken it
	}
	today, slot, act := tx.Series.Today(tx.Now), number.Slot, document.Act{Actor: r.request.Actor}
	switch {
	case told != "" && told <= today:
		slot.Date = told
		act.Reason = "reconcile: the target has corrected its date, which was " + number.Date
	case r.request.IgnoreFutureDates:
		slot.Date = ""
		act.Reason = "reconcile: its date, " + number.Date + ", is a mistake, as a person attests"
	case tx.Series.Period(number.Date) != number.Period: // such a date has moved no counter
		return
	default:
		report.Problem("number %s was used outside gapless with the date %s, so %s gives no number before then; correct that date at the target and reconcile again, or reconcile with ignore_future_dates",
			number.Number, number.Date, number.CounterID)
		return
	}
	change.RecordExternal(slot, target.Record{UUID: number.ExternalUUID}, act)
	report.Changed(&report.External, "number %s is no longer dated %s", number.Number, number.Date)
	// Today is the latest that an undated number can have.
	counter := tx.Numbers().Counter(number.CounterID)
	counter.LastDate = min(counter.LastDate, max(today, tx.Numbers().LatestDateBeside(number.Slot)))
	change.Counters = []series.Counter{counter}
}
