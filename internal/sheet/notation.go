package sheet

import (
	"cmp"
	"fmt"
	"strings"
)

// readings are what a text means under each of two conventions, with "" where it means nothing.
type readings [2]string

func (r readings) ambiguous() bool { return r[0] != "" && r[1] != "" && r[0] != r[1] }

// convention is a choice between two ways of writing, which an option or the file's own cells may settle.
type convention struct {
	names [2]string
	given string
	// usual: the first way holds unless a cell shows the second.
	usual bool
	// proofs has, for each way, the first row with a cell that can only be read so.
	proofs [2]int
	// doubt is the first row with a cell that can be read both ways.
	doubt int
}

func (c *convention) observe(both readings, rowNumber int) {
	for way := range both {
		if both[way] != "" && both[1-way] == "" {
			c.proofs[way] = cmp.Or(c.proofs[way], rowNumber)
		}
	}
	if both.ambiguous() {
		c.doubt = cmp.Or(c.doubt, rowNumber)
	}
}

// shown returns the way that the file shows, unless it shows both or neither.
func (c *convention) shown() (way int, settled bool) {
	if c.proofs[1] == 0 {
		return 0, c.usual || c.proofs[0] > 0
	}
	return 1, !c.usual && c.proofs[0] == 0
}

// choose returns "" if no reading is certain.
func (c *convention) choose(both readings) string {
	for way, name := range c.names {
		if c.given == name {
			return both[way]
		}
	}
	if !both.ambiguous() {
		return cmp.Or(both[0], both[1])
	} else if way, settled := c.shown(); settled {
		return both[way]
	}
	return ""
}

// notation is how a file writes numbers and dates.
type notation struct{ mark, order, dottedOrder convention }

// learnNotation looks at every text in the columns of numbers and dates, before any is read.
func (t *Table) learnNotation(columns []column) {
	orders := [2]string{DayFirst, MonthFirst}
	t.notation = notation{
		mark:        convention{names: [2]string{Point, Comma}, given: t.options.Decimal},
		order:       convention{names: orders, given: t.options.DateOrder},
		dottedOrder: convention{names: orders, given: t.options.DateOrder, usual: true},
	}
	n := &t.notation
	for i := range t.len() {
		r := t.row(i)
		if t.checkWidth(r) != nil {
			continue
		}
		for _, col := range columns {
			switch c := r.at(col.index); {
			case c.kind != textCell || c.blank():
			case col.kind == decimalKind:
				n.mark.observe(decimalReadings(c.text), r.number)
			case col.kind == dateKind:
				n.orderOf(c.text).observe(dateReadings(c.text), r.number)
			}
		}
	}
	t.noteAssumption(&n.mark, "decimal")
	t.noteAssumption(&n.order, "date-order")
}

func (t *Table) noteAssumption(c *convention, option string) {
	if way, settled := c.shown(); settled && c.given == "" && c.doubt > 0 {
		doubt := fmt.Sprintf("row %d can be read in two ways; going by row %d, the file is read as with ", c.doubt, c.proofs[way])
		t.noteOn(doubt+strings.ReplaceAll(option, "-", " ")+" "+c.names[way], doubt+"--"+option+" "+c.names[way])
	}
}
