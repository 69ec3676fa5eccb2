package store

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/series"
)

// A document's id is its series' id followed by its place in the order of arrival, so one index serves both.
const arrivalBits = 40

var idsPerSeries = strconv.FormatInt(1<<arrivalBits, 10)

// Series is a stored series.
type Series struct {
	*series.Rules
	series.Condition
	ID        int64
	CreatedAt time.Time
	// IndexedTo is 0 unless a change of searchable or retain_payloads is still being applied to older documents.
	IndexedTo int64
	// ArchivedBefore is the date up to which it has been archived, or empty.
	ArchivedBefore string
	// Damage is set if the settings cannot be read. Rules are a placeholder then.
	Damage *Damage
}

// idRange bounds the ids of the series' documents, both ends excluded.
func (s *Series) idRange() (int64, int64) { return s.ID << arrivalBits, (s.ID + 1) << arrivalBits }

// Catalog is the table series.
type Catalog Tx

// Catalog gives access to it.
func (tx *Tx) Catalog() *Catalog { return (*Catalog)(tx) }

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

// selectSeries leaves out the settings whose version is in $1. Versions are random, so no two series share one.
const selectSeries = `SELECT id, name, target, issuer, settings_version, CASE WHEN settings_version = ANY($1) THEN '' ELSE settings END,
	state, reason, pause_after, created_at, halted_at, reconciled_at, reconcile_due, indexed_to, closed, next_target, moves, archived_before FROM series `

// scanSeries takes from known the settings that a row comes without.
func (s *Store) scanSeries(known map[string]cachedRules) func(row) (*Series, error) {
	return func(r row) (*Series, error) {
		var found Series
		var name, target, issuer, settings, moves string
		var version, created, halted, reconciled, due int64
		err := r.Scan(&found.ID, &name, &target, &issuer, &version, &settings,
			(*string)(&found.State), &found.Reason, &found.PauseAfter, &created, &halted, &reconciled, &due, &found.IndexedTo,
			&found.Closed, &found.NextTarget, &moves, &found.ArchivedBefore)
		if err != nil {
			return nil, unreadable(err, "row %d of table series", found.ID)
		}
		found.CreatedAt = instant(created)
		found.HaltedAt = instant(halted)
		found.ReconciledAt = instant(reconciled)
		found.ReconcileDue = instant(due)
		if cached := known[name]; cached.rules != nil && cached.version == version {
			found.Rules = cached.rules
		} else if found.Rules, err = s.rulesOf(name, version, settings); err != nil {
			found.Rules = series.Placeholder(name, target, issuer)
			found.Damage = &Damage{Place: fmt.Sprintf("the settings of series %s (series.settings) cannot be read", name), Cause: err}
		}
		if moves == "" {
			return &found, nil
		}
		if err := json.Unmarshal([]byte(moves), &found.Moves); err != nil {
			found.Damage = &Damage{Place: fmt.Sprintf("the former targets of series %s (series.moves) cannot be read", name), Cause: err}
		}
		return &found, nil
	}
}

func (s *Store) rulesOf(name string, version int64, encoded string) (*series.Rules, error) {
	if cached := s.cached(name); cached.rules != nil && cached.version == version {
		return cached.rules, nil
	}
	rules, err := s.compile(name, []byte(encoded))
	if err != nil {
		s.rules.Delete(name)
		return nil, err
	}
	s.rules.Store(name, cachedRules{version, rules})
	return rules, nil
}

// queueSeries returns a map that the next flush fills.
func (s *session) queueSeries(names []string) map[string]*Series {
	if len(names) == 0 {
		return nil
	}
	found := make(map[string]*Series, len(names))
	known := make(map[string]cachedRules, len(names))
	versions := make([]int64, len(names))
	for i, name := range names {
		known[name] = s.store.cached(name)
		versions[i] = known[name].version
	}
	each(s, func(one *Series) { found[one.Name] = one }, s.store.scanSeries(known), selectSeries+`WHERE name = ANY($2)`, versions, names)
	return found
}

func (s *session) querySeries(tail string, args ...any) []*Series {
	return query(s, s.store.scanSeries(nil), selectSeries+tail, append([]any{[]int64{}}, args...)...)
}

// List returns series in order of name, damaged ones too.
func (tx *Catalog) List(among series.Set, after string, limit int) []*Series {
	if _, starts := among.Split(); len(starts) > 0 {
		among = tx.namesAmong(`series WHERE true`, among, after, limit)
		if len(among) == 0 {
			return nil
		}
	}
	if len(among) > 0 {
		return tx.querySeries(`WHERE name > $2 AND name = ANY($3) ORDER BY name LIMIT $4`, after, []string(among), limit)
	}
	return tx.querySeries(`WHERE name > $2 ORDER BY name LIMIT $3`, after, limit)
}

// namesAmong returns a page of the names in a table that are in a set.
func (s *session) namesAmong(source string, among series.Set, after string, limit int) (found []string) {
	names, starts := among.Split()
	if len(among) == 0 {
		starts = []string{""}
	}
	if len(names) > 0 {
		collect(s, &found, scanOne[string], `SELECT name FROM `+source+` AND name = ANY($1) AND name > $2`, names, after)
	}
	// No name has a "~", which comes after all that one may have, or a "!", which comes before.
	for _, start := range starts {
		collect(s, &found, scanOne[string], `SELECT name FROM `+source+` AND name >= $1 AND name < $2 ORDER BY name LIMIT $3`, max(start, after+"!"), start+"~", limit)
	}
	s.flush()
	slices.Sort(found)
	found = slices.Compact(found)
	return found[:min(len(found), limit)]
}

