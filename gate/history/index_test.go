package history_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/history"
	"github.com/agentgate/agentgate/gate/internal/testkit"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
)

// sourceOf writes each run into a file named after its session.
func sourceOf(t *testing.T, runs map[string][]string) (source history.Source, dir string) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("HOME", t.TempDir())
	dir = t.TempDir()
	for session, events := range runs {
		text := strings.ReplaceAll("\n"+lines(events...), "\n{", fmt.Sprintf("\n{\"session\":%q,", session))
		testkit.WriteFile(t, filepath.Join(dir, session+".jsonl"), []byte(text[1:]))
	}
	return history.Source{Config: gate.Config{Events: []string{dir}, Rules: policy.DefaultPack}}, dir
}

func on(day int, agent string) string {
	return fmt.Sprintf(`,"occurred_at":"2026-10-%02dT09:00:00Z","agent":%q`, day, agent)
}

var githubToken = "ghp_" + strings.Repeat("a1B2", 9)

var threeRuns = map[string][]string{
	"docs": {
		`{"kind":"prompt","params":{"text":"Tidy the README with ` + githubToken + `"}}`, `{"kind":"prompt","params":{"text":"Now the Überblick"}}`,
		edit, bash("echo "+githubToken, on(1, "codex")),
	},
	"push": {bash("git push --force origin main", on(2, "claude")), bash("ls", on(2, "claude"))},
	"deps": {bash("npm install left-pad", on(3, "claude")), `{"tool":"mcp__crm__get_order","params":{"order":"A-17"}}`},
}

func runNames(runs []*history.IndexedRun) string {
	return describe(runs, func(r *history.IndexedRun) string { return r.Name.String() })
}

func TestSearch(t *testing.T) {
	source, _ := sourceOf(t, threeRuns)
	index := source.Index(t.Context())
	second := time.Date(2026, 10, 2, 0, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		search history.Search
		want   string
	}{
		{history.Search{}, "deps; push; docs"},
		{history.Search{Words: "überblick"}, "docs"},
		{history.Search{Words: "readme A.GO"}, "docs"},
		{history.Search{Words: "--force"}, "push"},
		{history.Search{Words: `"origin main" git`}, "push"},
		{history.Search{Words: `"main origin"`}, ""},
		{history.Search{Words: "a-17"}, "deps"},
		{history.Search{Words: "readme --force"}, ""},
		{history.Search{Words: githubToken[:12]}, ""},
		{history.Search{MinRisk: event.Critical}, "push"},
		{history.Search{Filter: history.Filter{Verdicts: []string{"refused"}, Agents: []string{"claude"}}}, "push"},
		{history.Search{Filter: history.Filter{Since: second}, OnlyClean: true}, "deps"},
		{history.Search{Filter: history.Filter{Until: second}}, "docs"},
	} {
		expect(t, fmt.Sprintf("%+v", c.search), runNames(index.Search(c.search)), c.want)
	}
	expect(t, "excerpt", index.Find("push").Excerpt(history.Search{Words: "ORIGIN"}).Text.String(), "git push --force origin main")
	expect(t, "agents", fmt.Sprint(index.Agents()), "[claude codex]")
	if index.Find("d") != nil || index.Find("de") != index.Find(history.Latest) || index.Find(history.RunID("docs")) != index.Runs[2] {
		t.Error("a run is not found by its id, by a start that only it has, or as the latest")
	}
}

func TestAnExcerptShowsTheEndOfALongCommand(t *testing.T) {
	source, _ := sourceOf(t, map[string][]string{"long": {bash("echo "+strings.Repeat("é ", 500)+"needle", ran)}})
	if got := source.Index(t.Context()).Runs[0].Excerpt(history.Search{Words: "needle"}).Text.String(); !strings.HasSuffix(got, "é needle") {
		t.Error(got)
	}
}

// loadIndexed also says how many files were read for the run.
func loadIndexed(t *testing.T, index *history.Index, name string) (*history.Run, int) {
	t.Helper()
	run, err := index.Load(t.Context(), index.Find(name))
	if err != nil {
		t.Fatal(err)
	}
	return run, len(run.Checked().Inputs)
}

func TestAnIndexGivesTheReceiptsOfShow(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	for _, folder := range []string{"traces/claude-code", "traces/codex-rollout.jsonl", "traces/agenttrace", "demo/failing.jsonl"} {
		c := gate.Config{Events: []string{testkit.Root("testdata", folder)}, Rules: policy.DefaultPack}
		index := history.Source{Config: c}.Index(t.Context())
		if len(index.Runs) == 0 {
			t.Fatal("no runs in", folder)
		}
		for _, indexed := range index.Runs {
			shown, err := history.Load(t.Context(), c, indexed.Name.String())
			if err != nil {
				t.Fatal(err)
			}
			want := shown.Receipt()
			run, _ := loadIndexed(t, index, indexed.ID)
			if got := run.Receipt(); !reflect.DeepEqual(got, want) {
				t.Errorf("%s:\n got %+v\nwant %+v", indexed.Name, got, want)
			}
			var gravest event.Severity
			for _, risk := range want.Risks {
				if risk.Severity.Rank() > gravest.Rank() {
					gravest = risk.Severity
				}
			}
			expect(t, "risk of "+indexed.Name.String(), string(indexed.Risk), string(gravest))
		}
	}
}

