package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// list follows statements in turn and returns all that they print.
func (sh *Shell) list(stmts []*syntax.Stmt, stdin Value) Value {
	if len(stmts) == 1 {
		return sh.stmt(stmts[0], stdin)
	}
	stdin.Exact = false // each statement may read only some of it
	masked := sh.Masked
	var outs []Value
	for i, s := range stmts {
		goesOnAfterFailure := i < len(stmts)-1 && !sh.errexit
		sh.Masked = masked || goesOnAfterFailure
		dir := sh.Dir
		outs = append(outs, sh.stmt(s, stdin))
		// A step into scratch that may not have been taken excuses nothing after it.
		if sh.Dir != dir && mayBeSkipped(s) && sh.host.IsScratch(sh.Dir) {
			sh.Dir = dir
		}
	}
	sh.Spend(size(outs...))
	return Join(outs, "")
}

// mayBeSkipped reports an if without an else, and the same written as [ -d a ] && cd a.
func mayBeSkipped(s *syntax.Stmt) bool {
	switch c := s.Cmd.(type) {
	case *syntax.IfClause:
		return c.Else == nil && !slices.ContainsFunc(c.Cond, func(test *syntax.Stmt) bool { return !isTest(test) })
	case *syntax.BinaryCmd:
		return c.Op == syntax.AndStmt && (isTest(c.X) || mayBeSkipped(c.X))
	}
	return false
}

func isTest(s *syntax.Stmt) bool {
	_, isClause := s.Cmd.(*syntax.TestClause)
	return isClause || startsWith(s, "[", "test")
}

// branch follows statements that might not run.
func (sh *Shell) branch(stdin Value, stmts ...*syntax.Stmt) Value {
	inBranch, masked := sh.inBranch, sh.Masked
	sh.inBranch = true
	sh.Masked = true
	stdin.Exact = false
	out := sh.list(stmts, stdin)
	sh.inBranch = inBranch
	sh.Masked = masked
	return out
}

func (sh *Shell) stmt(s *syntax.Stmt, stdin Value) Value {
	if s == nil || !sh.Spend(1+size(stdin)) {
		return Value{}
	}
	if b := sh.undecidedInProgram(s); b != nil {
		return sh.forEachValue(b, s, stdin)
	}
	if s.Background {
		sh = sh.Fork()
		sh.Masked = true
	}
	if s.Negated && !sh.Masked {
		sh.Masked = true
		defer func() { sh.Masked = false }()
	}
	stdin, outputs := sh.redirect(s.Redirs, stdin)
	out := stdin // $(< file)
	if s.Cmd != nil {
		out = sh.command(s.Cmd, stdin)
	} else {
		out.Marks |= Empty // > file
	}
	out.Exact = out.Exact && s.Cmd != nil && hasPlainOutput(s)
	for _, o := range outputs {
		var data Value
		if o.isStdout {
			data = out
			out = Value{}
		}
		sh.host.Write(sh, o.path, data, o.appends)
	}
	return out
}

// An output is a redirection to a file.
type output struct {
	path              Value
	appends, isStdout bool
}

// redirect returns a statement's input, and the files that its output goes to.
func (sh *Shell) redirect(redirections []*syntax.Redirect, stdin Value) (Value, []output) {
	var outputs []output
	for _, r := range redirections {
		switch r.Op {
		case syntax.Hdoc, syntax.DashHdoc:
			stdin = sh.heredoc(r)
			stdin.Exact = sh.Literal() && isLiteralHeredoc(r) && stdin.Known()
		case syntax.WordHdoc:
			stdin = sh.text(r.Word)
		case syntax.RdrIn, syntax.RdrInOut:
			stdin = sh.host.Read(sh, sh.text(r.Word))
		default:
			path := sh.text(r.Word)
			duplicates := r.Op == syntax.DplOut || r.Op == syntax.DplIn
			if duplicates && strings.Trim(path.Text, "0123456789-") == "" { // 2>&1
				continue
			}
			appends := r.Op == syntax.AppOut || r.Op == syntax.AppAll
			outputs = append(outputs, output{path: sh.located(path), appends: appends, isStdout: isOfStdout(r)})
		}
	}
	return stdin, outputs
}

func isOfStdout(r *syntax.Redirect) bool { return r.N == nil || r.N.Value == "1" }

// located resolves a path before the command has a chance to change folder.
func (sh *Shell) located(path Value) Value {
	if sh.Dir == "." {
		return path
	}
	if resolved := sh.host.Resolve(sh.Dir, path.Text); strings.HasPrefix(resolved, "/") {
		return path.With(resolved)
	}
	return path
}

