package policy

import (
	"cmp"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/ruleset"
	"github.com/agentgate/agentgate/policy/redact"
)

// A ListedRule is one of the rules in force, as a person would look it up.
type ListedRule struct {
	Rule redact.Text `json:"rule"`
	event.Place
	// Verdict is what a call gets when the rule fires. A notice has Pass.
	Verdict Verdict `json:"verdict"`
	// Unchecked marks the rule that stands for calls whose actions cannot be worked out.
	Unchecked bool           `json:"unchecked,omitzero"`
	Notice    bool           `json:"notice,omitzero"`
	Approvals int            `json:"approvals,omitzero"`
	Severity  event.Severity `json:"severity,omitempty"`
	Text      redact.Text    `json:"text"`
}

// List returns the rules that can object to a call or note it, in the order of their files.
func (r *Rules) List() []ListedRule {
	var listed []ListedRule
	for _, rule := range r.set.Rules {
		isSilent := rule.Verdict == Pass && !rule.IsNotice() && rule.Role != ruleset.RoleExtra
		if isSilent || rule.Role == ruleset.RoleUnreadable {
			continue
		}
		if rule.Role == ruleset.RoleTrust {
			continue // every set has these, and only a lock gives them effect
		}
		item := ListedRule{
			Rule:     redact.Name(rule.ID),
			Place:    rule.Place,
			Verdict:  rule.Verdict,
			Notice:   rule.IsNotice(),
			Severity: rule.Severity,
			Text:     redact.Name(cmp.Or(rule.Reason, rule.Text)),
		}
		if rule.Verdict != Refused {
			item.Approvals = rule.Approvers
		}
		if rule.Role == ruleset.RoleUnclear {
			item.Verdict = Approval
			item.Unchecked = true
			item.Text = redact.Const("what the call does cannot be worked out")
		}
		listed = append(listed, item)
	}
	return listed
}

// Waivers returns those of all the files, expired or not.
func (r *Rules) Waivers() []Waiver {
	var waivers []Waiver
	for _, w := range r.set.Waivers {
		waivers = append(waivers, w.Info)
	}
	return waivers
}

// Description is what the first file says that it is for, if it does.
func (r *Rules) Description() redact.Text {
	return redact.Name(gjson.Get(r.loaded.Documents[0], "description").Str)
}
