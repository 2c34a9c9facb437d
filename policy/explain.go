package policy

import (
	"cmp"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/assess"
	"github.com/agentgate/agentgate/policy/internal/cond"
	"github.com/agentgate/agentgate/policy/redact"
)

// An Explanation is the decision on one call, with every rule that was tried.
type Explanation struct {
	Decision
	// Tried is in the order of judging.
	Tried []Trial `json:"tried"`
}

// A Trial is one rule tried on a call, or on one of its actions.
type Trial struct {
	Rule redact.Text `json:"rule"`
	event.Place
	Text   redact.Text `json:"text"`
	Action string      `json:"action,omitempty"`
	Answer string      `json:"answer"` // fired, no, unknown or waived
}

// Explain judges the call as the first of its session.
func (r *Rules) Explain(e *event.Event, options Options) *Explanation {
	x := &Explanation{}
	l := NewLive(r, options)
	l.assessor.Tally.Tried = func(h assess.Hit, answer cond.Answer) { x.Tried = append(x.Tried, newTrial(h, answer)) }
	decision, _ := l.Decide(e, nil) // only a store of sessions can fail
	x.Decision = *decision
	return x
}

// Traits are a call's Class, the evidence for it in ClassBy, and its Price.
type Traits = assess.Traits

// Traits says what the rules take the call for.
func (r *Rules) Traits(e *event.Event) Traits {
	return r.newAssessor(Options{}, assess.NewTally(r.set)).Traits(e)
}

// Traits is [Rules.Traits] under the rules that were judged by.
func (j *Judgement) Traits(e *event.Event) Traits { return j.judge.rules.Traits(e) }

func newTrial(h assess.Hit, answer cond.Answer) Trial {
	t := Trial{
		Rule: redact.Name(h.Rule.ID), Place: h.Rule.Place,
		Text: redact.Name(cmp.Or(h.Rule.Text, h.Rule.ID)), Action: h.Action,
	}
	switch {
	case !answer.Possible():
		t.Answer = "no"
	case h.Waiver != nil:
		t.Answer = "waived"
	case answer.IsUnknown():
		t.Answer = "unknown"
	default:
		t.Answer = "fired"
	}
	return t
}
