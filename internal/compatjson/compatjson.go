// Package compatjson reads and writes JSON by the rules of encoding/json, on the library that the rest of gapless uses.
// Adapters, vendors, files and scripts rely on those rules. What users send is read by strictjson instead.
package compatjson

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

var (
	readOptions = jsonv1.DefaultOptionsV1()
	htmlOptions = json.JoinOptions(readOptions, json.WithMarshalers(json.MarshalToFunc(marshalString)))
	// EscapeForJS would change raw values too. For strings, marshalString does its work.
	plainOptions = json.JoinOptions(htmlOptions, jsontext.EscapeForHTML(false), jsontext.EscapeForJS(false))
)

// Unmarshal matches names in any case, takes the last of a repeated member, and replaces invalid UTF-8. It reads on
// past a member of the wrong type and then reports the first, but fills in nothing from text that is not JSON.
func Unmarshal(data []byte, into any) error { return json.Unmarshal(data, into, readOptions) }

// UnmarshalFirst is Unmarshal for the first value in a stream. Whatever follows it is ignored.
func UnmarshalFirst(in io.Reader, into any) error {
	value, err := jsontext.NewDecoder(in, readOptions).ReadValue()
	if err != nil {
		return err
	}
	return Unmarshal(value, into)
}

// MismatchedMember is the dotted path, without indexes, of the member whose type made Unmarshal fail, if one did.
func MismatchedMember(err error) string {
	mismatch, ok := errors.AsType[*jsonv1.UnmarshalTypeError](err)
	if !ok {
		return ""
	}
	var names []string
	for name := range strings.SplitSeq(mismatch.Field, ".") {
		isIndex := strings.Trim(name, "0123456789") == ""
		if !isIndex {
			names = append(names, name)
		}
	}
	return strings.Join(names, ".")
}

// SyntaxError says why text is not JSON. Its Offset counts the bytes up to and including the first wrong one.
type SyntaxError = jsonv1.SyntaxError

// Marshal sorts maps, writes nil slices and maps as null, omits false and 0 with omitempty, and escapes <, > and &.
func Marshal(value any) ([]byte, error) { return json.Marshal(value, htmlOptions) }

// MarshalIndent is Marshal with a line for each member, indented by two spaces.
func MarshalIndent(value any) ([]byte, error) {
	return json.Marshal(value, htmlOptions, jsontext.WithIndent("  "))
}

// WriteLine writes what Marshal returns and a newline, or nothing if value cannot be encoded.
func WriteLine(out io.Writer, value any) error { return writeLine(out, value, htmlOptions) }

// WriteLineUnescaped is WriteLine that leaves <, > and & as they are.
func WriteLineUnescaped(out io.Writer, value any) error { return writeLine(out, value, plainOptions) }

func writeLine(out io.Writer, value any, options json.Options) error {
	encoded, err := json.Marshal(value, options)
	if err != nil {
		return err
	}
	_, err = out.Write(append(encoded, '\n'))
	return err
}

// marshalString escapes U+2028, U+2029 and the U+FFFD that stands for an invalid byte, as encoding/json does.
func marshalString(encoder *jsontext.Encoder, text string) error {
	if utf8.ValidString(text) && !strings.Contains(text, "\u2028") && !strings.Contains(text, "\u2029") {
		return errors.ErrUnsupported // the library's own encoding follows
	}
	quoted := []byte{'"'}
	for i, r := range text {
		invalid := r == utf8.RuneError && !strings.HasPrefix(text[i:], string(utf8.RuneError))
		if invalid || r == '\u2028' || r == '\u2029' {
			quoted = fmt.Appendf(quoted, `\u%04x`, r)
			continue
		}
		alone, _ := jsontext.AppendQuote(nil, string(r)) // it fails only on invalid UTF-8
		quoted = append(quoted, alone[1:len(alone)-1]...)
	}
	return encoder.WriteValue(append(quoted, '"'))
}
