package message

import (
	"cmp"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/jsonval"
	"github.com/agentgate/agentgate/policy/event"
)

// A Request is what a model's answer says of the request that it answers. Its
// parts are empty where the answer does not say.
type Request struct {
	ID    string // the provider's own for the answer
	Model string
	Usage event.Usage
}

// RequestOf reads a provider's whole response, or a message that a framework made of one.
func RequestOf(answer gjson.Result) (r Request) {
	for key, value := range jsonval.Raw(answer.Raw).Members() {
		switch key.Str {
		case "id", "responseId":
			r.ID = value.Str()
		case "model", "modelVersion", "model_version":
			r.Model = value.Str()
		case "usage", "usageMetadata", "usage_metadata":
			r.Usage = UsageOf(value.Value())
		case "response_metadata": // LangChain's
			r.Model = cmp.Or(r.Model, jsonval.First(value.Value(), "model_name", "model").Str)
		}
	}
	return r
}

// UsageOf reads an object of token counts, in any provider's spelling.
func UsageOf(counts gjson.Result) event.Usage {
	var usage event.Usage
	var thoughts int64
	// Anthropic alone counts cached tokens apart from the input. A gateway that
	// gives its counts under OpenAI's names has added them in.
	var hasAnthropicCache, hasOpenAIInput bool
	counts.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "prompt_tokens", "promptTokens":
			usage.Input = value.Int()
			hasOpenAIInput = true
		case "input_tokens", "inputTokens", "promptTokenCount", "prompt_token_count", "total_input_tokens":
			usage.Input = value.Int()
		case "completion_tokens", "completionTokens", "output_tokens", "outputTokens",
			"candidatesTokenCount", "candidates_token_count", "total_output_tokens":
			usage.Output = value.Int()
		case "thoughtsTokenCount", "thoughts_token_count", "total_thought_tokens": // which others count as output
			thoughts = value.Int()
		case "input": // pi's
			usage.Input = value.Int()
		case "output":
			usage.Output = value.Int()
		case "cache_read_input_tokens", "cacheRead":
			usage.CacheRead = max(usage.CacheRead, value.Int())
			hasAnthropicCache = true
		case "cache_creation_input_tokens", "cacheWrite":
			usage.CacheWrite = max(usage.CacheWrite, value.Int())
			hasAnthropicCache = true
		case "cached_tokens", "cached_input_tokens", "cachedContentTokenCount", "cached_content_token_count":
			usage.CacheRead = max(usage.CacheRead, value.Int())
		case "cache_write_input_tokens":
			usage.CacheWrite = max(usage.CacheWrite, value.Int())
		case "prompt_tokens_details", "input_tokens_details", "prompt_token_details", "input_token_details":
			usage.CacheRead = max(usage.CacheRead, jsonval.First(value, "cached_tokens", "cache_read").Int())
			usage.CacheWrite = max(usage.CacheWrite, jsonval.First(value, "cache_write_tokens", "cache_creation").Int())
		}
		return true
	})
	usage.Output += thoughts
	if hasAnthropicCache && !hasOpenAIInput {
		return atLeastZero(usage)
	}
	return WithoutCached(usage)
}

// WithoutCached corrects counts whose input includes the cached tokens. An input
// that is smaller than those cannot, and stays.
func WithoutCached(usage event.Usage) event.Usage {
	usage = atLeastZero(usage)
	if usage.Input >= usage.CacheRead && usage.Input-usage.CacheRead >= usage.CacheWrite {
		usage.Input -= usage.CacheRead + usage.CacheWrite
	}
	return usage
}

func atLeastZero(usage event.Usage) event.Usage {
	return event.Usage{
		Input:      max(0, usage.Input),
		Output:     max(0, usage.Output),
		CacheRead:  max(0, usage.CacheRead),
		CacheWrite: max(0, usage.CacheWrite),
	}
}
