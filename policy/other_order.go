package policy

import (
	"slices"

	"github.com/agentgate/agentgate/policy/internal/assess"
	"github.com/agentgate/agentgate/policy/internal/cond"
	"github.com/agentgate/agentgate/policy/internal/ruleset"
	"github.com/agentgate/agentgate/policy/internal/state"
)

// A record may suggest another order than it states: see [event.Hints]. A guess must not
// lower a verdict, so that order only makes unknown a rule that would object in it.

func dependsOnOrder(r *ruleset.Rule) bool { return r.After != nil || r.Require != nil || r.Relates }

// isAboutOrder reports whether an observation is for "after", a requirement or a relation.
func isAboutOrder(o assess.Observation) bool {
	switch o.Purpose {
	case ruleset.Judge, ruleset.After, ruleset.Deadline, ruleset.MakeDue, ruleset.Attempt,
		ruleset.Remember, ruleset.RememberResult:
		return true
	default:
		return false
	}
}

// An objection is a rule's to the event with this number.
type objection struct {
	entry int
	rule  *ruleset.Rule
}

// tryOtherOrder follows [pass.run], and adds what only the other order objects to.
func (p *pass) tryOtherOrder() {
	other, order := p.journal.OtherReading()
	if other == nil {
		return
	}

	s := state.New(p.rules.set, assess.NewTally(p.rules.set))
	var step state.Step
	for _, m := range order {
		n := m.Entry()
		if id, outcome := other.Concludes(m); id != "" {
			s.End(other.Origin(other.Entry(n)).Key, id, outcome, m.At)
		}
		if other.IsEnd(m) {
			continue
		}
		other.Unpack(&step, m)
		step.SameAs = p.sameAs[n]
		step.Observations = slices.DeleteFunc(append(step.Observations, p.settled[n]...), func(o assess.Observation) bool {
			return !isAboutOrder(o)
		})
		for _, hit := range s.Apply(&step, nil) {
			p.doubt(n, hit.Hit)
		}
	}
	for _, unmet := range s.Unmet() {
		p.doubt(unmet.Number, unmet.Hit)
	}
}

func (p *pass) doubt(n int, hit assess.Hit) {
	// Where events were pruned, the other order lacks what the ledger has kept in their place.
	isPruned := p.state.IsPruned(p.journal.Origin(p.journal.Entry(n)).Key)
	if !p.objections[objection{entry: n, rule: hit.Rule}] && !p.isRefused(n) && !isPruned {
		hit.Unknown = cond.Unknown{Cause: cond.OtherOrder}
		p.object(n, []assess.DetailedHit{{Hit: hit}})
	}
}
