package sheet

import (
	"bytes"
	"cmp"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/gapless/gapless/client"
)

// plainDocuments makes a document of each row, for a series of any JSON.
func (t *Table) plainDocuments(settings client.Settings) (iter.Seq[Document], int, error) {
	members := knownMembers(settings)
	columns, err := t.columns(func(header string) (column, error) {
		if col, own := ownColumn(header); own {
			return col, nil
		}
		return t.memberColumn(header, members)
	})
	if err != nil {
		return nil, 0, err
	}
	rivals := t.findRivals(columns)
	return sequence(t, t.len(), func(i int) Document {
		d := t.plainDocument(t.row(i), columns)
		if rival, disputed := rivals[i]; disputed && d.Refusal == nil {
			d.Refusal = &Refusal{Row: d.Row, Reason: fmt.Sprintf(
				"row %d has the same key and other content, so neither is issued; a document of this series is one row, or an item of a JSON file", rival)}
		}
		return d
	}), t.len(), t.Err()
}

// findRivals gives each row of a key whose rows disagree, by index, the number of a row that differs from it.
func (t *Table) findRivals(columns []column) map[int]int {
	indexesByKey := map[string][]int{}
	for i := range t.len() {
		if key, refusal := t.key(t.row(i)); refusal == nil {
			key = strings.Clone(key)
			indexesByKey[key] = append(indexesByKey[key], i)
		}
	}
	rivals := map[int]int{}
	for _, indexes := range indexesByKey {
		if len(indexes) == 1 {
			continue
		}
		first := t.plainDocument(t.row(indexes[0]), columns)
		differs := func(i int) bool { return !first.sameAs(t.plainDocument(t.row(i), columns)) }
		other := slices.IndexFunc(indexes[1:], differs)
		if other < 0 {
			continue
		}
		for _, i := range indexes {
			rivals[i] = t.rows.spans[indexes[1+other]].number
			if i != indexes[0] && differs(i) {
				rivals[i] = first.Row
			}
		}
	}
	return rivals
}

// sameAs reports whether the server would take the other for a repeat.
func (d Document) sameAs(other Document) bool {
	return d.Refusal == nil && other.Refusal == nil && bytes.Equal(d.Payload, other.Payload) &&
		d.IssueDate == other.IssueDate && d.Prefix == other.Prefix && strings.EqualFold(d.UUID, other.UUID)
}

// payloadPrefix marks a member that has the name of one of a submission's own fields.
var payloadPrefix = regexp.MustCompile(`^(?i:payload)\.\b`)

var camelCase = regexp.MustCompile(`\p{Ll}\p{Lu}`)

func (t *Table) memberColumn(header string, members map[string][]column) (column, error) {
	name := payloadPrefix.ReplaceAllString(header, "")
	candidates := members[fold(name)]
	for _, candidate := range candidates {
		if len(candidates) == 1 || candidate.name() == name {
			return candidate, nil
		}
	}
	if len(candidates) > 1 {
		return column{}, fmt.Errorf("could be the schema's %s or %s; spell it as one of them", candidates[0].name(), candidates[1].name())
	}
	member := strings.Join(strings.Fields(lowerCase(name)), "_")
	if member != strings.ToLower(name) || camelCase.MatchString(name) {
		t.note("column %q is the payload's %q; a schema for the series can give another spelling", header, member)
	}
	return column{kind: writtenKind, path: []string{member}}, nil
}

func (t *Table) plainDocument(r row, columns []column) Document {
	d := Document{Row: r.number, table: t, columns: columns}
	d.Key, d.Refusal = t.key(r)
	if d.Refusal = cmp.Or(t.checkTotals(r, d.Key), t.checkWidth(r), d.Refusal, t.checkNamed(r)); d.Refusal != nil {
		return d
	} else if r.filled() == 1 && len(columns) > 0 {
		d.Refusal = &Refusal{Row: r.number, Reason: "has nothing but a key; fill it in, or delete it if it is a remark"}
		return d
	}
	payload := object{}
	for _, col := range columns {
		c := r.at(col.index)
		if c.blank() {
			continue
		}
		switch value, _, err := t.read(c, col); {
		case err != nil:
			d.Refusal = t.refuse(r, col.index, err)
			return d
		case col.own:
			col.setOwn(&d.Submission, value)
		case c.kind == numberCell && col.pattern != nil:
			payload.set(col.path, padDecimals(value, col.pattern))
		default:
			payload.set(col.path, value)
		}
	}
	d.setPayload(payload)
	return d
}

// padDecimals writes a workbook's 118 as 118.00 where the schema demands it, since a number cell has no spelling.
func padDecimals(number string, pattern *regexp.Regexp) string {
	if pattern.MatchString(number) {
		return number
	}
	padded := number
	if !strings.Contains(padded, ".") {
		padded += "."
	}
	const mostZeros = 8
	for range mostZeros {
		if padded += "0"; pattern.MatchString(padded) {
			return padded
		}
	}
	return number
}
