package ubltr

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
//	the texts of storedTexts
//	a byte that is 1 if the texts of the totals follow, else 0
//	for each blank, the XML before it as a text, and its filler as a byte
//	the rest of the XML as a text, and endOfXML
//
// It is kept for ever. A change takes a new version, and this one must still be read.
const (
	storedVersion = 1
	endOfXML      = 0xFF
)

var errDamaged = errors.New("the stored UBL-TR document is damaged")

// A compressor's tables take far longer to allocate than an invoice takes to write.
var compressors sync.Pool

func (f *Frozen) storedTexts() []*string {
	return []*string{(*string)(&f.Kind), &f.SenderTaxID, &f.RecipientTaxID, &f.Alias, &f.Profile, &f.Type, &f.Currency, &f.ExchangeRate, &f.BuyerName}
}

func (t *Totals) storedTexts() []*string {
	return []*string{&t.Net, &t.VAT, &t.Withholding, &t.Payable}
}

// MarshalBinary returns the stored form. Another Go release may compress differently, so compare what Fill returns.
func (f *Frozen) MarshalBinary() ([]byte, error) {
	plain := appendTexts(make([]byte, 0, len(f.xml.bytes)+512), f.storedTexts())
	if f.Totals == nil {
		plain = append(plain, 0)
	} else {
		plain = appendTexts(append(plain, 1), f.Totals.storedTexts())
	}
	from := 0
	for _, b := range f.xml.blanks {
		plain = append(appendText(plain, f.xml.bytes[from:b.offset]), byte(b.filler))
		from = b.offset
	}
	return compress(append(appendText(plain, f.xml.bytes[from:]), endOfXML))
}

func appendText[T string | []byte](to []byte, text T) []byte {
	return append(binary.AppendUvarint(to, uint64(len(text))), text...)
}

func appendTexts(to []byte, texts []*string) []byte {
	for _, text := range texts {
		to = appendText(to, *text)
	}
	return to
}

func compress(plain []byte) (_ []byte, err error) {
	stored := bytes.NewBuffer([]byte{storedVersion})
	compressor, reused := compressors.Get().(*flate.Writer)
	if reused {
		compressor.Reset(stored)
	} else if compressor, err = flate.NewWriter(stored, flate.BestSpeed); err != nil {
		return nil, err
	}
	defer compressors.Put(compressor)
	_, err = compressor.Write(plain)
	if err = errors.Join(err, compressor.Close()); err != nil {
		return nil, err
	}
	return stored.Bytes(), nil
}

// UnmarshalBinary reads what MarshalBinary wrote, in this or any earlier release.
func (f *Frozen) UnmarshalBinary(stored []byte) error {
	if len(stored) == 0 {
		return errDamaged
	}
	if stored[0] != storedVersion {
		return errors.New("the stored UBL-TR document is of a version that this release cannot read")
	}
	plain, err := io.ReadAll(flate.NewReader(bytes.NewReader(stored[1:])))
	if err != nil {
		return errDamaged
	}
	var loaded Frozen
	c := cursor{rest: plain}
	c.texts(loaded.storedTexts())
	if c.mark() == 1 {
		loaded.Totals = new(Totals)
		c.texts(loaded.Totals.storedTexts())
	}
	loaded.xml.bytes = make([]byte, 0, len(c.rest))
	for {
		loaded.xml.bytes = append(loaded.xml.bytes, c.text()...)
		next := filler(c.mark())
		switch {
		case c.overrun:
			return errDamaged
		case next < fillerCount:
			loaded.xml.leave(next)
		case next == endOfXML && len(c.rest) == 0:
			*f = loaded
			return nil
		default:
			return errDamaged
		}
	}
}

// cursor reads the stored form. Past the end it gives zero values and sets overrun.
type cursor struct {
	rest    []byte
	overrun bool
}

func (c *cursor) mark() byte {
	if len(c.rest) == 0 {
		c.overrun = true
		return 0
	}
	mark := c.rest[0]
	c.rest = c.rest[1:]
	return mark
}

func (c *cursor) text() []byte {
	length, width := binary.Uvarint(c.rest)
	if width <= 0 || length > uint64(len(c.rest[width:])) {
		c.overrun = true
		return nil
	}
	rest := c.rest[width:]
	c.rest = rest[length:]
	return rest[:length]
}

func (c *cursor) texts(into []*string) {
	for _, text := range into {
		*text = string(c.text())
	}
}
