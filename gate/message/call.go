package message

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/arguments"
	"github.com/agentgate/agentgate/gate/internal/jsonval"
	"github.com/agentgate/agentgate/policy/event"
)

// Call reads a value that is known to be one call. kind is its "type", if that
// may name a tool which the provider hosts.
func (d *Decoder) Call(v gjson.Result, kind string) {
	m := callMembersOf(d.Open(v), kind)
	args := d.Arguments(m.args)
	isHosted := m.name == "" && isHostedType(kind)
	switch {
	case m.isFreeText && m.args.Type == gjson.String:
		args = event.Fields("input", m.args.Str)
	case isHosted && m.action.IsObject():
		args = d.Arguments(m.action)
	case isHosted && m.args.Type == gjson.Null: // its arguments are members of the item
		args = arguments.Only(d.Arguments(v), isHostedArgument)
		args.Partial = true
	}
	tool := m.name
	if isHosted {
		tool = strings.TrimSuffix(kind, "_call")
	} else if m.hasBlankName && tool == "" && args.IsWhole() && !d.Loose { // the model's slip, which its agent rejects
		tool = UnknownTool
	}
	if strings.HasPrefix(m.namespace, "mcp__") && !strings.HasPrefix(tool, "mcp__") {
		tool = strings.TrimSuffix(m.namespace, "__") + "__" + tool
	}
	call := d.addCall(cmp.Or(m.callID, m.itemID), tool, args)
	call.MayRepeat = kind == "tool-call"
	// The status of a call that the client runs is only that of writing the request.
	if isHosted && m.callID == "" || kind == "mcp_call" || kind == "hosted_tool_call" {
		call.Outcome = OutcomeOf(m.status)
	}
}

// hostedByGemini reads a member that shows the use of one of Gemini's own tools.
func (d *Decoder) hostedByGemini(key string, v gjson.Result) {
	const codeTool = "code_execution"
	switch {
	case !v.IsObject():
	case strings.HasPrefix(key, "executable"):
		d.addCall("", codeTool, d.Arguments(v))
	case strings.HasPrefix(key, "code"):
		result := Part{Kind: event.Result, Tool: codeTool, Outcome: event.Failed}
		if strings.HasSuffix(v.Get("outcome").Str, "OK") {
			result.Outcome = event.Ran
		}
		result.Result = d.ResultOf(v.Get("output"), gjson.Result{})
		d.Parts = append(d.Parts, result)
	default:
		if queries := jsonval.First(v, "webSearchQueries", "web_search_queries"); jsonval.Has(queries, "0") {
			d.addCall("", "google_search", arguments.Parse(arguments.Object("queries", queries.Raw).JSON)).Outcome = event.Ran
		}
	}
}

func (d *Decoder) addCall(id, tool string, args event.Args) *Part {
	d.Parts = append(d.Parts, Part{ID: id, Tool: strings.TrimSpace(tool), Args: args})
	return &d.Parts[len(d.Parts)-1]
}

type callMembers struct {
	callID, itemID, name, namespace, status string
	args, action                            gjson.Result
	isFreeText, hasBlankName                bool
}

func callMembersOf(call gjson.Result, kind string) (m callMembers) {
	m.isFreeText = kind == "custom_tool_call"
	for key, value := range call.All() {
		switch key.Str {
		case "id":
			m.itemID = jsonval.Text(value)
		case "call_id", "callId", "toolCallId", "toolUseId", "tool_call_id":
			m.callID = jsonval.Text(value)
		case "approval_request_id":
			m.callID = cmp.Or(value.Str, m.callID)
		case "name", "toolName", "function_name", "tool_name", "tool.name":
			m.name = cmp.Or(m.name, value.Str)
			m.hasBlankName = value.Raw == `""`
		case "namespace":
			m.namespace = value.Str
		case "function", "custom":
			m.name = cmp.Or(value.Str, value.Get("name").Str, m.name)
			if value.IsObject() {
				m.args = jsonval.First(value, "arguments", "input")
				m.isFreeText = key.Str == "custom"
				m.hasBlankName = value.Get("name").Raw == `""`
			}
		case "arguments", "args", "input", "parameters", "tool.args":
			if value.Type != gjson.Null {
				m.args = value
			}
		case "action", "operation":
			m.action = value
		case "status":
			m.status = value.Str
		}
	}
	return m
}

// isHostedType knows a type such as "web_search_call".
func isHostedType(kind string) bool {
	return strings.HasSuffix(kind, "_call") && !strings.HasSuffix(kind, "tool_call") && kind != "function_call"
}

func isHostedArgument(name string, _ gjson.Result) bool {
	return name == "code" || name == "queries" || name == "query" || name == "actions" || name == "revised_prompt"
}
