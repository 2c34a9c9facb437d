// Package messagelog reads logs of the messages that passed between a program
// and a model ([Chat]), or a tool server ([MCP]).
package messagelog

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/jsonval"
	"github.com/agentgate/agentgate/gate/internal/timestamp"
	"github.com/agentgate/agentgate/gate/message"
	"github.com/agentgate/agentgate/gate/trace/internal/format"
	"github.com/agentgate/agentgate/gate/trace/internal/join"
	"github.com/agentgate/agentgate/gate/trace/internal/stream"
	"github.com/agentgate/agentgate/policy/event"
)

// Chat is a list of messages, whole conversations, or the requests and responses
// of an API. Each request repeats the conversation so far.
var Chat = format.Format{Name: "messages", Owns: isChat, Read: readChat, Holds: format.AllText()}

var (
	// chatLists hold the messages of a conversation.
	chatLists = []string{"messages", "request.messages", "traj", "history", "contents"}
	// chatParts hold messages too, and are read whole, in this order.
	chatParts = []string{
		"messages", "input", "items", "conversation", "body", "request", "response", "choices", "candidates",
		"output", "data", "message",
	}
	// answerParts show that what holds them is a response.
	answerParts = []string{"choices", "candidates", "output", "message", "steps", "outputs"}
	// promptMembers may well show the model what a call looks like.
	promptMembers = []string{"system", "system_prompt", "instructions", "prompt"}
	// interactionParts are those of Gemini's Interactions API. Others have steps that repeat their messages.
	interactionParts = []string{"input", "steps", "outputs"}
)

// interaction is the "object" of a response of Gemini's Interactions API.
const interaction = "interaction"

// maxWrappers is how many objects may stand around messages.
const maxWrappers = 3

func isChat(v gjson.Result) bool { return holdsMessages(v, 0) }

func holdsMessages(v gjson.Result, depth int) bool {
	const itemsTried = 5
	if v.IsArray() {
		tried := 0
		for item := range v.Values() {
			if message.Is(item) || jsonval.Has(item, "message.role") || jsonval.Has(item, "content.role") {
				return true
			}
			if item.Get("type").Str != "reasoning" {
				tried++
			}
			if tried == itemsTried {
				break
			}
		}
	}
	if !v.IsObject() || depth == maxWrappers {
		return false
	}
	holds := func(key string) bool { return holdsMessages(v.Get(key), depth+1) }
	return slices.ContainsFunc(chatLists, holds) || slices.ContainsFunc(chatParts, holds) || message.Is(v) ||
		v.Get("object").Str == interaction
}

type chatRecord struct {
	format.Decoded
	// bare is a message at the top of the file; ends closes a conversation.
	bare, ends bool
	// reusesIDs marks a benchmark's record, where a model gives the same ids again.
	reusesIDs bool
	// task is the one of a benchmark that the conversation is about.
	task string
	// actsInText marks the log of an agent that runs commands out of the model's prose.
	actsInText bool
	// turns are what its messages say about calls in text, in order.
	turns []textTurn
	// beside are the calls that it has outside its messages.
	beside []join.Mention
	// approvals are the steps of an SDK's approvals.
	approvals []placedApproval
}

// A placedApproval comes after so many of its record's mentions.
type placedApproval struct {
	message.ApprovalStep
	after int
}

func readChat(f format.File) {
	format.ProvideCursorSubagent(f)
	c := newConversations(f)
	trials := trials{file: f.Events().Name, runs: map[string]int{}}
	readRecords(f, nil, func(d *chatRecord) {
		trials.name(d)
		c.take(d)
	})
	c.end()
}

// readRecords takes conclude as [message.Decoder] does.
func readRecords(f format.File, conclude func(event.Outcome, string) event.Outcome, take func(*chatRecord)) {
	stream.EachRecord(f.Stream(), chatLists, func(r stream.Record) chatRecord {
		d := chatRecord{Decoded: format.NewDecoded(f, r.Line), reusesIDs: r.Path == "traj" || r.Path == "history"}
		// All text is read, since it tells conversations apart.
		d.Messages = message.Decoder{Prompts: true, Responses: true, Results: true, Conclude: conclude}
		d.decode(r)
		return d
	}, take)
}

