package relay

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Table names a producer's outbox table and its columns.
type Table struct {
	// Name may be schema.table.
	Name                   string
	ID, Payload, CreatedAt string
	// PublishedAt is published_at if empty. With a Status column, a table may then lack it.
	PublishedAt string
	// Status, if set, is the column that tells pending rows from published ones, by these two values.
	Status, Pending, Published string
}

// Status values are written into statements, so that a partial index matches them.
var statusValue = regexp.MustCompile(`^[\pL\pN_.-]+$`)

// quotedTable is a Table as it appears in statements.
type quotedTable struct {
	dialect
	name, id, payload, createdAt, publishedAt string
	status, pending, published                string
}

func (t Table) quoted(source string) (quotedTable, error) {
	d, err := dialectOf(source)
	path := strings.Split(t.Name, ".")
	switch {
	case err != nil:
		return quotedTable{}, err
	case len(path) > 2 || slices.Contains(path, ""):
		return quotedTable{}, fmt.Errorf("the table is %q; use NAME or SCHEMA.NAME", t.Name)
	case t.ID == "" || t.Payload == "" || t.CreatedAt == "":
		return quotedTable{}, errors.New("the id, payload and created-at columns must have names")
	case t.Status != "" && (!statusValue.MatchString(t.Pending) || !statusValue.MatchString(t.Published) || strings.EqualFold(t.Pending, t.Published)):
		return quotedTable{}, errors.New("the pending and published values must differ, and consist of letters, digits, dots, dashes or underscores")
	}
	for i := range path {
		path[i] = d.identifier(path[i])
	}
	q := quotedTable{
		dialect: d, name: strings.Join(path, "."), id: d.identifier(t.ID), payload: d.identifier(t.Payload),
		createdAt: d.identifier(t.CreatedAt), publishedAt: d.identifier(cmp.Or(t.PublishedAt, "published_at")),
	}
	if t.Status != "" {
		q.status, q.pending, q.published = d.identifier(t.Status), "'"+t.Pending+"'", "'"+t.Published+"'"
	}
	return q, nil
}

func (t quotedTable) isPending() string {
	if t.status != "" {
		return t.status + " = " + t.pending
	}
	return t.publishedAt + " IS NULL"
}

func (t quotedTable) isPublished() string {
	if t.status != "" {
		return t.status + " = " + t.published
	}
	return t.publishedAt + " IS NOT NULL"
}

func (t quotedTable) setPublished() string {
	var assignments []string
	if t.status != "" {
		assignments = append(assignments, t.isPublished())
	}
	if t.publishedAt != "" {
		assignments = append(assignments, t.publishedAt+" = CURRENT_TIMESTAMP(6)")
	}
	return strings.Join(assignments, ", ")
}

// DDL returns the statements that make the table and its indexes. Of the source, only the scheme counts.
func (t Table) DDL(source string) (string, error) {
	q, err := t.quoted(source)
	if err != nil {
		return "", err
	}
	lines := []string{
		q.id + " " + q.idType + " PRIMARY KEY",
		q.payload + " " + q.payloadType + " NOT NULL",
		q.createdAt + " " + q.timeType + " NOT NULL DEFAULT " + q.insertTime,
		q.publishedAt + " " + q.timeType + " NULL",
	}
	if q.status != "" {
		lines = append(lines, q.status+" varchar(64) NOT NULL DEFAULT "+q.pending)
	}
	var indexes string
	switch order := q.createdAt + ", " + q.id; {
	case q.partialIndexes:
		const index = "CREATE INDEX ON %s (%s) WHERE %s;\n"
		indexes = fmt.Sprintf(index, q.name, order, q.isPending()) + fmt.Sprintf(index, q.name, q.publishedAt, q.isPublished())
	case q.status != "":
		lines = append(lines, "INDEX ("+q.status+", "+order+")", "INDEX ("+q.publishedAt+")")
	default:
		lines = append(lines, "INDEX ("+q.publishedAt+", "+order+")")
	}
	return fmt.Sprintf("CREATE TABLE %s (\n  %s\n)%s;\n%s", q.name, strings.Join(lines, ",\n  "), q.tableOptions, indexes), nil
}
