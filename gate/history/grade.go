package history

import (
	"cmp"
	"slices"

	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// A Hazard is a rule that objects to a call, or else a risky action in it.
type Hazard struct {
	Level         event.Severity      `json:"level"`
	Reversibility event.Reversibility `json:"reversibility,omitzero"`
	Rule          redact.Text         `json:"rule"`
	Message       redact.Text         `json:"message"`
}

// Grade lists the hazards of a call that has not run, gravest first. reasons are what the rules say of it, if anything.
func Grade(call *event.Event, reasons []policy.Reason) []Hazard {
	var hazards []Hazard
	reversibility := map[string]event.Reversibility{}
	for _, a := range policy.ActionsOf(call).Actions {
		kind := a.Describe()
		reversibility[a.Name] = kind.Reversibility
		h := Hazard{
			Level: kind.Severity, Reversibility: kind.Reversibility,
			Rule: redact.Name(a.Name), Message: redact.String(kind.Title),
		}
		hasReason := slices.ContainsFunc(reasons, func(r policy.Reason) bool { return r.Action == a.Name })
		if h.Level.Rank() >= event.Medium.Rank() && !hasReason && !slices.Contains(hazards, h) {
			hazards = append(hazards, h)
		}
	}
	for _, r := range reasons {
		hazards = append(hazards, Hazard{
			Level: cmp.Or(r.Severity, event.Medium), Reversibility: reversibility[r.Action], Rule: r.Rule, Message: r.Text,
		})
	}
	slices.SortStableFunc(hazards, func(a, b Hazard) int { return b.Level.Rank() - a.Level.Rank() })
	return hazards
}
