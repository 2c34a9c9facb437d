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

// maxDepth is far below any real wrapping of a message.
const maxDepth = 24

// A Part is one thing that a message holds: a call, a result, a prompt or a response.
type Part struct {
	Kind event.Kind
	// ID is that of the call, also for its result.
	ID string
	// Tool is empty if the message names none, as when it was cut.
	Tool string
	// Args are a call's arguments, or the text of a prompt or a response.
	Args event.Args
	// Outcome is set for a result, and for a call that the provider ran itself.
	Outcome event.Outcome
	Result  Result
	// NeedsApproval marks a call that is only proposed. If it is approved, it
	// comes again under the same id.
	NeedsApproval bool
	// IsApproved marks a call that a person approved in the SDK's own step.
	IsApproved bool
	// MayRepeat marks a call of the AI SDK, which a later message may show again as it goes on.
	MayRepeat bool
	// IsPaused marks such a call that waits for its approval, or to be run after it.
	IsPaused bool
}

// IsRequest reports whether the part is a call that the model has made.
func (p *Part) IsRequest() bool { return p.Kind == event.ToolCall && !p.NeedsApproval }

// A Decoder collects the parts of messages. The zero value finds calls, and the
// outcomes of results.
type Decoder struct {
	// These say whose text is wanted too.
	Prompts, Responses, Results bool
	// WantsResult, if not nil, says by its text whether a result is wanted after all.
	WantsResult func(text string) bool
	// Loose means that the JSON may be cut or invalid. It is then read as far as it
	// goes, and arguments are checked one by one. Otherwise it must be valid and
	// have no key twice.
	Loose bool
	// Conclude, if not nil, corrects the outcome of each result by its text: see [Wording.Outcome].
	Conclude func(recorded event.Outcome, text string) event.Outcome

	Parts []Part
	// Problems mean that a call may have been missed. They have no place.
	Problems []event.Problem
}

// Message reads a message, a part of one, a whole request or response, or a list
// of those. Text is of the given kind until a role says otherwise: a prompt, a
// response, or with any other kind nothing.
func (d *Decoder) Message(v gjson.Result, textKind event.Kind) { d.walk(v, textKind, 1) }

func (d *Decoder) walk(v gjson.Result, textKind event.Kind, depth int) {
	switch {
	case depth > maxDepth:
		d.Problems = append(d.Problems, event.Problem{
			Cause: "a message is nested too deeply to be read",
			Fix:   "export the run again, whole and unedited",
		})
	case v.Type == gjson.String && d.Loose && strings.HasPrefix(v.Str, "[{"):
		d.walk(gjson.Parse(v.Str), textKind, depth+1)
	case v.Type == gjson.String:
		d.Text(textKind, v.Str)
	case v.IsArray():
		for part := range v.Values() {
			d.walk(part, textKind, depth+1)
		}
	case v.IsObject():
		d.object(v, textKind, depth)
	}
}

// Text adds a prompt or a response, unless it is blank or not wanted.
func (d *Decoder) Text(kind event.Kind, text string) {
	wanted := kind == event.Prompt && d.Prompts || kind == event.Response && d.Responses
	if wanted && strings.TrimSpace(text) != "" {
		d.Parts = append(d.Parts, Part{Kind: kind, Args: event.TextArgs(text)})
	}
}

func (d *Decoder) object(v gjson.Result, textKind event.Kind, depth int) {
	switch kind := jsonval.Raw(v.Raw).Get("type").Str(); {
	case kind == "text" || kind == "input_text" || kind == "output_text":
		if d.Prompts || d.Responses {
			d.Text(textKind, jsonval.First(v, "text", "content").Str)
		}
	case kind == "thinking" || kind == "reasoning" || kind == "tool_call_chunk":
	case isApprovalType(kind) && !jsonval.Has(v, "state"): // see ApprovalStepsIn
	case kind == approvalRequest:
		d.addCall(v.Get("id").Str, v.Get("name").Str, d.Arguments(v.Get("arguments"))).NeedsApproval = true
	case isUIPart(v, kind):
		d.uiPart(v, cmp.Or(v.Get("toolName").Str, strings.TrimPrefix(kind, "tool-")))
	case kind == "tool-invocation" && jsonval.Has(v, "toolInvocation"):
		d.toolInvocation(v.Get("toolInvocation"))
	case (kind == "toolRequest" || kind == "frontendToolRequest") && jsonval.Has(v, "toolCall"):
		d.gooseRequest(v)
	case kind == "toolResponse" && jsonval.Has(v, "toolResult"):
		d.gooseResponse(v)
	case kind == "toolConfirmationRequest" || kind == "actionRequired": // Goose asks about a call that it has recorded
	case kind == "tool_search_output" && v.Get("execution").Str == "server": // whose call has the outcome, and no call_id
	case IsResultType(kind), strings.HasSuffix(kind, "_result") && jsonval.Has(v, "call_id"):
		d.result(v)
	case IsCallType(kind) && (!d.Loose || isSurelyCall(v, kind)):
		d.Call(v, kind)
	default:
		d.envelope(v, kind, textKind, depth)
	}
}

// envelopeMembers are those of an object that is not itself a call, a result or text.
type envelopeMembers struct {
	role    string
	text    gjson.Result
	calls   []gjson.Result
	inside  []gjson.Result // which may hold more
	hasArgs bool
	// invocations are calls that hold their results.
	invocations []gjson.Result
	// isRead means that a member was read as a call or a result.
	isRead bool
}

