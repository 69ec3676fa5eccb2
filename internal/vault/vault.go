// Package vault holds the keyring: it seals what is stored, and makes the keyed hashes that identify content.
package vault

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

const keyBytes = 32

// Keyring is safe for concurrent use.
type Keyring struct {
	hashKey []byte
	sealing byte
	ciphers map[byte]cipher.AEAD
}

// keyringFile lists sealing keys newest first. The hash key never changes, so that a restore reproduces every hash.
type keyringFile struct {
	HashKey []byte    `json:"hash_key"`
	Keys    []fileKey `json:"keys"`
}

type fileKey struct {
	ID  byte   `json:"id"`
	Key []byte `json:"key"`
}

// Create writes a new keyring, unless path has one.
func Create(path string) error {
	content, err := json.MarshalIndent(keyringFile{HashKey: newKey(), Keys: []fileKey{{ID: 1, Key: newKey()}}}, "", "  ")
	if err != nil {
		return err
	}
	return WriteSecretOnce(path, append(content, '\n'))
}

// Load reads a keyring.
func Load(path string) (*Keyring, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var file keyringFile
	if json.Unmarshal(content, &file) != nil || len(file.HashKey) != keyBytes || len(file.Keys) == 0 {
		return nil, fmt.Errorf("%s is not a gapless keyring", path)
	}
	ring := &Keyring{hashKey: file.HashKey, sealing: file.Keys[0].ID, ciphers: map[byte]cipher.AEAD{}}
	for _, key := range file.Keys {
		block, err := aes.NewCipher(key.Key)
		if err == nil {
			ring.ciphers[key.ID], err = cipher.NewGCMWithRandomNonce(block)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: key %d: %w", path, key.ID, err)
		}
	}
	return ring, nil
}

// Seal encrypts plain so that it opens only with the same place. The first byte of the result names the key.
func (k *Keyring) Seal(plain []byte, place ...string) []byte {
	aead := k.ciphers[k.sealing]
	sealed := append(make([]byte, 0, 1+len(plain)+aead.Overhead()), k.sealing)
	return aead.Seal(sealed, nil, plain, frame(place)) //nolint:gosec // this AEAD draws its own nonce
}

// ErrUnreadable means that a value was sealed under another key or for another place, or was changed.
var ErrUnreadable = errors.New("a sealed value does not open: it was changed or moved, or its key is missing from the keyring")

// Open reverses Seal.
func (k *Keyring) Open(sealed []byte, place ...string) ([]byte, error) {
	if len(sealed) == 0 || k.ciphers[sealed[0]] == nil {
		return nil, ErrUnreadable
	}
	plain, err := k.ciphers[sealed[0]].Open(nil, nil, sealed[1:], frame(place))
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

func newKey() []byte {
	key := make([]byte, keyBytes)
	_, _ = rand.Read(key) // never fails
	return key
}

// WriteSecretOnce creates a file that only its owner can read, whole and durably. If the file exists, or another
// process wins the race to create it, that one stays.
func WriteSecretOnce(path string, content []byte) error {
	draft, err := os.CreateTemp(filepath.Dir(path), ".new-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(content)
	if err = errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Link(draft.Name(), path); err != nil && !errors.Is(err, os.ErrExist) {
		return err
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
