package document_test

import (
	"encoding/hex"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/uuid"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/series"
	. "github.com/gapless/gapless/internal/testenv"
	"github.com/gapless/gapless/internal/vault"
)

// Stored documents are recognised by these values, so no upgrade, of a library either, may change them.
// They were computed independently, with Python's hmac and uuid modules.
func TestIdentityNeverChanges(t *testing.T) {
	t.Parallel()
	const key = "AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8="
	path := filepath.Join(t.TempDir(), "keyring.json")
	Check(t, os.WriteFile(path, []byte(`{"hash_key":"`+key+`","keys":[{"id":1,"key":"`+key+`"}]}`), 0o600))
	identifier := document.Identifier{
		Installation: uuid.MustParse("00000000-0000-4000-8000-000000000001"), Keyring: Must(vault.Load(path))(t), MaxPayloadBytes: 100,
	}
	content := Must(identifier.Identify("invoices", document.Submission{
		Key: "order-7", Payload: []byte(`{ "b": "\u015f\/\u000a\u003c", "a": [1.50, 1e3] }`), Request: series.NumberRequest{Date: "2026-12-25", Prefix: "ABC"},
	}))(t)
	Equal(t, "uuid", content.UUID, "2e8e9078-03bb-5c36-9424-120711739013")
	Equal(t, "content hash", hex.EncodeToString(content.ContentHash), "b4008d62487e65e9c9ab753d2ccfbe66e7bb2501cb8b5b2a849ac8624526c3da")
	Equal(t, "fingerprint", hex.EncodeToString(content.Fingerprint), "f05ac21e36668faeae2317575b211653d85eb2ed7044436bb587062e7bfdee1d")
}
