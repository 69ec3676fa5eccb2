package store

import (
	"time"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/series"
)

// Figures describe how a series is doing.
type Figures struct {
	// Counts leaves out the statuses that no document has.
	Counts map[document.Status]int64
	// QueuedSince is the arrival of the first queued document, and OpenSince the reservation of the oldest number that a
	// document holds open. Each is zero if there is none.
	QueuedSince, OpenSince time.Time
	// Released counts the numbers that wait for a taker, Kept the messages that wait to be carried out, and Undelivered the
	// failed deliveries that await a person.
	Released, Kept, Undelivered int64
	// Entries is the length of the register.
	Entries int64
	// Counters are those that a document may still use.
	Counters       []series.Counter
	Reconciliation *series.Reconciliation
}

// Figures takes one round trip. It reads no final document.
func (b Batch) Figures() []Figures {
	all := make([]Figures, len(b))
	if len(b) == 0 {
		return all
	}
	for i := range all {
		all[i].Counts = map[document.Status]int64{}
	}
	tx, places, ids := b[0], byID(b, all), b.ids(func(*Tx) bool { return true })
	// Each query gives a series' id, and then a text and two numbers, as far as it needs them.
	var text string
	var count, since int64
	load := func(sql string, dest []any, take func(*Figures)) {
		var id int64
		dest = append([]any{&id}, dest...)
		tx.queue(sql, func(r row) error {
			err := r.Scan(dest...)
			if err == nil && places[id] != nil {
				take(places[id])
			}
			return err
		}, ids)
	}
	// The issued documents are those that no other status has.
	countStatus := func(f *Figures) {
		f.Counts[document.Status(text)] += count
		f.Counts[document.Issued] -= count
	}
	load(`SELECT series_id, last_id - series_id * `+idsPerSeries+` FROM arrivals WHERE series_id = ANY($1)`, []any{&count},
		func(f *Figures) { f.Counts[document.Issued] += count })
	load(`SELECT series_id, status, documents FROM tallies WHERE series_id = ANY($1) AND NOT (`+isWaiting+`)`, []any{&text, &count}, countStatus)
	load(`SELECT s.id, coalesce(l.status, ''), count(l.id), coalesce(min(l.numbered_at), 0) FROM series s
		LEFT JOIN live l ON l.id > s.id * `+idsPerSeries+` AND l.id < (s.id + 1) * `+idsPerSeries+`
		WHERE s.id = ANY($1) GROUP BY 1, 2 HAVING count(l.id) > 0`, []any{&text, &count, &since}, func(f *Figures) {
		countStatus(f)
		if document.Status(text).Open() {
			f.OpenSince = earlier(f.OpenSince, since)
		}
	})
	tx.queue(`SELECT lane, `+firstQueuedAt+` FROM (`+selectLanesOfSeries+`) x`, func(r row) error {
		lane, err := scanLane(withLast{r, &since})
		if f := places[lane.seriesID]; f != nil {
			f.QueuedSince = earlier(f.QueuedSince, since)
		}
		return err
	}, ids)
	load(`SELECT series_id, seq FROM heads WHERE series_id = ANY($1)`, []any{&count}, func(f *Figures) { f.Entries = count })
	load(`SELECT series_id, count(*) FROM numbers /* INDEXED BY numbers_unusual */ WHERE document_id = 0 AND series_id = ANY($1) AND holder = 'released' GROUP BY 1`,
		[]any{&count}, func(f *Figures) { f.Released = count })
	load(`SELECT series_id, count(*) FROM deliveries WHERE series_id = ANY($1) AND due_at = 0 GROUP BY 1`, []any{&count}, func(f *Figures) { f.Undelivered = count })
	load(`SELECT id, reconciliation FROM series WHERE id = ANY($1) AND reconciliation <> ''`, []any{&text}, func(f *Figures) { f.Reconciliation = decodeReconciliation(text) })
	b.queueCounters(func(id int64, counter series.Counter) { places[id].Counters = append(places[id].Counters, counter) })
	kept := tx.Letters().Counts(Kept)
	for i := range all {
		all[i].Kept = kept[b[i].Series.Name]
	}
	return all
}

// earlier takes the zero time for none.
func earlier(known time.Time, micros int64) time.Time {
	if other := instant(micros); known.IsZero() || other.Before(known) {
		return other
	}
	return known
}

// withLast lets a scanner read a row that has one more column at its end.
type withLast struct {
	row
	last any
}

func (r withLast) Scan(dest ...any) error { return r.row.Scan(append(dest, r.last)...) }
