package join

import (
	"slices"
	"strings"

	"github.com/agentgate/agentgate/gate/message"
	"github.com/agentgate/agentgate/gate/trace/internal/identity"
	"github.com/agentgate/agentgate/policy/event"
)

// This file follows what the input of a later span says of earlier calls. That is never a call of its
// own. It ties the traces of one conversation together, and says what no tool's span does.

type recall struct {
	id, tool   uint64
	args       event.Args
	outcome    event.Outcome
	result     *heldText
	decision   *Decision
	isAnswered bool
}

func (j *spanJoiner) newRecall(trace uint64, call *message.PastCall) recall {
	r := recall{id: identity.Hash(call.ID), tool: j.toolHash(call.Tool), isAnswered: call.IsAnswered}
	if call.IsApproved || !identity.IsRandom(call.ID) {
		r.args = event.Args{JSON: strings.Clone(call.Args.JSON), Partial: call.Args.Partial}
	}
	switch {
	case call.Outcome == event.Denied:
		r.decision = &Decision{Rejects: true}
	case call.IsApproved:
		r.decision = &Decision{Approves: true, Args: r.args}
	}
	if call.Outcome == event.Failed { // a history need not mark an error, so it shows no success
		r.outcome = event.Failed
	}
	if !call.Result.IsZero() && (!identity.IsRandom(call.ID) || !j.hasResult[identity.Combine(trace, r.id)]) {
		r.result = j.shelf.put(call.Result)
	}
	return r
}

// followRecalls takes all evidence in order of time, once the calls are joined.
func followRecalls(held []*evidence) {
	if !slices.ContainsFunc(held, func(e *evidence) bool { return e.context != nil && e.context.recalls != nil }) {
		return
	}
	byID := recent{}
	for _, e := range held {
		if e.context != nil {
			for i := range e.context.recalls {
				e.follow(&e.context.recalls[i], byID)
			}
		}
		if call := e.call(); call.isCall && call.asAsked() == e {
			e.conversation.root().lastCall = e
			byID.add(e.bareIDKey(), e)
			if call.id != e.id {
				byID.add(call.bareIDKey(), e)
			}
		}
	}
}

func (e *evidence) follow(r *recall, byID recent) {
	own := e.conversation.root()
	isRecalled := func(asked *evidence) bool {
		hasOtherArgs := asked.contradictsArgs(r.args) && asked.call().contradictsArgs(r.args)
		return asked.tool == r.tool && !hasOtherArgs
	}
	asked := byID.find(r.id, func(asked *evidence) bool { return asked.conversation.root() == own && isRecalled(asked) })
	if asked == nil && own.lastCall == nil {
		asked = byID.find(r.id, func(asked *evidence) bool {
			// If it has gone on since, this is another branch, which must not answer for that one.
			last := asked.conversation.root().lastCall
			isLatest := last == nil || last.isOfStep(asked) || last.start <= asked.start
			return isLatest && asked.conversation.couldBe(own) && isRecalled(asked)
		})
	}
	if asked == nil {
		return
	}

	asked.conversation.goOnIn(own)
	call := asked.call()
	if r.decision != nil {
		call.decide(r.decision)
	}
	if r.isAnswered && !call.isAnswered {
		call.takeAnswer(r, e.start, len(e.context.recalls) == 1)
	}
}

// takeAnswer completes a call whose result a model was told at some time.
func (e *evidence) takeAnswer(r *recall, told int64, isAlone bool) {
	e.isAnswered = true
	if e.role != Executed {
		e.outcome = moreSpecific(e.outcome, r.outcome)
		e.text = r.result
		e.toolEnd = told
		return
	}

	if e.text == nil {
		e.text = r.result
	}
	// JavaScript's spans start on a whole millisecond, so a call may seem to outlast the next one's
	// start. Calls that were made together must still overlap.
	seemsLater := told < e.toolEnd && e.toolEnd < told+millisecond
	if seemsLater && (e.start < told || e.start == told && isAlone) {
		e.toolEnd = told
	}
}
