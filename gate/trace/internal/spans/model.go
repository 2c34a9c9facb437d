package spans

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/arguments"
	"github.com/agentgate/agentgate/gate/internal/jsonval"
	"github.com/agentgate/agentgate/gate/message"
	"github.com/agentgate/agentgate/gate/trace/internal/format"
	"github.com/agentgate/agentgate/gate/trace/internal/join"
	"github.com/agentgate/agentgate/policy/event"
)

// modelSpan reads a model's own span, or else one that may sum up such spans.
func (d *record) modelSpan(s *span, isModel bool) {
	role := join.Repeated
	if isModel {
		role = join.Requested
	}
	d.place.AsksModel = isModel
	switch {
	case !isModel:
		d.agentInput(s)
	case s.mayHold(modelInputs, "call", "Call", "tool"):
		d.modelInput(s.get(modelInputs...), s)
	default:
		d.findPrompts(s.flatMessagesOr(s.messagesAt(modelInputs)))
	}
	for _, key := range modelOutputs {
		for i := range s.attributes { // a span may have an event for each choice
			if a := &s.attributes[i]; a.has(key) {
				d.modelOutputAt(s, a.at(key), key, role)
			}
		}
	}
	for _, prefix := range flatOutputs {
		d.modelOutput(s.flatList(prefix), prefix, role, genAIAdvice)
	}
	if !isModel {
		return
	}
	d.modelOutput(s.get(plainOutputs...), "output", role, genAIAdvice)
	shareIDs(d.Mentions)
	if len(d.Mentions) > 0 {
		d.attachRequest(s.modelRequest())
	}
	if d.hasCall() {
		return
	}
	switch reason := strings.ToLower(textOf(s.get(finishKeys...))); {
	case strings.Contains(reason, "tool"):
		const cause = "the model asked for a tool here, but the trace has neither its request nor a tool's span"
		d.suspectAnyCall(cause, genAIAdvice)
	case reason != "":
	case s.hasLostAttributes:
		d.suspectAnyCall("this model's span has lost attributes, which may have held its requests, and the trace has no call",
			"raise OTEL_ATTRIBUTE_COUNT_LIMIT and OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT")
	case isOpenJSON(s.get("gen_ai.output.messages").Str):
		d.suspectAnyCall("the model's answer is cut off here, and the trace has no call to show what followed", genAIAdvice)
	}
}

// modelOutputAt takes the answer that a span has under a key.
func (d *record) modelOutputAt(s *span, output gjson.Result, key string, role join.Role) {
	if !jsonval.IsSet(output) {
		return
	}
	start := len(d.Mentions)
	d.modelOutput(output, key, role, genAIAdvice)
	for i := start; i < len(d.Mentions) && isStructured(output); i++ {
		if m := &d.Mentions[i]; m.Kind == event.ToolCall {
			m.Args = s.withoutCut(m.Args, output, key)
		}
	}
}

func (d *record) hasCall() bool { return format.HasCall(d.Mentions) }

func (d *record) attachRequest(r message.Request) { join.NewRequest(r, "").Attach(d.Mentions) }

// modelRequest reads what a model's span says of its request.
func (s *span) modelRequest() (r message.Request) {
	var requestedModel string
	for i := range s.attributes {
		switch a := &s.attributes[i]; a.key {
		case "gen_ai.response.id":
			r.ID = a.get().Str
		case "gen_ai.response.model", "ai.response.model", "llm.model_name":
			r.Model = cmp.Or(a.get().Str, r.Model)
		case "gen_ai.request.model", "ai.model.id":
			requestedModel = cmp.Or(a.get().Str, requestedModel)
		case "gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt",
			"ai.usage.promptTokens", "ai.usage.inputTokens":
			r.Usage.Input = max(r.Usage.Input, a.get().Int())
		case "gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion",
			"ai.usage.completionTokens", "ai.usage.outputTokens":
			r.Usage.Output = max(r.Usage.Output, a.get().Int())
		case "gen_ai.usage.cache_read.input_tokens", "gen_ai.usage.cache_read_input_tokens",
			"llm.token_count.prompt_details.cache_read", "ai.usage.cachedInputTokens":
			r.Usage.CacheRead = a.get().Int()
		case "gen_ai.usage.cache_creation.input_tokens", "gen_ai.usage.cache_creation_input_tokens",
			"llm.token_count.prompt_details.cache_write":
			r.Usage.CacheWrite = a.get().Int()
		}
	}
	r.Model = cmp.Or(r.Model, requestedModel)
	r.Usage = message.WithoutCached(r.Usage)
	return r
}

