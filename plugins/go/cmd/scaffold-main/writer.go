package main

import (
	"fmt"
	"go/ast"
	"go/format"
	"go/token"
	"maps"
	"slices"
	"strings"
)

const (
	operatorPath = "oarlock.dev/sdk/operator"
	// With the constraint, the module's own builds and `go mod tidy` never look for the SDK.
	header = `//go:build ignore

// This is the operator as an Oarlock plugin. Build it with ` + "`oarlock build`" + `.
package main`
)

// writer puts a plan's code together as one file.
type writer struct {
	*plan
	imports importList
	notes   []note
	// isInSetup is whether the code that is being written has the manager at hand.
	isInSetup     bool
	usesPointerTo bool
}

func write(p *plan) (text string, notes []string, err error) {
	w := &writer{plan: p, imports: importList{}}
	parts := slices.Concat(w.globalDeclarations(), w.entryFunctions(), w.helperFunctions())
	if w.usesPointerTo {
		parts = append(parts, fmt.Sprintf("func %s[T any](value T) *T { return &value }", w.freeName("pointerTo")))
	}
	parts = append(parts, "// A plugin's main never runs.\nfunc main() {}\n")
	parts = append([]string{header, w.imports.declaration(p.source)}, parts...)

	text, err = useEveryVariable(strings.Join(parts, "\n\n"))
	if err != nil {
		return "", nil, fmt.Errorf("cannot rearrange the package %s (%w): %s", p.folder, err, byHand)
	}
	formatted, err := format.Source([]byte(text))
	return string(formatted), w.allNotes(), err
}

// freeName is for something new, and differs from every name that the package declares.
func (w *writer) freeName(wanted string) string {
	isTaken := map[string]bool{}
	for _, file := range w.files {
		for _, object := range w.mentions(file.syntax) {
			isTaken[object.Name] = !w.isGlobal(object) || w.globals[object] || isTaken[object.Name]
		}
		for name, importPath := range file.imports {
			isTaken[name] = isTaken[name] || importPath != operatorPath
		}
	}
	name := wanted
	for number := 2; isTaken[name]; number++ {
		name = fmt.Sprint(wanted, number)
	}
	return name
}

func (w *writer) globalDeclarations() []string {
	isNeeded := func(object *ast.Object) bool { return w.globals[object] }
	var declarations []string
	for _, file := range w.files {
		for _, each := range file.syntax.Decls {
			if group, isGroup := each.(*ast.GenDecl); isGroup {
				declarations = append(declarations, w.declaration(group, isNeeded))
			}
		}
	}
	return slices.DeleteFunc(declarations, func(text string) bool { return text == "" })
}

// declaration has those of a group that are needed.
func (w *writer) declaration(group *ast.GenDecl, isNeeded func(*ast.Object) bool) string {
	specs := slices.DeleteFunc(slices.Clone(group.Specs), func(spec ast.Spec) bool {
		return !slices.ContainsFunc(namesOf(spec), func(name *ast.Ident) bool { return isNeeded(name.Obj) })
	})
	if len(specs) == 0 {
		return ""
	}
	if group.Tok == token.CONST {
		return w.code(group)
	}
	for _, comment := range all[*ast.Comment](group) {
		if strings.HasPrefix(comment.Text, "//go:embed") {
			w.note(comment, "left out %s, since its files are not beside the new main file", comment.Text)
		}
	}
	var texts []string
	for _, spec := range specs {
		texts = append(texts, w.neededPart(spec, isNeeded))
	}
	if len(specs) == 1 {
		return fmt.Sprintf("%s %s", group.Tok, texts[0])
	}
	return fmt.Sprintf("%s (\n%s\n)", group.Tok, strings.Join(texts, "\n"))
}

// neededPart leaves out the variables of `a, b string` that are not needed.
func (w *writer) neededPart(spec ast.Spec, isNeeded func(*ast.Object) bool) string {
	variables, isValue := spec.(*ast.ValueSpec)
	if !isValue || !isDivisible(variables) {
		return w.code(spec)
	}
	var names, values []string
	for place, name := range variables.Names {
		if !isNeeded(name.Obj) {
			continue
		}
		names = append(names, name.Name)
		if len(variables.Values) > 0 {
			values = append(values, w.code(variables.Values[place]))
		}
	}
	text := strings.Join(names, ", ")
	if variables.Type != nil {
		text += " " + w.code(variables.Type)
	}
	if len(values) > 0 {
		text += " = " + strings.Join(values, ", ")
	}
	return text
}

// entryFunctions are init and setup. If they share variables, setup is a closure in init.
func (w *writer) entryFunctions() []string {
	paragraphs := w.initParagraphs()
	register := w.register()
	name := w.freeName("setup")
	comment := fmt.Sprintf("// %s runs once, while the module is built: it has no cluster, flags, files or environment.", name)
	var setup string
	if slices.ContainsFunc(slices.Collect(maps.Keys(w.setup.locals)), w.isShared) {
		paragraphs = append(paragraphs, fmt.Sprintf("%s\n%s := func%s", comment, name, w.setupFunction()))
	} else {
		setup = fmt.Sprintf("%s\nfunc %s%s", comment, name, w.setupFunction())
	}
	// gofmt folds the empty ones.
	body := strings.Join(append(paragraphs, register), "\n\n")
	return []string{"func init() {\n" + strings.TrimSpace(body) + "\n}", setup}
}

