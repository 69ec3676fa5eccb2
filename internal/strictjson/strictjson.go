// Package strictjson reads JSON from users, with errors that name the place and never quote a value.
package strictjson

import (
	"bytes"
	"errors"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/gapless/gapless/internal/document"
	"github.com/gapless/gapless/internal/fault"
)

// Tolerant lets through what Decode refuses inside values, for a container whose items are decoded one by one.
var Tolerant = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// Decode refuses unknown and repeated members, and text that is not UTF-8.
func Decode(data []byte, into any, options ...json.Options) error {
	if len(bytes.TrimSpace(data)) == 0 {
		return fault.New(fault.Unreadable, "not valid JSON: it is empty")
	}
	err := json.Unmarshal(data, into, append(options, json.RejectUnknownMembers(true))...)
	if refusal, ok := errors.AsType[*fault.Error](err); ok {
		return refusal
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		switch {
		case errors.Is(err, jsontext.ErrDuplicateName):
			return fault.New(fault.Invalid, "%s appears twice", place(syntax.JSONPointer))
		case strings.Count(string(syntax.JSONPointer), "/") > 2*document.MaxPayloadDepth:
			return fault.New(fault.Invalid, "the JSON is nested deeper than the limit of %d levels for a payload", document.MaxPayloadDepth)
		}
		return fault.New(fault.Unreadable, "not valid JSON in UTF-8: the fault is at byte %d, in %s", syntax.ByteOffset+1, place(syntax.JSONPointer))
	}
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		if !jsontext.Value(data).IsValid(Tolerant) {
			return fault.New(fault.Unreadable, "not valid JSON: the first error is in %s", place(semantic.JSONPointer))
		}
		if errors.Is(err, json.ErrUnknownName) {
			return fault.New(fault.Invalid, "%s is not a known field", place(semantic.JSONPointer))
		}
		return fault.New(fault.Invalid, "%s must be %s", place(semantic.JSONPointer), describe(semantic.GoType))
	}
	if err != nil {
		return fault.New(fault.Unreadable, "not valid JSON: it ends too early")
	}
	return nil
}

func place(pointer jsontext.Pointer) string {
	if pointer == "" {
		return "the top level"
	}
	const limit = 200
	return strings.ToValidUTF8(string(pointer[1:min(len(pointer), limit)]), "")
}

func describe(wanted reflect.Type) string {
	if wanted == nil {
		return "of another type"
	}
	switch wanted.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Int, reflect.Int64:
		return "a whole number"
	case reflect.Slice:
		return "an array"
	default:
		return "an object"
	}
}

// Text also takes a whole number, which is what PHP makes of an id from its database.
type Text string

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (t *Text) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	token, err := decoder.ReadToken()
	switch kind := token.Kind(); {
	case err != nil || kind == 'n':
		return err
	case kind == '"' || kind == '0' && !strings.ContainsAny(token.String(), ".eE"):
		*t = Text(token.String())
		return nil
	}
	return fault.New(fault.Invalid, "%s must be a string or a whole number", place(decoder.StackPointer()))
}
