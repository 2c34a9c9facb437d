package wire

import (
	"net/http"
	"strconv"

	"github.com/agentgate/agentgate/policy/event"
)

// An Error is an answer of the proxy's own.
type Error struct {
	Status        int
	Code, Message string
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
	switch {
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
		details.Text("code", e.Code)
		details.Raw("param", "null")
	}
	return details.String()
}

// Event ends a stream so that the provider's SDK throws the error.
func (e *Error) Event(format Format) string {
	switch format {
	case Messages:
		return "event: error\ndata: " + e.Body(format) + "\n\n"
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
