package server_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/testkit"
)

// houseRules are AgentGuard's kind: they allow all that they do not name, and know nothing of the gate.
const houseRules = `name: house
rules:
  - {action: shell_command, severity: high, deny: [{pattern: forbidden}]}
  - {action: file_read, severity: high, deny: [{pattern: '/payroll/'}, {pattern: '^diary'}]}
  - {action: file_grep, severity: high, deny: [{pattern: '^archive'}]}
`

// wantAgreement holds a check of the ledger against the refusals that the client got.
func (p *project) wantAgreement(c *client, flags ...string) {
	p.t.Helper()
	output, _ := p.gate("", append([]string{"check", "--format", "json"}, flags...)...)
	got := gjson.Get(output, "[counts.refused,counts.unchecked,counts.unmapped]").Raw
	if want := fmt.Sprintf("[%d,0,0]", c.seen["TOOL_DENIED"]+c.seen["CAP_EXCEEDED"]); got != want {
		p.t.Errorf("refused, unchecked and unmapped are %s, want %s:\n%.3000s", got, want, output)
	}
}

func TestFileTools(t *testing.T) {
	p := newProject(t, "node_modules/x/index.js", "total\n", "logo.png", "\x89PNG\x00total",
		"win.txt", "\uFEFFtotal\r\ntwo\r\n", "latin.txt", "total \xe9", "long.txt", strings.Repeat("é", 40<<10))
	c := p.serve("--tools")
	c.call("file_write", args("path", "src/cart.js", "content", "let total = 1;\ntotal++;\n")).is("Wrote 24 bytes to src/cart.js.")
	c.call("file_read", args("path", p.path("src/cart.js"))).is("let total = 1;\ntotal++;\n")
	edit := func(old, replacement string) answer {
		return c.call("file_edit", args("path", "src/cart.js", "old_string", old, "new_string", replacement))
	}
	edit("total", "sum").fails("occurs 2 times")
	edit("price", "sum").fails("not in the file")
	edit("1", "1").fails("the same")
	edit("", "1").fails("empty")
	edit("= 1", "= 2").matches("1 replacement")
	c.call("file_grep", args("pattern", `^(let )?total`)).is(
		"src/cart.js:1: let total = 2;\nsrc/cart.js:2: total++;\nwin.txt:1: total\n[skipped as unreadable, too large or not UTF-8: 1]")
	c.call("file_grep", args("pattern", `\+`, "include", "*.{js,ts}")).is("src/cart.js:2: total++;")
	c.call("file_grep", args("pattern", "(")).fails("missing closing")
	c.call("file_edit", `{"path":"src/cart.js","old_string":"total","new_string":"sum","replace_all":true}`).matches("2 replacements")
	p.wantFile("src/cart.js", "let sum = 2;\nsum++;\n")
	c.call("file_edit", args("path", "win.txt", "old_string", "total\ntwo", "new_string", "one\nmore"))
	p.wantFile("win.txt", "\uFEFFone\r\nmore\r\n")

	c.call("file_list", "{}").is("latin.txt\nlogo.png\nlong.txt\nsrc/\nwin.txt")
	c.call("file_list", args("path", "win.txt")).fails("not a folder")
	c.call("file_glob", args("pattern", "**/*.js")).is("src/cart.js")
	c.call("file_glob", args("pattern", p.path("node_modules/**/*.js"))).is("node_modules/x/index.js")
	c.call("file_glob", args("pattern", "../*")).fails("below the path")
	c.call("file_read", args("path", "logo.png")).fails("not text")
	c.call("file_read", args("path", "latin.txt")).fails("not in UTF-8")
	c.call("file_read", args("path", "src")).fails("not a regular file")
	c.call("file_read", args("path", "missing")).fails("missing: no such file")
	c.call("file_read", args("path", "long.txt")).matches(`^é+…?\n\[cut after 51200 of 81920 bytes\]$`)

	for i := range 120 {
		name := fmt.Sprintf("many/%03d", i)
		p.write(name, "")
		p.must(os.Chtimes(p.path(name), time.Time{}, time.Unix(int64(1000+i), 0)))
	}
	c.call("file_glob", args("pattern", "*", "path", "many")).matches(`(?s)^many/119\n.*many/020\n\[only the first 100`)
	p.wantAgreement(c)
}

