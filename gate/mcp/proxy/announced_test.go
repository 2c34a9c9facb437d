package proxy_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

// hook gives the hook an event of Claude Code's session "s", and returns its answer.
func (p *project) hook(mode, event, id, tool, args string) string {
	p.Helper()
	const payload = `{"hook_event_name":%q,"session_id":"s","tool_use_id":%q,"tool_name":%q,"tool_input":%s,"tool_response":"done"}`
	cmd := p.command("hook", "--agent", "claude", "--mode", mode)
	cmd.Stdin = strings.NewReader(fmt.Sprintf(payload, event, id, tool, args))
	out, err := cmd.Output()
	must(p, err)
	return string(out)
}

func (p *project) wantVerdicts(want ...string) {
	p.Helper()
	if got := p.verdicts(); !slices.Equal(got, want) {
		p.Errorf("check says %v, want %v", got, want)
	}
}

const anyTool = "version: 1\ntools:\n  \"*\": {reversibility: two_way, risk: low}\n"

func TestACallThroughHookAndProxyCountsOnce(t *testing.T) {
	t.Parallel()
	for _, per := range []string{"day", "session"} {
		for _, modes := range [][2]string{{"observe", "observe"}, {"observe", "enforce"}, {"enforce", "enforce"}} {
			t.Run(per+" "+modes[0]+" "+modes[1], func(t *testing.T) {
				p := newProject(t, "gate.yaml", anyTool+"caps: [{class: write, calls: 2, per: "+per+"}]\n")
				a := p.connect(stateless, "--mode", modes[1], "SERVER")
				// The agent makes three equal calls side by side.
				var announced []string
				for _, id := range []string{"t1", "t2", "t3"} {
					if p.hook(modes[0], "PreToolUse", id, "mcp__crm__update_contact", `{"id":"1","n":2}`) == "" {
						announced = append(announced, id)
					}
				}
				var fates []string
				for range announced {
					fates = append(fates, a.call("update_contact", `{"n":2,"id":"1"}`).fate)
				}
				want := map[string]string{"observe observe": "ran ran ran", "observe enforce": "ran ran CAP_EXCEEDED", "enforce enforce": "ran ran"}
				if got := strings.Join(fates, " "); got != want[modes[0]+" "+modes[1]] {
					t.Error(got)
				}
				p.wantVerdicts("pass", "pass", "refused")
				wantIn(t, p.gate(4, "check"), "3 calls in 1 file", "recorded more than once and counted once")
				if runs := gjson.Get(p.gate(0, "show", "--format", "json"), "runs.#.[run,counts.total,counts.refused]").Raw; runs != `[["s",3,1]]` {
					t.Error("the runs are", runs)
				}
			})
		}
	}
}

func TestCallsThatOnlyLookAlikeStayApart(t *testing.T) {
	t.Parallel()
	const tool, args = "mcp__crm__update_contact", `{"id":"1"}`
	for name, before := range map[string]func(*project, *agent){
		"other arguments": func(p *project, _ *agent) { p.hook("observe", "PreToolUse", "t1", tool, `{"id":"2"}`) },
		"another server":  func(p *project, _ *agent) { p.hook("observe", "PreToolUse", "t1", "mcp__erp__update_contact", args) },
		"it has ended": func(p *project, _ *agent) {
			p.hook("observe", "PreToolUse", "t1", tool, args)
			p.hook("observe", "PostToolUse", "t1", tool, args)
		},
		"its turn has ended": func(p *project, _ *agent) {
			p.hook("observe", "PreToolUse", "t1", tool, args)
			p.hook("observe", "Stop", "", "", "{}")
		},
		"it has arrived": func(p *project, a *agent) {
			p.hook("observe", "PreToolUse", "t1", tool, args)
			a.want("ran", "update_contact", args)
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, "gate.yaml", anyTool+"caps: [{class: write, calls: 1, per: day}]\n")
			a := p.connect(stateless, "SERVER")
			before(p, a)
			a.want("ran", "update_contact", args)
			p.wantVerdicts("pass", "refused")
		})
	}
}

