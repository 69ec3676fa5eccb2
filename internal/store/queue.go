package store

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/series"
)

// Queue is the table live, as the workers see it: the documents that wait for a number or for a call.
type Queue Tx

// Queue gives access to it.
func (tx *Tx) Queue() *Queue { return (*Queue)(tx) }

// The first two are the predicates of partial indexes, and must stay literals.
const (
	isUnsettled = `status IN ('sending', 'uncertain')`
	isWaiting   = `status IN ('pending', 'held', 'revoking')`
	isUnderWay  = `status = 'sending' AND call_id <> 0`
)

// Lane is the queued documents of one series that have the same priority and request, in order of arrival.
// It is stored as one text, so that the index can be skipped through from lane to lane, whatever their length.
type Lane struct {
	Priority document.Priority
	series.NumberRequest
	seriesID int64
	name     string
}

func laneOf(seriesID int64, d *document.Document) string {
	if d.Status != document.Queued {
		return ""
	}
	return strconv.FormatInt(seriesID, 10) + "/" + string(d.Priority) + "/" + d.Request.Date + "/" + string(d.Request.Kind) + "/" + d.Request.Prefix
}

// scanLane leaves a text that is no lane to series 0, which does not exist.
func scanLane(r row) (lane Lane, err error) {
	err = r.Scan(&lane.name)
	if fields := strings.SplitN(lane.name, "/", 5); len(fields) == 5 {
		lane.seriesID, _ = strconv.ParseInt(fields[0], 10, 64)
		lane.Priority = document.Priority(fields[1])
		lane.NumberRequest = series.NumberRequest{Date: fields[2], Kind: series.Kind(fields[3]), Prefix: fields[4]}
	}
	return lane, err
}

// lanesWithin finds the lanes whose names lie between low and high, for each row of bounds. It goes backwards, since
// dead entries gather at the front of a lane.
func lanesWithin(bounds string) string {
	return `WITH RECURSIVE lanes (low, lane) AS (
		SELECT low, (SELECT lane FROM live WHERE status = 'queued' AND lane > b.low AND lane < b.high ORDER BY lane DESC LIMIT 1) FROM (` + bounds + `) b
		UNION ALL
		SELECT low, (SELECT l.lane FROM live l WHERE l.status = 'queued' AND l.lane > lanes.low AND l.lane < lanes.lane ORDER BY l.lane DESC LIMIT 1)
		FROM lanes WHERE lanes.lane IS NOT NULL
	) SELECT lane FROM lanes WHERE lane IS NOT NULL`
}

var (
	selectAllLanes = lanesWithin(`SELECT CAST('' AS text) AS low, CAST('~' AS text) AS high`)
	// A series' lanes start with its id and "/". The next character in byte order is "0", which ends the range.
	selectLanesOfSeries = lanesWithin(`SELECT CAST(id AS text) || '/' AS low, CAST(id AS text) || '0' AS high FROM series WHERE id = ANY($1)`)
)

// inLane is a range, because with an equality the primary key could give the order too, through every other lane.
const inLane = `WHERE status = 'queued' AND lane >= $1 AND lane <= $1 ORDER BY lane, id LIMIT $2`

// firstQueuedAt is the arrival of the first document in the lane of a row x.
const firstQueuedAt = `(SELECT updated_at FROM live WHERE status = 'queued' AND live.lane >= x.lane AND live.lane <= x.lane ORDER BY live.lane, id LIMIT 1)`

// inLaneFrom starts at the id $3.
const inLaneFrom = `WHERE status = 'queued' AND (lane, id) >= ($1, $3) AND lane <= $1 ORDER BY lane, id LIMIT $2`

// Holds reports whether a queued document is in the lane.
func (l Lane) Holds(d *document.Document) bool {
	return l.Priority == d.Priority && l.NumberRequest == d.Request
}

func (tx *Queue) lanes() []Lane {
	return query(tx, scanLane, selectLanesOfSeries, []int64{tx.Series.ID})
}

// queueBacklogs describes the lanes that ask for a date. No other can be stranded.
func (tx *Queue) queueBacklogs(state *QueueState) {
	for _, lane := range state.Lanes {
		if lane.Date == "" {
			continue
		}
		tx.queue(`SELECT (SELECT key FROM documents WHERE id = q.id), (SELECT last_id FROM arrivals WHERE series_id = $3) - q.id + 1
			FROM (SELECT id FROM live `+inLane+`) q`, func(r row) error {
			found := series.Backlog{NumberRequest: lane.NumberRequest}
			err := r.Scan(&found.FirstKey, &found.AtMost)
			i := slices.IndexFunc(state.Backlogs, func(b series.Backlog) bool { return b.NumberRequest == found.NumberRequest })
			if i < 0 {
				state.Backlogs = append(state.Backlogs, found)
			} else if found.AtMost > state.Backlogs[i].AtMost {
				state.Backlogs[i] = found
			}
			return err
		}, lane.name, 1, tx.Series.ID)
	}
}

var (
	selectLaneForSending = forSending(selectLive + inLaneFrom)
	selectLane           = withIdentity(selectLive + inLaneFrom)
)

