package main

import (
	"go/ast"
	"regexp"
	"slices"
	"strings"
)

const (
	runtimePath = "sigs.k8s.io/controller-runtime"
	managerPath = runtimePath + "/pkg/manager"

	noBackground = "nothing runs in the background of a plugin"
)

var (
	// The manager's methods that serve a process, whose work the host does.
	processMethod = regexp.MustCompile(`^(Start|AddHealthzCheck|AddReadyzCheck|AddMetrics.*Handler)$`)
	certWatcher   = regexp.MustCompile(`(?i)cert.*watcher`)
	probeHelper   = regexp.MustCompile(`(?i)^(probes?|pprof|healthz?)\.|\.(setup|add|register)(healthz?|readyz?|pprof)?(checks|probes)$`)
)

// managerCalls are those that make one.
func (s *source) managerCalls() []*ast.CallExpr {
	var calls []*ast.CallExpr
	for _, file := range s.files {
		for _, call := range all[*ast.CallExpr](file.syntax) {
			importPath, name := s.imported(call.Fun)
			makesOne := importPath == runtimePath && name == "NewManager" || importPath == managerPath && name == "New"
			if makesOne && len(call.Args) == 2 {
				calls = append(calls, call)
			}
		}
	}
	return calls
}

// managerUse knows which variables are the manager, or were made from it.
type managerUse struct {
	*rotation
	creation  *ast.CallExpr
	isManager map[*ast.Object]bool
	isDerived map[*ast.Object]bool
}

func newManagerUse(r *rotation, creation *ast.CallExpr, managers ...*ast.Object) *managerUse {
	m := &managerUse{rotation: r, creation: creation, isManager: map[*ast.Object]bool{}, isDerived: map[*ast.Object]bool{}}
	for _, manager := range managers {
		m.isManager[manager] = true
	}
	for _, function := range m.functions() {
		for _, parameter := range all[*ast.Field](function) {
			importPath, name := m.imported(parameter.Type)
			if name == "Manager" && (importPath == runtimePath || importPath == managerPath) {
				for _, each := range parameter.Names {
					m.isManager[each.Obj] = true
				}
			}
		}
		for _, assignment := range all[*ast.AssignStmt](function) {
			m.derive(assignment.Lhs, assignment.Rhs)
		}
		for _, spec := range all[*ast.ValueSpec](function) {
			for _, name := range spec.Names {
				m.derive([]ast.Expr{name}, spec.Values)
			}
		}
	}
	return m
}

func (m *managerUse) derive(targets, values []ast.Expr) {
	// A command that makes the manager when it runs is not made from it.
	makesManager := slices.ContainsFunc(values, func(value ast.Expr) bool { return contains(value, m.creation) })
	if makesManager || !m.touches(asNodes(values)...) {
		return
	}
	for _, target := range targets {
		root, _ := rootOf(target)
		if variable := m.objectOf(root); variable != nil && !isError(variable) {
			m.isDerived[variable] = true
		}
	}
}

func (m *managerUse) touches(nodes ...ast.Node) bool {
	return slices.ContainsFunc(m.mentions(nodes...), func(object *ast.Object) bool {
		return m.isManager[object] || m.isDerived[object]
	})
}

// methodOf is empty unless the call is to a method of the manager itself.
func (m *managerUse) methodOf(call *ast.CallExpr) string {
	if selector, isSelector := call.Fun.(*ast.SelectorExpr); isSelector && m.isManager[m.objectOf(selector.X)] {
		return selector.Sel.Name
	}
	return ""
}

// actsOn is true of a statement that may register something. One that only takes the manager's
// client or scheme matters only if its result does.
func (m *managerUse) actsOn(each *statement) bool {
	if m.isLog(each) {
		return false
	}
	if _, isRange := each.node.(*ast.RangeStmt); isRange {
		return m.touches(each.head...)
	}
	return slices.ContainsFunc(all[*ast.CallExpr](each.head...), func(call *ast.CallExpr) bool {
		return m.touches(call) && !strings.HasPrefix(m.methodOf(call), "Get")
	})
}

// omission tells whether a statement has no place in a plugin. The reason is empty if the host does
// that work, so that nothing is lost.
func (m *managerUse) omission(each *statement) (isOmitted bool, reason string) {
	call := each.call()
	_, isGo := each.node.(*ast.GoStmt)
	isTouching := m.touches(each.head...)
	// What does not set up the manager may never return.
	if m.wasBackground[each.node] && !m.touches(each.node) || isGo && isTouching {
		return true, noBackground
	}
	if m.signals(each) && !isTouching {
		return true, ""
	}
	if call != nil && m.methodOf(call) == "" && m.setsUpRotator(call) {
		return true, hostMakesCertificates
	}
	if !isTouching {
		return false, ""
	}
	if call != nil && processMethod.MatchString(m.methodOf(call)) {
		return true, ""
	}
	for _, inner := range all[*ast.CallExpr](each.head...) {
		if m.methodOf(inner) == "Start" {
			return true, "the host starts the manager"
		}
	}
	switch {
	case call == nil:
		return false, ""
	case m.methodOf(call) == "Add" && certWatcher.MatchString(m.textOf(call.Args[0])):
		return true, ""
	case m.methodOf(call) == "Add":
		return true, noBackground
	case probeHelper.MatchString(m.textOf(call.Fun)):
		return true, "by its name it serves probes, which the host does"
	}
	return m.onlyServesProcess(m.functionOf(call.Fun)), ""
}

// onlyServesProcess is true of a helper that takes the manager for health checks and the like.
func (m *managerUse) onlyServesProcess(helper *ast.FuncDecl) bool {
	if helper == nil || helper.Body == nil || !returnsAtMostError(helper.Type) || !m.touches(helper.Type) {
		return false
	}
	for _, each := range flatten(statementsOf(helper.Body.List, nil)...) {
		call := each.call()
		if m.actsOn(each) && (call == nil || !processMethod.MatchString(m.methodOf(call))) {
			return false
		}
	}
	return true
}
