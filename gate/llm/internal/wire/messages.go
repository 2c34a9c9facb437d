package wire

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/message"
	"github.com/agentgate/agentgate/policy/event"
)

type messagesStream struct{ blocks orderedMap[messagesBlock] }

type messagesBlock struct {
	start       gjson.Result
	text, input strings.Builder
	isStopped   bool
}

func (s *messagesStream) take(data gjson.Result, answer *Answer) (step Step) {
	index := data.Get("index").String()
	switch data.Get("type").Str {
	case "message_start":
		answer.note(data.Get("message"))
		for _, block := range data.Get("message.content").Array() { // a call from the provider's sandbox comes whole
			answer.add(block)
			step.Holds = true
		}
	case "content_block_start":
		block := s.blocks.begin(index)
		block.start = data.Get("content_block")
		step.Text = block.start.Get("text").Str
		step.Holds = mayBeCall(block.start)
		block.text.WriteString(step.Text)
	case "content_block_delta":
		block := s.blocks.at(index)
		if !block.start.Exists() {
			answer.fail("a block continues that has not begun")
		}
		step.Text = data.Get("delta.text").Str
		block.text.WriteString(step.Text)
		block.input.WriteString(data.Get("delta.partial_json").Str)
	case "content_block_stop":
		s.blocks.at(index).isStopped = true
		step.Text = "\n"
	case "message_delta":
		answer.note(data)
		answer.IsFinal = data.Get("usage").IsObject()
	case "message_stop":
		step.Ends = true
	default:
		answer.checkUnknown(data)
	}
	return step
}

func (s *messagesStream) finish(answer *Answer) {
	for _, block := range s.blocks.values {
		answer.addText(block.text.String())
		switch kind := block.start.Get("type").Str; {
		case kind == "text":
		case block.input.Len() > 0:
			answer.add(withMember(block.start, "input", block.input.String()))
		case message.IsCallType(kind) && !block.isStopped: // its empty input is only a placeholder
			call := message.Part{Kind: event.ToolCall, ID: block.start.Get("id").Str, Tool: block.start.Get("name").Str}
			answer.Parts = append(answer.Parts, Part{Part: call, IsHosted: isHosted(block.start)})
		default:
			answer.add(block.start)
		}
	}
}
