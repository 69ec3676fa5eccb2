package personal_test

import (
	"bytes"
	"encoding/hex"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/gapless/gapless/internal/personal"
	"github.com/gapless/gapless/internal/series"
	. "github.com/gapless/gapless/internal/testenv"
)

func marksOf(schema string) (*personal.Marks, error) {
	rules, err := series.Compile("s", series.Settings{Schema: []byte(strings.ReplaceAll(schema, "MARK", `{"x-gdpr-sensitive": true}`))}, nil)
	if err != nil {
		return nil, err
	}
	return rules.Personal, nil
}

func TestMarksAreFoundWhereverASchemaPutsThem(t *testing.T) {
	const draft7 = `"$schema": "http://json-schema.org/draft-07/schema#", `
	// In a payload, 1 is personal and 0 is not.
	for schema, payload := range map[string]string{
		`{"properties": {"a": MARK}}`:                                                                                          `{"a": 1, "b": 0, "c": {"a": 0}}`,
		`{"properties": {"a/b ~%ş": {"properties": {"c": MARK}}}}`:                                                             `{"a\/b ~%\u015f": {"c": 1, "d": 0}}`,
		`{"properties": {"a": {"items": {"items": MARK}}}}`:                                                                    `{"a": [[1, 1], [], [null]]}`,
		`{"properties": {"a": {"prefixItems": [true, MARK]}}}`:                                                                 `{"a": [0, 1, 0]}`,
		`{"properties": {"a": {"prefixItems": [true], "items": MARK}}}`:                                                        `{"a": [0, 1, 1]}`,
		`{"properties": {"a": {"$ref": "#/$defs/x"}}, "$defs": {"x": MARK}}`:                                                   `{"a": 1, "x": 0}`,
		`{"properties": {"a": {"$ref": "#id"}}, "$defs": {"x": {"$anchor": "id", "allOf": [MARK]}}}`:                           `{"a": 1}`,
		`{"properties": {"a": {"$ref": "p"}}, "$defs": {"x": {"$id": "p", "properties": {"b": MARK}}}}`:                        `{"a": {"b": 1}, "b": 0}`,
		`{"properties": {"id": MARK, "child": {"$ref": "#"}}}`:                                                                 `{"child": {"child": {"id": 1}, "n": 0}}`,
		`{"oneOf": [{"properties": {"a": MARK}}, {"if": {"required": ["x"]}, "else": {"properties": {"b": MARK}}}]}`:           `{"a": 1, "b": 1, "c": 0}`,
		`{"properties": {"a": true}, "patternProperties": {"^p": true}, "additionalProperties": MARK}`:                         `{"a": 0, "p": 0, "z": 1}`,
		`{"patternProperties": {"_id$": MARK}, "dependentSchemas": {"a": {"properties": {"b": MARK}}}}`:                        `{"tax_id": 1, "a": 0, "b": 1}`,
		`{` + draft7 + `"properties": {"a": {"items": [true, MARK]}, "b": {"items": MARK}}}`:                                   `{"a": [0, 1], "b": [1]}`,
		`{` + draft7 + `"properties": {"a": {"$ref": "#/definitions/x", "x-gdpr-sensitive": true}}, "definitions": {"x": {}}}`: `{"a": 1}`,
		`MARK`: `{"a": 1, "b": 1}`,
	} {
		sealed := Must(Must(marksOf(schema))(t).Seal([]byte(payload), func(value []byte) (string, error) { return "<" + string(value) + ">", nil }))(t)
		Equal(t, schema, string(sealed), strings.NewReplacer(" 1", ` "<1>"`, "[1", `["<1>"`).Replace(payload))
	}
	Equal(t, "marks without a mark", Must(marksOf(`{"properties": {"x-gdpr-sensitive": true}}`))(t) == nil, true)
}

func sealInHex(value []byte) (string, error) {
	return personal.SealedPrefix + hex.EncodeToString(value), nil
}

func openHex(_, sealed string) ([]byte, error) {
	return hex.DecodeString(strings.TrimPrefix(sealed, personal.SealedPrefix))
}

func TestOnlyPersonalFieldsAreOpened(t *testing.T) {
	marks := personal.FromPaths([][]string{{"address"}})
	opened := Must(marks.Open([]byte(`{"address": {"city": "enc:v1:31"}, "note": "enc:v1:31"}`), openHex))(t)
	Equal(t, "payload", string(opened), `{"address": {"city": 1}, "note": "enc:v1:31"}`)
}

func FuzzOpenReversesSeal(f *testing.F) {
	marks, err := marksOf(`{"properties": {"a": MARK, "b": {"items": {"$ref": "#"}}}, "patternProperties": {"^c": {"additionalProperties": MARK}}}`)
	if err != nil {
		f.Fatal(err)
	}
	f.Add([]byte(` {"a" : {"x": [1, 2]} , "b": [{"a": "\u0131"}, 3], "cc": {"": 1.10, "n": null}} `))
	f.Add([]byte(`{"b": [{"a":`))
	f.Fuzz(func(t *testing.T, payload []byte) {
		sealed, err := marks.Seal(payload, sealInHex)
		if !jsontext.Value(payload).IsValid() || bytes.Contains(payload, []byte(personal.SealedPrefix)) {
			return
		}
		Check(t, err)
		Equal(t, "valid", jsontext.Value(sealed).IsValid(), true)
		Equal(t, "payload", string(Must(marks.Open(sealed, openHex))(t)), string(payload))
	})
}
