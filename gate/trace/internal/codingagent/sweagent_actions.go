package codingagent

import (
	"cmp"
	"strings"

	"github.com/agentgate/agentgate/gate/internal/codemode"
	"github.com/agentgate/agentgate/policy/event"
)

// sweTools are SWE-agent's own commands, with the names of their first arguments.
var sweTools = map[string][]string{
	"open": {"path", "line_number"}, "create": {"filename"}, "goto": {"line_number"}, "filemap": {"file_path"},
	"find_file": {"file_name", "dir"}, "search_dir": {"search_term", "dir"}, "search_file": {"search_term", "file"},
	"scroll_up": nil, "scroll_down": nil, "set_cursors": nil, "submit": nil,
	"edit": nil, "insert": nil, "str_replace_editor": {"command", "path"},
}

// sweAction reads an action that is only text. All of it goes to a shell, so
// only one that is plainly a single tool's is not a shell command.
func sweAction(action string) (tool string, args event.Args) {
	first, _, multiline := strings.Cut(action, "\n")
	tool = strings.Fields(first)[0]
	names, isTool := sweTools[tool]
	takesText := tool == "edit" || tool == "insert" || tool == "str_replace_editor"
	mayRunMore := multiline || strings.ContainsAny(unquotedText(first), ";&|<>") || strings.ContainsAny(first, "`$")
	if !isTool || !takesText && mayRunMore {
		return "bash", event.Fields("command", action)
	}
	fields := []string{"action", action}
	rest := first[len(tool):]
	for _, name := range names {
		rest = strings.TrimSpace(rest)
		if rest == "" {
			break
		}
		word, _, _ := strings.Cut(rest, " ")
		if rest[0] == '"' || rest[0] == '\'' {
			word = codemode.QuotedText(rest)
		}
		fields = append(fields, name, cmp.Or(strings.Trim(word, `"'`), word))
		rest = rest[len(word):]
	}
	args = event.Fields(fields...)
	args.Partial = takesText
	return tool, args
}

// unquotedText is a line without what it has in quotes.
func unquotedText(line string) string {
	var bare strings.Builder
	for line != "" {
		start := strings.IndexAny(line, `"'`)
		if start < 0 || strings.Contains(line, `\`) {
			return bare.String() + line
		}
		bare.WriteString(line[:start])
		line = line[start+len(codemode.QuotedText(line[start:])):]
	}
	return bare.String()
}
