package message

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/arguments"
	"github.com/agentgate/agentgate/gate/internal/jsonval"
	"github.com/agentgate/agentgate/policy/event"
)

// A Result is what a tool returned. The zero value means that there is none, or
// that it was not wanted.
type Result struct {
	// Args are {"text": …}, as a result event has them.
	Args string
	// Output is the result as a JSON object or list, if it has such a structure.
	Output string
}

// IsZero reports whether there is no result.
func (r Result) IsZero() bool { return r.Args == "" }

// ResultOf reads what a tool returned. structure is an object or a list that a
// format gives beside that, if any.
func (d *Decoder) ResultOf(content, structure gjson.Result) Result {
	if !d.Results {
		return Result{}
	}
	text := PlainText(content)
	if d.WantsResult != nil && !d.WantsResult(cmp.Or(text, structure.Raw)) {
		return Result{}
	}
	output := ""
	if structure.Type == gjson.JSON {
		output = Structure(structure)
	}
	if content.Type == gjson.Null && output == "" {
		return Result{}
	}
	if output == "" && content.Type == gjson.JSON && !isOnlyTextAndImages(content) {
		output = Structure(content)
	}
	if output == "" {
		output = Structure(jsonval.String(text))
	}
	if output == "" {
		output = pythonStructure(text)
	}
	return Result{Args: event.TextArgs(text).JSON, Output: output}
}

func (d *Decoder) result(v gjson.Result) {
	result := jsonval.ObjectOf(v)
	id := result.First("tool_use_id", "tool_call_id", "call_id", "callId", "toolCallId", "toolUseId", "id")
	part := Part{Kind: event.Result, ID: jsonval.Text(id)}
	flag := result.Get("is_error")
	failed := flag.Bool()
	if isAnthropic := flag.Exists() || result.Get("type").Str == "tool_result"; !isAnthropic {
		part.Tool = strings.TrimSpace(result.First("name", "toolName", "tool_call.function").Str)
		failed = showsFailure(result)
	}
	part.Outcome = failedIf(failed)
	wrapped := outcomeOfWrapped(result)
	if wrapped != "" {
		part.Outcome = wrapped
	} else if isRejection(v, part.ID) {
		part.Outcome = event.Denied
	}
	if d.Results || d.Conclude != nil {
		content := result.First("content", "output", "response.output", "response.error", "response", "result", "error")
		if wrapped != "" {
			content = jsonval.First(content, "value", "reason")
		}
		part.Result = d.ResultOf(content, result.First("structuredContent", "artifact"))
		if d.Conclude != nil {
			part.Outcome = d.Conclude(part.Outcome, PlainText(content))
		}
	}
	d.Parts = append(d.Parts, part)
}

// outcomeOfWrapped reads the type that the AI SDK puts around what a tool returned. It is empty for any other result.
func outcomeOfWrapped(result jsonval.Object) event.Outcome {
	if result.Get("type").Str != "tool-result" {
		return ""
	}
	switch output := result.Get("output"); output.Get("type").Str {
	case "execution-denied":
		return event.Denied
	case "error-text", "error-json":
		return event.Failed
	case "text", "json", "content":
		if output.Get("value").Exists() {
			return failedIf(output.Get("value.isError").Bool())
		}
	}
	return ""
}

// NotApproved is what the OpenAI Agents SDK tells its model of a call that was rejected.
const NotApproved = "Tool execution was not approved."

// isRejection knows what that SDK and LangChain put in the place of a result.
func isRejection(result gjson.Result, id string) bool {
	const maxBytes = 1024 // spares long results the search
	if len(result.Raw) > maxBytes {
		return false
	}
	if strings.Contains(result.Raw, NotApproved) {
		return jsonval.First(result, "output.text", "output").Str == NotApproved
	}
	return strings.Contains(result.Raw, "User rejected the tool call for `") && result.Get("status").Str == "error" &&
		strings.HasSuffix(result.Get("content").Str, "` with id "+id)
}

// showsFailure is for a result without Anthropic's flag.
func showsFailure(result jsonval.Object) bool {
	return jsonval.IsSet(result.First("error", "isError", "response.error")) ||
		OutcomeOf(result.Get("status").Str) == event.Failed ||
		result.Get("extra.returncode").Int() != 0 || // mini-swe-agent's
		result.Get("content.return_code").Int() != 0 || result.Get("content.error_code").Exists() // Anthropic's own tools'
}

// OutcomeOf knows the words that formats use for how a call ended.
func OutcomeOf(status string) event.Outcome {
	switch strings.ToLower(status) {
	case "success", "completed", "ok":
		return event.Ran
	case "error", "failed", "failure", "crashed", "cancelled", "canceled", "timed_out", "action_required", "incomplete":
		return event.Failed
	case "declined", "denied", "rejected":
		return event.Denied
	}
	return ""
}

// Structure returns the valid object or list that v is or holds as text, or nothing.
func Structure(v gjson.Result) string {
	text := strings.TrimSpace(jsonval.Text(v))
	if text == "" || text[0] != '{' && text[0] != '[' || !event.IsJSON(text) {
		return ""
	}
	return strings.Clone(text) // or it would keep its whole record in memory
}

// pythonStructure returns a dict or a list of them, as Python prints it, as JSON.
func pythonStructure(text string) string {
	if !strings.HasPrefix(text, "{'") && !strings.HasPrefix(text, "[{'") && !strings.HasPrefix(text, "['") {
		return ""
	}
	if json, rest, whole := arguments.Literal(text); whole && rest == "" {
		return json
	}
	return ""
}

func isOnlyTextAndImages(content gjson.Result) bool {
	parts := content.Array() // anything else is a list of one
	return len(parts) > 0 && !slices.ContainsFunc(parts, func(part gjson.Result) bool {
		kind := part.Get("type").Str
		isBareText := kind == "" && part.Get("@keys").Raw == `["text"]`
		return !isBareText && !strings.HasSuffix(kind, "text") && !strings.HasSuffix(kind, "image")
	})
}

// PlainText is the text of a message's content, or else its JSON.
func PlainText(content gjson.Result) string {
	if content.Type != gjson.JSON {
		return jsonval.Text(content)
	}
	var texts []string
	for _, part := range content.Array() { // an object is a list of one
		text := part
		if part.IsObject() {
			text = jsonval.Raw(part.Raw).Get("text").Value()
		}
		if text.Type == gjson.String {
			texts = append(texts, text.Str)
		} else if kind := part.Get("type").Str; kind != "image" && kind != "input_image" {
			return content.Raw
		}
	}
	return strings.Join(texts, "\n")
}
