package parse

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/decimal"
	"github.com/agentgate/agentgate/policy/internal/doc"
	"github.com/agentgate/agentgate/policy/internal/ruleset"
)

var toolKeys = []string{
	"risk", "permission", "deny", "escalate", "notice", "limits", "approvals",
	"severity", "reason", "class", "spend", "fake", "description", "effect_key", "execution",
}

var windows = map[string]time.Duration{
	"hour": time.Hour, "day": 24 * time.Hour, "week": 7 * 24 * time.Hour, "month": 30 * 24 * time.Hour,
}

// rankOf puts an exact name above any pattern, and patterns by their fixed characters.
func rankOf(name string) int {
	const exact = 1000
	if !strings.ContainsAny(name, ownSyntax.Wildcards) {
		return exact
	}
	return len(name) - strings.Count(name, "*")
}

// tool reads one entry under "tools".
func (p *parser) tool(name string, at event.Place, tool doc.Value) {
	if !p.Mapping(tool, []string{"reversibility"}, toolKeys...) {
		return
	}
	listed := ruleset.Rule{ID: name, Place: at, Role: ruleset.RoleListed, Text: "the tool is listed", About: name}
	entry := p.addEntry(ruleset.Entry{
		Selector: ruleset.Selector{Tools: ownSyntax.Patterns(name)},
		Rank:     rankOf(name),
		Listed:   p.addRule(listed),
		Class:    event.Class(p.OptionalChoice(tool.Key("class"), "read", "write", "spend")),
		Fake:     p.isTrue(tool.Key("fake")),
		Price:    p.price(tool.Key("spend")),
	})

	// model is what the entry's rules have in common.
	model := ruleset.Rule{
		Place: at, About: name,
		Reversibility: event.Reversibility(p.Choice(tool.Key("reversibility"), reversibilities...)),
		Severity:      p.severity(tool),
		Approvers:     p.approvers(tool.Key("approvals")),
		Review:        p.isTrue(tool.Key("approvals").Key("review")),
	}
	rule := func(key string, role ruleset.Role, verdict ruleset.Verdict) ruleset.Rule {
		r := model
		r.ID = name + "/" + key
		r.Role = role
		r.Verdict = verdict
		return r
	}
	p.permission(entry, tool.Key("permission"), rule("permission", ruleset.RolePermission, ruleset.Refused))
	p.risk(entry, tool, rule("risk", ruleset.RoleRisk, ruleset.Approval))
	p.conditionals(entry, tool.Key("deny"), rule("deny", ruleset.RoleDeny, ruleset.Refused))
	p.conditionals(entry, tool.Key("escalate"), rule("escalate", ruleset.RoleEscalate, ruleset.Approval))
	p.conditionals(entry, tool.Key("notice"), rule("notice", ruleset.RoleNotice, ruleset.Pass))
	for i, item := range p.List(tool.Key("limits")) {
		p.limit(entry, item, rule(fmt.Sprintf("limit/%d", i+1), ruleset.RoleLimit, ruleset.Refused))
	}
	p.conditionals(entry, tool.Key("approvals").Key("extra"), rule("extra", ruleset.RoleExtra, ruleset.Pass))

	p.effectKey(tool.Key("effect_key"))
	p.execution(tool.Key("execution"), !model.Reversibility.IsFinal())
}

func (p *parser) approvers(approvals doc.Value) int {
	if !p.Mapping(approvals, nil, "required", "review", "groups", "extra") {
		return 1
	}
	required := p.Integer(approvals.Key("required"), 1, 1, ruleset.MaxApprovers)
	for _, group := range p.List(approvals.Key("groups")) {
		p.Name(group)
	}
	return required
}

func (p *parser) permission(entry *ruleset.Entry, permission doc.Value, r ruleset.Rule) {
	entry.Permission = p.Text(permission)
	if entry.Permission == "" {
		return
	}
	r.Place = p.Place(permission)
	r.Text = fmt.Sprintf("needs the permission %q", entry.Permission)
	r.About += " " + r.Text
	entry.PermissionRule = p.addRule(r)
}

