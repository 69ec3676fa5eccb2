package schematron

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lestrrat-go/helium"
	"github.com/lestrrat-go/helium/xpath3"
)

// Finding is a rule that a document breaks, at one place.
type Finding struct {
	Rule, Place string
	// Words may quote the document. PlainWords have an ellipsis for each value.
	Words, PlainWords string
	Warning           bool
}

// Options are what a check takes beside the document.
type Options struct {
	// Now is the time, in the zone whose date counts as today's.
	Now time.Time
	// Parameters replace the schema's own variables of those names.
	Parameters map[string]string
}

// maxFindings bounds the failures of one check, and its warnings.
const maxFindings = 100

type run struct {
	*Schema
	document  *helium.Document
	evaluator xpath3.Evaluator
	state     *xpath3.EvalState
	// parents has the nodes with a child or an attribute of a local name, in document order.
	parents map[string]xpath3.ItemSlice
	// values are the schema's variables, where nil is one that is being worked out. locals are the rule's.
	values, locals map[string]xpath3.Sequence

	findings           []Finding
	failures, warnings int
}

// Check returns an error only if ctx has ended. A rule that cannot be evaluated on this document is a finding.
func (s *Schema) Check(ctx context.Context, document *helium.Document, options Options) (_ []Finding, applied bool, _ error) {
	r := &run{Schema: s, document: document, parents: map[string]xpath3.ItemSlice{}, values: map[string]xpath3.Sequence{}, locals: map[string]xpath3.Sequence{}}
	for name, value := range options.Parameters {
		r.values[name] = xpath3.SingleString(value)
	}
	r.evaluator = xpath3.NewEvaluator(xpath3.EvalBorrowing).Namespaces(s.namespaces).VariableResolver(r).
		Functions(map[string]xpath3.Function{fromParent: parentPaths{r, map[parentPath]xpath3.Sequence{}}}, nil).DocOrderCache(xpath3.NewDocOrderCache()).
		CurrentTime(options.Now).ImplicitTimezone(options.Now.Location())
	if s.xpath1 {
		r.evaluator = r.evaluator.XPath10Compat()
	}
	r.state = r.evaluator.NewEvalState(document)
	r.index(document)
	for _, pattern := range s.patterns {
		// Within a pattern, only the first rule that matches a node applies to it.
		taken := map[helium.Node]bool{}
		for _, rule := range pattern {
			r.apply(ctx, rule, taken)
		}
		applied = applied || len(taken) > 0
	}
	return r.findings, applied, ctx.Err()
}

func localName(node helium.Node) string {
	name := node.Name()
	return name[strings.IndexByte(name, ':')+1:]
}

func (r *run) index(parent helium.Node) {
	note := func(child helium.Node) {
		name := localName(child)
		known := r.parents[name]
		if len(known) == 0 || known[len(known)-1].(xpath3.NodeItem).Node != parent { //nolint:forcetypeassert // it holds nothing else
			r.parents[name] = append(known, xpath3.NodeItem{Node: parent})
		}
	}
	if element, is := parent.(*helium.Element); is {
		for _, attribute := range element.Attributes() {
			note(attribute)
		}
	}
	for child := range helium.ChildElements(parent) {
		note(child)
	}
	for child := range helium.ChildElements(parent) {
		r.index(child)
	}
}

// ResolveVariable implements xpath3.VariableResolver.
func (r *run) ResolveVariable(ctx context.Context, name string) (xpath3.Sequence, bool, error) {
	if value, local := r.locals[name]; local {
		return value, true, nil
	}
	if child, indexed := strings.CutPrefix(name, parentsPrefix); indexed {
		return r.parents[child], true, nil
	}
	value, known := r.values[name]
	switch {
	case known && value == nil:
		return nil, false, fmt.Errorf("the variable $%s depends on itself", name)
	case known || r.variables[name] == nil:
		return value, known, nil
	}
	locals := r.locals
	r.values[name], r.locals = nil, map[string]xpath3.Sequence{currentVariable: xpath3.SingleNode(r.document)}
	value, err := r.evaluate(ctx, r.variables[name], r.document)
	r.values[name], r.locals = value, locals
	if err != nil {
		delete(r.values, name)
	}
	return value, true, err
}

