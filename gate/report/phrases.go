package report

import (
	"slices"

	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/internal/phrase"
	"github.com/agentgate/agentgate/gate/internal/words"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/redact"
)

// What several formats say in the same way.

const (
	// maxCommandBytes bounds the command that reproduces a result, since a shell
	// may have expanded a glob to many names.
	maxCommandBytes = 4000
	maxCallBytes    = 300
)

// headline is the result in a few words.
func headline(r *gate.Result) redact.Text {
	switch stage := r.Failed(); {
	case stage != nil && r.ReportOnly:
		return redact.Sprintf("Failed at the %s stage (exit %d, but 0 because of report-only)", stage.Name, stage.ExitCode)
	case stage != nil:
		return redact.Sprintf("Failed at the %s stage (exit %d)", stage.Name, stage.ExitCode)
	case r.NothingChecked() && r.Stages.Bundle.Status == gate.Passed:
		return redact.Const("No events, so only the bundle was checked")
	case r.NothingChecked() && !r.Caveats.IsZero():
		return redact.Sprintf("Nothing was checked, with %s", r.Caveats)
	case r.NothingChecked() && r.Commits != nil:
		return redact.Const("No agent's commit, so there was nothing to check")
	case r.NothingChecked():
		return redact.Const("No events, so nothing was checked")
	case !r.Caveats.IsZero():
		return redact.Sprintf("Passed, with %s", r.Caveats)
	}
	return redact.Const("Passed")
}

const maxRulesFiles = 5

// rulesUsed names the rules that the calls were judged by. It is empty if none were.
func rulesUsed(r *gate.Result) redact.Text {
	if r.Judgement == nil {
		return redact.Text{}
	}
	sources, more := words.First(r.Rules, maxRulesFiles)
	var names []redact.Text
	for _, source := range sources {
		names = append(names, redact.Name(source.Name))
	}
	if more > 0 {
		names = append(names, redact.String(words.Count(more, "more file")))
	}
	return redact.Join(names, ", ")
}

// shownStages leaves out the bundle stage unless it ran: most runs have none.
func shownStages(r *gate.Result) []*gate.Stage {
	return slices.DeleteFunc(slices.Collect(r.Stages.All()), func(s *gate.Stage) bool {
		return s == &r.Stages.Bundle && s.Status == gate.Absent
	})
}

var statusMarks = map[gate.Status]redact.Text{
	gate.Passed: redact.Const("✓"),
	gate.Failed: redact.Const("✗"),
	gate.Absent: redact.Const("–"),
}

var limitTitles = map[string]redact.Text{
	"max-refused":   redact.Const("Refused"),
	"max-unchecked": redact.Const("Unchecked"),
	"max-pending":   redact.Const("Need approval"),
	"max-unmapped":  redact.Const("No rule"),
}

func allowedBy(t policy.Tally) redact.Text {
	if t.Share != nil {
		return redact.Sprintf("at most %s of sessions; in %s", t.Share.Max, phrase.Share(t.Share))
	}
	if t.Max == nil {
		return redact.Const("no limit")
	}
	return redact.Sprintf("at most %s", words.Number(*t.Max))
}

func reproduce(r *gate.Result) redact.Text { return r.Reproduce.Clip(maxCommandBytes) }

// callInMessage is a call's id and arguments, for the messages of CI systems.
func callInMessage(call policy.Call) redact.Text {
	return redact.Join([]redact.Text{call.ID, call.Preview}, " ").TrimSpace().Clip(maxCallBytes)
}
