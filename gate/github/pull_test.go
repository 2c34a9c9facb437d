package github_test

import (
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/agentgate/agentgate/attestation"
)

const (
	groupSHA = "9409000000000000000000000000000000000000"
	workflow = ".github/workflows/gate.yml"

	strictRules = `version: 1
tools:
  read: {reversibility: two_way, risk: low}
  deploy: {reversibility: one_way_recoverable}
  close: {reversibility: one_way_terminal, approvals: {required: 2}}
  pay:
    reversibility: one_way_recoverable
    risk: low
    deny: [{when: {field: amount, op: ">", value: 100}}]
`
	harmless  = `{"tool":"read","params":{}}` + "\n"
	overspend = `{"tool":"pay","external_id":"p1","params":{"amount":500}}` + "\n"
)

var looseRules = strings.Replace(strictRules, "value: 100", "value: 1000", 1)

// newPull starts from a base that has the workflow, the rules and these files.
// Change the workspace, and then call open.
func newPull(t *testing.T, files ...string) *runner {
	r := newRunner(t)
	r.workspace = t.TempDir()
	r.save(append([]string{workflow, "on: pull_request", "gate.yaml", strictRules, "README.md", "A shop"}, files...)...)
	r.commit(baseSHA)
	r.env["GITHUB_WORKSPACE"], r.env["GITHUB_WORKFLOW_REF"] = r.workspace, "acme/shop/"+workflow+"@refs/pull/7/merge"
	return r
}

func (r *runner) commit(sha string) {
	files := map[string]string{}
	err := fs.WalkDir(os.DirFS(r.workspace), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			files[name] = r.read(r.workspace, name)
		} else if err == nil && !entry.IsDir() {
			files[name] = "a link"
		}
		return err
	})
	r.github.commits[sha] = files
	if err != nil {
		r.Fatal(err)
	}
}

func (r *runner) remove(name string) {
	if err := os.RemoveAll(filepath.Join(r.workspace, name)); err != nil {
		r.Fatal(err)
	}
}

// open commits the workspace with these files as ann's pull request 7.
func (r *runner) open(files ...string) *runner {
	r.save(files...)
	r.commit(headSHA)
	r.github.commits[groupSHA] = r.github.commits[headSHA]
	r.github.files = r.github.diff(baseSHA, headSHA)
	return r.on("pull_request")
}

// renamed tells GitHub's list of files that one was moved.
func (r *runner) renamed(from, to string) {
	r.github.files = append(slices.DeleteFunc(r.github.files, func(f changedFile) bool { return f.Name == from || f.Name == to }), changedFile{Name: to, Status: "renamed", Previous: from})
}

func (r *runner) on(event string) *runner {
	payload := fmt.Sprintf(`{"pull_request":{"number":7,"user":{"login":"ann"},"base":{"sha":%q,"ref":"main"},"head":{"sha":%q}}}`, baseSHA, headSHA)
	if event == "merge_group" {
		payload = fmt.Sprintf(`{"merge_group":{"base_sha":%q,"head_sha":%q,"head_ref":"refs/heads/gh-readonly-queue/main/pr-7-%s"}}`, baseSHA, groupSHA, baseSHA)
	}
	r.env["GITHUB_EVENT_NAME"], r.env["GITHUB_EVENT_PATH"] = event, filepath.Join(r.commands, "event.json")
	r.write(r.env["GITHUB_EVENT_PATH"], payload)
	return r
}

func TestAPullRequestThatLoosensItsRulesStillFails(t *testing.T) {
	r := newPull(t).open("gate.yaml", looseRules, ".gate/runs/a.jsonl", overspend+harmless)
	for _, event := range []string{"pull_request", "pull_request_target", "pull_request_review", "merge_group"} {
		r.contains(r.on(event).run(4), "::error file=.gate/runs/a.jsonl,line=1,")
		r.contains(r.summary(), "those of the base commit ba5e000", "| <code>pay</code> | refused | pass | 1 |", "| ⚠️ widens | <code>gate.yaml")
		r.contains(r.summary(), "to reproduce these, run the gate with the rules of commit ba5e000")
	}
	r.on("pull_request").with("rules-from", "head").run(0)
	r.contains(r.summary(), "the pull request's own", "| ⚠️ widens |")
	r.lacks(r.summary(), "to reproduce these")
	r.on("push").with("rules-from", "").run(0)
}