func (d *chatRecord) decode(r stream.Record) {
	d.Session = cmp.Or(
		jsonval.Text(jsonval.First(r.Result, "session_id", "conversation_id")),
		jsonval.Text(r.Above("session_id")),
		jsonval.Text(r.Above("conversation_id")))
	d.Time = timestamp.OrZero(r.Get("timestamp")) // a logger's own, in any shape
	if r.Path == "traj" {
		d.task = jsonval.Text(r.Above("task_id"))
	}
	atTop := r.Path == ""
	inList := !atTop && r.Path != "request"
	switch {
	case inList && r.Type == gjson.String:
		d.Messages.MustNotPrintCall(r.Str)
		d.Text(event.Prompt, "", r.Str)
	case message.Is(r.Result):
		d.bare = atTop
		d.decodeMessage(r.Result, "")
	case inList || atTop && !r.Opened && !isChat(r.Result):
		d.bare = atTop
		d.PassOver(r.Result)
	default:
		d.ends = atTop
		d.actsInText = strings.HasPrefix(r.Get("trajectory_format").Str, "mini-swe-agent")
		d.decodeExchange(r.Result, "", 0)
		d.ForgetEnds()
	}
}

// decodeMessage takes text to be of the given kind, unless a role says otherwise.
func (d *chatRecord) decodeMessage(v gjson.Result, textKind event.Kind) {
	start := len(d.Mentions)
	d.Message(v, textKind, "")
	d.noteApprovals(v, start)
	if format.HasCall(d.Mentions[start:]) {
		d.noteTurn(start)
	} else {
		d.MustHideNoCall(v)
		d.decodeText(v, start)
	}

	if mayBeResponse := strings.Contains(v.Raw, `"model`) || strings.Contains(v.Raw, `"usage`); mayBeResponse {
		request := message.RequestOf(jsonval.First(v, "kwargs", "data", "@this"))
		join.NewRequest(request, "").Attach(d.Mentions[start:])
	}
}

// noteApprovals puts a message's steps after its calls and before its results. Its mentions are those from start on.
func (d *chatRecord) noteApprovals(v gjson.Result, start int) {
	after := start
	if v.Get("role").Str == "assistant" {
		after = len(d.Mentions)
	}
	for _, step := range message.ApprovalStepsIn(v) {
		d.approvals = append(d.approvals, placedApproval{ApprovalStep: step, after: after})
	}
}

// decodeText reads a message without a native call. Its mentions are those from start on.
func (d *chatRecord) decodeText(v gjson.Result, start int) {
	role := v.Get("role").Str
	if _, isKnown := message.KindOfRole(role); role != "" && !isKnown { // an agent's name, perhaps
		d.CallsInText(message.PlainText(v.Get("content")))
	} else {
		d.CallsInText(d.textFrom(start, event.Response))
	}

	reason := jsonval.First(v, "finish_reason", "stop_reason", "stopReason", "response_metadata.finish_reason").Str
	stoppedForCall := strings.HasPrefix(reason, "tool") || reason == "function_call"
	// A streamed answer may be logged block by block, each with the same reason.
	if stoppedForCall && !format.HasCall(d.Mentions[start:]) && !jsonval.Has(v, "content.0") {
		d.Fail("the model stopped here to call a tool, but the call is not recorded", "log the model's messages whole")
	}
	d.noteTurn(start)
}

// decodeExchange reads what a record holds besides its list of messages. under is the key that holds it.
func (d *chatRecord) decodeExchange(v gjson.Result, under string, depth int) {
	members := v.Map()
	parts := chatParts
	if members["object"].Str == interaction {
		parts = interactionParts
	}
	for _, key := range parts {
		if !members[key].Exists() {
			continue
		}
		part := d.open(members[key])
		delete(members, key)
		start := len(d.Mentions)
		var textKind event.Kind
		if key == "choices" || key == "outputs" {
			textKind = event.Response
		}
		switch {
		case part.IsArray() || message.Is(part):
			for _, item := range part.Array() {
				d.decodeMessage(item, textKind)
			}
		case part.IsObject() && depth < maxWrappers:
			d.decodeExchange(part, key, depth+1)
		case key == "input":
			d.Text(event.Prompt, "", part.Str)
		case part.Type == gjson.String && (key == "response" || key == "output"):
			d.decodeMessage(part, event.Response)
		default:
			d.Messages.MustNotPrintCall(part.Str)
		}
		if part.Type == gjson.JSON && slices.Contains(answerParts, key) {
			join.NewRequest(message.RequestOf(v), "").Attach(d.Mentions[start:])
		}
	}
	d.decodeBeside(members, under == "response" || under == "output")
	for _, key := range slices.Sorted(maps.Keys(members)) {
		offersTools := key == "tools" || key == "functions" || key == "tool_choice" || key == "function_call"
		if !offersTools && message.MayHoldCall(members[key], 1) {
			d.NotUnderstood("")
			break
		}
		if !slices.Contains(promptMembers, key) && d.Messages.MustNotPrintCall(members[key].Str) {
			break
		}
	}
	d.TakeParts()
	if v.Get("has_more").Bool() {
		d.Fail("this is one page of several", "join the pages into one list, oldest first")
	}
}
