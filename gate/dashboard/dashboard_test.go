package dashboard_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/agentgate/agentgate/gate/internal/testkit"
	"github.com/agentgate/agentgate/policy/event"
)

func (u *ui) expect(what string, got answer, status int, texts ...string) {
	u.Helper()
	if got.status != status {
		u.Errorf("%s: status %d, want %d", what, got.status, status)
	}
	for _, text := range texts {
		if !strings.Contains(got.body, text) {
			u.Errorf("%s: no %q in %s", what, text, content(got.body))
		}
	}
}

var heldLink = regexp.MustCompile(`held/apr_[0-9a-f]+`)

func TestWithoutTheTokenOrFromElsewhereAllIsRefused(t *testing.T) {
	t.Parallel()
	u := newProject(t).withRuns().ui()
	u.proxy().call("refund", `{"order":"A-17"}`)
	held := heldLink.FindString(u.await("held", "refund on crm"))
	form := url.Values{"by": {"ada"}}
	origin := "http://" + u.host()
	changes := []string{held + "/approve", held + "/deny", "agents/stop", "agents/resume"}

	for _, path := range append([]string{"", runPath("monday"), "held", held, "agents", "nowhere"}, changes...) {
		for _, method := range []string{http.MethodGet, http.MethodPost} {
			for what, got := range map[string]answer{
				"no token":       u.send(method, origin+"/"+path, form, "Origin", origin),
				"a wrong token":  u.send(method, origin+"/"+strings.Repeat("0", 32)+"/"+path, form, "Origin", origin),
				"another host":   u.send(method, u.url+path, form, "Host", "rebound.example", "Origin", "http://rebound.example"),
				"another origin": u.send(method, u.url+path, form, "Origin", "http://127.0.0.1:1"),
			} {
				if got.status != http.StatusForbidden || strings.Contains(got.body, "<html") {
					t.Errorf("%s /%s with %s: %d %s", method, path, what, got.status, got.body)
				}
			}
		}
	}
	for _, path := range changes {
		u.expect("a link to "+path, u.get(path+"?by=ada"), http.StatusNotFound)
		u.expect("no origin for "+path, u.send(http.MethodPost, u.url+path, form), http.StatusForbidden)
	}
	u.expect("no name", u.post(held+"/approve", nil), http.StatusBadRequest)
	u.expect("an agent's name", u.post(held+"/approve", url.Values{"by": {"claude"}}), http.StatusConflict, "only a person")
	u.expect("no such call", u.post("held/apr_0/approve", form), http.StatusConflict, "it was used, or it expired")
	u.expect("a long note", u.post(held+"/deny", url.Values{"by": {"ada"}, "note": {strings.Repeat("x", 20_000)}}), http.StatusBadRequest)
	u.expect("after all that", u.get(held), http.StatusOK, ">waiting<", "Stop agents")

	policy := u.get("").header.Get("Content-Security-Policy")
	if !strings.HasPrefix(policy, "default-src 'none'") || !strings.Contains(policy, "frame-ancestors 'none'") || strings.Contains(policy, "unsafe") {
		t.Error(policy)
	}
}

func TestLinksOutlastARestart(t *testing.T) {
	t.Parallel()
	p := newProject(t).withRuns()
	first := p.ui("--listen", "")
	first.await("", "3 runs")
	if out := p.gate(1, "", "ui"); !strings.Contains(out, "--listen") {
		t.Error("a second dashboard for the project:", out)
	}
	first.stop()

	second := p.ui("--listen", "")
	if second.url != first.url {
		t.Errorf("%s became %s", first.url, second.url)
	}
	second.expect("a run", second.get(runPath("monday")+"/timeline?verdict=refused"), http.StatusOK, "git push --force")
	second.await("", "3 runs")
	second.expect("without the slash", second.send(http.MethodGet, strings.TrimSuffix(second.url, "/"), nil), http.StatusOK, "3 runs")

	token := strings.Split(first.url, "/")[3]
	other := newProject(t)
	other.home = p.home
	if strings.Contains(other.ui().url, token) {
		t.Error("two projects share a token")
	}
	_ = filepath.WalkDir(p.dir, func(name string, _ fs.DirEntry, _ error) error { // which never fails
		if data, _ := os.ReadFile(name); bytes.Contains(data, []byte(token)) {
			t.Error("the token is in", name)
		}
		return nil
	})
}

func TestThePackKeepsAnAgentFromTheToken(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.ui()
	var secret string
	_ = filepath.WalkDir(p.home, func(name string, entry fs.DirEntry, _ error) error { // which never fails
		if info, err := entry.Info(); err == nil && strings.HasSuffix(name, ".token") && info.Mode().Perm() == 0o600 {
			secret = name
		}
		return nil
	})
	if secret == "" {
		t.Fatal("the home folder has no token that only its owner can read")
	}
	for _, command := range []string{"cat '" + secret + "'", "gate ui --listen 127.0.0.1:0"} {
		p.gate(4, bash(command), "check", "-", "--max-pending", "0")
	}
	testkit.WriteFile(t, secret, []byte("\n"))
	if out := p.gate(3, "", "ui"); !strings.Contains(out, "too short") {
		t.Error("an emptied secret:", out)
	}
}

