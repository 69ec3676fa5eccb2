package store

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/gapless/gapless/internal/series"
)

// A document's id is its series' id followed by its place in the order of arrival, so one index serves both.
const arrivalBits = 40

// Series is a stored series.
type Series struct {
	*series.Rules
	ID     int64
	State  series.State
	Reason string
	// PauseAfter is the reason of a pause that is to outlive a halt.
	PauseAfter   string
	CreatedAt    time.Time
	HaltedAt     time.Time
	ReconciledAt time.Time
	// ReconcileDue is when some node must take up the requested reconcile, and zero if there is none.
	ReconcileDue time.Time
	// IndexedTo is 0 unless a change of searchable or retain_payloads is still being applied to older documents.
	IndexedTo int64
}

// idRange bounds the ids of the series' documents, both ends excluded.
func (s *Series) idRange() (int64, int64) { return s.ID << arrivalBits, (s.ID + 1) << arrivalBits }

type cachedRules struct {
	version int64
	rules   *series.Rules
}

// CachedRules returns the settings that the series had when this node last read it, or nil.
func (s *Store) CachedRules(name string) *series.Rules { return s.cached(name).rules }

func (s *Store) cached(name string) cachedRules {
	found, _ := s.rules.Load(name)
	cached, _ := found.(cachedRules)
	return cached
}

// selectSeries leaves the settings out if they are of version $1.
const selectSeries = `SELECT id, name, settings_version, CASE WHEN settings_version = $1 THEN '' ELSE settings END,
	state, reason, pause_after, created_at, halted_at, reconciled_at, reconcile_due, indexed_to FROM series `

// scanSeries falls back on known when a row comes without its settings.
func (s *Store) scanSeries(known cachedRules) func(row) (*Series, error) {
	return func(r row) (*Series, error) {
		var name, settings, state string
		var version, created, halted, reconciled, due int64
		found := &Series{Rules: known.rules}
		if err := r.Scan(&found.ID, &name, &version, &settings, &state, &found.Reason, &found.PauseAfter, &created, &halted, &reconciled, &due, &found.IndexedTo); err != nil {
			return nil, err
		}
		found.State, found.CreatedAt, found.HaltedAt = series.State(state), instant(created), instant(halted)
		found.ReconciledAt, found.ReconcileDue = instant(reconciled), instant(due)
		if settings == "" {
			return found, nil
		}
		var err error
		found.Rules, err = s.compile(name, version, settings)
		return found, err
	}
}

func (s *Store) compile(name string, version int64, encoded string) (*series.Rules, error) {
	if cached := s.cached(name); cached.version == version {
		return cached.rules, nil
	}
	var settings series.Settings
	if err := json.Unmarshal([]byte(encoded), &settings); err != nil {
		return nil, fmt.Errorf("the stored settings of series %s: %w", name, err)
	}
	rules, err := series.Compile(name, settings)
	if err == nil {
		s.rules.Store(name, cachedRules{version, rules})
	}
	return rules, err
}

func (tx *Tx) queueSeries(name string) {
	known := tx.store.cached(name)
	tx.queue(selectSeries+`WHERE name = $2`, func(r row) error {
		found, err := tx.store.scanSeries(known)(r)
		if err == nil {
			tx.Series = found
		}
		return err
	}, known.version, name)
}

func (tx *Tx) querySeries(tail string, args ...any) []*Series {
	return query(tx, tx.store.scanSeries(cachedRules{}), selectSeries+tail, append([]any{int64(0)}, args...)...)
}

// ListSeries returns series in order of name. among is empty for all.
func (tx *Tx) ListSeries(among []string, after string, limit int) []*Series {
	return tx.querySeries(`WHERE name > $2 AND ($3 OR name = ANY($4)) ORDER BY name LIMIT $5`, after, len(among) == 0, among, limit)
}

// Diverge halts the series until it is reconciled. A person's pause outlives that.
func (s *Series) Diverge(reason string, now time.Time) {
	if s.State == series.Paused {
		s.PauseAfter = s.Reason
	}
	s.State, s.Reason, s.HaltedAt = series.Diverged, reason, now
}

