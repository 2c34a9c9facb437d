package agents_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/agentgate/agentgate/policy/action"
	"github.com/agentgate/agentgate/policy/agents"
	"github.com/agentgate/agentgate/policy/change"
	"github.com/agentgate/agentgate/policy/event"
)

func TestEachAgentCanBeSetUp(t *testing.T) {
	for _, name := range agents.Names() {
		a := agents.Named(name)
		if a.Title == "" || len(a.Programs) == 0 || a.Hooks.File == "" || len(a.Hooks.Events) == 0 {
			t.Errorf("%s is incomplete: %+v", name, a)
		}
	}
	if a := agents.Named("nobody"); a.Name != "" || agents.IsProjectVariable(a.ProjectVariable) {
		t.Errorf("an unknown agent is %+v", a)
	}
}

func TestEachAgentsSettingsAreWatched(t *testing.T) {
	for _, a := range agents.All() {
		compared := slices.Clone(a.PermissionFiles)
		for _, f := range agents.ServerFiles() {
			compared = append(compared, f.Path)
		}
		hookFiles := []string{a.Hooks.File}
		for _, s := range a.Hooks.Switches {
			hookFiles = append(hookFiles, s.File)
		}
		for _, path := range compared {
			if !change.IsConfig(path) || !slices.Contains(change.UsualConfigs(), path) {
				t.Errorf("changes to %s are not compared", path)
			}
		}
		for _, path := range slices.Concat(compared, a.Settings, hookFiles) {
			did := action.Of(action.Call{Tool: "Write", Args: event.Fields("path", path).JSON, Cwd: "/repo"})
			// Copilot's hook file has the name of a rules file, which is guarded alike.
			if kind := did.Actions[0].Params.Text("kind"); kind != "agent_config" && kind != "gate_rules" {
				t.Errorf("writing %s is %q", path, kind)
			}
		}
	}
}

func TestAVariableMovesTheHistory(t *testing.T) {
	env := map[string]string{"CODEX_HOME": "/codex", "GEMINI_CLI_HOME": "/other"}
	var got []string
	for _, a := range agents.All() {
		base := a.History.BasePath("/home/dev", func(name string) string { return env[name] })
		for _, folder := range a.History.Folders {
			got = append(got, filepath.ToSlash(filepath.Join(base, folder)))
		}
	}
	want := []string{"/home/dev/.claude/projects", "/codex/sessions", "/codex/archived_sessions", "/other/.gemini/tmp"}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
