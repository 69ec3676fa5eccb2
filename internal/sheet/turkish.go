package sheet

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gapless/gapless/internal/ubltr"
)

const linesList = "lines"

// lists are the fields of a UBL-TR payload to which each row can add an item.
var lists = []string{linesList, "returns", "despatches", "notes", "attachments", "drivers", "trailers"}

// innerLists are the lists in a line. A column is about the first item, unless it gives another: lines.taxes.2.code.
var innerLists = []string{"taxes", "packages"}

var itemNumber = regexp.MustCompile(`[ ._-]*([1-9][0-9]?)[ ._-]*`)

// pathOf gives the number of the item too, if the field is in a line's list.
func pathOf(field, number string) []string {
	path := strings.Split(field, ".")
	if len(path) == 3 && slices.Contains(innerLists, path[1]) {
		return slices.Insert(path, 2, cmp.Or(number, "1"))
	}
	return path
}

// withLists turns the numbered members of a line's lists into items.
func withLists(line object) object {
	for _, name := range innerLists {
		numbered, given := line[name].(object)
		if !given {
			continue
		}
		var items []any
		for number := 1; len(numbered) > 0; number++ {
			if item, given := numbered[strconv.Itoa(number)]; given {
				items = append(items, item)
				delete(numbered, strconv.Itoa(number))
			}
		}
		line[name] = items
	}
	return line
}

// group is the rows that have one key.
type group struct {
	rows []int
	// headed: a row has a cell about the whole document, such as its customer.
	headed bool
	// refusal is a reason that lies in another group.
	refusal *Refusal
}

// turkishDocuments makes a document of the rows of each key, for a ubl-tr series.
func (t *Table) turkishDocuments(document string) (iter.Seq[Document], int, error) {
	kinds := ubltr.ColumnKinds(&ubltr.Settings{Document: document})
	columns, err := t.columns(func(header string) (column, error) { return turkishColumn(header, kinds) })
	if err != nil {
		return nil, 0, err
	}
	groups, err := t.groupByKey(columns)
	return sequence(t, len(groups), func(i int) Document { return t.assemble(groups[i], columns) }), len(groups), err
}

func turkishColumn(header string, kinds map[string]string) (column, error) {
	if col, own := ownColumn(header); own {
		return col, nil
	}
	var similar []string
	folded := fold(header)
	unnumbered, number := fold(itemNumber.ReplaceAllString(header, ".")), ""
	if match := itemNumber.FindStringSubmatch(header); match != nil {
		number = match[1]
	}
	for _, name := range slices.Sorted(maps.Keys(kinds)) {
		if path := pathOf(name, number); fold(name) == folded || fold(name) == unnumbered && len(path) == 4 {
			return column{kind: kinds[name], path: path}, nil
		} else if strings.HasSuffix(fold(name), folded) || strings.HasPrefix(fold(name), folded) {
			similar = append(similar, name)
		}
	}
	if len(similar) > 0 {
		return column{}, fmt.Errorf("is not a field of this series; is it %s?", strings.Join(similar[:min(len(similar), 4)], " or "))
	}
	return column{}, advise(IgnoreOption, "is not a field of this series", "; rename it as in docs/ubl-tr.md, or leave it out with --ignore")
}

// groupByKey fails if a row's key is in doubt, since any document could then be short of a line.
func (t *Table) groupByKey(columns []column) ([]group, error) {
	var groups []group
	places := map[string]int{}
	// lineBelow maps a group that starts with a line to the group of the row above that.
	lineBelow := map[int]int{}
	previous := -1
	for i := range t.len() {
		r := t.row(i)
		key, refusal := t.key(r)
		if t.keyColumn > 0 {
			refusal = cmp.Or(t.checkWidth(r), refusal)
		}
		if refusal != nil {
			refusal.Reason += ". No document is read, since this row could be a line of any"
			return nil, cmp.Or[error](t.Err(), refusal)
		}
		hasLine, headed := contents(r, columns)
		place, known := places[key]
		if !known {
			place, groups = len(groups), append(groups, group{})
			places[strings.Clone(key)] = place
			if hasLine && !headed && previous >= 0 && t.checkTotals(r, key) == nil {
				lineBelow[place] = previous
			}
		}
		groups[place].rows, groups[place].headed, previous = append(groups[place].rows, i), groups[place].headed || headed, place
	}
	t.refuseAboveStrays(groups, lineBelow)
	return groups, t.Err()
}

func contents(r row, columns []column) (hasLine, headed bool) {
	for _, col := range columns {
		if !r.at(col.index).blank() {
			hasLine, headed = hasLine || col.path[0] == linesList, headed || col.path[0] != linesList
		}
	}
	return hasLine, headed
}

// refuseAboveStrays refuses a document that is followed by lines with a new key and no customer. Their key is likely
// mistyped, or was counted up when someone dragged it down.
func (t *Table) refuseAboveStrays(groups []group, lineBelow map[int]int) {
	for _, stray := range slices.Sorted(maps.Keys(lineBelow)) {
		if above := &groups[lineBelow[stray]]; !groups[stray].headed && above.headed {
			above.refusal = t.refuse(t.row(groups[stray].rows[0]), t.keyColumn,
				errors.New("this row has a key of its own but no customer, so it may be a line of the document above; correct its key, or fill in its customer"))
		}
	}
}
