// Package schematron runs ISO Schematron rules over XPath, without XSLT. What it cannot run is an error when the file is compiled.
package schematron

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/beevik/etree"
	"github.com/lestrrat-go/helium/xpath3"
)

// Schema is safe for concurrent use.
type Schema struct {
	namespaces map[string]string
	// xpath1 is set for the default query binding.
	xpath1 bool
	// variables are worked out once for a document: the schema's and the patterns' own, and the paths from the root.
	variables map[string]*xpath3.Expression
	patterns  [][]*rule
}

type rule struct {
	// contexts are the alternatives of its context, each as a path from the root.
	contexts []*xpath3.Expression
	lets     []let
	checks   []*check
}

type let struct {
	name  string
	value *xpath3.Expression
}

// check is an assert, or a report, which fails when its test is true.
type check struct {
	id              string
	test            *xpath3.Expression
	report, warning bool
	words           []phrase
}

// phrase is a text, or a value from the document.
type phrase struct {
	text  string
	value *xpath3.Expression
}

type compiler struct {
	*Schema
	root     *etree.Element
	abstract map[string]*etree.Element
	// scope has the variables that an expression may use, and fromRoot the names of the paths that were taken out.
	scope    []string
	fromRoot map[string]string
}

// Compile reads a file in folder. What it includes must be there too.
func Compile(folder fs.FS, name string) (*Schema, error) {
	root, err := load(folder, name, 0)
	if err != nil {
		return nil, err
	}
	if root.Tag != "schema" {
		return nil, errors.New("its root is not a Schematron schema")
	}
	c := &compiler{root: root, abstract: map[string]*etree.Element{}, fromRoot: map[string]string{}, Schema: &Schema{
		// GİB's rules use xs without declaring it.
		namespaces: map[string]string{"xs": "http://www.w3.org/2001/XMLSchema"}, variables: map[string]*xpath3.Expression{},
	}}
	switch binding := strings.ToLower(root.SelectAttrValue("queryBinding", "xslt")); binding {
	case "xslt", "xslt1", "xpath":
		c.xpath1 = true
	case "xslt2", "xslt3", "xpath2", "xpath3", "xpath31":
	default:
		return nil, fmt.Errorf("its queryBinding, %s, cannot be run here", binding)
	}
	if err := c.compileSchema(); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(c.patterns, func(rules []*rule) bool { return len(rules) > 0 }) {
		return nil, errors.New("it has no rule with a context")
	}
	return c.Schema, nil
}

func attribute(e *etree.Element, name string) string { return e.SelectAttrValue(name, "") }

// onlyKnown refuses children that would be passed over, and the attributes that change what a construct means.
func onlyKnown(e *etree.Element, children string) error {
	for _, name := range []string{"documents", "visit-each", "when", "from"} {
		if attribute(e, name) != "" {
			return fmt.Errorf("the attribute %s of a %s cannot be run here", name, e.Tag)
		}
	}
	for _, child := range e.ChildElements() {
		if !slices.Contains(strings.Fields(children+" title p"), child.Tag) {
			return fmt.Errorf("a %s in a %s cannot be run here", child.Tag, e.Tag)
		}
	}
	return nil
}

func (c *compiler) compileSchema() error {
	if err := onlyKnown(c.root, "ns let phase pattern rule diagnostics properties"); err != nil {
		return err
	}
	for _, ns := range c.root.SelectElements("ns") {
		c.namespaces[attribute(ns, "prefix")] = attribute(ns, "uri")
	}
	for _, e := range c.root.FindElements(".//*[@abstract='true']") {
		c.abstract[e.Tag+" "+attribute(e, "id")] = e
	}
	phase, patterns, err := c.activePatterns()
	if err != nil {
		return err
	}
	// As in the standard's own stylesheets, the variables of a pattern are the whole schema's.
	var globals []*etree.Element
	for _, parent := range slices.Concat([]*etree.Element{c.root, phase}, patterns) {
		globals = append(globals, parent.SelectElements("let")...)
	}
	for _, e := range globals {
		if slices.Contains(c.scope, attribute(e, "name")) {
			return fmt.Errorf("the variable %s is declared twice outside rules", attribute(e, "name"))
		}
		c.scope = append(c.scope, attribute(e, "name"))
	}
	for _, e := range globals {
		compiled, err := c.compileLet(e)
		if err != nil {
			return err
		}
		c.variables[compiled.name] = compiled.value
	}
	// GİB has rules outside any pattern. They count as one more.
	for _, pattern := range append(patterns, c.root) {
		var rules []*rule
		for _, e := range pattern.SelectElements("rule") {
			if attribute(e, "abstract") == "true" {
				continue
			}
			compiled, err := c.compileRule(e, attribute(pattern, "id"))
			if err != nil {
				return fmt.Errorf("the rule for %q: %w", attribute(e, "context"), err)
			}
			rules = append(rules, compiled)
		}
		c.patterns = append(c.patterns, rules)
	}
	return nil
}

