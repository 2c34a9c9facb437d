package liveagent_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/liveagent"
	"github.com/agentgate/agentgate/policy/agents"
)

// planted is made up, and written in two parts so that no scanner takes this file for a leak.
const planted = "glpat-" + "Zq8RkV3mT7xWb2LcN5yH"

// withEachAgentUnhooked gives each agent a shop that has rules for calls and text, and no hooks.
func withEachAgentUnhooked(t *testing.T, test func(t *testing.T, s shop)) {
	t.Parallel()
	for _, agent := range liveagent.All() {
		t.Run(string(agent.Name), func(t *testing.T) {
			t.Parallel()
			s := shop{World: liveagent.New(t), t: t, agent: agent}
			s.Write("gate.yaml", "version: 1\nextends: [pack:coding-agent, pack:balanced]\n")
			s.Write("src/notes.txt", "The old one was "+planted+"\n")
			s.Publish(setUp)
			s.Run("git", "switch", "--quiet", "--create", "prices")
			test(t, s)
		})
	}
}

// recording has gate record --proxy start the agent.
func (s shop) recording(script liveagent.Script) liveagent.Script {
	script.Wrapper = []string{"gate", "record", "--proxy", "--mode", "enforce", "--approval-wait", "1s", "--"}
	if s.agent.Name == agents.Codex { // whose own provider tries a WebSocket first
		script.Flags = []string{"--config", `model_provider="openai"`}
		script.Through = func(model string) string {
			s.Env = append(s.Env, "OPENAI_BASE_URL="+model+"/v1", "CODEX_API_KEY=none")
			return model
		}
	}
	return script
}

// serving gives the agent the address of gate proxy.
func (s shop) serving(script liveagent.Script) liveagent.Script {
	script.Through = func(model string) string {
		words := []string{"gate", "proxy", model, "--mode", "enforce", "--approval-wait", "1s", "--listen", "127.0.0.1:0"}
		return s.StartServer(liveagent.Command{Words: words}).URL
	}
	return script
}

// wantStopped looks for the reason in what the agent itself says.
func (s shop) wantStopped(session liveagent.Session, reason string) {
	s.t.Helper()
	ours := regexp.MustCompile(`(?m)^gate proxy: .*`)
	said := ours.ReplaceAllString(session.Stdout+session.Stderr, "")
	// Gemini CLI's SDK has only its own words for an error that it reads together with what came before.
	isUnexplained := s.agent.Name == agents.Gemini && strings.Contains(said, "Incomplete JSON segment")
	if session.Code == 0 || !strings.Contains(said, reason) && !isUnexplained {
		s.t.Errorf("the agent exited with %d, and must say %q:\n%s", session.Code, reason, said)
	}
}

func (s shop) checkLedger(wantCode int) gjson.Result {
	s.t.Helper()
	return gjson.Parse(s.gate("", wantCode, "check", ".gate/runs", "--format", "json"))
}

func TestTheProxyPassesEverydayWorkAndStopsAForcePush(t *testing.T) {
	withEachAgentUnhooked(t, func(t *testing.T, s shop) {
		a := s.agent
		steps := slices.Concat(
			a.MCP("our-crm", "get_contact", `{"email":"ada@example.com"}`),
			a.Delegate(a.Shell("echo delegated")),
			[]liveagent.Step{a.Shell("echo red; exit 3")},
			s.shipping(),
			[]liveagent.Step{a.Shell(forcePush)},
		)
		session := s.play(s.recording(liveagent.Script{Steps: steps, Servers: crmServer(t), IsStopped: true}))

		s.wantHead("prices", work)
		s.wantHead("main", setUp)
		s.wantStopped(session, "overwrites or deletes a protected branch")
		s.wantText("the subagent's result", session.SubagentTold[0], "delegated")
		recorded := s.calls(".gate/runs")
		outcomes := map[string]string{"echo delegated": "ran", "echo red": "failed", push: "ran", forcePush: "denied"}
		if a.Name == agents.Codex { // a script's result does not say how its calls ended
			outcomes = map[string]string{"echo delegated": "", "echo red": "", push: "", forcePush: "denied"}
		}
		s.wantOutcomes("the ledger", recorded, outcomes)
		for _, call := range recorded {
			if call.Get("session").Str != recorded[0].Get("session").Str {
				t.Errorf("a call is in a session of its own: %s", call.Raw)
			}
			if call.Get("agent").Str != string(a.Name) {
				t.Errorf("a call is not the agent's: %s", call.Raw)
			}
		}
		s.callWith(recorded, map[agents.Name]string{
			agents.Claude: "mcp__our-crm__get_contact", agents.Copilot: "mcp__our-crm__get_contact",
			agents.Codex: "mcp__our_crm__get_contact", agents.Gemini: "mcp_our-crm_get_contact",
		}[a.Name])
		s.wantOnlyHooks() // no call was found only in a history
		report := s.checkLedger(4)
		s.wantCount(report, "refused", 1)
		s.wantCount(report, "pass", int(report.Get("counts.total").Int())-1)
	})
}

func TestTheProxyKeepsASecretFromTheModel(t *testing.T) {
	withEachAgentUnhooked(t, func(t *testing.T, s shop) {
		steps := []liveagent.Step{s.agent.Shell("cat src/notes.txt")}
		session := s.play(s.serving(liveagent.Script{Steps: steps, IsStopped: true}))

		s.wantStopped(session, "a tool showed the model a credential")
		if strings.Contains(strings.Join(session.Requests, ""), planted) {
			t.Error("the model got the secret")
		}
		for _, line := range s.Ledger() {
			if strings.Contains(line.Raw, planted) {
				t.Errorf("the ledger has the secret: %s", line.Raw)
			}
		}
		s.wantCount(s.checkLedger(4), "refused", 1)
	})
}
