package store

import (
	"maps"
	"slices"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/target"
)

// Deliveries is the table of issued documents whose delivery is tracked, or has failed and awaits a person.
type Deliveries Tx

// Deliveries gives access to it.
func (tx *Tx) Deliveries() *Deliveries { return (*Deliveries)(tx) }

// Due returns the series' deliveries that are longest overdue.
func (tx *Deliveries) Due(limit int) []document.Tracking {
	return query(tx, func(r row) (t document.Tracking, err error) {
		err = r.Scan(&t.DocumentID, &t.Lookups)
		return t, err
	}, `SELECT document_id, looks FROM deliveries WHERE series_id = $1 AND due_at > 0 AND due_at <= $2 ORDER BY due_at LIMIT $3`, tx.Series.ID, micros(tx.Now), limit)
}

// CountUnacknowledged is how many of the series' failed deliveries await a person.
func (tx *Deliveries) CountUnacknowledged() int64 {
	count, _ := first(query(tx, scanOne[int64], `SELECT count(*) FROM deliveries WHERE series_id = $1 AND due_at = 0`, tx.Series.ID))
	return count
}

// markUnacknowledged makes no query unless a delivery has failed.
func (s *session) markUnacknowledged(documents []*document.Document) {
	failed := map[int64]*document.Document{}
	for _, d := range documents {
		if d.Delivery.Final && d.Delivery.Stage == target.Undelivered {
			failed[d.ID] = d
		}
	}
	if len(failed) == 0 {
		return
	}
	for _, id := range query(s, scanOne[int64], `SELECT document_id FROM deliveries WHERE document_id = ANY($1) AND due_at + 0 = 0`, slices.Collect(maps.Keys(failed))) {
		failed[id].Unacknowledged = true
	}
}
