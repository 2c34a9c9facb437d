package programs

import (
	"strings"

	"github.com/agentgate/agentgate/policy/action/internal/argv"
	"github.com/agentgate/agentgate/policy/action/internal/disclosure"
	"github.com/agentgate/agentgate/policy/action/internal/effect"
	"github.com/agentgate/agentgate/policy/action/internal/envname"
	"github.com/agentgate/agentgate/policy/action/internal/harm"
	"github.com/agentgate/agentgate/policy/action/internal/list"
	"github.com/agentgate/agentgate/policy/action/internal/shell"
)

// This file follows secret variables and lists of processes through the filters of a pipe.

// readsSecret notes a read of a credential file or store, and returns the mark by which its content is followed.
func (c command) readsSecret(kind, path string) shell.Reads {
	c.log.Add(effect.SecretsRead).Text("via", c.program).Text("path_kind", kind).Text("path", path)
	switch action := len(c.log.Actions) - 1; {
	case c.log.Session.IsGuessing, c.Traces:
		return 0
	case path == "":
		return c.secrets.ReadStore(action, c.program, c.Args)
	default:
		return c.secrets.ReadFile(action, path, kind == "ssh_key" || kind == "key_file")
	}
}

// giveSecrets notes the credentials that a program is handed, and returns those that its output has.
func (c command) giveSecrets() shell.Reads {
	if !c.secrets.HasReads() {
		return 0
	}
	if c.Traces {
		c.secrets.Disclose(shell.Join(c.Args, "").Reads)
	}
	if k := c.programs()[c.program]; k != nil && k.isReader { // which tells of its input as a filter
		return 0
	}
	c.secrets.Inherit(c.program, c.ExportedReads())
	return c.secrets.Give(c.program, c.Args, c.Stdin)
}

// show notes what a call prints for the agent to read.
func (c command) show(out shell.Value) {
	c.secrets.Disclose(out.Reads)
	for _, read := range c.secrets.Undisclosed() {
		c.log.Actions[read].Name = effect.SecretsLoad
	}
	if out.Is(shell.SecretValue) && !strings.Contains(out.Text, "::add-mask::") {
		c.log.Add(effect.SecretsPrint).Target("name", secretNameIn(out.Text))
	}
}

// secretNameIn finds the first secret variable among a text's holes.
func secretNameIn(text string) string {
	isPartOfName := func(r rune) bool { return r == '_' || 'a' <= r|' ' && r|' ' <= 'z' || '0' <= r && r <= '9' }
	for _, hole := range strings.Split(text, shell.Hole)[1:] {
		rest := strings.TrimLeftFunc(hole, isPartOfName)
		if name := hole[:len(hole)-len(rest)]; envname.IsSecret(name) {
			return name
		}
	}
	return ""
}

// environmentText stands for the environment's lines. The pattern that picked some of them may follow.
const environmentText = shell.Hole + "environment"

func isEnvironment(v shell.Value) bool { return strings.HasPrefix(v.Text, environmentText) }

// filtered returns the marks that a reader's output has of [shell.SecretValue] and [shell.Everything].
func (c command) filtered(content shell.Value, filter disclosure.Filter) shell.Mark {
	o := filter.Options
	listsProcesses := strings.HasPrefix(content.Text, shell.Hole+"processes")
	marks := content.Marks & (shell.SecretValue | shell.Everything)
	if marks == 0 && !listsProcesses && !isEnvironment(content) {
		return 0
	}
	pattern, searches := c.searchedFor(filter.Script, o)
	switch {
	case !searches:
	case o.Has("-v --invert-match") && envname.FindsSecrets(pattern):
		marks &^= shell.SecretValue
	case o.Has("-v --invert-match"):
	case isEnvironment(content) && envname.FindsSecrets(pattern):
		marks |= shell.SecretValue
	case listsProcesses && harm.NamesRuntime(pattern):
		marks |= shell.Everything
	default:
		marks &^= shell.Everything
	}
	if list.Has("head tail where-object", c.program) {
		marks &^= shell.Everything
	}
	if marks&shell.SecretValue != 0 && hidesValues(filter, content) {
		marks &^= shell.SecretValue
	}
	return marks
}

// searchedFor returns the pattern by which a reader picks lines, if it does.
func (c command) searchedFor(script string, o argv.Options) (pattern string, searches bool) {
	if list.Has(searchers, c.program) {
		return shell.Join(append(o.Values("-e --regexp"), shell.Text(script)), "|").Text, true
	}
	if rest, ok := strings.CutPrefix(script, "/"); ok { // awk '/a/' and sed -n '/a/p'
		pattern, _, _ = strings.Cut(rest, "/")
		return pattern, c.program == "awk" || o.Has("-n")
	}
	return "", false
}

// hidesValues reports a reader that is seen not to print the secret variables in its input.
func hidesValues(filter disclosure.Filter, content shell.Value) bool {
	if pattern, ok := strings.CutPrefix(content.Text, environmentText); ok {
		return filter.MasksEnvironment(strings.TrimSpace(pattern))
	}
	return filter.MasksVariables(content.Text)
}