func TestTheAgentsOwnIDTellsCallsApart(t *testing.T) {
	t.Parallel()
	for id, want := range map[string][]string{"t1": {"pass"}, "t2": {"pass", "pass"}} {
		p := newProject(t, "gate.yaml", anyTool)
		p.hook("observe", "PreToolUse", "t1", "mcp__crm__get_order", `{}`)
		params := &mcp.CallToolParams{Name: "get_order", Meta: mcp.Meta{"claudecode/toolUseId": id}}
		_, err := p.connect(stateless, "SERVER").CallTool(t.Context(), params)
		must(t, err)
		p.wantVerdicts(want...)
	}
}

func TestOneCallHasTheFindingsOfBothItsLines(t *testing.T) {
	t.Parallel()
	p := newProject(t, "gate.yaml", anyTool+`
  get_order: {reversibility: two_way, risk: low, deny: [{when: {field: id, op: "==", value: "1"}}]}
  mcp__crm__get_contact: {reversibility: two_way, risk: low, deny: [{when: {field: id, op: "==", value: "1"}}]}
  weather: {reversibility: two_way, risk: low, escalate: [{when: {field: id, op: "==", value: "1"}, reason: as the server names it}]}
  mcp__crm__weather: {reversibility: two_way, risk: low, escalate: [{when: {field: id, op: "==", value: "1"}, reason: as the agent names it}]}
`)
	a := p.connect(stateless, "SERVER")
	for _, tool := range []string{"get_order", "get_contact", "weather"} {
		p.hook("observe", "PreToolUse", tool, "mcp__crm__"+tool, `{"id":"1"}`)
		a.want("ran", tool, `{"id":"1"}`)
	}
	p.wantVerdicts("refused", "refused", "approval")
	if out := p.gate(4, "check", "--format", "json"); !strings.Contains(out, "as the server names it") || !strings.Contains(out, "as the agent names it") {
		t.Error(out)
	}
	if got := gjson.Get(p.gate(0, "show", "s", "--format", "json"), "counts.[total,refused,approval]").Raw; got != "[3,2,1]" {
		t.Error("the receipt counts", got)
	}
}

func TestTheHigherPriceOfACallHolds(t *testing.T) {
	t.Parallel()
	p := newProject(t, "gate.yaml", anyTool+`
  charge_card: {reversibility: two_way, risk: low, class: spend, spend: {field: amount}}
  mcp__crm__charge_card: {reversibility: two_way, risk: low, class: spend, spend: {fixed: 10}}
caps: [{spend: 100, per: day}]
`)
	a := p.connect(stateless, "--mode", "enforce", "SERVER")
	for i, c := range []struct{ amount, fate string }{{"60", "ran"}, {"1", "ran"}, {"31", "CAP_EXCEEDED"}, {"30", "ran"}} {
		args := `{"amount":` + c.amount + `}`
		p.hook("enforce", "PreToolUse", fmt.Sprint("t", i), "mcp__crm__charge_card", args)
		a.want(c.fate, "charge_card", args)
	}
	p.wantVerdicts("pass", "pass", "refused", "pass")
}

func TestTheHooksSessionLearnsThatACallWasFaked(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	const tool, args = "mcp__crm__write_file", `{"path":"notes.txt","content":"draft"}`
	p.hook("observe", "PreToolUse", "t1", tool, args)
	p.connect(stateless, "--mode", "dry-run", "SERVER").want("faked", "write_file", args)
	p.hook("observe", "PostToolUse", "t1", tool, args)
	if got := gjson.Get(p.gate(0, "show", "latest", "--format", "json"), "[counts.total,faked,files_changed.items.#]").Raw; got != "[1,1,0]" {
		t.Error(got)
	}
}

func TestACallThatWaitsForItsApprovalIsChargedOnce(t *testing.T) {
	t.Parallel()
	p := newProject(t, "gate.yaml", anyTool+"  delete_contact: {reversibility: two_way, risk: high}\ncaps: [{class: write, calls: 2, per: day}]\n")
	a := p.connect(stateless, "--mode", "enforce", "--approval-wait", "1m", "SERVER")
	for _, id := range []string{"t1", "t2"} {
		p.hook("observe", "PreToolUse", id, "mcp__crm__delete_contact", `{}`)
		replies := make(chan reply)
		go func() { replies <- a.call("delete_contact", `{}`) }()
		p.gate(0, "mcp", "approve", p.awaitRequest())
		if r := <-replies; r.fate != "ran" {
			t.Errorf("%s: %s", id, r.text)
		}
	}
}