// activePatterns are those of the default phase, with abstract ones filled in.
func (c *compiler) activePatterns() (phase *etree.Element, patterns []*etree.Element, err error) {
	phase = etree.NewElement("phase")
	name := cmp.Or(attribute(c.root, "defaultPhase"), "#ALL")
	if name != "#ALL" {
		if phase = byID(c.root, name); phase == nil {
			return nil, nil, fmt.Errorf("its defaultPhase, %s, is not there", name)
		}
	}
	for _, pattern := range c.root.SelectElements("pattern") {
		isThis := func(active *etree.Element) bool { return attribute(active, "pattern") == attribute(pattern, "id") }
		if attribute(pattern, "abstract") == "true" || name != "#ALL" && !slices.ContainsFunc(phase.SelectElements("active"), isThis) {
			continue
		}
		if model := attribute(pattern, "is-a"); model != "" {
			if c.abstract["pattern "+model] == nil {
				return nil, nil, fmt.Errorf("there is no abstract pattern %s", model)
			}
			pattern = instantiate(c.abstract["pattern "+model], pattern)
		}
		if err := onlyKnown(pattern, "let rule"); err != nil {
			return nil, nil, err
		}
		patterns = append(patterns, pattern)
	}
	return phase, patterns, onlyKnown(phase, "let active")
}

var parameterUse = regexp.MustCompile(`\$[\pL_][\pL\pN._-]*`)

func instantiate(model, instance *etree.Element) *etree.Element {
	values := map[string]string{}
	for _, parameter := range instance.SelectElements("param") {
		values["$"+strings.TrimSpace(attribute(parameter, "name"))] = attribute(parameter, "value")
	}
	pattern := model.Copy()
	for _, e := range pattern.FindElements(".//*") {
		for i := range e.Attr {
			e.Attr[i].Value = parameterUse.ReplaceAllStringFunc(e.Attr[i].Value, func(use string) string { return cmp.Or(values[use], use) })
		}
	}
	return pattern
}

func (c *compiler) compileLet(e *etree.Element) (let, error) {
	name := attribute(e, "name")
	if attribute(e, "value") == "" || attribute(e, "as") != "" {
		return let{}, fmt.Errorf("the variable %s needs a value attribute, and no type, to be run here", name)
	}
	value, err := c.expression(attribute(e, "value"))
	if err != nil {
		return let{}, fmt.Errorf("the variable %s: %w", name, err)
	}
	return let{name, value}, nil
}

func (c *compiler) compileRule(e *etree.Element, patternID string) (*rule, error) {
	globals := len(c.scope)
	defer func() { c.scope = c.scope[:globals] }()
	contexts, err := c.contexts(attribute(e, "context"))
	if err != nil {
		return nil, err
	}
	r := &rule{contexts: contexts}
	return r, c.addBody(r, e, cmp.Or(patternID, attribute(e, "context")), 0)
}

func (c *compiler) addBody(r *rule, body *etree.Element, outerID string, depth int) error {
	if err := onlyKnown(body, "let assert report extends"); err != nil {
		return err
	}
	id := cmp.Or(attribute(body, "id"), outerID)
	for _, e := range body.ChildElements() {
		var err error
		switch e.Tag {
		case "let":
			var variable let
			variable, err = c.compileLet(e)
			r.lets, c.scope = append(r.lets, variable), append(c.scope, variable.name)
		case "assert", "report":
			err = c.addCheck(r, e, id)
		case "extends":
			extended := c.abstract["rule "+attribute(e, "rule")]
			if extended == nil || depth == maxNesting {
				return fmt.Errorf("it extends %s, which is no abstract rule, or extends itself", attribute(e, "rule"))
			}
			err = c.addBody(r, extended, id, depth+1)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// isWarning goes by the check's own marks, or else by its rule's.
func isWarning(e *etree.Element) bool {
	for _, marked := range []*etree.Element{e, e.Parent()} {
		for _, name := range []string{"severity", "flag", "role"} {
			switch strings.ToLower(attribute(marked, name)) {
			case "warning", "warn", "info", "information":
				return true
			case "fatal", "error":
				return false
			}
		}
	}
	return false
}

func (c *compiler) addCheck(r *rule, e *etree.Element, ruleID string) (err error) {
	added := &check{id: cmp.Or(attribute(e, "id"), ruleID), report: e.Tag == "report", warning: isWarning(e)}
	r.checks = append(r.checks, added)
	added.test, err = c.expression(attribute(e, "test"))
	if err == nil {
		err = c.addWords(added, e)
	}
	if err != nil {
		return fmt.Errorf("%s %s: %w", e.Tag, added.id, err)
	}
	return nil
}

func (c *compiler) addWords(to *check, message *etree.Element) (err error) {
	for _, token := range message.Child {
		var next phrase
		switch part := token.(type) {
		case *etree.CharData:
			next.text = part.Data
		case *etree.Element:
			switch part.Tag {
			case "value-of":
				next.value, err = c.expression(attribute(part, "select"))
			case "name":
				next.value, err = c.expression("name(" + attribute(part, "path") + ")")
			default:
				err = c.addWords(to, part)
			}
		}
		if err != nil {
			return err
		}
		to.words = append(to.words, next)
	}
	return nil
}
