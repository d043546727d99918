package main

import (
	"go/ast"
	"regexp"
	"slices"
)

// carriedOptions are those of the manager that operator.Options has too.
var carriedOptions = []string{"Scheme", "Cache", "Client", "Controller"}

// processOption matches those that are the host's business.
var processOption = regexp.MustCompile(`^(Metrics|Health|Readiness|Liveness|Leader|Lease|Renew|Retry|Webhook|Pprof|Graceful|Logger$)`)

// managerOptions is the second argument of NewManager.
type managerOptions struct {
	argument ast.Expr
	// variable is the argument, if that is one.
	variable *ast.Object
	// literal is the argument, or what the variable starts as. It is nil if that is computed.
	literal *ast.CompositeLit
	// fields are set in the literal or by assignments to the variable.
	fields []optionField
}

type optionField struct {
	name string
	node ast.Node
}

func readOptions(s *source, maker *entry) *managerOptions {
	options := &managerOptions{argument: maker.call.Args[1]}
	options.variable = s.objectOf(options.argument)
	initial := options.argument
	if options.variable != nil {
		initial = initialValue(options.variable)
	}
	options.literal, _ = initial.(*ast.CompositeLit)
	if options.literal != nil {
		for _, element := range options.literal.Elts {
			if pair, isPair := element.(*ast.KeyValueExpr); isPair {
				options.fields = append(options.fields, optionField{nameOf(pair.Key), pair})
			}
		}
	}
	for _, each := range flatten(maker.beforeCreation()...) {
		for _, target := range each.targets() {
			if root, field := rootOf(target); options.is(s.objectOf(root)) && field != "" {
				options.fields = append(options.fields, optionField{field, target})
			}
		}
	}
	return options
}

func initialValue(variable *ast.Object) ast.Expr {
	var values []ast.Expr
	switch declaration := variable.Decl.(type) {
	case *ast.AssignStmt:
		values = declaration.Rhs
	case *ast.ValueSpec:
		values = declaration.Values
	}
	if len(values) != 1 {
		return nil
	}
	return values[0]
}

func (o *managerOptions) is(variable *ast.Object) bool {
	return variable != nil && variable == o.variable
}

// isLeftOut is true of a field of the options that a plugin does not have.
func (o *managerOptions) isLeftOut(variable *ast.Object, field string) bool {
	return o.is(variable) && field != "" && !slices.Contains(carriedOptions, field)
}

// carriedElements are those of the literal that stay.
func (o *managerOptions) carriedElements() []ast.Node {
	var elements []ast.Node
	for _, field := range o.fields {
		if _, isPair := field.node.(*ast.KeyValueExpr); isPair && slices.Contains(carriedOptions, field.name) {
			elements = append(elements, field.node)
		}
	}
	return elements
}

// prune puts the parts of some code that stay in the place of all of it.
func (o *managerOptions) prune(nodes []ast.Node) []ast.Node {
	var pruned []ast.Node
	for _, node := range nodes {
		if o.literal != nil && contains(node, o.literal) {
			pruned = append(pruned, o.carriedElements()...)
		} else {
			pruned = append(pruned, node)
		}
	}
	return pruned
}