func (w *writer) initParagraphs() []string {
	var paragraphs []string
	for _, starter := range w.starters {
		text := bodyWriter{writer: w, slice: starter}.list(starter.statements)
		if text != "" && len(starter.locals) > 0 {
			text = "{\n" + text + "\n}"
		}
		paragraphs = append(paragraphs, text)
	}
	body := bodyWriter{writer: w, slice: w.registration}
	return append(paragraphs, w.parameters(w.maker, w.registration), body.list(w.registration.statements))
}

func (w *writer) register() string {
	var preparation string
	var fields []string
	if w.options.argument == w.options.literal {
		fields = w.codeOfEach(w.options.carriedElements())
	} else {
		variable := w.code(w.options.argument)
		if w.options.variable == nil {
			preparation = fmt.Sprintf("%s := %s\n", w.freeName("options"), variable)
			variable = w.freeName("options")
		}
		for _, name := range carriedOptions {
			fields = append(fields, fmt.Sprintf("%s: %s.%[1]s", name, variable))
		}
	}
	operator := w.imports.add(w.freeName("operator"), operatorPath)
	return fmt.Sprintf("%s%s.Register(%[2]s.Options%s, %s)", preparation, operator, fieldList(fields), w.freeName("setup"))
}

// parameters declares those of the original function that are needed, since nothing calls it now.
func (w *writer) parameters(original *entry, kept *slice) string {
	var lines []string
	for _, parameter := range original.parameters() {
		for _, name := range parameter.Names {
			if !kept.declares(name.Obj) {
				continue
			}
			if importPath, _ := w.imported(parameter.Type); importPath == "context" {
				lines = append(lines, fmt.Sprintf("%s := %s.Background()", name.Name, w.standard("context")))
				continue
			}
			w.note(name, "the parameter %s now starts empty: give it its value in the new file", name.Name)
			switch typed := parameter.Type.(type) {
			case *ast.StarExpr:
				lines = append(lines, fmt.Sprintf("%s := new(%s)", name.Name, w.code(typed.X)))
			case *ast.Ellipsis:
				lines = append(lines, fmt.Sprintf("var %s []%s", name.Name, w.code(typed.Elt)))
			default:
				lines = append(lines, fmt.Sprintf("var %s %s", name.Name, w.code(typed)))
			}
		}
	}
	return strings.Join(lines, "\n")
}

// setupFunction starts at the parameters.
func (w *writer) setupFunction() string {
	w.isInSetup = true
	parameters := w.parameters(w.user, w.setup)
	body := bodyWriter{writer: w, slice: w.setup, returnsError: true}.list(w.setup.statements)
	w.isInSetup = false

	qualified := w.maker.call.Fun.(*ast.SelectorExpr)
	importPath, _ := w.imported(qualified)
	return fmt.Sprintf(
		"(%s %s.Manager) error {\n%s\n}",
		w.user.manager.Name,
		w.imports.add(nameOf(qualified.X), importPath),
		withSuccess(withNewline(parameters)+body),
	)
}

// withSuccess ends a body with a return, unless it has one.
func withSuccess(body string) string {
	lastLine := body[strings.LastIndex(body, "\n")+1:]
	if strings.HasPrefix(lastLine, "return ") {
		return body
	}
	return withNewline(body) + "return nil"
}

func (w *writer) helperFunctions() []string {
	var functions []string
	for _, function := range w.functions() {
		helper := w.helpers[function]
		if helper == nil {
			continue
		}
		gainsError := w.gainsError(function)
		returnsError := gainsError || returnsOnlyError(function.Type)
		body := bodyWriter{w, helper, returnsError, gainsError}.list(helper.statements)
		opening := "{\n"
		if gainsError {
			opening = "error {\n"
			body = withSuccess(body)
		}
		functions = append(functions, w.code(function, edit{function.Body.Pos(), function.Body.End(), opening + withNewline(body) + "}"}))
	}
	return functions
}

// gainsError is true of a helper that exits when it fails, if each of its callers can be made to
// take an error in place of that.
func (w *writer) gainsError(function *ast.FuncDecl) bool {
	helper := w.helpers[function]
	if helper == nil || function.Recv != nil || function.Type.Results != nil || !w.mayFail(helper, map[*slice]bool{}) {
		return false
	}
	// The declaration mentions it too.
	plainUses := 1
	for _, caller := range w.functions() {
		for _, each := range flatten(statementsOf(caller.Body.List, nil)...) {
			if _, isPlain := each.node.(*ast.ExprStmt); isPlain && each.call() != nil && w.functionOf(each.call().Fun) == function {
				plainUses++
			}
		}
	}
	uses := 0
	for _, file := range w.files {
		for _, object := range w.mentions(file.syntax) {
			if object == function.Name.Obj {
				uses++
			}
		}
	}
	return uses == plainUses
}

func (w *writer) mayFail(helper *slice, visited map[*slice]bool) bool {
	if helper == nil || visited[helper] {
		return false
	}
	visited[helper] = true
	for each := range helper.kept {
		if helper.endingOf(each) == fails || each.call() != nil && w.mayFail(w.helpers[w.functionOf(each.call().Fun)], visited) {
			return true
		}
	}
	return false
}
