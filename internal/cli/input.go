package cli

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/gapless/gapless/client"
	"github.com/gapless/gapless/internal/fault"
	"github.com/gapless/gapless/internal/sheet"
	"github.com/gapless/gapless/internal/strictjson"
)

// open opens a file, or standard input for "-".
func (a *app) open(path string) (content io.Reader, done func(), err error) {
	if path == "-" {
		return a.in, func() {}, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, wrongCall{err}
	}
	if info, err := file.Stat(); err == nil && info.IsDir() {
		return nil, nil, errors.Join(wrongCallf("%s is a folder, not a file", path), file.Close())
	}
	return file, func() { _ = file.Close() }, nil
}

func (a *app) readAll(path string) ([]byte, error) {
	content, done, err := a.open(path)
	if err != nil {
		return nil, err
	}
	defer done()
	return io.ReadAll(content)
}

// openText is open for UTF-8, or for what a byte order mark announces.
func (a *app) openText(path string) (text io.Reader, done func(), err error) {
	content, done, err := a.open(path)
	return transform.NewReader(content, unicode.BOMOverride(transform.Nop)), done, err
}

// maxItemBytes leaves a batch room for the item and its envelope.
const maxItemBytes = client.MaxBatchBytes - 64<<10

var errItemTooLarge = fault.New(fault.TooLarge, "the submission is larger than 32 MiB, the limit for a whole batch")

// jsonValue is one value of a file, or why there is none.
type jsonValue struct {
	line int
	text []byte
	err  error
}

func newValue(line int, text []byte) jsonValue {
	switch {
	case len(text) > maxItemBytes:
		return jsonValue{line: line, err: errItemTooLarge}
	case !utf8.Valid(text):
		return jsonValue{line: line, err: fault.New(fault.Unreadable, "the text is not UTF-8; %s", sheet.EncodingHint)}
	}
	return jsonValue{line: line, text: text}
}

// readJSON streams JSON Lines, a JSON array, or objects that each span lines, as jq prints them.
func readJSON(in io.Reader) iter.Seq[jsonValue] {
	buffered := bufio.NewReaderSize(in, 64<<10)
	start, _ := buffered.Peek(buffered.Size()) // a failure to read comes again below
	firstLine, _, _ := bytes.Cut(bytes.TrimSpace(start), []byte("\n"))
	if array := bytes.HasPrefix(firstLine, []byte("[")); array || string(bytes.TrimSpace(firstLine)) == "{" {
		return func(yield func(jsonValue) bool) { readValues(buffered, array, yield) }
	}
	return func(yield func(jsonValue) bool) { readLines(buffered, yield) }
}

func readLines(in *bufio.Reader, yield func(jsonValue) bool) {
	for number := 1; ; number++ {
		var text []byte
		err := bufio.ErrBufferFull
		for errors.Is(err, bufio.ErrBufferFull) {
			var part []byte
			// The rest of a line that is too long is passed over, not kept.
			if part, err = in.ReadSlice('\n'); len(text) <= maxItemBytes {
				text = append(text, part...)
			}
		}
		if err != nil && !errors.Is(err, io.EOF) {
			yield(jsonValue{line: number, err: fmt.Errorf("the file cannot be read from here on: %w", err)})
			return
		}
		if text = bytes.TrimSpace(text); len(text) > 0 && !yield(newValue(number, text)) || err != nil {
			return
		}
	}
}

// readValues cannot go on after broken JSON, since nothing tells where the next value starts.
func readValues(in io.Reader, array bool, yield func(jsonValue) bool) {
	source := &valueSource{Reader: in}
	decoder := jsontext.NewDecoder(source, strictjson.Tolerant)
	// lineBefore is the line at which some text starts that ends with what has been read.
	lineBefore := func(texts ...[]byte) int {
		line := source.lineEnds + 1
		for _, text := range texts {
			line -= bytes.Count(text, []byte("\n"))
		}
		return line
	}
	var err error
	for err == nil {
		source.start = decoder.InputOffset()
		if kind := decoder.PeekKind(); array && (kind == '[' && decoder.StackDepth() == 0 || kind == ']') {
			_, err = decoder.ReadToken()
			continue
		}
		var value jsontext.Value
		value, err = decoder.ReadValue()
		if err == nil && !yield(newValue(lineBefore(value, decoder.UnreadBuffer()), value)) {
			return
		}
	}
	const advice = "so nothing after it can be read; fix it and run again, or use JSON Lines, where a bad line does not stop the others"
	rest := decoder.UnreadBuffer()
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		rest = rest[min(max(0, syntax.ByteOffset-decoder.InputOffset()), int64(len(rest))):]
	}
	switch {
	case errors.Is(err, errItemTooLarge):
		yield(jsonValue{line: lineBefore(bytes.TrimLeft(decoder.UnreadBuffer(), ", \t\r\n")), err: fault.New(fault.TooLarge, "%v, "+advice, errItemTooLarge)})
	case !errors.Is(err, io.EOF):
		yield(jsonValue{line: lineBefore(rest), err: fault.New(fault.Unreadable, "not valid JSON, "+advice)})
	}
}

// valueSource counts lines, and fails rather than let a decoder hold a value that is too large.
type valueSource struct {
	io.Reader
	// start is the offset of the value that is being read.
	start, read int64
	lineEnds    int
}

func (s *valueSource) Read(buffer []byte) (int, error) {
	if s.read-s.start > maxItemBytes {
		return 0, errItemTooLarge
	}
	// Reading little ahead keeps lineBefore cheap.
	const readAhead = 16 << 10
	n, err := s.Reader.Read(buffer[:min(len(buffer), readAhead)])
	s.lineEnds += bytes.Count(buffer[:n], []byte("\n"))
	s.read += int64(n)
	return n, err
}
