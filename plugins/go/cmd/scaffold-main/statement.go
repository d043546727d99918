package main

import (
	"go/ast"
	"go/token"
	"slices"
)

// statement is the unit that is kept or left out. A function literal is part of the one that has it.
type statement struct {
	node   ast.Stmt
	parent *statement
	// previous is the one before it in the same block.
	previous *statement
	// head is all of its code that is not in its blocks.
	head   []ast.Node
	blocks []block
}

// block is a list of statements, and the text that they fill.
type block struct {
	start, end token.Pos
	statements []*statement
}

func statementsOf(nodes []ast.Stmt, parent *statement) []*statement {
	var statements []*statement
	var previous *statement
	for _, node := range nodes {
		next := &statement{node: node, parent: parent, previous: previous}
		next.divide(node)
		statements = append(statements, next)
		previous = next
	}
	return statements
}

func (s *statement) divide(node ast.Stmt) {
	switch typed := node.(type) {
	case *ast.BlockStmt:
		s.addBlock(typed.Lbrace+1, typed.Rbrace, typed.List)
	case *ast.IfStmt:
		s.addHead(typed.Init, typed.Cond)
		s.divide(typed.Body)
		if typed.Else != nil {
			s.divide(typed.Else)
		}
	case *ast.ForStmt:
		s.addHead(typed.Init, typed.Cond, typed.Post)
		s.divide(typed.Body)
	case *ast.RangeStmt:
		s.addHead(typed.Key, typed.Value, typed.X)
		s.divide(typed.Body)
	case *ast.SwitchStmt:
		s.addHead(typed.Init, typed.Tag)
		for _, each := range typed.Body.List {
			clause := each.(*ast.CaseClause)
			s.addHead(asNodes(clause.List)...)
			s.addBlock(clause.Colon+1, clause.End(), clause.Body)
		}
	default:
		s.addHead(node)
	}
}

func (s *statement) addHead(nodes ...ast.Node) {
	for _, node := range nodes {
		if node != nil {
			s.head = append(s.head, node)
		}
	}
}

func (s *statement) addBlock(start, end token.Pos, nodes []ast.Stmt) {
	s.blocks = append(s.blocks, block{start, end, statementsOf(nodes, s)})
}

// flatten lists statements and all those within them, in the order of the text.
func flatten(statements ...*statement) []*statement {
	var flat []*statement
	for _, each := range statements {
		flat = append(flat, each)
		for _, inner := range each.blocks {
			flat = append(flat, flatten(inner.statements...)...)
		}
	}
	return flat
}

// action is the statement itself or, of an `if`, the part before the condition.
func (s *statement) action() ast.Stmt {
	if conditional, isIf := s.node.(*ast.IfStmt); isIf {
		return conditional.Init
	}
	return s.node
}

// call is the one that the statement makes for its effect, if it keeps no result but an error.
func (s *statement) call() *ast.CallExpr {
	var values []ast.Expr
	switch typed := s.action().(type) {
	case *ast.ExprStmt:
		values = []ast.Expr{typed.X}
	case *ast.ReturnStmt:
		values = typed.Results
	case *ast.AssignStmt:
		if !slices.ContainsFunc(typed.Lhs, holdsValue) {
			values = typed.Rhs
		}
	}
	if len(values) != 1 {
		return nil
	}
	call, _ := values[0].(*ast.CallExpr)
	// As in utilruntime.Must(api.AddToScheme(scheme)).
	if call != nil && len(call.Args) == 1 && checksError.MatchString(nameOf(call.Fun)) {
		if inner, isCall := call.Args[0].(*ast.CallExpr); isCall {
			return inner
		}
	}
	return call
}

func holdsValue(target ast.Expr) bool {
	name, isName := target.(*ast.Ident)
	return !isName || name.Name != "_" && (name.Obj == nil || !isError(name.Obj))
}

// targets are what its head declares or assigns to.
func (s *statement) targets() []ast.Expr {
	var targets []ast.Expr
	if loop, isRange := s.node.(*ast.RangeStmt); isRange && loop.Key != nil {
		targets = append(targets, loop.Key)
		if loop.Value != nil {
			targets = append(targets, loop.Value)
		}
	}
	for _, node := range s.head {
		switch typed := node.(type) {
		case *ast.AssignStmt:
			targets = append(targets, typed.Lhs...)
		case *ast.IncDecStmt:
			targets = append(targets, typed.X)
		case *ast.DeclStmt:
			for _, spec := range typed.Decl.(*ast.GenDecl).Specs {
				for _, name := range namesOf(spec) {
					targets = append(targets, name)
				}
			}
		}
	}
	return targets
}

func namesOf(spec ast.Spec) []*ast.Ident {
	switch typed := spec.(type) {
	case *ast.ValueSpec:
		return typed.Names
	case *ast.TypeSpec:
		return []*ast.Ident{typed.Name}
	}
	return nil
}

func (s *statement) assigns(variable *ast.Object) bool {
	return slices.ContainsFunc(s.targets(), func(target ast.Expr) bool {
		name, isName := target.(*ast.Ident)
		return isName && name.Obj == variable
	})
}

// errorSources are the statements that may have set an error which this one looks at.
func (s *statement) errorSources() []*statement {
	for _, name := range all[*ast.Ident](s.head...) {
		if name.Obj == nil || !isError(name.Obj) || s.assigns(name.Obj) || contains(s.node, name.Obj.Decl.(ast.Node)) {
			continue
		}
		for earlier := s.previous; earlier != nil; earlier = earlier.previous {
			sources := slices.DeleteFunc(flatten(earlier), func(each *statement) bool { return !each.assigns(name.Obj) })
			if len(sources) > 0 {
				return sources
			}
		}
	}
	return nil
}

// checkedError is the one in the condition of the `if` that the statement is directly in.
func (s *statement) checkedError() *ast.Ident {
	if s.parent == nil {
		return nil
	}
	conditional, isIf := s.parent.node.(*ast.IfStmt)
	if !isIf || !contains(conditional.Body, s.node) {
		return nil
	}
	for _, comparison := range all[*ast.BinaryExpr](conditional.Cond) {
		name, isName := comparison.X.(*ast.Ident)
		if isName && comparison.Op == token.NEQ && name.Obj != nil && isError(name.Obj) {
			return name
		}
	}
	return nil
}

// loop is the innermost one around the statement.
func (s *statement) loop() *statement {
	for outer := s.parent; outer != nil; outer = outer.parent {
		switch outer.node.(type) {
		case *ast.ForStmt, *ast.RangeStmt:
			return outer
		}
	}
	return nil
}
