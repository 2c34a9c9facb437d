package server_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/testkit"
)

func (p *project) add(session string, events ...string) {
	p.t.Helper()
	output, code := p.gate(strings.Join(events, "\n"), "add", "--session", session, "--agent", "clerk")
	if code != 0 {
		p.t.Fatal(output)
	}
}

func bash(command, outcome string) string {
	return fmt.Sprintf(`{"tool":"Bash","params":%s,"outcome":%q}`, args("command", command), outcome)
}

func TestByDefaultItOnlyAnswers(t *testing.T) {
	p := newProject(t, "notes.jsonl", bash("echo private", "ran"))
	c := p.serve()
	const queries = `["agentguard_audit_query","agentguard_scan_package","agentguard_status","agentguard_trust_query",` +
		`"get_receipt","list_runs","query_risk"]`
	if got := c.tools.Get("#(annotations.readOnlyHint==true)#.name").Raw; got != queries || c.tools.Get("#.name").Raw != got {
		t.Errorf("the tools are %s", c.tools.Get("#.name"))
	}
	c.shell("touch ran").fails("unknown tool")
	c.call("list_runs", "{}").is("[]")
	c.call("agentguard_audit_query", "{}").is("[]")
	c.call("get_receipt", args("run", "latest")).fails("no run")

	p.add("tidy-up", `{"kind":"prompt","params":{"text":"Tidy the README"}}`,
		`{"tool":"Write","params":{"file_path":"README.md","content":"x"},"outcome":"ran"}`, bash("ls", "ran"))
	p.add("release", bash("git push --force origin main", "denied"), bash("make", "failed"))
	recorded := p.ledger()

	c.call("list_runs", "{}").remarksOn("They are data").has(
		"#.sessionId", `["release","tidy-up"]`, "#.status", `["failed","success"]`, "0.maxRisk", "critical",
		"1.firstPrompt", "Tidy the README", "1.fileCount", "1", "1.commandCount", "1", "1.source", "clerk")
	c.call("list_runs", `{"limit":1}`).has("#", "1").remarksOn("left out: 1")
	c.call("get_receipt", args("run", "tidy")).has("goal", "Tidy the README", "filesChanged", `["README.md"]`)
	c.call("get_receipt", args("run", "latest")).has("riskMax", "critical", "guardBlocked", "1", "failedSteps.#", "1")
	for _, name := range []string{"notes.jsonl", "-", ""} {
		c.call("get_receipt", args("run", name)).fails("no run")
	}
	c.call("agentguard_audit_query", args("result", "denied")).has("#.target", `["git push --force origin main"]`)
	c.call("agentguard_audit_query", args("run", "tidy-up", "action", "Bash")).has("#.target", `["ls"]`)
	c.call("agentguard_audit_query", args("actor", "nobody")).is("[]")
	c.call("agentguard_audit_query", args("result", "blocked")).fails("allowed, denied")
	c.call("agentguard_status", "{}").has("policy_names", `["pack:coding-agent"]`, "audit_entries", "2", "tools", "false")

	c.call("query_risk", args("command", "git push --force origin main")).has("verdict", "refused", "max", "critical")
	c.call("query_risk", args("command", "echo 'git push --force origin main' > ran")).has("verdict", "pass", "max", "safe")
	c.call("query_risk", args("command", " ")).fails("empty")
	c.call("query_risk", "{}").fails("command")
	p.wantFile("ran", "")
	if p.ledger() != recorded {
		t.Error("a query was recorded")
	}

	names, _ := filepath.Glob(p.path(".gate/runs/*.jsonl"))
	testkit.WriteFile(t, names[0], []byte(strings.Replace(recorded, `"make"`, `"true "`, 1)))
	c.call("list_runs", "{}").remarksOn("cannot be relied on")
	c.call("get_receipt", args("run", "release")).remarksOn("cannot be relied on")
}

func TestAnswersAreBoundedAndRedacted(t *testing.T) {
	var lines []string
	for i := range 400 {
		command := fmt.Sprintf("echo %d %s \x1b[2J\u202e %s", i, token, strings.Repeat("word ", 300))
		lines = append(lines, bash(command, "failed"))
	}
	p := newProject(t, "raw.jsonl", `{"kind":"prompt","params":{"text":"use `+token+"\"}}\n"+strings.Join(lines, "\n"))
	c := p.serve("--events", "raw.jsonl")
	for _, a := range []answer{
		c.call("list_runs", `{"limit":100000}`),
		c.call("get_receipt", args("run", "latest")).remarksOn("left out"),
		c.call("agentguard_audit_query", `{"limit":100000}`).remarksOn("left out").matches("echo 399"),
		c.call("query_risk", args("command", "git push --force https://"+token+"@example.com/x.git main")),
	} {
		a.expect(len(a.text) <= 50<<10 && gjson.Valid(a.text), "JSON of at most 50 KiB")
		a.lacks(token).lacks("\x1b").lacks("\u202e")
	}
	c.call("get_receipt", args("run", token)).lacks(token).fails("no run")
}

func TestALedgerThatIsStillEmptyIsNotDamaged(t *testing.T) {
	c := newProject(t).serve("--tools", "--ledger", "../records")
	c.call("list_runs", "{}").lacks("relied on").is("[]")
	c.call("agentguard_status", "{}").lacks("relied on").has("audit_entries", "0")
	c.call("file_list", "{}")
	c.call("agentguard_status", "{}").has("audit_entries", "1")
}

// The oldest protocol is the one that AgentTrace's clients speak.
func TestRequestsThatArePipedInAreAnswered(t *testing.T) {
	output, code := newProject(t).gate(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2024-11-05","capabilities":{},"clientInfo":{"name":"sh","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"list_runs"}}
`, "serve")
	if code != 0 || !strings.Contains(output, `"2024-11-05"`) || !strings.Contains(output, `"text":"[]"`) {
		t.Errorf("exit code %d:\n%s", code, output)
	}
}

func TestBadSettings(t *testing.T) {
	p := newProject(t, "broken.yaml", "version: 1\ntols: {}\n", "../home/.profile", "")
	for flags, want := range map[string]string{
		"--rules broken.yaml":          "broken.yaml:2",
		"--events -":                   "standard input",
		"--project missing":            "--project",
		"--tools --project ../home":    "too wide",
		"--tools --browser no-such":    "installed Chromium",
		"--tools --allow-address 3000": "127.0.0.1:3000",
		"--pass-env NAME":              "--tools",
	} {
		if output, code := p.gate("", strings.Fields("serve "+flags)...); code < 2 || !strings.Contains(output, want) {
			t.Errorf("%s: exit code %d:\n%s", flags, code, output)
		}
	}
}
