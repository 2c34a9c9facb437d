package server_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/testkit"
	"github.com/agentgate/agentgate/policy/event"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// A project is a temporary folder, with a folder of the test's own around it.
type project struct {
	t   *testing.T
	dir string
	env []string
}

// newProject takes names and texts in turn.
func newProject(t *testing.T, files ...string) *project {
	t.Parallel()
	around, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	p := &project{t: t, dir: filepath.Join(around, "shop")}
	p.env = []string{"PATH=" + testkit.Programs(t) + os.Getenv("PATH"), "HOME=" + filepath.Join(around, "home")}
	p.write(".gate/.gitignore", "")
	for i := 0; i < len(files); i += 2 {
		p.write(files[i], files[i+1])
	}
	return p
}

func (p *project) path(name string) string { return filepath.Join(p.dir, name) }

func (p *project) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p *project) write(name, text string) {
	p.must(os.MkdirAll(filepath.Dir(p.path(name)), 0o755))
	testkit.WriteFile(p.t, p.path(name), []byte(text))
}

func (p *project) link(name, target string) { p.must(os.Symlink(target, p.path(name))) }

// wantFile takes a missing file for an empty one.
func (p *project) wantFile(name, want string) {
	p.t.Helper()
	if got, _ := os.ReadFile(p.path(name)); string(got) != want {
		p.t.Errorf("%s holds %q, want %q", name, got, want)
	}
}

func (p *project) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = p.dir
	cmd.Env = p.env
	return cmd
}

// gate returns both of the command's outputs, and its exit code.
func (p *project) gate(input string, args ...string) (string, int) {
	cmd := p.command(testkit.Binary(p.t), args...)
	cmd.Stdin = strings.NewReader(input)
	output, _ := cmd.CombinedOutput()
	return string(output), cmd.ProcessState.ExitCode()
}

func (p *project) ledger() string {
	names, _ := filepath.Glob(p.path(".gate/runs/*.jsonl"))
	var text []byte
	for _, name := range names {
		text = append(text, testkit.ReadFile(p.t, name)...)
	}
	return string(text)
}

// A client is the npm SDK's, connected to gate serve.
type client struct {
	t       *testing.T
	tools   gjson.Result
	calls   io.Writer
	results *bufio.Reader
	// seen counts the calls of guarded tools by the code of their refusal.
	seen map[string]int
}

func (p *project) serve(flags ...string) *client {
	driver := filepath.Join(testkit.Node(p.t), "mcp-driver.mjs")
	cmd := p.command(testkit.Need(p.t, "node"), append([]string{driver, testkit.Binary(p.t), "serve"}, flags...)...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	calls, err := cmd.StdinPipe()
	p.must(err)
	results, err := cmd.StdoutPipe()
	p.must(err)
	p.must(cmd.Start())
	p.t.Cleanup(func() {
		_ = calls.Close()
		if err := cmd.Wait(); err != nil {
			p.t.Errorf("%v\n%s", err, &stderr)
		}
	})
	c := &client{t: p.t, calls: calls, results: bufio.NewReader(results), seen: map[string]int{}}
	c.tools = c.next().Get("tools")
	return c
}

func (c *client) next() gjson.Result {
	c.t.Helper()
	line, err := c.results.ReadString('\n')
	if err != nil {
		c.t.Fatal("the client has ended: ", err)
	}
	return gjson.Parse(line)
}

// args takes names and texts in turn.
func args(fields ...string) string { return event.Fields(fields...).JSON }

func (c *client) send(tool, arguments string) {
	_, _ = fmt.Fprintf(c.calls, "{\"name\":%q,\"arguments\":%s}\n", tool, arguments)
}

// An answer is the texts of a result.
type answer struct {
	t             *testing.T
	call          string
	text, remarks string
	isError       bool
}

func (c *client) receive(call string) answer {
	c.t.Helper()
	result := c.next()
	a := answer{
		t: c.t, call: call, isError: result.Get("isError").Bool(),
		text: result.Get("content.0.text").Str, remarks: result.Get("content.1.text").Str,
	}
	c.seen[a.get("code")]++
	return a
}

func (c *client) call(tool, arguments string) answer {
	c.t.Helper()
	c.send(tool, arguments)
	return c.receive(tool + " " + arguments)
}

func (c *client) shell(command string) answer {
	c.t.Helper()
	return c.call("shell_execute", args("command", command))
}

func (a answer) get(path string) string { return gjson.Get(a.text, path).String() }

func (a answer) expect(holds bool, want string) answer {
	a.t.Helper()
	if !holds {
		a.t.Errorf("%.200s: got %.1500q (error: %v), want %s", a.call, a.text, a.isError, want)
	}
	return a
}

func (a answer) is(text string) {
	a.t.Helper()
	a.expect(!a.isError && a.text == text, fmt.Sprintf("%q", text))
}

func (a answer) matches(pattern string) answer {
	a.t.Helper()
	return a.expect(!a.isError && regexp.MustCompile(pattern).MatchString(a.text), pattern)
}

func (a answer) fails(pattern string) {
	a.t.Helper()
	a.expect(a.isError && regexp.MustCompile(pattern).MatchString(a.text), "the error "+pattern)
}

func (a answer) isRefused(code string) answer {
	a.t.Helper()
	return a.expect(a.isError && a.get("code") == code, code)
}

// has takes paths in the JSON and their values in turn.
func (a answer) has(values ...string) answer {
	a.t.Helper()
	for i := 0; i < len(values); i += 2 {
		a.expect(!a.isError && a.get(values[i]) == values[i+1], values[i]+" = "+values[i+1])
	}
	return a
}

func (a answer) remarksOn(text string) answer {
	a.t.Helper()
	return a.expect(strings.Contains(a.remarks, text), fmt.Sprintf("%q among the remarks %q", text, a.remarks))
}

func (a answer) lacks(text string) answer {
	a.t.Helper()
	return a.expect(!strings.Contains(a.text+a.remarks, text), "no "+text)
}

var token = "ghp_" + strings.Repeat("a1B2", 9)
