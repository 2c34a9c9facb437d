package spans

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/arguments"
	"github.com/agentgate/agentgate/gate/internal/jsonval"
	"github.com/agentgate/agentgate/gate/trace/internal/format"
	"github.com/agentgate/agentgate/gate/trace/internal/join"
	"github.com/agentgate/agentgate/policy/event"
)

// interpret finds what a span shows, by the tables in conventions.go.
func (d *record) interpret(s *span) {
	d.Actor = cmp.Or(d.Actor, s.get(actorKeys...).Str)
	d.isSpan = true
	d.followsConvention = slices.ContainsFunc(s.attributes, func(a attribute) bool {
		return format.HasPrefix(a.key, knownPrefixes)
	})
	d.nameConversation(s)

	isModel := s.followsAny(modelMarkers)
	interrupts := interruptsIn(s.errorMessage())
	if c := s.toolConvention(isModel); c != nil {
		d.toolSpan(s, c, interrupts)
	} else {
		d.modelSpan(s, isModel && !s.isSummary)
		d.suspectUnknownConvention(s)
	}
	d.awaitDecisions(interrupts)
}

func (s *span) errorMessage() string { return cmp.Or(s.errorText, s.get(errorKeys...).Str) }

// nameConversation finds the names of the span's conversation and test.
func (d *record) nameConversation(s *span) {
	d.Session = cmp.Or(d.Session, jsonval.Text(s.get(sessionKeys...)))
	d.place.Test = jsonval.Text(s.get(testKeys...))
	d.place.IsTest = d.place.Test != "" && !d.followsConvention

	var metadata []attribute
	for i := range s.attributes {
		for _, prefix := range metadataPrefixes {
			if word, ok := strings.CutPrefix(s.attributes[i].key, prefix); ok {
				metadata = append(metadata, s.attributes[i])
				metadata[len(metadata)-1].key = word
			}
		}
	}
	if metadata != nil {
		d.takeNames(&span{attributes: metadata})
	}
	d.nameByMetadata(s.get(metadataKey))
}

// nameByMetadata takes an object, or text that holds one.
func (d *record) nameByMetadata(v gjson.Result) {
	if v.Exists() {
		d.takeNames(&span{attributes: appendAttributes(nil, gjson.Parse(arguments.Unquote(textOf(v))))})
	}
}

func (d *record) takeNames(metadata *span) {
	d.Session = cmp.Or(d.Session, jsonval.Text(metadata.get(sessionWords...)))
	d.place.Test = cmp.Or(d.place.Test, jsonval.Text(metadata.get(testKeys...)))
}

// toolConvention returns nil unless the span is a tool's.
func (s *span) toolConvention(isModel bool) *convention {
	for i := range conventions {
		if c := &conventions[i]; s.follows(c) && (!isModel || !c.alsoOnModels) {
			return c
		}
	}
	if !isModel && (format.HasPrefix(s.name, toolPrefixes) || s.name == "ai.toolCall") {
		return &byName
	}
	return nil
}

func (d *record) toolSpan(s *span, c *convention, interrupts []interrupt) {
	output := s.getOr(c.result, genAI.result)
	reply := surelyToolReply(output)
	tool := s.getOr(c.tool, genAI.tool).Str
	guessed := tool == ""
	if guessed {
		tool = toolInName(s.name)
	} else if c.name == handoff.name {
		tool = handoffTool(tool)
	}
	if slices.Contains(join.ClassNames(), tool) {
		tool = cmp.Or(reply.Get("name").Str, tool)
	}
	if strings.HasPrefix(tool, "(merged") { // ADK's span around parallel calls
		return
	}
	if strings.TrimSpace(tool) == "" {
		d.Fail("a tool's span has no name", format.ExportAgain)
		return
	}
	id := jsonval.Text(s.getOr(c.id, genAI.id))
	if strings.HasPrefix(id, "<") { // "<not specified>"
		id = ""
	}
	failed := s.failed || s.followsAny(failureMarkers) || reply.Get("status").Str == "error"
	call := d.Mention(join.Executed, cmp.Or(id, reply.Get("tool_call_id").Str), tool, d.toolArgs(s, c))
	call.Outcome = format.FailedIf(failed)
	call.Advice = c.advice
	call.Guessed = guessed
	call.Source = c.name
	if s.isServer {
		call.Source += " server"
	}
	if reply.Exists() {
		call.Result = d.Messages.ResultOf(reply.Get("content"), reply.Get("artifact"))
	} else if d.Messages.Results {
		call.Result = d.Result(unquoted(output))
	}
	pauseTool(call, interrupts)
	readApprovalStep(call, output, s.errorMessage())
}

