package author

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// A Scope is what one agent may do: an item of "agents", without its name.
type Scope struct {
	Allow, Deny, Upstreams []string
	Mode                   string
	// Caps are numbers, by counter. They hold for each run, or PerDay.
	Caps   map[string]string
	PerDay bool
}

// IsZero reports whether the scope limits nothing.
func (s Scope) IsZero() bool {
	return len(s.Allow)+len(s.Deny)+len(s.Upstreams)+len(s.Caps) == 0 && s.Mode == ""
}

// item is one line, to go under "agents".
func (s Scope) item(agent string) string {
	members := []string{"name: " + event.Quote(agent)}
	addList := func(key string, texts []string) {
		var quoted []string
		for _, text := range texts {
			quoted = append(quoted, event.Quote(text))
		}
		if quoted != nil {
			members = append(members, key+": ["+strings.Join(quoted, ", ")+"]")
		}
	}
	addList("allow", s.Allow)
	addList("deny", s.Deny)
	addList("upstreams", s.Upstreams)
	if s.Mode != "" {
		members = append(members, "mode: "+s.Mode)
	}
	var caps []string
	for _, counter := range slices.Sorted(maps.Keys(s.Caps)) {
		caps = append(caps, counter+": "+s.Caps[counter])
	}
	if caps != nil {
		period := "per_run"
		if s.PerDay {
			period = "per_day"
		}
		members = append(members, fmt.Sprintf("caps: {%s: {%s}}", period, strings.Join(caps, ", ")))
	}
	return "  - {" + strings.Join(members, ", ") + "}\n"
}

// SetScope writes an agent's item into the first file of the rules, in the place
// of any that it has there, and returns that file's name. If the rules are the
// built-in ones, it begins newFile. It changes nothing unless the result loads.
func SetScope(rules *policy.Rules, newFile, agent string, scope Scope) (string, error) {
	source := rules.Sources[0]
	name := source.Name
	text := []byte("version: 1\nextends: [" + source.Name + "]\n")
	if source.BuiltIn {
		name = newFile
	} else {
		text, _ = os.ReadFile(name) // a folder of rules is turned away below
	}
	item := scope.item(agent)
	misfit := event.Problem{
		Place: event.Place{File: name},
		Cause: `the agent's limits do not fit the language or the layout of these rules`,
		Fix:   `put this under "agents" yourself, and leave out the flags: ` + strings.TrimSpace(item),
	}
	if len(text) == 0 || !utf8.Valid(text) || isJSON(text) {
		return "", misfit
	}
	edited := withItems(withoutAgent(string(text), agent), "agents", item)
	if _, err := policy.Load(overlay{name: []byte(edited)}, name); err != nil {
		problems, _ := errors.AsType[event.Problems](err)
		return "", append(event.Problems{misfit}, problems...)
	}
	if source.BuiltIn {
		return name, createFile(name, redact.String(edited))
	}
	return name, rewrite(name, []byte(edited))
}

// withoutAgent takes the lines of an agent's item out of a list that has a line or more for each.
func withoutAgent(text, agent string) string {
	var file struct{ Agents yaml.Node }
	if yaml.Unmarshal([]byte(text), &file) != nil || file.Agents.Style == yaml.FlowStyle {
		return text
	}
	lines := slices.Collect(strings.Lines(text))
	for _, item := range slices.Backward(file.Agents.Content) {
		var named struct{ Name string }
		if item.Decode(&named) == nil && named.Name == agent {
			lines = slices.Delete(lines, item.Line-1, endOfItem(lines, item.Line-1))
		}
	}
	return strings.Join(lines, "")
}

// endOfItem returns the index after the last line that is indented more than the item's first.
func endOfItem(lines []string, first int) int {
	indent := func(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }
	end := first + 1
	for i := end; i < len(lines); i++ {
		text := strings.TrimSpace(lines[i])
		switch {
		case text == "":
		case indent(lines[i]) > indent(lines[first]):
			end = i + 1
		case !strings.HasPrefix(text, "#"):
			return end
		}
	}
	return end
}