// evaluate never returns a nil sequence without an error.
func (r *run) evaluate(ctx context.Context, expression *xpath3.Expression, node helium.Node) (xpath3.Sequence, error) {
	result, err := r.evaluator.Evaluate(ctx, expression, node)
	if err != nil {
		return nil, err
	}
	if result.Sequence() == nil {
		return xpath3.ItemSlice{}, nil
	}
	return result.Sequence(), nil
}

func (r *run) apply(ctx context.Context, rule *rule, taken map[helium.Node]bool) {
	for _, context := range rule.contexts {
		clear(r.locals)
		matched, err := r.evaluate(ctx, context, r.document)
		nodes, allNodes := xpath3.NodesFrom(matched)
		if err != nil || !allNodes {
			r.failed(rule, r.document, errors.Join(errors.New("its context cannot be evaluated"), err))
			return
		}
		for _, node := range nodes {
			if ctx.Err() != nil || r.failures == maxFindings {
				return
			}
			if !taken[node] {
				taken[node] = true
				r.applyAt(ctx, rule, node)
			}
		}
	}
}

func (r *run) applyAt(ctx context.Context, rule *rule, node helium.Node) {
	clear(r.locals)
	r.locals[currentVariable] = xpath3.SingleNode(node)
	for _, variable := range rule.lets {
		value, err := r.evaluate(ctx, variable.value, node)
		if err != nil {
			r.failed(rule, node, err)
			return
		}
		r.locals[variable.name] = value
	}
	for _, check := range rule.checks {
		result, err := check.test.EvaluateReuse(ctx, r.state, node)
		holds := false
		if err == nil {
			holds, err = xpath3.EBV(result.Sequence())
		}
		if err != nil || holds == check.report {
			r.add(ctx, check, node, err)
		}
	}
}

// failed is for an error outside any one check, which counts against all of the rule's.
func (r *run) failed(rule *rule, node helium.Node, err error) {
	if len(rule.checks) > 0 {
		first := max(0, slices.IndexFunc(rule.checks, func(c *check) bool { return !c.warning }))
		r.add(context.Background(), &check{id: rule.checks[first].id, warning: rule.checks[first].warning}, node, err)
	}
}

func (r *run) add(ctx context.Context, check *check, node helium.Node, cause error) {
	count := &r.failures
	if check.warning {
		count = &r.warnings
	}
	if *count == maxFindings {
		return
	}
	*count++
	var words, plain strings.Builder
	for _, phrase := range check.words {
		words.WriteString(phrase.text)
		plain.WriteString(phrase.text)
		if phrase.value != nil {
			words.WriteString(r.text(ctx, phrase.value, node))
			plain.WriteString("…")
		}
	}
	if cause != nil {
		const why = " (the rule cannot be evaluated on this document"
		fmt.Fprintf(&words, "%s: %.300v)", why, cause)
		plain.WriteString(why + ")")
	}
	tidy := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	r.findings = append(r.findings, Finding{Rule: check.id, Place: placeOf(node), Words: tidy(words.String()), PlainWords: tidy(plain.String()), Warning: check.warning})
}

// text is empty for a value that cannot be worked out, since it is only part of a message.
func (r *run) text(ctx context.Context, value *xpath3.Expression, node helium.Node) string {
	sequence, _ := r.evaluate(ctx, value, node)
	atoms, _ := xpath3.AtomizeSequence(sequence)
	texts := make([]string, len(atoms))
	for i, atom := range atoms {
		texts[i], _ = xpath3.AtomicToString(atom)
	}
	return fmt.Sprintf("%.200s", strings.Join(texts, " "))
}

// placeOf is a path of local names, with a position wherever a name repeats.
func placeOf(node helium.Node) string {
	parent := node.Parent()
	if parent == nil {
		return "/"
	}
	step := localName(node)
	if node.Type() == helium.AttributeNode {
		step = "@" + step
	}
	namesakes, position := 0, 0
	for sibling := range helium.ChildElements(parent) {
		if sibling.Name() == node.Name() {
			namesakes++
		}
		if helium.Node(sibling) == node {
			position = namesakes
		}
	}
	if namesakes > 1 && position > 0 {
		step += "[" + strconv.Itoa(position) + "]"
	}
	return strings.TrimSuffix(placeOf(parent), "/") + "/" + step
}
