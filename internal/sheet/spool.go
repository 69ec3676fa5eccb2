package sheet

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"strings"
)

const (
	maxRowBytes   = 4 << 20
	maxTableBytes = 1 << 30
)

// row has the number that a spreadsheet shows beside it.
type row struct {
	number int
	cells  []cell
}

func (r row) at(column int) cell {
	if column < len(r.cells) {
		return r.cells[column]
	}
	return cell{kind: textCell}
}

func (r row) filled() (count int) {
	for _, c := range r.cells {
		if !c.blank() {
			count++
		}
	}
	return count
}

// spool keeps rows in a temporary file. So they take no memory, can be read in any order, and stay the same
// if someone saves the spreadsheet meanwhile.
type spool struct {
	file   *os.File
	writer *bufio.Writer
	spans  []span
	size   int64
	// err is the first failure to read a row back.
	err error
}

type span struct {
	offset         int64
	number, length int
}

func newSpool() (*spool, error) {
	file, err := os.CreateTemp("", "gapless-rows-")
	if err != nil {
		return nil, fmt.Errorf("set TMPDIR to a folder that can be written: %w", err)
	}
	// Where an open file can be removed, not even a killed process leaves the rows behind.
	_ = os.Remove(file.Name())
	return &spool{file: file, writer: bufio.NewWriter(file)}, nil
}

func (s *spool) close() {
	_ = s.file.Close()
	_ = os.Remove(s.file.Name())
}

// add writes each cell as its kind, its text and a zero byte, which no text has. A number's currency follows a space.
func (s *spool) add(r row) error {
	length := 0
	for _, c := range r.cells {
		length += len(packedText(c)) + 2
	}
	if length > maxRowBytes {
		return errLongRow(r.number)
	} else if s.size+int64(length) > maxTableBytes {
		return fmt.Errorf("the cells hold more than the limit of %d MiB; split the file", maxTableBytes>>20)
	}
	for _, c := range r.cells {
		// The writer keeps its first error for Flush.
		_ = s.writer.WriteByte(byte(c.kind))
		_, _ = s.writer.WriteString(packedText(c))
		_ = s.writer.WriteByte(0)
	}
	s.spans, s.size = append(s.spans, span{s.size, r.number, length}), s.size+int64(length)
	return nil
}

func packedText(c cell) string {
	if c.currency == "" {
		return c.text
	}
	return c.text + " " + c.currency
}

func errLongRow(number int) error {
	return fmt.Errorf("row %d is longer than the limit of %d MiB", number, maxRowBytes>>20)
}

func (s *spool) read(at span) row {
	r, data := row{number: at.number}, make([]byte, at.length)
	if _, err := s.file.ReadAt(data, at.offset); err != nil {
		s.err = cmp.Or(s.err, err)
		return r
	}
	packed := string(data[:len(data)-1])
	r.cells = make([]cell, 0, strings.Count(packed, "\x00")+1)
	for part := range strings.SplitSeq(packed, "\x00") {
		c := cell{kind: cellKind(part[0]), text: part[1:]}
		if c.kind == numberCell {
			c.text, c.currency, _ = strings.Cut(c.text, " ")
		}
		r.cells = append(r.cells, c)
	}
	return r
}