func (p *parser) risk(entry *ruleset.Entry, tool doc.Value, r ruleset.Rule) {
	risk := tool.Key("risk")
	r.Text = "the tool is high risk"
	r.Reason = p.prose(tool.Key("reason"))
	if risk.Exists() {
		r.Place = p.Place(risk)
	}
	switch {
	case p.Choice(risk, "high", "low") == "high":
		entry.HighRisk = p.addRule(r)
	case r.Reversibility.IsFinal():
		p.Fail(risk, fmt.Sprintf("cannot be low for a %s tool", r.Reversibility),
			`write "risk: high": what cannot be undone needs a person`)
	}
}

// conditionals reads a list of rules that each have a "when" or an "after".
func (p *parser) conditionals(entry *ruleset.Entry, list doc.Value, model ruleset.Rule) {
	isExtra := model.Role == ruleset.RoleExtra
	for i, item := range p.List(list) {
		required, optional := []string{"when"}, slices.Concat(labelKeys, []string{"after"})
		switch {
		case isExtra:
			required, optional = []string{"when", "required"}, labelKeys
		case item.Has("after"):
			required, optional = nil, append(optional, "when")
		}
		if !p.Mapping(item, required, optional...) {
			continue
		}
		r := model
		r.ID = fmt.Sprintf("%s/%d", model.ID, i+1)
		r = p.labelled(r, item)
		relations := p.withRelations(func() { r.When = p.when(item.Key("when"), entry.Tools) })
		r.Text = "it comes"
		if r.When != nil {
			r.Text = r.When.String()
			r.About += " where " + r.Text
		}
		if isExtra {
			r.Approvers = p.Integer(item.Key("required"), 1, 1, ruleset.MaxApprovers)
			r.Text = fmt.Sprintf("%d must approve when %s", r.Approvers, r.Text)
		}
		added := p.addWithAfter(relations.markedOn(r), item.Key("after"))
		p.remember(added, relations, entry.Selector)
		entry.Rules = append(entry.Rules, added)
	}
}

func (p *parser) limit(entry *ruleset.Entry, item doc.Value, r ruleset.Rule) {
	if !p.Mapping(item, []string{"field", "per", "max"}, slices.Concat(labelKeys, []string{"on_exceed", "scope"})...) {
		return
	}
	summed := p.field(item.Key("field"))
	l := &ruleset.Limit{
		Measure: summed.Path,
		Amount:  &ruleset.Price{Field: summed},
		Per:     p.Choice(item.Key("per"), "hour", "day", "week", "month"),
		Scope:   p.limitScope(item.Key("scope"), "tool"),
	}
	l.Window = windows[l.Per]
	l.Max.Set(p.Positive(item.Key("max")))
	r = p.labelled(r, item)
	r.Verdict = p.effect(item.Key("on_exceed"))
	r.Text = fmt.Sprintf("%s adds up to more than %s per %s", l.Measure, decimal.Format(&l.Max), l.Per)
	p.addLimit(l, r)
	entry.Limits = append(entry.Limits, l)
}

func (p *parser) price(spend doc.Value) *ruleset.Price {
	if !p.Mapping(spend, nil, "field", "divisor", "fixed", "currency_field", "currency") {
		return nil
	}
	price := p.priceOf(spend, "field", "fixed", "currency_field")
	currency := cmp.Or(p.Name(spend.Key("currency")), "usd")
	price.Currencies = []string{strings.ToLower(currency)}
	return price
}

// priceOf reads a price whose keys have the given names.
func (p *parser) priceOf(spend doc.Value, amount, fixed, currency string) *ruleset.Price {
	price := &ruleset.Price{}
	if spend.Has(amount) {
		price.Field = p.field(spend.Key(amount))
	}
	if spend.Has("divisor") {
		price.Divisor = p.Positive(spend.Key("divisor"))
	}
	if spend.Has(fixed) {
		price.Fixed = decimal.Format(p.Amount(spend.Key(fixed)))
	}
	if spend.Has(currency) {
		price.Currency = p.field(spend.Key(currency))
	}
	if price.Field == nil && price.Fixed == "" {
		p.Fail(spend, "names no amount",
			fmt.Sprintf("add %q, the argument that holds it, or %q, what each call costs", amount, fixed))
	}
	return price
}
