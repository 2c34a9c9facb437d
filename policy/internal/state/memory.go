package state

import (
	"slices"

	"github.com/agentgate/agentgate/policy/action"
	"github.com/agentgate/agentgate/policy/event"
	"github.com/agentgate/agentgate/policy/internal/assess"
	"github.com/agentgate/agentgate/policy/internal/ruleset"
	"github.com/agentgate/agentgate/policy/redact"
)

// Before returns what a call's session has shown so far. One that has lost events
// can only go by what the guard stored about the trees that it made.
func (s *State) Before(e *event.Event) action.Session {
	in := s.session(e.SessionKey())
	before := action.Session{Memory: &in.Memory}
	if in.pruned {
		before.Owned = func(path string) bool { return assess.StoredIn(e, madeKey(path)).Holds }
	}
	return before
}

// raisedKey is that of the answer to whether earlier calls counted against a call.
const raisedKey = "raised by session"

// StoreRecalled adds what a call owes to earlier ones to the answers for [event.Facts].
func StoreRecalled(answers map[string]bool, recalled action.Recalled) {
	if recalled.Raised {
		answers[raisedKey] = true
	}
	for path, own := range recalled.Owned {
		key := madeKey(path)
		other, isShared := answers[key] // by two paths that differ only in a secret
		answers[key] = own && (other || !isShared)
	}
}

// WasRaised reports whether the guard knew of earlier calls that counted against this one.
func WasRaised(e *event.Event) bool { return assess.StoredIn(e, raisedKey).Holds }

// madeKey is the same for a path and its redacted form.
func madeKey(path string) string { return "made " + redact.Key(nil).Digest(path) }

// RunsKnownScript reports whether a step runs a file in which its session has put a risky script.
func (s *State) RunsKnownScript(step *Step) bool {
	in := s.sessions[step.Session]
	return in != nil && slices.ContainsFunc(step.Observations, func(o assess.Observation) bool {
		return o.Purpose == ruleset.Touch && o.ClueKind == action.RanScript && in.Memory.Scripts[o.Value] != ""
	})
}
