package codingagent

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/arguments"
	"github.com/agentgate/agentgate/gate/internal/jsonval"
	"github.com/agentgate/agentgate/gate/trace/internal/format"
	"github.com/agentgate/agentgate/gate/trace/internal/join"
	"github.com/agentgate/agentgate/gate/trace/internal/stream"
	"github.com/agentgate/agentgate/policy/event"
)

// CursorStream is the output of cursor-agent --output-format stream-json.
var CursorStream = format.Format{
	Name: "cursor-stream-json", Detect: isCursorStream, Read: readCursorStream, Holds: format.AllText(),
}

// isCursorStream must tell it from Claude Code's stream, whose messages it shares.
func isCursorStream(s *stream.Sample) bool {
	first := s.First()
	if !strings.Contains(first.Raw, "session_id") {
		return false
	}
	isOwnStart := slices.Contains([]string{"login", "env", "flag"}, first.Get("apiKeySource").Str)
	return isOwnStart && !jsonval.Has(first, "tools") || s.Has("call_id", "tool_call", "subtype")
}

func readCursorStream(f format.File) {
	log := format.StartLog(f, join.LogStyle{Restates: true, UniqueIDs: true})
	var context format.Context
	stream.EachRecord(f.Stream(), nil, func(r stream.Record) format.Decoded {
		d := format.NewDecoded(f, r.Line)
		decodeCursorRecord(&d, r.Result)
		return d
	}, func(d *format.Decoded) {
		context.Carry(d)
		d.AddTo(log)
	})
}

func decodeCursorRecord(d *format.Decoded, v gjson.Result) {
	d.Session = v.Get("session_id").Str
	d.Cwd = v.Get("cwd").Str
	d.Time = d.ReadTime(v.Get("timestamp_ms"))
	switch v.Get("type").Str {
	case "tool_call":
		decodeCursorCall(d, v.Get("call_id").Str, v.Get("tool_call"), v.Get("subtype").Str == "completed")
	case "user", "assistant":
		d.Message(v.Get("message"), "", "")
	case "system", "result":
		d.MustHideNoCall(v)
	default:
		d.PassOver(v)
	}
}

func decodeCursorCall(d *format.Decoded, id string, toolCall gjson.Result, hasEnded bool) {
	id, _, _ = strings.Cut(id, "\n") // a provider's second id may follow
	tool, call := cursorTool(toolCall)
	args := arguments.Decode(jsonval.First(call, "args", "arguments"))
	if tool == "Mcp" {
		tool, args = cursorMCPCall(call.Get("args"))
	}
	if !hasEnded {
		d.Call(id, tool, args)
		return
	}
	outcome, result := cursorResult(call.Get("result"))
	if call.Get("args.isBackground").Bool() && outcome == event.Ran {
		outcome = ""
	}
	d.Answer(id, tool, outcome, d.Result(result)).Args = args
	if tool == "Task" {
		decodeCursorSubagent(d, id, call.Get("result.success"))
	}
}

// decodeCursorSubagent reads the steps in a task's result. Mostly they are only the
// subagent's words, and its calls are in its transcript.
func decodeCursorSubagent(d *format.Decoded, taskID string, result gjson.Result) {
	agent := result.Get("agentId").Str
	steps := result.Get("conversationSteps.#.toolCall").Array()
	if len(steps) == 0 && agent != "" {
		const fix = "also give its ID.jsonl, from under ~/.cursor/projects/PROJECT/agent-transcripts/"
		d.NeedsSubagent(agent, fix, format.CursorSubagent(agent))
	}
	for i, step := range steps {
		d.Actor = event.Subagent(cmp.Or(agent, taskID))
		id := cmp.Or(step.Get("toolCallId").Str, fmt.Sprintf("%s.%d", taskID, i+1))
		decodeCursorCall(d, id, step, false)
		decodeCursorCall(d, id, step, true)
	}
}

// cursorTool finds the member that names the tool. shellToolCall is Shell, as in
// Cursor's hooks and transcripts.
func cursorTool(toolCall gjson.Result) (tool string, call gjson.Result) {
	for key, value := range toolCall.All() {
		if key.Str == "function" {
			return value.Get("name").Str, value
		}
		if name, isCall := strings.CutSuffix(key.Str, "ToolCall"); isCall && name != "" {
			first, size := utf8.DecodeRuneInString(name)
			return string(unicode.ToUpper(first)) + name[size:], value
		}
	}
	return "", gjson.Result{}
}

// cursorMCPCall gives no tool if the record names none.
func cursorMCPCall(v gjson.Result) (tool string, args event.Args) {
	if name := jsonval.First(v, "toolName", "name").Str; name != "" {
		tool = "mcp__" + jsonval.First(v, "providerIdentifier", "serverIdentifier").Str + "__" + name
	}
	return tool, arguments.Decode(v.Get("args"))
}

// cursorResult reads a result, whose one object is named for how the call ended.
func cursorResult(result gjson.Result) (outcome event.Outcome, content gjson.Result) {
	for key, value := range result.All() {
		if !value.IsObject() {
			continue
		}
		content = jsonval.First(value, "interleavedOutput", "stdout", "content", "@this")
		switch {
		case key.Str == "rejected" || key.Str == "permissionDenied":
			return event.Denied, content
		case key.Str != "success" || value.Get("exitCode").Int() != 0 || value.Get("isError").Bool():
			return event.Failed, content
		case result.Get("isBackground").Bool():
			return "", content
		}
		return event.Ran, content
	}
	return "", content
}
