// Package code reads programs given on a command line, in Python, JavaScript,
// Ruby, Perl, PHP and the like, and statements given to databases.
//
// It knows only what the languages share: strings, comments, names, calls and
// assignments. That is enough to tell a call from a mention of it.
//
// Start with [Follow] for a program, and [DamageOf] for SQL.
package code

import (
	"strings"
	"unicode/utf8"

	"github.com/agentgate/agentgate/policy/action/internal/list"
)

// A Language selects how comments and strings are written.
type Language uint8

// The families of languages.
const (
	Python     Language = iota
	JavaScript          // // comments; backquotes hold a template
	Ruby                // Perl and PHP too: backquotes hold a command, and a call may have no brackets
)

type tokenKind uint8

const (
	name tokenKind = iota
	literal
	command     // in backquotes
	punctuation // one character of punctuation, or a line break
)

type token struct {
	text     string
	end      int // of an opening bracket: the index of its match
	kind     tokenKind
	template bool // a literal that interpolates
}

func (t token) is(text string) bool { return t.kind == punctuation && t.text == text }

// isWord reports whether the token is one of the names.
func (t token) isWord(names string) bool { return t.kind == name && list.Has(names, t.text) }

func (t token) isOpening() bool { return t.end > 0 }

// A lexer cuts source into tokens, and pairs the brackets among them.
type lexer struct {
	lang   Language
	tokens []token
	open   []int // the brackets that are not yet closed
}

func lex(source string, lang Language) []token {
	l := lexer{lang: lang, tokens: make([]token, 0, len(source)/3)}
	for i := 0; i < len(source); {
		followsName := i > 0 && isNameByte(source[i-1])
		i += l.next(source[i:], followsName)
	}
	for _, i := range l.open {
		l.tokens[i].end = len(l.tokens)
	}
	return l.tokens
}

// next reads what rest starts with, and returns its length.
func (l *lexer) next(rest string, followsName bool) int {
	switch c := rest[0]; {
	case c == ' ' || c == '\t' || c == '\r':
		return 1
	case l.lang != JavaScript && c == '#', l.lang == JavaScript && strings.HasPrefix(rest, "//"):
		comment, _, _ := strings.Cut(rest, "\n")
		return len(comment)
	case l.lang != Python && strings.HasPrefix(rest, "/*"):
		comment, _, _ := strings.Cut(rest, "*/")
		return len(comment) + len("*/")
	case c == '"' || c == '\'' || c == '`':
		t, n := lexString(rest, l.lang)
		if l.lang == Python && followsName {
			t.template = strings.ContainsAny(l.takeStringPrefix(), "fF") || t.template
		}
		l.tokens = append(l.tokens, t)
		return n
	case l.lang == Ruby && startsCommand(rest):
		text, _, _ := strings.Cut(rest[len("%x("):], closers[rest[2]])
		l.tokens = append(l.tokens, token{kind: command, text: text, template: true})
		return len(text) + len("%x()")
	case isNameByte(c):
		n := nameLength(rest)
		l.tokens = append(l.tokens, token{kind: name, text: rest[:n]})
		return n
	case strings.HasPrefix(rest, "::"), strings.HasPrefix(rest, "?."), l.lang == Ruby && strings.HasPrefix(rest, "->"):
		l.tokens = append(l.tokens, token{kind: punctuation, text: "."})
		return 2
	}
	l.addPunctuation(rest[:1])
	return 1
}

// takeStringPrefix removes and returns the last token, if it is the f of f"…" or the like.
func (l *lexer) takeStringPrefix() string {
	last := len(l.tokens) - 1
	prefix := l.tokens[last].text
	if len(prefix) > 2 || strings.Trim(prefix, "rbfuRBFU") != "" {
		return ""
	}
	l.tokens = l.tokens[:last]
	return prefix
}

func (l *lexer) addPunctuation(text string) {
	switch text {
	case "(", "[", "{":
		l.open = append(l.open, len(l.tokens))
	case ")", "]", "}":
		if last := len(l.open) - 1; last >= 0 {
			l.tokens[l.open[last]].end = len(l.tokens)
			l.open = l.open[:last]
		}
	}
	l.tokens = append(l.tokens, token{kind: punctuation, text: text})
}

// startsCommand knows Ruby's %x(…) and Perl's qx(…).
func startsCommand(s string) bool {
	return len(s) > 2 && (s[:2] == "%x" || s[:2] == "qx") && closers[s[2]] != ""
}

var closers = [256]string{'(': ")", '{': "}", '[': "]", '/': "/"}

func isNameByte(c byte) bool {
	isLetter := ('a' <= c && c <= 'z') || ('A' <= c && c <= 'Z') || c >= utf8.RuneSelf
	isDigit := '0' <= c && c <= '9'
	return isLetter || isDigit || c == '_' || c == '$'
}

// nameLength measures the name that s starts with.
func nameLength(s string) int {
	n := 0
	for n < len(s) && isNameByte(s[n]) {
		n++
	}
	return n
}

// lexString reads the string that s starts with, and returns its length too.
func lexString(s string, lang Language) (token, int) {
	quote := s[:1]
	if isTriple := len(s) >= 3 && s[1] == s[0] && s[2] == s[0]; isTriple && lang == Python {
		quote = s[:3]
	}
	spansLines := len(quote) > 1 || quote == "`" || lang == Ruby
	end := len(quote)
	for end < len(s) && (s[end] != s[0] || !strings.HasPrefix(s[end:], quote)) {
		if s[end] == '\n' && !spansLines {
			break // a quote inside a regular expression, most likely
		}
		if s[end] == '\\' {
			end++
		}
		end++
	}
	end = min(end, len(s))
	t := token{kind: literal, text: s[len(quote):end], template: quote == "`" || (lang == Ruby && quote == `"`)}
	if quote == "`" && lang == Ruby {
		t.kind = command
	}
	return t, end + len(quote)
}
