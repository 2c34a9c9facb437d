package message

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/jsonval"
	"github.com/agentgate/agentgate/policy/event"
)

// This file reads the parts of a message that are a call in one framework's own shape.

// UnknownTool is the name of a call whose request gave none.
const UnknownTool = "unknown-tool"

// isUIPart knows the AI SDK's part for a call, whose type may end in the tool's name.
func isUIPart(v gjson.Result, kind string) bool {
	if kind != "dynamic-tool" && !strings.HasPrefix(kind, "tool-") {
		return false
	}
	isModelPart := (IsCallType(kind) || IsResultType(kind)) && jsonval.Has(v, "toolName")
	return !isModelPart && jsonval.Has(v, "toolCallId", "state")
}

// uiPart reads a call of the AI SDK's UI messages, which holds its own result.
func (d *Decoder) uiPart(v gjson.Result, tool string) {
	id, state := jsonval.Text(v.Get("toolCallId")), v.Get("state").Str
	args := d.Arguments(jsonval.First(v, "input", "args", "rawInput"))
	if state == "input-streaming" || state == "partial-call" {
		args.Partial = args.JSON != ""
	}
	call := d.addCall(id, tool, args)
	call.MayRepeat = true
	call.IsPaused = state == "approval-requested" || state == "approval-responded"
	call.IsApproved = v.Get("approval.approved").Type == gjson.True && !v.Get("approval.isAutomatic").Bool()
	switch {
	case state == "output-denied" || v.Get("approval.approved").Type == gjson.False:
		call.Outcome = event.Denied
	case state == "output-error":
		d.addResult(id, event.Failed, v.Get("errorText"))
	case v.Get("preliminary").Bool():
	case state == "output-available" || state == "result" || state == "" && jsonval.Has(v, "result"):
		output := jsonval.First(v, "output", "result")
		d.addResult(id, failedIf(output.Get("isError").Bool()), output)
	}
}

// toolInvocation reads version 4's shape of a call.
func (d *Decoder) toolInvocation(v gjson.Result) { d.uiPart(v, v.Get("toolName").Str) }

// gooseRequest reads a part that has either a call, or the reason why the model's was none.
func (d *Decoder) gooseRequest(v gjson.Result) {
	id, call := v.Get("id").Str, v.Get("toolCall")
	if call.Get("status").Str == "error" {
		d.addCall(id, UnknownTool, event.Args{}).Outcome = event.Failed
		return
	}
	args := d.Arguments(call.Get("value.arguments"))
	if args.JSON == "" && !d.Loose { // Goose leaves out empty ones
		args = event.Fields()
	}
	d.addCall(id, call.Get("value.name").Str, args)
}

var gooseWording = Wording{Denied: []string{
	"The user has declined to run this tool", "Let the user know the tool call was skipped",
}}

// gooseResponse reads a result, whose value is MCP's whole result or, in older versions, its content.
func (d *Decoder) gooseResponse(v gjson.Result) {
	result := v.Get("toolResult")
	content := jsonval.First(result, "value.content", "value", "error")
	structure := result.Get("value.structuredContent")
	failed := result.Get("status").Str == "error" || result.Get("value.isError").Bool() ||
		structure.Get("exit_code").Int() != 0
	outcome := gooseWording.Outcome(failedIf(failed), PlainText(content))
	d.addResult(v.Get("id").Str, outcome, content).Result = d.ResultOf(content, structure)
}

func (d *Decoder) addResult(id string, outcome event.Outcome, content gjson.Result) *Part {
	result := d.ResultOf(content, gjson.Result{})
	d.Parts = append(d.Parts, Part{Kind: event.Result, ID: id, Outcome: outcome, Result: result})
	return &d.Parts[len(d.Parts)-1]
}

func failedIf(failed bool) event.Outcome {
	if failed {
		return event.Failed
	}
	return event.Ran
}
