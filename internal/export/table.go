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

// date and moment are cells that a workbook holds as dates, and other files as text.
type (
	date   string
	moment string
)

func dateCell(text string) any {
	if text == "" {
		return ""
	}
	return date(text)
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
		e.Seq, e.Kind, e.Number, e.Prefix, e.Period, e.Ordinal, dateCell(e.IssueDate), e.Key, e.UUID, e.ContentHash,
		e.Actor, e.Reason, moment(e.At.Format(time.RFC3339Nano)), e.Hash,
	}
}

// Dialect is a way to write CSV.
type Dialect string

// Excel takes a file for UTF-8 only after a byte order mark. Where the decimal mark is a comma, it expects semicolons.
const (
	Plain          Dialect = "plain"
	Excel          Dialect = "excel"
	ExcelSemicolon Dialect = "excel-semicolon"
)

// CSV is CSVIn for programs.
func (t Table) CSV(out io.Writer) error { return t.CSVIn(Plain, out) }

// CSVIn writes the rows under a header. A cell that a spreadsheet would run as a formula gets a leading apostrophe.
func (t Table) CSVIn(dialect Dialect, out io.Writer) error {
	if dialect != Plain {
		if _, err := io.WriteString(out, "\uFEFF"); err != nil {
			return err
		}
	}
	table := csv.NewWriter(out)
	if dialect == ExcelSemicolon {
		table.Comma = ';'
	}
	write := func(row []any) error {
		record := make([]string, len(row))
		for i, cell := range row {
			record[i] = fmt.Sprint(cell)
			if _, isSum := cell.(amount); isSum && dialect == ExcelSemicolon {
				record[i] = strings.Replace(record[i], ".", ",", 1)
			}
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

// XLSX writes the rows as text, number and date cells, on as many sheets as they need.
func (t Table) XLSX(out io.Writer) error {
	book := workbook{File: excelize.NewFile(), Table: t}
	defer book.Close()
	if err := errors.Join(book.addStyles(), book.nextSheet()); err != nil {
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
	// amounts, dates and moments are styles.
	amounts, dates, moments int
	sheet                   *excelize.StreamWriter
	sheets, row             int
}

// addStyles uses built-in formats, which a spreadsheet shows in its reader's own notation.
func (w *workbook) addStyles() error {
	const twoDecimals, shortDate, dateAndTime = 4, 14, 22
	var errs [3]error
	w.amounts, errs[0] = w.NewStyle(&excelize.Style{NumFmt: twoDecimals})
	w.dates, errs[1] = w.NewStyle(&excelize.Style{NumFmt: shortDate})
	w.moments, errs[2] = w.NewStyle(&excelize.Style{NumFmt: dateAndTime})
	return errors.Join(errs[:]...)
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
		switch cell := cell.(type) {
		case amount:
			row[i] = w.sumCell(string(cell))
		case date:
			row[i] = timeCell(string(cell), time.DateOnly, w.dates)
		case moment:
			row[i] = timeCell(string(cell), time.RFC3339Nano, w.moments)
		}
	}
	return w.sheet.SetRow(fmt.Sprintf("A%d", w.row), row)
}

// sumCell leaves a sum as text if it is longer than a spreadsheet's 15 digits.
func (w *workbook) sumCell(sum string) any {
	number, err := strconv.ParseFloat(sum, 64)
	if err != nil || len(sum) > 16 {
		return sum
	}
	if _, decimals, _ := strings.Cut(sum, "."); len(decimals) == 2 {
		return excelize.Cell{StyleID: w.amounts, Value: number}
	}
	return number
}

func timeCell(text, layout string, style int) any {
	parsed, err := time.Parse(layout, text)
	if err != nil {
		return text
	}
	return excelize.Cell{StyleID: style, Value: parsed.UTC()}
}
