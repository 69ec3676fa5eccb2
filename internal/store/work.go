package store

import (
	"maps"
	"slices"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/series"
)

// Work is what a series has for the workers.
type Work struct {
	Series, Target string
	State          series.State

	Queued, Interactive, Unprepared bool
	// Expired: an attempt is past its deadline. Sends and Lookups: such calls are due.
	Expired, Sends, Lookups bool
	Reconcile               bool
	// Moving means that the series waits to change its target, and numbers nothing.
	Moving bool
}

// seriesIn is a recursive query named w that skips through an index which starts with series_id, one step for each series.
func seriesIn(source string) string {
	return `WITH RECURSIVE w (id) AS (
		SELECT (SELECT series_id FROM ` + source + ` ORDER BY series_id LIMIT 1)
		UNION ALL
		SELECT (SELECT series_id FROM ` + source + ` AND series_id > w.id ORDER BY series_id LIMIT 1) FROM w WHERE w.id IS NOT NULL
	) `
}

// WithWork lists the series that have some, in order of creation. Its cost follows visited, which is about the number of
// series with live documents.
func (tx *Catalog) WithWork() (found []*Work, visited int) {
	byID := map[int64]*Work{}
	of := func(id int64) *Work {
		if byID[id] == nil {
			byID[id] = &Work{}
		}
		return byID[id]
	}
	each(tx, func(lane Lane) {
		visited++
		work := of(lane.seriesID)
		// Unprepared work gets a turn too, in which it fails if its date has become impossible.
		work.Queued = true
		work.Interactive = work.Interactive || lane.Priority == document.Interactive
		work.Unprepared = work.Unprepared || lane.Kind == series.Undecided
	}, scanLane, selectAllLanes)
	due := func(r row) error {
		var id int64
		var expired, sends, lookups bool
		visited++
		err := r.Scan(&id, &expired, &sends, &lookups)
		if expired || sends || lookups {
			work := of(id)
			work.Expired = work.Expired || expired
			work.Sends = work.Sends || sends
			work.Lookups = work.Lookups || lookups
		}
		return err
	}
	tx.queue(`SELECT DISTINCT series_id, `+isUnderWay+`, status = 'sending' AND call_id = 0, status = 'uncertain'
		FROM live WHERE `+isUnsettled+` AND due_at <= $1`, due, micros(tx.Now))
	const dueIn = `EXISTS (SELECT 1 FROM live WHERE ` + isWaiting + ` AND series_id = w.id AND due_at > 0 AND due_at <= $1 AND status `
	tx.queue(seriesIn(`live WHERE `+isWaiting)+`SELECT id, false, `+dueIn+`= 'revoking'), `+dueIn+`<> 'revoking') FROM w WHERE id IS NOT NULL`, due, micros(tx.Now))
	each(tx, func(id int64) { of(id).Reconcile = true }, scanOne[int64],
		`SELECT id FROM series WHERE reconcile_due > 0 AND reconcile_due <= $1`, micros(tx.Now))
	each(tx, func(id int64) { of(id).Moving = true }, scanOne[int64], `SELECT id FROM series WHERE `+isMoving)
	tx.flush()
	if len(byID) == 0 {
		return nil, visited
	}
	return query(tx, func(r row) (*Work, error) {
		var id int64
		var name, target, state string
		err := r.Scan(&id, &name, &target, &state)
		work := of(id)
		work.Series = name
		work.Target = target
		work.State = series.State(state)
		return work, err
	}, `SELECT id, name, target, state FROM series WHERE id = ANY($1) ORDER BY id`, slices.Collect(maps.Keys(byID))), visited
}

// WithDueTracking names the series in which a delivery is due to be looked up.
func (tx *Catalog) WithDueTracking() []string {
	return query(tx, scanOne[string], seriesIn(`deliveries WHERE true`)+`SELECT (SELECT name FROM series WHERE id = w.id) FROM w
		WHERE EXISTS (SELECT 1 FROM deliveries WHERE series_id = w.id AND due_at > 0 AND due_at <= $1)`, micros(tx.Now))
}

// WithUpkeep returns the series that are being indexed, or have payloads to erase one day.
func (tx *Catalog) WithUpkeep() []*Series {
	ids := query(tx, scanOne[int64], seriesIn(`retained WHERE true`)+`SELECT id FROM w WHERE id IS NOT NULL UNION SELECT id FROM series WHERE indexed_to > 0`)
	if len(ids) == 0 {
		return nil
	}
	return tx.querySeries(`WHERE id = ANY($2) ORDER BY id`, ids)
}