func TestOtherRunsAreReadOnlyIfTheyMatter(t *testing.T) {
	pay := func(day int) string { return `{"tool":"pay","params":{}` + on(day, "clerk") + `}` }
	source, dir := sourceOf(t, map[string][]string{"first": {pay(1)}, "second": {pay(1)}, "later": {pay(9)}})
	source.Config.Rules = testkit.WriteFile(t, filepath.Join(t.TempDir(), "gate.yaml"), []byte(
		"version: 1\ntools: {pay: {reversibility: two_way, risk: low}}\ncaps: [{class: write, calls: 1, per: day}]\n"))
	index := source.Index(t.Context())
	account := func(name string) string {
		run, files := loadIndexed(t, index, name)
		return fmt.Sprint(files, " files, ", len(run.Findings()), " findings, damaged ", run.Damage() != nil)
	}
	expect(t, "under the cap", account("later"), "1 files, 0 findings, damaged false")
	expect(t, "over a cap across sessions", account("second"), "3 files, 1 findings, damaged false")

	testkit.WriteFile(t, filepath.Join(dir, "torn.jsonl"), []byte(pay(2)+"\n{\"tool\":\n"+pay(3)+"\n"))
	index = source.Index(t.Context())
	expect(t, "beside a damaged file", account("later"), "4 files, 0 findings, damaged true")
}

func TestASavedIndex(t *testing.T) {
	source, _ := sourceOf(t, threeRuns)
	if source.SavedIndex() != nil {
		t.Fatal("there is an index before one was saved")
	}
	index := source.Index(t.Context())
	if err := index.Save(); err != nil {
		t.Fatal(err)
	}
	saved := source.SavedIndex()
	expect(t, "saved", runNames(saved.Search(history.Search{MinRisk: event.Critical})), "push")
	if !index.Runs[0].IsSound || saved.Runs[0].IsSound {
		t.Error("only the records themselves can vouch for a run")
	}

	cache, _ := os.UserCacheDir()
	files, _ := filepath.Glob(filepath.Join(cache, "agentgate", "index", "*"))
	if text := string(testkit.ReadFile(t, files[0])); strings.Contains(text, githubToken) || !strings.Contains(text, "Tidy the README") {
		t.Error("the file must have the goals, and no secret:", text)
	}
	testkit.WriteFile(t, files[0], []byte(`{"Runs":[{"ID":`))
	if source.SavedIndex() != nil {
		t.Error("a torn index was used")
	}
}

func TestTheStampChangesWithTheRules(t *testing.T) {
	source, _ := sourceOf(t, threeRuns)
	source.Config.Rules = testkit.WriteFile(t, filepath.Join(t.TempDir(), "gate.yaml"), []byte("version: 1\nextends: [pack:coding-agent]\n"))
	before := source.Stamp()
	testkit.WriteFile(t, source.Config.Rules, []byte("version: 1\ntools: {Bash: {reversibility: two_way, risk: low}}\n"))
	if source.Stamp() == before {
		t.Error("the stamp stayed")
	}
}

func TestDamageIsPlacedOnItsRuns(t *testing.T) {
	source, dir := sourceOf(t, map[string][]string{"whole": {bash("ls", on(1, "codex"))}, "torn": {bash("ls", on(2, "codex")), `{"tool":`, edit}})
	states := func(s history.Source) string {
		return describe(s.Index(t.Context()).Runs, func(r *history.IndexedRun) string {
			return fmt.Sprintf("%s damaged=%t sound=%t", r.Name, r.IsDamaged, r.IsSound)
		})
	}
	machine := history.Source{Machine: &history.Scope{Roots: []string{dir}}}
	expect(t, "a project", states(source), "torn damaged=true sound=false; whole damaged=false sound=false")
	expect(t, "a machine", states(machine), "torn damaged=true sound=false; whole damaged=false sound=true")
	testkit.WriteFile(t, filepath.Join(dir, "nobodys.jsonl"), []byte("{\"tool\":\n"))
	expect(t, "a file without a run", states(machine), "torn damaged=true sound=false; whole damaged=false sound=false")
}

func FuzzSavedIndex(f *testing.F) {
	f.Add(`{"Runs":[{"ID":"a","Goal":"` + githubToken + `","Risk":"grave"}]}`)
	f.Add(`{"Runs":[null]}`)
	f.Fuzz(func(t *testing.T, content string) {
		source, _ := sourceOf(t, nil)
		if err := source.Index(t.Context()).Save(); err != nil {
			t.Fatal(err)
		}
		cache, _ := os.UserCacheDir()
		files, _ := filepath.Glob(filepath.Join(cache, "agentgate", "index", "*"))
		testkit.WriteFile(t, files[0], []byte(content))
		index := source.SavedIndex()
		if index == nil {
			return
		}
		for _, run := range index.Search(history.Search{}) {
			if run.IsSound || run.Goal.String() == githubToken {
				t.Errorf("%q was trusted", content)
			}
		}
	})
}
