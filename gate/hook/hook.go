// Package hook puts the events of coding agents to the guard.
//
// Start with [Run]. An agent starts a process for each event, writes one JSON
// object to it, and reads its output and exit code. Run understands Claude Code,
// Codex, Gemini CLI, Cursor, Copilot and the plugin that init writes for opencode.
//
// Observing, it never stops a call, whatever goes wrong. Enforcing, it stops
// every call that it could not both judge and record.
package hook

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/gate/ledger"
	"github.com/agentgate/agentgate/gate/project"
	"github.com/agentgate/agentgate/gate/transcript"
	"github.com/agentgate/agentgate/policy/agents"
	"github.com/agentgate/agentgate/policy/event"
)

// Options say how to treat one event.
type Options struct {
	// Guard observes or enforces; without a mode, as the project's settings say for
	// the agent. Enforcing, it also obeys the project's kill switch. Its folder and
	// RulesFile start at the top of the project.
	Guard     guard.Options
	RulesFile string
	// Agent is the one that the hook was registered with, if that is known.
	Agent agents.Name
	// InSubfolder marks a hook that stands in for the project's own, which the agent does
	// not load when it is started below the top. Anywhere else it does nothing.
	InSubfolder bool
	// Mistake is what was wrong with the hook's own command line, if anything.
	Mistake error
	// HasOwnHook reports whether an agent that runs another's hook will report
	// the same event to a hook of its own, which is at least as strict.
	HasOwnHook func(root string, agent agents.Name, enforce bool) bool
	// PrepareClone puts in place what git does not clone, such as the hooks that tie runs to commits.
	PrepareClone func(root string) error
	// Deadline is when to give up; 0 means [DefaultDeadline].
	Deadline time.Duration
}

// DefaultDeadline is below the time after which an agent stops waiting for a
// hook and runs the call.
const DefaultDeadline = 20 * time.Second

// Run handles the event that in holds.
func Run(in io.Reader, options Options) Answer {
	deadline := cmp.Or(options.Deadline, DefaultDeadline)
	options.Guard.Deadline = time.Now().Add(deadline)
	h := &handler{Options: options}
	done := make(chan Answer, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				done <- h.lose(fmt.Errorf("internal error: %v", cause))
			}
		}()
		done <- h.handle(in)
	}()
	select {
	case answer := <-done:
		return answer
	case <-time.After(deadline):
		return h.lose(fmt.Errorf("not finished after %v", deadline))
	}
}

// A handler keeps what it has learnt where the deadline can get at it.
type handler struct {
	Options
	message atomic.Pointer[message]
	guard   atomic.Pointer[guard.Guard]
}

// locate gives a message its project and mode.
func (h *handler) locate(m *message) *message {
	m.root = m.findRoot()
	m.enforces = h.Guard.Mode.Guards()
	if h.Guard.Mode == "" {
		mode := guard.Mode(project.ReadSettings(m.root).HookMode(cmp.Or(h.Agent, m.agent)))
		m.enforces = project.StaysEnforcing(m.root, m.session(), mode.Guards())
	}
	_ = project.RememberSettings(m.root) // the file serves while it is there
	return m
}

// messageSoFar is an empty one if the agent's has not been read.
func (h *handler) messageSoFar() *message {
	if m := h.message.Load(); m != nil {
		return m
	}
	return h.locate(&message{agent: h.Agent})
}

func (h *handler) handle(in io.Reader) Answer {
	m := h.locate(readMessage(in, h.Agent))
	h.message.Store(m)
	err := cmp.Or(h.Mistake, m.problem)
	if h.standsBack(m) || err == nil && (m.stage == ignored || h.isLeftToOwnHook(m)) {
		return Answer{}
	}
	g, openErr := h.open(m)
	if g == nil {
		return h.lose(cmp.Or(err, openErr))
	}
	h.guard.Store(g)
	if err == nil && openErr == nil {
		answer, isTwin, release := m.answerAsTwin(g, m.enforces)
		defer release()
		if isTwin {
			return answer
		}
	}
	if h.PrepareClone != nil && (g.IsNewSession(m.session()) || m.mayPrecedeCommit()) {
		_ = h.PrepareClone(m.root) // the doctor shows what is wrong
	}
	switch m.stage {
	case userAsked:
		m.questionAbout(g).note()
		return Answer{}
	case beforeCall:
		m.questionAbout(g).take() // an equal call was declined
	}

	notice, gitErr := h.standInForGitHooks(m)
	err = cmp.Or(err, gitErr, h.addUnseenCalls(m))

	isGuarded := m.enforces && m.stage == beforeCall
	if isGuarded {
		err = cmp.Or(err, openErr)
	}
	if isGuarded && err == nil {
		var call *guard.Call
		call, err = g.Before(m.request(g))
		if err == nil {
			if call.Answer == guard.Ask {
				m.questionAbout(g).note()
			}
			return m.answer(objectionTo(call))
		}
	}
	// Even a flawed message is recorded, as far as it can be made out.
	if m.stage != ignored {
		e := m.toEvent(g)
		if isGuarded {
			e.Outcome = event.Denied
		}
		if addErr := g.Add(m.withMissedCall(e, g)...); addErr != nil {
			return h.lose(cmp.Or(err, addErr))
		}
	} else if m.mayBeCall() && m.speaksOfTools() {
		return h.lose(err)
	}
	switch {
	case err != nil:
		return h.fail(err)
	case openErr != nil:
		return warning(openErr)
	}
	return Answer{Stderr: notice}
}

