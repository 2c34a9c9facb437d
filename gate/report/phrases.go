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

const maxCallBytes = 300

// headline is the result in a few words.
func headline(r *gate.Result) redact.Text {
	switch stage := r.Failed(); {
	case stage != nil && r.ReportOnly:
		return redact.Sprintf("Failed at the %s stage (exit %d, but 0 because of report-only)", stage.Name, stage.ExitCode)
	case stage != nil:
		return redact.Sprintf("Failed at the %s stage (exit %d)", stage.Name, stage.ExitCode)
	case r.NothingChecked() && hasPartialBundle(r):
		return redact.Const("No events, so only the bundle was checked, and that is partial")
	case r.NothingChecked() && r.Stages.Bundle.Status == gate.Passed:
		return redact.Const("No events, so only the bundle was checked")
	case r.NothingChecked() && !r.Caveats.IsZero():
		return redact.Sprintf("Nothing was checked, with %s", r.Caveats)
	case r.NothingChecked() && r.Commits != nil:
		return redact.Const("No agent's commit, so there was nothing to check")
	case r.NothingChecked():
		return redact.Const("No events, so nothing was checked")
	case hasPartialBundle(r) && !r.Caveats.IsZero():
		return redact.Sprintf("Passed, with a partial bundle, %s", r.Caveats)
	case hasPartialBundle(r):
		return redact.Const("Passed, with a partial bundle")
	case !r.Caveats.IsZero():
		return redact.Sprintf("Passed, with %s", r.Caveats)
	}
	return redact.Const("Passed")
}

func hasPartialBundle(r *gate.Result) bool {
	return r.Stages.Bundle.Status == gate.Passed && !r.Bundle.Complete
}

// qualified is how a pass is shown that must not look like a plain one. It is no status of a result.
const qualified gate.Status = "qualified"

// lookOf is the status whose colour and mark the whole result gets.
func lookOf(r *gate.Result) gate.Status {
	switch {
	case r.Failed() != nil:
		return gate.Failed
	case r.NothingChecked() && r.Stages.Bundle.Status != gate.Passed:
		return gate.Absent
	case r.NothingChecked() || hasPartialBundle(r):
		return qualified
	}
	return gate.Passed
}

// A shownStage is a stage with the status whose colour and mark it gets.
type shownStage struct {
	*gate.Stage
	look    gate.Status
	summary redact.Text
}

func showStage(stage *gate.Stage) shownStage {
	return shownStage{Stage: stage, look: stage.Status, summary: stage.Summary}
}

// doubt is the warning that stands beside the counts. It is zero if their evidence is sound.
func doubt(r *gate.Result) redact.Text {
	if damage := r.Damage(); damage != nil && r.Counts.Total > 0 {
		return phrase.Doubt(damage.Name)
	}
	return redact.Text{}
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
func shownStages(r *gate.Result) []shownStage {
	var stages []shownStage
	for stage := range r.Stages.All() {
		shown := showStage(stage)
		switch {
		case stage == &r.Stages.Bundle && stage.Status == gate.Absent:
			continue
		case stage == &r.Stages.Bundle && hasPartialBundle(r):
			shown.look = qualified
		case stage == &r.Stages.Policy && stage.Status == gate.Passed && r.Damage() != nil:
			shown.look = qualified
			shown.summary = redact.Concat(stage.Summary, redact.Const(", but on evidence that failed"))
		}
		stages = append(stages, shown)
	}
	return stages
}

// firstNotes ends in the number of the others.
func firstNotes(stage *gate.Stage, n int) []redact.Text {
	notes, more := words.First(stage.Notes, n)
	if more == 0 {
		return notes
	}
	rest := redact.Sprintf("… and %s; --format json lists them all", words.Count(more, "more note"))
	return append(slices.Clone(notes), rest)
}

var statusMarks = map[gate.Status]redact.Text{
	gate.Passed: redact.Const("✓"),
	gate.Failed: redact.Const("✗"),
	gate.Absent: redact.Const("–"),
	qualified:   redact.Const("!"),
}

var limitTitles = map[string]redact.Text{
	"max-refused":   redact.Const("Refused"),
	"max-unchecked": redact.Const("Unchecked"),
	"max-pending":   redact.Const("Need approval"),
	"max-unmapped":  redact.Const("Unmapped"),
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

// callInMessage is a call's id and arguments, for the messages of CI systems.
func callInMessage(call policy.Call) redact.Text {
	return redact.Join([]redact.Text{call.ID, call.Preview}, " ").TrimSpace().Clip(maxCallBytes)
}
