package main

import (
	"go/ast"
	"go/token"
	"strconv"
	"strings"
)

// all lists the nodes of one type in some code, outer ones first.
func all[T ast.Node](nodes ...ast.Node) []T {
	var found []T
	for _, node := range nodes {
		ast.Inspect(node, func(inner ast.Node) bool {
			if typed, isWanted := inner.(T); isWanted {
				found = append(found, typed)
			}
			return true
		})
	}
	return found
}

func asNodes[T ast.Node](typed []T) []ast.Node {
	nodes := make([]ast.Node, len(typed))
	for place, node := range typed {
		nodes[place] = node
	}
	return nodes
}

func contains(outer, inner ast.Node) bool {
	return outer.Pos() <= inner.Pos() && inner.End() <= outer.End()
}

// rootOf is the `a` of `&a.b[c].d()`, and the name of the field that follows it.
func rootOf(expression ast.Expr) (root ast.Expr, field string) {
	for {
		switch typed := expression.(type) {
		case *ast.SelectorExpr:
			expression, field = typed.X, typed.Sel.Name
		case *ast.IndexExpr:
			expression = typed.X
		case *ast.StarExpr:
			expression = typed.X
		case *ast.UnaryExpr:
			expression = typed.X
		case *ast.ParenExpr:
			expression = typed.X
		case *ast.CallExpr:
			expression = typed.Fun
		default:
			return expression, field
		}
	}
}

// nameOf is that of a plain name, or the last part of a qualified one.
func nameOf(expression ast.Expr) string {
	switch typed := expression.(type) {
	case *ast.Ident:
		return typed.Name
	case *ast.SelectorExpr:
		return typed.Sel.Name
	}
	return ""
}

func stringOf(expression ast.Expr) (string, bool) {
	literal, isLiteral := expression.(*ast.BasicLit)
	if !isLiteral || literal.Kind != token.STRING {
		return "", false
	}
	text, err := strconv.Unquote(literal.Value)
	return text, err == nil
}

func isZero(expression ast.Expr) bool {
	literal, isLiteral := expression.(*ast.BasicLit)
	return isLiteral && literal.Value == "0" || nameOf(expression) == "nil"
}

// isDivisible is false of `var a, b = f()`, whose variables can only be declared together.
func isDivisible(spec *ast.ValueSpec) bool {
	return len(spec.Values) == 0 || len(spec.Values) == len(spec.Names)
}

// definitionOf is an object's declaration, without the other variables of `var a, b string`.
func definitionOf(object *ast.Object) []ast.Node {
	spec, isValue := object.Decl.(*ast.ValueSpec)
	if !isValue || !isDivisible(spec) {
		return []ast.Node{object.Decl.(ast.Node)}
	}
	var parts []ast.Node
	if spec.Type != nil {
		parts = append(parts, spec.Type)
	}
	for place, value := range spec.Values {
		if spec.Names[place].Obj == object {
			parts = append(parts, value)
		}
	}
	return parts
}

// isError goes by the name, as no types are known.
func isError(variable *ast.Object) bool {
	name := strings.TrimRight(variable.Name, "0123456789")
	return variable.Kind == ast.Var && (name == "err" || strings.HasSuffix(name, "Err"))
}

func endsInError(function *ast.FuncType) bool {
	if function.Results.NumFields() == 0 {
		return false
	}
	results := function.Results.List
	return nameOf(results[len(results)-1].Type) == "error"
}

// returnsAtMostError is true of a function that is called only for its effect.
func returnsAtMostError(function *ast.FuncType) bool {
	return function.Results.NumFields() == 0 || returnsOnlyError(function)
}

func returnsOnlyError(function *ast.FuncType) bool {
	return function.Results.NumFields() == 1 && endsInError(function)
}
