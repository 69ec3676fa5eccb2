package store

import (
	"strings"
	"time"
)

// Sinks is the table sinks.
type Sinks Tx

// Sinks gives access to it.
func (tx *Tx) Sinks() *Sinks { return (*Sinks)(tx) }

// Sink is a stored sink and how far behind it is.
type Sink struct {
	Subscription
	// LeasedUntil is in the past if no node delivers to it.
	LeasedUntil time.Time
	// Error is why its last delivery failed, if it did.
	Error   string
	Pending int64
	// Oldest is the time of the oldest pending event.
	Oldest time.Time
}

// Subscribe has every writer store events for a sink from now on.
func (tx *Sinks) Subscribe(s Subscription) {
	tx.exec(`INSERT INTO sinks (name, types, series) VALUES ($1, $2, $3) ON CONFLICT (name) DO UPDATE SET types = excluded.types, series = excluded.series`,
		s.Sink, strings.Join(s.Types, " "), strings.Join(s.Series, " "))
}

// Unsubscribe forgets a sink, and deletes some of its events. It reports whether any may be left.
func (tx *Sinks) Unsubscribe(sink string) (more bool) {
	tx.exec(`DELETE FROM sinks WHERE name = $1`, sink)
	return len(query(tx, scanOne[int64], `DELETE FROM events WHERE id IN (SELECT id FROM events WHERE sink = $1 ORDER BY sink, id LIMIT 500) RETURNING id`, sink)) > 0
}

// Lease makes a holder the one that delivers to a sink until a time, unless another is, and reports whether it did.
// A sink that a restore or a drop has removed under a running node is subscribed again.
func (tx *Sinks) Lease(s Subscription, holder int64, until time.Time, lastError string) bool {
	return len(query(tx, scanOne[string], `INSERT INTO sinks (name, courier, leased_until, error, types, series) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (name) DO UPDATE SET courier = excluded.courier, leased_until = excluded.leased_until, error = excluded.error
		WHERE sinks.courier = excluded.courier OR sinks.leased_until <= $7 RETURNING name`,
		s.Sink, holder, micros(until), lastError, strings.Join(s.Types, " "), strings.Join(s.Series, " "), micros(tx.Now))) > 0
}

// List returns them all, in order of name.
func (tx *Sinks) List() []Sink {
	return query(tx, func(r row) (s Sink, err error) {
		var types, series string
		var leased, oldest int64
		err = r.Scan(&s.Sink, &types, &series, &leased, &s.Error, &s.Pending, &oldest)
		s.Types = strings.Fields(types)
		s.Series = strings.Fields(series)
		s.LeasedUntil = instant(leased)
		s.Oldest = instant(oldest)
		return s, err
	}, `SELECT name, types, series, leased_until, error,
		(SELECT CAST(coalesce(sum(count), 0) AS bigint) FROM events WHERE sink = sinks.name),
		coalesce((SELECT at FROM events WHERE sink = sinks.name ORDER BY sink, id LIMIT 1), 0) FROM sinks ORDER BY name`)
}