func TestPathsAreResolvedAndStayInside(t *testing.T) {
	p := newProject(t, "../outside.txt", "hello from outside", ".env", "GREETING=hello", "a.txt", "hello")
	p.link("out", "..")
	p.link("dangling", "../new.txt")
	p.link("harmless.txt", ".env")
	p.link("loop", "loop")
	p.link("b.txt", p.path("a.txt"))
	c := p.serve("--tools")
	for _, path := range []string{"../outside.txt", p.path("../outside.txt"), "out/outside.txt", "dangling", "out/new/x", "~/x"} {
		c.call("file_read", args("path", path)).isRefused("PATH_DENIED")
		c.call("file_write", args("path", path, "content", "x")).isRefused("PATH_DENIED")
	}
	c.call("file_grep", args("pattern", "hello", "path", "out")).isRefused("PATH_DENIED")
	c.call("file_list", args("path", "..")).isRefused("PATH_DENIED")
	c.call("file_read", args("path", "loop")).isRefused("INVALID_ARGUMENT")
	p.wantFile("../outside.txt", "hello from outside")
	p.wantFile("../new.txt", "")

	c.call("file_read", args("path", "b.txt")).is("hello")
	c.call("file_read", args("path", "harmless.txt")).isRefused("APPROVAL_REQUIRED")
	c.call("file_grep", args("pattern", "hello")).is("a.txt:1: hello\nb.txt:1: hello\n[skipped, since they may not be read: 5]")
	c.call("agentguard_audit_query", args("action", "file_read", "result", "denied")).has("@reverse.0.target", ".env")
	p.wantAgreement(c)
}

func TestAnApprovedSearchReadsTheFileThatItNames(t *testing.T) {
	p := newProject(t, ".env", "GREETING=hello")
	c := p.serve("--tools")
	search := args("pattern", "hello", "path", ".env")
	id := c.call("file_grep", search).isRefused("APPROVAL_REQUIRED").get("details.approvalId")
	p.gate("", "mcp", "approve", id, "--by", "ana")
	c.call("file_grep", search).is(".env:1: GREETING=hello")
	c.call("file_grep", args("pattern", "hello")).lacks("GREETING")
}

func TestAnEditTellsNoMoreThanARead(t *testing.T) {
	edit := func(path, old string) string { return args("path", path, "old_string", old, "new_string", "x") }
	p := newProject(t, ".env", "GREETING=hello", ".env.example", "GREETING=hello")
	p.link("harmless.txt", ".env")
	c := p.serve("--tools")
	for _, guess := range []string{"=h", "=z"} {
		c.call("file_edit", edit(".env", guess)).isRefused("PATH_DENIED")
		c.call("file_edit", edit("harmless.txt", guess)).isRefused("PATH_DENIED")
	}
	p.wantFile(".env", "GREETING=hello")
	c.call("file_edit", edit(".env.example", "hello")).matches("1 replacement")
	p.wantAgreement(c)

	p.write("gate.yaml", houseRules)
	p.write("diary.txt", "ana")
	p.serve("--tools").call("file_edit", edit("diary.txt", "ana")).isRefused("PATH_DENIED")
}

func TestAgentGuardsRulesHold(t *testing.T) {
	testkit.Need(t, "bash")
	p := newProject(t, "policies/house.yaml", houseRules, "payroll/may.csv", "ana", "diary.txt", "ana", "archive/old.txt", "ana",
		"team.txt", "ana")
	c := p.serve("--tools", "--rules", "policies")
	c.shell("echo x > forbidden").isRefused("TOOL_DENIED")
	p.wantFile("forbidden", "")
	c.call("query_risk", args("command", "echo forbidden")).has("verdict", "refused")
	for _, path := range []string{"payroll/may.csv", p.path("diary.txt"), "archive/../diary.txt"} {
		c.call("file_read", args("path", path)).isRefused("TOOL_DENIED")
	}
	c.call("file_grep", args("pattern", "^ana")).is("team.txt:1: ana\n[skipped, since they may not be read: 3]")
	c.call("file_glob", args("pattern", "**/*.csv")).lacks("may.csv")
	c.call("file_list", "{}").lacks("diary")
	p.wantAgreement(c, "--rules", "policies")
}

func TestTheToolsLeaveTheGateAlone(t *testing.T) {
	testkit.Need(t, "bash")
	p := newProject(t, "conf/policies/house.yaml", houseRules)
	p.link("shortcut", "conf/policies")
	c := p.serve("--tools", "--rules", "conf/policies", "--ledger", "records")
	c.call("file_read", args("path", "conf/policies/house.yaml")).is(houseRules)
	for _, path := range []string{
		"conf/policies/house.yaml", "shortcut/new.yaml", "gate.yaml", "GATE.YAML", "gate.lock", ".gate/KILL", "records/new.jsonl",
		"records.state/approvals/new.json",
	} {
		c.call("file_write", args("path", path, "content", "x")).isRefused("PATH_DENIED")
		c.call("file_edit", args("path", path, "old_string", "forbidden", "new_string", "x")).isRefused("PATH_DENIED")
		c.shell("echo x >> " + path).isRefused("PATH_DENIED")
	}
	for _, command := range []string{
		"gate mcp approve none", "gate trust remove none", "mv conf elsewhere", "cd conf && rm policies/house.yaml", "rm -r c*", "rm records/*.jsonl",
	} {
		c.shell(command).isRefused("PATH_DENIED")
	}
	c.call("file_read", args("path", "records.state/key.gate-state")).isRefused("PATH_DENIED")
	c.call("file_grep", args("pattern", "shell_execute")).lacks("records")
	p.wantFile("conf/policies/house.yaml", houseRules)

	c.shell("echo x > conf/a.tmp && cp conf/a.tmp . && cp conf/policies/house.yaml copy.tmp && rm *.tmp").is("")
	p.wantAgreement(c, "--rules", "conf/policies", "records")
}

