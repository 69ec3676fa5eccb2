package editor

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// These change the payload, after which its form must be made again.

// asPosted undoes what a text suffers on its way through a page.
var asPosted = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\x00", "\uFFFD")

// Fill takes over the values that differ from those that were shown. An emptied member is removed.
func (f *Field) Fill(typed url.Values) {
	for field := range f.All() {
		text := asPosted.Replace(typed.Get(field.Pointer))
		if field.isScalar() && typed.Has(field.Pointer) && text != asPosted.Replace(field.Text) {
			field.set(field.read(text))
		}
	}
}

// read keeps a value's type where the text allows that. Anything else is a string, for the API to judge.
func (f *Field) read(text string) *Value {
	bare := jsontext.Value(strings.TrimSpace(text))
	wantsNumber := f.value.is(numberKind) || f.schema.allows("number", "integer") && !f.schema.allows("string")
	switch {
	case text == "" && !f.IsItem():
		return nil
	case f.isFlag() && (text == "true" || text == "false"):
		return &Value{kind: bare.Kind(), text: text}
	case f.schema.choice(text) != nil:
		return f.schema.choice(text)
	case wantsNumber && bare.Kind() == numberKind && bare.IsValid():
		return &Value{kind: numberKind, text: string(bare)}
	}
	return &Value{kind: textKind, text: text}
}

func (f *Field) set(to *Value) {
	container := f.parent.value
	if !f.IsItem() {
		container.setMember(f.name, to)
	} else if i, _ := strconv.Atoi(f.name); to == nil {
		container.items = slices.Delete(container.items, i, i+1)
	} else {
		container.items[i] = to
	}
}

// Add gives a list one more item, or makes an absent group. It returns the pointer of what is new.
func (f *Field) Add() string {
	if f.Control == Addable {
		f.value = f.schema.empty()
		f.set(f.value)
	}
	if !f.value.is(listKind) {
		return f.Pointer
	}
	f.value.items = append(f.value.items, f.schema.item(f.value).empty())
	return f.Pointer + "/" + strconv.Itoa(len(f.value.items)-1)
}

// Remove takes it out of the payload, and with a list's last item the list. It returns the pointer of what was around it.
func (f *Field) Remove() string {
	if f.parent == nil {
		return ""
	}
	if f.IsItem() && len(f.parent.Fields) == 1 && !f.parent.Required && !f.parent.IsItem() {
		return f.parent.Remove()
	}
	f.set(nil)
	return f.parent.Pointer
}
