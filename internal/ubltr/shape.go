package ubltr

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// form is what a payload field holds. The names of the scalar ones are those that ColumnKinds gives.
type form string

const (
	textForm    form = "text"
	decimalForm form = "decimal"
	dateForm    form = "date"
	timeForm    form = "time"
	boolForm    form = "bool"
	objectForm  form = "object"
	listForm    form = "list"
)

const maxTextLength = 1000

// shape describes a payload field, from its Go type and its `json` and `rule` tags. The reader, PersonalFields and
// ColumnKinds all follow it, so they cannot disagree. A rule is a list of:
//
//	required   it must be given whenever its object is
//	personal   it is one of PersonalFields
//	length=N   a text has at most N characters, in place of maxTextLength
//	items=N    a list has at most N items
//	digits=N   a text may be a JSON number of at least N digits; a shorter one may have lost a leading zero
type shape struct {
	name  string
	index []int
	form  form

	required, personal    bool
	length, items, digits int

	fields []*shape
	item   *shape
}

var (
	invoiceShape  = shapeOf(reflect.TypeFor[invoicePayload](), "")
	despatchShape = shapeOf(reflect.TypeFor[despatchPayload](), "")
	partyShape    = shapeOf(reflect.TypeFor[Party](), "")
)

func shapeOf(t reflect.Type, rule string) *shape {
	s := &shape{form: formOf(t), length: maxTextLength}
	for part := range strings.SplitSeq(rule, ",") {
		word, argument, _ := strings.Cut(part, "=")
		count, _ := strconv.Atoi(argument)
		switch word {
		case "required":
			s.required = true
		case "personal":
			s.personal = true
		case "length":
			s.length = count
		case "items":
			s.items = count
		case "digits":
			s.digits = count
		}
	}
	switch s.form {
	case listForm:
		s.item = shapeOf(t.Elem(), "")
		s.item.length = s.length
	case objectForm:
		for _, member := range reflect.VisibleFields(t) {
			if name, _, _ := strings.Cut(member.Tag.Get("json"), ","); name != "" {
				field := shapeOf(member.Type, member.Tag.Get("rule"))
				field.name, field.index = name, member.Index
				s.fields = append(s.fields, field)
			}
		}
	}
	return s
}

func formOf(t reflect.Type) form {
	switch t {
	case reflect.TypeFor[string]():
		return textForm
	case reflect.TypeFor[figure]():
		return decimalForm
	case reflect.TypeFor[date]():
		return dateForm
	case reflect.TypeFor[clock]():
		return timeForm
	case reflect.TypeFor[bool]():
		return boolForm
	}
	if t.Kind() == reflect.Slice {
		return listForm
	}
	return objectForm
}

// anyIndex stands in a path for every item of a list.
const anyIndex = "*"

// walk visits the shape and all below it, parents first.
func (s *shape) walk(path []string, visit func(path []string, s *shape)) {
	visit(path, s)
	if s.item != nil {
		s.item.walk(append(slices.Clip(path), anyIndex), visit)
	}
	for _, field := range s.fields {
		field.walk(append(slices.Clip(path), field.name), visit)
	}
}
