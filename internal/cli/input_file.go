package cli

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/api"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/sheet"
)

// fileOptions are the flags that say how to read a file of documents.
type fileOptions struct {
	sheet.Options
	encoding string
}

func (o *fileOptions) addFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&o.Key, "key", defaultKeyColumn, "the `column` that holds the keys, or the key of an XML file")
	flags.StringVar(&o.Sheet, "sheet", "", "the `name` of a workbook's sheet (default: the one with the column of keys)")
	flags.StringVar(&o.DateOrder, "date-order", "", "the `order` in a date such as 01/02/2026: dmy or mdy (default: detected from the file)")
	flags.StringVar(&o.encoding, "encoding", "", "the `name` of a text file's encoding, such as windows-1254 (default: UTF-8)")
}

func (o *fileOptions) check() (textEncoding encoding.Encoding, err error) {
	if mark, isMark := map[string]string{".": sheet.Point, ",": sheet.Comma}[o.Decimal]; isMark {
		o.Decimal = mark
	}
	switch {
	case !slices.Contains([]string{"", sheet.Point, sheet.Comma}, o.Decimal):
		return nil, wrongCallf("--decimal must be point or comma")
	case !slices.Contains([]string{"", sheet.DayFirst, sheet.MonthFirst}, o.DateOrder):
		return nil, wrongCallf("--date-order must be dmy or mdy")
	case strings.TrimSpace(o.Key) == "":
		return nil, wrongCallf("--key must name a column")
	case o.encoding == "":
		return encoding.Nop, nil
	}
	if textEncoding, err = htmlindex.Get(o.encoding); err != nil {
		return nil, wrongCallf("--encoding %q is unknown; examples are windows-1254, iso-8859-9 and utf-16le", o.encoding)
	}
	return textEncoding, nil
}

// inputFile is a spreadsheet, which has been read, or else JSON text, which is still to be.
type inputFile struct {
	path   string
	table  *sheet.Table
	text   io.Reader
	errOut io.Writer
	done   func()
}

func (a *app) openInput(path string, options fileOptions) (*inputFile, error) {
	textEncoding, err := options.check()
	if err != nil {
		return nil, err
	}
	content, done, err := a.open(path)
	if err != nil {
		return nil, err
	}
	f := &inputFile{path: path, errOut: a.errOut, done: done}
	if err := f.read(content, textEncoding, options.Options); err != nil {
		done()
		if errors.Is(err, sheet.ErrChooseSheet) {
			err = wrongCall{err}
		}
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

func (f *inputFile) read(content io.Reader, textEncoding encoding.Encoding, options sheet.Options) (err error) {
	raw := bufio.NewReader(content)
	switch signature, _ := raw.Peek(4); string(signature) {
	case "PK\x03\x04":
		f.table, err = readWorkbook(content, raw, options)
		return err
	case "\xd0\xcf\x11\xe0":
		return errors.New("this is an old XLS workbook, or one with a password; save it as XLSX without a password, or as CSV")
	}
	if options.Sheet != "" {
		return wrongCallf("--sheet is for an XLSX workbook, and this file is not one")
	}
	text := bufio.NewReader(transform.NewReader(raw, unicode.BOMOverride(textEncoding.NewDecoder())))
	if isXML(text) {
		return f.readXML(text, options.Key)
	}
	if !isJSON(f.path, text) {
		f.table, err = sheet.ReadCSV(text, options)
		return err
	} else if len(options.Ignore) > 0 {
		return wrongCallf("--ignore is for a spreadsheet, and this is JSON")
	}
	f.text = text
	return nil
}

func isXML(text *bufio.Reader) bool {
	start, _ := text.Peek(text.Size()) // a failure to read comes again later
	return bytes.HasPrefix(bytes.TrimSpace(start), []byte("<"))
}

func wrapXML(text io.Reader) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(text, client.MaxBatchBytes))
	if err != nil {
		return nil, err
	}
	if !utf8.Valid(content) {
		return nil, errors.New("the XML is not in UTF-8")
	}
	return json.Marshal(map[string]string{"xml": string(content)})
}