func (sh *Shell) command(cmd syntax.Command, stdin Value) Value {
	switch c := cmd.(type) {
	case *syntax.CallExpr:
		return sh.call(c, stdin)
	case *syntax.BinaryCmd:
		return sh.binary(c, stdin)
	case *syntax.Subshell:
		return sh.Fork().list(c.Stmts, stdin)
	case *syntax.Block:
		return sh.list(c.Stmts, stdin)
	case *syntax.IfClause:
		return sh.ifClause(c, stdin)
	case *syntax.WhileClause:
		sh.branch(stdin, c.Cond...)
		return sh.branch(stdin, c.Do...)
	case *syntax.ForClause:
		return sh.loop(c, stdin)
	case *syntax.CaseClause:
		var out Value
		sh.substitutions(c.Word)
		for _, item := range c.Items {
			sh.fields(item.Patterns)
			out = sh.concat(out, sh.branch(stdin, item.Stmts...))
		}
		return out
	case *syntax.FuncDecl:
		if c.Name == nil { // zsh runs a function that has no name at once
			return sh.stmt(c.Body, stdin)
		}
		sh.vars = &binding{name: c.Name.Value, body: c.Body, next: sh.vars}
	case *syntax.DeclClause:
		return sh.declare(c)
	case *syntax.TimeClause:
		return sh.stmt(c.Stmt, stdin)
	case *syntax.CoprocClause:
		sh.Fork().stmt(c.Stmt, Value{})
	default: // [[ ]], (( )) and let run only what they substitute
		sh.substitutions(cmd)
	}
	return Value{}
}

func (sh *Shell) ifClause(c *syntax.IfClause, stdin Value) Value {
	var out Value
	var test *syntax.Stmt // the last so far, which has failed by the time of an else
	for ; c != nil; c = c.Else {
		sh.branch(stdin, c.Cond...)
		hasTest := len(c.Cond) > 0
		if hasTest {
			test = c.Cond[len(c.Cond)-1]
		}
		out = sh.concat(out, sh.branchAfter(test, hasTest, stdin, c.Then...))
	}
	return out
}

func (sh *Shell) concat(a, b Value) Value {
	if !sh.Spend(size(a, b)) {
		return Unknown("output")
	}
	return a.Plus(b)
}

func (sh *Shell) binary(c *syntax.BinaryCmd, stdin Value) Value {
	switch c.Op {
	case syntax.AndStmt:
		return sh.and(c.X, c.Y, stdin)
	case syntax.OrStmt:
		return sh.or(c.X, c.Y, stdin)
	}
	left := sh.Fork()
	left.Masked = sh.Masked || !sh.pipefail
	return sh.Fork().stmt(c.Y, left.stmt(c.X, stdin))
}

func (sh *Shell) and(left, right *syntax.Stmt, stdin Value) Value {
	stdin.Exact = false
	first := sh.stmt(left, stdin)
	// After a test, as in [ -d a ] && D=a, the rest is a branch.
	if isTest(left) {
		return sh.branchAfter(left, true, stdin, right)
	}
	return sh.concat(first, sh.stmt(right, stdin))
}

func (sh *Shell) or(left, right *syntax.Stmt, stdin Value) Value {
	stdin.Exact = false
	masked, before := sh.Masked, sh.Dir
	sh.Masked = true
	first := sh.stmt(left, stdin)
	sh.Masked = masked
	after := sh.Dir
	changesDir := startsWith(left, "cd")
	if changesDir { // which has failed, if the rest runs
		sh.Dir = before
	}
	second := sh.branchAfter(left, false, stdin, right)
	if changesDir { // cd a || cd b is taken to end in a
		sh.Dir = after
	}
	if first.Text == "" {
		return second
	}
	return first.Plus(second.With(""))
}

func startsWith(s *syntax.Stmt, names ...string) bool {
	call, ok := s.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Args) == 0 {
		return false
	}
	lit, ok := call.Args[0].Parts[0].(*syntax.Lit)
	return ok && slices.Contains(names, lit.Value)
}

func (sh *Shell) loop(c *syntax.ForClause, stdin Value) Value {
	each, ok := c.Loop.(*syntax.WordIter)
	if !ok {
		sh.substitutions(c.Loop)
		return sh.branch(stdin, c.Do...)
	}
	items := sh.fields(each.Items)
	if !each.InPos.IsValid() {
		items = sh.variable("@")
	}
	stdin.Exact = false
	var out Value
	for _, item := range items {
		sh.Set(each.Name.Value, item)
		out = sh.concat(out, sh.list(c.Do, stdin))
	}
	return out
}

