package github_test

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/agentgate/agentgate/gate/internal/testkit"
)

func TestTheManualListsEveryInputAndOutput(t *testing.T) {
	page, m := string(must(os.ReadFile(testkit.Root("docs", "action.md")))), readManifest(t)
	maps.Copy(m.Inputs, m.Outputs)
	for name := range m.Inputs {
		if !strings.Contains(page, "`"+name+"`") {
			t.Errorf("docs/action.md does not mention %s", name)
		}
	}
}

// lint points a workflow at a local action, whose inputs actionlint knows.
func (r *runner) lint(name, text string) {
	r.Helper()
	name = ".github/workflows/" + filepath.Base(name)
	ours := regexp.MustCompile(`agentgate/agentgate@\S+`)
	r.save("action.yml", r.read(testkit.Root("action.yml")), "Dockerfile", "", ".git/HEAD", "", name, ours.ReplaceAllString(text, "./"))
	r.shell(r.workspace, 0, "PATH="+filepath.Dir(testkit.Need(r, "shellcheck"))+" actionlint "+filepath.FromSlash(name))
}

func TestTheManualsWorkflowsAreValid(t *testing.T) {
	r := newRunner(t)
	block := regexp.MustCompile("(?ms)^```yaml file=(\\.github/workflows/\\S+)\n(.*?)^```$")
	for _, page := range []string{"action.md", "releases.md", "test-suites.md"} {
		found := block.FindStringSubmatch(r.read(testkit.Root("docs", page)))
		r.lint(found[1], found[2])
	}
}
