package editor

import (
	"bytes"
	"cmp"
	"slices"
)

// Change is one value that differs. An empty text means that there is none.
type Change struct{ Label, Before, After string }

// Compare lists the changes from one form to another. Either may be nil.
func Compare(before, after *Field) (changes []Change) {
	switch {
	case same(before, after):
	case before.is(Group) && after.is(Group):
		earlier := map[string]*Field{}
		for _, child := range before.children() {
			earlier[child.name] = child
		}
		for _, child := range after.children() {
			changes = append(changes, Compare(earlier[child.name], child)...)
			delete(earlier, child.name)
		}
		for _, child := range before.children() {
			changes = append(changes, Compare(earlier[child.name], nil)...)
		}
	case before.is(List) && after.is(List):
		changes = compareItems(before.Fields, after.Fields)
	case before != nil && after != nil && before.isScalar() && after.isScalar():
		changes = []Change{changeOf(before, after)}
	default:
		for _, leaf := range before.leaves() {
			changes = append(changes, Change{Label: leaf.Trail(), Before: leaf.shown()})
		}
		for _, leaf := range after.leaves() {
			changes = append(changes, Change{Label: leaf.Trail(), After: leaf.shown()})
		}
	}
	return changes
}

func (f *Field) is(control Control) bool { return f != nil && f.Control == control }

func (f *Field) json() []byte {
	if f == nil {
		return nil
	}
	return f.value.JSON()
}

func same(a, b *Field) bool { return bytes.Equal(a.json(), b.json()) }

// compareItems passes over the items at both ends that are the same, so that removing one does not change all after it.
func compareItems(before, after []*Field) (changes []Change) {
	for len(before) > 0 && len(after) > 0 && same(before[0], after[0]) {
		before, after = before[1:], after[1:]
	}
	for len(before) > 0 && len(after) > 0 && same(before[len(before)-1], after[len(after)-1]) {
		before, after = before[:len(before)-1], after[:len(after)-1]
	}
	length := max(len(before), len(after))
	before, after = slices.Concat(before, make([]*Field, length-len(before))), slices.Concat(after, make([]*Field, length-len(after)))
	for i := range length {
		changes = append(changes, Compare(before[i], after[i])...)
	}
	return changes
}

func (f *Field) leaves() (leaves []*Field) {
	if f == nil {
		return nil
	}
	for field := range f.All() {
		if field.value != nil && field.parent != nil && len(field.value.items) == 0 {
			leaves = append(leaves, field)
		}
	}
	return leaves
}

// shown falls back on JSON for what has no text, such as null.
func (f *Field) shown() string { return cmp.Or(f.Text, string(f.json())) }

// around is how many letters stay on either side of a change in a long text.
const around = 40

func changeOf(before, after *Field) Change {
	if before.Text == after.Text {
		return Change{after.Trail(), string(before.json()), string(after.json())}
	}
	a, b := []rune(before.shown()), []rune(after.shown())
	start, end := 0, 0
	for start < min(len(a), len(b)) && a[start] == b[start] {
		start++
	}
	for end < min(len(a), len(b))-start && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	shorten := func(text []rune) string {
		if end > 2*around {
			text = append(text[:len(text)-end+around], '…')
		}
		if start > 2*around {
			return "…" + string(text[start-around:])
		}
		return string(text)
	}
	return Change{after.Trail(), shorten(a), shorten(b)}
}