func TestAPullRequestShowsWhatItsLockAccepts(t *testing.T) {
	const pinned = `{"gate_lock": 1, "servers": {"crm": {"level": "restricted", "command": ["crm"],
		"tools": {"get_order": {"description": "Gets an order."}}}}}`
	accepted := strings.NewReplacer("restricted", "trusted", "Gets", "Mails").Replace(pinned)
	r := newPull(t, "gate.lock", pinned).open("gate.lock", accepted, ".gate/runs/a.jsonl", harmless)
	r.run(0)
	r.contains(r.summary(), "| ⚠️ widens | <code>gate.lock", "from restricted to trusted", "changes its description")
}

func TestNoSpellingOfAPathReachesThePullRequestsCopy(t *testing.T) {
	r := newPull(t, "rules/v1..2 #a.yaml", strictRules)
	outside := filepath.Join(t.TempDir(), "gate.yaml")
	r.remove("rules")
	r.save("loose/v1..2 #a.yaml", looseRules, "gate.yaml", looseRules, "sub/a.jsonl", overspend)
	for link, target := range map[string]string{filepath.Join(r.workspace, "rules"): "loose", outside: filepath.Join(r.workspace, "gate.yaml")} {
		if err := os.Symlink(target, link); err != nil {
			t.Skip(err)
		}
	}
	r.open().with("events", "sub")
	for rules, code := range map[string]int{
		"./gate.yaml": 4, "sub/../gate.yaml": 4, filepath.Join(r.workspace, "gate.yaml"): 4, "../" + filepath.Base(r.workspace) + "/gate.yaml": 4,
		"rules/v1..2 #a.yaml": 4, "loose/v1..2 #a.yaml": 3, outside: 3,
	} {
		r.with("rules", rules).run(code)
	}
	r.workspace = filepath.Join(r.workspace, "sub") // as in a "run:" step with a working-directory
	r.with("rules", "../gate.yaml", "events", "a.jsonl").run(4)
}

func TestWhatTheRulesExtendAndWaiveComesFromTheBaseToo(t *testing.T) {
	const extends = "version: 1\nextends: ../common/pay.yaml\n"
	large := strictRules + "# " + strings.Repeat("x", 1<<20)
	r := newPull(t, "team/gate.yaml", extends, "common/pay.yaml", large).with("rules", "team/gate.yaml")
	r.open("common/pay.yaml", looseRules, ".gate/runs/a.jsonl", overspend).run(4)
	r.open("common/pay.yaml", large, "team/gate.yaml", extends+"waivers: [{owner: ann, reason: mine, expires: 2999-01-01, scope: {rule: pay/deny/1, tool: pay}}]\n").run(4)
	r.contains(r.summary(), "| ⚠️ widens | <code>team/gate.yaml", "| refused | pass")
}

func TestAFolderOfRulesIsListedAtTheBase(t *testing.T) {
	const guard = "name: no-wipe\nrules:\n  - action: shell_command\n    deny: [{pattern: wipe}]\n    severity: high\n"
	r := newPull(t, "policies/a.yaml", strings.ReplaceAll(guard, "wipe", "other"), "policies/b.yaml", guard).with("rules", "policies")
	r.remove("policies/b.yaml")
	r.open(".gate/runs/a.jsonl", `{"tool":"shell_command","params":{"command":"wipe disk"}}`).run(4)
	r.contains(r.summary(), "| refused | pass |", "| ⚠️ widens | <code>policies/b.yaml")
}

func TestAddingOrDeletingTheDefaultRulesChangesNothingYet(t *testing.T) {
	r := newPull(t)
	r.remove("gate.yaml")
	r.open(".gate/runs/a.jsonl", overspend+harmless).run(4)
	r.contains(r.summary(), "pay/deny/1")

	r.commit(baseSHA)
	r.open("gate.json", `{"version":1,"tools":{"Bash":{"reversibility":"two_way","risk":"low"}}}`,
		".gate/runs/a.jsonl", `{"tool":"Bash","params":{"command":"git push --force origin main"}}`).run(4)
	r.contains(r.summary(), "pack:coding-agent")
}

func TestAPullRequestCannotTrustItsOwnKey(t *testing.T) {
	trusted := must(os.ReadFile(demo("ci.pub")))
	r := newPull(t, "ci.pub", string(trusted))
	private, public, err := attestation.GenerateKey(attestation.Ed25519, nil)
	if err != nil {
		t.Fatal(err)
	}
	r.save(".gate/runs/a.jsonl", harmless)
	r.with("signing-key", string(private)).run(0)
	r.open("ci.pub", string(public)).with("signing-key", "", "attestation", "agentgate.sigstore.json", "public-key", filepath.Join(r.workspace, "ci.pub")).run(6)
	r.contains(r.summary(), "no signature matches a trusted key", "| ⚠️ widens | <code>ci.pub")
	r.with("rules-from", "head").run(0)
}

