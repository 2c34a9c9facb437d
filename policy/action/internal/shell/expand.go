package shell

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// quoting is the context in which part of a word is expanded.
type quoting uint8

const (
	bare    quoting = iota
	unsplit         // unquoted, where the shell does not split: an assignment or a redirection
	quoted
	inHeredoc
)

// escapable is what a backslash escapes in each context. Without quotes it escapes anything.
var escapable = [...]string{quoted: "$`\"\\", inHeredoc: "$`\\"}

func (sh *Shell) fields(words []*syntax.Word) []Value {
	fields := make([]Value, 0, len(words))
	for _, w := range words {
		fields = append(fields, sh.word(w)...)
	}
	return fields
}

func (sh *Shell) word(w *syntax.Word) []Value {
	if w == nil {
		return nil
	}
	isQuoted := false
	parts := w.Parts
	for _, part := range w.Parts {
		switch p := part.(type) {
		case *syntax.Lit:
			switch braces := strings.Count(p.Value, "{"); {
			case braces == 0:
			case braces > maxDepth || len(w.Parts) > maxStack:
				sh.GiveUp()
			default:
				braced := *w
				syntax.SplitBraces(&braced)
				parts = braced.Parts
			}
		case *syntax.SglQuoted, *syntax.DblQuoted:
			isQuoted = true
		}
	}
	values := sh.parts(parts, bare)
	if !isQuoted && slices.ContainsFunc(values, isEmpty) {
		return withoutEmpty(values)
	}
	return values
}

func isEmpty(v Value) bool { return v.Text == "" }

func withoutEmpty(values []Value) []Value { return slices.DeleteFunc(slices.Clone(values), isEmpty) }

func (sh *Shell) text(w *syntax.Word) Value {
	if w == nil {
		return Value{}
	}
	return Join(sh.parts(w.Parts, unsplit), " ")
}

