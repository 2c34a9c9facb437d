package scan

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

type language uint8

const (
	javaScript language = iota + 1 // TypeScript too
	python
	shell
)

type tokenKind uint8

const (
	name tokenKind = iota // a number too
	literal
	punctuation // one character
)

// A token is a piece of a program that is no comment.
type token struct {
	text string // of a literal, without its quotes and escapes
	at   int    // its offset in the source
	// match is the index of the bracket that closes or opens this one.
	match      int
	kind       tokenKind
	startsLine bool
}

// A lexer cuts JavaScript or Python into tokens. It takes any text, and a quote that is
// never closed costs one line at most. A text with holes, such as `a${b}`, becomes ("a" (b)).
type lexer struct {
	source     string
	lang       language
	at         int
	tokens     []token
	open       []int
	startsLine bool
	depth      int // of holes
}

const maxHoleDepth = 50

func lex(source string, lang language) []token {
	l := &lexer{source: source, lang: lang, tokens: make([]token, 0, len(source)/8)}
	if strings.HasPrefix(source, "#!") {
		l.skipLine()
	}
	for l.at < len(source) {
		l.next()
	}
	for _, i := range l.open {
		l.tokens[i].match = len(l.tokens) - 1
	}
	return l.tokens
}

func (l *lexer) next() {
	rest := l.source[l.at:]
	switch c := rest[0]; {
	case c == '\n' || c == '\r':
		l.startsLine = true
		l.at++
	case c <= ' ':
		l.at++
	case l.lang == python && c == '#', l.lang == javaScript && strings.HasPrefix(rest, "//"):
		l.skipLine()
	case l.lang == javaScript && strings.HasPrefix(rest, "/*"):
		comment, _, _ := strings.Cut(rest[2:], "*/")
		l.at += len(comment) + len("/**/")
	case c == '"' || c == '\'' || c == '`' && l.lang == javaScript:
		l.text()
	case c == '/' && l.lang == javaScript && l.expectsValue():
		l.pattern()
	case l.lang == javaScript && strings.HasPrefix(rest, "?."):
		l.at++
	case isNameByte(c):
		n := 1
		for n < len(rest) && isNameByte(rest[n]) {
			n++
		}
		l.add(name, rest[:n], l.at)
		l.at += n
	default:
		l.add(punctuation, rest[:1], l.at)
		l.at++
	}
}

// skipLine knows every character that ends a comment, since code could hide behind the rare ones.
func (l *lexer) skipLine() {
	ends := "\n\r"
	if l.lang == javaScript {
		ends += "\u2028\u2029"
	}
	n := strings.IndexAny(l.source[l.at:], ends)
	if n < 0 {
		l.at = len(l.source)
		return
	}
	_, size := utf8.DecodeRuneInString(l.source[l.at+n:])
	l.at += n + size
	l.startsLine = true
}

func isNameByte(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || c == '_' || c == '$' || c >= utf8.RuneSelf
}

func (l *lexer) add(kind tokenKind, text string, at int) {
	if l.lang == javaScript && kind == punctuation && (text == "(" || text == ".") {
		l.undoCompiling()
	}
	i := len(l.tokens)
	l.tokens = append(l.tokens, token{kind: kind, text: text, at: at, match: i, startsLine: l.startsLine})
	l.startsLine = false
	switch t := &l.tokens[i]; {
	case t.opens():
		l.open = append(l.open, i)
	case t.closes() && len(l.open) > 0:
		t.match = l.open[len(l.open)-1]
		l.tokens[t.match].match = i
		l.open = l.open[:len(l.open)-1]
	}
}

// undoCompiling takes the last tokens, before a call or a member, back to what was written.
// Compilers make (0, fs_1.read) of read, and axios_1.default of axios.
func (l *lexer) undoCompiling() {
	if last := l.fromEnd(1); last.is(")") && l.isIndirect(last.match) {
		callee := l.tokens[last.match+len("(0,") : len(l.tokens)-1]
		callee[0].startsLine = l.tokens[last.match].startsLine
		l.replaceFrom(last.match, callee)
	}
	if l.fromEnd(1).text == "default" && l.fromEnd(2).is(".") && l.fromEnd(3).kind == name {
		l.tokens = l.tokens[:len(l.tokens)-2]
	}
}

// fromEnd counts from 1, and is an empty token before the first.
func (l *lexer) fromEnd(n int) token {
	if n > len(l.tokens) {
		return token{kind: punctuation}
	}
	return l.tokens[len(l.tokens)-n]
}

// replaceFrom takes tokens without brackets.
func (l *lexer) replaceFrom(start int, tokens []token) {
	l.tokens = append(l.tokens[:start], tokens...)
	for i := start; i < len(l.tokens); i++ {
		l.tokens[i].match = i
	}
}

// isIndirect reports whether the tokens from a bracket on are (0, a.b), and not a call's arguments.
func (l *lexer) isIndirect(open int) bool {
	group := l.tokens[open:]
	if len(group) < len("(0,a)") || !group[0].is("(") || group[1].text != "0" || !group[2].is(",") {
		return false
	}
	before := l.fromEnd(len(group) + 1)
	isCalled := before.kind == name && !wordsBeforeValue[before.text] && before.text != "new"
	isOther := func(t token) bool { return t.kind != name && !t.is(".") }
	return !isCalled && !slices.ContainsFunc(group[3:len(group)-1], isOther)
}

