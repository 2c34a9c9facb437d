package parse

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/cond"
	"github.com/agentgate/agentgate/policy/internal/decimal"
	"github.com/agentgate/agentgate/policy/internal/ruleset"
	"github.com/agentgate/agentgate/policy/lock"
	"github.com/agentgate/agentgate/policy/redact"
)

// The functions in this file add to the set, for every language.

const maxRuleText = 300

// addRule gives the rule its index, and an id that no other has.
func (p *parser) addRule(r ruleset.Rule) *ruleset.Rule {
	wanted := r.ID
	for n := 2; p.ids[r.ID] != (event.Place{}); n++ {
		r.ID = fmt.Sprintf("%s#%d", wanted, n)
	}
	p.ids[r.ID] = r.Place
	r.Index = len(p.Set.Rules)
	r.Approvers = max(r.Approvers, 1)
	if r.LooksAcross() {
		r.Key = event.Digest("", r.About, r.Text)[:16]
	}
	r.Text = redact.Clip(r.Text, maxRuleText)
	p.Set.Rules = append(p.Set.Rules, &r)
	return &r
}

// selectFor has the rule look at the selected events.
func (p *parser) selectFor(r *ruleset.Rule, purpose ruleset.Purpose, selector ruleset.Selector) {
	p.Set.EventRules = append(p.Set.EventRules, &ruleset.EventRule{Selector: selector, Rule: r, Purpose: purpose})
}

// addEventRule adds a rule that objects to each selected event.
func (p *parser) addEventRule(r ruleset.Rule, selector ruleset.Selector) {
	r.About = selector.String()
	r.Text = cmp.Or(r.Text, "it is "+r.About)
	r.When = selector.When
	p.selectFor(p.addRule(r), ruleset.Judge, selector)
}

func (p *parser) addEntry(e ruleset.Entry) *ruleset.Entry {
	e.File = p.bit
	p.Set.Entries = append(p.Set.Entries, &e)
	return &e
}

func (p *parser) addLimit(l *ruleset.Limit, r ruleset.Rule) {
	r.About = fmt.Sprintf("%s per %s of %s", l.Measure, l.Per, r.About)
	if l.Scope != "" {
		r.Text += " for one " + l.Scope
		r.About += " for one " + l.Scope
	}
	r.Role = ruleset.RoleLimit
	r.Limit = l
	l.Rule = p.addRule(r)
	l.Index = len(p.Set.Limits)
	p.Set.Limits = append(p.Set.Limits, l)
}

func (p *parser) addCap(l *ruleset.Limit, r ruleset.Rule, selector ruleset.Selector) {
	most := decimal.Format(&l.Max)
	r.About = selector.String()
	r.Text = fmt.Sprintf("there are more than %s %s per %s", most, selector.Plural(), l.Per)
	if l.Measure == ruleset.MeasureSpend {
		r.Text = fmt.Sprintf("%s spend more than %s per %s", selector.Plural(), most, l.Per)
	}
	p.addLimit(l, r)
	p.selectFor(l.Rule, ruleset.Charge, selector)
}

func (p *parser) addLoop(l *ruleset.Loop, r ruleset.Rule, selector ruleset.Selector) {
	r.Role = ruleset.RoleLoop
	r.Loop = l
	r.About = "repeats of " + selector.String()
	r.Text = fmt.Sprintf("the same call is made %d times (a read, %d times) within %d calls",
		l.Repeats, l.ReadRepeats, l.Window)
	if l.CycleRepeats > 0 {
		r.Text += fmt.Sprintf(", or up to %d calls go round %d times", l.CycleLength, l.CycleRepeats)
	}
	p.selectFor(p.addRule(r), ruleset.Compare, selector)
}

// link works out what follows from the rules as a whole.
func (p *parser) link() {
	set := p.Set
	slices.SortStableFunc(set.EventRules, func(a, b *ruleset.EventRule) int { return cmp.Compare(a.Purpose, b.Purpose) })
	set.Judged = withKinds(set.Judged, event.ToolCall)
	for _, r := range set.EventRules {
		if r.Purpose.GetsVerdict() {
			set.Judged = withKinds(set.Judged, r.Kinds...)
		} else {
			set.Watched = withKinds(set.Watched, r.Kinds...)
		}
		set.WantsOutcomes = set.WantsOutcomes || r.Rule.LooksAcross()
		// To RunLedger, an empty name is a name like any other.
		r.WantsResultName = p.Dialect == "" && r.Kinds.Has(event.Result) && !r.Tools.MatchAll()
	}
	p.applyEffects()
	p.linkActions()
	p.addTrustRules()
	set.Unreadable = p.addRule(ruleset.Rule{
		ID: "unreadable", Place: event.Place{File: "built in"}, Role: ruleset.RoleUnreadable, Verdict: ruleset.Refused,
		Text: "the rules allow what was sent",
	})
	p.watchFields()
	set.Seal()
}

