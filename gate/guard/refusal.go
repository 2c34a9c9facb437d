package guard

import (
	"cmp"
	"strings"
	"time"

	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/redact"
)

// A Code is the sort of a refusal. Agents and scripts match on it.
type Code string

// The guard's own codes. A front may add others.
const (
	CodeDenied           Code = "TOOL_DENIED"
	CodeCap              Code = "CAP_EXCEEDED"
	CodeLoop             Code = "LOOP_DETECTED"
	CodeApprovalRequired Code = "APPROVAL_REQUIRED"
	CodeApprovalDenied   Code = "APPROVAL_DENIED"
	CodeKilled           Code = "KILLED"
	CodeInternal         Code = "INTERNAL_ERROR"
)

// A Refusal tells the agent why it got no result, and what to do now.
type Refusal struct {
	Code      Code    `json:"code"`
	Cause     string  `json:"cause"`
	Fix       string  `json:"fix"`
	Retryable bool    `json:"retryable"`
	Details   Details `json:"details,omitzero"`
}

// Details are the parts of a refusal that a program may want.
type Details struct {
	Rule       string    `json:"rule,omitempty"`
	Place      string    `json:"place,omitempty"`
	ApprovalID string    `json:"approvalId,omitempty"`
	ExpiresAt  time.Time `json:"expiresAt,omitzero"`
	Command    string    `json:"command,omitempty"`
	DecidedBy  string    `json:"decidedBy,omitempty"`
	Note       string    `json:"note,omitempty"`
}

func (r *Refusal) Error() string { return string(r.Code) + ": " + r.Cause + "; " + r.Fix }

// RefusalOf is how a front that cannot ask refuses a call that does not pass.
func RefusalOf(tool string, d *policy.Decision) *Refusal {
	if d.Verdict == policy.Approval {
		return cannotAsk(tool, d.Reasons)
	}
	return refusedBy(tool, d.Reasons[0], d.Detail.String())
}

// Wording is what the proxies and recorders tell the model of such a call.
func Wording(tool string, d *policy.Decision) string { return RefusalOf(tool, d).Error() }

// refusedBy words the fix for the agent, which must not be told to edit its rules.
func refusedBy(tool string, reason policy.Reason, detail string) *Refusal {
	r := &Refusal{
		Code:    CodeDenied,
		Cause:   redact.Name(tool).String() + " is refused: " + reason.Text.String(),
		Fix:     "do the task without this call, or ask the user to change the rule",
		Details: Details{Rule: reason.Rule.String(), Place: reason.String()},
	}
	if detail != "" {
		r.Cause += " (" + detail + ")"
	}
	switch reason.Kind {
	case policy.ReasonCap:
		r.Code = CodeCap
		r.Fix = "stop making such calls and tell the user what is left to do; only they can raise the limit"
	case policy.ReasonLoop:
		r.Code = CodeLoop
		r.Fix = "do not repeat this call; use its earlier result, or try something else"
	}
	return r
}

func textsOf(reasons []policy.Reason) []string {
	texts := make([]string, len(reasons))
	for i, reason := range reasons {
		texts[i] = reason.Text.String()
	}
	return texts
}

func cannotAsk(tool string, reasons []policy.Reason) *Refusal {
	return &Refusal{
		Code:  CodeApprovalRequired,
		Cause: redact.Name(tool).String() + " needs approval: " + strings.Join(textsOf(reasons), "; "),
		Fix:   "ask the user to run it, or to waive the rule",
	}
}

func approvalRequired(a *Approval, command string) *Refusal {
	return &Refusal{
		Code:      CodeApprovalRequired,
		Cause:     a.Tool + " needs approval: " + strings.Join(a.Reasons, "; "),
		Fix:       "ask the user to run `" + command + "`, then repeat this call with exactly the same arguments",
		Retryable: true,
		Details:   Details{ApprovalID: a.ID, ExpiresAt: a.Expires, Command: command},
	}
}

func approvalDenied(a *Approval) *Refusal {
	by := strings.Join(a.By, ", ")
	return &Refusal{
		Code:    CodeApprovalDenied,
		Cause:   by + " denied this call: " + cmp.Or(a.Note, "no reason was given"),
		Fix:     "do not repeat it; ask the user how to go on",
		Details: Details{ApprovalID: a.ID, DecidedBy: by, Note: a.Note},
	}
}

// Killed refuses something for the [KillSwitch.Reason].
func Killed(reason string) *Refusal {
	return &Refusal{
		Code:  CodeKilled,
		Cause: "the kill switch is on: " + reason,
		Fix:   "stop, and tell the user; only they can switch it off",
	}
}

// Failed refuses a call because the gate itself is in trouble.
func Failed(cause error) *Refusal {
	return &Refusal{
		Code:      CodeInternal,
		Cause:     "the call was not run, because the gate failed: " + cause.Error(),
		Fix:       "ask the user to run `gate doctor`, then try again",
		Retryable: true,
	}
}
