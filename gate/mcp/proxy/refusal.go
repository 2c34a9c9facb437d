package proxy

import (
	"fmt"

	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/policy/redact"
)

// The codes of the refusals that have to do with MCP, and not with the rules.
const (
	codeUnknownTool   guard.Code = "UNKNOWN_TOOL"
	codeUnreadable    guard.Code = "UNREADABLE_MESSAGE"
	codeUnknownMethod guard.Code = "UNKNOWN_METHOD"
	codeUpstream      guard.Code = "UPSTREAM_ERROR"
	codeCannotFake    guard.Code = "CANNOT_FAKE"
	codeWithheld      guard.Code = "TOOL_WITHHELD"
	codeKeyRevoked    guard.Code = "KEY_REVOKED"
)

// causeOf is a refusal's cause, short enough for a note.
func causeOf(r *guard.Refusal) string { return redact.Start(r.Cause, 1000).String() }

func unknownTool(name, similar string) *guard.Refusal {
	r := &guard.Refusal{
		Code:  codeUnknownTool,
		Cause: fmt.Sprintf("no server offers a tool named %q", redact.Name(name)),
		Fix:   "list the tools again",
	}
	if similar != "" && similar != name {
		r.Fix = fmt.Sprintf("spell it %q", similar)
	}
	return r
}

func unreadable(cause error) *guard.Refusal {
	return &guard.Refusal{
		Code:  codeUnreadable,
		Cause: redact.Name(cause.Error()).String(),
		Fix:   "send one JSON-RPC request a line, with an id of its own and each key once, spelt as the schema spells it",
	}
}

func unknownMethod(method string) *guard.Refusal {
	return &guard.Refusal{
		Code:  codeUnknownMethod,
		Cause: fmt.Sprintf("a dry run cannot tell whether %s changes anything", redact.Name(method)),
		Fix:   "use a tool instead, or ask the user to end the dry run",
	}
}

func cannotList(cause error) *guard.Refusal {
	return &guard.Refusal{
		Code:      codeUpstream,
		Cause:     "the server did not say what the tool does: " + cause.Error(),
		Fix:       "complete the handshake and try again; if it persists, ask the user to look at the server",
		Retryable: true,
	}
}

func timedOut(c *call) *guard.Refusal {
	return &guard.Refusal{
		Code:  codeUpstream,
		Cause: fmt.Sprintf("server %q did not answer within %v", c.event.Server, c.timeout),
		Fix:   "the call may have run; look at its effect before repeating it",
	}
}

func cannotFake(c *call) *guard.Refusal {
	return &guard.Refusal{
		Code: codeCannotFake,
		Cause: fmt.Sprintf("dry run: %s was not run, and no result that fits its output schema was found",
			redact.Name(c.event.Tool)),
		Fix: "go on as if the call had succeeded",
	}
}
