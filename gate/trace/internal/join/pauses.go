package join

import (
	"cmp"
	"slices"

	"github.com/agentgate/agentgate/gate/trace/internal/identity"
	"github.com/agentgate/agentgate/policy/event"
)

// This file joins a call that was paused to what a person decided, and to the run that followed.

// A Decision is a person's answer about a call that was paused.
type Decision struct {
	// Interrupt is the id of the one that it answers, if the record says.
	Interrupt         string
	Approves, Rejects bool
	// Args are those that the person approved, if they are known or edited.
	Args event.Args
}

// pausePairings find the call that a pause is about.
var pausePairings = []pairing{
	{(*evidence).askedIDKey, (*evidence).wasAskedAndCouldHavePaused},
	{(*evidence).askedArgsKey, (*evidence).wasAskedAndCouldHavePaused},
	{(*evidence).askedIDKey, (*evidence).couldHavePaused},
	{(*evidence).askedArgsKey, (*evidence).couldHavePaused},
	{(*evidence).askedToolKey, func(call, pause *evidence) bool {
		return call.couldHavePaused(pause) && call.asAsked().agreesWith(pause)
	}},
	// Agents that work side by side count each other's steps.
	{(*evidence).argsKey, func(call, _ *evidence) bool { return call.role != Executed }},
}

// wasAskedAndCouldHavePaused prefers the request to the run in a later trace, which is yet to be joined to it.
func (e *evidence) wasAskedAndCouldHavePaused(pause *evidence) bool {
	return e.asked != nil && e.couldHavePaused(pause)
}

func (e *evidence) couldHavePaused(pause *evidence) bool {
	if e.role != Executed {
		return true
	}
	// Once the agent's run has stopped, it goes on under another span.
	return pause.start <= e.start && (pause.role != AwaitsApproval || pause.parent != e.parent)
}

// unmaskPauses takes a span for a tool's run if its agent did not stop. Only the tool's own
// output then said that it waits for approval.
func unmaskPauses(held []*evidence) {
	waiting := map[uint64][]*evidence{} // by their parent
	for _, e := range held {
		parent := spanKey(e.trace, e.parent)
		switch {
		case e.role == AwaitsApproval && e.parent != identity.Hash(""):
			waiting[parent] = append(waiting[parent], e)
		case e.asksModel:
			for _, run := range waiting[parent] {
				class := *run.evidenceClass
				class.role = Executed
				run.evidenceClass = &class
				run.outcome = event.Ran
			}
			delete(waiting, parent)
		}
	}
}

// withoutRaisedAgain keeps an interrupt in the innermost span only. It ends each span above that too.
func withoutRaisedAgain(pauses []*evidence) []*evidence {
	keyOf := func(e *evidence) uint64 { return identity.Combine(e.interrupt, e.askedArgsKey()) }
	innermost := map[uint64]*evidence{}
	for _, e := range pauses {
		innermost[keyOf(e)] = e
	}
	return slices.DeleteFunc(pauses, func(e *evidence) bool {
		return e.name == "" || e.role == AwaitsDecision && innermost[keyOf(e)].span != e.span
	})
}

// An openStep is the latest step of a conversation that left calls waiting.
type openStep struct {
	number           int32
	requests, pauses []*evidence
}

// applyDecisions gives each call the decision that its conversation was resumed with.
func applyDecisions(held []*evidence) {
	if !slices.ContainsFunc(held, func(e *evidence) bool { return e.context != nil && e.context.decisions != nil }) {
		return
	}
	open := map[*conversation]*openStep{}
	for _, e := range held {
		step := open[e.conversation]
		if e.context != nil && step != nil && e.context.decisions != nil {
			step.decide(e)
		}
		isPause := e.role.isPause() && (e.isCall || e.joinedTo != nil)
		if !isPause && e.call().asked != e {
			continue
		}
		// A model's span may start in the same millisecond as the resumed run around it.
		if step == nil || step.number != e.step && (isPause || len(step.pauses) == 0) {
			step = &openStep{number: e.step}
			open[e.conversation] = step
		}
		if isPause {
			step.pauses = append(step.pauses, e)
		} else if step.number == e.step {
			step.requests = append(step.requests, e)
		}
	}
}

