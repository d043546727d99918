package main

import (
	"fmt"
	"go/ast"
	"go/token"
	"slices"
	"strconv"
	"strings"
)

// edit replaces a stretch of the original's text.
type edit struct {
	start, end token.Pos
	text       string
}

// code is the text of a node in the new file. It makes the given edits, and its own outside those.
func (w *writer) code(node ast.Node, edits ...edit) string {
	given := slices.Clone(edits)
	ast.Inspect(node, func(inner ast.Node) bool {
		if inner == nil {
			return false
		}
		for _, each := range given {
			if each.start <= inner.Pos() && inner.End() <= each.end {
				return false
			}
		}
		text, isReplaced := w.replacement(inner)
		if isReplaced {
			edits = append(edits, edit{inner.Pos(), inner.End(), text})
		}
		return !isReplaced
	})
	slices.SortFunc(edits, func(a, b edit) int { return int(a.start - b.start) })

	var text strings.Builder
	position := node.Pos()
	for _, each := range edits {
		text.WriteString(w.between(position, each.start))
		text.WriteString(each.text)
		position = each.end
	}
	text.WriteString(w.between(position, node.End()))
	return text.String()
}

func (w *writer) codeOfEach(nodes []ast.Node) []string {
	var texts []string
	for _, node := range nodes {
		texts = append(texts, w.code(node))
	}
	return texts
}

func (w *writer) replacement(node ast.Node) (string, bool) {
	switch typed := node.(type) {
	case *ast.CallExpr:
		return w.callReplacement(typed)
	case *ast.CompositeLit:
		if typed == w.options.literal {
			return w.code(typed.Type) + fieldList(w.codeOfEach(w.options.carriedElements())), true
		}
	case *ast.SelectorExpr:
		importPath, name := w.imported(typed)
		if importPath == "" {
			break
		}
		qualifier := w.imports.add(nameOf(typed.X), importPath)
		// Binding flags sets their defaults. With a new set, it does no harm to bind them twice.
		if name == "CommandLine" && strings.HasSuffix(importPath, "flag") {
			return fmt.Sprintf(`%s.NewFlagSet("", %[1]s.ContinueOnError)`, qualifier), true
		}
		return qualifier + "." + name, true
	}
	return "", false
}

func fieldList(fields []string) string {
	if len(fields) <= 1 {
		return "{" + strings.Join(fields, "") + "}"
	}
	return "{\n" + strings.Join(fields, ",\n") + ",\n}"
}

func (w *writer) callReplacement(call *ast.CallExpr) (string, bool) {
	importPath, name := w.imported(call.Fun)
	isOfRuntime := strings.HasPrefix(importPath, runtimePath)
	switch {
	case isOfRuntime && name == "SetupSignalHandler":
		return w.standard("context") + ".Background()", true
	case importPath == "os/signal" && name == "NotifyContext":
		return fmt.Sprintf("%s.WithCancel(%s)", w.standard("context"), w.code(call.Args[0])), true
	case isOfRuntime && name == "GetConfigOrDie" && w.isInSetup:
		return w.user.manager.Name + ".GetConfig()", true
	case isOfRuntime && name == "GetConfig" && w.isInSetup:
		return w.user.manager.Name + ".GetConfig(), error(nil)", true
	case isOfRuntime && strings.HasPrefix(name, "GetConfig"):
		w.note(call, "%s will fail, since a plugin has no kubeconfig: use the manager's GetConfig", w.textOf(call))
	case w.readsEnvironment(call):
		w.note(call, "%s finds nothing, since a plugin has no environment", w.textOf(call))
	}

	defined := w.flagOf(call)
	if defined == nil || defined.target != nil {
		return "", false
	}
	w.noteFlag(call, defined)
	w.usesPointerTo = true
	valueType := defined.valueType
	if name, isOfTime := strings.CutPrefix(valueType, "time."); isOfTime {
		valueType = w.standard("time") + "." + name
	}
	return fmt.Sprintf("%s[%s](%s)", w.freeName("pointerTo"), valueType, w.code(defined.value)), true
}

func (w *writer) standard(name string) string {
	return w.imports.add(name, name)
}

// errorOf is an expression of the type error.
func (w *writer) errorOf(found cause) string {
	if found.wrapped != nil && found.message == "" {
		return w.code(found.wrapped)
	}
	fmtName := w.standard("fmt")
	format := strings.ReplaceAll(found.message, "%", "%%")
	arguments := strings.Join(w.codeOfEach(asNodes(found.arguments)), ", ")
	switch {
	case found.wrapped != nil:
		arguments = strconv.Quote(format+": %w") + ", " + w.code(found.wrapped)
	case len(found.arguments) == 0:
		arguments = strconv.Quote(format)
	case !found.isFormatted:
		arguments = strconv.Quote(strings.TrimSpace(strings.Repeat("%v ", len(found.arguments)))) + ", " + arguments
	}
	return fmt.Sprintf("%s.Errorf(%s)", fmtName, arguments)
}
