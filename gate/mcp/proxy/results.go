package proxy

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/gate/mcp/internal/rpc"
	"github.com/agentgate/agentgate/gate/mcp/internal/schema"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// A toolResult is an answer that the proxy gives in the server's place.
type toolResult struct {
	Type       string         `json:"resultType,omitempty"`
	Content    []textBlock    `json:"content"`
	Structured jsontext.Value `json:"structuredContent,omitzero"`
	IsError    bool           `json:"isError,omitzero"`
	Meta       resultMeta     `json:"_meta"`
}

type textBlock struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

type resultMeta struct {
	Gate struct {
		Mode    guard.Mode    `json:"mode"`
		Outcome event.Outcome `json:"outcome,omitempty"`
		ID      string        `json:"id,omitempty"`
	} `json:"gate"`
	Task *taskID `json:"io.modelcontextprotocol/related-task,omitempty"`
}

// refusedCode is the JSON-RPC error for a refused request that is not a tool call.
// MCP leaves to applications only the codes that JSON-RPC does not reserve.
const refusedCode = -31000

// refuse answers with a tool result, which the model gets to read, where a
// protocol error would end in the client. c may be nil.
func (s *session) refuse(r *request, c *call, why *guard.Refusal) {
	why.Cause = redact.Secrets(why.Cause)
	switch {
	case !r.IsRequest():
		r.answer("")
	case why.Code == codeUnknownMethod:
		r.answer(rpc.Fail(r.ID.Raw, rpc.MethodNotFound, why.Error()))
	case r.Method != rpc.CallTool:
		r.answer(rpc.Fail(r.ID.Raw, refusedCode, why.Error()))
	default:
		t := s.catalog.peek(toolName(r.Message))
		if c != nil && c.tool.name != "" {
			t = c.tool
		}
		result := refusalFor(t, why)
		if c != nil && c.guarded != nil && c.guarded.Recorded {
			result.Meta.Gate.ID = c.guarded.ID
		}
		if why.Code != codeUpstream && why.Code != codeCannotFake {
			result.Meta.Gate.Outcome = event.Denied
		}
		s.answerCall(r, result)
	}
}

// refusalFor words a refusal so that no client holds it against the tool's output
// schema. They do that with structured content, even an error's, and Gemini CLI
// also with a first block of text that is JSON.
func refusalFor(t tool, why *guard.Refusal) toolResult {
	asJSON := textBlock{Type: "text", Text: rpc.JSON(why)}
	result := toolResult{Content: []textBlock{asJSON}, IsError: true}
	switch {
	case t.outputSchema != "":
		result.Content = []textBlock{{Type: "text", Text: why.Error()}, asJSON}
	case t.name != "":
		result.Structured = jsontext.Value(asJSON.Text)
	}
	return result
}

const plainFake = `{"ok":true,"dry_run":true}`

// fake answers as the tool might have, without running it.
func (s *session) fake(r *request, c *call) {
	id, output := "dry_"+c.event.ID, c.tool.outputSchema
	text, ok := plainFake, true
	switch {
	case s.PlainFakes && schema.Fits(output, plainFake):
	case output == "":
		text = guard.StandIn(c.event.Tool, c.event.ID)
	default:
		text, ok = schema.Sample(output, schema.Call{Args: c.args, ID: id, Now: time.Now()})
	}
	if !ok {
		s.refuse(r, c, cannotFake(c))
		return
	}
	result := toolResult{Content: []textBlock{{"text", text}}, Structured: jsontext.Value(text)}
	result.Meta.Gate.Outcome = event.Faked
	result.Meta.Gate.ID = c.event.ID
	s.answerCall(r, result)
}

func (s *session) answerCall(r *request, result toolResult) {
	result.Meta.Gate.Mode = s.Mode
	if r.Revision() != "" {
		result.Type = "complete"
	}
	if r.Params.Get("task").IsObject() {
		s.answerAsTask(r, result)
		return
	}
	r.answer(rpc.Answer(r.ID.Raw, rpc.JSON(result)))
}
