// Package editor turns a JSON payload and its schema into the fields of a form, and what was typed into a payload again.
// What nobody has touched stays as it was: the order of members, the digits of numbers, and members that the schema lacks.
package editor

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	objectKind jsontext.Kind = '{'
	listKind   jsontext.Kind = '['
	textKind   jsontext.Kind = '"'
	numberKind jsontext.Kind = '0'
	nullKind   jsontext.Kind = 'n'

	// maxDepth is above what the API takes.
	maxDepth = 100
)

// Value is JSON that remembers its order. A nil Value is an absent one.
type Value struct {
	kind jsontext.Kind
	// text is a string's content, or any other scalar as it was written.
	text string
	// names has the name of each item, in an object.
	names []string
	items []*Value
}

// Parse reads exactly one value.
func Parse(source []byte) (*Value, error) {
	decoder := jsontext.NewDecoder(bytes.NewReader(source))
	v, err := read(decoder)
	if err != nil {
		return nil, err
	}
	if _, err := decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, errors.New("something follows the value")
	}
	return v, nil
}

func read(decoder *jsontext.Decoder) (*Value, error) {
	token, err := decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	v := &Value{kind: token.Kind()}
	if !v.isContainer() {
		v.text = token.String()
		return v, nil
	} else if decoder.StackDepth() > maxDepth {
		return nil, errors.New("it is nested too deeply")
	}
	for decoder.PeekKind() != '}' && decoder.PeekKind() != ']' {
		if v.kind == objectKind {
			name, err := decoder.ReadToken()
			if err != nil {
				return nil, err
			}
			v.names = append(v.names, name.String())
		}
		item, err := read(decoder)
		if err != nil {
			return nil, err
		}
		v.items = append(v.items, item)
	}
	_, err = decoder.ReadToken()
	return v, err
}

// JSON is compact, with letters as letters.
func (v *Value) JSON() []byte { return v.appendTo(nil) }

// Indented is JSON for a person.
func (v *Value) Indented() string {
	indented := jsontext.Value(v.JSON())
	_ = indented.Indent(jsontext.WithIndent("  ")) // it was valid when it was written
	return string(indented)
}

func (v *Value) appendTo(out []byte) []byte {
	switch {
	case v == nil:
		return out
	case v.kind == textKind:
		return appendQuoted(out, v.text)
	case !v.isContainer():
		return append(out, v.text...)
	}
	out = append(out, byte(v.kind))
	for i, item := range v.items {
		if i > 0 {
			out = append(out, ',')
		}
		if v.kind == objectKind {
			out = append(appendQuoted(out, v.names[i]), ':')
		}
		out = item.appendTo(out)
	}
	if v.kind == objectKind {
		return append(out, '}')
	}
	return append(out, ']')
}

func appendQuoted(out []byte, text string) []byte {
	out, _ = jsontext.AppendQuote(out, text) // a byte that is not UTF-8 becomes U+FFFD, which the comparison shows
	return out
}

func (v *Value) is(kind jsontext.Kind) bool { return v != nil && v.kind == kind }

func (v *Value) isContainer() bool { return v.is(objectKind) || v.is(listKind) }

func (v *Value) isBlank() bool { return v == nil || v.kind == nullKind }

// IsObject reports whether it can be a payload.
func (v *Value) IsObject() bool { return v.is(objectKind) }

// Has reports whether an object has a member that is not null.
func (v *Value) Has(name string) bool { return !v.member(name).isBlank() }

func (v *Value) member(name string) *Value {
	if v == nil {
		return nil
	}
	if i := slices.Index(v.names, name); i >= 0 {
		return v.items[i]
	}
	return nil
}

// scalar is what a field shows.
func (v *Value) scalar() string {
	if v.isBlank() {
		return ""
	}
	return v.text
}

// scalars are those of a list, or the value's own.
func (v *Value) scalars() (texts []string) {
	if v.is(textKind) {
		return []string{v.text}
	}
	for _, item := range v.children() {
		if !item.isBlank() && !item.isContainer() {
			texts = append(texts, item.text)
		}
	}
	return texts
}

func (v *Value) children() []*Value {
	if v == nil {
		return nil
	}
	return v.items
}

// setMember removes the member if to is nil.
func (v *Value) setMember(name string, to *Value) {
	switch i := slices.Index(v.names, name); {
	case i >= 0 && to == nil:
		v.names, v.items = slices.Delete(v.names, i, i+1), slices.Delete(v.items, i, i+1)
	case i >= 0:
		v.items[i] = to
	case to != nil:
		v.names, v.items = append(v.names, name), append(v.items, to)
	}
}
