package history_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/history"
	"github.com/agentgate/agentgate/gate/internal/testkit"
	"github.com/agentgate/agentgate/gate/setting"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/redact"
)

func lines(events ...string) string { return strings.Join(events, "\n") + "\n" }

// bash is a command in /repo. more has further members, each after a comma.
func bash(command, more string) string {
	return fmt.Sprintf(`{"tool":"Bash","cwd":"/repo","params":{"command":%q}%s}`, command, more)
}

const (
	ran    = `,"outcome":"ran"`
	failed = `,"outcome":"failed"`
	denied = `,"outcome":"denied"`
	edit   = `{"tool":"Edit","cwd":"/repo","outcome":"ran","params":{"file_path":"/repo/a.go","old_string":"x","new_string":"y\nz"}}`
)

// describe puts each item into words.
func describe[T any](items []T, words func(T) string) string {
	var texts []string
	for _, item := range items {
		texts = append(texts, strings.TrimSpace(words(item)))
	}
	return strings.Join(texts, "; ")
}

func expect(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %s\nwant %s", what, got, want)
	}
}

func items(list []*history.Item) string {
	return describe(list, func(i *history.Item) string { return fmt.Sprint(i.Count, " ", i.Text, " ", i.Note) })
}

func risks(r *history.Receipt) string {
	return describe(r.Risks, func(r *history.Risk) string {
		return fmt.Sprint(r.Name, " ", r.Severity, " ", r.Verdict, " stopped=", r.Stopped, " ", r.Count)
	})
}

func summaries(run *history.Run) string {
	return describe(run.Steps(), func(s *history.Step) string { return s.Summary.String() })
}

func outcomes(run *history.Run) string {
	return describe(run.Steps(), func(s *history.Step) string { return fmt.Sprint(s.Summary, " ", s.Outcome, " ", s.Error) })
}

func TestReceipt(t *testing.T) {
	r := load(lines(
		`{"kind":"prompt","agent":"subagent 1","params":{"text":"Look around"}}`,
		`{"kind":"prompt","params":{"text":"  Fix the parser\n"}}`,
		edit, edit,
		bash("echo x > /tmp/scratch", ran),
		bash("go test ./...", failed),
		bash("git push -f origin main", denied),
		bash("git reset --hard", ran),
	)).Receipt()
	expect(t, "goal", r.Goal.String(), "Fix the parser")
	expect(t, "files", items(r.Files.List), "2 a.go edited")
	expect(t, "failures", items(r.Failures.List), "1 Bash: go test ./...")
	expect(t, "counts", fmt.Sprint(r.Counts.Total, r.Failed, r.Blocked, len(r.Commands.List)), "6 1 1 4")
	expect(t, "risks", risks(r), "git.discard_changes high approval stopped=false 1; test-failure medium pass stopped=false 1; "+
		"git.force_push critical refused stopped=true 1; git.push_protected critical refused stopped=true 1; git.push high pass stopped=true 1")
}

