package store

import (
	"slices"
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
	// Revisions are those of the documents in ByKey, by id and without payloads. The whole batch shares them, and UUIDs.
	Revisions map[int64][]document.Revision
	UUIDs     UUIDUsers
}

// Existing takes each series' keys, and the UUIDs of all. It needs one round trip if all keys are new.
func (b Batch) Existing(keys [][]string, uuids []string) []Existing {
	found := make([]Existing, len(b))
	places := byID(b, found)
	revisions, users := map[int64][]document.Revision{}, UUIDUsers{}
	var keyed keyedDocuments
	derived := make(map[string]bool, len(uuids))
	for i, tx := range b {
		own := keys[i]
		for _, key := range own {
			derived[tx.derivedUUID(key)] = true
		}
		found[i] = Existing{map[string]*document.Document{}, map[string]series.Number{}, revisions, users}
		keyed.queue(tx, own)
	}
	shared := b[0]
	shared.queueUUIDGroups()
	shared.queueUUIDUsers(users, `uuid = ANY($1)`, uuids)
	shared.queue(`SELECT series_id, `+numberColumns+`, target_index FROM numbers WHERE external_uuid <> '' AND external_uuid = ANY($1)`, func(r row) error {
		var id int64
		var targetIndex int
		number, err := scanNumber(withLast{withFirst{r, &id}, &targetIndex})
		number.TargetIndex = targetIndex
		if own := places[id]; own != nil {
			own.External[number.ExternalUUID] = number
		}
		return err
	}, uuids)
	shared.flush()
	// A derived UUID is in a group only if its key is known, so only a given one is looked for in every group.
	given := slices.DeleteFunc(slices.Clone(uuids), func(uuid string) bool { return derived[uuid] })
	if forms := shared.inEveryGroup(given...); len(forms) > 0 {
		shared.queueUUIDUsers(users, `uuid = ANY($1)`, forms)
	}
	if shared.groups.anyArchived {
		shared.queueArchivedUsers(users, uuids)
	}
	shared.flush()
	ids, repeats := keyed.all(), map[string]int{}
	for _, d := range shared.documents(ids) {
		i := slices.IndexFunc(b, func(tx *Tx) bool { return tx.Series.ID == d.ID>>arrivalBits })
		if i < 0 {
			continue
		}
		b[i].complete(d, keyed.archived[d.ID])
		found[i].ByKey[d.Key] = d
		repeats[d.UUID]++
		if derived[d.UUID] {
			users.Add(d.UUID, b[i].Series.Rules)
		}
	}
	for _, uuid := range uuids {
		repeats[uuid]--
		if users[uuid] != nil && repeats[uuid] == -1 {
			shared.queueSecondUsers(users, uuid)
		}
	}
	shared.flush()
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
		b.loadPositions(func(id int64) *series.Position { return places[id] })
	}
	return positions
}

// byOldestPeriod groups the series' ids by the first period that a document may still use. There are few of those.
func (b Batch) byOldestPeriod() map[string][]int64 {
	byPeriod := map[string][]int64{}
	for _, tx := range b {
		period := tx.Series.OldestPeriod(tx.Now)
		byPeriod[period] = append(byPeriod[period], tx.Series.ID)
	}
	return byPeriod
}

func (b Batch) queueCounters(take func(seriesID int64, counter series.Counter)) {
	for period, ids := range b.byOldestPeriod() {
		b[0].queue(`SELECT series_id, `+counterColumns+` FROM counters WHERE series_id = ANY($1) AND period >= $2 ORDER BY series_id, period, prefix`, func(r row) error {
			var id int64
			counter, err := scanCounter(withFirst{r, &id})
			if err == nil {
				take(id, counter)
			}
			return err
		}, ids, period)
	}
}

// loadPositions flushes what else is queued too.
func (b Batch) loadPositions(positionOf func(id int64) *series.Position) {
	b.queueCounters(func(id int64, counter series.Counter) {
		positionOf(id).Counters = append(positionOf(id).Counters, counter)
	})
	for _, tx := range b {
		positionOf(tx.Series.ID).ClosedBefore = tx.Series.ArchivedBefore
	}
	var released []releasedRow
	for period, ids := range b.byOldestPeriod() {
		collect(b[0], &released, scanReleased, selectReleased, ids, period)
	}
	b[0].flush()
	completeNeighbours(released)
	for _, r := range released {
		positionOf(r.seriesID).Released = append(positionOf(r.seriesID).Released, r.withBounds())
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
	for i, tx := range b {
		if tx.Series.Ordered {
			tx.Numbers().queueOpen(&states[i].Open)
		}
	}
	b.loadPositions(func(id int64) *series.Position { return &places[id].Position })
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
