package proxy_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"
)

func (a *agent) askToDelete(args string) string {
	a.t.Helper()
	return gjson.Get(a.want("APPROVAL_REQUIRED", "delete_contact", args).text, "details.approvalId").Str
}

// awaitRequest returns the id of a request for approval, once there is one.
func (p *project) awaitRequest() (id string) {
	p.Helper()
	eventually(p, "the request", func() bool {
		id = gjson.Get(p.gate(0, "mcp", "approvals", "--json"), `..#(status=="pending").id`).Str
		return id != ""
	})
	return id
}

func TestAnApprovalIsForOneExactCall(t *testing.T) {
	t.Parallel()
	p := newProject(t, "gate.yaml", rules)
	a, other := p.connect(stateless, "--mode", "enforce", "SERVER"), p.connect(stateless, "--mode", "enforce", "SERVER")
	token := "ghp_" + strings.Repeat("a1B2", 9)
	args := `{"id":"Tmp/A","row":9007199254740993,"token":"` + token + `"}`
	id := a.askToDelete(args)
	if list := p.gate(0, "mcp", "approvals"); a.askToDelete(args) != id || !strings.Contains(list, id) || !strings.Contains(list, "Tmp/A") ||
		strings.Contains(list+p.read(".gate/runs.state/approvals/"+id+".json"), token) {
		t.Fatal("the request is not listed once, with its arguments and without its secret:", list)
	}
	p.gate(0, "mcp", "approve", id, "--by", "ada")
	other.askToDelete(args)
	a.askToDelete(strings.Replace(args, "Tmp/A", "tmp/a", 1))
	a.askToDelete(strings.Replace(args, "993", "992", 1))
	a.askToDelete(strings.Replace(args, "a1B2", "b1B2", 1))
	p.wantRan("crm")

	var all sync.WaitGroup
	for range 8 {
		all.Go(func() { a.call("delete_contact", `{"token":"`+token+`", "row":9007199254740993, "id":"Tmp/A"}`) })
	}
	all.Wait()
	p.wantRan("crm", "delete_contact")

	p.gate(0, "mcp", "deny", id, "--note", "once was enough")
	if r := a.want("APPROVAL_DENIED", "delete_contact", args); !strings.Contains(r.text, "once was enough") {
		t.Error("no note in", r.text)
	}
	p.gate(3, "mcp", "approve", id)
}

func TestAnApprovalOutlivesItsProxy(t *testing.T) {
	t.Parallel()
	p := newProject(t, "gate.yaml", rules)
	start := func(args ...string) *agent {
		return p.connect(stateless, append([]string{"--mode", "enforce"}, args...)...)
	}
	first := start("SERVER")
	id, refused := first.askToDelete(`{"id":"1"}`), first.askToDelete(`{"id":"2"}`)
	first.finish()

	second := start("SERVER")
	if again := second.askToDelete(`{"id":"1"}`); again != id {
		t.Errorf("the user was told to approve %s, and now %s", id, again)
	}
	p.gate(0, "mcp", "approve", id, "--by", "ada")
	p.gate(0, "mcp", "deny", refused)
	start("SERVER").askToDelete(`{"id":"1"}`) // it is the second's, while that lives
	must(t, second.process.Kill())
	second.finish()

	start("--server", "crm", "--", self(t), "another database").askToDelete(`{"id":"1"}`)
	start("--session", "named", "SERVER").askToDelete(`{"id":"1"}`)
	start("--agent", "another", "SERVER").askToDelete(`{"id":"1"}`)
	p.wantRan("crm")

	last := start("SERVER")
	last.want("APPROVAL_DENIED", "delete_contact", `{"id":"2"}`)
	last.want("ran", "delete_contact", `{"id":"1"}`)
	last.askToDelete(`{"id":"1"}`)
	p.wantRan("crm", "delete_contact")
}

func TestARefusalDoesNotUseUpAnApproval(t *testing.T) {
	t.Parallel()
	p := newProject(t, "gate.yaml", rules+"caps: [{class: write, calls: 1, per: session}]\n")
	a := p.connect(stateless, "--mode", "enforce", "--session", "s", "SERVER")
	p.gate(0, "mcp", "approve", a.askToDelete(`{}`))
	a.want("ran", "update_contact", `{}`)
	a.want("CAP_EXCEEDED", "delete_contact", `{}`)
	p.gate(0, "mcp", "kill")
	a.want("KILLED", "delete_contact", `{}`)
	p.gate(0, "mcp", "resume")
	a.finish()

	p.write("gate.yaml", rules+"caps: [{class: write, calls: 2, per: session}]\n")
	a = p.connect(stateless, "--mode", "enforce", "--session", "s", "SERVER")
	a.want("ran", "delete_contact", `{}`)
	a.want("CAP_EXCEEDED", "update_contact", `{"n":2}`)
}

func TestApprovalByTwoPeople(t *testing.T) {
	t.Parallel()
	p := newProject(t, "gate.yaml", "version: 1\ntools:\n  delete_contact: {reversibility: two_way, risk: high, approvals: {required: 2}}\n")
	a := p.connect(stateless, "--mode", "enforce", "SERVER")
	id := a.askToDelete(`{}`)
	p.gate(3, "mcp", "approve", id, "--by", "codex")
	for _, name := range []string{"ada", "user", "Ada", "grace"} {
		a.askToDelete(`{}`)
		p.gate(0, "mcp", "approve", id, "--by", name)
	}
	a.want("ran", "delete_contact", `{}`)
	if report := p.gate(0, "check", "--max-pending", "0"); !strings.Contains(report, "approved by ada, grace") {
		t.Errorf("a check of the ledger says:\n%s", report)
	}
}

func TestTheIDOfAnApprovalGivesNothingAway(t *testing.T) {
	t.Parallel()
	const rules = "version: 1\ntools:\n  delete_contact: {reversibility: two_way, risk: high}\n"
	one := newProject(t, "gate.yaml", rules).connect(stateless, "--mode", "enforce", "--session", "s", "SERVER")
	other := newProject(t, "gate.yaml", rules).connect(stateless, "--mode", "enforce", "--session", "s", "SERVER")
	for args, isShown := range map[string]bool{`{"n":1}`: true, `{"password":"hunter2!x"}`: false} {
		if isSame := one.askToDelete(args) == other.askToDelete(args); isSame != isShown {
			t.Errorf("%s has the same id in two projects: %v", args, isSame)
		}
	}
}

func TestApprovalsExpire(t *testing.T) {
	t.Parallel()
	p := newProject(t, "okgate.yaml", "mode: enforce\napproval: {tools: [delete_*], ttl_s: 2}\n")
	a := p.connect(stateless, "--config", "okgate.yaml", "SERVER")
	p.gate(0, "mcp", "approve", a.askToDelete(`{}`))
	eventually(t, "the expiry", func() bool { return p.gate(0, "mcp", "approvals", "--json") == "" })
	a.askToDelete(`{}`)
}

func TestACallCanWaitForItsApproval(t *testing.T) {
	t.Parallel()
	p := newProject(t, "gate.yaml", rules)
	a := p.connect(withHandshake, "--mode", "enforce", "--approval-wait", "1m", "SERVER")
	for verb, want := range map[string]string{"approve": "ran", "deny": "APPROVAL_DENIED"} {
		replies := make(chan reply)
		go func() { replies <- a.call("delete_contact", `{"id":"`+verb+`"}`) }()
		id := p.awaitRequest()
		a.want("ran", "get_contact", `{}`)
		p.gate(0, "mcp", verb, id)
		if r := <-replies; r.fate != want {
			t.Errorf("after %s: %s", verb, r.text)
		}
	}
}
