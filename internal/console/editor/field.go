package editor

import (
	"cmp"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// Control says how a field is shown.
type Control string

// The controls. Addable is a group or a list that the payload could have.
const (
	Text     Control = "text"
	LongText Control = "long"
	Date     Control = "date"
	Choice   Control = "choice"
	Group    Control = "group"
	List     Control = "list"
	Addable  Control = "addable"
)

// longText is where a text gets more than one line.
const longText = 120

// Field is one place in a payload.
type Field struct {
	// Pointer names it in a form, and ID in a page.
	Pointer, ID        string
	Label, Description string
	Control            Control
	Text, Default      string
	Choices            []string
	Required           bool
	// ItemLabel is what a list has several of.
	ItemLabel string
	// Fields are a list's items, or what a group has or needs. More is what it could have besides.
	Fields, More []*Field
	Errors       []string
	// Focused marks where a person is to go on.
	Focused bool

	parent *Field
	name   string
	value  *Value
	schema schema
}

// Namer gives a member its label, or with item that of one of its items. It returns "" to leave that to the schema.
type Namer func(parent, name string, item bool) string

type builder struct {
	namer Namer
	count int
}

// Form returns the fields of an object, which they then change. jsonSchema may be nil.
func Form(jsonSchema, payload *Value, namer Namer) *Field {
	root := &Field{value: payload, schema: schema{root: jsonSchema}, Required: true}
	root.schema.add(jsonSchema, true)
	(&builder{namer: namer}).complete(root)
	return root
}

func (b *builder) complete(f *Field) {
	b.count++
	f.ID, f.Description = "field-"+strconv.Itoa(b.count), f.schema.text("description")
	switch {
	case f.value.is(objectKind):
		f.Control = Group
		b.addMembers(f)
	case f.value.is(listKind):
		f.Control = List
		b.addItems(f)
	case f.value.isBlank() && f.schema.empty().isContainer():
		f.Control = Addable
	default:
		f.completeScalar()
	}
}

func (f *Field) newChild(name string, value *Value, s schema) *Field {
	return &Field{Pointer: string(jsontext.Pointer(f.Pointer).AppendToken(name)), parent: f, name: name, value: value, schema: s}
}

func (b *builder) addMembers(f *Field) {
	owner := f.name
	if f.IsItem() {
		owner = f.parent.name
	}
	values := make(map[string]*Value, len(f.value.names))
	for i, name := range f.value.names {
		values[name] = f.value.items[i]
	}
	for _, name := range f.schema.members(f.value) {
		child := f.newChild(name, values[name], f.schema.property(name))
		child.Label = cmp.Or(b.namer(owner, name, false), child.schema.text("title"), name, `""`)
		// A group that one of several choices requires is the choice that was made.
		always, sometimes := f.schema.requires(name)
		child.Required = always || sometimes && child.value.isContainer()
		b.complete(child)
		if child.Required || !child.value.isBlank() {
			f.Fields = append(f.Fields, child)
		} else {
			f.More = append(f.More, child)
		}
	}
	if len(f.Fields) == 0 {
		f.Fields, f.More = f.More, nil
	}
}

func (b *builder) addItems(f *Field) {
	s := f.schema.item(f.value)
	f.ItemLabel = cmp.Or(b.namer("", f.name, true), s.text("title"), f.Label)
	for i, item := range f.value.items {
		child := f.newChild(strconv.Itoa(i), item, s)
		child.Label = f.ItemLabel + " " + strconv.Itoa(i+1)
		b.complete(child)
		f.Fields = append(f.Fields, child)
	}
}

func (f *Field) completeScalar() {
	f.Text, f.Default, f.Choices = f.value.scalar(), f.schema.text("default"), f.schema.texts("enum")
	if f.isFlag() {
		f.Choices = []string{"true", "false"}
	}
	_, notDate := time.Parse(time.DateOnly, f.Text)
	switch {
	case len(f.Text) > longText || strings.ContainsAny(f.Text, "\r\n"):
		f.Control = LongText
	case len(f.Choices) > 0:
		f.Control = Choice
		if f.Text != "" && !slices.Contains(f.Choices, f.Text) {
			f.Choices = append(f.Choices, f.Text)
		}
	// A browser would empty a date that it cannot read.
	case f.schema.text("format") == "date" && (f.Text == "" || notDate == nil):
		f.Control = Date
	default:
		f.Control = Text
	}
}

func (f *Field) isFlag() bool {
	return f.value.is('t') || f.value.is('f') || slices.Equal(slices.DeleteFunc(f.schema.texts("type"), func(t string) bool { return t == "null" }), []string{"boolean"})
}

func (f *Field) isScalar() bool {
	return f.Control != Group && f.Control != List && f.Control != Addable
}

// IsItem reports whether it is in a list.
func (f *Field) IsItem() bool { return f.parent != nil && f.parent.Control == List }

// Given reports whether the payload has it.
func (f *Field) Given() bool { return !f.value.isBlank() }

// MoreHasErrors reports whether the further fields must be open.
func (f *Field) MoreHasErrors() bool {
	return slices.ContainsFunc(f.More, func(other *Field) bool { return len(other.Errors) > 0 })
}

// Trail names it among all fields.
func (f *Field) Trail() string {
	above := f.parent
	if f.IsItem() {
		above = above.parent
	}
	if above == nil || above.parent == nil {
		return f.Label
	}
	return above.Trail() + " › " + f.Label
}

// All yields the field and those below it, parents first.
func (f *Field) All() iter.Seq[*Field] { return func(yield func(*Field) bool) { f.walk(yield) } }

func (f *Field) walk(yield func(*Field) bool) bool {
	return yield(f) && !slices.ContainsFunc(f.children(), func(child *Field) bool { return !child.walk(yield) })
}

func (f *Field) children() []*Field { return slices.Concat(f.Fields, f.More) }

// Count is how many All yields.
func (f *Field) Count() (count int) {
	for range f.All() {
		count++
	}
	return count
}

// At returns the field with a pointer, or nil.
func (f *Field) At(pointer string) *Field {
	for field := range f.All() {
		if field.Pointer == pointer {
			return field
		}
	}
	return nil
}

// Omit takes a member out of a group's form. The payload keeps it.
func (f *Field) Omit(name string) {
	named := func(child *Field) bool { return child.name == name }
	f.Fields, f.More = slices.DeleteFunc(f.Fields, named), slices.DeleteFunc(f.More, named)
}
