package message

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/jsonval"
)

// An ApprovalStep is one half of an SDK's approval: the question about a call, or the answer.
type ApprovalStep struct {
	id, callID string
	isQuestion bool
	approves   bool
	// isAutomatic means that a rule answered, and no person.
	isAutomatic bool
}

func isApprovalType(kind string) bool { return isQuestionType(kind) || isAnswerType(kind) }

// The AI SDK's messages have dashes, and its telemetry underscores.
func isQuestionType(kind string) bool {
	return kind == "tool-approval-request" || kind == "tool_approval_request"
}
func isAnswerType(kind string) bool {
	return kind == "tool-approval-response" || kind == "tool_approval_response"
}

// ApprovalStepsIn finds the steps in one message. They are only taken from where an SDK puts
// them, and never from text or a result, which a model or a tool may have written.
func ApprovalStepsIn(v gjson.Result) (steps []ApprovalStep) {
	if !strings.Contains(v.Raw, "approval") {
		return nil
	}
	if v.Get("type").Str == approvalResponse { // whose request has the call's id
		id := strings.Clone(v.Get("approval_request_id").Str)
		return []ApprovalStep{{id: id, callID: id, isQuestion: true}, {id: id, approves: v.Get("approve").Type == gjson.True}}
	}

	role := v.Get("role").Str
	parts := jsonval.Elements(jsonval.First(v, "parts", "content"))
	for _, part := range parts {
		step := ApprovalStep{id: strings.Clone(jsonval.First(part, "approvalId", "approval_id").Str)}
		switch kind := part.Get("type").Str; {
		case role == "assistant" && isQuestionType(kind):
			step.isQuestion = true
			step.callID = strings.Clone(jsonval.First(part, "toolCallId", "tool_call_id").Str)
			step.isAutomatic = part.Get("isAutomatic").Bool()
		case role == "tool" && isAnswerType(kind):
			step.approves = part.Get("approved").Type == gjson.True
			// Telemetry leaves out the mark. A rule answers in the message that has the results, and a person in their own.
			step.isAutomatic = kind == "tool_approval_response" && slices.ContainsFunc(parts, func(other gjson.Result) bool {
				return IsResultType(other.Get("type").Str)
			})
		default:
			continue
		}
		steps = append(steps, step)
	}
	return steps
}

// Approvals ties the answers of a conversation to their questions. The zero value is ready to use.
type Approvals struct{ questions map[string]ApprovalStep }

// A Verdict is what became of a question about a call.
type Verdict uint8

const (
	// Undecided is also an approval that no person gave.
	Undecided Verdict = iota
	// Approved means by a person.
	Approved
	// Rejected means by a person or a rule.
	Rejected
)

// Take takes the steps in their order, and says what an answer decides of which call.
func (a *Approvals) Take(step ApprovalStep) (callID string, verdict Verdict) {
	if step.isQuestion {
		if a.questions == nil {
			a.questions = map[string]ApprovalStep{}
		}
		a.questions[step.id] = step
		return step.callID, Undecided
	}

	switch question, isAsked := a.questions[step.id]; {
	case !isAsked || question.callID == "":
		return "", Undecided
	case !step.approves:
		return question.callID, Rejected
	case question.isAutomatic || step.isAutomatic:
		return question.callID, Undecided
	default:
		return question.callID, Approved
	}
}
