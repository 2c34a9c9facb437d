package parse

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/doc"
	"github.com/agentgate/agentgate/policy/internal/ruleset"
)

// The keys in this file change what other rules do when they fire, in whichever file those stand.

// A raise turns some notices into approvals.
type raise struct {
	rules ruleset.Patterns
	from  event.Severity
}

// A ruleUse is an id by which "raise" or "lower" names rules.
type ruleUse struct {
	file   string
	name   doc.Value
	lowers bool
}

// effects reads "raise", "lower" and the top-level "approvals".
func (p *parser) effects(top doc.Value) {
	for _, item := range p.List(top.Key("raise")) {
		if p.Mapping(item, nil, "rule", "severity") {
			p.needsOneOf(item, "rule", "severity")
			p.raises = append(p.raises, raise{rules: p.patterns(item.Key("rule")), from: p.severity(item)})
			p.noteRules(item.Key("rule"), false)
		}
	}
	for _, item := range p.List(top.Key("lower")) {
		if w := p.waiver(item); w != nil {
			w.Lower()
			p.noteRules(item.Key("scope").Key("rule"), true)
		}
	}
	if approvals := top.Key("approvals"); p.Mapping(approvals, nil, "review") && p.isTrue(approvals.Key("review")) {
		p.Set.DemandsReview = true
	}
}

func (p *parser) isTrue(flag doc.Value) bool { return p.Is(flag, doc.Bool) && flag.Text == "true" }

func (p *parser) noteRules(names doc.Value, lowers bool) {
	for _, name := range p.OneOrMore(names) {
		if !strings.ContainsAny(name.Text, "!@") {
			p.ruleUses = append(p.ruleUses, ruleUse{file: p.File, name: name, lowers: lowers})
		}
	}
}

// applyEffects comes when all files have been read.
func (p *parser) applyEffects() {
	for _, rule := range p.Set.Rules {
		rule.Review = rule.Review || p.Set.DemandsReview
		if rule.IsNotice() && slices.ContainsFunc(p.raises, func(r raise) bool { return r.takes(rule) }) {
			rule.Verdict = ruleset.Approval
			rule.Severity = cmp.Or(rule.Severity, ruleset.NoticeSeverity)
			if rule.Role == ruleset.RoleNotice {
				rule.Role = ruleset.RoleEscalate
			}
		}
	}
	for _, use := range p.ruleUses {
		p.checkRuleUse(use)
	}
}

func (r raise) takes(rule *ruleset.Rule) bool {
	return r.rules.Match(rule.ID) && cmp.Or(rule.Severity, ruleset.NoticeSeverity).Rank() >= r.from.Rank()
}

// checkRuleUse objects to a name that changes nothing. A rule that does as wanted
// already is no mistake: a pack may have changed its mind.
func (p *parser) checkRuleUse(use ruleUse) {
	wanted := ownSyntax.Patterns(use.name.Text)
	var ids []string
	var named []*ruleset.Rule
	for _, rule := range p.Set.Rules {
		if rule.Role == ruleset.RoleListed {
			continue
		}
		ids = append(ids, rule.ID)
		if wanted.Match(rule.ID) {
			named = append(named, rule)
		}
	}
	canBeNotice := func(r *ruleset.Rule) bool { return r.IsNotice() || r.CanBeLowered() }
	p.File = use.file
	switch {
	case len(named) == 0:
		fix := "write the id that a report shows for the rule"
		if doc.IsNearMiss(use.name.Text, ids...) {
			fix = doc.Suggest(use.name.Text, ids)
		}
		p.neverFires(use.name, fmt.Sprintf("is %q, which is the id of no rule", use.name.Text), fix)
	case use.lowers && !slices.ContainsFunc(named, canBeNotice):
		p.neverFires(use.name, fmt.Sprintf("is %q, which cannot be lowered", use.name.Text),
			`only an approval of a listed tool becomes a notice; to accept a refusal, put this under "waivers"`)
	}
}