func (s *openStep) decide(resume *evidence) {
	byInterrupt := map[string][]*Decision{}
	for i := range resume.context.decisions {
		d := &resume.context.decisions[i]
		byInterrupt[d.Interrupt] = append(byInterrupt[d.Interrupt], d)
	}
	for interrupt, decisions := range byInterrupt {
		waiting := s.waitingFor(interrupt, resume.start)
		if len(waiting) != len(decisions) { // only their order says which is about which
			continue
		}
		for i, e := range waiting {
			decision := *decisions[i]
			if decision.Args.JSON == "" && e.args().IsWhole() {
				decision.Args = e.args()
			}
			e.call().decide(&decision)
		}
	}
	*s = openStep{}
}

// waitingFor returns what an interrupt asked about, or without an id what any did.
func (s *openStep) waitingFor(interrupt string, resumed int64) []*evidence {
	if len(s.pauses) == 0 { // not all instrumentation records the interrupt
		return slices.DeleteFunc(slices.Clone(s.requests), func(e *evidence) bool {
			return e.call().role == Executed && e.call().start < resumed
		})
	}
	byRole := map[Role][]*evidence{}
	for _, e := range s.pauses {
		if interrupt == "" || e.interrupt == identity.Hash(interrupt) {
			byRole[e.role] = append(byRole[e.role], e)
		}
	}
	if asked := byRole[AwaitsDecision]; asked != nil { // a tool around them was only stopped too
		return asked
	}
	return byRole[Interrupted]
}

// decide lets an approval stand, since a run may be resumed twice from one saved state.
func (e *evidence) decide(d *Decision) {
	if e.decision == nil || !e.decision.Approves {
		e.decision = d
	}
	if e.role != Executed && d.Approves && d.Args.IsWhole() {
		e.setArgs(d.Args)
	}
}

// resumptions are the ways to find the waiting call that a run without a request is of, from the surest on.
var resumptions = []pairing{
	{(*evidence).bareIDKey, func(waiting, run *evidence) bool {
		switch {
		case waiting.tool != run.tool:
			return false
		case waiting.isOfStep(run):
			return true
		case run.step > 0 || !run.args().IsWhole() || !waiting.conversation.couldBe(run.conversation):
			return false
		}
		// Any conversation may have a call_1. Under another id, an edit has left something as it was.
		isEdited := !identity.IsCounted(run.id) && run.sharesArgument(waiting.args())
		return isEdited || run.hasArgs(waiting.args())
	}},
	{(*evidence).askedToolKey, func(waiting, run *evidence) bool {
		return waiting.couldResumeAs(run) && run.mayHaveGot(waiting.args())
	}},
	// Without a name or an id, only a run that no model asked for can be a paused call's.
	{(*evidence).bareArgsKey, func(waiting, run *evidence) bool {
		if waiting.pause == nil || run.step > 0 || waiting.step < waiting.conversation.steps {
			return false
		}
		// If no request is recorded, another conversation's run would pass for an approved one.
		isSure := waiting.asked != nil || waiting.pause.role != AwaitsApproval
		return isSure && waiting.conversation.couldBe(run.conversation) && waiting.couldResumeAs(run)
	}},
}

func (e *evidence) isOfStep(other *evidence) bool {
	return e.conversation == other.conversation && e.step == other.step
}

// couldResumeAs is for a run that has no id in common with the waiting call.
func (e *evidence) couldResumeAs(run *evidence) bool {
	isRejected := e.decision != nil && e.decision.Rejects && (e.pause == nil || e.pause.role != Interrupted)
	return !isRejected && !identity.AreOfTwoCalls(e.id, run.id) && (e.pause == nil || run.couldHavePaused(e.pause))
}

