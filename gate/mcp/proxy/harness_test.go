package proxy_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/testkit"
)

func TestMain(m *testing.M) {
	if name := os.Getenv(serverVariable); name != "" {
		if err := serveCRM(name); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	testkit.Main(m)
}

const (
	withHandshake = "2025-11-25"
	stateless     = "2026-07-28"
)

// A project is a folder in which the built gate runs.
type project struct {
	testing.TB
	dir string
	env []string
}

func newProject(t testing.TB, files ...string) *project {
	p := &project{TB: t, dir: t.TempDir(), env: []string{serverVariable + "=crm", "SERVER=" + self(t)}}
	must(t, os.Mkdir(filepath.Join(p.dir, ".gate"), 0o755))
	for pair := range slices.Chunk(files, 2) {
		p.write(pair[0], pair[1])
	}
	return p
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func self(t testing.TB) string {
	path, err := os.Executable()
	must(t, err)
	return path
}

func (p *project) write(name, text string) {
	must(p, os.WriteFile(filepath.Join(p.dir, name), []byte(text), 0o600))
}

func (p *project) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(p.dir, name))
	return string(data)
}

// command runs gate. The word SERVER stands for "-- the test server".
func (p *project) command(args ...string) *exec.Cmd {
	if i := slices.Index(args, "SERVER"); i >= 0 {
		args = append(slices.Clone(args[:i]), "--server", "crm", "--", self(p))
	}
	cmd := exec.Command(testkit.Binary(p), args...)
	cmd.Dir, cmd.Env = p.dir, append(os.Environ(), p.env...)
	return cmd
}

func (p *project) gate(wantCode int, args ...string) string {
	p.Helper()
	cmd := p.command(args...)
	out, _ := cmd.CombinedOutput()
	if code := cmd.ProcessState.ExitCode(); code != wantCode {
		p.Fatalf("gate %v: exit code %d, want %d\n%s", args, code, wantCode, out)
	}
	return string(out)
}

func (p *project) wantRan(server string, tools ...string) {
	p.Helper()
	if got := strings.Fields(p.read(server + ".ran")); !slices.Equal(got, tools) {
		p.Errorf("%s ran %v, want %v", server, got, tools)
	}
}

func (p *project) ledgerText() string {
	var text strings.Builder
	files, _ := filepath.Glob(filepath.Join(p.dir, ".gate", "runs", "*.jsonl"))
	for _, file := range files {
		data, err := os.ReadFile(file)
		must(p, err)
		text.Write(data)
	}
	return text.String()
}

// ledger returns "tool outcome" for each call, and "=outcome" for each result.
func (p *project) ledger() (lines []string) {
	for line := range strings.Lines(p.ledgerText()) {
		if outcome := gjson.Get(line, "outcome").Str; gjson.Get(line, "kind").Str == "result" {
			lines = append(lines, "="+outcome)
		} else {
			lines = append(lines, strings.TrimSpace(gjson.Get(line, "tool").Str+" "+outcome))
		}
	}
	return lines
}

func (p *project) wantLedger(lines ...string) {
	p.Helper()
	if got := p.ledger(); !slices.Equal(got, lines) {
		p.Errorf("the ledger has\n%q, want\n%q", got, lines)
	}
}

// verdicts returns what gate check says of each recorded call.
func (p *project) verdicts() (verdicts []string) {
	out, _ := p.command("check", "--format", "verdicts").Output()
	for line := range strings.Lines(string(out)) {
		verdicts = append(verdicts, gjson.Get(line, "verdict").Str)
	}
	return verdicts
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for end := time.Now().Add(20 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatal("waited in vain for " + what)
		}
	}
}

type lockedBuffer struct {
	sync.Mutex
	bytes bytes.Buffer
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.bytes.Write(data)
}

func (b *lockedBuffer) String() string {
	b.Lock()
	defer b.Unlock()
	return b.bytes.String()
}

// An agent is the official SDK's client, connected to gate mcp.
type agent struct {
	*mcp.ClientSession
	t                      testing.TB
	sent, received, stderr lockedBuffer
	progress, changed      chan struct{}
	process                *os.Process
	// finish closes the connection and returns the exit code.
	finish func() int
}

