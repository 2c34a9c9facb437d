package llm

import (
	"cmp"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/gate/internal/codemode"
	"github.com/agentgate/agentgate/gate/internal/exitstatus"
	"github.com/agentgate/agentgate/gate/ledger"
	"github.com/agentgate/agentgate/gate/llm/internal/conversation"
	"github.com/agentgate/agentgate/gate/llm/internal/wire"
	"github.com/agentgate/agentgate/policy/event"
)

// screen records what is new in the request, and says if something must not leave.
func (x *exchange) screen() *guard.Refusal {
	history := &historyJudge{exchange: x, isRecorded: sessionOf(x.in) != "" || x.config.Session != ""}
	place, refusal := x.turn.Screen(history)
	if refusal == nil {
		return history.failure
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
	// isRecorded holds while the history may be one that an earlier proxy has recorded.
	isRecorded bool
	// failure is set if a call could not be recorded.
	failure *guard.Refusal
}

// Text implements [conversation.Judge].
func (h *historyJudge) Text(p *wire.Part, call conversation.Call) *guard.Refusal {
	switch {
	case p.Kind == event.Result:
		return h.judge(resultOf(p, call), guard.Hold)
	case !p.IsSystem:
		return h.judge(event.Event{Kind: p.Kind, Args: p.Args}, guard.Hold)
	case h.guard.Wants(event.Prompt): // otherwise it would only bury what the user said
		return h.judge(event.Event{Kind: p.Kind, Args: p.Args}, guard.Hold, ledger.Note{Name: "role", Text: "system"})
	}
	return nil
}

// PastCall implements [conversation.Judge]. Such a call has run, so it is only recorded.
func (h *historyJudge) PastCall(p *wire.Part) conversation.Call {
	events, call := callsOf(p)
	for _, e := range events {
		e.Session = h.session
		h.isRecorded = h.isRecorded && h.guard.HasCall(e)
		if !h.isRecorded {
			h.failure = cmp.Or(h.failure, h.record(e, ledger.Note{Name: "source", Text: "history"}))
		}
	}
	return call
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
	if e.Outcome != event.Ran {
		return e
	}
	// These agents report a command that failed as a result like any other.
	switch tool := call.Tool; {
	case call.IsScript:
		e.Outcome = ""
	case tool == "run_shell_command":
		e.Outcome = exitstatus.Gemini(e.Args.Text())
	case tool == "bash" || tool == "powershell":
		e.Outcome = exitstatus.Copilot(e.Args.Text())
	case tool == "exec_command" || tool == "shell" || tool == "shell_command":
		e.Outcome = exitstatus.Codex(e.Args.Text())
	}
	return e
}
