package store

import (
	"slices"
	"time"

	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/vault"
)

// Keys is the table sealing_keys, and every column of sealed values.
type Keys Tx

// Keys gives access to it.
func (tx *Tx) Keys() *Keys { return (*Keys)(tx) }

// KeyInUse is a key that stored values may be sealed with.
type KeyInUse struct {
	ID          byte
	Fingerprint string
	ActivatedAt time.Time
}

// InUse returns them, oldest first.
func (tx *Keys) InUse() []KeyInUse {
	return query(tx, func(r row) (key KeyInUse, err error) {
		var activated int64
		err = r.Scan(&key.ID, &key.Fingerprint, &activated)
		key.ActivatedAt = instant(activated)
		return key, err
	}, `SELECT id, fingerprint, activated_at FROM sealing_keys ORDER BY activated_at, id`)
}

// Activate makes a key the one that seals. It needs the Installation lock.
func (tx *Keys) Activate(key vault.Key) {
	tx.exec(`INSERT INTO sealing_keys (id, fingerprint, activated_at) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, int64(key.ID), key.Fingerprint, micros(tx.Now))
	tx.exec(`UPDATE installation SET active_key = $1 WHERE id = 1`, int64(key.ID))
	tx.SealingKey = key.ID
}

// Retire lets nodes start without a key. It needs the Installation lock.
func (tx *Keys) Retire(id byte) { tx.exec(`DELETE FROM sealing_keys WHERE id = $1`, int64(id)) }

// Check refuses a keyring that could not open everything that is stored.
func (tx *Keys) Check() error {
	for _, needed := range tx.InUse() {
		if !slices.ContainsFunc(tx.store.Keyring.Keys(), func(key vault.Key) bool { return key.ID == needed.ID && key.Fingerprint == needed.Fingerprint }) {
			return fault.New(fault.Invalid, "the keyring %s does not have key %d, which this database has been encrypted with since %s; copy the keyring from another node or from your backup",
				tx.store.Keyring.Path(), needed.ID, needed.ActivatedAt.Format(time.DateOnly))
		}
	}
	return nil
}

// WriteWindow is how long after it began a write may still commit, unseen by a transaction that began later.
func (s *Store) WriteWindow() time.Duration {
	if _, remote := s.database.(*postgres); remote {
		return writeTimeout
	}
	return 0
}
