package shell

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// IsMissing reports whether a test has just shown that there is no file at a
// resolved path, as in [ -f a ] || cp b a.
func (sh *Shell) IsMissing(path string) bool { return path == sh.missing }

// branchAfter follows the statements that run if a test passes, or else if it fails.
func (sh *Shell) branchAfter(test *syntax.Stmt, passed bool, stdin Value, stmts ...*syntax.Stmt) Value {
	missing := sh.missing
	if file, passesIfThere := testedFile(test); file != nil && passed != passesIfThere {
		sh.missing = sh.host.Resolve(sh.Dir, sh.text(file).Text)
	}
	out := sh.branch(stdin, stmts...)
	sh.missing = missing
	return out
}

// testedFile returns the file whose presence a statement tests, if it does.
func testedFile(s *syntax.Stmt) (file *syntax.Word, passesIfThere bool) {
	if s == nil {
		return nil, false
	}
	passesIfThere = !s.Negated
	switch c := s.Cmd.(type) {
	case *syntax.BinaryCmd:
		if c.Op == syntax.AndStmt && startsWith(c.X, "cd") { // cd a && [ -f b ]
			return testedFile(c.Y)
		}
	case *syntax.CallExpr:
		if !startsWith(s, "[", "test") {
			return nil, false
		}
		words := c.Args[1:]
		if len(words) > 0 && words[0].Lit() == "!" {
			passesIfThere = !passesIfThere
			words = words[1:]
		}
		if len(words) > 1 && slices.Contains([]string{"-e", "-f", "-s"}, words[0].Lit()) {
			file = words[1]
		}
	case *syntax.TestClause:
		test, ok := c.X.(*syntax.UnaryTest)
		if ok && test.Op == syntax.TsNot {
			passesIfThere = !passesIfThere
			test, ok = test.X.(*syntax.UnaryTest)
		}
		if ok && (test.Op == syntax.TsExists || test.Op == syntax.TsRegFile || test.Op == syntax.TsNoEmpty) {
			file, _ = test.X.(*syntax.Word)
		}
	}
	return file, passesIfThere
}
