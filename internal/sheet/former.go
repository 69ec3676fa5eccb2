package sheet

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/gapless/gapless/client"
)

// Former is a document that a former system issued, or why its row does not make one.
type Former struct {
	Row int
	client.FormerDocument
	Refusal *Refusal
}

var formerFields = map[string]string{"number": textKind, "uuid": textKind, "issue_date": dateKind}

// Formers reads a former system's export, and ignores the columns that it does not need. Check Err after the last.
func (t *Table) Formers() (iter.Seq[Former], error) {
	columns, err := t.columns(func(header string) (column, error) { return t.formerColumn(header), nil })
	if err != nil {
		return nil, err
	}
	// A system without keys of its own can have its numbers or UUIDs serve as them.
	if col := t.formerColumn(t.options.Key); col.path != nil {
		col.index = t.keyColumn
		columns = append(columns, col)
	}
	for _, field := range FormerFields() {
		switch name := t.options.ColumnOf(field); {
		case slices.ContainsFunc(columns, func(c column) bool { return c.name() == field }):
		case field == "uuid" && t.options.Columns[field] == "":
			t.note(`there is no column "uuid", so each document gets a new UUID`)
		default:
			return nil, &Refusal{Row: t.header.number, Reason: fmt.Sprintf("the header has no column %q; name the right one with --column %s=NAME", name, field)}
		}
	}
	return sequence(t, t.len(), func(i int) Former { return t.former(t.row(i), columns) }), nil
}

// FormerFields are those of a former document, beside its key.
func FormerFields() []string { return []string{"number", "issue_date", "uuid"} }

// ColumnOf is the name that one of them has in the file.
func (o Options) ColumnOf(field string) string { return cmp.Or(o.Columns[field], field) }

func (t *Table) formerColumn(header string) column {
	for _, name := range FormerFields() {
		if fold(t.options.ColumnOf(name)) == fold(header) {
			return column{kind: formerFields[name], path: []string{name}}
		}
	}
	return column{}
}

func (t *Table) former(r row, columns []column) Former {
	f := Former{Row: r.number}
	f.Key, f.Refusal = t.key(r)
	f.Refusal = cmp.Or(t.checkWidth(r), f.Refusal)
	fields := map[string]*string{"number": &f.Number, "uuid": &f.UUID, "issue_date": &f.IssueDate}
	for _, col := range columns {
		var err error
		if c := r.at(col.index); !c.blank() {
			*fields[col.name()], _, err = t.read(c, col)
		} else if col.name() != "uuid" {
			err = errors.New("is empty")
		}
		if err != nil && f.Refusal == nil {
			f.Refusal = t.refuse(r, col.index, err)
		}
	}
	return f
}