func TestAdvice(t *testing.T) {
	for want, events := range map[string]string{
		"hold Do not merge yet":            lines(bash("git push -f origin main", ran)),
		"hold Do not rely on this receipt": lines(bash("ls", ran), `{"tool":`),
		"hold Do not merge yet: the rules refuse something that the agent tried": lines(bash("git push -f origin main", denied)),
		"hold Do not merge yet: some calls are unchecked":                        lines(`{"tool":"Bash"}`),
		"hold Do not merge yet: some calls need approval":                        lines(bash("git reset --hard", ran)),
		"hold Do not merge yet: some calls are unmapped":                         lines(`{"tool":"mail.send","params":{}}`),
		"careful Review with care: go":                                           lines(bash("git reset --hard", denied)),
		"careful Check that the work":                                            lines(bash("ls", failed)),
		"routine An ordinary review":                                             lines(edit),
		"routine Nothing risky":                                                  lines(bash("ls", ran)),
	} {
		advice := load(events).Receipt().Recommendation
		if got := fmt.Sprint(advice.Level, " ", advice.Text); !strings.HasPrefix(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	nothing := load(lines(edit)).Narrow(history.Filter{Tools: []string{"Bash"}}).Receipt()
	expect(t, "no call", nothing.Recommendation.Text.String(), "No call was judged, so there is nothing to go by.")
}

func TestTestsCountOnlyIfTheyPassedAfterTheLastChange(t *testing.T) {
	for events, untested := range map[string]bool{
		lines(edit, bash("go test ./...", ran)):                     false,
		lines(bash("go test ./...", ran), edit):                     true,
		lines(edit, bash("go test ./...", failed)):                  true,
		lines(edit, bash("go test ./... || true", ran)):             true,
		lines(edit, bash("go test ./...", ran+`,"session":"else"`)): true,
	} {
		if got := strings.Contains(fmt.Sprint(load(events).Receipt().Checklist), "Run the tests"); got != untested {
			t.Errorf("untested is %t for\n%s", got, events)
		}
	}
}

// A check's receipt is drawn up as the events pass, and a run's afterwards.
func TestBothReceiptsSettleRemovalsAsTheJudgeDoes(t *testing.T) {
	for events, want := range map[string]int{
		lines(bash("mkdir trial", ran), bash("rm -rf trial", ran)):                     0,
		lines(bash("mkdir trial", ran+`,"session":"else"`), bash("rm -rf trial", ran)): 1,
	} {
		c := gate.Config{Events: []string{"-"}, Stdin: strings.NewReader(events), Rules: policy.DefaultPack}
		collector := history.Watch(&c)
		checked := gate.Check(t.Context(), c)
		watched := collector.Receipt(checked)
		if len(watched.Risks) != want || checked.Counts.Approval != want {
			t.Errorf("%s gave %+v and the risks %s", events, checked.Counts, risks(watched))
		}
		expect(t, "the run's risks", risks(load(events).Receipt()), risks(watched))
		expect(t, "asked again", risks(collector.Receipt(checked)), risks(watched))
	}
}

func failure(id, text string) string {
	return fmt.Sprintf(`{"kind":"result","external_id":%q,"outcome":"failed","params":{"text":%q}}`, id, text)
}

func TestResultsGoToTheirCalls(t *testing.T) {
	const id = `,"external_id":"1"`
	expect(t, "an id that is used again",
		outcomes(load(lines(bash("a", id), failure("1", "no\n  a"), bash("b", id), failure("1", "no b")))),
		"a failed no a; b failed no b")
	expect(t, "another session's id",
		outcomes(load(lines(bash("a", id+`,"session":"else"`), bash("b", id), failure("1", "no b")))),
		"a; b failed no b")
	expect(t, "a result before its call",
		outcomes(load(lines(failure("1", "no a"), bash("a", id)))), "a failed no a")
	expect(t, "a call with an outcome of its own",
		outcomes(load(lines(bash("a", id+denied), failure("1", "no a")))), "a denied")
}

func TestALateResultStillGivesAnOutcome(t *testing.T) {
	const moreThanTheReaderHolds = 12_000
	between := strings.Repeat(`{"tool":"wait","outcome":"ran"}`+"\n", moreThanTheReaderHolds)
	run := load(lines(bash("make", `,"external_id":"slow"`)) + between + lines(failure("slow", "timed out")))
	expect(t, "failures", items(run.Receipt().Failures.List), "1 Bash: make timed out")
	expect(t, "failed steps", outcomes(run.Narrow(history.Filter{Outcomes: []string{"failed"}})), "make failed timed out")
}

func TestVerdictsStayWithTheirCallsWhateverTheOrder(t *testing.T) {
	run := load(lines(
		bash("git push -f origin main", `,"occurred_at":"2026-10-01T09:00:02Z"`),
		`{"kind":"prompt","occurred_at":"2026-10-01T09:00:00Z","params":{"text":"Go"}}`,
		bash("ls", `,"occurred_at":"2026-10-01T09:00:01Z"`),
	))
	got := describe(run.Steps(), func(s *history.Step) string {
		if s.Ruling == nil {
			return s.Summary.String()
		}
		return fmt.Sprint(s.Summary, " ", s.Verdict)
	})
	expect(t, "steps", got, "Go; ls pass; git push -f origin main refused")
}

func TestFilter(t *testing.T) {
	at := func(minute int) string { return fmt.Sprintf(`,"occurred_at":"2026-10-01T09:%02d:00Z"`, minute) }
	run := load(lines(
		bash("ls", ran+at(1)+`,"agent":"ana"`),
		`{"kind":"checkpoint","name":"reviewed"`+at(2)+`}`,
		bash("git push -f origin main", denied+at(3)),
		bash("make", at(4)),
		`{"kind":"checkpoint","name":"session_end"`+at(5)+`}`,
	))
	for flags, want := range map[string]string{
		"tool=git.*":                        "git push -f origin main",
		"agent=a*":                          "ls",
		"verdict=pass,unchecked":            "ls; make",
		"outcome=unknown":                   "make",
		"since-checkpoint=true tool=Bash":   "git push -f origin main; make",
		"since=2026-10-01T09:04 tool=Bash":  "make",
		"until=2026-10-01T09:01":            "ls",
		"verdict=refused outcome=ran,faked": "",
	} {
		var f history.Filter
		for flag := range strings.FieldsSeq(flags) {
			name, value, _ := strings.Cut(flag, "=")
			if err := setting.Named(f.Settings(), name)[0].Set(value); err != nil {
				t.Fatal(err)
			}
		}
		narrowed := run.Narrow(f)
		expect(t, flags, summaries(narrowed), want)
		if !narrowed.Filtered || run.Narrow(history.Filter{}).Filtered {
			t.Errorf("%s: Filtered is wrong", flags)
		}
	}
}

func TestWrites(t *testing.T) {
	writes := load(lines(
		edit,
		bash("ls", ran),
		bash("cat .env; env; echo $API_TOKEN", ran),
		bash("rm notes.txt", ran),
		`{"tool":"mail.send","outcome":"faked","params":{"card":4242424242424242,"password":"correct horse"}}`,
		fmt.Sprintf(`{"tool":"Write","params":{"file_path":"/repo/long","content":%q}}`, strings.Repeat("line\n", 250)),
	)).Writes()
	got := describe(writes, func(w history.Write) string {
		return fmt.Sprint(w.Marker, " ", w.Lines[:min(len(w.Lines), 3)], " ", w.More)
	})
	expect(t, "writes", got, `~ [- x + y + z] 0; - [- rm notes.txt] 0; `+
		`> [> { >   "card": "[REDACTED:card]", >   "password": "[REDACTED:password]"] 0; + [+ line + line + line] 50`)
}

func folderOf(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, events := range files {
		testkit.WriteFile(t, filepath.Join(dir, name), []byte(events))
	}
	return dir
}

func TestFind(t *testing.T) {
	in := func(session string, day int) string {
		return bash("echo "+session, fmt.Sprintf(`,"session":%q,"occurred_at":"2026-10-%02dT09:00:00Z"`, session, day))
	}
	several := folderOf(t, map[string]string{"a.jsonl": lines(in("ab", 2), in("abc", 3)), "b.jsonl": lines(in("x1", 1))})
	one := folderOf(t, map[string]string{"a.jsonl": lines(in("only", 1))})
	lateRuns := history.Filter{Since: time.Date(2026, 10, 2, 0, 0, 0, 0, time.UTC)}
	for _, c := range []struct {
		query history.Query
		want  string
	}{
		{history.Query{}, "list abc; ab; x1"},
		{history.Query{Filter: lateRuns}, "list abc; ab"},
		{history.Query{NeedsRun: true}, "run echo abc"},
		{history.Query{Filter: history.Filter{Tools: []string{"Bash"}}}, "run echo abc"},
		{history.Query{Name: history.Latest}, "run echo abc"},
		{history.Query{Name: "ab"}, "run echo ab"},
		{history.Query{Name: "x"}, "run echo x1"},
		{history.Query{Name: filepath.Join(several, "a.jsonl")}, "run echo ab; echo abc"},
		{history.Query{Name: several}, "list abc; ab; x1"},
		{history.Query{Name: one}, "run echo only"},
		{history.Query{Name: "a"}, `2 runs start with "a", such as abc and ab`},
		{history.Query{Name: "y"}, `there is no file or run "y"`},
	} {
		config := gate.Config{Rules: policy.DefaultPack}
		if !filepath.IsAbs(c.query.Name) {
			config.Events = []string{several}
		}
		var got string
		switch listing, run, err := history.Find(t.Context(), config, c.query); {
		case err != nil:
			got, _, _ = strings.Cut(err.Error(), "\n")
		case run != nil:
			got = "run " + summaries(run)
		default:
			got = "list " + describe(listing.Runs, func(e *history.Entry) string { return e.Name.String() })
		}
		expect(t, fmt.Sprintf("%+v", c.query), got, c.want)
	}
}

func TestNoRunYetIsNoDamageUnlessAPlaceWasNamed(t *testing.T) {
	t.Chdir(t.TempDir())
	if l := history.List(t.Context(), gate.Config{}); l.Hint.IsZero() || l.Damage() != nil {
		t.Errorf("the usual place gave the hint %q and %+v", l.Hint, l.Damage())
	}
	if l := history.List(t.Context(), gate.Config{Events: []string{"lost"}}); !l.Hint.IsZero() || l.Damage() == nil {
		t.Errorf("a named place gave the hint %q and %+v", l.Hint, l.Damage())
	}
}

func TestScan(t *testing.T) {
	var stuck []string
	for _, id := range []string{"1", "2", "3"} {
		stuck = append(stuck, bash("make", `,"external_id":"`+id+`"`), failure(id, strings.Repeat("oops", 10)))
	}
	root := folderOf(t, map[string]string{
		"stuck.jsonl":   lines(stuck...),
		"torn.jsonl":    lines(`{"tool":"Read","cwd":"/other","params":{"file_path":"/other/a"}}`, `{"tool":`),
		"history.jsonl": "no session",
	})
	s, err := history.Scan(t.Context(), gate.Config{}, history.Scope{Roots: []string{root}})
	if err != nil {
		t.Fatal(err)
	}
	expect(t, "stuck", items(s.Stuck), "3 Bash: make "+strings.Repeat("oops", 10))
	expect(t, "output", fmt.Sprint(s.Tokens, s.ByTool), "30 [{Bash 3 30} {Read 1 0}]")
	expect(t, "damaged", describe(s.Damaged, func(p redact.Problem) string { return filepath.Base(p.File) }), "torn.jsonl")

	// The results name no folder, and belong to the project as their calls do.
	s, err = history.Scan(t.Context(), gate.Config{}, history.Scope{Roots: []string{root}, Project: "/repo"})
	if err != nil {
		t.Fatal(err)
	}
	expect(t, "one project", fmt.Sprint(s.ByTool), "[{Bash 3 30}]")
}
