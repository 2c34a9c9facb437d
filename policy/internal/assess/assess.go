// Package assess holds one event against the rules.
//
// Start with [Assessor.Assess]. A rule that needs no other event is answered
// there, and is a [Hit] if it fires. For a rule across calls the assessor makes
// an [Observation], which package state weighs in order of time. So events can
// be assessed on any core, and their arguments dropped afterwards.
package assess

import (
	"slices"
	"time"

	"github.com/agentgate/agentgate/policy/action"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/cond"
	"github.com/agentgate/agentgate/policy/internal/relate"
	"github.com/agentgate/agentgate/policy/internal/ruleset"
)

// An Assessor takes one event at a time, and reuses its memory.
type Assessor struct {
	Rules *ruleset.Set
	// Permissions are those the agent holds. Nil means all.
	Permissions []string
	// Now decides which waivers have expired.
	Now   time.Time
	Tally *Tally

	hits         []DetailedHit
	observations []Observation
	plans        map[string]*ruleset.Plan // by the text of their names

	// These are about the event in hand.
	event            *event.Event
	subjects         []subject // the event's own, then its actions'
	class            event.Class
	unclear          bool          // it may have further actions
	followed         *cond.Subject // the call as relations see all its text, if not as it is
	charged          []charge
	digests          *ruleset.Digests        // once a waiver has asked for them
	inResult         map[string]relate.Found // by the keys of the sources
	firstObservation int
}

// A subject is what one rule looks at: the event itself, or one of its actions.
type subject struct {
	cond.Subject
	*ruleset.Plan
	masked  bool // a run of tests whose failure the command hides
	guessed bool // an action that an unknown program may not have run
}

// An Assessment is what an event comes to by itself. It is valid until [Assessor.Reset].
type Assessment struct {
	Hits         []DetailedHit
	Observations []Observation
	Class        event.Class
	// Fake means that the rules want the call answered without running it.
	Fake bool
}

// MayObject reports whether some rule has objected to the event, or still can.
func (a *Assessment) MayObject() bool {
	getsVerdict := func(o Observation) bool { return o.Purpose.GetsVerdict() }
	return len(a.Hits) > 0 || slices.ContainsFunc(a.Observations, getsVerdict)
}

// Reset lets go of all assessments, and of the input that they point into.
func (a *Assessor) Reset() {
	clear(a.hits)
	clear(a.observations)
	a.hits = a.hits[:0]
	a.observations = a.observations[:0]
}

// Assess applies the rules in the order that the manual gives. effects is nil
// unless the event is a call to a coding agent's tool.
func (a *Assessor) Assess(e *event.Event, effects *action.Effects) Assessment {
	firstHit := len(a.hits)
	a.begin(e, effects)
	if e.Kind == event.LeftOut {
		a.applyToLeftOut(e.LeftOutKinds())
	} else {
		a.applyRules(effects)
	}
	if effects != nil && !e.IsCarried() {
		for _, clue := range effects.Clues {
			a.observations = append(a.observations, observationOf(clue))
		}
	}
	return Assessment{
		Hits:         slices.Clip(a.hits[firstHit:]),
		Observations: slices.Clip(a.observations[a.firstObservation:]),
		Class:        a.class,
		Fake:         slices.ContainsFunc(a.subjects[0].Entries, func(e *ruleset.Entry) bool { return e.Fake }),
	}
}

// Class returns the class that an assessment of the event would have.
func (a *Assessor) Class(e *event.Event, effects *action.Effects) event.Class {
	a.begin(e, effects)
	return a.class
}

