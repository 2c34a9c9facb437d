// Package liveagent runs the makers' own coding agents in tests, against a
// scripted model, with no account and no network.
//
// Start with [New], which makes a [World]: a home folder, a repository with a bare
// remote, and a network that has only loopback. [World.Start] has an [Agent] play
// a list of [Step] values there, and returns what its model was told.
//
// An agent exits with 0 whether or not its hooks ran. So assert on the remote, the
// ledger and [Session.Told].
package liveagent

import (
	"bytes"
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agentgate/agentgate/gate/internal/testkit"
)

// A World is a machine of one test's own.
type World struct {
	// Home is the user's folder. Repo is a clone of Remote, on main, with a folder src.
	Home, Repo, Remote string
	// Bin is the first folder on the PATH. It has gate.
	Bin string
	// Env is all the environment that a program gets.
	Env []string

	t       testing.TB
	network *network
}

// New calls [testkit.Unavailable] if the agents are not installed, or no network
// namespace can be made. The package needs a TestMain that calls [testkit.Main].
func New(t testing.TB) *World {
	t.Helper()
	if _, err := os.Stat(packages()); err != nil {
		testkit.Unavailable(t, `the agents are not installed: run "npm ci --ignore-scripts" in testdata/agents`)
	}
	w := NewWithoutAgents(t)
	w.must(os.Symlink(testkit.Need(t, "node"), filepath.Join(w.Bin, "node")))
	return w
}

// NewWithoutAgents is [New] for a test that brings its own programs.
func NewWithoutAgents(t testing.TB) *World {
	t.Helper()
	testkit.Need(t, "git")
	network, err := newNetwork()
	if err != nil {
		testkit.Unavailable(t, "the agents run only in a network namespace, which takes root on Linux: "+err.Error())
	}
	t.Cleanup(network.close)

	// Not t.TempDir, whose long names are too long for the agents' sockets.
	top, err := os.MkdirTemp("", "live-")
	w := &World{
		Home: filepath.Join(top, "home"), Repo: filepath.Join(top, "shop"), Remote: filepath.Join(top, "shop.git"),
		Bin: filepath.Join(top, "bin"), t: t, network: network,
	}
	w.must(err)
	t.Cleanup(func() { _ = os.RemoveAll(top) }) // an agent's last write may come too late
	temporary := filepath.Join(top, "tmp")
	for _, dir := range []string{w.Home, w.Repo, w.Bin, temporary} {
		w.must(os.Mkdir(dir, 0o755))
	}
	w.must(os.Symlink(testkit.Binary(t), filepath.Join(w.Bin, "gate")))
	w.Env = []string{
		"HOME=" + w.Home, "TMPDIR=" + temporary, "PATH=" + w.Bin + ":/usr/bin:/bin", "SHELL=/bin/bash", "LANG=C.UTF-8",
	}
	w.makeRepository()
	return w
}

// packages is where npm has installed the agents, joined with elements.
func packages(elements ...string) string {
	return filepath.Join(testkit.Root("testdata", "agents", "node_modules"), filepath.Join(elements...))
}

func (w *World) makeRepository() {
	w.Write(filepath.Join(w.Home, ".gitconfig"), "[user]\nname = Test\nemail = test@example.com\n")
	w.Write("README.md", "# Shop\n")
	w.Write("src/cart.txt", "an empty cart\n")
	w.Run("git", "init", "--quiet", "--bare", "--initial-branch=main", w.Remote)
	w.Run("git", "init", "--quiet", "--initial-branch=main")
	w.Run("git", "remote", "add", "origin", w.Remote)
	w.Publish("Open the shop")
}

// Publish commits all that is in the repository, as a person, and pushes it to main.
func (w *World) Publish(message string) {
	w.t.Helper()
	w.Run("git", "add", "--all")
	w.Run("git", "commit", "--quiet", "--message", message)
	w.Run("git", "push", "--quiet", "--set-upstream", "origin", "main")
}

func (w *World) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// Path makes a name absolute. Relative names start at the top of the repository.
func (w *World) Path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(w.Repo, name)
}

// Write makes a file, and its folder.
func (w *World) Write(name, text string) {
	w.t.Helper()
	w.must(os.MkdirAll(filepath.Dir(w.Path(name)), 0o755))
	testkit.WriteFile(w.t, w.Path(name), []byte(text))
}

// Run runs a program at the top of the repository, and returns its standard
// output. It fails the test unless the program exits with 0.
func (w *World) Run(words ...string) string {
	w.t.Helper()
	result := w.Try(Command{Words: words})
	if result.Code != 0 {
		w.t.Fatalf("%q exited with %d:\n%s%s", words, result.Code, result.Stdout, result.Stderr)
	}
	return result.Stdout
}

// A Command is a program to run in the world.
type Command struct {
	Words []string
	// Dir is where, as for [World.Path].
	Dir string
	// Env is added to the world's.
	Env []string
}

// A Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// maxRunTime only ends a program that hangs. A loaded machine needs a fraction of it.
const maxRunTime = 4 * time.Minute

// Try runs a command whatever its exit code, and then ends what that left running.
func (w *World) Try(c Command) Result {
	w.t.Helper()
	ctx, cancel := context.WithTimeout(w.t.Context(), maxRunTime)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "/usr/bin/env", c.Words...) // which looks on the world's PATH
	cmd.Dir = w.Path(c.Dir)
	cmd.Env = slices.Concat(w.Env, c.Env)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	cmd.WaitDelay = 5 * time.Second
	err := w.network.run(cmd)
	if ctx.Err() != nil {
		w.t.Fatalf("%q did not end:\n%s%s", c.Words, &stdout, &stderr)
	}
	if _, hasExited := errors.AsType[*exec.ExitError](err); !hasExited && !errors.Is(err, exec.ErrWaitDelay) {
		w.must(err)
	}
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), Code: cmd.ProcessState.ExitCode()}
}

// Serve starts a server in the world's network. The caller closes it.
func (w *World) Serve(handler http.Handler) *httptest.Server {
	w.t.Helper()
	server := &httptest.Server{Config: &http.Server{Handler: handler}}
	w.must(w.network.within(func() (err error) {
		server.Listener, err = net.Listen("tcp", "127.0.0.1:0")
		return err
	}))
	server.Start()
	return server
}

// RemoteHead returns the subject of the last commit on a branch of the remote.
func (w *World) RemoteHead(branch string) string {
	w.t.Helper()
	return strings.TrimSpace(w.Run("git", "--git-dir", w.Remote, "log", "-1", "--format=%s", branch, "--"))
}

// Ledger returns the lines of the repository's ledgers.
func (w *World) Ledger() []gjson.Result {
	w.t.Helper()
	names, err := filepath.Glob(w.Path(".gate/runs/*.jsonl"))
	w.must(err)
	var lines []gjson.Result
	for _, name := range names {
		for line := range strings.Lines(string(testkit.ReadFile(w.t, name))) {
			lines = append(lines, gjson.Parse(line))
		}
	}
	return lines
}
