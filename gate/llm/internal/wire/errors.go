package wire

import (
	"fmt"
	"net/http"
	"strconv"

	"github.com/agentgate/agentgate/policy/agents"
	"github.com/agentgate/agentgate/policy/event"
)

// An Error is an answer of the proxy's own.
type Error struct {
	Status        int
	Code, Message string
	// FinalFor is the agent that must not try again. Claude Code and Copilot do so after any
	// error but those that they know, whatever its status.
	FinalFor agents.Name
}

// Body is the error as the format's provider would write it.
func (e *Error) Body(format Format) string {
	var body event.Object
	if format == Messages {
		body.Text("type", "error")
	}
	body.Raw("error", e.details(format))
	return body.String()
}

func (e *Error) details(format Format) string {
	kind, status := "invalid_request_error", "FAILED_PRECONDITION"
	code := e.Code
	switch {
	case e.FinalFor == agents.Claude:
		kind = "policy_blocked"
	case e.FinalFor == agents.Copilot:
		code = "content_filter"
	case e.Status == http.StatusUnauthorized:
		kind, status = "authentication_error", "UNAUTHENTICATED"
	case e.Status >= http.StatusInternalServerError:
		kind, status = "api_error", "UNAVAILABLE"
	}
	var details event.Object
	details.Text("message", e.Message)
	switch format {
	case Gemini:
		details.Raw("code", strconv.Itoa(e.Status))
		details.Text("status", status)
	case Messages:
		details.Text("type", kind)
	default:
		details.Text("type", kind)
		details.Text("code", code)
		details.Raw("param", "null")
	}
	return details.String()
}

// Events end a stream so that the provider's SDK throws the error. No block of the stream has freeIndex.
func (e *Error) Events(format Format, freeIndex int) string {
	switch format {
	case Messages:
		return e.lastWords(freeIndex) + "event: error\ndata: " + e.Body(format) + "\n\n"
	case Responses:
		// The SDKs throw for the outer error. Codex reads the inner one, and retries most other codes.
		var response, failed event.Object
		response.Text("status", "failed")
		response.Raw("error", event.Fields("code", "invalid_prompt", "message", e.Message).JSON)
		failed.Text("type", "response.failed")
		failed.Raw("error", e.details(format))
		failed.Raw("response", response.String())
		return "event: response.failed\ndata: " + failed.String() + "\n\n"
	}
	return "data: " + e.Body(format) + "\n\n"
}

// lastWords are a whole block of text. Claude Code asks again for an answer that broke off without one.
func (e *Error) lastWords(index int) string {
	if e.FinalFor != agents.Claude {
		return ""
	}
	const format = "event: content_block_%[1]s\ndata: {\"type\":\"content_block_%[1]s\",\"index\":%d%s}\n\n"
	return fmt.Sprintf(format, "start", index, `,"content_block":{"type":"text","text":""}`) +
		fmt.Sprintf(format, "delta", index, `,"delta":{"type":"text_delta","text":`+event.Quote(e.Message)+"}") +
		fmt.Sprintf(format, "stop", index, "")
}

// Trailer follows [Error.Events]. The SDK in Gemini CLI overlooks an error in an event. It throws
// one that arrives bare and alone, and throws its own if the stream ends with such text.
func (e *Error) Trailer(format Format) string {
	if format != Gemini {
		return ""
	}
	return e.Body(format)
}

// KeepAlive says nothing, and keeps a client from giving up on a stream.
func KeepAlive(format Format) string {
	switch format {
	case Messages:
		return "event: ping\ndata: {\"type\": \"ping\"}\n\n"
	case Gemini:
		return "\n\n"
	}
	return ": waiting\n\n"
}
