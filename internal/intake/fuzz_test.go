package intake_test

import (
	"cmp"
	"errors"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/format/formats"
	"github.com/gapless/gapless/internal/intake"
	"github.com/gapless/gapless/internal/outbound"
	. "github.com/gapless/gapless/internal/testenv"
	"github.com/gapless/gapless/internal/vault"
	"github.com/gapless/gapless/internal/worker"
)

func FuzzAnySchemaAndPayloadAreTakenOrRefused(f *testing.F) {
	const twice = `{"$defs":{"n":{"oneOf":[{"properties":{"a":{"$ref":"#/$defs/n"}}},{"properties":{"a":{"$ref":"#/$defs/n"}},"required":["b"]}]}},"$ref":"#/$defs/n"}`
	for _, seed := range [][2]string{
		{`{"properties":{"a":{"minimum":0,"multipleOf":0.01}}}`, `{"a":1e999999999}`},
		{twice, strings.Repeat(`{"a":`, 30) + "1" + strings.Repeat("}", 30)},
		{`{"allOf":[{"$ref":"#"},{"$ref":"#"}]}`, `{}`},
		{`{"$dynamicAnchor":"n","anyOf":[{"additionalProperties":{"$dynamicRef":"#n"}},{"not":{"required":["a"]}}],"unevaluatedProperties":false}`, `{"a":{"a":[]}}`},
		{`{"$schema":"http://json-schema.org/draft-07/schema#","dependencies":{"a":{"items":[{"enum":[1,2]}]}},"patternProperties":{"^a+$":{"uniqueItems":true}}}`, `{"a":[1,1.0]}`},
		{`{"properties":{"a":{"x-gdpr-sensitive":true,"format":"date","maxLength":1e2}},"additionalProperties":{"$ref":"#"}}`, `{"a":"enc:v1:k:x","b":{"a":"2026-02-30"}}`},
	} {
		f.Add(seed[0], seed[1])
	}
	path := filepath.Join(f.TempDir(), "keyring")
	err := vault.Create(path)
	keyring, loadErr := vault.Load(path)
	if err := errors.Join(err, loadErr); err != nil {
		f.Fatal(err)
	}
	identifier, log := document.Identifier{Keyring: keyring, MaxPayloadBytes: document.DefaultMaxPayloadBytes}, slog.New(slog.DiscardHandler)
	checker := intake.NewChecker(identifier, outbound.NewTargets(nil, worker.System(), log), func(string) ([]byte, error) { return []byte(`"x"`), nil }, intake.NewRuleSets(nil, time.Now), log)
	f.Fuzz(func(t *testing.T, schema, payload string) {
		InProportion(t, len(schema)+len(payload), func() {
			var settings formats.Settings
			settings.Schema = []byte(schema)
			settings.Searchable = []string{"/a"}
			rules, err := formats.Compile("s", settings)
			if err == nil {
				checked := checker.Check(t.Context(), rules, document.Submission{Key: "k", Payload: []byte(payload)})
				err = cmp.Or(checked.Malformed, checked.Refusal)
			}
			if err != nil && fault.CodeOf(err) == fault.Internal {
				t.Fatal(err)
			}
		})
	})
}
