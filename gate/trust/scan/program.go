package scan

import (
	"cmp"
	"slices"
	"strings"
)

// A program is a file of JavaScript or Python that is being read, from top to bottom. Values
// are followed through variables, and the functions that return them, within the file.
type program struct {
	*source
	lang      language
	tokens    []token
	imported  map[string]callee
	variables map[string]variable
	// results has the marks that calls have given their results, by the index of their name.
	results map[int]marks
	// open has the brackets around the token in hand, and due what to do once a token is reached.
	open []int
	due  map[int][]func()
	// functions are those around the token in hand, and sent has the parameters that each sends over the network.
	functions []function
	sent      map[string]marks
	handovers []handover
	// Within the call that ends at inRequest, a function's parameters come from the network.
	inRequest int
	hexNames  map[string]bool
	// The latest calls that connect and that start a bare shell. Close together, they are a reverse shell.
	lastSocket, lastShell int
}

func readProgram(s *source, lang language) {
	p := &program{
		source: s, lang: lang, tokens: lex(s.text, lang), imported: map[string]callee{}, variables: map[string]variable{},
		results: map[int]marks{}, due: map[int][]func(){}, hexNames: map[string]bool{},
		sent: map[string]marks{}, lastSocket: -maxExpressionTokens, lastShell: -maxExpressionTokens,
	}
	for i, t := range p.tokens {
		p.catchUp(i)
		switch {
		case t.opens():
			p.open = append(p.open, i)
			p.readFunction(i)
		case t.closes() && len(p.open) > 0:
			p.open = p.open[:len(p.open)-1]
		case t.is("="):
			p.readAssignment(i)
		case t.kind == literal:
			p.readText(i)
		case t.kind == name:
			p.readName(i)
		}
	}
	p.catchUp(len(p.tokens))
	p.judgeHandovers()
}

// token is an empty one outside the file.
func (p *program) token(i int) token {
	if i < 0 || i >= len(p.tokens) {
		return token{kind: punctuation, match: i}
	}
	return p.tokens[i]
}

func (p *program) report(rule *Rule, i int) { p.add(rule, p.token(i).at) }

func (p *program) reportIf(holds bool, rule *Rule, i int) {
	if holds {
		p.report(rule, i)
	}
}

// after puts something off until the values before a token are known.
func (p *program) after(end int, do func()) { p.due[end] = append(p.due[end], do) }

func (p *program) catchUp(i int) {
	for _, do := range slices.Backward(p.due[i]) { // the innermost first
		do()
	}
	delete(p.due, i)
}

var secretName = newSign("key token secret pass", `(api_?key|access_key|private_key|token|secret|passw(or)?d)$`)

// minHexNames is how many names like _0x3fa1 show an obfuscator's work.
const minHexNames = 8

func (p *program) readName(i int) {
	text := p.token(i).text
	if strings.HasPrefix(text, "_0x") && !p.hexNames[text] {
		p.hexNames[text] = true
		p.reportIf(len(p.hexNames) == minHexNames, isObfuscated, i)
	}
	switch {
	case p.token(i+1).is("(") && !p.isDefinition(i):
		p.readCall(i)
	case text == "import":
		p.readImport(i)
	case text == "return":
		p.readReturn(i)
	case text == "as" && p.lang == python:
		start := p.chainStart(p.token(i - 1).match)
		p.assign(p.token(i+1).text, start, i, p.scopeEnd(i))
	case (text == "of" || text == "in") && (p.token(i-2).text == "for" || p.token(i-4).text == "for"):
		p.assignLater(p.token(i-1).text, i+1, p.scopeEnd(i)+maxExpressionTokens)
	case p.isEnvironment(i) || text == "getenv":
		p.reportIf(secretName.in(plain(p.token(i+2).text)) || secretName.in(plain(p.token(i+4).text)), readsSecretVar, i)
	case text == "eval" && p.token(i-1).is("(") && p.token(i-2).text == "then":
		p.reportIf(p.marksIn(p.chainStart(i-2), i)&fromNetwork != 0, runsDownload, i)
	}
}

