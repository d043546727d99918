package main

import (
	"go/ast"
	"go/token"
	"regexp"
	"strings"
)

// What operators' main functions commonly do, told by names.
var (
	checksError   = regexp.MustCompile(`^([Mm]ust|[Cc]heckErr|exitOnErr)`)
	loggerName    = regexp.MustCompile(`(?i)log(ger|r|rus)?(\b|$)|^fmt$`)
	logMethod     = regexp.MustCompile(`^(Info|Error|Warn|Warning|Debug|Print|Fprint)(f|ln|S|w)?$`)
	fatalMethod   = regexp.MustCompile(`^(Fatal|Exit)(f|ln)?$|^FlushAndExit$`)
	processCall   = regexp.MustCompile(`(?i)flag|^fs\.|SetLogger|log\.|^logs(v1|api)?\.|^rand\.Seed$`)
	contextName   = regexp.MustCompile(`(?i)ctx$|context$`)
	setsUpProcess = regexp.MustCompile(`^(SetLogger|Parse)$`)
	flagSetName   = regexp.MustCompile(`(?i)flag|^fs$`)
	flagFunction  = regexp.MustCompile(`^([A-Z][A-Za-z0-9]*?)(Var)?(P)?$`)
	schemeCall    = regexp.MustCompile(`^(Add.*ToScheme|Install)$`)
	// A type, and a value that has this type without being told.
	typedValue = regexp.MustCompile(`^(string ".*"|int -?\d+|bool (true|false)|time\.Duration (\d+ ?\* ?)?time\.\w+)$`)
)

// flagTypes has the type behind each flag function that returns a pointer.
var flagTypes = map[string]string{
	"Bool": "bool", "String": "string", "Float32": "float32", "Float64": "float64", "Duration": "time.Duration",
	"Int": "int", "Int32": "int32", "Int64": "int64", "Uint": "uint", "Uint32": "uint32", "Uint64": "uint64",
	"StringSlice": "[]string", "StringArray": "[]string", "StringToString": "map[string]string",
}

// flag is a call that defines one, with a default.
type flag struct {
	name  ast.Expr
	value ast.Expr
	// target is the pointer that the call is given. If it is nil, the call returns one to valueType.
	target    ast.Expr
	valueType string
}

func (s *source) flagOf(call *ast.CallExpr) *flag {
	if call == nil {
		return nil
	}
	selector, isSelector := call.Fun.(*ast.SelectorExpr)
	parts := flagFunction.FindStringSubmatch(nameOf(call.Fun))
	if !isSelector || parts == nil {
		return nil
	}
	kind, hasTarget, hasShorthand := parts[1], parts[2] != "", parts[3] != ""
	// The arguments are [target,] name, [shorthand,] default and usage.
	count := 3
	if hasShorthand {
		count++
	}
	arguments := call.Args
	if hasTarget && kind != "Text" && len(arguments) == count+1 {
		return &flag{target: arguments[0], name: arguments[1], value: arguments[count-1]}
	}
	if !hasTarget && flagTypes[kind] != "" && len(arguments) == count && flagSetName.MatchString(s.textOf(selector.X)) {
		return &flag{name: arguments[0], value: arguments[count-2], valueType: flagTypes[kind]}
	}
	return nil
}

// loggerCall is the statement's call, if it is to such a method of a logger.
func (s *source) loggerCall(each *statement, method *regexp.Regexp) *ast.CallExpr {
	if each == nil {
		return nil
	}
	call := each.call()
	if _, isPlain := each.node.(*ast.ExprStmt); !isPlain || call == nil {
		return nil
	}
	selector, isSelector := call.Fun.(*ast.SelectorExpr)
	if !isSelector || !method.MatchString(selector.Sel.Name) || !loggerName.MatchString(s.textOf(selector.X)) {
		return nil
	}
	return call
}

func (s *source) isLog(each *statement) bool {
	return s.loggerCall(each, logMethod) != nil
}

// exitOf tells whether a statement ends the process, and whether as a failure.
func (s *source) exitOf(each *statement) (isExit, isFailure bool) {
	if s.loggerCall(each, fatalMethod) != nil {
		return true, true
	}
	if call := each.call(); call != nil {
		if importPath, name := s.imported(call.Fun); importPath == "os" && name == "Exit" && len(call.Args) == 1 {
			return true, !isZero(call.Args[0])
		}
	}
	return false, false
}

// isTrueWithoutEnvironment knows conditions like os.Getenv("ENABLE_WEBHOOKS") != "false".
func (s *source) isTrueWithoutEnvironment(condition ast.Expr) bool {
	comparison, isComparison := condition.(*ast.BinaryExpr)
	if !isComparison || comparison.Op != token.NEQ {
		return false
	}
	call, isCall := comparison.X.(*ast.CallExpr)
	value, _ := stringOf(comparison.Y)
	return isCall && value != "" && s.readsEnvironment(call)
}

func (s *source) readsEnvironment(call *ast.CallExpr) bool {
	importPath, name := s.imported(call.Fun)
	return importPath == "os" && (name == "Getenv" || name == "LookupEnv")
}

// setsImportedState is true of an assignment to another package's variable, and of a registration
// in its scheme. What reads these cannot be seen from here.
func (s *source) setsImportedState(each *statement) bool {
	changed := each.targets()
	if call := each.call(); call != nil && schemeCall.MatchString(nameOf(call.Fun)) {
		changed = append(changed, call.Args...)
	}
	if defined := s.flagOf(each.call()); defined != nil && defined.target != nil {
		changed = append(changed, defined.target)
	}
	for _, target := range changed {
		root, field := rootOf(target)
		isImported := field != "" && s.objectOf(root) == nil
		if isImported && !strings.HasSuffix(nameOf(root), "flag") {
			return true
		}
	}
	return false
}
