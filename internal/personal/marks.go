// Package personal finds the fields of a payload that hold personal data, and replaces their values in place.
package personal

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

const keyword = "x-gdpr-sensitive"

// Marks say which parts of a value are personal. Nil marks none. They may form cycles, as schemas do.
type Marks struct {
	whole bool
	// also apply to the same value.
	also     []*Marks
	members  map[string]*Marks
	patterns map[jsonschema.Regexp]*Marks
	// otherMembers applies to those that members and patterns do not.
	otherMembers []*Marks
	firstItems   []*Marks
	// everyItem applies to all items, and laterItems to those after firstItems.
	everyItem, laterItems []*Marks
}

// FromPaths marks the values at paths, in which "*" is any item of an array.
func FromPaths(paths [][]string) *Marks {
	root := &Marks{}
	for _, path := range paths {
		marks := &Marks{whole: true}
		for _, step := range slices.Backward(path) {
			if step == "*" {
				marks = &Marks{everyItem: []*Marks{marks}}
			} else {
				marks = &Marks{members: map[string]*Marks{step: marks}}
			}
		}
		root.also = append(root.also, marks)
	}
	return root
}

// Join marks what either does.
func Join(a, b *Marks) *Marks {
	if a == nil {
		return b
	} else if b == nil {
		return a
	}
	return &Marks{also: []*Marks{a, b}}
}

// FromSchema reads the marks of a compiled schema, whose decoded text is source. A mark in any branch of a choice
// counts for every value, since sealing too much harms nobody.
func FromSchema(schema *jsonschema.Schema, source any) *Marks {
	r := reader{source: source, read: map[*jsonschema.Schema]*Marks{}}
	if marks := r.marksOf(schema); r.found {
		return marks
	}
	return nil
}

type reader struct {
	source any
	read   map[*jsonschema.Schema]*Marks
	found  bool
}

func (r *reader) marksOf(s *jsonschema.Schema) *Marks {
	if marks, begun := r.read[s]; begun {
		return marks
	}
	m := &Marks{whole: r.marked(s), members: map[string]*Marks{}, patterns: map[jsonschema.Regexp]*Marks{}}
	r.read[s], r.found = m, r.found || m.whole
	m.also = r.list(s.Ref, s.RecursiveRef, s.If, s.Then, s.Else, s.AllOf, s.AnyOf, s.OneOf)
	if s.DynamicRef != nil {
		m.also = append(m.also, r.list(s.DynamicRef.Ref)...)
	}
	for _, dependent := range s.DependentSchemas {
		m.also = append(m.also, r.list(dependent)...)
	}
	for _, dependent := range s.Dependencies {
		m.also = append(m.also, r.list(dependent)...)
	}
	for name, member := range s.Properties {
		m.members[name] = r.marksOf(member)
	}
	for pattern, member := range s.PatternProperties {
		m.patterns[pattern] = r.marksOf(member)
	}
	m.otherMembers = r.list(s.AdditionalProperties, s.UnevaluatedProperties)
	m.firstItems, m.everyItem = r.list(s.PrefixItems), r.list(s.Contains)
	m.laterItems = r.list(s.Items2020, s.AdditionalItems, s.UnevaluatedItems)
	if tuple, ok := s.Items.([]*jsonschema.Schema); ok {
		m.firstItems = r.list(tuple)
	} else {
		m.everyItem = append(m.everyItem, r.list(s.Items)...)
	}
	return m
}

// list takes the library's fields as they come: a schema, a list of them, or something else.
func (r *reader) list(fields ...any) (marks []*Marks) {
	for _, field := range fields {
		switch value := field.(type) {
		case *jsonschema.Schema:
			if value != nil {
				marks = append(marks, r.marksOf(value))
			}
		case []*jsonschema.Schema:
			for _, schema := range value {
				marks = append(marks, r.marksOf(schema))
			}
		}
	}
	return marks
}

// marked looks at the schema's own text, since the library keeps no keyword that it does not know.
func (r *reader) marked(s *jsonschema.Schema) bool {
	_, fragment, _ := strings.Cut(s.Location, "#")
	pointer, _ := url.PathUnescape(fragment)
	place := r.source
	for token := range jsontext.Pointer(pointer).Tokens() {
		items, _ := place.([]any)
		members, _ := place.(map[string]any)
		if index, err := strconv.Atoi(token); err == nil && index >= 0 && index < len(items) {
			place = items[index]
		} else {
			place = members[token]
		}
	}
	members, _ := place.(map[string]any)
	return members[keyword] == true || members[keyword] == "true"
}
