// Package ruleset is the compiled form of the rules, whatever their language.
//
// Start with [Set]. Its [Entry] values say what holds for listed tools, its
// [EventRule] values what holds for selected events, and a [Plan] is those that
// concern one name. Package parse builds a set; nothing changes it afterwards.
package ruleset

import (
	"slices"
	"sync"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/cond"
	"github.com/agentgate/agentgate/policy/internal/relate"
)

// A Set is a rules file with all that it extends.
type Set struct {
	Thresholds Thresholds
	// AllowsMissingRuns makes a notice of an agent's commit without a run.
	AllowsMissingRuns bool
	// DemandsReview means that every rule has [Rule.Review].
	DemandsReview bool

	Rules      []*Rule // by Rule.Index
	Entries    []*Entry
	EventRules []*EventRule // in order of purpose
	Unlisted   []*UnlistedRule
	Limits     []*Limit           // by Limit.Index
	Relations  []*relate.Relation // by Test.Relation
	Sources    []*relate.Source   // by Source.Index
	Waivers    []*Waiver
	Fields     []*WatchedField // by WatchedField.Index

	// Unclear is for a call whose actions cannot be worked out. It is nil if no
	// rule names an action, and commands are then not parsed.
	Unclear *Rule
	// Unreadable is for a call that stands for something which its recorder could not read. No file writes it.
	Unreadable *Rule
	// Trust has the rule for each thing that gate.lock can hold against a call. No file writes them.
	Trust map[event.Trust]*Rule
	// WantsRepeats means that it matters how often, and in which order, one call's actions happen.
	WantsRepeats bool
	// ActionFiles are the files that list an action.
	ActionFiles Files

	DefaultClass event.Class // of a call that has none
	Costs        *Costs      // nil unless some cap takes them
	DefaultPrice *Price      // of a spend that has none

	// Judged are the kinds that get a verdict. Rules only remember the Watched.
	Judged, Watched Kinds
	// WantsOutcomes means that some rule depends on how earlier calls ended.
	WantsOutcomes bool

	entries    *index[*Entry, *Plan]
	eventRules *index[*EventRule, *Plan]
	waivers    waiverIndex
	plans      sync.Map // by Name
}

// Seal readies a set that is complete for use.
func (s *Set) Seal() {
	s.entries = newIndex(s.Entries, byTool(func(e *Entry) Patterns { return e.Tools }))
	s.eventRules = newIndex(s.EventRules, byTool(func(r *EventRule) Patterns { return r.Tools }))
	s.waivers = newWaiverIndex(s.Waivers)
	if len(s.Waivers) > 0 {
		for _, rule := range s.Rules {
			rule.pinned = rule.pin()
		}
	}
}

// Wants reports whether the rules have a use for events of this kind.
func (s *Set) Wants(kind event.Kind) bool {
	switch {
	case kind == event.LeftOut:
		isOther := func(k event.Kind) bool { return k != event.ToolCall }
		return slices.ContainsFunc(s.Judged, isOther) || slices.ContainsFunc(s.Watched, isOther)
	case kind == event.Pruned, kind.IsReply() && s.WantsOutcomes:
		return true
	}
	return s.Judged.Has(kind) || s.Watched.Has(kind)
}

// ResultFilter returns nil unless all that the rules want of results is their secrets, if they have any.
func (s *Set) ResultFilter() func(text string) bool {
	needsAll := func(r *EventRule) bool {
		if r.Purpose == RememberResult {
			return !r.Source.WantsOnlySecrets()
		}
		return r.Kinds.Has(event.Result) || r.Rule.MindsRepeats()
	}
	if !s.Watched.Has(event.Result) || slices.ContainsFunc(s.EventRules, needsAll) {
		return nil
	}
	return relate.MayHoldSecret
}

// WantsResultNames reports whether some rule selects results by their tool.
func (s *Set) WantsResultNames() bool {
	return slices.ContainsFunc(s.EventRules, func(r *EventRule) bool { return r.WantsResultName })
}

// Files has one bit for each rules file.
type Files uint64

// An Entry is what one file says of the tools and actions with some names.
type Entry struct {
	Selector
	File Files
	// Listed stands for the entry in the usage table. An entry without it only
	// classifies or prices a tool, which stays unmapped.
	Listed *Rule

	// Unlisting marks an entry whose rules apply, but which may not list its tools.
	Unlisting bool
	// Rank decides between the entries of one file on risk, class and price.
	Rank     int
	HighRisk *Rule // nil at low risk
	Class    event.Class
	Price    *Price
	Fake     bool

	Permission     string
	PermissionRule *Rule   // nil without a permission
	Rules          []*Rule // deny, escalate, notice and extra, in that order
	Limits         []*Limit
	Fields         []*WatchedField
}

// MindsRepeats is [Rule.MindsRepeats] for all that the entry says.
func (e *Entry) MindsRepeats() bool {
	return e.Price != nil || len(e.Limits) > 0 || slices.ContainsFunc(e.Rules, (*Rule).MindsRepeats)
}