// First returns the first documents of each lane, in order of arrival. from may give a lane an id to start at.
func (tx *Queue) First(lanes []Lane, from map[Lane]int64, limit func(Lane) int) Later[[]*document.Document] {
	var found []*document.Document
	sql := selectLaneForSending
	if tx.Series.Local() {
		sql = selectLane
	}
	for _, lane := range lanes {
		collect(tx, &found, tx.scanDocument, sql, lane.name, limit(lane), from[lane])
	}
	return func() []*document.Document {
		tx.flush()
		slices.SortFunc(found, byArrival)
		return found
	}
}

func byArrival(a, b *document.Document) int { return cmp.Compare(a.ID, b.ID) }

// Unprepared returns the first documents of each lane whose recipient check is due, in order of arrival.
func (tx *Queue) Unprepared(limit int) []*document.Document {
	var found []*document.Document
	for _, lane := range tx.lanes() {
		if lane.Kind == series.Undecided {
			collect(tx, &found, tx.scanDocument, forSending(selectLive+strings.Replace(inLane, "ORDER", "AND due_at <= $3 ORDER", 1)), lane.name, limit, micros(tx.Now))
		}
	}
	tx.flush()
	slices.SortFunc(found, byArrival)
	return found
}

// Due returns the numbered documents whose next call is due, the longest overdue first. Sends and revocations are
// left out while the series' state forbids them.
func (tx *Queue) Due(limit int) Later[[]*document.Document] {
	const isDue = ` AND series_id = $1 AND due_at > 0 AND due_at <= $2 AND NOT (` + isUnderWay + `)
		AND ($3 OR NOT (status = 'sending' OR status = 'revoking')) ORDER BY due_at LIMIT $4`
	var found []*document.Document
	for _, statuses := range []string{isUnsettled, isWaiting} {
		if limit > 0 {
			collect(tx, &found, tx.scanDocument, forSending(selectLive+`WHERE `+statuses+isDue), tx.Series.ID, micros(tx.Now), tx.Series.State.Sends(), limit)
		}
	}
	return func() []*document.Document {
		tx.flush()
		slices.SortFunc(found, func(a, b *document.Document) int { return cmp.Or(a.Due.Compare(b.Due), byArrival(a, b)) })
		return found[:min(limit, len(found))]
	}
}

// Expired returns the documents whose attempt is past its deadline, in order of arrival.
func (tx *Queue) Expired() Later[[]*document.Document] {
	var found []*document.Document
	collect(tx, &found, tx.scanDocument, withIdentity(selectLive+`WHERE `+isUnsettled+` AND series_id = $1 AND due_at <= $2 AND `+isUnderWay),
		tx.Series.ID, micros(tx.Now))
	return func() []*document.Document {
		tx.flush()
		slices.SortFunc(found, byArrival)
		return found
	}
}

// CallIDs returns, by id, the call under way of each of the documents that is live, in any series.
func (tx *Queue) CallIDs(ids []int64) map[int64]int64 {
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

// Moving returns those of the documents, in any series, that are expected to change soon.
func (tx *Queue) Moving(ids []int64) map[int64]bool {
	moving := make(map[int64]bool, len(ids))
	var id int64
	var status document.Status
	tx.queue(`SELECT id, status FROM live WHERE id = ANY($1)`, func(r row) error {
		err := r.Scan(&id, (*string)(&status))
		moving[id] = status.Moving()
		return err
	}, ids)
	tx.flush()
	return moving
}

// Alone reports whether the series has at most one document that it may try to send.
func (tx *Queue) Alone() Later[bool] {
	var unsettled []int64
	var lanes []Lane
	collect(tx, &unsettled, scanOne[int64], `SELECT id FROM live WHERE `+isUnsettled+` AND series_id = $1 LIMIT 2`, tx.Series.ID)
	// An ordered series' queue waits for the open number.
	if !tx.Series.Ordered {
		collect(tx, &lanes, scanLane, selectLanesOfSeries, []int64{tx.Series.ID})
	}
	return func() bool {
		tx.flush()
		return len(unsettled)+len(lanes) <= 1
	}
}

// Room is how many more documents the series' max_queued allows, up to wanted.
func (tx *Queue) Room(wanted int) int {
	limit := tx.Series.MaxQueued
	if limit == 0 {
		return wanted
	}
	low, high := tx.Series.idRange()
	// The ids of the unfinished ones say how many there are at most, which usually saves counting them.
	oldest, anyLive := first(query(tx, scanOne[int64], `SELECT id FROM live WHERE id > $1 AND id < $2 ORDER BY id LIMIT 1`, low, high))
	if !anyLive {
		return min(wanted, limit)
	}
	if tx.lastID-oldest+1+int64(wanted) <= int64(limit) {
		return wanted
	}
	id := strconv.FormatInt(tx.Series.ID, 10)
	queued, _ := first(query(tx, scanOne[int], `SELECT count(*) FROM (SELECT 1 AS one FROM live WHERE status = 'queued' AND lane > $1 AND lane < $2 LIMIT $3) q`, id+"/", id+"0", limit))
	return min(wanted, limit-queued)
}

// AnyQueued reports whether the series has a document that waits for a number.
func (tx *Queue) AnyQueued() bool { return len(tx.lanes()) > 0 }
