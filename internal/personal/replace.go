package personal

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// SealedPrefix starts a sealed field.
const SealedPrefix = "enc:v1:"

// applying is the marks that hold for one value, with everything that they bring along.
type applying []*Marks

func (a applying) with(marks ...*Marks) applying {
	for _, m := range marks {
		if m != nil && !slices.Contains(a, m) {
			a = append(a, m).with(m.also...)
		}
	}
	return a
}

func (a applying) whole() bool { return slices.ContainsFunc(a, func(m *Marks) bool { return m.whole }) }

func (a applying) member(name string) (inner applying) {
	for _, m := range a {
		named := m.members[name] != nil
		inner = inner.with(m.members[name])
		for pattern, marks := range m.patterns {
			if pattern.MatchString(name) {
				inner, named = inner.with(marks), true
			}
		}
		if !named {
			inner = inner.with(m.otherMembers...)
		}
	}
	return inner
}

func (a applying) item(index int) (inner applying) {
	for _, m := range a {
		if inner = inner.with(m.everyItem...); index < len(m.firstItems) {
			inner = inner.with(m.firstItems[index])
		} else {
			inner = inner.with(m.laterItems...)
		}
	}
	return inner
}

// Seal replaces each personal field of valid JSON with the string that seal makes of its text. One that is null, or
// sealed already, stays; so does every other byte. If the whole payload is personal, each of its members is.
func (m *Marks) Seal(payload []byte, seal func(value []byte) (string, error)) ([]byte, error) {
	return m.replace(payload, false, func(_ jsontext.Pointer, value jsontext.Value) (jsontext.Value, error) {
		if _, sealed := sealedText(value); sealed || value.Kind() == 'n' {
			return value, nil
		}
		text, err := seal(value)
		if err != nil {
			return nil, err
		}
		return jsontext.AppendQuote(nil, text)
	})
}

// Open replaces each sealed string in or below a personal field with the JSON that open makes of it. One elsewhere
// stays, or anybody who may submit could have a field from an event opened and read it in the next event.
func (m *Marks) Open(payload []byte, open func(place, sealed string) ([]byte, error)) ([]byte, error) {
	if !bytes.Contains(payload, []byte(SealedPrefix)) {
		return payload, nil
	}
	return m.replace(payload, true, func(place jsontext.Pointer, value jsontext.Value) (jsontext.Value, error) {
		if text, sealed := sealedText(value); sealed {
			return open(string(place), text)
		}
		return value, nil
	})
}

func sealedText(value jsontext.Value) (string, bool) {
	if !bytes.HasPrefix(value, []byte(`"`+SealedPrefix)) {
		return "", false
	}
	text, err := jsontext.AppendUnquote(nil, value)
	return string(text), err == nil
}

// replacement is one pass over a payload.
type replacement struct {
	*jsontext.Decoder
	payload, result []byte
	// copied is how much of the payload the result covers.
	copied int64
	// leaves makes it visit the scalars inside a personal object or array, rather than the whole.
	leaves bool
	visit  func(jsontext.Pointer, jsontext.Value) (jsontext.Value, error)
}

func (m *Marks) replace(payload []byte, leaves bool, visit func(jsontext.Pointer, jsontext.Value) (jsontext.Value, error)) ([]byte, error) {
	if m == nil {
		return payload, nil
	}
	r := replacement{Decoder: jsontext.NewDecoder(bytes.NewBuffer(payload)), payload: payload, leaves: leaves, visit: visit}
	if err := r.value(applying{}.with(m), false); err != nil {
		return nil, err
	}
	return append(r.result, payload[r.copied:]...), nil
}

func (r *replacement) value(marks applying, personal bool) error {
	personal = personal || marks.whole()
	kind := r.PeekKind()
	switch composite := kind == '{' || kind == '['; {
	case personal && (!composite || !r.leaves && r.StackDepth() > 0):
		return r.field()
	case !composite || !personal && len(marks) == 0:
		return r.SkipValue()
	}
	if _, err := r.ReadToken(); err != nil {
		return err
	}
	for index := 0; r.PeekKind() != '}' && r.PeekKind() != ']'; index++ {
		var inner applying
		if kind == '[' {
			inner = marks.item(index)
		} else if name, err := r.ReadToken(); err != nil {
			return err
		} else {
			inner = marks.member(name.String())
		}
		if err := r.value(inner, personal); err != nil {
			return err
		}
	}
	_, err := r.ReadToken()
	return err
}

func (r *replacement) field() error {
	old, err := r.ReadValue()
	if err != nil {
		return err
	}
	end := r.InputOffset()
	start := end - int64(len(old))
	replaced, err := r.visit(r.StackPointer(), r.payload[start:end])
	r.result, r.copied = append(append(r.result, r.payload[r.copied:start]...), replaced...), end
	return err
}
