package wire

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/jsonval"
	"github.com/agentgate/agentgate/policy/event"
)

// A responsesStream shows an item up to three times: in fragments, when it is done, and at the
// end. A client may go by any of them, so each one that differs is a part of the answer.
type responsesStream struct {
	items orderedMap[responsesItem]
	// output is what the last event repeats.
	output gjson.Result
}

type responsesItem struct {
	added       gjson.Result
	done        []gjson.Result
	text, input strings.Builder
	// wholeInput is as the last event about the arguments has them.
	wholeInput string
}

func (s *responsesStream) take(data gjson.Result, answer *Answer) (step Step) {
	key := jsonval.First(data, "output_index", "item_id", "item.id").String()
	switch strings.TrimPrefix(data.Get("type").Str, "response.") {
	case "created", "in_progress", "queued":
		answer.note(data.Get("response"))
		answer.checkUnknown(data.Get("response.output"))
	case "output_item.added":
		item := s.items.begin(key)
		item.added = data.Get("item")
		step.Holds = mayBeCall(item.added)
	case "output_text.delta", "refusal.delta":
		step.Text = data.Get("delta").Str
		s.items.at(key).text.WriteString(step.Text)
	case "output_text.done", "content_part.done":
		step.Text = "\n" + jsonval.First(data, "text", "part.text").Str + "\n"
	case "function_call_arguments.delta", "custom_tool_call_input.delta":
		s.items.at(key).input.WriteString(data.Get("delta").Str)
		step.Holds = true
	case "function_call_arguments.done", "custom_tool_call_input.done":
		s.items.at(key).wholeInput = jsonval.First(data, "arguments", "input").Str
		step.Holds = true
	case "output_item.done":
		done := data.Get("item")
		item := s.items.at(key)
		item.done = append(item.done, done)
		step.Holds = mayBeCall(done)
		for _, text := range done.Get("content.#.text").Array() {
			step.Text += "\n" + text.Str + "\n"
		}
	case "completed", "incomplete", "failed":
		answer.note(data.Get("response"))
		answer.IsFinal = data.Get("response.usage").IsObject()
		s.output = data.Get("response.output")
		step.Ends = true
	default:
		answer.checkUnknown(jsonval.First(data, "item", "response.output", "choices"))
	}
	return step
}

func (s *responsesStream) finish(answer *Answer) {
	for _, item := range s.items.values {
		item.finish(answer)
	}
	answer.addAll(s.output)
	seen := map[string]bool{}
	answer.Parts = slices.DeleteFunc(answer.Parts, func(p Part) bool {
		digest := event.Digest(p.Args.JSON, string(p.Kind), p.ID, p.Tool)
		isRepeat := seen[digest]
		seen[digest] = true
		return isRepeat
	})
}

func (item *responsesItem) finish(answer *Answer) {
	last := item.added
	var doneText strings.Builder
	for _, done := range item.done {
		answer.add(done)
		for _, text := range done.Get("content").Array() {
			doneText.WriteString(jsonval.First(text, "text", "refusal").Str)
		}
		last = done
	}
	if item.text.String() != doneText.String() {
		answer.addText(item.text.String())
	}

	member := "arguments"
	if last.Get("type").Str == "custom_tool_call" {
		member = "input"
	}
	if cmp.Or(item.input.String(), item.wholeInput) == "" && len(item.done) == 0 {
		answer.add(item.added)
	}
	for _, input := range []string{item.input.String(), item.wholeInput} {
		switch {
		case input == "":
		case !last.IsObject():
			answer.fail("it has arguments that belong to no call")
		default:
			answer.add(withMember(last, member, input))
		}
	}
}
