package store

import (
	"cmp"
	"slices"

	"github.com/gapless/gapless/internal/register"
	"github.com/gapless/gapless/internal/segment"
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
func (tx *Register) Entries(after int64, limit int) (entries []*register.Entry) {
	for tx.Series.ArchivedBefore != "" && len(entries) < limit {
		archived := tx.archivedEntries(after, limit-len(entries))
		if len(archived) == 0 {
			break
		}
		entries, after = append(entries, archived...), archived[len(archived)-1].Seq
	}
	collect(tx, &entries, scanEntry, selectEntries+`WHERE series_id = $1 AND seq > $2 ORDER BY seq LIMIT $3`, tx.Series.ID, after, limit-len(entries))
	tx.flush()
	return entries
}

func entryRow(seriesID int64, e *register.Entry) []any {
	return []any{seriesID, e.Seq, string(e.Kind), e.Prefix, e.Period, e.Ordinal, e.Number, e.Date, e.Key, e.UUID, e.ContentHash, e.Actor, e.Reason, micros(e.At), e.Hash}
}

// Acts returns the entries about a number that have an actor: all but its ordinary issue.
func (tx *Register) Acts(number string) []*register.Entry {
	acts := query(tx, scanEntry, selectEntries+`WHERE actor <> '' AND number = $1 AND series_id + 0 = $2 ORDER BY seq + 0`, number, tx.Series.ID)
	if tx.Series.ArchivedBefore == "" {
		return acts
	}
	stored, _ := (*Numbers)(tx).ByText(number)
	(*Tx)(tx).eachArchived([]int64{stored.DocumentID}, func(r *segment.Record) {
		for _, act := range r.Acts {
			acts = append(acts, act.Entry())
		}
	})
	slices.SortFunc(acts, func(a, b *register.Entry) int { return cmp.Compare(a.Seq, b.Seq) })
	return slices.CompactFunc(acts, func(a, b *register.Entry) bool { return a.Seq == b.Seq })
}
