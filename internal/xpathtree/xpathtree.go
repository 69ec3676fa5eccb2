// Package xpathtree rewrites the syntax tree of an XPath expression, which the library offers no walker for.
package xpathtree

import (
	"reflect"
	"slices"
	"strings"

	"github.com/lestrrat-go/helium/xpath3"
)

var (
	exprType     = reflect.TypeFor[xpath3.Expr]()
	nodeTestType = reflect.TypeFor[xpath3.NodeTest]()
)

// Rewrite returns a copy in which replace has seen every expression and every node test, the inner ones first. It gets
// each as a value, never as a pointer.
func Rewrite(root xpath3.Expr, replace func(part any) any) xpath3.Expr {
	rewritten, _ := reflect.TypeAssert[xpath3.Expr](rewrite(reflect.ValueOf(&root).Elem(), replace))
	return rewritten
}

func rewrite(v reflect.Value, replace func(any) any) reflect.Value {
	out := reflect.New(v.Type()).Elem()
	switch v.Kind() {
	case reflect.Interface:
		if v.IsNil() || v.Type().NumMethod() == 0 { // the latter is a literal's value
			return v
		}
		inner := rewrite(reflect.Indirect(v.Elem()), replace)
		if v.Type() == exprType || v.Type() == nodeTestType {
			inner = reflect.ValueOf(replace(inner.Interface()))
		}
		out.Set(inner)
	case reflect.Pointer:
		if !v.IsNil() {
			out.Set(reflect.New(v.Type().Elem()))
			out.Elem().Set(rewrite(v.Elem(), replace))
		}
	case reflect.Slice:
		for i := range v.Len() {
			out.Set(reflect.Append(out, rewrite(v.Index(i), replace)))
		}
	case reflect.Struct:
		out.Set(v)
		for i := range v.NumField() {
			if out.Field(i).CanSet() {
				out.Field(i).Set(rewrite(v.Field(i), replace))
			}
		}
	default:
		return v
	}
	return out
}

var outside = strings.Fields(`doc doc-available collection uri-collection unparsed-text unparsed-text-lines unparsed-text-available json-doc
	environment-variable available-environment-variables function-lookup load-xquery-module transform trace`)

// ReadsOutside reports whether a function reaches beyond the document, or calls another by a computed name.
func ReadsOutside(function string) bool { return slices.Contains(outside, function) }
