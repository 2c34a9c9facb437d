package join

import (
	"cmp"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/arguments"
	"github.com/agentgate/agentgate/gate/trace/internal/identity"
	"github.com/agentgate/agentgate/policy/event"
)

// Evidence is a mention in a span, kept small because all of them are held.
type evidence struct {
	*evidenceClass
	name, id, session, actor string
	arguments                string
	outcome                  event.Outcome
	// text is a call's result, a prompt or a response.
	text    *heldText
	request *Request
	// ownID is the id to deliver: at first the span's.
	ownID string
	// Times are in microseconds, and zero if unknown. A call that only a model's
	// span shows has that span's start and end, and no toolEnd.
	start, end, toolEnd int64
	// The hashes of the ids, and of the tool's folded name.
	trace, span, parent, tool uint64
	// part stands for the trace or, if that has tests, for one of them. Calls are paired within it.
	part         uint64
	conversation *conversation
	// step counts the conversation's requests to a model, up to and with this span.
	step, line int32
	// lastSource is the number of the last source whose evidence joined this call.
	lastSource                           int32
	partial, guessed, onlyByName, isCall bool
	// nested marks either of two spans, one around the other, that were joined.
	nested bool
	// asksModel marks the first evidence of a model's span.
	asksModel bool
	// opensTrace means that no model's span came before it there, as when a paused run is resumed.
	opensTrace bool
	// isAnswered means that a model was told the call's result.
	isAnswered, isApproved bool

	// joinedTo has taken in this evidence.
	joinedTo *evidence
	// A call keeps the model's request for it and its first pause, as they were.
	asked, pause *evidence
	decision     *Decision
	// interrupt is the hash of a pause's id.
	interrupt uint64
	// context is nil unless the evidence is of the contextKind.
	context *spanContext
}

// contextKind marks evidence that is no event, and only tells of its conversation.
const contextKind event.Kind = "context"

type spanContext struct {
	recalls   []recall
	decisions []Decision
}

// An evidenceClass is what much evidence has in common.
type evidenceClass struct {
	file           *File
	kind           event.Kind
	role           Role
	source, advice string
}

// clockSkew is how far apart two hosts may record one moment.
const clockSkew = int64(2 * time.Second / time.Microsecond)

const millisecond = int64(time.Millisecond / time.Microsecond)

// ClassNames stand where instrumentation has lost the tool's own name.
func ClassNames() []string {
	return []string{"DynamicStructuredTool", "DynamicTool", "StructuredTool", "ai.toolCall"}
}

func microsOf(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMicro()
}

func timeOf(micros int64) time.Time {
	if micros == 0 {
		return time.Time{}
	}
	return time.UnixMicro(micros).UTC()
}

func (e *evidence) args() event.Args { return event.Args{JSON: e.arguments, Partial: e.partial} }

func (e *evidence) setArgs(args event.Args) { e.arguments, e.partial = args.JSON, args.Partial }

func (e *evidence) place() spanPlace {
	return spanPlace{trace: e.trace, span: e.span, parent: e.parent}
}

// call returns the evidence that has taken in this one, or else itself.
func (e *evidence) call() *evidence {
	for e.joinedTo != nil {
		e = e.joinedTo
	}
	return e
}

// asAsked returns the first evidence of a call, from before any edit.
func (e *evidence) asAsked() *evidence { return cmp.Or(e.asked, e.pause, e) }

func (e *evidence) isToolSpan() bool {
	return e.role == Executed || e.role == Possible || e.role == AwaitsApproval || e.role == Interrupted
}

func (e *evidence) isNameless() bool {
	return e.role == Executed && slices.Contains(ClassNames(), e.name)
}

func (e *evidence) overlaps(other *evidence, slack int64) bool {
	if e.start == 0 || other.start == 0 {
		return true
	}
	return e.start <= max(other.end, other.start)+slack && other.start <= max(e.end, e.start)+slack
}

// startsAfter allows for JavaScript's spans, which start on a whole millisecond and so may seem to start too early.
func (e *evidence) startsAfter(end int64) bool { return e.start >= end-end%millisecond }

