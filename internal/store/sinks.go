package store

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/gapless/gapless/internal/series"
)

// Sinks is the table sinks.
type Sinks Tx

// Sinks gives access to it.
func (tx *Tx) Sinks() *Sinks { return (*Sinks)(tx) }

// Sink is a stored sink and how far behind it is.
type Sink struct {
	Subscription
	// Served means that a running node has its settings.
	Served bool
	// Error is why its last delivery failed, if it did.
	Error   string
	Pending int64
	// Oldest is the time of the oldest pending event.
	Oldest time.Time
}

// Subscriptions returns those of some sinks, by name.
func (tx *Sinks) Subscriptions(names []string) map[string]Subscription {
	found := make(map[string]Subscription, len(names))
	each(tx, func(s Subscription) { found[s.Sink] = s }, scanSubscription, selectSubscriptions+`WHERE name = ANY($1)`, names)
	tx.flush()
	return found
}

// Subscribe has every writer store events for sinks from now on. It needs the Installation lock.
func (tx *Sinks) Subscribe(subscriptions ...Subscription) {
	rows := make([][]any, len(subscriptions))
	for i, s := range subscriptions {
		rows[i] = []any{s.Sink, strings.Join(s.Types, " "), strings.Join(s.Series, " ")}
	}
	tx.insert(bulk{"sinks", "name, types, series", upsert("name", "types", "series"), rows})
	tx.noteChange()
}

// Unsubscribe forgets a sink. It needs the Installation lock.
func (tx *Sinks) Unsubscribe(sink string) {
	tx.exec(`DELETE FROM sinks WHERE name = $1`, sink)
	tx.noteChange()
}

// noteChange takes a random version, so that no cache mistakes other sinks for its own after a restore.
func (tx *Sinks) noteChange() {
	tx.exec(`UPDATE installation SET sinks_version = $1 WHERE id = 1`, 1+tx.store.random.Int64N(1<<62))
}

// DeleteEvents deletes some of a former sink's events, and reports whether any may be left.
func (tx *Sinks) DeleteEvents(sink string) (more bool) {
	return len(query(tx, scanOne[int64], `DELETE FROM events WHERE id IN (SELECT id FROM events WHERE sink = $1 ORDER BY sink, id LIMIT 500)
		AND NOT EXISTS (SELECT 1 FROM sinks WHERE name = $1) RETURNING id`, sink)) > 0
}

// A sink's lease lasts as long as its node's heartbeat, so thousands cost nothing to keep. Nodes of the first release renew
// theirs by the second, and leave those alone.
const (
	whileNodeRuns = math.MaxInt64
	// takeoverAfter is how soon another node takes over from one that has died.
	takeoverAfter = 3 * time.Second
	// canLease takes the node, the time, whileNodeRuns, and the time of the oldest heartbeat that counts.
	canLease = `(courier = $1 OR leased_until <= $2 OR leased_until = $3 AND NOT EXISTS (SELECT 1 FROM nodes WHERE id = courier AND seen_at > $4))`
)

func (tx *Sinks) leaseArgs(node int64, more ...any) []any {
	return append([]any{node, micros(tx.Now), int64(whileNodeRuns), micros(tx.Now.Add(-takeoverAfter))}, more...)
}

// Lease says who may deliver to a sink.
type Lease struct {
	// Held means that the node does, and Free that it may take over.
	Held, Free bool
	// Error is as the last holder has left it.
	Error string
}

// Lease is neither held nor free for a sink that does not exist.
func (tx *Sinks) Lease(sink string, node int64) (l Lease) {
	tx.queue(`SELECT courier = $1, `+canLease+`, error FROM sinks WHERE name = $5`, into(&l.Held, &l.Free, &l.Error), tx.leaseArgs(node, sink)...)
	tx.flush()
	return l
}

// TakeLease does nothing unless it is free.
func (tx *Sinks) TakeLease(sink string, node int64) {
	tx.exec(`UPDATE sinks SET courier = $1, leased_until = $3 WHERE name = $5 AND `+canLease, tx.leaseArgs(node, sink)...)
}

// ReleaseLeases gives up those that a node holds of some sinks.
func (tx *Sinks) ReleaseLeases(node int64, sinks []string) {
	tx.exec(`UPDATE sinks SET courier = 0, leased_until = 0 WHERE courier = $1 AND name = ANY($2)`, node, sinks)
}

// SaveError notes why events do not get through, or with "" that they do.
func (tx *Sinks) SaveError(sink, cause string) {
	tx.exec(`UPDATE sinks SET error = $2 WHERE name = $1`, sink, cause)
}

// withEvents is a recursive query named w that skips through the events, one step for each sink that has any.
const withEvents = `WITH RECURSIVE w (sink) AS (
		SELECT (SELECT sink FROM events ORDER BY sink LIMIT 1)
		UNION ALL
		SELECT (SELECT e.sink FROM events e WHERE e.sink > w.sink ORDER BY e.sink LIMIT 1) FROM w WHERE w.sink IS NOT NULL
	) `

// Deliverable names the sinks that have events, and no other node to deliver them.
func (tx *Sinks) Deliverable(node int64) []string {
	return query(tx, scanOne[string], withEvents+`SELECT sink FROM w WHERE (SELECT `+canLease+` FROM sinks WHERE name = w.sink)`, tx.leaseArgs(node)...)
}

// Behind returns those that have events, in order of name.
func (tx *Sinks) Behind() []Sink {
	return tx.describe(query(tx, scanOne[string], withEvents+`SELECT sink FROM w WHERE sink IS NOT NULL`))
}

// List returns a page of those whose names are in a set.
func (tx *Sinks) List(among series.Set, after string, limit int) []Sink {
	return tx.describe(tx.namesAmong(`sinks WHERE true`, among, after, limit))
}

func (tx *Sinks) describe(names []string) []Sink {
	if len(names) == 0 {
		return nil
	}
	nodes := (*Nodes)(tx).Running()
	return query(tx, func(r row) (s Sink, err error) {
		var types, series string
		var defined bool
		var leased, oldest int64
		err = r.Scan(&s.Sink, &types, &series, &leased, &s.Error, &s.Pending, &oldest, &defined)
		s.Types = strings.Fields(types)
		s.Series = strings.Fields(series)
		s.Oldest = instant(oldest)
		s.Served = leased != whileNodeRuns && leased > micros(tx.Now) || slices.ContainsFunc(nodes, func(n Node) bool { return defined || n.HasSink(s.Sink) })
		return s, err
	}, `SELECT name, types, series, leased_until, error,
		(SELECT CAST(coalesce(sum(count), 0) AS bigint) FROM events WHERE sink = sinks.name),
		coalesce((SELECT at FROM events WHERE sink = sinks.name ORDER BY sink, id LIMIT 1), 0),
		EXISTS (SELECT 1 FROM definitions d WHERE d.kind = 'sink' AND d.name = sinks.name AND d.settings IS NOT NULL)
		FROM sinks WHERE name = ANY($1) ORDER BY name`, names)
}
