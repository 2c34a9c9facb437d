package compact

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/llm/internal/dialog"
	"github.com/agentgate/agentgate/gate/llm/internal/wire"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// A history is a client's conversation. Its odd spacing and escapes show any byte that is written anew.
type history struct {
	api      wire.Format
	thinking string
	messages []string
	calls    int
}

var formats = []wire.Format{wire.Chat, wire.Responses, wire.Messages, wire.Gemini}

const bodyEnd = ` ] , "temperature" : 1.0, "user":"\u00e9<" }`

func (h *history) bodyStart() string {
	list := []string{"messages", "input", "messages", "contents"}[slices.Index(formats, h.api)]
	return fmt.Sprintf(` { "thinking":{"type":%q}, %q : [ `, h.thinking, list)
}

func (h *history) body() []byte {
	return []byte(h.bodyStart() + strings.Join(h.messages, " ,\n") + bodyEnd)
}

func (h *history) add(format string, args ...any) {
	h.messages = append(h.messages, fmt.Sprintf(format, args...))
}

func (h *history) prompt(text string) { h.add("%s", dialog.Prompt(h.api, text)) }

// A toolUse is a call of "read" and what it gave.
type toolUse struct{ path, output string }

// answer adds a step of the model's, with the results of its calls. Without a signature it has no thinking.
func (h *history) answer(signature string, uses ...toolUse) {
	shape := map[wire.Format]struct{ thinking, text, call, result string }{
		wire.Chat: {"", "",
			`{"id":"ID", "type":"function","function":{"name":"read","arguments":QUOTED}}`,
			`{"role":"tool", "tool_call_id":"ID","content":OUTPUT}`},
		wire.Responses: {`{"type":"reasoning","encrypted_content":%q}`, `{"role":"assistant","content":"ok"}`,
			`{"type":"function_call", "call_id":"ID","name":"read","arguments":QUOTED}`,
			`{"type":"function_call_output", "call_id":"ID","output":OUTPUT}`},
		wire.Messages: {`{"type":"thinking","thinking":"hm","signature":%q}`, `{"type":"text","text":"ok"}`,
			`{"type":"tool_use", "id":"ID","name":"read","input":ARGS}`,
			`{"type":"tool_result", "tool_use_id":"ID","content":[{"type":"text","text":OUTPUT}]}`},
		wire.Gemini: {`{"text":"hm","thought":true,"thoughtSignature":%q}`, `{"text":"ok"}`,
			`{"functionCall": {"id":"ID","name":"read","args":ARGS}}`,
			`{"functionResponse": {"id":"ID","name":"read","response":{"output":OUTPUT}}}`},
	}[h.api]
	var said, results []string
	if signature != "" && shape.thinking != "" {
		said = append(said, fmt.Sprintf(shape.thinking, signature))
	}
	if shape.text != "" {
		said = append(said, shape.text)
	}
	for _, use := range uses {
		h.calls++
		args := `{"path":` + event.Quote(use.path) + `}`
		fill := strings.NewReplacer("ID", fmt.Sprint("call_", h.calls), "QUOTED", event.Quote(args), "ARGS", args, "OUTPUT", event.Quote(use.output))
		said = append(said, fill.Replace(shape.call))
		results = append(results, fill.Replace(shape.result))
	}
	switch h.api {
	case wire.Chat:
		h.add(`{"role":"assistant","content":"ok","tool_calls":[%s]}`, strings.Join(said, ", "))
		h.messages = append(h.messages, results...)
	case wire.Responses:
		h.messages = slices.Concat(h.messages, said, results)
	case wire.Messages:
		h.add(`{"role":"assistant","content":[%s]}`, strings.Join(said, ", "))
		if len(results) > 0 {
			h.add(`{"role":"user","content":[%s]}`, strings.Join(results, ", "))
		}
	case wire.Gemini:
		h.add(`{"role":"model","parts":[%s]}`, strings.Join(said, ", "))
		if len(results) > 0 {
			h.add(`{"role":"user","parts":[%s]}`, strings.Join(results, ", "))
		}
	}
}

func listIn(body []byte) []gjson.Result {
	return gjson.GetBytes(body, "[messages,input,contents].0").Array()
}

// signatureOver is the provider's: it covers all that came before, apart from earlier thinking.
func signatureOver(messages []gjson.Result) string {
	digest := sha256.New()
	for _, m := range messages {
		for _, block := range m.Get("content").Array() {
			if block.Get("type").Str != "thinking" {
				digest.Write([]byte(block.Raw))
			}
		}
	}
	return fmt.Sprintf("%x", digest.Sum(nil))
}

// checkPairs insists that calls are answered before the model or the user says more, and that nothing else is.
func checkPairs(t *testing.T, api wire.Format, messages []gjson.Result) {
	t.Helper()
	paths := map[wire.Format]struct{ calls, results string }{
		wire.Chat:      {"tool_calls.#.id", "tool_call_id"},
		wire.Responses: {`[@this].#(type=="function_call")#.call_id`, `[@this].#(type=="function_call_output")#.call_id`},
		wire.Messages:  {"content.#.id", "content.#.tool_use_id"},
		wire.Gemini:    {"parts.#.functionCall.id", "parts.#.functionResponse.id"},
	}[api]
	var open []string
	for i, m := range messages {
		results := m.Get(paths.results).Array()
		if len(open) > 0 && len(results) == 0 && m.Get("role").Exists() {
			t.Fatalf("message %d comes before the results of %v", i, open)
		}
		for _, id := range results {
			if len(open) == 0 || open[0] != id.Str {
				t.Fatalf("message %d answers %s, but %v are open", i, id, open)
			}
			open = open[1:]
		}
		for _, id := range m.Get(paths.calls).Array() {
			open = append(open, id.Str)
		}
	}
	if len(open) > 0 {
		t.Fatalf("%v have no result", open)
	}
}

