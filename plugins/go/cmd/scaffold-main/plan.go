package main

import (
	"go/ast"
	"go/token"
	"slices"
)

// plan is which code goes into the new file: the statements that act on the manager, the options
// that carry over, and all that those depend on.
type plan struct {
	*managerUse
	maker, user *entry
	options     *managerOptions

	// starters run first, as init functions do.
	starters []*slice
	// registration leads up to the options. setup does not repeat it, but may use its variables.
	registration *slice
	setup        *slice
	helpers      map[*ast.FuncDecl]*slice

	// globals are the package's declarations that are needed.
	globals map[*ast.Object]bool
	// hasGrown is whether anything was added in this round.
	hasGrown bool
}

func newPlan(s *source) (*plan, error) {
	rotation := findRotation(s)
	maker, user, err := findEntries(s)
	if err != nil {
		return nil, err
	}
	managers := []*ast.Object{user.manager}
	if maker.manager != nil {
		managers = append(managers, maker.manager)
	}
	p := &plan{
		managerUse: newManagerUse(rotation, maker.call, managers...),
		maker:      maker,
		user:       user,
		options:    readOptions(s, maker),
		helpers:    map[*ast.FuncDecl]*slice{},
		globals:    map[*ast.Object]bool{},
	}
	p.addStarters()
	p.registration = p.newSlice(asRegistration, maker.signature, maker.beforeCreation())
	p.registration.need(p.options.prune([]ast.Node{p.options.argument})...)

	// The set-up starts afresh whenever the registration has gained statements, so as not to repeat them.
	for count := -1; count != len(p.registration.kept); {
		count = len(p.registration.kept)
		p.setup = p.newSlice(asSetup, user.signature, p.untilStart())
		p.growAll()
		p.hoist()
	}
	return p, nil
}

// hoist gives the registration those of the set-up's statements that cannot run after it: the rest
// of a block that it has a part of, and what reads a variable that it goes on to change.
func (p *plan) hoist() {
	changedLater := map[*ast.Object]bool{}
	isChangedLater := func(variable *ast.Object) bool { return changedLater[variable] && p.isShared(variable) }
	for _, each := range slices.Backward(flatten(p.registration.statements...)) {
		mentioned := p.mentions(each.head...)
		isEntangled := p.registration.kept[each.parent] || slices.ContainsFunc(mentioned, isChangedLater)
		// An init function has no connection, and must not return before it has registered.
		canMove := !slices.Contains(mentioned, p.connection()) && p.setup.endingOf(each) != succeeds
		if p.setup.kept[each] && isEntangled && canMove && variableGroup(each) == nil {
			p.registration.keep(each)
		}
		if p.registration.kept[each] {
			for _, variable := range p.changes(each, map[*ast.FuncDecl]bool{}) {
				changedLater[variable] = true
			}
		}
	}
}

// isShared is true of a variable that the set-up takes from the registration. Each has its own err.
func (p *plan) isShared(variable *ast.Object) bool {
	return p.registration.locals[variable] && p.setup.locals[variable] && variable.Name != "err"
}

func (p *plan) growAll() {
	for p.hasGrown = true; p.hasGrown; {
		p.hasGrown = false
		for _, each := range p.slices() {
			each.grow()
		}
	}
}

// addStarters counts main among them if the manager is made elsewhere, since main may set flags.
func (p *plan) addStarters() {
	for _, name := range []string{"init", "main"} {
		for _, function := range p.functions() {
			isEntry := function == p.maker.declaration || function == p.user.declaration
			if function.Name.Name == name && function.Recv == nil && !isEntry {
				statements := statementsOf(function.Body.List, nil)
				p.starters = append(p.starters, p.newSlice(asStarter, function.Type, statements))
			}
		}
	}
}

// untilStart leaves out what runs when the manager has stopped.
func (p *plan) untilStart() []*statement {
	start := slices.IndexFunc(p.user.statements, func(each *statement) bool {
		return each.call() != nil && p.methodOf(each.call()) == "Start"
	})
	if start < 0 {
		return p.user.statements
	}
	return p.user.statements[:start]
}

func (p *plan) slices() []*slice {
	found := slices.Concat(p.starters, []*slice{p.registration, p.setup})
	for _, function := range p.functions() {
		if helper := p.helpers[function]; helper != nil {
			found = append(found, helper)
		}
	}
	return found
}

func (p *plan) needGlobal(object *ast.Object) {
	if p.globals[object] {
		return
	}
	p.globals[object] = true
	p.hasGrown = true
	if function, isFunction := object.Decl.(*ast.FuncDecl); isFunction {
		p.needFunction(function)
		return
	}
	declared := definitionOf(object)
	// A constant may take its value from its place in the group.
	if object.Kind == ast.Con {
		declared = []ast.Node{p.groupOf(object.Decl.(ast.Node))}
	}
	p.needGlobalsOf(p.options.prune(declared)...)
	for _, function := range p.functions() {
		if function.Recv != nil && slices.Contains(p.mentions(function.Recv), object) {
			p.needFunction(function)
		}
	}
}

