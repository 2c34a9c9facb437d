package join

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/agentgate/agentgate/gate/message"
	"github.com/agentgate/agentgate/gate/trace/internal/identity"
	"github.com/agentgate/agentgate/policy/event"
)

// A Span is where in a trace some mentions stand, and what else it says of its conversation.
// Any part may be unknown.
type Span struct {
	Trace, ID, Parent string
	Start, End        time.Time
	// Session and Test name the conversation and the test that the span belongs to.
	Session, Test string
	// IsTest marks the test's own span, and AsksModel a model's.
	IsTest, AsksModel bool
	// Recalled are the last calls of the conversation that it was given.
	Recalled []message.PastCall
	// Decisions are what it resumes a paused run with, in the order in which they were asked for.
	Decisions []Decision
	// Turn names the turn of an agent that the span is, if it is one. TurnHasUsage shows that a model was asked in it.
	Turn         string
	TurnHasUsage bool
}

// Spans takes the spans of one file. They come in any order and from any file,
// so their mentions are held until everything has been read, and joined then.
type Spans struct{ file *File }

// StartSpans prepares a file of spans. The fingerprint tells it from others.
func (f *File) StartSpans(fingerprint uint32) Spans {
	f.fingerprint = fingerprint
	return Spans{file: f}
}

// Add takes in the mentions of one span, and does not keep the slice.
func (s Spans) Add(span *Span, mentions []Mention) { s.file.joiner.spans.add(s.file, span, mentions) }

type spanJoiner struct {
	held []*evidence
	// bySpan finds a span that is exported again.
	bySpan  map[uint64]*evidence
	tree    *spanTree
	classes map[evidenceClass]*evidenceClass
	tools   map[string]uint64 // the hashes of folded names
	shelf   shelf
	// hasResult marks the call ids, each in its trace, whose results are held.
	hasResult map[uint64]bool
	// askedTurns are the turns in which a model was asked. resumedTurns has the turn of each span in which none was.
	askedTurns   map[uint64]bool
	resumedTurns map[uint64]uint64
}

func newSpanJoiner() *spanJoiner {
	return &spanJoiner{
		bySpan:       map[uint64]*evidence{},
		tree:         newSpanTree(),
		classes:      map[evidenceClass]*evidenceClass{},
		tools:        map[string]uint64{},
		hasResult:    map[uint64]bool{},
		askedTurns:   map[uint64]bool{},
		resumedTurns: map[uint64]uint64{},
	}
}

func (j *spanJoiner) add(f *File, span *Span, mentions []Mention) {
	trace := identity.Hash(cmp.Or(span.Trace, f.Name)) // without an id, only the file holds a trace together
	j.tree.add(span, trace)
	j.addTurn(span, trace)
	// Most models' spans have nothing else to tell, and their first request can stand for them.
	marksModel := span.AsksModel && len(mentions) > 0 && mentions[0].IsRequest() && mentions[0].Tool != ""
	if span.Recalled != nil || span.Decisions != nil || span.AsksModel && !marksModel {
		j.addContext(f, span, trace)
		marksModel = false
	}

	var class *evidenceClass
	var position uint64 // among the span's requests of that class
	for i := range mentions {
		e := j.newEvidence(f, span, &mentions[i], trace)
		e.asksModel = marksModel && i == 0
		if e.kind != event.ToolCall {
			j.addText(e)
			continue
		}
		e.text = j.shelf.put(mentions[i].Result)
		if e.text != nil && identity.IsRandom(e.id) {
			j.hasResult[identity.Combine(trace, e.bareIDKey())] = true
		}
		if e.name == "" && e.role == Requested { // its record is reported
			continue
		}
		// However a span is exported, it is one call, or has its requests in one order.
		slot := identity.Combine(trace, e.span)
		if !e.isToolSpan() {
			position++
			if e.evidenceClass != class {
				class = e.evidenceClass
				position = 0
			}
			slot = identity.Combine(slot, identity.Combine(identity.Hash(e.source), position))
		}
		j.addCall(e, slot, span.ID != "")
	}
}

func (j *spanJoiner) addTurn(span *Span, trace uint64) {
	switch turn := identity.Combine(trace, identity.Hash(span.Turn)); {
	case span.TurnHasUsage:
		j.askedTurns[turn] = true
	case span.Turn != "":
		j.resumedTurns[spanKey(trace, identity.Hash(span.ID))] = turn
	}
}