func TestABundlesKeysComeFromTheBaseToo(t *testing.T) {
	key := string(must(os.ReadFile(demo("ci.pub"))))
	r := newPull(t).open(".gate/runs/a.jsonl", harmless, "evidence.zip", "", "log.pub", key, "witness.pub", key)
	r.with("bundle", "evidence.zip", "log-key", "log.pub", "witness", "auditor=witness.pub").run(3)
	r.contains(r.summary(), "commit ba5e000 does not have it", "| ⚠️ widens | <code>log.pub", "| ⚠️ widens | <code>witness.pub")
}

func TestOnlyThePullRequestThatAddsTheWorkflowBringsItsRules(t *testing.T) {
	r := newPull(t)
	delete(r.github.commits[baseSHA], workflow)
	r.open("gate.yaml", looseRules, ".gate/runs/a.jsonl", overspend).run(0)
	r.contains(r.summary(), "adds the workflow .github/workflows/gate.yml, so it brings its own rules and keys")
	r.on("pull_request_target").run(4)

	r.on("pull_request").env["GITHUB_WORKFLOW_REF"] = "acme/required/" + workflow + "@refs/heads/main"
	r.run(4)

	r.env["GITHUB_WORKFLOW_REF"] = "acme/shop/" + workflow + "@refs/pull/7/merge"
	r.renamed(".github/workflows/old.yml", workflow)
	r.run(4)

	// The workflow reached the target branch after the base commit.
	r.github.files = slices.DeleteFunc(r.github.files, func(f changedFile) bool { return f.Name == workflow })
	r.run(4)
}

func TestAnAPIFailureNeverFallsBack(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("another host was asked") }))
	defer elsewhere.Close()
	tomorrow := strconv.FormatInt(time.Now().Add(24*time.Hour).Unix(), 10)
	for name, spoil := range map[string]func(*runner){
		"down":           func(r *runner) { r.github.api.Close() },
		"server error":   func(r *runner) { r.github.fail("contents/gate.yaml", always, http.StatusInternalServerError) },
		"second default": func(r *runner) { r.github.fail("contents/gate.json", always, http.StatusBadGateway) },
		"echoed token": func(r *runner) {
			r.github.fail("GET", always, http.StatusUnauthorized).body = "Bad credentials: " + apiToken
		},
		"no access":      func(r *runner) { r.github.fail("contents", always, http.StatusNotFound) },
		"unknown commit": func(r *runner) { delete(r.github.commits, baseSHA) },
		"not a file":     func(r *runner) { r.github.fail("contents/gate.yaml", always, http.StatusOK) },
		"redirected": func(r *runner) {
			r.github.fail("contents", always, http.StatusFound, "Location", elsewhere.URL+"/?sig="+apiToken)
		},
		"always limited": func(r *runner) { r.github.fail("contents", always, http.StatusTooManyRequests) },
		"long limit": func(r *runner) {
			r.github.fail("contents", always, http.StatusForbidden, "X-RateLimit-Remaining", "0", "X-RateLimit-Reset", tomorrow)
		},
		"no event": func(r *runner) { r.write(r.env["GITHUB_EVENT_PATH"], "{}") },
		"no file list": func(r *runner) {
			r.with("changed-only", "true", "if-no-events", "pass").github.fail("files", always, http.StatusForbidden)
		},
		"no widenings": func(r *runner) { r.with("fail-on-widen", "true").github.fail("files", always, http.StatusForbidden) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newPull(t).open("gate.yaml", looseRules, ".gate/runs/a.jsonl", harmless)
			spoil(r)
			r.contains(r.run(3), "could not be checked against its base")
		})
	}
}

func TestLimitsAreWaitedOut(t *testing.T) {
	r := newPull(t).open(".gate/runs/a.jsonl", harmless)
	r.github.fail("contents/gate.yaml", 1, http.StatusTooManyRequests, "Retry-After", "1")
	r.github.fail("contents/gate.json", 1, http.StatusForbidden, "X-RateLimit-Remaining", "0", "X-RateLimit-Reset", "1")
	r.github.fail("files", 2, http.StatusServiceUnavailable)
	r.github.fail("POST", 1, http.StatusForbidden).body = "You have exceeded a secondary rate limit."
	start := time.Now()
	r.lacks(r.run(0), "::warning")
	if waited := time.Since(start); waited < time.Second || len(r.github.comments) != 1 || r.github.count("contents/gate.yaml") != 2 {
		t.Errorf("after %v there are %d comments: %v", waited, len(r.github.comments), r.github.requests)
	}
}

