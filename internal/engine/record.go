package engine

import (
	"context"
	"errors"
	"time"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/register"
	"github.com/gapless/gapless/internal/store"
	"github.com/gapless/gapless/internal/target"
)

// triesWhenStopping bounds how long a node that is stopping waits for its database.
const triesWhenStopping = 3

// record commits a batch of results. Repeating it is harmless, since each result is fenced by its call's id.
// Giving up is safe too: the documents come back at their deadlines.
func (d *dispatcher) record(seriesName string, calls []*call) {
	results := make([]document.Result, len(calls))
	for i, c := range calls {
		results[i] = c.result
	}
	ctx := context.Background()
	for tries := 1; ; tries++ {
		_, err := d.change(ctx, seriesName, store.Register, func(tx *store.Tx, change *document.Change) error {
			applyResults(tx, change, results)
			return nil
		})
		switch {
		case err == nil:
			return
		case errors.Is(err, store.ErrConstraint):
			d.halt(ctx, seriesName, "the database refused a result as a duplicate: "+err.Error())
			return
		case !errors.Is(err, store.ErrUnavailable) || d.stopping.Load() && tries >= triesWhenStopping:
			d.log.Error("results were not recorded; their documents will be looked up", "series", seriesName, "error", err)
			return
		case tries == 1:
			d.log.Warn("results wait for the database", "series", seriesName, "error", err)
		}
		time.Sleep(databaseBackoff)
	}
}

func applyResults(tx *store.Tx, change *document.Change, results []document.Result) {
	current := currentDocuments(tx, results)
	change.Entries = make([]register.Entry, 0, len(results))
	var succeeded time.Time
	failures := false
	for _, result := range results {
		switch answer := result.Answer; {
		case result.Stamped.NextCall() != document.Send:
		case answer.Outcome != target.Stored:
			failures = true
		case answer.Record.Verdict != target.Rejected && result.Began.After(succeeded):
			succeeded = result.Began
		}
	}
	if !succeeded.IsZero() {
		tx.SaveSuccess(succeeded)
	}
	if failures {
		change.LastSuccess = tx.LastSuccess()
	}
	for _, result := range results {
		// After a restore the id may be unused, or another document's.
		if d := current[result.Stamped.ID]; d != nil && d.UUID == result.Stamped.UUID {
			change.Record(d, result)
		}
	}
}

// currentDocuments loads only those that have moved on. One that still waits for its call is as it was stamped.
func currentDocuments(tx *store.Tx, results []document.Result) map[int64]*document.Document {
	ids := make([]int64, len(results))
	for i, result := range results {
		ids[i] = result.Stamped.ID
	}
	calls := tx.Calls(ids)
	current := make(map[int64]*document.Document, len(results))
	var moved []int64
	for _, result := range results {
		if calls[result.Stamped.ID] == result.Stamped.CallID {
			current[result.Stamped.ID] = new(*result.Stamped)
		} else {
			moved = append(moved, result.Stamped.ID)
		}
	}
	for _, d := range tx.Documents(moved) {
		current[d.ID] = d
	}
	return current
}
