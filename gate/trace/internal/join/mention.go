package join

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/agentgate/agentgate/gate/internal/arguments"
	"github.com/agentgate/agentgate/gate/message"
	"github.com/agentgate/agentgate/gate/trace/internal/identity"
	"github.com/agentgate/agentgate/policy/event"
)

// A Mention is one place where a trace shows an event. A call is often mentioned
// several times: as the model's request, as the tool's span, in its result.
type Mention struct {
	event.Event
	Role Role
	// Result is what the tool returned, if that is wanted.
	Result message.Result
	// Request is the request to a model that this call or response came of.
	Request *Request
	// Advice says how to get the arguments recorded whole.
	Advice string

	// The rest of these are for a log.

	// Key ties a result to its call, where the ID does not. For a pause in a span, it is the interrupt's id.
	Key string
	// Ends means that this shows the call to have ended: at End, if that is known.
	Ends bool
	// IsError means that the result is an error of the protocol, not the tool's own.
	IsError bool
	// MayRepeat and IsPaused are as in [message.Part].
	MayRepeat, IsPaused bool
	// Identity makes a copy in another file the same event.
	Identity identity.Key
	// Asked and Returned are hashes of the prompt before a call and of its result, or
	// zero. Two calls that differ in one are not each other's copies.
	Asked, Returned uint64
	// The rest of these are for spans.

	// Source names the kind of evidence, such as a convention or an attribute.
	// For a suspected call it is the cause of the failure, and Advice the fix.
	Source string
	// Guessed means that the tool's name is only taken from the span's. For a
	// suspected call it means that any call in the trace explains it.
	Guessed bool
	// OnlyByName means that a call is suspected only for its span's name, which
	// a tool's span right above or below it explains.
	OnlyByName bool
}

// A Role says what a mention shows of a call.
type Role uint8

const (
	// Requested is a request to use a tool, or an event that is not a call.
	Requested Role = iota
	// Executed is the tool's own span.
	Executed
	// Repeated shows a call or a prompt again. It counts only if nothing else shows it.
	Repeated
	// Answered is Repeated, with the result.
	Answered
	// Possible may be about a call. It adds an outcome, and never a call.
	Possible
	// Suspected is a sign of a call. If none is found, the input fails.
	Suspected
	// AwaitsApproval is a tool's span in which the tool did not run. It will only if a person approves.
	AwaitsApproval
	// AwaitsDecision is a call that an interrupt puts before a person.
	AwaitsDecision
	// Interrupted is the span of a tool that stopped the run. It starts over when that is resumed.
	Interrupted
)

func (r Role) isPause() bool { return r == AwaitsApproval || r == AwaitsDecision || r == Interrupted }

// rank orders the roles in spans, from the surest evidence of a call on.
func (r Role) rank() int {
	return slices.Index(
		[]Role{Executed, Requested, Repeated, AwaitsApproval, Interrupted, AwaitsDecision, Possible, Suspected}, r)
}

// ProtocolError is the kind of a reply that is no result.
const ProtocolError event.Kind = "error"

// IsRequest reports whether this is a request to use a tool.
func (m *Mention) IsRequest() bool { return m.Kind == event.ToolCall && m.Role == Requested }

// Detach copies the text of a mention, or it would keep its whole record in memory.
func (m *Mention) Detach() {
	fields := [...]*string{&m.Tool, &m.ID, &m.Args.JSON, &m.Session, &m.Actor, &m.Cwd, &m.Workdir, &m.Branch}
	size := 0
	for _, field := range fields {
		size += len(*field)
	}
	var all strings.Builder
	all.Grow(size)
	for _, field := range fields {
		start := all.Len()
		all.WriteString(*field)
		*field = all.String()[start:]
	}
}

// absorb fills in what another mention of the same call adds.
func (m *Mention) absorb(other *Mention) {
	m.Args = arguments.Better(m.Args, other.Args)
	m.Outcome = moreSpecific(m.Outcome, other.Outcome)
	if m.Time.IsZero() {
		m.Time = other.Time
	}
	m.Tool = cmp.Or(m.Tool, other.Tool)
	m.ID = cmp.Or(m.ID, other.ID)
	m.Session = cmp.Or(m.Session, other.Session)
	m.Actor = cmp.Or(m.Actor, other.Actor)
	m.Branch = cmp.Or(m.Branch, other.Branch)
	if m.Cwd == "" {
		m.Cwd = other.Cwd
		m.Workdir = other.Workdir
	}
	if m.ApprovedBy == nil {
		m.ApprovedBy = other.ApprovedBy
	}
	m.Request = cmp.Or(m.Request, other.Request)
	m.Returned = cmp.Or(m.Returned, other.Returned)
}

// moreSpecific chooses between two outcomes of one call. Most logs show a denial
// as a failure too, and a failure as an answer.
func moreSpecific(a, b event.Outcome) event.Outcome {
	order := []event.Outcome{event.Ran, event.Failed, event.Denied, event.Faked}
	if slices.Index(order, b) > slices.Index(order, a) {
		return b
	}
	return a
}

// resultOf makes a result of the event that shows its call's end.
func resultOf(ended *event.Event, result message.Result) event.Event {
	e := *ended
	e.Kind = event.Result
	e.Args = event.Args{JSON: result.Args}
	e.Output = result.Output
	e.Time = ended.End
	e.End = time.Time{}
	e.Overlaps = 0
	e.Branch = ""
	return e
}

func sizeOf(result message.Result) int { return len(result.Args) + len(result.Output) }

// maxHeldText is how much text may wait in memory for its place among the calls.
const maxHeldText = 4 << 20
