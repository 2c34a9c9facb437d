package upstream

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agentgate/agentgate/gate/guard/alert"
	"github.com/agentgate/agentgate/gate/internal/child"
	"github.com/agentgate/agentgate/gate/mcp/internal/rpc"
)

// A StartError says that a server's program could not be started.
type StartError struct {
	Server string
	Err    error
}

func (e *StartError) Error() string {
	return fmt.Sprintf("cannot start server %q: %v", e.Server, e.Err)
}

// ExitCode is what a shell would give: 127 if the program is missing, else 126.
func (e *StartError) ExitCode() int { return child.CodeOf(e.Err) }

// A process is a server on the standard streams of a child.
type process struct {
	cmd     *exec.Cmd
	wait    func() int
	writing sync.Mutex
	stdin   io.WriteCloser
	stdout  *os.File
	ended   atomic.Bool
	drained chan struct{}
}

// outputTimeout is how long to wait for output once the child has ended. A process
// that it left behind may hold the pipe open for ever.
const outputTimeout = 250 * time.Millisecond

func startChild(s Server, sink Sink) (Conn, error) {
	cmd := exec.Command(s.Command[0], s.Command[1:]...)
	cmd.Dir = s.Dir
	cmd.Stderr = sink.Stderr
	cmd.WaitDelay = outputTimeout
	// With those addresses, a server could post alerts in the gate's name.
	cmd.Env = append(slices.DeleteFunc(cmd.Environ(), alert.IsAddress), s.Env...)
	stdin, inErr := cmd.StdinPipe()
	stdout, childStdout, outErr := os.Pipe()
	if err := cmp.Or(inErr, outErr); err != nil {
		return nil, err
	}
	cmd.Stdout = childStdout
	wait, err := child.Start(cmd)
	_ = childStdout.Close() // the child has its own copy
	if err != nil {
		_ = stdout.Close()
		return nil, &StartError{Server: s.Name, Err: err}
	}
	p := &process{cmd: cmd, wait: wait, stdin: stdin, stdout: stdout, drained: make(chan struct{})}
	go func() {
		defer close(p.drained)
		if err := rpc.ReadLines(p, sink.Line); err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
			sink.Warn("cannot read from server %q: %v", s.Name, err)
			p.Abort() // or the client would wait for answers that cannot arrive
		}
		_ = stdout.Close()
	}()
	return p, nil
}

func (p *process) Read(buffer []byte) (int, error) {
	if p.ended.Load() {
		p.stopWaiting()
	}
	return p.stdout.Read(buffer)
}

func (p *process) stopWaiting() {
	_ = p.stdout.SetReadDeadline(time.Now().Add(outputTimeout)) // Windows has no deadlines on pipes
}

func (p *process) Send(line string) {
	p.writing.Lock()
	defer p.writing.Unlock()
	_, _ = io.WriteString(p.stdin, line) // a server that has stopped reading is about to end
}

func (p *process) Close() { _ = p.stdin.Close() }
func (p *process) Abort() { _ = p.cmd.Process.Kill() }

func (p *process) Wait() int {
	code := p.wait()
	p.ended.Store(true)
	p.stopWaiting()
	<-p.drained
	return code
}
