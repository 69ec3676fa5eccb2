// Package vault holds the keyring: it seals what is stored, and makes the keyed hashes that identify content.
package vault

import (
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"sync/atomic"
)

// Keyring is safe for concurrent use.
type Keyring struct {
	path    string
	hashKey []byte
	// keys are the file's when it was last read, newest first.
	keys atomic.Pointer[[]Key]
}

// Key is one sealing key.
type Key struct {
	ID byte
	// Fingerprint tells it from another key with the same id, and reveals nothing.
	Fingerprint string

	aead cipher.AEAD
}

// Path is that of the file.
func (k *Keyring) Path() string { return k.path }

// Keys lists the sealing keys, newest first.
func (k *Keyring) Keys() []Key { return *k.keys.Load() }

// ErrUnreadable means that a value was sealed for another place, or was changed.
var ErrUnreadable = errors.New("it cannot be decrypted: the encrypted value was changed or moved")

// Key finds a key, in the file if it is new to this process.
func (k *Keyring) Key(id byte) (Key, error) {
	for _, reread := range []bool{false, true} {
		if reread && k.Reload() != nil {
			break
		}
		for _, key := range k.Keys() {
			if key.ID == id {
				return key, nil
			}
		}
	}
	return Key{}, fmt.Errorf("the keyring %s does not have key %d; copy it from a node that has it", k.path, id)
}

// Seal encrypts plain so that it opens only with the same place. The first byte of the result names the key.
func (key Key) Seal(plain []byte, place ...string) []byte {
	sealed := append(make([]byte, 0, 1+len(plain)+key.aead.Overhead()), key.ID)
	return key.aead.Seal(sealed, nil, plain, frame(place)) //nolint:gosec // this AEAD draws its own nonce
}

// Open reverses Seal.
func (k *Keyring) Open(sealed []byte, place ...string) ([]byte, error) {
	if len(sealed) == 0 {
		return nil, ErrUnreadable
	}
	key, err := k.Key(sealed[0])
	if err != nil {
		return nil, err
	}
	plain, err := key.aead.Open(nil, nil, sealed[1:], frame(place))
	if err != nil {
		return nil, ErrUnreadable
	}
	return plain, nil
}

// Hash is HMAC-SHA-256 over content and what it belongs to.
func (k *Keyring) Hash(content []byte, place ...string) []byte {
	mac := hmac.New(sha256.New, k.hashKey)
	mac.Write(frame(place))
	mac.Write(content)
	return mac.Sum(nil)
}

// frame joins parts so that no two lists give the same bytes.
func frame(parts []string) []byte {
	framed := binary.AppendUvarint(make([]byte, 0, 96), uint64(len(parts)))
	for _, part := range parts {
		framed = append(binary.AppendUvarint(framed, uint64(len(part))), part...)
	}
	return framed
}
