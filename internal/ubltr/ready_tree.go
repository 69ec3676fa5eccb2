package ubltr

import (
	"encoding/xml"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
)

const (
	maxXMLDepth      = 64
	maxXMLAttributes = 100
	byteOrderMark    = "\uFEFF"
	xmlSpace         = " \t\r\n"
)

// element is a part of ready XML, with its place in the source.
type element struct {
	name     xml.Name
	scheme   string
	content  []byte
	children []*element
	// The start tag is source[start:inside], and the content source[inside:end].
	start, inside, end int
}

// all returns the elements at a path such as "cac:Party/cbc:Name", whichever prefixes the source itself uses.
func (e *element) all(path string) (found []*element) {
	step, rest, more := strings.Cut(path, "/")
	prefix, local, _ := strings.Cut(step, ":")
	name := xml.Name{Space: cbcNamespace, Local: local}
	if prefix == "cac" {
		name.Space = cacNamespace
	}
	for _, child := range e.children {
		if child.name == name && more {
			found = append(found, child.all(rest)...)
		} else if child.name == name {
			found = append(found, child)
		}
	}
	return found
}

// text is that of the first element at the path, without the white space around it.
func (e *element) text(path string) string {
	if found := e.all(path); len(found) > 0 {
		return strings.Trim(string(found[0].content), xmlSpace)
	}
	return ""
}

// These close the gaps that encoding/xml leaves in well-formedness.
var (
	declarationPattern = regexp.MustCompile(`^<\?xml\s+version\s*=\s*("1\.0"|'1\.0')(\s+encoding\s*=\s*(?i:"utf-8"|'utf-8'))?` +
		`(\s+standalone\s*=\s*("yes"|'yes'|"no"|'no'))?\s*\?>$`)
	spacedAttributes   = regexp.MustCompile(`^<[^\s"']+(\s+[^\s="']+\s*=\s*("[^"]*"|'[^']*'))*\s*/?>$`)
	surrogateReference = regexp.MustCompile(`&#(x0*(?i:d[89a-f][0-9a-f]{2})|0*(5529[6-9]|55[3-9]\d\d|56\d{3}|57[0-2]\d\d|573[0-3]\d|5734[0-3]));`)
)

type treeBuilder struct {
	source     string
	root       *element
	unclosed   []*element
	namespaces map[string]bool
}

// readTree reads XML without a DTD. The decoder knows no entities but XML's five, and fetches nothing.
func readTree(source string) (*element, *refusal) {
	b := treeBuilder{source: source, namespaces: map[string]bool{"": true, "xmlns": true, "http://www.w3.org/XML/1998/namespace": true}}
	if at := surrogateReference.FindStringIndex(source); at != nil {
		return nil, b.malformed(at[0])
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
			return b.root, nil
		case err != nil:
			return nil, b.malformed(to)
		}
		if bad := b.take(token, from, to); bad != nil {
			return nil, bad
		}
	}
}

// malformed stands in for the decoder's messages, which quote the source.
func (b *treeBuilder) malformed(offset int) *refusal {
	return refuse("", "is not well-formed XML 1.0, or uses an entity other than XML's five, near line %d", 1+strings.Count(b.source[:offset], "\n"))
}

func (b *treeBuilder) take(token xml.Token, from, to int) *refusal {
	last := len(b.unclosed) - 1
	switch t := token.(type) {
	case xml.Directive:
		return refuse("", "must not have a DTD (<!DOCTYPE) or declare entities")
	case xml.ProcInst:
		atStart := from == 0 || b.source[:from] == byteOrderMark
		if strings.EqualFold(t.Target, "xml") && (!atStart || !declarationPattern.MatchString(b.source[from:to])) {
			return refuse("", "may have an XML declaration only at its very start, for version 1.0 and the encoding UTF-8")
		}
	case xml.StartElement:
		return b.open(t, from, to)
	case xml.EndElement:
		b.unclosed[last].end = from
		b.unclosed = b.unclosed[:last]
	case xml.CharData:
		if last >= 0 {
			b.unclosed[last].content = append(b.unclosed[last].content, t...)
		} else if stray := strings.TrimRight(b.source[from:to], xmlSpace); stray != "" && (from > 0 || stray != byteOrderMark) {
			return b.malformed(from)
		}
	}
	return nil
}

func (b *treeBuilder) open(tag xml.StartElement, from, to int) *refusal {
	switch {
	case len(b.unclosed) == maxXMLDepth:
		return refuse("", "is nested deeper than the limit of %d levels", maxXMLDepth)
	case len(tag.Attr) > maxXMLAttributes:
		return refuse("", "has an element with more than the limit of %d attributes", maxXMLAttributes)
	case tag.Name == xml.Name{Space: "http://www.w3.org/2000/09/xmldsig#", Local: "Signature"}:
		return refuse("", "is already signed, and a new number would break the signature; send it without ds:Signature")
	case len(b.unclosed) == 0 && b.root != nil, !b.soundNames(tag), len(tag.Attr) > 1 && !spacedAttributes.MatchString(b.source[from:to]):
		return b.malformed(from)
	}
	e := &element{name: tag.Name, start: from, inside: to}
	for _, attribute := range tag.Attr {
		if attribute.Name == (xml.Name{Local: "schemeID"}) {
			e.scheme = attribute.Value
		}
	}
	if b.root == nil {
		b.root = e
	} else {
		parent := b.unclosed[len(b.unclosed)-1]
		parent.children = append(parent.children, e)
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