// addTrustRules lets one judge answer for gate.lock too, by what the proxy has recorded of it.
// They come last, since reports leave them out unless they were used.
func (p *parser) addTrustRules() {
	at := event.Place{File: lock.FileName}
	restricted := p.addRule(ruleset.Rule{
		ID: "trust/restricted", Place: at, Role: ruleset.RoleTrust, Verdict: ruleset.Approval,
		Review: p.Set.DemandsReview, Text: "its server is restricted, and the tool is not known to only read",
		Kind: ruleset.ReasonApproval, Fix: "have a person approve these calls, or raise the level with gate trust add",
	})
	withheld := p.addRule(ruleset.Rule{
		ID: "trust/withheld", Place: at, Role: ruleset.RoleTrust, Verdict: ruleset.Refused,
		Text: "the tool is new or has changed since its server was pinned",
		Kind: ruleset.ReasonDenied, Fix: "see the change with gate trust verify, and accept it with gate trust update",
	})
	p.Set.Trust = map[event.Trust]*ruleset.Rule{event.Restricted: restricted, event.Withheld: withheld}
}

func withKinds(kinds ruleset.Kinds, more ...event.Kind) ruleset.Kinds {
	for _, kind := range more {
		if !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// linkActions has commands parsed if some rule names an action, or a waiver excludes one.
func (p *parser) linkActions() {
	set := p.Set
	var first, firstNotice event.Place
	for _, entry := range set.Entries {
		if entry.Listed != nil && entry.Tools.NameAnAction() {
			set.ActionFiles |= entry.File
			first = cmp.Or(first, entry.Listed.Place)
			set.WantsRepeats = set.WantsRepeats || entry.MindsRepeats()
		}
	}
	for _, r := range set.EventRules {
		if !r.Tools.NameAnAction() {
			continue
		}
		set.WantsRepeats = set.WantsRepeats || r.Rule.MindsRepeats()
		if r.Rule.IsNotice() {
			firstNotice = cmp.Or(firstNotice, r.Rule.Place)
		} else {
			first = cmp.Or(first, r.Rule.Place)
		}
	}
	for _, w := range set.Waivers {
		if w.Tools.ExcludeAnAction() {
			first = cmp.Or(first, w.Info.Place)
		}
	}

	unclear := ruleset.Rule{
		ID: "actions", Place: first, Role: ruleset.RoleUnclear, Verdict: ruleset.Refused,
		Text: "the rules allow what the call did",
	}
	if first == (event.Place{}) { // at most a notice is missed
		unclear.Place = firstNotice
		unclear.Verdict = ruleset.Pass
		unclear.Text = "what the call did deserves a notice"
	}
	if unclear.Place != (event.Place{}) {
		set.Unclear = p.addRule(unclear)
	}
}

// watchFields lists the fields that a call may lack without making a rule unknown.
func (p *parser) watchFields() {
	for _, entry := range p.Set.Entries {
		for _, rule := range entry.Rules {
			entry.Fields = append(entry.Fields, p.watch(rule, cond.Fields(rule.When))...)
		}
		if entry.Listed != nil {
			entry.Fields = append(entry.Fields, p.watch(entry.Listed, entry.Price.Fields())...)
		}
	}
	for _, r := range p.Set.EventRules {
		if p.Dialect == "" {
			r.Fields = p.watch(r.Rule, slices.Concat(cond.Fields(r.When), r.SourceFields()))
		}
	}
}

func (p *parser) watch(rule *ruleset.Rule, fields []*cond.Field) []*ruleset.WatchedField {
	if rule.IsBuiltIn() {
		return nil
	}
	first := len(p.Set.Fields)
	for _, f := range fields {
		p.Set.Fields = append(p.Set.Fields, &ruleset.WatchedField{Index: len(p.Set.Fields), Rule: rule, Field: f})
	}
	return slices.Clip(p.Set.Fields[first:])
}
