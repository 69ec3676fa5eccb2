package client_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	. "github.com/gapless/gapless/internal/testenv"
)

func TestThePackageOnlyGrows(t *testing.T) {
	var lines []string
	for _, path := range Must(filepath.Glob("*.go"))(t) {
		if file := Must(parser.ParseFile(token.NewFileSet(), path, nil, 0))(t); !strings.HasSuffix(path, "_test.go") && ast.FileExports(file) {
			ast.Inspect(file, func(node ast.Node) bool {
				lines = append(lines, describe(node)...)
				_, function := node.(*ast.FuncDecl)
				return !function
			})
		}
	}
	OnlyGrows(t, "testdata/released.txt", lines)
}

func describe(node ast.Node) (lines []string) {
	switch n := node.(type) {
	case *ast.FuncDecl:
		return []string{fmt.Sprint("func ", typesOf(n.Recv), " ", n.Name, typesOf(n.Type.Params), typesOf(n.Type.Results))}
	case *ast.ValueSpec:
		return []string{fmt.Sprint("const ", n.Names[0], " = ", types.ExprString(n.Values[0]))}
	case *ast.TypeSpec:
		structure, ok := n.Type.(*ast.StructType)
		if !ok {
			return []string{fmt.Sprint("type ", n.Name, " ", types.ExprString(n.Type))}
		}
		for _, field := range structure.Fields.List {
			member := ""
			if field.Tag != nil {
				member, _, _ = strings.Cut(reflect.StructTag(strings.Trim(field.Tag.Value, "`")).Get("json"), ",")
			}
			lines = append(lines, strings.TrimSpace(fmt.Sprint("field ", n.Name, field.Names, " ", types.ExprString(field.Type), " ", member)))
		}
	}
	return lines
}

// typesOf leaves out the names, which may change.
func typesOf(fields *ast.FieldList) (list []string) {
	for i := 0; fields != nil && i < len(fields.List); i++ {
		for range max(1, len(fields.List[i].Names)) {
			list = append(list, types.ExprString(fields.List[i].Type))
		}
	}
	return list
}
