package parse

import (
	"fmt"
	"slices"

	"github.com/agentgate/agentgate/policy/internal/cond"
	"github.com/agentgate/agentgate/policy/internal/doc"
	"github.com/agentgate/agentgate/policy/internal/ruleset"
)

// The rules in this file stand outside "tools", and select their own events.

const (
	maxCalls         = 1_000_000_000
	maxLoopWindow    = 1000
	usualCycleLength = 4
)

// eventRules reads the top-level "deny", "escalate" or "notice".
func (p *parser) eventRules(list doc.Value, model ruleset.Rule) {
	choosing := slices.Concat(selectorKeys, []string{"after"})
	for i, item := range p.List(list) {
		if !p.Mapping(item, nil, slices.Concat(choosing, labelKeys)...) {
			continue
		}
		p.needsOneOf(item, choosing...)
		var selector ruleset.Selector
		relations := p.withRelations(func() { selector = p.selectorIn(item) })
		r := model
		r.ID = fmt.Sprintf("%s/%d", model.ID, i+1)
		r.About = selector.String()
		r.Text = "it is " + r.About
		r.When = selector.When
		added := p.addWithAfter(relations.markedOn(p.labelled(r, item)), item.Key("after"))
		p.remember(added, relations, selector)
		p.selectFor(added, ruleset.Judge, selector)
	}
}

// addWithAfter adds a rule that may wait for an earlier event.
func (p *parser) addWithAfter(r ruleset.Rule, after doc.Value) *ruleset.Rule {
	r.After = p.selector(after)
	if r.After == nil {
		return p.addRule(r)
	}
	r.Kind = ruleset.ReasonSequence
	r.Text += " after " + r.After.String()
	r.About += " after " + r.After.String()
	added := p.addRule(r)
	p.selectFor(added, ruleset.After, *r.After)
	return added
}

func (p *parser) cap(id string, item doc.Value) {
	keys := slices.Concat([]string{"calls", "spend", "on_exceed", "scope"}, selectorKeys, labelKeys)
	if !p.Mapping(item, []string{"per"}, keys...) {
		return
	}
	l := &ruleset.Limit{
		Measure: ruleset.MeasureCalls,
		Per:     p.Choice(item.Key("per"), ruleset.PerSession, ruleset.PerDay),
		Scope:   p.limitScope(item.Key("scope"), "all"),
	}
	switch {
	case item.Has("calls") == item.Has("spend"):
		p.Fail(item, `must have either "calls" or "spend"`, "write one cap for each, such as {calls: 50, per: session}")
	case item.Has("calls"):
		l.Max.SetInt64(int64(p.Integer(item.Key("calls"), 0, 0, maxCalls)))
	default:
		l.Measure = ruleset.MeasureSpend
		l.Max.Set(p.Amount(item.Key("spend")))
	}
	if l.Per == ruleset.PerSession {
		if l.Scope == ruleset.ScopeAgent {
			p.Fail(item.Key("scope"), "cannot be agent for a cap per session", `remove it, or select the agent with "actor"`)
		}
		l.Scope = "" // it goes without saying
	}
	selector := p.selectorIn(item)
	r := ruleset.Rule{ID: id, Verdict: p.effect(item.Key("on_exceed"))}
	p.addCap(l, p.labelled(r, item), selector)
}

// limitScope reads who has a total of their own. shared is the word for nobody, and the default.
func (p *parser) limitScope(scope doc.Value, shared string) string {
	if choice := p.Choice(scope, shared, ruleset.ScopeAgent, ruleset.ScopeSession); choice != shared {
		return choice
	}
	return ""
}

func (p *parser) loop(item doc.Value) {
	own := []string{"repeats", "read_repeats", "window", "cycle_repeats", "cycle_length", "ignore", "on_exceed"}
	if !p.Mapping(item, nil, slices.Concat(own, selectorKeys, labelKeys)...) {
		return
	}
	selector := p.selectorIn(item)
	r := p.labelled(ruleset.Rule{ID: "loop", Verdict: p.effect(item.Key("on_exceed"))}, item)
	l := p.loopOf(item.Key("repeats"), item.Key("read_repeats"), item.Key("window"), item.Key("ignore"))
	if l.Repeats > l.Window {
		p.Fail(item, fmt.Sprintf("can never fire: %d repeats do not fit in a window of %d calls", l.Repeats, l.Window),
			"raise the window")
	}
	p.cycles(item, l)
	p.addLoop(l, r, selector)
}

func (p *parser) cycles(item doc.Value, l *ruleset.Loop) {
	if !item.Has("cycle_repeats") {
		if item.Has("cycle_length") {
			p.Fail(item.Key("cycle_length"), `can never fire without "cycle_repeats"`, "add that, such as cycle_repeats: 5")
		}
		return
	}
	l.CycleRepeats = p.Integer(item.Key("cycle_repeats"), 2, 2, maxLoopWindow)
	l.CycleLength = p.Integer(item.Key("cycle_length"), usualCycleLength, 1, maxLoopWindow)
	if l.CycleRepeats*l.CycleLength > l.Window {
		cause := fmt.Sprintf("can never fire: %d rounds of %d calls do not fit in a window of %d calls",
			l.CycleRepeats, l.CycleLength, l.Window)
		p.Fail(item, cause, "raise the window")
	}
}

// loopOf reads the settings of a loop breaker, whatever a language calls them.
func (p *parser) loopOf(repeats, readRepeats, window, ignore doc.Value) *ruleset.Loop {
	l := &ruleset.Loop{
		Repeats:     p.Integer(repeats, 3, 2, maxCalls),
		ReadRepeats: p.Integer(readRepeats, 10, 2, maxCalls),
		Window:      p.Integer(window, 30, 2, maxLoopWindow),
	}
	for _, name := range p.List(ignore) {
		l.Ignore = append(l.Ignore, p.Name(name))
	}
	return l
}

func (p *parser) require(id string, item doc.Value) {
	if !p.Mapping(item, []string{"call"}, slices.Concat([]string{"after", "before", "on_missing"}, labelKeys)...) {
		return
	}
	call := p.selector(item.Key("call"))
	after := p.selector(item.Key("after"))
	before := p.selector(item.Key("before"))
	if !item.Has("after") && !item.Has("before") {
		p.Fail(item, "does not say when the call is due",
			`add "after" (such as the last edit), "before" (such as a push), or both`)
	}
	if call == nil {
		return
	}
	call.When = cond.Strict(call.When)
	r := ruleset.Rule{ID: id, Role: ruleset.RoleRequire, Verdict: p.effect(item.Key("on_missing"))}
	r = p.labelled(r, item)
	r.Require = &ruleset.Requirement{Call: call, After: after, AtEnd: before == nil}
	r.Text = call.String() + " has not succeeded"
	if after != nil {
		r.Text += " since " + after.String()
	}
	r.About = r.Text
	if before != nil {
		r.About = before.String() + " when " + r.Text
	} else {
		r.Text = "the session ends, and " + r.Text
	}
	added := p.addRule(r)

	p.selectFor(added, ruleset.Attempt, *call)
	if after != nil {
		p.selectFor(added, ruleset.MakeDue, *after)
	}
	if before != nil {
		p.selectFor(added, ruleset.Deadline, *before)
	}
}
