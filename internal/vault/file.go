package vault

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"

	"github.com/gapless/gapless/internal/compatjson"
	"github.com/gapless/gapless/internal/durable"
)

const keyBytes = 32

// keyringFile lists sealing keys newest first. The hash key never changes, so that a restore reproduces every hash.
type keyringFile struct {
	HashKey []byte    `json:"hash_key"`
	Keys    []fileKey `json:"keys"`
}

type fileKey struct {
	ID  byte   `json:"id"`
	Key []byte `json:"key"`
}

func readFile(path string) (file keyringFile, err error) {
	content, err := os.ReadFile(path)
	if err == nil && (compatjson.Unmarshal(content, &file) != nil || len(file.HashKey) != keyBytes || len(file.Keys) == 0) {
		err = fmt.Errorf("%s is not a gapless keyring", path)
	}
	return file, err
}

func (f keyringFile) encode() []byte {
	content, _ := compatjson.MarshalIndent(f) // bytes and numbers always encode
	return append(content, '\n')
}

func newKey() []byte {
	key := make([]byte, keyBytes)
	_, _ = rand.Read(key) // never fails
	return key
}

// Generate returns the file of a new keyring.
func Generate() []byte {
	return keyringFile{HashKey: newKey(), Keys: []fileKey{{ID: 1, Key: newKey()}}}.encode()
}

// Create writes a new keyring, unless path has one.
func Create(path string) error { return durable.CreateOnce(path, Generate()) }

// Load reads a keyring.
func Load(path string) (*Keyring, error) {
	file, err := readFile(path)
	if err != nil {
		return nil, err
	}
	k := &Keyring{path: path, hashKey: file.HashKey}
	return k, k.adopt(file)
}

// Reload reads the file again. After a failure, the keys stay as they were.
func (k *Keyring) Reload() error {
	file, err := readFile(k.path)
	if err != nil {
		return err
	}
	return k.adopt(file)
}

func (k *Keyring) adopt(file keyringFile) error {
	if !bytes.Equal(file.HashKey, k.hashKey) {
		return fmt.Errorf("%s now contains the keyring of another installation", k.path)
	}
	keys := make([]Key, len(file.Keys))
	for i, stored := range file.Keys {
		keys[i] = Key{ID: stored.ID, Fingerprint: hex.EncodeToString(k.Hash(stored.Key, "key")[:8])}
		block, err := aes.NewCipher(stored.Key)
		if err == nil {
			keys[i].aead, err = cipher.NewGCMWithRandomNonce(block)
		}
		if err != nil {
			return fmt.Errorf("%s: key %d: %w", k.path, stored.ID, err)
		}
	}
	k.keys.Store(&keys)
	return nil
}

// AddKey puts a new key at the head of the file. The caller keeps other writers out.
func (k *Keyring) AddKey() error {
	return k.edit(func(file *keyringFile) error {
		if len(file.Keys) >= math.MaxUint8 {
			return errors.New("the keyring is full; retire an old key first")
		}
		id := file.Keys[0].ID
		for id == 0 || slices.ContainsFunc(file.Keys, func(key fileKey) bool { return key.ID == id }) {
			id++
		}
		file.Keys = slices.Insert(file.Keys, 0, fileKey{ID: id, Key: newKey()})
		return nil
	})
}

// RemoveKey takes a key out of the file. The caller keeps other writers out.
func (k *Keyring) RemoveKey(id byte) error {
	return k.edit(func(file *keyringFile) error {
		file.Keys = slices.DeleteFunc(file.Keys, func(key fileKey) bool { return key.ID == id })
		return nil
	})
}

func (k *Keyring) edit(change func(*keyringFile) error) error {
	file, err := readFile(k.path)
	if err == nil {
		err = errors.Join(k.adopt(file), change(&file))
	}
	if err == nil {
		err = durable.Replace(k.path, file.encode())
	}
	if err != nil {
		return err
	}
	return k.adopt(file)
}
