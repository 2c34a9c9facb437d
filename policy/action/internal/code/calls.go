package code

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy/action/internal/list"
	"github.com/agentgate/agentgate/policy/action/internal/shell"
)

// A Call is a function or method that a program calls.
type Call struct {
	// Name is the function, and Owner the name before its dot: the module, or
	// the call it is chained to. A command in backquotes is a call of system.
	// A name that an import gave is replaced by the library's own.
	Owner, Name string
	// Chain has all the names before it, with () after those that are called.
	Chain []string
	// Opened is the module that a call without an owner may be of, after "from m import *".
	Opened string
	On     Arg // what a method is called on
	Args   []Arg
	Bare   bool // it has no brackets
}

// An Arg is an argument, as far as it is known.
type Arg struct {
	Key    string        // of a keyword argument
	Values []shell.Value // one, or a list's elements, or all that a loop gives it
	List   bool
	tokens []token
}

// Value is the argument as one text.
func (a Arg) Value() shell.Value { return shell.Join(a.Values, " ") }

// Choices returns each text that the argument may be, and at least one: a
// loop's variable has several, and a list is one.
func (a Arg) Choices() []shell.Value {
	if a.List || len(a.Values) == 0 {
		return []shell.Value{a.Value()}
	}
	return a.Values
}

// Mentions reports whether any of the names is written in the argument.
func (a Arg) Mentions(names string) bool {
	for _, t := range a.tokens {
		if t.kind != punctuation && list.Has(names, t.text) {
			return true
		}
	}
	return false
}

// IsEmpty reports an argument that is missing, or only brackets, such as {}.
func (a Arg) IsEmpty() bool {
	return len(a.tokens) == 0 || (len(a.tokens) == 2 && a.tokens[0].isOpening())
}

// Mentions reports whether any of the names is written in one of the arguments.
func (c Call) Mentions(names string) bool {
	return slices.ContainsFunc(c.Args, func(a Arg) bool { return a.Mentions(names) })
}

// Arg returns the nth argument, or an empty one.
func (c Call) Arg(n int) Arg {
	if n < len(c.Args) {
		return c.Args[n]
	}
	return Arg{}
}

// Follow tells visit of each call in source, the inner ones first. visit
// returns the call's result, or nothing if it has no idea.
func Follow(sh *shell.Shell, source string, lang Language, visit func(Call) []shell.Value) {
	if !sh.Spend(len(source) / 32) {
		return
	}
	r := &reader{sh: sh, lang: lang, tokens: lex(source, lang), visit: visit, vars: map[string]Arg{}}
	r.aliases = map[string]alias{}
	r.sequence(0, len(r.tokens))
}

type reader struct {
	sh      *shell.Shell
	lang    Language
	tokens  []token
	visit   func(Call) []shell.Value
	vars    map[string]Arg
	aliases map[string]alias
	opened  string
	depth   int
}

const maxNesting = 200

// sequence reads the expressions, statements or arguments in tokens[from:to].
func (r *reader) sequence(from, to int) []Arg {
	if r.depth >= maxNesting {
		r.sh.GiveUp()
		return nil
	}
	r.depth++
	defer func() { r.depth-- }()
	separators := ",;\n"
	if r.depth == 1 && r.lang == Ruby { // the commas of a call without brackets
		separators = ";\n"
	}
	var args []Arg
	for from < to {
		if end, isImport := r.readImport(from, to); isImport {
			from = end + 1
			continue
		}
		end := r.itemEnd(from, to, separators)
		if end > from {
			args = append(args, r.item(from, end))
		}
		from = end + 1
	}
	return args
}

// itemEnd finds the next separator that is outside brackets.
func (r *reader) itemEnd(from, to int, separators string) int {
	for i := from; i < to; i++ {
		if t := r.tokens[i]; t.isOpening() {
			i = t.end
		} else if t.kind == punctuation && strings.Contains(separators, t.text) {
			return i
		}
	}
	return to
}

// item reads one expression, with the assignment or loop that it may be in.
func (r *reader) item(from, to int) Arg {
	t := r.tokens
	// In [remove(f) for f in files] the loop comes last, but is needed first.
	for i := from; i+3 < to; i = max(i, t[i].end) + 1 {
		if t[i].isWord("for const let var") && t[i+2].isWord("in of") {
			end := r.itemEnd(i+3, to, ":")
			each := r.expression(i+3, end)
			each.List = false
			r.vars[t[i+1].text] = each
			r.expression(end, to)
			return r.expression(from, i)
		}
	}
	if to-from > 1 && t[from].isWord("const let var my") {
		from++
	}
	if r.readDestructuring(from, to) {
		return Arg{}
	}
	if to-from <= 2 || t[from].kind == punctuation {
		return r.expression(from, to)
	}
	inBrackets := r.depth > 1
	assigns := t[from+1].is("=") && !t[from+2].is("=")
	isMember := t[from+1].is(":") && inBrackets
	if !assigns && !isMember {
		return r.expression(from, to)
	}
	value := r.expression(from+2, to)
	if isKeyword := inBrackets && r.lang == Python; assigns && !isKeyword {
		r.vars[t[from].text] = value
		if named, ok := r.aliasIn(t[from+2 : to]); ok {
			r.aliases[t[from].text] = named
		} else {
			delete(r.aliases, t[from].text)
		}
	}
	value.Key = t[from].text
	value.tokens = t[from:to]
	return value
}

