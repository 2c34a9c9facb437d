package shell

import (
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// MaxPreview is how much of a secret variable may be printed: a vendor's prefix, and enough to tell two keys apart.
const MaxPreview = 12

// hidesValue reports an expansion that gives only names, a length, a short piece or a mask.
func hidesValue(p *syntax.ParamExp) bool {
	switch {
	case p.Length, p.Excl:
		return true
	case p.Repl != nil: // ${KEY//?/*}
		return p.Repl.All && p.Repl.Orig != nil && strings.ContainsAny(p.Repl.Orig.Lit(), "?*[")
	case p.Slice == nil:
		return false
	case p.Slice.Length != nil:
		length, ok := numberIn(p.Slice.Length)
		return ok && 0 <= length && length <= MaxPreview
	}
	offset, ok := numberIn(p.Slice.Offset)
	return ok && -MaxPreview <= offset && offset < 0
}

// numberIn reads 4, -4 and (-4). It takes ${#KEY}-4 for -4, as a slice does.
func numberIn(expr syntax.ArithmExpr) (int, bool) {
	switch e := expr.(type) {
	case *syntax.Word:
		n, err := strconv.Atoi(e.Lit())
		return n, err == nil
	case *syntax.ParenArithm:
		return numberIn(e.X)
	case *syntax.UnaryArithm:
		n, ok := numberIn(e.X)
		return -n, ok && e.Op == syntax.Minus
	case *syntax.BinaryArithm:
		n, ok := numberIn(e.Y)
		return -n, ok && e.Op == syntax.Sub
	}
	return 0, false
}
