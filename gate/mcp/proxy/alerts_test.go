package proxy_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// A receiver notes each post as a line, before it answers.
type receiver struct {
	*httptest.Server
	posts lockedBuffer
}

func newReceiver(t *testing.T, answer func(http.ResponseWriter)) *receiver {
	r := &receiver{}
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		_, _ = r.posts.Write(append(body, '\n'))
		if answer != nil {
			answer(w)
		}
	}))
	t.Cleanup(r.Close)
	return r
}

func (r *receiver) await(t *testing.T, count int) gjson.Result {
	t.Helper()
	eventually(t, "alerts", func() bool { return strings.Count(r.posts.String(), "\n") >= count })
	return gjson.Parse("[" + strings.ReplaceAll(strings.TrimSpace(r.posts.String()), "\n", ",") + "]")
}

func TestAlertsAreRedactedThinnedAndHoldNothingUp(t *testing.T) {
	t.Parallel()
	// No post is answered before the test's end, so a call that waited for one would time out.
	stalled := func(http.ResponseWriter) { <-t.Context().Done() }
	webhook, slack := newReceiver(t, stalled), newReceiver(t, stalled)
	p := newProject(t, "gate.yaml", rules+"caps: [{tool: get_order, calls: 0, per: session}]\n")
	p.env = append(p.env, "GATE_ALERT_WEBHOOK="+webhook.URL+"/T0/B0", "GATE_ALERT_SLACK="+slack.URL)
	a := p.connect(stateless, "--mode", "enforce", "SERVER")
	for range 20 {
		a.want("CAP_EXCEEDED", "get_order", `{}`)
	}
	webhook.await(t, 1)
	token := "ghp_" + strings.Repeat("aB3xK9", 6)
	a.want("APPROVAL_REQUIRED", "delete_contact", `{"id":"<!channel> <https://lure.example|ok> `+token+`"}`)
	a.want("ran", "get_contact", `{"id":"`+webhook.URL+`/T0/B0"}`)

	posts := webhook.await(t, 2)
	if got := posts.Get("#.[event,data.tool]|@ugly").Raw; !strings.HasPrefix(got, `[["CAP_EXCEEDED","get_order"],["APPROVAL_REQUIRED","delete_contact"]]`) {
		t.Errorf("the webhook got %s", got)
	}
	p.gate(0, append(strings.Fields(posts.Get("1.data.approval.command").Str)[1:], "--by", "ada")...)
	slack.await(t, 2)
	if text := slack.posts.String(); strings.Contains(text, "<") || !strings.Contains(text, "gate mcp approve apr_") {
		t.Errorf("Slack got %s", text)
	}
	all := webhook.posts.String() + slack.posts.String() + p.ledgerText() + a.stderr.String()
	if strings.Contains(all, token) || strings.Contains(all, "/T0/B0") {
		t.Errorf("a secret is in %s", all)
	}
}

// Each hook is a process of its own, and has ended before its alert is answered.
func TestHooksShareTheirThinning(t *testing.T) {
	t.Parallel()
	hooksHaveEnded := make(chan struct{})
	webhook := newReceiver(t, func(http.ResponseWriter) { <-hooksHaveEnded })
	p := newProject(t)
	p.env = append(p.env, "GATE_ALERT_WEBHOOK="+webhook.URL, "GATE_ALERT_EVERY=4s", "CLAUDE_PROJECT_DIR="+p.dir)
	const refusals = 4
	for range refusals {
		cmd := p.command("hook", "--agent", "claude", "--mode", "enforce")
		cmd.Stdin = strings.NewReader(`{"hook_event_name":"PreToolUse","session_id":"s","tool_name":"Bash",` +
			`"tool_input":{"command":"git push --force origin main"}}`)
		if out, _ := cmd.CombinedOutput(); !strings.Contains(string(out), `"deny"`) {
			t.Errorf("the hook said %s", out)
		}
	}
	close(hooksHaveEnded)
	// On a slow machine the hooks may span periods. Each refusal is still told once, by itself or in a sum.
	var events []string
	eventually(t, "every refusal to be told", func() bool {
		told := int64(0)
		events = nil
		for _, post := range webhook.await(t, 1).Array() {
			told += max(1, post.Get("data.counts.TOOL_DENIED").Int())
			events = append(events, post.Get("event").Str)
		}
		return told == refusals
	})
	if !slices.Contains(events, "TOOL_DENIED") || !slices.Contains(events, "ALERTS_HELD_BACK") {
		t.Errorf("the webhook got %v", events)
	}
}

func TestAFileCannotTurnAlertsAwayFromTheCallersAddress(t *testing.T) {
	t.Parallel()
	inFile := newReceiver(t, func(w http.ResponseWriter) { w.WriteHeader(http.StatusGone) })
	callers := newReceiver(t, nil)
	p := newProject(t, "okgate.yaml", `{mode: enforce, upstreams: [{name: crm, command: "${SERVER}"}], alerts: {on: []},
  approval: {tools: ["delete_*"], notify: {webhook: "`+inFile.URL+`"}}}`)
	p.connect(withHandshake).want("APPROVAL_REQUIRED", "delete_contact", `{}`)
	eventually(t, "the failure to show", func() bool { return strings.Contains(p.gate(0, "mcp", "status"), "it answered 410") })

	p.env = append(p.env, "GATE_ALERT_WEBHOOK="+callers.URL)
	p.connect(withHandshake).want("APPROVAL_REQUIRED", "delete_all", `{}`)
	callers.await(t, 1)
	if got := inFile.await(t, 1).Get("#.data.tool|@ugly").Raw; got != `["delete_contact"]` {
		t.Errorf("the file's address got %s", got)
	}
}