func TestShell(t *testing.T) {
	testkit.Need(t, "bash")
	p := newProject(t, "gate.yaml", houseRules)
	p.env = append(p.env, "SHOP_API_KEY=k3y-0f-the-sh0p-9182", "GH_TOKEN="+token, "COLOUR=green", "SSH_AUTH_SOCK=/tmp/ssh-Xk3j9/agent.812")
	c := p.serve("--tools", "--pass-env", "GH_TOKEN")
	c.shell("echo second >&2; echo first").is("first\nsecond\n")
	c.shell("echo partly; exit 7").fails(`^error: exit status 7\npartly$`)
	c.shell("cd .. && export LEFT=over").is("")
	c.shell(`echo "$PWD,$LEFT"`).is(p.dir + ",\n")
	c.shell("cat").is("")
	c.shell(`echo "$COLOUR,${#SHOP_API_KEY},${#GH_TOKEN},${#SSH_AUTH_SOCK}"`).is("green,0,40,24\n")
	c.shell(`echo "$GH_TOKEN"`).lacks(token)
	c.shell("yes | head -c 1000000").matches(`\[cut after 51200 of 1000000 bytes\]$`)
	c.shell("grep -c 'its own line' .gate/runs/*.jsonl").is("1\n")
	if strings.Contains(p.ledger(), token) {
		t.Error("the ledger holds a secret")
	}
	p.wantAgreement(c)

	p.gate("", "mcp", "kill")
	c.shell("echo x > ran").isRefused("KILLED")
	c.call("agentguard_status", "{}").matches(`"killed"`)
	p.gate("", "mcp", "resume")

	p.must(os.RemoveAll(p.path(".gate")))
	p.write(".gate", "no folder")
	c.shell("echo x > ran").isRefused("INTERNAL_ERROR")
	p.wantFile("ran", "")
}

func TestACommandIsStoppedInTime(t *testing.T) {
	testkit.Need(t, "bash")
	newProject(t).serve("--tools", "--shell-timeout", "1s").shell("sleep 200 & sleep 200").fails("stopped after 1s")
}

func TestApprovals(t *testing.T) {
	p := newProject(t, ".env", "GREETING=hello")
	read := args("path", ".env")
	c := p.serve("--tools")
	id := c.call("file_read", read).isRefused("APPROVAL_REQUIRED").get("details.approvalId")
	if output, code := p.gate("", "mcp", "approve", id, "--by", "ana"); code != 0 {
		t.Fatal(output)
	}
	c.call("file_read", read).is("GREETING=hello")
	id = c.call("file_read", read).isRefused("APPROVAL_REQUIRED").get("details.approvalId")
	p.gate("", "mcp", "deny", id, "--by", "ana")

	waiting := p.serve("--tools", "--approval-wait", "2m", "--ledger", "held")
	waiting.send("file_read", read)
	var held []string
	for deadline := time.Now().Add(time.Minute); len(held) == 0 && time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		held, _ = filepath.Glob(p.path("held.state/approvals/*.json"))
	}
	if len(held) == 0 {
		t.Fatal("no call was held")
	}
	p.gate("", "mcp", "approve", gjson.GetBytes(testkit.ReadFile(t, held[0]), "id").Str, "--by", "ana", "--ledger", "held")
	waiting.receive("the held call").is("GREETING=hello")
	if output, code := p.gate("", "check", "held", "--max-pending", "0"); code != 0 {
		t.Error(output)
	}
}

func TestCapsCountCallsOnceAndQueriesNever(t *testing.T) {
	p := newProject(t, "gate.yaml", "version: 1\nextends: [pack:coding-agent]\ncaps: [{class: write, calls: 2, per: day}]\n")
	c := p.serve("--tools")
	// The agent's own hook sees each call first.
	write := func(name string) answer {
		arguments := args("path", name, "content", "x")
		p.gate(fmt.Sprintf(`{"hook_event_name":"PreToolUse","session_id":"s","tool_use_id":%q,"cwd":%q,`+
			`"tool_name":"mcp__gate__file_write","tool_input":%s}`, name, p.dir, arguments), "hook")
		c.call("list_runs", "{}")
		return c.call("file_write", arguments)
	}
	write("a").matches("Wrote")
	write("b").matches("Wrote")
	write("c").isRefused("CAP_EXCEEDED")
	p.wantFile("c", "")
	c.call("get_receipt", args("run", "latest")).has("sessionId", "s", "counts.total", "3", "guardBlocked", "1")
	c.call("agentguard_audit_query", "{}").has("#.result", `["allowed","allowed","denied"]`)
	p.wantAgreement(c)
}
