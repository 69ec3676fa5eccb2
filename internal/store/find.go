package store

import (
	"github.com/gapless/gapless/internal/series"
)

// CountersReaching returns, by series, the counters that have come as far as an ordinal.
func (tx *Catalog) CountersReaching(ordinal int64) map[int64][]series.Counter {
	counters := map[int64][]series.Counter{}
	tx.queue(`SELECT series_id, `+counterColumns+` FROM counters WHERE last_ordinal >= $1 ORDER BY series_id, prefix, period`, func(r row) error {
		var id int64
		var c series.Counter
		err := r.Scan(&id, &c.Prefix, &c.Period, &c.First, &c.Last, &c.LastDate)
		counters[id] = append(counters[id], c)
		return err
	}, ordinal)
	tx.flush()
	return counters
}

// NewestWith returns the ids of the latest documents with a token, below an id.
func (tx *Privacy) NewestWith(token []byte, belowID int64, limit int) []int64 {
	return query(tx, scanOne[int64], `SELECT document_id FROM search_tokens WHERE token = $1 AND document_id < $2 ORDER BY token DESC, document_id DESC LIMIT $3`, token, belowID, limit)
}
