package ruleset

import (
	"strings"

	"github.com/agentgate/agentgate/policy/action"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/cond"
)

// A Name is a tool's or an action's.
type Name struct {
	Text string
	// Prefix counts the bytes of Text that name the tool's MCP server.
	Prefix   int
	IsAction bool
	// IsUnknown marks a result that names no tool. It could be that of any.
	IsUnknown bool
}

// NameOf sees through the prefix that a proxy gives to one of several servers'
// tools, so that a tool is not renamed out from under its rules.
func NameOf(e *event.Event) Name {
	rest, ok := strings.CutPrefix(e.Tool, e.Server)
	if ok && e.Server != "" && strings.HasPrefix(rest, "__") {
		return Name{Text: e.Tool, Prefix: len(e.Server) + len("__")}
	}
	return Name{Text: e.Tool, IsUnknown: e.Tool == "" && e.Kind == event.Result}
}

// Bare is the name without its server's prefix.
func (n Name) Bare() string { return n.Text[n.Prefix:] }

// A Plan is all that follows from a name alone, so that a call meets only the
// rules that concern it, however many there are.
type Plan struct {
	Name       string
	Action     string // the name again, if it is an action's
	Verb       action.Verb
	Entries    []*Entry
	EventRules []*EventRule
	Risky      []*Entry    // of each file the most specific, if it is high risk
	Class      event.Class // as the rules declare it
	Price      *Price
	// SuggestsCode means that, by its name, the tool may run what it is given.
	SuggestsCode bool

	name     Name
	bareName string // without its MCP server's prefix
}

// IsFor reports whether [Set.PlanFor] returns this plan for the name.
func (p *Plan) IsFor(name Name) bool { return p.name == name }

// Selects says whether one of the plan's EventRules selects a subject of this name.
func (p *Plan) Selects(r *EventRule, s *cond.Subject) cond.Answer {
	answer := cond.Eval(r.When, s)
	if p.name.IsUnknown && r.WantsResultName {
		return answer.And(cond.Because(cond.NoTool))
	}
	return answer
}

// PlanFor is safe for concurrent use.
func (s *Set) PlanFor(name Name) *Plan {
	plan, ok := s.plans.Load(name)
	if !ok {
		kept := name
		kept.Text = strings.Clone(name.Text) // or it would hold on to its whole chunk of input
		plan, _ = s.plans.LoadOrStore(kept, s.newPlan(kept))
	}
	return plan.(*Plan)
}

func (s *Set) newPlan(name Name) *Plan {
	p := &Plan{Name: name.Text, bareName: name.Bare(), name: name}
	p.Verb = action.VerbOf(p.bareName)
	p.SuggestsCode = action.NameSuggestsCode(name.Text)
	if name.IsAction {
		p.Action = p.Name
	}
	for _, i := range s.entries.find(p) {
		if entry := s.Entries[i]; entry.TakesName(p) {
			p.Entries = append(p.Entries, entry)
		}
	}
	for _, i := range s.eventRules.find(p) {
		if rule := s.EventRules[i]; rule.TakesName(p) || name.IsUnknown && rule.WantsResultName {
			p.EventRules = append(p.EventRules, rule)
		}
	}
	for _, entry := range p.mostSpecific(func(e *Entry) bool { return e.Listed != nil }) {
		if entry.HighRisk != nil {
			p.Risky = append(p.Risky, entry)
		}
	}
	for _, entry := range p.mostSpecific(func(e *Entry) bool { return e.Class != event.Unclassified }) {
		p.Class = event.Heavier(p.Class, entry.Class)
	}
	// What is extended comes first, so its price cannot be undercut.
	if priced := p.mostSpecific(func(e *Entry) bool { return e.Price != nil }); len(priced) > 0 {
		p.Price = priced[0].Price
	}
	return p
}

// byTool finds what a plan is made of.
func byTool[Item any](toolsOf func(Item) Patterns) aspect[Item, *Plan] {
	return aspect[Item, *Plan]{
		demands: func(item Item) []string { return toolsOf(item).names() },
		offers:  func(p *Plan) ([]string, bool) { return []string{p.Name, p.bareName}, !p.name.IsUnknown },
	}
}

// mostSpecific returns one entry for each file, of those that have a say.
func (p *Plan) mostSpecific(hasSay func(*Entry) bool) []*Entry {
	var best []*Entry
	for _, entry := range p.Entries {
		last := len(best) - 1
		switch {
		case !hasSay(entry):
		case last < 0 || best[last].File != entry.File:
			best = append(best, entry)
		case entry.outranks(best[last]):
			best[last] = entry
		}
	}
	return best
}

// outranks lets high risk win a tie.
func (e *Entry) outranks(other *Entry) bool {
	if e.Rank != other.Rank {
		return e.Rank > other.Rank
	}
	return e.HighRisk != nil && other.HighRisk == nil
}