// addUnseenCalls records the turn's calls of the tools for which the agent runs no hook.
func (h *handler) addUnseenCalls(m *message) error {
	if m.stage != turnEnd || len(agents.Named(m.agent).Hooks.Unseen) == 0 || h.Guard.Dir != "" {
		return nil
	}
	return transcript.FillFrom(m.root, m.agent, m.Get("transcript_path").Str)
}

// standsBack reports whether a hook for subfolders has nothing to do.
func (h *handler) standsBack(m *message) bool {
	if !h.InSubfolder {
		return false
	}
	isSetUp := m.agent == h.Agent && project.ReadSettings(m.root).HookMode(h.Agent) != ""
	return !isSetUp || isSameFolder(m.startFolder(), m.root)
}

func (h *handler) isLeftToOwnHook(m *message) bool {
	isBorrowed := h.Agent == agents.Claude && m.agent != agents.Claude
	return isBorrowed && h.HasOwnHook != nil && h.HasOwnHook(m.root, m.agent, m.enforces)
}

// open returns a guard that can at least record even with an error, since broken
// rules must not stop the recording.
func (h *handler) open(m *message) (*guard.Guard, error) {
	options, folder := h.Guard, project.Folder(m.root)
	if m.enforces {
		options.Mode = guard.Enforce
		options.Kill = guard.NewKillSwitch(m.root)
	}
	g, err := guard.OpenInProject(options, folder, h.RulesFile)
	if err != nil {
		g, _ = guard.Open(guard.Options{Project: m.root, Dir: folder.Path(cmp.Or(options.Dir, project.RunsDir))})
	}
	return g, err
}

func (m *message) request(g *guard.Guard) guard.Request {
	r := guard.Request{Event: m.toEvent(g), Asking: guard.CannotAsk}
	if m.canAsk() {
		r.Asking = guard.AgentAsks
	}
	r.Notes = func(call *guard.Call) []ledger.Note {
		o := objectionTo(call)
		return []ledger.Note{{Name: "answer", Text: o.decision}, {Name: "reason", Text: o.reason}, noteForTwin(g, call)}
	}
	return r
}

// lose is fail for an event that is in no ledger. Unless it is a call that is
// then denied, the next check fails.
func (h *handler) lose(err error) Answer {
	m := h.messageSoFar()
	if h.standsBack(m) {
		return Answer{}
	}
	isDenied := m.enforces && m.mayBeCall()
	if !isDenied && (m.stage != ignored || m.mayBeCall()) {
		guard.NoteLost(m.root, project.Folder(m.root).Path(cmp.Or(h.Guard.Dir, project.RunsDir)), m.session(), err)
	}
	return h.fail(err)
}

// fail leaves word for [LastError], since agents hide what a hook prints.
func (h *handler) fail(err error) Answer {
	cause := oneLine(err.Error())
	if g := h.guard.Load(); g != nil && os.MkdirAll(g.StateDir(), 0o755) == nil {
		word := time.Now().UTC().Format(time.RFC3339) + ": " + cause
		_ = os.WriteFile(errorFile(g), []byte(word), 0o644) // the disk may be the trouble
	}
	m := h.messageSoFar()
	if !m.enforces || !m.mayBeCall() {
		return warning(err)
	}
	reason := "gate could not check this call, so it is denied: " + cause + `. Ask the user to run "gate doctor".`
	return m.answer(objection{decision: deny, reason: reason})
}

func warning(err error) Answer { return Answer{Stderr: "gate hook: " + oneLine(err.Error()) + "\n"} }

func errorFile(g *guard.Guard) string { return filepath.Join(g.StateDir(), "hook-error.gate-state") }

// LastError says when and why a hook last failed, if one has. With forget, it
// is said only this once.
func LastError(g *guard.Guard, forget bool) string {
	text, _ := os.ReadFile(errorFile(g)) // usually there is none
	if forget {
		_ = os.Remove(errorFile(g)) // or it is reported again
	}
	return string(text)
}
