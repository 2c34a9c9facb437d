package change_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/agentgate/agentgate/policy/change"
)

func lines(findings []change.Finding) string {
	var out []string
	for _, f := range findings {
		out = append(out, strings.Join(strings.Fields(fmt.Sprint(f.Effect, " ", f.Setting, " ", f.Text)), " "))
	}
	return strings.Join(out, "; ")
}

func ExampleConfig() {
	before := `{"permissions": {"allow": ["Bash(make test)"], "deny": ["Read(.env)"]}}`
	after := `{"permissions": {"allow": ["Bash(make test)", "Bash(curl:*)"]}}`
	for _, f := range change.Config(".claude/settings.json", []byte(before), []byte(after)) {
		fmt.Println(f.Effect, f.Setting, f.Text)
	}
	// Output:
	// widens permissions.allow adds Bash(curl:*)
	// widens permissions.deny removes Read(.env)
}

func TestConfigs(t *testing.T) {
	const claude, mcp, okgate = "web/.claude/settings.local.json", ".vscode/mcp.json", "okgate.yaml"
	token := "ghp_" + strings.Repeat("aB3xK9", 6)
	for _, c := range []struct{ file, before, after, want string }{
		{claude, `{"permissions":{"allow":["a","b"]},"model":"x"}`, "\ufeff{\r\n// tidied\r\n\"permissions\":{\"allow\":[\"b\",\"a\",],\"deny\":null}}", ""},
		{claude, `{"permissions":{"allow":["a"]}}`, ``, "narrows permissions.allow removes a"},
		{claude, `{"permissions":{"ask":["a"]}}`, ``, "widens permissions.ask removes a"},
		{claude, ``, `{"permissions":{"defaultMode":"auto"}}`, "widens permissions.defaultMode goes from default to auto"},
		{claude, `{"permissions":{"defaultMode":"plan"}}`, `{}`, "widens permissions.defaultMode goes from plan to default"},
		{claude, `{"permissions":{"defaultMode":"acceptEdits"}}`, `{}`, "narrows permissions.defaultMode goes from acceptEdits to default"},
		{claude, `{}`, `{"permissions":{"defaultMode":"new"}}`, "widens permissions.defaultMode goes from default to new"},
		{claude, `{"hooks":{"a":1,"b":2}}`, `{"hooks":{"b":2,"a":1},"disableAllHooks":true}`, "widens disableAllHooks goes from false to true"},
		{claude, `{"hooks":{"a":1}}`, `{"hooks":{"a":2},"enabledMcpjsonServers":["db"]}`, "widens enabledMcpjsonServers adds db; changes hooks is edited"},
		{claude, `{}`, `{"a":1,"a":2}`, `widens cannot be compared: the key "a" appears twice`},

		{mcp, `{"servers":{"old":{"command":"x"}}}`, `{"servers":{"new":{"command":"x"}}}`, "widens servers.new is a new server; narrows servers.old is removed"},
		{mcp, `{"mcpServers":{"a.b":{"url":"u"}}}`, `{"mcpServers":{"a.b":{"url":"` + token + `","env":{"KEY":"hunter2"},"trust":true}}}`,
			"widens mcpServers.a.b.trust goes from false to true; changes mcpServers.a.b.env.KEY is added; changes mcpServers.a.b.url is edited"},

		{mcp, `{"servers":{"a":{"env":{"GATE_ALERT_SLACK":"x"}}}}`, `{"servers":{"a":{"env":{"GATE_ALERT_SLACK":"y","GATE_ALERT_ON":"KILLED"}}}}`,
			"widens servers.a.env.GATE_ALERT_ON is added; widens servers.a.env.GATE_ALERT_SLACK is edited"},
		{claude, `{"env":{"A":"1"}}`, `{"env":{"A":"1","GATE_ALERT_WEBHOOK":""}}`, "widens env is edited"},
		{claude, `{"env":{"A":"1","GATE_ALERT_WEBHOOK":"x"}}`, `{"env":{"A":"2","GATE_ALERT_WEBHOOK":"x"}}`, "changes env is edited"},
		{okgate, "alerts: {slack: a}", "alerts: {slack: b}\napproval: {notify: {webhook: c}}", "widens alerts is edited; widens approval.notify is added"},
		{okgate, "allow: [a]", "{}", "widens allow is emptied, which allows everything"},
		{okgate, "", "allow: [a]", "narrows allow now allows only what it lists"},
		{okgate, "deny: ['a*']", "deny: ['a*', '!ab']", "widens deny adds !ab"},
		{okgate, "caps: {per_run: {writes: 5, emails: 1, deletes: 2}}", "mode: enforce\ncaps: {per_run: {writes: 50, deletes: 1}}",
			"widens mode goes from dry-run to enforce; widens caps.per_run.emails goes from 1 to no limit; widens caps.per_run.writes goes from 5 to 50; " +
				"narrows caps.per_run.deletes goes from 2 to 1"},
		{okgate, "classify: {unknown: block}", "loop: {max_repeats: 4, window: 40}",
			"widens classify.unknown goes from block to write; widens loop.max_repeats goes from 3 to 4; narrows loop.window goes from 30 to 40"},
		{okgate, "upstreams: [{name: a, url: u}]", "upstreams: [{name: b, url: u}, {name: a, url: v}]", "widens upstreams.b is a new server; changes upstreams.a.url is edited"},
		{okgate, "caps: {per_day: {writes: 5}}\nagents: [{name: a}]", "caps: {per_day: {writes: 5}}\nagents: [{name: a, caps: {per_day: {writes: 9}}}, {name: b}]",
			"widens agents.a.caps.per_day.writes goes from 5 to 9; changes agents.b is added"},
		{okgate, "spend: {tools: {pay: {amount_arg: n}}}", "spend: {tools: {pay: {amount_arg: n, divisor: 100}}}\naudit: {redact: false}\nkill: {file: x}",
			"widens spend.tools.pay.divisor goes from 1 to 100; widens audit.redact goes from true to false; widens kill is added"},
	} {
		if got := lines(change.Config(c.file, []byte(c.before), []byte(c.after))); got != c.want || !change.IsConfig(c.file) {
			t.Errorf("%s\nfrom %s\nto   %s\ngot  %s\nwant %s", c.file, c.before, c.after, got, c.want)
		}
	}
	if got := lines(change.Config(claude, nil, []byte(`{"permissions":{"allow":["Bash(curl -H `+token+`)"]}}`))); strings.Contains(got, token[:12]) {
		t.Errorf("a secret is quoted: %s", got)
	}
	if change.IsConfig(".vscode/settings.json") {
		t.Error("an editor's settings are taken for an agent's")
	}
}

func FuzzConfig(f *testing.F) {
	f.Add(`{"mcpServers":{"a":{"env":{"K":"v"}}},"permissions":{"allow":["a"]}}`, "agents: [{name: a, caps: {per_run: {w: 1}}}]\nspend: {tools: {p: {divisor: 2}}}")
	f.Fuzz(func(t *testing.T, one, other string) {
		for _, name := range []string{".claude/settings.json", "okgate.yaml"} {
			change.Config(name, []byte(one), []byte(other))
			for _, found := range change.Config(name, []byte(one), []byte(one)) {
				if !strings.HasPrefix(found.Text.String(), "cannot be compared") {
					t.Errorf("%s differs from itself: %v", name, found)
				}
			}
		}
	})
}