func checkThinking(t *testing.T, original, sent []gjson.Result) {
	t.Helper()
	for i, m := range sent {
		if signature := m.Get("content.0.signature"); signature.Exists() && signature.Str != signatureOver(sent[:i]) {
			t.Fatalf("the thinking in message %d was signed over another history", i)
		}
	}
	if last := len(original) - 2; last >= 0 && original[last].Get(`content.#(type=="tool_use")`).Exists() {
		if original[last].Raw != sent[len(sent)-2].Raw {
			t.Fatal("the message whose call is being answered was changed")
		}
	}
}

func TestEveryRequestOfARandomConversationStaysValid(t *testing.T) {
	server := newModelServer(t)
	for _, api := range formats {
		t.Run(string(api), func(t *testing.T) {
			phases := map[string]int{}
			for seed := range uint64(3) {
				converse(t, api, seed, server, phases)
			}
			if phases["truncation"] == 0 || phases["summarization"] == 0 {
				t.Errorf("not every phase was reached: %v", phases)
			}
		})
	}
}

func converse(t *testing.T, api wire.Format, seed uint64, server *modelServer, phases map[string]int) {
	const steps = 45
	random := rand.New(rand.NewPCG(seed, uint64(slices.Index(formats, api))))
	h := &history{api: api, thinking: []string{"adaptive", "adaptive", "enabled"}[seed%3]}
	h.prompt("task 0")
	prompts := []string{"task 0"}
	dir := t.TempDir()
	var previous []byte
	checkpoints := 0
	for step := range steps {
		// Each request meets a new process, whose summariser says something else, or is down.
		options := Options{Budget: 2500, Dir: dir}
		if seed%2 == 0 {
			server.reply(random.IntN(4) > 0, fmt.Sprint("summary ", step))
			options.Summariser = NewSummariser(server.URL, "small")
		}
		outcome := run(t, options, api, h.body())
		phases[outcome.Phase]++
		sent := string(outcome.Body)
		if !event.IsJSON(sent) || !strings.HasPrefix(sent, h.bodyStart()) || !strings.HasSuffix(sent, bodyEnd) {
			t.Fatalf("seed %d, step %d: the body was damaged: %s", seed, step, sent)
		}
		if outcome.IsCheckpoint {
			checkpoints++
		} else if !strings.HasPrefix(sent, strings.TrimSuffix(string(previous), bodyEnd)) {
			t.Fatalf("seed %d, step %d: the prefix changed without a checkpoint", seed, step)
		}
		if again := run(t, options, api, h.body()); string(again.Body) != sent {
			t.Fatalf("seed %d, step %d: a retry was sent differently", seed, step)
		}
		if !strings.HasSuffix(sent, h.messages[len(h.messages)-1]+bodyEnd) {
			t.Fatalf("seed %d, step %d: the newest message was changed", seed, step)
		}
		for _, prompt := range prompts {
			if !strings.Contains(sent, dialog.Prompt(api, prompt)) {
				t.Fatalf("seed %d, step %d: the prompt %q is gone", seed, step, prompt)
			}
		}
		if after := read(t, api, outcome.Body); dialog.Tokens(after.Bytes()-after.SetupBytes+read(t, api, h.body()).SetupBytes) != outcome.TokensAfter {
			t.Fatalf("seed %d, step %d: %d tokens are claimed for %d bytes", seed, step, outcome.TokensAfter, after.Bytes())
		}
		messages := listIn(outcome.Body)
		checkPairs(t, api, messages)
		checkThinking(t, listIn(h.body()), messages)
		previous = outcome.Body

		var signature string
		if random.IntN(2) == 0 {
			signature = signatureOver(messages)
		}
		uses := make([]toolUse, random.IntN(4))
		for i := range uses {
			file := random.IntN(25)
			uses[i] = toolUse{path: fmt.Sprint("file", file), output: strings.Repeat(fmt.Sprintf("é \"%d\" 世界\n", file), 6*file)}
		}
		h.answer(signature, uses...)
		if len(uses) == 0 {
			prompts = append(prompts, fmt.Sprint("task ", step+1))
			h.prompt(prompts[len(prompts)-1])
		}
	}
	if checkpoints == 0 || checkpoints > 1+steps/minStepsApart {
		t.Errorf("seed %d: %d checkpoints in %d requests", seed, checkpoints, steps)
	}
}

func FuzzAPlanLeavesValidJSON(f *testing.F) {
	for api := range uint8(4) {
		h := &history{api: formats[api]}
		h.prompt("go")
		for range 3 {
			h.answer("signed", toolUse{path: "a", output: strings.Repeat("x", 1001)})
		}
		f.Add(api, h.body(), api)
	}
	f.Add(uint8(1), []byte(`{"input":"hello"}`), uint8(0))
	f.Add(uint8(2), []byte(`{"messages":[7,{"role":"assistant","content":[{"type":"redacted_thinking"}]},{}]}`), uint8(0))
	f.Fuzz(func(t *testing.T, api uint8, body []byte, summarised uint8) {
		request, err := wire.ParseRequest(wire.Endpoint{Format: formats[api%4]}, body)
		if err != nil {
			return
		}
		d := dialog.Of(request, body, redact.Known{})
		count := len(d.Messages)
		if count == 0 {
			return
		}
		c := checkpoint{Messages: count, Shortened: count, Summarised: int(summarised) % count, Summary: "s"}
		read(t, d.Format, planFor(d, c).outcome().Body)
	})
}
