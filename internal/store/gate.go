package store

import "time"

// TargetGate is what all nodes must obey when they call a target.
type TargetGate struct {
	// NotBefore is the end of the latest Retry-After.
	NotBefore time.Time
	// NextCall is when the rate allows the next call.
	NextCall time.Time
}

const selectGate = `SELECT not_before, next_call FROM targets WHERE name = `

func (g *TargetGate) scan(r row) error {
	var notBefore, nextCall int64
	err := r.Scan(&notBefore, &nextCall)
	g.NotBefore, g.NextCall = instant(notBefore), instant(nextCall)
	return err
}

// ReadGate loads Gate without its lock.
func (tx *Tx) ReadGate() {
	tx.queue(selectGate+`$1`, tx.Gate.scan, tx.Series.Target)
	tx.flush()
}

// SaveGate stores Gate.
func (tx *Tx) SaveGate() {
	tx.exec(`UPDATE targets SET not_before = $2, next_call = $3 WHERE name = $1`,
		tx.Series.Target, micros(tx.Gate.NotBefore), micros(tx.Gate.NextCall))
}

// SaveSuccess notes that a send of the series, begun at the given time, has succeeded. It needs the Register lock.
func (tx *Tx) SaveSuccess(began time.Time) {
	tx.exec(`UPDATE heads SET succeeded_at = $2 WHERE series_id = $1 AND succeeded_at < $2`, tx.Series.ID, micros(began))
}

// LastSuccess is when the latest successful send to the series' target began, in any series.
func (tx *Tx) LastSuccess() time.Time {
	began, _ := first(query(tx, scanOne[int64],
		`SELECT coalesce(max((SELECT succeeded_at FROM heads WHERE series_id = series.id)), 0) FROM series WHERE target = $1`, tx.Series.Target))
	return instant(began)
}