// resumeCalls joins each call that waited to its run, which may be in another trace, and have
// other arguments. It returns the calls that are left.
func resumeCalls(calls []*evidence) []*evidence {
	var open []*evidence
	for _, call := range calls {
		if call.role == Executed && call.asked == nil && call.pause == nil || call.role != Executed && call.outcome == "" {
			open = append(open, call)
		}
	}
	isRun := func(e *evidence) bool { return e.role == Executed }
	if !slices.ContainsFunc(open, isRun) {
		return calls
	}
	slices.SortStableFunc(open, func(a, b *evidence) int {
		return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(b.role.rank(), a.role.rank()))
	})

	open = resumeByRandomID(open)
	for _, way := range resumptions {
		waiting := recent{}
		for _, e := range open {
			if !isRun(e) {
				waiting.add(way.key(e), e)
			} else if call := waiting.find(way.key(e), func(w *evidence) bool {
				return w.joinedTo == nil && way.fits(w, e)
			}); call != nil {
				e.resume(call)
			}
		}
		open = slices.DeleteFunc(open, (*evidence).isResumed)
	}
	return slices.DeleteFunc(calls, func(e *evidence) bool { return e.joinedTo != nil })
}

// resumeByRandomID does not go by the order, since two hosts' clocks may differ.
func resumeByRandomID(open []*evidence) []*evidence {
	waiting := newIndex(slices.Clone(open), func(e *evidence) uint64 {
		if e.role == Executed {
			return 0
		}
		return e.randomIDKey()
	})
	for _, run := range open {
		if run.role != Executed {
			continue
		}
		call := waiting.find(run.randomIDKey(), true, func(w *evidence) bool {
			isEdited := w.decision != nil && w.decision.Approves // perhaps into a call of another tool
			isSameRun := run.conversation.couldBe(w.conversation) || w.agreesWith(run)
			return isSameRun && (w.tool == run.tool || run.isNameless() || isEdited)
		})
		if call != nil {
			run.resume(call)
		}
	}
	return slices.DeleteFunc(open, (*evidence).isResumed)
}

func (e *evidence) isResumed() bool {
	return e.joinedTo != nil || e.role == Executed && (e.asked != nil || e.pause != nil)
}

// resume takes in the call as it waited.
func (e *evidence) resume(waiting *evidence) {
	name, tool := e.name, e.tool
	isRenamed := waiting.decision != nil && !e.isNameless()
	e.join(waiting)
	if isRenamed {
		e.name, e.tool = name, tool
	}
	waiting.conversation.goOnIn(e.conversation)
}

// conclude says what became of a call that was put before a person. What a tool's span shows counts first.
func (e *evidence) conclude() {
	hasRun := e.role == Executed
	isHeld := e.pause != nil && e.pause.role == AwaitsApproval
	switch {
	case e.outcome == event.Denied:
	case e.decision != nil && e.decision.Approves:
		e.isApproved = e.hasArgs(e.decision.Args)
	case e.decision != nil && e.decision.Rejects && !hasRun:
		e.outcome = event.Denied
	case isHeld && hasRun:
		e.isApproved = e.hasArgs(e.pause.args())
	case isHeld && (e.isAnswered || e.pause.conversation.steps > e.pause.step): // the run went on without it
		e.outcome = event.Denied
	}

	switch {
	case hasRun:
	case e.outcome == event.Denied || !e.isAnswered:
		e.text = nil
	case e.isApproved:
		e.outcome = cmp.Or(e.outcome, event.Ran)
	}
}

// approveResumedTurns is for an SDK that has no span of the pause. It shows the turn again, without a
// request to the model, and runs in it only the calls that were approved.
func (j *spanJoiner) approveResumedTurns(calls []*evidence) {
	if len(j.resumedTurns) == 0 {
		return
	}
	approved := map[uint64]*evidence{}
	for _, call := range calls {
		turn, isResumed := j.resumedTurns[spanKey(call.trace, call.parent)]
		isFunction := call.role == Executed && call.args().IsWhole() // and no handoff
		if isResumed && j.askedTurns[turn] && isFunction && call.outcome != event.Denied {
			approved[spanKey(call.trace, call.span)] = call
		}
	}
	// An agent that is used as a tool goes on because a call inside it was decided.
	for _, call := range calls {
		j.tree.eachAbove(call.place(), func(key uint64) {
			if approved[key] != call {
				delete(approved, key)
			}
		})
	}
	for _, call := range approved {
		call.isApproved = true
	}
}
