package store

import "github.com/gapless/gapless/internal/protocol"

// besideArchive is the new keys and numbers of series that have archived documents. Those have left the tables whose unique
// constraints stop a duplicate, and no constraint spans two tables. So a row that would be a duplicate is inserted a second
// time, which its own table's constraint refuses. That takes no further round trip, and nothing is committed.
type besideArchive struct {
	keyHashes []int64
	// numbered are ids of documents.
	numbered []int64
}

func (b *besideArchive) add(tx *Tx, change *protocol.Change) {
	if tx.Series.ArchivedBefore == "" {
		return
	}
	for _, d := range change.Documents {
		if d.StoredStatus == "" {
			b.keyHashes = append(b.keyHashes, tx.keyHash(d.Key))
		}
	}
	for _, number := range change.NewNumbers {
		b.numbered = append(b.numbered, number.DocumentID)
	}
	for _, move := range change.Moves {
		b.numbered = append(b.numbered, move.To.DocumentID)
	}
}

// requireUnique follows the insert of the numbers.
func (b *besideArchive) requireUnique(s *session) {
	if len(b.keyHashes) > 0 {
		s.exec(`INSERT INTO archived SELECT * FROM archived WHERE key_hash = ANY($1)`, b.keyHashes)
	}
	if len(b.numbered) > 0 {
		s.exec(`INSERT INTO numbers SELECT * FROM numbers n WHERE document_id > 0 AND document_id = ANY($1) AND ordinal >= (
			SELECT first_ordinal FROM archived_numbers a WHERE a.series_id = n.series_id AND a.prefix = n.prefix AND a.period = n.period
			AND a.last_ordinal >= n.ordinal ORDER BY a.last_ordinal LIMIT 1)`, b.numbered)
	}
}