func (a *Assessor) begin(e *event.Event, effects *action.Effects) {
	a.event = e
	a.unclear = effects != nil && effects.Unclear != ""
	a.charged = a.charged[:0]
	a.digests = nil
	a.followed = nil
	clear(a.inResult)
	a.firstObservation = len(a.observations)

	var answers map[string]bool
	if e.Facts != nil {
		answers = e.Facts.Answers
	}
	a.subjects = a.subjects[:0]
	a.addSubject(ruleset.NameOf(e), e.Args, answers)
	if a.judgesActions(effects) {
		a.leaveOut(effects.Login)
		for _, act := range effects.Actions {
			name := ruleset.Name{Text: act.Name, IsAction: true}
			s := a.addSubject(name, event.Args{JSON: act.Params.JSON()}, act.Answers)
			s.Gaps = act.Params.Gaps()
			s.masked = act.Name == action.TestRun && act.Params.Flag("masked")
			s.guessed = act.Guessed
		}
	}
	a.class = a.classify()
}

func (a *Assessor) judgesActions(effects *action.Effects) bool {
	return effects != nil && a.Rules.Unclear != nil
}

// addSubject reuses the memory of the last event's subjects.
func (a *Assessor) addSubject(name ruleset.Name, args event.Args, answers map[string]bool) *subject {
	n := len(a.subjects)
	a.subjects = slices.Grow(a.subjects, 1)[:n+1]
	s := &a.subjects[n]
	s.Reset(args, cond.FoldersOf(a.event), answers)
	s.Tool = name.Bare()
	s.Plan = a.planFor(name)
	s.masked = false
	s.guessed = false
	return s
}

// planFor spares most events the set's own table, which all cores share.
func (a *Assessor) planFor(name ruleset.Name) *ruleset.Plan {
	if plan := a.plans[name.Text]; plan != nil && plan.IsFor(name) {
		return plan
	}
	if a.plans == nil {
		a.plans = map[string]*ruleset.Plan{}
	}
	plan := a.Rules.PlanFor(name)
	a.plans[plan.Name] = plan
	return plan
}

func (a *Assessor) applyRules(effects *action.Effects) {
	if a.event.Kind == event.ToolCall && a.event.Tool == event.UnreadableTool { // which not even "*" lists
		a.answer(a.Rules.Unreadable, &a.subjects[0], cond.Because(cond.Unreadable))
		return
	}
	a.applyTrust()
	for i := range a.subjects {
		s := &a.subjects[i]
		a.applyEntries(s)
		for _, rule := range s.EventRules {
			if rule.Takes(a.event, a.class) {
				a.applyEventRule(rule, s)
			}
		}
	}
	for _, rule := range a.Rules.Unlisted {
		if rule.Kinds.Has(a.event.Kind) && rule.Route.Takes(a.event) {
			a.applyUnlisted(rule, a.judgesActions(effects) && effects.Known)
		}
	}
	if a.judgesActions(effects) {
		a.applyUnclear(effects.Unclear)
	}
}

// answer notes how a rule that needs no other event came out, and returns the hit if there is one.
func (a *Assessor) answer(rule *ruleset.Rule, s *subject, answer cond.Answer) *DetailedHit {
	hit := Hit{Rule: rule, Unknown: answer.Unknown, Action: s.Action}
	if !answer.Possible() {
		a.Tally.Count(hit, answer)
		return nil
	}
	hit.Waiver = a.waiverFor(rule, s)
	a.Tally.Count(hit, answer)

	detailed := DetailedHit{Hit: hit}
	if s.Action != "" {
		detailed.Params = s.Args.JSON
	}
	a.hits = append(a.hits, detailed)
	return &a.hits[len(a.hits)-1]
}

// observe leaves the answer to the state.
func (a *Assessor) observe(rule *ruleset.Rule, s *subject, purpose ruleset.Purpose, u cond.Unknown, value string) {
	hit := Hit{Rule: rule, Unknown: u, Action: s.Action, Waiver: a.waiverFor(rule, s)}
	trigger := Trigger{Hit: hit, Purpose: purpose, Stored: StoredIn(a.event, rule.Key)}
	trigger.Carried = a.event.IsCarried()
	a.observations = append(a.observations, Observation{Trigger: trigger, Value: value})
}
