package llm

import (
	"cmp"
	"slices"

	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/gate/ledger"
	"github.com/agentgate/agentgate/gate/llm/internal/conversation"
	"github.com/agentgate/agentgate/gate/llm/internal/wire"
	"github.com/agentgate/agentgate/policy/event"
)

// A review takes the parts of one answer in order. The answer reaches the client whole or not at all.
type review struct {
	*exchange
	answer *wire.Answer
	// firstNotes go on the first line of the answer, with its usage.
	firstNotes []ledger.Note
	hasLine    bool
	// passed are the calls that were let through before one was refused.
	passed  []event.Event
	refusal *guard.Refusal
}

// conclude records an answer and its cost, and says if the client must not get it. minBytes
// is the least that the model is known to have written. isCut means that the answer broke off.
func (x *exchange) conclude(answer *wire.Answer, minBytes int, isCut bool) *wire.Error {
	r := &review{exchange: x, answer: answer, firstNotes: x.notes}
	if !answer.IsFinal {
		answer.Usage = estimate(answer, x.sentBytes, minBytes)
		r.firstNotes = append(r.firstNotes, ledger.Note{Name: "usage", Text: "estimated"})
	}
	// It is paid for, however long a call waits and whatever becomes of it.
	r.refusal = x.charge(answer)
	if answer.Fault != "" {
		r.refusal = cmp.Or(x.unchecked("the model's answer cannot be read: "+answer.Fault), r.refusal)
	}
	if isCut && x.config.Mode.Guards() {
		r.refusal = &guard.Refusal{Code: codeUpstream}
	}

	if isCut { // a client that runs half a call all the same shows it in its next request
		isHalf := func(p wire.Part) bool { return p.Kind == event.ToolCall && !p.Args.IsWhole() }
		answer.Parts = slices.DeleteFunc(answer.Parts, isHalf)
	}

	calls := map[int]conversation.Call{}
	for i := range answer.Parts {
		switch p := &answer.Parts[i]; p.Kind {
		case event.ToolCall:
			var events []event.Event
			events, calls[i] = callsOf(p)
			for _, e := range events {
				r.take(e, p.IsHosted)
			}
		case event.Result:
			r.take(resultOf(p, conversation.Call{ID: p.ID, Tool: p.Tool}), true)
		default:
			r.take(event.Event{Kind: event.Response, Args: p.Args}, false)
		}
	}
	if !r.hasLine {
		r.take(event.Event{Kind: event.Response, Args: event.TextArgs("")}, true)
	}

	if r.refusal == nil && isCut && len(answer.Parts) == 0 {
		return nil // the client will ask again
	}
	if r.refusal == nil {
		x.turn.Issue(answer, calls)
		return nil
	}
	r.takeBack()
	if isCut {
		return nil // the caller knows the cause
	}
	return x.refuse(r.refusal)
}

// take judges an event, unless it has happened already or the answer is lost anyway.
func (r *review) take(e event.Event, hasHappened bool) {
	var notes []ledger.Note
	if e.Kind != event.Result {
		e.Model = cmp.Or(r.answer.Model, r.model)
	}
	if !r.hasLine {
		e.Usage = &r.answer.Usage
		notes = r.firstNotes
		r.hasLine = true
	}
	switch {
	case hasHappened:
		r.refusal = cmp.Or(r.refusal, r.record(e, notes...))
	case r.refusal != nil:
		e.Outcome = event.Denied
		_ = r.record(e, notes...) // there is a refusal already
	default:
		asking := guard.Hold
		isHalf := r.answer.IsUnfinished || !e.Args.IsWhole() && e.Args.JSON != ""
		if isHalf { // which nobody can approve
			asking = guard.CannotAsk
		}
		r.refusal = r.judge(e, asking, notes...)
		if r.refusal == nil && e.Kind == event.ToolCall {
			r.passed = append(r.passed, e)
		}
	}
}

// takeBack records that the calls which passed will not run after all.
func (r *review) takeBack() {
	for _, call := range r.passed {
		result := event.Event{Kind: event.Result, Tool: call.Tool, ID: call.ID, Outcome: event.Denied}
		result.Args = event.TextArgs("not passed on, since another part of the same answer was refused")
		_ = r.record(result) // there is a refusal already
	}
}
