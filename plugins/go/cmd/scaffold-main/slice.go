package main

import (
	"go/ast"
	"slices"
)

// purpose is what a function's statements are used as in the new file.
type purpose int

const (
	asStarter purpose = iota
	asRegistration
	asSetup
	// asHelper is kept whole, but for what has no place in a plugin.
	asHelper
	// asFlagHelper defines flags, and keeps those that are needed.
	asFlagHelper
)

// slice is the part of one function that is kept.
type slice struct {
	*plan
	purpose    purpose
	signature  *ast.FuncType
	statements []*statement

	kept   map[*statement]bool
	locals map[*ast.Object]bool
}

func (p *plan) newSlice(purpose purpose, signature *ast.FuncType, statements []*statement) *slice {
	return &slice{
		plan:       p,
		purpose:    purpose,
		signature:  signature,
		statements: statements,
		kept:       map[*statement]bool{},
		locals:     map[*ast.Object]bool{},
	}
}

func (s *slice) isHelper() bool {
	return s.purpose == asHelper || s.purpose == asFlagHelper
}

func (s *slice) grow() {
	for _, each := range flatten(s.statements...) {
		if !s.kept[each] && !s.isBarred(each) && s.isWanted(each) {
			s.keep(each)
		}
	}
}

// isBarred is true of a statement that stays out whatever depends on it.
func (s *slice) isBarred(each *statement) bool {
	if each.parent != nil && s.isBarred(each.parent) {
		return true
	}
	if isOmitted, _ := s.omission(each); isOmitted || s.leadsToManager(each.head, map[*ast.Object]bool{}) {
		return true
	}
	// Only the manager has a connection to give.
	if s.purpose == asRegistration && each.call() != nil && slices.Contains(s.mentions(each.head...), s.connection()) {
		return true
	}
	switch each.node.(type) {
	// These are for a function that lasts as long as the process.
	case *ast.DeferStmt, *ast.GoStmt:
		return !s.isHelper()
	}
	return false
}

func (s *slice) isWanted(each *statement) bool {
	if s.hasRunBefore(each) {
		return false
	}
	if sources := each.errorSources(); sources != nil && !s.actsOn(each) {
		return slices.ContainsFunc(sources, s.isKept)
	}
	if s.isLog(each) {
		return s.isLogWanted(each)
	}
	if s.purpose == asHelper {
		return true
	}
	if s.endingOf(each) != goesOn {
		return s.isEndingWanted(each)
	}
	if _, isBranch := each.node.(*ast.BranchStmt); isBranch {
		return s.kept[each.loop()] || s.kept[each.parent]
	}
	if s.purpose == asSetup && s.actsOn(each) {
		return true
	}
	if s.setsImportedState(each) {
		return true
	}
	return slices.ContainsFunc(s.changes(each, map[*ast.FuncDecl]bool{}), func(variable *ast.Object) bool {
		if s.isGlobal(variable) {
			return s.globals[variable]
		}
		// An error's variable serves many statements, and the manager's is the new function's parameter.
		return s.locals[variable] && !isError(variable) && !s.isManager[variable]
	})
}

func (s *slice) isKept(each *statement) bool {
	return s.kept[each]
}

// hasRunBefore is false of a group of variables, which is divided between the two functions.
func (s *slice) hasRunBefore(each *statement) bool {
	return s.purpose == asSetup && s.registration.kept[each] && variableGroup(each) == nil
}

// declares is true of a local variable that is needed, and that no outer function has.
func (s *slice) declares(variable *ast.Object) bool {
	return s.locals[variable] && !(s.purpose == asSetup && s.isShared(variable))
}

// isLogWanted keeps a line that is all that is done about an error. One that comes before a failure
// becomes the text of that.
func (s *slice) isLogWanted(line *statement) bool {
	for _, each := range flatten(s.statements...) {
		if each.previous == line && s.endingOf(each) == fails && s.lastWords(each) != nil {
			return false
		}
	}
	return s.purpose == asHelper || s.kept[line.parent] && line.checkedError() != nil
}

func (s *slice) isEndingWanted(each *statement) bool {
	ending := s.endingOf(each)
	switch {
	case s.purpose == asSetup && s.actsOn(each):
		return true
	case ending == exits || each.parent == nil:
		return false
	case ending == succeeds:
		// It decides whether the controllers that follow are set up.
		isLater := each.node.Pos() > s.user.creation.node.Pos()
		return s.purpose == asSetup && (isLater || s.kept[each.parent])
	}
	return s.kept[each.parent] || s.checksNeededValues(each.parent)
}

// checksNeededValues is true of a condition like `if name == ""`, where the name is in use.
func (s *slice) checksNeededValues(guard *statement) bool {
	variables := s.mentions(guard.head...)
	isOther := func(variable *ast.Object) bool {
		return isError(variable) || !s.locals[variable] && !s.globals[variable]
	}
	return len(variables) > 0 && !slices.ContainsFunc(variables, isOther) && !s.hasRunBefore(guard)
}

func (s *slice) keep(each *statement) {
	if each == nil || s.kept[each] || s.isBarred(each) {
		return
	}
	s.kept[each] = true
	s.hasGrown = true
	s.need(s.codeOf(each)...)
	s.keep(each.parent)
	if s.actsOn(each) {
		for _, source := range slices.DeleteFunc(each.errorSources(), s.hasRunBefore) {
			s.keep(source)
		}
	}
}

// codeOf is the parts of a statement's head that will be written.
func (s *slice) codeOf(each *statement) []ast.Node {
	if defined := s.flagOf(each.call()); defined != nil && defined.target != nil {
		return []ast.Node{defined.target, defined.value}
	}
	if s.endingOf(each) == fails {
		return s.causeOf(each).code()
	}
	// Each of a group's variables brings in its own value once it is needed.
	if variableGroup(each) != nil && s.purpose != asHelper {
		return nil
	}
	code := s.options.prune(each.head)
	for _, target := range each.targets() {
		code = append(code, target)
	}
	return code
}

func (s *slice) need(nodes ...ast.Node) {
	for _, object := range s.mentions(nodes...) {
		if s.isGlobal(object) {
			s.needGlobal(object)
			continue
		}
		if s.locals[object] {
			continue
		}
		s.locals[object] = true
		s.hasGrown = true
		switch declaration := object.Decl.(type) {
		case *ast.ValueSpec:
			s.need(s.options.prune(definitionOf(object))...)
		case *ast.Field:
			s.need(declaration.Type)
		}
	}
}
