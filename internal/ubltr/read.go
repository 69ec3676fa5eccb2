package ubltr

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// reader fills a struct from JSON. Null, a blank string, and an object with nothing else in it all leave the zero
// value, which is how the rest of the package tells that a field is absent.
type reader struct{ decoder *jsontext.Decoder }

func read(data []byte, s *shape, into any) *refusal {
	// object finds repeated names itself, and more cheaply.
	r := reader{jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true))}
	if r.decoder.PeekKind() != '{' {
		return refuse("", "must be a JSON object")
	}
	if bad := r.value(s, reflect.ValueOf(into).Elem()); bad != nil {
		return bad
	}
	if _, err := r.decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return unreadable()
	}
	return nil
}

func unreadable() *refusal { return refuse("", "is not valid JSON in UTF-8") }

func (r reader) value(s *shape, into reflect.Value) *refusal {
	token, err := r.decoder.ReadToken()
	if err != nil {
		return unreadable()
	}
	kind := token.Kind()
	switch {
	case kind == 'n':
		return nil
	case s.form == objectForm && kind == '{':
		return r.object(s, into)
	case s.form == objectForm && kind == '[' && r.decoder.PeekKind() == ']': // PHP's empty object
		return r.end()
	case s.form == objectForm && strings.HasPrefix(token.String(), sealedPrefix):
		return refuse("", "is sealed as a whole; seal its fields one by one")
	case s.form == objectForm:
		return refuse("", "must be an object")
	case s.form == listForm && kind == '[':
		return r.list(s, into)
	case s.form == listForm:
		return refuse("", "must be an array")
	}
	return readScalar(s, token, into)
}

func (r reader) end() *refusal {
	if _, err := r.decoder.ReadToken(); err != nil {
		return unreadable()
	}
	return nil
}

func (r reader) object(s *shape, into reflect.Value) *refusal {
	var seen uint64
	for r.decoder.PeekKind() != '}' {
		token, err := r.decoder.ReadToken()
		if err != nil {
			return unreadable()
		}
		name := token.String()
		i := slices.IndexFunc(s.fields, func(field *shape) bool { return field.name == name })
		if i < 0 {
			return unknownField(name)
		}
		field := s.fields[i]
		if seen&(1<<i) != 0 {
			return refuse(field.name, "appears twice")
		}
		seen |= 1 << i
		if bad := r.value(field, into.FieldByIndex(field.index)); bad != nil {
			return bad.in(field.name)
		}
	}
	if bad := r.end(); bad != nil || into.IsZero() {
		return bad
	}
	return checkRequired(s, into)
}

func checkRequired(s *shape, object reflect.Value) *refusal {
	for _, field := range s.fields {
		if field.required && object.FieldByIndex(field.index).IsZero() {
			return refuse(field.name, "is required")
		}
	}
	return nil
}

var fieldLike = regexp.MustCompile(`^[A-Za-z_-]{1,40}[0-9]{0,2}$`)

// unknownField quotes only what looks like a field's name: a producer may have put a tax id or a person there.
func unknownField(name string) *refusal {
	if name == "key" || name == "payload" {
		return refuse(name, "is not a known field; if this is a whole submission, give only its payload")
	}
	if fieldLike.MatchString(name) {
		return refuse(name, "is not a known field")
	}
	return refuse("", "has a member that is not a known field")
}

func (r reader) list(s *shape, into reflect.Value) *refusal {
	for i := 0; r.decoder.PeekKind() != ']'; i++ {
		if i == s.items {
			return refuse("", "has more than the limit of %d items", s.items)
		}
		if i == into.Cap() {
			into.Grow(max(i, 4))
		}
		into.SetLen(i + 1)
		item := into.Index(i)
		bad := r.value(s.item, item)
		if bad == nil && item.IsZero() {
			bad = checkRequired(s.item, item)
		}
		if bad != nil {
			return bad.in(strconv.Itoa(i))
		}
	}
	return r.end()
}
