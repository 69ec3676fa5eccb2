package store

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/gapless/gapless/internal/compatjson"
	"github.com/gapless/gapless/internal/vault"
)

// lenientText stores a broker's or a target's bytes that are not UTF-8, rather than fail over them.
var lenientText = jsontext.AllowInvalidUTF8(true)

// encode keeps to the bytes that every release has stored.
func (s *session) encode(value any) []byte {
	encoded, err := compatjson.Marshal(value)
	s.fail(err)
	return encoded
}

// sealBytes uses the key that the database names, so that a rotation reaches every node with its commit.
func (s *session) sealBytes(plain []byte, place ...string) []byte {
	key, err := s.store.Keyring.Key(s.SealingKey)
	if err != nil {
		s.fail(fmt.Errorf("%w: %w", ErrUnavailable, err))
		return nil
	}
	return key.Seal(plain, place...)
}

// openBytes blames the node, and not the value, if the node's keyring is behind the database.
func (s *session) openBytes(sealed []byte, place ...string) ([]byte, error) {
	plain, err := s.store.Keyring.Open(sealed, place...)
	if err == nil || errors.Is(err, vault.ErrUnreadable) {
		return plain, err
	}
	if _, behind := s.store.Keyring.Key(s.SealingKey); behind != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return nil, err
}

func documentPlace(kind string, documentID int64) []string {
	return []string{kind, strconv.FormatInt(documentID, 10)}
}

func (s *session) seal(value any, kind string, documentID int64) []byte {
	return s.sealBytes(s.encode(value), documentPlace(kind, documentID)...)
}

func (s *session) unseal(sealed []byte, value any, kind string, documentID int64) error {
	plain, err := s.openBytes(sealed, documentPlace(kind, documentID)...)
	if err != nil {
		return err
	}
	return json.Unmarshal(plain, value)
}
