package store

import (
	"cmp"

	"github.com/gapless/gapless/internal/target"
)

// Gate is what all nodes must obey when they call a target.
type Gate struct {
	target.Throttle
	target string
}

// Gates is the table targets.
type Gates Tx

// Gates gives access to it.
func (tx *Tx) Gates() *Gates { return (*Gates)(tx) }

const selectGates = `SELECT name, not_before, next_call FROM targets `

func scanGate(r row) (*Gate, error) {
	var gate Gate
	var notBefore, nextCall int64
	err := r.Scan(&gate.target, &notBefore, &nextCall)
	gate.NotBefore = instant(notBefore)
	gate.NextCall = instant(nextCall)
	return &gate, err
}

// Read returns a target's gate without its lock.
func (tx *Gates) Read(name string) *Gate {
	gate, _ := first(query(tx, scanGate, selectGates+`WHERE name = $1`, name))
	return cmp.Or(gate, &Gate{target: name})
}

// Lock is for a transaction that holds no lock of a series. It reads the clock again.
func (tx *Gates) Lock(name string) *Gate {
	var found []*Gate
	collect(tx, &found, scanGate, selectGates+`WHERE name = $1 FOR UPDATE`, name)
	tx.readClock()
	gate, _ := first(found)
	return cmp.Or(gate, &Gate{target: name})
}

// Save stores a locked gate.
func (tx *Gates) Save(gate *Gate) {
	tx.exec(`UPDATE targets SET not_before = $2, next_call = $3 WHERE name = $1`, gate.target, micros(gate.NotBefore), micros(gate.NextCall))
}
