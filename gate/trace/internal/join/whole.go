package join

import (
	"cmp"

	"github.com/agentgate/agentgate/gate/trace/internal/identity"
	"github.com/agentgate/agentgate/policy/event"
)

// wholeEvents is the state of the events that need no joining, as in a ledger.
type wholeEvents struct {
	// held are the first events of a file, until it is known whether its run is an earlier file's.
	held      []wholeEvent
	heldBytes int

	// copies counts the identical events of one file or chain that are not each
	// other's repeats. source names that file or chain.
	copies map[identity.Key]uint64
	source string

	// merged are the latest calls that were taken for repeats, until their results agree.
	merged      map[callKey]*event.Event
	mergedBytes int
}

type wholeEvent struct {
	event.Event
	key    identity.Key
	paired bool
}

// Emit delivers an event, unless its run had one with the same key.
func (f *File) Emit(e *event.Event, key identity.Key) { f.takeWhole(e, key, false) }

// EmitPaired is [File.Emit] for a format in which a result has its call's session
// and id, and the key is [identity.OfEvent]. A call without an outcome waits for its result.
func (f *File) EmitPaired(e *event.Event, key identity.Key) {
	if !key.IsZero() && !e.Kind.IsReply() && !isOneOfAKind(e) {
		key = f.numberCopy(e, key)
	}
	f.takeWhole(e, key, true)
}

// isOneOfAKind reports whether an identical event in the same file must be this one again.
// A second payment of one invoice has the same id and date, and a model may call every call call_0.
func isOneOfAKind(e *event.Event) bool { return hasTimeOfDay(e) && !identity.IsPosition(e.ID) }

// numberCopy keeps identical events of one file apart, and lets the n-th be the n-th of another file.
func (f *File) numberCopy(e *event.Event, key identity.Key) identity.Key {
	if identity.IsPosition(e.ID) && !hasTimeOfDay(e) {
		return identity.Key{}
	}

	w := &f.joiner.whole
	if source := cmp.Or(f.Recording, f.Name); source != w.source {
		w.source = source
		w.copies = map[identity.Key]uint64{}
	}
	w.copies[key]++
	if w.copies[key] > 1 && e.Kind == event.ToolCall && !hasTimeOfDay(e) {
		f.reporter.Note("some calls agree in id and arguments; without a time of day, each of them counts")
	}
	return key.WithNumber(w.copies[key])
}

func (f *File) takeWhole(e *event.Event, key identity.Key, paired bool) {
	w := &f.joiner.whole
	f.locate(e)
	// The key has the session's name, so a named session is never another's copy.
	if len(w.held) == 0 && (e.Session != "" || !f.joiner.runs.isOpen(e)) {
		f.emitWhole(e, key, paired)
		return
	}

	w.held = append(w.held, wholeEvent{Event: *e, key: key, paired: paired})
	w.heldBytes += textSize(e)
	if len(w.held) >= windowEvents || w.heldBytes >= windowBytes {
		f.releaseWhole()
	}
}

func (f *File) releaseWhole() {
	w := &f.joiner.whole
	if len(w.held) == 0 {
		return
	}

	sightings := make([]sighting, len(w.held))
	for i := range w.held {
		sightings[i] = sighting{Event: &w.held[i].Event, file: f, key: w.held[i].key}
	}
	f.joiner.runs.match(sightings)
	for i := range w.held {
		f.emitWhole(&w.held[i].Event, w.held[i].key, w.held[i].paired)
	}

	clear(w.held)
	w.held = w.held[:0]
	w.heldBytes = 0
}

func (f *File) emitWhole(e *event.Event, key identity.Key, paired bool) {
	j := f.joiner
	p := j.runs.place(f, e)
	if !paired || e.ID == "" {
		if f.isNew(e, key, p) {
			f.deliver(e, nil)
		}
		return
	}

	isIDUsed := !j.runs.usedIDs.Add(idKey(e, p.run))
	isNew := f.isNew(e, key, p)
	switch {
	case e.Kind.IsReply():
		if isNew && isIDUsed {
			f.unmerge(e)
		}
		f.emitResult(e, isNew, p.run)
	case e.Kind == event.ToolCall:
		j.noteCall(e.ID, p.run)
		f.emitPairedCall(e, isNew)
	case isNew:
		f.deliver(e, nil)
	}
}

func (f *File) emitPairedCall(call *event.Event, isNew bool) {
	switch {
	case isNew && call.Outcome == "" && f.Wants(event.ToolCall):
		f.Calls++
		f.joiner.queue.addWaiting(call)
	case isNew:
		f.deliver(call, nil)
	case call.Outcome == "":
		f.joiner.whole.keepMerged(call)
	}
}

func (w *wholeEvents) keepMerged(call *event.Event) {
	if w.merged == nil || len(w.merged) >= windowEvents || w.mergedBytes >= windowBytes {
		w.merged = map[callKey]*event.Event{}
		w.mergedBytes = 0
	}
	w.merged[keyOf(call)] = new(*call)
	w.mergedBytes += textSize(call)
}

// unmerge delivers a call that seemed a repeat, now that it has another result.
func (f *File) unmerge(result *event.Event) {
	key := keyOf(result)
	if call := f.joiner.whole.merged[key]; call != nil && call.File == f.Name {
		delete(f.joiner.whole.merged, key)
		call.ID = f.claimID(call.ID + "#2") // or an import, which leaves results out, would hold two that agree
		result.ID = call.ID
		f.Repeats--
		f.emitPairedCall(call, true)
	}
}

func (f *File) emitResult(result *event.Event, isNew bool, in *run) {
	delete(f.joiner.whole.merged, keyOf(result))
	if !isNew && isOneOfAKind(result) {
		return
	}

	// Otherwise two calls with one id may well have the same result.
	paired := f.joiner.queue.pair(result)
	if !paired && isNew && f.NeedsCalls {
		f.joiner.noteStray(f, result, in)
	}
	if paired || isNew {
		f.deliver(result, nil)
	}
	// Its call has gone on without it. The judge can still pair the two, and needs no text for that.
	if !paired && isNew && result.ApprovedBy != nil && !f.Wants(result.Kind) {
		bare := *result
		bare.Args = event.Args{}
		bare.Output = ""
		f.joiner.queue.add(&bare)
	}
}