func (sh *Shell) heredoc(r *syntax.Redirect) Value {
	if r.Hdoc == nil {
		return Value{}
	}
	if delimiter := r.Word.Lit(); delimiter == "" || strings.Contains(delimiter, `\`) {
		return Text(r.Hdoc.Lit())
	}
	pieces := make([]Value, len(r.Hdoc.Parts))
	for i, part := range r.Hdoc.Parts {
		pieces[i] = Join(sh.part(part, inHeredoc), " ")
		if !sh.Spend(size(pieces[i])) {
			return Unknown("text")
		}
	}
	return Join(pieces, "")
}

// parts expands a word. Where a part has several values, each is combined
// with the rest of the word, which is exact for braces and errs on the side
// of seeing more for arrays and split variables.
func (sh *Shell) parts(parts []syntax.WordPart, q quoting) []Value {
	if len(parts) == 1 {
		return sh.part(parts[0], q)
	}
	values := []Value{{}}
	for _, part := range parts {
		next := sh.part(part, q)
		if p, ok := part.(*syntax.ParamExp); ok && q == quoted && isWholeList(p) {
			next = []Value{Join(next, " ")}
		}
		values = sh.Product(values, next)
	}
	return values
}

// isWholeList reports $@, $* and ${array[…]}.
func isWholeList(p *syntax.ParamExp) bool {
	if p.Index != nil {
		return true
	}
	return p.Param != nil && (p.Param.Value == "@" || p.Param.Value == "*")
}

// Product puts each of the heads before each of the tails.
func (sh *Shell) Product(heads, tails []Value) []Value {
	if len(tails) == 0 {
		return heads
	}
	var all []Value
	for _, head := range heads {
		for _, tail := range tails {
			if !sh.Spend(size(head, tail)) {
				return []Value{Unknown("word")}
			}
			all = append(all, head.Plus(tail))
		}
	}
	return all
}

func (sh *Shell) part(part syntax.WordPart, q quoting) []Value {
	var values []Value
	switch p := part.(type) {
	case *syntax.Lit:
		if sh.Spend(len(p.Value) / 256) {
			return []Value{Text(unquote(p.Value, escapable[q]))}
		}
	case *syntax.SglQuoted:
		if p.Dollar && sh.Spend(len(p.Value)/256) {
			return []Value{Text(Unescape(p.Value))}
		}
		return []Value{Text(p.Value)}
	case *syntax.DblQuoted:
		return sh.parts(p.Parts, quoted)
	case *syntax.BraceExp:
		if p.Sequence {
			return sequence(p)
		}
		for _, elem := range p.Elems {
			values = append(values, sh.parts(elem.Parts, q)...)
		}
		return values
	case *syntax.ExtGlob:
		return []Value{Text("*")}
	case *syntax.ProcSubst:
		return []Value{sh.pipeFile(p)}
	case *syntax.CmdSubst:
		out := sh.Fork().branch(Value{}, p.Stmts...)
		values = []Value{out.With(strings.TrimRight(out.Text, "\n"))}
	case *syntax.ParamExp:
		values = sh.parameter(p)
	default:
		sh.substitutions(part)
		return []Value{Unknown("number")}
	}
	all := Join(values, " ")
	if !sh.Spend(len(values) + len(all.Text)/16) {
		return []Value{Unknown("word")}
	}
	if q == bare {
		return all.Fields()
	}
	return values
}

// maxSequence keeps counting loops within the bound on work.
const maxSequence = 32

// sequence expands {1..5}, {01..10..2} or {a..e}. Of a long one, all between the ends is unknown.
func sequence(p *syntax.BraceExp) []Value {
	first, last := p.Elems[0].Lit(), p.Elems[1].Lit()
	step := 1
	if len(p.Elems) > 2 {
		written, _ := strconv.Atoi(p.Elems[2].Lit()) // the parser has checked it
		step = max(written, -written, 1)
	}
	from, to, format := sequenceEnds(first, last)
	distance := max(from, to) - min(from, to) // negative if it overflows
	if distance < 0 || distance/step >= maxSequence {
		return []Value{Text(first), Unknown("number"), Text(last)}
	}
	values := make([]Value, distance/step+1)
	for i := range values {
		values[i] = Text(fmt.Sprintf(format, from+i*step*cmp.Compare(to, from)))
	}
	return values
}

// sequenceEnds reads two numbers or two letters, and says how to print what lies between.
func sequenceEnds(first, last string) (from, to int, format string) {
	from, err := strconv.Atoi(first)
	if err != nil {
		return int(first[0]), int(last[0]), "%c"
	}
	to, _ = strconv.Atoi(last)
	isPadded := func(number string) bool { return len(number) > 1 && number[0] == '0' }
	if isPadded(first) || isPadded(last) {
		return from, to, "%0" + strconv.Itoa(max(len(first), len(last))) + "d"
	}
	return from, to, "%d"
}

// pipeFile stands in for <(…) with a file that holds what the commands print.
func (sh *Shell) pipeFile(p *syntax.ProcSubst) Value {
	sh.pipes++
	path := Text("/dev/fd/" + strconv.Itoa(62+sh.pipes))
	var stdin Value
	if p.Op == syntax.CmdOut {
		stdin = Unknown("input")
	}
	sh.host.Write(sh, path, sh.Fork().branch(stdin, p.Stmts...), false)
	return path
}

func (sh *Shell) parameter(p *syntax.ParamExp) []Value {
	if p.Param == nil {
		sh.substitutions(p)
		return []Value{Unknown("value")}
	}
	name := p.Param.Value
	values := sh.variable(name)
	isTransformed := p.Excl || p.Length || p.Slice != nil || p.Repl != nil || p.Flags != nil || p.Modifiers != nil
	if isTransformed {
		sh.substitutions(p)
		return []Value{Join(values, "").With(Hole + name).Without(SecretValue)}
	}
	if p.Index != nil {
		sh.substitutions(p.Index)
		if w, ok := p.Index.(*syntax.Word); ok && w.Lit() == "*" {
			values = []Value{Join(values, " ")}
		}
	}
	if p.Exp == nil {
		return values
	}
	operand := sh.text(p.Exp.Word)
	switch p.Exp.Op {
	case syntax.ErrorUnset, syntax.ErrorUnsetOrNull:
		return values
	case syntax.DefaultUnset, syntax.DefaultUnsetOrNull, syntax.AssignUnset, syntax.AssignUnsetOrNull:
		text := Join(values, "").Text
		if mayBeUnset := text == "" || text == Hole+name; mayBeUnset && operand.Text != "" {
			operand.Marks |= Join(values, "").Marks & SecretValue // which is printed if it is set
			return []Value{operand}
		}
		return values
	case syntax.AlternateUnset, syntax.AlternateUnsetOrNull:
		return []Value{operand}
	case syntax.RemSmallSuffix, syntax.RemLargeSuffix:
		if len(values) == 1 && operand.Known() && !strings.ContainsAny(operand.Text, "*?[") {
			return []Value{values[0].With(strings.TrimSuffix(values[0].Text, operand.Text))}
		}
	}
	return []Value{Join(values, "").With(Hole + name).Without(SecretValue)}
}

func (sh *Shell) variable(name string) []Value {
	if b := sh.find(name, false); b != nil {
		return b.values
	}
	if name == "PWD" {
		return []Value{sh.here()}
	}
	if values, ok := sh.positional(name); ok {
		return values
	}
	if value, ok := sh.host.Getenv(name); ok {
		return []Value{Text(value)}
	}
	return []Value{Variable(name)}
}

// positional returns $@, $* or $1, if the shell's parameters are known.
func (sh *Shell) positional(name string) ([]Value, bool) {
	if sh.params == nil {
		return nil, false
	}
	arguments := sh.params[min(1, len(sh.params)):]
	switch name {
	case "@":
		return arguments, true
	case "*":
		return []Value{Join(arguments, " ")}, true
	}
	if n, err := strconv.Atoi(name); err == nil && n >= 0 && n < len(sh.params) {
		return sh.params[n : n+1], true
	}
	return nil, false
}

func (sh *Shell) here() Value { return Text(sh.Dir) }
