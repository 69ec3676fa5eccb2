package sheet

import (
	"archive/zip"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
)

// What a workbook may unpack to. An element is a row, a shared text, or a whole small part such as the styles.
const (
	maxUnpackedBytes = 512 << 20
	maxElementBytes  = 8 << 20
	maxDepth         = 32
)

var errTooLarge = fmt.Errorf("the workbook unpacks to more than the limits of %d MiB, or %d MiB in one piece; save the sheet as CSV",
	maxUnpackedBytes>>20, maxElementBytes>>20)

// archive reads a workbook's XML. The library excelize does not serve here: its streaming reader tells neither
// a cell's type nor its format, and takes damaged XML for the end of the sheet.
type archive struct {
	parts    map[string]*zip.File
	unpacked int
}

func openArchive(file io.ReaderAt, size int64) (*archive, error) {
	reader, err := zip.NewReader(file, size)
	if err != nil {
		return nil, damaged(err)
	}
	a := &archive{parts: map[string]*zip.File{}}
	for _, part := range reader.File {
		a.parts[partName(part.Name)] = part
	}
	return a, nil
}

func partName(name string) string {
	return strings.ToLower(path.Clean("/" + strings.ReplaceAll(name, `\`, "/")))
}

func damaged(err error) error {
	if err == nil || errors.Is(err, errTooLarge) {
		return err
	}
	return fmt.Errorf("this is not an XLSX workbook, or it is damaged (%w); save it again as XLSX or CSV", err)
}

// meter counts what is unpacked, whatever sizes the archive claims.
type meter struct {
	io.Reader
	archive *archive
	element int
}

func (m *meter) Read(buffer []byte) (int, error) {
	if m.archive.unpacked > maxUnpackedBytes || m.element > maxElementBytes {
		return 0, errTooLarge
	}
	n, err := m.Reader.Read(buffer)
	m.archive.unpacked, m.element = m.archive.unpacked+n, m.element+n
	return n, err
}

// element is one that a walk has reached.
type element struct {
	xml.StartElement
	decoder *xml.Decoder
}

func (e element) decode(into any) error {
	return damaged(e.decoder.DecodeElement(into, &e.StartElement))
}

// visitors take the elements of a part by name. Each must decode its element.
type visitors map[string]func(element) error

// walk reads a part to its end, where its checksum is tested.
func (a *archive) walk(name string, visit visitors) error {
	part := a.parts[partName(name)]
	if part == nil {
		return damaged(fmt.Errorf("it lacks %.80q", name))
	}
	content, err := part.Open()
	if err != nil {
		return damaged(err)
	}
	defer content.Close()
	source := &meter{Reader: content, archive: a}
	decoder := xml.NewDecoder(source)
	for depth := 0; depth < maxDepth; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return damaged(err)
		}
		switch token := token.(type) {
		case xml.EndElement:
			depth--
		case xml.StartElement:
			if take := visit[token.Name.Local]; take == nil {
				depth++
			} else if err := take(element{token, decoder}); err != nil {
				return err
			} else {
				source.element = 0
			}
		}
	}
	return damaged(errors.New("its XML is nested too deeply"))
}

// decode reads a small part whole.
func (a *archive) decode(name, root string, into any) error {
	return a.walk(name, visitors{root: func(e element) error { return e.decode(into) }})
}

type relationship struct {
	ID     string `xml:"Id,attr"`
	Type   string `xml:"Type,attr"`
	Target string `xml:"Target,attr"`
}

// relationships lists the parts that a part refers to, each with its full name and the last word of its type.
func (a *archive) relationships(owner string) ([]relationship, error) {
	var list struct {
		Items []relationship `xml:"Relationship"`
	}
	folder, name := path.Split(owner)
	err := a.decode(folder+"_rels/"+name+".rels", "Relationships", &list)
	for i, item := range list.Items {
		if list.Items[i].Type = path.Base(item.Type); !path.IsAbs(item.Target) {
			list.Items[i].Target = path.Join(folder, item.Target)
		}
	}
	return list.Items, err
}
