package xmlrules

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"github.com/beevik/etree"
	"github.com/jacoelho/xsd"
	"github.com/jacoelho/xsd/xsderrors"
)

// schema is an XSD with all that it imports.
type schema struct {
	name, namespace string
	engine          *xsd.Engine
}

// doctype is in the W3C's schema for signatures, which makes no use of it. One that does then fails to compile.
var doctype = regexp.MustCompile(`(?s)<!DOCTYPE[^\[>]*(\[.*?\]\s*)?>`)

func compileSchema(folder fs.FS, name string) (*schema, error) {
	// The library passes over an import that it cannot find, and here that must be an error.
	var unresolved error
	var resolver xsd.ResolverFunc
	read := func(name string) (xsd.SchemaSource, []byte, error) {
		content, err := fs.ReadFile(folder, name)
		content = doctype.ReplaceAll(content, nil)
		return xsd.Bytes(name, content).WithResolver(resolver), content, err
	}
	resolver = func(_ context.Context, base, location string) (xsd.SchemaSource, error) {
		wanted, advice := path.Join(path.Dir(base), location), "which is not in its folder"
		if strings.Contains(location, "://") {
			wanted, advice = path.Join(path.Dir(base), path.Base(location)), "and nothing is fetched; put a copy of that file beside it"
		}
		source, _, err := read(wanted)
		if err != nil || path.IsAbs(location) {
			unresolved = fmt.Errorf("%s imports %s, %s", path.Base(base), location, advice)
			return source, unresolved
		}
		return source, nil
	}
	source, content, err := read(name)
	if err != nil {
		return nil, err
	}
	engine, err := xsd.Compile(context.Background(), source)
	file := etree.NewDocument()
	if err := cmp.Or(unresolved, err, file.ReadFromBytes(content)); err != nil {
		return nil, err
	}
	return &schema{name: path.Base(name), namespace: file.Root().SelectAttrValue("targetNamespace", ""), engine: engine}, nil
}

// check reports only the first error, since the later ones mostly follow from it.
func (s *schema) check(ctx context.Context, xml []byte) []Finding {
	err := s.engine.ValidateWithOptions(ctx, bytes.NewReader(xml), xsd.ValidateOptions{MaxErrors: 1})
	if err == nil {
		return nil
	}
	finding := Finding{Rule: s.name, Place: "/", Words: err.Error(), PlainWords: "it does not follow the schema"}
	if first, described := errors.AsType[*xsderrors.Error](err); described {
		finding.Place = fmt.Sprintf("%s (line %d)", cmp.Or(first.Path, "/"), first.Line)
		finding.Words = fmt.Sprintf("%.500s", first.Message)
	}
	return []Finding{finding}
}
