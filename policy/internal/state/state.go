// Package state is what the rules across calls remember: limits, caps, repeats,
// "after", requirements, and what a session has shown of its files.
//
// Start with [State.Apply], the one step by which both the batch judge and the
// live one take in an event. [State.End] concludes a call. Steps must come in
// order of time within their session.
//
// What a ledger has lost or left out is unknown, never clean: see [State.Prune]
// and [State.LeaveOut].
package state

import (
	"math"
	"slices"
	"strings"

	"github.com/agentgate/agentgate/policy/action"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/assess"
	"github.com/agentgate/agentgate/policy/internal/cond"
	"github.com/agentgate/agentgate/policy/internal/relate"
	"github.com/agentgate/agentgate/policy/internal/ruleset"
)

// NoTime is the time of an event that has none.
const NoTime = math.MinInt64

// A State is not safe for concurrent use.
type State struct {
	// WantsDetail says whether a hit on the rule should be put into words.
	WantsDetail func(*ruleset.Rule) bool

	rules    *ruleset.Set
	tally    *assess.Tally
	windows  []map[string]*window // of the limits across sessions, by Limit.Index and agent
	sessions map[event.SessionKey]*session
	pruning  event.Pruning

	hits  []assess.DetailedHit // of the last step
	clues []action.Clue
}

// A session's maps are keyed by Rule.Index.
type session struct {
	// Clock counts its steps, and Latest is the time by which the last was ordered.
	Clock  int64 `json:"clock"`
	Latest int64 `json:"latest"`

	Caps         map[int]*window           `json:"caps,omitempty"`
	After        map[int]*afterState       `json:"after,omitempty"`
	Requirements map[int]*requirementState `json:"requirements,omitempty"`
	Recent       map[int][]string          `json:"recent,omitempty"` // fingerprints, oldest first
	Memory       action.Memory             `json:"memory,omitzero"`
	Related      map[int]*relate.Memory    `json:"related,omitempty"` // by Source.Index
	Open         map[string][]openCall     `json:"open,omitempty"`    // by id, oldest first
	Estimates    []estimate                `json:"estimates,omitempty"`
	CostsUnknown bool                      `json:"costs_unknown,omitzero"`
	LeftOut      []event.Kind              `json:"left_out,omitempty"`

	pruned bool // it has lost events
}

// A Step is one event, as the rules across calls see it.
type Step struct {
	// Number is the caller's, and comes back in an [UnmetRequirement].
	Number int
	// Time is in Unix microseconds, or [NoTime]. Order is the time by which the
	// step was put in its place, which an event without a time has too.
	Time, Order int64
	Session     event.SessionKey
	Actor, ID   string
	// CallID is the id that a call and its result have in the record.
	CallID string
	// SameAs is an earlier step of the same call, whose session must be in memory.
	SameAs *event.Sighting
	// Outcome is known from the start. Otherwise Open says that [State.End] may tell it.
	Outcome event.Outcome
	Open    bool
	// HasResult means that the record is known to have the call's result.
	HasResult    bool
	Observations []assess.Observation

	// Charges are filled in by [State.Apply].
	Charges []Charge
	// Answers, unless nil, are filled in for [event.Facts].
	Answers map[string]bool
}

func (step *Step) isOpen() bool { return step.Open && step.Outcome == "" && step.ID != "" }

// New returns a state that has seen no event. It counts its answers in tally.
func New(rules *ruleset.Set, tally *assess.Tally) *State {
	return &State{
		WantsDetail: func(*ruleset.Rule) bool { return true },
		rules:       rules,
		tally:       tally,
		windows:     make([]map[string]*window, len(rules.Limits)),
		sessions:    map[event.SessionKey]*session{},
	}
}

// Apply weighs a step against the earlier ones, and then takes it as having
// happened, unless it was denied. In between, decide may set its outcome; it can
// be nil. The hits are valid until the next step.
func (s *State) Apply(step *Step, decide func([]assess.DetailedHit)) []assess.DetailedHit {
	s.hits = s.hits[:0]
	step.Charges = step.Charges[:0]
	first, firstIn := s.firstSighting(step.SameAs)
	if first != nil {
		s.discount(step, first, firstIn)
	}
	var in *session
	if len(step.Observations) > 0 {
		in = s.session(step.Session)
		s.weigh(step, in)
	}
	if decide != nil {
		decide(s.hits)
	}
	if first != nil && step.Outcome != event.Denied {
		first.SeenAgain = true
	}
	switch {
	case in == nil || step.Outcome == event.Denied:
	case step.Observations[0].Carried:
		in.commitCarried(step)
	default:
		s.commit(step, in)
	}
	return s.hits
}

