package assess

import (
	"slices"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/cond"
	"github.com/agentgate/agentgate/policy/internal/ruleset"
)

// count applies a cap or a loop breaker.
func (a *Assessor) count(r *ruleset.EventRule, s *subject) {
	rule := r.Rule
	measuresSpend := rule.Limit != nil && !rule.Limit.CountsCalls()
	var counted *Observation
	if !measuresSpend && s.Action != "" {
		counted = a.observationFor(rule)
	}

	// A call counts once, however many of its actions are selected. It is excused only if they all are.
	if counted != nil && (counted.Waiver == nil || a.waiverFor(rule, s) != nil) {
		return
	}

	selected := s.Selects(r, &s.Subject)
	switch {
	case !selected.Possible():
	case selected.IsUnknown():
		a.answer(rule, s, selected)
	case counted != nil:
		counted.Action = s.Action
		counted.Waiver = nil
	case measuresSpend:
		a.chargeSpend(rule.Limit, s)
	case rule.Loop != nil:
		a.compare(rule, s)
	default:
		a.observe(rule, s, ruleset.Charge, cond.Unknown{}, "1")
	}
}

// observationFor returns the rule's observation of the event in hand, or nil.
func (a *Assessor) observationFor(rule *ruleset.Rule) *Observation {
	for i := a.firstObservation; i < len(a.observations); i++ {
		if a.observations[i].Rule == rule {
			return &a.observations[i]
		}
	}
	return nil
}

func (a *Assessor) compare(rule *ruleset.Rule, s *subject) {
	purpose := ruleset.Compare
	if a.class == event.Read {
		purpose = ruleset.CompareRead
	}
	fingerprint, cause := rule.Loop.Fingerprint(a.event)
	a.observe(rule, s, purpose, cond.Unknown{Cause: cause}, fingerprint)
}

// A charge is a cap on spend that the event in hand has met.
type charge struct {
	limit *ruleset.Limit
	whole bool // all its actions have been charged
}

// chargeSpend charges what the call itself costs, once, and the selected action.
// If the call as a whole is selected, so is each of its actions.
func (a *Assessor) chargeSpend(limit *ruleset.Limit, selected *subject) {
	own, actions := &a.subjects[0], a.subjects[1:]
	earlier := slices.IndexFunc(a.charged, func(c charge) bool { return c.limit == limit })
	if earlier < 0 {
		a.charged = append(a.charged, charge{limit: limit, whole: selected == own})
		a.chargeCall(limit)
	}

	switch {
	case selected == own:
		for i := range actions {
			a.chargeAction(limit, &actions[i])
		}
	case earlier < 0 || !a.charged[earlier].whole:
		a.chargeAction(limit, selected)
	}
}

// chargeCall leaves a spend without a price of its own to its actions, if one of them spends.
func (a *Assessor) chargeCall(limit *ruleset.Limit) {
	own := &a.subjects[0]
	spends := func(s subject) bool { return s.Price != nil || s.Class == event.Spend }
	switch {
	case a.event.Kind == event.Cost:
		a.charge(limit, ruleset.CostPrice(), own)
	case own.Price != nil:
		a.charge(limit, own.Price, own)
	case a.class == event.Spend && !slices.ContainsFunc(a.subjects[1:], spends):
		a.charge(limit, a.Rules.DefaultPrice, own)
	}
}

// chargeAction takes the call's own price for that of a spend without one.
func (a *Assessor) chargeAction(limit *ruleset.Limit, s *subject) {
	switch {
	case s.Price != nil:
		a.charge(limit, s.Price, s)
	case s.Class == event.Spend && a.subjects[0].Price == nil:
		a.charge(limit, a.Rules.DefaultPrice, s)
	}
}

func (a *Assessor) charge(limit *ruleset.Limit, price *ruleset.Price, s *subject) {
	amount, unknown := price.Of(&s.Subject)
	if unknown.IsUnknown() {
		a.answer(limit.Rule, s, cond.Answer{Unknown: unknown})
		return
	}
	a.observe(limit.Rule, s, ruleset.Charge, cond.Unknown{}, amount)
}