func TestWidenings(t *testing.T) {
	r := newPull(t, ".claude/settings.json", `{"permissions":{"deny":["Read(.env)"]}}`, ".mcp.json", `{"mcpServers":{"docs":{"command":"docs"}}}`)
	r.remove(".claude")
	r.open(".gate/runs/a.jsonl", harmless, "web/.cursor/mcp.json", `{"mcpServers":{"<b>@db":{"url":"x"}}}`, ".mcp.json", `{}`, workflow, "on: [pull_request]")
	r.save(".claude/settings.local.json", `{"permissions":{"allow":["left by an earlier step"]}}`)
	r.run(0)
	r.contains(r.summary(), "removes Read(.env)", "web/.cursor/mcp.json:1", "is a new server", "| narrows | <code>.mcp.json", "| changes | <code>"+workflow)
	r.lacks(r.summary(), "earlier step", "<b>", "@db")
	if got := r.outputs()["widenings"]; got != "2" {
		t.Errorf("%s widenings", got)
	}
	r.contains(r.with("fail-on-widen", "true").run(4), "::error file=web/.cursor/mcp.json,line=1,")

	// With pull_request_target the checkout is the base's.
	r.remove("web")
	r.on("pull_request_target").run(4)
	r.contains(r.summary(), "is a new server")

	tighter := newPull(t).with("fail-on-widen", "true")
	tighter.open("gate.yaml", "# tighter\n"+strictRules+"max-pending: 0\n", ".gate/runs/a.jsonl", harmless).run(0)
	tighter.contains(tighter.summary(), "No verdict of this run would flip")
	tighter.open("gate.yaml", "version: 1\ntols: {}\n").run(4)
	tighter.contains(tighter.summary(), "would not load once merged")
}

func TestAWideningBehindALink(t *testing.T) {
	r := newPull(t, "agents/settings.json", `{"permissions":{"allow":["Read"]}}`).with("fail-on-widen", "true")
	if err := os.Symlink("agents", filepath.Join(r.workspace, ".claude")); err != nil {
		t.Skip(err)
	}
	r.commit(baseSHA)
	r.open(".gate/runs/a.jsonl", harmless).run(0)
	r.contains(r.open("agents/settings.json", `{"permissions":{"allow":["Read","Bash"]}}`).run(4), "permissions.allow adds Bash")
	if got := r.outputs()["widenings"]; got != "1" {
		t.Errorf("%s widenings", got)
	}
}

func TestChangedOnly(t *testing.T) {
	r := newPull(t, ".gate/runs/bad.jsonl", overspend, ".gate/runs/good.jsonl", harmless).with("changed-only", "true", "if-no-events", "fail")
	for i := range 150 {
		r.save(fmt.Sprintf(".a/%d", i), "")
	}
	r.contains(r.open().run(3), ".gate/runs/good.jsonl: not changed by this pull request")

	// Neither moving an earlier ledger nor linking to one makes it this change's.
	r.remove(".gate/runs/good.jsonl")
	r.save(".gate/runs/moved.jsonl", harmless)
	if err := os.Symlink("moved.jsonl", filepath.Join(r.workspace, ".gate/runs/link.jsonl")); err != nil {
		t.Skip(err)
	}
	r.open().renamed(".gate/runs/good.jsonl", ".gate/runs/moved.jsonl")
	r.run(3)
	r.save(".gate/runs/moved.jsonl", harmless+overspend)
	r.run(4)

	r.remove(".gate/runs/link.jsonl")
	r.open(".gate/runs/moved.jsonl", harmless)
	for _, event := range []string{"pull_request", "merge_group"} {
		r.on(event).run(0)
		if r.outputs()["total"] != "1" {
			t.Errorf("%s: %v", event, r.outputs())
		}
	}
	r.on("push").run(4)

	// A ledger cannot hide behind the end of GitHub's list.
	r.open(".gate/runs/new.jsonl", overspend).github.files = slices.Repeat([]changedFile{{Name: "padding", Status: "added"}}, 3001)
	r.run(4)
	r.lacks(r.summary(), "bad.jsonl:1")
}

