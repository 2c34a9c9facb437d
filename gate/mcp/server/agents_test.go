package server_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/liveagent"
)

// Each agent must take the tools' schemas, and a call that its hook sees too must count once.
func TestTheRealClients(t *testing.T) {
	t.Parallel()
	for _, agent := range liveagent.All() {
		t.Run(string(agent.Name), func(t *testing.T) {
			w := liveagent.New(t)
			w.Run("gate", "init", "--agent", string(agent.Name))
			told := w.Start(agent, liveagent.Script{
				Servers: map[string][]string{"gate": {"gate", "serve", "--tools"}},
				Steps: slices.Concat(
					agent.MCP("gate", "file_write", args("path", "notes.txt", "content", "hello")),
					agent.MCP("gate", "shell_execute", args("command", "echo hello > gate.yaml")),
					agent.MCP("gate", "shell_execute", args("command", "echo $((4200 + 42))")),
					agent.MCP("gate", "agentguard_audit_query", args("result", "denied"))),
			}).Told
			hasNumber := strings.Contains(strings.Join(told, " "), "4242")
			if !hasNumber || !strings.Contains(told[len(told)-1], "gate.yaml") || w.Run("cat", "notes.txt") != "hello" {
				t.Errorf("the model was told %q", told)
			}
			var verdicts []string
			for line := range strings.Lines(w.Try(liveagent.Command{Words: strings.Fields("gate check --format verdicts")}).Stdout) {
				if gjson.Get(line, "tool").Str != "ToolSearch" {
					verdicts = append(verdicts, gjson.Get(line, "verdict").Str)
				}
			}
			if !slices.Equal(verdicts, []string{"pass", "approval", "pass", "pass"}) {
				t.Errorf("check says %v of\n%v", verdicts, w.Ledger())
			}
		})
	}
}
