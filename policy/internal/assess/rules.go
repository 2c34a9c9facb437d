package assess

import (
	"slices"

	"github.com/agentgate/agentgate/policy/action"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/cond"
	"github.com/agentgate/agentgate/policy/internal/ruleset"
)

// applyEntries applies what stands under "tools".
func (a *Assessor) applyEntries(s *subject) {
	for _, entry := range s.Risky {
		if a.isListedBy(entry) {
			a.answer(entry.HighRisk, s, cond.Is(true))
		}
	}
	for _, entry := range s.Entries {
		if !a.isListedBy(entry) {
			continue
		}
		a.Tally.Uses[entry.Listed.Index].Examined++
		a.watch(entry.Fields, s)
		if entry.PermissionRule != nil {
			lacks := a.Permissions != nil && !slices.Contains(a.Permissions, entry.Permission)
			a.answer(entry.PermissionRule, s, cond.Is(lacks))
		}
		for _, rule := range entry.Rules {
			if rule.Relates {
				a.tryRelated(rule, s, rule.When)
			} else {
				a.try(rule, s, cond.Eval(rule.When, &s.Subject))
			}
		}
		// A refused call still counts towards the limits of later ones.
		for _, limit := range entry.Limits {
			a.charge(limit, limit.Amount, s)
		}
	}
}

func (a *Assessor) isListedBy(entry *ruleset.Entry) bool {
	return entry.Listed != nil && entry.Takes(a.event, a.class)
}

// try applies a deny, escalate or extra rule.
func (a *Assessor) try(rule *ruleset.Rule, s *subject, answer cond.Answer) {
	if rule.After != nil && answer.Possible() {
		a.observe(rule, s, ruleset.Judge, answer.Unknown, "")
		return
	}
	a.answer(rule, s, answer)
}

// applyEventRule applies a rule that selects its own events.
func (a *Assessor) applyEventRule(r *ruleset.EventRule, s *subject) {
	if r.Purpose == ruleset.RememberResult {
		a.rememberResult(r, s)
		return
	}
	a.watch(r.Fields, s)
	switch r.Purpose {
	case ruleset.Judge:
		if r.Rule.Relates {
			a.tryRelated(r.Rule, s, r.When)
		} else {
			a.try(r.Rule, s, s.Selects(r, &s.Subject))
		}
	case ruleset.Remember:
		a.remember(r, s)
	case ruleset.Cost:
		if amount := r.Rule.Limit.Costs.Of(a.event); amount != ruleset.NoCost {
			a.observe(r.Rule, s, r.Purpose, cond.Unknown{}, amount)
		}
	case ruleset.Charge, ruleset.Compare:
		a.count(r, s)
	case ruleset.Attempt:
		a.attempt(r, s)
	default:
		if selected := s.Selects(r, &s.Subject); selected.Possible() {
			a.observe(r.Rule, s, r.Purpose, selected.Unknown, "")
		}
	}
}

// attempt notes what may be the call that a requirement asks for.
func (a *Assessor) attempt(r *ruleset.EventRule, s *subject) {
	if s.guessed {
		return
	}
	if s.masked && r.When == nil {
		return // the outcome of "pytest || true" says nothing about the tests
	}

	selected := s.Selects(r, &s.Subject)
	if !r.Actors.MatchSurely(a.event.Actor) {
		selected = selected.And(cond.Because(cond.NotCaptured))
	}
	if selected.Possible() {
		a.observe(r.Rule, s, r.Purpose, selected.Unknown, "")
	}
}

// applyUnlisted lets a listed name stand for the whole call. Failing that, each
// action must be listed, if the files list actions at all.
func (a *Assessor) applyUnlisted(r *ruleset.UnlistedRule, hasActions bool) {
	isListed := func(s *subject) bool {
		return slices.ContainsFunc(s.Entries, func(entry *ruleset.Entry) bool {
			return entry.File&r.Files != 0 && a.isListedBy(entry) && !entry.Unlisting
		})
	}
	own := &a.subjects[0]
	if listed := isListed(own); listed || !hasActions || a.Rules.ActionFiles&r.Files == 0 {
		a.answer(r.Rule, own, cond.Is(!listed))
		return
	}
	for i := 1; i < len(a.subjects); i++ {
		s := &a.subjects[i]
		if isListed(s) {
			a.answer(r.Rule, s, cond.Is(false))
		} else if kind, _ := action.Describe(s.Action); !kind.Detail {
			a.answer(r.Rule, s, cond.Is(true))
		}
	}
}

// applyTrust applies what gate.lock held against the call.
func (a *Assessor) applyTrust() {
	if trust := a.event.Trust(); trust != "" && a.Rules.Trust[trust] != nil {
		isExempt := trust == event.Restricted && a.class == event.Read
		a.answer(a.Rules.Trust[trust], &a.subjects[0], cond.Is(!isExempt))
	}
}

// applyUnclear takes the reason why a call's actions may be incomplete, if any.
func (a *Assessor) applyUnclear(why string) {
	if why == "" {
		a.answer(a.Rules.Unclear, &a.subjects[0], cond.Is(false))
	} else if hit := a.answer(a.Rules.Unclear, &a.subjects[0], cond.Because(cond.UnclearActions)); hit != nil {
		hit.Detail = why
	}
}

// applyToLeftOut lets one line answer for all the events that a ledger left
// out: no rule that could have objected to one of them is known not to.
func (a *Assessor) applyToLeftOut(kinds []event.Kind) {
	for _, r := range a.Rules.EventRules {
		onlyMakesDue := r.Purpose == ruleset.MakeDue && !r.Rule.Require.AtEnd
		if r.Purpose.GetsVerdict() && !onlyMakesDue && r.Kinds.HasAny(kinds) {
			a.answer(r.Rule, &a.subjects[0], cond.Because(cond.LeftOut))
		}
	}
	for _, r := range a.Rules.Unlisted {
		if r.Kinds.HasAny(kinds) {
			a.answer(r.Rule, &a.subjects[0], cond.Because(cond.LeftOut))
		}
	}
}