func TestACheckoutOfTheBaseDoesNotPassForThePullRequest(t *testing.T) {
	const old, added = ".gate/runs/old.jsonl", ".gate/runs/new.jsonl"
	for _, changedOnly := range []string{"true", "false"} {
		r := newPull(t, old, harmless).with("changed-only", changedOnly, "if-no-events", "pass")
		r.open(added, overspend).on("pull_request_target").run(4)
		r.remove(added)
		for _, events := range []string{"", ".gate/", "./.gate/*/*.jsonl", "**/runs"} {
			r.contains(r.with("events", events).run(3), "::error file="+added+",", "the checkout lacks the pull request's version of 1 file")
		}
		r.with("events", old).run(0)

		r.open(old, harmless+overspend).on("pull_request_target").run(4)
		r.save(old, harmless)
		r.run(3)
		r.github.commits[headSHA][old] = harmless // as when only the mode changes
		r.run(0)
	}
}

func TestChangedOnlyFindsTheEventsWhereverTheyAreCheckedOut(t *testing.T) {
	const added = ".gate/runs/new.jsonl"
	r := newPull(t, ".gate/runs/old.jsonl", overspend).with("changed-only", "true", "if-no-events", "pass").open(added, overspend)
	r.remove(".gate")
	r.run(3) // a sparse checkout

	r.save("pr/.git/HEAD", headSHA, "pr/"+added, overspend, "pr/.gate/runs/old.jsonl", overspend)
	r.on("pull_request_target").with("events", "pr/.gate/runs").run(4)
	if r.outputs()["total"] != "1" {
		t.Errorf("outputs: %v", r.outputs())
	}

	r.save("records/.git", "gitdir: ../.git/modules/records", "records/a.jsonl", overspend)
	r.github.files = []changedFile{{Name: "records", Status: "modified"}}
	r.on("pull_request").with("events", "records").run(4)
}

func TestADeletedLedgerIsPointedOut(t *testing.T) {
	r := newPull(t, ".gate/runs/old.jsonl", overspend).with("changed-only", "true")
	r.remove(".gate/runs/old.jsonl")
	r.remove("README.md")
	r.open(".gate/runs/new.jsonl", harmless).run(0)
	r.contains(r.summary(), "deletes 1 file from the events, starting with .gate/runs/old.jsonl")
}

func TestNoEvents(t *testing.T) {
	r := newPull(t, ".gate/runs/old.jsonl", overspend, "old.att.json", "{}").open("README.md", "A person's edit").with("changed-only", "true")
	r.run(0)
	r.with("if-no-events", "fail").run(3)
	r.with("if-no-events", "pass", "attestation", "old.att.json", "public-key", "ci.pub").run(0)
	r.contains(r.summary(), "## ➖ agentgate: No agent's commit, so there was nothing to check")
	r.lacks(r.summary(), "✅")

	r.open("old.att.json", `{"of":"a run that is not here"}`).run(3)
	r.with("attestation", "", "public-key", "").open(".gate/runs/new.jsonl", "").run(3)
	r.with("events", "nowhere", "rules", "missing.yaml").run(3)
}

func TestReportOnly(t *testing.T) {
	r := newPull(t).open(".gate/runs/a.jsonl", overspend).with("report-only", "true", "output", "sarif=out/gate.sarif\njunit=out/gate.xml")
	r.contains(r.run(0), "::warning file=.gate/runs/a.jsonl,line=1,")
	r.contains(r.github.comments[0].Body, "Failed at the policy stage (exit 4, but 0 because of report-only)")
	r.contains(r.read(r.workspace, "out", "gate.sarif"), `"ruleId": "pay/deny/1"`)
	if got := r.outputs(); got["exit-code"] != "4" || got["failed-stage"] != "policy" {
		t.Errorf("outputs: %v", got)
	}
}

func TestTheBinaryAsAStepOfAPullRequest(t *testing.T) {
	r := newPull(t).open("gate.yaml", looseRules, ".gate/runs/a.jsonl", overspend)
	r.write(filepath.Join(r.commands, "output"), "")
	line := "gate action"
	for name, value := range r.env {
		line = name + "=" + value + " " + line
	}
	r.lacks(r.shell(r.workspace, 4, line), apiToken)
	if r.outputs()["would-be-refused"] != "1" || len(r.github.comments) != 1 {
		t.Errorf("outputs %v, comments %v", r.outputs(), r.github.comments)
	}
}
