package store

import (
	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/register"
	"github.com/gapless/gapless/internal/series"
)

const (
	entryColumns  = `seq, kind, ` + slotColumns + `, key, uuid, content_hash, actor, reason, at, hash`
	selectEntries = `SELECT ` + entryColumns + ` FROM register `
)

func (tx *Tx) appendEntries(entries []register.Entry) {
	if len(entries) == 0 {
		return
	}
	rows := make([][]any, len(entries))
	for i := range entries {
		e := &entries[i]
		tx.head.Append(tx.Series.Name, e)
		rows[i] = []any{
			tx.Series.ID, e.Seq, string(e.Kind), e.Prefix, e.Period, e.Ordinal, e.Number, e.Date,
			e.Key, e.UUID, e.ContentHash, e.Actor, e.Reason, micros(e.At), e.Hash,
		}
	}
	tx.insert(bulk{table: "register", columns: "series_id, " + entryColumns, rows: rows})
	tx.exec(`UPDATE heads SET seq = $2, hash = $3 WHERE series_id = $1`, tx.Series.ID, tx.head.Seq, tx.head.Hash)
}

func scanEntry(r row) (*register.Entry, error) {
	var e register.Entry
	var kind string
	var at int64
	err := r.Scan(&e.Seq, &kind, &e.Prefix, &e.Period, &e.Ordinal, &e.Number, &e.Date,
		&e.Key, &e.UUID, &e.ContentHash, &e.Actor, &e.Reason, &at, &e.Hash)
	e.Kind, e.At = register.Kind(kind), instant(at)
	return &e, err
}

// Head returns the end of the series' chain.
func (tx *Tx) Head() (head register.Head) {
	tx.queue(`SELECT seq, hash FROM heads WHERE series_id = $1`, into(&head.Seq, &head.Hash), tx.Series.ID)
	tx.flush()
	return head
}

// Entries returns a page of the series' register.
func (tx *Tx) Entries(after int64, limit int) []*register.Entry {
	return query(tx, scanEntry, selectEntries+`WHERE series_id = $1 AND seq > $2 ORDER BY seq LIMIT $3`, tx.Series.ID, after, limit)
}

// Acts returns the entries about a number that have an actor: all but its ordinary issue.
func (tx *Tx) Acts(number string) []*register.Entry {
	return query(tx, scanEntry, selectEntries+`WHERE actor <> '' AND number = $1 AND series_id + 0 = $2 ORDER BY seq + 0`, number, tx.Series.ID)
}

// Settled is a document that has a number and a verdict.
type Settled struct {
	Status document.Status
	series.Slot
}

// EachSettled visits the series' issued, revoking, revoked and voided documents. visit must not use the transaction.
func (tx *Tx) EachSettled(visit func(Settled)) {
	low, high := tx.Series.idRange()
	each(tx, visit, func(r row) (s Settled, err error) {
		var status string
		err = r.Scan(&status, &s.Prefix, &s.Period, &s.Ordinal, &s.Number, &s.Date)
		s.Status = document.Status(status)
		return s, err
	}, `SELECT status, `+slotColumns+` FROM finished WHERE id > $1 AND id < $2 AND ordinal > 0
		UNION ALL SELECT status, `+slotColumns+` FROM live WHERE `+waiting+` AND series_id = $3 AND status = 'revoking'`, low, high, tx.Series.ID)
}
