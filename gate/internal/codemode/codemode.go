// Package codemode finds the calls in the scripts that Codex's models write in place of calls.
//
// Start with [Scan]. It reads a script's text, and never runs it.
package codemode

import (
	"cmp"
	"regexp"
	"strings"
	"sync"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/arguments"
	"github.com/agentgate/agentgate/policy/event"
)

// Tool runs a script.
const Tool = "exec"

// A Script is what the text of one shows.
type Script struct {
	Calls []Call
	// IsIndirect means that it may reach tools in ways that its text does not show.
	IsIndirect bool
}

// A Call is a place where a script calls a tool.
type Call struct {
	Tool string
	Args event.Args
}

// Scan finds each tools.NAME(…) outside strings and comments. noteName is given each other
// name, and the first word of each string.
func Scan(code string, noteName func(string)) (script Script) {
	budget := 8 * len(code) // for arguments, which calls inside calls would read again and again
	for code != "" {
		word := leadingName(code)
		switch {
		case word == "tools":
			code = code[len(word):]
			name := leadingName(strings.TrimPrefix(code, "."))
			list, isCall := strings.CutPrefix(code, "."+name+"(")
			if !isCall || name == "" {
				script.IsIndirect = true
				continue
			}
			call := Call{Tool: strings.Clone(name)}
			if budget > 0 {
				call.Args = literalArgs(withoutSessionID(name, list))
				budget -= cmp.Or(len(call.Args.JSON), min(len(list), 1<<10))
			}
			script.Calls = append(script.Calls, call)
			code = list
		case word != "":
			if word == "eval" || word == "Function" || word == "globalThis" {
				script.IsIndirect = true
			}
			noteName(word)
			code = code[len(word):]
		case strings.HasPrefix(code, "//"):
			_, code, _ = strings.Cut(code, "\n")
		case strings.HasPrefix(code, "/*"):
			_, code, _ = strings.Cut(code, "*/")
		case code[0] == '"' || code[0] == '\'' || code[0] == '`':
			text := QuotedText(code)
			if mayReachTools(text) {
				script.IsIndirect = true
			}
			noteName(leadingName(text[1:]))
			code = code[len(text):]
		default:
			code = code[1:]
		}
	}
	return script
}

// mayReachTools is for what looks like a string. A template runs code, and a quote
// in a regular expression opens no string.
func mayReachTools(quoted string) bool {
	if quoted[0] == '`' {
		return strings.Contains(quoted, "tools") && strings.Contains(quoted, "${")
	}
	return strings.Contains(quoted, "tools.")
}

func leadingName(code string) string {
	rest := strings.TrimLeftFunc(code, func(r rune) bool {
		return r == '_' || r == '$' || unicode.IsLetter(r) || unicode.IsDigit(r)
	})
	return code[:len(code)-len(rest)]
}

// QuotedText returns the string that code starts with, quotes and all.
func QuotedText(code string) string {
	for i := 1; i < len(code); i++ {
		if code[i] == '\\' {
			i++
		} else if code[i] == code[0] || code[i] == '\n' && code[0] != '`' {
			return code[:i+1]
		}
	}
	return code
}

var computedSessionID = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\{\s*"?session_id"?\s*(?::\s*[A-Za-z_$][\w$.]*\s*)?,`)
})

// withoutSessionID leaves out which running command is typed into. A script mostly has
// that from an earlier call, and only what is typed is judged.
func withoutSessionID(tool, list string) string {
	if tool != "write_stdin" {
		return list
	}
	const maxTypedBytes = 64 << 10 // since this copies the rest of the script
	return computedSessionID().ReplaceAllString(list[:min(len(list), maxTypedBytes)], "{")
}

// literalArgs are known only if they are one constant.
func literalArgs(list string) event.Args {
	value, rest, whole := arguments.Literal(list)
	switch v := gjson.Parse(value); {
	case !whole || !strings.HasPrefix(rest, ")"):
		return event.Args{}
	case v.Type == gjson.String:
		return arguments.Object("input", value)
	default:
		return arguments.Decode(v)
	}
}
