package schematron

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/beevik/etree"
	"golang.org/x/net/html/charset"
)

const (
	isoNamespace = "http://purl.oclc.org/dsdl/schematron"
	// maxNesting ends a cycle of includes, or of rules that extend each other.
	maxNesting = 16
)

// load reads a file, or with #id one element of it, and puts what it includes in place.
func load(folder fs.FS, reference string, depth int) (*etree.Element, error) {
	name, id, _ := strings.Cut(reference, "#")
	if depth > maxNesting {
		return nil, fmt.Errorf("%s includes itself", name)
	}
	content, err := fs.ReadFile(folder, name)
	if err != nil {
		return nil, err
	}
	file := etree.NewDocument()
	file.ReadSettings.CharsetReader = charset.NewReaderLabel
	if err := file.ReadFromBytes(content); err != nil || file.Root() == nil {
		return nil, errors.Join(fmt.Errorf("%s is not XML", name), err)
	}
	if err := checkNamespaces(file.Root()); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	found := file.Root()
	if id != "" {
		if found = byID(found, id); found == nil {
			return nil, fmt.Errorf("%s has nothing with the id %q", name, id)
		}
	}
	return found, includeAll(folder, path.Dir(name), found, depth)
}

// checkNamespaces lets other vocabularies stand in messages and documentation, but for XSLT, which would have to be run.
func checkNamespaces(e *etree.Element) error {
	switch namespace := e.NamespaceURI(); {
	case namespace == "http://www.w3.org/1999/XSL/Transform":
		return fmt.Errorf("it has XSLT (%s %s), which cannot be run here", e.FullTag(), e.SelectAttrValue("name", ""))
	case namespace != isoNamespace && (e.Parent().Tag == "" || holdsRules[e.Parent().Tag]):
		return fmt.Errorf("%s is not an element of ISO Schematron", e.FullTag())
	}
	for _, child := range e.ChildElements() {
		if err := checkNamespaces(child); err != nil {
			return err
		}
	}
	return nil
}

var holdsRules = map[string]bool{"schema": true, "pattern": true, "rule": true}

func byID(e *etree.Element, id string) *etree.Element {
	if e.SelectAttrValue("id", "") == id {
		return e
	}
	for _, child := range e.ChildElements() {
		if found := byID(child, id); found != nil {
			return found
		}
	}
	return nil
}

func includeAll(folder fs.FS, base string, parent *etree.Element, depth int) error {
	for _, child := range parent.ChildElements() {
		href := child.SelectAttrValue("href", "")
		if child.Tag != "include" && (child.Tag != "extends" || href == "") {
			if err := includeAll(folder, base, child, depth); err != nil {
				return err
			}
			continue
		}
		if path.IsAbs(href) || strings.Contains(href, ":") || !fs.ValidPath(path.Join(base, href)) {
			return fmt.Errorf("it includes %s, which is outside its folder", href)
		}
		included, err := load(folder, path.Join(base, href), depth+1)
		if err != nil {
			return err
		}
		parts := []*etree.Element{included}
		if child.Tag == "extends" || included.Tag == "schema" {
			parts = included.ChildElements()
		}
		for _, part := range parts {
			parent.InsertChildAt(child.Index(), part)
		}
		parent.RemoveChild(child)
	}
	return nil
}
