package assess

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy/action"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/cond"
	"github.com/agentgate/agentgate/policy/internal/relate"
	"github.com/agentgate/agentgate/policy/internal/ruleset"
	"github.com/agentgate/agentgate/policy/redact"
)

// Related is what an observation has for a relation: a question, or what a source has found.
type Related struct {
	Question *relate.Question
	Sighting relate.Sighting
}

// ready gives a subject what the tests on earlier events need, which few calls do.
func (a *Assessor) ready(s *subject) *cond.Subject {
	own := &a.subjects[0]
	if a.event.Facts != nil {
		own.Kept = a.event.Facts.Values
	}
	if a.followed != nil {
		a.followed.Kept = own.Kept
		own.Call = a.followed
	}
	if s != own && s.Call == nil {
		s.Call = cmp.Or(a.followed, &own.Subject)
		s.Kept = own.Kept
		s.Scope = a.scopeOf(s)
	}
	return &s.Subject
}

// leaveOut keeps relations from following a login to its own service, which is where it belongs.
func (a *Assessor) leaveOut(login string) {
	if login != "" {
		a.followed = a.subjects[0].Detached()
		a.followed.Args.JSON = strings.ReplaceAll(a.followed.Args.JSON, login, "")
	}
}

// scopeOf numbers an action among the distinct ones of its name, since not all rules see repeats.
func (a *Assessor) scopeOf(s *subject) string {
	var distinct []string
	for i := 1; i < len(a.subjects); i++ {
		if other := &a.subjects[i]; other.Action == s.Action && !slices.Contains(distinct, other.Args.JSON) {
			distinct = append(distinct, other.Args.JSON)
		}
		if &a.subjects[i] == s {
			break
		}
	}
	return fmt.Sprintf("%s/%d/", s.Action, slices.Index(distinct, s.Args.JSON))
}

// tryRelated leaves the condition to the state, unless the call settles it alone.
func (a *Assessor) tryRelated(rule *ruleset.Rule, s *subject, when cond.Condition) {
	answer := cond.Eval(when, a.ready(s))
	if !answer.IsUnknown() {
		a.try(rule, s, answer)
		return
	}
	a.observe(rule, s, ruleset.Judge, cond.Unknown{}, "")
	question := &relate.Question{When: when, Subject: s.Detached(), At: a.event.Place}
	a.observations[len(a.observations)-1].Related = &Related{Question: question}
}

// remember notes what a source finds in an event that it selects.
func (a *Assessor) remember(r *ruleset.EventRule, s *subject) {
	selected := s.Selects(r, &s.Subject)
	// An agent writes its subagent's prompt, and may have taken it from anywhere.
	isDelegation := a.event.Kind == event.Prompt && a.event.IsOfSubagent() && !r.Actors.IsSet()
	if !selected.Possible() || a.event.IsCarried() || isDelegation {
		return
	}
	found := r.Source.InCall(a.ready(s))
	if selected.IsUnknown() {
		found = relate.Found{Values: event.Values{Key: found.Key, Same: found.Same}, Cause: cond.EarlierCall}
	}
	// A call has one result, however many of its actions are selected.
	isSame := func(o Observation) bool { return o.Source == r.Source }
	if r.Source.ReadsResults() && slices.ContainsFunc(a.observations[a.firstObservation:], isSame) {
		return
	}
	a.sight(r, found, false)
}

// rememberResult notes what a source finds in a result, before anyone knows whose it is.
func (a *Assessor) rememberResult(r *ruleset.EventRule, s *subject) {
	isNamed := r.Source.AnyCall || r.NamesResult(s.Plan)
	switch {
	case a.event.IsCarried():
	case !r.MaySelectResult(s.Plan):
		// If its id ties it to a selected call after all, that call's values are not known.
		trigger := Trigger{Hit: Hit{Rule: r.Rule, Unknown: cond.Unknown{Cause: cond.NoTool}}, Purpose: r.Purpose}
		trigger.Source = r.Source
		a.observations = append(a.observations, Observation{Trigger: trigger})
	default:
		if isNamed {
			a.watchResult(r)
		}
		a.sight(r, a.foundInResult(r.Source), isNamed)
	}
}

