package policy

import (
	"slices"
	"sync"

	"github.com/agentgate/agentgate/policy/agents"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/assess"
	"github.com/agentgate/agentgate/policy/internal/journal"
	"github.com/agentgate/agentgate/policy/internal/ruleset"
	"github.com/agentgate/agentgate/policy/internal/state"
	"github.com/agentgate/agentgate/policy/redact"
)

// A Live decides events as they come, and gives the verdicts that a [Judge]
// will give on their record, provided that none [Live.IsLate]. Only a
// requirement that falls due at the end of a session is left to the Judge, and an
// approval or denial that a later line tells of. It is safe for concurrent use.
type Live struct {
	mutex    sync.Mutex
	rules    *Rules
	options  Options
	assessor *assess.Assessor
	state    *state.State
	// sessions has those that are not in memory. It is nil if all are.
	sessions SessionStore
}

// A Decision is the ruling on one event.
type Decision struct {
	*Ruling
	Class event.Class `json:"class,omitempty"`
	// Fake means that the rules want the call answered without running it.
	Fake bool `json:"fake,omitzero"`
	// IfListed is the decision that an unmapped call would get if the rules listed
	// its tool. It is nil for any other.
	IfListed *Decision `json:"-"`
	// Detail says what tipped the verdict.
	Detail redact.Text `json:"detail,omitzero"`
	// Answers are those that depended on earlier events. Among a line's
	// [event.Facts], they keep its verdict when those events have been pruned.
	Answers map[string]bool `json:"-"`
}

// NewLive returns a live judge that has seen no events.
func NewLive(rules *Rules, options Options) *Live {
	tally := assess.NewTally(rules.set)
	return &Live{
		rules: rules, options: options,
		assessor: rules.newAssessor(options, tally),
		state:    state.New(rules.set, tally),
	}
}

// Decide judges an event after the earlier ones, and asks outcomeOf what becomes
// of it: no outcome if the call goes ahead, or else [Denied] or [Faked]. Unless
// it is denied, it counts towards every cap before any other call is decided. A
// result also concludes its call.
//
// outcomeOf must not use l. If it is nil, the event has its own outcome. The
// error is that of the [SessionStore].
func (l *Live) Decide(e *event.Event, outcomeOf func(*Decision) event.Outcome) (*Decision, error) {
	effects := l.rules.effectsOf(e, false)
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if err := l.recall(e.SessionKey()); err != nil {
		return nil, err
	}
	if first := e.SameAs(); first != nil {
		if err := l.recall(event.SessionKey(first.Session)); err != nil {
			return nil, err
		}
	}
	step := state.Step{
		Time: journal.Micros(e.Time), Order: journal.Micros(e.Time),
		Session: e.SessionKey(), Actor: e.Actor, CallID: e.ID, SameAs: e.SameAs(), Answers: map[string]bool{},
	}
	if e.Kind == event.ToolCall {
		step.ID, step.Outcome, step.Open = e.ID, e.Outcome, true
	}
	if e.Kind.IsReply() {
		l.state.End(step.Session, e.ID, e.Outcome, step.Order)
	}
	if isUnsettled(e, effects) || runsScript(effects) {
		effects = l.rules.effectsInTurn(l.state, e)
		state.StoreRecalled(step.Answers, effects.Recalled)
	}

	var assessment assess.Assessment
	if l.rules.assesses(e.Kind) {
		l.assessor.Reset()
		l.assessor.Now = l.options.now() // a proxy may outlive a waiver
		assessment = l.assessor.Assess(e, effects)
	}
	step.Observations = assessment.Observations

	var decision *Decision
	l.state.Apply(&step, func(across []assess.DetailedHit) {
		decision = l.newDecision(e, &assessment, across)
		decision.Answers = step.Answers
		if outcomeOf == nil {
			return
		}
		// The outcome that a result carries is its call's. The result itself has happened.
		if outcome := outcomeOf(decision); e.Kind == event.ToolCall {
			step.Outcome = outcome
			step.HasResult = outcome == "" && l.options.ResultsFollow
		}
	})
	return decision, nil
}

func (l *Live) newDecision(e *event.Event, a *assess.Assessment, across []assess.DetailedHit) *Decision {
	hits := slices.Concat(a.Hits, across)
	d := l.decisionBy(e, a, hits)
	if d.Unmapped {
		isUnmapped := func(h assess.DetailedHit) bool { return h.Rule.Role == ruleset.RoleUnmapped }
		d.IfListed = l.decisionBy(e, a, slices.DeleteFunc(hits, isUnmapped))
	}
	return d
}

func (l *Live) decisionBy(e *event.Event, a *assess.Assessment, hits []assess.DetailedHit) *Decision {
	var counted []assess.Hit
	for _, h := range hits {
		if !slices.Contains(counted, h.Hit) {
			counted = append(counted, h.Hit)
		}
	}
	record := oversight{approvedBy: len(agents.People(e.ApprovedBy, e.Actor)), denied: e.Outcome == event.Denied}
	d := &Decision{Ruling: newRuling(counted, record, reasonFor), Class: a.Class, Fake: a.Fake}
	if d.Verdict != Pass && !l.options.NoPreviews {
		d.Detail = detailOf(hits)
	}
	return d
}

// IsLate reports whether the event's time is before that of one which l has
// taken in, and which may bear on it. To decide it, [Live.Replay] the earlier
// events into a new Live.
func (l *Live) IsLate(e *event.Event) (bool, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if err := l.recall(e.SessionKey()); err != nil {
		return false, err
	}
	at := journal.Micros(e.Time)
	return l.state.IsLate(e.SessionKey(), at) || e.Kind == event.ToolCall && at < l.state.Latest(), nil
}
