package xmldoc

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"errors"
	"io"
	"sync"
)

// The stored form is a version byte and a DEFLATE stream of these, each text after its length as a uvarint:
//
//	the format's own texts, which the version decides
//	for each blank, the XML before it as a text, and its filler as a byte
//	the rest of the XML as a text, and endOfXML
//
// It is kept for ever. A change takes a new version, and the earlier ones must still be read.
const endOfXML = 0xFF

var errDamaged = errors.New("the stored XML document is damaged")

// ErrVersion is for a stored form whose version a format does not know.
var ErrVersion = errors.New("the stored XML document is of a version that this release cannot read")

// A compressor's tables take far longer to allocate than an invoice takes to write.
var compressors sync.Pool

// Marshal returns the stored form. Another Go release may compress differently, so compare what Fill returns.
func (t *Template) Marshal(version byte, texts ...string) (_ []byte, err error) {
	plain := make([]byte, 0, len(t.Bytes)+512)
	for _, text := range texts {
		plain = appendText(plain, text)
	}
	from := 0
	for _, b := range t.blanks {
		plain = append(appendText(plain, t.Bytes[from:b.offset]), byte(b.filler))
		from = b.offset
	}
	plain = append(appendText(plain, t.Bytes[from:]), endOfXML)

	stored := bytes.NewBuffer([]byte{version})
	compressor, reused := compressors.Get().(*flate.Writer)
	if reused {
		compressor.Reset(stored)
	} else if compressor, err = flate.NewWriter(stored, flate.BestSpeed); err != nil {
		return nil, err
	}
	defer compressors.Put(compressor)
	_, err = compressor.Write(plain)
	err = errors.Join(err, compressor.Close())
	return stored.Bytes(), err
}

func appendText[T string | []byte](to []byte, text T) []byte {
	return append(binary.AppendUvarint(to, uint64(len(text))), text...)
}

// Stored reads the stored form. Past the end it gives zero values, and Template then fails.
type Stored struct {
	Version byte
	rest    []byte
	overrun bool
}

// Open decompresses it.
func Open(stored []byte) (*Stored, error) {
	if len(stored) == 0 {
		return nil, errDamaged
	}
	plain, err := io.ReadAll(flate.NewReader(bytes.NewReader(stored[1:])))
	if err != nil {
		return nil, errDamaged
	}
	return &Stored{Version: stored[0], rest: plain}, nil
}

// Byte reads the next one.
func (s *Stored) Byte() byte {
	if len(s.rest) == 0 {
		s.overrun = true
		return 0
	}
	next := s.rest[0]
	s.rest = s.rest[1:]
	return next
}

// Text reads the next one.
func (s *Stored) Text() []byte {
	length, width := binary.Uvarint(s.rest)
	if width <= 0 || length > uint64(len(s.rest[width:])) {
		s.overrun = true
		return nil
	}
	rest := s.rest[width:]
	s.rest = rest[length:]
	return rest[:length]
}

// Template reads all that is left.
func (s *Stored) Template() (Template, error) {
	t := Template{Bytes: make([]byte, 0, len(s.rest))}
	for {
		t.Bytes = append(t.Bytes, s.Text()...)
		next := Filler(s.Byte())
		switch {
		case s.overrun:
			return Template{}, errDamaged
		case next < fillerCount:
			t.Leave(next)
		case next == endOfXML && len(s.rest) == 0:
			return t, nil
		default:
			return Template{}, errDamaged
		}
	}
}