// expression evaluates what it can: terms joined by + or /.
func (r *reader) expression(from, to int) Arg {
	var result Arg
	glue := ""
	for i := from; i < to; {
		switch t := r.tokens[i]; {
		case t.isWord("as") && i+1 < to:
			r.vars[r.tokens[i+1].text] = result
			i += 2
		case t.isWord("def function sub class"):
			i += 2 // what is being defined is not being called
		case t.isWord("await new with return"), t.kind == punctuation && !t.isOpening():
			if t.is("/") {
				glue = "/"
			}
			i++
		default:
			term, next := r.term(i, to)
			result = r.combine(result, glue, term)
			glue = ""
			i = next
		}
	}
	result.tokens = r.tokens[from:max(from, to)]
	if result.origin().Is(shell.SecretValue) && r.onlyTestsOrCuts(from, to) {
		result.Values = slices.Clone(result.Values)
		for i, v := range result.Values {
			result.Values[i] = v.Without(shell.SecretValue)
		}
	}
	return result
}

// onlyTestsOrCuts reports an expression that gives less than the values in it: key is None, !!key or key[:4].
func (r *reader) onlyTestsOrCuts(from, to int) bool {
	for i := from; i < to; i = max(i, r.tokens[i].end) + 1 {
		t := r.tokens[i]
		isSlice := t.is("[") && i > from && !r.tokens[i-1].isWord(environments)
		isTest := t.isWord("is in if not and typeof") || (t.kind == punctuation && strings.Contains("!=&<>", t.text))
		isDoubled := (i+1 < to && r.tokens[i+1].is("?")) || (i > from && r.tokens[i-1].is("?"))
		isTernary := t.is("?") && !isDoubled
		if isSlice || isTest || isTernary {
			return true
		}
	}
	return false
}

func (r *reader) combine(left Arg, glue string, right Arg) Arg {
	if len(left.Values) == 0 {
		return right
	}
	if !r.afford(left) || !r.afford(right) {
		return Arg{}
	}
	if left.List {
		return Arg{Values: slices.Concat(left.Values, right.Values), List: true}
	}
	return Arg{Values: r.concat(left.Values, glue, right.Choices())}
}

// maxChoices bounds the texts that one expression is taken to have. Most that
// have more are data, so the rest are unknown rather than the whole call.
const maxChoices = 64

// concat puts each of the heads before the glue and each of the tails.
func (r *reader) concat(heads []shell.Value, glue string, tails []shell.Value) []shell.Value {
	if len(heads) > 1 && len(heads)*len(tails) > max(maxChoices, len(heads)) {
		tails = []shell.Value{unknown[0].Plus(Arg{Values: tails}.origin())}
	}
	joined := make([]shell.Value, 0, len(heads)*len(tails))
	for _, head := range heads {
		for _, tail := range tails {
			if !r.sh.Spend((len(head.Text) + len(tail.Text)) / 256) {
				return nil
			}
			joined = append(joined, head.Plus(shell.Text(glue)).Plus(tail))
		}
	}
	return joined
}

// afford charges for going through an argument, and reports whether that may be done.
func (r *reader) afford(a Arg) bool {
	bytes := 0
	for _, v := range a.Values {
		bytes += 32 + len(v.Text)
	}
	return r.sh.Spend(bytes / 256)
}

func one(v shell.Value) Arg { return Arg{Values: []shell.Value{v}} }

func (r *reader) lookup(variable string) []shell.Value {
	if v, ok := r.vars[variable]; ok && r.afford(v) {
		return v.Choices()
	}
	return unknown
}

// interpolate replaces {name}, ${name} and #{name} in a literal.
func (r *reader) interpolate(t token) Arg {
	const maxVariables = 32
	text := shell.Unescape(t.text)
	values := []shell.Value{{}}
	for n := 0; t.template && n < maxVariables; n++ {
		before, after, _ := strings.Cut(text, "{")
		variable, rest, closed := strings.Cut(after, "}")
		if !closed {
			break
		}
		values = r.concat(values, strings.TrimRight(before, "$#"), r.lookup(variable))
		text = rest
	}
	for i, v := range values {
		values[i] = v.Plus(shell.Text(text))
	}
	return Arg{Values: values}
}

