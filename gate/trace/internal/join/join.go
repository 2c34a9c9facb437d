// Package join makes one event of all the places where files show it, and
// delivers each event once.
//
// Start with [Joiner.NewFile]. A reader gives its file whole events ([File.Emit],
// [File.EmitPaired]), or [Mention] values that are yet to be joined: to a [Log] if
// the format is written in order, or to [Spans] if not. runs.go says which events are repeats.
//
// Nothing here is safe for concurrent use. It is for fold functions, not for decode.
package join

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agentgate/agentgate/gate/trace/internal/identity"
	"github.com/agentgate/agentgate/policy/event"
)

// A Joiner has what all files of one reading share, since a run may be spread over them.
type Joiner struct {
	wants func(event.Kind) bool
	queue *queue
	runs  *runs
	// seen has the requests to models and the texts of spans.
	seen identity.Set
	// ids counts how often each call id was used, by its hash.
	ids map[uint64]uint32
	// called has each call's callHash, which is searched only if there are strays.
	called [][]uint64
	strays []stray

	// paused are the ends of logs that stopped to wait for a person, and decided the calls that one answered.
	paused  []*Log
	decided identity.Set

	whole   wholeEvents
	log     *Log
	spans   *spanJoiner
	leftOut map[event.Kind]bool
}

// New returns a joiner that delivers the kinds it wants, in batches that deliver
// may keep. spare gives an empty slice to fill, or nil.
func New(wants func(event.Kind) bool, deliver func([]event.Event), spare func() []event.Event) *Joiner {
	return &Joiner{
		wants:   wants,
		queue:   newQueue(deliver, spare),
		runs:    newRuns(),
		seen:    identity.Set{},
		decided: identity.Set{},
		ids:     map[uint64]uint32{},
		spans:   newSpanJoiner(),
		leftOut: map[event.Kind]bool{},
	}
}

// Close delivers the events still held.
func (j *Joiner) Close() {
	j.closeLog()
	j.deliverPaused()
	j.spans.finish()
	j.queue.close()
	j.reportStrays()
}

// hasClaimed reports whether a joined call with this id has been delivered.
func (j *Joiner) hasClaimed(id string) bool { return j.ids[identity.Hash(id)] > 0 }

// LeftOut lists the kinds of event that were seen and not wanted.
func (j *Joiner) LeftOut() []event.Kind { return slices.Collect(maps.Keys(j.leftOut)) }

// A Reporter is told what joining shows about a file, perhaps long after it was read.
type Reporter interface {
	Fail(line int, cause, fix string)
	Note(text string)
}

// A File is where events come from.
type File struct {
	Name string
	// Recording is given to events that have none.
	Recording string
	// NeedsCalls fails a result of [File.EmitPaired] whose call is nowhere.
	NeedsCalls bool
	// Calls counts those delivered, and Repeats those that were seen before.
	Calls, Repeats int

	joiner   *Joiner
	reporter Reporter
	// A call without an id gets one made of the fingerprint and its number.
	fingerprint uint32
	unnamed     int
}

// NewFile starts a file.
func (j *Joiner) NewFile(name string, reporter Reporter) *File {
	return &File{Name: name, joiner: j, reporter: reporter}
}

// End says that the file has been read. Its events may still be held.
func (f *File) End() {
	f.releaseWhole()
	if log := f.joiner.log; log != nil && log.style.Run == "" {
		f.joiner.closeLog()
	}
}

// Wants reports whether events of the kind are delivered. It may be called from decode.
func (f *File) Wants(kind event.Kind) bool { return f.joiner.wants(kind) }

// isNew takes in an event of a part, and reports whether it is no repeat. It counts the repeats of calls.
func (f *File) isNew(e *event.Event, key identity.Key, p *part) bool {
	earlier := f.joiner.runs.add(key, p)
	if earlier != nil && earlier.file != f && p.added.needsPlace(e) {
		if e.Kind == event.ToolCall {
			f.reporter.Note("some calls of an earlier file count again, since no time shows their order among the others")
		}
		earlier = nil
	}

	switch {
	case earlier == nil && f.Wants(e.Kind):
		p.added.set(e)
	case earlier != nil && e.Kind == event.ToolCall:
		f.Repeats++
	}
	return earlier == nil
}

// emit delivers a joined event that is no call, unless it is a repeat.
func (f *File) emit(e *event.Event, key identity.Key, from *Request) {
	f.locate(e)
	if f.isNew(e, key, f.joiner.runs.place(f, e)) {
		f.deliver(e, from)
	}
}

// deliver counts an event that is no repeat, and hands it on if it is wanted.
func (f *File) deliver(e *event.Event, from *Request) {
	if e.Kind == event.ToolCall {
		f.Calls++
	}
	if !f.Wants(e.Kind) {
		if !f.joiner.leftOut[e.Kind] {
			f.joiner.leftOut[event.Kind(strings.Clone(string(e.Kind)))] = true
		}
		return
	}

	f.locate(e)
	f.joiner.credit(e, from)
	f.joiner.queue.add(e)
}

func (f *File) locate(e *event.Event) {
	e.File = f.Name
	e.Recording = cmp.Or(e.Recording, f.Recording)
}

// emitCall delivers a joined call that has claimed its id.
func (f *File) emitCall(call *event.Event, advice string, from *Request) {
	if call.Outcome == event.Denied { // it never ran
		call.End = time.Time{}
		call.Overlaps = 0
	}
	if !call.Args.IsWhole() {
		f.reporter.Note("some arguments are missing or cut; " + advice)
	}
	f.deliver(call, from)
}

// claimID numbers an id that is used again, and makes one up where there is
// none. That starts with a checksum, so that two runs imported apart differ.
func (f *File) claimID(id string) string {
	if id == "" {
		f.unnamed++
		id = fmt.Sprintf("%08x-%d", f.fingerprint, f.unnamed)
	}
	for {
		key := identity.Hash(id)
		f.joiner.ids[key]++
		uses := f.joiner.ids[key]
		if uses == 1 {
			return id
		}
		id += "#" + strconv.Itoa(int(uses))
	}
}