func (p *project) connect(revision string, args ...string) *agent {
	p.Helper()
	a := newAgent(p)
	cmd := p.command(append([]string{"mcp"}, args...)...)
	fromGate, toClient := io.Pipe()
	cmd.Stdout, cmd.Stderr = io.MultiWriter(&a.received, toClient), &a.stderr
	stdin, err := cmd.StdinPipe()
	must(p, cmp.Or(err, cmd.Start()))
	a.process = cmd.Process
	ended := make(chan struct{})
	go func() {
		_ = cmd.Wait()
		_ = toClient.Close()
		close(ended)
	}()
	a.finish = sync.OnceValue(func() int {
		defer time.AfterFunc(20*time.Second, func() { _ = cmd.Process.Kill() }).Stop()
		if a.ClientSession != nil {
			_ = a.Close()
		}
		_ = stdin.Close()
		_, _ = io.Copy(io.Discard, fromGate)
		<-ended
		return cmd.ProcessState.ExitCode()
	})
	p.Cleanup(func() {
		a.finish()
		if p.Failed() {
			p.Log(a.stderr.String())
		}
	})
	transport := &mcp.IOTransport{Reader: io.NopCloser(fromGate), Writer: writer{Writer: io.MultiWriter(&a.sent, stdin), Closer: stdin}}
	must(p, a.connect(transport, revision))
	return a
}

func newAgent(t testing.TB) *agent {
	return &agent{t: t, progress: make(chan struct{}, 16), changed: make(chan struct{}, 16)}
}

func (a *agent) connect(transport mcp.Transport, revision string) (err error) {
	client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, &mcp.ClientOptions{
		ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return &mcp.ElicitResult{Action: "decline"}, nil
		},
		ProgressNotificationHandler: func(context.Context, *mcp.ProgressNotificationClientRequest) { a.progress <- struct{}{} },
		ToolListChangedHandler:      func(context.Context, *mcp.ToolListChangedRequest) { a.changed <- struct{}{} },
	})
	a.ClientSession, err = client.Connect(a.t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: revision})
	return err
}

// A reply is a tool result's text, and what became of the call: "ran", "faked",
// "failed", or the code of a refusal.
type reply struct {
	fate, text string
	*mcp.CallToolResult
}

func (a *agent) call(tool, args string) reply {
	ctx, cancel := context.WithTimeout(a.t.Context(), 30*time.Second)
	defer cancel()
	result, err := a.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: rawJSON(args)})
	if err != nil {
		return reply{fate: "error", text: err.Error()}
	}
	last := result.Content[len(result.Content)-1]
	r := reply{fate: "ran", text: last.(*mcp.TextContent).Text, CallToolResult: result}
	switch refusal := gjson.Parse(r.text); {
	case result.IsError && refusal.Get("cause").Str != "" && refusal.Get("fix").Str != "":
		r.fate = refusal.Get("code").Str
	case result.IsError:
		r.fate = "failed"
	case result.Meta["gate"] != nil:
		r.fate = "faked"
	}
	return r
}

func (a *agent) want(fate, tool, args string) reply {
	a.t.Helper()
	r := a.call(tool, args)
	if r.fate != fate {
		a.t.Fatalf("%s %.100s: got %s, want %s: %.500s", tool, args, r.fate, fate, r.text)
	}
	return r
}

// withdraw calls a slow tool, and cancels once it reports progress.
func (a *agent) withdraw(tool string) {
	a.t.Helper()
	ctx, cancel := context.WithTimeout(a.t.Context(), 20*time.Second)
	defer cancel()
	go func() {
		<-a.progress
		cancel()
	}()
	params := &mcp.CallToolParams{Name: tool}
	params.SetProgressToken("p")
	if _, err := a.CallTool(ctx, params); !errors.Is(err, context.Canceled) {
		a.t.Fatalf("no progress came: %v", err)
	}
}

func (a *agent) awaitChange() {
	a.t.Helper()
	eventually(a.t, "list_changed", func() bool { return len(a.changed) > 0 })
}

func (a *agent) toolNames() (names []string) {
	for tool, err := range a.Tools(a.t.Context(), nil) {
		must(a.t, err)
		names = append(names, tool.Name)
	}
	return names
}

type rawJSON string

func (r rawJSON) MarshalJSON() ([]byte, error) { return []byte(r), nil }

func eachRevision(t *testing.T, test func(t *testing.T, revision string)) {
	t.Parallel()
	for _, revision := range []string{withHandshake, stateless} {
		t.Run(revision, func(t *testing.T) { test(t, revision) })
	}
}
