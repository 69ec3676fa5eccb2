package xmldoc

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

const (
	maxDepth      = 64
	maxAttributes = 100
	byteOrderMark = "\uFEFF"
)

// These close the gaps that encoding/xml leaves in well-formedness.
var (
	declarationPattern = regexp.MustCompile(`^<\?xml\s+version\s*=\s*("1\.0"|'1\.0')(\s+encoding\s*=\s*(?i:"utf-8"|'utf-8'))?` +
		`(\s+standalone\s*=\s*("yes"|'yes'|"no"|'no'))?\s*\?>$`)
	spacedAttributes   = regexp.MustCompile(`^<[^\s"']+(\s+[^\s="']+\s*=\s*("[^"]*"|'[^']*'))*\s*/?>$`)
	surrogateReference = regexp.MustCompile(`&#(x0*(?i:d[89a-f][0-9a-f]{2})|0*(5529[6-9]|55[3-9]\d\d|56\d{3}|57[0-2]\d\d|573[0-3]\d|5734[0-3]));`)
)

type treeBuilder struct {
	source     string
	root       *Element
	unclosed   []*Element
	namespaces map[string]bool
}

// Read takes unsigned XML without a DTD. It knows no entities but XML's five, and fetches nothing. An error continues a
// sentence about the XML, and quotes none of it.
func Read(source string) (*Document, error) {
	b := treeBuilder{source: source, namespaces: map[string]bool{"": true, "xmlns": true, "http://www.w3.org/XML/1998/namespace": true}}
	if at := surrogateReference.FindStringIndex(source); at != nil {
		return nil, b.malformed(at[0])
	}
	if at := strings.IndexFunc(source, isForbidden); at >= 0 {
		return nil, b.malformed(at)
	}
	decoder := xml.NewDecoder(strings.NewReader(source))
	// take refuses other encodings, with a better message than the decoder's.
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	for {
		from := int(decoder.InputOffset())
		token, err := decoder.Token()
		to := int(decoder.InputOffset())
		switch {
		case errors.Is(err, io.EOF) && b.root != nil:
			return &Document{Root: b.root, source: source}, nil
		case err != nil:
			return nil, b.malformed(to)
		}
		if err := b.take(token, from, to); err != nil {
			return nil, err
		}
	}
}

func isForbidden(c rune) bool {
	return c < ' ' && c != '\t' && c != '\n' && c != '\r' || c == 0xFFFE || c == 0xFFFF
}

// malformed stands in for the decoder's messages, which quote the source.
func (b *treeBuilder) malformed(offset int) error {
	return fmt.Errorf("is not well-formed XML 1.0, or uses an entity other than XML's five, near line %d", 1+strings.Count(b.source[:offset], "\n"))
}

func (b *treeBuilder) take(token xml.Token, from, to int) error {
	last := len(b.unclosed) - 1
	switch t := token.(type) {
	case xml.Directive:
		return errors.New("must not have a DTD (<!DOCTYPE) or declare entities")
	case xml.ProcInst:
		atStart := from == 0 || b.source[:from] == byteOrderMark
		if strings.EqualFold(t.Target, "xml") && (!atStart || !declarationPattern.MatchString(b.source[from:to])) {
			return errors.New("may have an XML declaration only at its very start, for version 1.0 and the encoding UTF-8")
		}
	case xml.StartElement:
		return b.open(t, from, to)
	case xml.EndElement:
		b.unclosed[last].end = from
		b.unclosed = b.unclosed[:last]
	case xml.CharData:
		if last >= 0 {
			b.unclosed[last].content = append(b.unclosed[last].content, t...)
		} else if stray := strings.TrimRight(b.source[from:to], Space); stray != "" && (from > 0 || stray != byteOrderMark) {
			return b.malformed(from)
		}
	}
	return nil
}

func (b *treeBuilder) open(tag xml.StartElement, from, to int) error {
	switch {
	case len(b.unclosed) == maxDepth:
		return fmt.Errorf("is nested deeper than the limit of %d levels", maxDepth)
	case len(tag.Attr) > maxAttributes:
		return fmt.Errorf("has an element with more than the limit of %d attributes", maxAttributes)
	case tag.Name == xml.Name{Space: "http://www.w3.org/2000/09/xmldsig#", Local: "Signature"}:
		return errors.New("is already signed, and a new number would break the signature; send it without ds:Signature")
	case len(b.unclosed) == 0 && b.root != nil, !b.soundNames(tag), len(tag.Attr) > 1 && !spacedAttributes.MatchString(b.source[from:to]):
		return b.malformed(from)
	}
	e := &Element{Name: tag.Name, Attrs: tag.Attr, start: from, inside: to}
	if b.root == nil {
		b.root = e
	} else {
		parent := b.unclosed[len(b.unclosed)-1]
		parent.Children = append(parent.Children, e)
	}
	b.unclosed = append(b.unclosed, e)
	return nil
}

// soundNames finds repeated attributes, and undeclared prefixes, which the decoder passes off as namespaces.
func (b *treeBuilder) soundNames(tag xml.StartElement) bool {
	for _, attribute := range tag.Attr {
		if attribute.Name.Space == "xmlns" || attribute.Name == (xml.Name{Local: "xmlns"}) {
			b.namespaces[attribute.Value] = true
		}
	}
	for i, attribute := range tag.Attr {
		if !b.namespaces[attribute.Name.Space] || slices.ContainsFunc(tag.Attr[:i], func(a xml.Attr) bool { return a.Name == attribute.Name }) {
			return false
		}
	}
	return b.namespaces[tag.Name.Space]
}
