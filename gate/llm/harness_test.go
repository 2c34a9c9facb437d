package llm_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate"
	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/gate/internal/testkit"
	"github.com/agentgate/agentgate/gate/llm"
	"github.com/agentgate/agentgate/policy"
	"github.com/agentgate/agentgate/policy/event"
)

func TestMain(m *testing.M) { testkit.Main(m) }

const (
	forcePush = `{"command":"git push --force origin main"}`
	listing   = `{"command":"ls -l café"}`
	apiKey    = "k7Qp2Zx9Lm4Vb8Rt"
	// planted is made up, and written in two parts so that no scanner takes this file for a leak.
	planted = "ghp_" + "Zq8RkV3mT7xWb2LcN5yHd9FgJ4sPa6UeK1oB"
)

// A rig is a proxy before an upstream whose answers the test sets.
type rig struct {
	*testing.T
	url, dir, rules string
	upstream        *httptest.Server
	config          llm.Config
	front           *llm.Front

	mutex    sync.Mutex
	answer   http.HandlerFunc
	requests []sent
	warnings []string
}

type sent struct {
	*http.Request
	body string
}

// newRig takes the name of a pack, or the text of a rules file.
func newRig(t *testing.T, mode guard.Mode, rules string, changes ...func(*llm.Config)) *rig {
	t.Helper()
	top := t.TempDir()
	r := &rig{T: t, dir: filepath.Join(top, "runs"), rules: rules}
	if !strings.HasPrefix(rules, "pack:") {
		r.rules = testkit.WriteFile(t, filepath.Join(top, "gate.yaml"), []byte(rules))
	}
	r.upstream = httptest.NewServer(r)
	t.Cleanup(r.upstream.Close)
	config := llm.Config{Options: guard.Options{Mode: mode, Dir: r.dir, Store: guard.StoreNoBodies, FlushLater: true}, RulesFile: r.rules}
	config.Warn = func(format string, args ...any) {
		r.mutex.Lock()
		defer r.mutex.Unlock()
		r.warnings = append(r.warnings, fmt.Sprintf(format, args...))
	}
	for _, change := range changes {
		change(&config)
	}
	r.config = config
	r.start()
	t.Cleanup(func() { r.must(r.front.Close()) })
	return r
}

func (r *rig) start() {
	var err error
	r.front, err = llm.Open(r.config)
	r.must(err)
	r.url, err = r.front.Listen("", r.upstream.URL)
	r.must(err)
}

// restart waits for all requests to end, and starts a proxy that knows only the ledger.
func (r *rig) restart() {
	r.must(r.front.Close())
	r.start()
}

// wantCheck holds the verdicts of a check of the ledger, other than passes, to the given number of each.
func (r *rig) wantCheck(want policy.Counts) {
	r.Helper()
	result := gate.Check(r.Context(), gate.Config{Events: []string{r.dir}, Rules: r.rules})
	got := result.Counts
	got.Total, got.Pass, got.Notices, got.Held = 0, 0, 0, 0
	if got != want || result.Judgement == nil {
		r.Errorf("the check counts %+v, want %+v: %+v\n%s", got, want, result.Stages.Input, r.ledgerText())
	}
}

// await polls, for what happens while a request is open.
func (r *rig) await(what string, holds func() bool) {
	r.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("%s did not happen:\n%s", what, r.warned())
		}
	}
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, _ := io.ReadAll(request.Body)
	r.mutex.Lock()
	r.requests = append(r.requests, sent{Request: request, body: string(body)})
	answer := r.answer
	r.mutex.Unlock()
	answer(w, request)
}

func (r *rig) received() []sent {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return slices.Clone(r.requests)
}

func (r *rig) warned() string {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return strings.Join(r.warnings, "\n")
}

func (r *rig) answerWith(answer http.HandlerFunc) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.answer = answer
}

// answerIn has the upstream send each piece by itself.
func (r *rig) answerIn(pieces ...string) {
	r.answerWith(func(w http.ResponseWriter, _ *http.Request) { writePieces(w, pieces...) })
}

