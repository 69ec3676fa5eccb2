package sheet

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// checkWidth refuses a row of a CSV file whose cells may have slipped into other columns.
func (t *Table) checkWidth(r row) *Refusal {
	named := len(t.names)
	for t.header.cells[named-1].blank() {
		named--
	}
	switch width := len(r.cells); {
	case t.separator == 0 || named <= width && width <= len(t.names):
		return nil
	case width < named:
		return &Refusal{Row: r.number, Reason: fmt.Sprintf("has %d of the header's %d cells; add a %q for each empty one", width, named, t.separator)}
	case t.narrowest == t.widest && r.cells[width-1].blank() && (t.separator != ',' || !hasSplitNumber(r)):
		// Some programs end every row but the header with a separator.
		return nil
	default:
		return &Refusal{Row: r.number, Reason: fmt.Sprintf("has %d cells and the header has %d; put a cell that has a %q in quotes", width, len(t.names), t.separator)}
	}
}

// hasSplitNumber reports whether two neighbours could be one number with a comma in it.
func hasSplitNumber(r row) bool {
	const digits = "0123456789"
	for i := 1; i < len(r.cells); i++ {
		left, right := r.cells[i-1].text, r.cells[i].text
		if strings.TrimRight(left, digits) != left && strings.TrimLeft(right, digits) != right {
			return true
		}
	}
	return false
}

// checkNamed refuses a value that no header names, which would otherwise be lost.
func (t *Table) checkNamed(r row) *Refusal {
	for i, c := range r.cells {
		if !c.blank() && t.header.at(i).blank() {
			return t.refuse(r, i, errors.New("has a value, but the column has no name in the header; name it or empty it"))
		}
	}
	return nil
}

// merges holds, for each column and in order, the cells that span several rows.
type merges map[int][]merge

type merge struct {
	top, bottom int
	value       cell
}

// fill gives a row the values that a person sees in it.
func (m merges) fill(r row) row {
	for column, spans := range m {
		i, _ := slices.BinarySearchFunc(spans, r.number, func(span merge, number int) int { return span.bottom - number })
		if i == len(spans) || spans[i].top >= r.number {
			continue
		}
		for len(r.cells) <= column {
			r.cells = append(r.cells, cell{kind: textCell})
		}
		r.cells[column] = spans[i].value
		r.cells[column].merged = true
	}
	return r
}

// merge records that the cell at column and top spans the rows down to bottom.
func (t *Table) merge(column, top, bottom int) error {
	i, found := slices.BinarySearchFunc(t.rows.spans, top, func(s span, number int) int { return s.number - number })
	if !found || top == bottom || column >= len(t.names) {
		return nil
	}
	if err := t.rows.writer.Flush(); err != nil {
		return err
	}
	value := t.rows.read(t.rows.spans[i]).at(column)
	value.text = strings.Clone(value.text) // or it would hold on to its whole row
	if t.mergedBytes += t.rows.spans[i].length; t.mergedBytes > maxMergedBytes {
		return errors.New("the sheet has too many merged cells; unmerge them, and fill the values down")
	}
	if t.merges == nil {
		t.merges = merges{}
	}
	t.merges[column] = append(t.merges[column], merge{top, bottom, value})
	return nil
}

// maxMergedBytes bounds the rows that are read for merged cells, and so the memory that those take.
const maxMergedBytes = 64 << 20

func (m merges) sort() {
	for _, spans := range m {
		slices.SortFunc(spans, func(a, b merge) int { return a.top - b.top })
	}
}
