package sheet

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"
)

// ErrChooseSheet means that the sheet to read must be named, or named otherwise.
var ErrChooseSheet = errors.New("choose one with --sheet")

// ReadXLSX reads the sheet that the options name, or else the only one that has the column of keys.
func ReadXLSX(file io.ReaderAt, size int64, options Options) (*Table, error) {
	book, err := openWorkbook(file, size)
	if err != nil {
		return nil, err
	}
	chosen, err := book.choose(options)
	if err != nil {
		return nil, err
	}
	t, err := newTable(options)
	if err != nil {
		return nil, err
	}
	if others := slices.DeleteFunc(slices.Clone(book.sheets), func(s worksheet) bool { return s == chosen }); len(others) > 0 {
		reading := fmt.Sprintf("reading sheet %q, and not %s", chosen.Name, sheetNames(others))
		t.noteOn(reading, reading+"; --sheet chooses another")
	}
	return t.finish(book.fill(t, chosen))
}

func sheetNames(sheets []worksheet) string {
	names := make([]string, len(sheets))
	for i, s := range sheets {
		names[i] = fmt.Sprintf("%.40q", s.Name)
	}
	return strings.Join(names, ", ")
}

func (b *workbook) choose(options Options) (worksheet, error) {
	if options.Sheet != "" {
		i := slices.IndexFunc(b.sheets, func(s worksheet) bool { return s.Name == options.Sheet })
		if i < 0 {
			i = slices.IndexFunc(b.sheets, func(s worksheet) bool { return strings.EqualFold(strings.TrimSpace(s.Name), options.Sheet) })
		}
		if i < 0 {
			return worksheet{}, advise(SheetOption, fmt.Sprintf("there is no sheet %q, only %s", options.Sheet, sheetNames(b.sheets)), "; %w", ErrChooseSheet)
		}
		return b.sheets[i], nil
	}
	visible := slices.DeleteFunc(slices.Clone(b.sheets), worksheet.hidden)
	if len(visible) == 1 {
		return visible[0], nil
	}
	var tables []worksheet
	for _, s := range visible {
		if found, err := b.hasHeader(s, options.Key); err != nil {
			return s, err
		} else if found {
			tables = append(tables, s)
		}
	}
	switch len(tables) {
	case 0:
		return worksheet{}, advise(KeyOption, fmt.Sprintf("no visible sheet of %s has a column %q", sheetNames(b.sheets), options.Key), "; name the column with --key, or %w", ErrChooseSheet)
	case 1:
		return tables[0], nil
	}
	return worksheet{}, advise(SheetOption, fmt.Sprintf("the sheets %s each have a column %q", sheetNames(tables), options.Key), "; %w", ErrChooseSheet)
}

func (b *workbook) hasHeader(s worksheet, key string) (found bool, err error) {
	var r row
	titles := 0
	err = b.walk(s.part, visitors{"row": func(e element) (err error) {
		if r, _, err = b.readRow(e, r.number); err != nil {
			return err
		}
		titles += min(1, r.filled())
		if found = columnOf(r, key) >= 0; found || titles > maxTitleRows {
			return io.EOF
		}
		return nil
	}})
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return found, err
}

func (b *workbook) fill(t *Table, s worksheet) error {
	previous, hiddenRows := 0, 0
	err := b.walk(s.part, visitors{
		"row": func(e element) error {
			r, hidden, err := b.readRow(e, previous)
			if err != nil {
				return err
			}
			if previous = r.number; hidden && r.filled() > 0 {
				hiddenRows++
			}
			return t.add(r)
		},
		"mergeCell": func(e element) error { return readMerge(e, t) },
	})
	if hiddenRows > 0 {
		t.note("hidden or filtered rows are read like the others: %d", hiddenRows)
	}
	return err
}

func readMerge(e element, t *Table) error {
	var merged struct {
		Range string `xml:"ref,attr"`
	}
	if err := e.decode(&merged); err != nil {
		return err
	}
	first, last, isRange := strings.Cut(merged.Range, ":")
	if !isRange {
		return nil
	}
	column, top, errFirst := excelize.CellNameToCoordinates(first)
	_, bottom, errLast := excelize.CellNameToCoordinates(last)
	if errFirst != nil || errLast != nil || column < 1 || bottom < top {
		return damaged(errors.New("a merged cell has no place"))
	}
	return t.merge(column-1, top, bottom)
}

func (b *workbook) readRow(e element, previous int) (r row, hidden bool, err error) {
	stored := struct {
		Number int          `xml:"r,attr"`
		Hidden bool         `xml:"hidden,attr"`
		Cells  []storedCell `xml:"c"`
	}{Number: previous + 1}
	if err := e.decode(&stored); err != nil {
		return r, false, err
	} else if stored.Number <= previous || stored.Number > excelize.TotalRows {
		return r, false, damaged(fmt.Errorf("the row after row %d is out of place", previous))
	}
	r.number = stored.Number
	column, size := 0, 0
	for _, c := range stored.Cells {
		if column++; c.Reference != "" {
			column, _, err = excelize.CellNameToCoordinates(c.Reference)
		}
		if err != nil || column <= len(r.cells) || column > excelize.MaxColumns {
			return r, false, damaged(fmt.Errorf("a cell of row %d is out of place", r.number))
		}
		if value := b.cell(c); !value.blank() {
			for len(r.cells) < column-1 {
				r.cells = append(r.cells, cell{kind: textCell})
			}
			r.cells, size = append(r.cells, value), size+len(value.text)
		}
		if size > maxRowBytes {
			return r, false, errLongRow(r.number)
		}
	}
	return r, stored.Hidden, nil
}
