package export

import (
	"archive/zip"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/gapless/gapless/internal/register"
)

// Table is rows under a header, which can be written once.
type Table struct {
	title  string
	header []any
	rows   iter.Seq2[[]any, error]
}

func rowsOf[T any](items iter.Seq2[T, error], cells func(T) []any) iter.Seq2[[]any, error] {
	return func(yield func([]any, error) bool) {
		for item, err := range items {
			if err != nil {
				yield(nil, err)
			}
			if err != nil || !yield(cells(item), nil) {
				return
			}
		}
	}
}

// RegisterTable has a row for each entry.
func RegisterTable(source Source) Table {
	return Table{"Register", registerHeader, rowsOf(source.Entries, entryCells)}
}

var registerHeader = []any{
	"seq", "kind", "number", "prefix", "period", "ordinal", "issue_date", "key", "uuid", "content_hash", "actor", "reason", "at", "hash",
}

func entryCells(entry *register.Entry) []any {
	e := Entry(entry)
	return []any{
		e.Seq, e.Kind, e.Number, e.Prefix, e.Period, e.Ordinal, e.IssueDate, e.Key, e.UUID, e.ContentHash,
		e.Actor, e.Reason, e.At.Format(time.RFC3339Nano), e.Hash,
	}
}

// CSV writes the rows under a header. A cell that a spreadsheet would run as a formula gets a leading apostrophe.
func (t Table) CSV(out io.Writer) error {
	table := csv.NewWriter(out)
	write := func(row []any) error {
		record := make([]string, len(row))
		for i, cell := range row {
			record[i] = fmt.Sprint(cell)
			if trimmed := strings.TrimSpace(record[i]); trimmed != "" && strings.ContainsAny(trimmed[:1], "=+-@") {
				record[i] = "'" + record[i]
			}
		}
		return table.Write(record)
	}
	if err := write(t.header); err != nil {
		return err
	}
	for row, err := range t.rows {
		if err == nil {
			err = write(row)
		}
		if err != nil {
			return err
		}
	}
	table.Flush()
	return table.Error()
}

// XLSX writes the rows as text and number cells, on as many sheets as they need.
func (t Table) XLSX(out io.Writer) error {
	book := workbook{File: excelize.NewFile(), Table: t}
	defer book.Close()
	const twoDecimals = 4
	var err error
	book.amounts, err = book.NewStyle(&excelize.Style{NumFmt: twoDecimals})
	if err = errors.Join(err, book.nextSheet()); err != nil {
		return err
	}
	for row, err := range t.rows {
		if err == nil && book.row == excelize.TotalRows {
			err = book.nextSheet()
		}
		if err == nil {
			err = book.append(row)
		}
		if err != nil {
			return err
		}
	}
	if err := book.sheet.Flush(); err != nil {
		return err
	}
	// The library builds the archive in memory, unless it is handed a writer that leads elsewhere.
	book.SetZipWriter(func(io.Writer) excelize.ZipWriter { return zip.NewWriter(out) })
	return book.Write(io.Discard)
}

type workbook struct {
	*excelize.File
	Table
	// amounts is the style of sums.
	amounts     int
	sheet       *excelize.StreamWriter
	sheets, row int
}

func (w *workbook) nextSheet() (err error) {
	name := w.title
	if w.sheets++; w.sheets == 1 {
		err = w.SetSheetName(w.GetSheetName(0), name)
	} else if err = w.sheet.Flush(); err == nil {
		name = fmt.Sprintf("%s %d", w.title, w.sheets)
		_, err = w.NewSheet(name)
	}
	if err == nil {
		w.sheet, err = w.NewStreamWriter(name)
	}
	if err != nil {
		return err
	}
	w.row = 0
	const textWidth = 22
	return errors.Join(
		w.sheet.SetColWidth(1, len(w.header), textWidth),
		w.sheet.SetPanes(&excelize.Panes{Freeze: true, YSplit: 1, TopLeftCell: "A2", ActivePane: "bottomLeft"}),
		w.append(w.header))
}

func (w *workbook) append(row []any) error {
	w.row++
	for i, cell := range row {
		// A spreadsheet's numbers have 15 digits, so a longer sum stays text.
		if sum, ok := cell.(amount); ok {
			if number, err := strconv.ParseFloat(string(sum), 64); err == nil && len(sum) <= 16 {
				row[i] = number
				if _, decimals, _ := strings.Cut(string(sum), "."); len(decimals) == 2 {
					row[i] = excelize.Cell{StyleID: w.amounts, Value: number}
				}
			}
		}
	}
	return w.sheet.SetRow(fmt.Sprintf("A%d", w.row), row)
}
