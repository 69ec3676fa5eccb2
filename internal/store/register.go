package store

import (
	"github.com/gapless/gapless/internal/register"
)

// Register is the tables register and heads.
type Register Tx

// Register gives access to it.
func (tx *Tx) Register() *Register { return (*Register)(tx) }

const (
	entryColumns  = `seq, kind, ` + slotColumns + `, key, uuid, content_hash, actor, reason, at, hash`
	selectEntries = `SELECT ` + entryColumns + ` FROM register `
)

func scanEntry(r row) (*register.Entry, error) {
	var e register.Entry
	var kind string
	var at int64
	err := r.Scan(&e.Seq, &kind, &e.Prefix, &e.Period, &e.Ordinal, &e.Number, &e.Date,
		&e.Key, &e.UUID, &e.ContentHash, &e.Actor, &e.Reason, &at, &e.Hash)
	e.Kind = register.Kind(kind)
	e.At = instant(at)
	return &e, unreadable(err, "entry %d of the register", e.Seq)
}

// Head returns the end of the series' chain.
func (tx *Register) Head() (head register.Head) {
	tx.queue(`SELECT seq, hash FROM heads WHERE series_id = $1`, into(&head.Seq, &head.Hash), tx.Series.ID)
	tx.flush()
	return head
}

// Entries returns a page of the series' register.
func (tx *Register) Entries(after int64, limit int) []*register.Entry {
	return query(tx, scanEntry, selectEntries+`WHERE series_id = $1 AND seq > $2 ORDER BY seq LIMIT $3`, tx.Series.ID, after, limit)
}

// Acts returns the entries about a number that have an actor: all but its ordinary issue.
func (tx *Register) Acts(number string) []*register.Entry {
	return query(tx, scanEntry, selectEntries+`WHERE actor <> '' AND number = $1 AND series_id + 0 = $2 ORDER BY seq + 0`, number, tx.Series.ID)
}
