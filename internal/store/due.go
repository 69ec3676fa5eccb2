package store

import (
	"maps"
	"slices"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/series"
)

// The first two are the predicates of partial indexes, and must stay literals.
const (
	flying   = `status IN ('sending', 'uncertain')`
	waiting  = `status IN ('pending', 'held', 'revoking')`
	underWay = `status = 'sending' AND call_id <> 0`
)

// Work is what a series has for the workers.
type Work struct {
	Series, Target string
	State          series.State

	Queued, Interactive, Unprepared bool
	// Expired: an attempt is past its deadline. Sends and Lookups: such calls are due.
	Expired, Sends, Lookups bool
	Reconcile               bool
}

// Work lists the series that have some. Its cost follows the number of series with live documents.
func (tx *Tx) Work() []*Work {
	byID := map[int64]*Work{}
	of := func(id int64) *Work {
		if byID[id] == nil {
			byID[id] = &Work{}
		}
		return byID[id]
	}
	tx.queue(selectLanes, func(r row) error {
		lane, err := scanLane(r)
		work := of(lane.seriesID)
		// Unprepared work gets a turn too, in which it fails if its date has become impossible.
		work.Queued, work.Interactive = true, work.Interactive || lane.Priority == document.Interactive
		work.Unprepared = work.Unprepared || lane.Kind == series.Undecided
		return err
	}, "", "~")
	due := func(r row) error {
		var id int64
		var expired, sends, lookups bool
		err := r.Scan(&id, &expired, &sends, &lookups)
		work := of(id)
		work.Expired, work.Sends, work.Lookups = work.Expired || expired, work.Sends || sends, work.Lookups || lookups
		return err
	}
	tx.queue(`SELECT DISTINCT series_id, `+underWay+`, status = 'sending' AND call_id = 0, status = 'uncertain'
		FROM live WHERE `+flying+` AND due_at <= $1`, due, micros(tx.Now))
	const dueIn = `EXISTS (SELECT 1 FROM live WHERE ` + waiting + ` AND series_id = w.id AND due_at > 0 AND due_at <= $1 AND status `
	tx.queue(`WITH RECURSIVE w (id) AS (
			SELECT (SELECT series_id FROM live WHERE `+waiting+` ORDER BY series_id LIMIT 1)
			UNION ALL
			SELECT (SELECT series_id FROM live WHERE `+waiting+` AND series_id > w.id ORDER BY series_id LIMIT 1) FROM w WHERE w.id IS NOT NULL
		) SELECT id, false, `+dueIn+`= 'revoking'), `+dueIn+`<> 'revoking') FROM w WHERE id IS NOT NULL`, due, micros(tx.Now))
	each(tx, func(id int64) { of(id).Reconcile = true }, scanOne[int64],
		`SELECT id FROM series WHERE reconcile_due > 0 AND reconcile_due <= $1`, micros(tx.Now))
	if len(byID) == 0 {
		return nil
	}
	return query(tx, func(r row) (*Work, error) {
		var id int64
		var name, target, state string
		err := r.Scan(&id, &name, &target, &state)
		work := of(id)
		work.Series, work.Target, work.State = name, target, series.State(state)
		return work, err
	}, `SELECT id, name, target, state FROM series WHERE id = ANY($1)`, slices.Collect(maps.Keys(byID)))
}

// Due returns the numbered documents whose next call is due, the longest overdue first. Sends and revocations are
// left out while the series' state forbids them.
func (tx *Tx) Due(limit int) []*document.Document {
	const isDue = ` AND series_id = $1 AND due_at > 0 AND due_at <= $2 AND NOT (` + underWay + `)
		AND ($3 OR NOT (status = 'sending' OR status = 'revoking')) ORDER BY due_at LIMIT $4`
	var found []*document.Document
	for _, statuses := range []string{flying, waiting} {
		collect(tx, &found, tx.scanDocument, forSending(selectLive+`WHERE `+statuses+isDue),
			tx.Series.ID, micros(tx.Now), tx.Series.State.Sends(), limit)
	}
	tx.flush()
	slices.SortFunc(found, func(a, b *document.Document) int { return a.Due.Compare(b.Due) })
	return found[:min(limit, len(found))]
}

// Expired returns the documents whose attempt is past its deadline.
func (tx *Tx) Expired() []*document.Document {
	return query(tx, tx.scanDocument, withIdentity(selectLive+`WHERE `+flying+` AND series_id = $1 AND due_at <= $2 AND `+underWay),
		tx.Series.ID, micros(tx.Now))
}

// Calls returns, by id, the call under way of each of the documents that is live.
func (tx *Tx) Calls(ids []int64) map[int64]int64 {
	calls := make(map[int64]int64, len(ids))
	var id, call int64
	tx.queue(`SELECT id, call_id FROM live WHERE id = ANY($1)`, func(r row) error {
		err := r.Scan(&id, &call)
		calls[id] = call
		return err
	}, ids)
	tx.flush()
	return calls
}
