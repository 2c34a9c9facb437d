package message

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/jsonval"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// approvalRequest is the type of a call that waits for the user's approval.
const approvalRequest = "mcp_approval_request"

// approvalResponse is the type of the user's answer to it.
const approvalResponse = "mcp_approval_response"

// KindOfRole says what a role's text is: a prompt, a response, or for the system
// no event at all.
func KindOfRole(role string) (kind event.Kind, known bool) {
	switch strings.ToLower(role) {
	case "user", "human", "humanmessage", "user_input":
		return event.Prompt, true
	case "assistant", "model", "ai", "agent", "gemini", "aimessage", "aimessagechunk", "model_output":
		return event.Response, true
	case "system", "developer", "systemmessage":
		return "", true
	}
	return "", false
}

// isToolRole knows the roles of a message that is a result. Llama's is ipython, and GLM's observation.
func isToolRole(role string) bool {
	switch role {
	case "tool", "ToolMessage", "toolResult", "tool_response", "tool-response", "ipython", "observation":
		return true
	}
	return false
}

// IsCallType reports whether an object of this "type" is a call.
func IsCallType(kind string) bool {
	switch kind {
	case "tool-call", "toolUse", "toolCall":
		return true
	}
	return strings.HasSuffix(kind, "tool_use") || strings.HasSuffix(kind, "_call")
}

// isSurelyCall tells a call from structured output of a type such as "sales_call".
func isSurelyCall(v gjson.Result, kind string) bool {
	return strings.Contains(kind, "tool") || kind == "function_call" ||
		jsonval.First(v, "call_id", "callId").Exists() || jsonval.Has(v, "id", "status")
}

// IsResultType reports whether an object of this "type" is a result.
func IsResultType(kind string) bool {
	switch kind {
	case "tool-result", "tool-error", "toolResult", "tool_search_output", "function_result":
		return true
	}
	return strings.HasSuffix(kind, "tool_result") || strings.HasSuffix(kind, "_call_output") ||
		strings.HasSuffix(kind, "_call_result") || strings.HasSuffix(kind, "_call_response")
}

// Is reports whether v is one message, or an item that stands among messages.
func Is(v gjson.Result) bool {
	kind := v.Get("type").Str
	switch {
	case v.Get("role").Type == gjson.String, IsResultType(kind), kind == approvalRequest, kind == approvalResponse:
		return true
	case IsCallType(kind) && jsonval.First(v, "name", "call_id", "callId", "action").Exists():
		return true
	case isHostedType(kind) && jsonval.First(v, "container_id", "queries", "revised_prompt").Exists():
		return true
	}
	return isLangChain(v, kind)
}

func isLangChain(v gjson.Result, kind string) bool {
	has := func(name string) bool { return jsonval.Has(v, name) || jsonval.Has(v, "data."+name) }
	_, isRole := KindOfRole(kind)
	switch {
	case isRole && kind != "user" && kind != "system" && has("content"): // other logs use those two types as well
		return true
	case kind == "tool" && has("tool_call_id"):
		return true
	}
	return v.Get("id.1").Str == "messages" // the path of its class
}

// NotUnderstood is the problem with a record that [MayHoldCall]. kind is its "type", if any.
func NotUnderstood(kind string) event.Problem {
	what := "a record"
	if kind != "" {
		what = fmt.Sprintf("a record of type %q", redact.Name(kind).String())
	}
	return event.Problem{
		Cause: what + " is not understood, and may hold a tool call",
		Fix:   "upgrade gate; if that does not help, report the record's shape",
	}
}

// MayHoldCall looks for the signs of a call in a value of no known shape. depth
// is 0 for a whole record, of which a name and arguments are sign enough.
func MayHoldCall(v gjson.Result, depth int) bool {
	if v.Type != gjson.JSON || depth > maxDepth {
		return v.Type == gjson.JSON
	}
	var typed, named, namesTool, hasArgs bool
	for key, value := range v.All() {
		switch key.Str {
		case "type", "kind", "event":
			if IsCallType(value.Str) {
				return true
			}
			if value.Str == approvalRequest { // if approved, the call follows
				return false
			}
			typed = typed || speaksOfCall(strings.ToLower(value.Str))
		case "role":
			if IsCallType(value.Str) {
				return true
			}
		case "recipient": // of a message that is addressed to a tool
			if strings.HasPrefix(value.Str, "functions.") || value.Str == "python" || value.Str == "browser" {
				return true
			}
		case "name":
			named = value.Type == gjson.String
		case "tool", "tool_name", "toolName", "function_name":
			namesTool = value.Type == gjson.String
		case "arguments", "args", "input", "tool_input", "params", "command", "action":
			hasArgs = true
			continue
		case "tool_calls", "toolCalls", "function_call", "functionCall", "function_calls", "toolCall", "toolUse",
			"tool_uses", "toolInvocation", "toolInvocations", "toolRequests", "executableCode":
			if value.Type == gjson.JSON && len(value.Array()) > 0 {
				return true
			}
		case "method":
			if value.Str == "tools/call" {
				return true
			}
		case "tools", "functions", "tool_definitions", "tool_choice":
			continue
		}
		if MayHoldCall(value, depth+1) {
			return true
		}
	}
	if typed {
		return hasArgs || named || namesTool
	}
	return hasArgs && (namesTool || named && depth == 0)
}

func speaksOfCall(kind string) bool {
	return strings.Contains(kind, "tool") && (strings.Contains(kind, "call") || strings.Contains(kind, "use"))
}

// namesCall knows the type of a message's part that is a call, in spellings that are not read.
func namesCall(kind string) bool {
	kind = strings.ToLower(kind)
	has := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(kind, word) })
	}
	if has("approval", "confirmation", "delta", "summary", "list_tools", "reference", "definition") {
		return false
	}
	return strings.HasPrefix(kind, "tool-") || has("exec") && has("command", "code", "bash", "shell") ||
		has("tool", "function") && has("call", "use", "request", "invo", "exec", "run", "result", "response")
}

// hasCallKey reports whether a part has a member that only a call or its result would.
func hasCallKey(part gjson.Result) bool {
	if strings.Contains(part.Get("type").Str, "approval") {
		return false
	}
	keys := []string{"toolName", "tool_name", "toolCallId", "callID", "tool_call", "tool_use", "toolResponse"}
	return jsonval.First(part, keys...).Exists()
}
