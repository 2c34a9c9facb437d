// Package setup connects a repository's agents to the recorder.
//
// Start with [Init]. It registers hooks and the MCP proxy beside the user's own
// settings, and writes starter rules and a workflow. [Undo] takes out what Init
// put in, and [Doctor] checks that it all still works.
//
// Only files inside the repository are changed, unless [Options.Home] says
// otherwise, and none is ever copied.
package setup

import (
	"bytes"
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/gate/commits"
	"github.com/agentgate/agentgate/gate/internal/words"
	"github.com/agentgate/agentgate/gate/outbox"
	"github.com/agentgate/agentgate/gate/project"
	"github.com/agentgate/agentgate/gate/transcript"
	"github.com/agentgate/agentgate/policy/agents"
)

// Options choose what to set up. What is left empty stays as an earlier init
// had it.
type Options struct {
	// Agents are set up instead of those that are found.
	Agents []agents.Name
	// Mode is that of the hooks; at first [Observe].
	Mode string
	// MCPMode is that of the proxy, or [Off]; at first [Observe].
	MCPMode    string
	NoWorkflow bool
	// Runs says what becomes of the runs behind commits; at first they are sent.
	Runs project.RunsMode
	// Home also registers hooks in the user's home folder, with the agents that load no
	// others when they are started in a subfolder.
	Home bool
	// DryRun only says what would change.
	DryRun bool
}

// Off is the [Options.MCPMode] that leaves MCP servers unwrapped.
const Off = "off"

// A Report says what was done.
type Report struct {
	Changes []Change
	// Remarks say what was left alone and why, and what the user must still do.
	Remarks []string
}

// A Change is one thing done to one file.
type Change struct{ File, What string }

const (
	rulesFile  = "gate.yaml"
	ignoreFile = ".gate/.gitignore"
	ignoreLine = "/runs/"
)

//go:embed starter/gate.yaml
var starterRules string

//go:embed starter/server-limits.yaml
var serverLimits string

// Init sets up the repository at root. Run again, it changes nothing. If a file
// cannot be understood, the error is an event.Problem and nothing is written.
func Init(root string, options Options) (*Report, error) {
	p, err := openRepository(root)
	if err != nil {
		return nil, err
	}
	if err := p.plan(options); err != nil {
		return nil, err
	}
	if areSettingsIgnored(root) {
		p.remark("%s; %s", settingsIgnored, settingsIgnoredFix)
	}
	if options.DryRun {
		return &p.Report, nil
	}
	return &p.Report, cmp.Or(project.ForgetSettings(root), p.apply())
}

func (p *repository) apply() error {
	if err := p.saveManifest(); err != nil {
		return err
	}
	if err := p.writeChanges(); err != nil {
		return err
	}
	return cmp.Or(project.RememberSettings(p.root), transcript.Begin(p.root))
}

// plan works out every change in memory.
func (p *repository) plan(options Options) error {
	m := &p.manifest
	m.NoWorkflow = m.NoWorkflow || options.NoWorkflow
	m.MCPMode = cmp.Or(options.MCPMode, m.MCPMode)
	for _, agent := range p.chooseAgents(options.Agents) {
		if err := p.planHooks(agents.Named(agent), options.Mode); err != nil {
			return err
		}
	}
	if err := p.planServers(options.MCPMode); err != nil {
		return err
	}
	return cmp.Or(p.planRules(), p.planWorkflow(), p.planIgnore(), p.planRuns(options.Runs),
		p.planSubfolders(options.Home))
}

// chooseAgents returns those that are wanted, or else those that are set up already or found.
func (p *repository) chooseAgents(wanted []agents.Name) []agents.Name {
	if len(wanted) > 0 {
		return wanted
	}
	var chosen []agents.Name
	found := findAgents(p.root)
	for _, agent := range agents.Names() {
		if p.manifest.Hooks[agent] != "" || slices.Contains(found, agent) {
			chosen = append(chosen, agent)
		}
	}
	if len(chosen) > 0 {
		return chosen
	}
	p.remark("no agent was found, so Claude Code is set up; " +
		`name others with --agent, or wrap any program in "gate record"`)
	return []agents.Name{agents.Claude}
}

