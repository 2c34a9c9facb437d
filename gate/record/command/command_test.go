//go:build unix

package command_test

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"
	statuspb "google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/klauspost/compress/zstd"

	"github.com/agentgate/agentgate/gate/internal/testkit"
	"github.com/agentgate/agentgate/policy/event"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A project is a scratch repository with rules.
type project struct {
	*testing.T
	dir string
	env []string
}

const rules = `version: 1
tools:
  crm.lookup: {reversibility: two_way, risk: low}
  payments.send:
    reversibility: two_way
    risk: low
    deny: [{when: {field: amount, op: ">", value: 1000}}]
`

func newProject(t *testing.T, env ...string) *project {
	testkit.Need(t, "git")
	p := &project{T: t, dir: t.TempDir(), env: append(env, "HOME="+t.TempDir(), "PATH="+filepath.Dir(testkit.Binary(t))+":"+os.Getenv("PATH"))}
	must(t, os.WriteFile(filepath.Join(p.dir, "gate.yaml"), []byte(rules), 0o600))
	p.run(0, `git init -q && git config user.name t && git config user.email t@example.com`)
	return p
}

func (p *project) command(script string) *exec.Cmd {
	cmd := exec.Command("sh", "-c", script)
	cmd.Dir, cmd.Env = p.dir, p.env
	return cmd
}

func (p *project) run(code int, script string) string {
	p.Helper()
	cmd, stderr := p.command(script), new(strings.Builder)
	cmd.Stderr = stderr
	out, _ := cmd.Output()
	if got := cmd.ProcessState.ExitCode(); got != code {
		p.Fatalf("%s: exit code %d, want %d\n%s%s", script, got, code, out, stderr)
	}
	return string(out)
}

// lines queries the ledger.
func (p *project) lines(query string) gjson.Result {
	return gjson.Get(p.run(0, "cat .gate/runs/*"), ".."+query)
}

func (p *project) nowhere(text string) {
	p.Helper()
	must(p.T, filepath.WalkDir(filepath.Join(p.dir, ".gate"), func(name string, _ fs.DirEntry, err error) error {
		if data, _ := os.ReadFile(name); bytes.Contains(data, []byte(text)) {
			p.Errorf("%s holds %s", name, text)
		}
		return err
	}))
}

func TestTheRealSDK(t *testing.T) {
	agent := filepath.Join(testkit.Node(t), "otel-agent.mjs")
	for name, env := range map[string][]string{
		"protobuf": {"OTEL_EXPORTER_OTLP_PROTOCOL=grpc", "OTEL_TRACES_SAMPLER=always_off", "OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT=5"},
		"json":     {"OTEL_EXPORTER_OTLP_PROTOCOL=http/json", "OTEL_EXPORTER_OTLP_COMPRESSION=gzip"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, append(env, "AGENT="+agent)...)
			if out := p.run(0, `gate record -- node "$AGENT" 120`); out != "agent done\n" {
				t.Errorf("the output is %q", out)
			}
			if counts := gjson.Get(p.run(0, "gate check --require-chain --max-unmapped 0 --max-pending 0 --format json"), "counts"); counts.Get("[total,pass]").Raw != "[3,3]" {
				t.Errorf("the three calls, and nothing else, should pass: %s", counts)
			}
			if got := p.lines(`#(tool%"*.*")#.outcome`).Raw; got != `["ran","ran","failed"]` {
				t.Error(got)
			}
			p.nowhere("9081726354")
			p.run(0, `gate record -- node "$AGENT" 5000`)
			if out := p.run(4, "gate check"); !strings.Contains(out, "payments.send") {
				t.Error(out)
			}
		})
	}
}

