package github_test

import (
	"os"
	"path/filepath"
	"testing"
)

// resultOf is the JSON result of these events under strictRules.
func resultOf(t *testing.T, events string) string {
	r := newRunner(t)
	r.save("strict.yaml", strictRules, "run.jsonl", events)
	r.with("events", "run.jsonl", "rules", "strict.yaml", "output", "json=result.json", "report-only", "true").run(0)
	return r.read(r.workspace, "result.json")
}

func TestAPullRequestDoesNotChooseItsBaseline(t *testing.T) {
	clean, lenient := resultOf(t, harmless), resultOf(t, overspend)
	inputs := []string{"events", "run.jsonl", "baseline", "known/base.json"}

	r := newPull(t, "known/base.json", lenient).open("run.jsonl", overspend).with(inputs...)
	r.run(0)
	r.contains(r.summary(), "Since the baseline", "known from a baseline")

	r = newPull(t, "known/base.json", clean).open("run.jsonl", overspend, "known/base.json", lenient).with(inputs...)
	r.run(4)
	r.contains(r.summary(), "widens", "replaces the baseline")

	r = newPull(t).open("run.jsonl", overspend, "known/base.json", lenient).with(inputs...)
	r.contains(r.run(3), "cannot bring its own")

	r = newPull(t)
	if err := os.Symlink("other", filepath.Join(r.workspace, "known")); err != nil {
		t.Skip(err)
	}
	r.open("run.jsonl", overspend, "other/base.json", lenient).with(inputs...).run(3)

	r = newPull(t).open("run.jsonl", overspend).with(inputs...)
	r.save("known/base.json", lenient) // as a step that downloads it does
	r.run(0)
}

func TestEachProjectHasTheBasesRulesAndItsOwnComment(t *testing.T) {
	r := newPull(t, "services/a/gate.yaml", strictRules, "services/b/gate.yaml", looseRules)
	r.open("services/a/gate.yaml", looseRules)
	r.save("services/a/.gate/runs/run.jsonl", overspend, "services/b/.gate/runs/run.jsonl", overspend)
	r.with("project", "services/a").run(4)
	r.with("project", "services/b/").run(0)
	if got := r.outputs()["report"]; got != "services/b/agentgate-report.html" {
		t.Errorf("the report is %s", got)
	}
	if got := len(r.github.comments); got != 2 {
		t.Errorf("%d comments, want 2", got)
	}
}
