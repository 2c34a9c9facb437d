package wire

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/codemode"
	"github.com/agentgate/agentgate/gate/internal/jsonval"
	"github.com/agentgate/agentgate/gate/message"
	"github.com/agentgate/agentgate/policy/event"
)

// partsOf decodes a message, or an item that stands among messages. isClear is false if a call may have been missed.
func partsOf(v gjson.Result, textKind event.Kind) (parts []Part, isClear bool) {
	roleKind, hasRole := message.KindOfRole(v.Get("role").Str)
	if roleKind != "" {
		textKind = roleKind
	}
	if !hasRole && !jsonval.Has(v, "parts") {
		return partsOfBlock(v, textKind)
	}
	isClear = true
	for member, value := range v.All() {
		var blocks []gjson.Result
		switch member.Str {
		case "content", "parts", "refusal":
			blocks = value.Array() // anything else is a list of one
		case "tool_calls", "function_call":
			for _, call := range value.Array() {
				var d message.Decoder
				d.Call(call, "")
				parts = append(parts, Part{Part: d.Parts[0]})
			}
		}
		for _, block := range blocks {
			more, isBlockClear := partsOfBlock(block, textKind)
			parts = append(parts, more...)
			isClear = isClear && isBlockClear
		}
	}
	return parts, isClear
}

func partsOfBlock(block gjson.Result, textKind event.Kind) (parts []Part, isClear bool) {
	if isOpaque(block) {
		return nil, true
	}
	d := message.Decoder{Prompts: true, Responses: true, Results: true}
	d.Message(block, textKind)
	if len(d.Parts) == 0 {
		return looseText(block, textKind), len(d.Problems) == 0
	}
	// Gemini's result is any object, of which the decoder prefers one member.
	response := jsonval.First(block, "functionResponse.response", "function_response.response")
	for _, decoded := range d.Parts {
		if decoded.NeedsApproval { // it comes again when the provider has run it
			continue
		}
		if decoded.Kind == event.Result && response.Get("@keys.#").Int() > 1 {
			decoded.Result = d.ResultOf(jsonval.String(response.Raw), response)
		}
		decoded.Result.Args = unescaped(decoded.Result.Args)
		part := Part{Part: decoded, Block: block}
		if decoded.Kind == event.ToolCall {
			part.IsHosted = isHosted(block)
			part.IsScript = decoded.Tool == codemode.Tool && block.Get("type").Str == "custom_tool_call"
		}
		parts = append(parts, part)
	}
	return parts, len(d.Problems) == 0
}

// unescaped takes the arguments of a result. Where its text is JSON, that loses the
// escapes for which there is no need, since some writers put them within a secret.
func unescaped(args string) string {
	if !strings.Contains(args, `\\u`) {
		return args
	}
	return event.TextArgs(string(event.Canonical(event.Args{JSON: args}.Text()))).JSON
}

// opaqueTypes are the model's reasoning, media, and what only names or describes something.
var opaqueTypes = []string{
	"thinking", "redacted_thinking", "reasoning", "compaction", "item_reference", "additional_tools", "mcp_list_tools",
	"image", "image_url", "input_image", "input_audio", "tool_reference", "mcp_approval_response",
}

func isOpaque(block gjson.Result) bool {
	return slices.Contains(opaqueTypes, block.Get("type").Str) || block.Get("thought").Bool()
}

var hostedTypes = []string{
	"server_tool_use", "mcp_tool_use", "mcp_call", "web_search_call", "file_search_call", "code_interpreter_call",
	"image_generation_call",
}

// isHosted takes a call of an unknown type for one that the client runs.
func isHosted(block gjson.Result) bool {
	return slices.Contains(hostedTypes, block.Get("type").Str) || block.Get("execution").Str == "server" ||
		jsonval.First(block, "executableCode", "groundingMetadata").Exists()
}

// mayBeCall reports whether a block that has begun must wait for a verdict.
func mayBeCall(block gjson.Result) bool {
	parts, isClear := partsOfBlock(block, event.Response)
	return !isClear || slices.ContainsFunc(parts, func(p Part) bool { return p.Kind == event.ToolCall && !p.IsHosted })
}

// looseText makes one part of all the text in a value of no known shape, if it has any.
func looseText(v gjson.Result, kind event.Kind) []Part {
	text := strings.Join(appendTexts(nil, v, 0), "\n")
	if strings.TrimSpace(text) == "" {
		return nil
	}
	return []Part{{Part: message.Part{Kind: kind, Args: event.TextArgs(text)}}}
}

// notText are the members that hold labels, signatures and media.
var notText = []string{
	"type", "role", "id", "file_id", "status", "model", "media_type", "cache_control", "signature", "thoughtSignature",
	"thought_signature", "encrypted_content", "inlineData", "inline_data", "file_data", "image_url",
}

func appendTexts(texts []string, v gjson.Result, depth int) []string {
	const maxDepth = 16
	switch {
	case v.Type == gjson.String:
		return append(texts, v.Str)
	case v.Type != gjson.JSON, v.Get("type").Str == "base64":
		return texts
	case depth > maxDepth:
		return append(texts, v.Raw)
	}
	for member, value := range v.All() {
		if !slices.Contains(notText, member.Str) {
			texts = appendTexts(texts, value, depth+1)
		}
	}
	return texts
}