func writePieces(w http.ResponseWriter, pieces ...string) {
	w.Header().Set("Content-Type", "text/event-stream")
	if strings.HasPrefix(pieces[0], "{") {
		w.Header().Set("Content-Type", "application/json")
	}
	for _, piece := range pieces {
		_, _ = io.WriteString(w, piece)
		w.(http.Flusher).Flush()
	}
}

// open takes headers as names, each followed by its value.
func (r *rig) open(path, body string, headers ...string) *http.Response {
	r.Helper()
	request, err := http.NewRequestWithContext(r.Context(), http.MethodPost, r.url+path, strings.NewReader(body))
	r.must(err)
	request.Header.Set("Authorization", "Bearer "+apiKey)
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := http.DefaultClient.Do(request)
	r.must(err)
	return response
}

func (r *rig) post(path, body string, headers ...string) (status int, answer string) {
	r.Helper()
	response := r.open(path, body, headers...)
	defer func() { _ = response.Body.Close() }()
	data, err := io.ReadAll(response.Body)
	r.must(err)
	return response.StatusCode, string(data)
}

func (r *rig) ledgerText() string {
	names, err := filepath.Glob(filepath.Join(r.dir, "*.jsonl"))
	r.must(err)
	var text strings.Builder
	for _, name := range names {
		text.Write(testkit.ReadFile(r, name))
	}
	return text.String()
}

// column has one value of each line of the ledger, or "-".
func (r *rig) column(path string) []string {
	var values []string
	for line := range strings.Lines(r.ledgerText()) {
		value := gjson.Get(line, path).String()
		if value == "" {
			value = "-"
		}
		values = append(values, value)
	}
	return values
}

func (r *rig) wantColumn(path, want string) {
	r.Helper()
	if got := strings.Join(r.column(path), " "); got != want {
		r.Errorf("the ledger's %s: got %q, want %q\n%s", path, got, want, r.ledgerText())
	}
}

func (r *rig) wantText(got string, wanted ...string) {
	r.Helper()
	for _, want := range wanted {
		if unwanted, isUnwanted := strings.CutPrefix(want, "!"); strings.Contains(got, unwanted) == isUnwanted {
			r.Errorf("want %q in:\n%s", want, got)
		}
	}
}

// An api writes one format. Its model says some text, and then calls Bash if it is given arguments.
type api struct {
	name, path, streamPath string
	// list is the member that has the history.
	list                 string
	user, said           func(text string) string
	call, result         func(id, text string) string
	whole                func(text, id, args string) string
	events               func(text, id, args string) []string
	lineEnd, errorMarker string
}

func (a api) request(messages ...string) string {
	return `{"model":"m-1", "` + a.list + `":[` + strings.Join(messages, ",") + `]}`
}

func (a api) frames(text, id, args string) (frames []string) {
	for _, data := range a.events(text, id, args) {
		frame := "data: " + data + a.lineEnd + a.lineEnd
		if name := gjson.Get(data, "type").Str; name != "" {
			frame = "event: " + name + a.lineEnd + frame
		}
		frames = append(frames, frame)
	}
	return frames
}

func (a api) stream(text, id, args string) string { return strings.Join(a.frames(text, id, args), "") }

// fill puts each text into the format as a JSON string.
func fill(format string, texts ...string) string {
	for _, text := range texts {
		format = strings.Replace(format, "%s", event.Quote(text), 1)
	}
	return format
}

// fragments fills the format with each few characters of the text.
func fragments(format, text string) (events []string) {
	for piece := range slices.Chunk([]rune(text), 11) {
		events = append(events, fill(format, string(piece)))
	}
	return events
}

func ifCall[T any](args string, value T) (zero T) {
	if args == "" {
		return zero
	}
	return value
}

func withRole(role string) func(string) string {
	return func(text string) string { return fill(`{"role":%s,"content":%s}`, role, text) }
}

