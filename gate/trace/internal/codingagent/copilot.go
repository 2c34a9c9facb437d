package codingagent

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/arguments"
	"github.com/agentgate/agentgate/gate/internal/exitstatus"
	"github.com/agentgate/agentgate/gate/internal/jsonval"
	"github.com/agentgate/agentgate/gate/message"
	"github.com/agentgate/agentgate/gate/trace/internal/format"
	"github.com/agentgate/agentgate/gate/trace/internal/join"
	"github.com/agentgate/agentgate/gate/trace/internal/stream"
	"github.com/agentgate/agentgate/policy/agents"
	"github.com/agentgate/agentgate/policy/event"
)

// Copilot is the events of Copilot CLI, in a session's file or on standard output,
// and the transcripts of VS Code's agent.
var Copilot = format.Format{
	Name: "copilot-events", Owns: isCopilotEvent, Sign: "data", Read: readCopilot, Holds: format.AllText(),
}

var copilotTypes = []string{"session.", "assistant.", "tool.execution_", "user.message", "system.message"}

func isCopilotEvent(v gjson.Result) bool {
	return format.HasPrefix(v.Get("type").Str, copilotTypes) && v.Get("data").IsObject()
}

// copilotAsides start the types of events that only speak of calls which others record.
var copilotAsides = []string{
	"hook.", "permission.", "model.", "assistant.tool_call_delta", "tool.execution_partial_result",
	"tool.execution_progress", "tool.shell_output", "session.tools_updated",
}

// copilotShells succeed whatever their command does.
var copilotShells = []string{"bash", "powershell", "run_in_terminal"}

type copilotEvent struct {
	format.Decoded
	kind string
	// exit is the outcome that a result has if its call is a command.
	exit event.Outcome
	// endedSession is in the last line of standard output, and in no other of it.
	endedSession string
}

func readCopilot(f format.File) {
	log := format.StartLog(f, join.LogStyle{Restates: true, UniqueIDs: true})
	var context format.Context
	stream.EachRecord(f.Stream(), nil, func(r stream.Record) copilotEvent {
		e := copilotEvent{Decoded: format.NewDecoded(f, r.Line), kind: r.Get("type").Str}
		e.decode(r.Result)
		e.markMCPCalls()
		return e
	}, func(e *copilotEvent) {
		context.Carry(&e.Decoded)
		e.completeCall(log)
		e.AddTo(log)
		if e.endedSession != "" {
			log.NameSession(e.endedSession)
		}
	})
}

func (e *copilotEvent) decode(v gjson.Result) {
	e.Time = e.ReadTime(v.Get("timestamp"))
	data := v.Get("data")
	e.decodeSubagent(v.Get("agentId").Str, data)
	id := format.ModelCallID(data.Get("toolCallId").Str)
	switch e.kind {
	case "session.start", "session.resume":
		e.Session = data.Get("sessionId").Str
		e.Cwd = data.Get("context.cwd").Str
		e.Branch = data.Get("context.branch").Str
	case "result":
		e.endedSession = strings.Clone(v.Get("sessionId").Str)
		e.MustHideNoCall(v)
	case "session.context_changed":
		e.Cwd = data.Get("cwd").Str
		e.Branch = data.Get("branch").Str
	case "user.message":
		e.Text(event.Prompt, v.Get("id").Str, data.Get("content").Str)
	case "assistant.message":
		e.decodeAnswer(v.Get("id").Str, data)
	case "tool.execution_start", "external_tool.requested":
		e.Mention(join.Repeated, id, data.Get("toolName").Str, arguments.Decode(data.Get("arguments")))
	case "tool.user_requested":
		e.Actor = "user"
		e.Call(id, data.Get("toolName").Str, arguments.Decode(data.Get("arguments")))
	case "tool.execution_complete":
		e.decodeResult(id, data)
	case "subagent.completed", "subagent.failed":
		if data.Get("totalToolCalls").Int() > 0 {
			const fix = "give the session's whole events.jsonl"
			e.NeedsSubagent(id, fix, copilotSubagent(id), copilotSubagent(v.Get("agentId").Str))
		}
	default:
		if !format.HasPrefix(e.kind, copilotAsides) {
			e.PassOver(v)
		}
	}
}

// markMCPCalls gives them the actor that Copilot's hook does, since only that shows
// a name such as server-tool to be an MCP tool's.
func (e *copilotEvent) markMCPCalls() {
	for i := range e.Mentions {
		if m := &e.Mentions[i]; strings.Contains(m.Tool, "-") {
			m.Actor = string(agents.Copilot)
		}
	}
}

// copilotSubagent names a subagent's calls as a part of their run, by its own id or its call's.
func copilotSubagent(id string) string { return "copilot subagent " + id }

func (e *copilotEvent) decodeSubagent(agent string, data gjson.Result) {
	for _, id := range [...]string{data.Get("parentToolCallId").Str, agent} {
		if id == "" {
			continue
		}
		e.Actor = event.Subagent(id)
		if e.kind == "assistant.message" || e.kind == "tool.execution_start" {
			e.Provides(copilotSubagent(id))
		}
	}
}

func (e *copilotEvent) decodeAnswer(id string, data gjson.Result) {
	e.Message(data.Get("content"), event.Response, id)
	e.Message(jsonval.First(data, "serverTools.items", "serverTools.rawContentBlocks"), "", "")
	for _, request := range data.Get("toolRequests").Array() {
		args := arguments.Decode(request.Get("arguments"))
		e.Call(format.ModelCallID(request.Get("toolCallId").Str), request.Get("name").Str, args)
	}
	if !format.HasCall(e.Mentions) {
		e.MustHideNoCall(data)
	}
	join.NewRequest(message.Request{Model: data.Get("model").Str}, "").Attach(e.Mentions)
}

func (e *copilotEvent) decodeResult(id string, data gjson.Result) {
	var outcome event.Outcome
	switch code, success := data.Get("error.code").Str, data.Get("success"); {
	case code == "denied" || code == "rejected":
		outcome = event.Denied
	case success.Exists():
		outcome = format.FailedIf(!success.Bool())
	}
	content := jsonval.First(data, "result.content", "error.message")
	e.Answer(id, "", outcome, e.Messages.ResultOf(content, data.Get("result.structuredContent")))

	if code := jsonval.First(data, "shellExecution.exitCode", "result.contents.#(exitCode).exitCode"); code.Exists() {
		e.exit = format.FailedIf(code.Int() != 0)
	} else {
		e.exit = exitstatus.Copilot(content.Str)
	}
}

// completeCall settles what depends on both this event and the request for its call.
func (e *copilotEvent) completeCall(log *join.Log) {
	if !strings.HasPrefix(e.kind, "tool.execution_") || len(e.Mentions) == 0 {
		return
	}
	m := &e.Mentions[0]
	call := log.Recent(func(call *join.Mention, answered bool) bool { return call.ID == m.ID && !answered })
	switch {
	case m.Role == join.Answered && m.Outcome == event.Ran:
		if e.exit == event.Failed || call != nil && slices.Contains(copilotShells, call.Tool) {
			m.Outcome = e.exit
		}
	case m.Role == join.Answered || call == nil:
	case call.Tool != m.Tool && m.Tool != "": // or another call could hide under a known id
		m.Role = join.Requested
	case m.Args.IsWhole(): // a hook may have changed them
		call.Args = m.Args
	}
}
