package state

import (
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/assess"
	"github.com/agentgate/agentgate/policy/internal/cond"
	"github.com/agentgate/agentgate/policy/internal/relate"
	"github.com/agentgate/agentgate/policy/internal/ruleset"
)

// weighJudged answers what a rule under deny, escalate or notice asks about earlier events.
func (s *State) weighJudged(step *Step, in *session, i int) (cond.Answer, string) {
	o := &step.Observations[i]
	answer := cond.Is(true)
	var detail string
	if o.Related != nil {
		past := relate.Session{Memories: in.Related, LeftOut: in.LeftOut, IsPruned: in.pruned}
		answer, detail = past.Answer(o.Related.Question, s.rules.Relations, s.WantsDetail(o.Rule))
	}
	if o.Rule.After != nil {
		answer = answer.And(in.isAfter(step, i))
	}
	return answer, detail
}

// remember takes in what a source has found.
func (in *session) remember(step *Step, o *assess.Observation) {
	at := relate.Moment{
		Clock: in.Clock, ID: step.CallID, Outcome: step.Outcome, IsOpen: step.isOpen(), HasResult: step.HasResult,
	}
	sighting := &relate.Sighting{Found: relate.Found{Cause: o.Cause}}
	if o.Related != nil {
		sighting = &o.Related.Sighting
	}
	switch {
	case o.Purpose == ruleset.Remember:
		ensure(&in.Related, o.Source.Index).TakeCall(o.Source, sighting, at)
	case in.Related[o.Source.Index] != nil, o.Related != nil:
		ensure(&in.Related, o.Source.Index).TakeResult(o.Source, sighting, o.IsNamed, at)
	}
}

// endRelated gives the call at that clock its outcome.
func (s *State) endRelated(in *session, clock int64, outcome event.Outcome) {
	for index, memory := range in.Related {
		memory.End(s.rules.Sources[index], clock, outcome)
	}
}