// program is how an agent can start gate.
func (p *repository) program() string {
	self, err := os.Executable()
	if isOnPath("gate") || err != nil {
		return "gate"
	}
	p.remark("gate is not on the PATH, so the settings name %s, which suits this machine only; "+
		`put it on the PATH and run "gate init" again before you commit them`, self)
	return filepath.ToSlash(self)
}

// isStale reports whether a program that init named is to be named anew.
func isStale(program string) bool {
	return program != "gate" && (isOnPath("gate") || !isOnPath(program))
}

func (p *repository) planHooks(agent agents.Agent, wantedMode string) error {
	if agent.Hooks.IsScript {
		return p.planScript(agent, wantedMode)
	}
	return p.edit(agent.Hooks.File, true, func(d *document) (string, error) {
		present, registered := hookBeforeCall(d, agent.Name)
		before := p.manifest.Hooks[agent.Name]
		mode := cmp.Or(wantedMode, present.mode, before, Observe)
		switch {
		case !registered:
		case present.ours && present.isOutdated(agent.Name, mode):
			removeHooks(d, agent.Name)
		case present.mode != "" && present.mode != mode:
			p.remark("%s has a gate hook of your own, which stays in %s mode", agent.Hooks.File, present.mode)
		}
		p.manifest.Hooks[agent.Name] = mode
		added, err := addHooks(d, hookCommand{agent: agent.Name, program: p.program(), mode: mode})
		if added == 0 && mode != before && present.mode == "" {
			what := fmt.Sprintf("the hooks for %s are in %s mode", agent.Title, mode)
			p.Changes = append(p.Changes, Change{File: manifestFile, What: what})
		}
		if added == 0 || err != nil {
			return "", err
		}
		if agent.Hooks.Advice != "" {
			p.remark("%s", agent.Hooks.Advice)
		}
		return fmt.Sprintf("%s for %s, in %s mode", words.Count(added, "hook"), agent.Title, mode), nil
	})
}

