package proxy_test

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/testkit"
)

// serve starts gate mcp --listen, and returns the address that it printed.
func (p *project) serve(args ...string) string {
	p.Helper()
	cmd := p.command(append([]string{"mcp", "--listen", "127.0.0.1:0"}, args...)...)
	var stderr lockedBuffer
	cmd.Stderr = &stderr
	must(p, cmd.Start())
	p.Cleanup(func() {
		if err := cmp.Or(cmd.Process.Signal(syscall.SIGTERM), cmd.Wait()); err != nil || p.Failed() {
			p.Errorf("the listener ended with %v:\n%s", err, stderr.String())
		}
	})
	address := regexp.MustCompile(`http://127\.0\.0\.1:\d+/mcp`)
	eventually(p, "the address", func() bool { return address.MatchString(stderr.String()) })
	return address.FindString(stderr.String())
}

// key runs gate key, and returns what it printed on standard output.
func (p *project) key(args ...string) string {
	p.Helper()
	out, err := p.command(append([]string{"key"}, args...)...).Output()
	must(p, err)
	return strings.TrimSpace(string(out))
}

type withKey string

func (key withKey) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(key))
	return http.DefaultTransport.RoundTrip(r)
}

func (p *project) dial(url, key, revision string) *agent {
	p.Helper()
	a := newAgent(p)
	transport := &mcp.StreamableClientTransport{Endpoint: url, HTTPClient: &http.Client{Transport: withKey(key)}, MaxRetries: -1}
	must(p, a.connect(transport, revision))
	p.Cleanup(func() { _ = a.Close() })
	return a
}

func TestAListenerPassesOnAllOfTheProtocol(t *testing.T) {
	eachRevision(t, func(t *testing.T, revision string) {
		p := newProject(t, "gate.yaml", anyTool)
		a := p.dial(p.serve("--mode", "enforce", "SERVER"), p.key("create", "ada"), revision)
		if got := a.InitializeResult().ProtocolVersion; got != revision {
			t.Errorf("the revision is %s", got)
		}
		if r := a.want("ran", "update_after_asking", `{}`); r.text != "crm heard decline" {
			t.Errorf("the server's question got %q", r.text)
		}
		a.withdraw("get_slowly")
		eventually(t, "the server to hear of it", func() bool { return strings.Contains(p.read("crm.ran"), "withdrawn") })
		a.want("ran", "get_upgrade", `{}`)
		a.awaitChange()
		_, err := a.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: "crm://about"})
		must(t, err)
		a.want("error", "get_crash", `{}`)
	})
}

func TestEachKeyHasItsScopeAndCaps(t *testing.T) {
	eachRevision(t, func(t *testing.T, revision string) {
		p := newProject(t, "gate.yaml", "# ours\n"+anyTool)
		support := p.key("create", "support", "--allow", "*_contact", "--deny", "delete_*", "--writes", "3")
		trial := p.key("create", "trial", "--mode", "dry-run")
		url := p.serve("SERVER")

		a := p.dial(url, support, revision)
		if got := a.toolNames(); !slices.Equal(got, []string{"create_contact", "get_contact", "update_contact"}) {
			t.Errorf("support is offered %v", got)
		}
		a.want("TOOL_DENIED", "delete_contact", `{}`)
		a.want("TOOL_DENIED", "get_order", `{}`)
		if _, err := a.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: "crm://about"}); err == nil {
			t.Error("support read a resource")
		}
		// Connections of one agent share its caps, and their requests have the same ids.
		var calls sync.WaitGroup
		for n := range 5 {
			other, args := p.dial(url, support, revision), fmt.Sprintf(`{"id":"%d"}`, n)
			calls.Go(func() {
				if r := other.call("update_contact", args); r.fate != "CAP_EXCEEDED" && !strings.HasSuffix(r.text, args) {
					t.Errorf("%s got %s", args, r.text)
				}
			})
		}
		calls.Wait()
		p.dial(url, trial, revision).want("faked", "delete_contact", `{}`)
		p.wantRan("crm", "update_contact", "update_contact", "update_contact")

		want := []string{"refused", "refused", "pass", "pass", "pass", "refused", "refused", "pass"}
		if got := p.verdicts(); !slices.Equal(got, want) {
			t.Errorf("check says %v, want %v", got, want)
		}
		status := gjson.Get(p.gate(0, "mcp", "status", "--format", "json"), `agents.#.[name,calls,denied,faked,caps.#.[used,max]]`)
		if got := status.Get("@ugly").Raw; got != `[["support",7,4,0,[["3","3"]]],["trial",1,0,1,[]]]` {
			t.Errorf("the status is %s", got)
		}
		if kept := p.ledgerText() + p.read("gate.yaml") + p.read(".gate/keys/keys.json"); strings.Contains(kept, support) {
			t.Error("the key is stored")
		}
	})
}

