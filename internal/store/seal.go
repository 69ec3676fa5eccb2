package store

import (
	"fmt"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// lenientText stores a broker's or a target's bytes that are not UTF-8, rather than fail over them.
var lenientText = jsontext.AllowInvalidUTF8(true)

// fail makes err, unless it is nil, the transaction's result.
func (tx *Tx) fail(err error) {
	if tx.err == nil {
		tx.err = err
	}
}

// sealBytes uses the key that the database names, so that a rotation reaches every node with its commit.
func (tx *Tx) sealBytes(plain []byte, place ...string) []byte {
	key, err := tx.store.Keyring.Key(tx.SealingKey)
	if err != nil {
		tx.fail(fmt.Errorf("%w: %w", ErrUnavailable, err))
		return nil
	}
	return key.Seal(plain, place...)
}

func documentPlace(kind string, documentID int64) []string {
	return []string{kind, strconv.FormatInt(documentID, 10)}
}

func (tx *Tx) seal(value any, kind string, documentID int64) []byte {
	return tx.sealBytes(tx.encode(value), documentPlace(kind, documentID)...)
}

func (tx *Tx) unseal(sealed []byte, value any, kind string, documentID int64) error {
	plain, err := tx.store.Keyring.Open(sealed, documentPlace(kind, documentID)...)
	if err != nil {
		return fmt.Errorf("the %s of document %d: %w", kind, documentID, err)
	}
	return json.Unmarshal(plain, value)
}
