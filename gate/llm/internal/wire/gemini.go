package wire

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/jsonval"
)

type geminiStream struct{ candidates orderedMap[geminiCandidate] }

type geminiCandidate struct {
	text      strings.Builder
	others    []gjson.Result
	grounding gjson.Result
}

func (s *geminiStream) take(chunk gjson.Result, answer *Answer) (step Step) {
	answer.note(chunk)
	candidates := chunk.Get("candidates")
	if !candidates.IsArray() {
		answer.checkUnknown(chunk)
	}
	for _, v := range jsonval.Elements(candidates) {
		candidate := s.candidates.at(cmp.Or(v.Get("index").String(), "0"))
		for _, part := range v.Get("content.parts").Array() {
			call := jsonval.First(part, "functionCall", "function_call")
			text := part.Get("text")
			switch {
			case jsonval.First(call, "partialArgs", "willContinue").Exists():
				answer.fail("a call's arguments come as partialArgs, which are not read")
			case call.Exists():
				// Gemini leaves out the arguments of a call that has none.
				args := cmp.Or(call.Get("args").Raw, "{}")
				whole := withMember(call, "args", args)
				candidate.others = append(candidate.others, gjson.Parse(`{"functionCall":`+whole.Raw+`}`))
				step.Holds = true
			case isOpaque(part):
			case text.Exists():
				candidate.text.WriteString(text.Str)
				step.Text += text.Str
			default:
				candidate.others = append(candidate.others, part)
				step.Holds = step.Holds || mayBeCall(part)
			}
		}
		if grounding := v.Get("groundingMetadata"); jsonval.Has(grounding, "webSearchQueries.0") {
			candidate.grounding = gjson.Parse(`{"groundingMetadata":` + grounding.Raw + `}`)
		}
		if v.Get("finishReason").Str != "" {
			answer.IsUnfinished = false
			answer.IsFinal = answer.Usage.Input+answer.Usage.CacheRead > 0
		}
	}
	step.Holds = step.Holds || len(s.candidates.values) > 1 // their texts interleave
	return step
}

func (s *geminiStream) finish(answer *Answer) {
	for _, candidate := range s.candidates.values {
		answer.add(candidate.grounding)
		answer.addText(candidate.text.String())
		for _, part := range candidate.others {
			answer.add(part)
		}
	}
}
