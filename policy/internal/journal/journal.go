// Package journal keeps a run's events until its end, and puts them in order.
//
// Start with [Journal.Add] and [Journal.Order]. Input is often unsorted, so the
// rules across calls must wait for the last event. A journal keeps only what
// they and the reports need: some fifty bytes an event and no pointer, so that
// a million stay cheap.
package journal

import (
	"strings"
	"time"

	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/assess"
	"github.com/agentgate/agentgate/policy/internal/ruleset"
	"github.com/agentgate/agentgate/policy/internal/state"
)

// A Journal numbers its entries from 0, in recorded order. The zero value is empty.
type Journal struct {
	entries      list[Entry]
	observations list[packedObservation]
	texts        textPool
	origins      table[Origin]
	triggers     table[assess.Trigger]
	endings      map[int32]ending           // by entry
	oversights   map[int]Oversight          // by entry
	related      map[uint32]*assess.Related // by observation

	hints          []hint
	hintedSessions table[string]
}

// An Entry is what is kept of one event.
type Entry struct {
	// Time is in Unix microseconds, or [state.NoTime].
	Time      int64
	Seq, Line int32
	// Node is the caller's: it says how the event has been judged so far.
	Node int32
	// AcrossCalls is the caller's too.
	AcrossCalls bool
	// SeenAgain keeps a call open for a later line that shows it too.
	SeenAgain bool
	// FailedLater marks a call whose result says that it failed. [Journal.Order] sets it.
	FailedLater bool

	role role
	// awaited marks a call whose outcome a result will tell, and spent a result
	// whose outcome its call has already.
	awaited, spent  bool
	hasResult       bool
	origin          int32
	observationsEnd uint32 // they start where those of the entry before end
	id              textRef
}

// IsCall reports whether the event is a tool call.
func (e *Entry) IsCall() bool { return e.role == callRole }

type role uint8

const (
	otherRole role = iota
	callRole
	replyRole
)

// An Origin is what many events have in common.
type Origin struct {
	File, Session, Actor string
	Key                  event.SessionKey
	Outcome              event.Outcome
}

type packedObservation struct {
	trigger int32
	value   textRef
}

// An ending says when a call's outcome became known, if that was not at once.
type ending struct {
	time     int64 // or state.NoTime
	overlaps int
	outcome  event.Outcome
}

// Add keeps an event, and returns its number.
func (j *Journal) Add(e *event.Event, node int32) int {
	entry := Entry{
		Time: Micros(e.Time), Seq: int32(e.Seq), Line: int32(e.Line), Node: node,
		id:              j.keepID(e.ID),
		origin:          j.originOf(e),
		observationsEnd: uint32(j.observations.len()),
	}
	switch {
	case e.Kind == event.ToolCall:
		entry.role = callRole
	case e.Kind.IsReply() && e.ID != "":
		entry.role = replyRole
	}
	j.entries.add(entry)
	if len(e.ApprovedBy) > 0 {
		j.keepApprovers(e)
	}
	return j.entries.len() - 1
}

// keepID lets a result that comes right after its call share its id.
func (j *Journal) keepID(id string) textRef {
	if n := j.Len(); n > 0 && j.ID(j.Entry(n-1)) == id {
		return j.Entry(n - 1).id
	}
	return j.texts.add(id)
}

// Observe gives the entry that was added last its observations.
func (j *Journal) Observe(e *event.Event, observations []assess.Observation) {
	outcomeMatters := false
	for i := range observations {
		o := &observations[i]
		if o.Related != nil {
			j.keepRelated(o.Related)
		}
		j.observations.add(packedObservation{trigger: j.triggers.indexOf(o.Trigger), value: j.texts.add(o.Value)})
		// To all but a requirement, a call that runs is as good as one that has run.
		outcomeMatters = outcomeMatters || o.Purpose == ruleset.Attempt || e.Outcome != event.Ran
	}
	j.entries.at(j.Len() - 1).observationsEnd = uint32(j.observations.len())
	if outcomeMatters {
		j.ExpectEnd(e)
	}
}

// keepRelated is for the observation that is added next.
func (j *Journal) keepRelated(related *assess.Related) {
	if j.related == nil {
		j.related = map[uint32]*assess.Related{}
	}
	j.related[uint32(j.observations.len())] = related
}

// ExpectEnd has the entry that was added last stay open until its call ended,
// if the event says when that was.
func (j *Journal) ExpectEnd(e *event.Event) {
	if e.Kind != event.ToolCall || e.Outcome == "" || e.End.IsZero() && e.Overlaps == 0 {
		return
	}
	last := int32(j.Len() - 1)
	j.setEnding(last, ending{time: Micros(e.End), overlaps: e.Overlaps, outcome: j.Origin(j.Entry(int(last))).Outcome})
}

func (j *Journal) setEnding(call int32, end ending) {
	if j.endings == nil {
		j.endings = map[int32]ending{}
	}
	j.endings[call] = end
}

func (j *Journal) originOf(e *event.Event) int32 {
	o := Origin{File: e.File, Session: e.Session, Actor: e.Actor, Key: e.SessionKey(), Outcome: e.Outcome}
	if index, known := j.origins.find(o); known {
		return index
	}
	// Clone, or the origin would hold on to its whole chunk of input.
	o.Actor = strings.Clone(o.Actor)
	o.Key = event.SessionKey(strings.Clone(string(o.Key)))
	if o.Session != "" {
		o.Session = string(o.Key)
	}
	o.Outcome = event.Outcome(strings.Clone(string(o.Outcome)))
	return j.origins.indexOf(o)
}

// Len counts the entries.
func (j *Journal) Len() int { return j.entries.len() }

// HasObservations reports whether the state has anything to weigh.
func (j *Journal) HasObservations() bool { return j.observations.len() > 0 }

// Entry returns the n-th entry.
func (j *Journal) Entry(n int) *Entry { return j.entries.at(n) }

// Origin returns where an entry comes from.
func (j *Journal) Origin(e *Entry) *Origin { return &j.origins.values[e.origin] }

// Origins lists the distinct origins.
func (j *Journal) Origins() []Origin { return j.origins.values }

// ID returns the id of an entry's event.
func (j *Journal) ID(e *Entry) string { return j.texts.get(e.id) }

// Micros is a time as a journal keeps it.
func Micros(t time.Time) int64 {
	if t.IsZero() {
		return state.NoTime
	}
	return t.UnixMicro()
}

// Time is the opposite of [Micros].
func Time(micros int64) time.Time {
	if micros == state.NoTime {
		return time.Time{}
	}
	return time.UnixMicro(micros).UTC()
}