func (sh *Shell) call(c *syntax.CallExpr, stdin Value) Value {
	args := sh.fields(c.Args)
	if len(args) == 0 {
		for _, a := range c.Assigns {
			sh.assign(a, sh.exporting)
		}
		return Value{}
	}
	// What holds for the command holds for any that it runs in turn, from its words or its input.
	inexact := sh.inexact
	inputIsExact := stdin.Text == "" || stdin.Exact
	sh.inexact = !sh.Literal() || !areLiteral(c.Args) || !inputIsExact
	defer func() { sh.inexact = inexact }()
	in := sh
	if len(c.Assigns) > 0 && args[0].Text != "read" {
		in = sh.Fork()
		in.inBranch = false
		for _, a := range c.Assigns {
			in.assign(a, true)
		}
	}
	if f := sh.find(args[0].Text, true); f != nil {
		return in.Nested(func() Value {
			params := in.params
			in.params = args
			defer func() { in.params = params }()
			return in.stmt(f.body, stdin)
		})
	}
	return in.Run(args, stdin)
}

// Run follows one command that is already split into words.
func (sh *Shell) Run(args []Value, stdin Value) Value {
	if len(args) == 0 || !sh.Spend(size(args...)+size(stdin)) {
		return Value{}
	}
	if out, ok := sh.builtin(args[0].Text, args[1:], stdin); ok {
		return out
	}
	return sh.host.Exec(Command{Shell: sh, Name: args[0], Args: args[1:], Stdin: stdin})
}

// printedBy returns the variables that export or declare prints, if that is all it does. None means all.
func printedBy(c *syntax.DeclClause) (names []Value, onlyPrints bool) {
	onlyPrints = len(c.Args) == 0
	for _, a := range c.Args {
		if a.Name != nil {
			names = append(names, Text(a.Name.Value))
		} else if a.Value != nil && a.Value.Lit() == "-p" {
			onlyPrints = true
		}
	}
	return names, onlyPrints
}

func (sh *Shell) declare(c *syntax.DeclClause) Value {
	if names, onlyPrints := printedBy(c); onlyPrints {
		return sh.host.Exec(Command{Shell: sh, Name: Text(c.Variant.Value), Args: names})
	}
	for _, a := range c.Args {
		if a.Name != nil {
			sh.assign(a, sh.exporting || c.Variant.Value == "export")
			continue
		}
		for _, v := range sh.word(a.Value) { // export "A=b"
			if name, value, ok := strings.Cut(v.Text, "="); ok {
				sh.Set(name, v.With(value))
			}
		}
	}
	return Value{}
}

func (sh *Shell) assign(a *syntax.Assign, exported bool) {
	if a.Name == nil {
		return
	}
	old := sh.find(a.Name.Value, false)
	if a.Naked {
		if old != nil && exported {
			sh.Set(old.name, old.values...)
			sh.markUndecided(old.undecided)
		}
		return
	}
	values := sh.assignedValues(a)
	isScalar := a.Array == nil && a.Index == nil
	undecided := isScalar && (len(values) == 1 || sh.undecidedIn(a) != nil)
	if old != nil && sh.Spend(len(old.values)) {
		mayKeepOld := sh.inBranch && !slices.Equal(old.values, values)
		switch {
		case a.Append && a.Array == nil:
			values = sh.Product(old.values, values)
			undecided = undecided && old.isOneValue()
		case a.Append || a.Index != nil || mayKeepOld:
			values = append(withoutEmpty(old.values), values...)
			undecided = undecided && old.isOneValue()
		}
	}
	sh.vars = &binding{
		name:    a.Name.Value,
		values:  values,
		private: !exported && (old == nil || old.private),
		process: sh.process,
		next:    sh.vars,
	}
	sh.markUndecided(undecided)
}

func (sh *Shell) assignedValues(a *syntax.Assign) []Value {
	if a.Index != nil {
		sh.substitutions(a.Index)
	}
	switch {
	case a.Array != nil:
		var values []Value
		for _, element := range a.Array.Elems {
			values = append(values, sh.word(element.Value)...)
		}
		return values
	case a.Value != nil:
		return sh.parts(a.Value.Parts, unsplit)
	}
	return []Value{{}}
}

// substitutions follows the commands inside a node whose own value does not matter.
func (sh *Shell) substitutions(node syntax.Node) {
	syntax.Walk(node, func(n syntax.Node) bool {
		switch n.(type) {
		case *syntax.CmdSubst, *syntax.ProcSubst:
			sh.part(n.(syntax.WordPart), unsplit)
			return false
		}
		return sh.Spend(1)
	})
}
