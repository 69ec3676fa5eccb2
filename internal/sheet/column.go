package sheet

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gapless/gapless/client"
)

// The kinds of column. The first five are those of ubltr.ColumnKinds.
const (
	textKind    = "text"
	decimalKind = "decimal"
	dateKind    = "date"
	timeKind    = "time"
	boolKind    = "bool"
	// writtenKind is a member of a JSON series' payload, which is passed on as it is written.
	writtenKind = "written"
)

// column is where a column's cells go.
type column struct {
	index int
	kind  string
	// path leads to a member of the payload, or is the one name of a submission's own field.
	path []string
	own  bool
	// pattern is what the series' schema demands of the member, if anything.
	pattern *regexp.Regexp
}

func (c column) name() string { return strings.Join(c.path, ".") }

var ownFields = map[string]string{"issue_date": dateKind, "prefix": textKind, "priority": textKind, "uuid": textKind, "correlation_id": textKind}

func ownColumn(header string) (column, bool) {
	for name, kind := range ownFields {
		if fold(name) == fold(header) {
			return column{kind: kind, path: []string{name}, own: true}, true
		}
	}
	return column{}, false
}

func (c column) setOwn(s *client.Submission, value string) {
	switch c.path[0] {
	case "issue_date":
		s.IssueDate = value
	case "prefix":
		s.Prefix = value
	case "priority":
		s.Priority = client.Priority(lowerCase(value))
	case "uuid":
		s.UUID = value
	case "correlation_id":
		s.CorrelationID = value
	}
}

// maxColumns bounds the work for each row.
const maxColumns = 1000

// columns finds a place for each named column. place returns one without a path for a column to leave out.
func (t *Table) columns(place func(header string) (column, error)) ([]column, error) {
	for _, name := range t.options.Ignore {
		if !slices.Contains(t.names, fold(name)) {
			t.noteOn(fmt.Sprintf("there is no column %q to leave out", name), fmt.Sprintf("--ignore %q leaves nothing out, since there is no such column", name))
		}
	}
	var columns []column
	for i, c := range t.header.cells {
		if c.blank() || i == t.keyColumn || slices.ContainsFunc(t.options.Ignore, func(name string) bool { return fold(name) == t.names[i] }) {
			continue
		}
		col, err := place(c.text)
		if t.names[i] == t.names[t.keyColumn] {
			err = t.errSameField(t.keyColumn)
		} else if other := slices.IndexFunc(columns, col.overlaps); err == nil && other >= 0 {
			err = t.errSameField(columns[other].index)
		} else if len(columns) == maxColumns {
			err = fmt.Errorf("is beyond the limit of %d columns", maxColumns)
		}
		if err != nil {
			return nil, t.refuse(t.header, i, err)
		}
		if col.index = i; col.path != nil {
			columns = append(columns, col)
		}
	}
	t.learnNotation(columns)
	return columns, t.Err()
}

func (t *Table) errSameField(other int) error {
	return fmt.Errorf("fills the same field as the earlier column %q; rename or remove one", t.header.cells[other].text)
}

func (c column) overlaps(other column) bool {
	shared := min(len(c.path), len(other.path))
	return shared > 0 && c.own == other.own && slices.Equal(c.path[:shared], other.path[:shared])
}

// read returns a cell's value in the one spelling that its kind has, and the unit beside a number.
func (t *Table) read(c cell, col column) (value, unit string, err error) {
	c = c.unguarded()
	switch col.kind {
	case decimalKind:
		return t.notation.decimal(c)
	case dateKind:
		value, err = t.notation.date(c)
	case timeKind:
		value, err = readTime(c)
	case boolKind:
		value, err = readBool(c)
	case writtenKind:
		value, err = c.asWritten()
	default:
		value, err = c.asText()
	}
	return value, "", err
}

func readBool(c cell) (string, error) {
	switch lowerCase(c.text) {
	case "true", "yes", "1", "doğru", "evet":
		return "true", nil
	case "false", "no", "0", "yanliş", "hayir":
		return "false", nil
	}
	return "", fmt.Errorf("%.40q is neither true nor false", c.text)
}

// object is a payload, or a part of one.
type object map[string]any

func (o object) set(path []string, value any) {
	for _, name := range path[:len(path)-1] {
		inner, exists := o[name].(object)
		if !exists {
			inner = object{}
			o[name] = inner
		}
		o = inner
	}
	o[path[len(path)-1]] = value
}
