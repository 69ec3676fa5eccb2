package izibiz

import (
	"encoding/xml"
	"strings"
)

// element is XML in either direction. Its methods ignore namespaces, and take the zero value for a missing element.
type element struct {
	XMLName  xml.Name
	Attrs    []xml.Attr `xml:",any,attr"`
	Text     string     `xml:",chardata"`
	Children []element  `xml:",any"`
}

// group leaves out children that are the zero value.
func group(name string, children ...element) element {
	parent := element{XMLName: xml.Name{Local: name}}
	for _, child := range children {
		if child.exists() {
			parent.Children = append(parent.Children, child)
		}
	}
	return parent
}

// field is the zero value if it has no text.
func field(name, text string) element {
	if text == "" {
		return element{}
	}
	return element{XMLName: xml.Name{Local: name}, Text: text}
}

func (e element) with(attribute, value string) element {
	e.Attrs = append(e.Attrs, xml.Attr{Name: xml.Name{Local: attribute}, Value: value})
	return e
}

func (e element) exists() bool { return e.XMLName.Local != "" }

func (e element) all(name string) []element {
	var named []element
	for _, child := range e.Children {
		if child.XMLName.Local == name {
			named = append(named, child)
		}
	}
	return named
}

// at follows a path of first children.
func (e element) at(path ...string) element {
	for _, name := range path {
		named := e.all(name)
		if named == nil {
			return element{}
		}
		e = named[0]
	}
	return e
}

func (e element) text(path ...string) string { return strings.TrimSpace(e.at(path...).Text) }

func (e element) attr(name string) string {
	for _, attribute := range e.Attrs {
		if attribute.Name.Local == name {
			return strings.TrimSpace(attribute.Value)
		}
	}
	return ""
}
