package store

import (
	"bytes"
	"slices"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/register"
	"github.com/gapless/gapless/internal/segment"
	"github.com/gapless/gapless/internal/series"
)

// These need the WholeSeries lock.

// CloseBefore has the series give no earlier date from now on.
func (tx *Archive) CloseBefore(date string) {
	if date > tx.Series.ArchivedBefore {
		tx.Series.ArchivedBefore = date
		tx.exec(`UPDATE series SET archived_before = $2 WHERE id = $1`, tx.Series.ID, date)
	}
}

// OldestQueuedDate is the earliest that a queued document asks for, or empty.
func (tx *Archive) OldestQueuedDate() (oldest string) {
	for _, lane := range (*Queue)(tx).lanes() {
		oldest = series.EarlierBound(oldest, lane.Date)
	}
	return oldest
}

// IsOlderThan reports whether the database lacks register entries that it had when a segment was written.
func (tx *Archive) IsOlderThan(s *segment.Segment) bool {
	if cut := tx.Last().Cut; s.HeadSeq <= cut.Seq {
		return s.HeadSeq < cut.Seq || !bytes.Equal(s.HeadHash, cut.Hash)
	}
	hash, _ := first(query(tx, scanOne[[]byte], `SELECT hash FROM register WHERE series_id = $1 AND seq = $2`, tx.Series.ID, s.HeadSeq))
	return !bytes.Equal(hash, s.HeadHash)
}

// AddSegment records the one that follows last. The register is cut after its entries, unless it has gone another way since.
func (tx *Archive) AddSegment(last StoredSegment, s *segment.Segment) {
	cut := last.Cut
	if count := len(s.Entries); count > 0 && s.Entries[0].Seq == cut.Seq+1 && !tx.IsOlderThan(s) {
		cut = register.Head{Seq: s.Entries[count-1].Seq, Hash: s.Entries[count-1].Hash}
	}
	tx.CloseBefore(s.Before)
	tx.exec(`INSERT INTO segments (series_id, nth, name, sha256, key, last_entry, last_hash, register_start, register_size) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)`,
		tx.Series.ID, last.Nth+1, s.Name, s.Hash(), tx.sealBytes(s.Key, segmentPlace(s.Name)...), cut.Seq, cut.Hash, s.Register.Start, s.Register.Size)
}

// DeleteEntries removes the rows of archived entries after one, up to another. Those with an actor stay until their
// document is archived, since the page of its number shows them.
func (tx *Archive) DeleteEntries(after, last int64) {
	tx.exec(`DELETE FROM register WHERE series_id = $1 AND seq > $2 AND seq <= $3 AND (actor = '' OR number = '')`, tx.Series.ID, after, last)
}

// Located is a record, and where its segment has it.
type Located struct {
	*segment.Record
	Part segment.Part
}

// Move replaces the rows of documents by stubs, and counts them. One that has changed since its record was written stays.
func (tx *Archive) Move(segmentID int64, records []Located) int {
	byID, ids := make(map[int64]Located, len(records)), make([]int64, len(records))
	for i, r := range records {
		byID[r.ID], ids[i] = r, r.ID
	}
	var unchanged []Located
	tx.queue(`SELECT id, status, version, notes, updated_at, coalesce((SELECT key FROM documents WHERE documents.id = finished.id), '')
		FROM finished WHERE id = ANY($1) AND NOT archived AND NOT `+isAwaited+` ORDER BY id`, func(from row) error {
		var now segment.Record
		err := from.Scan(&now.ID, &now.Status, &now.Version, &now.NoteCount, &now.UpdatedAt, &now.Key)
		if r := byID[now.ID]; err == nil && r.Status == now.Status && r.Version == now.Version && r.NoteCount == now.NoteCount && r.UpdatedAt == now.UpdatedAt && r.Key == now.Key {
			unchanged = append(unchanged, r)
		}
		return err
	}, ids)
	numbers := map[int64]series.Number{}
	each(tx, func(n series.Number) { numbers[n.DocumentID] = n }, scanNumber, selectNumbers+`WHERE document_id > 0 AND document_id = ANY($1)`, ids)
	tx.flush()

	var stubs, rangeRows [][]any
	var ranges []numberRange
	var moved, ordinary, unusual, acts []int64
	for _, r := range unchanged {
		one := (*Tx)(tx).stubOf(r.Record)
		one.segmentID, one.Part = segmentID, r.Part
		stubs, moved = append(stubs, one.row()), append(moved, r.ID)
		for _, act := range r.Acts {
			acts = append(acts, act.Seq)
		}
		row, hasRow := numbers[r.ID]
		short := numberRange{r.Slot().CounterID, r.Ordinal, r.Date, row.Date, []int64{r.ID}}
		switch {
		case one.status != document.Issued || !series.ValidDate(r.Date) || hasRow && short.number(tx.Series.Rules, r.Ordinal) != row:
			unusual = append(unusual, r.ID)
		case hasRow:
			ranges, ordinary = append(ranges, short), append(ordinary, r.ID)
		default: // it was archived before, and its range has stayed
			ordinary = append(ordinary, r.ID)
		}
	}
	for _, n := range joinRanges(ranges) {
		rangeRows = append(rangeRows, n.row(tx.Series.ID))
	}
	tx.insert(bulk{"archived", stubColumns, "", stubs})
	tx.insert(bulk{"archived_numbers", rangeColumns + ", series_id, lowest_id, highest_id", "", rangeRows})
	for _, step := range []struct {
		sql string
		ids []int64
	}{
		{`DELETE FROM documents WHERE id = ANY($1)`, moved},
		{`DELETE FROM revisions WHERE document_id = ANY($1)`, moved},
		{`DELETE FROM notes WHERE document_id = ANY($1)`, moved},
		{`DELETE FROM finished WHERE id = ANY($1)`, ordinary},
		{`DELETE FROM numbers WHERE document_id > 0 AND document_id = ANY($1)`, ordinary},
		// These keep the rows by which lists and the map find their status.
		{`UPDATE finished SET archived = true, trouble = NULL WHERE id = ANY($1)`, unusual},
	} {
		if len(step.ids) > 0 {
			tx.exec(step.sql, step.ids)
		}
	}
	if len(acts) > 0 {
		cut := tx.Last().Cut.Seq
		tx.exec(`DELETE FROM register WHERE series_id = $1 AND seq = ANY($2)`, tx.Series.ID, slices.DeleteFunc(acts, func(seq int64) bool { return seq > cut }))
	}
	return len(moved)
}
