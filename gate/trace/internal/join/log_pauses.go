package join

import (
	"slices"

	"github.com/agentgate/agentgate/gate/message"
	"github.com/agentgate/agentgate/gate/trace/internal/identity"
	"github.com/agentgate/agentgate/policy/event"
)

// This file is about the calls of a log that wait for a person, and go on in a later message or file.

func (e *heldEvent) isWaiting() bool { return e.IsPaused && e.Outcome == "" && !e.hasAnswer }

// pauseKey names a call in every file. It is zero if the id may be any conversation's.
func (e *heldEvent) pauseKey() identity.Key {
	switch key := identity.Of(e.ID).With(e.Tool); {
	case identity.IsRandom(e.ID):
		return key
	case e.ID != "" && e.Session != "" && !identity.IsPosition(e.ID):
		return key.With(e.Session)
	}
	return identity.Key{}
}

// pausedFrom returns where the calls start at which the log has stopped, or else its length.
func (l *Log) pausedFrom() int {
	start := len(l.held)
	for i, e := range slices.Backward(l.held) {
		if e.Kind == event.Prompt {
			break
		}
		if e.isWaiting() && !e.pauseKey().IsZero() {
			start = i
		}
	}
	return start
}

// deliverPaused delivers the ends of the logs that stopped to wait, less the calls that another file has seen decided.
func (j *Joiner) deliverPaused() {
	for _, l := range j.paused {
		for len(l.held) > 0 {
			if e := l.takeOldest(); e.isWaiting() && j.decided.Has(e.pauseKey()) {
				e.file.Repeats++
			} else {
				l.deliver(e)
			}
		}
	}
}

// goesOnAs reports whether a later message shows the call again, which had not ended.
func (e *heldEvent) goesOnAs(m *Mention) bool {
	if !e.MayRepeat || !m.MayRepeat || e.ID == "" || e.Tool != m.Tool || e.hasAnswer {
		return false
	}
	isSame := !e.Args.IsWhole() || identity.OfArgs(e.Args) == identity.OfArgs(m.Args)
	if e.Outcome != "" {
		return isSame && e.Outcome == m.Outcome && !identity.IsPosition(e.ID)
	}
	return e.IsPaused || isSame && !identity.IsPosition(e.ID)
}

// Decide takes what an SDK's approval step says of the last call with the key.
func (l *Log) Decide(key string, verdict message.Verdict) {
	switch call := l.byKey[key].last; {
	case call == nil:
	case verdict == message.Approved:
		call.ApprovedBy = []string{event.UnnamedApprover}
	case call.hasAnswer: // it is too late
	case verdict == message.Rejected:
		call.isRejected = true
		call.Outcome = event.Denied
	default:
		call.IsPaused = true
	}
}

// goOn takes in the later message's view. An approval was of the arguments as they then stood.
func (e *heldEvent) goOn(m *Mention) {
	if m.Args.IsWhole() && identity.OfArgs(e.Args) != identity.OfArgs(m.Args) { // edited, or streamed to its end
		e.Args = m.Args
		e.Identity = m.Identity
		e.ApprovedBy = nil
	}
	e.IsPaused = m.IsPaused
	e.absorb(m)
}