var chat = api{
	name: "chat", path: "/v1/chat/completions", streamPath: "/v1/chat/completions", list: "messages", lineEnd: "\n", errorMarker: `data: {"error":`,
	user: withRole("user"), said: withRole("assistant"),
	call: func(id, args string) string {
		return fill(`{"role":"assistant","content":null,"tool_calls":[{"id":%s,"type":"function","function":{"name":"Bash","arguments":%s}}]}`, id, args)
	},
	result: func(id, text string) string { return fill(`{"role":"tool","tool_call_id":%s,"content":%s}`, id, text) },
	whole: func(text, id, args string) string {
		calls := ifCall(args, fill(`,"tool_calls":[{"id":%s,"type":"function","function":{"name":"Bash","arguments":%s}}]`, id, args))
		return fill(`{"id":"r1","model":"m-1-dated","choices":[{"index":0,"finish_reason":"stop","message":{"role":"assistant","content":%s`, text) + calls +
			`}}],"usage":{"prompt_tokens":110,"completion_tokens":20,"prompt_tokens_details":{"cached_tokens":10}}}`
	},
	events: func(text, id, args string) []string {
		const start = `{"id":"r1","object":"chat.completion.chunk","model":"m-1-dated","choices":[{"index":0,"delta":`
		return slices.Concat(
			[]string{start + `{"role":"assistant"}}]}`},
			fragments(start+`{"content":%s}}]}`, text),
			ifCall(args, []string{fill(start+`{"tool_calls":[{"index":0,"id":%s,"type":"function","function":{"name":"Bash","arguments":""}}]}}]}`, id)}),
			fragments(start+`{"tool_calls":[{"index":0,"function":{"arguments":%s}}]}}]}`, args),
			[]string{start + `{},"finish_reason":"stop"}]}`, `{"id":"r1","choices":[],"usage":{"prompt_tokens":110,"completion_tokens":20,"prompt_tokens_details":{"cached_tokens":10}}}`, "[DONE]"})
	},
}

func responsesText(text string) string {
	return fill(`{"type":"message","id":"msg_1","role":"assistant","content":[{"type":"output_text","text":%s}]}`, text)
}

func responsesCall(id, args string) string {
	return fill(`{"type":"function_call","id":"fc_1","call_id":%s,"name":"Bash","arguments":%s}`, id, args)
}

func responsesWhole(text, id, args string) string {
	return `{"id":"resp_` + id + `","object":"response","model":"m-1-dated","output":[` + responsesText(text) + ifCall(args, ","+responsesCall(id, args)) +
		`],"usage":{"input_tokens":110,"output_tokens":20,"input_tokens_details":{"cached_tokens":10}}}`
}

var responses = api{
	name: "responses", path: "/v1/responses", streamPath: "/v1/responses", list: "input", lineEnd: "\n", errorMarker: "event: response.failed",
	user: withRole("user"), said: responsesText, call: responsesCall, whole: responsesWhole,
	result: func(id, text string) string {
		return fill(`{"type":"function_call_output","call_id":%s,"output":%s}`, id, text)
	},
	events: func(text, id, args string) []string {
		return slices.Concat(
			[]string{
				`{"type":"response.created","response":{"id":"resp_` + id + `","output":[]}}`,
				`{"type":"response.output_item.added","output_index":0,"item":{"type":"message","id":"msg_1","role":"assistant","content":[]}}`,
				`{"type":"response.content_part.added","output_index":0,"content_index":0,"part":{"type":"output_text","text":""}}`,
			},
			fragments(`{"type":"response.output_text.delta","output_index":0,"content_index":0,"delta":%s}`, text),
			[]string{`{"type":"response.output_item.done","output_index":0,"item":` + responsesText(text) + `}`},
			ifCall(args, slices.Concat(
				[]string{`{"type":"response.output_item.added","output_index":1,"item":` + responsesCall(id, "") + `}`},
				fragments(`{"type":"response.function_call_arguments.delta","output_index":1,"delta":%s}`, args),
				[]string{`{"type":"response.output_item.done","output_index":1,"item":` + responsesCall(id, args) + `}`})),
			[]string{`{"type":"response.completed","response":` + responsesWhole(text, id, args) + `}`})
	},
}

