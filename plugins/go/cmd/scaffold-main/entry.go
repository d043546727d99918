package main

import (
	"fmt"
	"go/ast"
	"slices"
)

// entry is a function in which the manager appears: from NewManager, or from a helper that returns it.
type entry struct {
	declaration *ast.FuncDecl
	// signature is that of the function literal, if the manager appears in one.
	signature  *ast.FuncType
	statements []*statement
	// creation is the one of the statements that has the call.
	creation *statement
	call     *ast.CallExpr
	// manager is nil if the function returns it at once.
	manager *ast.Object
}

const byHand = "write the plugin's main file by hand, as the manual's page on Go shows"

// findEntries gives the function that makes the manager, and the one that goes on to use it. They
// are mostly the same.
func findEntries(s *source) (maker, user *entry, err error) {
	calls := s.managerCalls()
	if len(calls) == 0 {
		return nil, nil, fmt.Errorf("the package %s does not call controller-runtime's NewManager", s.folder)
	}
	if len(calls) > 1 {
		return nil, nil, fmt.Errorf("%s and %s both make a manager, and a plugin has one: %s",
			s.place(calls[0]), s.place(calls[1]), byHand)
	}
	if maker, err = entryAround(s, calls[0]); err != nil {
		return nil, nil, err
	}
	user = maker
	if maker.returnsManager(s) {
		callers := s.callsOf(maker.declaration)
		if len(callers) != 1 {
			return nil, nil, fmt.Errorf("%s: cannot tell where the manager goes from here: %s", s.place(calls[0]), byHand)
		}
		if user, err = entryAround(s, callers[0]); err != nil {
			return nil, nil, err
		}
	}
	if user.manager == nil || user.returnsManager(s) {
		return nil, nil, fmt.Errorf("%s: the manager does not stay in a local variable: %s", s.place(user.call), byHand)
	}
	return maker, user, nil
}

func (s *source) callsOf(function *ast.FuncDecl) []*ast.CallExpr {
	calls := all[*ast.CallExpr](asNodes(s.functions())...)
	return slices.DeleteFunc(calls, func(call *ast.CallExpr) bool { return s.functionOf(call.Fun) != function })
}

func entryAround(s *source, call *ast.CallExpr) (*entry, error) {
	hasCall := func(node ast.Stmt) bool { return contains(node, call) }
	for _, function := range s.functions() {
		if !contains(function, call) {
			continue
		}
		found := &entry{declaration: function, signature: function.Type, call: call}
		nodes := function.Body.List
		// A command's Run runs after the function that makes the command and binds its flags.
		for _, literal := range all[*ast.FuncLit](function) {
			if contains(literal, call) {
				outer := slices.DeleteFunc(slices.Clone(nodes), func(node ast.Stmt) bool {
					_, isReturn := node.(*ast.ReturnStmt)
					return isReturn || hasCall(node)
				})
				nodes = append(outer, literal.Body.List...)
				found.signature = literal.Type
			}
		}
		found.statements = statementsOf(nodes, nil)
		found.creation = found.statements[slices.IndexFunc(nodes, hasCall)]
		if len(found.creation.blocks) > 0 {
			break
		}
		if targets := found.creation.targets(); len(targets) > 0 {
			if variable := s.objectOf(targets[0]); variable != nil && !s.isGlobal(variable) {
				found.manager = variable
			}
		}
		return found, nil
	}
	return nil, fmt.Errorf("%s: the manager is not made by a plain statement of a function: %s", s.place(call), byHand)
}

func (e *entry) returnsManager(s *source) bool {
	for _, each := range flatten(e.statements...) {
		returned, isReturn := each.node.(*ast.ReturnStmt)
		if !isReturn || len(returned.Results) == 0 {
			continue
		}
		if first := returned.Results[0]; first == e.call || e.manager != nil && s.objectOf(first) == e.manager {
			return true
		}
	}
	return false
}

func (e *entry) beforeCreation() []*statement {
	return e.statements[:slices.Index(e.statements, e.creation)]
}

// parameters include the receiver.
func (e *entry) parameters() []*ast.Field {
	parameters := slices.Clone(e.declaration.Type.Params.List)
	if e.declaration.Recv != nil {
		parameters = append(parameters, e.declaration.Recv.List...)
	}
	if e.signature != e.declaration.Type {
		parameters = append(parameters, e.signature.Params.List...)
	}
	return parameters
}
