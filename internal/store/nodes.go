package store

import (
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
)

// Nodes is the table in which running processes describe themselves.
type Nodes Tx

// Nodes gives access to it.
func (tx *Tx) Nodes() *Nodes { return (*Nodes)(tx) }

// Node is a running process, as it last described itself.
type Node struct {
	ID   int64
	Name string
	// Keys are the fingerprints in its keyring.
	Keys []string
	// Targets has a digest of the address of each one in its file, by name. It is nil for a node of the first release.
	Targets map[string]string
	// Sinks are those of its file, in order.
	Sinks    []string
	Failures []Failure
}

// HasSink reports whether its file has one.
func (n Node) HasSink(name string) bool {
	_, found := slices.BinarySearch(n.Sinks, name)
	return found
}

// Failure is one that only a node's memory knows of. It is about a series' lookups, an intake queue or the archive.
type Failure struct {
	Series string `json:"series,omitempty"`
	Queue  string `json:"queue,omitempty"`
	// Archive means that work on the archive fails: for Series, or for all if that is empty.
	Archive bool      `json:"archive,omitzero"`
	Since   time.Time `json:"since"`
	Cause   string    `json:"cause"`
}

// nodeSilence is how long a node that says nothing still counts as running.
const nodeSilence = 10 * time.Second

// Save notes that a node is running. Its targets and sinks, which may be thousands, are written only if the row lacks them,
// or they have changed.
func (tx *Nodes) Save(n Node, changed bool) {
	hasTargets, _ := first(query(tx, scanOne[bool], `INSERT INTO nodes (id, name, keys, seen_at, failures) VALUES ($1, $2, $3, $4, $5) `+
		upsert("id", "keys", "seen_at", "failures")+` RETURNING targets <> ''`,
		n.ID, n.Name, strings.Join(n.Keys, " "), micros(tx.Now), string(tx.encode(n.Failures))))
	if changed || !hasTargets {
		tx.exec(`UPDATE nodes SET targets = $2, sinks = $3 WHERE id = $1`, n.ID, string(tx.encode(n.Targets)), strings.Join(n.Sinks, " "))
	}
}

// HaveTarget reports whether a running node's file has one.
func (tx *Nodes) HaveTarget(name string) bool {
	return slices.ContainsFunc(tx.Running(), func(n Node) bool { return n.Targets[name] != "" })
}

// Delete forgets a node that stops, and those that died long ago.
func (tx *Nodes) Delete(id int64) {
	tx.exec(`DELETE FROM nodes WHERE id = $1 OR seen_at < $2`, id, micros(tx.Now.Add(-time.Hour)))
}

// Running returns those that have lately said so.
func (tx *Nodes) Running() []Node {
	return query(tx, func(r row) (n Node, err error) {
		var keys, targets, sinks, failures string
		err = r.Scan(&n.ID, &n.Name, &keys, &targets, &sinks, &failures)
		n.Sinks = strings.Fields(sinks)
		n.Keys = strings.Fields(keys)
		// The first release leaves both empty.
		_ = json.Unmarshal([]byte(targets), &n.Targets)
		_ = json.Unmarshal([]byte(failures), &n.Failures)
		return n, err
	}, `SELECT id, name, keys, targets, sinks, failures FROM nodes WHERE seen_at > $1 ORDER BY name`, micros(tx.Now.Add(-nodeSilence)))
}