// modelInput marks a model's span, and finds what the user said. The calls in its input are history, not new.
// flat may have the messages as one attribute for each field, or be nil.
func (d *record) modelInput(input gjson.Result, flat *span) {
	d.place.AsksModel = true
	history := message.HistoryOf(input)
	d.place.Recalled = history.LastCalls(d.Messages.Results)
	d.findPrompts(flat.flatMessagesOr(slices.Values(history)))
}

// agentInput reads what a run was started or resumed with.
func (d *record) agentInput(s *span) {
	if s.mayHold(chainInputs, "resume") {
		d.place.Decisions = decisionsIn(s.get(chainInputs...))
	}
	if s.mayHold(agentInputs, "approval") {
		d.place.Recalled = message.HistoryOf(s.get(agentInputs...)).LastCalls(false)
	}
	if d.Messages.Prompts && s.get(genAI.marker).Str == "invoke_agent" && s.mayHold(agentInputs, "role") {
		d.findPrompts(s.messagesAt(agentInputs))
	}
}

// shareIDs is for a span that has its requests in two attributes, and their ids in only one.
func shareIDs(mentions []join.Mention) {
	var withID, withoutID []*join.Mention
	for i := range mentions {
		switch m := &mentions[i]; {
		case !m.IsRequest():
		case m.ID == "":
			withoutID = append(withoutID, m)
		default:
			withID = append(withID, m)
		}
	}
	for i := 0; i < len(withID) && len(withID) == len(withoutID); i++ {
		if withID[i].Tool == withoutID[i].Tool && withID[i].Source != withoutID[i].Source {
			withoutID[i].ID = withID[i].ID
		}
	}
}

// modelOutput finds the requests in a model's answer. source names where it stands.
func (d *record) modelOutput(output gjson.Result, source string, role join.Role, advice string) {
	if output.Type == gjson.Null {
		return
	}
	answer := message.Decoder{Responses: role == join.Requested, Loose: true}
	output = answer.Open(output)
	answer.Message(output, event.Response)
	for _, problem := range answer.Problems {
		d.Fail(problem.Cause, problem.Fix)
	}
	isCut := endsEarly(output)
	for i := range answer.Parts {
		switch part := &answer.Parts[i]; {
		case part.Kind == event.Response:
			d.modelText(part.Args, advice)
		case part.IsRequest() && part.Tool == "":
			isCut = true
		case part.IsRequest():
			call := d.Mention(role, part.ID, part.Tool, arguments.Hide(part.Args, hiddenMarks...))
			call.Outcome = part.Outcome
			call.Source = source
			call.Advice = advice
		}
	}
	if isCut {
		d.suspect("", "the model's requests are cut off here, and the trace has no tool's span to show the rest", advice)
	} else if role == join.Requested && !d.hasCall() && showsRequest(output) {
		d.suspectAnyCall(
			"the model seems to ask for a tool here, in a shape that is not understood, and the trace has no tool's span",
			"instrument the tools too, with one of the conventions in docs/traces.md")
	}
}

// modelText takes a response, and the calls that are written into it. Those count only if
// nothing else shows them.
func (d *record) modelText(response event.Args, advice string) {
	if d.Messages.Responses {
		d.Mention(join.Requested, "", "", response).Kind = event.Response
	}

	var written message.Decoder
	written.CallsInText(response.Text())
	for _, part := range written.Parts {
		call := d.Mention(join.Repeated, "", part.Tool, part.Args)
		call.Source = "text"
		call.Advice = advice
	}
	for _, problem := range written.Problems {
		d.suspectAnyCall(problem.Cause, problem.Fix)
	}
}

// endsEarly reports whether an answer is cut, and may have held more requests than are left.
func endsEarly(output gjson.Result) bool {
	speaksOfCall := strings.Contains(output.Raw, "_call") || strings.Contains(output.Raw, `"toolCall`) ||
		strings.Contains(output.Raw, `"tool_use"`)
	return output.Type == gjson.JSON && speaksOfCall && !gjson.Valid(output.Raw)
}

func showsRequest(output gjson.Result) bool {
	text := textOf(output)
	return slices.ContainsFunc(requestSigns, func(sign string) bool { return strings.Contains(text, sign) })
}