func (p *plan) needGlobalsOf(nodes ...ast.Node) {
	for _, object := range p.mentions(nodes...) {
		if p.isGlobal(object) {
			p.needGlobal(object)
		}
	}
}

func (p *plan) groupOf(spec ast.Node) *ast.GenDecl {
	groups := all[*ast.GenDecl](p.fileAt(spec.Pos()).syntax)
	return groups[slices.IndexFunc(groups, func(group *ast.GenDecl) bool { return contains(group, spec) })]
}

func (p *plan) needFunction(function *ast.FuncDecl) {
	if function.Body == nil || p.helpers[function] != nil {
		return
	}
	statements := statementsOf(function.Body.List, nil)
	definesFlag := func(each *statement) bool { return p.flagOf(each.call()) != nil }
	purpose := asHelper
	isProcedure := function.Recv == nil && function.Type.Results.NumFields() == 0
	if isProcedure && !p.touches(function.Type) && slices.ContainsFunc(flatten(statements...), definesFlag) {
		purpose = asFlagHelper
	}
	helper := p.newSlice(purpose, function.Type, statements)
	p.helpers[function] = helper
	p.needGlobalsOf(function.Type)
	// What it is given may be what the caller needs set.
	for _, parameter := range function.Type.Params.List {
		if _, isPointer := parameter.Type.(*ast.StarExpr); isPointer && !flagSetName.MatchString(p.textOf(parameter.Type)) {
			helper.need(parameter)
		}
	}
}

// changes lists the variables that a statement may change, also through the functions that it calls.
func (p *plan) changes(each *statement, visited map[*ast.FuncDecl]bool) []*ast.Object {
	changed := each.targets()
	call := each.call()
	if defined := p.flagOf(call); defined != nil {
		changed = []ast.Expr{defined.target}
	} else {
		for _, address := range all[*ast.UnaryExpr](each.head...) {
			if address.Op == token.AND && (p.options.literal == nil || !contains(p.options.literal, address)) {
				changed = append(changed, address.X)
			}
		}
		changed = append(changed, p.handedOver(each)...)
	}

	var variables []*ast.Object
	for _, target := range changed {
		root, field := rootOf(target)
		variable := p.objectOf(root)
		// The host decides how to connect.
		tunesConnection := variable == p.connection() && field != ""
		if variable != nil && !tunesConnection && !p.options.isLeftOut(variable, field) {
			variables = append(variables, variable)
		}
	}
	if call != nil {
		variables = append(variables, p.changedBy(p.functionOf(call.Fun), visited)...)
	}
	return variables
}

// connection is the variable that has the manager's *rest.Config, if one does.
func (p *plan) connection() *ast.Object {
	return p.objectOf(p.maker.call.Args[0])
}

// handedOver is the receiver and the arguments of a call that is made for its effect.
func (p *plan) handedOver(each *statement) []ast.Expr {
	call := each.call()
	if isExit, _ := p.exitOf(each); call == nil || isExit || p.isLog(each) || setsUpProcess.MatchString(nameOf(call.Fun)) {
		return nil
	}
	candidates := slices.Clone(call.Args)
	if selector, isMethod := call.Fun.(*ast.SelectorExpr); isMethod {
		candidates = append(candidates, selector.X)
	}
	return slices.DeleteFunc(candidates, func(candidate ast.Expr) bool {
		root, _ := rootOf(candidate)
		variable := p.objectOf(root)
		if variable == nil || variable.Kind != ast.Var || variable == p.connection() {
			return true
		}
		return contextName.MatchString(variable.Name) || loggerName.MatchString(variable.Name)
	})
}

// changedBy lists the package's variables that a function may change.
func (p *plan) changedBy(function *ast.FuncDecl, visited map[*ast.FuncDecl]bool) []*ast.Object {
	if function == nil || function.Body == nil || visited[function] {
		return nil
	}
	visited[function] = true
	var variables []*ast.Object
	for _, each := range flatten(statementsOf(function.Body.List, nil)...) {
		variables = append(variables, p.changes(each, visited)...)
	}
	return slices.DeleteFunc(variables, func(variable *ast.Object) bool { return !p.isGlobal(variable) })
}

// leadsToManager is true of code that makes the manager, or refers to a function that does.
func (p *plan) leadsToManager(nodes []ast.Node, visited map[*ast.Object]bool) bool {
	if slices.ContainsFunc(nodes, func(node ast.Node) bool { return contains(node, p.maker.call) }) {
		return true
	}
	for _, object := range p.mentions(nodes...) {
		if p.isGlobal(object) && !visited[object] {
			visited[object] = true
			if p.leadsToManager([]ast.Node{object.Decl.(ast.Node)}, visited) {
				return true
			}
		}
	}
	return false
}
