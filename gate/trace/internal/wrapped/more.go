package wrapped

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/arguments"
	"github.com/agentgate/agentgate/gate/internal/jsonval"
	"github.com/agentgate/agentgate/gate/message"
	"github.com/agentgate/agentgate/gate/trace/internal/format"
	"github.com/agentgate/agentgate/gate/trace/internal/join"
	"github.com/agentgate/agentgate/gate/trace/internal/stream"
	"github.com/agentgate/agentgate/policy/event"
)

// This file has what the rows of the table need besides paths.

func isQwenRecord(v gjson.Result) bool {
	if !strings.Contains(v.Raw, `parts"`) && !strings.Contains(v.Raw, "systemPayload") {
		return false
	}
	return jsonval.Has(v, "parentUuid", "sessionId") && jsonval.First(v, "message.parts", "systemPayload").Exists()
}

// qwenSubagents names the calls of a session's subagents as a part of their run.
func qwenSubagents(session string) string { return "qwen subagents of " + session }

func qwenMore(d *format.Decoded, v gjson.Result) bool {
	if hasType(v, "system") { // which repeats calls in summaries and telemetry
		qwenSubagentCall(d, v.Get("systemPayload.uiEvent"))
		return true
	}
	if v.Get("isSidechain").Bool() {
		d.Provides(qwenSubagents(d.Session))
	}
	result := v.Get("toolCallResult")
	for i := range d.Mentions {
		if m := &d.Mentions[i]; m.Role == join.Answered && m.ID == result.Get("callId").Str && m.Outcome != event.Denied {
			m.Outcome = qwenOutcome(result.Get("status").Str, result.Get("errorType").Str, m.Outcome)
		}
	}
	if result.Get("resultDisplay.executionSummary.totalToolCalls").Int() > 0 {
		need := d.NeedsSubagent(result.Get("callId").Str, "give the project's whole folder", qwenSubagents(d.Session))
		need.LookIn = []string{"../subagents/" + format.Literal(d.Session) + "/*.jsonl"}
	}
	return false
}

func qwenOutcome(status, errorType string, otherwise event.Outcome) event.Outcome {
	switch {
	case errorType == "execution_denied":
		return event.Denied
	case message.OutcomeOf(status) == event.Failed:
		return event.Failed
	}
	return otherwise
}

// qwenSubagentCall reads telemetry, which is the session's only record of a subagent's
// call. The id of its prompt is SESSION#AGENT#ROUND.
func qwenSubagentCall(d *format.Decoded, v gjson.Result) {
	prompt := strings.Split(v.Get("prompt_id").Str, "#")
	if !strings.HasSuffix(v.Get(`event\.name`).Str, ".tool_call") || len(prompt) != 3 || prompt[1] == "" {
		return
	}
	d.Actor = "subagent " + prompt[1]
	d.Provides(qwenSubagents(d.Session))
	call := d.Call(v.Get("call_id").Str, v.Get("function_name").Str, arguments.Decode(v.Get("function_args")))
	call.Outcome = qwenOutcome(v.Get("status").Str, v.Get("error_type").Str, "") // a success shows no exit code
}

func qwenStreamMore(d *format.Decoded, v gjson.Result) bool {
	for _, denial := range jsonval.Elements(v.Get("permission_denials")) {
		args := arguments.Decode(denial.Get("tool_input"))
		d.Mention(join.Repeated, denial.Get("tool_use_id").Str, denial.Get("tool_name").Str, args).Outcome = event.Denied
	}
	return false
}

func piMore(d *format.Decoded, v gjson.Result) bool {
	if hasType(v, "tool_execution_start") {
		d.Mention(join.Repeated, v.Get("toolCallId").Str, v.Get("toolName").Str, arguments.Decode(v.Get("args")))
	}
	if message.MayHoldCall(v.Get("message.details.results"), 1) { // as an extension records its subagents
		d.Message(v.Get("message.details.results.#.messages"), "", "")
	}
	if hasType(v, "agent_end") { // whose messages count only if the stream has lost them
		d.Message(v.Get(`messages.#(role=="assistant")#.content`), "", "")
		for i := range d.Mentions {
			d.Mentions[i].Role = join.Repeated
		}
	}
	return hasType(v, "tool_execution_end") || hasType(v, "agent_end")
}

// These name the parts of a run. A result that names a session needs it, unless its call started none.
func droidSession(id string) string   { return "droid session " + id }
func droidOtherCall(id string) string { return "droid call " + id }

// droidMore ties the result of a Task, which names a session in one of its first lines, to that session.
func droidMore(d *format.Decoded, v gjson.Result) bool {
	if hasType(v, "session_start") {
		d.Provides(droidSession(d.Session))
	}
	for i := range d.Mentions {
		if m := &d.Mentions[i]; m.IsRequest() && m.Tool != "Task" {
			d.Provides(droidOtherCall(m.ID))
		}
	}
	const label, maxLines = "session_id: ", 3
	for _, result := range v.Get(`message.content.#(type=="tool_result")#`).Array() {
		lines := strings.SplitN(message.PlainText(result.Get("content")), "\n", maxLines+1)
		i := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, label) })
		if i < 0 || i == maxLines {
			continue
		}
		child, call := strings.TrimPrefix(lines[i], label), result.Get("tool_use_id").Str
		need := d.NeedsSubagent(child, "give the project's whole folder", droidSession(child), droidOtherCall(call))
		need.LookIn = []string{format.Literal(child) + ".jsonl*"}
	}
	return false
}

func isDroidStream(s *stream.Sample) bool {
	return s.Has("toolName", "parameters", "type", "timestamp") && slices.ContainsFunc(s.Records(), isDroidCall)
}

func isDroidCall(v gjson.Result) bool {
	return hasType(v, "tool_call") && jsonval.Has(v, "toolName") && jsonval.First(v, "session_id", "sessionId").Exists()
}

func droidStreamMore(d *format.Decoded, v gjson.Result) bool {
	id := jsonval.First(v, "toolCallId", "id").Str
	switch v.Get("type").Str {
	case "message":
		d.Message(v, "", id)
	case "tool_call":
		d.Call(id, v.Get("toolName").Str, arguments.Decode(v.Get("parameters")))
	case "tool_result":
		content := jsonval.First(v, "value", "error.message", "error")
		outcome := format.FailedIf(v.Get("isError").Bool() || content.Get("exitCode").Int() != 0)
		d.Answer(id, "", droidWording.Outcome(outcome, content.Str), d.Result(content))
	}
	return false
}

// clineSessionOutcome reads a result that has an item for each of the call's commands or files.
func clineSessionOutcome(recorded event.Outcome, text string) event.Outcome {
	isFailure := func(item gjson.Result) bool { return item.Get("success").Type == gjson.False }
	if slices.ContainsFunc(gjson.Parse(text).Array(), isFailure) {
		return event.Failed
	}
	return message.ClineOutcome(recorded, text)
}

// continueMore reads the states of a message's calls.
func continueMore(d *format.Decoded, v gjson.Result) bool {
	outcomes := map[string]event.Outcome{"done": event.Ran, "errored": event.Failed, "canceled": event.Denied}
	for _, state := range jsonval.First(v, "toolCallStates", "toolCallState").Array() {
		id, call := state.Get("toolCallId").Str, state.Get("toolCall.function")
		d.Mention(join.Repeated, id, call.Get("name").Str, arguments.Decode(call.Get("arguments")))
		if outcome, hasEnded := outcomes[state.Get("status").Str]; hasEnded {
			d.Answer(id, "", outcome, d.Result(state.Get("output.0.content")))
		}
	}
	return false
}
