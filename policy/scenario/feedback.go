package scenario

import (
	"cmp"

	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// A Wording is what some front tells the model of a call that the rules object to.
type Wording func(tool string, d *policy.Decision) string

// A Loop is a refusal whose own text the rules object to. The text goes back into the
// conversation, so every later request would be stopped for it.
type Loop struct {
	// Refusal is the reason that the model is told, and Echo the objection to telling it.
	Refusal policy.Reason `json:"refusal"`
	Echo    policy.Reason `json:"echo"`
	// As is the kind of event that the text was judged as.
	As event.Kind `json:"as"`
}

// Loops plays the scenario as a guard would, and judges alone each text that the model would be given.
func (s *Scenario) Loops(rules *policy.Rules, options policy.Options, wordings ...Wording) []Loop {
	options = s.withPermissions(options)
	live := policy.NewLive(rules, options)
	var loops []Loop
	for _, e := range s.eventsUnder(rules) {
		decision, _ := live.Decide(&e, nil) // only a store of sessions can fail
		if decision.Verdict == policy.Pass {
			continue
		}
		for _, echo := range echoesOf(&e, decision, wordings) {
			answer := rules.Explain(&echo, options)
			if answer.Verdict != policy.Pass && !answer.Unchecked {
				loops = append(loops, Loop{Refusal: decision.Reasons[0], Echo: answer.Reasons[0], As: echo.Kind})
				break
			}
		}
	}
	return loops
}

// echoesOf is each wording of a refusal, as a result and as a prompt.
func echoesOf(refused *event.Event, decision *policy.Decision, wordings []Wording) []event.Event {
	name := cmp.Or(refused.Tool, string(refused.Kind))
	inPrompt := *decision
	if refused.Kind == event.ToolCall {
		// What it quotes of a call's arguments comes from the model, and only returns as that call's result.
		inPrompt.Detail = redact.Text{}
	}
	var echoes []event.Event
	for _, wording := range wordings {
		result := event.Event{Kind: event.Result, Tool: refused.Tool, Actor: refused.Actor, Time: refused.Time}
		result.Args = event.TextArgs(wording(name, decision))
		prompt := event.Event{Kind: event.Prompt, Actor: refused.Actor, Time: refused.Time}
		prompt.Args = event.TextArgs(wording(name, &inPrompt))
		echoes = append(echoes, result, prompt)
	}
	return echoes
}
