package main

import (
	"fmt"
	"go/ast"
	"go/token"
	"slices"
	"strings"
)

// bodyWriter writes the statements that a slice keeps.
type bodyWriter struct {
	*writer
	slice *slice
	// returnsError is whether the new function can return a failure. Otherwise it panics.
	returnsError bool
	// gainsResult is whether the original returned nothing.
	gainsResult bool
}

func (b bodyWriter) list(statements []*statement) string {
	var lines []string
	for _, each := range statements {
		text := b.inPlaceOf(each)
		if text == "" {
			continue
		}
		if len(lines) > 0 && b.startsParagraph(each) {
			lines = append(lines, "")
		}
		lines = append(lines, text)
	}
	return strings.Join(lines, "\n")
}

func (b bodyWriter) startsParagraph(each *statement) bool {
	if each.previous == nil || each.previous.node.End() > each.node.Pos() {
		return false
	}
	return strings.Contains(b.between(each.previous.node.End(), each.node.Pos()), "\n\n")
}

func (b bodyWriter) inPlaceOf(each *statement) string {
	if b.slice.kept[each] {
		return b.statement(each)
	}
	if _, isReturn := each.node.(*ast.ReturnStmt); isReturn && b.slice.isHelper() && b.returnsError && b.slice.isBarred(each) {
		return "return nil"
	}
	if len(each.blocks) > 0 {
		return ""
	}
	// Later statements may use the error's variable that this one declared.
	var declarations []string
	for _, target := range each.targets() {
		variable := b.objectOf(target)
		if variable != nil && isError(variable) && b.slice.declares(variable) && variable.Pos() == target.Pos() {
			declarations = append(declarations, fmt.Sprintf("var %s error", variable.Name))
		}
	}
	return strings.Join(declarations, "\n")
}

func (b bodyWriter) statement(each *statement) string {
	call := each.call()
	if defined := b.flagOf(call); defined != nil && defined.target != nil {
		return b.flagDefault(each, defined)
	}
	if group := variableGroup(each); group != nil && b.slice.purpose != asHelper {
		return b.declaration(group, func(variable *ast.Object) bool {
			return b.slice.declares(variable) && b.declaringFlag(variable) == nil
		})
	}
	if b.wasBackground[each.node] {
		b.note(each.node, "what waited here for certificates, in the background, now runs at once: %s", hostMakesCertificates)
	}
	switch b.slice.endingOf(each) {
	case fails:
		return b.fail(b.errorOf(b.slice.causeOf(each)))
	case succeeds:
		return "return nil"
	}
	switch node := each.node.(type) {
	case *ast.ReturnStmt:
		if b.gainsResult {
			return "return nil"
		}
	case *ast.AssignStmt:
		// Whatever still waits for the channel must find it closed.
		if channel := b.objectOf(node.Lhs[0]); b.isReadyChannel[channel] {
			return fmt.Sprintf("%s\nclose(%s) // %s", b.code(node), channel.Name, hostMakesCertificates)
		}
	case *ast.ExprStmt:
		if call != nil && node.X == call && b.hasErrorToCheck(node, b.functionOf(call.Fun)) {
			return fmt.Sprintf("if err := %s; err != nil {\n%s\n}", b.code(call), b.fail("err"))
		}
	case *ast.IfStmt:
		inner := each.blocks[0].statements
		if node.Init == nil && node.Else == nil && b.isTrueWithoutEnvironment(node.Cond) && !declaresAny(inner) {
			return b.list(inner)
		}
	}

	var edits []edit
	for _, inner := range each.blocks {
		edits = append(edits, edit{inner.start, inner.end, "\n" + withNewline(b.list(inner.statements))})
	}
	return b.code(each.node, edits...)
}

// hasErrorToCheck is true also of a function whose error a go statement dropped.
func (b bodyWriter) hasErrorToCheck(node ast.Stmt, function *ast.FuncDecl) bool {
	return b.gainsError(function) || b.wasBackground[node] && returnsOnlyError(function.Type)
}

func withNewline(text string) string {
	if text == "" {
		return ""
	}
	return text + "\n"
}

func (b bodyWriter) fail(err string) string {
	if b.returnsError {
		return "return " + err
	}
	return "panic(" + err + ")"
}

func (b bodyWriter) flagDefault(each *statement, defined *flag) string {
	b.noteFlag(each.call(), defined)
	value := fmt.Sprintf("%s // the default of %s", b.code(defined.value), b.flagName(defined))
	root, _ := rootOf(defined.target)
	variable := b.objectOf(root)
	if variable == nil || b.declaringFlag(variable) != each {
		target := strings.TrimPrefix("*"+b.code(defined.target), "*&")
		return fmt.Sprintf("%s = %s", target, value)
	}
	valueType := variable.Decl.(*ast.ValueSpec).Type
	if typedValue.MatchString(b.textOf(valueType) + " " + b.textOf(defined.value)) {
		return fmt.Sprintf("%s := %s", variable.Name, value)
	}
	return fmt.Sprintf("var %s %s = %s", variable.Name, b.code(valueType), value)
}

// declaringFlag is the definition of a flag that can declare its variable too, being the first use
// of that and in the same block.
func (b bodyWriter) declaringFlag(variable *ast.Object) *statement {
	spec, isValue := variable.Decl.(*ast.ValueSpec)
	if !isValue || len(spec.Values) > 0 || b.slice.purpose == asHelper {
		return nil
	}
	uses := slices.DeleteFunc(flatten(b.slice.statements...), func(each *statement) bool {
		return !b.slice.kept[each] || !slices.Contains(b.mentions(each.head...), variable)
	})
	if len(uses) < 2 || !contains(uses[0].node, spec) || uses[0].parent != uses[1].parent {
		return nil
	}
	defined := b.flagOf(uses[1].call())
	if defined == nil || defined.target == nil || slices.Contains(b.mentions(defined.value), variable) {
		return nil
	}
	if b.textOf(defined.target) != "&"+variable.Name {
		return nil
	}
	return uses[1]
}

func variableGroup(each *statement) *ast.GenDecl {
	if declaration, isDeclaration := each.node.(*ast.DeclStmt); isDeclaration {
		if group := declaration.Decl.(*ast.GenDecl); group.Tok == token.VAR {
			return group
		}
	}
	return nil
}

// declaresAny is true of statements that need a scope of their own.
func declaresAny(statements []*statement) bool {
	return slices.ContainsFunc(statements, func(each *statement) bool {
		assignment, isAssignment := each.node.(*ast.AssignStmt)
		_, isDeclaration := each.node.(*ast.DeclStmt)
		return isDeclaration || isAssignment && assignment.Tok == token.DEFINE
	})
}
