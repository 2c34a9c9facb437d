// Package command records a program that needs no change for it.
//
// Start with [Run]. It points the program's OpenTelemetry exporter at a receiver
// on the loopback interface, and records the tool calls that arrive there, the
// command, its exit status and the files that it changed.
//
// A program that exports no spans leaves only the last three. None of them is a
// tool call, so such a run cannot pass a check by itself.
package command

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/gate/internal/child"
	"github.com/agentgate/agentgate/policy/event"
)

// Options say how to record one command.
type Options struct {
	// Session is the run's own. It has the command and its changes.
	Session string
	// IsNamed means that the user has chosen that name. If the run has only one conversation, that then gets it too.
	IsNamed bool
	// RequireCalls treats a command that exported no tool call as one whose
	// calls were lost.
	RequireCalls bool
	// Proxy, if set, records the calls in place of the command's spans, which would show each again.
	Proxy *Proxy
}

// A Proxy stands between the command and its model.
type Proxy struct {
	// Argv is run in place of the command. It and Env lead to the proxy.
	Argv, Env []string
	// Stop is called when the command has ended, and counts the calls that were recorded, by their session.
	Stop func() (calls map[string]int, err error)
}

// A Summary says what was recorded.
type Summary struct {
	// Code is the command's exit status, as a shell reports it.
	Code int
	Spans
	// Streamed counts the calls that came from recorder packages.
	Streamed int
	Files    int
	// Warnings say what could not be seen.
	Warnings []string
}

// Spans says what came of the command's spans.
type Spans struct {
	Calls int
	// Sessions are those of the calls, one for each conversation.
	Sessions []string
}

// Run runs argv on this process's streams, and records it. With an error and no
// summary, the command was not started.
func Run(g *guard.Guard, argv []string, options Options) (*Summary, error) {
	s := &Summary{}
	session := options.Session
	if _, err := Recover(g); err != nil {
		s.Warnings = append(s.Warnings, "an earlier recording stays unfinished: "+err.Error())
	}
	spool, err := newSpool(g, options)
	if err != nil {
		return nil, err
	}
	defer spool.release()
	receiver, err := listen(spool)
	if err != nil {
		return nil, errors.Join(err, spool.finish())
	}
	defer receiver.Stop()
	cwd, _ := os.Getwd() // without it, changed files are not recorded
	before, filesErr := takeSnapshot(cwd, g.Dir())
	line := commandLine(argv)
	start := event.Event{Kind: event.Checkpoint, Tool: event.SessionStart, Session: session, Cwd: cwd}
	start.Args = event.Fields("command", line)
	tally := g.TallyOf(session)
	if err := errors.Join(g.Add(start), tally.Start()); err != nil {
		return nil, errors.Join(err, spool.finish())
	}
	env := environment(os.Environ(), argv[0], receiver.URL)
	if options.Proxy != nil {
		env = slices.Concat(os.Environ(), directToLoopback(os.Getenv), options.Proxy.Env)
		argv = options.Proxy.Argv
	}
	env = append(env, "GATE_SESSION="+session, "GATE_LEDGER="+g.Dir())
	if s.Code, err = execute(argv, env); err != nil {
		s.Warnings = append(s.Warnings, "cannot start the command: "+err.Error())
	}
	receiver.Stop()

	s.Streamed = tally.End()
	needsCalls := options.RequireCalls && s.Streamed == 0
	var drainErr error
	if options.Proxy == nil {
		s.Spans, drainErr = spool.drain(needsCalls)
	} else {
		var calls map[string]int
		calls, drainErr = options.Proxy.Stop()
		s.Sessions = slices.Sorted(maps.Keys(calls))
		for _, count := range calls {
			s.Calls += count
		}
		if s.Calls == 0 && needsCalls {
			drainErr = fmt.Errorf("the proxy saw no tool call, so checks fail until you remove %s", spool.marker())
		}
	}
	var changes []event.Event
	if filesErr == nil {
		changes, filesErr = before.changes(g, session)
	}
	s.Files = len(changes)
	if filesErr != nil {
		s.Warnings = append(s.Warnings, "changed files are not recorded: "+filesErr.Error())
	}
	ended := s.event(line)
	ended.Session = session
	ended.Cwd = cwd
	closing := append([]event.Event{ended}, changes...)
	closing = append(closing, event.Event{Kind: event.Checkpoint, Tool: event.SessionEnd, Session: session})
	if err := errors.Join(drainErr, g.Add(closing...)); err != nil {
		return s, err
	}
	return s, spool.finish()
}

// event says how the command ended.
func (s *Summary) event(commandLine string) event.Event {
	var args event.Object
	args.Text("command", commandLine)
	args.Raw("exit_status", strconv.Itoa(s.Code))
	args.Raw("tool_calls", strconv.Itoa(s.Calls+s.Streamed))
	e := event.Event{Kind: event.Command, Outcome: event.Ran, Args: event.Args{JSON: args.String()}}
	if s.Code != 0 {
		e.Outcome = event.Failed
	}
	return e
}

func execute(argv, env []string) (code int, err error) {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Env = env
	wait, err := child.Start(cmd)
	if err != nil {
		return child.CodeOf(err), err
	}
	return wait(), nil
}

// commandLine is what one would type in a shell to the same effect.
func commandLine(argv []string) string {
	words := make([]string, len(argv))
	for i, arg := range argv {
		words[i], _ = syntax.Quote(arg, syntax.LangBash) // only a NUL fails, which no argument holds
	}
	return strings.Join(words, " ")
}
