package llm

import (
	"io"
	"net/http"

	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/gate/llm/internal/wire"
	"github.com/agentgate/agentgate/policy/redact"
)

// The proxy's own codes, beside the guard's.
const (
	codeUnchecked guard.Code = "UNCHECKED"
	codeDryRun    guard.Code = "DRY_RUN"
	codeWrongKey  guard.Code = "WRONG_KEY"
	codeUpstream  guard.Code = "UPSTREAM_FAILED"
)

// refuse takes the one status that no SDK or agent retries, or takes for a failed login. It passes nil on.
func (x *exchange) refuse(why *guard.Refusal) *wire.Error {
	if why == nil {
		return nil
	}
	failure := x.failure(http.StatusBadRequest, why)
	failure.FinalFor = x.client
	return failure
}

// failure tells the user too, since an agent may not.
func (x *exchange) failure(status int, why *guard.Refusal) *wire.Error {
	text := redact.Stored(x.keys.Hide(why.Error()))
	x.config.Warn("%s", text)
	return &wire.Error{Status: status, Code: string(why.Code), Message: "gate: " + text}
}

func (x *exchange) upstreamFailure(cause string) *wire.Error {
	return x.failure(http.StatusBadGateway, &guard.Refusal{
		Code: codeUpstream, Cause: cause, Fix: "check the upstream's address, and try again",
	})
}

// fail answers a request of whose answer nothing has been sent.
func (x *exchange) fail(e *wire.Error) {
	x.w.Header().Set("Content-Type", "application/json")
	if e.Status < http.StatusInternalServerError {
		x.w.Header().Set("X-Should-Retry", "false")
	}
	x.w.WriteHeader(e.Status)
	_, _ = io.WriteString(x.w, e.Body(x.endpoint.Format)) // the client may have gone
}
