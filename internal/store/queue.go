package store

import (
	"strconv"
	"strings"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/series"
	"github.com/gapless/gapless/internal/ubltr"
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

func scanLane(r row) (lane Lane, err error) {
	if err := r.Scan(&lane.name); err != nil {
		return lane, err
	}
	id, rest, _ := strings.Cut(lane.name, "/")
	priority, rest, _ := strings.Cut(rest, "/")
	lane.Priority = document.Priority(priority)
	lane.Date, rest, _ = strings.Cut(rest, "/")
	kind, prefix, _ := strings.Cut(rest, "/")
	lane.Kind, lane.Prefix = ubltr.Kind(kind), prefix
	lane.seriesID, err = strconv.ParseInt(id, 10, 64)
	return lane, err
}

// selectLanes finds the lanes whose names lie between $1 and $2. It goes backwards, since dead entries gather at
// the front of a lane.
const selectLanes = `WITH RECURSIVE lanes (lane) AS (
		SELECT (SELECT lane FROM live WHERE status = 'queued' AND lane > $1 AND lane < $2 ORDER BY lane DESC LIMIT 1)
		UNION ALL
		SELECT (SELECT l.lane FROM live l WHERE l.status = 'queued' AND l.lane > $1 AND l.lane < lanes.lane ORDER BY l.lane DESC LIMIT 1)
		FROM lanes WHERE lanes.lane IS NOT NULL
	) SELECT lane FROM lanes WHERE lane IS NOT NULL`

// inLane is a range, because with an equality the primary key could give the order too, through every other lane.
const inLane = `WHERE status = 'queued' AND lane >= $1 AND lane <= $1 ORDER BY lane, id LIMIT $2`

func (tx *Tx) queueLanes(s *Series, lanes *[]Lane) {
	id := strconv.FormatInt(s.ID, 10)
	collect(tx, lanes, scanLane, selectLanes, id+"/", id+"0") // "0" follows "/"
}

// Unprepared returns the first documents of each lane whose recipient check is due, in no particular order.
func (tx *Tx) Unprepared(limit int) []*document.Document {
	var lanes []Lane
	var found []*document.Document
	tx.queueLanes(tx.Series, &lanes)
	tx.flush()
	for _, lane := range lanes {
		if lane.Kind == series.Undecided {
			collect(tx, &found, tx.scanDocument, forSending(selectLive+strings.Replace(inLane, "ORDER", "AND due_at <= $3 ORDER", 1)), lane.name, limit, micros(tx.Now))
		}
	}
	tx.flush()
	return found
}

// Outlook is what decides which of a series' queued documents may be numbered.
type Outlook struct {
	series.Position
	Lanes []Lane
	// Unsettled counts the sending and uncertain documents of the target's active series, Troubled those of them
	// that have failed before.
	Unsettled, Troubled int
}

// Outlook loads it.
func (tx *Tx) Outlook() Outlook {
	var outlook Outlook
	tx.queueLanes(tx.Series, &outlook.Lanes)
	tx.queuePosition(&outlook.Position)
	if tx.Series.Ordered {
		tx.queueOpen(&outlook.Open)
	}
	if !tx.Series.Local() {
		tx.queue(`SELECT coalesce(sum(unsettled), 0), coalesce(sum(troubled), 0) FROM (
				SELECT series_id, count(*) AS unsettled, count(trouble) AS troubled FROM live WHERE `+flying+` GROUP BY series_id
			) f WHERE (SELECT target = $1 AND state = 'active' FROM series WHERE id = f.series_id)`,
			into(&outlook.Unsettled, &outlook.Troubled), tx.Series.Target)
	}
	tx.flush()
	outlook.Backlogs = tx.backlogs(outlook.Lanes)
	return outlook
}

// backlogs describes the lanes that ask for a date. No other can be stranded.
func (tx *Tx) backlogs(lanes []Lane) []series.Backlog {
	var backlogs []series.Backlog
	place := map[series.NumberRequest]int{}
	for _, lane := range lanes {
		if lane.Date == "" {
			continue
		}
		tx.queue(`SELECT (SELECT key FROM documents WHERE id = q.id), (SELECT last_id FROM arrivals WHERE series_id = $3) - q.id + 1
			FROM (SELECT id FROM live `+inLane+`) q`, func(r row) error {
			found := series.Backlog{NumberRequest: lane.NumberRequest}
			err := r.Scan(&found.FirstKey, &found.AtMost)
			if i, listed := place[lane.NumberRequest]; !listed {
				place[lane.NumberRequest], backlogs = len(backlogs), append(backlogs, found)
			} else if found.AtMost > backlogs[i].AtMost {
				backlogs[i] = found
			}
			return err
		}, lane.name, 1, tx.Series.ID)
	}
	tx.flush()
	return backlogs
}

// Queued returns the first documents of each lane, in no particular order.
func (tx *Tx) Queued(lanes []Lane, limit func(Lane) int) []*document.Document {
	var found []*document.Document
	complete := forSending
	if tx.Series.Local() {
		complete = withIdentity
	}
	for _, lane := range lanes {
		collect(tx, &found, tx.scanDocument, complete(selectLive+inLane), lane.name, limit(lane))
	}
	tx.flush()
	return found
}
