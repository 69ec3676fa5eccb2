package store

import (
	"time"

	"github.com/gapless/gapless/internal/document"
)

// Index removes some documents from the blind index, and then adds tokens by document id.
func (tx *Tx) Index(removed []int64, added map[int64][][]byte) {
	if len(removed) > 0 {
		tx.exec(`DELETE FROM search_tokens WHERE document_id = ANY($1)`, removed)
	}
	entries := bulk{table: "search_tokens", columns: "token, document_id", onConflict: "ON CONFLICT DO NOTHING"}
	for id, tokens := range added {
		for _, token := range tokens {
			entries.rows = append(entries.rows, []any{token, id})
		}
	}
	tx.insert(entries)
}

// Search returns a page of the documents with a token, in order of arrival.
func (tx *Tx) Search(token []byte, afterID int64, limit int) []*document.Document {
	return tx.Documents(query(tx, scanOne[int64],
		`SELECT document_id FROM search_tokens WHERE token = $1 AND document_id > $2 ORDER BY token, document_id LIMIT $3`, token, afterID, limit))
}

// Retain notes since when the final ones among the documents have been so, if the series erases payloads.
func (tx *Tx) Retain(documents []*document.Document) {
	if tx.Series.RetainPayloads == 0 {
		return
	}
	retained := bulk{
		table: "retained", columns: "document_id, series_id, final_at", onConflict: "ON CONFLICT (document_id) DO UPDATE SET final_at = excluded.final_at",
	}
	for _, d := range documents {
		if !d.Status.Live() && !d.Erased && d.Revision > 0 {
			retained.rows = append(retained.rows, []any{d.ID, tx.Series.ID, micros(d.UpdatedAt)})
		}
	}
	tx.insert(retained)
}

// Unretain forgets what Retain noted.
func (tx *Tx) Unretain(ids []int64) { tx.exec(`DELETE FROM retained WHERE document_id = ANY($1)`, ids) }

// Outlived returns the ids of a series' documents that became final longer ago than it keeps payloads.
func (tx *Tx) Outlived(s *Series, limit int) []int64 {
	if s.RetainPayloads == 0 {
		return nil
	}
	return query(tx, scanOne[int64], `SELECT document_id FROM retained WHERE series_id = $1 AND final_at <= $2 ORDER BY final_at LIMIT $3`,
		s.ID, micros(tx.Now.Add(-time.Duration(s.RetainPayloads)*24*time.Hour)), limit)
}

// SeriesWithUpkeep returns those that are being indexed, or have payloads to erase one day.
func (tx *Tx) SeriesWithUpkeep() []*Series {
	return tx.querySeries(`WHERE indexed_to > 0 OR EXISTS (SELECT 1 FROM retained WHERE series_id = series.id)`)
}

// SaveIndexedTo notes how far the series' documents have been indexed under its present settings: 0 if all are, and
// otherwise up to that id.
func (tx *Tx) SaveIndexedTo(id int64) {
	tx.Series.IndexedTo = id
	tx.exec(`UPDATE series SET indexed_to = $2 WHERE id = $1`, tx.Series.ID, id)
}

// RestartIndexing has every document of the series indexed again.
func (tx *Tx) RestartIndexing() {
	low, _ := tx.Series.idRange()
	tx.SaveIndexedTo(low)
}
