package spans

import (
	"cmp"
	"regexp"
	"strings"
	"sync"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/arguments"
	"github.com/agentgate/agentgate/gate/internal/jsonval"
	"github.com/agentgate/agentgate/gate/internal/timestamp"
	"github.com/agentgate/agentgate/gate/message"
	"github.com/agentgate/agentgate/gate/trace/internal/format"
	"github.com/agentgate/agentgate/gate/trace/internal/join"
	"github.com/agentgate/agentgate/gate/trace/internal/stream"
	"github.com/agentgate/agentgate/policy/event"
)

// OpenAIAgents is what a trace processor of that SDK exports. A tool that OpenAI
// hosts, such as web search, has no span: only the model's answer shows its calls.
var OpenAIAgents = format.Format{
	Name: "openai-agents", Owns: isOpenAIAgents, Read: readOpenAIAgents, Holds: format.AllText(),
}

const openAIAgentsAdvice = "leave trace_include_sensitive_data (traceIncludeSensitiveData) " +
	"on in the run's configuration"

func isOpenAIAgents(v gjson.Result) bool {
	object := jsonval.First(v, "data.0.object", "object").Str
	return object == "trace" || object == "trace.span"
}

func readOpenAIAgents(f format.File) {
	readSpans(f, []string{"data", "spans", "data.spans"}, func(d *record, r stream.Record) {
		switch object := r.Get("object").Str; {
		case object == "trace":
			d.place.Trace = r.Get("id").Str
			d.Session = r.Get("group_id").Str
			d.nameByMetadata(r.Get("metadata"))
			d.Needs("this trace comes without its spans, which hold the calls",
				"have the processor write each span as it ends", "spans of "+d.place.Trace)
		case object == "trace.span":
			d.openAIAgentsSpan(r.Result)
		case r.Path != "" || !r.Opened:
			d.Reject(r.Result)
		case jsonval.Has(r.Result, "has_more"):
			d.CursorPage("openai-agents", r.Get("has_more").Bool())
		}
	})
}

func (d *record) openAIAgentsSpan(v gjson.Result) {
	d.Time = d.ReadTime(v.Get("started_at"))
	d.place = join.Span{
		Trace:  v.Get("trace_id").Str,
		ID:     v.Get("id").Str,
		Parent: v.Get("parent_id").Str,
		End:    timestamp.OrZero(v.Get("ended_at")),
	}
	d.Provides("spans of " + d.place.Trace)
	data := v.Get("span_data")
	var call *join.Mention
	switch data.Get("type").Str {
	case "function":
		call = d.Call("", data.Get("name").Str, arguments.Decode(data.Get("input")))
		call.Result = d.Result(data.Get("output"))
	case "handoff":
		if agent := data.Get("to_agent").Str; agent != "" {
			call = d.Call("", handoffTool(agent), event.Args{})
		}
	case "generation", "response":
		d.openAIAgentsGeneration(data)
	case "custom":
		if turn := data.Get("data"); turn.Get("sdk_span_type").Str == "turn" {
			d.place.Turn = turn.Get("turn").Raw + " " + turn.Get("agent_name").Str
			d.place.TurnHasUsage = turn.Get("usage").Exists()
		}
	case "agent", "guardrail", "mcp_tools":
	default:
		d.MustHideNoCall(data)
	}
	if call != nil && call.Tool != "" {
		call.Role = join.Executed
		call.Outcome = format.FailedIf(jsonval.IsSet(v.Get("error")))
		call.Source = "OpenAI Agents"
		call.Advice = openAIAgentsAdvice
		readApprovalStep(call, data.Get("output"), v.Get("error.message").Str+": "+v.Get("error.data.error").Str)
	}
}

// rejection is the error of a call that a person rejected. The words before it are the caller's to choose.
var rejection = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^.*: (?:\{.*'error': ')?Tool execution for (\S+) was manually rejected by user\.(?:'\})?$`)
})

// readApprovalStep corrects a tool's span that only shows the SDK's approval step, whatever has traced that.
func readApprovalStep(call *join.Mention, output gjson.Result, errorText string) {
	// Python's span of a call that has to wait has the SDK's own result, printed.
	isPrinted := strings.HasPrefix(output.Str, "FunctionToolResult(tool=")
	if isPrinted && strings.Contains(output.Str, "type='tool_approval_item'") {
		call.Role = join.AwaitsApproval
		call.Outcome = ""
	}
	isToolsOwn := strings.HasPrefix(errorText, "Error running tool")
	if call.Outcome != event.Failed || isToolsOwn || !strings.Contains(errorText, "manually rejected") {
		return
	}
	if match := rejection().FindStringSubmatch(errorText); match != nil {
		call.Outcome = event.Denied
		call.ID = cmp.Or(call.ID, strings.Clone(match[1]))
	}
}

func (d *record) openAIAgentsGeneration(data gjson.Result) {
	output := jsonval.First(data, "output", "response", "_response")
	d.modelInput(jsonval.First(data, "input", "_input"), nil)
	d.modelOutput(output, "output", join.Requested, openAIAgentsAdvice)
	// The output may be the model's whole response, which knows best.
	request, own := message.RequestOf(jsonval.First(output, "0", "@this")), message.RequestOf(data)
	request.Model = cmp.Or(request.Model, own.Model)
	request.Usage = cmp.Or(request.Usage, own.Usage)
	d.attachRequest(request)
}

// handoffTool is the name under which the SDK offers a handoff to the model.
func handoffTool(agent string) string {
	return "transfer_to_" + strings.Map(func(r rune) rune {
		if r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
			return unicode.ToLower(r)
		}
		return '_'
	}, agent)
}
