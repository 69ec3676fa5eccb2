package store

import (
	"errors"
	"fmt"

	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/register"
)

// Lock is a set of rows to lock. A transaction takes all of its locks at its start, in the order listed here.
type Lock int

// The locks. Documents have none of their own: each is guarded by one of its series'.
const (
	// Installation guards the set of series, and the database's lineage. With it, the series need not exist.
	Installation Lock = 1 << iota
	// TargetGate guards the rate, and the count of unsettled numbers, of the series' target.
	TargetGate
	// Arrivals guards the series' keys.
	Arrivals
	// Numbering guards its counters, its released numbers and its documents without a number.
	Numbering
	// Chain guards its register and its numbered documents. A change of state or settings takes Numbering too.
	Chain
	// EvenIfDamaged locks nothing. It admits a series whose settings cannot be read, or that lacks a row to lock.
	EvenIfDamaged
	// WholeSeries keeps every other writer of the series out.
	WholeSeries = Arrivals | Numbering | Chain
)

// Require reports whether the locks are held. If they are not, the transaction commits nothing, and runs again with
// them. So locks are never taken out of order.
func (tx *Tx) Require(locks Lock) bool {
	tx.missing |= locks &^ tx.held
	return tx.held&locks == locks
}

// lockedRows are the rows that a transaction got, by the name of the target or the id of the series.
type lockedRows struct {
	gates   map[string]*Gate
	lastIDs map[int64]int64
	series  map[int64]bool
	heads   map[int64]lockedHead
}

type lockedHead struct {
	register.Head
	succeededAt int64
}

func namesNeeding(parts []*Part, lock Lock) (names []string) {
	for _, part := range parts {
		if part.Series != "" && part.Locks&lock == lock {
			names = append(names, part.Series)
		}
	}
	return names
}

// ofSeries compares with a column of the series named in $1.
func ofSeries(column string) string {
	return ` = ANY(ARRAY(SELECT ` + column + ` FROM series WHERE name = ANY($1)))`
}

func (s *session) lock(parts []*Part) *lockedRows {
	rows := &lockedRows{gates: map[string]*Gate{}, lastIDs: map[int64]int64{}, series: map[int64]bool{}, heads: map[int64]lockedHead{}}
	take := func(lock Lock, sql string, scan func(row) error) {
		names := namesNeeding(parts, lock)
		switch {
		case len(names) == 0:
		case s.mode == skipping:
			s.queue(sql+` FOR UPDATE SKIP LOCKED`, scan, names)
		default:
			s.queue(sql+` FOR UPDATE`, scan, names)
		}
	}
	if parts[0].Locks&Installation != 0 {
		s.exec(`SELECT 1 FROM installation WHERE id = 1 FOR UPDATE`)
	}
	take(TargetGate, selectGates+`WHERE name`+ofSeries("target"), func(r row) error {
		gate, err := scanGate(r)
		rows.gates[gate.target] = gate
		return err
	})
	take(Arrivals, `SELECT series_id, last_id FROM arrivals WHERE series_id`+ofSeries("id"), func(r row) error {
		var id, last int64
		err := r.Scan(&id, &last)
		rows.lastIDs[id] = last
		return err
	})
	take(Numbering, `SELECT id FROM series WHERE name = ANY($1)`, func(r row) error {
		id, err := scanOne[int64](r)
		rows.series[id] = true
		return err
	})
	take(Chain, `SELECT series_id, seq, hash, succeeded_at FROM heads WHERE series_id`+ofSeries("id"), func(r row) error {
		var id int64
		var head lockedHead
		err := r.Scan(&id, &head.Seq, &head.Hash, &head.succeededAt)
		rows.heads[id] = head
		return err
	})
	return rows
}

// handTo gives a part what its locks guard, or says why it cannot go on.
func (rows *lockedRows) handTo(part *Part) error {
	tx, s := part.Tx, part.Tx.Series
	switch {
	case s == nil && (part.Series == "" || part.Locks&Installation != 0):
		return nil
	case s == nil:
		return fault.New(fault.NotFound, "there is no series %q", part.Series)
	}
	lastID, hasArrivals := rows.lastIDs[s.ID]
	head, hasHead := rows.heads[s.ID]
	tx.Gate = rows.gates[s.Target]
	tx.lastID = lastID
	tx.head = head.Head
	tx.LastSuccess = instant(head.succeededAt)

	var lacking string
	switch {
	case part.Locks&TargetGate != 0 && tx.Gate == nil:
		lacking = "targets"
	case part.Locks&Arrivals != 0 && !hasArrivals:
		lacking = "arrivals"
	case part.Locks&Numbering != 0 && !rows.series[s.ID]:
		lacking = "series"
	case part.Locks&Chain != 0 && !hasHead:
		lacking = "heads"
	}
	switch {
	case lacking != "" && tx.mode == skipping:
		return ErrContention
	case lacking != "" && tx.lockedTooEarly(lacking):
		return ErrContention
	case part.Locks&EvenIfDamaged != 0:
		return nil
	case lacking != "":
		return &Damage{Place: fmt.Sprintf("the row of series %s in table %s", s.Name, lacking), Cause: errors.New("it is missing")}
	case s.Damage != nil:
		return s.Damage
	}
	return nil
}

// lockedTooEarly reports whether a row that could not be locked exists now: the series was created, or given another
// target, between the two statements.
func (tx *Tx) lockedTooEarly(table string) bool {
	switch table {
	case "series":
		return true
	case "targets":
		return len(query(tx, scanGate, selectGates+`WHERE name = $1`, tx.Series.Target)) > 0
	default:
		return len(query(tx, scanOne[int64], `SELECT series_id FROM `+table+` WHERE series_id = $1`, tx.Series.ID)) > 0
	}
}
