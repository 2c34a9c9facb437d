package wire

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/jsonval"
	"github.com/agentgate/agentgate/gate/message"
	"github.com/agentgate/agentgate/policy/event"
)

type chatStream struct{ choices orderedMap[chatChoice] }

type chatChoice struct {
	text  strings.Builder
	calls orderedMap[chatCall]
}

type chatCall struct {
	id, name  string
	arguments strings.Builder
	isCustom  bool
}

func (s *chatStream) take(chunk gjson.Result, answer *Answer) (step Step) {
	answer.note(chunk)
	choices := chunk.Get("choices")
	if !choices.IsArray() {
		answer.checkUnknown(chunk)
	}
	for _, v := range jsonval.Elements(choices) {
		choice := s.choices.at(cmp.Or(v.Get("index").String(), "0"))
		delta := v.Get("delta")
		text := message.PlainText(delta.Get("content")) + delta.Get("refusal").Str
		choice.text.WriteString(text)
		step.Text += text
		for _, fragment := range jsonval.First(delta, "tool_calls", "function_call").Array() {
			choice.takeCall(fragment, answer)
			step.Holds = true
		}
		if len(choice.calls.values) == 0 { // some servers repeat the whole message at the end
			answer.checkUnknown(v.Get("message"))
		}
		if v.Get("finish_reason").Str != "" {
			answer.IsUnfinished = false
		}
	}
	answer.IsFinal = answer.IsFinal || !answer.IsUnfinished && chunk.Get("usage").IsObject()
	step.Holds = step.Holds || len(s.choices.values) > 1 // their texts interleave
	return step
}

func (c *chatChoice) takeCall(fragment gjson.Result, answer *Answer) {
	index := cmp.Or(fragment.Get("index").String(), "0")
	call := c.calls.at(index)
	id := fragment.Get("id").Str
	function := jsonval.First(fragment, "function", "custom", "@this")
	name := function.Get("name").Str
	if id != "" && call.id != "" && id != call.id && name != "" { // some servers give every call the same index
		call = c.calls.begin(index)
	}
	if name != "" && call.name != "" && name != call.name {
		answer.fail("a call has two names, which clients put together differently")
	}
	call.id = cmp.Or(call.id, id)
	call.name = cmp.Or(name, call.name)
	call.isCustom = call.isCustom || fragment.Get("custom").IsObject()
	call.arguments.WriteString(jsonval.Text(jsonval.First(function, "arguments", "input")))
}

func (s *chatStream) finish(answer *Answer) {
	for _, choice := range s.choices.values {
		answer.addText(choice.text.String())
		for _, call := range choice.calls.values {
			args := new(message.Decoder).Arguments(jsonval.String(call.arguments.String()))
			if call.isCustom {
				args = event.Fields("input", call.arguments.String())
			}
			answer.Parts = append(answer.Parts, Part{Part: message.Part{ID: call.id, Tool: call.name, Args: args}})
		}
	}
}
