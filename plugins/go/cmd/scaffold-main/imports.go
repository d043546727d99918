package main

import (
	"fmt"
	"go/ast"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	majorVersion = regexp.MustCompile(`[/.]v[0-9]+$`)
	// Imports whose only effect is on a process of its own.
	processImport = regexp.MustCompile(`client-go/plugin/pkg/client/auth|/pprof$|automaxprocs|automemlimit|/logs/json/register$|^embed$`)
)

// importsOf has to guess the name of a package that is imported without one.
func (s *source) importsOf(file *ast.File) map[string]string {
	unknown := map[string]bool{}
	for _, selector := range all[*ast.SelectorExpr](file) {
		if qualifier, isName := selector.X.(*ast.Ident); isName && s.objectOf(qualifier) == nil {
			unknown[qualifier.Name] = true
		}
	}
	imports := map[string]string{}
	var unnamed []string
	for _, spec := range file.Imports {
		importPath, _ := stringOf(spec.Path)
		if spec.Name == nil {
			unnamed = append(unnamed, importPath)
			continue
		}
		imports[spec.Name.Name] = importPath
		delete(unknown, spec.Name.Name)
	}
	for _, guess := range []func(string) string{path.Base, conventionalName} {
		unnamed = slices.DeleteFunc(unnamed, func(importPath string) bool {
			name := guess(importPath)
			if !unknown[name] {
				return false
			}
			imports[name] = importPath
			delete(unknown, name)
			return true
		})
	}
	// Go allows no unused import, so what is left belongs together.
	for name := range unknown {
		if len(unnamed) > 0 {
			imports[name] = slices.MaxFunc(unnamed, func(a, b string) int { return likeness(name, a) - likeness(name, b) })
		}
	}
	return imports
}

func conventionalName(importPath string) string {
	name := path.Base(majorVersion.ReplaceAllString(importPath, ""))
	name = strings.TrimSuffix(strings.TrimPrefix(name, "go-"), "-go")
	return strings.ReplaceAll(name, "-", "")
}

// likeness is how much of the start of a name is in the last part of a path.
func likeness(name, importPath string) int {
	length := len(name)
	for !strings.Contains(conventionalName(importPath), name[:length]) {
		length--
	}
	return length
}

// importList is that of the new file, by name. Its code comes from files that may give one name to
// different packages.
type importList map[string]string

// add gives the name under which a package is imported: the wanted one, if that is free.
func (l importList) add(wanted, importPath string) string {
	name := wanted
	for number := 2; l[name] != "" && l[name] != importPath; number++ {
		name = fmt.Sprint(wanted, number)
	}
	l[name] = importPath
	return name
}

// declaration also has the package's imports that have no name to look for.
func (l importList) declaration(s *source) string {
	lines := map[string]string{}
	for name, importPath := range l {
		line := fmt.Sprintf("%s %q", name, importPath)
		if name == path.Base(importPath) {
			line = fmt.Sprintf("%q", importPath)
		}
		lines[line] = importPath
	}
	for _, file := range s.files {
		for _, spec := range file.syntax.Imports {
			importPath, _ := stringOf(spec.Path)
			if spec.Name != nil && (spec.Name.Name == "_" || spec.Name.Name == ".") && !processImport.MatchString(importPath) {
				lines[s.textOf(spec)] = importPath
			}
		}
	}

	var standard, others string
	for _, line := range slices.Sorted(maps.Keys(lines)) {
		if first, _, _ := strings.Cut(lines[line], "/"); strings.Contains(first, ".") {
			others += line + "\n"
		} else {
			standard += line + "\n"
		}
	}
	return "import (\n" + standard + "\n" + others + ")"
}
