package join

import (
	"slices"

	"github.com/agentgate/agentgate/gate/trace/internal/identity"
	"github.com/agentgate/agentgate/policy/event"
)

// deliver hands on an event that has been taken out of those held.
func (l *Log) deliver(e *heldEvent) {
	f := e.file
	if e.call != nil {
		deliverResult(e)
		return
	}

	f.locate(&e.Event)
	if !e.matched && f.joiner.runs.isOpen(&e.Event) {
		l.matchRuns(e)
	}
	e.Identity = l.identityOf(e)
	if e.Kind != event.ToolCall {
		f.emit(&e.Event, e.Identity, e.Request)
		return
	}

	p := f.joiner.runs.place(f, &e.Event)
	if e.Tool == "" {
		f.joiner.noteStray(f, &e.Event, p.run)
		return
	}
	f.joiner.noteCall(e.ID, p.run)
	if e.MayRepeat && (e.ApprovedBy != nil || e.Outcome == event.Denied) {
		f.joiner.decided.Add(e.pauseKey())
	}
	if f.isNew(&e.Event, e.Identity, p) {
		e.ID = f.claimID(e.ID)
		f.emitCall(&e.Event, e.Advice, e.Request)
	}
}

// matchRuns looks for copies of earlier runs among all that is held, from first on.
func (l *Log) matchRuns(first *heldEvent) {
	j := first.file.joiner
	var sightings []sighting
	for _, e := range slices.Concat([]*heldEvent{first}, l.held) {
		mayBeCopy := e.Kind == event.ToolCall && j.hasClaimed(e.ID)
		if e.call == nil && (mayBeCopy || !l.style.UniqueIDs) {
			e.file.locate(&e.Event)
			sightings = append(sightings, sighting{Event: &e.Event, file: e.file, key: l.identityOf(e)})
		}
		e.matched = true
	}
	j.runs.match(sightings)
}

func (l *Log) identityOf(e *heldEvent) identity.Key {
	key := e.Identity
	if l.style.UniqueIDs && key.IsZero() {
		key = keyByUniqueID(&e.Event)
	}
	if key.IsZero() || e.Kind != event.ToolCall {
		return key
	}

	var outcome uint64
	if e.Outcome != "" {
		outcome = identity.Hash(string(e.Outcome))
	}
	return e.file.joiner.runs.distinguish(key, e.Asked, e.Returned, outcome)
}

// deliverResult comes after the call's delivery, so it has the call's final id.
func deliverResult(result *heldEvent) {
	call := result.call
	result.ID = call.ID
	result.Tool = call.Tool
	result.Outcome = call.Outcome

	f := result.file
	if call.Identity.IsZero() {
		f.emit(&result.Event, identity.Key{}, nil)
		return
	}

	key := call.Identity.With(result.Args.JSON)
	if result.Output != "" { // a copy that has only the text adds nothing to it
		f.locate(&result.Event)
		f.joiner.runs.add(key, f.joiner.runs.place(f, &result.Event))
		key = key.With(result.Output)
	}
	f.emit(&result.Event, key, nil)
}

// keyByUniqueID makes a copy in another file the same event. A copy may have a new
// session and time, so those count only where the id alone proves little.
func keyByUniqueID(e *event.Event) identity.Key {
	if e.ID == "" && (e.Time.IsZero() || e.Kind == event.ToolCall) || identity.IsPosition(e.ID) {
		return identity.Key{}
	}
	key := identity.OfArgs(e.Args).With(e.ID).With(e.Tool).With(string(e.Kind))
	switch {
	case identity.IsRandom(e.ID):
		return key
	case e.Time.IsZero():
		return key.With(e.Session)
	}
	return key.WithTime(e.Time)
}
