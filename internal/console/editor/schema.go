package editor

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// maxParts bounds what one value's schema is made of, since references may lead in a circle.
const maxParts = 32

// schema is the parts of a JSON Schema that describe one value. It only shapes the form: the API does the checking.
type schema struct {
	root  *Value
	parts []part
}

// part is certain unless it is one of several choices.
type part struct {
	*Value
	certain bool
}

func (s *schema) add(v *Value, certain bool) {
	if !v.IsObject() || len(s.parts) == maxParts {
		return
	}
	s.parts = append(s.parts, part{v, certain})
	if pointer, inside := strings.CutPrefix(v.member("$ref").scalar(), "#"); inside {
		target := s.root
		for name := range jsontext.Pointer(pointer).Tokens() {
			target = target.member(name)
		}
		s.add(target, certain)
	}
	for _, keyword := range []string{"allOf", "anyOf", "oneOf"} {
		for _, branch := range v.member(keyword).children() {
			s.add(branch, certain && keyword == "allOf")
		}
	}
}

func (s schema) below(pick func(part) *Value) schema {
	child := schema{root: s.root}
	for _, p := range s.parts {
		child.add(pick(p), true)
	}
	return child
}

func (s schema) property(name string) schema {
	return s.below(func(p part) *Value { return p.member("properties").member(name) })
}

// item falls back on the shape of the list's first item.
func (s schema) item(list *Value) schema {
	item := s.below(func(p part) *Value { return p.member("items") })
	if len(item.parts) == 0 && len(list.children()) > 0 {
		item.add(shapeOf(list.items[0]), true)
	}
	return item
}

var typeNames = map[jsontext.Kind]string{objectKind: "object", listKind: "array", numberKind: "number", 't': "boolean", 'f': "boolean", textKind: "string"}

// shapeOf is a schema for values like one.
func shapeOf(v *Value) *Value {
	shape, properties := &Value{kind: objectKind}, &Value{kind: objectKind, names: slices.Clone(v.names)}
	for i := range v.names {
		properties.items = append(properties.items, shapeOf(v.items[i]))
	}
	shape.setMember("type", &Value{kind: textKind, text: typeNames[v.kind]})
	shape.setMember("properties", properties)
	return shape
}

// texts joins a keyword's values over all parts.
func (s schema) texts(keyword string) (texts []string) {
	for _, p := range s.parts {
		for _, text := range p.member(keyword).scalars() {
			if !slices.Contains(texts, text) {
				texts = append(texts, text)
			}
		}
	}
	return texts
}

func (s schema) text(keyword string) string {
	for _, p := range s.parts {
		if text := p.member(keyword).scalar(); text != "" {
			return text
		}
	}
	return ""
}

func (s schema) allows(types ...string) bool {
	return slices.ContainsFunc(s.texts("type"), func(name string) bool { return slices.Contains(types, name) })
}

func (s schema) requires(name string) (always, sometimes bool) {
	for _, p := range s.parts {
		if slices.Contains(p.member("required").scalars(), name) {
			always, sometimes = always || p.certain, true
		}
	}
	return always, sometimes
}

// members names the properties in the schema's order, and then an object's other members.
func (s schema) members(object *Value) (names []string) {
	var lists [][]string
	for _, p := range s.parts {
		if properties := p.member("properties"); properties != nil {
			lists = append(lists, properties.names)
		}
	}
	if object != nil {
		lists = append(lists, object.names)
	}
	seen := map[string]bool{}
	for _, name := range slices.Concat(lists...) {
		if !seen[name] {
			seen[name], names = true, append(names, name)
		}
	}
	return names
}

// empty is a value to start from.
func (s schema) empty() *Value {
	switch {
	case s.allows("array"):
		return &Value{kind: listKind}
	case s.allows("object") || len(s.members(nil)) > 0:
		return &Value{kind: objectKind}
	}
	return &Value{kind: textKind}
}

// choice returns the enum's own value for a text, or nil.
func (s schema) choice(text string) *Value {
	for _, p := range s.parts {
		for _, choice := range p.member("enum").children() {
			if choice.scalar() == text {
				return choice
			}
		}
	}
	return nil
}
