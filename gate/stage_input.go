package gate

import (
	"github.com/agentgate/agentgate/gate/internal/words"
	"github.com/agentgate/agentgate/gate/project"
	"github.com/agentgate/agentgate/gate/trace"
	"github.com/agentgate/agentgate/policy/event"
)

func (r *Result) checkInput(reading *trace.Reading) {
	r.Inputs = reading.Inputs
	r.Skipped = reading.Skipped
	r.NoEvents = reading.NoFiles && len(reading.Inputs) == 0 // runs behind commits are no files
	stage := &r.Stages.Input
	stage.fail(reading.Problems...)
	if len(reading.Inputs) == 0 && len(reading.Problems) == 0 {
		r.NoEvents = true
		stage.fail(problem("", "there is no events file to judge: all that was found was passed over",
			"check the path; the step that records the agent must run first. "+
				"If no agent need have run, set if-no-events to pass"))
	}
	calls, repeats := callsIn(reading)
	if r.Judgement != nil {
		calls -= r.Judgement.SeenTwice
		repeats += r.Judgement.SeenTwice
	}
	stage.pass("%s in %s", words.Count(calls, "call"), words.Count(len(reading.Inputs), "file"))
	if repeats > 0 {
		stage.note("%s recorded more than once and counted once", words.Count(repeats, "call was|calls were"))
	}
}

// noteRulesPassedOver is for whoever expects a subfolder's rules to count.
func (r *Result) noteRulesPassedOver(c *Config) {
	if len(c.Events) > 0 || c.Rules != "" || c.Trusted != nil {
		return
	}
	if name := project.RulesPassedOver(); name != "" {
		r.Stages.Input.note("%s was not used; to give its folder rules and ledgers of its own, list it in %s at the top",
			name, project.PartsFile)
	}
}

func callsIn(reading *trace.Reading) (calls, repeats int) {
	for _, input := range reading.Inputs {
		calls += input.Calls
		repeats += input.Repeats
	}
	return calls, repeats
}

// checkJudged fails a run that gave the judge nothing, unless the reason is
// already known.
func (r *Result) checkJudged(reading *trace.Reading) {
	if r.Judgement == nil && r.Stages.Input.Status != Failed && len(reading.Breaks) == 0 {
		r.NoCalls = true
		r.Stages.Input.fail(nothingFound(reading))
	}
}

func nothingFound(reading *trace.Reading) event.Problem {
	file := ""
	if len(reading.Inputs) == 1 {
		file = reading.Inputs[0].File
	}
	return problem(file, "the input was understood, but holds no tool call to judge",
		"check that the recorder captures tool calls, and that this is the right run")
}