func (e *evidence) surrounds(other *evidence) bool {
	return e.start != 0 && other.end != 0 && e.start <= other.start && other.end <= e.end
}

func (e *evidence) contradicts(other *evidence) bool { return e.contradictsArgs(other.args()) }

func (e *evidence) contradictsArgs(args event.Args) bool {
	_, conflict := arguments.Compare(e.args(), args)
	return conflict
}

// hasArgs reports whether the call has each of these arguments, with the same value. A framework may add defaults.
func (e *evidence) hasArgs(args event.Args) bool {
	given := gjson.Parse(args.JSON).Map()
	own := arguments.Only(e.args(), func(name string, _ gjson.Result) bool { return given[name].Exists() })
	return !args.IsWhole() || identity.OfArgs(own) == identity.OfArgs(args)
}

func (e *evidence) sharesArgument(args event.Args) bool {
	own := gjson.Parse(e.arguments).Map()
	for key, value := range gjson.Parse(args.JSON).All() {
		if own[key.Str].Raw == value.Raw {
			return true
		}
	}
	return false
}

// mayHaveGot is hasArgs for a run whose own arguments may not have been recorded.
func (e *evidence) mayHaveGot(args event.Args) bool {
	if e.args().IsWhole() {
		return e.hasArgs(args)
	}
	return !e.contradictsArgs(args)
}

// agreesWith reports whether nothing shows the two to be different calls.
func (e *evidence) agreesWith(other *evidence) bool {
	return (e.id == "" || other.id == "" || e.id == other.id) && !e.contradicts(other)
}

// couldBe is for evidence without an id in common. Two spans of one run overlap.
func (e *evidence) couldBe(other *evidence) bool {
	bothRan := e.role == Executed && other.isToolSpan()
	ranBefore := e.opensTrace && e.start < other.start && e.toolEnd != 0 && other.startsAfter(e.toolEnd)
	if ranBefore && e.role == Executed && !other.isToolSpan() && e.asked == nil {
		return false // so the request is for another call
	}
	return e.agreesWith(other) && (!bothRan || e.overlaps(other, clockSkew))
}

// couldBeUnderOtherID is for evidence with the same arguments. A framework may give a call an id of its
// own, beside the provider's.
func (e *evidence) couldBeUnderOtherID(other *evidence) bool {
	switch {
	case e.role != Executed:
		return false
	case e.asked != nil:
		return !other.isToolSpan() && e.asked.id == other.id
	case identity.AreOfTwoCalls(e.id, other.id):
		return false
	case other.isToolSpan():
		return e.parent == other.span || other.parent == e.span || e.surrounds(other) || other.surrounds(e)
	}
	return other.start <= e.start
}

// isExportedAgainAs is for evidence from two spans with one id. Two runs have the same ids
// if they count them up, or draw them from one seed.
func (e *evidence) isExportedAgainAs(other *evidence) bool {
	sameTool := e.name == other.name || e.guessed || other.guessed
	sameSession := e.session == "" || other.session == "" || e.session == other.session
	return sameTool && sameSession && e.overlaps(other, clockSkew) && !e.contradicts(other) && !e.endsOtherwise(other)
}

func (e *evidence) endsOtherwise(other *evidence) bool {
	bothEnded := e.toolEnd != 0 && other.toolEnd != 0 && e.role == other.role
	bothAnswered := e.text != nil && other.text != nil
	return bothEnded && e.outcome != other.outcome || bothAnswered && e.text.hash != other.text.hash
}

// isSeenAgainAs is for evidence with one call id. Models use ids again, but not in
// two spans at once, and parallel calls are never each other's repeats.
func (e *evidence) isSeenAgainAs(other *evidence) bool {
	areSiblings := e.span == other.span || e.parent == other.parent && !identity.IsRandom(e.id)
	return e.agreesWith(other) && (e.role == Repeated || !areSiblings && e.overlaps(other, 0))
}

