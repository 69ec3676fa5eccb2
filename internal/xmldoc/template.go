package xmldoc

import (
	"bytes"
	"encoding/xml"
	"regexp"
	"slices"
	"strings"
)

// Template is XML with blanks. They are kept beside the text, as offsets, so that no text can pass for one.
type Template struct {
	Bytes  []byte
	blanks []blank
}

type blank struct {
	offset int
	filler Filler
}

// Filler says what goes into a blank.
type Filler byte

// The fillers. Their values are stored.
const (
	Number Filler = iota
	Date
	Time
	// DottedDate is the date written as 25.12.2026.
	DottedDate
	// CompactDate is the date written as 20261225.
	CompactDate
	fillerCount
)

// Leave appends a blank.
func (t *Template) Leave(f Filler) { t.blanks = append(t.blanks, blank{len(t.Bytes), f}) }

// Fill returns the finished XML. The date is written as 2026-12-25, and the time as 14:30:05.
func (t *Template) Fill(number, date, timeOfDay string) []byte {
	parts := strings.Split(date, "-")
	slices.Reverse(parts)
	values := [fillerCount]string{Number: number, Date: date, Time: timeOfDay, DottedDate: strings.Join(parts, "."), CompactDate: strings.ReplaceAll(date, "-", "")}
	filled := bytes.NewBuffer(make([]byte, 0, len(t.Bytes)+len(t.blanks)*len(number)))
	from := 0
	for _, b := range t.blanks {
		filled.Write(t.Bytes[from:b.offset])
		_ = xml.EscapeText(filled, []byte(values[b.filler])) // it writes to memory
		from = b.offset
	}
	filled.Write(t.Bytes[from:])
	return filled.Bytes()
}

// Stamp replaces a node by a blank or, if UUID is set, by that.
type Stamp struct {
	Node
	Filler Filler
	UUID   string
}

// span is the part of the source that a stamp replaces, and what must be written around it.
type span struct {
	Stamp
	from, to      int
	before, after string
}

// Template is the source with the stamps applied. Their nodes differ, and have no elements inside.
func (d *Document) Template(stamps ...Stamp) Template {
	spans := make([]span, len(stamps))
	for i, stamp := range stamps {
		spans[i] = d.spanOf(stamp)
	}
	slices.SortFunc(spans, func(a, b span) int { return a.from - b.from })
	t := Template{Bytes: make([]byte, 0, len(d.source)+128)}
	from := 0
	for _, s := range spans {
		t.Bytes = append(append(t.Bytes, d.source[from:s.from]...), s.before...)
		if s.UUID == "" {
			t.Leave(s.Filler)
		}
		t.Bytes = append(append(t.Bytes, s.UUID...), s.after...)
		from = s.to
	}
	t.Bytes = append(t.Bytes, d.source[from:]...)
	return t
}

var quotedValue = regexp.MustCompile(`"[^"]*"|'[^']*'`)

func (d *Document) spanOf(stamp Stamp) span {
	e := stamp.Element
	tag := d.source[e.start:e.inside]
	switch {
	case stamp.attribute > 0:
		value := quotedValue.FindAllStringIndex(tag, stamp.attribute)[stamp.attribute-1]
		return span{Stamp: stamp, from: e.start + value[0] + 1, to: e.start + value[1] - 1}
	case strings.HasSuffix(tag, "/>"):
		name := tag[1:strings.IndexAny(tag, Space+"/")]
		return span{Stamp: stamp, from: e.inside - len("/>"), to: e.inside, before: ">", after: "</" + name + ">"}
	}
	return span{Stamp: stamp, from: e.inside, to: e.end}
}
