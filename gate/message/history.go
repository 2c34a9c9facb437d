package message

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/jsonval"
	"github.com/agentgate/agentgate/policy/event"
)

// A History is the messages that a model or an agent was given, oldest first.
type History []gjson.Result

// HistoryOf takes a list of messages or a request that has one, also as JSON text.
func HistoryOf(v gjson.Result) History {
	v = new(Decoder).Open(v)
	if v.IsObject() {
		if list := jsonval.First(v, "messages", "contents"); list.IsArray() {
			v = list
		}
	}
	messages := listOf(v)
	if len(messages) == 1 && messages[0].IsArray() { // LangChain's batch of one
		return listOf(messages[0])
	}
	return messages
}

// listOf takes anything but a list or null for a list of one.
func listOf(v gjson.Result) (items []gjson.Result) {
	if !v.IsArray() {
		return v.Array()
	}
	for item := range jsonval.Raw(v.Raw).Items() {
		items = append(items, item.Value())
	}
	return items
}

// Prompts returns what the user said. The last fresh of them came after all else.
func (h History) Prompts() (prompts []event.Args, fresh int) {
	for _, v := range h {
		role := v.Get("role").Str
		kind, isKnown := KindOfRole(role)
		if role != "" && (!isKnown || kind == event.Response) { // Langfuse names a result's role after its tool
			fresh = 0
			continue
		}
		d := Decoder{Prompts: true, Responses: true, Loose: true}
		d.Message(v, event.Prompt)
		for _, part := range d.Parts {
			if part.Kind == event.Prompt {
				prompts = append(prompts, part.Args)
				fresh++
			} else {
				fresh = 0
			}
		}
	}
	return prompts, fresh
}

// A PastCall is a call in a history, with what the messages after it say.
type PastCall struct {
	Part
	IsAnswered bool
}

// LastCalls returns the calls that the model made last, if they have ids.
func (h History) LastCalls(withResults bool) []PastCall {
	var tail [][]Part // from the last message back
	hasCall := false
	for _, v := range slices.Backward(h) {
		d := Decoder{Results: withResults} // not Loose, or the user's text could pass for a call
		d.Message(v, "")
		isRequest := slices.ContainsFunc(d.Parts, func(p Part) bool { return p.IsRequest() })
		if hasCall && !isRequest {
			break
		}
		hasCall = isRequest
		tail = append(tail, d.Parts)
	}

	var calls []PastCall
	positions := map[string]int{}
	for _, parts := range slices.Backward(tail) {
		for _, part := range parts {
			i, isKnown := positions[part.ID]
			switch {
			case part.IsRequest() && part.ID != "":
				positions[part.ID] = len(calls)
				calls = append(calls, PastCall{Part: part})
			case part.Kind == event.Result && isKnown:
				calls[i].IsAnswered = true
				calls[i].Outcome = part.Outcome
				calls[i].Result = part.Result
			}
		}
	}

	var approvals Approvals
	for _, v := range h[len(h)-len(tail):] {
		for _, step := range ApprovalStepsIn(v) {
			id, verdict := approvals.Take(step)
			if i, isKnown := positions[id]; isKnown && verdict == Rejected {
				calls[i].Outcome = event.Denied
			} else if isKnown && verdict == Approved {
				calls[i].IsApproved = true
			}
		}
	}
	return calls
}
