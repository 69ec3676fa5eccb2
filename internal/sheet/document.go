package sheet

import (
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/gapless/gapless/client"
)

// Document is a submission, or why its rows do not make one.
type Document struct {
	// Row is its first.
	Row int
	client.Submission
	Refusal *Refusal

	table   *Table
	columns []column
	// sources has the row of each of the payload's fields and list items, as in "currency" and "lines.2".
	sources map[string]int
}

// Documents returns the table's documents for a series, in order of their first rows, and how many they are.
// An error means that none can be trusted. Check Err after the last.
func (t *Table) Documents(settings client.Settings) (documents iter.Seq[Document], count int, err error) {
	if settings.UBLTR != nil {
		return t.turkishDocuments(settings.UBLTR.Document)
	}
	return t.plainDocuments(settings)
}

// sequence ends at the first item that may have been built from rows that could not be read back.
func sequence[T any](t *Table, count int, build func(i int) T) iter.Seq[T] {
	return func(yield func(T) bool) {
		for i := range count {
			if item := build(i); t.Err() != nil || !yield(item) {
				return
			}
		}
	}
}

func (d *Document) setPayload(payload object) {
	var err error
	if d.Payload, err = json.Marshal(payload, json.Deterministic(true)); err != nil {
		d.Refusal = &Refusal{Row: d.Row, Reason: err.Error()}
	}
}

var namedField = regexp.MustCompile(`payload/([^\s;:,]+)|^(issue_date|prefix|priority|uuid|correlation_id)\b`)

// Locate returns the row and the column that a server's refusal is about. The column is empty if it names none.
func (d Document) Locate(message string) (rowNumber int, columnName string) {
	match := namedField.FindStringSubmatch(message)
	if match == nil {
		return d.Row, ""
	}
	path := strings.Split(match[1]+match[2], "/")
	source := strings.Join(path, ".")
	if len(path) > 1 {
		if _, err := strconv.Atoi(path[1]); err == nil {
			source = path[0] + "." + path[1]
			path = slices.Delete(path, 1, 2)
		}
	}
	if len(path) > 2 && slices.Contains(innerLists, path[1]) {
		index, _ := strconv.Atoi(path[2]) // the server names an item by its index
		path[2] = strconv.Itoa(index + 1)
	}
	rowNumber, columnName = max(d.Row, d.sources[source]), strings.Join(path, ".")
	for _, col := range d.columns {
		if col.name() == columnName && col.own == (match[2] != "") {
			return rowNumber, d.table.header.cells[col.index].text
		}
	}
	return rowNumber, columnName
}
