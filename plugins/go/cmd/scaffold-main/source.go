package main

import (
	"fmt"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"io"
	"io/fs"
	"maps"
	"path"
	"strings"
)

// source is one parsed package. Names are resolved by the parser's scopes and not by types, which
// would take every dependency.
type source struct {
	folder    string
	positions *token.FileSet
	files     []*sourceFile
	// scope has what is declared at the top of any file.
	scope map[string]*ast.Object
}

type sourceFile struct {
	syntax *ast.File
	text   string
	// imports has the path behind each name that qualifies something in the file.
	imports map[string]string
}

func readPackage(project fs.FS, folder string) (*source, error) {
	entries, err := fs.ReadDir(project, folder)
	if err != nil {
		return nil, fmt.Errorf("cannot read the package %s of the module: %w", folder, err)
	}
	// An operator runs on Linux, wherever it is built.
	target := build.Default
	target.GOOS = "linux"
	target.JoinPath = path.Join
	target.OpenFile = func(name string) (io.ReadCloser, error) { return project.Open(name) }

	s := &source{folder: folder, positions: token.NewFileSet(), scope: map[string]*ast.Object{}}
	for _, entry := range entries {
		name := entry.Name()
		if entry.IsDir() || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			continue
		}
		// The parser reports a file that cannot be read this far.
		if isBuilt, err := target.MatchFile(folder, name); err == nil && !isBuilt {
			continue
		}
		if err := s.parse(project, path.Join(folder, name)); err != nil {
			return nil, err
		}
	}
	for _, file := range s.files {
		file.imports = s.importsOf(file.syntax)
	}
	return s, nil
}

func (s *source) parse(project fs.FS, name string) error {
	text, err := fs.ReadFile(project, name)
	if err != nil {
		return err
	}
	syntax, err := parser.ParseFile(s.positions, name, text, parser.ParseComments)
	if err != nil {
		return err
	}
	s.files = append(s.files, &sourceFile{syntax: syntax, text: string(text)})
	maps.Copy(s.scope, syntax.Scope.Objects)
	return nil
}

func (s *source) fileAt(position token.Pos) *sourceFile {
	for _, file := range s.files {
		if file.syntax.FileStart <= position && position <= file.syntax.FileEnd {
			return file
		}
	}
	panic("a position is in no file")
}

func (s *source) between(start, end token.Pos) string {
	file := s.fileAt(start)
	return file.text[start-file.syntax.FileStart : end-file.syntax.FileStart]
}

func (s *source) textOf(node ast.Node) string {
	return s.between(node.Pos(), node.End())
}

// place is FILE:LINE.
func (s *source) place(node ast.Node) string {
	position := s.positions.Position(node.Pos())
	return fmt.Sprintf("%s:%d", position.Filename, position.Line)
}

// objectOf is nil for anything but a name that the package declares.
func (s *source) objectOf(expression ast.Expr) *ast.Object {
	name, isName := expression.(*ast.Ident)
	if !isName || name.Name == "_" {
		return nil
	}
	if name.Obj != nil {
		return name.Obj
	}
	return s.scope[name.Name]
}

func (s *source) isGlobal(object *ast.Object) bool {
	return s.scope[object.Name] == object
}

// mentions lists what some code refers to, or declares.
func (s *source) mentions(nodes ...ast.Node) []*ast.Object {
	var objects []*ast.Object
	for _, node := range nodes {
		fields := map[*ast.Ident]bool{}
		for _, selector := range all[*ast.SelectorExpr](node) {
			fields[selector.Sel] = true
		}
		for _, name := range all[*ast.Ident](node) {
			if object := s.objectOf(name); object != nil && !fields[name] {
				objects = append(objects, object)
			}
		}
	}
	return objects
}

// imported splits a qualified name such as ctrl.Options. Both parts are empty for anything else.
func (s *source) imported(expression ast.Expr) (importPath, name string) {
	selector, isSelector := expression.(*ast.SelectorExpr)
	if !isSelector {
		return "", ""
	}
	qualifier, isName := selector.X.(*ast.Ident)
	if !isName || s.objectOf(qualifier) != nil {
		return "", ""
	}
	return s.fileAt(qualifier.Pos()).imports[qualifier.Name], selector.Sel.Name
}

// functionOf is nil for anything but the name of one of the package's functions.
func (s *source) functionOf(expression ast.Expr) *ast.FuncDecl {
	object := s.objectOf(expression)
	if object == nil {
		return nil
	}
	function, _ := object.Decl.(*ast.FuncDecl)
	return function
}

// functions include methods.
func (s *source) functions() []*ast.FuncDecl {
	var functions []*ast.FuncDecl
	for _, file := range s.files {
		for _, function := range all[*ast.FuncDecl](file.syntax) {
			if function.Body != nil {
				functions = append(functions, function)
			}
		}
	}
	return functions
}