// WithKeyOrNumber returns the ids of the series in which a text is one.
func (tx *Catalog) WithKeyOrNumber(text string) map[int64]bool {
	ids := map[int64]bool{}
	// The database might refuse any other as text.
	if document.CheckKey(text) == nil {
		each(tx, func(id int64) { ids[id] = true }, scanOne[int64], `SELECT series_id FROM documents WHERE key = $1 UNION ALL SELECT series_id FROM numbers WHERE number = $1`, text)
		each(tx, func(id int64) { ids[id] = true }, scanOne[int64], `SELECT id / `+idsPerSeries+` FROM archived
			WHERE key_hash > $1 AND key_hash <= $1 + (SELECT max(id) FROM series) AND key_hash - $1 = id / `+idsPerSeries, tx.shortHash(text, "key"))
		tx.flush()
	}
	return ids
}

// WithArchiving returns the series that have archive_after_days.
func (tx *Catalog) WithArchiving() []*Series { return tx.querySeries(`WHERE archives ORDER BY id`) }

// LockAll takes Numbering and Chain of every series. It needs the Installation lock, and no other.
func (tx *Catalog) LockAll() (all []*Tx) {
	tx.queue(`SELECT id FROM series ORDER BY id FOR UPDATE`, into(new(int64)))
	tx.queue(`SELECT series_id FROM heads ORDER BY series_id FOR UPDATE`, into(new(int64)))
	for _, s := range tx.querySeries(`ORDER BY id`) {
		all = append(all, &Tx{session: tx.session, Series: s, held: Numbering | Chain})
	}
	return all
}

// SharedTargets names those that have more than one series.
func (tx *Catalog) SharedTargets() []string {
	return query(tx, scanOne[string], `SELECT target FROM series GROUP BY target HAVING count(*) > 1`)
}

// Siblings returns the other series with the same issuer that have one of some targets, have had it, or are moving to it.
func (tx *Catalog) Siblings(rules *series.Rules, targets []string) []series.Space {
	found := slices.DeleteFunc(tx.querySeries(`WHERE `+hasMoves+` AND issuer = $2 AND name <> $3`, rules.Issuer, rules.Name), func(s *Series) bool {
		return !slices.ContainsFunc(targets, func(name string) bool { return s.NextTarget == name || slices.Contains(s.Former, name) })
	})
	for _, name := range targets {
		found = append(found, tx.querySeries(`WHERE target = $2 AND issuer = $3 AND name <> $4`, name, rules.Issuer, rules.Name)...)
	}
	slices.SortFunc(found, func(a, b *Series) int { return cmp.Compare(a.Name, b.Name) })
	used := tx.usedPrefixes(found)
	var spaces []series.Space
	for _, sibling := range found {
		// A damaged one is checked when its settings are replaced.
		if sibling.Damage == nil {
			spaces = append(spaces, series.Space{Rules: sibling.Rules, UsedPrefixes: used[sibling.ID]})
		}
	}
	return spaces
}

// usedPrefixes returns, by id of series, the prefix of each counter. That is empty in a series without prefixes.
func (tx *Catalog) usedPrefixes(all []*Series) map[int64][]string {
	ids := make([]int64, len(all))
	for i, one := range all {
		ids[i] = one.ID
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
	return used
}

// SaveRules creates the transaction's series or changes its settings. It needs the Installation lock.
func (tx *Catalog) SaveRules(rules *series.Rules) {
	// Random, so that no cache mistakes other settings for its own after a restore.
	version := 1 + tx.store.random.Int64N(1<<62)
	tx.exec(`INSERT INTO targets (name) VALUES ($1) ON CONFLICT DO NOTHING`, rules.Target)
	if tx.Series != nil {
		tx.exec(`UPDATE series SET target = $2, issuer = $3, settings = $4, settings_version = $5, archives = $6 WHERE id = $1`,
			tx.Series.ID, rules.Target, rules.Issuer, string(rules.JSON), version, rules.ArchiveAfterDays > 0)
		return
	}
	id, _ := first(query(tx, scanOne[int64], `SELECT coalesce(max(id), 0) + 1 FROM series`))
	created := micros(tx.Now)
	if tx.Lineage.Moved() {
		// The series may have lived in the part of the past that a restore has lost, which reconcile must then walk.
		tx.queue(`SELECT coalesce(max(at), $1) FROM (SELECT created_at AS at FROM series UNION ALL SELECT succeeded_at FROM heads) known`, into(&created), created)
		tx.flush()
	}
	tx.exec(`INSERT INTO series (id, name, target, issuer, settings, settings_version, state, created_at, archives) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)`,
		id, rules.Name, rules.Target, rules.Issuer, string(rules.JSON), version, string(series.Active), created, rules.ArchiveAfterDays > 0)
	tx.exec(`INSERT INTO arrivals (series_id, last_id) VALUES ($1, $2)`, id, id<<arrivalBits)
	tx.exec(`INSERT INTO heads (series_id) VALUES ($1)`, id)
}

// Reconciliation returns the record of the series' running or last reconcile, or nil. It is only a request and a report,
// so one that cannot be read counts as stopped, and the next request replaces it.
func (tx *Catalog) Reconciliation() *series.Reconciliation {
	encoded, _ := first(query(tx, scanOne[string], `SELECT reconciliation FROM series WHERE id = $1`, tx.Series.ID))
	if encoded == "" {
		return nil
	}
	return decodeReconciliation(encoded)
}

func decodeReconciliation(encoded string) *series.Reconciliation {
	var record series.Reconciliation
	if json.Unmarshal([]byte(encoded), &record) != nil {
		return &series.Reconciliation{Obstacle: "its record (series.reconciliation) cannot be read; reconcile again"}
	}
	return &record
}
