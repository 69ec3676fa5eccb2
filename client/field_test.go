package client_test

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/base64"
	"encoding/json"
	"strings"
	"testing"

	"github.com/gapless/gapless/client"
	. "github.com/gapless/gapless/internal/testenv"
)

var key = client.FieldKey{ID: "k1", Key: []byte(strings.Repeat("k", 32))}

func TestASealedFieldIsNonceCiphertextAndTag(t *testing.T) {
	encoded, found := strings.CutPrefix(Must(client.SealField(key, []byte(`"Işıl"`)))(t), "enc:v1:k1:")
	raw := Must(base64.StdEncoding.DecodeString(encoded))(t)
	plain := Must(Must(cipher.NewGCM(Must(aes.NewCipher(key.Key))(t)))(t).Open(nil, raw[:12], raw[12:], nil))(t)
	Equal(t, "field", []any{found, string(plain)}, []any{true, `"Işıl"`})
}

func FuzzOnlyWhatWasSealedOpens(f *testing.F) {
	f.Add(`{"a": 1.10}`, "enc:v1:k1:AAAA")
	f.Fuzz(func(t *testing.T, value, forged string) {
		if _, err := client.OpenField([]client.FieldKey{key}, forged); err == nil {
			t.Fatal("a forged field opens")
		}
		sealed, err := client.SealField(key, []byte(value))
		if Equal(t, "sealed", err == nil, json.Valid([]byte(value))); err == nil {
			Equal(t, "opened", string(Must(client.OpenField([]client.FieldKey{key}, sealed))(t)), value)
		}
	})
}
