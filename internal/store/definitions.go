package store

import (
	"github.com/gapless/gapless/internal/series"
)

// Definitions is the table of the targets and sinks that were made through the API. Their settings are sealed.
type Definitions Tx

// Definitions gives access to it.
func (tx *Tx) Definitions() *Definitions { return (*Definitions)(tx) }

// DefinitionKind is what a definition defines.
type DefinitionKind string

// The kinds.
const (
	TargetDefinition DefinitionKind = "target"
	SinkDefinition   DefinitionKind = "sink"
)

// Definition is one row. That of a deleted one stays, so that every node hears of it.
type Definition struct {
	Kind DefinitionKind
	Name string
	// Version rises with every change of any definition.
	Version int64
	// Settings are JSON. They are nil if it is deleted, or if Damage says why they cannot be read.
	Settings []byte
	Damage   error
}

const selectDefinitions = `SELECT kind, name, version, settings FROM definitions `

func definitionPlace(label string) []string { return []string{"definition", label} }

func (d Definition) label() string { return string(d.Kind) + "/" + d.Name }

func (tx *Definitions) scan(r row) (d Definition, err error) {
	var sealed []byte
	if err := r.Scan((*string)(&d.Kind), &d.Name, &d.Version, &sealed); err != nil || len(sealed) == 0 {
		return d, err
	}
	d.Settings, err = tx.openBytes(sealed, definitionPlace(d.label())...)
	err = unreadable(err, "the settings of %s %s (table definitions)", d.Kind, d.Name)
	if AsDamage(err) != nil {
		d.Damage, err = err, nil
	}
	return d, err
}

// Exists reports whether it was made, and not deleted.
func (d Definition) Exists() bool { return d.Settings != nil || d.Damage != nil }

// Get returns one that does not exist if there is no row.
func (tx *Definitions) Get(kind DefinitionKind, name string) Definition {
	d, _ := first(query(tx, tx.scan, selectDefinitions+`WHERE kind = $1 AND name = $2`, string(kind), name))
	return d
}

// TargetNames returns a page of those that exist.
func (tx *Definitions) TargetNames(among series.Set, after string, limit int) []string {
	return tx.namesAmong(`definitions WHERE kind = 'target' AND settings IS NOT NULL`, among, after, limit)
}

// TargetVersions has those of some targets, by name.
func (tx *Definitions) TargetVersions(names []string) Later[map[string]int64] {
	versions := map[string]int64{}
	if len(names) > 0 {
		tx.queue(`SELECT name, version FROM definitions WHERE kind = 'target' AND name = ANY($1)`, func(r row) error {
			var name string
			var version int64
			err := r.Scan(&name, &version)
			versions[name] = version
			return err
		}, names)
	}
	return func() map[string]int64 {
		tx.flush()
		return versions
	}
}

// Latest is the highest version.
func (tx *Definitions) Latest() int64 {
	version, _ := first(query(tx, scanOne[int64], `SELECT coalesce(max(version), 0) FROM definitions`))
	return version
}

// Since returns those that have changed after a version.
func (tx *Definitions) Since(version int64) []Definition {
	return query(tx, tx.scan, selectDefinitions+`WHERE version > $1 ORDER BY version`, version)
}

// Save stores settings, or with nil deletes them. It needs the Installation lock.
func (tx *Definitions) Save(kind DefinitionKind, name string, settings []byte) {
	d := Definition{Kind: kind, Name: name}
	if settings != nil {
		settings = tx.sealBytes(settings, definitionPlace(d.label())...)
	}
	// By the clock, so that no version is given twice after a restore.
	version := max(tx.Latest()+1, micros(tx.Now))
	tx.exec(`INSERT INTO definitions (kind, name, version, settings) VALUES ($1, $2, $3, $4) `+upsert("kind, name", "version", "settings"), string(kind), name, version, settings)
}
