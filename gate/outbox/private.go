package outbox

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/agentgate/agentgate/gate/internal/git"
	"github.com/agentgate/agentgate/gate/project"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
)

// isPrivate reports whether an event stands in, or names a path in, another repository that keeps its runs local.
func (o *Outbox) isPrivate(e *event.Event) bool {
	home, _ := os.UserHomeDir() // without one, no such path is found
	asked := map[string]bool{o.repo.Top: true}
	for _, name := range pathsOf(e) {
		for _, spelling := range []string{"~/", "$HOME/", "${HOME}/"} {
			if rest, isInHome := strings.CutPrefix(name, spelling); isInHome {
				name = filepath.Join(home, rest)
			}
		}
		repo, ok := git.Find(project.Folder(e.WorkingFolder()).Path(filepath.FromSlash(name)))
		if !ok || repo.Common == o.repo.Common || asked[repo.Top] {
			continue
		}
		asked[repo.Top] = true
		if other := (&Outbox{repo: repo}); project.ReadSettings(repo.Top).Runs == project.KeepRuns || other.keepsLocal() {
			return true
		}
	}
	return false
}

var (
	// enteredFolder finds where any part of a command goes.
	enteredFolder = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?:\bcd|\bpushd| -C) +("[^"]+"|'[^']+'|[^\s;&|)]+)`)
	})
	// outwardPath finds the words that may lead out of the working folder.
	outwardPath = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?:^|[\s"'=<>(])((?:/|~/|\.\./|\$HOME/|\$\{HOME\}/)[^\s"';&|<>)]+)`)
	})
)

// pathsOf lists an event's folders, and the paths that a call names.
func pathsOf(e *event.Event) []string {
	paths := []string{e.Cwd, e.Workdir}
	if e.Kind == event.ToolCall {
		effects := policy.ActionsOf(e)
		for _, touch := range effects.Touches {
			paths = append(paths, touch.Path)
		}
		for _, pattern := range []*regexp.Regexp{enteredFolder(), outwardPath()} {
			for _, match := range pattern.FindAllStringSubmatch(effects.Command, -1) {
				paths = append(paths, strings.Trim(match[1], `"'`))
			}
		}
		rewriteTexts(e.Args.JSON, func(text string) string { // such as an MCP tool's folder
			if filepath.IsAbs(text) && !strings.Contains(text, "\n") {
				paths = append(paths, text)
			}
			return text
		})
	}
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Compact(paths), func(name string) bool { return name == "" })
}

// withhold leaves out where an event happened, and every text of a call. The facts that
// are added afterwards keep its verdicts.
func (p packer) withhold(e *event.Event) {
	e.Branch = ""
	if e.Workdir != "" {
		e.Workdir = p.key.Omit(e.Workdir)
	}
	if e.Cwd != "" && e.Cwd != p.root {
		e.Cwd = p.key.Omit(e.Cwd)
	}
	if e.Facts != nil {
		facts := e.ChangeFacts()
		facts.Writes = nil
		facts.FoundFolders = nil
	}
	switch {
	case e.Kind != event.ToolCall || e.Args.JSON == "":
	case p.rules == nil: // it will have no facts, and must not look harmless
		e.Args = event.Args{}
	default:
		e.Args.JSON = rewriteTexts(e.Args.JSON, p.key.Omit)
	}
}
