package spans

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/arguments"
	"github.com/agentgate/agentgate/gate/internal/jsonval"
	"github.com/agentgate/agentgate/gate/trace/internal/join"
	"github.com/agentgate/agentgate/policy/event"
)

// This file reads how LangGraph pauses, whatever traces it. It raises an interrupt, which spans
// record as their error, and a later run has the answer as its input.

// An interrupt has the value that a person is shown.
type interrupt struct {
	id    string
	value gjson.Result
}

// interruptsIn returns nothing for an ordinary error.
func interruptsIn(errorText string) (interrupts []interrupt) {
	text := strings.TrimPrefix(strings.TrimPrefix(errorText, "Exception: "), "langgraph.errors.")
	text = strings.TrimLeft(strings.TrimPrefix(text, "GraphInterrupt"), ":( ")

	if strings.HasPrefix(text, "[\n  {\n") { // JavaScript's
		list, _, _ := arguments.Literal(text)
		for _, item := range jsonval.Elements(gjson.Parse(list)) {
			if item.Get("value").Exists() && jsonval.First(item, "id", "when").Exists() {
				interrupts = append(interrupts, interrupt{id: item.Get("id").Str, value: item.Get("value")})
			}
		}
		return interrupts
	}

	for text = strings.TrimPrefix(text, "["); strings.HasPrefix(text, "Interrupt(value="); {
		value, rest, _ := arguments.Literal(strings.TrimPrefix(text, "Interrupt(value="))
		found := interrupt{value: gjson.Parse(value)}
		members, rest, _ := strings.Cut(rest, ")")
		if id, hasID := strings.CutPrefix(members, ", id='"); hasID {
			found.id, _, _ = strings.Cut(id, "'")
		}
		interrupts = append(interrupts, found)
		text = strings.TrimPrefix(rest, ", ")
	}
	return interrupts
}

// pauseTool marks a tool's run that was interrupted. It is no failure. A tool that calls
// interrupt itself runs again whatever the answer, so it counts as ran after a rejection too.
func pauseTool(call *join.Mention, interrupts []interrupt) {
	if len(interrupts) > 0 {
		call.Role = join.Interrupted
		call.Key = interrupts[0].id
		call.Outcome = ""
	}
}

// awaitDecisions adds the calls that interrupts put before a person.
func (d *record) awaitDecisions(interrupts []interrupt) {
	for _, i := range interrupts {
		for _, request := range actionRequestsIn(i.value) {
			args := arguments.Decode(jsonval.First(request, "args", "arguments"))
			tool := jsonval.First(request, "name", "action").Str
			call := d.Mention(join.AwaitsDecision, request.Get("tool_call_id").Str, tool, args)
			call.Key = i.id
			call.Source = "interrupt"
			call.Advice = genAIAdvice
		}
	}
}

// actionRequestsIn knows the values of LangChain's middleware, in both its modes, and of the Agent Inbox.
func actionRequestsIn(value gjson.Result) (requests []gjson.Result) {
	if value.Get("type").Str == "tool_approval" {
		return []gjson.Result{value}
	}
	for _, item := range value.Array() { // an object is a list of one
		if item.IsObject() {
			requests = append(requests, jsonval.First(item, "action_requests", "actionRequests", "action_request").Array()...)
		}
	}
	return requests
}

// decisionsIn reads the input of a graph's run, which may be a command to resume.
func decisionsIn(input gjson.Result) (decisions []join.Decision) {
	resume := resumeValueOf(input)
	for key, value := range resume.All() {
		if isInterruptID(key.Str) {
			decisions = append(decisions, decisionsOf(value, strings.Clone(key.Str))...)
		}
	}
	if decisions != nil || !resume.Exists() {
		return decisions
	}
	return decisionsOf(resume, "")
}

func isInterruptID(text string) bool {
	return len(text) == 32 && strings.Trim(text, "0123456789abcdef") == ""
}

func resumeValueOf(input gjson.Result) gjson.Result {
	const maxWrappers = 2
	for range maxWrappers {
		text := arguments.Unquote(textOf(input))
		if !strings.Contains(text, "resume") {
			break
		}
		if printed, isPython := strings.CutPrefix(text, "Command(resume="); isPython {
			value, _, _ := arguments.Literal(printed)
			return gjson.Parse(value)
		}
		command := gjson.Parse(text)
		if jsonval.Has(command, "resume", "goto") || command.Get("lg_name").Str == "Command" {
			return command.Get("resume")
		}
		input = jsonval.First(command, "input", "inputs")
	}
	return gjson.Result{}
}

// The words of an answer. A bare true is none of them, since the question may have been any.
var (
	approvingWords = []string{"approve", "approved", "accept"}
	rejectingWords = []string{"reject", "rejected", "deny", "ignore", "respond", "response"}
)

func decisionsOf(answer gjson.Result, interruptID string) (decisions []join.Decision) {
	for _, item := range jsonval.First(answer, "decisions", "@this").Array() {
		word := strings.ToLower(jsonval.First(item, "type", "action", "decision", "@this").Str)
		decision := join.Decision{
			Interrupt: interruptID,
			Approves:  slices.Contains(approvingWords, word) || item.Get("approved").Type == gjson.True,
			Rejects:   slices.Contains(rejectingWords, word) || item.Get("approved").Type == gjson.False,
		}
		edited := jsonval.First(item, "edited_action.args", "editedAction.args", "args.args", "args")
		if word == "edit" && edited.IsObject() {
			decision.Approves = true
			decision.Args = event.Args{JSON: strings.Clone(edited.Raw)}
		}
		decisions = append(decisions, decision)
	}
	return decisions
}

// toolReply finds LangChain's tool message in the output of a tool's run.
func toolReply(output gjson.Result) gjson.Result {
	if strings.Contains(output.Raw, `"tool_call_id"`) {
		for _, path := range [...]string{"@this", "kwargs", "output", "output.kwargs", "data"} {
			if reply := output.Get(path); reply.Get("tool_call_id").Type == gjson.String {
				return reply
			}
		}
	}
	return gjson.Result{}
}

// surelyToolReply is toolReply for the output of any framework's tool, which may be a record with such a key.
func surelyToolReply(output gjson.Result) gjson.Result {
	text := textOf(output)
	if !strings.Contains(text, "tool_call_id") {
		return gjson.Result{}
	}
	output = gjson.Parse(arguments.Unquote(text))
	reply := toolReply(output)
	class := jsonval.First(output, "id.2", "output.id.3", "output.id.2", "id.3").Str
	if class != "ToolMessage" && reply.Get("type").Str != "tool" && !reply.Get("additional_kwargs").Exists() {
		return gjson.Result{}
	}
	return reply
}
