package store

import (
	"cmp"
	"fmt"
	"slices"
)

// sealedColumn is a place where sealed values are stored. Every one must be listed here, or its key could be retired.
type sealedColumn struct {
	table, column string
	// id groups rows, and detail, if there is one, tells those of a group apart.
	id, detail string
	// label is the text that place needs.
	label string
	place func(seriesName string, v sealedValue) []string
}

type sealedValue struct {
	id, detail int64
	label      string
}

func ofDocument(kind string) func(string, sealedValue) []string {
	return func(_ string, v sealedValue) []string { return documentPlace(kind, v.id) }
}

func ofRevision(column string) sealedColumn {
	return sealedColumn{"revisions", column, "document_id", "revision", `(SELECT key FROM documents WHERE id = document_id)`,
		func(seriesName string, v sealedValue) []string {
			return contentPlace(column, seriesName, v.label, int(v.detail))
		}}
}

func ofLetter(column, kind string) sealedColumn {
	return sealedColumn{"letters", column, "id", "0", "digest", func(_ string, v sealedValue) []string { return []string{kind, v.label} }}
}

var (
	sealedInSeries = []sealedColumn{
		ofRevision("payload"), ofRevision("form"),
		{"revisions", "summary", "document_id", "revision", `''`, ofDocument("summary")},
		{"live", "trouble", "id", "0", `''`, ofDocument("trouble")},
		{"finished", "trouble", "id", "0", `''`, ofDocument("trouble")},
		{"notes", "note", "document_id", "seq", `''`, ofDocument("note")},
	}
	sealedAside = []sealedColumn{
		ofLetter("cover", "cover"), ofLetter("body", "letter"),
		{"events", "parcel", "id", "at", "sink", func(_ string, v sealedValue) []string { return eventsPlace(v.label, v.detail) }},
		{"segments", "key", "id", "0", "name", func(_ string, v sealedValue) []string { return segmentPlace(v.label) }},
		{"definitions", "settings", "id", "0", `kind || '/' || name`, func(_ string, v sealedValue) []string { return definitionPlace(v.label) }},
	}
)

// reseal puts the values with ids above after, up to last, under the sealing key. One that has changed meanwhile stays.
func (tx *Keys) reseal(c sealedColumn, seriesName string, after, last int64) (count int) {
	stale := query(tx, func(r row) (v sealedValue, err error) {
		err = r.Scan(&v.id, &v.detail, &v.label)
		return v, err
	}, fmt.Sprintf(`SELECT %[3]s, CAST(%[4]s AS bigint), %[5]s FROM %[1]s WHERE %[3]s > $1 AND %[3]s <= $2 AND substr(%[2]s, 1, 1) <> $3`,
		c.table, c.column, c.id, c.detail, c.label), after, last, []byte{tx.SealingKey})
	where := fmt.Sprintf(` WHERE %s = $1 AND CAST(%s AS bigint) = $2`, c.id, c.detail)
	for _, v := range stale {
		// One at a time, since each may be a whole payload. The update travels with the next read.
		sealed, _ := first(query(tx, scanOne[[]byte], `SELECT `+c.column+` FROM `+c.table+where, v.id, v.detail))
		if len(sealed) == 0 {
			continue
		}
		plain, err := tx.openBytes(sealed, c.place(seriesName, v)...)
		if err != nil {
			tx.fail(unreadable(err, "%s.%s of row %d", c.table, c.column, v.id))
		}
		tx.exec(`UPDATE `+c.table+` SET `+c.column+` = $3`+where+` AND `+c.column+` = $4`, v.id, v.detail, tx.sealBytes(plain, c.place(seriesName, v)...), sealed)
	}
	return len(stale)
}

// ResealDocuments reseals the next few of the series' documents after an id, and returns the id to go on after, or 0 at
// the end. It needs the WholeSeries lock.
func (tx *Keys) ResealDocuments(after int64) (next int64, count int) {
	const documents = 100
	low, high := tx.Series.idRange()
	after = max(after, low)
	if tx.Series.ArchivedBefore != "" {
		// Archived documents have nothing to reseal.
		unarchived, _ := first(query(tx, scanOne[int64], `SELECT id FROM documents WHERE id > $1 AND id < $2 ORDER BY id LIMIT 1`, after, high))
		after = cmp.Or(unarchived, high) - 1
	}
	for _, c := range sealedInSeries {
		count += tx.reseal(c, tx.Series.Name, after, after+documents)
	}
	if after+documents >= tx.lastID {
		return 0, count
	}
	return after + documents, count
}

// ResealAside is ResealDocuments for what belongs to no series. It takes one row of each, so that it cannot
// deadlock with their writers.
func (tx *Keys) ResealAside(after int64) (next int64, count int) {
	var firsts []int64
	for _, c := range sealedAside {
		collect(tx, &firsts, scanOne[int64], `SELECT id FROM `+c.table+` WHERE id > $1 AND substr(`+c.column+`, 1, 1) <> $2 ORDER BY id LIMIT 1`, after, []byte{tx.SealingKey})
	}
	tx.flush()
	if len(firsts) == 0 {
		return 0, 0
	}
	next = slices.Min(firsts)
	for _, c := range sealedAside {
		count += tx.reseal(c, "", next-1, next)
	}
	return next, count
}

// SealedWith counts the stored values that only a key can open. It reads every row.
func (tx *Keys) SealedWith(id byte) (total int64) {
	for _, c := range slices.Concat(sealedInSeries, sealedAside) {
		count, _ := first(query(tx, scanOne[int64], `SELECT count(*) FROM `+c.table+` WHERE substr(`+c.column+`, 1, 1) = $1`, []byte{id}))
		total += count
	}
	return total
}
