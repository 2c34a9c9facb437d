package compact

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/llm/internal/dialog"
	"github.com/agentgate/agentgate/gate/llm/internal/wire"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// A modelServer is a scripted summariser.
type modelServer struct {
	*httptest.Server
	mu      sync.Mutex
	isUp    bool
	summary string
	asked   []string
}

func newModelServer(t *testing.T) *modelServer {
	s := &modelServer{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.asked = append(s.asked, string(body))
		if !s.isUp || r.URL.Path != "/api/chat" {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_, _ = fmt.Fprintf(w, `{"message":{"content":%s}}`, event.Quote(s.summary))
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *modelServer) reply(isUp bool, summary string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.isUp = isUp
	s.summary = summary
}

func (s *modelServer) requests() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.asked)
}

func read(t *testing.T, api wire.Format, body []byte) *dialog.Dialog {
	t.Helper()
	request, err := wire.ParseRequest(wire.Endpoint{Format: api}, body)
	if err != nil {
		t.Fatalf("%v: %s", err, body)
	}
	return dialog.Of(request, body, redact.Known{})
}

func run(t *testing.T, options Options, api wire.Format, body []byte) Outcome {
	t.Helper()
	options.Warn = func(error) {}
	c, err := New(options)
	if err != nil {
		t.Fatal(err)
	}
	return c.Compact(t.Context(), read(t, api, body))
}

func lines(name string) string {
	var text strings.Builder
	for i := range 200 {
		fmt.Fprintf(&text, "%s line %d\n", name, i)
	}
	return text.String()
}

// longTask has one prompt, and then reads a new file at each step.
func longTask(api wire.Format, steps int) *history {
	h := &history{api: api, thinking: "adaptive"}
	h.prompt("fix it")
	for i := range steps {
		h.answer("", toolUse{path: fmt.Sprint(i), output: lines(fmt.Sprint("file", i))})
	}
	return h
}

func TestOldOutputKeepsItsEndsAndRecentOutputStaysWhole(t *testing.T) {
	outcome := run(t, Options{Budget: 1000, Dir: t.TempDir()}, wire.Chat, longTask(wire.Chat, 12).body())
	outputs := gjson.GetBytes(outcome.Body, `messages.#(role=="tool")#.content`).Array()
	want := "file6 line 0\nfile6 line 1\nfile6 line 2\nfile6 line 3\nfile6 line 4\n[gate: 2750 bytes left out]\n" +
		"file6 line 195\nfile6 line 196\nfile6 line 197\nfile6 line 198\nfile6 line 199\n"
	if outputs[6].Str != want || outputs[7].Str != lines("file7") {
		t.Errorf("got %q and %q", outputs[6].Str, outputs[7].Str)
	}
}

func TestOnlyTheSameCallWithTheSameOutputIsARepeat(t *testing.T) {
	h := longTask(wire.Chat, 12)
	h.answer("", toolUse{path: "a", output: lines("a")}, toolUse{path: "b", output: lines("b")}, toolUse{path: "c", output: lines("c")})
	h.answer("", toolUse{path: "a", output: lines("a")}, toolUse{path: "b", output: lines("edited")}, toolUse{path: "d", output: lines("c")})
	outcome := run(t, Options{Budget: 1000, Dir: t.TempDir()}, wire.Chat, h.body())
	outputs := gjson.GetBytes(outcome.Body, `messages.#(role=="tool")#.content`).Array()[12:]
	for i, want := range []string{repeatNote, lines("b"), lines("c"), lines("a")} {
		if outputs[i].Str != want {
			t.Errorf("output %d is %q", i, outputs[i].Str)
		}
	}
}

func TestRequestsThatStayAsTheyAre(t *testing.T) {
	with := func(api wire.Format, change func(*history)) *history {
		h := longTask(api, 20)
		change(h)
		return h
	}
	use := toolUse{path: "x", output: "y"}
	for name, h := range map[string]*history{
		"under the budget":           longTask(wire.Chat, 1),
		"too little to gain":         longTask(wire.Chat, 6),
		"the last call has thinking": with(wire.Messages, func(h *history) { h.answer("signed", use) }),
		"the turn began with a fixed budget": with(wire.Messages, func(h *history) {
			h.thinking = "enabled"
			h.answer("signed", use)
			h.answer("", use)
		}),
		"the model goes on with its message": with(wire.Messages, func(h *history) { h.answer("signed") }),
		"a gateway's thinking": with(wire.Chat, func(h *history) {
			h.add(`{"role":"assistant","thinking_blocks":[{"signature":"s"}]}`)
			h.prompt("more")
		}),
	} {
		outcome := run(t, Options{Budget: 1000, Dir: t.TempDir()}, h.api, h.body())
		if string(outcome.Body) != string(h.body()) || outcome.Phase != "none" || outcome.TokensAfter != outcome.TokensBefore {
			t.Errorf("%s: the phase is %s", name, outcome.Phase)
		}
	}
}