func (p *repository) planServers(wantedMode string) error {
	for _, file := range agents.ServerFiles() {
		err := p.edit(file.Path, false, func(d *document) (string, error) {
			var done []string
			for _, s := range serversOf(d, file) {
				if what := p.planServer(s, wantedMode); what != "" {
					done = append(done, what)
				}
			}
			return strings.Join(done, "; "), nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// planServer wraps or unwraps a server, and says what it did, if anything.
func (p *repository) planServer(s server, wantedMode string) string {
	presentMode, _, wrapped := s.proxy()
	mode := cmp.Or(wantedMode, presentMode, p.manifest.MCPMode, Observe)
	if s.isGateServe() || wrapped && presentMode == mode && !isStale(s.get("command").text()) {
		return ""
	}
	unwrapped := s.unwrap()
	if mode == Off {
		if !unwrapped {
			return ""
		}
		return fmt.Sprintf("server %q is direct again", s.name)
	}
	if obstacle := s.wrap(p.program(), mode); obstacle != "" {
		p.remark("%s: server %q is left as it is: %s", s.file.Path, s.name, obstacle)
		return ""
	}
	p.wrapsAnew = true
	return fmt.Sprintf("server %q goes through gate mcp, in %s mode", s.name, mode)
}

func (p *repository) planRules() error {
	if exists(p.path("gate.yml")) || exists(p.path("gate.json")) {
		return nil
	}
	err := p.writeStarter(rulesFile, starterRules, "starter rules, which extend pack:coding-agent")
	if err == nil && p.wrapsAnew {
		p.planServerLimits()
	}
	return err
}

// planServerLimits adds to the starter rules only. Rules that someone has written are theirs.
func (p *repository) planServerLimits() {
	old := p.files[rulesFile].text
	switch {
	case digest(old) == digest([]byte(starterRules)) && !p.leadsOutside(rulesFile):
		text := []byte(starterRules + "\n" + serverLimits)
		p.set(rulesFile, text, "caps and a loop breaker for the MCP servers, which stop calls in dry-run and enforce mode")
		if n := p.notesOf(rulesFile); n.Digest == digest(old) {
			n.Digest = digest(text)
		}
	case !bytes.Contains(old, []byte("caps:")) && !bytes.Contains(old, []byte("loop:")):
		p.remark(`%s has no "caps" and no "loop", so nothing stops an agent that keeps calling an MCP server; `+
			`"Default limits" in docs/mcp.md has some to copy`, rulesFile)
	}
}

// writeStarter writes a starter file, unless the user has one.
func (p *repository) writeStarter(name, text, what string) error {
	old, err := p.read(name)
	if old == nil && err == nil && !p.leadsOutside(name) {
		p.set(name, []byte(text), what)
		p.notesOf(name).Digest = digest([]byte(text))
	}
	return err
}

// planIgnore also takes back an earlier init's choice to commit the ledgers as
// they are: runs are now committed apart from them.
func (p *repository) planIgnore() error {
	const what = "keeps the ledgers out of git"
	if err := p.writeStarter(ignoreFile, project.IgnoreRuns, what); err != nil {
		return err
	}
	old := p.files[ignoreFile].text
	if old == nil || slices.Contains(strings.Fields(withoutComments(old)), ignoreLine) {
		return nil
	}
	if p.manifest.Runs == "" && bytes.Contains(old, []byte("Without the line "+ignoreLine)) {
		p.manifest.Runs = project.CommitRuns
	}
	text := fmt.Appendf(nil, "%s\n%s\n", bytes.TrimSuffix(old, []byte("\n")), ignoreLine)
	p.set(ignoreFile, text, what)
	if n := p.notesOf(ignoreFile); n.Digest == digest(old) {
		n.Digest = digest(text)
	}
	return nil
}

func withoutComments(text []byte) string {
	var kept strings.Builder
	for line := range strings.Lines(string(text)) {
		if !strings.HasPrefix(line, "#") {
			kept.WriteString(line)
		}
	}
	return kept.String()
}

var runsModes = map[project.RunsMode]struct{ change, remark string }{
	project.SendRuns: {
		change: `"git push" sends the runs behind an agent's commits`,
		remark: "runs will leave this machine. " + outbox.SendNotice +
			` "gate init --keep-local" keeps everybody's runs on their machines.`,
	},
	project.KeepRuns: {
		change: "runs stay on the machine where they were recorded",
		remark: `an agent's commits will fail a check for lack of their runs, unless the rules say "missing-runs: notice"`,
	},
	project.CommitRuns: {
		change: "an agent's commit holds its run, in " + commits.CommittedRuns,
		remark: "runs will be committed, without the calls after a branch's last commit. " + outbox.Notice,
	},
}

func (p *repository) planRuns(wanted project.RunsMode) error {
	before := project.ReadSettings(p.root).Runs
	mode := cmp.Or(wanted, p.manifest.Runs, project.SendRuns)
	p.manifest.Runs = mode
	if mode != before {
		p.Changes = append(p.Changes, Change{File: manifestFile, What: runsModes[mode].change})
		p.remark("%s", runsModes[mode].remark)
	}
	return p.planGitHooks(mode)
}

const hooksElsewhere = "core.hooksPath leads out of the repository, so no commit gets its run. " +
	`Add to each of the hooks prepare-commit-msg, commit-msg and pre-push there: ` +
	`gate git-hook "${0##*/}" "$@" || true`

func (p *repository) planGitHooks(mode project.RunsMode) error {
	changes, err := planGitHooks(p.root, mode)
	if errors.Is(err, errHooksElsewhere) {
		p.remark("%s", hooksElsewhere)
		return nil
	}
	p.addLocal(changes...)
	return err
}

func (p *repository) addLocal(changes ...localChange) {
	for _, c := range changes {
		p.localChanges = append(p.localChanges, c)
		p.Changes = append(p.Changes, c.Change)
	}
}
