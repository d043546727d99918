package main

import (
	"go/ast"
	"strings"
)

// ending is how a statement of the original ends the set-up.
type ending int

const (
	goesOn ending = iota
	// succeeds is a return without an error.
	succeeds
	// exits ends the process without an error, as after --version.
	exits
	fails
)

func (s *slice) endingOf(each *statement) ending {
	if isExit, isFailure := s.exitOf(each); isFailure {
		return fails
	} else if isExit {
		return exits
	}
	if call := each.call(); call != nil && nameOf(call.Fun) == "panic" && !s.isHelper() {
		return fails
	}
	// A helper's returns stay as they are.
	returned, isReturn := each.node.(*ast.ReturnStmt)
	if !isReturn || s.isHelper() {
		return goesOn
	}
	hasResult := len(returned.Results) > 0 && !isZero(returned.Results[len(returned.Results)-1])
	if hasResult || each.checkedError() != nil && !endsInError(s.signature) {
		return fails
	}
	return succeeds
}

// cause is the error that a failure turns into.
type cause struct {
	// message is for the start of the error's text.
	message string
	// wrapped is an error that the original has at hand.
	wrapped ast.Expr
	// arguments are those of a call like Fatalf, if isFormatted, or like Fatal.
	arguments   []ast.Expr
	isFormatted bool
}

func (c cause) code() []ast.Node {
	if c.wrapped != nil {
		return []ast.Node{c.wrapped}
	}
	return asNodes(c.arguments)
}

// lastWords is the call that logs why a statement fails.
func (s *slice) lastWords(failure *statement) *ast.CallExpr {
	if _, isReturn := failure.node.(*ast.ReturnStmt); isReturn && endsInError(s.signature) {
		return nil
	}
	if call := failure.call(); call != nil && nameOf(call.Fun) == "panic" {
		return call
	}
	if call := s.loggerCall(failure, fatalMethod); call != nil && nameOf(call.Fun) != "FlushAndExit" {
		return call
	}
	return s.loggerCall(failure.previous, logMethod)
}

func (s *slice) causeOf(failure *statement) cause {
	if returned, isReturn := failure.node.(*ast.ReturnStmt); isReturn && endsInError(s.signature) {
		return cause{wrapped: returned.Results[len(returned.Results)-1]}
	}
	var found cause
	if checked := failure.checkedError(); checked != nil {
		found.wrapped = checked
	}
	call := s.lastWords(failure)
	if call == nil || call.Ellipsis.IsValid() {
		if found.wrapped == nil {
			found.message = "the set-up ends at " + s.place(failure.node)
		}
		return found
	}

	method, arguments := nameOf(call.Fun), call.Args
	if strings.HasPrefix(method, "Fprint") {
		arguments = arguments[1:]
	}
	if strings.HasSuffix(method, "f") {
		return cause{arguments: arguments, isFormatted: true}
	}
	// The form of logr: an error, a message, and pairs of keys and values.
	if len(arguments) >= 2 && strings.HasPrefix(method, "Error") {
		if message, isText := stringOf(arguments[1]); isText {
			return cause{message: withValues(message, arguments[2:]), wrapped: unlessNil(arguments[0])}
		}
	}
	if len(arguments) == 1 {
		if message, isText := stringOf(arguments[0]); isText {
			return cause{message: message, wrapped: found.wrapped}
		}
	}
	if len(arguments) == 1 && found.wrapped != nil && s.objectOf(arguments[0]) == s.objectOf(found.wrapped) {
		return found
	}
	return cause{arguments: arguments}
}

// withValues adds those that are plain text, such as the name of a controller.
func withValues(message string, pairs []ast.Expr) string {
	for place := 1; place < len(pairs); place += 2 {
		if value, isText := stringOf(pairs[place]); isText {
			message += " " + value
		}
	}
	return message
}

func unlessNil(expression ast.Expr) ast.Expr {
	if isZero(expression) {
		return nil
	}
	return expression
}