// complete takes in another export of the span, which may have more than the
// first, as when that was written without its content.
func (e *evidence) complete(other *evidence) {
	if other.role == Executed && (e.role == Possible || e.guessed && !other.guessed) {
		if !e.role.isPause() {
			e.evidenceClass = other.evidenceClass
		}
		e.name, e.tool = other.name, other.tool
		e.guessed = other.guessed
	}
	if other.role == Interrupted {
		e.evidenceClass = other.evidenceClass
		e.interrupt = other.interrupt
	}
	e.absorb(other)
	e.ownID = cmp.Or(e.ownID, other.ownID)
}

// join takes in more evidence of the call. What the tool got counts before what
// the model asked for, unless instrumentation has renamed it.
func (e *evidence) join(other *evidence) {
	if e.role == Executed && other.role == Requested {
		related, _ := arguments.Compare(e.args(), other.args())
		if !related && other.args().IsWhole() && other.arguments != "{}" {
			e.arguments, e.partial = other.arguments, false
		}
		e.name, e.tool = other.name, other.tool
	}
	if e.session == "" && other.session != "" && e.part == other.part {
		e.conversation = other.conversation
	}
	if other.role.isPause() { // the tool has not run there
		other.text = nil
		other.toolEnd = 0
		other.outcome = ""
	}
	other.joinedTo = e
	other.isCall = false
	e.asked = cmp.Or(e.asked, other.asked)
	e.pause = cmp.Or(e.pause, other.pause)
	e.decision = cmp.Or(e.decision, other.decision)
	e.absorb(other)
}

// absorb fills in what is missing.
func (e *evidence) absorb(other *evidence) {
	e.setArgs(arguments.Better(e.args(), other.args()))
	e.outcome = moreSpecific(e.outcome, other.outcome)
	e.start = cmp.Or(e.start, other.start)
	e.end = cmp.Or(e.end, other.end)
	e.toolEnd = cmp.Or(e.toolEnd, other.toolEnd)
	e.id = cmp.Or(e.id, other.id)
	e.session = cmp.Or(e.session, other.session)
	e.actor = cmp.Or(e.actor, other.actor)
	e.request = cmp.Or(e.request, other.request)
	e.text = cmp.Or(e.text, other.text)
}

// The keys by which evidence is paired. Zero means that it has no such key.

func (e *evidence) toolKey() uint64 { return identity.Combine(e.part, e.tool) }

func (e *evidence) idKey() uint64 {
	if e.id == "" {
		return 0
	}
	return identity.Combine(e.toolKey(), identity.Hash(e.id))
}

func (e *evidence) bareIDKey() uint64 {
	if e.id == "" {
		return 0
	}
	return identity.Hash(e.id)
}

func (e *evidence) randomIDKey() uint64 {
	if !identity.IsRandom(e.id) {
		return 0
	}
	return identity.Hash(e.id)
}

func (e *evidence) argsKey() uint64 { return within(e.part, e.bareArgsKey()) }

// stepArgsKey keeps apart the same call at two steps, or in two conversations of one trace.
func (e *evidence) stepArgsKey() uint64 { return within(e.stepKey(), e.argsKey()) }

func (e *evidence) bareArgsKey() uint64 {
	if !e.args().IsWhole() {
		return 0
	}
	return identity.Combine(e.tool, identity.OfArgs(e.args())[0])
}

func (e *evidence) stepKey() uint64 { return identity.Combine(e.conversation.key, uint64(e.step)) }

// These hold across the traces of a conversation, and go by the call as it was asked for.

func (e *evidence) askedIDKey() uint64 { return within(e.askedToolKey(), e.bareIDKey()) }

func (e *evidence) askedArgsKey() uint64 {
	return within(e.asAsked().stepKey(), e.asAsked().bareArgsKey())
}

func (e *evidence) askedToolKey() uint64 { return identity.Combine(e.asAsked().stepKey(), e.tool) }

func within(scope, key uint64) uint64 {
	if key == 0 {
		return 0
	}
	return identity.Combine(scope, key)
}

// namelessKey lets a request give its name to a span that lacks one.
func (e *evidence) namelessKey() uint64 {
	if e.role == Executed && !e.isNameless() {
		return 0
	}
	return e.part
}
