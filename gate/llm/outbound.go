package llm

import (
	"cmp"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/gate/internal/codemode"
	"github.com/agentgate/agentgate/gate/ledger"
	"github.com/agentgate/agentgate/gate/llm/internal/conversation"
	"github.com/agentgate/agentgate/gate/llm/internal/wire"
	"github.com/agentgate/agentgate/policy/event"
)

// screen finds the request's conversation, records what is new in it, and says if something must not leave.
func (x *exchange) screen(request *wire.Request) *guard.Refusal {
	history := &historyJudge{exchange: x, asking: guard.Hold}
	x.turn = x.trackerOf(x.agent).Begin(request, ownSessionOf(x.in.Header), history.sessionAfter)
	x.session = x.turn.Session()

	place, refusal := x.turn.Screen(history)
	for history.waiting != nil { // not within Screen, which would hold up the session's other requests
		history.asking = x.awaitDecision(history.waiting)
		history.waiting = nil
		place, refusal = x.turn.Screen(history)
	}
	if refusal == nil {
		return nil
	}
	placed := *refusal
	placed.Cause = place + ": " + refusal.Cause
	if refusal.Code == guard.CodeDenied {
		placed.Fix = "nothing was sent; take that text out of the conversation, or start a new one"
	}
	return &placed
}

// A historyJudge turns the new parts of one request into events.
type historyJudge struct {
	*exchange
	asking guard.Asking
	// waiting is set if the last part needs a person's decision.
	waiting *guard.Call
	// recordedUpTo is the id of a call that is still to come, up to which an earlier proxy has recorded all.
	recordedUpTo string
}

// sessionAfter names a conversation that is new to this proxy. last is the last call in its history, if any.
func (h *historyJudge) sessionAfter(last *wire.Part) string {
	if last != nil {
		_, call := callsOf(last)
		if past, isRecorded := h.pastCall(call.ID); isRecorded {
			h.recordedUpTo = call.ID
			return cmp.Or(h.session, past.Session)
		}
	}
	return cmp.Or(h.session, h.config.Run, guard.NewID())
}

// pastCall looks for a call that an earlier proxy has recorded.
func (h *historyJudge) pastCall(id string) (guard.PastCall, bool) {
	past, isRecorded := h.pastCalls()[id]
	return past, isRecorded && (conversation.IsUnique(id) || past.Session == h.session)
}

// Text implements [conversation.Judge].
func (h *historyJudge) Text(p *wire.Part, call conversation.Call) *guard.Refusal {
	e := event.Event{Kind: p.Kind, Args: p.Args}
	if p.Kind == event.Result {
		e = resultOf(p, call)
	}
	switch {
	case p.IsDefinition:
		return h.judgeIfInDoubt(e, ledger.Note{Name: "role", Text: "tools"})
	case h.recordedUpTo != "", call.HasResult:
		return h.judgeIfInDoubt(e)
	case p.IsSystem && !h.guard.Wants(event.Prompt): // it would only bury what the user said
		return nil
	case p.IsSystem:
		return h.judgeNow(e, ledger.Note{Name: "role", Text: "system"})
	case p.Kind == event.Response:
		return h.judgeNow(h.modelsText(p.Args))
	}
	return h.judgeNow(e)
}

// modelsText is what a client says that the model wrote. Rules that leave the model's text
// alone must still see it, as it is about to be sent.
func (h *historyJudge) modelsText(text event.Args) event.Event {
	if h.guard.Wants(event.Prompt) && !h.guard.Wants(event.Response) {
		return event.Event{Kind: event.Prompt, Args: text}
	}
	return event.Event{Kind: event.Response, Args: text}
}

var fromHistory = ledger.Note{Name: "source", Text: "history"}

// PastCall implements [conversation.Judge]. Such a call has run, so only its text can still be stopped.
func (h *historyJudge) PastCall(p *wire.Part) (conversation.Call, *guard.Refusal) {
	events, call := callsOf(p)
	if refusal := h.judgeIfInDoubt(h.argumentsAsText(p.Args.JSON), fromHistory); refusal != nil {
		return call, refusal
	}
	if call.ID == h.recordedUpTo {
		h.recordedUpTo = ""
	}
	if past, isRecorded := h.pastCall(call.ID); isRecorded {
		call.HasResult = past.HasResult
		return call, nil
	}
	for _, e := range events {
		if refusal := h.record(e, fromHistory); refusal != nil {
			return call, refusal
		}
	}
	return call, nil
}

// ChangedCall implements [conversation.Judge]. Only what the client has put in is new to the model.
func (h *historyJudge) ChangedCall(p *wire.Part, written string) *guard.Refusal {
	var added event.Object
	for name, value := range gjson.Parse(p.Args.JSON).All() {
		if gjson.Get(written, gjson.Escape(name.Str)).String() != value.String() {
			added.Raw(name.Str, value.Raw)
		}
	}
	return h.judgeIfInDoubt(h.argumentsAsText(added.String()), fromHistory)
}

func (h *historyJudge) argumentsAsText(args string) event.Event {
	return h.modelsText(event.TextArgs(string(event.Canonical(args))))
}

// judgeIfInDoubt is for text that the ledger needs only if the rules have something against it.
func (h *historyJudge) judgeIfInDoubt(e event.Event, notes ...ledger.Note) *guard.Refusal {
	if !h.guard.Wants(e.Kind) || !h.guard.NewPreview()(h.complete(e)) {
		return nil
	}
	return h.judgeNow(e, notes...)
}

func (h *historyJudge) judgeNow(e event.Event, notes ...ledger.Note) *guard.Refusal {
	refusal, waiting := h.submit(e, h.asking, notes)
	h.waiting = waiting
	return refusal
}

// callsOf returns the events of a call, which are several for a script, and what its result belongs to.
func callsOf(p *wire.Part) ([]event.Event, conversation.Call) {
	call := conversation.Call{ID: cmp.Or(p.ID, guard.NewID()), Tool: cmp.Or(p.Tool, event.UnreadableTool)}
	if !p.IsScript {
		return []event.Event{{Tool: call.Tool, ID: call.ID, Args: p.Args, Outcome: p.Outcome}}, call
	}

	script := codemode.Scan(gjson.Get(p.Args.JSON, "input").Str, func(string) {})
	if script.IsIndirect {
		script.Calls = append(script.Calls, codemode.Call{Tool: codemode.Tool})
	}
	var events []event.Event
	for i, inner := range script.Calls {
		events = append(events, event.Event{Tool: inner.Tool, ID: call.ID + "." + strconv.Itoa(i+1), Args: inner.Args})
	}
	if len(events) > 0 {
		call = conversation.Call{ID: events[0].ID, Tool: events[0].Tool, IsScript: true}
	}
	return events, call
}

func resultOf(p *wire.Part, call conversation.Call) event.Event {
	e := event.Event{Kind: event.Result, Tool: call.Tool, ID: call.ID, Outcome: p.Outcome, Output: p.Result.Output}
	e.Args = event.Args{JSON: cmp.Or(p.Result.Args, event.TextArgs("").JSON)}
	switch {
	case e.Outcome != event.Ran:
	case call.IsScript:
		e.Outcome = ""
	default:
		e.Outcome = outcomeOfCommand(call.Tool, e.Args.Text())
	}
	return e
}