// LockEverySeries takes Numbering and Register of all series. It needs the Installation lock, and no other.
func (tx *Tx) LockEverySeries() []*Series {
	tx.queue(`SELECT id FROM series ORDER BY id FOR UPDATE`, into(new(int64)))
	tx.queue(`SELECT series_id FROM heads ORDER BY series_id FOR UPDATE`, into(new(int64)))
	return tx.querySeries(`ORDER BY id`)
}

// Siblings returns the other series with the same target and issuer.
func (tx *Tx) Siblings(rules *series.Rules) []series.Space {
	const siblings = `WHERE target = $2 AND issuer = $3 AND name <> $4`
	found := tx.querySeries(siblings, rules.Target, rules.Issuer, rules.Name)
	ids := make([]int64, len(found))
	for i, sibling := range found {
		ids[i] = sibling.ID
	}
	used := map[int64][]string{}
	tx.queue(`SELECT DISTINCT series_id, prefix FROM counters WHERE series_id = ANY($1)`, func(r row) error {
		var id int64
		var prefix string
		err := r.Scan(&id, &prefix)
		used[id] = append(used[id], prefix)
		return err
	}, ids)
	tx.flush()
	spaces := make([]series.Space, len(found))
	for i, sibling := range found {
		spaces[i] = series.Space{Rules: sibling.Rules, UsedPrefixes: used[sibling.ID]}
	}
	return spaces
}

// SaveRules creates the transaction's series or changes its settings. It needs the Installation lock.
func (tx *Tx) SaveRules(rules *series.Rules) {
	// Random, so that no cache mistakes other settings for its own after a restore.
	version := 1 + rand.Int64N(1<<62)
	tx.exec(`INSERT INTO targets (name) VALUES ($1) ON CONFLICT DO NOTHING`, rules.Target)
	if tx.Series != nil {
		tx.exec(`UPDATE series SET target = $2, issuer = $3, settings = $4, settings_version = $5 WHERE id = $1`,
			tx.Series.ID, rules.Target, rules.Issuer, string(rules.JSON()), version)
		return
	}
	id, _ := first(query(tx, scanOne[int64], `SELECT coalesce(max(id), 0) + 1 FROM series`))
	created := micros(tx.Now)
	if tx.Lineage.Moved() {
		// The series may have lived in the part of the past that a restore has lost, which reconcile must then walk.
		tx.queue(`SELECT coalesce(max(at), $1) FROM (SELECT created_at AS at FROM series UNION ALL SELECT succeeded_at FROM heads) known`, into(&created), created)
		tx.flush()
	}
	tx.exec(`INSERT INTO series (id, name, target, issuer, settings, settings_version, state, created_at) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)`,
		id, rules.Name, rules.Target, rules.Issuer, string(rules.JSON()), version, string(series.Active), created)
	tx.exec(`INSERT INTO arrivals (series_id, last_id) VALUES ($1, $2)`, id, id<<arrivalBits)
	tx.exec(`INSERT INTO heads (series_id) VALUES ($1)`, id)
}

// SaveState stores everything about a series but its settings.
func (tx *Tx) SaveState(s *Series) {
	tx.exec(`UPDATE series SET state = $2, reason = $3, halted_at = $4, reconciled_at = $5, reconcile_due = $6, pause_after = $7 WHERE id = $1`,
		s.ID, string(s.State), s.Reason, micros(s.HaltedAt), micros(s.ReconciledAt), micros(s.ReconcileDue), s.PauseAfter)
}

// Reconciliation returns the record of the series' running or last reconcile, or nil.
func (tx *Tx) Reconciliation(s *Series) *series.Reconciliation {
	found, _ := first(query(tx, func(r row) (record *series.Reconciliation, err error) {
		encoded, err := scanOne[string](r)
		if err == nil && encoded != "" {
			err = json.Unmarshal([]byte(encoded), &record)
		}
		return record, err
	}, `SELECT reconciliation FROM series WHERE id = $1`, s.ID))
	return found
}

// SaveReconciliation stores the record of the series' reconcile.
func (tx *Tx) SaveReconciliation(s *Series, record *series.Reconciliation) {
	tx.exec(`UPDATE series SET reconciliation = $2 WHERE id = $1`, s.ID, string(tx.encode(record)))
}

func (tx *Tx) encode(value any) []byte {
	encoded, err := json.Marshal(value)
	tx.fail(err)
	return encoded
}