var messages = api{
	name: "messages", path: "/v1/messages?beta=true", streamPath: "/v1/messages", list: "messages", lineEnd: "\n", errorMarker: "event: error",
	user: withRole("user"), said: withRole("assistant"),
	call: func(id, args string) string {
		return fill(`{"role":"assistant","content":[{"type":"thinking","thinking":"Hm.","signature":"c2ln"},{"type":"tool_use","id":%s,"name":"Bash","input":`, id) + args + `}]}`
	},
	result: func(id, text string) string {
		return fill(`{"role":"user","content":[{"type":"tool_result","tool_use_id":%s,"content":[{"type":"text","text":%s}]}]}`, id, text)
	},
	whole: func(text, id, args string) string {
		return fill(`{"id":"r1","type":"message","role":"assistant","model":"m-1-dated","content":[{"type":"text","text":%s}`, text) +
			ifCall(args, fill(`,{"type":"tool_use","id":%s,"name":"Bash","input":`, id)+args+`}`) +
			`],"usage":{"input_tokens":100,"cache_read_input_tokens":10,"output_tokens":20}}`
	},
	events: func(text, id, args string) []string {
		return slices.Concat(
			[]string{
				`{"type":"message_start","message":{"id":"r1","role":"assistant","model":"m-1-dated","content":[],"usage":{"input_tokens":100,"cache_read_input_tokens":10,"output_tokens":1}}}`,
				`{"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}`, `{"type":"ping"}`,
			},
			fragments(`{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":%s}}`, text),
			[]string{`{"type":"content_block_stop","index":0}`},
			ifCall(args, slices.Concat(
				[]string{fill(`{"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":%s,"name":"Bash","input":{}}}`, id)},
				fragments(`{"type":"content_block_delta","index":1,"delta":{"type":"input_json_delta","partial_json":%s}}`, args),
				[]string{`{"type":"content_block_stop","index":1}`})),
			[]string{`{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":20}}`, `{"type":"message_stop"}`})
	},
}

const geminiEnd = `]},"finishReason":"STOP"}],"modelVersion":"m-1-dated","usageMetadata":{"promptTokenCount":110,"cachedContentTokenCount":10,"candidatesTokenCount":15,"thoughtsTokenCount":5}}`

// gemini gives its calls no ids.
var gemini = api{
	name: "gemini", path: "/v1beta/models/m-1:generateContent", streamPath: "/v1beta/models/m-1:streamGenerateContent?alt=sse",
	list: "contents", lineEnd: "\r\n", errorMarker: `data: {"error":`,
	user: func(text string) string { return fill(`{"role":"user","parts":[{"text":%s}]}`, text) },
	said: func(text string) string { return fill(`{"role":"model","parts":[{"text":%s}]}`, text) },
	call: func(_, args string) string {
		return `{"role":"model","parts":[{"functionCall":{"name":"Bash","args":` + args + `},"thoughtSignature":"c2ln"}]}`
	},
	result: func(_, text string) string {
		return fill(`{"role":"user","parts":[{"functionResponse":{"name":"Bash","response":{"output":%s}}}]}`, text)
	},
	whole: func(text, _, args string) string {
		return fill(`{"candidates":[{"content":{"role":"model","parts":[{"text":%s}`, text) + ifCall(args, `,{"functionCall":{"name":"Bash","args":`+args+`}}`) + geminiEnd
	},
	events: func(text, _, args string) []string {
		const start = `{"candidates":[{"content":{"role":"model","parts":[`
		return append(fragments(start+`{"text":%s}]}}]}`, text), start+ifCall(args, `{"functionCall":{"name":"Bash","args":`+args+`}}`)+geminiEnd)
	},
}

var apis = []api{chat, responses, messages, gemini}

// A way is an API, streamed or not.
type way struct {
	api
	reply    func(text, id, args string) string
	isStream bool
}

func inEachWay(t *testing.T, test func(t *testing.T, w way)) {
	for _, a := range apis {
		streamed := a
		streamed.path = a.streamPath
		t.Run(a.name, func(t *testing.T) { test(t, way{api: a, reply: a.whole}) })
		t.Run(a.name+" streamed", func(t *testing.T) { test(t, way{api: streamed, reply: a.stream, isStream: true}) })
	}
}
