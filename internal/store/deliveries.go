package store

import "github.com/gapless/gapless/internal/document"

func (tx *Tx) saveWatches(change *document.Change) {
	watches := bulk{
		table: "deliveries", columns: "document_id, series_id, due_at, looks",
		onConflict: "ON CONFLICT (document_id) DO UPDATE SET due_at = excluded.due_at, looks = excluded.looks",
	}
	for _, w := range change.Tracked {
		watches.rows = append(watches.rows, []any{w.DocumentID, tx.Series.ID, micros(w.Due), int64(w.Lookups)})
	}
	tx.insert(watches)
	if len(change.Untracked) > 0 {
		tx.exec(`DELETE FROM deliveries WHERE document_id = ANY($1)`, change.Untracked)
	}
}

const dueWatch = `due_at > 0 AND due_at <= $2`

// SeriesWithDueWatches names the series of a target in which a delivery is due to be looked at.
func (tx *Tx) SeriesWithDueWatches(target string) []string {
	return query(tx, scanOne[string], `SELECT name FROM series WHERE target = $1
		AND EXISTS (SELECT 1 FROM deliveries WHERE series_id = series.id AND `+dueWatch+`)`, target, micros(tx.Now))
}

// DueWatches returns the series' deliveries that are longest overdue.
func (tx *Tx) DueWatches(limit int) []document.Tracking {
	return query(tx, func(r row) (w document.Tracking, err error) {
		err = r.Scan(&w.DocumentID, &w.Lookups)
		return w, err
	}, `SELECT document_id, looks FROM deliveries WHERE series_id = $1 AND `+dueWatch+` ORDER BY due_at LIMIT $3`, tx.Series.ID, micros(tx.Now), limit)
}

// undelivered selects the series' documents whose failed delivery awaits a person.
func (tx *Tx) undelivered(afterID int64, limit int) []int64 {
	return query(tx, scanOne[int64], `SELECT document_id FROM deliveries WHERE series_id = $1 AND due_at = 0 AND document_id > $2
		ORDER BY series_id, due_at, document_id LIMIT $3`, tx.Series.ID, afterID, limit)
}

// Undelivered reports whether a document's failed delivery awaits a person.
func (tx *Tx) Undelivered(id int64) bool {
	next, _ := first(tx.undelivered(id-1, 1))
	return next == id
}

// UndeliveredCount is how many of a series' failed deliveries await a person.
func (tx *Tx) UndeliveredCount(s *Series) int64 {
	count, _ := first(query(tx, scanOne[int64], `SELECT count(*) FROM deliveries WHERE series_id = $1 AND due_at = 0`, s.ID))
	return count
}
