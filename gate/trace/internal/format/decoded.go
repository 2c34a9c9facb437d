package format

import (
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/timestamp"
	"github.com/agentgate/agentgate/gate/message"
	"github.com/agentgate/agentgate/gate/trace/internal/join"
	"github.com/agentgate/agentgate/policy/event"
)

// Decoded is what a decode function found in one record.
type Decoded struct {
	Context
	Mentions []join.Mention
	// Messages says which text is wanted, and opens JSON that is held in text.
	Messages message.Decoder

	file       File
	references []Reference
	problems   []event.Problem
}

// Context is what the mentions of a record share. Each gets it as it then stands.
type Context struct {
	Line                int
	Time                time.Time
	Session, Actor, Cwd string
	// Branch is given to a call by [Context.CarryBranch].
	Branch string
}

// NewDecoded starts the record on a line.
func NewDecoded(f File, line int) Decoded {
	var d Decoded
	d.Reset(f, line)
	return d
}

// Reset is [NewDecoded] with the buffers of a record that has been folded.
func (d *Decoded) Reset(f File, line int) {
	clear(d.Mentions)
	wanted := f.Wanted()
	*d = Decoded{
		Context:  Context{Line: line},
		Mentions: d.Mentions[:0],
		Messages: message.Decoder{
			Prompts: wanted.Prompts, Responses: wanted.Responses, Results: wanted.Results, WantsResult: wanted.Result,
			Parts: d.Messages.Parts[:0],
		},
		file:       f,
		references: d.references[:0],
	}
}

// Mention adds a mention. The pointer is good until the next.
func (d *Decoded) Mention(role join.Role, id, tool string, args event.Args) *join.Mention {
	d.Mentions = append(d.Mentions, join.Mention{Role: role})
	m := &d.Mentions[len(d.Mentions)-1]
	m.ID = id
	m.Tool = strings.TrimSpace(tool)
	m.Args = args
	m.Line = d.Line
	m.Time = d.Time
	m.Session = d.Session
	m.Actor = d.Actor
	m.Cwd = d.Cwd
	m.Detach()
	return m
}

// DelegatePrompts marks the prompts so far as those that an agent gave to this subagent.
func (d *Decoded) DelegatePrompts(subagent string) {
	for i := range d.Mentions {
		if m := &d.Mentions[i]; m.Kind == event.Prompt {
			m.Actor = strings.Clone(event.Subagent(subagent))
		}
	}
}

// Call adds a request to use a tool.
func (d *Decoded) Call(id, tool string, args event.Args) *join.Mention {
	if strings.TrimSpace(tool) == "" {
		d.Fail("a tool call has no name", ExportAgain)
	}
	return d.Mention(join.Requested, id, tool, args)
}

// Answer adds the result of a call, which ends at the record's time.
func (d *Decoded) Answer(id, tool string, outcome event.Outcome, result message.Result) *join.Mention {
	m := d.Mention(join.Answered, id, tool, event.Args{})
	m.Outcome = outcome
	m.Result = result
	m.Ends = true
	m.End = d.Time
	return m
}

// Result reads what a tool returned, if results are wanted.
func (d *Decoded) Result(content gjson.Result) message.Result {
	return d.Messages.ResultOf(content, gjson.Result{})
}

// ForgetEnds is for a record whose one time is that of its calls, not of their results.
func (d *Decoded) ForgetEnds() {
	for i := range d.Mentions {
		d.Mentions[i].End = time.Time{}
	}
}

// Text adds a prompt or a response, unless it is blank or not wanted.
func (d *Decoded) Text(kind event.Kind, id, text string) {
	d.Messages.Text(kind, text)
	d.takeParts(id)
}

// Message adds all that a message holds: see [message.Decoder.Message]. Its text gets the id.
func (d *Decoded) Message(v gjson.Result, textKind event.Kind, id string) {
	d.Messages.Message(v, textKind)
	d.takeParts(id)
}

// MessageCall adds a call in any provider's spelling: see [message.Decoder.Call].
func (d *Decoded) MessageCall(v gjson.Result, kind string) {
	d.Messages.Call(v, kind)
	d.takeParts("")
}

// CallsInText adds the calls that a model wrote into its answer.
func (d *Decoded) CallsInText(text string) {
	d.Messages.CallsInText(text)
	d.takeParts("")
}

// TakeParts adds what was read through Messages itself.
func (d *Decoded) TakeParts() { d.takeParts("") }

func (d *Decoded) takeParts(textID string) {
	for i := range d.Messages.Parts {
		switch part := &d.Messages.Parts[i]; {
		case part.IsRequest():
			call := d.Call(part.ID, part.Tool, part.Args)
			call.Outcome = part.Outcome
			call.MayRepeat = part.MayRepeat
			call.IsPaused = part.IsPaused
			if part.IsApproved {
				call.ApprovedBy = []string{event.UnnamedApprover}
			}
		case part.Kind == event.ToolCall:
			d.Mention(join.Repeated, part.ID, part.Tool, part.Args)
		case part.Kind == event.Result:
			d.Answer(part.ID, part.Tool, part.Outcome, part.Result)
		default:
			d.Mention(join.Requested, textID, "", part.Args).Kind = part.Kind
		}
	}
	d.problems = append(d.problems, d.Messages.Problems...)
	d.Messages.Problems = nil
	clear(d.Messages.Parts)
	d.Messages.Parts = d.Messages.Parts[:0]
}

// DropPrompts removes the prompts that start with one of the notices, which an
// agent itself puts in the user's turn.
func (d *Decoded) DropPrompts(notices []string) {
	if d.Messages.Prompts {
		d.Mentions = slices.DeleteFunc(d.Mentions, func(m join.Mention) bool {
			return m.Kind == event.Prompt && HasPrefix(strings.TrimSpace(m.Args.Text()), notices)
		})
	}
}

// HasCall reports whether any mention is about a call.
func HasCall(mentions []join.Mention) bool {
	for i := range mentions {
		if mentions[i].Kind == event.ToolCall {
			return true
		}
	}
	return false
}

// ReadTime reads a time that must be sound if it is there.
func (d *Decoded) ReadTime(v gjson.Result) time.Time {
	if v.Raw == "0" || v.Str == "0" { // how protobuf says that there is none
		return time.Time{}
	}
	t, problem := timestamp.Read(v)
	if problem != nil {
		d.Fail(problem.Cause, problem.Fix)
	}
	return t
}

// Fail says what is wrong with the record.
func (d *Decoded) Fail(cause, fix string) {
	d.problems = append(d.problems, event.Problem{Cause: cause, Fix: fix})
}

// Report gives the file everything of the record but its mentions. It is for fold.
func (d *Decoded) Report() {
	for _, problem := range d.problems {
		d.file.Fail(d.Line, problem.Cause, problem.Fix)
	}
	for _, reference := range d.references {
		d.file.Refer(d.Line, reference)
	}
}

// AddTo reports the record, and adds its mentions to a log. It is for fold.
func (d *Decoded) AddTo(log *join.Log) {
	d.Report()
	for i := range d.Mentions {
		log.Add(&d.Mentions[i])
	}
}