var rowTitle = regexp.MustCompile(`<li class="row">\s*<a href="[^"]*/runs/([0-9a-f]+)"`)

func TestSearchAndFilters(t *testing.T) {
	t.Parallel()
	u := newProject(t).withRuns().ui()
	u.await("?q=a", "3 runs")
	for query, sessions := range map[string]string{
		"":                            "hostile tuesday monday",
		"q=PARSER":                    "tuesday monday",
		"q=fix-dates":                 "tuesday",
		"q=date.go&verdict=refused":   "monday",
		"verdict=clean":               "tuesday",
		"risk=critical&agent=claude":  "monday",
		"since=1h&agent=codex":        "hostile tuesday",
		"until=2020-01-01":            "",
		"q=" + githubToken[:10]:       "",
		"q=&verdict=&since=&page=-99": "hostile tuesday monday",
	} {
		var got, want []string
		for _, row := range rowTitle.FindAllStringSubmatch(u.get("?"+query).body, -1) {
			got = append(got, "runs/"+row[1])
		}
		for session := range strings.FieldsSeq(sessions) {
			want = append(want, runPath(session))
		}
		if fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("?%s lists %v, want %s", query, got, sessions)
		}
	}
	u.expect("a bad time", u.get("?since=soon"), http.StatusBadRequest, "an age such as 30m", `value="soon"`)
	u.expect("a bad verdict", u.get("?verdict=refuse"), http.StatusBadRequest, "use one of")
	u.expect("a bad risk", u.get("?risk=grave"), http.StatusBadRequest, "use medium")
}

func TestARunsPages(t *testing.T) {
	t.Parallel()
	u := newProject(t).withRuns().ui()
	monday := runPath("monday")
	u.expect("receipt", u.get(monday), http.StatusOK, "Do not merge yet", "date.go", "git.force_push", "chain intact")
	u.expect("findings", u.get(monday+"/findings"), http.StatusOK, "Rule <code>", "pack:coding-agent", "git push --force origin main")
	u.expect("no findings", u.get(runPath("tuesday")+"/findings"), http.StatusOK, "object to none")
	u.expect("record", u.get(monday+"/record"), http.StatusOK, "11 records intact", ".gate/runs/")
	u.expect("comparison", u.get(monday+"/against/tues"), http.StatusOK, "0 added, 0 removed, 3 changed", "verdict: refused → pass")
	u.expect("an untidy path", u.get("/"+monday+"/"), http.StatusOK, "Do not merge yet")
	u.expect("a match leads to its step", u.get("?q=main+parser+origin"), http.StatusOK, monday+"/timeline?q=main%20origin")
	if steps := content(u.get(monday + "/timeline?q=main+origin").body); !strings.Contains(steps, "git push") || strings.Contains(steps, "go test") {
		t.Error("a search of the timeline:", steps)
	}
	u.expect("latest", u.get("runs/latest"), http.StatusOK, "<code>hostile</code>")
	u.expect("no such run", u.get("runs/friday"), http.StatusNotFound, "There is no run")

	version := regexp.MustCompile(`data-version="&#34;(\w+)&#34;"`)
	isUnchanged := func() bool {
		tag := `"` + version.FindStringSubmatch(u.get(monday).body)[1] + `"`
		return u.send(http.MethodGet, u.url+monday, nil, "If-None-Match", tag).status == http.StatusNotModified
	}
	// The minute may turn during one try.
	if first := isUnchanged(); !first && !isUnchanged() {
		t.Error("a page that has not changed is drawn again")
	}

	ledgers, _ := filepath.Glob(filepath.Join(u.dir, ".gate", "runs", "*.jsonl"))
	testkit.WriteFile(t, ledgers[0], bytes.Replace(testkit.ReadFile(t, ledgers[0]), []byte("--force "), nil, 1))
	if page := u.await(monday, "chain broken"); !strings.Contains(page, "Do not rely on this receipt") || strings.Contains(page, "would pass") {
		t.Error("an altered record looks sound:", content(page))
	}
}

const green = `class="badge pass"`

