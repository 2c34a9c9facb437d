package stream_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/policy/event"
)

// snippetScript is what the model does for a prompt that lists no calls.
const snippetScript = `[["lookup_order", {"order": 7}], ["refund", {"order": 7, "amount": 40}]]`

// scriptedModel speaks OpenAI's Responses and Chat Completions. It makes the calls that the
// prompt lists, one to a turn, and then says what it was told of each.
func scriptedModel(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // an SDK that has gone fails its test
	request := gjson.ParseBytes(body)
	script := snippetScript
	var told []string
	for item := range request.Get(`[input,messages].@flatten`).Values() {
		switch text := textOf(item.Get(`[content,output].0`)); {
		case item.Get("role").Str == "user" && gjson.Valid(text):
			script = text
		case item.Get("role").Str == "tool" || item.Get("type").Str == "function_call_output":
			told = append(told, text)
		}
	}
	next := turn{call: gjson.Get(script, fmt.Sprint(len(told))), text: strings.Join(told, "\n")}

	w.Header().Set("Content-Type", "application/json")
	switch {
	case strings.HasSuffix(r.URL.Path, "/responses"):
		_, _ = io.WriteString(w, next.response())
	case request.Get("stream").Bool():
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = fmt.Fprintf(w, "data: %s\n\ndata: [DONE]\n\n", next.completion("delta"))
	default:
		_, _ = io.WriteString(w, next.completion("message"))
	}
}

func textOf(content gjson.Result) string {
	if content.IsArray() {
		return content.Get("0.text").Str
	}
	return content.Str
}

// A turn is a call, as its tool and arguments, or else the last words.
type turn struct {
	call gjson.Result
	text string
}

func (t turn) function() string {
	return fmt.Sprintf(`"name":%s,"arguments":%s`, t.call.Get("0").Raw, event.Quote(t.call.Get("1").Raw))
}

func (t turn) response() string {
	item := fmt.Sprintf(`"type":"message","role":"assistant","content":[{"type":"output_text","annotations":[],"text":%s}]`,
		event.Quote(t.text))
	if t.call.Exists() {
		item = fmt.Sprintf(`"type":"function_call","call_id":"call_%s",%s`, guard.NewID(), t.function())
	}
	return fmt.Sprintf(`{"id":"resp_%[1]s","object":"response","created_at":1,"model":"gpt-5","status":"completed",
		"output":[{"id":"item_%[1]s","status":"completed",%[2]s}]}`, guard.NewID(), item)
}

func (t turn) completion(key string) string {
	reason, message := "stop", `"content":`+event.Quote(t.text)
	if t.call.Exists() {
		reason = "tool_calls"
		message = fmt.Sprintf(`"tool_calls":[{"index":0,"id":"call_%s","type":"function","function":{%s}}]`, guard.NewID(), t.function())
	}
	return fmt.Sprintf(`{"id":%q,"created":1,"model":"gpt-5","choices":[{"index":0,"finish_reason":%q,%q:{"role":"assistant",%s}}]}`,
		guard.NewID(), reason, key, message)
}
