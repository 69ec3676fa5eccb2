package export

import (
	"archive/zip"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/gapless/gapless/internal/register"
)

var header = []any{
	"seq", "kind", "number", "prefix", "period", "ordinal", "issue_date", "key", "uuid", "content_hash", "actor", "reason", "at", "hash",
}

func cells(entry *register.Entry) []any {
	e := Entry(entry)
	return []any{
		e.Seq, e.Kind, e.Number, e.Prefix, e.Period, e.Ordinal, e.IssueDate, e.Key, e.UUID, e.ContentHash,
		e.Actor, e.Reason, e.At.Format(time.RFC3339Nano), e.Hash,
	}
}

// CSV writes the entries under a header. A cell that a spreadsheet would run as a formula gets a leading apostrophe.
func CSV(out io.Writer, source Source) error {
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
	if err := write(header); err != nil {
		return err
	}
	for entry, err := range source.Entries {
		if err == nil {
			err = write(cells(entry))
		}
		if err != nil {
			return err
		}
	}
	table.Flush()
	return table.Error()
}

// XLSX writes the entries as text and number cells, on as many sheets as they need.
func XLSX(out io.Writer, source Source) error {
	book := workbook{File: excelize.NewFile()}
	defer book.Close()
	if err := book.nextSheet(); err != nil {
		return err
	}
	for entry, err := range source.Entries {
		if err == nil && book.row == excelize.TotalRows {
			err = book.nextSheet()
		}
		if err == nil {
			err = book.append(cells(entry))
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
	sheet       *excelize.StreamWriter
	sheets, row int
}

func (w *workbook) nextSheet() (err error) {
	name := "Register"
	if w.sheets++; w.sheets == 1 {
		err = w.SetSheetName(w.GetSheetName(0), name)
	} else if err = w.sheet.Flush(); err == nil {
		name = fmt.Sprintf("Register %d", w.sheets)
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
		w.sheet.SetColWidth(3, len(header), textWidth),
		w.sheet.SetPanes(&excelize.Panes{Freeze: true, YSplit: 1, TopLeftCell: "A2", ActivePane: "bottomLeft"}),
		w.append(header))
}

func (w *workbook) append(row []any) error {
	w.row++
	return w.sheet.SetRow(fmt.Sprintf("A%d", w.row), row)
}
