package editor

import (
	"slices"
	"strings"
)

// Blame puts each part of the API's refusal beside the field that it names, as in "payload/lines/0/quantity must be above 0".
// It returns those fields, and the parts that name none.
func (f *Field) Blame(detail string) (blamed []*Field, rest []string) {
	for message := range strings.SplitSeq(strings.ReplaceAll(detail, "; payload", "\x00payload"), "\x00") {
		fields, cause := f.named(message)
		if len(fields) == 0 {
			rest = append(rest, message)
		}
		for _, field := range fields {
			if field.Errors = append(field.Errors, cause); len(field.Errors) == 1 {
				blamed = append(blamed, field)
			}
		}
	}
	return blamed, rest
}

func (f *Field) named(message string) (fields []*Field, cause string) {
	var closest *Field
	for field := range f.All() {
		if after, found := strings.CutPrefix(message, "payload"+field.Pointer); found && after != "" && strings.ContainsAny(after[:1], " /:") {
			closest, cause = field, strings.TrimLeft(after, " /:")
		}
	}
	if closest == nil {
		return nil, ""
	}
	// What a group lacks is told of the group.
	words := strings.FieldsFunc(cause, func(c rune) bool { return c == ' ' || c == ',' })
	for _, child := range closest.Fields {
		if child.Required && !child.Given() && slices.Contains(words, child.name) {
			fields = append(fields, child)
		}
	}
	if fields == nil && closest != f {
		fields = []*Field{closest}
	}
	return fields, cause
}