// term reads a value with the calls chained to it, and returns where it ends.
func (r *reader) term(i, to int) (value Arg, next int) {
	var c Call // what is known of the next in the chain
	next = i + 1
	switch t := r.tokens[i]; t.kind {
	case literal:
		value = r.interpolate(t)
	case command:
		value = r.call(Call{Name: "system", Args: []Arg{r.interpolate(t)}})
	case punctuation:
		value = r.brackets(i, to)
		next = t.end + 1
	case name:
		value, next = r.member(&c, i, to)
	}
	for next+1 < to && r.tokens[next].is(".") && r.tokens[next+1].kind == name {
		c.On = value
		value, next = r.member(&c, next+1, to)
	}
	return value, next
}

// brackets reads a list, a tuple, an object or a bracketed expression.
func (r *reader) brackets(i, to int) Arg {
	opening := r.tokens[i]
	items := r.sequence(i+1, min(opening.end, to))
	isTuple := opening.is("(") && len(items) > 1
	value := Arg{List: opening.is("[") || isTuple}
	for _, item := range items {
		if r.afford(item) {
			value.Values = append(value.Values, item.Values...)
		}
	}
	return value
}

// environments hold the variables of the environment. Looking one up reads as a call of getenv.
const environments = "environ env ENV ENVIRON $ENV $_ENV"

// member reads the name at i, and its arguments if it is called. It
// leaves in link the owner and chain of whatever comes after its dot.
func (r *reader) member(link *Call, i, to int) (value Arg, next int) {
	c := *link
	c.Name = r.tokens[i].text
	if isFirst := !r.tokens[max(i-1, 0)].is("."); isFirst {
		c.Opened = r.opened
		if known, ok := r.aliases[c.Name]; ok {
			c.Name = cmp.Or(known.function, known.module)
			if known.function != "" {
				c.Owner = known.module
			}
		}
	}
	if c.Name != "promises" { // fs.promises.rm is of fs
		link.Owner = c.Name
	}
	next = i + 1
	isCalled := next < to && r.tokens[next].is("(")
	isLookup := next < to && r.tokens[next].isOpening() && !isCalled && list.Has(environments, c.Name)
	switch {
	case isCalled, isLookup:
		end := min(r.tokens[next].end, to)
		c.Args = r.sequence(next+1, end)
		next = end + 1
		link.Chain = append(link.Chain, c.Name+"()")
		if isLookup {
			c.Name = "getenv"
		}
		if key := r.tokens[min(i+2, to-1)]; isLookup && r.tokens[i+1].is("{") && key.kind == name { // Perl's $ENV{NAME}
			c.Args = []Arg{one(shell.Text(key.text))}
		}
		if list.Has(loaders, c.Name) {
			link.Owner = moduleName(c.Arg(0).Value().Text)
			return Arg{}, next
		}
		return r.call(c), next
	case c.Owner == "env" && r.lang == JavaScript: // process.env.NAME
		c.Args = []Arg{one(shell.Text(c.Name))}
		c.Name = "getenv"
	case r.lang == Ruby && next < to && startsBareArguments(c, r.tokens[next]):
		c.Args = r.sequence(next, to)
		next = to
	default:
		c.Bare = true
	}
	link.Chain = append(link.Chain, c.Name)
	if v, ok := r.vars[r.tokens[i].text]; ok && c.Bare && len(c.On.Values) == 0 {
		return v, next
	}
	return r.call(c), next
}

// startsBareArguments reports whether, in Ruby, the token after a name is an argument.
func startsBareArguments(c Call, next token) bool {
	isSurelyFunction := c.Owner != "" || list.Has("unlink rmtree system eval puts print echo", c.Name)
	return next.kind == literal || (next.kind == name && isSurelyFunction)
}

func (r *reader) call(c Call) Arg {
	if !r.afford(c.On) || slices.ContainsFunc(c.Args, func(a Arg) bool { return !r.afford(a) }) {
		return Arg{}
	}
	if values := r.visit(c); len(values) > 0 {
		return Arg{Values: values, List: c.Name == "split"}
	}
	// Whatever went into an unknown function may come out of it.
	origin := c.On.origin()
	for _, a := range c.Args {
		origin = origin.Plus(a.origin())
	}
	if origin == (shell.Value{}) {
		return Arg{Values: unknown}
	}
	return one(unknown[0].Plus(origin.Without(shell.SecretValue)))
}

var unknown = []shell.Value{{Text: shell.Hole + "value"}}

// origin is where the argument came from, without its text.
func (a Arg) origin() (origin shell.Value) {
	for _, v := range a.Values {
		origin = origin.Plus(v.With(""))
	}
	return origin
}