// addContext holds what a span says of its conversation, ahead of its mentions.
func (j *spanJoiner) addContext(f *File, span *Span, trace uint64) {
	about := Mention{Event: event.Event{Kind: contextKind, Time: span.Start, Session: strings.Clone(span.Session)}}
	e := j.newEvidence(f, span, &about, trace)
	e.asksModel = span.AsksModel
	e.context = &spanContext{decisions: span.Decisions}
	for i := range span.Recalled {
		e.context.recalls = append(e.context.recalls, j.newRecall(trace, &span.Recalled[i]))
	}
	j.held = append(j.held, e)
}

func (j *spanJoiner) newEvidence(f *File, span *Span, m *Mention, trace uint64) *evidence {
	e := &evidence{
		evidenceClass: j.classOf(f, m),
		name:          m.Tool,
		id:            m.ID,
		session:       m.Session,
		actor:         m.Actor,
		arguments:     m.Args.JSON,
		partial:       m.Args.Partial,
		outcome:       m.Outcome,
		request:       m.Request,
		guessed:       m.Guessed,
		onlyByName:    m.OnlyByName,
		line:          int32(m.Line),
		start:         microsOf(m.Time),
		end:           microsOf(span.End),
		trace:         trace,
		span:          identity.Hash(span.ID),
		parent:        identity.Hash(span.Parent),
		tool:          j.toolHash(m.Tool),
	}
	if e.isToolSpan() {
		e.toolEnd = e.end
	}
	if m.Role.isPause() {
		e.interrupt = identity.Hash(m.Key)
	}
	if e.isToolSpan() && m.Role != Possible && m.ID == "" {
		e.ownID = strings.Clone(span.ID)
	}
	return e
}

func (j *spanJoiner) classOf(f *File, m *Mention) *evidenceClass {
	class := evidenceClass{file: f, kind: m.Kind, role: m.Role, source: m.Source, advice: m.Advice}
	shared := j.classes[class]
	if shared == nil {
		shared = new(class)
		j.classes[class] = shared
	}
	return shared
}

func (j *spanJoiner) toolHash(name string) uint64 {
	hash, known := j.tools[name]
	if !known {
		hash = identity.Hash(identity.FoldName(name))
		j.tools[strings.Clone(name)] = hash
	}
	return hash
}

func (j *spanJoiner) addCall(e *evidence, slot uint64, hasSpanID bool) {
	if kept := j.bySpan[slot]; hasSpanID && kept != nil && kept.isExportedAgainAs(e) {
		kept.complete(e)
		return
	}
	if e.role == Possible { // most are not tools at all
		e.arguments = ""
		e.text = nil
	}
	j.bySpan[slot] = e
	j.held = append(j.held, e)
}

func (j *spanJoiner) addText(e *evidence) {
	key := identity.Of(e.arguments).With(string(e.kind)).WithNumber(e.trace)
	isNew := e.file.joiner.seen.Add(key)
	// Every later request of the trace repeats a prompt. But one trace may have many tests that say the same.
	isNewHere := e.role != Repeated && e.file.joiner.seen.Add(key.WithNumber(e.parent))
	if isNew || isNewHere {
		e.text = j.shelf.put(message.Result{Args: e.arguments})
		e.arguments = ""
		j.held = append(j.held, e)
	}
}

// finish joins and delivers everything, in order of time.
func (j *spanJoiner) finish() {
	defer j.shelf.close()
	j.bySpan = nil
	slices.SortStableFunc(j.held, func(a, b *evidence) int { return cmp.Compare(a.start, b.start) })
	j.tree.assign(j.held)
	mergeRequests(j.held)
	unmaskPauses(j.held)

	calls := joinCalls(j.held)
	followRecalls(j.held)
	for _, call := range calls {
		call.conclude()
	}
	j.approveResumedTurns(calls)
	j.delegatePrompts()
	j.deliver()
}

// mergeRequests makes one request of those that a span and a span around it both
// describe, as a framework's and the model client's do. It takes them in order of time.
func mergeRequests(held []*evidence) {
	type size struct {
		trace         uint64
		input, output int64
	}
	latest := map[size]*evidence{}
	for _, e := range held {
		if !e.request.hasUsage() {
			continue
		}
		usage := e.request.Usage
		key := size{trace: e.part, input: usage.Input + usage.CacheRead + usage.CacheWrite, output: usage.Output}
		first := latest[key]
		switch {
		case first != nil && first.request == e.request:
		case first != nil && first.parent != e.parent && first.overlaps(e, 0):
			first.request.counted = first.request.counted || e.request.counted
			e.request = first.request
		default:
			latest[key] = e
		}
	}
}
