package store

import (
	"time"

	"github.com/gapless/gapless/internal/document"
)

// Privacy is the tables search_tokens, which is a blind index of payloads, and retained, which says when to erase them.
type Privacy Tx

// Privacy gives access to them.
func (tx *Tx) Privacy() *Privacy { return (*Privacy)(tx) }

// index removes some documents from the blind index, and then adds rows of a token and a document's id.
func (s *session) index(removed []int64, added [][]any) {
	if len(removed) > 0 {
		s.exec(`DELETE FROM search_tokens WHERE document_id = ANY($1)`, removed)
	}
	s.insert(bulk{"search_tokens", "token, document_id", "ON CONFLICT DO NOTHING", added})
}

// Search returns a page of the documents with a token, in order of arrival.
func (tx *Privacy) Search(token []byte, afterID int64, limit int) []*document.Document {
	return tx.documents(query(tx, scanOne[int64],
		`SELECT document_id FROM search_tokens WHERE token = $1 AND document_id > $2 ORDER BY token, document_id LIMIT $3`, token, afterID, limit))
}

// SeriesWith returns the ids of the series in which a document has one of the tokens.
func (tx *Privacy) SeriesWith(tokens [][]byte) map[int64]bool {
	ids := map[int64]bool{}
	each(tx, func(id int64) { ids[id] = true }, scanOne[int64], `SELECT DISTINCT document_id / `+idsPerSeries+` FROM search_tokens WHERE token = ANY($1::bytea[])`, tokens)
	tx.flush()
	return ids
}

// Reindex brings both tables in line with the series' present settings, for some documents. tokens are by id.
func (tx *Privacy) Reindex(documents []*document.Document, tokens map[int64][][]byte) {
	var ids []int64
	var rows [][]any
	for _, d := range documents {
		ids = append(ids, d.ID)
		for _, token := range tokens[d.ID] {
			rows = append(rows, []any{token, d.ID})
		}
	}
	tx.index(ids, rows)
	tx.Unretain(ids)
	tx.insert(insertRetained(retainedRows(tx.Series, documents)))
}

// retainedRows note since when the final ones among the documents have been so, if the series erases payloads.
func retainedRows(s *Series, documents []*document.Document) (rows [][]any) {
	if s.RetainPayloads == 0 {
		return nil
	}
	for _, d := range documents {
		if !d.Status.Live() && !d.Erased && d.Revision > 0 {
			rows = append(rows, []any{d.ID, s.ID, micros(d.UpdatedAt)})
		}
	}
	return rows
}

func insertRetained(rows [][]any) bulk {
	return bulk{"retained", "document_id, series_id, final_at", upsert("document_id", "final_at"), rows}
}

const deleteRetained = `DELETE FROM retained WHERE document_id = ANY($1)`

// Unretain forgets since when some documents have been final.
func (tx *Privacy) Unretain(ids []int64) { tx.exec(deleteRetained, ids) }

// Outlived returns the ids of the series' documents that became final longer ago than it keeps payloads. It leaves
// out archived ones, unless the transaction reads the archive.
func (tx *Privacy) Outlived(limit int) []int64 {
	if tx.Series.RetainPayloads == 0 {
		return nil
	}
	kept := time.Duration(tx.Series.RetainPayloads) * 24 * time.Hour
	filter := ``
	if !tx.ReadsArchive {
		filter = ` AND (SELECT 1 FROM archived WHERE id = document_id) IS NULL`
	}
	return query(tx, scanOne[int64], `SELECT document_id FROM retained WHERE series_id = $1 AND final_at <= $2`+filter+` ORDER BY final_at LIMIT $3`,
		tx.Series.ID, micros(tx.Now.Add(-kept)), limit)
}

// SaveIndexedTo notes how far the series' documents have been indexed under its present settings: 0 if all are, and
// otherwise up to that id.
func (tx *Privacy) SaveIndexedTo(id int64) {
	tx.Series.IndexedTo = id
	tx.exec(`UPDATE series SET indexed_to = $2 WHERE id = $1`, tx.Series.ID, id)
}

// RestartIndexing has every document of the series indexed again.
func (tx *Privacy) RestartIndexing() {
	low, _ := tx.Series.idRange()
	tx.SaveIndexedTo(low)
}
