package sheet

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"
)

// EncodingHint tells how to read a file that is not UTF-8.
const EncodingHint = "name the file's encoding, as in --encoding windows-1254"

const sampleBytes = 64 << 10

var (
	separatorLine = regexp.MustCompile(`^"?(?i:sep)=([,;\t|])"?[,;\t]*\r?\n`)
	// textFormula is how exports keep a spreadsheet from dropping leading zeros.
	textFormula = regexp.MustCompile(`^="([^"]*)"$`)
)

// ReadCSV reads UTF-8 text with commas, semicolons, tabs or bars between its cells.
func ReadCSV(text io.Reader, options Options) (*Table, error) {
	t, err := newTable(options)
	if err != nil {
		return nil, err
	}
	buffered := bufio.NewReaderSize(text, sampleBytes)
	sample, _ := buffered.Peek(sampleBytes) // a failure to read comes again below
	if !bytes.Contains(sample, []byte("\r\n")) && bytes.Count(sample, []byte("\r")) > bytes.Count(sample, []byte("\n")) {
		buffered = bufio.NewReaderSize(macLineEnds{buffered}, sampleBytes)
		sample, _ = buffered.Peek(sampleBytes)
	}
	if match := separatorLine.FindSubmatch(sample); match != nil {
		t.separator = rune(match[1][0])
		_, _ = buffered.Discard(len(match[0]))
	} else {
		t.separator = findSeparator(sample, options.Key)
	}
	return t.finish(readRecords(buffered, t.separator, t.add))
}

// macLineEnds reads the carriage returns of Excel's "CSV (Macintosh)" as line feeds.
type macLineEnds struct{ io.Reader }

func (m macLineEnds) Read(buffer []byte) (int, error) {
	n, err := m.Reader.Read(buffer)
	copy(buffer, bytes.ReplaceAll(buffer[:n], []byte("\r"), []byte("\n")))
	return n, err
}

// findSeparator goes by the header alone, since the rows below may have more decimal commas than separators.
// Without a header, the most frequent one gives the best message.
func findSeparator(sample []byte, key string) rune {
	best, bestScore := ',', 0
	for _, separator := range ",;\t|" {
		score := bytes.Count(sample, []byte{byte(separator)}) //nolint:gosec // all four are ASCII
		_ = readRecords(bytes.NewReader(sample), separator, func(r row) error {
			if columnOf(r, key) < 0 {
				return nil
			}
			score = sampleBytes + r.filled()
			return io.EOF
		})
		if score > bestScore {
			best, bestScore = separator, score
		}
	}
	return best
}

func newRecordReader(text io.Reader, separator rune) *csv.Reader {
	reader := csv.NewReader(text)
	// The reader would trim tabs too, and with them empty cells.
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = separator, -1, separator != '\t'
	return reader
}

func readRecords(text io.Reader, separator rune, take func(row) error) error {
	source := &recorder{Reader: text, separator: []byte(string(separator))}
	reader := newRecordReader(source, separator)
	for number := 0; ; {
		start := reader.InputOffset()
		fields, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		raw := source.take(int(reader.InputOffset() - start))
		// The reader passes over empty lines, which a spreadsheet counts.
		number += 1 + bytes.Count(raw[:len(raw)-len(bytes.TrimLeft(raw, "\r\n"))], []byte("\n"))
		if errors.Is(err, csv.ErrBareQuote) {
			fields, err = readBareQuotes(raw, separator)
		}
		switch {
		case errors.Is(err, errRecordTooLong):
			return fmt.Errorf("%w; is a closing quote missing?", errLongRow(number))
		case errors.Is(err, errTooManySeparators):
			return fmt.Errorf("row %d has over %d separators, which is the limit; is a closing quote missing?", number, maxSeparators)
		case !utf8.Valid(raw) || bytes.IndexByte(raw, 0) >= 0:
			advice := advise(EncodingOption, "the text is not UTF-8", "; %s", EncodingHint)
			return &Refusal{Row: number, Reason: advice.Error(), cause: advice}
		case errors.Is(err, csv.ErrQuote):
			return &Refusal{Row: number, Reason: `a quote opens a cell and does not close it; inside quotes, write a quote as ""`}
		case err != nil:
			return err
		}
		if err := take(row{number, textCells(fields)}); err != nil {
			return err
		}
	}
}

// readBareQuotes reads one record with a cell such as 24" monitor. Reading a whole file so leniently would let
// one stray quote swallow the rows after it.
func readBareQuotes(record []byte, separator rune) ([]string, error) {
	reader := newRecordReader(io.MultiReader(bytes.NewReader(record), strings.NewReader("\n")), separator)
	reader.LazyQuotes = true
	fields, err := reader.Read()
	if err == nil && strings.HasSuffix(fields[len(fields)-1], "\n") {
		err = csv.ErrQuote
	}
	return fields, err
}

func textCells(fields []string) []cell {
	cells := make([]cell, len(fields))
	for i, field := range fields {
		if strings.HasPrefix(field, "=") {
			field = textFormula.ReplaceAllString(field, "$1")
		}
		cells[i] = newText(field)
	}
	return cells
}

// maxSeparators counts those inside quotes too. A cell takes about a hundred bytes, even if it is empty.
const maxSeparators = 250_000

var (
	errRecordTooLong     = errors.New("record too long")
	errTooManySeparators = errors.New("too many separators")
)

// recorder keeps the bytes of the record that is being read, and bounds them.
type recorder struct {
	io.Reader
	separator  []byte
	unread     bytes.Buffer
	separators int
}

func (r *recorder) Read(buffer []byte) (int, error) {
	switch {
	case r.unread.Len() > maxRowBytes:
		return 0, errRecordTooLong
	case r.separators > maxSeparators:
		return 0, errTooManySeparators
	}
	n, err := r.Reader.Read(buffer)
	r.unread.Write(buffer[:n])
	r.separators += bytes.Count(buffer[:n], r.separator)
	return n, err
}

// take returns a record's bytes, and forgets them.
func (r *recorder) take(length int) []byte {
	record := r.unread.Next(length)
	r.separators -= bytes.Count(record, r.separator)
	return record
}
