package main

import (
	"go/ast"
	"go/token"
	"regexp"
	"slices"
	"strings"
)

const hostMakesCertificates = "the host makes the certificates"

var (
	readyName      = regexp.MustCompile(`(?i)ready|finish`)
	certificateUse = regexp.MustCompile(`(?i)cert|rotat`)
	rotatorCall    = regexp.MustCompile(`(?i)^(AddRotator|BootstrapCert.*)$`)
)

// rotation knows the channel that a certificate rotator closes, and for which many operators wait in
// the background before they set up their controllers.
type rotation struct {
	*source
	// isReadyChannel has the channel, and the parameters that it is passed as.
	isReadyChannel map[*ast.Object]bool
	// wasBackground has the statements that took the place of go statements.
	wasBackground map[ast.Stmt]bool
}

// findRotation also changes the syntax, so that what waited for the channel is a plain statement.
func findRotation(s *source) *rotation {
	r := &rotation{s, map[*ast.Object]bool{}, map[ast.Stmt]bool{}}
	functions := asNodes(s.functions())
	for _, call := range all[*ast.CallExpr](functions...) {
		for _, variable := range s.mentions(asNodes(call.Args)...) {
			if s.isNewChannel(variable) && readyName.MatchString(variable.Name) && certificateUse.MatchString(s.textOf(call)) {
				r.follow(variable)
			}
		}
	}
	for _, block := range all[*ast.BlockStmt](functions...) {
		for place, node := range block.List {
			if plain := r.inForeground(node); plain != nil {
				block.List[place] = plain
				r.wasBackground[plain] = true
			}
		}
	}
	return r
}

func (s *source) isNewChannel(variable *ast.Object) bool {
	_, isAssigned := variable.Decl.(*ast.AssignStmt)
	call, isCall := initialValue(variable).(*ast.CallExpr)
	return isAssigned && isCall && strings.HasPrefix(s.textOf(call), "make(chan struct{}")
}

func (r *rotation) follow(channel *ast.Object) {
	if r.isReadyChannel[channel] {
		return
	}
	r.isReadyChannel[channel] = true
	for _, function := range r.functions() {
		var parameters []*ast.Ident
		for _, field := range function.Type.Params.List {
			parameters = append(parameters, field.Names...)
		}
		for _, call := range r.callsOf(function) {
			place := slices.IndexFunc(call.Args, func(argument ast.Expr) bool { return r.objectOf(argument) == channel })
			if place >= 0 && place < len(parameters) && parameters[place].Name != "_" {
				r.follow(parameters[place].Obj)
			}
		}
	}
}

// inForeground is nil for anything but a go statement whose function waits for the channel.
func (r *rotation) inForeground(node ast.Stmt) ast.Stmt {
	background, isGo := node.(*ast.GoStmt)
	if !isGo {
		return nil
	}
	call := background.Call
	if function := r.functionOf(call.Fun); function != nil && r.waits(function.Body) {
		return &ast.ExprStmt{X: call}
	}
	// A literal becomes a block, in which a return would end the whole set-up.
	literal, isLiteral := call.Fun.(*ast.FuncLit)
	if isLiteral && len(call.Args) == 0 && r.waits(literal.Body) && len(all[*ast.ReturnStmt](literal)) == 0 {
		return literal.Body
	}
	return nil
}

func (r *rotation) waits(body *ast.BlockStmt) bool {
	return body != nil && slices.ContainsFunc(body.List, r.isWait)
}

func (r *rotation) isWait(node ast.Stmt) bool {
	plain, isPlain := node.(*ast.ExprStmt)
	if !isPlain {
		return false
	}
	switch typed := plain.X.(type) {
	case *ast.UnaryExpr:
		return typed.Op == token.ARROW && r.isReadyChannel[r.objectOf(typed.X)]
	case *ast.CallExpr:
		return strings.HasPrefix(strings.ToLower(nameOf(typed.Fun)), "wait") && r.isGivenChannel(typed)
	}
	return false
}

func (r *rotation) isGivenChannel(call *ast.CallExpr) bool {
	given := r.mentions(asNodes(call.Args)...)
	return slices.ContainsFunc(given, func(variable *ast.Object) bool { return r.isReadyChannel[variable] })
}

// signals is true of a statement that only waits for the channel, or closes it.
func (r *rotation) signals(each *statement) bool {
	call := each.call()
	if deferred, isDeferred := each.node.(*ast.DeferStmt); isDeferred {
		call = deferred.Call
	}
	closes := call != nil && nameOf(call.Fun) == "close" && r.isGivenChannel(call)
	return closes || r.isWait(each.node)
}

func (r *rotation) setsUpRotator(call *ast.CallExpr) bool {
	name := nameOf(call.Fun)
	// One of the package's own functions may set up controllers as well.
	if function := r.functionOf(call.Fun); function != nil {
		return r.isGivenChannel(call) && certificateUse.MatchString(name) && !r.waits(function.Body)
	}
	return rotatorCall.MatchString(name) || r.isGivenChannel(call) && !setupName.MatchString(name)
}