func TestStreamsAndExitCodesPassThrough(t *testing.T) {
	p := newProject(t)
	if out := p.run(7, `echo in | gate record --quiet sh -c 'cat; echo err >&2; exit 7' 2>&1`); out != "in\nerr\n" {
		t.Errorf("%q", out)
	}
	p.run(137, `gate record -- sh -c 'kill -9 $$'`)
	p.run(127, `gate record -- no-such-program`)
	p.run(126, `gate record -- ./gate.yaml`)
	p.run(2, `gate record`)
	if got := p.lines(`#(outcome=="failed")#.params.exit_status`).Raw; got != `[7,137,127,126]` {
		t.Error(got)
	}
	if got := p.lines(`#(kind=="command").params.command`).Str; got != `sh -c 'cat; echo err >&2; exit 7'` {
		t.Error(got)
	}
	p.run(1, `touch blocked; gate record --ledger blocked/runs -- touch ran`)
	p.run(1, `test -e ran`)
}

// start runs a shell under gate record until its input is closed, and returns
// the first line that it prints.
func (p *project) start(script string) (cmd *exec.Cmd, input io.Closer, line string) {
	cmd = p.command(`exec gate record -- sh -c '` + script + `; read x; exit 0'`)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // away from any terminal
	in, err := cmd.StdinPipe()
	must(p.T, err)
	out, err := cmd.StdoutPipe()
	must(p.T, err)
	must(p.T, cmd.Start())
	line, err = bufio.NewReader(out).ReadString('\n')
	must(p.T, err)
	return cmd, in, strings.TrimSpace(line)
}

func TestSignalsPassThrough(t *testing.T) {
	for _, s := range []syscall.Signal{syscall.SIGTERM, syscall.SIGUSR1} {
		p := newProject(t)
		cmd, _, _ := p.start(`trap "exit 42" TERM USR1; echo ready; while :; do sleep 0.05; done`)
		must(t, cmd.Process.Signal(s))
		_ = cmd.Wait()
		if cmd.ProcessState.ExitCode() != 42 || !p.lines(`#(name=="session_end")`).Exists() {
			t.Errorf("%v: %v", s, cmd.ProcessState)
		}
	}
}

func TestChangedFiles(t *testing.T) {
	p := newProject(t)
	p.run(0, `for f in clean dirty still-dirty committed gone restored touched; do echo 1 > $f; done; echo '*.log' > .gitignore; ln -s clean link
		git add -A; git commit -qm first; for f in dirty still-dirty restored untracked later 'odd "name"'; do echo 2 > "$f"; done; mkdir sub`)
	p.run(0, `cd sub; gate record -- sh -c 'cd ..; echo 3 > dirty; echo 3 > committed; git add committed later link; git commit -qm x
		rm gone untracked; git checkout -q restored; touch touched; echo 3 > sub/new; echo 3 > odd*; echo 3 >> "odd \"name\""; rm -f "odd*"; echo x > a.log; ln -sf dirty link'`)
	got := map[string]string{}
	for _, change := range p.lines(`#(kind=="` + string(event.FileChange) + `")#.params`).Array() {
		got[change.Get("path").Str] = change.Get("change").Str
	}
	want := map[string]string{
		"dirty": "modified", "committed": "modified", "restored": "modified", "link": "modified", `odd "name"`: "modified",
		"gone": "deleted", "untracked": "deleted", "sub/new": "added",
	}
	if !maps.Equal(got, want) {
		t.Error(got)
	}
}

func TestTheReceiptCountsAChangeOnce(t *testing.T) {
	p := newProject(t)
	p.run(0, `gate record -- sh -c 'echo draft > notes.txt'`)
	if got := gjson.Get(p.run(0, "gate show latest --format json"), "files_changed.items.#.[text,note,count]").Raw; got != `[["notes.txt","added",1]]` {
		t.Error(got)
	}
}

