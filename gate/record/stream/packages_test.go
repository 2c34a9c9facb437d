package stream_test

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/liveagent"
	"github.com/agentgate/agentgate/gate/internal/testkit"
	"github.com/agentgate/agentgate/gate/setup/sdks"
)

// installed is the path of something that .ci/install installs.
func installed(t testing.TB, path string) string {
	t.Helper()
	if _, err := os.Stat(testkit.Root(path)); err != nil {
		testkit.Unavailable(t, path+" is missing: run .ci/install")
	}
	return testkit.Root(path)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newWorld has a copy of a package's source in the home folder, and of its tests in the repository.
func newWorld(t testing.TB, language, tests string, sources ...string) (w *liveagent.World, source string) {
	tools := installed(t, "testdata/recorders/environments/tools/bin")
	w = liveagent.NewWithoutAgents(t)
	w.Env = append(w.Env, "PATH="+w.Bin+":"+tools+":/usr/bin:/bin")
	source = filepath.Join(w.Home, "source")
	must(t, os.CopyFS(filepath.Join(source, "src"), os.DirFS(testkit.Root("clients", language, "src"))))
	for _, name := range append(sources, "LICENSE", "README.md") {
		w.Write(filepath.Join(source, name), string(testkit.ReadFile(t, testkit.Root("clients", language, name))))
	}
	must(t, os.CopyFS(w.Repo, os.DirFS(testkit.Root("clients", language, tests))))
	w.Write("gate.yaml", string(testkit.ReadFile(t, testkit.Root("testdata", "recorders", "gate.yaml"))))
	return w, source
}

// withJavaScript has the package installed from its archive. The SDKs lie a folder higher.
func withJavaScript(t testing.TB) *liveagent.World {
	compiler := installed(t, "clients/js/node_modules")
	libraries := installed(t, "testdata/recorders/node_modules")
	w, source := newWorld(t, "js", "test", "package.json", "tsconfig.json")
	must(t, os.Symlink(compiler, filepath.Join(source, "node_modules")))
	must(t, os.Symlink(libraries, w.Path("../node_modules")))
	archive := strings.TrimSpace(w.Run("npm", "pack", "--silent", source))
	w.Write("package.json", "{}")
	w.Run("npm", "install", "--offline", "--no-save", "--no-audit", "./"+archive)
	return w
}

// withPython has the package installed from its wheel, in a folder that each environment is given.
func withPython(t testing.TB) *liveagent.World {
	w, source := newWorld(t, "python", "tests", "pyproject.toml")
	wheels := filepath.Join(w.Home, "wheels")
	site := filepath.Join(w.Home, "site")
	w.Run("python", "-m", "pip", "wheel", "--no-index", "--no-build-isolation", "--wheel-dir", wheels, source)
	w.Run("python", "-m", "pip", "install", "--no-index", "--find-links", wheels, "--target", site, sdks.Package)
	w.Env = append(w.Env, "PYTHONPATH="+site+":"+w.Repo)
	return w
}

func serveModel(t *testing.T, w *liveagent.World) {
	server := w.Serve(http.HandlerFunc(scriptedModel))
	t.Cleanup(server.Close)
	w.Env = append(w.Env, "OPENAI_BASE_URL="+server.URL, "OPENAI_API_KEY=none", "OPENAI_AGENTS_DISABLE_TRACING=1")
}

func succeed(t *testing.T, w *liveagent.World, c liveagent.Command) string {
	t.Helper()
	result := w.Try(c)
	if result.Code != 0 {
		t.Errorf("%q exited with %d:\n%s%s", c.Words, result.Code, result.Stdout, result.Stderr)
	}
	return result.Stdout
}

// runSnippet runs what "gate init" prints for a manifest, in the folder that has that SDK's tools.
func runSnippet(t *testing.T, w *liveagent.World, interpreter, file, manifest, dependency string) {
	folder := strings.TrimSuffix(file, filepath.Ext(file))
	w.Write(manifest, dependency)
	_, snippet, _ := strings.Cut(w.Run("gate", "init", "--no-workflow"), "wrap them:\n\n")
	snippet, _, _ = strings.Cut(snippet, "\nAfter a run")
	isPrinted := func(sdk sdks.SDK) bool { return sdk.File == file && sdk.Snippet() == snippet }
	if !slices.ContainsFunc(sdks.All(), isPrinted) {
		t.Fatalf("init printed this for %s:\n%s", file, snippet)
	}

	program := "agent" + filepath.Ext(file)
	w.Write(filepath.Join(folder, program), snippet)
	must(t, os.RemoveAll(w.Path(".gate/runs")))
	said := succeed(t, w, liveagent.Command{Dir: folder, Words: []string{interpreter, program}})
	checked := succeed(t, w, liveagent.Command{Words: []string{"gate", "check", "--require-chain", "--format", "json"}})
	var lines []string
	for _, line := range w.Ledger() {
		name, _, _ := strings.Cut(line.Get("session").Str, " #")
		lines = append(lines, name+": "+line.Get("kind").Str+line.Get("tool").Str)
	}
	want := []string{
		"refunds an order: prompt", "refunds an order: lookup_order", "refunds an order: result",
		"refunds an order: refund", "refunds an order: result",
	}
	if !strings.Contains(said, "refunded 40") || gjson.Get(checked, "counts.total").Int() != 2 || !slices.Equal(lines, want) {
		t.Errorf("%s said %q, and recorded %q", file, said, lines)
	}
}

func TestJavaScriptPackage(t *testing.T) {
	t.Parallel()
	w := withJavaScript(t)
	serveModel(t, w)
	succeed(t, w, liveagent.Command{Words: []string{"node", "recorder.test.mjs"}})
	for sdk, dependency := range map[string]string{"ai-sdk": "ai", "openai-agents": "@openai/agents", "langgraph": "langchain"} {
		runSnippet(t, w, "node", sdk+".mjs", "package.json", `{"dependencies": {"`+dependency+`": "*"}}`)
		succeed(t, w, liveagent.Command{Words: []string{"node", sdk + "/sdk.test.mjs"}})
	}
	tsc := installed(t, "clients/js/node_modules/.bin/tsc")
	succeed(t, w, liveagent.Command{Words: []string{tsc, "--noEmit", "--strict", "--skipLibCheck", "--module", "nodenext", "types.mts"}})
}

func TestPythonPackage(t *testing.T) {
	t.Parallel()
	w := withPython(t)
	serveModel(t, w)
	succeed(t, w, liveagent.Command{Words: []string{"python", "-m", "pytest", "-q", "test_recorder.py"}})
	for _, sdk := range []string{"openai-agents", "langgraph"} {
		python := installed(t, "testdata/sdks/python/"+sdk+"/bin/python")
		runSnippet(t, w, python, sdk+".py", "requirements.txt", sdk)
		succeed(t, w, liveagent.Command{Words: []string{python, "-m", "unittest", "discover", sdk}})
	}
}

// BenchmarkPackages times calls of a tool that does nothing, ten to a session with a prompt. The
// CPU time of the client and of gate includes starting them, so give -benchtime 20000x.
func BenchmarkPackages(b *testing.B) {
	for _, client := range []struct {
		words []string
		world func(testing.TB) *liveagent.World
	}{
		{words: []string{"node", "bench.mjs"}, world: withJavaScript},
		{words: []string{"python", "bench.py"}, world: withPython},
	} {
		w := client.world(b)
		for _, mode := range []string{"observe", "enforce"} {
			b.Run(client.words[0]+"/"+mode, func(b *testing.B) {
				must(b, os.RemoveAll(w.Path(".gate")))
				report(b, w.Run(append(client.words, mode, strconv.Itoa(b.N))...))
			})
		}
	}
}

func report(b *testing.B, printed string) {
	var times []float64
	total := 0.0
	for time := range gjson.Get(printed, "times").Values() {
		times = append(times, time.Num)
		total += time.Num
	}
	slices.Sort(times)
	count := float64(len(times))
	b.ReportMetric(total/count*1e6, "ns/op")
	b.ReportMetric(times[len(times)/2], "median-ms")
	b.ReportMetric(times[len(times)*99/100], "p99-ms")
	b.ReportMetric(gjson.Get(printed, "cpu").Num/count, "client-cpu-ms")
	b.ReportMetric(gjson.Get(printed, "gateCpu").Num/count, "gate-cpu-ms")
}
