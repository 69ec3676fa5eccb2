package store

import (
	"slices"
	"time"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/protocol"
	"github.com/gapless/gapless/internal/series"
)

// Attention finds what may need a person. Its table notices has the ids of the final documents that await an
// acknowledgement, and for a reconcile's problems the id below a series' first.
type Attention Tx

// Attention gives access to it.
func (tx *Tx) Attention() *Attention { return (*Attention)(tx) }

func (w *writes) addNotices(tx *Tx, change *protocol.Change) {
	for _, d := range change.Documents {
		if d.Notice() != "" {
			w.notices = append(w.notices, []any{d.ID, tx.Series.ID})
		}
	}
	if record := change.Reconciliation; record != nil && !record.FinishedAt.IsZero() {
		id, _ := tx.Series.idRange()
		w.exec(`DELETE FROM notices WHERE id = $1`, id)
		if record.HasOpenProblems() {
			w.notices = append(w.notices, []any{id, tx.Series.ID})
		}
	}
}

// Signs say where a series is worth a closer look.
type Signs int

// The signs. A waiting document is a live one that is not held.
const (
	HasWaiting Signs = 1 << iota
	HasOldWaiting
	HasHeld
	HasNotices
	HasUndelivered
	HasReleased
)

// Signs returns them by series, in one round trip. A document is old if it was queued or numbered before a moment.
func (tx *Attention) Signs(old time.Time) map[int64]Signs {
	signs := map[int64]Signs{}
	add := func(sign Signs, sql string, args ...any) {
		each(tx, func(id int64) { signs[id] |= sign }, scanOne[int64], sql, args...)
	}
	addLanes := func(sign Signs, sql string, args ...any) {
		each(tx, func(lane Lane) { signs[lane.seriesID] |= sign }, scanLane, sql, args...)
	}
	addLanes(HasWaiting, selectAllLanes)
	addLanes(HasOldWaiting, `SELECT lane FROM (`+selectAllLanes+`) x WHERE `+firstQueuedAt+` <= $1`, micros(old))
	for _, statuses := range []string{isUnsettled, isWaiting + ` AND status <> 'held'`} {
		add(HasWaiting, `SELECT DISTINCT series_id FROM live WHERE `+statuses)
		add(HasOldWaiting, `SELECT DISTINCT series_id FROM live WHERE `+statuses+` AND numbered_at <= $1`, micros(old))
	}
	add(HasHeld, `SELECT DISTINCT series_id FROM live WHERE `+isWaiting+` AND status = 'held'`)
	add(HasNotices, `SELECT DISTINCT series_id FROM notices`)
	add(HasUndelivered, seriesIn(`deliveries WHERE true`)+`SELECT id FROM w WHERE EXISTS (SELECT 1 FROM deliveries WHERE series_id = w.id AND due_at = 0)`)
	add(HasReleased, `SELECT DISTINCT series_id FROM numbers /* INDEXED BY numbers_unusual */ WHERE document_id = 0 AND holder = 'released'`)
	tx.flush()
	return signs
}

// LatestCounters returns, by series, the counters of the latest period that has any.
func (tx *Attention) LatestCounters() map[int64][]series.Counter {
	counters := map[int64][]series.Counter{}
	tx.queue(`SELECT series_id, `+counterColumns+` FROM counters WHERE (series_id, period) IN
		(SELECT id, (SELECT max(period) FROM counters WHERE series_id = series.id) FROM series) ORDER BY series_id, prefix`, func(r row) error {
		var id int64
		var c series.Counter
		err := r.Scan(&id, &c.Prefix, &c.Period, &c.First, &c.Last, &c.LastDate)
		counters[id] = append(counters[id], c)
		return err
	})
	tx.flush()
	return counters
}

// Notices returns the first of the series' documents with a status that await an acknowledgement, and how many there are.
func (tx *Attention) Notices(status document.Status, limit int) ([]*document.Document, int64) {
	low, high := tx.Series.idRange()
	return tx.firstAndCount(`notices WHERE id > $2 AND id < $3 AND (SELECT status FROM finished WHERE finished.id = notices.id) = $4`, limit, low, high, string(status))
}

// Held is Notices for held documents.
func (tx *Attention) Held(limit int) ([]*document.Document, int64) {
	return tx.firstAndCount(`live WHERE `+isWaiting+` AND series_id = $2 AND status = 'held'`, limit, tx.Series.ID)
}

func (tx *Attention) firstAndCount(source string, limit int, args ...any) ([]*document.Document, int64) {
	var total int64
	ids := query(tx, func(r row) (id int64, err error) {
		err = r.Scan(&id, &total)
		return id, err
	}, `SELECT id, count(*) OVER () FROM `+source+` ORDER BY id + 0 LIMIT $1`, append([]any{limit}, args...)...)
	return tx.documents(ids), total
}

// Oldest returns the documents that have waited longest for a number or for the target: the first of each lane, and up to
// limit of each other kind.
func (tx *Attention) Oldest(limit int) []*document.Document {
	var ids []int64
	for _, lane := range (*Queue)(tx).lanes() {
		collect(tx, &ids, scanOne[int64], `SELECT id FROM live `+inLane, lane.name, 1)
	}
	for _, statuses := range []string{isUnsettled, isWaiting + ` AND status = 'pending'`, isWaiting + ` AND status = 'revoking'`} {
		collect(tx, &ids, scanOne[int64], `SELECT id FROM live WHERE `+statuses+` AND series_id = $1 ORDER BY numbered_at, id + 0 LIMIT $2`, tx.Series.ID, limit)
	}
	tx.flush()
	slices.Sort(ids)
	return tx.documents(ids)
}

// SucceededAt is when the series' latest successful send began.
func (tx *Attention) SucceededAt() time.Time {
	at, _ := first(query(tx, scanOne[int64], `SELECT succeeded_at FROM heads WHERE series_id = $1`, tx.Series.ID))
	return instant(at)
}