// readXML makes one submission of a file. Its key is the one given, or else the file's name without the extension.
func (f *inputFile) readXML(text io.Reader, key string) error {
	if key == defaultKeyColumn && f.path == "-" {
		return wrongCallf("XML from standard input needs a key; give it with --key")
	} else if key == defaultKeyColumn {
		key = strings.TrimSuffix(filepath.Base(f.path), filepath.Ext(f.path))
	}
	payload, err := wrapXML(text)
	if err != nil {
		return err
	}
	submission, err := json.Marshal(map[string]any{"key": key, "payload": jsontext.Value(payload)})
	f.text = bytes.NewReader(submission)
	return err
}

const defaultKeyColumn = "key"

// maxPipedWorkbook bounds a workbook that is not a file, and so has to be held in memory.
const maxPipedWorkbook = 64 << 20

func readWorkbook(content, buffered io.Reader, options sheet.Options) (*sheet.Table, error) {
	if file, isFile := content.(*os.File); isFile {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return sheet.ReadXLSX(file, info.Size(), options)
		}
	}
	whole, err := io.ReadAll(io.LimitReader(buffered, maxPipedWorkbook+1))
	if err != nil {
		return nil, err
	} else if len(whole) > maxPipedWorkbook {
		return nil, fmt.Errorf("a workbook from a pipe is limited to %d MiB; name its file instead", maxPipedWorkbook>>20)
	}
	return sheet.ReadXLSX(bytes.NewReader(whole), int64(len(whole)), options)
}

// isJSON goes by the name, and for standard input or an unknown name by how the text starts.
func isJSON(path string, text *bufio.Reader) bool {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".json", ".jsonl", ".ndjson":
		return true
	case ".csv", ".tsv":
		return false
	}
	start, _ := text.Peek(text.Size()) // a failure to read comes again later
	start = bytes.TrimSpace(start)
	return len(start) == 0 || start[0] == '{' || start[0] == '[' || bytes.Contains(start, []byte("\n{\""))
}

func (f *inputFile) close() {
	if f.done(); f.table != nil {
		f.table.Close()
	}
}

// err reports whether the documents ended before the file did.
func (f *inputFile) err() error {
	if f.table == nil {
		return nil
	}
	return f.table.Err()
}

// conclude prints what the reader has passed over or assumed, and names the file in its error.
func (f *inputFile) conclude(err error) error {
	for _, note := range f.table.Notes {
		fmt.Fprintf(f.errOut, "%s: %s\n", f.path, printable(note))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", f.path, err)
	}
	return nil
}

// fileLine is a document's place in a file. In a spreadsheet, Line is its row.
type fileLine struct {
	Line   int             `json:"line"`
	Column string          `json:"column,omitempty"`
	Key    string          `json:"key,omitempty"`
	Error  *client.Problem `json:"error"`
	// issuedBefore: it was a repeat of a document that had been issued. repeat: of any document.
	issuedBefore, repeat bool
	// archived is the repeated document, if it is in the archive. Asking for it again would need the archive.
	archived *client.Document
}

func (l *fileLine) refuse(err error) {
	if refusal, ok := errors.AsType[*sheet.Refusal](err); ok {
		l.Line, l.Column, l.Error = refusal.Row, refusal.Column, api.Problem(fault.Invalid, refusal.Reason)
	} else {
		l.Error = api.Problem(fault.CodeOf(err), err.Error())
	}
}

func (f *inputFile) place(line int) string {
	if f.table != nil {
		return fmt.Sprint("row ", line)
	}
	return fmt.Sprint("line ", line)
}

// itemNoun is what a summary counts. A spreadsheet's document may have several rows.
func (f *inputFile) itemNoun() string {
	if f.table != nil {
		return "document"
	}
	return "line"
}

func (f *inputFile) complain(line fileLine, what string) {
	place := f.place(line.Line)
	if line.Column != "" {
		place += ", column " + line.Column
	}
	if line.Key != "" {
		what = fmt.Sprintf("key %.200q: %s", line.Key, what)
	}
	fmt.Fprintf(f.errOut, "%s: %s\n", f.path, printable(place+": "+what))
}
