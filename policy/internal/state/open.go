package state

import (
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy/action"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/assess"
	"github.com/agentgate/agentgate/policy/internal/ruleset"
)

// An openCall was committed before anyone knew how it would end. It has enough
// to take back what it changed.
type openCall struct {
	Actor   string          `json:"agent,omitempty"`
	Time    int64           `json:"at"`
	Clock   int64           `json:"clock"`
	Changes []change        `json:"changes,omitempty"`
	Shown   []action.Change `json:"shown,omitempty"`
	// SeenAgain means that a second front has had its discount.
	SeenAgain bool `json:"seen_again,omitzero"`
}

// A change is an observation that was committed.
type change struct {
	Rule    int             `json:"rule"`
	Purpose ruleset.Purpose `json:"purpose"`
	Value   string          `json:"value,omitempty"`
	Unsure  bool            `json:"unsure,omitzero"`
	// Objected means that the rule objected to the call, or may have.
	Objected bool `json:"objected,omitzero"`
}

func (in *session) keepOpen(step *Step, shown []action.Change, hits []assess.DetailedHit) {
	call := openCall{Actor: step.Actor, Time: step.Time, Clock: in.Clock, Shown: shown}
	for _, o := range step.Observations {
		if o.Purpose != ruleset.Judge && o.Purpose != ruleset.Deadline && o.Purpose != ruleset.Touch {
			c := change{Rule: o.Rule.Index, Purpose: o.Purpose, Value: o.Value, Unsure: o.IsUnknown()}
			c.Objected = slices.ContainsFunc(hits, func(h assess.DetailedHit) bool { return h.Rule == o.Rule })
			call.Changes = append(call.Changes, c)
		}
	}
	if len(call.Changes)+len(call.Shown) == 0 {
		return
	}
	if in.Open == nil {
		in.Open = map[string][]openCall{}
	}
	in.Open[strings.Clone(step.ID)] = append(in.Open[step.ID], call)
}

// End gives the earliest open call with the id its outcome. One that was denied
// after all gets back what it took. order is as in a [Step].
func (s *State) End(key event.SessionKey, id string, outcome event.Outcome, order int64) {
	in := s.sessions[key]
	if in == nil || outcome == "" || len(in.Open[id]) == 0 {
		return
	}
	call := in.Open[id][0]
	in.Open[id] = in.Open[id][1:]
	if len(in.Open[id]) == 0 {
		delete(in.Open, id)
	}
	in.Latest = max(in.Latest, order)
	in.Memory.TakeBack(call.Shown, outcome)
	s.endRelated(in, call.Clock, outcome)
	for _, c := range slices.Backward(call.Changes) {
		switch {
		case c.Purpose == ruleset.MakeDue || c.Purpose == ruleset.Attempt:
			ensure(&in.Requirements, c.Rule).conclude(call.Clock, outcome)
		case outcome != event.Denied, c.Purpose == ruleset.Remember:
		case c.Purpose == ruleset.After:
			ensure(&in.After, c.Rule).add(c.Unsure, -1)
		case c.Purpose == ruleset.Charge:
			limit := s.rules.Rules[c.Rule].Limit
			s.windowOf(limit, in, call.Actor).refund(limit, call.Time, c.Value)
		default:
			in.forgetRepeat(c.Rule, c.Value)
		}
	}
}

// maxOpenAge is after how many later steps a saved session stops waiting for a
// call's outcome. Some agents never report one.
const maxOpenAge = 256

// abandonOld leaves old calls as they stand: counted, and not known to have succeeded.
func (in *session) abandonOld() {
	isOld := func(call openCall) bool { return call.Clock < in.Clock-maxOpenAge }
	for id, calls := range in.Open {
		in.Open[id] = slices.DeleteFunc(calls, isOld)
		if len(in.Open[id]) == 0 {
			delete(in.Open, id)
		}
	}
	for _, memory := range in.Related {
		memory.Abandon(in.Clock - maxOpenAge)
	}
}
