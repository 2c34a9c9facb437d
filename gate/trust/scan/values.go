package scan

import (
	"encoding/base64"
	"encoding/hex"
	"strconv"
	"strings"
)

// Marks say where a value came from.
type marks uint16

const (
	wholeEnvironment marks = 1 << iota
	keyPath
	loginPath
	startupPath
	agentPath
	privateContent // what was read at a keyPath or a loginPath
	fromNetwork
	decoded
	firstParameter // of the function in hand; the higher bits are its next ones
)

const (
	maxParameters = 8
	anyParameter  = ^(firstParameter - 1)
	// whole are the marks that a member of a value does not have.
	whole = wholeEnvironment | anyParameter
)

const pathMarks = keyPath | loginPath | startupPath | agentPath

// A variable is what is known of a name, up to the token at which its scope ends.
type variable struct {
	marks marks
	text  string
	until int
	// isSpelledOut means that its value starts with a text or a list.
	isSpelledOut bool
}

// maxExpressionTokens bounds what is looked at of one value, so that nesting costs linear time.
const maxExpressionTokens = 300

// marksIn gathers the marks of the tokens from one up to another. It leaves out the bodies of
// functions, whose calls are judged by themselves.
func (p *program) marksIn(from, to int) (found marks) {
	// A function that is handed the environment mostly picks from it, or passes it to a child.
	picksUntil := -1
	for i := from; i < min(to, from+maxExpressionTokens); i++ {
		t := p.token(i)
		switch {
		case t.is("{") && p.isBody(i):
			i = t.match
		case t.is("(") && p.token(i-1).kind == name && !keepsAll[p.token(i-1).text]:
			picksUntil = max(picksUntil, t.match)
		case i < picksUntil:
			found |= p.marksAt(i) &^ whole
		default:
			found |= p.marksAt(i)
		}
	}
	return found | marksOfPath(p.textIn(from, to, "/"))
}

func (p *program) isBody(i int) bool {
	return p.lang == javaScript && (p.token(i-1).is(")") || p.token(i-1).is(">"))
}

func (p *program) marksAt(i int) marks {
	switch t := p.token(i); {
	case t.kind == literal:
		return marksOfPath(t.text)
	case t.kind != name:
		return 0
	case p.isWholeEnvironment(i):
		return wholeEnvironment
	case p.token(i+1).is("(") && p.picksMember(p.token(i+1).match):
		return p.marksOfResult(i) | p.variableAt(i).marks&^whole
	case p.token(i + 1).is("("):
		return p.marksOfResult(i) | p.variableAt(i).marks
	case p.picksMember(i):
		return p.variableAt(i).marks &^ whole
	}
	return p.variableAt(i).marks
}

// variableAt is empty for the name of a member, a key or a keyword argument.
func (p *program) variableAt(i int) variable {
	v := p.variables[p.token(i).text]
	isMember := p.token(i-1).is(".") && !p.token(i-2).is(".")
	isKey := p.token(i+1).is(":") && !p.token(i-1).is("?") || p.token(i+1).is("=")
	if v.until < i || isMember || isKey {
		return variable{}
	}
	return v
}

func (p *program) isEnvironment(i int) bool {
	text := p.token(i).text
	return text == "environ" && p.calleeAt(i).owner == "os" || text == "env" && p.calleeAt(i).owner == "process"
}

func (p *program) isWholeEnvironment(i int) bool {
	isKey := p.token(i+1).is(":") && !p.token(i-1).is("?")
	isSearched := p.token(i-3).text == "in" && !p.token(i+1).is(".")
	return p.isEnvironment(i) && !p.picksMember(i) && !isKey && !isSearched
}

// keepsAll are the functions whose result holds all of what they are given.
var keepsAll = setOf(`dict entries values assign structuredClone items copy toString encode decode join map stringify
	dumps str repr String inspect from btoa b64encode urlsafe_b64encode hex encodeURIComponent urlencode quote
	URLSearchParams gzipSync deflateSync compress Request`)

func (p *program) picksMember(i int) bool {
	return p.token(i+1).is("[") || p.token(i+1).is(".") && !keepsAll[p.token(i+2).text]
}

// marksOfResult takes the name of a call.
func (p *program) marksOfResult(i int) marks {
	switch p.actAt(i) {
	case sendsRequest:
		return fromNetwork
	case decodesText:
		return decoded
	}
	return p.results[i]
}

// maxPathBytes leaves out prose that mentions a file.
const maxPathBytes = 200

var pathSigns = map[marks]sign{keyPath: keyFile, loginPath: loginFile, startupPath: startupFile, agentPath: agentFile}

func marksOfPath(text string) (found marks) {
	if len(text) < len(".ssh") || len(text) > maxPathBytes || strings.Count(text, " ") > 2 {
		return 0
	}
	text = plain(text)
	for mark, s := range pathSigns {
		if s.in(text) {
			found |= mark
		}
	}
	return found
}

// textIn joins the texts among some tokens, and those of the variables among them. Texts that
// are added to each other get no glue.
func (p *program) textIn(from, to int, glue string) string {
	var out strings.Builder
	for i := from; i < min(to, from+maxExpressionTokens) && out.Len() < maxCommandBytes; i++ {
		t := p.token(i)
		text := t.text
		switch {
		case t.is("{") && (p.isBody(i) || p.token(i-1).is(",")):
			i = t.match // a function, or options
			continue
		case t.kind == name:
			text = p.variableAt(i).text
		case t.kind != literal:
			continue
		}
		if out.Len() > 0 && text != "" && !p.token(i-1).is("+") {
			out.WriteString(glue)
		}
		out.WriteString(text[:min(len(text), maxCommandBytes)])
	}
	return out.String()
}

// spelledIn returns what a decoder's arguments stand for, if they are written out.
func (p *program) spelledIn(from, to int) string {
	var codes []byte
	for i := from; i < min(to, from+maxExpressionTokens); i++ {
		t := p.token(i)
		if code, err := strconv.ParseUint(t.text, 0, 7); err == nil && t.kind == name {
			codes = append(codes, byte(code))
		}
	}
	text := p.textIn(from, min(to, from+1), "")
	if data, err := hex.DecodeString(text); err == nil && text != "" {
		return string(data)
	}
	if data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(text, "=")); err == nil && text != "" {
		return string(data)
	}
	return string(codes)
}

// endsExpression reports a token that is not part of the value before it.
func (p *program) endsExpression(i int) bool {
	t, before := p.token(i), p.token(i-1)
	goesOn := t.is(".") || t.is("+") || t.is("?") || t.is(":") || before.kind == punctuation && !before.closes()
	return t.is(";") || t.closes() || t.startsLine && !goesOn
}

// expressionEnd returns the index after the value that starts at from.
func (p *program) expressionEnd(from int, takesCommas bool) int {
	i := from
	for steps := 0; i < len(p.tokens) && steps < maxExpressionTokens; steps++ {
		if i > from && p.endsExpression(i) || p.token(i).is(",") && !takesCommas || p.token(i).closes() {
			break
		}
		i = p.token(i).match + 1
	}
	return i
}

// chainStart returns where a.b().c starts, given the index of c.
func (p *program) chainStart(i int) int {
	for steps := 0; steps < maxExpressionTokens; steps++ {
		switch {
		case p.token(i - 1).is("."):
			i = min(p.token(i-2).match, i-2)
		case p.token(i).opens() && p.token(i-1).kind == name && !p.token(i).startsLine:
			i--
		default:
			return max(i, 0)
		}
	}
	return max(i, 0)
}
