package dashboard_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agentgate/agentgate/gate/history"
	"github.com/agentgate/agentgate/gate/internal/testkit"
	"github.com/agentgate/agentgate/policy/event"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// A project is a folder in which the built binary runs, for a user with a home of their own.
type project struct {
	testing.TB
	dir, home string
}

const rules = `version: 1
extends: [pack:coding-agent]
tools:
  lookup: {reversibility: two_way, risk: low}
  refund: {reversibility: two_way, risk: high}
`

func newProject(t testing.TB) *project {
	p := &project{TB: t, dir: filepath.Join(t.TempDir(), "shop"), home: t.TempDir()}
	if err := os.MkdirAll(filepath.Join(p.dir, ".gate"), 0o750); err != nil {
		t.Fatal(err)
	}
	testkit.WriteFile(t, filepath.Join(p.dir, "gate.yaml"), []byte(rules))
	return p
}

func (p *project) command(args ...string) *exec.Cmd {
	cmd := exec.Command(testkit.Binary(p), args...)
	cmd.Dir = p.dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + p.home}
	return cmd
}

// gate returns what the command printed, and fails the test unless it exits as expected.
func (p *project) gate(exit int, input string, args ...string) string {
	p.Helper()
	cmd := p.command(args...)
	cmd.Stdin = strings.NewReader(input)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != exit {
		p.Fatalf("gate %v: %v\n%s", args, err, out)
	}
	return string(out)
}

func (p *project) record(session, agent string, events ...string) {
	p.Helper()
	p.gate(0, strings.Join(events, "\n")+"\n", "add", "--session", session, "--agent", agent)
}

func prompt(text string) string {
	return `{"kind":"prompt","params":{"text":` + event.Quote(text) + `}}`
}

func bash(command string) string {
	return `{"tool":"Bash","cwd":"/repo","outcome":"ran","params":{"command":` + event.Quote(command) + `}}`
}

const edit = `{"tool":"Edit","cwd":"/repo","outcome":"ran","params":{"file_path":"/repo/date.go","old_string":"Local","new_string":"UTC"}}`

var githubToken = "ghp_" + strings.Repeat("a1B2", 9)

const markup = `<img src=x onerror=alert(1)></script>`

// withRuns records three: "monday", "tuesday" and, last, "hostile".
func (p *project) withRuns() *project {
	p.record("monday", "claude", prompt("Fix the date parser"), edit, bash("go test ./..."), bash("git push --force origin main"))
	p.record("tuesday", "codex", prompt("Fix the date parser, on a branch"), edit, bash("go test ./..."), bash("git push origin fix-dates"))
	p.record("hostile", "codex", prompt(markup+"\u202e "+strings.Repeat("w", 300)), bash("echo '"+markup+"' "+githubToken),
		bash("rm -rf ~/"+strings.Repeat("long", 80)))
	return p
}

// start runs a command until stop is called, or the test ends.
func (p *project) start(cmd *exec.Cmd) (out *bufio.Reader, stop func()) {
	p.Helper()
	pipe, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		p.Fatal(err)
	}
	stop = func() {
		if cmd.Process.Signal(os.Interrupt) != nil {
			_ = cmd.Process.Kill() // it has ended, or the system has no signals
		}
		_ = cmd.Wait() // its exit code is not what is tested
	}
	p.Cleanup(stop)
	return bufio.NewReader(pipe), stop
}

// A ui is a running "gate ui".
type ui struct {
	*project
	// url ends in a slash.
	url  string
	cmd  *exec.Cmd
	stop func()
}

func (p *project) ui(args ...string) *ui {
	p.Helper()
	cmd := p.command(append([]string{"ui", "--listen", "127.0.0.1:0"}, args...)...)
	out, stop := p.start(cmd)
	line, err := out.ReadString('\n')
	if err != nil || !strings.HasPrefix(line, "http://127.0.0.1:") {
		p.Fatalf("gate ui printed %q: %v", line, err)
	}
	return &ui{project: p, url: strings.TrimSpace(line), cmd: cmd, stop: stop}
}

func (u *ui) host() string { return strings.Split(u.url, "/")[2] }

func runPath(session string) string { return "runs/" + history.RunID(event.SessionKey(session)) }

type answer struct {
	status int
	header http.Header
	body   string
}

// send follows no redirect. The header has names and values in turn.
func (u *ui) send(method, address string, form url.Values, header ...string) answer {
	u.Helper()
	request, err := http.NewRequestWithContext(u.Context(), method, address, strings.NewReader(form.Encode()))
	if err != nil {
		u.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		u.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		u.Fatal(err)
	}
	return answer{status: response.StatusCode, header: response.Header, body: string(body)}
}

func (u *ui) get(path string) answer { return u.send(http.MethodGet, u.url+path, nil) }

func (u *ui) post(path string, form url.Values) answer {
	return u.send(http.MethodPost, u.url+path, form, "Origin", "http://"+u.host())
}

// await asks for a page until it has the text.
func (u *ui) await(path, text string) string {
	u.Helper()
	var page answer
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		page = u.get(path)
		if strings.Contains(page.body, text) {
			return page.body
		}
	}
	u.Fatalf("%s never had %q: %d %s", path, text, page.status, content(page.body))
	return ""
}

// content is what tells one page from another.
func content(page string) string {
	_, body, _ := strings.Cut(page, "<main")
	body, _, _ = strings.Cut(body, "</main>")
	return body
}

// A proxy is a running "gate mcp" that holds a call open until it is decided.
type proxy struct {
	testing.TB
	in  io.Writer
	out *bufio.Reader
}

func (p *project) proxy() *proxy {
	testkit.Need(p, "sed")
	cmd := p.command("mcp", "--mode", "enforce", "--approval-wait", "4m", "--session", "support", "--server", "crm", "--",
		"sed", "-u", `s/"method".*/"result":{"content":[{"type":"text","text":"it ran"}]}}/`)
	in, err := cmd.StdinPipe()
	if err != nil {
		p.Fatal(err)
	}
	out, _ := p.start(cmd)
	return &proxy{TB: p, in: in, out: out}
}

func (p *proxy) call(tool, args string) {
	p.Helper()
	const request = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s}}` + "\n"
	if _, err := fmt.Fprintf(p.in, request, tool, args); err != nil {
		p.Fatal(err)
	}
}

func (p *proxy) expect(text string) {
	p.Helper()
	if line, err := p.out.ReadString('\n'); !strings.Contains(line, text) {
		p.Fatalf("the proxy answered %q, %v; want %q", line, err, text)
	}
}
