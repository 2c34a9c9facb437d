package shell

import (
	"errors"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/agentgate/agentgate/policy/action/internal/list"
)

const shortFormWords = "{ for foreach if while until repeat select case function"

// isTypo reports one line that no shell would run any of, since each reads a whole
// line first. Backquotes are read only when they run, and zsh takes more than bash does.
func (sh *Shell) isTypo(text string, err error) bool {
	line := strings.TrimSpace(text)
	mistake, isMistake := errors.AsType[syntax.ParseError](err)
	if !isMistake || sh.Masked || sh.Remote || strings.ContainsAny(line, "\n\r"+Hole) {
		return false
	}
	if strings.Count(line, "`") > 1 {
		return false
	}
	if strings.Contains(mistake.Text, "closing quote") {
		return true
	}
	// The parser lacks some of zsh's short forms, such as { a } and for f (a b) c.
	if slices.ContainsFunc(strings.Fields(line), func(word string) bool { return list.Has(shortFormWords, word) }) {
		return false
	}
	zsh := syntax.NewParser(syntax.Variant(syntax.LangZsh))
	_, err = new(parser).parse(zsh, line)
	return errors.As(err, new(syntax.ParseError))
}

// withoutBadBackquotes takes out of one line the backquotes in which it has a mistake, as
// when Markdown stands in double quotes. A shell runs nothing of those, but all the rest.
func withoutBadBackquotes(line string, err error) (string, bool) {
	mistake, isMistake := errors.AsType[syntax.ParseError](err)
	if !isMistake || strings.Contains(strings.TrimSpace(line), "\n") || strings.Contains(line, "\\`") {
		return "", false
	}
	at := min(int(mistake.Pos.Offset()), len(line))
	start, length := strings.LastIndexByte(line[:at], '`'), strings.IndexByte(line[at:], '`')
	isInside := strings.Count(line[:at], "`")%2 == 1 && length >= 0
	if !isInside || strings.ContainsAny(line[start:at+length], `'"`) {
		return "", false
	}
	return line[:start] + line[at+length+1:], true
}