func TestRevokingEndsOpenSessions(t *testing.T) {
	eachRevision(t, func(t *testing.T, revision string) {
		p := newProject(t, "gate.yaml", rules)
		url := p.serve("--mode", "enforce", "--approval-wait", "1m", "SERVER")
		old := p.dial(url, p.key("create", "ada", "--deny", "get_order"), revision)
		bystander := p.dial(url, p.key("create", "bob"), revision)
		old.want("ran", "get_contact", `{}`)
		a := p.dial(url, p.key("rotate", "ada"), revision)
		old.want("error", "get_contact", `{}`)
		a.want("TOOL_DENIED", "get_order", `{}`)

		held := make(chan reply)
		go func() { held <- a.call("delete_contact", `{}`) }()
		var id string
		eventually(t, "the request", func() bool {
			id = gjson.Get(p.gate(0, "mcp", "approvals", "--json"), "id").Str
			return id != ""
		})
		p.key("revoke", "ada")
		p.gate(0, "mcp", "approve", id, "--by", "eve")
		if r := <-held; r.fate != "error" && r.fate != "KEY_REVOKED" {
			t.Errorf("the call that waited got %s", r.fate)
		}
		a.want("error", "get_contact", `{}`)
		bystander.want("ran", "get_contact", `{}`)
		p.wantRan("crm", "get_contact", "get_contact")
	})
}

const handshake = `{"jsonrpc":"2.0","id":1,"method":"initialize",
"params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}`

// post takes headers as "Name: value".
func post(t testing.TB, url, body string, headers ...string) (status int, session, answer string) {
	t.Helper()
	r, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body))
	must(t, err)
	for _, header := range append([]string{"Content-Type: application/json", "Accept: application/json, text/event-stream"}, headers...) {
		name, value, _ := strings.Cut(header, ": ")
		r.Header.Set(name, value)
	}
	r.Host = r.Header.Get("Host")
	response, err := http.DefaultClient.Do(r)
	must(t, err)
	text, err := io.ReadAll(response.Body)
	must(t, cmp.Or(err, response.Body.Close()))
	return response.StatusCode, response.Header.Get("Mcp-Session-Id"), string(text)
}

func TestWhatAListenerTurnsAway(t *testing.T) {
	t.Parallel()
	p := newProject(t, "gate.yaml", anyTool)
	url := p.serve("SERVER")
	if status, _, _ := post(t, url, handshake); status != http.StatusUnauthorized {
		t.Errorf("before there is any key: %d", status)
	}
	ada, bob := "Authorization: Bearer "+p.key("create", "ada"), "Authorization: Bearer "+p.key("create", "bob")
	limited := "Authorization: Bearer " + p.key("create", "limited", "--writes", "0")
	p.write("gate.yaml", anyTool)
	_, id, _ := post(t, url, handshake, ada)
	session := "Mcp-Session-Id: " + id
	const call = `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"get_contact"}}`
	alone := strings.Replace(call, `"name"`, `"_meta":{"io.modelcontextprotocol/protocolVersion":"`+stateless+`"},"name"`, 1)
	for _, c := range []struct {
		name, body string
		headers    []string
		want       int
	}{
		{"no key, with a session", call, []string{session}, 401},
		{"a wrong key", handshake, []string{ada + "0"}, 401},
		{"another's session", call, []string{bob, session}, 404},
		{"no session", call, []string{ada}, 400},
		{"another host", call, []string{ada, session, "Host: rebound.example"}, 403},
		{"another origin", call, []string{ada, session, "Origin: https://page.example"}, 403},
		{"a form", call, []string{ada, session, "Content-Type: text/plain"}, 415},
		{"two messages", call + "\n" + call, []string{ada, session}, 400},
		{"a repeated key", strings.Replace(call, `"name"`, `"name":"delete_all","name"`, 1), []string{ada, session}, 400},
		{"headers that name another tool", alone, []string{ada, "Mcp-Protocol-Version: " + stateless, "Mcp-Method: tools/call", "Mcp-Name: weather"}, 400},
		{"a key whose limits are gone from the rules", handshake, []string{limited}, 502},
	} {
		if status, _, answer := post(t, url, c.body, c.headers...); status != c.want {
			t.Errorf("%s: got %d, want %d: %s", c.name, status, c.want, answer)
		}
	}
	post(t, url, `{"jsonrpc":"2.0","method":"notifications/initialized"}`, ada, session)
	post(t, url, call, ada, session)
	p.wantRan("crm", "get_contact")

	reader := "Authorization: Bearer " + p.key("create", "reader", "--allow", "get_*")
	_, id, _ = post(t, url, handshake, reader)
	_, _, answer := post(t, url, `{"jsonrpc":"2.0","id":2,"method":"crm/wipe"}`, reader, "Mcp-Session-Id: "+id)
	if !strings.Contains(answer, "outside this agent's scope") {
		t.Errorf("a server's own method got %s", answer)
	}
}