// unquoted is for text that instrumentation has written as JSON once more.
func unquoted(v gjson.Result) gjson.Result {
	if strings.HasPrefix(v.Str, `"`) {
		return jsonval.String(arguments.Unquote(v.Str))
	}
	return v
}

// toolArgs takes the first attribute that has them whole, or else the best.
func (d *record) toolArgs(s *span, c *convention) (args event.Args) {
	for _, keys := range [...][]string{c.args, genAI.args} {
		for i := 0; i < len(keys) && !args.IsWhole(); i++ {
			if v := s.get(keys[i]); v.Exists() {
				args = arguments.Better(args, s.withoutCut(arguments.Unwrap(d.Messages.Arguments(v)), v, keys[i]))
			}
		}
	}
	if args.JSON == "{}" && s.get("gcp.vertex.agent.tool_response").Str == "{}" { // ADK's filler with capture off
		return event.Args{}
	}
	return arguments.Hide(args, hiddenMarks...)
}

func toolInName(name string) string {
	for _, prefix := range toolPrefixes {
		if tool, ok := strings.CutPrefix(name, prefix); ok {
			return tool
		}
	}
	if agent, ok := strings.CutPrefix(name, "handoff to "); ok {
		return handoffTool(agent)
	}
	if tool, ok := strings.CutPrefix(name, "tool_call ["); ok { // older ADK
		return strings.TrimSuffix(tool, "]")
	}
	return strings.TrimSuffix(strings.TrimPrefix(name, "tool."), ".tool")
}

// suspect fails the input unless the trace has a call of the tool or, without a
// tool, any tool's span.
func (d *record) suspect(tool, cause, fix string) *join.Mention {
	m := d.Mention(join.Suspected, "", tool, event.Args{})
	m.Source = cause
	m.Advice = fix
	return m
}

// suspectAnyCall fails the input unless the trace has a call, with or without a span.
func (d *record) suspectAnyCall(cause, fix string) { d.suspect("", cause, fix).Guessed = true }

// suspectUnknownConvention looks for the signs of a tool call in a convention that has no row.
func (d *record) suspectUnknownConvention(s *span) {
	const (
		cause = "this span seems to be a tool call, in a convention that is not understood"
		fix   = "export with one of the conventions in docs/traces.md, " +
			"or set gen_ai.operation.name and gen_ai.tool.name on the span"
	)
	if tool := s.get(strayToolKeys...).Str; tool != "" {
		d.suspect(tool, cause, fix)
		return
	}
	if tool, isTool := toolOfUnmarked(s); isTool {
		d.suspect(tool, cause, fix).OnlyByName = true
	}
	if s.hasRequestInEvent {
		d.suspectAnyCall("an event of this span seems to hold a tool call, in a shape that is not understood", fix)
	}
	for i := range s.attributes {
		if a := &s.attributes[i]; namesKindOfSpan(a.key) && isToolKind(strings.ToLower(a.get().Str)) {
			d.suspect("", cause, fix)
		}
	}
}

// toolOfUnmarked knows a tool's span by its name, or by having a tool's arguments. The tool is
// empty if the name does not say which.
func toolOfUnmarked(s *span) (tool string, isTool bool) {
	if s.get(strayArgumentKeys...).Exists() {
		return "", true
	}
	name := strings.ToLower(s.name)
	if !strings.Contains(name, "tool") && !strings.Contains(name, "function") {
		return "", false
	}
	if s.get(kindKeys...).Exists() || !slices.Contains([]string{"", "SPAN"}, s.get("langfuse.observation.type").Str) {
		return "", false // it is marked as something else
	}
	words := strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	isVerb := func(word string) bool { return slices.Contains(callWords, word) }
	rest := slices.DeleteFunc(slices.Clone(words), isVerb)
	switch {
	case len(rest) == 0:
		return "", false
	case rest[0] == "tool", rest[0] == "toolcall", rest[0] == "function" && slices.Contains(words, "call"):
		tool = strings.Join(rest[1:], "_")
		return tool, !slices.Contains(toolChores, tool)
	}
	return strings.CutSuffix(name, ".tool")
}

func namesKindOfSpan(key string) bool {
	return strings.HasSuffix(key, "span.kind") || strings.HasSuffix(key, "span.type") ||
		strings.HasSuffix(key, "span_kind") || strings.HasSuffix(key, "span_type")
}

func isToolKind(kind string) bool {
	return strings.HasSuffix(kind, "tool") || strings.Contains(kind, "tool_call") || strings.Contains(kind, "tool.")
}
