package assess

import (
	"slices"

	"github.com/agentgate/agentgate/policy/internal/cond"
	"github.com/agentgate/agentgate/policy/internal/ruleset"
)

// waiverFor returns a waiver that certainly excuses the subject from the rule.
func (a *Assessor) waiverFor(rule *ruleset.Rule, s *subject) *ruleset.Waiver {
	if len(a.Rules.Waivers) == 0 {
		return nil
	}
	own := &a.subjects[0]
	objection := ruleset.Objection{
		Rule:     rule,
		Event:    a.event,
		Plans:    [2]*ruleset.Plan{s.Plan, own.Plan},
		Subjects: [2]*cond.Subject{&s.Subject, &own.Subject},
		Digests:  a.eventDigests,
	}
	return a.Rules.FirstWaiver(&objection, func(w *ruleset.Waiver) bool {
		return !w.HasExpired(a.Now) && a.isWithin(w, s)
	})
}

func (a *Assessor) eventDigests() *ruleset.Digests {
	if a.digests == nil {
		a.digests = ruleset.DigestsOf(a.event)
	}
	return a.digests
}

func (a *Assessor) isWithin(w *ruleset.Waiver, s *subject) bool {
	if a.isExcluded(w.Tools, s) {
		return false
	}

	// Naming the tool takes in its actions, and a condition is then about the tool's arguments.
	if w.Tools.IsSet() && !w.TakesName(s.Plan) {
		s = &a.subjects[0]
		if !w.TakesName(s.Plan) {
			return false
		}
	}

	e := a.event
	selected := w.Takes(e, a.class) && w.Actors.MatchSurely(e.Actor) && w.Sessions.MatchSurely(e.Session) &&
		w.TakesFile(e.File)
	if !selected || !cond.Eval(w.When, &s.Subject).Certain() {
		return false
	}
	return !w.HasDigests() || w.Lists(a.eventDigests())
}

// isExcluded reports whether a "!name" takes the subject out of a waiver. An action
// goes with its tool, and the call as a whole with any action that it may have.
func (a *Assessor) isExcluded(tools ruleset.Patterns, s *subject) bool {
	if len(tools.Exclude) == 0 {
		return false
	}

	own := &a.subjects[0]
	switch {
	case tools.Excludes(own.Name) || tools.Excludes(own.Tool):
		return true
	case s != own:
		return tools.Excludes(s.Action)
	case a.unclear && tools.ExcludeAnAction():
		return true
	}
	return slices.ContainsFunc(a.subjects[1:], func(s subject) bool { return tools.Excludes(s.Action) })
}