// foundInResult reads a result once for all the sources that look for the same.
func (a *Assessor) foundInResult(source *relate.Source) relate.Found {
	found, isRead := a.inResult[source.Key()]
	if !isRead {
		found = source.InResult(a.event)
		if a.inResult == nil {
			a.inResult = map[string]relate.Found{}
		}
		a.inResult[source.Key()] = found
	}
	return found
}

func (a *Assessor) watchResult(r *ruleset.EventRule) {
	if slices.ContainsFunc(r.Fields, func(w *ruleset.WatchedField) bool { return !a.Tally.Fields[w.Index].Found }) {
		result, _ := r.Source.ResultSubject(a.event)
		a.watch(r.Fields, &subject{Subject: *result, Plan: a.subjects[0].Plan})
	}
}

func (a *Assessor) sight(r *ruleset.EventRule, found relate.Found, isNamed bool) {
	o := Observation{Trigger: Trigger{Hit: Hit{Rule: r.Rule}, Purpose: r.Purpose, Source: r.Source, IsNamed: isNamed}}
	if r.Purpose == ruleset.Remember || !found.IsNothing() {
		o.Related = &Related{Sighting: relate.Sighting{Found: found, Origin: relate.OriginOf(a.event)}}
	}
	a.observations = append(a.observations, o)
}

// Values returns what a ledger must have of an event for its relations, made with the key.
// stored is the event as the ledger will show it.
func (a *Assessor) Values(e, stored *event.Event, effects *action.Effects, key redact.Key) map[string]event.Values {
	values := map[string]event.Values{}
	inCall := func(t *cond.Test, s *cond.Subject) event.Values {
		r := a.Rules.Relations[t.Relation]
		return r.Seal(r.In(t, s), key)
	}

	a.begin(e, effects)
	for i := range a.subjects {
		s := &a.subjects[i]
		for _, entry := range s.Entries {
			for _, rule := range entry.Rules {
				if rule.Relates && entry.Takes(e, a.class) {
					cond.Keep(cond.Tests(rule.When), a.ready(s), inCall, values)
				}
			}
		}
		for _, r := range s.EventRules {
			if r.Purpose == ruleset.Judge && r.Rule.Relates && r.Takes(e, a.class) {
				cond.Keep(cond.Tests(r.When), a.ready(s), inCall, values)
			}
		}
	}
	if stored.Args.JSON != e.Args.JSON {
		for name, own := range values {
			values[name] = relate.Shuffle(own)
		}
	}
	maps.Insert(values, maps.All(a.sourceValues(stored, key)))
	return values
}

// sourceValues leaves out a result without values, if the ledger shows as much.
func (a *Assessor) sourceValues(stored *event.Event, key redact.Key) map[string]event.Values {
	values := map[string]event.Values{}
	keep := func(name string, source *relate.Source, found relate.Found) {
		values[name] = relate.Shuffle(relate.Seal(found.Stored(), key, source.Form))
	}
	for i := range a.subjects {
		s := &a.subjects[i]
		for _, r := range s.EventRules {
			switch {
			case r.Source == nil || !r.Takes(a.event, a.class):
			case r.Purpose == ruleset.Remember && len(r.Source.Fields(false)) > 0:
				keep(r.Source.KeyIn(a.ready(s)), r.Source, r.Source.InCall(a.ready(s)))
			case r.Purpose == ruleset.RememberResult && r.MaySelectResult(s.Plan):
				if found := a.foundInResult(r.Source); !found.IsNothing() || !r.Source.InResult(stored).IsNothing() {
					keep(r.Source.Key(), r.Source, found)
				}
			}
		}
	}
	return values
}
