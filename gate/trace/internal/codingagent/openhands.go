package codingagent

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/arguments"
	"github.com/agentgate/agentgate/gate/internal/jsonval"
	"github.com/agentgate/agentgate/gate/message"
	"github.com/agentgate/agentgate/gate/trace/internal/format"
	"github.com/agentgate/agentgate/gate/trace/internal/identity"
	"github.com/agentgate/agentgate/gate/trace/internal/join"
	"github.com/agentgate/agentgate/gate/trace/internal/stream"
	"github.com/agentgate/agentgate/policy/event"
)

// OpenHands writes actions and observations: up to version 0 as events with an
// "action" or an "observation", and since then as events with a "kind".
var OpenHands = format.Format{Name: "openhands", Owns: isOpenHands, Read: readOpenHands, Holds: format.AllText()}

func isOpenHands(v gjson.Result) bool {
	return isOpenHandsEvent(v) ||
		isOpenHandsEvent(jsonval.First(v, "history.0.0", "history.0", "trajectory.0", "events.0", "items.0"))
}

func isOpenHandsEvent(v gjson.Result) bool {
	kind := v.Get("kind").Str
	hasKind := strings.HasSuffix(kind, "Event") || kind == "UserRejectObservation" ||
		strings.HasPrefix(kind, "Condensation")
	isAction := v.Get("action").Type == gjson.String && jsonval.Has(v, "args")
	isObservation := v.Get("observation").Type == gjson.String
	return jsonval.Has(v, "source") && (hasKind || isAction || isObservation)
}

// conversationOf names the conversation that a file holds only some events of, if it does.
func conversationOf(f format.File) string {
	folder := path.Dir(f.Events().Name)
	if path.Base(folder) == "event_cache" {
		return path.Join(path.Dir(folder), "events")
	}
	if sample := f.Stream().Sample; len(sample.Records()) == 1 && isOpenHandsEvent(sample.First()) {
		return folder
	}
	return ""
}

func readOpenHands(f format.File) {
	f.Events().Recording = conversationOf(f)
	style := join.LogStyle{
		StrayResults: true,
		Run:          format.FolderRun("openhands", f),
		Advice:       "an observation's action is missing; give all of the conversation's events",
	}
	format.ReadLog(f, style, []string{"history", "trajectory", "events", "items"}, decodeOpenHands)
}

func decodeOpenHands(d *format.Decoded, r stream.Record) {
	switch {
	case jsonval.Has(r.Result, "source"):
		d.Session = r.Above("instance_id").Str
		d.Time = d.ReadTime(r.Get("timestamp"))
		if kind := r.Get("kind").Str; kind != "" {
			decodeOpenHandsEvent(d, r.Result, kind)
		} else {
			decodeOpenHandsLegacy(d, r.Result)
		}
	case r.Path == "" && r.Opened:
		if next := r.Get("next_page_id"); next.Exists() {
			d.CursorPage("openhands", jsonval.IsSet(next))
		}
	default:
		d.PassOver(r.Result)
	}
}

func decodeOpenHandsEvent(d *format.Decoded, v gjson.Result, kind string) {
	id, tool := v.Get("tool_call_id").Str, v.Get("tool_name").Str
	switch kind {
	case "ActionEvent":
		action := v.Get("action")
		args := argsWithout(action, "kind")
		if action.Get("kind").Str == "MCPToolAction" {
			args = arguments.Decode(action.Get("data"))
		}
		requested := arguments.Decode(jsonval.First(v, "tool_call.arguments", "tool_call.function.arguments"))
		call := d.Call(id, tool, arguments.Better(args, requested))
		if eventID := v.Get("id").Str; identity.IsRandom(eventID) {
			call.Identity = identity.OfArgs(call.Args).With(eventID).With(tool)
		}
	case "ObservationEvent":
		observation := v.Get("observation")
		failed := observation.Get("is_error").Bool() || observation.Get("exit_code").Int() > 0
		result := d.Messages.ResultOf(jsonval.First(observation, "content", "output"), observation)
		d.Answer(id, tool, format.FailedIf(failed), result)
	case "AgentErrorEvent":
		d.Answer(id, tool, event.Failed, d.Result(v.Get("error")))
	case "UserRejectObservation":
		d.Answer(id, tool, event.Denied, d.Result(v.Get("rejection_reason")))
	case "MessageEvent":
		d.Message(v.Get("llm_message"), "", v.Get("id").Str)
	case "SystemPromptEvent", "ConversationStateUpdateEvent", "LLMCompletionLogEvent", "HookExecutionEvent":
	default:
		if id != "" {
			d.NotUnderstood(kind)
		} else {
			d.MustHideNoCall(v)
		}
	}
}

func argsWithout(v gjson.Result, leftOut string) event.Args {
	return arguments.Only(arguments.Decode(v), func(name string, _ gjson.Result) bool { return name != leftOut })
}

func decodeOpenHandsLegacy(d *format.Decoded, v gjson.Result) {
	metadata := v.Get("tool_call_metadata")
	id, tool := metadata.Get("tool_call_id").Str, metadata.Get("function_name").Str
	source := v.Get("source").Str
	switch action := v.Get("action").Str; action {
	case "":
		decodeOpenHandsObservation(d, v, id, tool)
	case "message":
		kind, _ := message.KindOfRole(source)
		d.Text(kind, "", v.Get("args.content").Str)
	case "change_agent_state", "system", "recall", "null", "condensation", "loop_recovery":
	default:
		if source != "agent" && tool == "" {
			return
		}
		// The action's own arguments are a translation of what the model asked for.
		response := metadata.Get("model_response")
		args := arguments.Better(requestedArgs(response, id, tool), argsWithout(v.Get("args"), "thought"))
		call := d.Call(id, cmp.Or(tool, action), args)
		call.Key = call.Session + " " + v.Get("id").Raw
		call.Request = join.NewRequest(message.RequestOf(response), "instance "+call.Session)
		if !call.Time.IsZero() { // its event cache has a copy
			call.Identity = identity.OfArgs(call.Args).With(call.Key).WithTime(call.Time)
		}
	}
}

// openHandsActions have observations of the same name.
var openHandsActions = []string{"run", "run_ipython", "read", "write", "edit", "browse", "mcp"}

func decodeOpenHandsObservation(d *format.Decoded, v gjson.Result, id, tool string) {
	kind := v.Get("observation").Str
	if kind == "" {
		d.PassOver(v)
	}
	cause := v.Get("cause")
	if hasCause := cause.Type != gjson.Null && kind != "null"; !hasCause && tool == "" {
		return
	}
	if tool == "" && v.Get("source").Str == "agent" && slices.Contains(openHandsActions, kind) {
		tool = kind // in case the action is missing
	}

	exitCode := jsonval.First(v, "extras.metadata.exit_code", "extras.exit_code").Int()
	outcome := format.FailedIf(kind == "error" || exitCode > 0)
	if kind == "user_rejected" {
		outcome = event.Denied
	}
	answer := d.Answer(id, tool, outcome, d.Result(v.Get("content")))
	answer.Key = answer.Session + " " + cause.Raw
}

// requestedArgs finds a call in the model's response, if its id tells it from the others.
func requestedArgs(response gjson.Result, id, tool string) event.Args {
	calls := jsonval.Elements(response.Get("choices.0.message.tool_calls"))
	calls = slices.DeleteFunc(calls, func(call gjson.Result) bool {
		return call.Get("id").Str != id || call.Get("function.name").Str != tool
	})
	if len(calls) != 1 {
		return event.Args{}
	}
	return arguments.Decode(calls[0].Get("function.arguments"))
}