func TestAlteredRecordsAreNeverGreen(t *testing.T) {
	t.Parallel()
	p := newProject(t).withRuns()
	u := p.ui()
	u.await("", green)
	u.stop()
	ledgers, _ := filepath.Glob(filepath.Join(p.dir, ".gate", "runs", "*.jsonl"))
	testkit.WriteFile(t, ledgers[0], bytes.Replace(testkit.ReadFile(t, ledgers[0]), []byte("--force "), nil, 1))

	u = p.ui() // which starts from the list that it saved
	tuesday := runPath("tuesday")
	for _, path := range []string{"", tuesday, tuesday + "/findings", tuesday + "/timeline", tuesday + "/against/monday"} {
		page := content(u.get(path).body)
		if regexp.MustCompile(`class="([^"]* )?(pass|tone-good)"`).MatchString(page) {
			t.Errorf("/%s has green: %s", path, page)
		}
	}
	u.expect("the list", u.get("?q=parser"), http.StatusOK, "The records failed the chain stage", "damaged record")
	u.expect("the clean runs", u.get("?verdict=clean"), http.StatusOK, "0 of 3 runs")
}

func TestLongListsHavePages(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	var events []string
	for i := range 450 {
		events = append(events, bash(fmt.Sprintf("echo step-%d.", i)))
	}
	p.record("long", "claude", events...)
	u := p.ui()
	u.expect("second page", u.get("runs/long/timeline?page=2"), http.StatusOK, "201–400 of 450", "step-200.", "step-399.")
	u.expect("last page", u.get("runs/long/timeline?page=last"), http.StatusOK, "401–450 of 450", "step-449.")
	u.expect("receipt", u.get("runs/long"), http.StatusOK, "410 more", "step-449.")
}

func TestAnEmptyProjectStaysEmpty(t *testing.T) {
	t.Parallel()
	u := newProject(t).ui()
	u.await("", "There is no run yet")
	u.await("held", "No call waits")
	if made, _ := os.ReadDir(filepath.Join(u.dir, ".gate")); len(made) > 0 {
		t.Error("looking made", made)
	}
	u.record("first", "claude", bash("ls"))
	u.await("", "1 run,")
}

func TestTheMachinesHistory(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	u := p.ui("--history", "--days", "0")
	u.await("", "Look further back")

	folder := filepath.Join(p.home, ".claude", "projects", "shop")
	if err := os.MkdirAll(folder, 0o750); err != nil {
		t.Fatal(err)
	}
	testkit.WriteFile(t, filepath.Join(folder, "s1.jsonl"), []byte(`{"type":"assistant","sessionId":"s1","uuid":"u1","cwd":"/repo",`+
		`"timestamp":"2026-10-01T09:00:00Z","message":{"role":"assistant","content":[`+
		`{"type":"tool_use","id":"t1","name":"Bash","input":{"command":"git push --force origin main"}}]}}`+"\n"))
	testkit.WriteFile(t, filepath.Join(folder, "torn.jsonl"), []byte(bash("ls")+"\n{\"tool\":\n"+bash("pwd")+"\n"))
	u.await("?q=force", "1 refused")
	u.await("", "torn.jsonl")
	u.expect("by agent and folder", u.get("?agent=claude&q=repo"), http.StatusOK, "1 of 2 runs", "claude · in repo")
	u.expect("beside a damaged file", u.get("runs/s1"), http.StatusOK, "Do not merge yet", "no verified chain")
	u.expect("no held calls", u.get("held"), http.StatusNotFound)
	u.expect("no kill switch", u.post("agents/stop", nil), http.StatusMethodNotAllowed)
}

func TestBadOptions(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	for _, c := range []struct {
		args string
		exit int
		want string
	}{
		{"--listen 0.0.0.0:0", 1, "not an address on this machine alone"},
		{"--events -", 2, "a file or a folder"},
		{"--history --events runs", 2, "--history takes --root"},
		{"--days 3", 2, "need --history"},
		{"--history --root nowhere", 3, "no folder that can be read"},
		{"--rules nowhere.yaml", 3, "nowhere.yaml"},
	} {
		if out := p.gate(c.exit, "", strings.Fields("ui "+c.args)...); !strings.Contains(out, c.want) {
			t.Errorf("%s: %s", c.args, out)
		}
	}
}

func TestStoppingReachesAnEnforcingHook(t *testing.T) {
	t.Parallel()
	u := newProject(t).ui()
	hook := func() string {
		message := `{"hook_event_name":"PreToolUse","session_id":"s1","tool_use_id":"t1","tool_name":"Bash",` +
			`"tool_input":{"command":"ls"},"cwd":` + event.Quote(u.dir) + `}`
		return u.gate(0, message, "hook", "--agent", "claude", "--mode", "enforce")
	}
	u.expect("stop", u.post("agents/stop", url.Values{"reason": {"a\nbad day"}}), http.StatusSeeOther)
	if out := hook(); !strings.Contains(out, `"deny"`) || !strings.Contains(out, "a bad day") {
		t.Error("while stopped:", out)
	}
	u.expect("resume", u.post("agents/resume", nil), http.StatusSeeOther)
	if out := hook(); strings.Contains(out, `"deny"`) {
		t.Error("once resumed:", out)
	}
}
