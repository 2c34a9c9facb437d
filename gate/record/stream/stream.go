// Package stream is the long-lived front of the recorder packages: "gate stream".
//
// Start with [Serve]. It reads a request from each line and answers each with a line,
// as docs/recorders.md specifies. A client runs a call only once it has the answer,
// so every call that ran is in the ledger.
//
// While it serves, a marker fails every check of the ledger. The marker stays if this
// process is killed, or the client dies during a call.
package stream

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/gate/project"
	"github.com/agentgate/agentgate/policy/event"
)

// Protocol is the version of the lines. It changes only when an older client would be misread.
const Protocol = "1"

// Config says how to guard and record. The project's kill switch is added, and
// requests that name no session get a new one unless the options have one.
type Config struct {
	guard.Options
	// RulesFile names the rules. Empty means the project's.
	RulesFile string
	// ApprovalWait is how long a call may wait for a person. Zero refuses it at once.
	ApprovalWait time.Duration
}

// A server answers one client. Only waits run beside the loop that reads.
type server struct {
	config Config
	guard  *guard.Guard
	cwd    string
	tally  guard.Tally
	// running are the calls that have no result yet. An SDK may use an id again.
	running   map[callKey][]runningCall
	approvals approvals
	pauses    pauses

	waits    sync.WaitGroup
	outMutex sync.Mutex
	out      io.Writer
}

// Serve answers requests until the client closes or its input ends.
func Serve(config Config, in io.Reader, out io.Writer) error {
	config.Session = cmp.Or(config.Session, guard.NewID())
	config.Kill = config.Kill.With(guard.NewKillSwitch(project.Root("."))).
		With(guard.NewKillSwitch(project.Root(cmp.Or(config.Dir, "."))))
	config.FlushLater = true // after a power cut, the marker is still there
	config.ResultsFollow = true
	g, err := guard.OpenInProject(config.Options, "", config.RulesFile)
	if err != nil {
		return err
	}
	recording := guard.NewID()
	if err := g.MarkUnfinished(recording, config.Session); err != nil {
		g.NoteLost(config.Session, err)
		return err
	}

	s := &server{
		config: config, guard: g, out: out, tally: g.TallyOf(config.Session),
		running: map[callKey][]runningCall{}, approvals: approvals{}, pauses: pauses{guard: g},
	}
	s.cwd, _ = os.Getwd() // optional
	closing, err := s.answerAll(in)
	err = cmp.Or(err, g.Flush())
	if err == nil {
		err = os.Remove(g.UnfinishedMarker(recording))
	}
	if errors.Is(err, os.ErrNotExist) {
		err = nil // a test has cleared the folder away
	}
	if closing != nil {
		s.reply(closing, event.Object{}, err)
	}
	return err
}

// answerAll returns the request to close, if there was one. An error means that the record is incomplete.
func (s *server) answerAll(in io.Reader) (closing *request, err error) {
	serving, stop := context.WithCancel(context.Background())
	defer s.waits.Wait()
	defer stop()

	lines := bufio.NewReaderSize(in, 64<<10)
	for {
		line, err := lines.ReadString('\n')
		if err != nil {
			return nil, s.endOfInput(line, err)
		}
		r, err := s.parse(line)
		var answer event.Object
		switch {
		case err != nil:
		case r.op == "close":
			return r, nil
		case r.op == "wait":
			s.waits.Go(func() { s.wait(serving, r) })
			continue
		default:
			answer, err = s.carryOut(r)
		}
		if err != nil {
			s.guard.NoteLost(r.session, err)
		}
		s.reply(r, answer, err)
	}
}

// endOfInput takes a client that ends between calls, as by a signal, for one that has closed.
func (s *server) endOfInput(rest string, cause error) error {
	switch {
	case !errors.Is(cause, io.EOF):
		return fmt.Errorf("cannot read the next request: %w", cause)
	case rest != "":
		return errors.New("the input ended within a line, so the recording stays unfinished")
	case len(s.running) > 0:
		return errors.New("the input ended during a call, so the recording stays unfinished")
	}
	return nil
}

func (s *server) carryOut(r *request) (answer event.Object, err error) {
	switch r.op {
	case "call":
		return s.call(r)
	case "result":
		err = s.result(r)
	case "pause":
		err = s.pause(r)
	case "approve":
		err = s.approve(r)
	case "reject":
		err = s.reject(r)
	case "add":
		err = s.add(r)
	default:
		err = fmt.Errorf(`there is no "op" %q: use call, result, add, approve, reject, pause, wait or close`, r.op)
	}
	return answer, err
}

// wait changes nothing, so a client that gives up leaves no call behind.
func (s *server) wait(serving context.Context, r *request) {
	ctx, stop := context.WithTimeout(serving, s.config.ApprovalWait)
	defer stop()
	if s.guard.AwaitDecision(ctx, r.approval) || serving.Err() == nil {
		s.reply(r, event.Object{}, nil)
	}
}

func (s *server) reply(r *request, answer event.Object, err error) {
	if err != nil {
		answer = event.Object{}
		answer.Text("error", errorText(err))
	}
	answer.Raw("seq", r.seq)
	s.outMutex.Lock()
	defer s.outMutex.Unlock()
	_, _ = s.out.Write(append(answer.Bytes(), '\n')) // what a client sent before it died is still recorded
}
