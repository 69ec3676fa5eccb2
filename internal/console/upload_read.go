package console

import (
	"cmp"
	"errors"
	"io"
	"mime/multipart"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/sheet"
)

// uploadForm is how to read a file, as it was typed.
type uploadForm struct {
	Key, Sheet, Ignore string
	Menus              []menu
	// Adjusted means that the options are worth showing.
	Adjusted bool
}

var encodings = map[string]encoding.Encoding{"windows-1254": charmap.Windows1254, "windows-1252": charmap.Windows1252}

func newUploadForm(v *visit) uploadForm {
	return uploadForm{
		Key: cmp.Or(strings.TrimSpace(v.field("key")), "key"), Sheet: strings.TrimSpace(v.field("sheet")), Ignore: v.field("ignore"),
		Menus: []menu{
			{"encoding", "encoding", v.field("encoding"), []string{"windows-1254", "windows-1252"}},
			{"decimal", "decimal", v.field("decimal"), []string{sheet.Point, sheet.Comma}},
			{"date_order", "date_order", v.field("date_order"), []string{sheet.DayFirst, sheet.MonthFirst}},
		},
		Adjusted: v.Refusal != nil,
	}
}

// readUpload returns the file's documents. What is wrong with a single one is in its row.
func readUpload(v *visit) (*upload, error) {
	v.r.Body = http.MaxBytesReader(v.w, v.r.Body, maxUploadBytes+smallForm)
	if err := v.formRead(v.r.ParseMultipartForm(maxUploadBytes + smallForm)); err != nil {
		return nil, err
	}
	file, header, err := v.r.FormFile("file")
	if err != nil {
		return nil, refusal{http.StatusUnprocessableEntity, "no_file"}
	}
	defer file.Close()
	table, err := readTable(v, file, header.Size)
	if err != nil {
		return nil, fileProblem(err)
	}
	defer table.Close()
	documents, count, err := table.Documents(v.Series.Settings)
	switch {
	case err != nil:
		return nil, fileProblem(err)
	case count == 0:
		return nil, refusal{http.StatusUnprocessableEntity, "no_rows"}
	case count > maxUploadDocuments:
		return nil, errUploadTooLarge
	}
	u := &upload{fileName: header.Filename}
	for d := range documents {
		row := &uploadRow{source: d, Row: d.Row, Key: d.Key}
		if d.Refusal != nil {
			row.Row, row.Column, row.problem = d.Refusal.Row, d.Refusal.Column, cellProblem(d.Refusal)
		}
		const overhead = 2 << 10
		if u.size += row.size() + overhead; u.size > maxUploadContent+maxUploadDocuments*overhead {
			return nil, errUploadTooLarge
		}
		u.rows = append(u.rows, row)
	}
	u.notes = table.Notes
	return u, table.Err()
}

var errUploadTooLarge = refusal{http.StatusRequestEntityTooLarge, "upload_too_large"}

func (r *uploadRow) size() int {
	s := r.source.Submission
	return len(s.Payload) + len(s.Key) + len(s.CorrelationID) + len(s.Prefix) + len(s.UUID)
}

func readTable(v *visit, file multipart.File, size int64) (*sheet.Table, error) {
	form := newUploadForm(v)
	options := sheet.Options{Key: form.Key, Sheet: form.Sheet, Decimal: form.Menus[1].value(), DateOrder: form.Menus[2].value(), InForm: true}
	for name := range strings.Lines(form.Ignore) {
		if name = strings.TrimSpace(name); name != "" {
			options.Ignore = append(options.Ignore, name)
		}
	}
	signature := make([]byte, 4)
	_, _ = file.ReadAt(signature, 0) // a shorter file is text
	switch string(signature) {
	case "PK\x03\x04":
		return sheet.ReadXLSX(file, size, options)
	case "\xd0\xcf\x11\xe0":
		return nil, refusal{http.StatusUnprocessableEntity, "old_workbook"}
	}
	decoder := encoding.Nop.NewDecoder()
	if chosen, known := encodings[v.field("encoding")]; known {
		decoder = chosen.NewDecoder()
	}
	return sheet.ReadCSV(transform.NewReader(io.NewSectionReader(file, 0, size), unicode.BOMOverride(decoder)), options)
}

// cellProblem has the code "option_NAME" if one of the form's options can mend it.
func cellProblem(err error) *client.Problem {
	problem := &client.Problem{Status: http.StatusUnprocessableEntity, Code: "file", Detail: err.Error()}
	if advice, found := errors.AsType[*sheet.Advice](err); found {
		problem.Code, problem.Detail = "option_"+string(advice.Option), advice.Cause
	} else if cell, found := errors.AsType[*sheet.Refusal](err); found {
		problem.Detail = cell.Reason
	}
	return problem
}

// fileProblem is cellProblem with the place in its message.
func fileProblem(err error) error {
	if _, isOwn := errors.AsType[refusal](err); isOwn {
		return err
	}
	problem := cellProblem(err)
	if cell, found := errors.AsType[*sheet.Refusal](err); found {
		problem.Detail = (&sheet.Refusal{Row: cell.Row, Column: cell.Column, Reason: problem.Detail}).Error()
	}
	return problem
}

// value is empty unless what was chosen is on the menu.
func (m menu) value() string {
	if slices.Contains(m.Values, m.Chosen) {
		return m.Chosen
	}
	return ""
}
