package codingagent

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/arguments"
	"github.com/agentgate/agentgate/gate/internal/jsonval"
	"github.com/agentgate/agentgate/gate/message"
	"github.com/agentgate/agentgate/gate/trace/internal/format"
	"github.com/agentgate/agentgate/gate/trace/internal/join"
	"github.com/agentgate/agentgate/gate/trace/internal/stream"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// Opencode is the output of opencode export and of opencode run --format json, and
// the files in which older versions store one part each.
var Opencode = format.Format{
	Name: "opencode", Detect: isOpencodeCall, Owns: isOpencode, Read: readOpencode, Holds: format.AllText(),
}

// isOpencodeCall knows a stored call, which has a "tool" and would pass for a plain event.
func isOpencodeCall(s *stream.Sample) bool {
	return strings.Contains(s.First().Raw, "callID") && jsonval.Has(s.First(), "callID", "tool", "state.status")
}

func isOpencode(v gjson.Result) bool {
	if !strings.Contains(v.Raw, "ses_") && !strings.Contains(v.Raw, "sessionID") {
		return false
	}
	isExport := strings.HasPrefix(v.Get("info.id").Str, "ses_") || jsonval.Has(v, "messages.0.info.sessionID")
	return isExport || jsonval.Has(v, "info.sessionID", "parts") ||
		jsonval.Has(v, "sessionID", "part.type") || jsonval.Has(v, "sessionID", "messageID", "type")
}

var opencodeWording = message.Wording{Denied: []string{
	"The user rejected permission", "Error: The user rejected permission",
	"The user has specified a rule which prevents", "Error: The user has specified a rule which prevents",
}}

func readOpencode(f format.File) {
	style := join.LogStyle{Restates: true, UniqueIDs: true, Advice: "export the session without --sanitize"}
	format.ReadLog(f, style, []string{"messages"}, func(d *format.Decoded, r stream.Record) {
		d.Actor = "opencode" // which shows that its bash is PowerShell on Windows
		switch part := r.Get("part"); {
		case r.Opened: // an export, after its messages
			d.Provides(opencodeSession(r.Get("info.id").Str))
			d.MustHideNoCall(r.Result)
		case jsonval.Has(r.Result, "info.role", "parts"):
			d.Cwd = r.Above("info.directory").Str
			decodeOpencodeMessage(d, r.Get("info"), r.Get("parts"))
			if r.Above("info.parentID").Str != "" {
				d.DelegatePrompts(d.Session)
			}
		case part.IsObject():
			d.Session = r.Get("sessionID").Str
			d.Time = d.ReadTime(r.Get("timestamp"))
			decodeOpencodePart(d, part, event.Response)
		case jsonval.Has(r.Result, "messageID", "type"): // which does not say who speaks
			decodeOpencodePart(d, r.Result, "")
		default:
			d.PassOver(r.Result)
		}
	})
}

// opencodeSession names a session as a part of its run.
func opencodeSession(id string) string { return "opencode session " + id }

func decodeOpencodeMessage(d *format.Decoded, info, parts gjson.Result) {
	d.Session = info.Get("sessionID").Str
	d.Cwd = cmp.Or(info.Get("path.cwd").Str, d.Cwd)
	textKind, _ := message.KindOfRole(info.Get("role").Str)
	sent := d.ReadTime(info.Get("time.created"))
	for _, part := range parts.Array() {
		d.Time = sent
		decodeOpencodePart(d, part, textKind)
	}
	tokens := info.Get("tokens")
	usage := event.Usage{
		Input:      tokens.Get("input").Int(),
		Output:     tokens.Get("output").Int() + tokens.Get("reasoning").Int(),
		CacheRead:  tokens.Get("cache.read").Int(),
		CacheWrite: tokens.Get("cache.write").Int(),
	}
	request := message.Request{ID: info.Get("id").Str, Model: info.Get("modelID").Str, Usage: usage}
	join.NewRequest(request, "").Attach(d.Mentions)
}

func decodeOpencodePart(d *format.Decoded, part gjson.Result, textKind event.Kind) {
	d.Session = cmp.Or(d.Session, part.Get("sessionID").Str)
	d.Provides(opencodeSession(d.Session))
	switch kind := part.Get("type").Str; {
	case kind == "tool" || jsonval.Has(part, "callID"):
		decodeOpencodeCall(d, part)
	case kind == "text":
		if !part.Get("synthetic").Bool() { // opencode's own words
			d.Text(textKind, part.Get("id").Str, part.Get("text").Str)
		}
	default:
		d.MustHideNoCall(part)
	}
}

func decodeOpencodeCall(d *format.Decoded, part gjson.Result) {
	id, tool, state := part.Get("callID").Str, part.Get("tool").Str, part.Get("state")
	status := state.Get("status").Str
	args := arguments.Decode(state.Get("input"))
	isSanitized := strings.HasPrefix(state.Get("input.redacted").Str, "tool-")
	if isSanitized || status == "pending" && args.JSON == "{}" {
		args = event.Args{}
	}
	if start := d.ReadTime(state.Get("time.start")); !start.IsZero() {
		d.Time = start
	}
	d.Call(id, tool, args)
	if status == "completed" || status == "error" {
		d.Time = d.ReadTime(state.Get("time.end"))
		d.Answer(id, "", opencodeOutcome(tool, state), d.Result(jsonval.First(state, "output", "error")))
	}
	if child := state.Get("metadata.sessionId").Str; tool == "task" && child != "" {
		fix := fmt.Sprintf(`save it with "opencode export %s", and give that file too`, redact.Name(child).String())
		d.NeedsSubagent(child, fix, opencodeSession(child)).LookIn = []string{format.Literal(child) + ".json*"}
	}
}

func opencodeOutcome(tool string, state gjson.Result) event.Outcome {
	switch exit := state.Get("metadata.exit"); {
	case state.Get("status").Str == "error":
		return opencodeWording.Outcome(event.Failed, state.Get("error").Str)
	case tool == "invalid": // which stands for a call that could not be made
		return event.Failed
	case exit.Exists():
		return format.FailedIf(exit.Type == gjson.Null || exit.Int() != 0) // it is null if the command was killed
	case tool == "bash":
		return ""
	}
	return event.Ran
}