// A WatchedField is one that a rule of the user's reads, and may have misspelt.
type WatchedField struct {
	Index int
	Rule  *Rule
	Field *cond.Field
}

// An UnlistedRule judges the events that some files do not list.
type UnlistedRule struct {
	Rule  *Rule
	Files Files
	Kinds Kinds
	Route Route
}

// An EventRule ties a rule to events that it looks at, listed or not.
type EventRule struct {
	Selector
	Rule    *Rule
	Purpose Purpose
	// WantsResultName means that it selects results by their tool, and cannot tell without one.
	WantsResultName bool
	Fields          []*WatchedField
	// Source is set if the events are remembered for a relation. SourceTools are then those of its calls.
	Source      *relate.Source
	SourceTools Patterns
	// SourceNamesAction means that it may select a call of any tool, by what the call does.
	SourceNamesAction bool
}

// NamesResult reports whether a result of this name is surely of a tool that the source selects.
func (r *EventRule) NamesResult(p *Plan) bool {
	return !p.name.IsUnknown && r.SourceTools.Match(p.Name, p.bareName)
}

// MaySelectResult reports whether the source may select the call of a result of this name.
func (r *EventRule) MaySelectResult(p *Plan) bool {
	return p.name.IsUnknown || r.SourceNamesAction || r.NamesResult(p)
}

// SourceFields lists the named fields that its source reads in these events.
func (r *EventRule) SourceFields() []*cond.Field {
	if r.Source == nil {
		return nil
	}
	isWhole := func(f *cond.Field) bool { return f.Path == cond.AnyField || f.Path == relate.ResultField }
	return slices.DeleteFunc(r.Source.Fields(r.Purpose == RememberResult), isWhole)
}

// A Purpose is what an event means to a rule. For one subject the purposes come
// in this order, so that a call is not its own earlier call.
type Purpose uint8

// The purposes.
const (
	Judge          Purpose = iota // the rule fires, provided that its "after" holds
	Deadline                      // what is required must have succeeded by now
	Charge                        // it counts towards a limit or a cap
	Compare                       // it may be a repeat
	CompareRead                   // it may be a repeated read
	After                         // it is what "after" waits for
	MakeDue                       // it makes the required call due
	Attempt                       // it is the required call
	Cost                          // it is a result, which may say what its call has cost
	Touch                         // it shows something of a path, which later calls' actions may depend on
	Remember                      // it has values that a later call is compared with
	RememberResult                // it is a result, which may have such values
)

// GetsVerdict reports whether a rule can object to an event for this purpose.
func (p Purpose) GetsVerdict() bool { return p <= CompareRead || p == MakeDue }

// TestsOn lists the tests that the rules may try on an event's own arguments.
func (s *Set) TestsOn(e *event.Event) []*cond.Test { return s.testsOn(s.PlanFor(NameOf(e)), e.Kind) }

// TestsOnAction lists those that they may try on an action's params.
func (s *Set) TestsOnAction(name string) []*cond.Test {
	return s.testsOn(s.PlanFor(Name{Text: name, IsAction: true}), event.ToolCall)
}

func (s *Set) testsOn(plan *Plan, kind event.Kind) []*cond.Test {
	var tests []*cond.Test
	for _, entry := range plan.Entries {
		if entry.Kinds.Has(kind) {
			for _, rule := range entry.Rules {
				tests = append(tests, cond.Tests(rule.When)...)
			}
		}
	}
	for _, r := range plan.EventRules {
		if r.Kinds.Has(kind) {
			tests = append(tests, cond.Tests(r.When)...)
		}
	}
	for _, w := range s.Waivers {
		if w.TakesName(plan) {
			tests = append(tests, cond.Tests(w.When)...)
		}
	}
	return tests
}

// FieldsOn lists the fields of an event's own arguments that the rules may read.
func (s *Set) FieldsOn(e *event.Event) []*cond.Field {
	var fields []*cond.Field
	plan := s.PlanFor(NameOf(e))
	if e.Kind == event.ToolCall {
		fields = plan.Price.Fields()
	}
	if e.Kind == event.Cost {
		fields = CostPrice().Fields()
	}
	for _, test := range s.TestsOn(e) {
		fields = append(fields, test.Fields()...)
	}
	for _, entry := range plan.Entries {
		for _, limit := range entry.Limits {
			if e.Kind == event.ToolCall {
				fields = append(fields, limit.Amount.Field)
			}
		}
	}
	return fields
}

// Loops lists the loop breakers that look at events of this kind.
func (s *Set) Loops(kind event.Kind) []*Loop {
	var loops []*Loop
	for _, r := range s.EventRules {
		if r.Rule.Loop != nil && r.Kinds.Has(kind) {
			loops = append(loops, r.Rule.Loop)
		}
	}
	return loops
}
