package proxy_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/testkit"
)

const rules = `version: 1
tools:
  "get_*": {reversibility: two_way, risk: low}
  "update_*": {reversibility: two_way, risk: low}
  create_contact: {reversibility: two_way, risk: low, fake: true}
  delete_contact: {reversibility: two_way, risk: high}
  charge_card:
    reversibility: two_way
    risk: low
    deny: [{when: {field: amount, op: ">", value: 100}}]
`

func TestObserveKeepsEveryByte(t *testing.T) {
	eachRevision(t, func(t *testing.T, revision string) {
		p := newProject(t)
		a := p.connect(revision, "SERVER")
		if got := a.InitializeResult().ProtocolVersion; got != revision || len(a.toolNames()) < 10 {
			t.Fatalf("revision %s, tools %v", got, a.toolNames())
		}
		a.want("ran", "delete_contact", `{"id":"é<1>"}`)
		a.want("ran", "update_contact", `{"text":"`+strings.Repeat("x", 2<<20)+`"}`)
		a.want("failed", "get_broken", `{}`)
		a.want("ran", "update_after_asking", `{}`)
		a.withdraw("get_slowly")
		eventually(t, "the cancellation", func() bool { return strings.Contains(p.read("crm.ran"), "withdrawn") })
		if code := a.finish(); code != 0 || a.sent.String() != p.read("crm.in") || a.received.String() != p.read("crm.out") {
			t.Errorf("exit code %d, or the two sides saw different bytes", code)
		}
		p.wantLedger("delete_contact", "=ran", "update_contact", "=ran", "get_broken", "=failed", "update_after_asking", "=ran", "get_slowly", "=")
		p.gate(0, "verify", ".gate/runs")
	})
}

func TestDryRunLetsOnlyReadsThrough(t *testing.T) {
	eachRevision(t, func(t *testing.T, revision string) {
		p := newProject(t)
		a := p.connect(revision, "--mode", "dry-run", "SERVER")
		// The client never lists, and the first of these is on the last page.
		for _, tool := range strings.Fields("view_once delete_contact delete_all charge_card update_contact reticulate get_or_create_user never_listed") {
			a.want("faked", tool, `{"id":"1"}`)
		}
		for _, tool := range []string{"weather", "get_contact", "get_order", "get_upgrade"} {
			a.want("ran", tool, `{}`)
		}
		a.awaitChange()
		a.want("faked", "weather", `{"again":true}`)
		a.want("UNKNOWN_TOOL", "Get_Contact", `{}`)
		made := a.want("faked", "create_contact", `{"email":"ada@example.com"}`)
		if want := `{"id":"ct_111111","email":"ada@example.com","tags":["new"]}`; made.text != want || made.StructuredContent == nil {
			t.Errorf("got %s, want %s", made.text, want)
		}
		p.wantRan("crm", "weather", "get_contact", "get_order", "get_upgrade")
		if strings.Contains(a.received.String(), `"tools":[`) {
			t.Error("the client saw the answer to the gate's own request")
		}
	})
}

func TestEnforceGivesTheVerdictsOfCheck(t *testing.T) {
	eachRevision(t, func(t *testing.T, revision string) {
		p := newProject(t, "gate.yaml", rules+"caps: [{class: write, calls: 3, per: session}]\n")
		a := p.connect(revision, "--mode", "enforce", "SERVER")
		a.want("ran", "get_contact", `{}`)
		if r := a.want("TOOL_DENIED", "charge_card", `{"amount":101}`); r.StructuredContent == nil || !strings.HasPrefix(gjson.Get(r.text, "details.place").Str, "gate.yaml:") {
			t.Errorf("the refusal lacks its details: %s", r.text)
		}
		a.want("ran", "charge_card", `{"amount":100}`)
		a.want("APPROVAL_REQUIRED", "charge_card", `{}`) // unchecked
		a.want("faked", "create_contact", `{"n":1}`)
		a.want("ran", "update_after_asking", `{}`) // two rounds, one call
		capped := a.want("CAP_EXCEEDED", "create_contact", `{"n":2}`)
		if first := capped.Content[0].(*mcp.TextContent).Text; capped.StructuredContent != nil || !strings.HasPrefix(first, "CAP_EXCEEDED: ") {
			t.Error("a client would hold the refusal against the output schema:", first)
		}
		p.wantRan("crm", "get_contact", "charge_card", "update_after_asking", "update_after_asking")
		want := []string{"pass", "refused", "pass", "approval", "pass", "pass", "refused"}
		if got := p.verdicts(); !slices.Equal(got, want) {
			t.Errorf("check says %v, want %v", got, want)
		}
	})
}

func TestDefaultRulesJudgeTheAction(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	a := p.connect(stateless, "--mode", "enforce", "SERVER")
	a.want("ran", "get_contact", `{}`)
	a.want("APPROVAL_REQUIRED", "delete_contact", `{}`)
	if got := p.verdicts(); !slices.Equal(got, []string{"pass", "approval"}) || !strings.Contains(p.gate(0, "check"), "mcp.call") {
		t.Errorf("check says %v", got)
	}
}