// commitCarried only leaves open what the session had to do by its end.
func (in *session) commitCarried(step *Step) {
	in.Clock++
	for i := range step.Observations {
		if o := &step.Observations[i]; o.Purpose == ruleset.MakeDue && o.Rule.Require.AtEnd {
			ensure(&in.Requirements, o.Rule.Index).take(&o.Trigger, step, in.Clock)
		}
	}
}

// weigh finds the rules that object to the step, and reserves nothing.
func (s *State) weigh(step *Step, in *session) {
	for i := range step.Observations {
		o := &step.Observations[i]
		var answer cond.Answer
		var detail string
		switch o.Purpose {
		case ruleset.Judge:
			answer, detail = s.weighJudged(step, in, i)
		case ruleset.Deadline:
			answer = in.isUnmet(step, i)
		case ruleset.Charge:
			answer, detail = s.weighCharge(step, in, o)
		case ruleset.Compare, ruleset.CompareRead:
			answer, detail = s.weighLoop(in, o)
		default:
			continue
		}
		if answer.Cause == cond.Pruned && o.Stored.IsSet {
			answer = cond.Is(o.Stored.Holds)
		} else {
			answer = o.Selected().And(answer)
		}
		s.note(step, o.Hit, answer, detail)
	}
}

func (s *State) note(step *Step, hit assess.Hit, answer cond.Answer, detail string) {
	hit.Unknown = answer.Unknown
	s.tally.Count(hit, answer)
	if step.Answers != nil && !answer.IsUnknown() {
		step.Answers[hit.Rule.Key] = step.Answers[hit.Rule.Key] || answer.Holds
	}
	if answer.Possible() {
		s.hits = append(s.hits, assess.DetailedHit{Hit: hit, Detail: detail})
	}
}

// commit takes a step that has just been weighed as having happened.
func (s *State) commit(step *Step, in *session) {
	in.Clock++
	in.Latest = max(in.Latest, step.Order)
	for i := range step.Charges {
		step.Charges[i].commit(step.Time)
	}
	s.clues = s.clues[:0]
	for i := range step.Observations {
		o := &step.Observations[i]
		switch o.Purpose {
		case ruleset.Compare, ruleset.CompareRead:
			in.rememberRepeat(o)
		case ruleset.Charge:
			in.rememberEstimate(step, o)
		case ruleset.Cost:
			s.settleCost(step, in, o)
		case ruleset.After:
			ensure(&in.After, o.Rule.Index).add(o.IsUnknown(), 1)
		case ruleset.MakeDue, ruleset.Attempt:
			ensure(&in.Requirements, o.Rule.Index).take(&o.Trigger, step, in.Clock)
		case ruleset.Remember, ruleset.RememberResult:
			in.remember(step, o)
		case ruleset.Touch:
			s.clues = append(s.clues, o.Clue())
		}
	}
	shown := in.Memory.Take(s.clues)
	if step.Outcome == event.Failed {
		in.Memory.TakeBack(shown, event.Failed)
	}
	if step.isOpen() {
		in.keepOpen(step, shown, s.hits)
	}
}

// IsLate reports whether a step of the session that is ordered at this time
// belongs before one that was applied already.
func (s *State) IsLate(key event.SessionKey, order int64) bool {
	in := s.sessions[key]
	return in != nil && order < in.Latest
}

// HasReached reports whether a step of the session was applied at this time or later.
func (s *State) HasReached(key event.SessionKey, order int64) bool {
	in := s.sessions[key]
	return in != nil && in.Clock > 0 && order <= in.Latest
}

// Prune says that the events of a ledger's Pruned line will never be applied.
func (s *State) Prune(line event.Args) {
	s.pruning.Merge(line)
	for key, in := range s.sessions {
		in.pruned = s.pruning.Cuts(key)
	}
}

// IsPruned reports whether the session has lost events.
func (s *State) IsPruned(key event.SessionKey) bool { return s.pruning.Cuts(key) }

// LeaveOut says that the session's events of these kinds were not stored.
func (s *State) LeaveOut(key event.SessionKey, kinds []event.Kind) {
	in := s.session(key)
	for _, kind := range kinds {
		if !slices.Contains(in.LeftOut, kind) {
			in.LeftOut = append(in.LeftOut, kind)
		}
	}
}

func (s *State) session(key event.SessionKey) *session {
	in := s.sessions[key]
	if in == nil {
		in = &session{Latest: NoTime, pruned: s.pruning.Cuts(key)}
		s.sessions[event.SessionKey(strings.Clone(string(key)))] = in
	}
	return in
}

// ensure returns the value under key, which it makes if need be.
func ensure[K comparable, V any](m *map[K]*V, key K) *V {
	if *m == nil {
		*m = map[K]*V{}
	}
	value := (*m)[key]
	if value == nil {
		value = new(V)
		(*m)[key] = value
	}
	return value
}