func (t token) is(mark string) bool { return t.kind == punctuation && t.text == mark }
func (t token) opens() bool         { return t.is("(") || t.is("[") || t.is("{") }
func (t token) closes() bool        { return t.is(")") || t.is("]") || t.is("}") }

var (
	wordsBeforeValue = setOf("return typeof case in of void delete throw else do yield await")
	wordsOfHeaders   = setOf("if while for")
)

// expectsValue tells the slash that starts a pattern from the one that divides.
func (l *lexer) expectsValue() bool {
	if len(l.tokens) == 0 {
		return true
	}
	switch last := l.tokens[len(l.tokens)-1]; {
	case last.kind != punctuation:
		return last.kind == name && wordsBeforeValue[last.text]
	case last.is(")"):
		return last.match > 0 && wordsOfHeaders[l.tokens[last.match-1].text]
	case last.is("+") || last.is("-"):
		return last.at == 0 || l.source[last.at-1] != last.text[0]
	default:
		return !last.is("]") && !last.is("<")
	}
}

// maxPatternBytes keeps a line of slashes from taking quadratic time.
const maxPatternBytes = 1 << 14

// pattern reads a regular expression as an empty text, or else just its slash.
func (l *lexer) pattern() {
	inClass := false
	for i := l.at + 1; i < min(len(l.source), l.at+maxPatternBytes) && l.source[i] != '\n'; i++ {
		switch c := l.source[i]; {
		case c == '\\':
			i++
		case c == '[' || c == ']':
			inClass = c == '['
		case c == '/' && !inClass:
			l.add(literal, "", l.at)
			l.at = i + 1
			return
		}
	}
	l.add(punctuation, "/", l.at)
	l.at++
}

// text reads a quoted text.
func (l *lexer) text() {
	quote := l.source[l.at : l.at+1]
	if l.lang == python && strings.HasPrefix(l.source[l.at:], strings.Repeat(quote, 3)) {
		quote = strings.Repeat(quote, 3)
	}
	hole := ""
	if quote == "`" {
		hole = "${"
	} else if strings.ContainsAny(l.takePrefix(), "fF") {
		hole = "{"
	}
	if hole != "" {
		l.add(punctuation, "(", l.at)
		defer func() { l.add(punctuation, ")", min(l.at, len(l.source))-1) }()
	}
	l.at += len(quote)
	start := l.at
	for l.at < len(l.source) && !strings.HasPrefix(l.source[l.at:], quote) {
		switch rest := l.source[l.at:]; {
		case rest[0] == '\n' && len(quote) == 1 && quote != "`":
			l.add(literal, unescape(l.source[start:l.at]), start)
			return
		case strings.HasPrefix(rest, "\\\r\n"):
			l.at += 3
		case rest[0] == '\\', hole == "{" && strings.HasPrefix(rest, "{{"):
			l.at += 2
		case hole != "" && strings.HasPrefix(rest, hole) && l.depth < maxHoleDepth:
			l.add(literal, unescape(l.source[start:l.at]), start)
			l.at += len(hole)
			l.hole()
			start = l.at
		default:
			l.at++
		}
	}
	l.at = min(l.at, len(l.source))
	l.add(literal, unescape(l.source[start:l.at]), start)
	l.at += len(quote)
}

// takePrefix removes and returns the f of Python's f"…", or the like.
func (l *lexer) takePrefix() string {
	if l.lang != python || len(l.tokens) == 0 {
		return ""
	}
	last := l.tokens[len(l.tokens)-1]
	touchesQuote := last.kind == name && last.at+len(last.text) == l.at
	if !touchesQuote || len(last.text) > 2 || strings.Trim(last.text, "rbfuRBFU") != "" {
		return ""
	}
	l.tokens = l.tokens[:len(l.tokens)-1]
	l.startsLine = last.startsLine
	return last.text
}

// hole reads the code in a text, up to and with its closing brace.
func (l *lexer) hole() {
	l.depth++
	l.add(punctuation, "(", l.at-1)
	level := len(l.open)
	for l.at < len(l.source) && (l.source[l.at] != '}' || len(l.open) > level) {
		if l.lang == python && l.source[l.at] == '#' { // of a format, as in {n:#x}
			l.at++
			continue
		}
		l.next()
	}
	l.at = min(l.at+1, len(l.source))
	l.add(punctuation, ")", l.at-1)
	l.depth--
}

// unescape leaves an escape that it does not know as it is.
func unescape(text string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, `\`)
		out.WriteString(before)
		if !found || after == "" {
			return out.String()
		}
		r, rest := escaped(text[len(before):])
		out.WriteRune(r)
		text = rest
	}
}

func escaped(text string) (r rune, rest string) {
	if r, _, rest, err := strconv.UnquoteChar(text, 0); err == nil {
		return r, rest
	}
	if digits, isBraced := strings.CutPrefix(text[:min(len(text), len(`\u{10ffff}`))], `\u{`); isBraced {
		digits, _, isClosed := strings.Cut(digits, "}")
		if code, err := strconv.ParseInt(digits, 16, 32); err == nil && isClosed {
			return rune(code), text[len(`\u{}`)+len(digits):]
		}
	}
	if strings.ContainsRune("'\"`$/", rune(text[1])) {
		return rune(text[1]), text[2:]
	}
	return '\\', text[1:]
}

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}
