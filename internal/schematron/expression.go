package schematron

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lestrrat-go/helium/xpath3"

	"github.com/gapless/gapless/internal/xpathtree"
)

const (
	functionsNamespace = "http://www.w3.org/2005/xpath-functions"
	// These name the variables that a rewritten expression uses. No schema can, since each has a space.
	currentVariable = "the current node"
	parentsPrefix   = "parents of "
	pathPrefix      = "path "
	// fromParent is the function that takes the name of such a path, and the node to start it from.
	fromParent = "from parent"
)

func (c *compiler) expression(source string) (*xpath3.Expression, error) {
	tree, err := c.parse(source)
	if err != nil {
		return nil, err
	}
	return c.finish(tree)
}

// parse refuses what would fail only when some document reaches it.
func (c *compiler) parse(source string) (xpath3.Expr, error) {
	parsed, err := xpath3.NewCompiler().Compile(source)
	if err == nil {
		err = parsed.Validate(c.namespaces)
	}
	if err != nil {
		return nil, fmt.Errorf("%.200q: %w", source, err)
	}
	used := parsed.StaticReferences(c.namespaces)
	for _, name := range used.FreeVariables {
		if !slices.Contains(c.scope, name) {
			return nil, fmt.Errorf("the variable $%s is not declared", name)
		}
	}
	for _, f := range used.FunctionNames {
		builtIn := xpath3.IsBuiltinFunctionNS(f.URI, f.Name) && xpath3.BuiltinFunctionAcceptsArity(f.URI, f.Name, f.Arity)
		isCurrent := f.URI == functionsNamespace && f.Name == "current"
		if !builtIn && !isCurrent || xpathtree.ReadsOutside(f.Name) {
			return nil, fmt.Errorf("the function %s with %d arguments cannot be run here", strings.TrimPrefix(f.Prefix+":"+f.Name, ":"), f.Arity)
		}
	}
	return parsed.AST(), nil
}

// finish has each path from the root worked out once for a document, and each path from a parent once for that parent.
// Rules repeat those for every line, which would take time with the square of a document's size.
func (c *compiler) finish(tree xpath3.Expr) (_ *xpath3.Expression, err error) {
	tree = xpathtree.Rewrite(tree, func(part any) any {
		switch e := part.(type) {
		case xpath3.FunctionCall:
			if e.Name == "current" && e.Prefix == "" {
				return xpath3.VariableExpr{Name: currentVariable}
			}
		case xpath3.LocationPath:
			if e.Absolute && err == nil {
				part, err = c.takeOut(e, c.throughIndex(e))
			} else if len(e.Steps) > 1 && isStep(e.Steps[0], xpath3.AxisParent) && err == nil {
				part, err = c.takeOutFromParent(e)
			}
		}
		return part
	})
	if err != nil {
		return nil, err
	}
	return xpath3.NewCompiler().CompileExpr(tree)
}

func (c *compiler) takeOutFromParent(path xpath3.LocationPath) (xpath3.Expr, error) {
	rest := xpath3.LocationPath{Steps: path.Steps[1:]}
	taken, err := c.takeOut(rest, rest)
	if variable, constant := taken.(xpath3.VariableExpr); constant {
		return xpath3.FunctionCall{Name: fromParent, Args: []xpath3.Expr{xpath3.LiteralExpr{Value: variable.Name}, xpath3.LocationPath{Steps: path.Steps[:1]}}}, nil
	}
	return path, err
}

// takeOut returns a variable for a path that uses no variable itself, and otherwise the path's faster form.
func (c *compiler) takeOut(path xpath3.LocationPath, indexed xpath3.Expr) (xpath3.Expr, error) {
	constant := true
	var description strings.Builder
	xpathtree.Rewrite(path, func(part any) any {
		if variable, is := part.(xpath3.VariableExpr); is && !strings.HasPrefix(variable.Name, pathPrefix) && !strings.HasPrefix(variable.Name, parentsPrefix) {
			constant = false
		}
		fmt.Fprintf(&description, "%T%v", part, part)
		return part
	})
	if !constant {
		return indexed, nil
	}
	name, known := c.fromRoot[description.String()]
	if !known {
		compiled, err := xpath3.NewCompiler().CompileExpr(indexed)
		if err != nil {
			return nil, err
		}
		name = pathPrefix + strconv.Itoa(len(c.fromRoot))
		c.fromRoot[description.String()], c.variables[name] = name, compiled
	}
	return xpath3.VariableExpr{Name: name}, nil
}

var anyDescendant = xpath3.Step{Axis: xpath3.AxisDescendantOrSelf, NodeTest: xpath3.TypeTest{Kind: xpath3.NodeKindNode}}

// isStep reports whether a step takes every node on an axis.
func isStep(step xpath3.Step, axis xpath3.AxisType) bool {
	return step.Axis == axis && step.NodeTest == anyDescendant.NodeTest && len(step.Predicates) == 0
}

// throughIndex starts //name at the nodes that have such a child or attribute, and not at every node.
func (c *compiler) throughIndex(path xpath3.LocationPath) xpath3.Expr {
	if len(path.Steps) < 2 || !isStep(path.Steps[0], anyDescendant.Axis) {
		return path
	}
	step := path.Steps[1]
	test, named := step.NodeTest.(xpath3.NameTest)
	if !named || test.Local == "*" || step.Axis != xpath3.AxisChild && step.Axis != xpath3.AxisAttribute {
		return path
	}
	return xpath3.PathExpr{Filter: xpath3.VariableExpr{Name: parentsPrefix + test.Local}, Path: &xpath3.LocationPath{Steps: path.Steps[1:]}}
}

// contexts turns a rule's context, which matches at any depth, into paths from the root.
func (c *compiler) contexts(source string) (contexts []*xpath3.Expression, err error) {
	tree, err := c.parse(source)
	if err != nil {
		return nil, err
	}
	for _, alternative := range alternatives(xpathtree.Rewrite(tree, func(part any) any { return part })) {
		compiled, err := c.finish(atAnyDepth(alternative))
		if err != nil {
			return nil, err
		}
		contexts = append(contexts, compiled)
	}
	return contexts, nil
}

func alternatives(e xpath3.Expr) []xpath3.Expr {
	if union, is := e.(xpath3.UnionExpr); is {
		return append(alternatives(union.Left), alternatives(union.Right)...)
	}
	return []xpath3.Expr{e}
}

func atAnyDepth(e xpath3.Expr) xpath3.Expr {
	switch path := e.(type) {
	case xpath3.RootExpr:
		return e
	case xpath3.LocationPath:
		if path.Absolute {
			return e
		}
		return xpath3.LocationPath{Absolute: true, Steps: append([]xpath3.Step{anyDescendant}, path.Steps...)}
	}
	return xpath3.PathStepExpr{Left: xpath3.LocationPath{Absolute: true, Steps: []xpath3.Step{anyDescendant}}, Right: e}
}
