package hook

import (
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/agents"
	"github.com/agentgate/agentgate/policy/redact"
)

// An Answer is what the hook's process gives back to the agent.
type Answer struct {
	Stdout, Stderr string
	Code           int
}

// An objection is all that the hook ever says of a call. There is no "allow":
// it would skip the user's own permission prompt.
type objection struct {
	decision string // deny or ask
	reason   string
}

const (
	deny = "deny"
	ask  = "ask"
	// blockingCode stops a call in every agent.
	blockingCode = 2
	maxReasons   = 3
)

// canAsk reports whether the agent puts an "ask" to its user. The others would
// take it for an error or ignore it, and run the call. Gemini CLI would hang
// if nobody is there, which a hook cannot tell.
func (m *message) canAsk() bool {
	cursorAsks := m.event == "beforeShellExecution" || m.event == "beforeMCPExecution"
	return m.agent == agents.Claude || m.agent == agents.Copilot || cursorAsks
}

// objectionTo is the zero value for a call that may run.
func objectionTo(call *guard.Call) objection {
	switch {
	case call.Answer == guard.Run:
		return objection{}
	case call.Answer == guard.Ask:
		return objection{decision: ask, reason: "gate: this call needs approval: " + reasonsOf(call.Decision) + "."}
	case call.Refusal.Code == guard.CodeKilled:
		return objection{decision: deny, reason: "gate: " + call.Refusal.Cause + "; " + call.Refusal.Fix + "."}
	case call.Refusal.Code == guard.CodeApprovalRequired:
		const lead = "gate: this call needs approval, which this agent cannot ask for: "
		const fix = ". Ask the user to run it, or to waive the rule."
		return objection{decision: deny, reason: lead + reasonsOf(call.Decision) + fix}
	}
	const fix = ". Do not try it another way; tell the user."
	return objection{decision: deny, reason: "gate refused this call: " + reasonsOf(call.Decision) + fix}
}

// Wording is what the hook tells the model of a call that does not pass.
func Wording(tool string, d *policy.Decision) string {
	return oneLine(objectionTo(&guard.Call{Answer: guard.Refuse, Decision: d, Refusal: guard.RefusalOf(tool, d)}).reason)
}

func reasonsOf(d *policy.Decision) string {
	var texts []string
	for _, reason := range d.Reasons[:min(len(d.Reasons), maxReasons)] {
		texts = append(texts, strings.TrimSuffix(reason.Text.String(), ".")+" (rule "+reason.Rule.String()+")")
	}
	if d.Unchecked && d.Detail.String() != "" { // with which the agent may find a way that can be judged
		texts = append(texts, d.Detail.String())
	}
	return strings.Join(texts, "; ")
}

type permission struct {
	Event    string `json:"hookEventName,omitempty"`
	Decision string `json:"permissionDecision,omitempty"`
	Reason   string `json:"permissionDecisionReason,omitempty"`
}

// A reply has every agent's fields. Codex rejects one that is not its own.
type reply struct {
	permission
	Nested permission `json:"hookSpecificOutput,omitzero"`

	GeminiDecision string `json:"decision,omitempty"`
	GeminiReason   string `json:"reason,omitempty"`

	Permission   string `json:"permission,omitempty"`
	UserMessage  string `json:"user_message,omitempty"`
	AgentMessage string `json:"agent_message,omitempty"`
}

func (m *message) answer(o objection) Answer {
	if o.decision == "" {
		return Answer{}
	}
	reason := oneLine(o.reason)
	nested := permission{Event: "PreToolUse", Decision: o.decision, Reason: reason}
	var r reply
	switch {
	case m.event == "":
		return Answer{Stderr: reason + "\n", Code: blockingCode}
	case m.agent == agents.Gemini:
		r.GeminiDecision, r.GeminiReason = o.decision, reason
	case m.agent == agents.Cursor:
		r.Permission, r.UserMessage, r.AgentMessage = o.decision, reason, reason
	case m.agent == agents.Copilot:
		r.Decision, r.Reason = o.decision, reason
		if m.event == nested.Event {
			r.Nested = nested // the editor sends the same payload and reads this form
		}
	default:
		r.Nested = nested
	}
	text, _ := json.Marshal(r, jsontext.AllowInvalidUTF8(true)) // only strings
	return Answer{Stdout: string(text) + "\n"}
}

func oneLine(text string) string {
	return redact.Clip(redact.InertLine(redact.String(text).OneLine().String()), 2000)
}
