package codingagent

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/arguments"
	"github.com/agentgate/agentgate/gate/internal/exitstatus"
	"github.com/agentgate/agentgate/gate/internal/jsonval"
	"github.com/agentgate/agentgate/gate/message"
	"github.com/agentgate/agentgate/gate/trace/internal/format"
	"github.com/agentgate/agentgate/gate/trace/internal/join"
	"github.com/agentgate/agentgate/gate/trace/internal/stream"
	"github.com/agentgate/agentgate/policy/event"
)

// GeminiSession is one document, or a log in which a message is written again
// whenever one of its calls moves on. A call that the user rewound still counts.
var GeminiSession = format.Format{
	Name: "gemini-session", Owns: isGeminiSession, Read: readGeminiSession, Holds: format.AllText(), Follows: true,
}

func isGeminiSession(v gjson.Result) bool {
	return jsonval.Has(v, "sessionId", "projectHash") || jsonval.Has(v, `\$set.lastUpdated`) ||
		v.Get("type").Str == "gemini" && jsonval.Has(v, "id")
}

func readGeminiSession(f format.File) {
	log := format.StartLog(f, join.LogStyle{Restates: true, UniqueIDs: true})
	session := ""
	starts := geminiStarts{}
	isSubagent := f.Stream().Sample.First().Get("kind").Str == "subagent"
	stream.EachRecord(f.Stream(), []string{"messages", "$set.messages"}, func(r stream.Record) format.Decoded {
		d := format.NewDecoded(f, r.Line)
		d.Session = cmp.Or(r.Get("sessionId").Str, r.Above("sessionId").Str)
		decodeGeminiRecord(&d, r.Result)
		return d
	}, func(d *format.Decoded) {
		if session == "" && d.Session == "" { // with sorted keys, the messages come first
			d.Session = f.Stream().Sample.First().Get("sessionId").Str
		}
		if d.Session != "" && d.Session != session {
			session = d.Session
			d.Provides(geminiSession(session))
			f.Follow(format.Literal(session) + "/*.json*") // its subagents
		}
		if isSubagent {
			d.DelegatePrompts(session)
		}
		for i := range d.Mentions {
			d.Mentions[i].Session = session
			starts.follow(&d.Mentions[i])
		}
		d.AddTo(log)
	})
}

// geminiStarts has the first time of each call, by its id. A record has one time for a call and its
// result. That is the end only if an earlier record shows the call waiting.
type geminiStarts map[string]time.Time

func (starts geminiStarts) follow(m *join.Mention) {
	start, isKnown := starts[m.ID]
	switch {
	case m.IsRequest() && !isKnown:
		starts[strings.Clone(m.ID)] = m.Time
	case m.Role == join.Answered && isKnown && !m.End.After(start):
		m.End = time.Time{}
	}
}

// geminiSession names a session as a part of its run.
func geminiSession(id string) string { return "gemini session " + id }

func decodeGeminiRecord(d *format.Decoded, v gjson.Result) {
	if patch := v.Get(`\$patch`); patch.Exists() {
		for _, update := range jsonval.Elements(patch.Get("updates")) {
			decodeGeminiMessage(d, update, "")
		}
		decodeGeminiMessage(d, patch, "")
		return
	}
	kind, isMessage := message.KindOfRole(v.Get("type").Str)
	if !isMessage || !jsonval.Has(v, "id") {
		d.PassOver(v)
		return
	}
	sent := v.Get("timestamp")
	d.Time = d.ReadTime(sent)
	decodeGeminiMessage(d, v, kind)
	if kind == event.Response {
		join.NewRequest(geminiRequest(v), "sent "+sent.Str).Attach(d.Mentions)
	}
}

func geminiRequest(v gjson.Result) message.Request {
	tokens := v.Get("tokens")
	usage := event.Usage{
		Input:     tokens.Get("input").Int() + tokens.Get("tool").Int(),
		Output:    tokens.Get("output").Int() + tokens.Get("thoughts").Int(),
		CacheRead: tokens.Get("cached").Int(),
	}
	return message.Request{ID: v.Get("id").Str, Model: v.Get("model").Str, Usage: message.WithoutCached(usage)}
}

// geminiNotices start text that Gemini CLI itself puts in the user's turn.
var geminiNotices = []string{"<session_context>"}

func decodeGeminiMessage(d *format.Decoded, v gjson.Result, kind event.Kind) {
	id := v.Get("id").Str
	listed := map[string]bool{} // tools
	for i, call := range jsonval.Elements(v.Get("toolCalls")) {
		decodeGeminiCall(d, call, cmp.Or(call.Get("id").Str, fmt.Sprintf("%s.%d", id, i+1)))
		listed[strings.TrimSpace(call.Get("name").Str)] = true
	}
	if jsonval.Has(v, "tool_calls.0") || jsonval.Has(v, "parts") && message.MayHoldCall(v.Get("parts"), 1) {
		d.NotUnderstood(v.Get("type").Str) // as other agents write this envelope
	}

	// The content may repeat the calls and their results, in the API's own shape.
	start := len(d.Mentions)
	d.Message(v.Get("content"), kind, id)
	for i := start; i < len(d.Mentions); i++ {
		switch m := &d.Mentions[i]; {
		case m.IsRequest() && m.ID != "":
			m.Role = join.Repeated
		case m.IsRequest() && listed[m.Tool], m.Role == join.Answered && m.ID == "":
			m.Role = join.Possible // without an id, it could be any call's
		case m.Role == join.Answered && m.Tool == geminiShell && m.Outcome == event.Ran:
			m.Outcome = "" // only the call's own record is read for its exit code
		}
	}
	d.DropPrompts(geminiNotices)
}

var geminiRefusals = []string{
	"[Operation Cancelled] Reason: User did not allow", "[Operation Cancelled] Reason: User denied",
	"Tool execution denied by policy", "Tool execution blocked: ",
}

const geminiShell = "run_shell_command"

func decodeGeminiCall(d *format.Decoded, call gjson.Result, id string) {
	sent := d.Time
	if own := d.ReadTime(call.Get("timestamp")); !own.IsZero() {
		d.Time = own
	}
	response := call.Get("result.0.functionResponse.response")
	outcome := message.OutcomeOf(call.Get("status").Str)
	if outcome == event.Failed && format.HasPrefix(response.Get("error").Str, geminiRefusals) {
		outcome = event.Denied
	}
	hasEnded := outcome != ""
	if outcome == event.Ran && jsonval.First(call, "name", "result.0.functionResponse.name").Str == geminiShell {
		outcome = exitstatus.Gemini(response.Get("output").Str)
	}
	if jsonval.Has(call, "args") || jsonval.Has(call, "name") {
		d.Call(id, call.Get("name").Str, arguments.Decode(call.Get("args"))).Outcome = outcome
	}
	if hasEnded {
		d.Answer(id, "", outcome, geminiResult(d, response))
	}
	if agent := call.Get("agentId").Str; agent != "" {
		need := d.NeedsSubagent(agent, "give the project's whole chats folder", geminiSession(agent))
		need.LookIn = []string{"*/" + format.Literal(agent) + ".json*"}
	}
	d.Time = sent
}

func geminiResult(d *format.Decoded, response gjson.Result) message.Result {
	if text := jsonval.First(response, "output", "error"); text.Exists() {
		return d.Result(text)
	}
	return d.Messages.ResultOf(gjson.Result{}, response)
}
