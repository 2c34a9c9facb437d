package report_test

import (
	"fmt"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/agentgate/agentgate/gate/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// A shell runs commands as a reader pastes them, in a folder of its own.
type shell struct {
	t   *testing.T
	dir string
}

func (s shell) run(command string) (out string, exitCode int) {
	s.t.Helper()
	cmd := exec.CommandContext(s.t.Context(), testkit.Need(s.t, "bash"))
	cmd.Stdin = strings.NewReader(command + "\n")
	cmd.Dir = s.dir
	cmd.Env = append(os.Environ(), "PATH="+filepath.Dir(testkit.Binary(s.t))+string(os.PathListSeparator)+os.Getenv("PATH"))
	data, _ := cmd.Output()
	return string(data), cmd.ProcessState.ExitCode()
}

func (s shell) write(name, text string) {
	name = filepath.Join(s.dir, name)
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		s.t.Fatal(err)
	}
	testkit.WriteFile(s.t, name, []byte(text))
}

var (
	markupTag = regexp.MustCompile(`</?[a-z][^>]*>|<!--.*?-->`)
	offered   = regexp.MustCompile(`(?m)\bgate (check|show|verify) .*$`)
)

// commandsIn returns those of a report, as its reader sees them.
func commandsIn(format, report string) []string {
	if format == "html" || format == "markdown" {
		report = html.UnescapeString(markupTag.ReplaceAllString(strings.ReplaceAll(report, "</li>", "\n"), ""))
	}
	return offered.FindAllString(report, -1)
}

func TestReproduceGivesTheSameResultAsPasted(t *testing.T) {
	s := shell{t: t, dir: t.TempDir()}
	if err := os.CopyFS(s.dir, os.DirFS(testkit.Root("testdata", "demo"))); err != nil {
		t.Fatal(err)
	}
	for i := range 200 {
		name := fmt.Sprintf("it's a <run> & $more@x/session_%03d.jsonl", i)
		s.write(name, bash(fmt.Sprint("git push -f origin main # ", i), "ran"))
	}
	for _, command := range []string{
		`gate check it*/*.jsonl --rules pack:coding-agent --max-refused 199`,
		`gate check failing.jsonl --permissions ,`,
		`gate check failing.jsonl --attestation run.att.json --public-key "$(cat ci.pub)"`,
		`gate verify failing.jsonl --attestation run.att.json --public-key ci.pub`,
	} {
		want, wantCode := s.run(command)
		for _, format := range []string{"text", "markdown", "html"} {
			report, _ := s.run(command + " --format " + format)
			commands := commandsIn(format, report)
			if len(commands) != 1 {
				t.Fatalf("%s offers %q as %s", command, commands, format)
			}
			if got, code := s.run(commands[0]); got != want || code != wantCode || code == 0 {
				t.Errorf("%.300s, from %s, exits %d and not %d:\n%.2000s", commands[0], format, code, wantCode, got)
			}
		}
	}
}

func TestAReceiptsCommandsShowWhatTheyPromise(t *testing.T) {
	s := shell{t: t, dir: t.TempDir()}
	events := `{"tool":"mail.send","session":"s*1","outcome":"faked","params":{"subject":"the faked one"}}` + "\n"
	for i := range 50 {
		events += strings.Replace(bash(fmt.Sprint("echo step-", i), "ran"), "{", `{"session":"s*1",`, 1)
	}
	s.write("my runs/a_b.jsonl", events)
	s.write("own.yaml", "version: 1\nextends: pack:coding-agent\ntools: {mail.send: {reversibility: two_way, risk: low}}\n")
	for command, offers := range map[string]int{
		`gate show 'my runs/a_b.jsonl'`:                       2,
		`gate show 'my runs/a_b.jsonl' --format markdown`:     2,
		`gate show latest --events 'my runs' --format html`:   1,
		`gate show 'my runs'`:                                 2,
		`gate check 'my runs' --format html`:                  1,
		`gate check 'my runs/a_b.jsonl' --format html`:        1,
		`cat 'my runs/a_b.jsonl' | gate show - --format text`: 0,
	} {
		report, _ := s.run(command + " --rules own.yaml")
		_, format, _ := strings.Cut(command, "--format ")
		ran := 0
		for _, offer := range commandsIn(format, report) {
			if !strings.HasPrefix(offer, "gate show") {
				continue
			}
			ran++
			want := "step-49"
			if strings.HasSuffix(offer, "--writes") {
				want = "> {\n  >   \"subject\": \"the faked one\""
			}
			if got, code := s.run(offer); code != 0 || !strings.Contains(got, want) || strings.Contains(got, "is unmapped") {
				t.Errorf("%s, from %s, exits %d:\n%.2000s", offer, command, code, got)
			}
		}
		if ran != offers {
			t.Errorf("%s offers %d commands", command, ran)
		}
	}
}
