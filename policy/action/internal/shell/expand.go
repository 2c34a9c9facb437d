package shell

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/agentgate/agentgate/policy/action/internal/list"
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
	parts := w.Parts
	for _, part := range w.Parts {
		lit, isLit := part.(*syntax.Lit)
		if !isLit {
			continue
		}
		switch braces := strings.Count(lit.Value, "{"); {
		case braces == 0:
		case braces > maxDepth || len(w.Parts) > maxStack:
			sh.GiveUp()
		default:
			braced := *w
			syntax.SplitBraces(&braced)
			parts = braced.Parts
		}
	}
	return splitFields(sh.parts(parts, bare))
}

// While a word's parts are put together, these stand where it will be split, and
// where empty quotes keep a field from vanishing. No word of a real shell has a NUL.
const (
	fieldBreak  = "\x00 "
	emptyQuotes = "\x00'"
)

// splitFields makes the fields of a word's values.
func splitFields(values []Value) []Value {
	needsSplitting := func(v Value) bool { return v.Text == "" || strings.IndexByte(v.Text, 0) >= 0 }
	if !slices.ContainsFunc(values, needsSplitting) {
		return values
	}
	var fields []Value
	for _, v := range values {
		for field := range strings.SplitSeq(v.Text, fieldBreak) {
			if field != "" {
				fields = append(fields, v.With(strings.ReplaceAll(field, emptyQuotes, "")))
			}
		}
	}
	return fields
}

// keepingEmpty marks the empty values of a quoted part, if its word is to be split.
func keepingEmpty(q quoting, values ...Value) []Value {
	if q != bare || !slices.ContainsFunc(values, isEmpty) {
		return values
	}
	values = slices.Clone(values)
	for i := range values {
		values[i].Text = cmp.Or(values[i].Text, emptyQuotes)
	}
	return values
}

var blanks = strings.NewReplacer(" ", fieldBreak, "\t", fieldBreak, "\n", fieldBreak)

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
// of seeing more for arrays and listings.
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
			return keepingEmpty(q, Text(Unescape(p.Value)))
		}
		return keepingEmpty(q, Text(p.Value))
	case *syntax.DblQuoted:
		return keepingEmpty(q, sh.parts(p.Parts, quoted)...)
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
	switch {
	case q != bare:
		return values
	case len(values) > 1 || all.Is(Listing):
		return all.Fields()
	case strings.ContainsAny(all.Text, " \t\n"):
		return []Value{all.With(blanks.Replace(all.Text))}
	}
	return []Value{all.With(all.Text)}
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
		if secret, ok := sh.indirectSecret(p, values); ok {
			return []Value{secret}
		}
		changed := Join(values, "").With(Hole + name)
		if hidesValue(p) {
			sh.host.Conceal(changed.Reads)
			changed = changed.Without(SecretValue)
			changed.Reads = 0
		}
		return []Value{changed}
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
			if p.Exp.Op == syntax.AssignUnset || p.Exp.Op == syntax.AssignUnsetOrNull {
				sh.Set(name, operand)
			}
			return []Value{operand}
		}
		return values
	case syntax.AlternateUnset, syntax.AlternateUnsetOrNull:
		if p.Exp.Op == syntax.AlternateUnsetOrNull && Join(values, "").Text == "" {
			return []Value{{}}
		}
		return []Value{operand}
	case syntax.RemSmallPrefix, syntax.RemLargePrefix, syntax.RemSmallSuffix, syntax.RemLargeSuffix:
		if trimmed, ok := trim(values, p.Exp, operand); ok {
			return []Value{trimmed}
		}
	}
	changed := Join(values, "").With(Hole + name)
	// These leave an end of the value, as ${KEY%%_*} does its prefix.
	leavesEnd := p.Exp.Op == syntax.RemLargePrefix || p.Exp.Op == syntax.RemLargeSuffix
	if leavesEnd || p.Exp.Op == syntax.RemSmallSuffix && !operand.Known() { // ${KEY%${KEY#????}}
		changed = changed.Without(SecretValue)
	}
	return []Value{changed}
}

// indirectSecret returns the secret variable whose whole value ${!name} may be, given the values of name.
func (sh *Shell) indirectSecret(p *syntax.ParamExp, names []Value) (Value, bool) {
	keepsValue := p.Exp == nil || p.Exp.Op == syntax.DefaultUnset || p.Exp.Op == syntax.DefaultUnsetOrNull
	if !p.Excl || p.Names != 0 || p.Index != nil || p.Slice != nil || p.Repl != nil || !keepsValue {
		return Value{}, false
	}
	for _, name := range names {
		if v := Join(sh.variable(name.Text), ""); name.Known() && v.Is(SecretValue) {
			return v, true
		}
	}
	return Value{}, false
}

// trim works out ${a#b}, ${a%b} and their greedy forms, for a pattern whose only wildcard is a plain *.
func trim(values []Value, exp *syntax.Expansion, pattern Value) (Value, bool) {
	const maxBytes = 256
	if len(values) != 1 || !pattern.Known() || strings.ContainsAny(pattern.Text, "?[") {
		return Value{}, false
	}
	v := values[0]
	isSuffix := exp.Op == syntax.RemSmallSuffix || exp.Op == syntax.RemLargeSuffix
	hasWildcard := strings.Contains(pattern.Text, "*")
	if isSuffix && !hasWildcard { // which leaves the same of a text that starts with a hole
		return v.With(strings.TrimSuffix(v.Text, pattern.Text)), true
	}
	isEscaped := hasWildcard && exp.Word.Lit() != pattern.Text
	if !v.Known() || v.Is(Listing) || isEscaped || len(v.Text) > maxBytes || strings.Contains(v.Text, "*") {
		return Value{}, false
	}
	isGreedy := exp.Op == syntax.RemLargePrefix || exp.Op == syntax.RemLargeSuffix
	left := v.Text
	for n := range len(v.Text) + 1 {
		removed, rest := v.Text[:n], v.Text[n:]
		if isSuffix {
			rest, removed = v.Text[:len(v.Text)-n], v.Text[len(v.Text)-n:]
		}
		if list.Match(pattern.Text, removed) {
			left = rest
			if !isGreedy {
				break
			}
		}
	}
	return v.With(left), true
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
