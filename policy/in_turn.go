package policy

import (
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy/action"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/assess"
	"github.com/agentgate/agentgate/policy/internal/cond"
	"github.com/agentgate/agentgate/policy/internal/state"
)

// This file has the calls whose actions depend on the earlier ones of their session.

// isUnsettled reports a call that cannot be assessed without the earlier ones, or without its result.
func isUnsettled(e *event.Event, effects *action.Effects) bool {
	if effects == nil {
		return false
	}
	awaitsOutcome := effects.HasTypo && e.Outcome == ""
	return effects.Recalled.Asked || awaitsOutcome || state.WasRaised(e)
}

// runsScript reports a call that is unsettled if an earlier one wrote the file that it runs.
func runsScript(effects *action.Effects) bool {
	return effects != nil && slices.ContainsFunc(effects.Clues, func(c action.Clue) bool {
		return c.Kind == action.RanScript
	})
}

// effectsInTurn works a call out again, with what its session has shown.
func (r *Rules) effectsInTurn(s *state.State, e *event.Event) *action.Effects {
	effects := r.effectsIn(s.Before(e), e)
	if state.WasRaised(e) && !effects.Recalled.Raised && effects.Unclear == "" {
		effects.Unclear = "the earlier calls that show what it did are not in the record"
	}
	return effects
}

// riskyScripts are the files with a risky script that a judge has recorded so far.
// Only the calls that run one of them need wait for their turn.
type riskyScripts map[string]bool

// take notes the scripts that a call writes, and reports whether it runs one.
func (s riskyScripts) take(effects *action.Effects) (runs bool) {
	for _, c := range effects.Clues {
		isMove := c.Kind == action.Moved || c.Kind == action.MovedScratch
		switch {
		case c.Kind == action.WroteScript, c.Kind == action.EditedScript, isMove && s[c.Detail]:
			s[strings.Clone(c.Path)] = true
		case c.Kind == action.RanScript:
			runs = runs || s[c.Path]
		}
	}
	return runs
}

// doubtScripts makes a call unchecked that runs a risky script, but was assessed
// without it because the record has the two calls out of order.
func (p *pass) doubtScripts(n int) {
	if len(p.scripts) > 0 && p.state.RunsKnownScript(&p.step) {
		hit := assess.Hit{Rule: p.rules.set.Unclear, Unknown: cond.Because(cond.UnclearActions).Unknown}
		p.object(n, []assess.DetailedHit{{Hit: hit, Detail: "it runs a risky script that is recorded after it"}})
	}
}

// detached returns a copy of a call that does not hold on to the input around it.
func detached(e *event.Event) *event.Event {
	call := *e
	call.Output = strings.Clone(e.Output)
	for _, text := range []*string{
		&call.Tool, &call.ID, &call.Args.JSON, &call.Session, &call.Actor, &call.Cwd, &call.Workdir, &call.Branch,
	} {
		*text = strings.Clone(*text)
	}
	return &call
}
