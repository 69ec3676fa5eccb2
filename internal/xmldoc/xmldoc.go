// Package xmldoc reads a producer's XML, and puts a number and a date into it without changing any other byte.
package xmldoc

import (
	"encoding/xml"
	"regexp"
	"strings"
)

// Space is XML's white space.
const Space = " \t\r\n"

// Document is well-formed XML.
type Document struct {
	Root   *Element
	source string
}

// Element knows its place in the source.
type Element struct {
	Name     xml.Name
	Attrs    []xml.Attr
	Children []*Element

	content []byte
	// The start tag is source[start:inside], and the content source[inside:end].
	start, inside, end int
}

// RawText is the element's own text, with the white space around it.
func (e *Element) RawText() string { return string(e.content) }

// Text is the element's own text, without the white space around it.
func (e *Element) Text() string { return strings.Trim(string(e.content), Space) }

// Attr is the value of an attribute without a namespace, or empty.
func (e *Element) Attr(name string) string {
	for _, attribute := range e.Attrs {
		if attribute.Name == (xml.Name{Local: name}) {
			return attribute.Value
		}
	}
	return ""
}

// Node is the content of an element, or the value of one of its attributes.
type Node struct {
	Element *Element
	// attribute counts from 1, and is 0 for the content.
	attribute int
}

// Text is the node's, without the white space around it.
func (n Node) Text() string {
	if n.attribute == 0 {
		return n.Element.Text()
	}
	return strings.Trim(n.Element.Attrs[n.attribute-1].Value, Space)
}

// HasElements reports whether there are elements inside the node.
func (n Node) HasElements() bool { return n.attribute == 0 && len(n.Element.Children) > 0 }

var pathPattern = regexp.MustCompile(`^(/[\pL_][\pL\pN._-]*)+(/@[\pL_][\pL\pN._-]*)?$`)

// ValidPath reports whether a path is local names from the root, the last perhaps an @attribute: /Invoice/ID.
func ValidPath(path string) bool { return pathPattern.MatchString(path) }

// Find returns the nodes at such a path, whatever their namespaces.
func (d *Document) Find(path string) []Node {
	top := Element{Children: []*Element{d.Root}}
	return top.find(strings.TrimPrefix(path, "/"))
}

// Texts are those of the nodes at a path, without the empty ones.
func (d *Document) Texts(path string) (texts []string) {
	for _, node := range d.Find(path) {
		if text := node.Text(); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

func (e *Element) find(path string) (found []Node) {
	if name, isAttribute := strings.CutPrefix(path, "@"); isAttribute {
		for i, attribute := range e.Attrs {
			if attribute.Name.Local == name && attribute.Name.Space != "xmlns" {
				found = append(found, Node{e, i + 1})
			}
		}
		return found
	}
	step, rest, more := strings.Cut(path, "/")
	for _, child := range e.Children {
		if child.Name.Local == step && more {
			found = append(found, child.find(rest)...)
		} else if child.Name.Local == step {
			found = append(found, Node{Element: child})
		}
	}
	return found
}
