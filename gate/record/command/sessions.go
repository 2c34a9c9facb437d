package command

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/agentgate/agentgate/attestation/chain"
	"github.com/agentgate/agentgate/gate/guard"
	"github.com/agentgate/agentgate/gate/trace"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/redact"
)

// A sessionWriter stores each conversation of a run as a session of its own. No earlier
// run has its name, or a suite that is run again would be judged as going on.
type sessionWriter struct {
	guard *guard.Guard
	run   string
	// keepsRunName gives the run's name to its only conversation, whatever the spans call that.
	keepsRunName bool

	// waiting are the events so far, while all calls have been of one conversation.
	waiting []event.Event
	// withCalls are the conversations that have calls, and sessions has the session of each conversation.
	withCalls map[string]bool
	sessions  map[string]string
	// taken are the sessions of the ledger. It is nil until that has been read.
	taken map[string]bool
	// isRunJoined means that "gate add" has added to the run's own session.
	isRunJoined bool

	calls int
	err   error
}

func newSessionWriter(g *guard.Guard, run string, keepsRunName bool) *sessionWriter {
	return &sessionWriter{
		guard: g, run: run, keepsRunName: keepsRunName,
		withCalls: map[string]bool{}, sessions: map[string]string{"": run},
	}
}

func (w *sessionWriter) add(events []event.Event) {
	for i := range events {
		if events[i].Kind == event.ToolCall {
			w.calls++
			w.withCalls[events[i].Session] = true
		}
	}
	w.waiting = append(w.waiting, events...)
	if len(w.withCalls) > 1 {
		w.flush()
	}
}

// close stores what is left, and returns the sessions that have calls.
func (w *sessionWriter) close() (sessions []string, err error) {
	conversations := slices.Sorted(maps.Keys(w.withCalls))
	if len(conversations) == 1 && w.belongsToRun(conversations[0]) {
		w.sessions[conversations[0]] = w.run
	}
	w.flush()
	for _, conversation := range conversations {
		sessions = append(sessions, w.sessions[conversation])
	}
	return sessions, w.err
}

func (w *sessionWriter) belongsToRun(conversation string) bool {
	if w.keepsRunName || isTraceID(conversation) {
		return true
	}
	w.readLedger()
	return w.isRunJoined
}

func isTraceID(name string) bool {
	return len(name) == 32 && strings.Trim(name, "0123456789abcdef") == ""
}

func (w *sessionWriter) flush() {
	for i := range w.waiting {
		w.waiting[i].Session = w.sessionOf(w.waiting[i].Session)
	}
	w.err = cmp.Or(w.err, w.guard.AddToRun(w.run, w.waiting...))
	w.waiting = nil
}

func (w *sessionWriter) sessionOf(conversation string) string {
	if session, known := w.sessions[conversation]; known {
		return session
	}
	w.readLedger()
	name := redact.Secrets(conversation) // as it is stored, so that two which differ in a secret stay two
	session := name
	for n := 2; w.taken[session]; n++ {
		session = name + " #" + strconv.Itoa(n)
	}
	w.taken[session] = true
	w.sessions[conversation] = session
	return session
}

// readLedger passes over what it cannot read, which fails every check anyway.
func (w *sessionWriter) readLedger() {
	if w.taken != nil {
		return
	}
	w.taken = map[string]bool{}
	options := trace.Options{LedgerLine: func(_ chain.Link, e *event.Event) {
		if !w.taken[e.Session] {
			w.taken[strings.Clone(e.Session)] = true
		}
		isRecorders := e.Kind.IsReserved() || e.Kind == event.Checkpoint && e.Tool == event.SessionStart
		w.isRunJoined = w.isRunJoined || e.Session == w.run && !isRecorders
	}}
	options.WantsSession = func(name string) bool { return name == w.run } // of others, the name is enough
	trace.Read([]string{w.guard.Dir()}, options, func([]event.Event) {})
}
