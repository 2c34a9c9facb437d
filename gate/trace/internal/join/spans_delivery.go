package join

import (
	"cmp"
	"slices"
	"sort"

	"github.com/agentgate/agentgate/gate/message"
	"github.com/agentgate/agentgate/gate/trace/internal/identity"
	"github.com/agentgate/agentgate/policy/event"
)

// deliver hands on the calls and texts in the order of their starts, and each result when its call has ended.
func (j *spanJoiner) deliver() {
	var running []*evidence // in the order of their ends
	endsAfter := func(time int64) int {
		return sort.Search(len(running), func(i int) bool { return running[i].toolEnd > time })
	}
	texts := deliveredTexts{inTraces: identity.Set{}, ends: map[identity.Key]int64{}}
	for i, e := range j.held {
		j.held[i] = nil
		if !e.isCall && (e.kind == event.ToolCall || e.context != nil) {
			continue
		}
		ended := endsAfter(e.start)
		j.emitResults(running[:ended])
		running = running[ended:]

		switch {
		case e.isCall:
			j.emitCall(e)
			if e.text != nil {
				running = slices.Insert(running, endsAfter(e.toolEnd), e)
			}
		case texts.add(e):
			text := j.event(e)
			text.Args.JSON = j.textOf(e).Args
			e.file.deliver(&text, e.request)
		}
	}
	j.emitResults(running)
}

// delegatePrompts marks those within a tool's span, as when an agent is another's tool.
func (j *spanJoiner) delegatePrompts() {
	isPrompt := func(e *evidence) bool { return e.kind == event.Prompt }
	if !slices.ContainsFunc(j.held, isPrompt) {
		return
	}
	tools := map[uint64]string{} // by spanKey
	for _, e := range j.held {
		if e.kind == event.ToolCall && e.isToolSpan() && e.call().isCall && e.span != identity.Hash("") {
			tools[spanKey(e.trace, e.span)] = e.call().name
		}
	}
	for _, e := range j.held {
		if !isPrompt(e) {
			continue
		}
		j.tree.eachAbove(e.place(), func(key uint64) {
			if name, isTool := tools[key]; isTool {
				e.actor = event.Subagent(name)
			}
		})
	}
}

// deliveredTexts are the prompts and responses that each conversation has had.
type deliveredTexts struct {
	inTraces identity.Set
	// ends has the end of the span in which each was last said.
	ends map[identity.Key]int64
}

// add reports whether a text is new. Every later request repeats a prompt, and so does another
// instrumentor. In another trace, the user may have said the same again.
func (d deliveredTexts) add(e *evidence) bool {
	key := identity.Of(string(e.kind)).WithNumber(e.text.hash).WithNumber(e.conversation.root().key)
	end, wasSaid := d.ends[key]
	isSaidAgain := e.role != Repeated && d.inTraces.Add(key.WithNumber(e.part)) && e.start >= end+millisecond
	if wasSaid && !isSaidAgain {
		return false
	}
	d.ends[key] = e.end
	return true
}

func (j *spanJoiner) event(e *evidence) event.Event {
	return event.Event{
		Kind:    e.kind,
		Tool:    e.name,
		ID:      e.ownID,
		Args:    e.args(),
		Outcome: e.outcome,
		Time:    timeOf(e.start),
		End:     timeOf(e.toolEnd),
		Session: j.tree.sessionOf(e.conversation),
		Actor:   e.actor,
		Place:   event.Place{Line: int(e.line)},
	}
}

func (j *spanJoiner) emitCall(e *evidence) {
	if e.role.isPause() {
		e.toolEnd = 0
	}
	e.ownID = e.file.claimID(cmp.Or(e.id, e.ownID))
	call := j.event(e)
	if e.isApproved {
		call.ApprovedBy = []string{event.UnnamedApprover}
	}
	e.file.emitCall(&call, e.advice, e.request)
}

func (j *spanJoiner) emitResults(calls []*evidence) {
	for _, e := range calls {
		call := j.event(e)
		result := resultOf(&call, j.textOf(e))
		e.file.deliver(&result, nil)
		e.text = nil
	}
}

func (j *spanJoiner) textOf(e *evidence) message.Result {
	text, err := j.shelf.get(e.text)
	if err != nil {
		e.file.reporter.Fail(int(e.line), "its text cannot be read back from a temporary file: "+err.Error(),
			"set TMPDIR to a folder on a sound disk")
	}
	return text
}
