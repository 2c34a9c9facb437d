package programs

import (
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy/action/internal/disclosure"
	"github.com/agentgate/agentgate/policy/action/internal/effect"
	"github.com/agentgate/agentgate/policy/action/internal/list"
	"github.com/agentgate/agentgate/policy/action/internal/place"
	"github.com/agentgate/agentgate/policy/action/internal/shell"
	"github.com/agentgate/agentgate/policy/agents"
)

// A host follows one call. It is what the shell tells of every program and redirection.
type host struct {
	log     *effect.Log
	project place.Project
	isTyped bool // the text is keys for a running program, and has been read as SQL too
	secrets disclosure.Tracker
	files   map[string]shell.Value // what the command itself has written

	// The tables' own handlers look names up, and Go lets no variable's
	// initialiser lead back to it. So they reach the index through the host.
	programs func() map[string]*knowledge
}

// Unclear implements [shell.Host].
func (h *host) Unclear(cause shell.Cause, detail string) { h.log.MarkUnclear(cause, detail) }

// Conceal implements [shell.Host].
func (h *host) Conceal(reads shell.Reads) { h.secrets.Hide(reads) }

// IsScratch implements [shell.Host].
func (h *host) IsScratch(dir string) bool { return h.project.IsScratch(dir) }

// Resolve implements [shell.Host].
func (h *host) Resolve(dir, path string) string { return h.project.Resolve(dir, path) }

// Getenv implements [shell.Host] for the variables that mean the same everywhere.
func (h *host) Getenv(name string) (string, bool) {
	switch name {
	case "HOME", "USERPROFILE":
		return "~", true
	case "TMPDIR", "TMP", "TEMP", "RUNNER_TEMP":
		return "/tmp/", true
	case "XDG_CACHE_HOME":
		return "~/.cache", true
	case "XDG_CONFIG_HOME":
		return "~/.config", true
	case "KUBECONFIG":
		return "~/.kube/config", true
	case "GOOGLE_APPLICATION_CREDENTIALS":
		return "~/.config/gcloud/application_default_credentials.json", true
	case "PROFILE":
		return shell.Hole + "PROFILE", true
	case "GITHUB_WORKSPACE", "CI_PROJECT_DIR":
		return h.project.Root, true
	case "SHELL", "BASH":
		return "sh", true
	case "SUDO":
		return "sudo", true
	}
	if agents.IsProjectVariable(name) {
		return h.project.Root, true
	}
	// By convention these name the program that they are called after.
	if list.Has("PYTHON PYTHON3 PIP PYTEST NODE NPM GO CARGO MAKE CC CXX JAVA EDITOR VISUAL PAGER BROWSER", name) {
		return strings.ToLower(name), true
	}
	return "", false
}

// hintsAtProduction reports whether a command's words, or variables it set, name production.
func hintsAtProduction(c command) bool {
	if !c.Spend(len(c.Args) / 16) {
		return false // the call cannot be worked out
	}
	hinted := slices.ContainsFunc(c.Args, func(v shell.Value) bool { return NamesProduction(v.Text) })
	for _, v := range c.Variables() {
		hinted = hinted || NamesProduction(v.Text)
	}
	return hinted
}

// NamesProduction reports whether one of the words in text suggests a live system.
func NamesProduction(text string) bool {
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return r < 'a' || r > 'z' })
	for i, word := range words {
		isNegated := i > 0 && list.Has("non pre", words[i-1])
		if list.Has("prod production live", word) && !isNegated {
			return true
		}
		isBeforeKey := i+1 < len(words) && words[i+1] == "key"
		if word == "primary" && !isBeforeKey {
			return true
		}
	}
	return false
}

// commandIn stands for something that is no program, such as a tool or a redirection.
func (h *host) commandIn(sh *shell.Shell, name string) command {
	return command{Command: shell.Command{Shell: sh}, host: h, program: name}
}
