package mapped

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"github.com/lestrrat-go/helium"
	"github.com/lestrrat-go/helium/xpath3"

	"github.com/gapless/gapless/internal/xpathtree"
)

// xmlReply returns the texts of what an XPath expression finds in a reply.
type xmlReply = opaque[func(path string) ([]string, error)]

var xmlReplyType = types.NewOpaqueType("xml")

const (
	// maxTags bounds a reply, each of whose tags costs far more memory than its bytes.
	maxTags = 100_000
	// maxXPathSteps bounds the time of one expression.
	maxXPathSteps = 2_000_000
)

func fromXML(ctx context.Context, content []byte) ref.Val {
	if bytes.Count(content, []byte("<")) > maxTags || bytes.Contains(content, []byte("<!DOCTYPE")) {
		return types.NewErr("it has a DTD, or more than %d tags", maxTags)
	}
	document, err := helium.NewParser().BlockXXE(true).Parse(ctx, content)
	if err != nil {
		return types.NewErr("it is not XML")
	}
	evaluator := xpath3.NewEvaluator(xpath3.EvalBorrowing).OpLimit(maxXPathSteps)
	return xmlReply{xmlReplyType, func(path string) ([]string, error) {
		compiled, err := compileXPath(path)
		if err != nil {
			return nil, err
		}
		result, err := evaluator.Evaluate(ctx, compiled, document)
		if err != nil {
			return nil, errors.New("an XPath expression cannot be evaluated on it")
		}
		atoms, err := xpath3.AtomizeSequence(result.Sequence())
		texts := make([]string, len(atoms))
		for i, atom := range atoms {
			text, _ := xpath3.AtomicToString(atom)
			texts[i] = string(bytes.TrimSpace([]byte(text)))
		}
		return texts, err
	}}
}

// compileXPath has a name match in any namespace, since vendors change their prefixes and people mistype their URIs.
func compileXPath(path string) (*xpath3.Expression, error) {
	parsed, err := xpath3.NewCompiler().Compile(path)
	if err != nil {
		return nil, fmt.Errorf("the XPath expression %.100q: %w", path, err)
	}
	for _, f := range parsed.StaticReferences(nil).FunctionNames {
		if !xpath3.IsBuiltinFunctionNS(f.URI, f.Name) || xpathtree.ReadsOutside(f.Name) {
			return nil, fmt.Errorf("XPath has no function %s here", f.Name)
		}
	}
	return xpath3.NewCompiler().CompileExpr(xpathtree.Rewrite(parsed.AST(), func(part any) any {
		if test, named := part.(xpath3.NameTest); named && test.Local != "*" {
			return xpath3.NameTest{Prefix: "*", Local: test.Local}
		}
		return part
	}))
}

// xpathFunctions are members of reply.xml, by name.
var xpathFunctions = map[string]struct {
	result *cel.Type
	of     func(texts []string) ref.Val
}{
	"count": {cel.IntType, func(texts []string) ref.Val { return types.Int(len(texts)) }},
	"texts": {cel.ListType(cel.StringType), func(texts []string) ref.Val { return types.NewStringList(types.DefaultTypeAdapter, texts) }},
	"text": {cel.StringType, func(texts []string) ref.Val {
		if len(texts) == 0 {
			return types.NewErr("an XPath expression finds nothing in it")
		}
		return types.String(texts[0])
	}},
}

func declareXPath() (options []cel.EnvOption) {
	for name, f := range xpathFunctions {
		options = append(options, cel.Function(name, cel.MemberOverload("xml_"+name, []*cel.Type{xmlReplyType, cel.StringType}, f.result,
			cel.BinaryBinding(func(reply, path ref.Val) ref.Val {
				source, _ := reply.(xmlReply)
				text, _ := textOf(path)
				texts, err := source.value(text)
				return orError(f.of(texts), err)
			}))))
	}
	return options
}

// checkXPaths compiles those that an expression spells out.
func checkXPaths(checked *cel.Ast) error {
	for _, call := range ast.MatchDescendants(ast.NavigateAST(checked.NativeRep()), ast.KindMatcher(ast.CallKind)) {
		_, isXPath := xpathFunctions[call.AsCall().FunctionName()]
		if args := call.AsCall().Args(); isXPath && len(args) == 1 && args[0].Kind() == ast.LiteralKind {
			path, _ := textOf(args[0].AsLiteral())
			if _, err := compileXPath(path); err != nil {
				return err
			}
		}
	}
	return nil
}
