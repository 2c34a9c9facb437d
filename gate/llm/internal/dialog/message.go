package dialog

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/jsonval"
	"github.com/agentgate/agentgate/gate/llm/internal/wire"
	"github.com/agentgate/agentgate/gate/message"
	"github.com/agentgate/agentgate/policy/event"
)

// A Role says who a message is from.
type Role int

// The roles.
const (
	// Other is an item that is not understood, or that stands for something which only the provider can read.
	Other Role = iota
	System
	// User has prompts, or the results of calls, or both.
	User
	Model
)

// A Message is one element of the request's history.
type Message struct {
	JSON    gjson.Result
	Role    Role
	Texts   []string
	Calls   []Call
	Results []Result
	// Blocks are its content, if that is a list.
	Blocks []gjson.Result
	// HasThinking means that one of the Blocks [IsThinking]. ThinkingBytes is the size of their text.
	HasThinking   bool
	ThinkingBytes int
	// HasForeignThinking means that a gateway has put signed thinking in a member of its own.
	HasForeignThinking bool
	// IsSigned means that it has reasoning, of any provider, which is tied to the model that wrote it.
	IsSigned bool
	// Digest stands for the conversation up to and including this message. It leaves out what
	// clients change between requests: cache marks, how text is wrapped, the system's words, and
	// reminders beside a result.
	Digest string
}

// A Call is a model's request that the client run a tool. Without an id of its own, its ID is the tool's name.
type Call struct{ ID, Tool, Args string }

// A Result is what such a call returned.
type Result struct {
	ID string
	// Texts are JSON strings.
	Texts []gjson.Result
}

func messageOf(source *wire.Message) Message {
	m := Message{JSON: source.JSON()}
	m.Blocks = jsonval.Elements(jsonval.First(m.JSON, "content", "parts"))
	parts := source.Parts()
	m.Role = roleOf(m.JSON, parts)
	for _, p := range parts {
		switch {
		case p.Kind == event.ToolCall && !p.IsHosted:
			m.Calls = append(m.Calls, Call{ID: cmp.Or(p.ID, p.Tool), Tool: p.Tool, Args: p.Args.JSON})
		case p.Kind == event.Result && m.Role == User:
			m.Results = append(m.Results, Result{ID: cmp.Or(p.ID, p.Tool), Texts: outputIn(p.Block)})
		case p.Kind == event.Prompt || p.Kind == event.Response:
			m.Texts = append(m.Texts, p.Args.Text())
		}
	}
	m.findReasoning()
	return m
}

func roleOf(v gjson.Result, parts []wire.Part) Role {
	speaker, hasRole := message.KindOfRole(v.Get("role").Str)
	itemType := v.Get("type").Str
	has := func(kind event.Kind) bool {
		return slices.ContainsFunc(parts, func(p wire.Part) bool { return p.Kind == kind })
	}
	switch {
	case hasRole && speaker == "", itemType == "additional_tools":
		return System
	case speaker == event.Response, itemType == "reasoning", has(event.ToolCall):
		return Model
	case hasRole, has(event.Result), itemType == "" && has(event.Prompt):
		return User
	}
	return Other
}

func (m *Message) findReasoning() {
	itemType := m.JSON.Get("type").Str
	m.IsSigned = itemType == "reasoning" || itemType == "compaction"
	if m.Role != Model {
		return
	}
	for _, block := range m.Blocks {
		switch {
		case IsThinking(block):
			m.HasThinking = true
			m.ThinkingBytes += len(block.Get("thinking").Str)
		case jsonval.First(block, "thoughtSignature", "thought_signature").Exists():
			m.IsSigned = true
		case block.Get("type").Str == "compaction":
			m.Role = Other
		}
	}
	m.HasForeignThinking = jsonval.First(m.JSON, "thinking_blocks.0", "reasoning_details.0", "reasoning_opaque").Exists()
	m.IsSigned = m.IsSigned || m.HasThinking || m.HasForeignThinking || jsonval.Has(m.JSON, "tool_calls.0.extra_content")
}

// IsThinking reports whether a block is Anthropic's thinking, whose signature covers all that comes before it.
func IsThinking(block gjson.Result) bool {
	kind := block.Get("type").Str
	return kind == "thinking" || kind == "redacted_thinking"
}

// outputIn finds the strings of a result that are plain text, and so may be cut.
func outputIn(result gjson.Result) []gjson.Result {
	if response := jsonval.First(result, "functionResponse.response", "function_response.response"); response.Exists() {
		return stringsIn(response, 0)
	}
	content := jsonval.First(result, "content", "output")
	if content.Type == gjson.String {
		return []gjson.Result{content}
	}
	var texts []gjson.Result
	for _, part := range jsonval.Elements(content) {
		for key, value := range part.All() {
			isText := key.Str == "text" || key.Str == "stdout" || key.Str == "stderr"
			if isText && value.Type == gjson.String {
				texts = append(texts, value)
			}
		}
	}
	return texts
}

// stringsIn finds the strings in a value of the tool's own shape, apart from those of media.
func stringsIn(v gjson.Result, depth int) []gjson.Result {
	const maxDepth = 8
	if v.Type == gjson.String {
		return []gjson.Result{v}
	}
	if v.Type != gjson.JSON || depth == maxDepth || jsonval.First(v, "mimeType", "mime_type").Exists() {
		return nil
	}
	var found []gjson.Result
	for value := range v.Values() {
		found = append(found, stringsIn(value, depth+1)...)
	}
	return found
}

func (m *Message) describe(digest io.Writer) {
	write := func(label string, texts ...string) {
		for _, text := range texts {
			_, _ = fmt.Fprintf(digest, "%s %d %s", label, len(text), text) // a hash never fails
		}
	}
	write("role", fmt.Sprint(m.Role))
	if m.Role != System && len(m.Results) == 0 {
		write("text", m.Texts...)
	}
	for _, call := range m.Calls {
		write("call", call.ID, call.Tool, call.Args)
	}
	for _, result := range m.Results {
		write("result", result.ID)
		for _, text := range result.Texts {
			write("output", text.Str)
		}
	}
}

// Bytes is the size of the message's text.
func (m *Message) Bytes() int {
	size := m.ThinkingBytes
	for _, text := range m.Texts {
		size += len(text)
	}
	for _, call := range m.Calls {
		size += len(call.Tool) + len(call.Args)
	}
	for _, result := range m.Results {
		for _, text := range result.Texts {
			size += len(text.Str)
		}
	}
	return size
}