const span = `{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"0af7651916cd43dd8448eb211c80319c","spanId":"b7ad6b7169203331",
"name":"execute_tool","startTimeUnixNano":"1790000000000000000","attributes":[
{"key":"gen_ai.operation.name","value":{"stringValue":"execute_tool"}},{"key":"gen_ai.tool.name","value":{"stringValue":"payments.send"}},
{"key":"db.password","value":{"stringValue":"correct-horse"}},
{"key":"gen_ai.tool.call.arguments","value":{"stringValue":"{\"amount\":5000,\"api_key\":\"correct-horse\"}"}}]}]}]}]}`

func post(t *testing.T, url, body string, want int) (answer string) {
	t.Helper()
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, body)
	must(t, w.Close())
	return postPacked(t, url, "gzip", &packed, want)
}

func postPacked(t *testing.T, url, encoding string, body io.Reader, want int) (answer string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, body)
	must(t, err)
	request.Header = http.Header{"Content-Type": {"application/json; charset=utf-8"}, "Content-Encoding": {encoding}}
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	text, err := io.ReadAll(response.Body)
	must(t, cmp.Or(err, response.Body.Close()))
	if response.StatusCode != want {
		t.Fatalf("%s: %s", url, response.Status)
	}
	return string(text)
}

func TestAnExportMayBePackedWithZstd(t *testing.T) {
	p := newProject(t)
	cmd, input, endpoint := p.start(`echo $OTEL_EXPORTER_OTLP_ENDPOINT`)
	encoder, err := zstd.NewWriter(nil)
	must(t, err)
	postPacked(t, endpoint+"/v1/traces", "zstd", bytes.NewReader(encoder.EncodeAll([]byte(span), nil)), http.StatusOK)
	must(t, input.Close())
	must(t, cmd.Wait())
}

func TestAnAcknowledgedExportOutlivesTheRecorder(t *testing.T) {
	p := newProject(t)
	cmd, input, endpoint := p.start(`echo $OTEL_EXPORTER_OTLP_ENDPOINT`)
	post(t, endpoint+"/v1/traces", span, http.StatusOK)
	post(t, endpoint+"/v1/traces", span, http.StatusOK) // a retry
	post(t, endpoint+"/v1/metrics", `{}`, http.StatusOK)
	post(t, endpoint[:strings.LastIndex(endpoint, "/")]+"/v1/traces", span, http.StatusNotFound)
	p.run(0, "gate record -- true") // must not take over a recording that is alive
	must(t, cmd.Process.Kill())
	must(t, input.Close())
	_ = cmd.Wait()

	p.nowhere("correct-horse")
	if out := p.run(3, "gate check 2>&1"); !strings.Contains(out, "has not finished") {
		t.Error(out)
	}
	p.run(0, "gate record -- true")
	p.run(3, "gate check") // it stored the call, and cannot know what else was missed
	p.run(0, "rm .gate/runs/*.unfinished.jsonl")
	if counts := gjson.Get(p.run(4, "gate check --format json"), "counts"); counts.Get("[total,refused]").Raw != "[1,1]" {
		t.Error(counts)
	}
	if p.lines(`#(tool=="payments.send").session`).Str != p.lines("0.session").Str {
		t.Error("the call lost its session")
	}
}

func TestACallIsJudgedBeforeItsSecretsAreHidden(t *testing.T) {
	p := newProject(t)
	refuseKey := strings.Replace(rules, `field: amount, op: ">", value: 1000`, "field: api_key, op: contains, value: horse", 1)
	must(t, os.WriteFile(filepath.Join(p.dir, "gate.yaml"), []byte(refuseKey), 0o600))
	cmd, input, endpoint := p.start(`echo $OTEL_EXPORTER_OTLP_TRACES_ENDPOINT`)
	post(t, endpoint, span, http.StatusOK)
	must(t, input.Close())
	must(t, cmd.Wait())
	p.nowhere("correct-horse")
	if counts := gjson.Get(p.run(4, "gate check --format json"), "counts"); counts.Get("[refused,unchecked]").Raw != "[1,0]" {
		t.Error(counts)
	}
}