func TestAMovedCacheMarkFindsTheSameCheckpoint(t *testing.T) {
	options := Options{Budget: 1000, Dir: t.TempDir()}
	h := longTask(wire.Messages, 12)
	h.add(`{"role":"user","content":[{"type":"text","text":"more","cache_control":{"type":"ephemeral"}}]}`)
	first := run(t, options, h.api, h.body())
	h.messages = h.messages[:len(h.messages)-1]
	h.prompt("more")
	h.answer("signed", toolUse{path: "x", output: "y"})
	second := run(t, options, h.api, h.body())
	if !first.IsCheckpoint || second.IsCheckpoint || second.Phase != "truncation" {
		t.Errorf("checkpoints: %v, then %v in the phase %s", first.IsCheckpoint, second.IsCheckpoint, second.Phase)
	}
}

func TestASummaryKeepsTheSystemsMessagesWhereTheyAreAllowed(t *testing.T) {
	server := newModelServer(t)
	server.reply(true, "files were read")
	h := longTask(wire.Messages, 30)
	h.messages = slices.Insert(h.messages, 5, `{"role":"system","content":"be brief"}`)
	outcome := run(t, Options{Budget: 1000, Dir: t.TempDir(), Summariser: NewSummariser(server.URL, "m")}, h.api, h.body())
	roles := gjson.GetBytes(outcome.Body, "messages.#.role").Raw
	if !strings.HasPrefix(roles, `["user","user","system","assistant"`) {
		t.Errorf("the roles are %s", roles)
	}
}

func TestASummaryKeepsWhatTheUserSaidWhileAToolRan(t *testing.T) {
	server := newModelServer(t)
	server.reply(true, "files were read")
	h := longTask(wire.Messages, 30)
	h.messages[2] = strings.TrimSuffix(h.messages[2], "]}") + `,{"type":"text","text":"never push"}]}`
	outcome := run(t, Options{Budget: 1000, Dir: t.TempDir(), Summariser: NewSummariser(server.URL, "m")}, h.api, h.body())
	if second := listIn(outcome.Body)[1].Raw; second != dialog.Prompt(h.api, "never push") {
		t.Errorf("the second message is %s", second)
	}
}

func TestAFailedSummaryLeavesShortenedHistoryAndIsNotAskedForAgainAtOnce(t *testing.T) {
	for name, summary := range map[string]string{"empty": " ", "too long": strings.Repeat("word ", 2000)} {
		server := newModelServer(t)
		server.reply(true, summary)
		summariser := NewSummariser(server.URL, "m")
		for range 2 {
			outcome := run(t, Options{Budget: 1000, Dir: t.TempDir(), Summariser: summariser}, wire.Chat, longTask(wire.Chat, 30).body())
			if outcome.Phase != "truncation" || outcome.Failure == nil || len(listIn(outcome.Body)) != 61 {
				t.Errorf("%s: the phase is %s, and the failure %v", name, outcome.Phase, outcome.Failure)
			}
		}
		if asked := len(server.requests()); asked != 1 {
			t.Errorf("%s: asked %d times", name, asked)
		}
	}
}

func TestNoPartOfASecretReachesTheSummariser(t *testing.T) {
	secret := "ghp_" + "Zq8rT3vB6nM1xK9wL4pD7sF2hJ5gC0aYuE3i"
	server := newModelServer(t)
	server.reply(true, "done")
	h := longTask(wire.Gemini, 1)
	h.prompt("use " + secret)
	h.answer("", toolUse{path: secret, output: strings.Repeat(" ", keptBytes-15) + secret + "\n" + lines("x")})
	h.messages = append(h.messages, longTask(wire.Gemini, 30).messages...)
	run(t, Options{Budget: 1000, Dir: t.TempDir(), Summariser: NewSummariser(server.URL, "m")}, h.api, h.body())
	if asked := server.requests(); len(asked) != 1 || strings.Contains(asked[0], secret[:10]) {
		t.Errorf("the summariser was sent %q", asked)
	}
}

func TestNothingChangesThatCannotBeStored(t *testing.T) {
	dir := t.TempDir()
	c, err := New(Options{Budget: 1000, Dir: dir, Warn: func(error) {}})
	if err != nil {
		t.Fatal(err)
	}
	if err := os.Remove(dir); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(dir, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	body := longTask(wire.Chat, 12).body()
	if outcome := c.Compact(t.Context(), read(t, wire.Chat, body)); outcome.Phase != "none" || outcome.Failure == nil {
		t.Errorf("the phase is %s, and the failure %v", outcome.Phase, outcome.Failure)
	}
}
