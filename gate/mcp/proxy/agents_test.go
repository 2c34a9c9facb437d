package proxy_test

import (
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/liveagent"
	"github.com/agentgate/agentgate/policy/agents"
)

// The tool that needs approval has an output schema, which each client treats in its own way.
// Both tools are on the first page of the list, since Gemini CLI reads no other.
func TestTheRealClients(t *testing.T) {
	t.Parallel()
	for _, agent := range liveagent.All() {
		t.Run(string(agent.Name), func(t *testing.T) {
			w := liveagent.New(t)
			w.Write("gate.yaml", anyTool+"  create_contact: {reversibility: two_way, risk: high}\n")
			w.Run("gate", "init", "--agent", string(agent.Name))
			server := []string{"gate", "mcp", "--mode", "enforce", "--server", "crm", "--", "env", serverVariable + "=crm", self(t)}
			create := agent.MCP("crm", "create_contact", `{"id":"7"}`)
			script := liveagent.Script{
				Servers: map[string][]string{"crm": server},
				Steps:   slices.Concat(agent.MCP("crm", "charge_card", `{"amount":7}`), create),
			}
			told := w.Start(agent, script).Told
			command := regexp.MustCompile(`gate mcp approve apr_[0-9a-f]+`).FindString(told[len(told)-1])
			if command == "" || w.Run("cat", "crm.ran") != "charge_card\n" {
				t.Fatalf("the model was told %q", told)
			}

			var verdicts []string
			for line := range strings.Lines(w.Try(liveagent.Command{Words: strings.Fields("gate check --format verdicts")}).Stdout) {
				if gjson.Get(line, "tool").Str != "ToolSearch" {
					verdicts = append(verdicts, gjson.Get(line, "verdict").Str)
				}
			}
			seenTwice := slices.ContainsFunc(w.Ledger(), func(line gjson.Result) bool { return line.Get("facts.same_as").Exists() })
			if !seenTwice || !slices.Equal(verdicts, []string{"pass", "approval"}) {
				t.Errorf("check says %v of\n%v", verdicts, w.Ledger())
			}

			w.Run(strings.Fields(command)...) // the agent and its proxy have ended
			if agent.Name != agents.Claude {
				return // what follows is the proxy's part, and the same under each
			}
			script.Steps = create
			w.Start(agent, script)
			if ran := w.Run("cat", "crm.ran"); ran != "charge_card\ncreate_contact\n" {
				t.Errorf("after the approval, the server ran %q", ran)
			}
		})
	}
}

// Each of these has an HTTP client of its own. Its hook is in the way too, and posts its alert from under the agent.
func TestTheRealClientsOverHTTP(t *testing.T) {
	t.Parallel()
	const url = "http://127.0.0.1:8788/mcp" // in the world's own network
	flags := map[agents.Name][]string{
		agents.Claude: {
			"--allowedTools", "mcp__crm", "--mcp-config",
			`{"mcpServers":{"crm":{"type":"http","url":"` + url + `","headers":{"Authorization":"Bearer ${CRM_KEY}"}}}}`,
		},
		agents.Codex: {
			"--config",
			`mcp_servers.crm={url="` + url + `",bearer_token_env_var="CRM_KEY",default_tools_approval_mode="approve",required=true,startup_timeout_sec=120}`,
		},
	}
	for _, agent := range liveagent.All() {
		if flags[agent.Name] == nil {
			continue
		}
		t.Run(string(agent.Name), func(t *testing.T) {
			w := liveagent.New(t)
			var posts lockedBuffer
			webhook := w.Serve(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(&posts, r.Body) }))
			defer webhook.Close()
			w.Write("gate.yaml", anyTool+`deny: [{tool: "*get_order"}]`)
			w.Run("gate", "init", "--agent", string(agent.Name), "--mode", "enforce")
			key := strings.TrimSpace(w.Try(liveagent.Command{Words: strings.Fields("gate key create ada --writes 1")}).Stdout)

			const serve = `gate mcp --listen 127.0.0.1:8788 --server crm -- "$0" 2>log & until [ -e done ]; do sleep 0.1; done`
			var listening sync.WaitGroup
			listening.Go(func() {
				w.Try(liveagent.Command{Words: []string{"sh", "-c", serve, self(t)}, Env: []string{serverVariable + "=crm"}})
			})
			defer listening.Wait()
			defer w.Write("done", "")
			w.Run("sh", "-c", "until grep -qs listening log; do sleep 0.1; done")

			told := w.Start(agent, liveagent.Script{
				Flags: flags[agent.Name], Env: []string{"CRM_KEY=" + key, "GATE_ALERT_WEBHOOK=" + webhook.URL},
				Steps: slices.Concat(
					agent.MCP("crm", "update_contact", `{"id":"1"}`), agent.MCP("crm", "update_contact", `{"id":"2"}`),
					agent.MCP("crm", "get_order", `{}`)),
			}).Told
			if ran := w.Run("cat", "crm.ran"); ran != "update_contact\n" || !strings.Contains(strings.Join(told, " "), "CAP_EXCEEDED") {
				t.Errorf("the server ran %q, and the model was told %q", ran, told)
			}
			eventually(t, "the hook's alert", func() bool { return strings.Contains(posts.String(), "mcp__crm__get_order") })
		})
	}
}