func TestARunWithoutToolSpansIsRecordedButNotChecked(t *testing.T) {
	p := newProject(t)
	cmd, input, endpoint := p.start(`echo $OTEL_EXPORTER_OTLP_TRACES_ENDPOINT`)
	post(t, endpoint, `{}`, http.StatusOK)
	post(t, endpoint, `{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"0af7651916cd43dd8448eb211c80319c","spanId":"b7ad6b7169203331","parentSpanId":"00f067aa0ba902b7","name":"GET /"}]}]}]}`, http.StatusOK)
	must(t, input.Close())
	must(t, cmd.Wait())
	p.run(0, "gate verify .gate/runs")
	p.run(3, "gate check")
	p.run(0, `gate add crm.lookup --params '{}'`)
	if out := p.run(0, "gate check"); !strings.Contains(out, "not checked: no tool span came from the recorded command sh -c") {
		t.Error(out)
	}
	p.run(1, "gate record --require-calls -- true")
	p.run(3, "gate check")
}

func TestAnExportThatWasTurnedAwayFailsTheCheck(t *testing.T) {
	p := newProject(t)
	cmd, input, endpoint := p.start(`echo $OTEL_EXPORTER_OTLP_TRACES_ENDPOINT`)
	status := post(t, endpoint, span[:100], http.StatusBadRequest)
	must(t, input.Close())
	_ = cmd.Wait()
	if cmd.ProcessState.ExitCode() != 1 || !strings.Contains(gjson.Get(status, "message").Str, "not one JSON object") {
		t.Error(cmd.ProcessState, status)
	}
	p.run(3, "gate check")
}

func TestARefusalOfProtobufIsAStatusMessage(t *testing.T) {
	cmd, input, endpoint := newProject(t).start(`echo $OTEL_EXPORTER_OTLP_TRACES_ENDPOINT`)
	response, err := http.Post(endpoint, "application/x-protobuf", strings.NewReader("\xff"))
	must(t, err)
	body, err := io.ReadAll(response.Body)
	var status statuspb.Status
	must(t, cmp.Or(err, response.Body.Close(), proto.Unmarshal(body, &status), input.Close()))
	_ = cmd.Wait()
	if response.StatusCode != http.StatusBadRequest || response.Header.Get("Content-Type") != "application/x-protobuf" || status.GetMessage() == "" {
		t.Error(response.Status, response.Header, status.GetMessage())
	}
}

func TestAnExportToTheWrongPathCountsAsLost(t *testing.T) {
	for _, c := range []struct {
		path, body   string
		status, exit int
	}{
		{path: "/TOKEN", body: span, status: http.StatusNotFound, exit: 1},
		{path: "/TOKEN/v1/trace", body: span, status: http.StatusNotFound, exit: 1},
		{path: "/TOKEN/v1/traces/v1/traces", body: span, status: http.StatusNotFound, exit: 1},
		{path: "/v1/traces", body: span, status: http.StatusNotFound, exit: 1},
		{path: "/TOKEN//v1/traces/", body: span, status: http.StatusOK},
		{path: "/v1/metrics", body: `{"resourceMetrics":[]}`, status: http.StatusNotFound},
		{path: "/TOKEN/v2/prompts", body: `{}`, status: http.StatusNotFound},
	} {
		cmd, input, endpoint := newProject(t).start(`echo $OTEL_EXPORTER_OTLP_ENDPOINT`)
		slash := strings.LastIndex(endpoint, "/")
		post(t, endpoint[:slash]+strings.Replace(c.path, "/TOKEN", endpoint[slash:], 1), c.body, c.status)
		must(t, input.Close())
		_ = cmd.Wait()
		if cmd.ProcessState.ExitCode() != c.exit {
			t.Errorf("%s: %v, want %d", c.path, cmd.ProcessState, c.exit)
		}
	}
}

