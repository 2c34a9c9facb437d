package llm

import (
	"cmp"
	"context"
	"time"

	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/gate/ledger"
	"github.com/agentgate/agentgate/policy/event"
)

// keepAliveEvery is well within the time for which any client waits for a stream.
const keepAliveEvery = 10 * time.Second

// complete adds what all events of the exchange share.
func (x *exchange) complete(e event.Event) event.Event {
	e.Session = cmp.Or(x.session, x.config.Run)
	e.Actor = x.agent
	e.Tool = x.toolName(e.Tool)
	e.Args.JSON = x.keys.HideInJSON(e.Args.JSON)
	e.Output = x.keys.HideInJSON(e.Output)
	if e.Kind == event.ToolCall {
		e.Cwd = x.workdir
		e.SetProject(x.project)
	}
	return e
}

// judge records an event that can still be stopped, and says if it must be. It may wait for a person.
func (x *exchange) judge(e event.Event, asking guard.Asking, notes ...ledger.Note) *guard.Refusal {
	refusal, waiting := x.submit(e, asking, notes)
	for waiting != nil {
		refusal, waiting = x.submit(e, x.awaitDecision(waiting), notes)
	}
	return refusal
}

// submit returns the guard's call if that waits for a decision. Nothing has been recorded then.
func (x *exchange) submit(e event.Event, asking guard.Asking, notes []ledger.Note) (*guard.Refusal, *guard.Call) {
	isCall := e.Kind == event.ToolCall
	if !x.config.Mode.Guards() || !isCall && !x.guard.Wants(e.Kind) {
		return x.record(e, notes...), nil
	}
	request := guard.Request{
		Event: x.complete(e), Asking: asking, CanFake: isCall && x.config.Mode == guard.DryRun,
		Notes: func(c *guard.Call) []ledger.Note { return append(notesOn(c), notes...) },
	}
	c, _ := x.guard.Before(request) // an error is a refusal too
	if c.Answer == guard.Wait {
		return c.Refusal, c
	}
	if isCall {
		x.countCall(request.Session)
	}
	if c.Answer == guard.Fake {
		return &guard.Refusal{
			Code: codeDryRun, Cause: e.Tool + " was recorded, and not passed on", Fix: "use --mode enforce to let it run",
		}, nil
	}
	return c.Refusal, nil
}

func notesOn(c *guard.Call) (notes []ledger.Note) {
	if c.Approval != nil {
		notes = append(notes, ledger.Note{Name: "approval", Text: c.Approval.ID})
	}
	if c.Refusal != nil {
		notes = append(notes, ledger.Note{Name: "refusal", Text: string(c.Refusal.Code)})
	}
	return notes
}

// awaitDecision returns how to ask again.
func (x *exchange) awaitDecision(c *guard.Call) guard.Asking {
	x.config.Warn("%s; waiting for: %s", x.keys.Hide(c.Refusal.Cause), c.Refusal.Details.Command)
	ctx, cancel := context.WithTimeout(x.in.Context(), x.config.ApprovalWait)
	defer cancel()
	isDecided := false
	for !isDecided && ctx.Err() == nil {
		x.keepAlive()
		aWhile, cancel := context.WithTimeout(ctx, keepAliveEvery)
		isDecided = x.guard.AwaitDecision(aWhile, c.Approval.ID)
		cancel()
	}
	switch {
	case x.in.Context().Err() != nil: // an approval is kept for the client's next try
		return guard.CannotAsk
	case isDecided:
		return guard.Hold
	}
	return guard.Queue
}

// record writes an event that is not judged. Only a mode that guards stops for a failure.
func (x *exchange) record(e event.Event, notes ...ledger.Note) *guard.Refusal {
	e = x.complete(e)
	if e.Kind == event.ToolCall {
		x.countCall(e.Session)
	}
	_, err := x.guard.Record(e, notes...)
	if err == nil {
		return nil
	}
	if x.config.Mode.Guards() {
		return guard.Failed(err)
	}
	x.guard.NoteLost(e.Session, err)
	x.config.Warn("%v", err)
	return nil
}

// unchecked records that something could not be read, so that no check passes without it.
func (x *exchange) unchecked(cause string) *guard.Refusal {
	e := event.Event{Tool: event.UnreadableTool}
	note := ledger.Note{Name: "unchecked", Text: x.keys.Hide(cause)}
	if !x.config.Mode.Guards() {
		x.config.Warn("passed on unchecked: %s", note.Text)
		return x.record(e, note)
	}
	e.Outcome = event.Denied
	_ = x.record(e, note) // it is refused either way
	return &guard.Refusal{
		Code: codeUnchecked, Cause: cause,
		Fix: "use an API that gate reads, or let a path through unread with --allow-path",
	}
}
