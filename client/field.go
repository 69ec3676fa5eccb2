package client

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

const sealedPrefix = "enc:v1:"

// FieldKey is one of a server's field_keys.
type FieldKey struct {
	// ID has no colon.
	ID string
	// Key has 32 bytes.
	Key []byte
}

func (k FieldKey) cipher() (cipher.AEAD, error) {
	if len(k.Key) != 32 || k.ID == "" || strings.Contains(k.ID, ":") {
		return nil, errors.New("a field key needs an id without a colon, and 32 bytes")
	}
	block, err := aes.NewCipher(k.Key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// SealField turns a personal field's JSON text into the string enc:v1:KEYID:BASE64, which takes its place in a payload.
func SealField(key FieldKey, value json.RawMessage) (string, error) {
	aead, err := key.cipher()
	if err != nil {
		return "", err
	} else if !json.Valid(value) {
		return "", errors.New("the field is not JSON text; a string needs its quotes")
	}
	sealed := aead.Seal(nil, nil, value, nil) //nolint:gosec // this AEAD draws its own nonce
	return sealedPrefix + key.ID + ":" + base64.StdEncoding.EncodeToString(sealed), nil
}

// OpenField reverses SealField, with whichever of the keys the field names. Its errors never quote the field.
func OpenField(keys []FieldKey, sealed string) (json.RawMessage, error) {
	rest, prefixed := strings.CutPrefix(sealed, sealedPrefix)
	id, encoded, separated := strings.Cut(rest, ":")
	raw, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "="))
	if !prefixed || !separated || err != nil {
		return nil, errors.New("it is not of the form enc:v1:KEYID:BASE64")
	}
	for _, key := range keys {
		if key.ID != id {
			continue
		}
		aead, err := key.cipher()
		if err != nil {
			return nil, err
		}
		value, err := aead.Open(nil, nil, raw, nil)
		if err != nil {
			return nil, fmt.Errorf("it cannot be decrypted with key %q", id)
		} else if !json.Valid(value) {
			return nil, errors.New("the decrypted value is not JSON text; a string needs its quotes")
		}
		return value, nil
	}
	return nil, errors.New("it names a key that is not among the field keys")
}