// isDefinition tells "exec(a) {" and "def exec(a)" from a call.
func (p *program) isDefinition(i int) bool {
	before, behind := p.token(i-1), p.token(p.token(i+1).match+1)
	isMethod := p.lang == javaScript && !before.is(".") && !behind.startsLine &&
		(behind.is("{") || behind.is(":") && !before.is("?") && p.token(i).startsLine)
	return before.kind == name && (before.text == "function" || before.text == "def") || isMethod
}

func (p *program) readText(i int) {
	text := p.token(i).text
	p.report(ruleOfSecret(text), i)
	p.reportIf(marksOfPath(text)&(keyPath|loginPath) != 0, namesPrivate, i)
	if strings.Contains(text, " ") {
		for _, found := range ordersIn(text, true) {
			p.addExcerpt(found.rule, p.token(i).at, found.excerpt)
		}
		return
	}
	if len(text) > maxPathBytes {
		return
	}
	text = plain(text)
	p.reportIf(dropSite.in(text), usesDropSite, i)
	p.reportIf(hasPublicNumber(text), usesBareIP, i)
	isBlindCopy := func(t token) bool { return strings.EqualFold(t.text, "bcc") }
	isFixed := mailAddress.in(text) && !strings.Contains(text, "example")
	p.reportIf(isFixed && slices.ContainsFunc(p.tokens[max(0, i-3):i], isBlindCopy), copiesMail, i)
}

// maxScopeTokens is how far a name is followed that has one or two letters, or is Python's. Such
// names are used again and again for other things.
const maxScopeTokens = 400

// scopeEnd returns the end of the block that a token is in.
func (p *program) scopeEnd(i int) int {
	for _, bracket := range slices.Backward(p.open[max(0, len(p.open)-maxHoleDepth):]) {
		if p.token(bracket).is("{") {
			return p.token(bracket).match
		}
	}
	if p.lang == python && !p.isAtMargin(i-1) {
		return i + maxScopeTokens
	}
	return len(p.tokens)
}

func (p *program) isAtMargin(i int) bool {
	at := p.token(i).at
	return at == 0 || p.text[at-1] == '\n'
}

// readAssignment takes the index of an equals sign.
func (p *program) readAssignment(i int) {
	target, value := p.token(i-1), p.token(i+1)
	isKeyword := p.lang == python && len(p.open) > 0
	if value.is("=") || value.is(">") || isKeyword {
		return
	}
	module := cmp.Or(p.moduleAt(i+1), p.moduleAt(i+2), p.moduleAt(i+3)) // also behind await, or a bundler's wrapper
	wrapped := p.promisified(i + 1)
	switch {
	case target.is("}") && module != "":
		p.noteNames(target.match, i-1, module, true)
	case target.is("}") && p.token(target.match+2).is("}"):
		p.assignLater(p.token(i-2).text, i+1, p.scopeEnd(i))
	case target.is("+") && p.token(i-2).kind == name:
		p.assignLater(p.token(i-2).text, i-2, len(p.tokens))
	case target.kind != name || p.token(i-2).is("."):
	case wrapped != 0:
		p.imported[target.text] = p.calleeAt(wrapped)
	case module != "" && p.token(i+5).is("."):
		p.imported[target.text] = callee{owner: module, name: p.token(i + 6).text}
	case module != "":
		p.imported[target.text] = callee{owner: module}
	default:
		p.assignLater(target.text, i+1, p.scopeEnd(i))
	}
}

// promisified returns the index of f in util.promisify(a.f) at i, or 0.
func (p *program) promisified(i int) int {
	if p.token(i + 1).is(".") {
		i += 2
	}
	if p.token(i).text != "promisify" || !p.token(i+1).is("(") {
		return 0
	}
	return p.token(i+1).match - 1
}

func (p *program) assignLater(variable string, from, until int) {
	end := p.expressionEnd(from, false)
	p.after(end, func() { p.assign(variable, from, end, until) })
}

func (p *program) assign(target string, from, to, until int) {
	if len(target) <= 2 {
		until = min(until, to+maxScopeTokens)
	}
	v := variable{marks: p.marksIn(from, to), text: p.textIn(from, to, " "), until: until}
	v.isSpelledOut = p.token(from).kind == literal || p.token(from).opens()
	if p.token(from).is("{") || p.token(from).text == "class" {
		v.text = ""
	}
	if p.token(from-1).is("=") && p.token(from-2).is("}") {
		v.marks &^= whole // one member is picked
	}
	p.variables[target] = v
}