func TestAnOkgateFilesAgentsKeepTheirKeys(t *testing.T) {
	t.Parallel()
	p := newProject(t, "okgate.yaml", fmt.Sprintf(`mode: enforce
upstreams:
  - {name: crm, command: "${SERVER}"}
  - {name: shop, command: "${SERVER}", env: {%s: shop}}
agents:
  - name: old
    key_hash: "sha256:%x"
    upstreams: [shop]
`, serverVariable, sha256.Sum256([]byte("agk_old"))))
	url := p.serve()
	a := p.dial(url, "agk_old", withHandshake)
	if got := a.toolNames(); !slices.Contains(got, "get_shop_name") || slices.Contains(got, "get_crm_name") {
		t.Errorf("it is offered %v", got)
	}
	a.want("ran", "get_contact", `{}`)
	p.dial(url, p.key("create", "new", "--tool-calls", "0"), withHandshake).want("CAP_EXCEEDED", "get_crm_name", `{}`)
	p.key("revoke", "old")
	a.want("error", "get_contact", `{}`)
	p.wantRan("crm")
	if got := p.verdicts(); !slices.Equal(got, []string{"pass", "refused"}) {
		t.Errorf("check says %v", got)
	}
}

func TestTheLimitsFromInitStopARunawayAgent(t *testing.T) {
	t.Parallel()
	node, dir := testkit.Need(t, "node"), testkit.Node(t)
	p := newProject(t, ".mcp.json", `{"mcpServers":{"crm":{"command":"crm"}}}`)
	p.env = append(p.env, "HOME="+t.TempDir())
	p.gate(0, "init", "--agent", "claude", "--mcp-mode", "dry-run")
	cmd := exec.CommandContext(t.Context(), node, filepath.Join(dir, "mcp-runaway.mjs"), p.serve("--mode", "dry-run", "SERVER"))
	cmd.Env = append(os.Environ(), "KEY="+p.key("create", "runaway"))
	const want = `work: 3 calls
one update: LOOP_DETECTED at call 5
two reads in turn: LOOP_DETECTED at call 10
new contacts: CAP_EXCEEDED at call 45
`
	if out, err := cmd.CombinedOutput(); err != nil || string(out) != want {
		t.Fatalf("%v\n%s", err, out)
	}
	var refused []int
	for i, verdict := range p.verdicts() {
		if verdict == "refused" {
			refused = append(refused, i+1)
		}
	}
	if !slices.Equal(refused, []int{3 + 5, 8 + 10, 18 + 45}) {
		t.Errorf("check refuses the calls %v", refused)
	}
	const totals = "Faked, so would have been: 44 created, 4 changed, 1 deleted, 0 sent, an unknown amount"
	if report := p.gate(0, "show", "latest"); !strings.Contains(report, totals) {
		t.Errorf("the report ends with\n%s", report[max(0, len(report)-400):])
	}
}
