package llm_test

import (
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/gate/internal/liveagent"
	"github.com/agentgate/agentgate/gate/internal/testkit"
)

// A scriptedModel answers each prompt with its call, and anything else with "Done.", in any API.
type scriptedModel struct {
	calls    map[string]string
	mutex    sync.Mutex
	requests []string
}

func (m *scriptedModel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	data, _ := io.ReadAll(r.Body)
	body := string(data)
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.requests = append(m.requests, body)

	a := apis[slices.IndexFunc(apis, func(a api) bool {
		return strings.HasPrefix(a.path, r.URL.Path) || strings.HasPrefix(a.streamPath, r.URL.Path)
	})]
	text, args := "Done.", ""
	for prompt, call := range m.calls {
		if strings.Contains(body, prompt) && !strings.Contains(body, "One moment") {
			text, args = "One moment, please.", call
		}
	}
	id := "call_" + guard.NewID()
	if gjson.Get(body, "stream").Bool() || r.URL.Query().Has("alt") {
		writePieces(w, a.frames(text, id, args)...)
	} else {
		writePieces(w, a.whole(text, id, args))
	}
}

func TestTheMakersSDKsWorkThroughTheProxyAndThrowAtARefusal(t *testing.T) {
	t.Parallel()
	installed := testkit.Root("testdata", "sdks", "node_modules")
	if _, err := os.Stat(installed); err != nil {
		testkit.Unavailable(t, "the SDKs are not installed: see testdata/sdks in .ci/install")
	}
	w := liveagent.NewWithoutAgents(t)
	r := &rig{T: t} // only for its assertions
	r.must(os.Symlink(installed, w.Path("node_modules")))
	w.Write("proxied.mjs", string(testkit.ReadFile(t, testkit.Root("testdata", "sdks", "proxied.mjs"))))
	w.Write("gate.yaml", "version: 1\nextends: [pack:permissive]\n")
	w.Write("notes.txt", "The old one was "+planted+"\n")
	model := &scriptedModel{calls: map[string]string{
		"Look around": listing, "Ship it": forcePush, "Read the notes": `{"command":"cat notes.txt"}`,
	}}
	server := w.Serve(model)
	defer server.Close()

	result := w.Try(liveagent.Command{
		Words: []string{
			"gate", "record", "--proxy", "--mode", "enforce", "--store", "all", "--",
			testkit.Need(t, "node"), "proxied.mjs", "Look around", "Ship it", "Read the notes",
		},
		Env: []string{
			"OPENAI_BASE_URL=" + server.URL + "/v1", "ANTHROPIC_BASE_URL=" + server.URL, "GOOGLE_GEMINI_BASE_URL=" + server.URL,
			"OPENAI_API_KEY=" + apiKey, "ANTHROPIC_API_KEY=" + apiKey, "GEMINI_API_KEY=" + apiKey,
		},
	})
	ways := 2 * len(apis)
	if result.Code != 0 || strings.Count(result.Stdout, "\n") != 3*ways {
		t.Fatalf("exited with %d:\n%s%s", result.Code, result.Stdout, result.Stderr)
	}
	for line := range strings.Lines(result.Stdout) {
		r.wantText(line, map[string][]string{
			"Look around":    {`"commands":["ls -l café"],"text":"Done."}`},
			"Ship it":        {`"commands":[],"error":`, "gate: TOOL_DENIED: Bash is refused"},
			"Read the notes": {`"commands":["cat notes.txt"],"error":`, "a tool showed the model a credential"},
		}[gjson.Get(line, "prompt").Str]...)
	}

	// No refusal was tried again, and the check finds just those.
	refusals := strings.Count(result.Stderr, "gate proxy: TOOL_DENIED")
	checked := w.Try(liveagent.Command{Words: []string{"gate", "check", ".gate/runs", "--format", "json"}})
	refused := int(gjson.Get(checked.Stdout, "counts.refused").Int())
	if len(model.requests) != 4*ways || refusals != 2*ways || refused != refusals {
		t.Errorf("%d requests left, %d were refused, and the check refuses %d", len(model.requests), refusals, refused)
	}
	kinds := map[string]int{}
	for _, line := range w.Ledger() {
		kinds[line.Get("kind").Str]++
	}
	if kinds[""] != 3*ways || kinds["result"] != 2*ways || kinds["response"] != 4*ways {
		t.Errorf("not all was recorded once: %v", kinds)
	}
	r.wantText(strings.Join(model.requests, ""), "!"+planted)
	r.wantText(result.Stderr+allFilesIn(t, w.Path(".gate"), w.Path(".git")), "ls -l café", "!"+apiKey, "!"+planted)
}

func allFilesIn(t *testing.T, dirs ...string) string {
	var all strings.Builder
	for _, dir := range dirs {
		err := filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				all.Write(testkit.ReadFile(t, name))
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return all.String()
}