func (d *Decoder) envelope(v gjson.Result, kind string, textKind event.Kind, depth int) {
	m := envelopeMembers{role: kind}
	for key, value := range v.All() {
		switch key.Str {
		case "role":
			m.role = cmp.Or(value.Str, m.role)
		case "id": // LangChain names the class of a serialised message here
			if value.IsArray() {
				m.role = value.Get("@reverse.0").Str
			}
		case "tool_calls", "toolCalls", "invalid_tool_calls":
			m.calls = append(m.calls, jsonval.Elements(d.Open(value))...)
		case "toolInvocations":
			m.invocations = jsonval.Elements(value)
			m.isRead = m.isRead || value.IsArray()
		case "function_call", "functionCall", "toolUse", "tool_call":
			if value.IsObject() {
				m.calls = append(m.calls, value)
			}
		case "function", "toolName":
			if textKind == event.Response && (jsonval.Has(value, "arguments") || jsonval.Has(v, "toolCallId")) {
				m.calls = append(m.calls, v)
			}
		case "function_response", "functionResponse", "toolResult":
			if value.IsObject() {
				d.result(value)
				m.isRead = true
			}
		case "executableCode", "executable_code", "codeExecutionResult", "code_execution_result",
			"groundingMetadata", "grounding_metadata":
			d.hostedByGemini(key.Str, value)
			m.isRead = m.isRead || value.IsObject()
		case "tool.name": // any-agent
			m.calls = append(m.calls, v)
		case "text":
			m.text = value
		case "input", "args", "arguments", "toolInvocation":
			m.hasArgs = true
		case "content", "message", "additional_kwargs":
			m.inside = append(m.inside, value)
		case "parts", "blocks", "messages", "contents", "choices", "candidates", "generations",
			"response", "output", "kwargs", "data":
			if value.Type == gjson.JSON {
				m.inside = append(m.inside, value)
			}
		}
	}
	if isToolRole(m.role) || m.role == "function" && len(m.calls) == 0 {
		d.toolMessage(v, textKind, depth)
		return
	}
	if roleKind, known := KindOfRole(m.role); known {
		textKind = roleKind
	} else if len(m.calls) == 0 && !m.isRead && d.seemsCall(v, kind, &m) {
		d.Problems = append(d.Problems, NotUnderstood(kind))
	}
	start := len(d.Parts)
	if len(m.inside) == 0 && !v.Get("thought").Bool() {
		d.Text(textKind, m.text.Str)
	}
	for _, call := range m.calls {
		d.Call(call, "")
	}
	for _, invocation := range m.invocations {
		d.toolInvocation(invocation)
	}
	for _, value := range m.inside {
		known := len(d.Parts)
		d.walk(value, textKind, depth+1)
		d.dropRestated(start, known)
	}
}

// seemsCall is for a part of an unknown type, such as another agent's in a known envelope.
func (d *Decoder) seemsCall(v gjson.Result, kind string, m *envelopeMembers) bool {
	switch {
	case m.hasArgs && strings.Contains(kind, "tool"):
		return true
	case d.Loose: // it may be the model's structured output
		return false
	case m.hasArgs && jsonval.Has(v, "name"), namesCall(kind):
		return true
	}
	return len(m.inside) == 0 && (hasCallKey(v) || MayHoldCall(v, 1))
}

// dropRestated removes the calls from known on that repeat one since start, as
// LangChain lists each in up to three members of one message.
func (d *Decoder) dropRestated(start, known int) {
	if start == known || known == len(d.Parts) {
		return
	}
	type call struct{ tool, id string }
	listed := map[call]bool{}
	for _, p := range d.Parts[start:known] {
		if p.IsRequest() {
			listed[call{tool: p.Tool, id: p.ID}] = true
			listed[call{tool: p.Tool}] = true
		}
	}
	kept := slices.DeleteFunc(d.Parts[known:], func(p Part) bool {
		return p.IsRequest() && listed[call{tool: p.Tool, id: p.ID}]
	})
	d.Parts = d.Parts[:known+len(kept)]
}

// toolMessage is a result, or holds some.
func (d *Decoder) toolMessage(v gjson.Result, textKind event.Kind, depth int) {
	members := jsonval.ObjectOf(v)
	if inner := members.First("kwargs", "data"); inner.IsObject() {
		v = inner
		members = jsonval.ObjectOf(v)
	}
	parts := members.First("parts", "content")
	if first := parts.Get("0.type").Str; parts.IsArray() && (IsResultType(first) || isApprovalType(first)) {
		d.walk(parts, textKind, depth+1)
		return
	}
	d.result(v)
}

// Open returns the object or list that v holds as text, or else v. Such text is
// often cut, so from then on the decoder is Loose.
func (d *Decoder) Open(v gjson.Result) gjson.Result {
	if v.Type != gjson.String {
		return v
	}
	text := strings.TrimSpace(arguments.Unquote(v.Str))
	if !strings.HasPrefix(text, "{") && !strings.HasPrefix(text, "[") {
		return jsonval.String(text)
	}
	if isPython := strings.HasPrefix(strings.TrimLeft(text, "[{"), "'"); isPython {
		if converted, _, whole := arguments.Literal(text); whole {
			text = converted
		}
	}
	d.Loose = true
	return gjson.Parse(text)
}

// Arguments reads a call's arguments: an object, or text that holds one.
func (d *Decoder) Arguments(v gjson.Result) event.Args {
	if d.Loose && v.Type != gjson.String {
		return arguments.Parse(v.Raw)
	}
	return arguments.Decode(v)
}
