package series

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	maxSearchable    = 16
	maxRetentionDays = 36_600
)

func (r *Rules) checkPrivacy() error {
	switch {
	case r.RetainPayloads < 0 || r.RetainPayloads > maxRetentionDays:
		return invalid("retain_payloads is %d; use 1 to %d days, or 0 to keep payloads forever", r.RetainPayloads, maxRetentionDays)
	case len(r.Searchable) > maxSearchable:
		return invalid("searchable has %d entries; the limit is %d", len(r.Searchable), maxSearchable)
	}
	for i, field := range r.Searchable {
		if !strings.HasPrefix(field, "/") || !jsontext.Pointer(field).IsValid() || !plainText(field) {
			return invalid("searchable[%d] is %q; use a JSON pointer such as /customer/tax_id", i, field)
		}
	}
	return nil
}

// Term is a value at a searchable field.
type Term struct{ Field, Text string }

// Terms lists what a payload can be found by. In a field, "*" is any item of an array, and so is the end of one that
// leads to an array.
func (r *Rules) Terms(payload []byte) (terms []Term) {
	if len(r.Searchable) == 0 {
		return nil
	}
	var inFile func(field string) []string
	if r.PayloadFormat != nil {
		inFile = r.PayloadFormat.Searchable(payload)
	}
	for _, field := range r.Searchable {
		if inFile != nil {
			for _, text := range inFile(field) {
				terms = append(terms, Term{field, text})
			}
		}
		path := slices.Collect(jsontext.Pointer(field).Tokens())
		collect(jsontext.NewDecoder(bytes.NewBuffer(payload)), path, func(value jsontext.Value) {
			if text, searchable := TermText(value); searchable {
				terms = append(terms, Term{field, text})
			}
		})
	}
	return terms
}

// TermText is what a scalar is compared by: the number 7 and the string "7" are the same.
func TermText(value []byte) (string, bool) {
	switch jsontext.Value(value).Kind() {
	case '"':
		text, err := jsontext.AppendUnquote(nil, value)
		return string(text), err == nil
	case '0', 't', 'f':
		return string(value), true
	}
	return "", false
}

// collect reads one value, and reports whether it could.
func collect(decoder *jsontext.Decoder, path []string, found func(jsontext.Value)) bool {
	kind := decoder.PeekKind()
	if kind != '[' && (kind != '{' || len(path) == 0) {
		value, err := decoder.ReadValue()
		if err == nil && len(path) == 0 {
			found(value)
		}
		return err == nil
	}
	if len(path) == 0 {
		path = []string{"*"}
	}
	_, err := decoder.ReadToken()
	for index := 0; err == nil && decoder.PeekKind() != '}' && decoder.PeekKind() != ']'; index++ {
		wanted := path[0] == "*" || path[0] == strconv.Itoa(index)
		if kind == '{' {
			name, err := decoder.ReadToken()
			wanted = err == nil && name.String() == path[0]
		}
		if !wanted {
			err = decoder.SkipValue()
		} else if !collect(decoder, path[1:], found) {
			return false
		}
	}
	if err == nil {
		_, err = decoder.ReadToken()
	}
	return err == nil
}
