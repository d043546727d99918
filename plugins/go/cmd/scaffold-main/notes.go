package main

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/token"
	"regexp"
	"slices"
	"strings"
)

// setupName matches the functions by which controllers and webhooks are mostly registered.
var setupName = regexp.MustCompile(`WithManager|ManagedBy$|^AddToManager$`)

// note tells the author where the plugin differs from the operator.
type note struct {
	position token.Pos
	text     string
}

func (w *writer) note(node ast.Node, format string, arguments ...any) {
	w.notes = append(w.notes, note{node.Pos(), w.place(node) + ": " + fmt.Sprintf(format, arguments...)})
}

func (w *writer) noteFlag(call *ast.CallExpr, defined *flag) {
	w.note(call, "the flag %s keeps its default, %s", w.flagName(defined), w.brief(defined.value))
}

func (w *writer) flagName(defined *flag) string {
	if name, isText := stringOf(defined.name); isText {
		return "--" + name
	}
	return w.brief(defined.name)
}

// brief is the start of a node's text, on one line.
func (w *writer) brief(node ast.Node) string {
	const longest = 70
	text := []rune(strings.Join(strings.Fields(w.textOf(node)), " "))
	if len(text) > longest {
		return string(text[:longest]) + "…"
	}
	return string(text)
}

// allNotes are in the order of the original's text.
func (w *writer) allNotes() []string {
	for _, field := range w.options.fields {
		if !slices.Contains(carriedOptions, field.name) && !processOption.MatchString(field.name) {
			w.note(field.node, "left out the manager's option %s, which a plugin does not have", field.name)
		}
	}
	w.noteStatements()
	slices.SortFunc(w.notes, func(a, b note) int {
		return cmp.Or(cmp.Compare(a.position, b.position), cmp.Compare(a.text, b.text))
	})
	var texts []string
	for _, each := range slices.Compact(w.notes) {
		texts = append(texts, each.text)
	}
	return texts
}

// noteStatements goes through the whole package, so that no controller is lost in silence wherever
// it is set up.
func (w *writer) noteStatements() {
	isKept := map[ast.Stmt]bool{}
	// These run as the operator starts.
	isOnPath := map[ast.Stmt]bool{}
	for _, part := range w.slices() {
		for _, each := range flatten(part.statements...) {
			isKept[each.node] = isKept[each.node] || part.kept[each]
			isOnPath[each.node] = true
		}
	}
	statements := slices.Concat(w.maker.statements, w.user.statements)
	for _, function := range w.functions() {
		if function != w.maker.declaration && function != w.user.declaration {
			statements = append(statements, statementsOf(function.Body.List, nil)...)
		}
	}
	for _, each := range flatten(statements...) {
		if !isKept[each.node] && !w.leadsToManager(each.head, map[*ast.Object]bool{}) {
			w.noteLeftOut(each, isOnPath[each.node])
		}
	}
}

func (w *writer) noteLeftOut(each *statement, isOnPath bool) {
	var subject ast.Node = each.node
	call := each.call()
	if call != nil {
		subject = call
	}
	isOmitted, reason := w.omission(each)
	isSetup := func(call *ast.CallExpr) bool { return setupName.MatchString(nameOf(call.Fun)) }
	_, isGo := each.node.(*ast.GoStmt)
	switch {
	case isOmitted && reason != "":
		w.note(each.node, "left out %s: %s", w.brief(subject), reason)
	case isOmitted:
	case w.actsOn(each) || slices.ContainsFunc(all[*ast.CallExpr](each.head...), isSetup):
		w.note(each.node, "left out %s, which uses the manager: add it to the set-up if the plugin needs it", w.brief(subject))
	case isOnPath && isGo:
		w.note(each.node, "left out %s: %s", w.brief(subject), noBackground)
	case isOnPath && call != nil && w.mayMatter(each, call):
		w.note(each.node, "left out %s, on which the set-up does not seem to depend", w.brief(subject))
	}
}

// mayMatter is true of a call of a function that may change what cannot be seen from here.
func (w *writer) mayMatter(each *statement, call *ast.CallExpr) bool {
	root, _ := rootOf(call.Fun)
	isImported := w.objectOf(root) == nil && root != call.Fun
	isFunction := isImported || w.functionOf(call.Fun) != nil
	_, isReturn := each.node.(*ast.ReturnStmt)
	isExit, _ := w.exitOf(each)
	return isFunction && !isReturn && !isExit && !w.isLog(each) && !processCall.MatchString(w.textOf(call.Fun))
}