func TestCapsAndLoopsHoldUnderParallelCalls(t *testing.T) {
	t.Parallel()
	for mode, done := range map[string]string{"dry-run": "faked", "enforce": "ran"} {
		p := newProject(t, "gate.yaml", rules+"caps: [{class: write, calls: 7, per: day}]\nloop: {repeats: 3, read_repeats: 5}\n")
		agents := []*agent{p.connect(stateless, "--mode", mode, "SERVER"), p.connect(withHandshake, "--mode", mode, "SERVER")}
		var mu sync.Mutex
		fates := map[string]int{}
		burst := func(agents []*agent, tool string, args func(int) string) {
			var all sync.WaitGroup
			for i := range 24 {
				all.Go(func() {
					r := agents[i%len(agents)].call(tool, args(i))
					mu.Lock()
					defer mu.Unlock()
					fates[tool+" "+r.fate]++
				})
			}
			all.Wait()
		}
		burst(agents[:1], "get_contact", func(int) string { return `{"id":"same"}` })
		burst(agents, "update_contact", func(i int) string { return fmt.Sprintf(`{"id":"cus_0000000%d"}`, i) })
		want := map[string]int{"get_contact ran": 4, "get_contact LOOP_DETECTED": 20, "update_contact " + done: 7, "update_contact CAP_EXCEEDED": 17}
		if fmt.Sprint(fates) != fmt.Sprint(want) {
			t.Errorf("%s: got %v, want %v", mode, fates, want)
		}
		if got := strings.Count(p.read("crm.ran"), "update_contact"); got != fates["update_contact ran"] {
			t.Errorf("%s: the server ran %d updates", mode, got)
		}
		if got := strings.Count(strings.Join(p.verdicts(), " "), "refused"); got != 37 {
			t.Errorf("%s: check refuses %d calls, want 37", mode, got)
		}
	}
}

func TestDryRunCapsToolsThatTheRulesDoNotList(t *testing.T) {
	t.Parallel()
	a := newProject(t, "gate.yaml", rules+"caps: [{class: write, calls: 1, per: session}]\n").connect(stateless, "--mode", "dry-run", "SERVER")
	a.want("ran", "weather", `{}`)
	a.want("TOOL_DENIED", "charge_card", `{"amount":101}`)
	a.want("faked", "reticulate", `{"n":1}`)
	a.want("CAP_EXCEEDED", "reticulate", `{"n":2}`)
}

func TestKillSwitch(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"observe", "dry-run", "enforce"} {
		p := newProject(t, "gate.yaml", rules)
		a := p.connect(withHandshake, "--mode", mode, "SERVER")
		p.gate(0, "mcp", "kill", "runaway", "refunds")
		if r := a.want("KILLED", "get_contact", `{}`); !strings.Contains(r.text, "runaway refunds") {
			t.Error("no reason in", r.text)
		}
		_, err := a.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: "crm://about"})
		if err == nil || !strings.Contains(err.Error(), "KILLED") || !strings.Contains(a.received.String(), `"code":-31000`) {
			t.Error("a resource was read:", err)
		}
		must(t, a.Ping(t.Context(), nil))
		p.gate(0, "mcp", "resume")
		a.want("ran", "get_order", `{}`)
		p.wantRan("crm", "get_order")
		p.wantLedger("get_contact denied", "get_order", "=ran")

		p.env = append(p.env, "GATE_KILL=1")
		p.connect(stateless, "--mode", mode, "SERVER").want("KILLED", "get_contact", `{}`)
		p.gate(3, "mcp", "resume")
	}
}

func TestALedgerThatCannotBeWritten(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	for mode, fate := range map[string]string{"observe": "ran", "dry-run": "INTERNAL_ERROR", "enforce": "INTERNAL_ERROR"} {
		p := newProject(t, "gate.yaml", rules)
		a := p.connect(stateless, "--mode", mode, "SERVER")
		must(t, os.RemoveAll(filepath.Join(p.dir, ".gate")))
		p.write(".gate", "a file where the folder was")
		a.want(fate, "get_contact", `{}`)
		a.finish()
		if (p.read("crm.ran") != "") != (fate == "ran") || !strings.Contains(a.stderr.String(), "cannot record") {
			t.Errorf("%s: the server ran %q, and the user was told %q", mode, p.read("crm.ran"), a.stderr.String())
		}
	}
}

// The script uses the npm SDK on both sides, and prints what became of each call.
func TestNodeSDK(t *testing.T) {
	t.Parallel()
	node, dir := testkit.Need(t, "node"), testkit.Node(t)
	const live = "get_contact ran\ncreate_contact ran\ndelete_contact ran\nupdate_index ran\n"
	const dry = "get_contact ran\ncreate_contact faked\ndelete_contact faked\nupdate_index faked\n"
	for _, c := range []struct{ mode, transport, want string }{
		{"observe", "stdio", live + "bytes identical\n"},
		{"dry-run", "stdio", dry},
		{"dry-run", "http", dry},
		{"enforce", "http", "get_contact ran\ncreate_contact faked\ndelete_contact APPROVAL_REQUIRED\nupdate_index ran\n"},
	} {
		p := newProject(t, "gate.yaml", rules)
		cmd := exec.CommandContext(t.Context(), node, filepath.Join(dir, "mcp-client.mjs"), testkit.Binary(t), c.mode, c.transport)
		cmd.Dir = p.dir
		if out, err := cmd.CombinedOutput(); err != nil || string(out) != c.want {
			t.Errorf("%s over %s: %v\n%s", c.mode, c.transport, err, out)
		}
		var ran []string
		for line := range strings.Lines(c.want) {
			if tool, ok := strings.CutSuffix(line, " ran\n"); ok {
				ran = append(ran, tool)
			}
		}
		p.wantRan("crm", ran...)
		if results := strings.Count(strings.Join(p.ledger(), " "), "=ran"); results != len(ran) {
			t.Errorf("%s over %s: the ledger has %v", c.mode, c.transport, p.ledger())
		}
	}
}
