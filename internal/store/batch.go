package store

import (
	"time"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/series"
)

// Batch is the series of one transaction. Its loads take the same round trips however many there are, and return one
// result for each series, in order.
type Batch []*Tx

// ids lists the series that meet a condition.
func (b Batch) ids(wanted func(*Tx) bool) (ids []int64) {
	for _, tx := range b {
		if wanted(tx) {
			ids = append(ids, tx.Series.ID)
		}
	}
	return ids
}

// byID lets a row that names a series find its result.
func byID[T any](b Batch, results []T) map[int64]*T {
	places := make(map[int64]*T, len(b))
	for i, tx := range b {
		places[tx.Series.ID] = &results[i]
	}
	return places
}

// Existing is what is stored about the keys and UUIDs of one series' arriving submissions.
type Existing struct {
	ByKey map[string]*document.Document
	// External holds the series' external numbers by UUID.
	External map[string]series.Number
	// Revisions are those of the documents in ByKey, by id and without payloads. UUIDTaken holds the UUIDs that a
	// document has, in any series. The whole batch shares these two.
	Revisions map[int64][]document.Revision
	UUIDTaken map[string]bool
}

// Existing takes each series' keys, and the UUIDs of all. It needs one round trip if all keys are new.
func (b Batch) Existing(keys [][]string, uuids []string) []Existing {
	found := make([]Existing, len(b))
	places := byID(b, found)
	revisions, taken := map[int64][]document.Revision{}, map[string]bool{}
	var ids []int64
	for i, tx := range b {
		found[i] = Existing{map[string]*document.Document{}, map[string]series.Number{}, revisions, taken}
		collect(tx, &ids, scanOne[int64], selectByKeys, keys[i], tx.Series.ID)
	}
	shared := b[0]
	each(shared, func(uuid string) { taken[uuid] = true }, scanOne[string], `SELECT uuid FROM documents WHERE uuid = ANY($1)`, uuids)
	shared.queue(`SELECT series_id, `+numberColumns+` FROM numbers WHERE external_uuid <> '' AND external_uuid = ANY($1)`, func(r row) error {
		var id int64
		number, err := scanNumber(withFirst{r, &id})
		if own := places[id]; own != nil {
			own.External[number.ExternalUUID] = number
		}
		return err
	}, uuids)
	shared.flush()
	for _, d := range shared.documents(ids) {
		if own := places[d.ID>>arrivalBits]; own != nil {
			own.ByKey[d.Key] = d
		}
	}
	for _, revision := range shared.Documents().Revisions(ids) {
		revisions[revision.DocumentID] = append(revisions[revision.DocumentID], revision)
	}
	return found
}

// withFirst lets a scanner read a row that has one more column in front.
type withFirst struct {
	row
	first any
}

func (r withFirst) Scan(dest ...any) error { return r.row.Scan(append([]any{r.first}, dest...)...) }

// Positions loads the counters and released numbers that a document may still get, and nothing about the queue.
func (b Batch) Positions() []series.Position {
	positions := make([]series.Position, len(b))
	if len(b) > 0 {
		places := byID(b, positions)
		b.queuePositions(func(id int64) *series.Position { return places[id] })
		b[0].flush()
	}
	return positions
}

// queuePositions takes two statements for each period that the series start from, which are few.
func (b Batch) queuePositions(positionOf func(id int64) *series.Position) {
	byPeriod := map[string][]int64{}
	for _, tx := range b {
		period := tx.Series.OldestPeriod(tx.Now)
		byPeriod[period] = append(byPeriod[period], tx.Series.ID)
	}
	for period, ids := range byPeriod {
		b[0].queue(`SELECT series_id, `+counterColumns+` FROM counters WHERE series_id = ANY($1) AND period >= $2`, func(r row) error {
			var id int64
			counter, err := scanCounter(withFirst{r, &id})
			positionOf(id).Counters = append(positionOf(id).Counters, counter)
			return err
		}, ids, period)
		b[0].queue(selectReleased, func(r row) error {
			var id int64
			var n series.Released
			var ownBelow, ownAbove string
			err := r.Scan(&id, &n.Prefix, &n.Period, &n.Ordinal, &n.Number, &n.NotBefore, &n.NotAfter, &ownBelow, &ownAbove, &n.UndatedBelow, &n.UndatedAbove)
			n.NotBefore = max(n.NotBefore, ownBelow)
			n.NotAfter = series.EarlierBound(n.NotAfter, ownAbove)
			positionOf(id).Released = append(positionOf(id).Released, n)
			return err
		}, ids, period)
	}
}

// QueueState is what decides which of a series' queued documents may be numbered.
type QueueState struct {
	series.Position
	Lanes []Lane
}

// QueueStates loads them.
func (b Batch) QueueStates() []QueueState {
	states := make([]QueueState, len(b))
	places := byID(b, states)
	each(b[0], func(lane Lane) {
		if state := places[lane.seriesID]; state != nil {
			state.Lanes = append(state.Lanes, lane)
		}
	}, scanLane, selectLanesOfSeries, b.ids(func(*Tx) bool { return true }))
	b.queuePositions(func(id int64) *series.Position { return &places[id].Position })
	for i, tx := range b {
		if tx.Series.Ordered {
			tx.Numbers().queueOpen(&states[i].Open)
		}
	}
	b[0].flush()
	for i, tx := range b {
		tx.Queue().queueBacklogs(&states[i])
	}
	b[0].flush()
	return states
}

// Unsettled counts a series' documents that are sending or uncertain.
type Unsettled struct {
	Series, Target string
	// Failed counts those of them that have failed before.
	Count, Failed int
	// NumberedAt is the latest reservation among them.
	NumberedAt time.Time
}

// Unsettled lists the active series that have any: the batch's own, or with all every one.
func (b Batch) Unsettled(all bool) Later[[]Unsettled] {
	var found []Unsettled
	ids := b.ids(func(tx *Tx) bool { return !tx.Series.Local() })
	filter, args := ` AND series_id = ANY($1)`, []any{ids}
	if all {
		filter, args = ``, nil
	}
	if len(ids) > 0 {
		collect(b[0], &found, func(r row) (u Unsettled, err error) {
			var numbered int64
			err = r.Scan(&u.Series, &u.Target, &u.Count, &u.Failed, &numbered)
			u.NumberedAt = instant(numbered)
			return u, err
		}, `SELECT s.name, s.target, u.unsettled, u.failed, u.numbered_at FROM (
				SELECT series_id, count(*) AS unsettled, count(trouble) AS failed, max(numbered_at) AS numbered_at
				FROM live WHERE `+isUnsettled+filter+` GROUP BY series_id
			) u LEFT JOIN series s ON s.id = u.series_id WHERE coalesce(s.state, '') = 'active'`, args...)
	}
	return func() []Unsettled {
		b[0].flush()
		return found
	}
}
