package store

import "time"

// Waits says how long a series' unfinished work has lasted.
type Waits struct {
	// QueuedSince is the arrival of the first queued document, and OpenSince the reservation of the oldest number that a
	// document holds open. Each is zero if there is none.
	QueuedSince, OpenSince time.Time
	// Released counts the numbers that wait for a taker.
	Released int64
	// Kept counts the messages that wait to be carried out.
	Kept int64
	// Entries is the length of the register.
	Entries int64
}

// Waits loads them.
func (tx *Tx) Waits(s *Series) (w Waits) {
	var lanes []Lane
	var open int64
	tx.queueLanes(s, &lanes)
	tx.queue(`SELECT coalesce(min(numbered_at), 0) FROM (SELECT numbered_at FROM live WHERE `+flying+` AND series_id = $1
		UNION ALL SELECT numbered_at FROM live WHERE `+waiting+` AND status <> 'revoking' AND series_id = $1) unsettled`, into(&open), s.ID)
	tx.queue(`SELECT count(*) FROM numbers `+heldBy, into(&w.Released), s.ID, "released")
	tx.queue(`SELECT count(*) FROM letters WHERE state = 'kept' AND series = $1`, into(&w.Kept), s.Name)
	tx.queue(`SELECT seq FROM heads WHERE series_id = $1`, into(&w.Entries), s.ID)
	tx.flush()
	for _, lane := range lanes {
		each(tx, func(queued int64) {
			if w.QueuedSince.IsZero() || instant(queued).Before(w.QueuedSince) {
				w.QueuedSince = instant(queued)
			}
		}, scanOne[int64], `SELECT updated_at FROM live `+inLane, lane.name, 1)
	}
	w.OpenSince = instant(open)
	return w
}
