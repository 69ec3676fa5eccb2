// Package xmlrules checks a document against the XSD and Schematron files that an authority publishes; see docs/xml.md.
package xmlrules

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/lestrrat-go/helium"

	"github.com/gapless/gapless/internal/schematron"
)

// Deadline is how long the check of one document may take.
const Deadline = 10 * time.Second

// These are the same for both kinds of file.
type (
	// Finding is a rule that a document breaks.
	Finding = schematron.Finding
	// Options are what a check takes beside the document.
	Options = schematron.Options
)

// Set is the compiled files of one name. It is safe for concurrent use.
type Set struct{ files []file }

// file has one of the two.
type file struct {
	schema *schema
	rules  *schematron.Schema
}

// Compile takes the paths of files, and of folders that the files' imports may range over.
func Compile(paths []string) (*Set, error) {
	var folders, names []string
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil {
			return nil, err
		} else if info.IsDir() {
			folders = append(folders, path)
		} else {
			names = append(names, path)
		}
	}
	if len(names) == 0 {
		return nil, errors.New("it lists no file")
	}
	set := &Set{}
	for _, name := range names {
		compiled, err := compileFile(folderOf(name, folders), name)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		set.files = append(set.files, compiled)
	}
	return set, nil
}

// folderOf is the one that a file's imports cannot leave.
func folderOf(name string, listed []string) string {
	for _, folder := range listed {
		if inside, err := filepath.Rel(folder, name); err == nil && filepath.IsLocal(inside) {
			return folder
		}
	}
	folder := filepath.Dir(name)
	if filepath.Base(folder) == "maindoc" {
		return filepath.Dir(folder) // every UBL package has the common parts beside it
	}
	return folder
}

func compileFile(folder, name string) (compiled file, err error) {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return file{}, err
	}
	defer root.Close()
	inside, err := filepath.Rel(folder, name)
	if err != nil {
		return file{}, err
	}
	if strings.EqualFold(filepath.Ext(name), ".xsd") {
		compiled.schema, err = compileSchema(root.FS(), filepath.ToSlash(inside))
	} else {
		compiled.rules, err = schematron.Compile(root.FS(), filepath.ToSlash(inside))
	}
	return compiled, err
}

// ErrDeadline ends a check that has taken too long.
var ErrDeadline = fmt.Errorf("its check took longer than the limit of %s", Deadline)

// Check applies the files in order, and stops after one that the document fails. An error means that there is no verdict.
func (s *Set) Check(ctx context.Context, xml []byte, options Options) (findings []Finding, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, Deadline, ErrDeadline)
	defer cancel()
	findings, err = s.check(ctx, xml, options)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return findings, err
}

func (s *Set) check(ctx context.Context, xml []byte, options Options) (findings []Finding, err error) {
	document, err := helium.NewParser().BlockXXE(true).MergeCDATA(true).Parse(ctx, bytes.TrimPrefix(xml, []byte("\uFEFF")))
	if err != nil {
		return nil, errors.New("it is not well-formed XML")
	}
	// A set may have a schema for each kind of document, such as invoices and credit notes. If none fits, the first says so.
	fits := func(f file) bool { return f.schema != nil && f.schema.namespace == document.DocumentElement().URI() }
	anyFits := slices.ContainsFunc(s.files, fits)
	anyApplied := false
	for _, f := range s.files {
		var found []Finding
		var applied bool
		switch {
		case f.rules != nil:
			found, applied, err = f.rules.Check(ctx, document, options)
		case fits(f) || !anyFits:
			found, applied = f.schema.check(ctx, xml), true
		}
		findings, anyApplied = append(findings, found...), anyApplied || applied
		if err != nil || slices.ContainsFunc(found, IsFailure) {
			return findings, err
		}
	}
	if !anyApplied {
		return nil, errors.New("no rule applies to any part of it, so it is another kind of document; check its root element and its namespaces")
	}
	return findings, nil
}

// IsFailure is false for a warning.
func IsFailure(f Finding) bool { return !f.Warning }