func TestTheRealSDKOverGRPC(t *testing.T) {
	p := newProject(t, "AGENT="+filepath.Join(testkit.Node(t), "otel-agent.mjs"))
	out := p.run(1, `gate record -- env OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=grpc node "$AGENT" 120 2>&1`)
	if !strings.Contains(out, "an export of spans was lost: it came over gRPC") || !strings.Contains(out, "UNIMPLEMENTED") {
		t.Error(out)
	}
	p.run(3, "gate check")
}

func TestAnExportFromAWebPageIsRefusedAndCountsAsLost(t *testing.T) {
	p := newProject(t)
	cmd, input, endpoint := p.start(`echo $OTEL_EXPORTER_OTLP_TRACES_ENDPOINT`)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, endpoint, strings.NewReader(span))
	must(t, err)
	request.Header = http.Header{"Content-Type": {"application/json"}, "Origin": {"https://site.example"}}
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	must(t, response.Body.Close())
	must(t, input.Close())
	_ = cmd.Wait()
	if response.StatusCode != http.StatusForbidden || cmd.ProcessState.ExitCode() != 1 {
		t.Error(response.Status, cmd.ProcessState)
	}
	p.run(3, "gate check")
}

// export is a request with one call for each pair of a conversation and a tool.
func export(pairs ...string) string {
	var spans []string
	for i := 0; i < len(pairs); i += 2 {
		spans = append(spans, fmt.Sprintf(`{"traceId":"%032x","spanId":"%016[1]x","name":"execute_tool %s","startTimeUnixNano":"17900000%02[1]d000000000","attributes":[
			{"key":"gen_ai.conversation.id","value":{"stringValue":%[3]q}},{"key":"gen_ai.tool.call.arguments","value":{"stringValue":"{\"amount\":1}"}}]}`,
			i+1, pairs[i+1], pairs[i]))
	}
	return `{"resourceSpans":[{"scopeSpans":[{"spans":[` + strings.Join(spans, ",") + `]}]}]}`
}

// record has a command run the script, and export the spans.
func (p *project) record(script, spans string) {
	cmd, input, endpoint := p.start(script + `; echo $OTEL_EXPORTER_OTLP_TRACES_ENDPOINT`)
	post(p.T, endpoint, spans, http.StatusOK)
	must(p.T, input.Close())
	must(p.T, cmd.Wait())
}

func TestEachConversationIsASessionOfItsOwn(t *testing.T) {
	p := newProject(t)
	lookupFirst := rules + "require: [{call: {tool: crm.lookup}, before: {tool: payments.send}}]\n"
	must(t, os.WriteFile(filepath.Join(p.dir, "gate.yaml"), []byte(lookupFirst), 0o600))
	p.record("true", export("a", "crm.lookup", "b", "crm.lookup", "a", "payments.send"))
	p.run(0, "gate check")
	p.record("true", export("a", "payments.send"))
	p.run(4, "gate check") // the earlier run's lookup is not this one's
	if got := p.lines(`#(tool%"*.*")#.session`).Raw; got != `["a","b","a","a #2"]` {
		t.Error(got)
	}
}

func TestAnOnlyConversationStaysWithWhatTheCommandAdded(t *testing.T) {
	p := newProject(t)
	p.record("gate add crm.lookup >/dev/null", export("a", "payments.send"))
	if sessions := p.lines(`#(tool%"*.*")#.session`).Array(); len(sessions) != 2 || sessions[0].Str != sessions[1].Str {
		t.Error(sessions)
	}
}

func TestConversationsTravelWithTheCommitOfTheirCommand(t *testing.T) {
	p := newProject(t)
	p.run(0, "gate init --no-workflow && git add -A && git commit -qm first")
	p.record("echo draft > notes.txt", export("a", "crm.lookup", "b", "payments.send"))
	p.run(0, "git add notes.txt && git commit -qm notes && rm -r .gate/runs")
	if got := gjson.Get(p.run(0, "gate check --commits HEAD~1..HEAD --format json"), "counts.total").Int(); got != 2 {
		t.Errorf("%d calls travelled", got)
	}
}
