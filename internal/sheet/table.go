// Package sheet reads CSV and XLSX files, as people save them, into submissions and a former system's documents.
// It never guesses: what has two readings is refused, with its row and column.
package sheet

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"
)

// Options say how to read a file. Only Key is required.
type Options struct {
	// Key names the column of keys. The header is the first row that has it.
	Key string
	// Sheet names a workbook's sheet.
	Sheet string
	// Columns names the column of each of a former document's fields that has another name in the file.
	Columns map[string]string
	// Ignore names columns to leave out.
	Ignore []string
	// Decimal is Point or Comma, and DateOrder is DayFirst or MonthFirst.
	Decimal, DateOrder string
	// InForm keeps the command line's flags out of the notes.
	InForm bool
}

// Refusal says why a document cannot be read, and where. Column is empty if it is about the whole row.
type Refusal struct {
	Row            int
	Column, Reason string
	// cause may be nil.
	cause error
}

func (r *Refusal) Unwrap() error { return r.cause }

func (r *Refusal) Error() string {
	if r.Column == "" {
		return fmt.Sprintf("row %d: %s", r.Row, r.Reason)
	}
	return fmt.Sprintf("row %d, column %s: %s", r.Row, r.Column, r.Reason)
}

// Table is the rows below a header. Close it after use.
type Table struct {
	// Notes tell what was passed over or assumed. They are complete once the documents have been asked for.
	Notes []string

	options   Options
	header    row
	names     []string // the header, folded
	keyColumn int
	rows      *spool

	above []row
	// separator is zero for a workbook, whose cells cannot slip into another column.
	separator rune
	// narrowest and widest count the cells of the rows.
	narrowest, widest int
	merges            merges
	mergedBytes       int
	repeatedHeaders   int
	notation          notation
	// likelyTotals is the number of a last row that has a key, yet adds up the others.
	likelyTotals int
}

// maxTitleRows bounds the search for a header.
const maxTitleRows = 100

var errNoHeader = errors.New("no header")

func newTable(options Options) (*Table, error) {
	rows, err := newSpool()
	return &Table{options: options, rows: rows}, err
}

// Close removes the table's temporary file.
func (t *Table) Close() { t.rows.close() }

// Err reports a failure of the temporary file, which ends a sequence of documents early.
func (t *Table) Err() error { return t.rows.err }

func (t *Table) note(format string, args ...any) {
	t.Notes = append(t.Notes, fmt.Sprintf(format, args...))
}

func columnOf(r row, name string) int {
	name = fold(name)
	return slices.IndexFunc(r.cells, func(c cell) bool { return !c.blank() && fold(c.text) == name })
}

// add takes the file's next row.
func (t *Table) add(r row) error {
	switch {
	case r.filled() == 0:
		return nil
	case t.names == nil:
		return t.seekHeader(r)
	}
	if repeated, err := t.repeatsHeader(r); repeated || err != nil {
		t.repeatedHeaders++
		return err
	}
	if len(t.rows.spans) == 0 {
		t.narrowest = len(r.cells)
	}
	t.narrowest, t.widest = min(t.narrowest, len(r.cells)), max(t.widest, len(r.cells))
	return t.rows.add(r)
}

func (t *Table) seekHeader(r row) error {
	if t.keyColumn = columnOf(r, t.options.Key); t.keyColumn < 0 {
		if len(t.above) == maxTitleRows {
			return errNoHeader
		}
		// Only its start is kept, for a message.
		t.above = append(t.above, row{r.number, slices.Clone(r.cells[:min(len(r.cells), 20)])})
		return nil
	}
	t.header = r
	for _, c := range r.cells {
		if c.kind == brokenCell {
			return &Refusal{Row: r.number, Reason: "a column's name " + c.text}
		}
		t.names = append(t.names, fold(c.text))
	}
	if len(t.above) > 0 {
		t.note("the header is row %d; what is above it is not read", r.number)
	}
	return nil
}

// repeatsHeader refuses a header that differs from the first, since the cells below it would get the wrong names.
func (t *Table) repeatsHeader(r row) (bool, error) {
	keyName := t.header.cells[t.keyColumn].text
	isKeyName := fold(r.at(t.keyColumn).text) == t.names[t.keyColumn]
	if !isKeyName && !slices.ContainsFunc(r.cells, func(c cell) bool { return strings.EqualFold(c.text, keyName) }) {
		return false, nil
	}
	same, known := true, 0
	for i := range max(len(r.cells), len(t.names)) {
		name := fold(r.at(i).text)
		same = same && name == fold(t.header.at(i).text)
		if name != "" && known < 2 && slices.Contains(t.names, name) {
			known++
		}
	}
	if !same && (isKeyName || known > 1) {
		return false, &Refusal{Row: r.number, Reason: fmt.Sprintf("this header differs from that of row %d; give each table a file of its own", t.header.number)}
	}
	return same, nil
}

// finish ends the reading, which failed if err is not nil.
func (t *Table) finish(err error) (*Table, error) {
	if errors.Is(err, errNoHeader) || err == nil && t.names == nil {
		err = t.describeMissingHeader()
	}
	if err == nil {
		err = t.rows.writer.Flush()
	}
	if err != nil {
		t.Close()
		return nil, err
	}
	if t.repeatedHeaders > 0 {
		t.note("rows that repeat the header are passed over: %d", t.repeatedHeaders)
	}
	t.merges.sort()
	t.dropTotals()
	return t, nil
}

func (t *Table) describeMissingHeader() error {
	if len(t.above) == 0 {
		return errors.New("the file has no rows")
	}
	fullest := slices.MaxFunc(t.above, func(a, b row) int { return a.filled() - b.filled() })
	var names []string
	for _, c := range fullest.cells {
		if !c.blank() {
			names = append(names, fmt.Sprintf("%.40q", c.text))
		}
	}
	missing, present := fmt.Sprintf("no column is named %q", t.options.Key), fmt.Sprintf("Row %d has %s", fullest.number, strings.Join(names, ", "))
	return &Advice{KeyOption, missing + ". " + present, errors.New(missing + "; name the column of keys with --key. " + present)}
}

func (t *Table) len() int { return len(t.rows.spans) }

func (t *Table) row(index int) row { return t.merges.fill(t.rows.read(t.rows.spans[index])) }

// refuse names a column as the header does, or else by its letter.
func (t *Table) refuse(r row, column int, reason error) *Refusal {
	name := t.header.at(column).text
	if name == "" {
		name, _ = excelize.ColumnNumberToName(column + 1)
	}
	return &Refusal{r.number, name, reason.Error(), reason}
}

// key returns a row's key. If it is refused, any text with it only serves to name the row.
func (t *Table) key(r row) (string, *Refusal) {
	key, err := r.at(t.keyColumn).asText()
	if err == nil && key == "" {
		err = errors.New("the key is missing; every row needs one")
	}
	if err != nil {
		return key, t.refuse(r, t.keyColumn, err)
	}
	return key, nil
}
