package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"slices"
)

// useEveryVariable adds `_ = name` for each local variable whose readers were all left out, as Go
// would refuse it.
func useEveryVariable(text string) (string, error) {
	file, err := parser.ParseFile(token.NewFileSet(), "", text, 0)
	if err != nil {
		return "", err
	}
	isRead := readVariables(file)
	additions := map[token.Pos]string{}
	for _, body := range bodiesOf(file) {
		for _, each := range flatten(statementsOf(body.List, nil)...) {
			place := each.node.End()
			if len(each.blocks) > 0 {
				place = each.blocks[0].start
			}
			for _, target := range each.targets() {
				name, isName := target.(*ast.Ident)
				if isName && name.Name != "_" && declaresVariable(name) && !isRead[name.Obj] {
					additions[place] += "\n_ = " + name.Name
				}
			}
		}
	}
	for _, place := range slices.Backward(slices.Sorted(maps.Keys(additions))) {
		offset := place - file.FileStart
		text = text[:offset] + additions[place] + text[offset:]
	}
	return text, nil
}

func bodiesOf(file *ast.File) []*ast.BlockStmt {
	var bodies []*ast.BlockStmt
	for _, function := range all[*ast.FuncDecl](file) {
		bodies = append(bodies, function.Body)
	}
	for _, literal := range all[*ast.FuncLit](file) {
		bodies = append(bodies, literal.Body)
	}
	return bodies
}

func declaresVariable(name *ast.Ident) bool {
	return name.Obj != nil && name.Obj.Kind == ast.Var && name.Obj.Pos() == name.Pos()
}

func readVariables(file *ast.File) map[*ast.Object]bool {
	isNoRead := map[ast.Expr]bool{}
	for _, assignment := range all[*ast.AssignStmt](file) {
		for _, target := range assignment.Lhs {
			isNoRead[target] = true
		}
	}
	isRead := map[*ast.Object]bool{}
	for _, name := range all[*ast.Ident](file) {
		if !isNoRead[name] && !declaresVariable(name) {
			isRead[name.Obj] = true
		}
	}
	return isRead
}
